"""The folded tensor product: one vector of fixed size, and one W, for trees of any depth.

    A = sum over nodes of e[filler] r(position)'        fillers x d; a state is A, row by row
    M = Is A - NeedL A P_L' - NeedR A P_R' - e[start] r(root)'
    E = sum of strength[c] |M[c]|^2 + sum of penalty[f] |A[f]|^2

Each child's term cancels its parent's need, so a grammatical tree scores exactly 0. Violations of
different categories add exactly, and those of one category overlap by about 1 / sqrt(d).
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hgcompile.binding.basis import FillerBasis
from hgcompile.binding.protocol import (
    Binding,
    ErrorBar,
    FoldedForm,
    Options,
    Reading,
    Shortfall,
    State,
)
from hgcompile.binding.role_vectors import DEFAULT_DIM, RoleVectors
from hgcompile.binding.unfolding import dim_for, unfold
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import Weights, among, structure_energy
from hgcompile.harmony.structure import Constituent, Constituents, Position
from hgcompile.support import limits
from hgcompile.support.arrays import Arrays, Floats
from hgcompile.support.progress import announce

LEAST_DIM_FOR_A_VERDICT = 64
# A vector this near to a tree's is that tree's, also after a trip through single precision.
_ROUNDING = 1e-5
# The non-zero entries in a row of I, P_L, P_R, their transposes, P_L'P_R and P_R'P_L together.
_ENTRIES_A_ROW = 11


@dataclass(frozen=True, eq=False)
class FoldedTensorProduct(Binding):
    """With a `basis`, the rows of A are mixed by the fillers' vectors. No depth matters here."""

    constraints: Constraints
    options: Options
    basis: FillerBasis | None = None

    @property
    def dim(self) -> int:
        return self.options.dim or DEFAULT_DIM

    @property
    def width(self) -> int:
        return self.dim * (self.basis.width if self.basis else self.constraints.filler_count)

    @cached_property
    def roles(self) -> RoleVectors:
        return RoleVectors.seeded(self.options.seed, self.dim)

    def encode(self, structure: Constituents) -> Floats:
        return self.weighted_sum([(constituent, 1.0) for constituent in sorted(structure)])

    def weighted_sum(self, active: Sequence[tuple[Constituent, float]]) -> Floats:
        """The state in which each of these constituents has its activation."""
        roles, table = self.roles.of(position for (position, _), _ in active), self._empty_table()
        for ((_, filler), level), role in zip(active, roles, strict=True):
            table[filler] += level * role
        return self._state(table)

    def flatten(self, structure: Constituents, depth: int) -> Floats:
        return self.encode(structure)

    def read(self, state: State) -> Reading:
        table = self._table(state)
        reading = unfold(table, self.roles)
        if self.basis and self.basis.own:
            return reading.besides(float(np.linalg.norm(state - self._state(table))))
        return reading

    def energy(self, state: State, readout: str) -> float:
        """By clean-up, a tree's vector has its exact energy. Any other has what W gives it."""
        if readout != "linear" and (reading := self.read(state)).residual < _ROUNDING:
            return structure_energy(self.constraints, reading.structure)
        table, constraints = self._table(state), self.constraints
        mismatch = self._supplied_minus_needed(table)
        mismatch[constraints.start] -= self.roles.root
        squares = (np.einsum("ck,ck->c", rows, rows) for rows in (mismatch, table))
        return float(sum(map(np.dot, (constraints.strength, constraints.penalty), squares)))

    def correlate(self, state: State, positions: Sequence[Position]) -> Floats:
        return self.roles.of(positions) @ self._table(state).T

    def superpose(self, positions: Sequence[Position], activations: Floats, like: State) -> State:
        return self._state(activations.T @ self.roles.of(positions))

    def weights(self, depth: int) -> Weights:
        constraints, needed = self.constraints, self._empty_table(len(self.constraints.symbols))
        needed[constraints.start] = constraints.constant * self.roles.root
        bias = 2 * self._pulled_back(needed, 0)
        matrix = FoldedMatrix(self.width, self._times_w, self._multiplied_out)
        return Weights(matrix, bias, constraints.constant, self.note, self.caveat)

    def depth_held(self, depth: int) -> int | None:
        return None

    def weight_count(self, depth: int) -> int:
        if self.basis:
            return _ENTRIES_A_ROW * self.dim * self.basis.width**2
        count = len(self.constraints.symbols)
        own, left, right = (
            np.bincount(rows[rows != NONE], minlength=count) for rows in self.constraints.rows
        )
        within = own @ own + left @ left + right @ right
        return self.dim * int(within + 4 * own @ (left + right) + 2 * left @ right)

    def error_bar(self, structure: Constituents, value: float) -> ErrorBar:
        """Each pair of terms in one row of M or of A adds twice their overlap, of variance 1/d."""
        constraints, units = self.constraints, list(structure)
        mismatch = among(constraints, units)
        violated = mismatch.categories[np.flatnonzero(mismatch.balance(np.ones(len(units))))]
        variance = 0.0
        for weight, rows in (
            (constraints.strength, violated),
            (constraints.penalty, np.array([filler for _, filler in units], int)),
        ):
            counts = np.bincount(rows, minlength=len(weight))
            variance += 2 * float(weight**2 @ (counts * (counts - 1))) / self.dim
        caveat = self.caveat if value < constraints.least_strength / 2 else ""
        return ErrorBar(math.sqrt(variance), caveat, True, constraints.least_strength)

    def shortfall(self, structure: Constituents) -> Shortfall:
        crowd = max(Counter(filler for _, filler in structure).values(), default=0)
        needed = max(dim_for(crowd), 2 * self.dim)
        return Shortfall(crowd, f"{crowd:,} nodes with the same filler need --dim {needed}")

    def energy_form(self, depth: int) -> FoldedForm:
        duals = self._basis_tables()["duals"] if self.basis else None
        return FoldedForm(self.constraints, *self.roles, duals, self.note, self.caveat)

    def arrays(self, depth: int) -> Arrays:
        weights = self.weights(depth)
        return weights.arrays() | {"W": weights.W.tocsr()}

    def vectors(self, depth: int, compact: bool = False) -> Arrays:
        return self._basis_tables() if self.basis else {}

    @property
    def note(self) -> str:
        return (
            "one W for trees of any depth: exactly 0 for a grammatical tree, and exact for "
            "violations of different categories; those of one category overlap by about "
            f"1 / sqrt({self.dim})"
        )

    @property
    def caveat(self) -> str:
        if self.dim >= LEAST_DIM_FOR_A_VERDICT:
            return ""
        return (
            f"below --dim {LEAST_DIM_FOR_A_VERDICT} the folded W is not exact enough for a "
            "verdict, since two violations of one category may nearly cancel"
        )

    def _basis_tables(self) -> Arrays:
        numbers = self.constraints.filler_count * self.width // self.dim
        if self.basis is None or numbers > limits.WEIGHT_ENTRIES:
            raise LimitError(
                f"the vectors of this distributed basis have {numbers:,} numbers, where the limit "
                f"is {limits.WEIGHT_ENTRIES:,}; use the local basis"
            )
        return self.basis.tables()

    def _empty_table(self, rows: int = 0) -> Floats:
        return np.zeros((rows or self.constraints.filler_count, self.dim))

    def _state(self, table: Floats) -> Floats:
        return (self.basis.combine(table.T).T if self.basis else table).ravel()

    def _table(self, state: State) -> Floats:
        table = np.asarray(state, float).reshape(-1, self.dim)
        return self.basis.separate(table.T).T if self.basis else table

    def _supplied_minus_needed(self, table: Floats) -> Floats:
        """Is A - NeedL A P_L' - NeedR A P_R', from the rows that are in use."""
        active = np.flatnonzero(table.any(axis=1))
        rows, (category, *needs) = table[active], (r[active] for r in self.constraints.rows)
        # The last row takes the needs that are NONE.
        total = self._empty_table(len(self.constraints.symbols) + 1)
        np.add.at(total, category, rows)
        for need, step in zip(needs, self.roles.steps, strict=True):
            np.subtract.at(total, need, rows @ step.T)
        return total[:-1]

    def _pulled_back(self, by_category: Floats, by_filler: Floats | float) -> Floats:
        """The transpose of the way from a state to M, with a table of fillers added on the way."""
        category, *needs = self.constraints.rows
        padded = np.vstack([by_category, np.zeros(self.dim)])
        table = padded[category] + by_filler
        for need, step in zip(needs, self.roles.steps, strict=True):
            table -= (padded @ step)[need]
        return (self.basis.combine_duals(table.T).T if self.basis else table).ravel()

    def _times_w(self, state: Floats) -> Floats:
        table, constraints = self._table(state), self.constraints
        mismatch = constraints.strength[:, None] * self._supplied_minus_needed(table)
        return -self._pulled_back(mismatch, constraints.penalty[:, None] * table)

    def _multiplied_out(self) -> Any:
        from scipy import sparse

        if (entries := self.weight_count(0)) > limits.WEIGHT_ENTRIES // 2:
            raise LimitError(
                f"this W is too large to write out: it has up to {entries:,} weights, where the "
                f"limit is {limits.WEIGHT_ENTRIES // 2:,}; use @, which goes by its five factors"
            )
        announce("Multiplying out W")
        constraints, (left, right) = self.constraints, self.roles.steps
        supplies, need_left, need_right = constraints.matrices
        strength = sparse.diags_array(constraints.strength)
        within = sum(factor.T @ strength @ factor for factor in constraints.matrices)
        # W is this half plus its transpose. Rounding makes P_L'P_R the signed shuffle that it is.
        blocks = [
            (-(within + sparse.diags_array(constraints.penalty)) / 2, np.eye(self.dim)),
            (supplies.T @ strength @ need_left, left),
            (supplies.T @ strength @ need_right, right),
            (-need_left.T @ strength @ need_right, (left.T @ right).round()),
        ]
        if self.basis:
            duals = self._basis_tables()["duals"]
            blocks = [(duals.T @ (fillers @ duals), roles) for fillers, roles in blocks]
        half: Any = sum(
            sparse.kron(*map(sparse.csr_array, block), format="csr") for block in blocks
        )
        return (half + half.T).tocsr()


