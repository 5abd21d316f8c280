"""Kernels are the parsers' hot loops. Numba compiles them, and is imported only when one is run."""

import sys
import time
from collections.abc import Callable
from functools import update_wrapper
from types import FunctionType
from typing import Any, ClassVar, ParamSpec, TypeVar, cast

import numpy as np

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# Python runs a light kernel on arrays with this many entries in all, until it has spent about as
# long on such calls as loading Numba would take.
_SMALL_INPUT, _SECONDS_IN_PYTHON = 5_000, 0.2


def kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compiles a function on its first call, and keeps the machine code on disk for later runs.

    Numba notices edits only in the kernel's own file, so a kernel calls no kernel of another.
    """
    return _Kernel(function)


def light_kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Makes a kernel that does so little on small arrays that Python may run it there."""
    return _Kernel(function, is_light=True)


def subkernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Makes a kernel that only other kernels can call, and that is kept on disk as part of them."""
    return _Kernel(function, is_entry=False)


def is_numba_loaded() -> bool:
    return "numba" in sys.modules


def can_compile() -> bool:
    """Loads Numba, and tells whether it is switched on."""
    from hgcompile.support import machine_code

    return not machine_code.is_disabled()


class _Kernel:
    _seconds_in_python: ClassVar[float] = 0.0

    def __init__(self, function: Callable[..., Any], is_light: bool = False, is_entry: bool = True):
        update_wrapper(self, function)
        self._function = cast(FunctionType, function)
        self._is_light, self._is_entry = is_light, is_entry
        self._compiled: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if self._compiled and self._is_entry:
            return self._compiled(*arguments, **named)
        if not self._is_entry:
            return self._function(*arguments, **named)
        if self._suits_python(arguments):
            began = time.thread_time()
            result = self._interpreted(*arguments, **named)
            _Kernel._seconds_in_python += time.thread_time() - began
            return result
        return self._compile()(*arguments, **named)

    def _suits_python(self, arguments: tuple[Any, ...]) -> bool:
        has_time = _Kernel._seconds_in_python < _SECONDS_IN_PYTHON and not is_numba_loaded()
        return self._is_light and has_time and _size(arguments) <= _SMALL_INPUT

    def _compile(self) -> Callable[..., Any]:
        from hgcompile.support import machine_code

        if not can_compile():
            return self._interpreted
        if self._compiled is None:
            # Numba finds the kernels that this one calls among its globals, so a copy of the
            # function gets globals in which those are compiled too.
            function = self._function
            space = dict(function.__globals__)
            for name in function.__code__.co_names:
                if isinstance(callee := space.get(name), _Kernel):
                    space[name] = callee._compile()
            copy = FunctionType(function.__code__, space, argdefs=function.__defaults__)
            self._compiled = machine_code.compiled(update_wrapper(copy, function), self._is_entry)
        return self._compiled

    def _interpreted(self, *arguments: Any, **named: Any) -> Any:
        with np.errstate(invalid="ignore"):
            result = self._function(*map(_with_attributes, arguments), **named)
        return tuple(map(_plain, result)) if isinstance(result, tuple) else _plain(result)


def _size(value: object) -> int:
    return sum(map(_size, value)) if isinstance(value, tuple) else getattr(value, "size", 0)


# ---- When Python runs a kernel, it must see what Numba would.


class _Record(np.void):  # type: ignore[misc]
    """This record has its fields as attributes. As in Numba, their sums do not wrap at 32 bits."""

    def __getattr__(self, name: str) -> Any:
        if name not in (self.dtype.names or ()):
            raise AttributeError(name)
        return self[name].item()

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def _with_attributes(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.names:
        return value.view((_Record, value.dtype))
    return value._make(map(_with_attributes, value)) if hasattr(value, "_make") else value


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
