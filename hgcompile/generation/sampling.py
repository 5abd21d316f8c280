"""Draws trees by a grammar's probabilities, given that they are finite and not too long.

A sentence's length is drawn first, and then its tree, from a table of each category's probability
of having each number of words. So recursion cannot run away, and rare lengths cost no retries.
"""

import math
import random
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

import numpy as np

from hgcompile.errors import HgcompileError, LimitError, plural
from hgcompile.grammar.model import NONE
from hgcompile.harmony.tree_builder import Derivation
from hgcompile.parsers.chart.sums import WIDE, to_logs
from hgcompile.parsers.chart.tables import Tables
from hgcompile.parsers.incremental.probabilities import Probabilities
from hgcompile.support import limits
from hgcompile.support.arrays import Floats, Integers, Records, record, starts_of
from hgcompile.support.jit import kernel

# Categories are given by their ranks. The table of lengths has a last row for NONE, with no words.
RULE = record("category", "left", "right", "filler", probability=np.float64)
# Empty and unit rules can make a tree of few words huge. It is then redrawn, up to so many times.
_DRAWS_A_TREE = 10
_CHOICES_KEPT = 5_000


def sample(
    probabilities: Probabilities, seed: int, max_words: int, placeholders: Collection[str] = ()
) -> Iterator[Derivation]:
    """Draw without end. A tag's real words share the probability of its `placeholders`."""
    sampler = _Sampler(probabilities, seed, placeholders)
    while True:
        yield sampler.derivation(sampler.length(max_words))


class _Lengths:
    """`table[A, n]` is the probability that A has n words. Longer lengths are added on demand."""

    def __init__(self, probabilities: Probabilities) -> None:
        self._probabilities, tables = probabilities, probabilities.tables
        fillers, constraints = tables.fillers.rules, tables.constraints
        rules = np.zeros(len(fillers), RULE)
        for name, rows in zip(("category", "left", "right"), constraints.rows, strict=True):
            rules[name] = tables.rank[rows[fillers]]
        rules["filler"], rules["probability"] = fillers, np.exp(probabilities.rule_logs[fillers])
        self.rules = rules[np.argsort(rules["category"], kind="stable")]
        self.first_rules = starts_of(self.rules["category"], len(tables.category_at))
        self._binary = self.rules[self.rules["right"] != NONE]
        self.table = np.zeros((len(tables.categories), 16))
        items = tables.empties.item_of[tables.category_at]
        self.table[:-1, 0] = np.where(items, np.exp(probabilities.empty_logs[items]), 0)
        self.table[NONE, 0] = 1
        self._longest = np.zeros(len(self.table), np.int32)
        # For each n, the probability of a sentence of up to n words.
        self.up_to = [float(self.table[tables.start, 0])]

    def grow(self) -> None:
        length, tables = len(self.up_to), self._probabilities.tables
        if length == self.table.shape[1]:
            self.table = np.hstack([self.table, np.zeros_like(self.table)])
        sums = np.zeros(len(self.table), WIDE)
        sums["mantissa"] = tables.categories["is_word"] if length == 1 else 0
        _join(self._binary, self.table, self._longest, length, sums)
        self._probabilities.unit_chains.spread(sums)
        self.table[:, length] = np.exp(to_logs(sums))
        self._longest[self.table[:, length] > 0] = length
        self.up_to.append(self.up_to[-1] + self.table[tables.start, length])


@kernel
def _join(rules: Records, table: Floats, longest: Integers, length: int, sums: Records) -> None:
    """sum(A) = the sum over A -> B C and 0 < k < length of p table[B, k] table[C, length - k]."""
    for rule in rules:
        left, right, total = table[rule.left], table[rule.right], 0.0
        for split in range(max(1, length - longest[rule.right]), longest[rule.left] + 1):
            total += left[split] * right[length - split]
        sums[rule.category].mantissa += rule.probability * total


def _hand_over(rules: Records, tables: Tables, placeholders: Collection[str]) -> None:
    """Give the placeholders' probability to the real words of the same tag, if it has any."""
    ranks = [tables.word_ranks[word] for word in placeholders if word in tables.word_ranks]
    is_lexical = tables.categories["is_word"][rules["left"]] == 1
    is_real = is_lexical & ~np.isin(rules["left"], ranks)
    tags, shares = rules["category"], rules["probability"]
    every, real = (np.bincount(tags, shares * kept)[tags] for kept in (is_lexical, is_real))
    changed = is_lexical & (real > 0) & (real < every)
    shares[changed] *= is_real[changed] * every[changed] / real[changed]


