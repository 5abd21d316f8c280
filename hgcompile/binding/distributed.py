"""The distributed tensor product is the local one, seen through a change of basis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hgcompile.binding.basis import FillerBasis, bind_roles
from hgcompile.binding.flat import Formulas, Model, arrays_of
from hgcompile.binding.folded import FoldedTensorProduct
from hgcompile.binding.own_vectors import OwnVectors
from hgcompile.binding.protocol import (
    Fault,
    Options,
    Reading,
    Shortfall,
    State,
    Tensors,
    digest_of,
    take_floats,
)
from hgcompile.binding.tensor_product import PICTURED_FILLERS, ExplicitForm, TensorProduct
from hgcompile.binding.tpr import LocalTensorProduct, by_position, rows_at, table_of
from hgcompile.errors import LimitError, option
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import DEEPEST_FLAT, Weights, explicit_weights, unit_count
from hgcompile.harmony.structure import (
    ROOT,
    Constituents,
    Position,
    deepest,
    depth_of,
    position_count,
    show_position,
)
from hgcompile.support import limits
from hgcompile.support.arrays import Arrays, Floats

# A state grows past the network's depth, to hold a deeper tree, while it stays this small.
_UNITS_UNASKED = 1_000_000
_ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class DistributedTensorProduct(TensorProduct):
    """A state is the sum of filler (x) role, as one block of 2^depth x width numbers a depth."""

    basis: FillerBasis

    def __post_init__(self) -> None:
        self.check_size(self.options.depth)

    @classmethod
    def create(cls, constraints: Constraints, options: Options, own: OwnVectors) -> Self:
        return cls(constraints, options, FillerBasis.create(constraints, options.seed, own))

    @classmethod
    def restore(cls, constraints: Constraints, options: Options, tensors: Tensors) -> Self:
        own = OwnVectors.take(constraints, tensors)
        shape = (len(own.sole), own.length)
        duals = take_floats(tensors, "duals", shape) if own.sole else np.zeros(shape)
        return cls(constraints, options, FillerBasis(options.seed, own, duals))

    def tensors(self) -> Tensors:
        own = self.basis.own
        return own.tensors() | ({"duals": self.basis.duals} if own.sole else {})

    @cached_property
    def folded(self) -> FoldedTensorProduct:
        return FoldedTensorProduct(self.constraints, self.options, self.basis)

    @property
    def filler_width(self) -> int:
        return self.basis.width

    @cached_property
    def units_digest(self) -> bytes:
        parts = "distributed", self.options.seed, self.constraints.digest
        return digest_of(*parts, arrays=[self.basis.own.vectors])

    def explicit(self, depth: int) -> "DistributedForm":
        return DistributedForm(self, depth)

    @cached_property
    def depth_limit(self) -> int:
        """Gives the depth of the deepest tree that `encode` takes."""
        return max(self.options.depth, depth_of(_UNITS_UNASKED // self.basis.width + 1) - 1)

    def encode(self, structure: Constituents) -> Floats:
        depth = max(deepest(structure), self.options.depth)
        if depth > self.depth_limit:
            raise LimitError(self.shortfall(structure).message)
        return self.flatten(structure, depth)

    def flatten(self, structure: Constituents, depth: int) -> Floats:
        self.check_size(depth)
        local = self._local.flatten(structure, depth)
        return self._distribute(by_position(local, self.constraints.filler_count))

    def read(self, state: State) -> Reading:
        activations = self._localize(state)
        reading = self._local.read(activations.ravel())
        if not self.basis.own:
            return reading
        # The user's vectors may leave directions that no filler has a part in.
        return reading.besides(float(np.linalg.norm(state - self._distribute(activations))))

    def energy(self, state: State, readout: str) -> float:
        return self._local.energy(self._localize(state).ravel(), readout)

    def correlate(self, state: State, positions: Sequence[Position]) -> Floats:
        return rows_at(self._localize(state), positions)

    def superpose(self, positions: Sequence[Position], activations: Floats, like: State) -> State:
        count = len(by_position(like, self.basis.width))
        return self._distribute(table_of(positions, activations, count))

    def shortfall(self, structure: Constituents) -> Shortfall:
        depth = deepest(structure)
        fits = position_count(depth) * self.basis.width <= limits.DISTRIBUTED_STATE_UNITS
        remedy = (
            option("depth", depth) if fits else f"the local basis or {option('binding', 'hrr')}"
        )
        remedy += ", or its folded vector, from encode(tree, flat=True)" if self.options.dim else ""
        limit = f"distributed states are dense and stop at depth {self.depth_limit}"
        return Shortfall(depth, f"{limit}: a tree of depth {depth:,} needs {remedy}")

    def faults(self) -> Iterator[Fault | None]:
        yield from self.basis.own.faults(self.constraints)
        for filler, error in zip(self.basis.own.sole, self.basis.dual_errors(), strict=True):
            name = self.constraints.show_filler(filler)
            message = f"the stored duals and the vector of {name} disagree by {error:.3g}"
            yield None if error < 1e-9 else Fault(message, frozenset({(ROOT, filler)}))

    def describe(self) -> list[str]:
        width, own = self.basis.width, self.basis.own
        given = f", {len(own):,} of them given" if own else ""
        return [
            f"tensor products in a distributed basis: vectors of {width:,} numbers{given}",
            f"exact for every state; a state is dense, so it stops at depth {self.depth_limit}",
            *super().describe(),
        ]

    def picture(self) -> tuple[Floats, str]:
        width = self.basis.width
        shown = min(width, PICTURED_FILLERS)
        duals = self.basis.separate(np.eye(shown, width)).T
        change = np.kron(bind_roles(np.eye(3), self.basis.roles).T, duals)
        which = "all" if shown == width else f"the first {shown} of"
        return change.T @ (self._top_weights(range(len(duals))) @ change), (
            f"W among the root's block and the two blocks of depth 1, for {which} {width:,} "
            "units of each. The same blocks repeat at every depth."
        )

    @cached_property
    def _local(self) -> LocalTensorProduct:
        return LocalTensorProduct(self.constraints, self.options)

    def _distribute(self, activations: Floats) -> Floats:
        return bind_roles(self.basis.combine(activations), self.basis.roles).ravel()

    def _localize(self, state: State) -> Floats:
        """Gives the activations, of shape (positions, fillers), with rounding errors taken out."""
        table = by_position(state, self.basis.width)
        activations = self.basis.separate(bind_roles(table, self.basis.roles.T))
        whole = np.round(activations)
        return np.where(np.abs(activations - whole) < _ROUNDING, whole, activations)

    def check_size(self, depth: int) -> None:
        positions = unit_count(self.constraints, depth) // self.constraints.filler_count
        if (units := positions * self.basis.width) > limits.DISTRIBUTED_STATE_UNITS:
            raise LimitError(
                f"a distributed state of depth {depth} is too large: it has {units:,} units, "
                f"where the limit is {limits.DISTRIBUTED_STATE_UNITS:,}; "
                "the local basis and HRRs hold any depth"
            )


class DistributedForm(ExplicitForm):
    """This explicit form is the local one, seen through the change of basis."""

    binding: DistributedTensorProduct

    def weights(self) -> Weights:
        """Each local block B becomes duals' B duals, and each link to a child takes its role."""
        from scipy import sparse

        basis, depth = self.binding.basis, self.depth
        self.binding.check_size(depth)
        if (entries := self.weight_count()) > limits.SUMMED_WEIGHT_ENTRIES:
            raise LimitError(
                f"W at depth {depth} is too large in a distributed basis: {entries:,} weights "
                f"({entries * 12 / 1e9:,.1f} GB), where the limit is "
                f"{limits.SUMMED_WEIGHT_ENTRIES:,}"
            )
        count, duals = position_count(depth), basis.separate(np.eye(basis.width)).T
        local, fillers = explicit_weights(self.constraints, 1), len(duals)
        blocks = (local.W.tocsr()[:fillers, at * fillers : (at + 1) * fillers] for at in range(3))
        within, *sides = (duals.T @ (block @ duals) for block in blocks)
        within = (within + within.T) / 2
        matrix = sparse.kron(sparse.eye_array(count), within, format="csr")
        parents = np.arange(count // 2)
        for column in (0, 1) if depth else ():
            edges = (np.ones(len(parents)), (parents, 2 * parents + 1 + column))
            block = np.tensordot(basis.roles[:, column], sides, 1)
            links = sparse.kron(sparse.csr_array(edges, shape=(count, count)), block, format="csr")
            matrix = matrix + (links + links.T)
        bias = np.zeros(self.width)
        bias[: basis.width] = local.bias[:fillers] @ duals
        return Weights(matrix, bias, local.constant, self.note)

    def weight_count(self) -> int:
        positions = position_count(min(self.depth, DEEPEST_FLAT))
        return (3 * positions - 2) * self.binding.basis.width**2

    def energy_by(self, formulas: Formulas[Model]) -> Model:
        return formulas.sparse(self.weights())

    def weight_arrays(self) -> Arrays:
        arrays = arrays_of(self.weights())
        paths = map(show_position, range(1, position_count(self.depth) + 1))
        digits = [path.translate({ord("L"): "0", ord("R"): "1"}) for path in paths]
        block = range(self.binding.basis.width)
        return arrays | {"units": [f"{path}: {unit}" for path in digits for unit in block]}

    def vector_arrays(self, compact: bool = False) -> Arrays:
        return self.binding.folded.vector_arrays() | {
            "names": self.constraints.filler_names,
            "roles": self.binding.basis.roles,
            "depth": np.array([self.depth]),
        }
