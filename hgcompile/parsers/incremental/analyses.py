"""Finds the most probable analysis of a sentence's first words, and notices reanalysis.

An analysis is a tree that is expanded as far as the last word, and no further. So it is a *spine*
of goals from the root down to that word, with finished items on its left and open categories on its
right.
"""

import math
from copy import copy

import numpy as np

from hgcompile.errors import LimitError
from hgcompile.grammar.model import NONE, Kind
from hgcompile.parsers.chart.enumeration import Forest
from hgcompile.parsers.chart.tables import NOTHING
from hgcompile.parsers.context import Context
from hgcompile.parsers.incremental.forward import ForwardChart
from hgcompile.parsers.incremental.probabilities import GRAIN
from hgcompile.support import limits
from hgcompile.support.arrays import Floats, Records, record
from hgcompile.support.jit import kernel
from hgcompile.text.trees import Node, Tree, fold

# The last step of a goal's cheapest spine: its parent goal, the link, and any item on its left.
DESCENT = record("parent", "link", "sibling", price=np.float64)


class PrefixAnalyses:
    """Finds the best analysis of each prefix of a chart's words.

    If `empties` is false, subtrees without words are left out.
    """

    def __init__(self, forward: ForwardChart, context: Context, empties: bool = True) -> None:
        self._forward, self._context, self._with_empties = forward, context, empties
        probabilities, chart = forward.probabilities, forward.chart
        self._tables = tables = probabilities.tables
        self._texts = {
            (t.begin, tables.constraints.words.get(t.word)): t.text for t in forward.tokens
        }
        self._finished: dict[int, tuple[tuple[Tree, ...], int]] = {}
        prices, links, opening = probabilities.prices
        firsts = chart.points["first_goal"]
        # Of two attachments with the same rules, the lower one wins.
        distances = limits.SENTENCE_WORDS - np.arange(len(firsts) - 1)
        tolls = np.repeat(GRAIN * distances, np.diff(firsts)).astype(float)
        self._forest = Forest(tables, chart, prices, tolls)
        self._descents, items = np.empty(len(chart.goals), DESCENT), self._forest.least_prices
        for point in range(forward.length):
            _find_descents(
                links, opening, tolls, items, chart.goals, forward.corners, chart.waits,
                NONE if point else tables.start, firsts[point], firsts[point + 1], self._descents,
            )  # fmt: skip

    def partial(self, length: int) -> Tree:
        """Return the best analysis of the first `length` words.

        Open categories have no children.
        """
        if not length:
            return self._open(self._tables.start)[0]
        first, last = self._forward.chart.points["first_goal"][length - 1 : length + 1]
        ranks = self._forward.chart.goals["category"][first:last]
        words = np.flatnonzero(self._tables.categories["is_word"][ranks])
        word = words[np.argmin(self._descents["price"][first + words])]
        run: list[Tree] = [self._texts[length - 1, self._tables.category_at[ranks[word]]]]
        _, goal, link, sibling = self._descents[first + word].item()
        while goal != NONE:
            *_, need, _, _, filler = self._tables.links[link].item()
            if sibling != NOTHING:
                parts = [self._subtree(sibling), run]
            else:
                parts = [run] if need == NONE else [run, self._open(need)]
            run = self._context.trees.run(filler, parts)
            _, goal, link, sibling = self._descents[goal].item()
        return run[0]

    def whole(self) -> Tree:
        """Return the best tree of all the words as a complete sentence."""
        return (self._subtree(self._forward.chart.root) or [self.partial(0)])[0]

    def best_parse(self) -> Tree:
        """Return the `whole` tree as a user sees it, with its subtrees that have no words."""
        full = copy(self)
        full._finished, full._with_empties = {}, True
        return self._context.surface.shown(full.whole())

    def _open(self, rank: int) -> list[Tree]:
        """Make the node for an open category.

        A word that a rule still demands becomes a node too, so that the leaves are the words read.
        """
        category, transform = self._tables.category_at[rank], self._context.transform
        symbol = transform.source.shown(category, transform.symbols)
        if symbol.kind in (Kind.WRAPPER, Kind.WORD):
            return [Node(repr(symbol.name), ())]
        return transform.node(category, NONE, [])

    def _subtree(self, top: int) -> list[Tree]:
        def unmade(item: int) -> tuple[int, ...]:
            if item < len(self._tables.empties) and not self._with_empties:
                self._finished[item] = (), 0
            edge = None if item in self._finished else self._forest.best_edge(item)
            return edge.children if edge else ()

        def make(
            item: int, below: list[tuple[tuple[Tree, ...], int]]
        ) -> tuple[tuple[Tree, ...], int]:
            if item not in self._finished:
                if (nodes := 1 + sum(size for _, size in below)) > limits.TREE_NODES:
                    raise LimitError(f"this tree is past the limit of {limits.TREE_NODES:,} nodes")
                if edge := self._forest.best_edge(item):
                    run = self._context.trees.run(edge.filler, [list(part) for part, _ in below])
                else:
                    begin, _, category = self._forest.word_at(item)
                    run = [self._texts[begin, category]]
                self._finished[item] = tuple(run), nodes
            return self._finished[item]

        return list(fold(top, unmade, make)[0])


@kernel
def _find_descents(
    prices: Floats,
    opening: Floats,
    tolls: Floats,
    item_prices: Floats,
    goals: Records,
    corners: Records,
    waits: Records,
    start: int,
    first: int,
    last: int,
    descents: Records,
) -> None:
    """descent(goal) = 0 for the start, else the least of descent(parent) + price + left sibling.

    A corner has no left sibling, and its price for `opening` takes in the category on its right.
    A parent may be another of this point's goals, so they are swept until none gets cheaper.
    """
    for goal in range(first, last):
        descents[goal].price = 0.0 if goals[goal].category == start else math.inf
        descents[goal].parent = NONE
    cheaper = True
    while cheaper:
        cheaper = False
        for goal in range(first, last):
            own = descents[goal]
            for wait in waits[goals[goal].first_wait : goals[goal + 1].first_wait]:
                price = descents[wait.parent].price + prices[wait.link] + tolls[goal]
                if price + item_prices[wait.sibling] < own.price:
                    own.price, cheaper = price + item_prices[wait.sibling], True
                    own.parent, own.link, own.sibling = wait.parent, wait.link, wait.sibling
            for corner in corners[goals[goal].first_corner : goals[goal + 1].first_corner]:
                price = descents[corner.parent].price + opening[corner.link] + tolls[goal]
                if price < own.price:
                    own.price, cheaper = price, True
                    own.parent, own.link, own.sibling = corner.parent, corner.link, NOTHING
