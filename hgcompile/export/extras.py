"""Libraries that only some users install."""

from importlib import import_module
from typing import Any

from hgcompile.errors import MissingExtraError


def require(extra: str) -> Any:
    """The module that an optional extra of the same name installs."""
    try:
        return import_module(extra)
    except ModuleNotFoundError as error:
        if error.name != extra:
            raise
        raise MissingExtraError(
            f"this needs {extra}, which is not installed; run: pip install {extra}\n"
            f'(or, in a clone of hgcompile: pip install ".[{extra}]")'
        ) from None
