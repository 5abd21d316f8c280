"""Turning any trees, grammatical or not, into the structures of least energy that they show."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import is_

import numpy as np

from hgcompile.errors import LimitError
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import UNKNOWN, Constraints, Filler, to_constraints
from hgcompile.harmony.identities import Identities
from hgcompile.harmony.mismatch import tree_energies
from hgcompile.harmony.structure import ROOT, Constituent, Position, Structure
from hgcompile.normal_forms.flexible import Transform, Use
from hgcompile.normal_forms.splitting import Branches
from hgcompile.support import limits
from hgcompile.support.arrays import Floats, Longs, in_batches
from hgcompile.text.trees import Node, Tree

_LAST_RESORT = 1e10
# Larger batches are no faster, and take more memory.
_TREES_A_BATCH = 256


@dataclass(frozen=True, eq=False)
class Placement:
    """A batch of trees, with the filler of each row of their `branches`, and the `soft` uses."""

    constraints: Constraints
    branches: Branches
    fillers: Longs
    soft: dict[int, Use]

    def energies(self) -> Floats:
        _, left, right, _, roots, *_ = self.branches
        return tree_energies(self.constraints, self.fillers, left, right, roots)

    def costs(self) -> list[float]:
        """-ln of the product of each tree's probabilities."""
        costs = self.constraints.cost[self.fillers].tolist()
        return [math.fsum(costs[begin:end]) for begin, end in self._bounds()]

    def positions(self) -> list[Position]:
        # The last entry takes what is written for an absent child.
        positions = [ROOT] * (len(self.fillers) + 1)
        rows = np.flatnonzero(self.branches.left != NONE)[::-1]
        columns = rows, self.branches.left[rows], self.branches.right[rows]
        for row, left, right in zip(*(column.tolist() for column in columns), strict=True):
            positions[left] = first = 2 * positions[row]
            positions[right] = first + 1
        return positions[:-1]

    @cached_property
    def structures(self) -> list[list[Constituent]]:
        """Each tree's structure as a sorted list, which is quicker than a set for a deep tree."""
        constituents = list(zip(self.positions(), self.fillers.tolist(), strict=True))
        return [sorted(constituents[begin:end]) for begin, end in self._bounds()]

    def _bounds(self) -> Iterator[tuple[int, int]]:
        return pairwise([0, *(self.branches.roots + 1).tolist()])


