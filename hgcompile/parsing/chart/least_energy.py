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
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.grammar.graph import BestTrees
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.parsing.chart.tables import NOTHING, Tables
from hgcompile.support import limits
from hgcompile.support.arrays import Floats, Integers, Records, record, starts_of, with_room
from hgcompile.support.jit import kernel, subkernel
from hgcompile.text.lattice import Lattice, Token

Scores = NDArray[np.int64]

# A score is one integer that orders by energy, then by blame (stray words, and the fewest words
# that would supply what is missing), and then by price.
ENERGY, BLAME, IMPOSSIBLE = 1 << 50, 1 << 26, 1 << 61

# A span's entries run from `first` to `last`, and the best of them scores `least`. Its strays are
# two runs that meet at `split`, or if that is NONE, the entry `stray_entry`. Each cell is kept at
# [begin, end] and at [end, begin], so that both parts of a split are read in memory's order.
CELL = record("first", "last", "split", "stray_entry", least=np.int64, stray=np.int64)
# A category on a span, made by `link` from the entry `child` and, for a corner, the entry `right`.
# A word has no link, and its `child` is its token. `is_fresh` until its unit links are followed.
ENTRY = record("category", "end", "link", "child", "right", "is_fresh", score=np.int64)
TOKEN = record("end", "category")


class Moves(NamedTuple):
    """The grammar's side of the search.

    X's corners begin at `link_starts[2X]`, and its unit links at `link_starts[2X + 1]`.
    A unit link's score includes its sibling's gap.
    """

    links: Records
    link_starts: Integers
    link_scores: Scores
    gaps: Scores
    stray_score: int


@kernel
def fill_cells(
    moves: Moves,
    tokens: Records,
    token_starts: Integers,
    ceiling: int,
    cells: Records,
    slots: Integers,
    splits: Integers,
    entries: Records,
    count: int,
    begin: int,
    end: int,
) -> tuple[int, int, int]:
    """Fill a column's cells from `begin` down with scores below `ceiling`, while entries fit.

    `slots[k, X]` is the entry of X from k to this end, unless it is from an earlier column.
    `splits[k]` is the next point after k from which any entry reaches this end, or else the end.
    Returns the next begin, the number of entries, and the steps taken.
    """
    steps = 0
    while begin >= 0 and count + slots.shape[1] <= len(entries):
        cell, after = cells[begin, end], cells[end, begin + 1]
        reaches_end = begin + 1 == end or after.last > after.first
        splits[begin] = begin + 1 if reaches_end else splits[begin + 1]
        cell.first = cell.last = count
        cell.least = cell.stray = IMPOSSIBLE
        for token in range(token_starts[begin], token_starts[begin + 1]):
            if tokens[token].end <= end and cells[end, tokens[token].end].stray < ceiling:
                score, word = cells[end, tokens[token].end].stray, tokens[token].category
                _offer(cell, slots[begin], entries, word, score, NONE, token, NONE)
        steps += _split_strays(cells, splits, begin, end)
        steps += _join(moves, ceiling, cells, slots, splits, entries, begin, end)
        _choose_strays(moves, cell, slots[begin], entries, end - begin)
        steps += _close(moves, ceiling, cell, slots[begin], entries)
        for entry in range(cell.first, cell.last):
            entries[entry].end = end
        cells[end, begin], count = cell, cell.last
        begin -= 1
    return begin, count, steps


@subkernel
def _offer(
    cell: Any,
    slots: Integers,
    entries: Records,
    category: int,
    score: int,
    link: int,
    child: int,
    right: int,
) -> None:
    if slots[category] < cell.first:
        slots[category] = cell.last
        cell.last += 1
    elif entries[slots[category]].score <= score:
        return
    entry = entries[slots[category]]
    entry.category, entry.score, entry.is_fresh = category, score, 1
    entry.link, entry.child, entry.right = link, child, right
    cell.least = min(cell.least, score)


@subkernel
def _split_strays(cells: Records, splits: Integers, begin: int, end: int) -> int:
    """stray(i,j) may be stray(i,k) + stray(k,j)."""
    cell, split, steps = cells[begin, end], splits[begin], 0
    while split < end:
        score = cells[begin, split].stray + cells[end, split].stray
        if score < cell.stray:
            cell.stray, cell.split = score, split
        split, steps = splits[split], steps + 1
    return steps


