"""These are the types of arrays, and helpers for the record arrays that kernels keep tables in."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from scipy import sparse

Item = TypeVar("Item")
Integers = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Records = NDArray[Any]
# An export's arrays are dense arrays, at most one sparse array, texts, and lists of names.
Arrays = dict[str, Any]

_SMALL_STORE = 16_384


class Matrix(Protocol):
    """Every kind of W has these members, which mean what they do for a SciPy sparse array."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def __matmul__(self, other: ArrayLike, /) -> Floats: ...

    def __rmatmul__(self, other: ArrayLike, /) -> Floats: ...

    def toarray(self) -> Floats: ...

    def tocsr(self) -> "sparse.csr_array": ...


def from_tensor(value: Any) -> Any:
    """Converts a PyTorch tensor of any device and real type to an array, and leaves all else."""
    if not hasattr(value, "detach"):
        return value
    tensor = value.detach().cpu()
    return (tensor.double() if tensor.is_floating_point() else tensor).numpy()


def in_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def record(*integers: str, **others: type) -> np.dtype[np.void]:
    """Makes a record type with these 32-bit integer fields, and others of the given types."""
    return np.dtype([*others.items(), *((name, np.int32) for name in integers)], align=True)


def starts_of(sorted_numbers: Integers, count: int) -> Integers:
    """Finds where each of the numbers from 0 to `count` begins in a sorted array."""
    return np.searchsorted(sorted_numbers, np.arange(count + 1)).astype(np.int32)


def with_room(store: Records, used: int, room: int) -> Records:
    """Gives a store with the same `used` records and `room` for more, growing it if need be."""
    if used + room <= len(store):
        return store
    larger = np.empty(2 * (used + room), store.dtype)
    # NumPy copies records field by field, but bytes at once.
    larger[:used].view(np.uint8)[:] = store[:used].view(np.uint8)
    return larger


def trimmed(store: Records, used: int) -> Records:
    """Gives the first `used` records, and copies them if that frees most of a large store."""
    if 4 * used > len(store) or store.nbytes < _SMALL_STORE:
        return store[:used]
    return np.frombuffer(bytearray(store[:used].tobytes()), store.dtype)
