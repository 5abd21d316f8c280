"""A network has two dynamics: `Descent` lowers the energy, and `PrimalDual` lowers the cost."""

import math

import numpy as np

from hgcompile.harmony.mismatch import NO_SLOT, Units
from hgcompile.parsers.settling.wiring import Wiring, cost_bound
from hgcompile.support.arrays import Floats
from hgcompile.support.jit import kernel

# A bound proves something above this margin, which is far above its rounding error and far below
# the bounds that sentences reach.
_PROOF_MARGIN = 1e-9


class Descent:
    """This runs Nesterov's method on the sum of weight x mismatch^2, from all units at 0.

    A mismatch's weight is 1 / (the units that touch it). A unit's safe step, 1 / (|C|' weight |C|
    1), is then 1 / (the slots that it touches). Momentum restarts when it points uphill.
    """

    def __init__(self, wiring: Wiring, bar: Floats | None = None) -> None:
        """`bar` is infinite for each unit that is to stay off, and 0 for the others."""
        self._wiring, self._bar = wiring, bar
        self._weight = wiring.mismatch_weights()
        self.activations = np.zeros(len(wiring.units.supplies))
        self._earlier_activations = self.activations.copy()
        self._mismatch, self._earlier_mismatch = -wiring.target, -wiring.target
        self._force = np.zeros_like(self._weight)
        self._run = 0

    def step(self) -> None:
        momentum = self._run / (self._run + 3)
        _look_ahead(self._mismatch, self._earlier_mismatch, momentum, self._weight, self._force)
        self.activations, self._earlier_activations = self._earlier_activations, self.activations
        self._mismatch, self._earlier_mismatch = self._earlier_mismatch, self._mismatch
        np.negative(self._wiring.target, out=self._mismatch)
        uphill = _descend(
            self._wiring.units,
            self._bar,
            self._force,
            momentum,
            self._earlier_activations,
            self.activations,
            self._mismatch,
        )
        self._run = 0 if uphill > 0 else self._run + 1

    def proves_no_parse(self) -> bool:
        """With no costs every parse would cost 0, so a bound above 0 shows that there is none."""
        return cost_bound(self._wiring, self._bar, self._weight * self._mismatch) > _PROOF_MARGIN


@kernel
def _look_ahead(
    mismatch: Floats, earlier: Floats, momentum: float, weight: Floats, force: Floats
) -> None:
    """Sets force = weight x the mismatch at the point to which momentum carries the units."""
    for slot in range(len(force)):
        force[slot] = weight[slot] * (mismatch[slot] + momentum * (mismatch[slot] - earlier[slot]))


@kernel
def _descend(
    units: Units,
    bar: Floats | None,
    force: Floats,
    momentum: float,
    now: Floats,
    then: Floats,
    mismatch: Floats,
) -> float:
    """Sets x' = max(0, x + momentum (x - the x before) - step C'force), and mismatch += C x'.

    `now` is x. `then` comes as the x before and leaves as x'. The result is positive if the move
    from x to x' went uphill.
    """
    supplies, first, second = units
    uphill = 0.0
    for unit in range(len(supplies)):
        slope = force[supplies[unit]] - force[first[unit]] - force[second[unit]]
        if bar is not None:
            slope += bar[unit]
        ahead = now[unit] + momentum * (now[unit] - then[unit])
        touches = 1.0 + (first[unit] != NO_SLOT) + (second[unit] != NO_SLOT)
        then[unit] = moved = max(0.0, ahead - slope / touches)
        uphill += touches * (ahead - moved) * (moved - now[unit])
        if moved:
            mismatch[supplies[unit]] += moved
            mismatch[first[unit]] -= moved
            mismatch[second[unit]] -= moved
    return uphill


# A run ends when the moves have shrunk by this much, or it has taken this share of all steps.
_ENOUGH_DECAY = 0.2
_LONGEST_SHARE = 0.36
_SHORTEST_RUN = 20
_FIRST_BALANCE = 3.0
_NO_DISTANCE = 1e-9
# A unit's move counts about twice, since it moves up to three mismatches.
_UNIT_SCALE = 2


