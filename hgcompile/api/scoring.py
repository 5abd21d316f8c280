"""A tree's energy, with the verdict that a read-out allows."""

from typing import NamedTuple

from hgcompile.binding.protocol import Binding
from hgcompile.errors import UnreadableStateError
from hgcompile.harmony.structure import Constituents

_TOLERANCE = 1e-6
_DIGITS = 9


class Score(NamedTuple):
    """What a read-out gave for a tree. `undecided` says why, if `grammatical` is None."""

    energy: float | None
    grammatical: bool | None
    spread: float | None = None
    residual: float | None = None
    undecided: str | None = None


def score(binding: Binding, structure: Constituents, readout: str) -> Score:
    state = binding.encode(structure)
    try:
        value = round(binding.energy(state, readout), _DIGITS) + 0.0
    except UnreadableStateError:
        residual = binding.read(state).residual
        return Score(None, None, None, residual, binding.shortfall(structure).message)
    if readout == "cleanup":
        return Score(value, value < _TOLERANCE)
    bar = binding.error_bar(structure, value)
    verdict = bar.verdict(value)
    doubt = f"the spread hides the gap of {bar.gap:g}"
    doubt = doubt if bar.spread else "exact weights give no such value"
    return Score(
        value, verdict, bar.spread, None, (bar.caveat or doubt) if verdict is None else None
    )
