"""One run of a network: step it, and look now and then whether it has an answer."""

import math
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from hgcompile.dynamics.descent import Descent
from hgcompile.dynamics.primal_dual import PrimalDual
from hgcompile.dynamics.readout import Choice, read_out
from hgcompile.dynamics.wiring import Wiring
from hgcompile.harmony.constraints import Floats

Status = Literal["grammatical", "ungrammatical", "undecided"]
# Called with the energy and the activations, at the start and after each step.
Observer = Callable[[float, Floats], None]

STEP_LIMIT = 20_000
_STEPS_BETWEEN_LOOKS = 10


class Run:
    """Settles a network in at most `step_limit` steps.

    With a `cost` for each unit it goes on until its choice is `optimal`: until no other can be
    cheaper by more than the `tolerance`.
    """

    def __init__(
        self,
        wiring: Wiring,
        cost: Floats | None,
        tolerance: float,
        step_limit: int,
        observer: Observer | None = None,
    ) -> None:
        self._wiring, self._step_limit, self._observer = wiring, step_limit, observer
        self.steps = 0
        self.choice: Choice = {}
        # The step at which the costs began to count, if they did.
        self.priced_from: int | None = None
        descent = Descent(wiring)
        self._observe(descent)
        self.status = self._decide(descent)
        self.energy = descent.energy
        self.optimal = False
        if cost is not None and self.status == "grammatical":
            self.optimal = self._find_cheapest(cost, tolerance, descent)

    def _decide(self, descent: Descent) -> Status:
        for _ in self._looks(descent):
            if (choice := read_out(self._wiring, descent.activations)) is not None:
                self.choice = choice
                return "grammatical"
            if descent.proves_no_parse():
                return "ungrammatical"
        return "undecided"

    def _find_cheapest(self, cost: Floats, tolerance: float, descent: Descent) -> bool:
        """Improve the choice. The result is whether none is cheaper."""
        self.priced_from = self.steps
        if _cost_of(self.choice, cost) == math.inf:
            # Prices would climb for ever if every parse needed a rule of probability 0.
            descent = Descent(self._wiring, bar=np.where(cost == math.inf, cost, 0))
            if (status := self._decide(descent)) != "grammatical":
                return status == "ungrammatical"
        dynamics = PrimalDual(self._wiring, cost, descent.activations)
        for _ in self._looks(dynamics):
            choice = read_out(self._wiring, dynamics.activations)
            if choice is not None and _cost_of(choice, cost) < _cost_of(self.choice, cost):
                self.choice = choice
            if _cost_of(self.choice, cost) - dynamics.cost_bound() <= tolerance:
                return True
        return False

    def _looks(self, dynamics: Descent | PrimalDual) -> Iterator[None]:
        """Step the dynamics up to the limit, and pause whenever it is time to look at them."""
        while self.steps < self._step_limit:
            dynamics.step()
            self.steps += 1
            self._observe(dynamics)
            if self.steps % _STEPS_BETWEEN_LOOKS == 0 or self.steps == self._step_limit:
                yield

    def _observe(self, dynamics: Descent | PrimalDual) -> None:
        if self._observer:
            self._observer(dynamics.energy, dynamics.activations)


def _cost_of(choice: Choice, cost: Floats) -> float:
    return math.fsum(cost[list(choice.values())])
