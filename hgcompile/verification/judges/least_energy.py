"""Finds the least energy that a tree's labels allow, by trying every filler at every node.

The `rules` and `strengths` checks prove the tables that this reads. Only the tree's split into
nodes of two children comes from the compiler; the choice of fillers and the sum are made afresh.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from hgcompile.artifact.file import Artifact
from hgcompile.grammar.model import NONE, Narrowed
from hgcompile.harmony.constraints import UNKNOWN
from hgcompile.normal_forms.splitting import Branches
from hgcompile.support.arrays import Floats, Integers, Longs
from hgcompile.text.trees import Tree

# Each category that a subtree's root can have, with the energy that it takes above the least.
_Excess = tuple[tuple[int, float], ...]
_NO_CHILD: _Excess = ((NONE, 0.0),)


class LeastEnergyJudge:
    def __init__(self, artifact: Artifact) -> None:
        self._constraints, self._transform = artifact.constraints, artifact.transform
        self._strength = np.append(self._constraints.strength, 0)
        self._fillers: dict[int, list[int]] = defaultdict(list)
        for filler, category in enumerate(self._constraints.category.tolist()):
            if filler != UNKNOWN:
                self._fillers[self._transform.looks.first[category]].append(filler)
        self._over, self._rivals = cache(self._least_over), cache(self._find_rivals)

    def of(self, trees: Sequence[Tree]) -> list[float | None]:
        """Return each tree's least energy, or None if this judge cannot tell.

        It cannot in the strict form if labels leave a choice of rules, which then decides the
        shape.
        """
        transform, source = self._transform, self._transform.source
        if not transform.keeps_trees and (source.labels or source.soft):
            return [None] * len(trees)
        branches, _ = transform.reshaped(transform.split(trees))
        return [self._least(branches, branches.rows_of(tree)) for tree in range(len(trees))]

    def _least(self, branches: Branches, rows: slice) -> float:
        least, excesses = 0.0, list[_Excess]()
        for look, left, right, site in branches.nodes(rows):
            note = branches.notes.get(site)
            own, excess = self._over(
                look,
                note.allowed if isinstance(note, Narrowed) else None,
                _NO_CHILD if left == NONE else excesses[left],
                _NO_CHILD if right == NONE else excesses[right],
            )
            least += own
            excesses.append(excess)
        return least + float(self._edge(np.array([self._constraints.start]), excesses[-1])[0])

    def _find_rivals(self, look: int, allowed: frozenset[int] | None) -> tuple[Longs, Longs, Longs]:
        """Return a node's possible fillers, their categories, and each one's place among those."""
        constraints, fillers = self._constraints, self._fillers.get(look, [])
        if allowed is not None:
            rules = (self._transform.source_rule(f - constraints.first_rule) for f in fillers)
            fillers = [f for f, r in zip(fillers, rules, strict=True) if r == NONE or r in allowed]
        chosen = np.array(fillers or [UNKNOWN])
        return chosen, *np.unique(constraints.category[chosen], return_inverse=True)

    def _least_over(
        self, look: int, allowed: frozenset[int] | None, left: _Excess, right: _Excess
    ) -> tuple[float, _Excess]:
        constraints, (chosen, categories, places) = self._constraints, self._rivals(look, allowed)
        energies = (
            constraints.penalty[chosen]
            + self._edge(constraints.need_left[chosen], left)
            + self._edge(constraints.need_right[chosen], right)
        )
        best = np.full(len(categories), math.inf)
        np.minimum.at(best, places, energies)
        excess = zip(categories.tolist(), (best - best.min()).tolist(), strict=True)
        return float(best.min()), tuple(excess)

    def _edge(self, needs: Integers, child: _Excess) -> Floats:
        """For each need, return the least energy that the child and its edge add."""
        strength = self._strength
        energies: Floats = min(excess + strength[own] for own, excess in child) + strength[needs]
        if len(child) == 1:
            return np.where(needs == child[0][0], 0.0, energies)
        as_met = np.full(len(strength), math.inf)
        as_met[[own for own, _ in child]] = [excess for _, excess in child]
        return np.asarray(np.minimum(as_met[needs], energies))
