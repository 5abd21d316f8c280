"""The kernels that fill the chart, a column at a time. `filling` explains their terms."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Integers
from hgcompile.support.arrays import Records, record
from hgcompile.support.jit import kernel, subkernel

Flags = NDArray[np.uint8]

# A point's goals, and the items that end at it, run up to those of the next point. So too a
# goal's waits and corners.
POINT = record("first_goal", "first_item")
GOAL = record("category", "first_wait", "first_corner")
WAIT = record("parent", "sibling", "link")
CORNER = record("parent", "need", "link")
TOKEN = record("begin", "end", "category", "goal")
# What is noted of a category at the current point; `queued` is a work list.
MARK = record("last_link", "goal", "waits", "queued")

# A category's states at the current point.
_CAN_BEGIN, _GOAL = 1, 2
_EDGES_A_CALL = 20_000_000


class Scratch(NamedTuple):
    """Working space. `state_blocks` are the `states` eight at a time, since most of them are 0."""

    states: Flags
    state_blocks: NDArray[np.uint64]
    marks: Records
    chains: Integers
    met: Flags

    @classmethod
    def sized(cls, category_count: int, link_count: int, goal_count: int) -> Self:
        blocks = np.zeros(category_count // 8 + 1, np.uint64)
        marks, chains = np.empty(category_count, MARK), np.empty(link_count, np.int32)
        return cls(blocks.view(np.uint8), blocks, marks, chains, np.zeros(goal_count, np.uint8))


@kernel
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
) -> tuple[int, int, int, int, int]:
    """Fill columns from `point` on, for a short while or until a store is nearly full.

    Returns the next point, and how many goals, corners, waits and items there are.
    """
    states, state_blocks, marks, chains, met = scratch
    if point == 0:
        goals[0].first_wait = goals[0].first_corner = 0
    edges = 0
    while True:
        goal_count, item_count = points[point].first_goal, points[point].first_item
        corner_count, wait_count = goals[goal_count].first_corner, goals[goal_count].first_wait
        if (
            point == len(points) - 1
            or edges > _EDGES_A_CALL
            or goal_count + len(categories) > len(goals)
            or corner_count + len(links) > len(corners)
            or wait_count + corner_count + len(links) > len(waits)
            or item_count + goal_count > len(items)
        ):
            return point, goal_count, corner_count, wait_count, item_count
        edges += _complete(categories, tokens, met, points, goals, waits, items, point)
        column = items[item_count : points[point + 1].first_item]
        _mark_beginnings(categories, links, tokens, states, marks, chains, point)
        _mark_goals(links, NONE if point else start, states, marks, chains, goals, corners, column)
        _add_goals(tokens, states, state_blocks, marks, points, goals, point)
        _add_links(categories, links, states, marks, points, goals, corners, waits, point)
        _add_waits(states, marks, goals, corners, waits, column, item_count)
        for block in range(len(state_blocks)):
            state_blocks[block] = 0
        point += 1


@subkernel
def _complete(
    categories: Records,
    tokens: Records,
    met: Flags,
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
    states: Flags,
    marks: Records,
    chains: Integers,
    point: int,
) -> None:
    """can_begin(A) = A is a word at this point, or a link leads to A from one that can begin.

    Those links are chained from A's `last_link`, so that the way down need try no others.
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
    states: Flags,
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
    states: Flags,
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
    states: Flags,
    marks: Records,
    points: Records,
    goals: Records,
    corners: Records,
    waits: Records,
    point: int,
) -> None:
    """Each link between two of this point's goals gives a corner or, if a unit link, a wait."""
    for goal in range(points[point].first_goal, points[point + 1].first_goal):
        child, at_corner = goals[goal].category, goals[goal].first_corner
        # The items' waits come first; from here on the mark says where the next one goes.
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
    states: Flags,
    marks: Records,
    goals: Records,
    corners: Records,
    waits: Records,
    column: Integers,
    first_item: int,
) -> None:
    """An item B with a corner A -> B C waits at the goal C, to meet A."""
    for item, goal in enumerate(column, first_item):
        for corner in corners[goals[goal].first_corner : goals[goal + 1].first_corner]:
            if states[corner.need]:
                wait = waits[marks[corner.need].waits]
                wait.parent, wait.sibling, wait.link = corner.parent, item, corner.link
                marks[corner.need].waits += 1
