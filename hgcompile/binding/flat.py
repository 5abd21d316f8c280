"""A network's flat form: the one vector for each tree that one matrix W scores."""

from typing import NamedTuple

import numpy as np

from hgcompile.binding.distributed import DistributedTensorProduct
from hgcompile.binding.folded import FoldedTensorProduct
from hgcompile.binding.protocol import Binding, EnergyForm, State
from hgcompile.binding.tpr import LocalTensorProduct
from hgcompile.harmony.mismatch import Weights
from hgcompile.harmony.structure import Constituents
from hgcompile.support.arrays import Floats

TensorProduct = LocalTensorProduct | DistributedTensorProduct


class FlatForm(NamedTuple):
    """The `binding` whose weights at this `depth` are meant."""

    binding: Binding
    depth: int

    @property
    def depth_held(self) -> int | None:
        """The depth of the deepest tree that W is for; None if it is for every tree."""
        return self.binding.depth_held(self.depth)

    def encode(self, structure: Constituents) -> Floats:
        if self.depth_held is None:
            return np.asarray(self.binding.encode(structure))
        return self.binding.flatten(structure, self.depth)

    def weights(self) -> Weights:
        return self.binding.weights(self.depth)

    def energy_form(self) -> EnergyForm:
        return self.binding.energy_form(self.depth)


def flat_form(binding: Binding, depth: int | None = None) -> FlatForm:
    """A tensor product is folded, unless a depth is given here or was given to `compile`."""
    if depth is not None:
        return FlatForm(binding, depth)
    folded = folded_of(binding) if binding.options.dim else None
    return FlatForm(folded or binding, binding.options.depth)


def folded_of(binding: Binding) -> FoldedTensorProduct | None:
    return binding.folded if isinstance(binding, TensorProduct) else None


def reader_of(binding: Binding, state: State) -> Binding:
    """The binding in whose units a state is.

    Its length tells, since a folded state has an even number of units for each filler, and one
    with a unit for each position has an odd number.
    """
    folded = folded_of(binding)
    return folded if folded and np.shape(state) == (folded.width,) else binding
