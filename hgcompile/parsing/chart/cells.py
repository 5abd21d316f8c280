"""The kernels of the search for the least energy. `least_energy` gives the whole recurrence."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Integers
from hgcompile.parsing.chart.records import Records, record
from hgcompile.parsing.jit import kernel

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


@kernel
def fill_cells(
    links: Records,
    link_starts: Integers,
    link_scores: Scores,
    gaps: Scores,
    tokens: Records,
    ceiling: int,
    cells: Records,
    slots: Integers,
    entries: Records,
    count: int,
    begin: int,
    end: int,
) -> tuple[int, int, int]:
    """Fill a column's cells from `begin` down, while there is room for entries.

    `slots[k, X]` is the entry of X from k to this end, unless it is from an earlier column.
    Returns the next begin, the number of entries, and the steps taken.
    """
    steps = 0
    while begin >= 0 and count + slots.shape[1] <= len(entries):
        cell = cells[begin, end]
        cell.first = cell.last = count
        cell.least = cell.stray = IMPOSSIBLE
        for split in range(begin + 1, end):
            score = cells[begin, split].stray + cells[end, split].stray
            if score < cell.stray:
                cell.stray, cell.split = score, split
        for number, token in enumerate(tokens):
            if token.begin == begin and token.end <= end:
                score = cells[token.end, end].stray
                if score < ceiling:
                    _offer(cell, slots[begin], entries, token.category, score, NONE, number, NONE)
        steps += _join(links, link_starts, link_scores, ceiling, cells, slots, entries, begin, end)
        _choose_strays(gaps, cell, slots[begin], entries, begin, end)
        steps += _close(links, link_starts, link_scores, gaps, ceiling, cell, slots[begin], entries)
        for entry in entries[cell.first : cell.last]:
            entry.end = end
        cells[end, begin], count = cell, cell.last
        steps += end - begin
        begin -= 1
    return begin, count, steps


@kernel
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


@kernel
def _join(
    links: Records,
    link_starts: Integers,
    link_scores: Scores,
    ceiling: int,
    cells: Records,
    slots: Integers,
    entries: Records,
    begin: int,
    end: int,
) -> int:
    """have(A,i,j) = the least over A -> B C and k of have(B,i,k) + have(C,k,j)."""
    cell, own_slots, steps = cells[begin, end], slots[begin], 0
    # At two more than the strays' energy, any gap would do better.
    ceiling = min(ceiling, (cell.stray // ENERGY + 2) * ENERGY)
    for split in range(begin + 1, end):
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
                    if score < ceiling:
                        parent = links[link].parent
                        _offer(cell, own_slots, entries, parent, score, link, left, right)
    return steps


@kernel
def _choose_strays(
    gaps: Scores, cell: Any, slots: Integers, entries: Records, begin: int, end: int
) -> None:
    """stray(i,j) may be 1 + have(X,i,j). Then drop each X that gap(X) + stray(i,j) beats."""
    alone = cell.least + ENERGY + (end - begin) * BLAME
    if alone < cell.stray:
        cell.stray, cell.split = alone, NONE
    kept = cell.first
    for number in range(cell.first, cell.last):
        category, score = entries[number].category, entries[number].score
        slots[category] = 0
        if score == cell.least or score <= gaps[category] + cell.stray:
            entries[kept], slots[category] = entries[number], kept
            if score == cell.least:
                cell.stray_entry = kept
            kept += 1
    cell.last = kept


@kernel
def _close(
    links: Records,
    link_starts: Integers,
    link_scores: Scores,
    gaps: Scores,
    ceiling: int,
    cell: Any,
    slots: Integers,
    entries: Records,
) -> int:
    """have(A,i,j) may be have(B,i,j) and the gap of B's sibling; sweep until nothing is fresh."""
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
