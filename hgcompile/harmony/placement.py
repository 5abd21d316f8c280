"""Turning any tree, grammatical or not, into a structure."""

from typing import NamedTuple

import numpy as np

from hgcompile.errors import LimitError
from hgcompile.grammar.model import NONE
from hgcompile.grammar.transforms.tree_map import Branch, Site, TreeMap
from hgcompile.harmony.constraints import UNKNOWN, Constraints, Filler, Integers
from hgcompile.harmony.structure import ROOT, Position, Structure, depth_of
from hgcompile.support import limits
from hgcompile.text.trees import Tree, fold


class Placed(NamedTuple):
    filler: Filler
    site: Site


class Placer:
    """Gives each node the filler of its own category that leaves the fewest violations."""

    def __init__(self, constraints: Constraints, tree_map: TreeMap) -> None:
        self.constraints, self.tree_map = constraints, tree_map
        self._exact = {column: filler for filler, column in enumerate(constraints.columns)}

    def structure(self, tree: Tree) -> Structure:
        return frozenset((position, at.filler) for position, at in self.place(tree).items())

    def place(self, tree: Tree) -> dict[Position, Placed]:
        placed: dict[Position, Placed] = {}

        def children_of(item: tuple[Position, Branch]) -> list[tuple[Position, Branch]]:
            if depth_of(item[0]) > limits.NORMAL_FORM_DEPTH:
                raise LimitError(
                    f"this tree's normal form is deeper than the limit of "
                    f"{limits.NORMAL_FORM_DEPTH:,} levels; each child of a node adds a level"
                )
            return list(enumerate(item[1].children, 2 * item[0]))

        def choose(item: tuple[Position, Branch], categories: list[int]) -> int:
            position, branch = item
            left, right = (*categories, NONE, NONE)[:2]
            filler = self._best_filler(branch.symbol, left, right)
            placed[position] = Placed(filler, branch.site)
            return self.constraints.columns[filler][0]

        fold((ROOT, self.tree_map(tree)), children_of, choose)
        return placed

    def _best_filler(self, category: int, left: int, right: int) -> Filler:
        if (category, left, right) in self._exact:
            return self._exact[category, left, right]
        if category == NONE or not (fillers := self.constraints.fillers_of[category]):
            return UNKNOWN
        violations = _violations(self.constraints.need_left[fillers], left)
        violations += _violations(self.constraints.need_right[fillers], right)
        return fillers[int(violations.argmin())]


def _violations(needs: Integers, child: int) -> Integers:
    """On one edge: none for a match, else one for an unmet need and one for a stray child."""
    return np.where(needs == child, 0, (needs != NONE).astype(np.int32) + (child != NONE))
