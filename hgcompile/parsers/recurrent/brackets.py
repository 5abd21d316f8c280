"""Reads a bracketing from a second network, which tells the automaton's actions apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hgcompile.support.arrays import Floats

# This is what each action, 2 * closes + pushes, adds to the depth of the stack.
_GROWTH = np.array([0, 1, -1, 0])


class Bracketer(NamedTuple):
    """`actions` is (tags, 4, D, D), and a state's product with `final` is its weight of ending."""

    initial: Floats
    actions: Floats
    final: Floats

    def brackets(self, words: Sequence[Floats]) -> list[tuple[int, int]]:
        """Give the spans of a binary tree over these words, each a row of the emission matrix."""
        # Each level of the stack has the beginnings of the phrases that end with its goal.
        spans: list[tuple[int, int]] = []
        levels: list[list[int]] = [[]]
        for place, action in enumerate(self._likeliest_actions(words)):
            begin, (closes, pushes) = place, divmod(action, 2)
            if closes:
                spans += [(first, place + 1) for first in levels[-1]]
                begin = levels.pop()[0]
            if pushes:
                levels.append([])
            levels[-1].append(begin)
        spans += [(first, len(words)) for first in levels[0]]
        return sorted(spans, key=lambda span: (span[0], -span[1]))

    def _likeliest_actions(self, words: Sequence[Floats]) -> list[int]:
        """Choose an action for each word but the last, given the earlier ones and all the words."""
        futures = [self.final]
        for word in words[:0:-1]:
            futures.append(_unit(self._heard(word).sum(axis=0) @ futures[-1]))
        state, depth, chosen = self.initial, 0, []
        for word, to_come in zip(words, range(len(words) - 1, 0, -1), strict=False):
            states = state @ self._heard(word)
            weights = states @ futures[to_come]
            weights *= np.sign(weights.sum())
            # A word pops one level at most, and the last word must find none left.
            is_possible = (depth + _GROWTH < to_come) & [True, True, depth > 0, depth > 0]
            action = int(np.argmax(np.where(is_possible, weights, -np.inf)))
            state, depth = _unit(states[action]), depth + _GROWTH[action]
            chosen.append(action)
        return chosen

    def _heard(self, word: Floats) -> Floats:
        (tags,) = word.nonzero()
        return np.tensordot(word[tags], self.actions[tags], 1)


def _unit(vector: Floats) -> Floats:
    return vector / (float(np.linalg.norm(vector)) or 1)
