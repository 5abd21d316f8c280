"""The dynamics run on a mismatch with a root and leaves. A bound on costs gives their proofs."""

import math
from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from hgcompile.errors import LimitError
from hgcompile.harmony.mismatch import NO_SLOT, Mismatch, Units
from hgcompile.support import limits
from hgcompile.support.arrays import Floats
from hgcompile.support.jit import kernel


@dataclass(frozen=True, eq=False, kw_only=True)
class Wiring(Mismatch):
    """The target is 1 at the `root` slot, and -1 at those `leaves` that the input clamps.

    Units are in the order of the slots that they supply. One that needs a single slot has it as
    `first`.
    """

    root: int
    leaves: Container[int] = ()

    def supplying(self, slot: int) -> slice:
        bounds = self.units.supplies.searchsorted(np.array([slot, slot + 1], np.uint32))
        return slice(*bounds.tolist())

    def mismatch_weights(self) -> Floats:
        """Weighs each slot by 1 / (the units that touch it), so that no crowded slot dominates."""
        touching = sum(np.bincount(slots, minlength=len(self.target)) for slots in self.units)
        weight: Floats = 1 / np.maximum(touching, 1)
        weight[NO_SLOT] = 0
        return weight


def refuse_if_large(units: int, slots: int, subject: str, advice: str = "") -> None:
    if units + slots > limits.SETTLING_NETWORK_SIZE:
        raise LimitError(
            f"the network for {subject} has {units:,} units and {slots:,} slots, and the "
            f"limit is {limits.SETTLING_NETWORK_SIZE:,} in all{advice}"
        )


def cost_bound(wiring: Wiring, cost: Floats | None, prices: Floats) -> float:
    """Gives a cost that no parse is below, for any prices y on the slots.

    A parse x has C x = demand, so cost.x = (cost + C'y).x - demand.y. With its unit cycles cut
    out it has at most one unit a slot, so each slot adds at least min(0, its least cost + C'y).
    """
    clamped = np.flatnonzero(wiring.target)
    paid = math.fsum(wiring.target[clamped] * prices[clamped])
    return _least_gains(wiring.units, cost, prices) - paid


@kernel
def _least_gains(units: Units, cost: Floats | None, prices: Floats) -> float:
    """Sums, over the slots, min(0, min over the slot's units of cost + C'y)."""
    supplies, first, second = units
    total, least = 0.0, 0.0
    for unit in range(len(supplies)):
        if unit and supplies[unit] != supplies[unit - 1]:
            total, least = total + least, 0.0
        slope = prices[supplies[unit]] - prices[first[unit]] - prices[second[unit]]
        least = min(least, slope if cost is None else slope + cost[unit])
    return total + least
