"""Vectors are made when they are needed, and only so many are kept."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from numpy.typing import NDArray

Array = TypeVar("Array", bound=NDArray[Any])


class ArrayCache:
    """Read-only arrays up to a number of bytes; past it, the older half goes."""

    def __init__(self, room: int) -> None:
        self._arrays: dict[Hashable, Any] = {}
        self._room = self._free = room

    def __contains__(self, key: Hashable) -> bool:
        return key in self._arrays

    def get(self, key: Hashable, make: Callable[[], Array]) -> Array:
        array: Array | None = self._arrays.get(key)
        if array is None:
            array = make()
            array.flags.writeable = False
            if self._free < array.nbytes:
                for old in list(self._arrays)[: len(self._arrays) // 2 + 1]:
                    self._arrays.pop(old, None)
                self._free = self._room - sum(a.nbytes for a in list(self._arrays.values()))
            self._arrays[key] = array
            self._free -= array.nbytes
        return array
