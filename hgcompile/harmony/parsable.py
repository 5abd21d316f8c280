"""What every parser assumes of the matrices. Only a changed artifact can break it."""

import numpy as np

from hgcompile.errors import HgcompileError
from hgcompile.grammar.model import NONE, Kind
from hgcompile.harmony.constraints import Constraints


def require_parsable(constraints: Constraints) -> None:
    category, left, right = constraints.category, constraints.need_left, constraints.need_right
    is_word = np.array([symbol.kind is Kind.WORD for symbol in constraints.symbols])
    suppliers = np.bincount(category, minlength=len(is_word))
    costs_or_needs = (left != NONE) | (constraints.cost != 0)
    for faulty, fault in [
        (category[(left == NONE) & (right != NONE)], "needs a right child but no left one"),
        (category[is_word[category] & costs_or_needs], "is a word with a child or a cost"),
        (np.flatnonzero(is_word & (suppliers != 1)), "is a word without its one filler"),
    ]:
        if len(faulty):
            name = constraints.show_category(int(faulty[0]))
            raise HgcompileError(f"cannot parse with these weights: {name} {fault}")
