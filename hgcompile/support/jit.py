"""Numba compilation for the parsers' hot loops."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# Entry points that nothing calls would take a third of the time to compile.
_OPTIONS = {"nogil": True, "no_cfunc_wrapper": True}


class _DispensableCache(FunctionCache):  # type: ignore[misc]
    """Numba's own lets a damaged file or a full disk stop the call, which needs neither."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own first sets up its whole compiler, where stored code needs only the runtime.
        try:
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


def kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile a function on its first call, and keep the machine code on disk for later runs.

    Numba notices edits only in the kernel's own file, so a kernel calls no kernel of another.
    """
    compiled = numba.njit(function, **_OPTIONS)
    # This is what cache=True does. It raises if there is no folder that Numba may write to.
    with suppress(RuntimeError):
        compiled._cache = _DispensableCache(function)
    return cast(Callable[_Arguments, _Result], compiled)


def subkernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """A kernel that only other kernels can call, and that is kept on disk as part of them."""
    compiled = numba.njit(function, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Callable[_Arguments, _Result], compiled)
