"""Each sweep goes through stages of units. Tables have the shape (rows, positions, batch).

Going up, a unit's harmony is its weight plus its children's, and a slot pools its units. Going
down, a slot's need is shared among its units as the pooling was. Harmonies are in units of the
temperature; at temperature 0 a stage is `hard`, and the first best unit takes all.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hgcompile.grammar.model import NONE
from hgcompile.support.arrays import Records

# These stand for the two infinities, whose sums and gradients would not be numbers. No tree
# outweighs endless trees, since a part that is missing makes the whole impossible.
IMPOSSIBLE, ENDLESS = -1e30, 1e20
# A change of fewer than this many rounding errors counts as none.
_NEGLIGIBLE = 64
# Newton's method gains a bit a step at worst, and then has only half of the bits to gain.
_NEWTON_STEPS = 30


def bounded(harmony: Tensor) -> Tensor:
    return harmony.clamp(IMPOSSIBLE, ENDLESS)


def is_finite(harmony: Tensor) -> Tensor:
    return harmony.abs() < ENDLESS / 2


def can_look_at(tensor: Tensor) -> bool:
    """Tells whether code may branch on a tensor, which it may not in an export or without data."""
    return not (torch.compiler.is_compiling() or tensor.is_meta)


def register(module: torch.nn.Module, **indices: object) -> None:
    """Adds indices as buffers that follow the module to any device, but not into its state_dict."""
    for name, array in indices.items():
        module.register_buffer(name, torch.tensor(np.array(array, np.int64)), persistent=False)


def zeros(rows: int, like: Tensor) -> Tensor:
    return like.new_zeros(rows, *like.shape[1:])


def highest(values: Tensor, group: Tensor, groups: int, floor: float) -> Tensor:
    lowest = values.new_full((groups, *values.shape[1:]), floor)
    return lowest.scatter_reduce(0, group.view(-1, 1, 1).expand_as(values), values, "amax")


def pool(harmony: Tensor, group: Tensor, groups: int) -> tuple[Tensor, Tensor]:
    """Gives each group's logsumexp, and each member's softmax."""
    top = highest(harmony.detach(), group, groups, IMPOSSIBLE)
    weights = (harmony - top.index_select(0, group)).exp()
    totals = zeros(groups, weights).index_add(0, group, weights)
    # A lone member's total is exactly 1, and `clamp` need not pass a gradient at its bound.
    totals = torch.where(totals < 1, 1, totals)
    return bounded(top + totals.log()), weights / totals.index_select(0, group)


class Sweep(NamedTuple):
    """All the stages of one pass share these values.

    `weights` ends with a 0 for the units that only carry. `empties` is the table of width 0, and
    None while that is being filled. A cycle has the same closure at every width, so it is kept.
    """

    weights: Tensor
    hard: bool
    empties: Tensor | None
    closures: dict[int, Tensor]


class StageUnits(torch.nn.Module):
    """A stage's `up` gives harmonies and each unit's share, from which `down` gives activations."""

    parents: Tensor
    group: Tensor
    parent: Tensor
    first: Tensor
    second: Tensor
    filler: Tensor
    split: Tensor

    def __init__(self, units: Records, fillers: int) -> None:
        super().__init__()
        parents, group = np.unique(units["parent"], return_inverse=True)
        columns = {name: units[name] for name in ("parent", "first", "second", "split")}
        filler = np.where(units["filler"] == NONE, fillers, units["filler"])
        register(self, parents=parents, group=group, filler=filler, **columns)

    def _beside_first(self, seconds: Tensor, sweep: Sweep) -> Tensor:
        return seconds.index_select(0, self.second) + sweep.weights.index_select(0, self.filler)

    def _pool(self, harmony: Tensor, hard: bool) -> tuple[Tensor, Tensor]:
        if hard:
            return self._first_best(harmony, harmony.detach())
        return pool(harmony, self.group, len(self.parents))

    def _first_best(self, harmony: Tensor, ranking: Tensor) -> tuple[Tensor, Tensor]:
        groups, count = len(self.parents), len(self.group)
        top = highest(ranking, self.group, groups, -math.inf).index_select(0, self.group)
        number = torch.ones_like(self.group).cumsum(0).view(-1, 1, 1) - 1
        first = -highest(torch.where(ranking < top, -count, -number), self.group, groups, -count)
        return bounded(harmony.gather(0, first)), first.index_select(0, self.group) == number


class Splits(StageUnits):
    """These units join two narrower spans."""

    def up(self, lefts: Tensor, rights: Tensor, sweep: Sweep) -> tuple[Tensor, Tensor]:
        """Gives the harmonies of the parents alone, and each unit's share of its parent's."""
        harmony = lefts.index_select(0, self.first) + self._beside_first(rights, sweep)
        return self._pool(harmony, sweep.hard)

    def down(self, need: Tensor, share: Tensor) -> Tensor:
        return need.index_select(0, self.parent) * share


class Links(StageUnits):
    """These units have a first child on their own span. A second child has no words."""

    def up(self, table: Tensor, sweep: Sweep) -> tuple[Tensor, list[Tensor]]:
        pooled, share = self._pool(self._harmony(table, sweep), sweep.hard)
        return table.index_copy(0, self.parents, pooled), [share]

    def down(self, need: Tensor, shares: list[Tensor], sweep: Sweep) -> tuple[Tensor, Tensor]:
        """Gives the need that is passed on within this table, and the activations."""
        activations = need.index_select(0, self.parent) * shares[0]
        need = need.index_fill(0, self.parents, 0).index_add(0, self.first, activations)
        if sweep.empties is None:
            need = need.index_add(0, self.second, activations)
        return need, activations

    def _harmony(self, table: Tensor, sweep: Sweep) -> Tensor:
        seconds = table if sweep.empties is None else sweep.empties
        return table.index_select(0, self.first) + self._beside_first(seconds, sweep)


class Cycle(Links):
    """These links join categories that need each other. The first ones carry what came from below.

    Trees may go round any number of times, so their sum is solved for, and not unrolled. At
    temperature 0 no best tree goes round, so one round for each member is enough.
    """

    cell: Tensor
    twofold: Tensor
    second_cell: Tensor
    identity: Tensor

    def __init__(self, units: Records, fillers: int, wordless: bool) -> None:
        super().__init__(units, fillers)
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
            closures = {} if sweep.empties is None else sweep.closures
            if self.key not in closures:
                closures[self.key] = self._closure(table, sweep)
            closure = closures[self.key]
            table = table.index_copy(0, self.parents, _through(closure, entering))
        total = table.index_select(0, self.parents)
        harmony = torch.cat([entering, self._harmony(table, sweep)[self.size :]])
        visits = _ratio(closure + total, total.unsqueeze(1))
        return table, [visits, _ratio(harmony, total.index_select(0, self.group))]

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

    def _closure(self, table: Tensor, sweep: Sweep) -> Tensor:
        """Gives log (I - J)^-1, where J[A, B] is what A gains for each tree of B (Lehmann 1977)."""
        seconds = table if sweep.empties is None else sweep.empties
        slopes, cells = self._beside_first(seconds, sweep)[self.size :], self.cell
        if len(self.twofold):
            beside_second = table[self.first] + sweep.weights[self.filler]
            slopes = torch.cat([slopes, beside_second[self.twofold]])
            cells = torch.cat([cells, self.second_cell])
        paths = pool(slopes, cells, self.size**2)[0].view(self.size, self.size, 1, 1)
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
            done = ((lacking < total + rounding) | ~is_finite(lacking)).all()
            endless = lacking > ENDLESS / 2
            if can_look_at(done) and done and not (endless & (total < ENDLESS / 2)).any():
                break
            lacking = lacking.masked_fill(done & ~endless, IMPOSSIBLE)
        return table


def _through(closure: Tensor, entering: Tensor) -> Tensor:
    return bounded((closure + entering).logsumexp(1))


def _any_number_of(loops: Tensor) -> Tensor:
    """Gives log (1 + p + p^2 + ...) for log p."""
    fades = loops < 0
    return torch.where(fades, -(-torch.where(fades, loops, -1).expm1()).log(), ENDLESS)


def _ratio(part: Tensor, whole: Tensor) -> Tensor:
    return torch.where(is_finite(whole), part - whole, IMPOSSIBLE).exp()
