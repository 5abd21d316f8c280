"""The structure of least energy over words that have no parse.

Its violations are missing constituents and stray ones. A stray may hang beside any word at the same
energy, so here it hangs after the word before it, and a missing constituent covers no words:

    have(w,i,j) = stray(k,j) for a token w from i to k
    have(A,i,j) = the least, over A's rules, of have(B,i,k) + have(C,k,j), have(B,i,j) + gap(C),
                  gap(B) + have(C,i,j), and have(B,i,j) for a unit rule
    gap(X)      = 0 if X can be empty, else 1
    stray(i,j)  = 0 if i = j, else the least of 1 + have(X,i,j) and stray(i,k) + stray(k,j)
    energy      = the least of stray(0,k) + have(start,k,n) and stray(0,n) + gap(start)

Two bounds keep the cells sparse. A category is dropped where its gap and strays would do better.
And nothing may pass a budget of energy, which is doubled until it suffices.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.grammar.analysis import smallest_trees
from hgcompile.grammar.model import NONE, Rule
from hgcompile.harmony.constraints import Constraints, Floats, Integers
from hgcompile.parsing.chart.cells import (
    BLAME,
    CELL,
    ENERGY,
    ENTRY,
    TOKEN,
    Moves,
    Scores,
    fill_cells,
)
from hgcompile.parsing.chart.empties import NOTHING
from hgcompile.parsing.chart.tables import Tables
from hgcompile.support import limits
from hgcompile.support.arrays import Records, starts_of, with_room
from hgcompile.text.lattice import Lattice, Token

_MOST_BLAME = _HIGHEST_PRICE = 1_000
_PRICE_STEPS = 64


class Nearest(NamedTuple):
    """A filled chart. Strays run up to `begin`, and the start's entry (or NONE) takes the rest."""

    energy: int
    tokens: list[Token]
    cells: Records
    entries: Records
    begin: int
    root: int


class LeastEnergy:
    def __init__(self, tables: Tables) -> None:
        self.constraints, self._tables = tables.constraints, tables
        self.is_nullable = tables.empties.item_of[:-1] != NOTHING
        gaps, links = self._gaps(), tables.rules.links(np.ones_like(self.is_nullable))
        groups = 2 * links["child"] + (links["need"] == NONE)
        order = np.argsort(groups, kind="stable")
        self.links = links = links[order]
        scores = _price_scores(tables.rules.price[links["filler"]]) + gaps[links["sibling"]]
        # With no probabilities to decide, rather find something missing than discard a word.
        stray_score = ENERGY + (0 if self.constraints.weighted else _HIGHEST_PRICE * _PRICE_STEPS)
        link_starts = starts_of(groups[order], 2 * len(gaps))
        self._moves = Moves(links, link_starts, scores, gaps, stray_score)

    @cached_property
    def shortest(self) -> tuple[list[float], dict[int, Rule]]:
        """The fewest words that each category takes, and the rule by which it does."""
        return smallest_trees(self._tables.rules.grammar, 1.0, sum)

    def nearest(self, lattice: Lattice) -> Nearest:
        search = _Search(self._moves, self.constraints, lattice)
        # Each point from which no known word leads on is likely to cost a stray.
        known = {token.begin for token in lattice.tokens if token.word in self.constraints.words}
        budget = max(1, lattice.length - len(known))
        while (nearest := search.within(budget)).energy > budget:
            if budget > lattice.length:
                raise HgcompileError("no path of words leads through this lattice")
            budget = min(2 * budget, nearest.energy)
            del nearest
        return nearest

    def _gaps(self) -> Scores:
        """Each category's gap, and a 0 at the end: for NONE, and for words the grammar lacks."""
        empties = self._tables.empties
        missing = ENERGY + BLAME * np.minimum(self.shortest[0], _MOST_BLAME).astype(np.int64)
        empty = _price_scores(np.array(empties.cheapest[0])[empties.item_of[:-1]])
        return np.append(np.where(self.is_nullable, empty, missing), 0)


class _Search:
    def __init__(self, moves: Moves, constraints: Constraints, lattice: Lattice) -> None:
        self._moves, self._start, self._length = moves, constraints.start, lattice.length
        self._tokens, unknown = sorted(lattice.tokens), len(moves.gaps) - 1
        records = [
            (token.end, constraints.words.get(token.word, unknown)) for token in self._tokens
        ]
        begins = np.array([token.begin for token in self._tokens], np.int32)
        self._words = np.array(records, TOKEN), starts_of(begins, lattice.length)
        self._steps = 0

    def within(self, budget: int) -> Nearest:
        """The structure of least energy if that is within the budget, and else one of more."""
        points, width = self._length + 1, len(self._moves.gaps)
        fixed_bytes = points * (4 * width + points * CELL.itemsize)
        _check(fixed_bytes, self._steps)
        cells, slots = np.zeros((points, points), CELL), np.zeros((points, width), np.int32)
        splits = np.empty(points, np.int32)
        # Entry 0 is never used, so that a slot of 0 is empty.
        entries, count, steps = np.empty(1, ENTRY), 1, 0
        for end in range(1, points):
            begin = end - 1
            while begin >= 0:
                entries = with_room(entries, count, width)
                begin, count, work = fill_cells(
                    self._moves, *self._words, (budget + 1) * ENERGY,
                    cells, slots, splits, entries, count, begin, end,
                )  # fmt: skip
                steps += work
                # Later columns are seldom smaller, so a search that is bound to fail stops early.
                scale = self._length / end
                _check(fixed_bytes + scale * count * ENTRY.itemsize, self._steps + scale * steps)
        self._steps += steps
        return self._best_root(cells, slots[:, self._start], entries)

    def _best_root(self, cells: Records, slots: Integers, entries: Records) -> Nearest:
        length, strays = self._length, cells["stray"][0].tolist()
        options = [(strays[length] + int(self._moves.gaps[self._start]), length, NONE)]
        for begin in np.flatnonzero(slots[:-1] >= cells["first"][:-1, length]).tolist():
            root = int(slots[begin])
            options.append((strays[begin] + int(entries["score"][root]), begin, root))
        score, begin, root = min(options)
        return Nearest(score // ENERGY, self._tokens, cells, entries, begin, root)


def _price_scores(prices: Floats) -> Scores:
    return np.round(np.minimum(prices, _HIGHEST_PRICE) * _PRICE_STEPS).astype(np.int64)


def _check(size: float, steps: float) -> None:
    for amount, limit, unit in [
        (size, limits.LEAST_ENERGY_BYTES, "bytes"),
        (steps, limits.LEAST_ENERGY_STEPS, "steps"),
    ]:
        if amount > limit:
            raise LimitError(f"finding the least energy would pass the limit of {limit:,} {unit}")
