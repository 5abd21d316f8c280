"""The folded tensor product has one vector of fixed size, and one W, for trees of any depth.

    A = sum over nodes of e[filler] r(position)'        fillers x d; a state is A, row by row
    M = Is A - NeedL A P_L' - NeedR A P_R' - e[start] r(root)'
    E = sum of strength[c] |M[c]|^2 + sum of penalty[f] |A[f]|^2

Each child's term cancels its parent's need, so a grammatical tree scores exactly 0. Violations of
different categories add exactly, and those of one category overlap by about 1 / sqrt(d).
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from hgcompile.binding.basis import FillerBasis, bind_roles
from hgcompile.binding.flat import FileContents, FlatForm, Formulas, Model, arrays_of
from hgcompile.binding.protocol import (
    Binding,
    ErrorBar,
    Options,
    Reading,
    Shortfall,
    State,
    digest_of,
)
from hgcompile.binding.role_vectors import DEFAULT_DIM, RoleVectors
from hgcompile.binding.sparse_state import SparseState
from hgcompile.binding.unfolding import dim_for, unfold
from hgcompile.errors import HgcompileError, LimitError, option
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import Weights, among, structure_energy
from hgcompile.harmony.structure import ROOT, Constituent, Constituents, Position
from hgcompile.support import limits
from hgcompile.support.arrays import Arrays, Floats
from hgcompile.support.progress import announce

if TYPE_CHECKING:
    from scipy import sparse

LEAST_DIM_FOR_A_VERDICT = 64
# A vector this near to a tree's is that tree's, also after a trip through single precision.
_ROUNDING = 1e-5
# A row of I, P_L, P_R, their transposes, P_L'P_R and P_R'P_L together has so many entries.
_ENTRIES_A_ROW = 11


class FoldedTensorProduct(Binding, FlatForm):
    """The folded form reads its own states. With a `basis`, the fillers' vectors mix A's rows."""

    def __init__(
        self, constraints: Constraints, options: Options, basis: FillerBasis | None
    ) -> None:
        self.constraints, self.options, self.basis = constraints, options, basis
        self.dim = options.dim or DEFAULT_DIM
        self.note = (
            "one W for trees of any depth: exactly 0 for a grammatical tree, and exact for "
            "violations of different categories; those of one category overlap by about "
            f"1 / sqrt({self.dim})"
        )
        if self.dim < LEAST_DIM_FOR_A_VERDICT:
            # Reports and exports store this text, so it always has the command's flag.
            self.caveat = (
                f"below --dim {LEAST_DIM_FOR_A_VERDICT} the folded W is not exact enough for a "
                "verdict, since two violations of one category may nearly cancel"
            )

    @property
    def width(self) -> int:
        return self.dim * (self.basis.width if self.basis else self.constraints.filler_count)

    @cached_property
    def roles(self) -> RoleVectors:
        return RoleVectors.seeded(self.options.seed, self.dim)

    @cached_property
    def units_digest(self) -> bytes:
        own = [self.basis.own.vectors] if self.basis else []
        parts = "folded", self.options.basis, self.options.seed, self.constraints.digest
        return digest_of(*parts, arrays=own)

    def encode(self, structure: Constituents) -> Floats:
        return self._weighted_sum([(constituent, 1.0) for constituent in sorted(structure)])

    def vector(self, structure: Constituents) -> Floats:
        return self.encode(structure)

    def from_sparse(self, state: SparseState) -> Floats:
        if self.basis:
            return super().from_sparse(state)
        return self._weighted_sum(state.units_of(self.constraints))

    def folding(self, width: int) -> Floats | None:
        positions, rest = divmod(width, self.width // self.dim)
        if rest or not positions or positions & (positions + 1):
            return None
        roles = self.roles.of(range(ROOT, positions + 1))
        return bind_roles(roles, self.basis.roles) if self.basis else roles

    def read(self, state: State) -> Reading:
        table = self._table(state)
        reading = unfold(table, self.roles)
        if self.basis and self.basis.own:
            return reading.besides(float(np.linalg.norm(state - self._state(table))))
        return reading

    def energy(self, state: State, readout: str) -> float:
        """Gives what W gives, except that clean-up gives a tree's vector its exact energy."""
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

    def weights(self) -> Weights:
        constraints, needed = self.constraints, self._empty_table(len(self.constraints.symbols))
        needed[constraints.start] = constraints.constant * self.roles.root
        bias = self._dual_state(self._pulled_back(2 * needed))
        return Weights(FoldedMatrix(self), bias, constraints.constant, self.note, self.caveat)

    def weight_count(self) -> int:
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
        return Shortfall(
            crowd, f"{crowd:,} nodes with the same filler need {option('dim', needed)}"
        )

    def describe(self) -> list[str]:
        size = (
            f"folded into one W for every tree: {self.width:,} units ({self.width // self.dim:,} x "
            f"{self.dim}), up to {self.weight_count():,} non-zero weights"
        )
        return [size, self.caveat] if self.caveat else [size]

    def energy_by(self, formulas: Formulas[Model]) -> Model:
        return formulas.folded(self.constraints, self.roles, self.vector_arrays().get("duals"))

    def weight_arrays(self) -> Arrays:
        return arrays_of(self.weights())

    def vector_arrays(self, compact: bool = False) -> Arrays:
        if self.basis is None:
            return {}
        if (numbers := self.constraints.filler_count * self.basis.width) > limits.ARRAY_NUMBERS:
            raise LimitError(
                f"the vectors of this distributed basis have {numbers:,} numbers, where the limit "
                f"is {limits.ARRAY_NUMBERS:,}; use the local basis"
            )
        return self.basis.tables()

    def model_arrays(self) -> Arrays:
        return self.vector_arrays() | self.roles.arrays()

    def without_w(self, most: int) -> FileContents:
        notes = [
            self.note,
            f"W has over {most:,} entries, so the file holds it as its five factors",
        ]
        warnings = [self.caveat] if self.caveat else []
        if self.basis and self.basis.width * self.constraints.filler_count > most:
            warnings.append(
                f"the distributed basis is left out, since it has over {most:,} entries; the file "
                "scores states in the local basis, with the same energies"
            )
            return FileContents({}, notes, warnings)
        return FileContents(self.vector_arrays(), notes, warnings)

    def _weighted_sum(self, active: Sequence[tuple[Constituent, float]]) -> Floats:
        """Makes the state in which each of these constituents has its activation."""
        roles, table = self.roles.of(position for (position, _), _ in active), self._empty_table()
        for ((_, filler), level), role in zip(active, roles, strict=True):
            table[filler] += level * role
        return self._state(table)

    def _empty_table(self, rows: int = 0) -> Floats:
        return np.zeros((rows or self.constraints.filler_count, self.dim))

    def _state(self, table: Floats) -> Floats:
        return (self.basis.combine(table.T).T if self.basis else table).ravel()

    def _table(self, state: State) -> Floats:
        table = np.asarray(state, float).reshape(-1, self.dim)
        return self.basis.separate(table.T).T if self.basis else table

    def _supplied_minus_needed(self, table: Floats) -> Floats:
        """Computes Is A - NeedL A P_L' - NeedR A P_R' from the rows of A that are not 0."""
        active = np.flatnonzero(table.any(axis=1))
        rows, (category, *needs) = table[active], (r[active] for r in self.constraints.rows)
        # The last row takes the needs that are NONE.
        total = self._empty_table(len(self.constraints.symbols) + 1)
        np.add.at(total, category, rows)
        for need, step in zip(needs, self.roles.steps, strict=True):
            np.subtract.at(total, need, rows @ step.T)
        return total[:-1]

    def _pulled_back(self, by_category: Floats) -> Floats:
        """Multiplies a table shaped as M by C', which gives one shaped as A.

        Few categories mismatch in a tree, so only the rows of their fillers are written.
        """
        table, is_used = self._empty_table(), np.append(by_category.any(axis=1), False)
        steps = (np.eye(self.dim), *(-step for step in self.roles.steps))
        for category, step in zip(self.constraints.rows, steps, strict=True):
            fillers = np.flatnonzero(is_used[category])
            used, places = np.unique(category[fillers], return_inverse=True)
            table[fillers] += (by_category[used] @ step)[places]
        return table

    def _dual_state(self, table: Floats) -> Floats:
        return (self.basis.combine_duals(table.T).T if self.basis else table).ravel()

    def times_w(self, state: Floats) -> Floats:
        """Multiplies one state by W, through the five factors."""
        table, constraints = self._table(state), self.constraints
        mismatch = self._supplied_minus_needed(table)
        mismatch *= -constraints.strength[:, None]
        product, soft = self._pulled_back(mismatch), np.flatnonzero(constraints.penalty)
        product[soft] -= constraints.penalty[soft, None] * table[soft]
        return self._dual_state(product)

    def multiplied_out(self) -> "sparse.csr_array":
        """Writes W out as a sum of Kronecker products of the factors."""
        from scipy import sparse

        if (entries := self.weight_count()) > limits.SUMMED_WEIGHT_ENTRIES:
            raise LimitError(
                f"this W is too large to write out: it has up to {entries:,} weights, where the "
                f"limit is {limits.SUMMED_WEIGHT_ENTRIES:,}; use @, which goes by its five factors"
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
            duals = self.vector_arrays()["duals"]
            blocks = [(duals.T @ (fillers @ duals), roles) for fillers, roles in blocks]
        half: Any = sum(
            sparse.kron(*map(sparse.csr_array, block), format="csr") for block in blocks
        )
        return (half + half.T).tocsr()


class FoldedMatrix:
    """A folded tensor product's W is symmetric, and `@` multiplies by its five small factors.

    >>> W = hgcompile.compile("grammars/blouw2015.cfg").weights().W
    >>> W.shape, W.tocsr().shape
    ((1152, 1152), (1152, 1152))
    """

    # This makes NumPy leave `array @ matrix` to this class.
    __array_ufunc__ = None

    def __init__(self, folded: FoldedTensorProduct) -> None:
        self._folded = folded

    @property
    def shape(self) -> tuple[int, int]:
        """Gives the numbers of rows and columns, which are both a flat state's length."""
        return self._folded.width, self._folded.width

    def __matmul__(self, other: ArrayLike) -> Floats:
        array = np.asarray(other)
        return self._along(array, -2 if array.ndim > 1 else -1)

    def __rmatmul__(self, other: ArrayLike) -> Floats:
        return self._along(np.asarray(other), -1)

    def __repr__(self) -> str:
        return f"<FoldedMatrix of shape {self.shape}>"

    def tocsr(self) -> "sparse.csr_array":
        """Multiplies the factors out into a SciPy sparse array, unless that is past the limit."""
        return self._folded.multiplied_out()

    def toarray(self) -> Floats:
        """Multiplies the factors out into a NumPy array, unless that is past the limit."""
        if (entries := math.prod(self.shape)) > limits.WEIGHT_ENTRIES:
            raise LimitError(
                f"this W is too large to write out densely ({entries * 8 / 1e9:,.1f} GB); "
                "use tocsr(), or @"
            )
        return np.asarray(self.tocsr().toarray())

    def _along(self, array: Floats, axis: int) -> Floats:
        if not array.ndim or array.shape[axis] != self.shape[0]:
            raise HgcompileError(f"cannot multiply W of shape {self.shape} with {array.shape}")
        if array.ndim == 1:
            return self._folded.times_w(array)
        return np.apply_along_axis(self._folded.times_w, axis, array) if array.size else array * 0.0
