"""Turning any tree, grammatical or not, into the structure of least energy that it shows."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hgcompile.errors import LimitError
from hgcompile.grammar.model import NONE, Kind
from hgcompile.grammar.transforms.flexible import Branch, Transform
from hgcompile.harmony.constraints import UNKNOWN, Constraints, Filler, to_constraints
from hgcompile.harmony.fillers import Fillers
from hgcompile.harmony.structure import ROOT, Constituent, Position, Structure, depth_of
from hgcompile.support import limits
from hgcompile.support.arrays import Integers, Longs
from hgcompile.text.trees import Site, Tree, fold

# Scores are complex numbers, which NumPy orders by the energy and then by the imaginary cost.
Scores = NDArray[np.complex128]
# Subtrees recur, and a tree is often placed again for its cost or its violations.
_KEPT_TABLES = 4_096


class Placed(NamedTuple):
    position: Position
    filler: Filler
    site: Site


class Placer:
    """Gives each node the category, and then the filler, that leaves the least energy."""

    def __init__(self, constraints: Constraints, transform: Transform) -> None:
        self.constraints, self.transform = constraints, transform
        self._exact = {column: filler for filler, column in enumerate(constraints.columns)}
        self._strength = np.append(constraints.strength, 0)

    def structure(self, tree: Tree) -> Structure:
        return frozenset(self.constituents(tree))

    def constituents(self, tree: Tree) -> list[Constituent]:
        """The same as a list, which is quicker to make for a deep tree."""
        return [(position, filler) for position, filler, _ in self.place(tree)]

    def place(self, tree: Tree) -> list[Placed]:
        placed: list[Placed] = []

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
            placed.append(Placed(position, filler, branch.site))
            return self.constraints.columns[filler][0]

        flexible = self.transform.split(tree)
        if self.transform.source.labels:
            flexible = self._identities.resolved(flexible)
        fold((ROOT, self.transform.reshaped(flexible)), children_of, choose)
        return placed

    @cached_property
    def _identities(self) -> "_Identities":
        """They are chosen in the flexible form, which still has every node of the tree."""
        transform = self.transform
        own = self.constraints if transform.keeps_trees else to_constraints(transform.flexible)
        return _Identities(own, transform.looks.first)

    def _best_filler(self, category: int, left: int, right: int) -> Filler:
        if (category, left, right) in self._exact:
            return self._exact[category, left, right]
        if category == NONE or not (fillers := self.constraints.fillers_of[category]):
            return UNKNOWN
        energies = self.constraints.penalty[fillers]
        for needs, child in zip(self.constraints.rows[1:], (left, right), strict=True):
            both = self._strength[needs[fillers]] + self._strength[child]
            energies += np.where(needs[fillers] == child, 0, both)
        return fillers[int(energies.argmin())]


@dataclass(eq=False, slots=True)
class _Table:
    """A node's possible categories, in order; for each, its best score and its children's rows."""

    look: int
    categories: Integers
    scores: Scores
    below: list[tuple["_Table", Longs]]


_Choice = tuple[Branch, _Table, int]


class _Identities:
    """Where a label stands for several categories, the best for each node (Viterbi's algorithm)."""

    def __init__(self, constraints: Constraints, first_alike: list[int]) -> None:
        self._constraints, self._strength = constraints, np.append(constraints.strength, 0)
        self._own = constraints.penalty + 1j * Fillers(constraints).price
        # A tag has thousands of fillers. Only those for the node's own word can beat the best.
        self._fillers: dict[int, list[Filler]] = defaultdict(list)
        self._for_word: dict[tuple[int, int], list[Filler]] = defaultdict(list)
        unmet = self._own + self._strength[constraints.rows[1]]
        with_best: set[int] = set()
        for filler in np.lexsort([unmet.imag, unmet.real]).tolist():
            category, left, _ = constraints.columns[filler]
            look = NONE if filler == UNKNOWN else first_alike[category]
            is_lexical = left != NONE and constraints.symbols[left].kind is Kind.WORD
            is_left_out = is_lexical and category in with_best
            (self._for_word[look, left] if is_left_out else self._fillers[look]).append(filler)
            with_best.update([category] * is_lexical)
        self._table = lru_cache(_KEPT_TABLES)(self._new_table)

    def resolved(self, root: Branch) -> Branch:
        def children(item: _Choice) -> list[_Choice]:
            branch, table, row = item
            below = zip(branch.children, table.below, strict=True)
            return [(child, options, int(rows[row])) for child, (options, rows) in below]

        def build(item: _Choice, parts: list[Branch]) -> Branch:
            (symbol, _, site), table, row = item
            known = symbol != NONE and symbol in self._fillers
            return Branch(int(table.categories[row]) if known else symbol, tuple(parts), site)

        def table_of(branch: Branch, below: list[_Table]) -> _Table:
            return self._table(branch.symbol, *below)

        top = fold(root, lambda branch: branch.children, table_of)
        _, (row,) = self._edge(np.array([self._constraints.start]), top)
        return fold((root, top, int(row)), children, build)

    def _new_table(self, look: int, *children: _Table) -> _Table:
        own_word = self._for_word.get((look, children[0].look), []) if children else []
        fillers = np.array(self._fillers.get(look, [UNKNOWN]) + own_word)
        categories, *needs = (rows[fillers] for rows in self._constraints.rows)
        edges = list(map(self._edge, needs, children))
        unmet = sum(self._strength[side] for side in needs[len(children) :])
        scores = self._own[fillers] + unmet + sum(score for score, _ in edges)
        order = np.lexsort([fillers, scores.imag, scores.real, categories])
        best = order[np.unique(categories[order], return_index=True)[1]]
        below = [(child, rows[best]) for child, (_, rows) in zip(children, edges, strict=True)]
        return _Table(look, categories[best], scores[best], below)

    def _edge(self, needs: Integers, child: _Table) -> tuple[Scores, Longs]:
        """For each need, the child's best score with the edge's own, and the row that gives it."""
        as_stray = child.scores + self._strength[child.categories]
        unmet = as_stray.min() + self._strength[needs]
        rows = np.minimum(child.categories.searchsorted(needs), len(child.categories) - 1)
        is_met = (child.categories[rows] == needs) & (child.scores[rows] <= unmet)
        return np.where(is_met, child.scores[rows], unmet), np.where(
            is_met, rows, as_stray.argmin()
        )
