"""Tensor products in a distributed basis: the local network, seen through a change of basis."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hgcompile.binding import seeded
from hgcompile.binding.basis import FillerBasis
from hgcompile.binding.folded import FoldedTensorProduct
from hgcompile.binding.own_vectors import OwnVectors
from hgcompile.binding.protocol import (
    Binding,
    Fault,
    Options,
    Reading,
    Shortfall,
    State,
    Tensors,
    check_depth,
    take_floats,
)
from hgcompile.binding.tpr import LocalTensorProduct, by_position, rows_at, table_of
from hgcompile.errors import LimitError
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import Weights, exact_to, explicit_weights, unit_count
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


def role_vectors(seed: int) -> Floats:
    """The left and right role as rows: orthonormal, and from 22.5 to 67.5 degrees off the axes."""
    angle = math.pi / 8 + math.pi / 4 * seeded.stream(seed, "roles", b"", 1)[0] / seeded.LEVELS
    return np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])


def bind_roles(table: Floats, roles: Floats) -> Floats:
    """Bind each position's row to the tensor product of the roles on its path, and add by depth.

    The shape (positions, width) stays. With `roles.T` this is its own inverse.
    """
    bound = np.empty_like(table)
    for depth in range(depth_of(len(table)) + 1):
        rows = slice((1 << depth) - 1, (2 << depth) - 1)
        level = table[rows]
        for step in range(depth):
            level = roles.T @ level.reshape(1 << step, 2, -1)
        bound[rows] = level.reshape(1 << depth, -1)
    return bound


MAX_UNITS = 50_000_000
# A state grows past the network's depth, to hold a deeper tree, while it stays this small.
_UNITS_UNASKED = 1_000_000
_ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class DistributedTensorProduct(Binding):
    """A state is the sum of filler (x) role, as one block of 2^depth x width numbers a depth."""

    constraints: Constraints
    options: Options
    basis: FillerBasis

    def __post_init__(self) -> None:
        self._check_size(self.options.depth)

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

    @cached_property
    def depth_limit(self) -> int:
        return max(self.options.depth, depth_of(_UNITS_UNASKED // self.basis.width + 1) - 1)

    def encode(self, structure: Constituents) -> Floats:
        depth = max(deepest(structure), self.options.depth)
        if depth > self.depth_limit:
            raise LimitError(self.shortfall(structure).message)
        return self.flatten(structure, depth)

    def flatten(self, structure: Constituents, depth: int) -> Floats:
        self._check_size(depth)
        check_depth(structure, depth)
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

    def position_roles(self, count: int) -> Floats:
        """For a flat state of so many positions, the folded role of each block of its units."""
        return bind_roles(self.folded.roles.of(range(ROOT, count + 1)), self.roles)

    def weights(self, depth: int) -> Weights:
        """The local blocks B carried over as duals' B duals, and each link by its role."""
        from scipy import sparse

        self._check_size(depth)
        count, width = position_count(depth), self.basis.width
        if (entries := self.weight_count(depth)) > limits.WEIGHT_ENTRIES // 2:
            raise LimitError(
                f"W at depth {depth} is too large in a distributed basis: {entries:,} weights "
                f"({entries * 12 / 1e9:,.1f} GB), where the limit is {limits.WEIGHT_ENTRIES // 2:,}"
            )
        duals = self.basis.separate(np.eye(width)).T
        local, fillers = explicit_weights(self.constraints, 1), len(duals)
        blocks = (local.W[:fillers, at * fillers : (at + 1) * fillers] for at in range(3))
        within, *sides = (duals.T @ (block @ duals) for block in blocks)
        within = (within + within.T) / 2
        matrix = sparse.kron(sparse.eye_array(count), within, format="csr")
        parents = np.arange(count // 2)
        for column in (0, 1) if depth else ():
            edges = (np.ones(len(parents)), (parents, 2 * parents + 1 + column))
            block = np.tensordot(self.roles[:, column], sides, 1)
            links = sparse.kron(sparse.csr_array(edges, shape=(count, count)), block, format="csr")
            matrix = matrix + (links + links.T)
        bias = np.zeros(count * width)
        bias[:width] = local.bias[:fillers] @ duals
        return Weights(matrix, bias, local.constant, exact_to(depth))

    def weight_count(self, depth: int) -> int:
        return (3 * position_count(depth) - 2) * self.basis.width**2

    def shortfall(self, structure: Constituents) -> Shortfall:
        depth = deepest(structure)
        fits = position_count(depth) * self.basis.width <= MAX_UNITS
        remedy = f"--depth {depth}" if fits else "the local basis or --binding hrr"
        remedy += ", or its folded vector, from encode(tree, flat=True)" if self.options.dim else ""
        limit = f"distributed states are dense and stop at depth {self.depth_limit}"
        return Shortfall(depth, f"{limit}: a tree of depth {depth:,} needs {remedy}")

    def faults(self) -> Iterator[Fault | None]:
        yield from self.basis.own.faults(self.constraints)
        for filler, error in zip(self.basis.own.sole, self.basis.dual_errors(), strict=True):
            name = self.constraints.show_filler(filler)
            message = f"the stored duals and the vector of {name} disagree by {error:.3g}"
            yield None if error < 1e-9 else Fault(message, frozenset({(ROOT, filler)}))

    def arrays(self, depth: int) -> Arrays:
        weights = self.weights(depth)
        indices = map(show_position, range(1, position_count(depth) + 1))
        digits = [index.translate({ord("L"): "0", ord("R"): "1"}) for index in indices]
        units = [f"{index}: {unit}" for index in digits for unit in range(self.basis.width)]
        return weights.arrays() | {"units": units}

    def vectors(self, depth: int, compact: bool = False) -> Arrays:
        names = self.constraints.filler_names
        return self.folded.vectors(depth) | {"names": names, "roles": self.roles}

    @cached_property
    def _local(self) -> LocalTensorProduct:
        return LocalTensorProduct(self.constraints, self.options)

    @cached_property
    def roles(self) -> Floats:
        return role_vectors(self.options.seed)

    def _distribute(self, activations: Floats) -> Floats:
        return bind_roles(self.basis.combine(activations), self.roles).ravel()

    def _localize(self, state: State) -> Floats:
        """The activations, of shape (positions, fillers), without the rounding errors' dust."""
        table = by_position(state, self.basis.width)
        activations = self.basis.separate(bind_roles(table, self.roles.T))
        whole = np.round(activations)
        return np.where(np.abs(activations - whole) < _ROUNDING, whole, activations)

    def _check_size(self, depth: int) -> None:
        positions = unit_count(self.constraints, depth) // self.constraints.filler_count
        if (units := positions * self.basis.width) > MAX_UNITS:
            raise LimitError(
                f"a distributed state of depth {depth} is too large: it has {units:,} units, "
                f"where the limit is {MAX_UNITS:,}; the local basis and HRRs hold any depth"
            )
