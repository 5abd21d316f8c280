"""What the dynamics run on: units that supply and need slots, with E = |C x - demand|^2."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hgcompile.errors import LimitError
from hgcompile.harmony.constraints import Floats

# Unsigned, so that Numba does not test each index for a negative one.
SlotNumbers = NDArray[np.uint32]

# A slot is a category in a place, and has one mismatch. This one stands for no child at all.
NO_SLOT = 0
# Of units and slots together. At the limit a network with costs takes about 4 GB.
LARGEST_NETWORK = 40_000_000


class Units(NamedTuple):
    """The columns of C: each unit adds to the slot it supplies, and takes from those it needs.

    Units are in the order of `supplies`. One that needs a single slot has it as `first`.
    """

    supplies: SlotNumbers
    first: SlotNumbers
    second: SlotNumbers

    def supplying(self, slot: int) -> slice:
        return slice(*self.supplies.searchsorted(np.array([slot, slot + 1], np.uint32)).tolist())


class Wiring(NamedTuple):
    """The demand is 1 at the `root` slot, and -1 at those `leaves` that the input clamps."""

    units: Units
    demand: Floats
    root: int
    leaves: Container[int] = ()

    def mismatch(self, activations: Floats) -> Floats:
        """C x - demand: supplied minus needed, for each slot."""
        count = len(self.demand)
        supplied, *needed = (np.bincount(slots, activations, count) for slots in self.units)
        return np.asarray(supplied - sum(needed) - self.demand)

    def mismatch_weights(self) -> Floats:
        """1 / (the units that touch the slot), so that a crowded slot drowns no other."""
        touching = sum(np.bincount(slots, minlength=len(self.demand)) for slots in self.units)
        weight: Floats = 1 / np.maximum(touching, 1)
        weight[NO_SLOT] = 0
        return weight


def energy_of(mismatch: Floats) -> float:
    real = mismatch[NO_SLOT + 1 :]
    return float(real @ real)


def refuse_if_large(units: int, slots: int, subject: str, advice: str = "") -> None:
    if units + slots > LARGEST_NETWORK:
        raise LimitError(
            f"the network for {subject} has {units:,} units and {slots:,} mismatches, and the "
            f"limit is {LARGEST_NETWORK:,} in all{advice}"
        )
