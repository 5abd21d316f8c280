"""Finds the least energy that a tree's labels allow, by trying every filler at every node.

The `rules` and `strengths` checks prove the tables that this reads. Only the tree's split into
nodes of two children comes from the compiler; the choice of fillers and the sum are made afresh.
"""

import math
from collections import defaultdict
from functools import cache

import numpy as np

from hgcompile.artifact.file import Artifact
from hgcompile.grammar.model import NONE, Narrowed
from hgcompile.harmony.constraints import UNKNOWN
from hgcompile.support.arrays import Floats, Integers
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
        self._over = cache(self._least_over)

    def of(self, tree: Tree) -> float | None:
        """Return a tree's least energy, or None if this judge cannot tell.

        It cannot in the strict form if labels leave a choice of rules, which then decides the
        shape.
        """
        transform = self._transform
        if not transform.keeps_trees and (transform.source.labels or transform.source.soft):
            return None
        branches, _ = transform.reshaped(transform.split([tree]))
        least, excesses = 0.0, list[_Excess]()
        for look, left, right, site in branches.nodes(branches.rows_of(0)):
            note = branches.notes.get(site)
            below = (_NO_CHILD if child == NONE else excesses[child] for child in (left, right))
            own, excess = self._over(
                look, note.allowed if isinstance(note, Narrowed) else None, *below
            )
            least += own
            excesses.append(excess)
        return least + float(self._edge(np.array([self._constraints.start]), excesses[-1])[0])

    def _least_over(
        self, look: int, allowed: frozenset[int] | None, left: _Excess, right: _Excess
    ) -> tuple[float, _Excess]:
        constraints, fillers = self._constraints, self._fillers.get(look, [])
        if allowed is not None:
            rules = (self._transform.source_rule(f - constraints.first_rule) for f in fillers)
            fillers = [f for f, r in zip(fillers, rules, strict=True) if r == NONE or r in allowed]
        chosen = np.array(fillers or [UNKNOWN])
        energies = (
            constraints.penalty[chosen]
            + self._edge(constraints.need_left[chosen], left)
            + self._edge(constraints.need_right[chosen], right)
        )
        categories, places = np.unique(constraints.category[chosen], return_inverse=True)
        best = np.full(len(categories), math.inf)
        np.minimum.at(best, places, energies)
        excess = zip(categories.tolist(), (best - best.min()).tolist(), strict=True)
        return float(best.min()), tuple(excess)

    def _edge(self, needs: Integers, child: _Excess) -> Floats:
        """For each need, return the least energy that the child and its edge add."""
        categories, excess = map(np.array, zip(*child, strict=True))
        as_stray = (excess + self._strength[categories]).min() + self._strength[needs]
        as_met = np.full(len(self._strength), math.inf)
        as_met[categories] = excess
        return np.asarray(np.minimum(as_met[needs], as_stray))