class PrimalDual:
    """This finds the likeliest parse, by minimising cost.x where C x = demand and 0 <= x <= 1.

    Units descend on cost + C'prices, and each price climbs with its slot's mismatch. Alone the
    two would circle the solution, so both are drawn back to an anchor, where the run began, by a
    pull that fades (Halpern's iteration). `balance` is how much faster prices move than units.
    """

    _price_anchor: Floats
    _price_state: Floats

    def __init__(self, wiring: Wiring, cost: Floats, activations: Floats) -> None:
        self._wiring, self._cost = wiring, cost
        self._weight, self._balance = wiring.mismatch_weights(), _FIRST_BALANCE
        self.activations, self._prices = activations.copy(), np.zeros_like(self._weight)
        self._steps, self._first_move = 0, 0.0
        self._anchor()

    def cost_bound(self) -> float:
        return cost_bound(self._wiring, self._cost, self._prices)

    def step(self) -> None:
        move = self._move(pull=1 / (self._run + 2))
        if not self._run:
            self._first_move = move
        self._steps += 1
        self._run += 1
        overdue = self._run >= max(_LONGEST_SHARE * self._steps, _SHORTEST_RUN)
        if overdue or move < _ENOUGH_DECAY * self._first_move:
            self._rebalance()
            self._anchor()

    def _move(self, pull: float) -> float:
        """Moves the units and then the prices, and gives the length of the move."""
        mismatch = -self._wiring.target
        unit_move = _move_units(
            self._wiring.units,
            self._cost,
            self._price_state,
            1 / self._balance,
            pull,
            self._unit_anchor,
            self._unit_state,
            self.activations,
            mismatch,
        )
        rise = self._balance * self._weight * mismatch
        self._prices = self._price_state + rise
        self._price_state = (1 - pull) * (self._prices + rise) + pull * self._price_anchor
        return math.sqrt(self._balance * unit_move + rise @ mismatch)

    def _rebalance(self) -> None:
        """Goes halfway to the balance at which this run's units and prices went equally far."""
        by_units = _UNIT_SCALE * np.linalg.norm(self.activations - self._unit_anchor)
        real = self._weight > 0
        rises = (self._prices - self._price_anchor)[real]
        by_prices = np.linalg.norm(rises / np.sqrt(self._weight[real]))
        if min(by_units, by_prices) > _NO_DISTANCE:
            self._balance = math.sqrt(self._balance * by_prices / by_units)

    def _anchor(self) -> None:
        self._unit_anchor, self._unit_state = self.activations.copy(), self.activations.copy()
        self._price_anchor = self._price_state = self._prices
        self._run = 0


@kernel
def _move_units(
    units: Units,
    cost: Floats,
    prices: Floats,
    rate: float,
    pull: float,
    anchor: Floats,
    state: Floats,
    activations: Floats,
    mismatch: Floats,
) -> float:
    """Sets x = state - rate step (cost + C'prices), within 0 and 1, and ahead = 2 x - state.

    Then state = (1 - pull) ahead + pull anchor, and mismatch += C ahead. The result is the squared
    length of x - state.
    """
    supplies, first, second = units
    distance = 0.0
    for unit in range(len(supplies)):
        slope = cost[unit] + prices[supplies[unit]] - prices[first[unit]] - prices[second[unit]]
        touches = 1.0 + (first[unit] != NO_SLOT) + (second[unit] != NO_SLOT)
        activations[unit] = moved = min(max(state[unit] - rate * slope / touches, 0.0), 1.0)
        distance += touches * (moved - state[unit]) ** 2
        ahead = 2 * moved - state[unit]
        state[unit] = (1 - pull) * ahead + pull * anchor[unit]
        if ahead:
            mismatch[supplies[unit]] += ahead
            mismatch[first[unit]] -= ahead
            mismatch[second[unit]] -= ahead
    return distance
