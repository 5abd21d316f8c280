"""Sums over all the paths of a weighted graph, through any cycles."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from hgcompile.grammar.graph import components
from hgcompile.grammar.totals import DivergenceError, linear_solver
from hgcompile.parsers.chart.sums import ARC, TURN, from_logs, pass_on
from hgcompile.support.arrays import Floats, Integers, Records, starts_of

# Pivots on the diagonal keep the factors' signs, so that nothing cancels when they are applied.
_WITHOUT_PIVOTING = {
    "permc_spec": "MMD_AT_PLUS_A",
    "diag_pivot_thresh": 0,
    "options": {"SymmetricMode": True},
}


class Paths:
    """Multiplies vectors by (I - M)^-1, which sums the weights of all paths between two nodes.

    M[target, source] is the total weight of the arcs between them, whose `logs` are given. The
    product is kept as a list of turns for `pass_on`. A node on no cycle has one turn. A member of a
    strongly connected component has two, which apply that component's LU factors.
    """

    def __init__(self, sources: Integers, targets: Integers, logs: Floats) -> None:
        sources, targets, logs = _merged(sources, targets, logs)
        onward = defaultdict(list)
        for source, target in zip(sources.tolist(), targets.tolist(), strict=True):
            onward[source].append(target)
        first_arcs = starts_of(sources, int(sources.max(initial=0)) + 1)
        # Each turn's scale and source, and a 0 that `_assembled` replaces by its first arc.
        self._turns: list[tuple[float, int, int]] = []
        # Batches of arcs, as arrays of their turns, targets and logs. Arcs that leave a component
        # come last.
        self._arcs: list[tuple[Any, Any, Any]] = []
        is_inner, last_turn = np.zeros(len(logs), bool), {}
        for members, cyclic in reversed(list(components(onward))):
            if cyclic:
                nodes = np.sort(members)
                own = np.concatenate([np.arange(*first_arcs[node : node + 2]) for node in members])
                own = own[np.isin(targets[own], nodes)]
                is_inner[own] = True
                self._add_cycle(nodes, sources[own], targets[own], logs[own])
            else:
                self._turns.append((1.0, members[0], 0))
            for turn in range(len(self._turns) - len(members), len(self._turns)):
                last_turn[self._turns[turn][1]] = turn
        leaving = np.array([last_turn[source] for source in sources[~is_inner].tolist()], int)
        self._arcs.append((leaving, targets[~is_inner], logs[~is_inner]))
        self._program = self._assembled()

    def spread(self, values: Records) -> None:
        """Multiply a vector of wide values by (I - M)^-1, in place."""
        pass_on(*self._program, values)

    def _add_cycle(
        self, nodes: Integers, sources: Integers, targets: Integers, logs: Floats
    ) -> None:
        size, first = len(nodes), len(self._turns)
        if size == 1:
            if logs[0] >= 0:
                raise DivergenceError
            self._turns.append((-1 / math.expm1(logs[0]), int(nodes[0]), 0))
            return
        rows, columns = nodes.searchsorted(targets), nodes.searchsorted(sources)
        factors = linear_solver(size, rows, columns, np.exp(logs), **_WITHOUT_PIVOTING)
        pivots = factors.U.diagonal()
        if np.any(factors.perm_r != factors.perm_c) or not np.all(pivots > 0):
            raise DivergenceError
        ordered = nodes[np.argsort(factors.perm_c)]
        self._turns += [(1.0, node, 0) for node in ordered.tolist()]
        self._turns += zip(
            (1 / pivots[::-1]).tolist(), ordered[::-1].tolist(), [0] * size, strict=True
        )
        forward = first + np.arange(size)
        for factor, turns in (
            (factors.L.tocoo(), forward),
            (factors.U.tocoo(), forward[::-1] + size),
        ):
            kept = factor.data < 0
            self._arcs.append(
                (turns[factor.col[kept]], ordered[factor.row[kept]], np.log(-factor.data[kept]))
            )

    def _assembled(self) -> tuple[Records, Records]:
        owners, targets, logs = map(np.concatenate, zip(*self._arcs, strict=True))
        order = np.argsort(owners, kind="stable")
        turns = np.array([*self._turns, (1.0, 0, 0)], TURN)
        turns["first_arc"] = starts_of(owners[order], len(self._turns))
        arcs = np.zeros(len(order), ARC)
        arcs["target"], arcs[["mantissa", "exponent"]] = targets[order], from_logs(logs[order])
        return turns, arcs


def _merged(
    sources: Integers, targets: Integers, logs: Floats
) -> tuple[Integers, Integers, Floats]:
    """Merge parallel arcs, drop those of weight 0, and sort the rest by source."""
    order = np.lexsort((targets, sources))
    order = order[logs[order] > -math.inf]
    sources, targets = sources[order], targets[order]
    firsts = np.flatnonzero(np.diff(sources, prepend=-1) | np.diff(targets, prepend=-1))
    return sources[firsts], targets[firsts], np.logaddexp.reduceat(logs[order], firsts)
