"""Each sweep goes through stages of units. Tables have the shape (rows, positions, batch).

Going up, a unit's harmony is its weight plus its span's score plus its children's harmonies, and a
slot pools its units. Going down, a slot's need is shared among its units as the pooling was.
Harmonies are in units of the temperature; at 0 a stage is `hard`, and its first best unit wins.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hgcompile.grammar.model import NONE
from hgcompile.support.arrays import Longs, Records

# These stand for the two infinities, whose sums and gradients would not be numbers. No tree
# outweighs endless trees, since a part that is missing makes the whole impossible.
IMPOSSIBLE, ENDLESS = -1e30, 1e20


def bounded(harmony: Tensor) -> Tensor:
    return harmony.clamp(IMPOSSIBLE, ENDLESS)


def is_finite(harmony: Tensor) -> Tensor:
    return harmony.abs() < ENDLESS / 2


def scaled(harmony: Tensor, temperature: float) -> Tensor:
    return torch.where(harmony < IMPOSSIBLE / 2, IMPOSSIBLE, bounded(harmony / temperature))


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

    `weights` ends with a 0 for the units that only carry, and this width's `span_scores` with a 0
    for those without a label. `empties` is the table of width 0, and None while that is being
    filled. Without span scores a cycle has the same closure at every width, so it is kept.
    """

    weights: Tensor
    hard: bool
    closures: dict[int, Tensor]
    empties: Tensor | None = None
    span_scores: Tensor | None = None


class StageUnits(torch.nn.Module):
    """A stage's `up` gives harmonies and each unit's share, from which `down` gives activations."""

    parents: Tensor
    group: Tensor
    parent: Tensor
    first: Tensor
    second: Tensor
    filler: Tensor
    split: Tensor
    label: Tensor

    def __init__(self, units: Records, labels: Longs) -> None:
        """`labels` has each filler's row of the span scores, and then that of a carrying unit."""
        super().__init__()
        parents, firsts, group = np.unique(units["parent"], return_index=True, return_inverse=True)
        columns = {name: units[name] for name in ("parent", "first", "second", "split")}
        filler = np.where(units["filler"] == NONE, len(labels) - 1, units["filler"])
        label = labels[filler[firsts] if isinstance(self, Splits) else filler]
        register(self, parents=parents, group=group, filler=filler, label=label, **columns)

    def _scored(self, harmony: Tensor, sweep: Sweep) -> Tensor:
        if sweep.span_scores is None:
            return harmony
        return bounded(harmony + sweep.span_scores.index_select(0, self.label))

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
    """These units join two narrower spans. They are many, so a span's score is added by parent."""

    def up(self, lefts: Tensor, rights: Tensor, sweep: Sweep) -> tuple[Tensor, Tensor]:
        """Gives the harmonies of the parents alone, and each unit's share of its parent's."""
        harmony = lefts.index_select(0, self.first) + self._beside_first(rights, sweep)
        pooled, share = self._pool(harmony, sweep.hard)
        return self._scored(pooled, sweep), share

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
        harmony = table.index_select(0, self.first) + self._beside_first(seconds, sweep)
        return self._scored(harmony, sweep)
