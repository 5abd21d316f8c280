"""The dynamics that lower the energy: rectified units follow the gradient, with momentum."""

import numpy as np

from hgcompile.dynamics.bound import cost_bound
from hgcompile.dynamics.wiring import NO_SLOT, Units, Wiring, energy_of
from hgcompile.harmony.constraints import Floats
from hgcompile.support.jit import kernel

# Far above the rounding error of a bound, and far below the bounds that sentences reach.
_PROOF_MARGIN = 1e-9


class Descent:
    """Nesterov's method on the sum of weight x mismatch^2, from all units at 0.

    A mismatch's weight is 1 / (the units that touch it). A unit's safe step, 1 / (|C|' weight |C|
    1), is then 1 / (the slots that it touches). Momentum restarts when it points uphill.
    """

    def __init__(self, wiring: Wiring, bar: Floats | None = None) -> None:
        """`bar` is infinite for each unit that is to stay off, and 0 for the others."""
        self._wiring, self._bar = wiring, bar
        self._weight = wiring.mismatch_weights()
        self.activations = np.zeros(len(wiring.units.supplies))
        self._earlier_activations = self.activations.copy()
        self._mismatch, self._earlier_mismatch = -wiring.demand, -wiring.demand
        self._force = np.zeros_like(self._weight)
        self._run = 0

    @property
    def energy(self) -> float:
        return energy_of(self._mismatch)

    def step(self) -> None:
        momentum = self._run / (self._run + 3)
        _look_ahead(self._mismatch, self._earlier_mismatch, momentum, self._weight, self._force)
        self.activations, self._earlier_activations = self._earlier_activations, self.activations
        self._mismatch, self._earlier_mismatch = self._earlier_mismatch, self._mismatch
        np.negative(self._wiring.demand, out=self._mismatch)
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
    """force = weight x the mismatch at the point to which momentum carries the units."""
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
    """x' = max(0, x + momentum (x - the x before) - step C'force), and mismatch += C x'.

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
