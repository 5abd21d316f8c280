"""Numba compilation for the parsers' hot loops."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile a function on its first call, and keep the machine code on disk for later runs.

    Numba notices edits only in the kernel's own file, so a kernel calls no kernel of another.
    """
    try:
        compiled = numba.njit(function, cache=True, nogil=True)
    except RuntimeError:
        # Numba found no folder that it may write to.
        compiled = numba.njit(function, nogil=True)
    return cast(Callable[_Arguments, _Result], compiled)
