"""Some libraries are optional, and only some users install them."""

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
