"""A grammar's tables, in the order in which a chart's cell is closed."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hgcompile.grammar.components import components
from hgcompile.grammar.model import NONE
from hgcompile.harmony.fillers import Rules
from hgcompile.parsing.chart.empties import NOTHING, Empties
from hgcompile.support.arrays import Records, record, starts_of

# A category's links begin at `first_link`. One in a cycle of unit links knows the `cycle_size`,
# and how many members rank higher (`cycle_place`).
CATEGORY = record("first_link", "cycle_size", "cycle_place", "is_word")


class Tables:
    """Here and in the chart a category goes by its `rank`, and `categories` is indexed by it.

    A unit link leads to a lower rank, or stays in a cycle, whose members have neighbouring ranks.
    `links` are sorted by child, and their siblings are items of `empties`.
    """

    def __init__(self, rules: Rules) -> None:
        self.rules, self.constraints = rules, rules.constraints
        self.empties = Empties(rules)
        links = rules.links(self.empties.item_of != NOTHING)
        order, cycles = _ranked(links[links["need"] == NONE], len(self.constraints.symbols))
        self.category_at = order
        # The last place takes NONE to NONE.
        self.rank = np.append(np.argsort(order), NONE).astype(np.int32)
        for name in ("child", "parent", "need"):
            links[name] = self.rank[links[name]]
        links["sibling"] = self.empties.item_of[links["sibling"]]
        self.links = links[np.argsort(links["child"], kind="stable")]
        self.link_prices = rules.price[self.links["filler"]]
        self.categories = np.zeros(len(order) + 1, CATEGORY)
        self.categories["first_link"] = starts_of(self.links["child"], len(order))
        self.categories["is_word"][:-1] = rules.is_word[order]
        for members in cycles:
            self.categories["cycle_size"][self.rank[members]] = len(members)
            self.categories["cycle_place"][self.rank[members]] = np.arange(len(members))
        ranks = self.rank.tolist()
        self.word_ranks = {word: ranks[number] for word, number in self.constraints.words.items()}
        self.start = ranks[self.constraints.start]


def _ranked(units: Records, category_count: int) -> tuple[list[int], Sequence[list[int]]]:
    """The categories with parents before children, and the cycles, each from its highest rank."""
    children = defaultdict(list)
    for parent, child in zip(units["parent"].tolist(), units["child"].tolist(), strict=True):
        children[parent].append(child)
    found = list(components(children))
    linked = [member for members, _ in found for member in members][::-1]
    others = sorted(set(range(category_count)).difference(linked))
    return others + linked, [members for members, cyclic in found if cyclic]
