"""Arrays of records, in which the kernels keep their tables under named fields."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hgcompile.harmony.constraints import Integers

Records = NDArray[Any]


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
    """The first `used` records, copied if that frees most of the store."""
    if 4 * used > len(store):
        return store[:used]
    return np.frombuffer(bytearray(store[:used].tobytes()), store.dtype)
