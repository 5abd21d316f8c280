"""Random grammatical structures of a chosen size, to measure capacity with."""

import random

import numpy as np

from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints, Floats
from hgcompile.harmony.structure import ROOT, Structure


class Sampler:
    """Each node takes any of its rules that can head a subtree of the size that is wanted there."""

    def __init__(self, constraints: Constraints, largest: int, seed: int) -> None:
        self._constraints, self._random = constraints, random.Random(seed)
        self._least = self._fixed_point(np.full(len(constraints.symbols), np.inf), np.minimum)
        least = self._least[:-1]
        self._most = self._fixed_point(least, np.maximum, np.maximum(least, largest))
        self._least_under, self._most_under = self._under(self._least), self._under(self._most)

    @property
    def sizes(self) -> tuple[float, float]:
        """The fewest and the most nodes, up to `largest`; infinite if there is no tree."""
        return self._least[self._constraints.start], self._most[self._constraints.start]

    def structure(self, nodes: int) -> Structure:
        """A grammatical structure with about that many nodes, or as near as the grammar allows."""
        constituents, pending = [], [(ROOT, self._constraints.start, nodes)]
        while pending:
            position, category, wanted = pending.pop()
            fillers = np.array(self._constraints.fillers_of[category])
            excess = np.maximum(self._least_under[fillers] - wanted, 0)
            # Overshooting counts for more, so that a recursion always ends.
            misses = np.maximum(wanted - self._most_under[fillers], 0) + 1e9 * excess
            fitting = fillers[misses == misses.min()]
            filler = int(fitting[int(self._random.random() * len(fitting))])
            constituents.append((position, filler))
            needs = self._constraints.columns[filler][1:]
            shares = self._split(wanted - 1, *needs)
            for side in (0, 1):
                if needs[side] != NONE:
                    pending.append((2 * position + side, needs[side], shares[side]))
        return frozenset(constituents)

    def _split(self, nodes: int, left: int, right: int) -> tuple[int, int]:
        low = max(self._least[left], nodes - self._most[right])
        high = min(self._most[left], nodes - self._least[right])
        share = int(min(low, high) + self._random.random() * max(high - low + 1, 0))
        return share, nodes - share

    def _under(self, sizes: Floats) -> Floats:
        """For each filler, the size of the tree that it heads if its children have these sizes."""
        return 1 + sizes[self._constraints.need_left] + sizes[self._constraints.need_right]

    def _fixed_point(self, start: Floats, better: np.ufunc, cap: Floats | float = np.inf) -> Floats:
        """Each category's best size, and last a 0 for NONE."""
        sizes, before = np.append(start, 0), np.zeros(0)
        while not np.array_equal(sizes, before):
            before, under = sizes.copy(), self._under(sizes)
            finite = np.isfinite(under)
            better.at(sizes, self._constraints.category[finite], under[finite])
            sizes[:-1] = np.minimum(sizes[:-1], cap)
        return sizes
