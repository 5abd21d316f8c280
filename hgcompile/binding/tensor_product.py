"""The local and the distributed tensor product share their folded form and their summary."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from hgcompile.binding.flat import FlatForm
from hgcompile.binding.folded import FoldedTensorProduct
from hgcompile.binding.protocol import Binding, Options, State, StoredBinding
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.mismatch import DEEPEST_FLAT, among, exact_to
from hgcompile.harmony.structure import Constituents, position_count
from hgcompile.support.arrays import Arrays, Floats

if TYPE_CHECKING:
    from scipy import sparse

PICTURED_FILLERS = 80


@dataclass(frozen=True, eq=False)
class TensorProduct(StoredBinding):
    """A tensor product binds a filler to a position by the outer product of their vectors."""

    constraints: Constraints
    options: Options

    @property
    @abstractmethod
    def folded(self) -> FoldedTensorProduct: ...

    @property
    @abstractmethod
    def filler_width(self) -> int:
        """Counts the numbers in a filler's vector."""

    @abstractmethod
    def explicit(self, depth: int) -> FlatForm:
        """Gives the form that has units of its own for each position down to a depth."""

    def role_arrays(self) -> Arrays:
        return self.folded.roles.arrays()

    def flat(self, depth: int | None = None) -> FlatForm:
        if depth is None and self.options.dim:
            return self.folded
        return self.explicit(self.options.depth if depth is None else depth)

    def reader_of(self, state: State) -> Binding:
        # A folded state has an even number of units for each filler, and an explicit one an odd.
        return self.folded if np.shape(state) == (self.folded.width,) else self

    def describe(self) -> list[str]:
        depth = self.options.depth
        if self.options.dim:
            return self.folded.describe()
        if depth > DEEPEST_FLAT:
            return []
        flat = self.flat()
        return [
            f"multiplied out to depth {depth}: {flat.width:,} units, "
            f"up to {flat.weight_count():,} non-zero weights"
        ]

    def _top_weights(self, fillers: Sequence[Filler]) -> "sparse.csr_array":
        """Gives the local W among some fillers at the root and at its two children."""
        return among(self.constraints, list(product((1, 2, 3), fillers))).weights().W.tocsr()


class ExplicitForm(FlatForm):
    """An explicit form has a block of units for each position, so it doubles with each level."""

    has_fixed_width = False

    def __init__(self, binding: TensorProduct, depth: int) -> None:
        self.binding, self.constraints, self.note = binding, binding.constraints, exact_to(depth)
        self.depth = self.depth_held = depth

    @property
    def width(self) -> int:
        return position_count(self.depth) * self.binding.filler_width

    def vector(self, structure: Constituents) -> Floats:
        return self.binding.flatten(structure, self.depth)