@subkernel
def _join(
    moves: Moves,
    ceiling: int,
    cells: Records,
    slots: Integers,
    splits: Integers,
    entries: Records,
    begin: int,
    end: int,
) -> int:
    """have(A,i,j) = the least over A -> B C and k of have(B,i,k) + have(C,k,j)."""
    links, link_starts, link_scores, _, _ = moves
    cell, own_slots, split, steps = cells[begin, end], slots[begin], begin, 0
    # At two more than the strays' energy, any gap would do better.
    ceiling = min(ceiling, (cell.stray // ENERGY + 2) * ENERGY)
    while splits[split] < end:
        split = splits[split]
        lefts, rights = cells[begin, split], cells[end, split]
        if lefts.least + rights.least >= ceiling:
            continue
        for left in range(lefts.first, lefts.last):
            category, left_score = entries[left].category, entries[left].score
            steps += 1
            if left_score + rights.least >= ceiling:
                continue
            for link in range(link_starts[2 * category], link_starts[2 * category + 1]):
                right = slots[split, links[link].need]
                steps += 1
                if right >= rights.first:
                    score = left_score + entries[right].score + link_scores[link]
                    parent, held = links[link].parent, own_slots[links[link].parent]
                    # Most offers lose, and this spares them the call.
                    if score < (entries[held].score if held >= cell.first else ceiling):
                        _offer(cell, own_slots, entries, parent, score, link, left, right)
    return steps


@subkernel
def _choose_strays(moves: Moves, cell: Any, slots: Integers, entries: Records, words: int) -> None:
    """stray(i,j) may be 1 + have(X,i,j). Then drop each X that gap(X) + stray(i,j) beats."""
    alone = cell.least + moves.stray_score + words * BLAME
    if alone < cell.stray:
        cell.stray, cell.split = alone, NONE
    kept = cell.first
    for number in range(cell.first, cell.last):
        category, score = entries[number].category, entries[number].score
        slots[category] = 0
        if score == cell.least or score <= moves.gaps[category] + cell.stray:
            entries[kept], slots[category] = entries[number], kept
            if score == cell.least:
                cell.stray_entry = kept
            kept += 1
    cell.last = kept


@subkernel
def _close(moves: Moves, ceiling: int, cell: Any, slots: Integers, entries: Records) -> int:
    """have(A,i,j) may be have(B,i,j) and the gap of B's sibling; sweep until nothing is fresh."""
    links, link_starts, link_scores, gaps, _ = moves
    steps, swept = 0, False
    while not swept:
        child, swept = cell.first, True
        while child < cell.last:
            entry = entries[child]
            if entry.is_fresh:
                entry.is_fresh, swept = 0, False
                first_unit = 2 * entry.category + 1
                for link in range(link_starts[first_unit], link_starts[first_unit + 1]):
                    parent, score = links[link].parent, entry.score + link_scores[link]
                    steps += 1
                    if score < ceiling and score <= gaps[parent] + cell.stray:
                        _offer(cell, slots, entries, parent, score, link, child, NONE)
            child += 1
            steps += 1
    return steps


MAX_BLAME = _HIGHEST_PRICE = 1_000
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
        gaps, links = self._gaps(), tables.fillers.links(np.ones_like(self.is_nullable))
        groups = 2 * links["child"] + (links["need"] == NONE)
        order = np.argsort(groups, kind="stable")
        self.links = links = links[order]
        scores = _price_scores(tables.fillers.price[links["filler"]]) + gaps[links["sibling"]]
        # With no probabilities to decide, rather find something missing than discard a word.
        stray_score = ENERGY + (0 if self.constraints.weighted else _HIGHEST_PRICE * _PRICE_STEPS)
        link_starts = starts_of(groups[order], 2 * len(gaps))
        self._moves = Moves(links, link_starts, scores, gaps, stray_score)

    @cached_property
    def shortest(self) -> BestTrees:
        """The fewest words that each category takes, and the rule by which it does."""
        return self._tables.fillers.graph.best_trees(0, 1)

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
        fillers = self._tables.fillers
        missing = ENERGY + BLAME * np.minimum(self.shortest.weight, MAX_BLAME).astype(np.int64)
        empty = _price_scores(np.array(fillers.empty_trees(fillers.price).weight))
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
