"""The rules that the constraint matrices hold, as the charts look them up."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hgcompile.grammar.model import HELPERS, NONE, Grammar, Kind, Rule
from hgcompile.harmony.constraints import Constraints, Integers
from hgcompile.harmony.parsable import require_parsable
from hgcompile.support.arrays import Records, record

# A link leads from a child up to its parent. A *corner* is a left child that still `need`s a
# right one. A *unit link* (`need` is NONE) leaves the child's span as it is, since the rule has no
# other child, or that `sibling` takes no words.
LINK = record("child", "parent", "need", "sibling", "sibling_first", "filler")
# Stands for the infinite cost of probability 0, so that such trees still compare and subtract.
_HIGHEST_COST = 1e100


class Rules:
    """The `fillers` that are rules, and each filler's `price`, by which trees are ordered.

    The price is the cost; in a plain grammar it is 1 for each node that the user sees.
    """

    def __init__(self, constraints: Constraints) -> None:
        self.constraints = constraints
        kinds = [symbol.kind for symbol in constraints.symbols]
        self.is_word = np.array([kind is Kind.WORD for kind in kinds])
        is_leaf = self.is_word | [kind is Kind.UNKNOWN for kind in kinds]
        self.fillers = np.flatnonzero(~is_leaf[constraints.category]).astype(np.int32)
        require_parsable(constraints)
        if constraints.weighted:
            self.price = np.clip(constraints.cost, 0, _HIGHEST_COST)
        else:
            self.price = np.array([kind not in HELPERS for kind in kinds], float)[
                constraints.category
            ]

    @cached_property
    def grammar(self) -> Grammar:
        """The normal form, read back from the matrices, with rules in the order of `fillers`."""
        columns = (self.constraints.columns[filler] for filler in self.fillers.tolist())
        rules = (Rule(c, tuple(need for need in needs if need != NONE)) for c, *needs in columns)
        return Grammar(self.constraints.symbols, tuple(rules), self.constraints.start)

    def links(self, may_be_wordless: NDArray[np.bool_]) -> Records:
        """All corners and unit links, given the categories that may take no words."""
        left, right = self.constraints.need_left, self.constraints.need_right
        unary = self.fillers[(left[self.fillers] != NONE) & (right[self.fillers] == NONE)]
        binary = self.fillers[right[self.fillers] != NONE]
        no_left, no_right = (binary[may_be_wordless[side[binary]]] for side in (left, right))
        return np.concatenate(
            [
                self._links(unary, child=left[unary]),
                self._links(no_right, child=left[no_right], sibling=right[no_right]),
                self._links(no_left, child=right[no_left], sibling=left[no_left], sibling_first=1),
                self._links(binary, child=left[binary], need=right[binary], sibling_first=1),
            ]
        )

    def _links(self, fillers: Integers, **fields: Integers | int) -> Records:
        links = np.zeros(len(fillers), LINK)
        links["filler"], links["parent"] = fillers, self.constraints.category[fillers]
        for name, value in ({"need": NONE, "sibling": NONE} | fields).items():
            links[name] = value
        return links
