"""The energy of filler activations x, as a sum of squared mismatches.

E(x) = |Is x[root] - start|^2 + sum over p, side of |Is x[p.side] - Need_side x[p]|^2
"""

import math
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints, Floats
from hgcompile.harmony.structure import ROOT, Constituent, Position, Structure

Activations = Mapping[Constituent, float]


def fully_active(structure: Structure) -> Activations:
    return dict.fromkeys(structure, 1.0)


def mismatches(
    constraints: Constraints, activations: Activations
) -> dict[tuple[Position, int], float]:
    """Supplied minus needed, for each position and category where the two differ."""
    balance: dict[tuple[Position, int], float] = defaultdict(float)
    balance[ROOT, constraints.start] = -1.0
    columns = constraints.columns
    for (position, filler), activation in activations.items():
        category, left, right = columns[filler]
        balance[position, category] += activation
        if left != NONE:
            balance[2 * position, left] -= activation
        if right != NONE:
            balance[2 * position + 1, right] -= activation
    return {place: amount for place, amount in balance.items() if amount}


def energy(constraints: Constraints, activations: Activations) -> float:
    return math.fsum(amount * amount for amount in mismatches(constraints, activations).values())


def structure_energy(constraints: Constraints, structure: Structure) -> float:
    return energy(constraints, fully_active(structure))


def dense_energy(constraints: Constraints, activations: Floats) -> float:
    """The same energy for an array of shape (positions, fillers), with positions in order."""
    supplies, need_left, need_right = constraints.matrices
    by_filler, count = activations.T, len(activations)
    balance = np.zeros((len(constraints.symbols), 2 * count + 1))
    balance[:, :count] = supplies @ by_filler
    balance[constraints.start, 0] -= 1
    balance[:, 1::2] -= need_left @ by_filler
    balance[:, 2::2] -= need_right @ by_filler
    return float(np.vdot(balance, balance))


def structure_cost(constraints: Constraints, structure: Structure) -> float:
    """-ln of the product of the fillers' probabilities."""
    return math.fsum(constraints.cost[[filler for _, filler in structure]])
