"""Turning any tree, grammatical or not, into the structure of least energy that it shows."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hgcompile.errors import LimitError
from hgcompile.grammar.model import NONE, Kind, Narrowed
from hgcompile.harmony.constraints import UNKNOWN, Constraints, Filler, to_constraints
from hgcompile.harmony.fillers import Fillers
from hgcompile.harmony.mismatch import structure_energy
from hgcompile.harmony.structure import ROOT, Constituent, Position, Structure, depth_of
from hgcompile.normal_forms.flexible import Branch, Transform, Use
from hgcompile.support import limits
from hgcompile.support.arrays import Integers, Longs
from hgcompile.text.trees import Node, Site, Tree, fold

# Scores are complex numbers, which NumPy orders by the energy and then by the imaginary cost.
Scores = NDArray[np.complex128]
# Subtrees recur, and a tree is often placed again for its cost or its violations.
_KEPT_TABLES = 4_096
# At the same energy, a broken soft constraint tells the user more than a mismatch does.
_PRICE_OF_A_MISMATCH = 1_000j
_LAST_RESORT = 1e10


class Placed(NamedTuple):
    position: Position
    filler: Filler
    site: Site
    soft: Use | None


class Placer:
    """Gives each node the category, and then the filler, that leaves the least energy."""

    def __init__(self, constraints: Constraints, transform: Transform) -> None:
        self.constraints, self.transform = constraints, transform
        free: list[Filler] = np.flatnonzero(constraints.penalty == 0)[::-1].tolist()
        self._exact = {constraints.columns[filler]: filler for filler in free}
        self._strength = np.append(constraints.strength, 0)

    def structure(self, tree: Tree) -> Structure:
        return frozenset(self.constituents(tree))

    def constituents(self, tree: Tree) -> list[Constituent]:
        """The tree's structure as a list, which is quicker to make for a deep tree."""
        return [(position, filler) for position, filler, _, _ in self.place(tree)]

    def place(self, tree: Tree) -> list[Placed]:
        flexible = self.transform.split(tree)
        if not (self.transform.source.labels or self.transform.source.soft):
            return self._placed(flexible)
        ways = [self._placed(identities.resolved(flexible)) for identities in self._identities]
        return min(ways, key=self._energy) if ways[1:] else ways[0]

    def _energy(self, placed: list[Placed]) -> float:
        return structure_energy(self.constraints, [(at.position, at.filler) for at in placed])

    def _placed(self, flexible: Branch) -> list[Placed]:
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
            filler, soft = branch.filler, branch.soft
            if filler == NONE and soft:
                filler = self._soft.get((branch.symbol, left, right, soft.rule), UNKNOWN)
            elif filler == NONE:
                filler = self._best_filler(branch.symbol, left, right)
            placed.append(Placed(position, filler, branch.site, soft))
            return self.constraints.columns[filler][0]

        fold((ROOT, self.transform.reshaped(flexible)), children_of, choose)
        return placed

    @cached_property
    def _identities(self) -> list["_Identities"]:
        """The searches that choose among categories with one label.

        They work in the flexible form, which still has every node of the tree.
        """
        transform = self.transform
        if transform.keeps_trees:
            return [_Identities(self.constraints, transform)]
        strength = np.delete(self.constraints.strength, np.s_[len(transform.flexible.symbols) : -1])
        # The strict form has no filler for a node that fits no rule, so a mismatch costs more
        # there. Soft rules are therefore also tried with mismatches as a last resort.
        scales = [1, _LAST_RESORT] if transform.source.soft else [1]
        tables = (to_constraints(transform.flexible, list(scale * strength)) for scale in scales)
        return [_Identities(table, Transform(transform.source)) for table in tables]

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
        energies = np.zeros(len(fillers))
        for needs, child in zip(self.constraints.rows[1:], (left, right), strict=True):
            both = self._strength[needs[fillers]] + self._strength[child]
            energies += np.where(needs[fillers] == child, 0, both)
        return fillers[int(energies.argmin())]


@dataclass(eq=False, slots=True)
class _Table:
    """A node's possible categories, in order; for each, its best filler and its children's rows."""

    look: int
    categories: Integers
    fillers: Longs
    scores: Scores
    below: list[tuple["_Table", Longs]]


_Choice = tuple[Branch, _Table, int]
# The rules that a label allows, and those that it prefers.
_Narrowing = tuple[frozenset[int], frozenset[int]]


