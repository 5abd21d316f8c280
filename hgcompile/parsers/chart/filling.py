"""Fills the chart, which says which categories cover which spans of a lattice.

The chart is filled from left to right, as in Earley's parser, and holds only what can continue a
sentence of the grammar. `tables` explains links and ranks.

- A *goal* is a category that may begin at a point: it is needed there, and can begin with a word
  there. Goals are numbered by point and then by rank.
- An *item* is a goal that is met, from its point to an end. A *column* has the items of one end,
  from the highest goal down, which puts children before parents.
- A goal's *waits* say what follows once it is met: by which link, and with which sibling item,
  it meets which parent goal.
- A goal's *corners* are the rules in which it is the left child of a parent goal. Once it is met,
  each of them adds a wait to the goal of the right child.

An item and a wait of its goal make one edge of the parse forest. Edges can be cubic in number, so
they are not stored; every later pass runs through them again, column by column.
"""

import copy
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hgcompile.errors import LimitError
from hgcompile.grammar.model import NONE
from hgcompile.parsers.chart.tables import Tables
from hgcompile.support import limits
from hgcompile.support.arrays import Integers, Records, record, trimmed, with_room
from hgcompile.support.jit import light_kernel, subkernel
from hgcompile.text.lattice import Lattice, Token

Bytes = NDArray[np.uint8]

# A point's goals, and the items that end at it, run from its own first to the next point's first. A
# goal's waits and corners run up to the next goal's in the same way.
POINT = record("first_goal", "first_item")
GOAL = record("category", "first_wait", "first_corner")
WAIT = record("parent", "sibling", "link")
CORNER = record("parent", "need", "link")
TOKEN = record("begin", "end", "category", "goal")
# Notes on a category at the current point. The `queued` fields of all marks form one work list.
MARK = record("last_link", "goal", "waits", "queued")

# A category's states at the current point.
_CAN_BEGIN, _GOAL = 1, 2
_EDGES_A_CALL = 20_000_000