@dataclass(frozen=True, eq=False, repr=False)
class FoldedMatrix:
    """The symmetric W of a folded tensor product. `@` goes by its five factors.

    `tocsr()` multiplies it out as a SciPy sparse array.
    """

    size: int
    _times: Callable[[Floats], Floats]
    tocsr: Callable[[], Any]
    # Makes NumPy leave `array @ matrix` to this class.
    __array_ufunc__ = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size

    def __matmul__(self, other: ArrayLike) -> Floats:
        array = np.asarray(other)
        return self._along(array, -2 if array.ndim > 1 else -1)

    def __rmatmul__(self, other: ArrayLike) -> Floats:
        return self._along(np.asarray(other), -1)

    def __repr__(self) -> str:
        return f"<FoldedMatrix of shape {self.shape}>"

    def toarray(self) -> Floats:
        if self.size**2 > limits.WEIGHT_ENTRIES:
            raise LimitError(
                f"this W is too large to write out densely ({self.size**2 * 8 / 1e9:,.1f} GB); "
                "use tocsr(), or @"
            )
        return np.asarray(self.tocsr().toarray())

    def _along(self, array: Floats, axis: int) -> Floats:
        if not array.ndim or array.shape[axis] != self.size:
            raise HgcompileError(f"cannot multiply W of shape {self.shape} with {array.shape}")
        return np.apply_along_axis(self._times, axis, array) if array.size else array * 0.0
