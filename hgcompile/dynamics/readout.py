"""Reading a parse off the activations. It follows the most active units and never searches."""

import heapq

import numpy as np

from hgcompile.dynamics.wiring import NO_SLOT, Wiring
from hgcompile.harmony.constraints import Floats

# The unit that supplies each slot of a parse.
Choice = dict[int, int]


def read_out(wiring: Wiring, activations: Floats) -> Choice | None:
    """Go down from the root. A split is never taken back: None if the way leads to a dead end."""
    choice: Choice = {}
    pending = [wiring.root] if wiring.demand[wiring.root] else []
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
    """The units from a slot down to a split or a leaf, lowest first; none if they give out.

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
    """A slot's active units, most active first, each after its activation's negative."""
    suppliers = wiring.units.supplying(slot)
    active = suppliers.start + np.flatnonzero(activations[suppliers])
    return sorted(zip((-activations[active]).tolist(), active.tolist(), strict=True))
