"""Tensor products in the local basis: one unit for each filler at each position."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hgcompile.binding.folded import FoldedTensorProduct
from hgcompile.binding.own_vectors import OwnVectors
from hgcompile.binding.protocol import (
    Binding,
    Options,
    Reading,
    Shortfall,
    State,
    Tensors,
    check_depth,
)
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import (
    Activations,
    Mismatch,
    Weights,
    among,
    down_to,
    entry_count,
    explicit_weights,
    flat_energy,
    unit_count,
)
from hgcompile.harmony.structure import (
    ROOT,
    Constituent,
    Constituents,
    Position,
    depth_of,
    position_count,
    show_position,
)
from hgcompile.support import limits
from hgcompile.support.arrays import Arrays, Floats


class SparseState:
    """The activation of each active (position, filler). Every other unit is 0."""

    # The network that hands a state out says here what its units mean, so that others refuse it.
    maker: bytes | None = None

    def __init__(self, activations: Activations | Iterable[tuple[Constituent, float]]) -> None:
        self._pairs = list(activations.items() if isinstance(activations, Mapping) else activations)

    @cached_property
    def activations(self) -> dict[Constituent, float]:
        """Made on demand, since the hashes of deep positions collide."""
        return dict(self._pairs)

    def pairs(self) -> list[tuple[Constituent, float]]:
        return list(self.activations.items()) if "activations" in vars(self) else self._pairs

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SparseState) and self.activations == other.activations

    def __repr__(self) -> str:
        return f"SparseState(activations={self.activations})"


@dataclass(frozen=True, eq=False)
class LocalTensorProduct(Binding):
    constraints: Constraints
    options: Options

    @classmethod
    def create(cls, constraints: Constraints, options: Options, own: OwnVectors) -> Self:
        if own:
            raise HgcompileError(
                "the local basis has one unit a filler, so it takes no vectors; "
                "use --basis distributed or --binding hrr"
            )
        return cls(constraints, options)

    @classmethod
    def restore(cls, constraints: Constraints, options: Options, tensors: Tensors) -> Self:
        return cls(constraints, options)

    @cached_property
    def folded(self) -> FoldedTensorProduct:
        return FoldedTensorProduct(self.constraints, self.options)

    def encode(self, structure: Constituents) -> SparseState:
        return SparseState((constituent, 1.0) for constituent in sorted(structure))

    def flatten(self, structure: Constituents, depth: int) -> Floats:
        units = unit_count(self.constraints, depth)
        check_depth(structure, depth)
        if units > limits.WEIGHT_ENTRIES:
            raise LimitError(f"a vector of depth {depth} is too large: it has {units:,} units")
        vector, fillers = np.zeros(units), self.constraints.filler_count
        vector[[(position - 1) * fillers + filler for position, filler in structure]] = 1
        return vector

    def is_state(self, value: object) -> bool:
        return isinstance(value, SparseState) or super().is_state(value)

    def read(self, state: State) -> Reading:
        active = self._active(state)
        structure = frozenset(unit for unit, level in active if level > 0.5)
        errors = [level - (level > 0.5) for _, level in active]
        complete = all(abs(error) < 0.25 for error in errors)
        advice = "" if complete else "some units are neither on nor off"
        return Reading(structure, math.hypot(*errors), complete, advice)

    def energy(self, state: State, readout: str) -> float:
        if readout != "linear" and not isinstance(state, SparseState):
            return flat_energy(self.constraints, self._by_position(state).ravel())
        active = self._active(state)
        mismatch = among(self.constraints, [unit for unit, _ in active])
        form = mismatch.weights() if readout == "linear" else mismatch
        return form.energy(np.array([level for _, level in active]))

    def correlate(self, state: State, positions: Sequence[Position]) -> Floats:
        if not isinstance(state, SparseState):
            return rows_at(self._by_position(state), positions)
        rows = {position: row for row, position in enumerate(dict.fromkeys(positions))}
        table = np.zeros((len(rows), self.constraints.filler_count))
        for (position, filler), level in self._active(state):
            if position in rows:
                table[rows[position], filler] = level
        return table[[rows[position] for position in positions]]

    def superpose(self, positions: Sequence[Position], activations: Floats, like: State) -> State:
        if not isinstance(like, SparseState):
            return table_of(positions, activations, len(self._by_position(like))).ravel()
        levels: dict[Constituent, float] = {}
        for row, filler in np.argwhere(activations).tolist():
            unit = (positions[row], filler)
            levels[unit] = levels.get(unit, 0.0) + float(activations[row, filler])
        return SparseState(levels)

    @property
    def fillers(self) -> int:
        return self.constraints.filler_count

    def spread_out(self, state: SparseState, depth: int) -> Floats:
        """The flat vector of this depth with the same activations."""
        active = self._active(state)
        vector = self.flatten([unit for unit, _ in active], depth)
        for (position, filler), level in active:
            vector[(position - 1) * self.fillers + filler] = level
        return vector

    def position_roles(self, count: int) -> Floats:
        """For a flat state of so many positions, the folded role of each block of its units."""
        return self.folded.roles.of(range(ROOT, count + 1))

    def fold(self, state: SparseState) -> Floats:
        """The folded vector with the same activations."""
        return self.folded.weighted_sum(self._active(state))

    def weights(self, depth: int) -> Weights:
        return explicit_weights(self.constraints, depth)

    def weight_count(self, depth: int) -> int:
        return entry_count(self.constraints, depth)

    def shortfall(self, structure: Constituents) -> Shortfall:
        return Shortfall(0, "a sparse state holds any structure, so no option would help")

    def energy_form(self, depth: int) -> Mismatch | Weights:
        # W grows with the square of a category's rules, and its factors only linearly.
        return down_to(self.constraints, depth)

    def arrays(self, depth: int) -> Arrays:
        weights, names = self.weights(depth), self.constraints.filler_names
        positions = map(show_position, range(1, position_count(depth) + 1))
        units = [f"{position}: {name}" for position in positions for name in names]
        return weights.arrays() | {"units": units}

    def _by_position(self, vector: State) -> Floats:
        return by_position(vector, self.constraints.filler_count)

    def _active(self, state: State) -> list[tuple[Constituent, float]]:
        if isinstance(state, SparseState):
            fillers, active = range(self.constraints.filler_count), state.pairs()
            if not all(p >= 1 and filler in fillers for (p, filler), _ in active):
                raise HgcompileError("this state has units that this network lacks")
            return active
        table = self._by_position(state)
        return [((p + 1, f), float(table[p, f])) for p, f in np.argwhere(table).tolist()]


def by_position(vector: State, width: int) -> Floats:
    """A flat state as a table of shape (positions, width)."""
    positions, rest = divmod(len(vector), width)
    if rest or not positions or positions & (positions + 1):
        raise HgcompileError(
            f"a flat state of this network has {width:,} x (2^(depth+1) - 1) units, "
            f"not {len(vector):,}"
        )
    return np.asarray(vector, float).reshape(positions, -1)


def rows_at(table: Floats, positions: Sequence[Position]) -> Floats:
    """The rows of a table with one row a position, and zeros for positions beyond it."""
    rows = np.zeros((len(positions), table.shape[1]))
    within = [row for row, position in enumerate(positions) if position <= len(table)]
    rows[within] = table[[positions[row] - 1 for row in within]]
    return rows


def table_of(positions: Sequence[Position], rows: Floats, count: int) -> Floats:
    """The inverse of `rows_at`, for a table of `count` positions."""
    table = np.zeros((count, rows.shape[1]))
    for position, row in zip(positions, rows, strict=True):
        if position <= count:
            table[position - 1] += row
        elif row.any():
            raise HgcompileError(
                f"the position {show_position(position)} does not fit in a vector of depth "
                f"{depth_of(count)}"
            )
    return table
