"""The circulants that hold the pairwise constraints, with what is known of their errors.

The summed one is that of Blouw and Eliasmith (2015): one term for each constraint, added up.

With * for conjugation, E = 1 - mean Re(b* a) - mean(w |a|^2) over all D frequencies, where

    w = sum over depths, sides and legal pairs (f, g) of 2 Re(f* g role[depth, side])
    b = 2 (sum of the start's fillers) - sum over positions p and fillers f of (1 + needs(f)) f p

With strengths, each term and the constant carry their category's, and f also pays its penalty.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hgcompile.binding.hrr.circulant import Circulant, symmetric_column
from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.hrr.fitted import Equations, can_fit, dim_to_fit
from hgcompile.binding.protocol import LARGEST_NUMBER, ErrorBar, Tensors
from hgcompile.binding.seeded import Spectra
from hgcompile.binding.usable import MAX_COUNTED, usable_constituents, usable_count
from hgcompile.errors import LimitError, plural
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Filler
from hgcompile.harmony.mismatch import Weights
from hgcompile.harmony.structure import Constituent, Constituents, deepest
from hgcompile.support.arrays import Floats
from hgcompile.support.progress import track


def summed(codebook: Codebook, depth: int) -> tuple[Floats, Spectra]:
    """w and b. Both sums factor by category, so the work is linear in the fillers."""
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
    """The standard deviation, over seeds, of the energy of a structure with so many constituents.

    Each of D/2 frequencies gives one sample of the energy. There mean |a|^2 = n and
    mean |a|^4 = 2n^2 - n, so a sample's variance is n mean |b|^2 / 2 + (2n^2 - n) mean w^2.
    """
    linear = nodes * codebook.inner(bias, bias) / 2
    quadratic = (2 * nodes**2 - nodes) * float(codebook.measure @ gains**2)
    return math.sqrt((linear + quadratic) * 2 / codebook.dim)


def _links_and_charges(codebook: Codebook) -> tuple[Spectra, Spectra]:
    """The sum of f* g by side and f's parity, and the sum of (1 + needs(f)) f by parity."""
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
    """Shape (parities, frequencies)."""
    total = np.zeros((2, codebook.frequencies), complex)
    for chunk in codebook.chunks(fillers):
        for parity in (0, 1):
            total[parity] += codebook.fillers(chunk, parity).sum(0)
    return total


_TYPICAL_NODES = 11
# Below this, too few frequencies are averaged for a standard deviation to bound the error.
_LEAST_DIM_FOR_A_SPREAD = 32


@dataclass(frozen=True, eq=False)
class LinearReadout:
    codebook: Codebook
    depth: int
    column: Floats
    bias: Floats
    fitted: bool
    # Whether a fit was asked for; it is made only where D allows.
    fit: bool

    @classmethod
    def build(cls, codebook: Codebook, depth: int, fit: bool) -> Self:
        """Fitted if that is asked for and D allows it, and otherwise summed."""
        constraints, solution = codebook.constraints, None
        gains, bias = summed(codebook, depth)
        if not np.abs(bias).max() < LARGEST_NUMBER:
            raise LimitError(f"depth {depth:,} is too large: the circulant's bias overflows")
        if fit and can_fit(usable_count(constraints, depth), codebook.dim):
            equations = Equations(codebook, usable_constituents(constraints, depth))
            solution = equations.solve(gains, bias)
        gains, bias = solution or (gains, bias)
        column = symmetric_column(gains, codebook.dim)
        return cls(codebook, depth, column, codebook.to_vectors(bias), solution is not None, fit)

    def __post_init__(self) -> None:
        self.column.flags.writeable = self.bias.flags.writeable = False

    @cached_property
    def weights(self) -> Weights:
        note = "; ".join(self.description())
        return Weights(self._circulant, self.bias, self.codebook.constraints.constant, note, note)

    def at_depth(self, depth: int) -> "LinearReadout":
        return self if depth == self.depth else self.build(self.codebook, depth, self.fit)

    def tensors(self) -> Tensors:
        flag = np.array([self.fitted], np.int32)
        return {"column": self.column, "bias": self.bias, "fitted": flag}

    def error_bar(self, structure: Constituents, value: float) -> ErrorBar:
        if not structure or (self.fitted and set(structure).issubset(self._usable)):
            return ErrorBar()
        gap = self.codebook.constraints.least_strength
        return ErrorBar(self._spread_at(len(structure)), self._caveat(structure), gap=gap)

    def description(self) -> list[str]:
        count = usable_count(self.codebook.constraints, self.depth)
        number = f"the {count:,}" if count <= MAX_COUNTED else f"over {MAX_COUNTED:,}"
        bindings = (
            f"{number} {plural('binding', count)} of grammatical trees down to depth {self.depth}"
        )
        noise = f"spread {self._spread_at(_TYPICAL_NODES):.3g} for a tree of {_TYPICAL_NODES} nodes"
        if self.fitted:
            return [
                f"one fitted circulant, exact for every set of {bindings}",
                f"with any other binding it is not exact: {noise}",
            ]
        bias = "biased where the given vectors overlap" if self.codebook.own else "unbiased"
        return [
            f"one summed circulant for depth {self.depth}, {bias}, not exact: {noise}",
            self._remedy(count, bindings),
        ]

    @cached_property
    def _circulant(self) -> Circulant:
        return Circulant(self.column)

    @cached_property
    def _usable(self) -> list[Constituent]:
        return usable_constituents(self.codebook.constraints, self.depth)

    def _caveat(self, structure: Constituents) -> str:
        if (depth := deepest(structure)) > self.depth:
            return f"the circulant stops at depth {self.depth}, and this tree needs --depth {depth}"
        if len(dict(structure)) < len(structure):
            return "the sum has no terms for fillers that share a position"
        if self.codebook.own:
            return "given vectors that overlap bias the sum"
        if self.codebook.dim < _LEAST_DIM_FOR_A_SPREAD:
            return "D is too small for a spread to bound the error"
        return ""

    def _spread_at(self, nodes: int) -> float:
        gains = self._circulant.eigenvalues.real
        return spread(self.codebook, gains, np.fft.rfft(self.bias), nodes)

    def _remedy(self, count: int, bindings: str) -> str:
        if not self.fit:
            return "--circulant cancelling is exact for every grammatical tree"
        if not count:
            return f"no grammatical tree lies within depth {self.depth}, so there is nothing to fit"
        dim = max(dim_to_fit(count), 1 << self.codebook.dim.bit_length())
        if self.codebook.own and can_fit(count, self.codebook.dim):
            return f"no fit to {bindings} was found; dependent vectors may allow none"
        if can_fit(count, dim):
            return f"D = {dim:,} would make it exact for {bindings}"
        least = min(count, MAX_COUNTED) * (min(count, MAX_COUNTED) - 1)
        return f"to be exact for {bindings} it would take D above {least:,}, and too long a fit"
