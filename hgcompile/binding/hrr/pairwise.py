"""The summed circulant of Blouw and Eliasmith (2015) adds up one term for each constraint.

The summed one is that of Blouw and Eliasmith (2015): one term for each constraint, added up.

With * for conjugation, E = 1 - mean Re(b* a) - mean(w |a|^2) over all D frequencies, where

    w = sum over depths, sides and legal pairs (f, g) of 2 Re(f* g role[depth, side])
    b = 2 (sum of the start's fillers) - sum over positions p and fillers f of (1 + needs(f)) f p

With strengths, each term and the constant carry their category's, and f also pays its penalty.
"""

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np

from hgcompile.binding.hrr.circulant import symmetric_column
from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.hrr.form import CirculantForm
from hgcompile.binding.hrr.named import VectorTables
from hgcompile.binding.protocol import LARGEST_NUMBER, ErrorBar, Tensors
from hgcompile.binding.seeded import Spectra
from hgcompile.binding.usable import usable_constituents
from hgcompile.errors import LimitError, option, plural
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Filler
from hgcompile.harmony.structure import Constituents, deepest
from hgcompile.support.arrays import Arrays, Floats
from hgcompile.support.progress import track


def summed(codebook: Codebook, depth: int) -> tuple[Floats, Spectra]:
    """Computes w and b. Both sums factor by category, so the work is linear in the fillers."""
    links, charges = _links_and_charges(codebook)
    start = codebook.constraints.all_fillers_of[codebook.constraints.start]
    gains = np.zeros(codebook.frequencies)
    bias = 2 * codebook.constraints.constant * _total(codebook, start)[0] - charges[0]
    positions = np.ones(codebook.frequencies, complex)
    for level in range(1, depth + 1):
        roles = codebook.roles(level)
        # A real frequency is its own conjugate, and would count each pair twice.
        gains += codebook.measure * codebook.dim * (links[:, (level - 1) % 2] * roles).sum(0).real
        positions *= roles.sum(0)
        bias -= positions * charges[level % 2]
    return gains, bias


def spread(codebook: Codebook, gains: Floats, bias: Spectra, nodes: int) -> float:
    """Gives the standard deviation, over seeds, of the energy of a structure of so many nodes.

    Each of D/2 frequencies gives one sample of the energy. There mean |a|^2 = n and
    mean |a|^4 = 2n^2 - n, so a sample's variance is n mean |b|^2 / 2 + (2n^2 - n) mean w^2.
    """
    linear = nodes * codebook.inner(bias, bias) / 2
    quadratic = (2 * nodes**2 - nodes) * float(codebook.measure @ gains**2)
    return math.sqrt((linear + quadratic) * 2 / codebook.dim)


def _links_and_charges(codebook: Codebook) -> tuple[Spectra, Spectra]:
    """Sums f* g by side and by f's parity, and sums (1 + needs(f)) f by parity."""
    constraints = codebook.constraints
    needing: list[tuple[list[Filler], ...]] = [([], []) for _ in constraints.symbols]
    for filler, (_, *needs) in enumerate(constraints.columns):
        for side, need in enumerate(needs):
            if need != NONE:
                needing[need][side].append(filler)
    links = np.zeros((2, 2, codebook.frequencies), complex)
    charges = np.zeros((2, codebook.frequencies), complex)
    for category in track(range(len(needing)), "Summing the circulant"):
        children = _total(codebook, constraints.all_fillers_of[category])
        strength = float(constraints.strength[category])
        charges += strength * children
        for side, fillers in enumerate(needing[category]):
            if fillers:
                parents = strength * _total(codebook, fillers)
                charges += parents
                links[side] += parents.conj() * children[::-1]
    for penalty in np.unique(constraints.penalty[constraints.penalty > 0]):
        charges += penalty * _total(
            codebook, np.flatnonzero(constraints.penalty == penalty).tolist()
        )
    return links, charges


def _total(codebook: Codebook, fillers: Sequence[Filler]) -> Spectra:
    """Sums some fillers' spectra, with one row for each parity."""
    total = np.zeros((2, codebook.frequencies), complex)
    for chunk in codebook.chunks(fillers):
        for parity in (0, 1):
            total[parity] += codebook.fillers(chunk, parity).sum(0)
    return total


_TYPICAL_NODES = 11
# Below this, too few frequencies are averaged for a standard deviation to bound the error.
_LEAST_DIM_FOR_A_SPREAD = 32
# No circulant was fitted to U constituents unless U (U - 1) < D, and U^2 D was at most this.
_LARGEST_FIT = 5_000_000_000