class _Sampler:
    def __init__(
        self, probabilities: Probabilities, seed: int, placeholders: Collection[str]
    ) -> None:
        self._tables, self._lengths = probabilities.tables, _Lengths(probabilities)
        _hand_over(self._lengths.rules, self._tables, placeholders)
        self._total = math.exp(probabilities.log_total)
        # Python promises the same numbers in every release only for `random()`, not its other
        # methods.
        self._random = random.Random(seed).random
        self._rules = self._lengths.rules[["left", "right", "filler"]].tolist()
        self._first_rules = self._lengths.first_rules.tolist()
        self._words = {rank: word for word, rank in self._tables.word_ranks.items()}
        # For each rank, the number of nodes below the root of its smallest possible empty tree.
        barred = np.where(probabilities.rule_logs > -math.inf, 0, math.inf)
        nodes = self._tables.fillers.empty_trees(barred).nodes
        self._below_empty = [nodes[category] - 1 for category in self._tables.category_at]
        self._rule_odds = lru_cache(_CHOICES_KEPT)(self._find_rule_odds)
        self._split_odds = lru_cache(_CHOICES_KEPT)(self._find_split_odds)

    def length(self, max_words: int) -> int:
        """Draw a sentence's length. A draw past `max_words` is made again among those allowed."""
        up_to, share = self._lengths.up_to, self._random() * self._total
        while up_to[-1] <= share and len(up_to) <= max_words:
            self._lengths.grow()
        if up_to[-1] > share:
            return bisect_right(up_to, share)
        if not up_to[-1]:
            raise HgcompileError(
                f"no sentence of up to {max_words:,} {plural('word', max_words)} has a probability "
                "above 0"
            )
        return self._draw(up_to)

    def derivation(self, length: int) -> Derivation:
        for _ in range(_DRAWS_A_TREE):
            if derivation := self._draw_tree(length):
                return derivation
        raise LimitError(f"this grammar's trees run past the limit of {limits.TREE_NODES:,} nodes")

    def _draw_tree(self, length: int) -> Derivation | None:
        """Draw a tree with this many words. Return None as soon as it is bound to be too large."""
        fillers: list[int] = []
        texts: list[str] = []
        pending, below_empty = [(self._tables.start, length)], self._below_empty
        # A lower bound on the tree's size: the nodes made or pending, and those that the pending
        # empty ones must have beneath them.
        least = 1 if length else 1 + below_empty[self._tables.start]
        while least <= limits.TREE_NODES:
            if not pending:
                return Derivation(tuple(fillers), tuple(texts))
            rank, length = pending.pop()
            if rank in self._words:
                fillers += self._tables.constraints.fillers_of[self._tables.category_at[rank]]
                texts.append(self._words[rank])
                continue
            least -= 0 if length else below_empty[rank]
            rule = self._first_rules[rank] + self._draw(self._rule_odds(rank, length))
            left, right, filler = self._rules[rule]
            fillers.append(filler)
            if right != NONE:
                split = self._draw(self._split_odds(left, right, length))
                pending.append((right, length - split))
                least += 1 if split < length else 1 + below_empty[right]
                length = split
            if left != NONE:
                pending.append((left, length))
                least += 1 if length else 1 + below_empty[left]
        return None

    def _draw(self, running_sums: Sequence[float]) -> int:
        # The share is above 0 and at most the whole, so nothing of probability 0 is drawn.
        share = (1 - self._random()) * running_sums[-1]
        return bisect_left(running_sums, share or math.ulp(0))

    def _find_rule_odds(self, rank: int, length: int) -> Sequence[float]:
        first, last = self._first_rules[rank : rank + 2]
        rules, table = self._lengths.rules[first:last], self._lengths.table
        splits = table[rules["left"], : length + 1] * table[rules["right"], length::-1]
        return np.cumsum(rules["probability"] * splits.sum(axis=1)).data

    def _find_split_odds(self, left: int, right: int, length: int) -> Sequence[float]:
        table = self._lengths.table
        return np.cumsum(table[left, : length + 1] * table[right, length::-1]).data
