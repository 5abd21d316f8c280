"""A tree's energy, with the verdict that a read-out allows."""

from typing import NamedTuple

from hgcompile.binding.protocol import Binding, State
from hgcompile.errors import UnreadableStateError
from hgcompile.harmony.structure import Constituents
from hgcompile.support.choices import Readout

_TOLERANCE = 1e-6
_DIGITS = 9
# Single precision leaves less than this of a tree's state unexplained.
_NOISE = 1e-4


class Score(NamedTuple):
    """A tree's `energy`, and whether that shows the tree to be `grammatical`.

    If it does not tell, `grammatical` is None and `undecided` says why. `spread` is the standard
    deviation of a linear read-out, and `residual` the length of what could not be read.

    >>> net.score("(S (NP dogs))")
    Score(energy=1.0, grammatical=False, spread=None, residual=None, undecided=None)
    """

    energy: float | None
    grammatical: bool | None
    spread: float | None = None
    residual: float | None = None
    undecided: str | None = None


def exact_score(energy: float) -> Score:
    value = round(energy, _DIGITS) + 0.0
    return Score(value, value < _TOLERANCE)


def score(
    binding: Binding, state: State, readout: Readout, structure: Constituents | None = None
) -> Score:
    """Score a state, which holds the given `structure` or else the one that is read from it."""
    try:
        value = round(binding.energy(state, readout), _DIGITS) + 0.0
    except UnreadableStateError:
        reading = binding.read(state)
        why = reading.advice if structure is None else binding.shortfall(structure).message
        return Score(None, None, None, reading.residual, why)
    if structure is None:
        reading = binding.read(state)
        if reading.residual > _NOISE:
            why = reading.advice or "this state lies near a tree's; decode it for a verdict"
            return Score(value, None, None, reading.residual, why)
        structure = reading.structure
    if readout == "cleanup":
        return exact_score(value)
    bar = binding.error_bar(structure, value)
    verdict = bar.verdict(value)
    if verdict is not None:
        return Score(value, verdict, bar.spread)
    hidden = f"the spread hides the gap of {bar.gap:g}"
    doubt = bar.caveat or (hidden if bar.spread else "exact weights give no such value")
    return Score(value, None, bar.spread, undecided=doubt)
