"""Fills one row of the least-energy chart: all spans that begin at one point.

Rows are filled from the last point back. A category that is finished on (i,k) meets its right
sibling for all ends j at once, since that sibling's scores from k lie side by side. Such runs are
most of the work, and they vectorise.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hgcompile.grammar.model import NONE
from hgcompile.support.arrays import Integers, Records, record
from hgcompile.support.jit import light_kernel, subkernel

Scores = NDArray[np.int64]

# The sum of three of these still fits in 64 bits.
IMPOSSIBLE = 1 << 61
TOKEN = record("end", "category")
# A category's scores from one point, for ends from `first` up to `stop`, at `pool[offset + end]`.
STRETCH = record("first", "stop", offset=np.int64, least=np.int64)
# A lane's category, and what is known of it at the current end. The `present` fields of all lanes
# form one list of lanes, and so do the `queued` fields.
LANE = record("category", "via", "is_queued", "present", "queued", score=np.int64)
# So many sums in a run take as long as one other step.
_SUMS_A_STEP = 4
# If two scores over a span have equal energy, they differ by at most about this much blame a word.
_BLAME_OF_A_TIE = 4


class Moves(NamedTuple):
    """The tables that the search takes from the grammar.

    `gaps` has each category's score for covering no words, and `strays` its score for being stray.
    `blame` is the score for one stray word.

    X's links to a binary rule begin at `link_starts[2X]`, and its unit links at `link_starts[2X +
    1]`. A unit link's score includes its sibling's gap. They are sorted by that score minus their
    parent's gap. `places` says where the start and each right child are kept among the stretches. A
    span wider than `widest_tie` drops any category that only ties in energy with a gap and strays.
    """

    links: Records
    link_starts: Integers
    link_scores: Scores
    gaps: Scores
    strays: Scores
    places: Integers
    blame: int
    widest_tie: int


class Finished(NamedTuple):
    """What finished rows leave for the later ones.

    If a span is best taken as a single stray, `stray_categories` has that stray's category.
    """

    strays: Scores
    stray_categories: Integers
    stretches: Records
    pool: Scores

    @classmethod
    def sized(cls, places: int, points: int) -> Self:
        strays = np.full((points, points), IMPOSSIBLE)
        np.fill_diagonal(strays, 0)
        categories = np.full((points, points), NONE, np.int32)
        return cls(strays, categories, np.zeros((points, places), STRETCH), np.zeros(1, np.int64))


class ChartRow(NamedTuple):
    """The row that is being filled.

    A category gets a *lane* when it is first met, and `have[lanes[category], end]` is its score.
    `via` is the unit link that gives that score, or NONE.
    """

    lanes: Integers
    have: Scores
    via: Integers
    notes: Records

    @classmethod
    def sized(cls, categories: int, points: int) -> Self:
        shape, lanes = (categories, points), np.full(categories, NONE, np.int32)
        notes = np.zeros(categories, LANE)
        return cls(lanes, np.empty(shape, np.int64), np.empty(shape, np.int32), notes)


@light_kernel
def fill_row(
    moves: Moves,
    tokens: Records,
    ceiling: int,
    finished: Finished,
    row: ChartRow,
    begin: int,
    last: int,
    used: int,
) -> tuple[int, int, int]:
    """Fill the spans from `begin` to the ends up to `last`, with scores below `ceiling`.

    Unless `used` is NONE, the row's stretches go into the pool from there on. Returns how much of
    the pool is used, how many spans have entries, and the steps taken.
    """
    strays, categories = finished.strays, finished.stray_categories
    row.lanes[:] = NONE
    strays[begin, begin + 1 : last + 1] = IMPOSSIBLE
    categories[begin, begin + 1 : last + 1] = NONE
    count, reach, filled, steps = 0, begin, 0, 0
    for token in tokens:
        count = _with_lane(row, token.category, count, begin, last)
        have = row.have[row.lanes[token.category]]
        for end in range(token.end, last + 1):
            if strays[token.end, end] < min(ceiling, have[end]):
                have[end], reach = strays[token.end, end], max(reach, end)
    end = begin + 1
    while end <= reach:
        count, present, work = _close(moves, ceiling, finished, row, count, begin, end, last)
        if categories[begin, end] != NONE:
            for later in range(end + 1, last + 1):
                strays[begin, later] = min(
                    strays[begin, later], strays[begin, end] + strays[end, later]
                )
        count, furthest, more = _join(
            moves, ceiling, finished, row, count, present, begin, end, last
        )
        reach, filled, steps = max(reach, furthest), filled + (present > 0), steps + work + more
        end += 1
    if used != NONE:
        used = _keep(moves.places, finished, row, count, begin, reach, used)
    return used, filled, steps


@subkernel
def _with_lane(row: ChartRow, category: int, count: int, begin: int, last: int) -> int:
    """Give a category a lane if it has none, and return the number of lanes."""
    if row.lanes[category] != NONE:
        return count
    row.lanes[category], row.notes[count].category = count, category
    row.notes[count].score = IMPOSSIBLE
    row.have[count, begin : last + 1] = IMPOSSIBLE
    return count + 1


@subkernel
def _close(
    moves: Moves,
    ceiling: int,
    finished: Finished,
    row: ChartRow,
    count: int,
    begin: int,
    end: int,
    last: int,
) -> tuple[int, int, int]:
    """Finish one span. Returns the number of lanes, of those listed as present, and the steps.

    have(A,i,j) may be have(B,i,j) and the gap of B's sibling, and stray(i,j) may be w[X] +
    have(X,i,j). Then each X is dropped that gap(X) + stray(i,j) beats.
    """
    links, link_starts, link_scores, gaps, as_strays, _, blame, widest_tie = moves
    lanes, have, via, notes = row
    stray, alone, present, steps = finished.strays[begin, end], NONE, 0, count
    words = (end - begin) * blame
    tie = _BLAME_OF_A_TIE * words if end - begin > widest_tie else 0
    for lane in range(count):
        note, score = notes[lane], have[lane, end]
        have[lane, end] = note.score = IMPOSSIBLE
        if score < ceiling and score + tie <= gaps[note.category] + stray:
            note.score, note.via, note.is_queued = score, NONE, 1
            notes[present].present = notes[present].queued = lane
            present += 1
            if score + as_strays[note.category] + words < stray:
                stray, alone = score + as_strays[note.category] + words, note.category
    # The queue is circular. It cannot overflow, since no lane is in it twice.
    taken, given = 0, present
    while taken < given:
        child = notes[notes[taken % len(notes)].queued]
        child.is_queued, taken = 0, taken + 1
        first_unit = 2 * child.category + 1
        for link in range(link_starts[first_unit], link_starts[first_unit + 1]):
            parent, score = links[link].parent, child.score + link_scores[link]
            steps += 1
            if score + tie > gaps[parent] + stray:
                break
            lane = lanes[parent]
            if score >= (ceiling if lane == NONE else min(ceiling, notes[lane].score)):
                continue
            if lane == NONE:
                lane, count = count, _with_lane(row, parent, count, begin, last)
            note = notes[lane]
            if note.score == IMPOSSIBLE:
                notes[present].present, present = lane, present + 1
            if not note.is_queued:
                notes[given % len(notes)].queued, given = lane, given + 1
            note.score, note.via, note.is_queued = score, link, 1
            if score + as_strays[parent] + words < stray:
                stray, alone = score + as_strays[parent] + words, parent
    finished.strays[begin, end], finished.stray_categories[begin, end] = stray, alone
    kept = 0
    for at in range(present):
        lane = notes[at].present
        if notes[lane].score + tie <= gaps[notes[lane].category] + stray:
            have[lane, end], via[lane, end] = notes[lane].score, notes[lane].via
            notes[kept].present, kept = lane, kept + 1
    return count, kept, steps


@subkernel
def _join(
    moves: Moves,
    ceiling: int,
    finished: Finished,
    row: ChartRow,
    count: int,
    present: int,
    begin: int,
    split: int,
    last: int,
) -> tuple[int, int, int]:
    """have(A,i,j) may be have(B,i,k) + have(C,k,j), for this k and every j.

    Returns the number of lanes, the furthest such j, and the steps.
    """
    links, link_starts, link_scores, _, _, places, _, _ = moves
    lanes, have, _, notes = row
    stretches, pool, reach, steps = finished.stretches[split], finished.pool, 0, 0
    for at in range(present if split < last else 0):
        left = notes[notes[at].present]
        for link in range(link_starts[2 * left.category], link_starts[2 * left.category + 1]):
            right, score = stretches[places[links[link].need]], left.score + link_scores[link]
            parent, stop = links[link].parent, min(right.stop, last + 1)
            steps += 1
            if right.first >= stop or score + right.least >= ceiling:
                continue
            if lanes[parent] == NONE:
                count = _with_lane(row, parent, count, begin, last)
            # Unsigned indexes need no test for being negative, which would prevent vectorising.
            lane, first = np.uint64(lanes[parent]), np.uint64(right.first)
            source = np.uint64(right.offset + right.first)
            for step in range(np.uint64(stop - right.first)):
                have[lane, first + step] = min(
                    have[lane, first + step], score + pool[source + step]
                )
            reach, steps = max(reach, stop - 1), steps + (stop - right.first) // _SUMS_A_STEP
    return count, reach, steps


@subkernel
def _keep(
    places: Integers,
    finished: Finished,
    row: ChartRow,
    count: int,
    begin: int,
    reach: int,
    used: int,
) -> int:
    """Copy the lanes that later rows need into the pool, without the impossible ends of each."""
    stretches = finished.stretches[begin]
    for place in range(len(stretches)):
        stretches[place].first = stretches[place].stop = 0
    for lane in range(count):
        place = places[row.notes[lane].category]
        if place == NONE:
            continue
        stretch, have = stretches[place], row.have[lane]
        first, stop = begin + 1, reach + 1
        while first < stop and have[first] == IMPOSSIBLE:
            first += 1
        while first < stop and have[stop - 1] == IMPOSSIBLE:
            stop -= 1
        stretch.first, stretch.stop, stretch.offset = first, stop, used - first
        stretch.least = IMPOSSIBLE
        for end in range(first, stop):
            finished.pool[used], stretch.least = have[end], min(stretch.least, have[end])
            used += 1
    return used
