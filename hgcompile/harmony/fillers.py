"""The rules that the constraint matrices hold, as parsers and samplers look them up."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cached_property

import numpy as np

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.grammar.graph import BestTrees, RuleGraph
from hgcompile.grammar.model import HELPERS, NONE, Kind
from hgcompile.harmony.constraints import UNKNOWN, Constraints, Filler
from hgcompile.harmony.structure import Constituent, Position
from hgcompile.support import limits
from hgcompile.support.arrays import Flags, Floats, Integers, Records, record

# A link leads from a child up to its parent. A *corner* is a left child that still `need`s a
# right one. A *unit link* (`need` is NONE) leaves the child's span as it is, since the rule has no
# other child, or that `sibling` takes no words.
LINK = record("child", "parent", "need", "sibling", "sibling_first", "filler")
# Stands for the infinite cost of probability 0, so that such trees still compare and subtract.
_HIGHEST_COST = 1e100


class Fillers:
    """The fillers that are `rules`, and each filler's `price`, by which trees are ordered.

    The price is the cost; in a plain grammar it is 1 for each node that the user sees. Fillers
    that only ungrammatical trees can have are no rules, unless the `penalised` are asked for.
    """

    def __init__(self, constraints: Constraints, penalised: bool = False) -> None:
        self.constraints = constraints
        kinds = [symbol.kind for symbol in constraints.symbols]
        self.is_word = np.array([kind is Kind.WORD for kind in kinds])
        self._is_leaf = self.is_word | [kind is Kind.UNKNOWN for kind in kinds]
        self._admitted = constraints.hard | penalised
        is_rule = self._admitted & ~self._is_leaf[constraints.category]
        self.rules = np.flatnonzero(is_rule).astype(np.int32)
        if constraints.weighted:
            self.price = np.clip(constraints.cost, 0, _HIGHEST_COST)
        else:
            shown = np.array([kind not in HELPERS for kind in kinds], float)
            self.price = shown[constraints.category]

    @cached_property
    def graph(self) -> RuleGraph:
        """The rule graph, whose rules have their fillers' numbers.

        A filler that is left out stands as `<unknown>`.
        """
        numbers = np.where(self._admitted, np.arange(len(self._admitted)), UNKNOWN)
        rules = map(self.constraints.rule, numbers.tolist())
        return RuleGraph(list(rules), self._is_leaf.tolist())

    def empty_trees(self, weights: Floats) -> BestTrees:
        """The lightest tree without words, for each category that has one."""
        if np.all(self.constraints.need_left[self.rules] != NONE):
            return RuleGraph([], self._is_leaf.tolist()).best_trees(0, None)
        return self.graph.best_trees(weights.tolist(), None)

    def links(self, may_be_wordless: Flags) -> Records:
        """All corners and unit links, given the categories that may take no words."""
        left, right, rules = self.constraints.need_left, self.constraints.need_right, self.rules
        unary = rules[(left[rules] != NONE) & (right[rules] == NONE)]
        binary = rules[right[rules] != NONE]
        no_left, no_right = (binary[may_be_wordless[side[binary]]] for side in (left, right))
        return np.concatenate(
            [
                self._links(unary, child=left[unary]),
                self._links(no_right, child=left[no_right], sibling=right[no_right]),
                self._links(no_left, child=right[no_left], sibling=left[no_left], sibling_first=1),
                self._links(binary, child=left[binary], need=right[binary], sibling_first=1),
            ]
        )

    def subtree(
        self,
        position: Position,
        category: int,
        nodes: float,
        choose: Callable[[Position, int], Filler],
    ) -> Iterator[Constituent]:
        """The tree of so many nodes in which `choose` gives each needed category's filler."""
        if nodes > limits.TREE_NODES:
            raise LimitError(
                f"the smallest tree of {self.constraints.show_category(category)} that fits has "
                f"{Decimal(nodes):,.0f} nodes; the limit is {limits.TREE_NODES:,}"
            )
        pending = [(position, category)]
        while pending:
            position, category = pending.pop()
            yield position, (filler := choose(position, category))
            pending += self.constraints.needs(position, filler)

    def require_parsable(self) -> None:
        """Checks what every parser assumes of the matrices.

        Only a changed artifact can fail this.
        """
        category, left, right = self.constraints.rows
        suppliers = np.bincount(category, minlength=len(self.is_word))
        costs_or_needs = (left != NONE) | (self.constraints.cost != 0)
        for faulty, fault in [
            (category[(left == NONE) & (right != NONE)], "needs a right child but no left one"),
            (category[self.is_word[category] & costs_or_needs], "is a word with a child or a cost"),
            (np.flatnonzero(self.is_word & (suppliers != 1)), "is a word without its one filler"),
        ]:
            if len(faulty):
                name = self.constraints.show_category(int(faulty[0]))
                raise HgcompileError(f"cannot parse with these weights: {name} {fault}")

    def _links(self, fillers: Integers, **fields: Integers | int) -> Records:
        links = np.zeros(len(fillers), LINK)
        links["filler"], links["parent"] = fillers, self.constraints.category[fillers]
        for name, value in ({"need": NONE, "sibling": NONE} | fields).items():
            links[name] = value
        return links
