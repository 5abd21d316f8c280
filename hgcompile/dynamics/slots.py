"""Slots: the categories on spans that the tables allow. Each slot has one mismatch."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hgcompile.dynamics.tables import Flags, Tables
from hgcompile.dynamics.wiring import NO_SLOT
from hgcompile.support.jit import kernel
from hgcompile.text.lattice import Lattice

Longs = NDArray[np.int64]


class Allowed(NamedTuple):
    """A category may cover (i, j) if it may begin at i and end at j, and j - i is within bounds.

    `begins` and `ends` have the shape (categories, points).
    """

    begins: Flags
    ends: Flags
    shortest: Longs
    longest: Longs


def allowed_in(tables: Tables, words: Mapping[str, int], lattice: Lattice) -> Allowed:
    """Look up the words on either side of each point. No span's inside is looked at."""
    shape = (lattice.length + 1, len(tables.shortest))
    first, follows, last, precedes = (np.zeros(shape, bool) for _ in range(4))
    precedes[0] = tables.endings.beside_nothing
    follows[-1] = tables.beginnings.beside_nothing
    for token in lattice.tokens:
        if token.word in words:
            at, beside = tables.beginnings.at_and_beside(words[token.word])
            first[token.begin] |= at
            follows[token.begin] |= beside
            at, beside = tables.endings.at_and_beside(words[token.word])
            last[token.end] |= at
            precedes[token.end] |= beside
    widest = max((token.end - token.begin for token in lattice.tokens), default=1)
    begins, ends = (first & precedes).T.copy(), (last & follows).T.copy()
    return Allowed(begins, ends, tables.shortest, tables.longest * widest)


class Slots(NamedTuple):
    """The slot of an allowed category on (i, j) is `base[category, i] + rank[category, j]`."""

    allowed: Allowed
    base: Longs
    rank: Longs
    total: int

    def find(self, category: int, begin: int, end: int) -> int:
        """The slot's number, or NO_SLOT if the tables leave it out."""
        begins, ends, shortest, longest = self.allowed
        fits = shortest[category] <= end - begin <= longest[category]
        if fits and begins[category, begin] and ends[category, end]:
            return int(self.base[category, begin] + self.rank[category, end])
        return NO_SLOT

    def span_of(self, category: int, slot: int) -> tuple[int, int]:
        ends = np.flatnonzero(self.allowed.ends[category])
        return next(
            (begin, end)
            for begin in np.flatnonzero(self.allowed.begins[category]).tolist()
            for end in ends[self.base[category, begin] + self.rank[category, ends] == slot].tolist()
            if self.find(category, begin, end) == slot
        )


def number_slots(allowed: Allowed, present: Longs) -> Slots:
    """Number the slots of the categories that may both begin and end somewhere."""
    categories, points = allowed.begins.shape
    base, rank = (np.empty((categories, points + 1), np.int64) for _ in range(2))
    return Slots(allowed, base, rank, _number(allowed, present, base, rank))


@kernel
def _number(allowed: Allowed, present: Longs, base: Longs, rank: Longs) -> int:
    """rank[X, j] counts X's ends before j, and base[X, i] makes the slots from i consecutive."""
    begins, ends, shortest, longest = allowed
    points, total = begins.shape[1], NO_SLOT + 1
    for category in present:
        rank[category, 0] = 0
        for end in range(points):
            rank[category, end + 1] = rank[category, end] + ends[category, end]
        for begin in range(points):
            if begins[category, begin]:
                lowest = rank[category, min(begin + shortest[category], points)]
                highest = rank[category, min(begin + longest[category] + 1, points)]
                base[category, begin] = total - lowest
                total += max(highest - lowest, 0)
    return total
