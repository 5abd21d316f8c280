"""The grammar alone tells how long a category can be, and which words can be at its edges.

Nothing here sees a sentence. Each table answers for one category and one word at a time. Only a
large network is pruned by its neighbours.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from hgcompile.grammar.graph import BestTrees, RuleGraph
from hgcompile.grammar.model import NONE, Rule
from hgcompile.harmony.fillers import Fillers
from hgcompile.support.arrays import Flags, Floats, Integers, Longs

# No sentence reaches this length.
ENDLESS = 1 << 30
_REMEMBERED_WORDS = 2048


class SpanRules(NamedTuple):
    """These columns hold the rules in which each child covers a word or more.

    A filler with a nullable child also gives a rule without that child, which adds the cost of
    the child's cheapest empty tree. `second` is NONE in a rule with one child.
    """

    category: Integers
    first: Integers
    second: Integers
    filler: Integers
    cost: Floats

    @classmethod
    def of(cls, fillers: Fillers, empty: BestTrees) -> "SpanRules":
        links = fillers.links(np.array(empty.rule) != NONE)
        dropped = (links["sibling"] != NONE) * (1 + links["sibling_first"])
        links = links[np.lexsort([links["filler"], dropped])]
        cost = (
            fillers.constraints.cost[links["filler"]] + np.append(empty.weight, 0)[links["sibling"]]
        )
        rules = cls(links["parent"], links["child"], links["need"], links["filler"], cost)
        # A unit that needs what it supplies would change no mismatch.
        return rules.where((rules.first != rules.category) | (rules.second != NONE))

    def where(self, kept: np.ndarray) -> "SpanRules":
        return SpanRules(*(np.asarray(column)[kept] for column in self))

    def graph(self, is_word: Flags) -> RuleGraph:
        columns = zip(
            self.category.tolist(), self.first.tolist(), self.second.tolist(), strict=True
        )
        return RuleGraph(
            [Rule(a, (b,) if c == NONE else (b, c)) for a, b, c in columns], is_word.tolist()
        )


class SpanTables:
    """The tables have the rules that some tree uses, and each category's fewest and most words."""

    def __init__(self, fillers: Fillers, rules: SpanRules) -> None:
        count, start = len(fillers.is_word), fillers.constraints.start
        self.shortest = _lengths(rules.graph(fillers.is_word).best_trees(0, 1).weight)
        productive = np.append(self.shortest < ENDLESS, True)
        rules = rules.where(productive[rules.first] & productive[rules.second])
        graph = rules.graph(fillers.is_word)
        self.rules = rules.where(np.array(graph.reachable(start))[rules.category])
        self.longest = _lengths(graph.heaviest_trees(0, 1))
        category, first, second = self.rules[:3]
        last = np.where(second == NONE, first, second)
        pairs = self.rules.where(second != NONE)
        self.beginnings = Edges(count, start, category, first, last, pairs.second, pairs.first)
        self.endings = Edges(count, start, category, last, first, pairs.first, pairs.second)


class Edges:
    """This graph tells which categories can have a word just inside or just outside of one edge.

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
        self._graph = sparse.csr_array(
            (np.ones(len(sources)), (sources, targets)), (2 * count,) * 2
        )
        self.beside_nothing = _reached(self._graph, count + start)[count:]
        self.at_and_beside = lru_cache(_REMEMBERED_WORDS)(self._rows)

    def _rows(self, word: int) -> Flags:
        """Marks in two rows the categories whose edge can be this word, and those it can adjoin."""
        return _reached(self._graph, word).reshape(2, -1)


def _reached(graph: Any, origin: int) -> Flags:
    reached = np.zeros(graph.shape[0], bool)
    reached[csgraph.breadth_first_order(graph, origin, return_predecessors=False)] = True
    return reached


def _lengths(words: list[float]) -> Longs:
    return np.asarray(np.minimum(words, ENDLESS), np.int64)
