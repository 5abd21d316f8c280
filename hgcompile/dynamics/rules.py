"""The rules as they apply to spans of one word or more. Empty spans get no units."""

import heapq
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from hgcompile.errors import LimitError
from hgcompile.grammar.model import NONE, Kind
from hgcompile.harmony.constraints import Constraints, Filler, Floats, Integers
from hgcompile.harmony.structure import Constituent, Position

# Of a subtree that no units stand for. A few rules can make one of astronomical size.
MOST_UNSEEN_NODES = 1_000_000


class Derivation(NamedTuple):
    """A category's best tree: its cost, its number of nodes and the filler at its root."""

    cost: float
    nodes: int
    filler: Filler


class EmptyTrees:
    """The cheapest tree over no words, for each category that has one."""

    def __init__(self, constraints: Constraints) -> None:
        self._constraints = constraints
        self.best = _cheapest_empty_trees(constraints)

    def constituents(self, category: int, position: Position) -> Iterator[Constituent]:
        if (nodes := self.best[category].nodes) > MOST_UNSEEN_NODES:
            raise LimitError(
                f"the tree of an empty {self._constraints.show_category(category)} has "
                f"{nodes:,} nodes; the limit is {MOST_UNSEEN_NODES:,}"
            )
        pending = [(position, category)]
        while pending:
            position, category = pending.pop()
            filler = self.best[category].filler
            yield position, filler
            needs = enumerate(self._constraints.columns[filler][1:], 2 * position)
            pending += [(child, need) for child, need in needs if need != NONE]


def _cheapest_empty_trees(constraints: Constraints) -> dict[int, Derivation]:
    """Knuth's generalisation of Dijkstra's algorithm, from the empty rules upward."""
    columns, costs = constraints.columns, constraints.cost.tolist()
    queue = sorted(
        Derivation(costs[filler], 1, filler)
        for filler in np.flatnonzero(constraints.need_left == NONE).tolist()
        if constraints.symbols[columns[filler][0]].kind not in (Kind.WORD, Kind.UNKNOWN)
    )
    users: dict[int, list[Filler]] = {}
    for filler, (_, left, right) in enumerate(columns if queue else ()):
        for need in {left, right}:
            users.setdefault(need, []).append(filler)
    best: dict[int, Derivation] = {}
    while queue:
        tree = heapq.heappop(queue)
        category = columns[tree.filler][0]
        if best.setdefault(category, tree) is not tree:
            continue
        for filler in users.get(category, ()):
            needs = [need for need in columns[filler][1:] if need != NONE]
            if all(need in best for need in needs):
                cost = costs[filler] + math.fsum(best[need].cost for need in needs)
                nodes = 1 + sum(best[need].nodes for need in needs)
                heapq.heappush(queue, Derivation(cost, nodes, filler))
    return best


class SpanRules(NamedTuple):
    """Rules whose children each cover a word at least, as columns.

    A filler with a nullable child also gives a rule without that child, which adds the cost of
    the child's cheapest empty tree. `second` is NONE in a rule with one child.
    """

    category: Integers
    first: Integers
    second: Integers
    filler: Integers
    cost: Floats

    def where(self, kept: np.ndarray) -> "SpanRules":
        return SpanRules(*(column[kept] for column in self))


def to_span_rules(constraints: Constraints, empty: EmptyTrees) -> SpanRules:
    fillers = np.arange(constraints.filler_count, dtype=np.int32)
    left, right = constraints.need_left, constraints.need_right
    whole = SpanRules(constraints.category, left, right, fillers, constraints.cost)
    empty_cost = np.zeros(len(constraints.symbols))
    empty_cost[list(empty.best)] = [tree.cost for tree in empty.best.values()]

    def without(dropped: Integers, kept: Integers) -> SpanRules:
        cost = whole.cost + empty_cost[dropped]
        shorter = whole._replace(first=kept, second=np.full_like(kept, NONE), cost=cost)
        return shorter.where(np.isin(dropped, list(empty.best)))

    variants: Iterator[Any] = zip(whole, without(right, left), without(left, right), strict=True)
    rules = SpanRules(*map(np.concatenate, variants))
    # A unit that needs what it supplies would change no mismatch.
    loops = (rules.first == rules.category) & (rules.second == NONE)
    return rules.where((rules.first != NONE) & ~loops)
