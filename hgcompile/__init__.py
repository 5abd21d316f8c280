"""Compile context-free grammars to neural network weights."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hgcompile.support.version import __version__ as __version__

if TYPE_CHECKING:
    from hgcompile.api.network import Grammar, Network, compile, induce, load
    from hgcompile.errors import GrammarWarning, HgcompileError
    from hgcompile.learning.fitting import fit
    from hgcompile.programs import TreeProgram

__all__ = [
    "Grammar",
    "GrammarWarning",
    "HgcompileError",
    "Network",
    "TreeProgram",
    "compile",
    "fit",
    "induce",
    "load",
]

# Imported on first use, so that `hgcompile --help` need not wait for NumPy.
_HOMES = {
    "GrammarWarning": "errors",
    "HgcompileError": "errors",
    "TreeProgram": "programs",
    "fit": "learning.fitting",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'hgcompile' has no attribute {name!r}")
    return getattr(import_module(f"hgcompile.{_HOMES.get(name, 'api.network')}"), name)


def __dir__() -> list[str]:
    return __all__
