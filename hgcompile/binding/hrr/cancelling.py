"""The cancelling circulant passes only the band, where a grammatical tree leaves just c[start].

    E(a) = mean over the band of |a - c[start]|^2 = constant - bias.a - a.W.a

With B frequencies in the band and g = D / 2B, W's eigenvalues there are -g, and the bias is
2 g c[start]. The constant is the start's strength.
"""

import math
from itertools import count
from typing import Self

import numpy as np

from hgcompile.binding.hrr.band import Band
from hgcompile.binding.hrr.circulant import symmetric_column
from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.hrr.form import CirculantForm
from hgcompile.binding.hrr.named import VectorTables
from hgcompile.binding.protocol import ErrorBar
from hgcompile.errors import HgcompileError
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import among
from hgcompile.harmony.structure import Constituents
from hgcompile.support import limits
from hgcompile.support.arrays import Arrays, Floats, Longs

_SPACING = 4
# With a narrower band, two categories of a large grammar may lie so close that 2 reads below 0.5.
_LEAST_DIM_FOR_A_VERDICT = 256
# Exports hold the roles down to this depth. Newspaper sentences reach about 50 in normal form.
_EXPORTED_DEPTH = 128


class CancellingCirculant(CirculantForm):
    """The grammar lies in the vectors, so this one W scores trees of any depth."""

    filler_uses = ("filler",)

    def __init__(self, codebook: Codebook, depth: int, column: Floats, bias: Floats) -> None:
        super().__init__(codebook, depth, column, bias)
        terms = len(codebook.band)
        self.note = "one cancelling circulant: exactly 0 for every grammatical tree, at any depth; "
        if self.constraints.counts_violations:
            self.note += f"n violations score n, with standard deviation sqrt(n (n - 1) / {terms})"
        else:
            self.note += (
                "violations score the sum E of their strengths, with standard deviation below "
                f"E / sqrt({terms})"
            )
        if self.width < _LEAST_DIM_FOR_A_VERDICT:
            self.caveat = (
                f"below D = {_LEAST_DIM_FOR_A_VERDICT} the circulant is not exact enough for a "
                "verdict, since an ungrammatical tree may score low too"
            )
            self.note += f"; {self.caveat}"

    @staticmethod
    def band_for(constraints: Constraints, dim: int, seed: int) -> Band:
        if dim < limits.LEAST_HRR_DIM:
            raise HgcompileError(
                f"the cancelling circulant needs D = {limits.LEAST_HRR_DIM} or more"
            )
        return Band(constraints, dim, seed, _band_frequencies(dim))

    @staticmethod
    def dim_leaving(numbers: int) -> int:
        dims = count(max(numbers * 4 // 3 - 1, 0))
        return next(dim for dim in dims if dim - 2 * len(_band_frequencies(dim)) >= numbers)

    @classmethod
    def build(cls, codebook: Codebook, depth: int) -> Self:
        band = codebook.band
        gain = band.dim / (2 * len(band))
        gains, bias = np.zeros(band.dim // 2 + 1), np.zeros(band.dim // 2 + 1, complex)
        gains[band.frequencies] = -gain
        bias[band.frequencies] = 2 * gain * band.categories([band.constraints.start])[0]
        return cls(codebook, depth, symmetric_column(gains, band.dim), np.fft.irfft(bias, band.dim))

    def error_bar(self, structure: Constituents, value: float) -> ErrorBar:
        """Each violation is a term of random phase, whose power w is its strength.

        At one frequency, the power of their sum has the mean E = sum(w) and the variance
        E (E - mean w), where that mean is weighted by w.
        """
        constraints, mean = self.constraints, 1.0
        if value < constraints.least_strength / 2:
            return ErrorBar(0.0, self.caveat, exact_at_zero=True, gap=constraints.least_strength)
        if not constraints.counts_violations:
            powers = among(constraints, list(structure)).terms(np.ones(len(structure)))
            mean = float(powers @ powers / (powers.sum() or 1))
        spread = math.sqrt(max(value * round(value - mean, 9), 0) / len(self.codebook.band))
        return ErrorBar(spread, exact_at_zero=True, gap=constraints.least_strength)

    def scales(self) -> list[Floats]:
        return list(self.constraints.strength_tensors().values())

    def tables(self) -> VectorTables:
        categories = range(len(self.constraints.symbols))
        return VectorTables(self.codebook, categories, max(self.depth, _EXPORTED_DEPTH))

    def vector_arrays(self, compact: bool = False) -> Arrays:
        band, tables = self.codebook.band, self.tables()
        arrays: Arrays = {"band": band.frequencies}
        if compact or tables.are_large:
            names = ("filler_phases", "category_phases", "role_phases")
            arrays |= zip(names, tables.phases(), strict=True)
            if penalised := np.flatnonzero(self.constraints.penalty).tolist():
                arrays["penalty_phases"] = band.penalty_phases(penalised)
            arrays |= tables.own_arrays()
        else:
            names = ("filler_vectors", "category_vectors", "role_vectors")
            arrays |= zip(names, tables.vectors(), strict=True)
        return arrays | {"depth": np.array([self.depth])}


def _band_frequencies(dim: int) -> Longs:
    return np.arange(1, (dim + 1) // 2, _SPACING)
