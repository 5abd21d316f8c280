"""The trees without words. They are the same at every point, so the grammar alone gives them."""

import heapq
import math
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hgcompile.errors import HgcompileError
from hgcompile.grammar import analysis
from hgcompile.grammar.components import Component, components
from hgcompile.grammar.model import NONE, Grammar, Rule
from hgcompile.grammar.transforms.probability import empty_probabilities
from hgcompile.harmony.constraints import Filler
from hgcompile.harmony.fillers import Rules
from hgcompile.support import limits

# The item that stands for a sibling which a rule does not have.
NOTHING = 0


class Edge(NamedTuple):
    """One way to make an item: a filler over these items."""

    filler: Filler
    children: tuple[int, ...]


class Empties:
    """Every chart's first items: NOTHING, then one for each category that can be empty.

    `item_of` is NOTHING for the other categories, and so also for NONE, its last place.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules, constraints = rules, rules.constraints
        self.item_of = np.zeros(len(constraints.symbols) + 1, np.int32)
        self.edges: list[list[Edge]] = [[]]
        if np.all(constraints.need_left[rules.fillers] != NONE):
            return
        nullable = analysis.nullable(rules.grammar)
        self.item_of[np.flatnonzero(nullable)] = np.arange(1, sum(nullable) + 1)
        self.edges += [[] for _ in range(sum(nullable))]
        item_of = self.item_of.tolist()
        for filler, rule in zip(rules.fillers.tolist(), rules.grammar.rules, strict=True):
            children = tuple(item_of[child] for child in rule.children)
            if NOTHING not in children:
                self.edges[item_of[rule.category]].append(Edge(filler, children))

    def __len__(self) -> int:
        return len(self.edges)

    @cached_property
    def cheapest(self) -> tuple[list[float], dict[int, Edge]]:
        """Each item's least price, and the edge at the top of that tree (Knuth 1977)."""
        prices = [0.0] * len(self)
        best: dict[int, Edge] = {}
        users: dict[int, list[tuple[int, Edge]]] = defaultdict(list)
        queue: list[tuple[float, int, Edge]] = []

        def offer(item: int, edge: Edge) -> None:
            if all(child in best for child in edge.children):
                heapq.heappush(queue, (self.price_of(edge, prices), item, edge))

        for item, edges in enumerate(self.edges):
            for edge in edges:
                offer(item, edge)
                for child in set(edge.children):
                    users[child].append((item, edge))
        while queue:
            price, item, edge = heapq.heappop(queue)
            if item not in best:
                prices[item], best[item] = price, edge
                for user in users[item]:
                    offer(*user)
        return prices, best

    def price_of(self, edge: Edge, prices: list[float]) -> float:
        price = float(self._rules.price[edge.filler]) + sum(prices[c] for c in edge.children)
        # Each level of rules can double a price, and an infinite one would never be the least.
        return min(price, 1e200)

    @cached_property
    def counts(self) -> list[int | None]:
        """Each item's number of trees, or None if that is infinite. Counts stop at the limit."""
        counts: dict[int, int] = {NOTHING: 1}
        for (item, *_), cyclic in self._components:
            edges = self.edges[item]
            if not cyclic and all(child in counts for edge in edges for child in edge.children):
                count = sum(math.prod(counts[child] for child in edge.children) for edge in edges)
                # Each level of rules can square a count. Four bits are more than a digit.
                counts[item] = min(count, 1 << 4 * limits.COUNT_DIGITS)
        return [counts.get(item) for item in range(len(self))]

    @cached_property
    def log_probabilities(self) -> list[float]:
        """The logarithm of the total probability of each item's trees; infinite if it diverges."""
        logs = [0.0] * len(self)
        for members, cyclic in self._components:
            if cyclic:
                for item, log in zip(members, self._solve(members, logs), strict=True):
                    logs[item] = log
            else:
                terms = [self._log_weight(edge, logs) for edge in self.edges[members[0]]]
                logs[members[0]] = float(np.logaddexp.reduce(terms))
        return logs

    @cached_property
    def _components(self) -> list[Component]:
        children = {
            item: [child for edge in edges for child in edge.children]
            for item, edges in enumerate(self.edges)
            if item != NOTHING
        }
        return list(components(children))

    def _log_weight(self, edge: Edge, logs: list[float]) -> float:
        terms = [-float(self._rules.constraints.cost[edge.filler])]
        terms += [logs[child] for child in edge.children]
        return -math.inf if -math.inf in terms else sum(terms)

    def _solve(self, members: list[int], logs: list[float]) -> list[float]:
        """The members of a cycle, as a grammar whose rules have absorbed their other children."""
        number = {item: at for at, item in enumerate(members)}
        edges = [(item, edge) for item in members for edge in self.edges[item]]
        rules = tuple(
            Rule(number[item], tuple(number[child] for child in edge.children if child in number))
            for item, edge in edges
        )
        with np.errstate(all="ignore"):
            weights = np.exp([self._log_weight(edge, logs) for _, edge in edges])
            cycle = Grammar((), rules, 0, tuple(weights.tolist()))
            try:
                return list(np.log(empty_probabilities(cycle, [True] * len(members))))
            except HgcompileError:
                return [math.inf] * len(members)
