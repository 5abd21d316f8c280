"""The kernels of the search for the least energy. `least_energy` gives the whole recurrence."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Integers
from hgcompile.support.arrays import Records, record
from hgcompile.support.jit import kernel, subkernel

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
