"""The one inequality behind both proofs: that there is no parse, and that none is cheaper."""

import math

import numpy as np

from hgcompile.dynamics.wiring import Units, Wiring
from hgcompile.harmony.constraints import Floats
from hgcompile.support.jit import kernel


def cost_bound(wiring: Wiring, cost: Floats | None, prices: Floats) -> float:
    """A cost that no parse is below, whatever the prices y on the slots.

    A parse x has C x = demand, so cost.x = (cost + C'y).x - demand.y. With its unit cycles cut
    out it has at most one unit a slot, so each slot adds at least min(0, its least cost + C'y).
    """
    clamped = np.flatnonzero(wiring.demand)
    paid = math.fsum(wiring.demand[clamped] * prices[clamped])
    return _least_gains(wiring.units, cost, prices) - paid


@kernel
def _least_gains(units: Units, cost: Floats | None, prices: Floats) -> float:
    """The sum over slots of min(0, min over the slot's units of cost + C'y)."""
    supplies, first, second = units
    total, least = 0.0, 0.0
    for unit in range(len(supplies)):
        if unit and supplies[unit] != supplies[unit - 1]:
            total, least = total + least, 0.0
        slope = prices[supplies[unit]] - prices[first[unit]] - prices[second[unit]]
        least = min(least, slope if cost is None else slope + cost[unit])
    return total + least
