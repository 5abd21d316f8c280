"""A grammar's tables for the chart, in the order in which unit rules must be applied.

A *link* leads from a child to the parent of one of its rules. In a *unit* link the child has all of
the parent's words, since it has no sibling or an empty one. Any other link has a `need`, which is
the right child.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hgcompile.grammar.graph import components
from hgcompile.grammar.model import NONE
from hgcompile.grammar.totals import log_totals
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.fillers import Fillers
from hgcompile.support import limits
from hgcompile.support.arrays import Floats, Records, record, starts_of

# The item that stands for a sibling which a rule does not have.
NOTHING = 0
# Prices are capped, since each level of rules can double one, and an infinite price is never
# chosen.
HIGHEST_PRICE = 1e200


class Edge(NamedTuple):
    """One way to make an item: a filler over these items."""

    filler: Filler
    children: tuple[int, ...]


class Empties:
    """The items without words, with which every chart starts.

    The first is NOTHING, and then comes one for each category that can be empty. `item_of` maps a
    category to its item. It gives NOTHING for the other categories, and for NONE.
    """

    def __init__(self, fillers: Fillers) -> None:
        self._fillers, constraints = fillers, fillers.constraints
        self._nullable = np.flatnonzero(np.array(fillers.empty_trees(fillers.price).rule) != NONE)
        self.item_of = np.zeros(len(constraints.symbols) + 1, np.int32)
        self.item_of[self._nullable] = np.arange(1, len(self._nullable) + 1)
        self.edges: list[list[Edge]] = [[] for _ in range(len(self._nullable) + 1)]
        items = self.item_of[constraints.category[fillers.rules]]
        for filler in fillers.rules[items != NOTHING].tolist():
            if NOTHING not in (edge := self._edge(filler)).children:
                self.edges[self.item_of[constraints.category[filler]]].append(edge)

    def __len__(self) -> int:
        return len(self.edges)

    def cheapest(self, prices: Floats) -> tuple[list[float], dict[int, Edge]]:
        """Return each item's least price, and the top edge of its cheapest tree."""
        weight, _, rule = self._fillers.empty_trees(prices)
        nullable = self._nullable.tolist()
        least = [0.0, *(min(weight[category], HIGHEST_PRICE) for category in nullable)]
        return least, {
            item: self._edge(rule[category]) for item, category in enumerate(nullable, 1)
        }

    def _edge(self, filler: Filler) -> Edge:
        children = self._fillers.constraints.rule(filler).children
        return Edge(filler, tuple(int(self.item_of[child]) for child in children))

    @cached_property
    def counts(self) -> list[int | None]:
        """Each item's number of trees, or None if that is infinite.

        Counts are capped past the limit.
        """
        counts: dict[int, int] = {NOTHING: 1}
        below = {
            item: [child for edge in edges for child in edge.children]
            for item, edges in enumerate(self.edges)
            if item != NOTHING
        }
        for (item, *_), cyclic in components(below):
            edges = self.edges[item]
            if not cyclic and all(child in counts for edge in edges for child in edge.children):
                count = sum(math.prod(counts[child] for child in edge.children) for edge in edges)
                # Each level of rules can square a count. Four bits a digit puts the cap above the
                # limit.
                counts[item] = min(count, 1 << 4 * limits.COUNT_DIGITS)
        return [counts.get(item) for item in range(len(self))]

    def log_weights(self, rule_logs: Floats) -> Floats:
        """Return the log of the total weight of each item's trees; infinite if it diverges."""
        constraints, fillers = self._fillers.constraints, self._fillers.rules
        # Keep these categories' non-empty rules too. They give exactly how far a total is from 1.
        fillers = fillers[self.item_of[constraints.category[fillers]] != NOTHING]
        rules, logs = list(map(constraints.rule, fillers.tolist())), rule_logs[fillers].tolist()
        totals = np.array(log_totals(rules, logs, [False] * len(constraints.symbols)))
        return np.append(0.0, totals[self._nullable])


# A category's links begin at `first_link`. If it is in a cycle of unit links, `cycle_size` is the
# number of members, and `cycle_place` is how many of them rank higher.
CATEGORY = record("first_link", "cycle_size", "cycle_place", "is_word")


class Tables:
    """The links and categories of one grammar, with each category numbered by its *rank*.

    A unit link leads to a lower rank, or stays in a cycle, whose members have neighbouring ranks.
    The chart and `categories` use ranks; `rank` and `category_at` convert to and from them. `links`
    are sorted by child, and their siblings are items of `empties`.
    """

    def __init__(self, constraints: Constraints) -> None:
        self.constraints, self.fillers = constraints, (fillers := Fillers(constraints))
        fillers.require_parsable()
        self.empties = Empties(fillers)
        links = fillers.links(self.empties.item_of != NOTHING)
        order, cycles = _ranked(links[links["need"] == NONE], len(self.constraints.symbols))
        self.category_at = order
        # The added last entry makes rank[NONE] equal NONE.
        self.rank = np.append(np.argsort(order), NONE).astype(np.int32)
        for name in ("child", "parent", "need"):
            links[name] = self.rank[links[name]]
        links["sibling"] = self.empties.item_of[links["sibling"]]
        self.links = links[np.argsort(links["child"], kind="stable")]
        self.categories = np.zeros(len(order) + 1, CATEGORY)
        self.categories["first_link"] = starts_of(self.links["child"], len(order))
        self.categories["is_word"][:-1] = fillers.is_word[order]
        for members in cycles:
            self.categories["cycle_size"][self.rank[members]] = len(members)
            self.categories["cycle_place"][self.rank[members]] = np.arange(len(members))
        ranks = self.rank.tolist()
        self.word_ranks = {word: ranks[number] for word, number in self.constraints.words.items()}
        self.start = ranks[self.constraints.start]


def _ranked(units: Records, category_count: int) -> tuple[list[int], Sequence[list[int]]]:
    """Order the categories with parents first, and list each cycle from its highest rank."""
    children = defaultdict(list)
    for parent, child in zip(units["parent"].tolist(), units["child"].tolist(), strict=True):
        children[parent].append(child)
    found = list(components(children))
    linked = [member for members, _ in found for member in members][::-1]
    others = sorted(set(range(category_count)).difference(linked))
    return others + linked, [members for members, cyclic in found if cyclic]
