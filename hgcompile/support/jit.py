"""Numba compilation for the parsers' hot loops."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# Entry points that nothing calls would take a third of the time to compile.
_OPTIONS = {"nogil": True, "no_cfunc_wrapper": True}


def kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile a function on its first call, and keep the machine code on disk for later runs.

    Numba notices edits only in the kernel's own file, so a kernel calls no kernel of another.
    """
    try:
        compiled = numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:
        # Numba found no folder that it may write to.
        compiled = numba.njit(function, **_OPTIONS)
    return cast(Callable[_Arguments, _Result], compiled)


def subkernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """A kernel that only other kernels can call, and that is kept on disk as part of them."""
    compiled = numba.njit(function, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Callable[_Arguments, _Result], compiled)
