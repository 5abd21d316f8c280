"""Finds every category that a feature grammar's productions can make, bottom up.

An *item* is a production whose first children have been matched. It keeps only the variables that
it still needs. Many tuples of children lead to the same item, so the work is far less than the
number of rules that come out.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from hgcompile.support import limits
from hgcompile.support.progress import announce
from hgcompile.surfaces.features.liveness import Liveness
from hgcompile.surfaces.features.structures import (
    LEFT,
    Cell,
    Clash,
    Graph,
    Production,
    Sort,
    depth,
    each_outcome,
    frozen,
    name_of,
    thawed,
    unify,
)
from hgcompile.surfaces.features.values import with_formulas_reduced

# Values for `Cell.source`. They differ from LEFT, which marks what the production itself wrote.
_EARLIER, _CHILD = 1, 2
# The work of comparing two sets of constants, where unifying one vertex counts as 1.
_WORK_OF_A_COMPARISON = 0.5


class TooLargeError(Exception):
    """The closure passes a limit, which the message names."""


class UnboundedError(TooLargeError):
    def __init__(self, production: int, category: Graph) -> None:
        super().__init__(f"{depth(category) - 1} levels of features")
        self.production, self.category = production, category


class ClosureStep(NamedTuple):
    """One way to reach an item: from an earlier `item`, over one `child`, with these `clashes`."""

    item: "ClosureItem"
    child: int
    clashes: tuple[str, ...]


@dataclass(eq=False, slots=True)
class ClosureItem:
    """A production whose children at `places` are still to be matched.

    Once none is left, `graph` is the category that it makes.
    """

    production: int
    places: tuple[int, ...]
    graph: Graph
    steps: list[ClosureStep] = field(default_factory=list)
    # The (feature, constant) pairs that the next child must agree with.
    wanted: tuple[tuple[str, Any], ...] = ()


class Application(NamedTuple):
    """A production that makes `category` from `children`. Its words are not among those."""

    production: int
    category: int
    children: tuple[int, ...]
    clashes: tuple[str, ...]


class Closure:
    """Finds the `categories` that some productions make. If `clashing`, features may clash."""

    def __init__(
        self, productions: Mapping[int, Production], live: Liveness, clashing: bool
    ) -> None:
        self._productions, self._live, self._clashing = productions, live, clashing
        self.categories: dict[Graph, int] = {}
        self._items: dict[tuple[int, int, Graph], ClosureItem] = {}
        written = max(
            (depth(production.graph) - 1 for production in productions.values()), default=0
        )
        self._deepest = max(limits.FEATURE_DEPTH, 2 * written)
        self._agenda: list[tuple[int, int, ClosureItem]] = []
        self._order, self._work = count(), 0.0
        # The grammar also works without rules for clashes, so they get half the budget.
        self._most_work = limits.FEATURE_STEPS // (2 if clashing else 1)
        waiting: dict[str, list[ClosureItem]] = defaultdict(list)
        made: dict[str, list[tuple[int, Graph, dict[str, Any]]]] = defaultdict(list)
        announce("Expanding the features")
        for number, production in productions.items():
            root = thawed(production.graph)[0]
            root.edges[str(LEFT)] = live.prune(production.name_at(LEFT), root.edges[str(LEFT)])
            self._add_item(number, tuple(production.sides)[1:], root, None)
        # The deepest items come first, so that a category which grows without end is noticed soon.
        while self._agenda:
            item = heapq.heappop(self._agenda)[-1]
            if item.places:
                name = productions[item.production].name_at(item.places[0])
                waiting[name].append(item)
                for child in made[name]:
                    self._match_child(item, *child)
            elif item.graph not in self.categories:
                number = self.categories[item.graph] = len(self.categories)
                if number >= limits.FEATURE_CATEGORIES:
                    raise TooLargeError(f"{limits.FEATURE_CATEGORIES:,} categories")
                supplied = with_formulas_reduced(item.graph)
                child = number, supplied, dict(_constants(supplied, 0))
                name = name_of(item.graph)
                made[name].append(child)
                for parent in waiting[name]:
                    self._match_child(parent, *child)

    def applications(self, most: int) -> Iterator[Application]:
        """Yield every application. Raise TooLargeError at once if there are more than `most`."""
        ways: dict[ClosureItem, int] = {}
        for item in sorted(self._items.values(), key=lambda item: -len(item.places)):
            ways[item] = sum(ways[step.item] for step in item.steps) or 1
        finished = [item for item in self._items.values() if not item.places]
        if sum(map(ways.__getitem__, finished)) > most:
            raise TooLargeError(f"{most:,} rules")
        for item in finished:
            pending: list[tuple[ClosureItem, tuple[int, ...], tuple[str, ...]]] = [(item, (), ())]
            for last, children, clashes in pending:
                pending += [(s.item, (s.child, *children), s.clashes + clashes) for s in last.steps]
                if not last.steps:
                    category = self.categories[item.graph]
                    yield Application(item.production, category, children, tuple(sorted(clashes)))

    def _match_child(
        self, item: ClosureItem, child: int, graph: Graph, constants: dict[str, Any]
    ) -> None:
        self._spend(_WORK_OF_A_COMPARISON)
        if any(constants.get(feature, value) != value for feature, value in item.wanted):
            return
        self._spend(len(item.graph) + len(graph))
        root, clashes = thawed(item.graph, _EARLIER)[0], list[Clash]()
        needed = root.edges.pop(str(item.places[0]))
        if unify(needed, thawed(graph, _CHILD)[0], clashes if self._clashing else None):
            step = ClosureStep(item, child, tuple(clash.feature for clash in clashes))
            for _ in each_outcome(clashes):
                self._add_item(item.production, item.places[1:], root, step)

    def _add_item(
        self, production: int, places: tuple[int, ...], root: Cell, step: ClosureStep | None
    ) -> None:
        if places:
            graph = frozen(root, unfinished=True)
        else:
            name = self._productions[production].name_at(LEFT)
            graph = frozen(self._live.prune(name, root.edges[str(LEFT)]))
            graph = with_formulas_reduced(graph) if step else graph
        self._spend(2 * len(graph))
        key = production, len(places), graph
        if (item := self._items.get(key)) is None:
            item = self._items[key] = ClosureItem(production, places, graph)
            levels = depth(graph) - bool(places)
            if not places and levels > self._deepest:
                raise UnboundedError(production, graph)
            if places and not self._clashing:
                item.wanted = tuple(_constants(graph, dict(graph[0].edges)[str(places[0])]))
            heapq.heappush(self._agenda, (-levels, next(self._order), item))
        if step and step not in item.steps[-1:]:
            item.steps.append(step)

    def _spend(self, work: float) -> None:
        self._work += work
        if self._work > self._most_work:
            raise TooLargeError(f"{self._most_work:,} steps of unification")


def _constants(graph: Graph, vertex: int) -> Iterator[tuple[str, Any]]:
    for feature, target in graph[vertex].edges:
        if graph[target].sort is Sort.VALUE:
            yield feature, graph[target].value
