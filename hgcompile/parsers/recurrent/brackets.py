"""Reads a bracketing from a second network, which tells the automaton's actions apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hgcompile.support.arrays import Floats

# An action is numbered 2 * closes + pushes. The last word closes its goal, and pushes nothing.
_CLOSES, _PUSHES = np.divmod(np.arange(4), 2)
_GROWTH, _CLOSE = _PUSHES - _CLOSES, 2


class Bracketer(NamedTuple):
    """`actions` is (tags, 4, D, D), and a state's product with `final` is its weight of ending."""

    initial: Floats
    actions: Floats
    final: Floats

    def brackets(self, words: Sequence[Floats]) -> list[tuple[int, int]]:
        """Give the spans of a binary tree over these words, each a row of the emission matrix."""
        if not words:
            return []
        # Each level of the stack has the beginnings of the phrases that end with its goal.
        spans: list[tuple[int, int]] = []
        levels: list[list[int]] = [[]]
        for place, action in enumerate(self._likeliest_actions(words)):
            begin = place
            if _CLOSES[action]:
                spans += [(first, place + 1) for first in levels[-1]]
                begin = levels.pop()[0]
            if _PUSHES[action]:
                levels.append([])
            levels[-1].append(begin)
        spans += [(first, len(words)) for first in levels[0]]
        return sorted(spans, key=lambda span: (span[0], -span[1]))

    def _likeliest_actions(self, words: Sequence[Floats]) -> list[int]:
        """Choose an action for each word but the last, given all the words and the later actions.

        Choosing from the right finds a best tree more often than choosing from the left.
        """
        pasts = [self.initial]
        for word in words[:-2]:
            pasts.append(_unit(pasts[-1] @ self._heard(word).sum(axis=0)))
        future, depth, chosen = self._heard(words[-1])[_CLOSE] @ self.final, 0, []
        for place in reversed(range(len(words) - 1)):
            futures = self._heard(words[place]) @ future
            weights = futures @ pasts[place]
            weights *= np.sign(weights.sum())
            # The stack starts empty, a word pushes one level at most, and closing needs a level.
            earlier = depth - _GROWTH
            is_possible = (earlier <= place) & (earlier >= _CLOSES)
            action = int(np.argmax(np.where(is_possible, weights, -np.inf)))
            future, depth = _unit(futures[action]), earlier[action]
            chosen.append(action)
        return chosen[::-1]

    def _heard(self, word: Floats) -> Floats:
        (tags,) = word.nonzero()
        return np.tensordot(word[tags], self.actions[tags], 1)


def _unit(vector: Floats) -> Floats:
    return vector / (float(np.linalg.norm(vector)) or 1)