class _Identities:
    """Chooses the best fillers where a label and its children allow several, by Viterbi's
    algorithm.
    """

    def __init__(self, constraints: Constraints, flexible: Transform) -> None:
        price = _PRICE_OF_A_MISMATCH if constraints.penalty.any() else 0
        self._constraints, self._strength = constraints, np.append(constraints.strength + price, 0)
        self._own = constraints.penalty + 1j * Fillers(constraints).price
        numbers = range(-constraints.first_rule, constraints.filler_count - constraints.first_rule)
        self._rules = np.array(list(map(flexible.source_rule, numbers)))
        # A tag has thousands of fillers. Only those for the node's own word can beat the best.
        self._every: dict[int, list[Filler]] = defaultdict(list)
        self._fillers: dict[int, list[Filler]] = defaultdict(list)
        self._for_word: dict[tuple[int, int], list[Filler]] = defaultdict(list)
        unmet, first_alike = self._own + self._strength[constraints.rows[1]], flexible.looks.first
        with_best: set[int] = set()
        for filler in np.lexsort([unmet.imag, unmet.real]).tolist():
            category, left, _ = constraints.columns[filler]
            look = NONE if filler == UNKNOWN else first_alike[category]
            is_lexical = left != NONE and constraints.symbols[left].kind is Kind.WORD
            is_left_out = is_lexical and category in with_best
            (self._for_word[look, left] if is_left_out else self._fillers[look]).append(filler)
            self._every[look].append(filler)
            with_best.update([category] * is_lexical)
        self._table = lru_cache(_KEPT_TABLES)(self._new_table)

    def resolved(self, root: Branch) -> Branch:
        def children(item: _Choice) -> list[_Choice]:
            branch, table, row = item
            below = zip(branch.children, table.below, strict=True)
            return [(child, options, int(rows[row])) for child, (options, rows) in below]

        def build(item: _Choice, parts: list[Branch]) -> Branch:
            branch, table, row = item
            filler = int(table.fillers[row])
            category, *needs = self._constraints.columns[filler]
            if filler == UNKNOWN:
                return Branch(branch.symbol, tuple(parts), branch.site, filler, fits=False)
            fits = needs == [*(part.symbol for part in parts), NONE, NONE][:2]
            is_soft = self._constraints.penalty[filler] > 0
            soft = Use(int(self._rules[filler]), branch.site) if is_soft else None
            return Branch(category, tuple(parts), branch.site, filler, fits, soft)

        def table_of(branch: Branch, below: list[_Table]) -> _Table:
            return self._table(branch.symbol, self._narrowing(branch), *below)

        top = fold(root, lambda branch: branch.children, table_of)
        _, (row,) = self._edge(np.array([self._constraints.start]), top)
        return fold((root, top, int(row)), children, build)

    def _new_table(self, look: int, narrowing: _Narrowing | None, *children: _Table) -> _Table:
        if narrowing:
            fillers, own = self._allowed(look, *narrowing)
        else:
            own_word = self._for_word.get((look, children[0].look), []) if children else []
            fillers = np.array(self._fillers.get(look, [UNKNOWN]) + own_word)
            own = self._own[fillers]
        categories, *needs = (rows[fillers] for rows in self._constraints.rows)
        edges = list(map(self._edge, needs, children))
        unmet = sum(self._strength[side] for side in needs[len(children) :])
        scores: Scores = own + unmet + sum(score for score, _ in edges)
        order = np.lexsort((fillers, scores.imag, scores.real, categories))
        best = order[np.unique(categories[order], return_index=True)[1]]
        below = [(child, rows[best]) for child, (_, rows) in zip(children, edges, strict=True)]
        return _Table(look, categories[best], fillers[best], scores[best], below)

    def _narrowing(self, branch: Branch) -> _Narrowing | None:
        """The rules that a node's label allows and prefers. A label says nothing about a helper."""
        tree, fillers = branch.site.tree, self._every.get(branch.symbol, [UNKNOWN])
        if isinstance(tree, Node) and isinstance(note := tree.note, Narrowed):
            return None if self._rules[fillers[0]] == NONE else (note.allowed, note.preferred)
        return None

    def _allowed(
        self, look: int, allowed: frozenset[int], preferred: frozenset[int]
    ) -> tuple[Longs, Scores]:
        """The fillers of these rules, with their own scores."""
        fillers = np.array(self._every[look])
        if not len(kept := fillers[np.isin(self._rules[fillers], list(allowed))]):
            return np.array([UNKNOWN]), self._own[[UNKNOWN]]
        is_second_best = ~np.isin(self._rules[kept], list(preferred))
        return kept, self._own[kept] + 1j * is_second_best

    def _edge(self, needs: Integers, child: _Table) -> tuple[Scores, Longs]:
        """For each need, the child's best score with the edge's own, and the row that gives it."""
        as_stray = child.scores + self._strength[child.categories]
        unmet = as_stray.min() + self._strength[needs]
        rows = np.minimum(child.categories.searchsorted(needs), len(child.categories) - 1)
        is_met = (child.categories[rows] == needs) & (child.scores[rows] <= unmet)
        return np.where(is_met, child.scores[rows], unmet), np.where(
            is_met, rows, as_stray.argmin()
        )
