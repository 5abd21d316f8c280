"""Draws short trees that between them use as many of a grammar's rules as they can."""

import heapq
import random
from collections.abc import Iterator

from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import Grammar, Kind, Rule, spliced
from hgcompile.text.trees import Tree, fold

# A tree's size is its number of words plus this much for each node, so that going round a cycle of
# empty or unit rules also uses up the size that a tree is allowed.
_NODE_SIZE = 1 / 16
_ROOMY_SIZE = 12
_LARGEST_SIZE = 2_000

# A symbol to expand, and the (rule, child index) steps that lead from it to the target rule, if
# that lies beneath it.
_Task = tuple[int, tuple[tuple[Rule, int], ...]]


def covering_trees(grammar: Grammar, seed: int) -> Iterator[Tree]:
    """Yield trees that each use a rule that no earlier one did, until no such rule is left."""
    return _CoveringSampler(grammar, seed).trees()


class _CoveringSampler:
    def __init__(self, grammar: Grammar, seed: int) -> None:
        self._grammar, self._random = grammar, random.Random(seed)
        self._sizes, _, self._smallest = RuleGraph.of(grammar).best_trees(_NODE_SIZE, 1)
        # For each rule, how much larger its smallest tree is than its category's smallest tree.
        self._extra = {
            rule: size - self._sizes[rule.category]
            for rule in grammar.rules
            if (size := sum(self._sizes[c] for c in rule.children) + _NODE_SIZE) <= _LARGEST_SIZE
        }
        self._usable = [[r for r in rules if r in self._extra] for rules in grammar.rules_of]
        self._unused = [sorted(r, key=self._extra.__getitem__, reverse=True) for r in self._usable]
        self._used: set[Rule] = set()
        self._slack = 0.0

    def trees(self) -> Iterator[Tree]:
        sizes, parents = self._smallest_contexts()
        targets = [rule for rule in self._extra if rule.category in sizes]
        for target in sorted(targets, key=lambda _: self._random.random()):
            size = sizes[target.category] + self._extra[target]
            if target not in self._used and size <= _LARGEST_SIZE:
                steps = [(target, -1)]
                while steps[-1][0].category in parents:
                    steps.append(parents[steps[-1][0].category])
                self._slack = _ROOMY_SIZE - size
                task: _Task = (self._grammar.start, tuple(reversed(steps)))
                yield fold(task, self._expand, self._build)[0]

    def _smallest_contexts(self) -> tuple[dict[int, float], dict[int, tuple[Rule, int]]]:
        """For each category, find the smallest whole tree that contains it.

        Returns the sizes of those trees, and each category's parent rule and child index there.
        """
        start = self._grammar.start
        sizes = {start: self._sizes[start]}
        parents: dict[int, tuple[Rule, int]] = {}
        queue = [(sizes[start], start)]
        while queue:
            size, category = heapq.heappop(queue)
            if size != sizes[category]:
                continue
            for rule in self._usable[category]:
                for index, child in enumerate(rule.children):
                    if child not in sizes or size + self._extra[rule] < sizes[child]:
                        sizes[child], parents[child] = size + self._extra[rule], (rule, index)
                        heapq.heappush(queue, (sizes[child], child))
        return sizes, parents

    def _expand(self, task: _Task) -> list[_Task]:
        symbol, steps = task
        if self._grammar.is_word[symbol]:
            return []
        rule, onward = steps[0] if steps else (self._choose(symbol), -1)
        self._used.add(rule)
        return [(child, steps[1:] if i == onward else ()) for i, child in enumerate(rule.children)]

    def _choose(self, category: int) -> Rule:
        unused, usable = self._unused[category], self._usable[category]
        while unused and unused[-1] in self._used:
            unused.pop()
        # A random rule may lead to categories that still have unused ones.
        rule = unused[-1] if unused else usable[int(self._random.random() * len(usable))]
        if self._extra[rule] > max(self._slack, 0) or (self._slack <= 0 and not unused):
            return self._grammar.rules[self._smallest[category]]
        self._slack -= max(self._extra[rule], _NODE_SIZE)
        return rule

    def _build(self, task: _Task, parts: list[list[Tree]]) -> list[Tree]:
        symbol = self._grammar.shown(task[0])
        return [symbol.name] if symbol.kind is Kind.WORD else spliced(symbol, parts)
