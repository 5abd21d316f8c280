"""Measures how hard each word of a sentence is, and its end: surprisal, entropy and reanalysis."""

import math
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from hgcompile.errors import listing
from hgcompile.parsers.incremental.analyses import Outline, PrefixAnalyses
from hgcompile.parsers.incremental.forward import ForwardChart
from hgcompile.parsers.incremental.prefix import likeliest_first, read
from hgcompile.parsers.incremental.probabilities import probabilities_of
from hgcompile.parsers.parser import Parser
from hgcompile.text.lattice import Token
from hgcompile.text.vocabulary import quoted

_BIT = math.log(2)
# Log-probabilities that differ by less are equal, but for rounding.
_ROUNDING = 1e-10
_WORDS_OFFERED = 8


class Step(NamedTuple):
    """The measures for one `word`, or for the sentence's end if that is None. They are in bits.

    `entropy`, `rank` and `likeliest` describe all that could come in this place, the end included.
    An impossible step has a `problem`, and the steps after it have no measures.
    """

    word: str | None
    surprisal: float | None = None
    entropy: float | None = None
    rank: int | None = None
    reanalysis: bool | None = None
    given_up: str | None = None
    taken_as: str | None = None
    likeliest: tuple[tuple[str | None, float], ...] = ()
    problem: str | None = None


class Steps(list[Step]):
    """A sentence's steps, and the punctuation that loose matching has `ignored`.

    >>> steps = net.surprisal("dogs chase cats", likeliest=1)
    >>> steps[1].word, steps[1].rank, round(steps.total, 2)
    ('chase', 2, 4.0)
    """

    ignored: Sequence[str] = ()

    @property
    def total(self) -> float:
        """The whole sentence's surprisal."""
        return math.fsum(step.surprisal or 0 for step in self)


def shown_word(word: str | None) -> str:
    return "<end>" if word is None else word


def find_steps(
    parser: Parser, sentence: str | Sequence[str], as_written: bool, loose: bool, likeliest: int
) -> Steps:
    lattice, ignored = parser.words_of(sentence, loose)
    last = first = ForwardChart(probabilities_of(parser, as_written))
    steps = Steps()
    ending: ForwardChart | None = first
    for token, tokens, before, after in read(first, lattice, whole=True):
        step = Step(token.text, taken_as=None if token.word == token.text else token.word)
        if before:
            outcomes = _Outcomes(before)
            step = outcomes.measured(step, before.log_of(tokens), likeliest)
            if not after:
                fault = _fault(parser, token, len(steps), loose)
                step = step._replace(problem=f"{fault} ({outcomes.offer()})")
        steps.append(step)
        last, ending = after or last, after
    step = Step(None)
    if ending:
        outcomes = _Outcomes(ending)
        step = outcomes.measured(step, ending.end_log, likeliest)
        if step.surprisal == math.inf:
            step = step._replace(problem=f"the sentence cannot end here ({outcomes.offer()})")
    steps.append(step)
    steps.ignored = ignored
    _mark_reanalyses(steps, PrefixAnalyses(last, parser, empties=False))
    return steps


class _Outcomes:
    """The distribution of what may come after some words: each word, and the end as None."""

    def __init__(self, forward: ForwardChart) -> None:
        self._words = forward.probabilities.words
        self._places, self._logs = forward.next_words()
        if forward.end_log > -math.inf:
            self._places = np.append(self._places, len(self._words) - 1)
            self._logs = np.append(self._logs, forward.end_log)

    def measured(self, step: Step, log: float, likeliest: int) -> Step:
        # Probabilities that are taken as written may sum to less than 1, so rescale for entropy.
        shifted = self._logs - self._logs.max(initial=-math.inf)
        weights = np.exp(shifted)
        total = weights.sum()
        entropy = math.log(total) - weights @ shifted / total if total else 0
        rank = 1 + int(np.count_nonzero(self._logs > log + _ROUNDING))
        return step._replace(
            surprisal=_bits(-log),
            entropy=_bits(entropy),
            rank=rank if log > -math.inf else None,
            likeliest=tuple(self._likeliest(likeliest)) if likeliest else (),
        )

    def offer(self) -> str:
        words = (word for word, _ in self._likeliest(len(self._logs)))
        names = ("the end" if word is None else quoted(word) for word in words)
        return f"expected {listing(names, _WORDS_OFFERED) or 'nothing that ends'}"

    def _likeliest(self, count: int) -> list[tuple[str | None, float]]:
        order = likeliest_first(self._logs, count)
        words = self._words[self._places[order]]
        return list(zip(words, np.exp(self._logs[order]).tolist(), strict=True))


def _bits(nats: float) -> float:
    return float(nats / _BIT) if nats > _ROUNDING / 100 else 0.0


def _fault(parser: Parser, token: Token, place: int, loose: bool) -> str:
    if token.word in parser.constraints.words:
        return f"{quoted(token.text)} cannot be word {place + 1}"
    hints = parser.surface.vocabulary.near_spellings([token.text])[token.text]
    return parser.surface.unknown_word(token.text, place, hints, loose)


def _mark_reanalyses(steps: Steps, analyses: PrefixAnalyses) -> None:
    possible = [step for step in steps if step.rank]
    trees = (
        analyses.whole() if step.word is None else analyses.partial(length)
        for length, step in enumerate(possible, 1)
    )
    outlines = chain([Outline([], [])], map(Outline.of, trees))
    for at, (earlier, later) in enumerate(pairwise(outlines)):
        given_up = earlier.given_up_in(later)
        steps[at] = steps[at]._replace(reanalysis=given_up is not None, given_up=given_up)
