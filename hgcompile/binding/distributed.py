"""Tensor products in a distributed basis: the local network, seen through a change of basis."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hgcompile.binding.bases import FillerBasis, bind_roles, role_vectors
from hgcompile.binding.own_vectors import OwnVectors
from hgcompile.binding.protocol import (
    Arrays,
    ErrorBar,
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
from hgcompile.harmony.constraints import Constraints, Floats
from hgcompile.harmony.structure import (
    ROOT,
    Position,
    Structure,
    deepest,
    depth_of,
    position_count,
    show_position,
)
from hgcompile.harmony.weights import Squares, Weights, exact_to, unit_count, weights_among
from hgcompile.support import limits

_MOST_UNITS = 50_000_000
# A state grows past the network's depth, to hold a deeper tree, while it stays this small.
_UNITS_UNASKED = 1_000_000
_ROUNDING = 1e-11
_PICTURED_UNITS = 80


@dataclass(frozen=True, eq=False)
class DistributedTensorProduct:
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
    def depth_limit(self) -> int:
        return max(self.options.depth, depth_of(_UNITS_UNASKED // self.basis.width + 1) - 1)

    def encode(self, structure: Structure) -> Floats:
        depth = max(deepest(structure), self.options.depth)
        if depth > self.depth_limit:
            raise LimitError(self.shortfall(structure).message)
        return self.flatten(structure, depth)

    def flatten(self, structure: Structure, depth: int) -> Floats:
        self._check_size(depth)
        check_depth(structure, depth)
        local = self._local.flatten(structure, depth)
        return self._distribute(by_position(local, self.constraints.filler_count))

    def is_state(self, value: object) -> bool:
        return isinstance(value, np.ndarray) and value.ndim == 1

    def read(self, state: State) -> Reading:
        activations = self._localize(state)
        reading = self._local.read(activations.ravel())
        if not self.basis.own:
            return reading
        # The user's vectors may leave directions that no filler has a part in.
        outside = float(np.linalg.norm(state - self._distribute(activations)))
        residual = math.hypot(reading.residual, outside)
        if outside > 0.5:
            return Reading(reading.structure, residual, False, "it is no sum of the fillers")
        return reading._replace(residual=residual)

    def energy(self, state: State, readout: str) -> float:
        return self._local.energy(self._localize(state).ravel(), readout)

    def correlate(self, state: State, positions: Sequence[Position]) -> Floats:
        return rows_at(self._localize(state), positions)

    def superpose(self, positions: Sequence[Position], activations: Floats, like: State) -> State:
        count = len(by_position(like, self.basis.width))
        return self._distribute(table_of(positions, activations, count))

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
        supplies, *needs = (matrix @ duals for matrix in self.constraints.matrices)
        within = -sum(factor.T @ factor for factor in (supplies, *needs))
        matrix = sparse.kron(sparse.eye_array(count), within, format="csr")
        parents = np.arange(count // 2)
        for column in (0, 1) if depth else ():
            edges = (np.ones(len(parents)), (parents, 2 * parents + 1 + column))
            block = np.tensordot(self._roles[:, column], needs, 1).T @ supplies
            links = sparse.kron(sparse.csr_array(edges, shape=(count, count)), block, format="csr")
            matrix = matrix + (links + links.T)
        bias = np.zeros(count * width)
        bias[:width] = 2 * supplies[self.constraints.start]
        return Weights(matrix, bias, 1.0, exact_to(depth))

    def depth_held(self, depth: int) -> int | None:
        return depth

    def weight_count(self, depth: int) -> int:
        return (3 * position_count(depth) - 2) * self.basis.width**2

    def error_bar(self, structure: Structure, value: float) -> ErrorBar:
        return ErrorBar()

    def shortfall(self, structure: Structure) -> Shortfall:
        depth = deepest(structure)
        fits = position_count(depth) * self.basis.width <= _MOST_UNITS
        remedy = f"--depth {depth}" if fits else "the local basis or --binding hrr"
        limit = f"distributed states are dense and stop at depth {self.depth_limit}"
        return Shortfall(depth, f"{limit}: a tree of depth {depth:,} needs {remedy}")

    def faults(self) -> Iterator[Fault | None]:
        yield from self.basis.own.faults(self.constraints)
        for filler, error in zip(self.basis.own.sole, self.basis.dual_errors(), strict=True):
            name = self.constraints.show_filler(filler)
            message = f"the stored duals and the vector of {name} disagree by {error:.3g}"
            yield None if error < 1e-9 else Fault(message, frozenset({(ROOT, filler)}))

    def energy_form(self, depth: int) -> Squares | Weights:
        return self.weights(depth)

    def arrays(self, depth: int) -> Arrays:
        weights = self.weights(depth)
        indices = map(show_position, range(1, position_count(depth) + 1))
        digits = [index.translate({ord("L"): "0", ord("R"): "1"}) for index in indices]
        return weights.arrays() | {
            "units": [f"{index}: {unit}" for index in digits for unit in range(self.basis.width)],
            "vectors": self.basis.combine(np.eye(self.constraints.filler_count)),
            "names": self.constraints.filler_names,
            "roles": self._roles,
        }

    def summary(self, depth: int) -> list[str]:
        own = f", {len(self.basis.own):,} of them given" if self.basis.own else ""
        return [
            f"tensor products in a distributed basis: vectors of {self.basis.width:,} numbers{own}",
            f"exact for every state; a state is dense, so it stops at depth {self.depth_limit}",
            f"multiplied out to depth {depth}: {position_count(depth) * self.basis.width:,} units, "
            f"up to {self.weight_count(depth):,} non-zero weights",
        ]

    def picture(self) -> tuple[Floats, str]:
        width = self.basis.width
        shown = min(width, _PICTURED_UNITS)
        duals = self.basis.separate(np.eye(shown, width)).T
        change = np.kron(bind_roles(np.eye(3), self._roles).T, duals)
        units = [(p, filler) for p in (1, 2, 3) for filler in range(self.constraints.filler_count)]
        which = "all" if shown == width else f"the first {shown} of"
        caption = (
            f"W among the root's block and the two blocks of depth 1, for {which} {width:,} "
            "units of each. The same blocks repeat at every depth."
        )
        return change.T @ (weights_among(self.constraints, units).W @ change), caption

    @cached_property
    def _local(self) -> LocalTensorProduct:
        return LocalTensorProduct(self.constraints, self.options)

    @cached_property
    def _roles(self) -> Floats:
        return role_vectors(self.options.seed)

    def _distribute(self, activations: Floats) -> Floats:
        return bind_roles(self.basis.combine(activations), self._roles).ravel()

    def _localize(self, state: State) -> Floats:
        """The activations, of shape (positions, fillers), without the rounding errors' dust."""
        table = by_position(state, self.basis.width)
        activations = self.basis.separate(bind_roles(table, self._roles.T))
        whole = np.round(activations)
        return np.where(np.abs(activations - whole) < _ROUNDING, whole, activations)

    def _check_size(self, depth: int) -> None:
        positions = unit_count(self.constraints, depth) // self.constraints.filler_count
        if (units := positions * self.basis.width) > _MOST_UNITS:
            raise LimitError(
                f"a distributed state of depth {depth} is too large: it has {units:,} units, "
                f"where the limit is {_MOST_UNITS:,}; the local basis and HRRs hold any depth"
            )
