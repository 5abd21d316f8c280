"""Reading a parse off the activations. It follows the most active units and never searches."""

import heapq

import numpy as np

from hgcompile.harmony.constraints import Floats
from hgcompile.parsing.settling.slots import NO_SLOT
from hgcompile.parsing.settling.units import Layout

# The unit that supplies each slot of a parse.
Choice = dict[int, int]


def read_out(layout: Layout, activations: Floats) -> Choice | None:
    """Go down from the root. A split is never taken back: None if the way leads to a dead end."""
    choice: Choice = {}
    pending = [layout.root] if layout.demand[layout.root] else []
    while pending:
        slot = pending.pop()
        if slot in layout.leaves:
            continue
        chain = _chain_through_span(layout, activations, slot)
        if not chain:
            return None
        choice.update((int(layout.units.supplies[unit]), unit) for unit in chain)
        needs = int(layout.units.second[chain[0]]), int(layout.units.first[chain[0]])
        pending += [need for need in needs if need != NO_SLOT]
    return choice


def _chain_through_span(layout: Layout, activations: Floats, top: int) -> list[int]:
    """The units from a slot down to a split or a word, lowest first; none if they give out.

    Rules with one child can pass activation round a cycle, so each slot of the span is entered
    once, by the most active of the units met so far.
    """
    units = layout.units
    entered_by: dict[int, int] = {}
    met = _active_suppliers(layout, activations, top)
    while met:
        _, unit = heapq.heappop(met)
        child = int(units.first[unit])
        if units.second[unit] != NO_SLOT or child in layout.leaves:
            chain = [unit]
            while (slot := int(units.supplies[chain[-1]])) != top:
                chain.append(entered_by[slot])
            return chain
        if child != top and child not in entered_by:
            entered_by[child] = unit
            if not (suppliers := _active_suppliers(layout, activations, child)):
                break
            for supplier in suppliers:
                heapq.heappush(met, supplier)
    return []


def _active_suppliers(layout: Layout, activations: Floats, slot: int) -> list[tuple[float, int]]:
    """A slot's active units, most active first, each after its activation's negative."""
    suppliers = layout.units.supplying(slot)
    active = suppliers.start + np.flatnonzero(activations[suppliers])
    return sorted(zip((-activations[active]).tolist(), active.tolist(), strict=True))
