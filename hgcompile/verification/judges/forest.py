"""Counts and lists the trees in one of NLTK's charts.

NLTK would build them all before giving one.
"""

import math
from collections.abc import Callable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from hgcompile.grammar.model import Kind, Symbol
from hgcompile.text.trees import Node, Tree, fold

Edge = Any

_ROUNDS_OF_A_CYCLE = 10_000


class GaveUpError(Exception):
    """NLTK cannot judge a sentence, or not within the work that one sentence is allowed."""


class NltkForest:
    def __init__(
        self, chart: Any, whole: list[Edge], symbol_of: Callable[[Any], Symbol], work: int
    ):
        self.work, self.words, self._symbol_of = work, tuple(chart.leaves()), symbol_of
        # Edges are numbered, and 0 stands for the whole sentence.
        self._edges: list[Edge] = [None]
        self._ways: list[list[tuple[int, ...]]] = []
        numbers: dict[Edge, int] = {}
        for edge in self._edges:
            ways = [(root,) for root in whole] if edge is None else chart.child_pointer_lists(edge)
            self._ways.append([])
            for way in ways:
                for child in way:
                    if child not in numbers:
                        numbers[child] = len(self._edges)
                        self._edges.append(child)
                self._ways[-1].append(tuple(numbers[child] for child in way))
        self._cyclic, self._all_ways = False, list(map(list, self._ways))
        try:
            graph = {edge: {c for way in ways for c in way} for edge, ways in enumerate(self._ways)}
            self._order = list(TopologicalSorter(graph).static_order())
        except CycleError:
            self._cyclic = True
            self._keep_ways_from_older([numbers[e] for e in chart.iteredges() if e in numbers])
        self._counts = [0] * len(self._edges)
        for edge in self._order:
            self._counts[edge] = sum(map(self._count_of, self._ways[edge]))

    @property
    def count(self) -> int | float:
        return math.inf if self._cyclic else self._counts[0]

    def trees(self, most: int) -> list[Tree]:
        """Return all the trees, or `most` of them spread evenly over the forest."""
        total = self._counts[0]
        taken = min(most, total)
        ranks = (step * total // taken for step in range(taken))
        return [fold((0, rank), self._children, self._build)[0] for rank in ranks]

    def probability(
        self, productions: Mapping[Any, float], total: Callable[[list[float]], float] = sum
    ) -> float:
        """Sum the probabilities of all trees; `max` gives the best one.

        With cycles, the sums are repeated until they stay as they are.
        """
        inside = [0.0] * len(self._edges)
        rules = map(self._production, range(len(inside)))
        factors = [productions[rule] if rule else 1 for rule in rules]
        for _ in range(_ROUNDS_OF_A_CYCLE):
            earlier = inside.copy()
            for number in self._order:
                ways = [math.prod(inside[child] for child in way) for way in self._all_ways[number]]
                inside[number] = total([0.0, *ways]) * factors[number]
            if not self._cyclic or all(map(math.isclose, inside, earlier)):
                return inside[0]
        raise GaveUpError("the sum over its endless trees converges too slowly")

    def productions(self) -> set[tuple[Symbol, tuple[Symbol, ...]]]:
        """Return the productions that some tree of the forest uses."""
        return set(filter(None, map(self._production, range(len(self._edges)))))

    def _production(self, number: int) -> tuple[Symbol, tuple[Symbol, ...]] | None:
        edge = self._edges[number]
        if edge is None or isinstance(edge.lhs(), str):
            return None
        return self._symbol_of(edge.lhs()), tuple(map(self._symbol_of, edge.rhs()))

    def _keep_ways_from_older(self, by_age: list[int]) -> None:
        """Cut the cycles, by keeping only the ways to make each edge from older edges.

        Every edge keeps at least one, since that is how it was first made.
        """
        self._order = [*by_age, 0]
        age = {edge: at for at, edge in enumerate(self._order)}
        for edge, ways in enumerate(self._ways):
            ways[:] = [way for way in ways if all(age[child] < age[edge] for child in way)]

    def _count_of(self, way: tuple[int, ...]) -> int:
        return math.prod(self._counts[child] for child in way)

    def _children(self, item: tuple[int, int]) -> list[tuple[int, int]]:
        edge, rank = item
        for way in self._ways[edge]:
            if rank < (count := self._count_of(way)):
                break
            rank -= count
        children = []
        for child in way:
            rank, child_rank = divmod(rank, self._counts[child])
            children.append((child, child_rank))
        return children

    def _build(self, item: tuple[int, int], parts: list[list[Tree]]) -> list[Tree]:
        children = [child for part in parts for child in part]
        if item[0] == 0:
            return children
        kind, name, _ = self._symbol_of(self._edges[item[0]].lhs())
        if kind is Kind.WORD:
            return [name]
        return children if kind is Kind.GROUP else [Node(name, tuple(children))]
