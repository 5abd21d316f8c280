"""Tensor products in the local basis: one unit for each filler at each position."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hgcompile import limits
from hgcompile.binding.protocol import Options, Reading, State, Tensors
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.harmony import energy
from hgcompile.harmony.constraints import Constraints, Floats
from hgcompile.harmony.structure import (
    Constituent,
    Structure,
    deepest,
    position_count,
    show_position,
)
from hgcompile.harmony.weights import (
    Weights,
    entry_count,
    explicit_weights,
    unit_count,
    weights_among,
)

_PICTURED_FILLERS = 80


@dataclass(frozen=True)
class SparseState:
    """The activation of each active (position, filler). Every other unit is 0."""

    activations: dict[Constituent, float]


@dataclass(frozen=True, eq=False)
class LocalTensorProduct:
    constraints: Constraints
    options: Options

    def encode(self, structure: Structure) -> SparseState:
        return SparseState(dict.fromkeys(sorted(structure), 1.0))

    def flatten(self, structure: Structure, depth: int) -> Floats:
        units = unit_count(self.constraints, depth)
        if deepest(structure) > depth:
            raise HgcompileError(
                f"this tree's normal form has depth {deepest(structure)}, "
                f"so it does not fit in a vector of depth {depth}"
            )
        if units > limits.WEIGHT_ENTRIES:
            raise LimitError(f"a vector of depth {depth} is too large: it has {units:,} units")
        vector, fillers = np.zeros(units), self.constraints.filler_count
        vector[[(position - 1) * fillers + filler for position, filler in structure]] = 1
        return vector

    def is_state(self, value: object) -> bool:
        return isinstance(value, SparseState) or (isinstance(value, np.ndarray) and value.ndim == 1)

    def read(self, state: State) -> Reading:
        activations = self._activations(state)
        structure = frozenset(unit for unit, level in activations.items() if level > 0.5)
        errors = [level - (unit in structure) for unit, level in activations.items()]
        complete = all(abs(error) < 0.25 for error in errors)
        advice = "" if complete else "some units are neither on nor off"
        return Reading(structure, math.hypot(*errors), complete, advice)

    def energy(self, state: State, readout: str) -> float:
        if readout == "linear":
            activations = self._activations(state)
            weights = weights_among(self.constraints, list(activations))
            return weights.energy(np.array(list(activations.values())))
        if isinstance(state, SparseState):
            return energy.energy(self.constraints, self._activations(state))
        return energy.dense_energy(self.constraints, self._by_position(state))

    def weights(self, depth: int) -> Weights:
        return explicit_weights(self.constraints, depth)

    def exported(self, depth: int) -> dict[str, Any]:
        weights = self.weights(depth)
        fillers = range(self.constraints.filler_count)
        names = [self.constraints.show_filler(filler) for filler in fillers]
        positions = map(show_position, range(1, position_count(depth) + 1))
        return {
            "W": weights.W,
            "bias": weights.bias,
            "constant": np.array(weights.constant),
            "units": [f"{position}: {name}" for position in positions for name in names],
        }

    def tensors(self) -> Tensors:
        return {}

    def summary(self, depth: int) -> list[str]:
        lines = ["tensor products in the local basis; the three factors are exact at every depth"]
        if depth <= 40:
            lines.append(
                f"multiplied out to depth {depth}: {unit_count(self.constraints, depth):,} units, "
                f"up to {entry_count(self.constraints, depth):,} non-zero weights"
            )
        return lines

    def picture(self) -> tuple[Floats, str]:
        total = self.constraints.filler_count
        fillers = sorted(self._fillers_from_start()[:_PICTURED_FILLERS])
        if total <= _PICTURED_FILLERS:
            fillers = list(range(total))
        units = [(position, filler) for position in (1, 2, 3) for filler in fillers]
        which = "all" if len(fillers) == total else f"the {len(fillers)} nearest the start of"
        caption = (
            f"W among the root and its left and right child, in that order, for {which} "
            f"{total:,} fillers. The same blocks repeat at every position."
        )
        return weights_among(self.constraints, units).W.toarray(), caption

    def _fillers_from_start(self) -> list[int]:
        """A few fillers of each category, breadth first, so that many of them are linked."""
        categories, fillers = [self.constraints.start], []
        for category in categories:
            for filler in self.constraints.fillers_of[category][:4]:
                fillers.append(filler)
                needs = self.constraints.columns[filler][1:]
                categories += [n for n in dict.fromkeys(needs) if n >= 0 and n not in categories]
            if len(fillers) >= _PICTURED_FILLERS:
                break
        return fillers

    def _by_position(self, vector: State) -> Floats:
        positions, rest = divmod(len(vector), self.constraints.filler_count)
        if rest or not positions or positions & (positions + 1):
            raise HgcompileError(
                f"a flat state of this network has {self.constraints.filler_count:,} x "
                f"(2^(depth+1) - 1) units, not {len(vector):,}"
            )
        return np.asarray(vector, float).reshape(positions, -1)

    def _activations(self, state: State) -> dict[Constituent, float]:
        if isinstance(state, SparseState):
            fillers = range(self.constraints.filler_count)
            if not all(p >= 1 and filler in fillers for p, filler in state.activations):
                raise HgcompileError("this state has units that this network lacks")
            return state.activations
        table = self._by_position(state)
        return {(p + 1, f): float(table[p, f]) for p, f in np.argwhere(table).tolist()}