class Scratch(NamedTuple):
    """Working space for `advance`.

    `state_blocks` views `states` eight at a time, to skip over them quickly, since most are 0.
    """

    states: Bytes
    state_blocks: NDArray[np.uint64]
    marks: Records
    chains: Integers
    met: Bytes

    @classmethod
    def sized(cls, category_count: int, link_count: int, goal_count: int) -> Self:
        blocks = np.zeros(category_count // 8 + 1, np.uint64)
        marks, chains = np.empty(category_count, MARK), np.empty(link_count, np.int32)
        return cls(blocks.view(np.uint8), blocks, marks, chains, np.zeros(goal_count, np.uint8))


@light_kernel
def advance(
    categories: Records,
    links: Records,
    start: int,
    tokens: Records,
    scratch: Scratch,
    points: Records,
    goals: Records,
    corners: Records,
    waits: Records,
    items: Integers,
    point: int,
    last: int,
) -> tuple[int, int, int, int, int]:
    """Set each point's goals and fill the next column, from `point` up to the column `last`.

    Only what can begin with one of the `tokens` becomes a goal. It stops after a short while, or
    when a store is nearly full.

    Returns the next point, and how many goals, corners, waits and items there are.
    """
    states, state_blocks, marks, chains, met = scratch
    if point == 0:
        goals[0].first_wait = goals[0].first_corner = 0
    edges = 0
    while True:
        goal_count, item_count = points[point].first_goal, points[point + 1].first_item
        corner_count, wait_count = goals[goal_count].first_corner, goals[goal_count].first_wait
        if (
            point == last
            or edges > _EDGES_A_CALL
            or goal_count + len(categories) > len(goals)
            or corner_count + len(links) > len(corners)
            or wait_count + corner_count + len(links) > len(waits)
            or item_count + goal_count + len(categories) > len(items)
        ):
            return point, goal_count, corner_count, wait_count, item_count
        first_item = points[point].first_item
        column = items[first_item:item_count]
        _mark_beginnings(categories, links, tokens, states, marks, chains, point)
        _mark_goals(links, NONE if point else start, states, marks, chains, goals, corners, column)
        _add_goals(tokens, states, state_blocks, marks, points, goals, point)
        _add_links(categories, links, states, marks, points, goals, corners, waits, point)
        _add_waits(states, marks, goals, corners, waits, column, first_item)
        for block in range(len(state_blocks)):
            state_blocks[block] = 0
        point += 1
        edges += _complete(categories, tokens, met, points, goals, waits, items, point)
        points[point + 1].first_goal = points[point].first_goal


@subkernel
def _complete(
    categories: Records,
    tokens: Records,
    met: Bytes,
    points: Records,
    goals: Records,
    waits: Records,
    items: Integers,
    end: int,
) -> int:
    """Make the column of `end`, and return its number of edges.

    met(goal) = a token of it ends here, or some met goal has a wait whose parent it is
    """
    for token in tokens:
        if token.end == end and token.goal != NONE:
            met[token.goal] = 1
    item, edges = points[end].first_item, 0
    for goal in range(points[end].first_goal - 1, -1, -1):
        if met[goal]:
            # One member of a cycle meets them all.
            category = categories[goals[goal].category]
            highest = goal + category.cycle_place
            lowest = highest - max(category.cycle_size, 1) + 1
            for member in range(highest, lowest - 1, -1):
                items[item] = member
                item += 1
                edges += goals[member + 1].first_wait - goals[member].first_wait
                for wait in waits[goals[member].first_wait : goals[member + 1].first_wait]:
                    met[wait.parent] = 1
            for member in range(lowest, highest + 1):
                met[member] = 0
    points[end + 1].first_item = item
    return edges


@subkernel
def _mark_beginnings(
    categories: Records,
    links: Records,
    tokens: Records,
    states: Bytes,
    marks: Records,
    chains: Integers,
    point: int,
) -> None:
    """can_begin(A) = A is a word at this point, or a link leads to A from one that can begin.

    Those links are chained from A's `last_link`, so that `_mark_goals` need try no others.
    """
    done = count = 0
    for token in tokens:
        if token.begin == point and not states[token.category]:
            states[token.category] = _CAN_BEGIN
            marks[token.category].last_link = NONE
            marks[count].queued = token.category
            count += 1
    while done < count:
        child = marks[done].queued
        marks[child].waits = 0
        done += 1
        for link in range(categories[child].first_link, categories[child + 1].first_link):
            parent = links[link].parent
            if states[parent]:
                chains[link] = marks[parent].last_link
            else:
                states[parent], chains[link] = _CAN_BEGIN, NONE
                marks[count].queued = parent
                count += 1
            marks[parent].last_link = link


@subkernel
def _mark_goals(
    links: Records,
    start: int,
    states: Bytes,
    marks: Records,
    chains: Integers,
    goals: Records,
    corners: Records,
    column: Integers,
) -> None:
    """goal(B) = B can begin, and is the start, or an item needs it, or it links to a goal."""
    done = count = 0
    if start != NONE and states[start]:
        states[start], marks[0].queued, count = _GOAL, start, 1
    for goal in column:
        for corner in corners[goals[goal].first_corner : goals[goal + 1].first_corner]:
            if states[corner.need]:
                marks[corner.need].waits += 1
                if states[corner.need] != _GOAL:
                    states[corner.need], marks[count].queued = _GOAL, corner.need
                    count += 1
    while done < count:
        link = marks[marks[done].queued].last_link
        done += 1
        while link != NONE:
            child = links[link].child
            if states[child] != _GOAL:
                states[child], marks[count].queued = _GOAL, child
                count += 1
            link = chains[link]


@subkernel
def _add_goals(
    tokens: Records,
    states: Bytes,
    state_blocks: NDArray[np.uint64],
    marks: Records,
    points: Records,
    goals: Records,
    point: int,
) -> None:
    """Number this point's goals in the order of their ranks."""
    goal = points[point].first_goal
    for block in range(len(state_blocks)):
        if state_blocks[block]:
            for category in range(8 * block, 8 * block + 8):
                if states[category] == _GOAL:
                    goals[goal].category, marks[category].goal = category, goal
                    goal += 1
    points[point + 1].first_goal = goal
    for token in tokens:
        if token.begin == point and states[token.category] == _GOAL:
            token.goal = marks[token.category].goal


@subkernel
def _add_links(
    categories: Records,
    links: Records,
    states: Bytes,
    marks: Records,
    points: Records,
    goals: Records,
    corners: Records,
    waits: Records,
    point: int,
) -> None:
    """Add a wait for each unit link between this point's goals, and a corner for each other."""
    for goal in range(points[point].first_goal, points[point + 1].first_goal):
        child, at_corner = goals[goal].category, goals[goal].first_corner
        # Leave room for the items' waits, which `_add_waits` writes where the mark now points.
        at_wait = goals[goal].first_wait + marks[child].waits
        marks[child].waits = goals[goal].first_wait
        for number in range(categories[child].first_link, categories[child + 1].first_link):
            link = links[number]
            if states[link.parent] == _GOAL and link.need == NONE:
                wait = waits[at_wait]
                wait.parent, wait.sibling, wait.link = marks[link.parent].goal, link.sibling, number
                at_wait += 1
            elif states[link.parent] == _GOAL:
                corner = corners[at_corner]
                corner.parent, corner.need, corner.link = marks[link.parent].goal, link.need, number
                at_corner += 1
        goals[goal + 1].first_wait, goals[goal + 1].first_corner = at_wait, at_corner


@subkernel
def _add_waits(
    states: Bytes,
    marks: Records,
    goals: Records,
    corners: Records,
    waits: Records,
    column: Integers,
    first_item: int,
) -> None:
    """For each item B and its corner A -> B C, add a wait for A to the goal C."""
    for item, goal in enumerate(column, first_item):
        for corner in corners[goals[goal].first_corner : goals[goal + 1].first_corner]:
            if states[corner.need]:
                wait = waits[marks[corner.need].waits]
                wait.parent, wait.sibling, wait.link = corner.parent, item, corner.link
                marks[corner.need].waits += 1


# An item's own size, and that of the values which later passes give it.
_BYTES_AN_ITEM = 36
_LEAST_ROOM = 500
# The stores that a `Chart` has: goals, waits and items. Passes over a whole chart need no corners.
_CHART_STORES = (0, 2, 3)


class Chart(NamedTuple):
    """A filled chart. `items` holds each item's goal, and `root` is the sentence's item, or NONE.

    Passes go over the columns in short `stretches`, so that Python gets its turn between them and
    can notice Ctrl-C.
    """

    points: Records
    goals: Records
    waits: Records
    items: Integers
    root: int
    stops: list[int]

    def stretches(self) -> Iterator[tuple[int, int]]:
        return pairwise(self.stops)


def fill(tables: Tables, lattice: Lattice) -> Chart:
    growing = GrowingChart(tables)
    growing.extend(lattice.tokens, lattice.length)
    growing.trim()
    return growing.chart()


class GrowingChart:
    """A chart that takes more words as they come. Nothing in its stores is ever overwritten."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self._points = np.array([(0, len(tables.empties))] * 2, POINT)
        room = 2 * (len(tables.categories) + len(tables.links)) + _LEAST_ROOM
        self._stores = [np.empty(room, kind) for kind in (GOAL, CORNER, WAIT, np.int32)]
        self._counts, self._stops = [1, 0, 0, len(tables.empties)], [0]
        self.length = 0

    @property
    def corners(self) -> Records:
        return self._stores[1][: self._counts[1]]

    def branch(self) -> Self:
        """Return a copy of the chart that can grow while this one stays as it is.

        The copy takes over the stores' spare room, so only a second branch has to copy them.
        """
        other = copy.copy(self)
        other._points, other._stops = self._points.copy(), list(self._stops)
        self._stores = [
            store[:used] for store, used in zip(self._stores, self._counts, strict=True)
        ]
        return other

    def trim(self) -> None:
        """Free the spare room in the stores that a `Chart` has."""
        for at in _CHART_STORES:
            self._stores[at] = trimmed(self._stores[at], self._counts[at])

    def extend(self, tokens: Iterable[Token], last: int) -> None:
        """Fill the columns up to the point `last`, from tokens that lie after the present end."""
        categories, links, ranks = self.tables.categories, self.tables.links, self.tables.word_ranks
        known = [(t.begin, t.end, ranks[t.word], NONE) for t in tokens if t.word in ranks]
        records = np.array(known, TOKEN)
        self._points = with_room(self._points, self.length + 2, last - self.length)
        while self.length < last:
            goal_count, corner_count, wait_count, item_count = self._counts
            # In one more column each goal gives at most one item, and each corner one wait.
            more = (
                len(categories),
                len(links),
                corner_count + len(links),
                goal_count + len(categories),
            )
            self._stores = list(map(with_room, self._stores, self._counts, more))
            goals, corners, waits, items = self._stores
            scratch = Scratch.sized(len(categories), len(links), len(goals))
            self.length, goal_count, corner_count, wait_count, item_count = advance(
                categories, links, self.tables.start, records, scratch,
                self._points, goals, corners, waits, items, self.length, last,
            )  # fmt: skip
            # The goal after the last one holds the ends of its waits and corners.
            self._counts = [goal_count + 1, corner_count, wait_count, item_count]
            self._stops.append(self.length + 1)
            _check_size(goal_count + corner_count + wait_count, item_count, self.length, last)

    def chart(self) -> Chart:
        goals, waits, items = [self._stores[at][: self._counts[at]] for at in _CHART_STORES]
        points = self._points[: self.length + 2]
        if self.length:
            root = _root(self.tables.start, points, goals, items)
        else:
            root = int(self.tables.empties.item_of[self.tables.constraints.start]) or NONE
        return Chart(points, goals, waits, items, root, list(self._stops))


def _check_size(record_count: int, item_count: int, points_done: int, length: int) -> None:
    size = record_count * WAIT.itemsize + item_count * _BYTES_AN_ITEM
    # Later columns are seldom smaller, so a chart that is bound to outgrow the limit stops early.
    if size * length > limits.CHART_BYTES * max(points_done, 1):
        raise LimitError(
            f"the chart for these {length:,} words would pass the limit of "
            f"{limits.CHART_BYTES:,} bytes; parse them in parts"
        )


@light_kernel
def _root(start: int, points: Records, goals: Records, items: Integers) -> int:
    """Find the item of the start that spans the whole sentence, or return NONE.

    The first point's goals have the lowest numbers, so their items come last in a column.
    """
    for item in range(len(items) - 1, points[-2].first_item - 1, -1):
        if items[item] >= points[1].first_goal:
            break
        if goals[items[item]].category == start:
            return item
    return NONE
