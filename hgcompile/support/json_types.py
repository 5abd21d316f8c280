"""Checking the types of values that were read from JSON."""

from typing import Any


def typed(value: Any, expected: Any) -> Any:
    if not isinstance(value, expected) or isinstance(value, bool) != (expected is bool):
        raise TypeError(f"{value!r:.40} has the wrong type")
    if isinstance(value, str):
        value.encode()  # JSON can spell half a surrogate pair, which cannot be printed.
    return value
