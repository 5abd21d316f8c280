"""Gives a user's sentence to the recurrent network, and words its answers as the chart's are."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hgcompile.parsers.context import Context
from hgcompile.parsers.incremental.steps import (
    Outcomes,
    Step,
    Steps,
    in_parts,
    placed_steps,
    why_impossible,
)
from hgcompile.parsers.recurrent.network import Expecting, Matrices, after, expecting
from hgcompile.support.arrays import Floats
from hgcompile.text.lattice import Lattice, Token


class Heard(NamedTuple):
    """A `token`, or None for the end, as a `word` over the tags, and the network `before` it."""

    token: Token | None
    word: Floats
    before: Expecting

    @property
    def is_accepted(self) -> bool:
        return self.before.accepts(self.word)


class Reader:
    def __init__(self, context: Context, vocabulary: Sequence[str], matrices: Matrices) -> None:
        self.context, self.matrices = context, matrices
        self.rows = {word: row for row, word in enumerate(vocabulary)}
        self._words = np.array([*vocabulary, None], object)

    def read(self, lattice: Lattice) -> Iterator[Heard]:
        """Hear each token and then the end. A word that the network lacks leaves it as it was.

        Of a Lark grammar's tokens of different lengths, it takes the longest that it accepts.
        """
        spans: dict[int, dict[int, list[Token]]] = defaultdict(lambda: defaultdict(list))
        for token in lattice.tokens:
            spans[token.begin][token.end].append(token)
        now, point = expecting(self.matrices, self.matrices.initial), 0
        while point < lattice.length:
            choices = {end: self._heard(tokens, now) for end, tokens in spans[point].items()}
            point = max(choices, key=lambda end: (choices[end].is_accepted, end))
            yield choices[point]
            if choices[point].word.any():
                now = after(self.matrices, now, choices[point].word)
        yield Heard(None, self.matrices.emission[-1], now)

    def steps(self, sentence: str | Sequence[str], loose: bool, likeliest: int) -> Steps:
        """As on the chart, no step after an impossible one has measures."""
        matched = self.context.words_of(sentence, loose)
        heard = list(self.read(matched.lattice))
        steps = [Step(None)] * len(heard)
        for place, (token, word, before) in enumerate(heard):
            steps[place] = self._measured(token, word, before, likeliest)
            if token and not word.any():
                problem = why_impossible(self.context, token, place, loose)
                steps[place] = steps[place]._replace(problem=problem)
                break
        tokens = [token for token, _, _ in heard if token]
        return placed_steps(zip(tokens, steps, strict=False), steps[-1], matched)

    def _heard(self, tokens: list[Token], before: Expecting) -> Heard:
        """Hear any one of several tokens, which is named by the likeliest."""
        known = [token for token in tokens if token.word in self.rows]
        words = self.matrices.emission[[self.rows[token.word] for token in known]]
        token = known[int(np.argmax(words @ before.tags))] if known else tokens[0]
        return Heard(token, words.sum(axis=0), before)

    def _measured(self, token: Token | None, word: Floats, now: Expecting, likeliest: int) -> Step:
        logs = np.log(self.matrices.emission @ now.tags)
        spelling = self.context.surface.spelling_cost([token] if token else [])
        log = math.log(now.tags @ word) if word.any() else -math.inf
        step = Outcomes(self._words, np.arange(len(logs)), logs).measured(log, likeliest, spelling)
        return in_parts(step, math.log(now.tags @ (word > 0)) if word.any() else log)
