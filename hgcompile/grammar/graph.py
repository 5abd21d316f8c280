"""Graph algorithms on rules: what each category derives, its best tree, and the cycles."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

from hgcompile.grammar.model import NONE, Grammar, Rule


class BestTrees(NamedTuple):
    """Holds the `weight`, number of `nodes` and top `rule` of each symbol's best tree.

    The rule's number is NONE for a word. It is also NONE for a category that has no tree, whose
    weight is infinite.
    """

    weight: list[float]
    nodes: list[int]
    rule: list[int]


class Component(NamedTuple):
    members: list[int]
    cyclic: bool


class RuleGraph:
    """Answers questions about a list of rules. Methods that need weights take them as arguments."""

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
        """Find which symbols can be rewritten to `given` symbols alone, in linear time."""
        known, waiting = list(given), self._unknown_children(given)
        ready = [
            rule.category for rule, count in zip(self.rules, waiting, strict=True) if not count
        ]
        for category in ready:
            if not known[category]:
                known[category] = True
                ready += [
                    self.rules[user].category for user in self._newly_ready(category, waiting)
                ]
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
        """Find each symbol's tree of least weight, and then of fewest nodes (Knuth 1977).

        `weights` has one number for each rule, or one for all. A node weighs its rule's weight plus
        `combine` of its children's weights. If `word_weight` is None, only trees without words
        count.
        """
        own = weights if isinstance(weights, Sequence) else [weights] * len(self.rules)
        leaves = [is_word and word_weight is not None for is_word in self.is_word]
        weight = [(word_weight or 0) if leaf else math.inf for leaf in leaves]
        nodes, best, waiting = (
            list(map(int, leaves)),
            [NONE] * len(leaves),
            self._unknown_children(leaves),
        )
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
                offer(self._newly_ready(category, waiting))
        return BestTrees(weight, nodes, best)

    def heights(self) -> list[float]:
        """Return the depth of each symbol's shallowest tree."""
        return self.best_trees(1, 0, lambda below: max(below, default=-1)).weight

    def heaviest_trees(self, node_weight: float, word_weight: float) -> list[float]:
        """Return the weight of each symbol's heaviest tree.

        The weight is infinite for a category whose recursion adds weight, and for every category
        that derives such a one. The arguments must give every tree a weight above 0.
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

    def _unknown_children(self, known: Sequence[bool]) -> list[int]:
        """Count, for each rule, the children that are not yet known."""
        waiting = [0] * len(self.rules)
        for users, is_known in zip(self._users, known, strict=True):
            if not is_known:
                for user in users:
                    waiting[user] += 1
        return waiting

    def _newly_ready(self, symbol: int, waiting: list[int]) -> Iterator[int]:
        """Mark a symbol as known, and yield the rules whose children are now all known."""
        for user in self._users[symbol]:
            waiting[user] -= 1
            if not waiting[user]:
                yield user

    @cached_property
    def _users(self) -> list[list[int]]:
        """For each symbol, the rules that have it as a child, listed once for each occurrence."""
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
    """Yield the strongly connected components, each after those that it leads to (Tarjan 1972).

    SciPy's routine promises no such order, and importing it takes longer than most parses.
    """
    # For each node, the lowest place on the stack of open nodes that it is known to reach.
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
