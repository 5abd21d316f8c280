"""What the grammar alone says of where a category can stand: its length and its neighbours.

Nothing here sees a sentence. Each table answers for one category and one word at a time.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from hgcompile.dynamics.rules import SpanRules
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints, Integers
from hgcompile.support.jit import kernel

Flags = NDArray[np.bool_]

# A length that no sentence reaches.
ENDLESS = 1 << 30
_REMEMBERED_WORDS = 2048


class Tables:
    """The rules that some tree uses, and each category's fewest and most words."""

    def __init__(self, constraints: Constraints, rules: SpanRules) -> None:
        count, start = len(constraints.symbols), constraints.start
        words = np.array(list(constraints.words.values()), np.int32)
        self.shortest = _shortest_lengths(rules, words, count)
        productive = np.append(self.shortest < ENDLESS, True)
        rules = rules.where(productive[rules.first] & productive[rules.second])
        self.rules = rules.where(_reached(_downward(rules, count), start)[rules.category])
        self.longest = _longest_lengths(self.rules, words, count)

        category, first, second = self.rules[:3]
        last = np.where(second == NONE, first, second)
        pairs = self.rules.where(second != NONE)
        self.beginnings = Edges(count, start, category, first, last, pairs.second, pairs.first)
        self.endings = Edges(count, start, category, last, first, pairs.first, pairs.second)


class Edges:
    """For one edge of a constituent, the categories that a word can be just inside or outside of.

    Take the left edge. Node X of the graph says "the word can be first in X", and node count + X
    says "the word can follow X". A word that can be first in a rule's `near` child can be first
    in its `category`; one that can be first in the `inner` of two siblings can follow the
    `outer`; and one that can follow a category can follow its rule's `far` child. So a word's row
    of both tables is what its node reaches. The right edge mirrors this: last, and precede.
    """

    def __init__(
        self,
        count: int,
        start: int,
        category: Integers,
        near: Integers,
        far: Integers,
        inner: Integers,
        outer: Integers,
    ) -> None:
        sources = np.concatenate([near, inner, count + category])
        targets = np.concatenate([category, count + outer, count + far])
        self._graph = _graph(sources, targets, 2 * count)
        self.beside_nothing = _reached(self._graph, count + start)[count:]
        self.at_and_beside = lru_cache(_REMEMBERED_WORDS)(self._rows)

    def _rows(self, word: int) -> Flags:
        """Shape (2, categories): those whose edge can be this word, and those it can adjoin."""
        return _reached(self._graph, word).reshape(2, -1)


def _graph(sources: Integers, targets: Integers, count: int) -> Any:
    return sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=(count, count))


def _downward(rules: SpanRules, count: int) -> Any:
    pairs = rules.where(rules.second != NONE)
    parents = np.concatenate([rules.category, pairs.category])
    return _graph(parents, np.concatenate([rules.first, pairs.second]), count)


def _reached(graph: Any, origin: int) -> Flags:
    reached = np.zeros(graph.shape[0], bool)
    reached[csgraph.breadth_first_order(graph, origin, return_predecessors=False)] = True
    return reached


def _shortest_lengths(rules: SpanRules, words: Integers, count: int) -> NDArray[np.int64]:
    lengths = np.full(count, ENDLESS, np.int64)
    lengths[words] = 1
    _shorten(lengths, rules.category, rules.first, rules.second)
    return lengths


def _longest_lengths(rules: SpanRules, words: Integers, count: int) -> NDArray[np.int64]:
    """ENDLESS for a category that holds itself beside a sibling, and for those above it."""
    _, cycle = csgraph.connected_components(_downward(rules, count), connection="strong")
    pairs = rules.where(rules.second != NONE)
    own = cycle[pairs.category]
    lengths = np.zeros(count, np.int64)
    lengths[words] = 1
    lengths[pairs.category[(own == cycle[pairs.first]) | (own == cycle[pairs.second])]] = ENDLESS
    _lengthen(lengths, rules.category, rules.first, rules.second)
    return lengths


@kernel
def _shorten(
    lengths: NDArray[np.int64], category: Integers, first: Integers, second: Integers
) -> None:
    """length[A] = min over A's rules of the children's lengths added, until nothing changes."""
    changed = True
    while changed:
        changed = False
        for rule in range(len(category) - 1, -1, -1):
            length = lengths[first[rule]] + (0 if second[rule] == NONE else lengths[second[rule]])
            if length < lengths[category[rule]]:
                lengths[category[rule]], changed = length, True


@kernel
def _lengthen(
    lengths: NDArray[np.int64], category: Integers, first: Integers, second: Integers
) -> None:
    """length[A] = max over A's rules of the children's lengths added, and ENDLESS at most."""
    changed = True
    while changed:
        changed = False
        for rule in range(len(category) - 1, -1, -1):
            length = lengths[first[rule]] + (0 if second[rule] == NONE else lengths[second[rule]])
            if min(length, ENDLESS) > lengths[category[rule]]:
                lengths[category[rule]], changed = min(length, ENDLESS), True
