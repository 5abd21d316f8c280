"""A grammar's rules as a graph: what each category can derive, and by which tree at best."""

import heapq
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from hgcompile.grammar.model import NONE, Rule


class BestTrees(NamedTuple):
    """For each symbol, its best tree's `weight` and `nodes`, and the number of its top `rule`.

    The rule is NONE for a word, and for a category that has no tree, whose weight is infinite.
    """

    weight: list[float]
    nodes: list[int]
    rule: list[int]


class RuleGraph:
    def __init__(self, rules: Sequence[Rule], is_word: Sequence[bool]) -> None:
        self.rules, self.is_word = rules, is_word

    def best_trees(
        self,
        weights: Sequence[float],
        word_weight: float | None,
        combine: Callable[[list[float]], float] = sum,
    ) -> BestTrees:
        """The trees of least weight, and then of fewest nodes (Knuth 1977).

        A node weighs its rule's weight plus `combine` of its children's. With no `word_weight`,
        only trees without words count.
        """
        leaves = [is_word and word_weight is not None for is_word in self.is_word]
        weight = [(word_weight or 0) if leaf else math.inf for leaf in leaves]
        nodes, best = list(map(int, leaves)), [NONE] * len(leaves)
        waiting = [sum(not leaves[child] for child in rule.children) for rule in self.rules]
        queue: list[tuple[float, int, int]] = []

        def offer(number: int) -> None:
            category, children = self.rules[number]
            if best[category] == NONE:
                below = combine([weight[child] for child in children])
                size = 1 + sum([nodes[child] for child in children])
                heapq.heappush(queue, (weights[number] + below, size, number))

        for number, count in enumerate(waiting):
            if not count:
                offer(number)
        while queue:
            least, size, number = heapq.heappop(queue)
            if best[category := self.rules[number].category] == NONE:
                weight[category], nodes[category], best[category] = least, size, number
                for user in self._users[category]:
                    waiting[user] -= 1
                    if not waiting[user]:
                        offer(user)
        return BestTrees(weight, nodes, best)

    @cached_property
    def _users(self) -> list[list[int]]:
        """The rules that have each symbol as a child, once for each time."""
        users: list[list[int]] = [[] for _ in self.is_word]
        for number, rule in enumerate(self.rules):
            for child in rule.children:
                users[child].append(number)
        return users
