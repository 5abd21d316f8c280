"""A forest's trees, lazily and cheapest first.

Read in preorder, a tree is a list of choices, one edge an item. Each tree but the first has a last
choice that is not the item's best, and comes from the tree that takes the next better edge there.
That tree is no dearer, so a heap of such *departures* gives every tree once and in order, even
where cycles make them endless.
"""

import heapq
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from hgcompile.errors import LimitError
from hgcompile.parsing.chart.cheapest import Forest
from hgcompile.parsing.chart.empties import Edge
from hgcompile.support import limits


class Choice(NamedTuple):
    """An item of a tree with its edge, which is None for a word."""

    item: int
    edge: Edge | None


class _Departure(NamedTuple):
    """The tree that follows `choices` up to `place`, and there takes that item's `alternative`."""

    price: float
    serial: int
    choices: list[Choice]
    place: int
    alternative: int
    # The price with the best edge at that place.
    base_price: float


def cheapest_first(forest: Forest, root: int) -> Iterator[list[Choice]]:
    heap: list[_Departure] = []
    serials = count()

    def offer(choices: list[Choice], place: int, alternative: int, base_price: float) -> None:
        alternatives = forest.alternatives(choices[place].item)
        if alternative < len(alternatives):
            price = base_price + alternatives[alternative][0]
            departure = _Departure(price, next(serials), choices, place, alternative, base_price)
            heapq.heappush(heap, departure)

    price, settled, choices = 0.0, 0, _completed(forest, root, [])
    while True:
        yield choices
        for place in range(settled, len(choices)):
            offer(choices, place, 0, price)
        if not heap:
            return
        price, _, choices, place, alternative, base_price = heapq.heappop(heap)
        offer(choices, place, alternative + 1, base_price)
        item = choices[place].item
        departing = Choice(item, forest.alternatives(item)[alternative][1])
        settled, choices = place + 1, _completed(forest, root, [*choices[:place], departing])


def _completed(forest: Forest, root: int, choices: list[Choice]) -> list[Choice]:
    """Go on from a tree's first choices, with the best edge for every item that is left."""
    pending = [root]
    for place in range(limits.TREE_NODES):
        item = pending.pop()
        if place == len(choices):
            choices.append(Choice(item, forest.best_edge(item)))
        if edge := choices[place].edge:
            pending += reversed(edge.children)
        if not pending:
            return choices
    raise LimitError(f"this tree is past the limit of {limits.TREE_NODES:,} nodes")