class SummedCirculant(CirculantForm):
    """The grammar lies in W, which is unbiased but noisy, and stops at its depth."""

    # With one vector for all depths, a rule under itself would cancel out of the power spectrum.
    filler_uses = ("even", "odd")

    def __init__(self, codebook: Codebook, depth: int, column: Floats, bias: Floats) -> None:
        super().__init__(codebook, depth, column, bias)
        self.depth_held, typical = depth, self._spread_at(_TYPICAL_NODES)
        self._noise = f"spread {typical:.3g} for a tree of {_TYPICAL_NODES} nodes"
        fairness = "biased where the given vectors overlap" if codebook.own else "unbiased"
        # Reports and exports store this text, so it always has the command's flag.
        self.note = self.caveat = (
            f"one summed circulant for depth {depth}, {fairness}, not exact: {self._noise}; "
            "--circulant cancelling is exact for every grammatical tree"
        )

    @classmethod
    def build(cls, codebook: Codebook, depth: int) -> "SummedCirculant":
        gains, bias = summed(codebook, depth)
        if not np.abs(bias).max() < LARGEST_NUMBER:
            raise LimitError(f"depth {depth:,} is too large: the circulant's bias overflows")
        column = symmetric_column(gains, codebook.dim)
        return SummedCirculant(codebook, depth, column, codebook.to_vectors(bias))

    @classmethod
    def restore(cls, codebook: Codebook, depth: int, tensors: Tensors) -> "SummedCirculant":
        stored, flag = super().restore(codebook, depth, tensors), tensors.pop("fitted", np.zeros(0))
        if flag.dtype != np.int32 or flag.tolist() not in ([0], [1]):
            raise ValueError("the tensor 'fitted' is missing, or is neither 0 nor 1")
        if not flag[0]:
            return stored
        fitted = FittedCirculant(codebook, depth, stored.column, stored.bias)
        count, dim = len(fitted.exact_for), codebook.dim
        if not (count * (count - 1) < dim and 0 < count**2 * dim <= _LARGEST_FIT):
            raise ValueError("its circulant is marked as fitted, which its dimension rules out")
        return fitted

    def tensors(self) -> Tensors:
        return super().tensors() | {"fitted": np.zeros(1, np.int32)}

    def at_depth(self, depth: int) -> CirculantForm:
        return self.build(self.codebook, depth)

    def error_bar(self, structure: Constituents, value: float) -> ErrorBar:
        if not structure:
            return ErrorBar()
        gap = self.constraints.least_strength
        return ErrorBar(self._spread_at(len(structure)), self._doubt(structure), gap=gap)

    def tables(self) -> VectorTables:
        return VectorTables(self.codebook, range(0), self.depth)

    def vector_arrays(self, compact: bool = False) -> Arrays:
        tables = self.tables()
        arrays: Arrays = {"names": tables.names()}
        if compact or tables.are_large:
            fillers, _, roles = tables.phases()
            arrays |= {"phases": np.vstack([fillers, roles])} | tables.own_arrays()
        else:
            arrays["vectors"] = np.vstack(tables.vectors())
        return arrays | {"depth": np.array([self.depth])}

    def _doubt(self, structure: Constituents) -> str:
        """Says why a structure's error may be larger than the spread, if it may."""
        if (depth := deepest(structure)) > self.depth:
            needed = option("depth", depth)
            return f"the circulant stops at depth {self.depth}, and this tree needs {needed}"
        if len(dict(structure)) < len(structure):
            return "the sum has no terms for fillers that share a position"
        if self.codebook.own:
            return "given vectors that overlap bias the sum"
        if self.codebook.dim < _LEAST_DIM_FOR_A_SPREAD:
            return "D is too small for a spread to bound the error"
        return ""

    def _spread_at(self, nodes: int) -> float:
        return spread(self.codebook, self.matrix.eigenvalues.real, np.fft.rfft(self.bias), nodes)


class FittedCirculant(SummedCirculant):
    """An artifact of format 1 or 2 may store a sum that was fitted to the usable constituents.

    It is exact for every set of those. None is fitted anew, so a greater depth gets the plain sum.
    """

    def __init__(self, codebook: Codebook, depth: int, column: Floats, bias: Floats) -> None:
        super().__init__(codebook, depth, column, bias)
        # A damaged artifact may claim a depth with far more than D could have been fitted to.
        usable = islice(usable_constituents(self.constraints, depth), math.isqrt(self.width) + 2)
        self.exact_for = frozenset(usable)
        bindings = f"{len(self.exact_for):,} {plural('binding', len(self.exact_for))}"
        self.note = self.caveat = (
            f"one fitted circulant, exact for every set of the {bindings} of grammatical trees "
            f"down to depth {depth}; with any other binding it is not exact: {self._noise}"
        )

    def tensors(self) -> Tensors:
        return super().tensors() | {"fitted": np.ones(1, np.int32)}

    def at_depth(self, depth: int) -> CirculantForm:
        moved = FittedCirculant(self.codebook, depth, self.column, self.bias)
        return moved if depth < self.depth and moved.exact_for else super().at_depth(depth)

    def error_bar(self, structure: Constituents, value: float) -> ErrorBar:
        is_exact = self.exact_for.issuperset(structure)
        return ErrorBar() if is_exact else super().error_bar(structure, value)
