"""Types of arrays, and arrays of records, in which kernels keep tables under named fields."""

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from scipy import sparse

Integers = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Records = NDArray[Any]
# Dense arrays, at most one sparse array, texts, and lists of names.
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
    """A PyTorch tensor, on any device and of any real type, as an array; all else as it is."""
    if not hasattr(value, "detach"):
        return value
    tensor = value.detach().cpu()
    return (tensor.double() if tensor.is_floating_point() else tensor).numpy()


def record(*integers: str, **others: type) -> np.dtype[np.void]:
    """A record type with these 32-bit integer fields, and others of the given types."""
    return np.dtype([*others.items(), *((name, np.int32) for name in integers)], align=True)


def starts_of(sorted_numbers: Integers, count: int) -> Integers:
    """Where each of the numbers up to and including `count` begins in a sorted array."""
    return np.searchsorted(sorted_numbers, np.arange(count + 1)).astype(np.int32)


def with_room(store: Records, used: int, room: int) -> Records:
    """The store, or a larger one with the same first `used` records."""
    if used + room <= len(store):
        return store
    larger = np.empty(2 * (used + room), store.dtype)
    # NumPy copies records field by field, but bytes at once.
    larger[:used].view(np.uint8)[:] = store[:used].view(np.uint8)
    return larger


def trimmed(store: Records, used: int) -> Records:
    """The first `used` records, copied if that frees most of a store that is worth it."""
    if 4 * used > len(store) or store.nbytes < _SMALL_STORE:
        return store[:used]
    return np.frombuffer(bytearray(store[:used].tobytes()), store.dtype)
