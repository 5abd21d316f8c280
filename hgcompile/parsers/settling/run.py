"""A run steps a network, and looks now and then whether it has an answer."""

import heapq
import math
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from hgcompile.harmony.mismatch import NO_SLOT
from hgcompile.parsers.settling.descent import Descent, PrimalDual
from hgcompile.parsers.settling.wiring import Wiring
from hgcompile.support.arrays import Floats

# A choice gives each slot of a parse the unit that supplies it.
Choice = dict[int, int]


def read_out(wiring: Wiring, activations: Floats) -> Choice | None:
    """Follows the most active units down from the root, and gives None at the first dead end."""
    choice: Choice = {}
    pending = [wiring.root] if wiring.target[wiring.root] else []
    while pending:
        slot = pending.pop()
        if slot in wiring.leaves:
            continue
        chain = _chain_from(wiring, activations, slot)
        if not chain:
            return None
        choice.update((int(wiring.units.supplies[unit]), unit) for unit in chain)
        needs = int(wiring.units.second[chain[0]]), int(wiring.units.first[chain[0]])
        pending += [need for need in needs if need != NO_SLOT]
    return choice


def _chain_from(wiring: Wiring, activations: Floats, top: int) -> list[int]:
    """Finds the units from a slot down to a split or a leaf, lowest first, or none if they end.

    Rules with one child can pass activation round a cycle, so each slot on the way is entered
    once, by the most active of the units met so far.
    """
    units = wiring.units
    entered_by: dict[int, int] = {}
    met = _active_suppliers(wiring, activations, top)
    while met:
        _, unit = heapq.heappop(met)
        child = int(units.first[unit])
        if units.second[unit] != NO_SLOT or child == NO_SLOT or child in wiring.leaves:
            chain = [unit]
            while (slot := int(units.supplies[chain[-1]])) != top:
                chain.append(entered_by[slot])
            return chain
        if child != top and child not in entered_by:
            entered_by[child] = unit
            if not (suppliers := _active_suppliers(wiring, activations, child)):
                break
            for supplier in suppliers:
                heapq.heappush(met, supplier)
    return []


def _active_suppliers(wiring: Wiring, activations: Floats, slot: int) -> list[tuple[float, int]]:
    """Lists a slot's active units, most active first, as pairs (-activation, unit) for a heap."""
    suppliers = wiring.supplying(slot)
    active = suppliers.start + np.flatnonzero(activations[suppliers])
    return sorted(zip((-activations[active]).tolist(), active.tolist(), strict=True))


Status = Literal["grammatical", "ungrammatical", "undecided"]
# An observer is called with the energy and the activations, at the start and after each step.
Observer = Callable[[float, Floats], None]

STEP_LIMIT = 20_000
_STEPS_BETWEEN_LOOKS = 10


class Run:
    """A run settles a network in at most `step_limit` steps.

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
        # The costs began to count at this step, if they did.
        self.priced_from: int | None = None
        descent = Descent(wiring)
        self._observe(descent)
        self.status = self._decide(descent)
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
        """Improves the choice, and tells whether it has proved that none is cheaper."""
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
        """Steps the dynamics up to the limit, and pauses whenever it is time to look at them."""
        while self.steps < self._step_limit:
            dynamics.step()
            self.steps += 1
            self._observe(dynamics)
            if self.steps % _STEPS_BETWEEN_LOOKS == 0 or self.steps == self._step_limit:
                yield

    def _observe(self, dynamics: Descent | PrimalDual) -> None:
        if self._observer:
            self._observer(self._wiring.energy(dynamics.activations), dynamics.activations)


def _cost_of(choice: Choice, cost: Floats) -> float:
    return math.fsum(cost[list(choice.values())])
