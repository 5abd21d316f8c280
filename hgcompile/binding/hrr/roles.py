"""Each depth has a left and a right role, and a position's vector convolves those on its path."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hgcompile.binding import seeded
from hgcompile.binding.seeded import Phases
from hgcompile.harmony.structure import ROOT, Position, depth_of

Key = TypeVar("Key", bound=Hashable)
Array = TypeVar("Array", bound=NDArray[Any])


class ArrayCache:
    """This cache keeps read-only arrays up to a number of bytes, and then drops the older half."""

    def __init__(self, room: int) -> None:
        self._arrays: dict[Hashable, Any] = {}
        self._room = self._free = room

    def __contains__(self, key: Hashable) -> bool:
        return key in self._arrays

    def rows(self, keys: Sequence[Key], make: Callable[[Key], Phases]) -> Phases:
        """Gives the phases under some keys as one table, which may be changed."""
        rows: list[Any] = list(map(self._arrays.get, keys))
        for at in [at for at, row in enumerate(rows) if row is None]:
            rows[at] = self.get(keys[at], partial(make, keys[at]))
        # Joining bytes is several times as fast as stacking arrays.
        return np.frombuffer(bytearray().join(rows), np.uint8).reshape(len(keys), -1)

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


SIDES = ("left", "right")
_CACHE_BYTES = 32_000_000


class Roles:
    """The roles are kept as their phases at some of the frequencies of a vector of `dim` numbers.

    Convolution commutes, so with the same roles at every depth LR would equal RL.
    """

    def __init__(self, seed: int, dim: int, frequencies: NDArray[np.intp]) -> None:
        self._seed, self._dim, self._frequencies = seed, dim, frequencies
        self._cache = ArrayCache(_CACHE_BYTES)

    def steps(self, depth: int) -> Phases:
        """Gives the left and the right role that lead down to a depth, as two rows."""

        def make() -> Phases:
            return role_phases(self._seed, self._dim, depth).take(self._frequencies, axis=1)

        return self._cache.get(("steps", depth), make)

    def positions(self, positions: Sequence[Position]) -> Phases:
        return self._cache.rows(positions, self.position)

    def position(self, position: Position) -> Phases:
        """Convolves the roles on a position's path. The root's vector is the identity."""
        path = []
        while position > ROOT and position not in self._cache:
            path.append(position)
            position //= 2
        phases = self._cache.get(position, lambda: np.zeros(len(self._frequencies), np.uint8))
        for step in reversed(path):
            role = self.steps(depth_of(step))[step % 2]
            phases = self._cache.get(step, partial(np.add, phases, role))
        return phases


def role_phases(seed: int, dim: int, depth: int) -> Phases:
    """Gives the left and the right role that lead down to a depth, at every frequency."""
    return np.vstack([seeded.phases(seed, side, [str(depth).encode()], dim) for side in SIDES])
