"""Numba compiles the parsers' hot loops."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# Entry points that nothing calls would take a third of the time to compile.
_OPTIONS = {"nogil": True, "no_cfunc_wrapper": True}


class _DispensableCache(FunctionCache):  # type: ignore[misc]
    """This cache carries on after a damaged file or a full disk, where Numba's own would fail."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first sets up the whole compiler, and stored code needs only the
        # runtime.
        try:
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        try:
            super().save_overload(*arguments)
        except Exception as error:
            _NoCache.warn(f"{self.cache_path}: {getattr(error, 'strerror', None) or error}")


class _NoCache(NullCache):  # type: ignore[misc]
    """This cache only warns. It stands in where Numba has no folder that it may write to."""

    _has_warned = False

    def save_overload(self, *_: Any) -> None:
        self.warn("it has no folder that it may write to")

    @classmethod
    def warn(cls, cause: str) -> None:
        if not cls._has_warned:
            cls._has_warned = True
            warnings.warn(
                f"Numba cannot keep the compiled parsers ({cause}), so every run spends seconds "
                "compiling them again; set NUMBA_CACHE_DIR to a folder that you can write to",
                RuntimeWarning,
                stacklevel=1,
            )


def kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compiles a function on its first call, and keeps the machine code on disk for later runs.

    Numba notices edits only in the kernel's own file, so a kernel calls no kernel of another.
    """
    if numba.config.DISABLE_JIT:
        return _interpreted(function)
    compiled = numba.njit(function, **_OPTIONS)
    # This is what cache=True does. It raises if there is no folder that Numba may write to.
    try:
        compiled._cache = _DispensableCache(function)
    except RuntimeError:
        compiled._cache = _NoCache()
    return cast(Callable[_Arguments, _Result], compiled)


def subkernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Makes a kernel that only other kernels can call, and that is kept on disk as part of them."""
    compiled = numba.njit(function, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Callable[_Arguments, _Result], compiled)


# ---- Under NUMBA_DISABLE_JIT=1, Python runs the kernels, and must see what Numba would.


class _Record(np.void):  # type: ignore[misc]
    """This record has its fields as attributes. As in Numba, their sums do not wrap at 32 bits."""

    def __getattr__(self, name: str) -> Any:
        if name not in (self.dtype.names or ()):
            raise AttributeError(name)
        return self[name].item()

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def _interpreted(function: Callable[..., _Result]) -> Callable[..., _Result]:
    @wraps(function)
    def call(*arguments: Any) -> Any:
        with np.errstate(invalid="ignore"):
            result = function(*map(_with_attributes, arguments))
        return tuple(map(_plain, result)) if isinstance(result, tuple) else _plain(result)

    return call


def _with_attributes(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.names:
        return value.view((_Record, value.dtype))
    return value._make(map(_with_attributes, value)) if hasattr(value, "_make") else value


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