class Placer:
    """Gives each node the category, and then the filler, that leaves the least energy."""

    def __init__(self, constraints: Constraints, transform: Transform) -> None:
        self.constraints, self.transform = constraints, transform
        self._strength = np.append(constraints.strength, 0)
        free = np.flatnonzero(constraints.penalty == 0)
        keys = self._key(*(rows[free].astype(np.int64) for rows in constraints.rows))
        self._keys, first = np.unique(keys, return_index=True)
        self._keyed = free[first]
        # The same trees are often placed again, for their energies, costs or violations.
        self._last: tuple[Sequence[object], Placement] | None = None

    def structure(self, tree: Tree) -> Structure:
        return frozenset(self.place([tree]).structures[0])

    def batches(self, trees: Iterable[object]) -> Iterator[Placement]:
        return map(self.place, in_batches(trees, _TREES_A_BATCH))

    def place(self, trees: Sequence[object]) -> Placement:
        """Places one or more trees, each of which is a Tree or an nltk.Tree."""
        if (last := self._last) and len(last[0]) == len(trees) and all(map(is_, last[0], trees)):
            return last[1]
        flexible, source = self.transform.split(trees), self.transform.source
        if source.labels or source.soft:
            placed = self._searched(flexible)
        else:
            placed = self._matched(*self.transform.reshaped(flexible))
        _check_depth(placed.branches)
        # An nltk.Tree may be changed before it comes again.
        if all(isinstance(tree, Node) for tree in trees):
            self._last = tuple(trees), placed
        return placed

    def _searched(self, flexible: Branches) -> Placement:
        """Takes each tree from the search that gives it the least energy, or else the first."""
        choices = [identities.choices(flexible) for identities in self._identities]
        if not choices[1:] or np.array_equal(choices[0], choices[1]):
            return self._resolved(flexible, choices[0])
        best = np.argmin([self._resolved(flexible, way).energies() for way in choices], axis=0)
        sizes = np.diff(flexible.roots, prepend=-1)
        return self._resolved(flexible, np.choose(np.repeat(best, sizes), choices))

    def _resolved(self, flexible: Branches, fillers: Longs) -> Placement:
        """Converts the flexible form's fillers to those of the network's form."""
        identities = self._identities[0]
        soft = identities.soft_uses(flexible, fillers)
        if self.transform.keeps_trees:
            return Placement(self.constraints, flexible, fillers, soft)
        return self._matched(*self.transform.reshaped(*identities.chosen(flexible, fillers), soft))

    def _matched(self, branches: Branches, soft: dict[int, Use]) -> Placement:
        """Looks all nodes up among the rules at once, and searches only in trees that miss one."""
        symbols = np.append(branches.symbol, NONE)
        keys = self._key(branches.symbol, symbols[branches.left], symbols[branches.right])
        places = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        fillers, is_missed = self._keyed[places], self._keys[places] != keys
        is_missed[list(soft)] = True
        columns = self.constraints.columns
        for tree in set(branches.roots.searchsorted(np.flatnonzero(is_missed)).tolist()):
            rows, found = branches.rows_of(tree), list[Filler]()
            for row, (symbol, left, right, _) in enumerate(branches.nodes(rows), rows.start):
                left, right = (c if c == NONE else columns[found[c]][0] for c in (left, right))
                if row in soft:
                    found.append(self._soft.get((symbol, left, right, soft[row].rule), UNKNOWN))
                else:
                    found.append(self._best_filler(symbol, left, right))
            fillers[rows] = found
        return Placement(self.constraints, branches, fillers, soft)

    def _key(self, category: Longs, left: Longs, right: Longs) -> Longs:
        """Makes one number of what a filler is and needs."""
        base = len(self._strength)
        # Python's integers take over where 64 bits would not hold the number.
        category = category.astype(np.int64 if base**3 < 2**62 else object)
        return (category * base + left) * base + right

    @cached_property
    def _identities(self) -> list[Identities]:
        """The searches that choose among categories with one label.

        They work in the flexible form, which still has every node of the tree.
        """
        transform = self.transform
        if transform.keeps_trees:
            return [Identities(self.constraints, transform)]
        strength = np.delete(self.constraints.strength, np.s_[len(transform.flexible.symbols) : -1])
        # The strict form has no filler for a node that fits no rule, so a mismatch costs more
        # there. Soft rules are therefore also tried with mismatches as a last resort.
        scales = [1, _LAST_RESORT] if transform.source.soft else [1]
        tables = (to_constraints(transform.flexible, list(scale * strength)) for scale in scales)
        return [Identities(table, Transform(transform.source)) for table in tables]

    @cached_property
    def _exact(self) -> dict[tuple[int, int, int], Filler]:
        return {self.constraints.columns[filler]: filler for filler in self._keyed.tolist()}

    @cached_property
    def _soft(self) -> dict[tuple[int, ...], Filler]:
        """The strict form's penalised fillers, by what they are, need and stand for."""
        constraints, source_rule = self.constraints, self.transform.source_rule
        return {
            (*constraints.columns[filler], source_rule(filler - constraints.first_rule)): filler
            for filler in np.flatnonzero(constraints.penalty).tolist()
        }

    def _best_filler(self, category: int, left: int, right: int) -> Filler:
        """The category's filler without a penalty that fits these children best."""
        if (category, left, right) in self._exact:
            return self._exact[category, left, right]
        if category == NONE or not (fillers := self.constraints.fillers_of[category]):
            return UNKNOWN
        energies, numbers = np.zeros(len(fillers)), np.array(fillers)
        for rows, child in zip(self.constraints.rows[1:], (left, right), strict=True):
            needs = rows[numbers]
            energies += np.where(needs == child, 0, self._strength[needs] + self._strength[child])
        return fillers[int(energies.argmin())]


def _check_depth(branches: Branches) -> None:
    if len(branches.symbol) <= limits.NORMAL_FORM_DEPTH:
        return
    sizes = np.diff(branches.roots, prepend=-1)
    for tree in np.flatnonzero(sizes > limits.NORMAL_FORM_DEPTH).tolist():
        heights: list[int] = []
        for _, *children, _ in branches.nodes(branches.rows_of(tree)):
            heights.append(max((1 + heights[c] for c in children if c != NONE), default=0))
        if heights[-1] > limits.NORMAL_FORM_DEPTH:
            raise LimitError(
                f"this tree's normal form is deeper than the limit of "
                f"{limits.NORMAL_FORM_DEPTH:,} levels; each child of a node adds a level"
            )
