"""A tree's energy with its verdict, and a parse against what its line expects."""

from contextlib import suppress
from typing import NamedTuple

from hgcompile.artifact import Artifact
from hgcompile.binding.protocol import Binding
from hgcompile.errors import LimitError, UnreadableStateError
from hgcompile.harmony.structure import Structure
from hgcompile.parsing.result import Parse, describe_count
from hgcompile.text.sentences import Sentence

_TOLERANCE = 1e-6
_DIGITS = 9


class Score(NamedTuple):
    """What a read-out gave for a tree. `undecided` says why, if `grammatical` is None."""

    energy: float | None
    grammatical: bool | None
    spread: float | None = None
    residual: float | None = None
    undecided: str | None = None


class Expectation(NamedTuple):
    """Whether a line's expectation `holds`, or None if the parse is undecided; and a remark."""

    holds: bool | None
    remark: str = ""


def score(binding: Binding, structure: Structure, readout: str) -> Score:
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
    doubt = "the spread hides the gap of 1" if bar.spread else "exact weights give no such value"
    return Score(
        value, verdict, bar.spread, None, (bar.caveat or doubt) if verdict is None else None
    )


def check_expectation(artifact: Artifact, sentence: Sentence, result: Parse) -> Expectation:
    if result.status == "undecided":
        return Expectation(None)
    count = None
    # The strict form merges trees, so its count says nothing of the user's grammar.
    with suppress(LimitError):
        count = result.count if artifact.transform.keeps_trees else None
    if not sentence.contradicts(result.status == "grammatical", count):
        unchecked = sentence.parses and count is None
        return Expectation(
            True, "only the verdict was checked, not the expected count" if unchecked else ""
        )
    if sentence.parses is None or count is None:
        expected = "a grammatical" if sentence.grammatical else "an ungrammatical"
        return Expectation(False, f"expected {expected} sentence, but it is {result.status}")
    expected, found = describe_count(sentence.parses), describe_count(count)
    return Expectation(False, f"expected {expected}, but found {found}")
