"""A flat form gives each tree one vector a, which one matrix scores: constant - bias.a - a.W.a.

A tensor product has a folded form, and an explicit one for each depth. An HRR has a circulant.
Exports ask a form what to write, and never which form it is.
"""

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from hgcompile.binding.role_vectors import RoleVectors
from hgcompile.binding.sparse_state import SparseState
from hgcompile.errors import HgcompileError
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import Mismatch, Weights
from hgcompile.harmony.structure import Constituents, deepest
from hgcompile.support.arrays import Arrays, Floats

Model = TypeVar("Model")


class Formulas(NamedTuple, Generic[Model]):
    """A library such as PyTorch computes a form's energy by one of these four formulas.

    `squares` sums the squared mismatches. `sparse` multiplies by a sparse W, and `circulant` by
    the W that has the given first column. `folded` goes by the three factors and the roles, and
    in a distributed basis by the fillers' duals.
    """

    squares: Callable[[Mismatch], Model]
    sparse: Callable[[Weights], Model]
    circulant: Callable[[Weights, Floats], Model]
    folded: Callable[[Constraints, RoleVectors, Floats | None], Model]


class FileContents(NamedTuple):
    """An export writes these arrays and notes, and gives these warnings."""

    arrays: Arrays
    notes: list[str]
    warnings: list[str]


class FlatForm(Protocol):
    """A form's `note` says where its W is exact, and a `caveat` why it may misjudge a tree.

    W scores trees down to `depth_held`, or every tree if that is None.
    """

    note: str
    caveat: str = ""
    depth_held: int | None = None
    # This is true if a vector has the same length, however deep its tree is.
    has_fixed_width: ClassVar[bool] = True

    @property
    def width(self) -> int:
        """Counts the numbers in a vector."""

    def vector(self, structure: Constituents) -> Floats:
        """Makes a structure's vector. With a fixed width, it may be deeper than W."""

    def encode(self, structure: Constituents) -> Floats:
        """Makes a structure's vector, and refuses one that is deeper than W."""
        if self.depth_held is not None:
            check_depth(structure, self.depth_held)
        return self.vector(structure)

    def states(self, structures: Sequence[Constituents]) -> list[Floats]:
        """Does what `encode` does, for a batch."""
        return list(map(self.encode, structures))

    def from_sparse(self, state: SparseState) -> Floats:
        """Makes the vector of a sparse state, which only the local basis has."""
        raise HgcompileError("this module takes vectors, and this state is another network's")

    def folding(self, width: int) -> Floats | None:
        """Gives the roles that fold an explicit state of this width into this form, if any do."""
        return None

    def weights(self) -> Weights: ...

    def weight_count(self) -> int:
        """Gives an upper bound on the numbers that W takes, without building it."""

    def energy_by(self, formulas: Formulas[Model]) -> Model:
        """Builds the energy in another library, by the formula that is cheapest for this form."""

    def weight_arrays(self) -> Arrays:
        """Gives W, the bias and the constant under their names in an export, with W first."""

    def vector_arrays(self, compact: bool = False) -> Arrays:
        """Gives the arrays from which vectors are made; if `compact`, in the fewest bytes."""

    def model_arrays(self) -> Arrays:
        """Gives the arrays that are stored with a model, whose graph holds W already."""
        return self.vector_arrays(compact=True)

    def without_w(self, most: int) -> FileContents:
        """Gives what an export holds in the place of a W that has over `most` entries."""
        # The export's readme stores this text, so it always has the command's flag.
        warning = (
            f"the explicit W is left out, since at depth {self.depth_held} it has over {most:,} "
            "entries; give --depth to have it"
        )
        return FileContents({}, [], [warning])


def arrays_of(weights: Weights) -> Arrays:
    """Names the weights as an export does, with W multiplied out as a sparse array."""
    return {"W": weights.W.tocsr(), "bias": weights.bias, "constant": np.array(weights.constant)}


def check_depth(structure: Constituents, depth: int) -> None:
    if deepest(structure) > depth:
        raise HgcompileError(
            f"this tree's normal form has depth {deepest(structure)}, "
            f"so it does not fit in a vector of depth {depth}"
        )
