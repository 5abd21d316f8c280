"""Some libraries are optional, and only some users install them."""

import sys
from importlib import import_module
from typing import Any

from hgcompile.errors import MissingExtraError


def require(module: str, extra: str = "") -> Any:
    """Imports an optional library, or says which `extra` installs it; by default its namesake."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise MissingExtraError(
            f"this needs {module}, which is not installed; run: pip install {module}\n"
            f'(or, in a clone of hgcompile: pip install ".[{extra or module}]")'
        ) from None


def import_nltk_quickly() -> None:
    """Imports NLTK without the statistics and learning libraries that it tries to import.

    They take most of its time, and it does without them. A few of its functions then stay unusable,
    so only a command may do this, and never a call in the user's own program.
    """
    hidden = [name for name in ("scipy.stats", "sklearn") if name not in sys.modules]
    # Importing a name that has None there fails at once.
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("nltk")
    finally:
        for name in hidden:
            del sys.modules[name]
