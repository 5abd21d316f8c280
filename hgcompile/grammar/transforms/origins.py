"""What each rule of the strict form stands for: one cheapest fragment of the flexible form."""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import NONE, Grammar, Rule
from hgcompile.text.trees import fold


class Fragment(NamedTuple):
    """A flexible rule over fragments and holes. A hole is the number of a child of the new rule.

    Subtrees without words are shared, since they can be exponentially large.
    """

    rule: Rule
    children: tuple["Fragment | int", ...]
    nodes: int = 1

    @classmethod
    def over(cls, rule: Rule, children: Sequence["Fragment | int"]) -> Self:
        below = sum(child.nodes for child in children if isinstance(child, Fragment))
        return cls(rule, tuple(children), 1 + below)


class _Chains(NamedTuple):
    """From one category: the last link to each category beneath, and the best rule at an end."""

    links: dict[int, tuple[Rule, int]]
    ends: dict[tuple[int, ...], Rule]


class Origins:
    def __init__(self, flexible: Grammar) -> None:
        self._flexible = flexible
        prices = [1.0] * len(flexible.rules)
        if flexible.probabilities:
            prices = [max(-math.log(p), 0) if p else math.inf for p in flexible.probabilities]
        self._prices = dict(zip(flexible.rules, prices, strict=True))
        self.empty_trees = RuleGraph(flexible.rules, flexible.is_word).best_trees(prices, None)
        self._empty: dict[int, Fragment] = {}
        self._chains: dict[int, _Chains] = {}

    def of(self, rule: Rule) -> Fragment | None:
        """None if no fragment gives this rule. A new start stands for the old one."""
        category = (
            rule.category if rule.category < len(self._flexible.symbols) else self._flexible.start
        )
        if not rule.children:
            return self._empty_tree(category) if self._is_nullable(category) else None
        if category not in self._chains:
            self._chains[category] = self._follow(category)
        links, ends = self._chains[category]
        if rule.children not in ends:
            return None
        fragment = Fragment(ends[rule.children], tuple(range(len(rule.children))))
        while fragment.rule.category != category:
            above, side = links[fragment.rule.category]
            children = enumerate(above.children)
            parts = (fragment if at == side else self._empty_tree(c) for at, c in children)
            fragment = Fragment.over(above, list(parts))
        return fragment

    def _follow(self, top: int) -> _Chains:
        """Dijkstra's search down through the rules in which one child alone has words."""
        chains, queue = _Chains({}, {}), [(0.0, top, (Rule(top, ()), NONE))]
        least: dict[tuple[int, ...], float] = {}
        while queue:
            so_far, category, link = heapq.heappop(queue)
            if chains.links.setdefault(category, link) is not link:
                continue
            for rule in self._flexible.rules_of[category]:
                price, children = so_far + self._prices[rule], rule.children
                if children not in least or price < least[children]:
                    least[children], chains.ends[children] = price, rule
                for side, child in enumerate(children):
                    siblings = children[:side] + children[side + 1 :]
                    if not self._flexible.is_word[child] and all(map(self._is_nullable, siblings)):
                        extra = sum(self.empty_trees.weight[sibling] for sibling in siblings)
                        heapq.heappush(queue, (price + extra, child, (rule, side)))
        return chains

    def _is_nullable(self, category: int) -> bool:
        return self.empty_trees.rule[category] != NONE

    def _empty_tree(self, category: int) -> Fragment:
        def rule_of(symbol: int) -> Rule:
            return self._flexible.rules[self.empty_trees.rule[symbol]]

        def unmade(symbol: int) -> tuple[int, ...]:
            return () if symbol in self._empty else rule_of(symbol).children

        def make(symbol: int, children: list[Fragment]) -> Fragment:
            return self._empty.setdefault(symbol, Fragment.over(rule_of(symbol), children))

        return fold(category, unmade, make)
