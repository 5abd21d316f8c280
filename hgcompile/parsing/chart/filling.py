"""Filling the chart: which categories cover which spans of a lattice.

The chart is filled from left to right, as in Earley's parser, and holds only what can go on a
sentence of the grammar:

- A *goal* is a category that may begin at a point: it is needed there, and can begin with a word
  there. Goals are numbered by point and then by rank.
- An *item* is a goal that is met, from its point to an end. A *column* has the items of one end,
  from the highest goal down, which puts children before parents.
- A goal's *waits* say what follows once it is met: by which link, and with which sibling item,
  it meets which parent goal.

An item and a wait of its goal make one edge of the parse forest. Edges can be cubic in number, so
they are not stored; every later pass runs through them again, column by column.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hgcompile.errors import LimitError
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Integers
from hgcompile.parsing.chart.columns import CORNER, GOAL, POINT, TOKEN, WAIT, Scratch, advance
from hgcompile.parsing.chart.tables import Tables
from hgcompile.support import limits
from hgcompile.support.arrays import Records, trimmed, with_room
from hgcompile.text.lattice import Lattice

# An item's own size, and that of the values which later passes give it.
_BYTES_AN_ITEM = 36
_LEAST_ROOM = 1_000


class Chart(NamedTuple):
    """`items` holds each item's goal. `root` is the start category over all, or NONE.

    Each of the `stretches` is a range of columns that is short work, so that Python, which alone
    notices Ctrl-C, gets its turn between them.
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
    categories, links, last = tables.categories, tables.links, lattice.length
    tokens = _known_tokens(tables, lattice)
    points = np.zeros(last + 2, POINT)
    points["first_item"][:2] = len(tables.empties)
    room = 2 * (len(categories) + len(links)) + _LEAST_ROOM
    goals, corners, waits, items = (np.empty(room, kind) for kind in (GOAL, CORNER, WAIT, np.int32))
    stops = [0]
    while True:
        scratch = Scratch.sized(len(categories), len(links), len(goals))
        stop, goal_count, corner_count, wait_count, item_count = advance(
            categories, links, tables.start, tokens, scratch,
            points, goals, corners, waits, items, stops[-1],
        )  # fmt: skip
        stops.append(stop)
        if stop > last:
            break
        _check_size(goal_count + corner_count + wait_count, item_count, stop, last)
        # In one more column each goal gives at most one item, and each corner one wait.
        goals = with_room(goals, goal_count + 1, len(categories))
        corners = with_room(corners, corner_count, len(links))
        waits = with_room(waits, wait_count, corner_count + len(links))
        items = with_room(items, item_count, goal_count)
    goals, waits = trimmed(goals, goal_count + 1), trimmed(waits, wait_count)
    items = trimmed(items, item_count)
    return Chart(points, goals, waits, items, _root(tables, points, goals, items), stops)


def _known_tokens(tables: Tables, lattice: Lattice) -> Records:
    ranks = tables.word_ranks
    known = [(t.begin, t.end, ranks[t.word], NONE) for t in lattice.tokens if t.word in ranks]
    return np.array(known, TOKEN)


def _check_size(record_count: int, item_count: int, points_done: int, length: int) -> None:
    size = record_count * WAIT.itemsize + item_count * _BYTES_AN_ITEM
    # Later columns are seldom smaller, so a chart that is bound to outgrow the limit stops early.
    if size * length > limits.CHART_BYTES * max(points_done, 1):
        raise LimitError(
            f"the chart for these {length:,} words would pass the limit of "
            f"{limits.CHART_BYTES:,} bytes; parse them in parts"
        )


def _root(tables: Tables, points: Records, goals: Records, items: Integers) -> int:
    if len(points) == 2:
        return int(tables.empties.item_of[tables.constraints.start]) or NONE
    first_goals = int(points["first_goal"][1])
    for item in range(len(items) - 1, int(points["first_item"][-2]) - 1, -1):
        if items[item] >= first_goals:
            break
        if goals["category"][items[item]] == tables.start:
            return item
    return NONE
