"""Finds each item's cheapest tree, and lists a forest's trees lazily, cheapest first.

Read in preorder, a tree is a list of choices, with one edge for each item. Every tree but the first
has a last choice that is not its item's best edge. Taking the next better edge there gives a tree
that costs no more, and we call the dearer tree a *departure* from it. So a heap of departures gives
every tree once and in order, even where cycles make them endless.
"""

import heapq
import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from hgcompile.errors import LimitError
from hgcompile.grammar.model import NONE
from hgcompile.parsers.chart.filling import Chart
from hgcompile.parsers.chart.tables import HIGHEST_PRICE, NOTHING, Edge, Tables
from hgcompile.support import limits
from hgcompile.support.arrays import Floats, Integers, Records, record
from hgcompile.support.jit import light_kernel

# An edge, given as a wait and the child item that meets it, with the price of its cheapest tree.
PRICED = record("wait", "child", price=np.float64)
_NO_TOLLS = np.empty(0)


class Prices:
    """Holds a price for each filler, and from those the prices of the links and the empty items."""

    def __init__(self, tables: Tables, by_filler: Floats) -> None:
        self.fillers, self.links = by_filler, by_filler[tables.links["filler"]]
        self.empties, self.empty_edges = tables.empties.cheapest(by_filler)

    def of_empty(self, edge: Edge) -> float:
        below = sum(self.empties[child] for child in edge.children)
        return min(float(self.fillers[edge.filler]) + below, HIGHEST_PRICE)


class Forest:
    """The parse forest of a filled chart, read from the root down.

    If `tolls` are given, each item also pays the toll of its goal. That decides the best edges, but
    `alternatives` does not account for it.
    """

    def __init__(
        self, tables: Tables, chart: Chart, prices: Prices, tolls: Floats = _NO_TOLLS
    ) -> None:
        self._tables, self._chart, self._prices = tables, chart, prices
        self._best = np.empty(len(chart.items), PRICED)
        self._best["price"][: len(tables.empties)] = prices.empties
        self._best_edges: dict[int, Edge | None] = {}
        self._alternatives: dict[int, list[tuple[float, Edge]]] = {}
        offers = np.empty(len(chart.goals), PRICED)
        for first, last in chart.stretches():
            _find_cheapest(
                tables.categories, prices.links, tolls, chart.points, chart.goals, chart.waits,
                chart.items, self._best, offers, first, last,
            )  # fmt: skip

    @property
    def least_prices(self) -> Floats:
        """The price of each item's cheapest tree."""
        return np.ascontiguousarray(self._best["price"])

    def best_edge(self, item: int) -> Edge | None:
        """Return the top edge of an item's cheapest tree, or None for a word."""
        if item < len(self._tables.empties):
            return self._prices.empty_edges[item]
        if item not in self._best_edges:
            _, wait, child = self._best[item].item()
            self._best_edges[item] = None if wait == NONE else self._edge(wait, child)
        return self._best_edges[item]

    def alternatives(self, item: int) -> list[tuple[float, Edge]]:
        """List an item's other edges, cheapest first, each with how much it adds to the price."""
        if item not in self._alternatives:
            best, least = self.best_edge(item), float(self._best["price"][item])
            edges = sorted(self._edges(item)) if best else []
            self._alternatives[item] = [(max(0, p - least), e) for p, e in edges if e != best]
        return self._alternatives[item]

    def word_at(self, item: int) -> tuple[int, int, int]:
        """Return a word item's first point, last point and category."""
        chart, goal = self._chart, self._chart.items[item]
        begin = chart.points["first_goal"].searchsorted(goal, "right") - 1
        category = self._tables.category_at[chart.goals["category"][goal]]
        return int(begin), self._end_of(item), category

    def _end_of(self, item: int) -> int:
        return int(self._chart.points["first_item"].searchsorted(item, "right")) - 1

    def _edge(self, wait: int, child: int) -> Edge:
        _, sibling, link = self._chart.waits[wait].item()
        *_, sibling_first, filler = self._tables.links[link].item()
        if sibling == NOTHING:
            return Edge(filler, (child,))
        return Edge(filler, (sibling, child) if sibling_first else (child, sibling))

    def _edges(self, item: int) -> list[tuple[float, Edge]]:
        tables, chart = self._tables, self._chart
        if item < len(tables.empties):
            return [(self._prices.of_empty(edge), edge) for edge in tables.empties.edges[item]]
        found, count = np.empty(0, PRICED), 64
        while count > len(found):
            found = np.empty(count, PRICED)
            count = _find_edges(
                self._prices.links, chart.points, chart.goals, chart.waits, chart.items,
                self._best, item, self._end_of(item), found,
            )  # fmt: skip
        return [(price, self._edge(wait, child)) for price, wait, child in found[:count].tolist()]


@light_kernel
def _find_cheapest(
    categories: Records,
    prices: Floats,
    tolls: Floats,
    points: Records,
    goals: Records,
    waits: Records,
    items: Integers,
    best: Records,
    offers: Records,
    first: int,
    last: int,
) -> None:
    """best(item) = 0 for a word, else the least over its edges of price + sibling + child.

    The members of a cycle are swept until none gets cheaper. No price is negative, so that ends,
    and the best edges form no loop.
    """
    for end in range(first, last):
        item, column_end = points[end].first_item, points[end + 1].first_item
        for member in range(item, column_end):
            offer = offers[items[member]]
            is_word = categories[goals[items[member]].category].is_word
            offer.price, offer.wait = 0.0 if is_word else math.inf, NONE
            best[member].price = math.inf
        while item < column_end:
            size = categories[goals[items[item]].category].cycle_size
            cheaper = False
            for child in range(item, item + max(size, 1)):
                goal = items[child]
                least = offers[goal].price + (tolls[goal] if len(tolls) else 0.0)
                if least < best[child].price:
                    best[child], cheaper = offers[goal], True
                    best[child].price = least
                    for number in range(goals[goal].first_wait, goals[goal + 1].first_wait):
                        wait = waits[number]
                        price = prices[wait.link] + best[wait.sibling].price + least
                        offer = offers[wait.parent]
                        if price < offer.price:
                            offer.price, offer.wait, offer.child = price, number, child
            if not (size and cheaper):
                item += max(size, 1)


@light_kernel
def _find_edges(
    prices: Floats,
    points: Records,
    goals: Records,
    waits: Records,
    items: Integers,
    best: Records,
    item: int,
    end: int,
    found: Records,
) -> int:
    """Count an item's edges by scanning its column, and store as many as `found` holds."""
    count = 0
    for child in range(points[end].first_item, points[end + 1].first_item):
        for number in range(goals[items[child]].first_wait, goals[items[child] + 1].first_wait):
            wait = waits[number]
            if wait.parent == items[item]:
                if count < len(found):
                    edge = found[count]
                    edge.price = prices[wait.link] + best[wait.sibling].price + best[child].price
                    edge.wait, edge.child = number, child
                count += 1
    return count


class Choice(NamedTuple):
    """An item of a tree with its edge, which is None for a word."""

    item: int
    edge: Edge | None


class _Departure(NamedTuple):
    """The tree that follows `choices` up to `place`, and there takes that item's `alternative`.

    Among equal prices, the `serial` number keeps the heap's order fixed.
    """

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
    """Complete a tree from its first choices, taking the best edge for every item that is left."""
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
