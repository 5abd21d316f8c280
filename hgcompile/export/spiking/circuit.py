"""What the neurons must compute, worked out from the grammar.

    x = step(unbinding @ a)                   one detector for each filler at each position
    E = sum of step(wiring @ x + offset)      one unit for each way that a slot can mismatch

A slot is a category at a position. With at most one filler a position, its supply less its need is
-1, 0 or 1, so the squared mismatch is one step for a stray plus one for a missing constituent.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from hgcompile.artifact import Artifact
from hgcompile.binding.hrr import Holographic
from hgcompile.errors import HgcompileError
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints, Floats
from hgcompile.harmony.structure import position_count, show_position
from hgcompile.harmony.weights import unit_count

NEURONS_A_UNIT = 8


@dataclass(frozen=True, eq=False)
class Mismatches:
    """`wiring` has shape (mismatches, constituents), in the order of the local tensor product."""

    wiring: Any
    offset: Floats
    names: list[str]


def holographic(artifact: Artifact) -> Holographic:
    if not isinstance(artifact.binding, Holographic):
        raise HgcompileError('a spiking network takes HRR vectors: compile with binding="hrr"')
    return artifact.binding


def count_neurons(artifact: Artifact) -> int:
    """How many neurons `to_nengo` would use, found without making any."""
    holographic(artifact)
    return neurons_at(artifact.constraints, artifact.options.depth)


def neurons_at(constraints: Constraints, depth: int) -> int:
    detectors = unit_count(constraints, depth)
    supplied, left, right = (
        len(set(rows.tolist()) - {NONE})
        for rows in (constraints.category, constraints.need_left, constraints.need_right)
    )
    # The root's need for the start category is the one that no filler makes.
    mismatches = position_count(depth) * (supplied + left + right) + 1
    return NEURONS_A_UNIT * (detectors + mismatches)


def to_mismatches(constraints: Constraints, depth: int) -> Mismatches:
    supplies, need_left, need_right = constraints.matrices
    count, categories = position_count(depth), len(constraints.symbols)

    def at_slots(matrix: Any, step: int, shift: int) -> Any:
        """Put each position p's block at position step p + shift, both counted from 0."""
        positions = np.arange(count)
        moves = (np.ones(count), (step * positions + shift, positions))
        return sparse.kron(sparse.csr_array(moves, (2 * count + 1, count)), matrix, format="csr")

    supply, need = at_slots(supplies, 1, 0), at_slots(need_left, 2, 1) + at_slots(need_right, 2, 2)
    start = np.zeros(supply.shape[0])
    start[constraints.start] = 1
    strays, missing = np.flatnonzero(supply.sum(1)), np.flatnonzero(need.sum(1) + start)
    balance = supply - need
    wiring = sparse.vstack([balance[strays], -balance[missing]], format="csr")
    wiring.eliminate_zeros()
    names = [
        f"{fault} {constraints.show_category(category)} at {show_position(position + 1)}"
        for fault, slots in (("stray", strays), ("missing", missing))
        for position, category in (divmod(slot, categories) for slot in slots.tolist())
    ]
    return Mismatches(wiring, np.concatenate([-start[strays], start[missing]]), names)
