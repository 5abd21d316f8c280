"""Numba compiles kernels, and keeps their machine code on disk. Importing it takes a while."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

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


def is_disabled() -> bool:
    return bool(numba.config.DISABLE_JIT)


def compiled(function: Callable[..., Any], is_entry: bool) -> Callable[..., Any]:
    """Python can call only an entry point. Any other function is stored as part of its callers."""
    dispatcher = numba.njit(function, no_cpython_wrapper=not is_entry, **_OPTIONS)
    # This is what cache=True does. It raises if there is no folder that Numba may write to.
    if is_entry:
        try:
            dispatcher._cache = _DispensableCache(function)
        except RuntimeError:
            dispatcher._cache = _NoCache()
    return cast(Callable[..., Any], dispatcher)
