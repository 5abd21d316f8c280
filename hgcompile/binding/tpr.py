"""The local tensor product has one unit for each filler at each position."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Self

import numpy as np

from hgcompile.binding.flat import Formulas, Model, arrays_of, check_depth
from hgcompile.binding.folded import FoldedTensorProduct
from hgcompile.binding.own_vectors import OwnVectors
from hgcompile.binding.protocol import (
    STATES_A_BATCH,
    Options,
    Reading,
    Shortfall,
    State,
    Tensors,
    digest_of,
)
from hgcompile.binding.sparse_state import SparseState
from hgcompile.binding.tensor_product import PICTURED_FILLERS, ExplicitForm, TensorProduct
from hgcompile.errors import HgcompileError, LimitError, option
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.mismatch import (
    DEEPEST_FLAT,
    Weights,
    among,
    down_to,
    energies,
    entry_count,
    explicit_weights,
    flat_energy,
    unit_count,
)
from hgcompile.harmony.structure import (
    Constituent,
    Constituents,
    Position,
    depth_of,
    position_count,
    show_position,
)
from hgcompile.support import limits
from hgcompile.support.arrays import Arrays, Floats


@dataclass(frozen=True, eq=False)
class LocalTensorProduct(TensorProduct):
    """Its states are sparse, and so hold trees of any depth. It reads flat vectors too."""

    lists_nodes = True

    @property
    def batch_size(self) -> int:
        return STATES_A_BATCH

    @classmethod
    def create(cls, constraints: Constraints, options: Options, own: OwnVectors) -> Self:
        if own:
            raise HgcompileError(
                "the local basis has one unit a filler, so it takes no vectors; "
                f"use {option('basis', 'distributed')} or {option('binding', 'hrr')}"
            )
        return cls(constraints, options)

    @classmethod
    def restore(cls, constraints: Constraints, options: Options, tensors: Tensors) -> Self:
        return cls(constraints, options)

    @cached_property
    def folded(self) -> FoldedTensorProduct:
        return FoldedTensorProduct(self.constraints, self.options, basis=None)

    @property
    def filler_width(self) -> int:
        return self.constraints.filler_count

    @cached_property
    def units_digest(self) -> bytes:
        return digest_of("local", self.constraints.digest)

    def explicit(self, depth: int) -> "LocalForm":
        return LocalForm(self, depth)

    def encode(self, structure: Constituents) -> SparseState:
        return SparseState(zip(sorted(structure), repeat(1.0)))

    def flatten(self, structure: Constituents, depth: int) -> Floats:
        units = unit_count(self.constraints, depth)
        check_depth(structure, depth)
        if units > limits.ARRAY_NUMBERS:
            raise LimitError(f"a vector of depth {depth} is too large: it has {units:,} units")
        vector, fillers = np.zeros(units), self.constraints.filler_count
        vector[[(position - 1) * fillers + filler for position, filler in structure]] = 1
        return vector

    def is_state(self, value: object) -> bool:
        return isinstance(value, SparseState) or super().is_state(value)

    def read(self, state: State) -> Reading:
        active = self._active(state)
        structure = frozenset([unit for unit, level in active if level > 0.5])
        errors = [level - (level > 0.5) for _, level in active if level != 1]
        complete = all(abs(error) < 0.25 for error in errors)
        advice = "" if complete else "some units are neither on nor off"
        return Reading(structure, math.hypot(*errors), complete, advice)

    def energy(self, state: State, readout: str) -> float:
        if readout == "linear":
            active = self._active(state)
            weights = among(self.constraints, [unit for unit, _ in active]).weights()
            return weights.energy(np.array([level for _, level in active]))
        if isinstance(state, SparseState):
            return self.energies([state], readout)[0]
        return flat_energy(self.constraints, self._by_position(state).ravel())

    def energies(self, states: Sequence[State], readout: str) -> list[float]:
        if readout == "linear" or not all(isinstance(state, SparseState) for state in states):
            return super().energies(states, readout)
        return list(energies(self.constraints, list(map(self._active, states))).tolist())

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

    def shortfall(self, structure: Constituents) -> Shortfall:
        return Shortfall(0, "a sparse state holds any structure, so no option would help")

    def describe(self) -> list[str]:
        exact = "tensor products in the local basis; the three factors are exact at every depth"
        return [exact, *super().describe()]

    def picture(self) -> tuple[Floats, str]:
        total = self.constraints.filler_count
        fillers = (
            range(total) if total <= PICTURED_FILLERS else _fillers_from_start(self.constraints)
        )
        which = "all" if len(fillers) == total else f"the {len(fillers)} nearest the start of"
        return self._top_weights(fillers).toarray(), (
            f"W among the root and its left and right child, in that order, for {which} "
            f"{total:,} fillers. The same blocks repeat at every position."
        )

    def _by_position(self, vector: State) -> Floats:
        return by_position(vector, self.constraints.filler_count)

    def _active(self, state: State) -> list[tuple[Constituent, float]]:
        if isinstance(state, SparseState):
            return state.units_of(self.constraints)
        table = self._by_position(state)
        return [((p + 1, f), float(table[p, f])) for p, f in np.argwhere(table).tolist()]


class LocalForm(ExplicitForm):
    """In this explicit form, filler f at position p is unit (p - 1) fillers + f."""

    def from_sparse(self, state: SparseState) -> Floats:
        active = state.units_of(self.constraints)
        vector = self.vector([unit for unit, _ in active])
        for (position, filler), level in active:
            vector[(position - 1) * self.constraints.filler_count + filler] = level
        return vector

    def weights(self) -> Weights:
        return explicit_weights(self.constraints, self.depth)

    def weight_count(self) -> int:
        return entry_count(self.constraints, min(self.depth, DEEPEST_FLAT))

    def energy_by(self, formulas: Formulas[Model]) -> Model:
        # W grows with the square of a category's rules, and its factors only linearly.
        return formulas.squares(down_to(self.constraints, self.depth))

    def weight_arrays(self) -> Arrays:
        arrays, names = arrays_of(self.weights()), self.constraints.filler_names
        paths = map(show_position, range(1, position_count(self.depth) + 1))
        return arrays | {"units": [f"{path}: {name}" for path in paths for name in names]}

    def vector_arrays(self, compact: bool = False) -> Arrays:
        return {"depth": np.array([self.depth])}


def _fillers_from_start(constraints: Constraints) -> list[Filler]:
    """Picks a few fillers of each category, breadth first, so that many of them are linked."""
    categories, fillers = [constraints.start], []
    for category in categories:
        for filler in constraints.fillers_of[category][:4]:
            fillers.append(filler)
            needs = dict.fromkeys(constraints.rule(filler).children)
            categories += [need for need in needs if need not in categories]
        if len(fillers) >= PICTURED_FILLERS:
            break
    return sorted(fillers[:PICTURED_FILLERS])


def by_position(vector: State, width: int) -> Floats:
    """Reshapes a flat state to a table of shape (positions, width)."""
    positions, rest = divmod(len(vector), width)
    if rest or not positions or positions & (positions + 1):
        raise HgcompileError(
            f"a flat state of this network has {width:,} x (2^(depth+1) - 1) units, "
            f"not {len(vector):,}"
        )
    return np.asarray(vector, float).reshape(positions, -1)


def rows_at(table: Floats, positions: Sequence[Position]) -> Floats:
    """Picks rows from a table with one row a position, and gives zeros for positions beyond it."""
    rows = np.zeros((len(positions), table.shape[1]))
    within = [row for row, position in enumerate(positions) if position <= len(table)]
    rows[within] = table[[positions[row] - 1 for row in within]]
    return rows


def table_of(positions: Sequence[Position], rows: Floats, count: int) -> Floats:
    """Adds each row at its position into a table of `count` positions, which undoes `rows_at`."""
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
