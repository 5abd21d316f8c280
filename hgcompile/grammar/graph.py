"""Rules as a graph: what each category derives, by which tree at best, and through which cycles."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

from hgcompile.grammar.model import NONE, Grammar, Rule


class BestTrees(NamedTuple):
    """For each symbol, its best tree's `weight` and `nodes`, and the number of its top `rule`.

    The rule is NONE for a word, and for a category that has no tree, whose weight is infinite.
    """

    weight: list[float]
    nodes: list[int]
    rule: list[int]


class Component(NamedTuple):
    members: list[int]
    cyclic: bool


class RuleGraph:
    """Each question takes its weights as an argument: one for each rule, or one for all."""

    def __init__(self, rules: Sequence[Rule], is_word: Sequence[bool]) -> None:
        self.rules, self.is_word = rules, is_word

    @classmethod
    def of(cls, grammar: Grammar) -> Self:
        return cls(grammar.rules, grammar.is_word)

    def productive(self) -> list[bool]:
        return self.derivable(self.is_word)

    def nullable(self) -> list[bool]:
        return self.derivable([False] * len(self.is_word))

    def derivable(self, given: Sequence[bool]) -> list[bool]:
        """Which symbols can be rewritten to `given` symbols alone, in time linear in the rules."""
        known, waiting = list(given), self._waiting(given)
        ready = [
            rule.category for rule, count in zip(self.rules, waiting, strict=True) if not count
        ]
        for category in ready:
            if not known[category]:
                known[category] = True
                ready += [self.rules[user].category for user in self._freed(category, waiting)]
        return known

    def reachable(self, start: int) -> list[bool]:
        seen, found = [False] * len(self.is_word), [start]
        for symbol in found:
            if not seen[symbol]:
                seen[symbol] = True
                found += self._children[symbol]
        return seen

    def best_trees(
        self,
        weights: Sequence[float] | float,
        word_weight: float | None,
        combine: Callable[[list[float]], float] = sum,
    ) -> BestTrees:
        """The trees of least weight, and then of fewest nodes (Knuth 1977).

        A node weighs its rule's weight plus `combine` of its children's. With no `word_weight`,
        only trees without words count.
        """
        own = weights if isinstance(weights, Sequence) else [weights] * len(self.rules)
        leaves = [is_word and word_weight is not None for is_word in self.is_word]
        weight = [(word_weight or 0) if leaf else math.inf for leaf in leaves]
        nodes, best, waiting = list(map(int, leaves)), [NONE] * len(leaves), self._waiting(leaves)
        queue: list[tuple[float, int, int]] = []

        def offer(numbers: Iterable[int]) -> None:
            for number in numbers:
                category, children = self.rules[number]
                if best[category] == NONE and not self.is_word[category]:
                    below = combine([weight[child] for child in children])
                    size = 1 + sum([nodes[child] for child in children])
                    heapq.heappush(queue, (own[number] + below, size, number))

        offer(number for number, count in enumerate(waiting) if not count)
        while queue:
            least, size, number = heapq.heappop(queue)
            if best[category := self.rules[number].category] == NONE:
                weight[category], nodes[category], best[category] = least, size, number
                offer(self._freed(category, waiting))
        return BestTrees(weight, nodes, best)

    def heights(self) -> list[float]:
        """The depth of each symbol's shallowest tree."""
        return self.best_trees(1, 0, lambda below: max(below, default=-1)).weight

    def heaviest_trees(self, node_weight: float, word_weight: float) -> list[float]:
        """Infinite for a category that holds itself with something more, and for those above it.

        No tree may weigh 0.
        """
        productive, rules_of = self.productive(), defaultdict(list)
        for category, children in self.rules:
            if all(productive[child] for child in children) and not self.is_word[category]:
                rules_of[category].append(children)
        weight = [word_weight if is_word else 0.0 for is_word in self.is_word]
        for members, _ in components({a: list(chain(*sides)) for a, sides in rules_of.items()}):
            inner, heaviest = set(members), weight[members[0]]
            for children in (side for member in members for side in rules_of.get(member, ())):
                if inner.isdisjoint(children):
                    heaviest = max(heaviest, node_weight + sum(weight[c] for c in children))
                elif node_weight or len(children) > 1:
                    heaviest = math.inf
            for member in members:
                weight[member] = heaviest
        return weight

    def _waiting(self, known: Sequence[bool]) -> list[int]:
        """For each rule, how many of its children are not yet known."""
        waiting = [0] * len(self.rules)
        for users, is_known in zip(self._users, known, strict=True):
            for user in () if is_known else users:
                waiting[user] += 1
        return waiting

    def _freed(self, symbol: int, waiting: list[int]) -> Iterator[int]:
        """The rules that wait no longer, now that this symbol is known."""
        for user in self._users[symbol]:
            waiting[user] -= 1
            if not waiting[user]:
                yield user

    @cached_property
    def _users(self) -> list[list[int]]:
        """The rules that have each symbol as a child, once for each time."""
        users: list[list[int]] = [[] for _ in self.is_word]
        for number, rule in enumerate(self.rules):
            for child in rule.children:
                users[child].append(number)
        return users

    @cached_property
    def _children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.is_word]
        for rule in self.rules:
            children[rule.category] += rule.children
        return children


def components(children: Mapping[int, Sequence[int]]) -> Iterator[Component]:
    """Every node's component, each after the components of its children (Tarjan 1972).

    SciPy's routine promises no such order, and importing it takes longer than most parses.
    """
    # A node's place on the stack of open nodes, and the lowest place that it reaches.
    lowest: dict[int, int] = {}
    closed: set[int] = set()
    stack: list[int] = []
    path: list[tuple[int, int, Iterator[int]]] = []

    def enter(node: int) -> None:
        lowest[node] = len(stack)
        path.append((node, len(stack), iter(children.get(node, ()))))
        stack.append(node)

    for root in children:
        if root not in lowest:
            enter(root)
        while path:
            node, place, remaining = path[-1]
            if (unseen := next((c for c in remaining if c not in lowest), None)) is not None:
                enter(unseen)
                continue
            path.pop()
            reached = [lowest[child] for child in children.get(node, ()) if child not in closed]
            lowest[node] = min(reached, default=place)
            if lowest[node] >= place:
                members = stack[place:][::-1]
                del stack[place:]
                closed.update(members)
                yield Component(members, cyclic=bool(reached))
