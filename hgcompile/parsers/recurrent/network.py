"""Runs the recurrent network. All that it knows of the words so far is one vector."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hgcompile.support.arrays import Floats

# The network rejects a word whose tags have, on average, no more than this probability.
THRESHOLD = 1e-3


class Expecting(NamedTuple):
    """The network between two words: its `state`, and each tag's probability of coming next.

    `raised` is how much the floor added to each of those.
    """

    state: Floats
    tags: Floats
    raised: Floats

    def accepts(self, word: Floats) -> bool:
        return bool(self.tags @ word > THRESHOLD * word.sum())


class Matrices(NamedTuple):
    """The weights of a recurrent network with D units. The last word and the last tag are the end.

    `emission` is (words, tags), `transition` (tags, D, D), `readout` (D, tags), `fallback`
    (tags, D), `floor` (tags,) and `initial` (D,). A word is heard as its row of `emission`.
    """

    emission: Floats
    transition: Floats
    readout: Floats
    fallback: Floats
    floor: Floats
    initial: Floats


class Measured(NamedTuple):
    """A network, with the word of each row, and how it did on the sentences that `seed` draws."""

    matrices: Matrices
    vocabulary: list[str]
    error: float
    wrong_verdicts: float
    seed: int

    def __str__(self) -> str:
        return (
            f"{len(self.matrices.initial):,} units, with an error of {self.error:.2g} bits a word "
            f"and {self.wrong_verdicts:.1%} wrong verdicts"
        )


def expecting(matrices: Matrices, state: Floats) -> Expecting:
    tags = state @ matrices.readout
    # The total may be negative, and dividing by it puts the sign right.
    total = tags.sum()
    raised = np.maximum(matrices.floor - (tags := tags / total), 0)
    return Expecting(state / total, (tags + raised) / (1 + raised.sum()), raised)


def after(matrices: Matrices, before: Expecting, word: Floats) -> Expecting:
    state = np.zeros_like(before.state)
    for tag in word.nonzero()[0].tolist():
        moved = before.state @ matrices.transition[tag]
        state += word[tag] * (moved + before.raised[tag] * matrices.fallback[tag])
    return expecting(matrices, state)


def run(matrices: Matrices, rows: Iterable[int]) -> tuple[Floats, bool]:
    """Give the probability of each of these words and then of the end, and the verdict on them."""
    now, probabilities, is_accepted = expecting(matrices, matrices.initial), [], True
    for word in matrices.emission[[*rows, -1]]:
        probabilities.append(now.tags @ word)
        is_accepted = is_accepted and now.accepts(word)
        now = after(matrices, now, word)
    return np.array(probabilities), is_accepted


def rejection_bits(emission: Floats) -> Floats:
    """Give the surprisal from which each word is rejected."""
    bits: Floats = -np.log2(THRESHOLD * emission.sum(axis=1))
    return bits
