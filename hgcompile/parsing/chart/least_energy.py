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
from hgcompile.grammar.lattice import Lattice
from hgcompile.grammar.model import NONE, Rule
from hgcompile.parsing.chart import limits
from hgcompile.parsing.chart.cells import (
    BLAME,
    CELL,
    ENERGY,
    ENTRY,
    IMPOSSIBLE,
    fill_cells,
)
from hgcompile.parsing.chart.records import Records, record, starts_of, with_room
from hgcompile.parsing.chart.tables import Tables

_TOKEN = record("begin", "end", "category")
_MOST_BLAME = _HIGHEST_PRICE = 1_000
_PRICE_STEPS = 64


class Nearest(NamedTuple):
    """A filled chart. Strays run up to `begin`, and the start's entry (or NONE) takes the rest."""

    score: int
    cells: Records
    entries: Records
    begin: int
    root: int


class LeastEnergy:
    def __init__(self, tables: Tables) -> None:
        self.constraints, self._rules = tables.constraints, tables.rules
        count = len(self.constraints.symbols)
        empty_items = tables.empties.item_of[:-1]
        self.is_nullable = empty_items != 0
        missing = ENERGY + BLAME * np.minimum(self.shortest[0], _MOST_BLAME).astype(np.int64)
        empty = _price_scores(np.array(tables.empties.cheapest[0])[empty_items])
        # One more category, with no gap and no links, takes the words that the grammar lacks.
        # It is also what NONE indexes.
        self._gaps = np.append(np.where(self.is_nullable, empty, missing), 0)
        links = self._rules.links(np.ones(count, bool))
        # A category's corners come first, and then its unit links.
        groups = 2 * links["child"] + (links["need"] == NONE)
        order = np.argsort(groups, kind="stable")
        self.links, self._link_starts = links[order], starts_of(groups[order], 2 * count + 2)
        self._link_scores = _price_scores(self._rules.price[self.links["filler"]])
        self._link_scores += self._gaps[self.links["sibling"]]

    @cached_property
    def shortest(self) -> tuple[list[float], dict[int, Rule]]:
        """The fewest words that each category takes, and the rule by which it does."""
        return smallest_trees(self._rules.grammar, 1.0, sum)

    def nearest(self, lattice: Lattice) -> Nearest:
        words, unknown = self.constraints.words, len(self._gaps) - 1
        tokens = np.array([(*t[:2], words.get(t.word, unknown)) for t in lattice.tokens], _TOKEN)
        budget, steps = 1, 0
        while True:
            nearest, steps = self._within(budget, tokens, lattice.length, steps)
            if nearest.score // ENERGY <= budget:
                return nearest
            if budget > lattice.length:
                raise HgcompileError("no path of words leads through this lattice")
            budget = min(2 * budget, nearest.score // ENERGY, lattice.length + 1)

    def _within(self, budget: int, tokens: Records, length: int, steps: int) -> tuple[Nearest, int]:
        width = len(self._gaps)
        fixed_bytes = (length + 1) * (4 * width + (length + 1) * CELL.itemsize)
        _check(fixed_bytes, steps)
        cells = np.zeros((length + 1, length + 1), CELL)
        slots = np.zeros((length + 1, width), np.int32)
        # Entry 0 is never used, so that a slot of 0 is empty.
        entries, count = np.empty(1, ENTRY), 1
        for end in range(1, length + 1):
            begin = end - 1
            while begin >= 0:
                entries = with_room(entries, count, width)
                begin, count, work = fill_cells(
                    self.links, self._link_starts, self._link_scores, self._gaps, tokens,
                    (budget + 1) * ENERGY, cells, slots, entries, count, begin, end,
                )  # fmt: skip
                steps += work
                _check(fixed_bytes + count * ENTRY.itemsize, steps)
        return self._best_root(cells, slots[:, self.constraints.start], entries), steps

    def _best_root(self, cells: Records, slots: Records, entries: Records) -> Nearest:
        length, strays = len(cells) - 1, cells["stray"][0].tolist()
        options = [(strays[length] + int(self._gaps[self.constraints.start]), length, NONE)]
        for begin in np.flatnonzero(slots[:-1] >= cells["first"][:-1, length]).tolist():
            options.append(
                (strays[begin] + int(entries["score"][slots[begin]]), begin, slots[begin])
            )
        score, begin, root = min(options)
        return Nearest(min(score, IMPOSSIBLE), cells, entries, begin, int(root))


def _price_scores(prices: Records) -> Records:
    return np.round(np.minimum(prices, _HIGHEST_PRICE) * _PRICE_STEPS).astype(np.int64)


def _check(size: int, steps: int) -> None:
    for amount, limit, unit in [
        (size, limits.LEAST_ENERGY_BYTES, "bytes"),
        (steps, limits.LEAST_ENERGY_STEPS, "steps"),
    ]:
        if amount > limit:
            raise LimitError(
                f"the search for the least energy passes the limit of {limit:,} {unit}"
            )
