"""The values that each option can take. The commands, the API and the checks all read them here."""

from typing import Literal, get_args

from hgcompile.errors import HgcompileError

BindingName = Literal["tpr", "hrr"]
Basis = Literal["local", "distributed"]
CirculantName = Literal["cancelling", "summed"]
NormalForm = Literal["flexible", "strict"]
Readout = Literal["cleanup", "linear"]
Method = Literal["chart", "settle"]
SurprisalMethod = Literal["chart", "recurrent"]
# The fields that a parse works out only when they are read.
Figure = Literal["count", "best", "probability", "energy", "near_spellings"]
FIGURES: tuple[Figure, ...] = get_args(Figure)
ModelKind = Literal["flat", "tree", "parser", "recurrent"]
SpikingKind = Literal["energy", "parser"]
TableFormat = Literal["text", "tsv", "latex"]
Paper = Literal["legendre1990", "blouw2015"]


def check_choice(name: str, value: object, choices: object) -> None:
    """Refuse a value that is not among `choices`, which is one of the types above."""
    if value not in get_args(choices):
        *others, last = map(repr, get_args(choices))
        raise HgcompileError(f"the {name} is {', '.join(others)} or {last}, not {value!r}")
