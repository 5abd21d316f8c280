"""A cycle of unary or empty rules is one stage of a sweep, whose sums are solved for."""

import math

import numpy as np
import torch
from torch import Tensor

from hgcompile.parsers.torch.stages import (
    ENDLESS,
    IMPOSSIBLE,
    Links,
    Sweep,
    bounded,
    is_finite,
    pool,
    register,
)
from hgcompile.support.arrays import Longs, Records
from hgcompile.support.tensors import can_look_at

# A change of fewer than this many rounding errors counts as none.
_NEGLIGIBLE = 64
# Weights whose sum is within this many rounding errors of 1 are probabilities.
_ROUNDING = 16
# Newton's method gains a bit a step at worst, and then has only half of the bits to gain.
_NEWTON_STEPS = 30
_NEAR_ONE = 0.1


class Cycle(Links):
    """These links join categories that need each other. The first ones carry what came from below.

    Trees may go round any number of times, so their sum is solved for, and not unrolled. At
    temperature 0 no best tree goes round, so one round for each member is enough.
    """

    cell: Tensor
    twofold: Tensor
    second_cell: Tensor
    identity: Tensor

    def __init__(self, units: Records, labels: Longs, wordless: bool) -> None:
        super().__init__(units, labels)
        members = np.unique(units["parent"])
        size = self.size = len(members)
        self.key = int(units["filler"][size])
        row, first, second = (members.searchsorted(units[k]) for k in ("parent", "first", "second"))
        # In an empty tree both children may be members, and the equations are then quadratic.
        twofold = np.flatnonzero(np.isin(units["second"], members) & wordless)
        register(
            self,
            cell=(row * size + first)[size:],
            twofold=twofold,
            second_cell=(row * size + second)[twofold],
            identity=np.eye(size)[..., None, None],
        )

    def up(self, table: Tensor, sweep: Sweep) -> tuple[Tensor, list[Tensor]]:
        if sweep.hard:
            return self._go_round(table, sweep)
        entering = table.index_select(0, self.parents)
        if len(self.twofold):
            table = self._newton(table, entering, sweep)
            closure = self._closure(table, sweep)
        else:
            is_shared = sweep.empties is not None and sweep.span_scores is None
            closures = sweep.closures if is_shared else {}
            if self.key not in closures:
                closures[self.key] = self._closure(table, sweep)
            closure = closures[self.key]
            table = table.index_copy(0, self.parents, _through(closure, entering))
        total = table.index_select(0, self.parents)
        harmony = torch.cat([entering, self._harmony(table, sweep)[self.size :]])
        visits = _ratio(closure + total, total.unsqueeze(1))
        shares = [visits, _ratio(harmony, total.index_select(0, self.group))]
        if len(self.twofold):
            # Only the value is corrected, since at a double root the true gradient is infinite.
            table = table.index_add(0, self.parents, self._correction(table, entering, sweep))
        return table, shares

    def down(self, need: Tensor, shares: list[Tensor], sweep: Sweep) -> tuple[Tensor, Tensor]:
        if sweep.hard:
            rounds = []
            for share in reversed(shares):
                need, activations = super().down(need, [share], sweep)
                rounds.append(activations)
            return need, sum(rounds[1:], rounds[0])
        visits, share = shares
        needed = (need.index_select(0, self.parents).unsqueeze(1) * visits).sum(0)
        activations = needed.index_select(0, self.group) * share
        if sweep.empties is None:
            need = need.index_add(0, self.second, activations)
        return need.index_copy(0, self.parents, activations[: self.size]), activations

    def _go_round(self, table: Tensor, sweep: Sweep) -> tuple[Tensor, list[Tensor]]:
        """Runs Bellman and Ford's method. What still gains in the last round gains for ever."""
        shares, rounding = [], _NEGLIGIBLE * torch.finfo(table.dtype).eps
        for _ in range(self.size):
            harmony = self._harmony(table, sweep)
            carried, others = harmony[: self.size].detach(), harmony[self.size :].detach()
            ranking = torch.cat([carried + rounding * (1 + carried.abs()), others])
            pooled, share = self._first_best(harmony, ranking)
            table = table.index_copy(0, self.parents, pooled)
            shares.append(share)
        possible = pooled > IMPOSSIBLE / 2
        gaining = (possible & ~share[: self.size]).any(0, keepdim=True)
        return table.index_copy(
            0, self.parents, pooled.masked_fill(gaining & possible, ENDLESS)
        ), shares

    def _closure(self, table: Tensor, sweep: Sweep, fading: float = 0) -> Tensor:
        """Gives log (I - J)^-1, where J[A, B] is what A gains for each tree of B (Lehmann 1977).

        `fading` is first taken off log J.
        """
        seconds = table if sweep.empties is None else sweep.empties
        slopes, cells = self._scored(self._beside_first(seconds, sweep), sweep), self.cell
        slopes = slopes[self.size :]
        if len(self.twofold):
            beside_second = self._scored(table[self.first] + sweep.weights[self.filler], sweep)
            slopes = torch.cat([slopes, beside_second[self.twofold]]) - fading
            cells = torch.cat([cells, self.second_cell])
        paths = torch.unflatten(pool(slopes, cells, self.size**2)[0], 0, (self.size, self.size))
        for via in range(self.size):
            detours = paths[:, via : via + 1] + _any_number_of(paths[via, via]) + paths[via]
            paths = bounded(torch.logaddexp(paths, detours))
        return torch.logaddexp(paths, (1 - self.identity).to(paths.dtype) * IMPOSSIBLE)

    def _newton(self, table: Tensor, lacking: Tensor, sweep: Sweep) -> Tensor:
        """Finds the least solution by Newton's method, starting from no trees.

        After a step, what still lacks is the quadratic term of that step, so nothing is subtracted
        (Esparza, Kiefer and Luttenberger 2010).
        """
        nothing = torch.full_like(table, IMPOSSIBLE)
        total = nothing.index_select(0, self.parents)
        rounding = math.log(_NEGLIGIBLE * torch.finfo(table.dtype).eps)
        table = table.index_copy(0, self.parents, total)
        for _ in range(_NEWTON_STEPS + self.size):
            step = _through(self._closure(table, sweep), lacking)
            total = bounded(torch.logaddexp(total, step))
            table = table.index_copy(0, self.parents, total)
            squares = self._harmony(nothing.index_copy(0, self.parents, step), sweep)
            lacking = pool(squares[self.twofold], self.group[self.twofold], self.size)[0]
            # Going on at a double root, rounding would carry the steps past it.
            done = ((lacking < total + rounding) | ~is_finite(lacking)).all(0)
            endless = lacking > ENDLESS / 2
            if can_look_at(done) and done.all() and not (endless & (total < ENDLESS / 2)).any():
                break
            lacking = lacking.masked_fill(done & ~endless, IMPOSSIBLE)
        return table

    def _correction(self, table: Tensor, entering: Tensor, sweep: Sweep) -> Tensor:
        """Gives what makes `_newton`'s totals exactly 1, where the rules' probabilities say so.

        At a double root `_newton` gets half of the digits, and each cycle above would halve them
        again. Probabilities have one only at 1. The test is that of `grammar/totals.py`.
        """
        total = table.detach().index_select(0, self.parents)
        is_near = total.abs() < _NEAR_ONE
        if can_look_at(is_near) and not is_near.any():
            return torch.zeros_like(total)
        rounding, at_one = (
            _ROUNDING * torch.finfo(table.dtype).eps,
            table.index_fill(0, self.parents, 0),
        )
        weights = torch.cat([entering, self._harmony(at_one, sweep)[self.size :]])
        sums_to_one = pool(weights, self.group, self.size)[0].abs() < rounding
        fades = (self._closure(at_one, sweep, rounding) < ENDLESS / 2).all(0)
        return torch.where((is_near & sums_to_one & fades).all(0), -total, 0)


def _through(closure: Tensor, entering: Tensor) -> Tensor:
    return bounded((closure + entering).logsumexp(1))


def _any_number_of(loops: Tensor) -> Tensor:
    """Gives log (1 + p + p^2 + ...) for log p."""
    fades = loops < 0
    return torch.where(fades, -(-torch.where(fades, loops, -1).expm1()).log(), ENDLESS)


def _ratio(part: Tensor, whole: Tensor) -> Tensor:
    return torch.where(is_finite(whole), part - whole, IMPOSSIBLE).exp()
