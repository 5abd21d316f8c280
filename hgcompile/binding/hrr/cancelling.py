"""The cancelling circulant, and the band of frequencies in which a tree's needs cancel.

There a filler is what it is minus what it needs. With c the categories' vectors,

    filler at depth d = c[is] - left[d + 1] c[need_left] - right[d + 1] c[need_right]

so a state holds c[start] and one term of length 1 for each violation. W passes only the band:

    E(a) = mean over the band of |a - c[start]|^2 = 1 - bias.a - a.W.a

With B frequencies in the band and g = D / 2B, W's eigenvalues there are -g, and the bias is
2 g c[start].

With strengths, c is scaled by sqrt(strength), and the constant is the start's strength. A penalised
filler also adds sqrt(penalty) times a vector of its own, which nothing cancels.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import Self

import numpy as np

from hgcompile.binding import seeded
from hgcompile.binding.hrr.circulant import Circulant, symmetric_column
from hgcompile.binding.hrr.roles import Roles
from hgcompile.binding.protocol import ErrorBar, Tensors
from hgcompile.binding.seeded import PHASORS, Phases, Spectra
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.mismatch import Activations, Weights, among
from hgcompile.harmony.structure import Constituent, Constituents, Position
from hgcompile.support.arrays import Floats

_SPACING = 4
_TERMS_A_CHUNK = 1 << 18


class Band:
    """Only the cancelling circulant sets frequencies aside; for the others the band is empty."""

    def __init__(self, constraints: Constraints, dim: int, seed: int, cancelling: bool) -> None:
        self.constraints, self.dim, self.seed = constraints, dim, seed
        self.frequencies = np.arange(1, (dim + 1) // 2 if cancelling else 0, _SPACING)
        self.outside = np.delete(np.arange(dim // 2 + 1), self.frequencies)
        self._roles = Roles(seed, dim, self.frequencies)
        self._categories: dict[int, Phases] = {}
        self._sizes = np.sqrt(constraints.strength).tolist()

    def __len__(self) -> int:
        return len(self.frequencies)

    def category_phases(self, categories: Iterable[int]) -> Phases:
        """Shape (categories, band)."""
        digests = seeded.symbol_digests(self.constraints)
        names = [digests[category] for category in categories]
        return seeded.complex_phases(self.seed, "category", names, len(self))

    def categories(self, categories: Sequence[int]) -> Spectra:
        sizes = np.sqrt(self.constraints.strength[categories])
        return np.asarray(sizes[:, None] * PHASORS.take(self.category_phases(categories)))

    def penalty_phases(self, fillers: Iterable[Filler]) -> Phases:
        """Shape (fillers, band)."""
        names = seeded.filler_names(self.constraints)
        return seeded.complex_phases(self.seed, "penalty", [names[f] for f in fillers], len(self))

    def penalties(self, fillers: Sequence[Filler]) -> Spectra:
        """Each filler's own terms in the band, which are 0 unless it is penalised."""
        terms, sizes = (
            np.zeros((len(fillers), len(self)), complex),
            self.constraints.penalty[fillers],
        )
        if len(rows := np.flatnonzero(sizes)):
            phases = self.penalty_phases(fillers[row] for row in rows.tolist())
            terms[rows] = np.sqrt(sizes[rows, None]) * PHASORS.take(phases)
        return terms

    def code(self, activations: Activations) -> Spectra:
        """The sum of each constituent's own terms, times its activation."""
        total, active = np.zeros(len(self), complex), iter(activations.items())
        while len(self) and (chunk := list(islice(active, _TERMS_A_CHUNK // len(self) + 1))):
            places, vectors, levels = zip(*self._terms(chunk), strict=True)
            phases = np.array(list(map(self._roles.position, places)))
            phases += np.array(vectors)
            total += np.einsum("t,tk->k", levels, PHASORS.take(phases).view(float)).view(complex)
        return total

    def power(self, spectrum: Spectra) -> float:
        """The squared length of the vector that has these terms in the band, and no others."""
        return 2 * float(np.vdot(spectrum, spectrum).real) / self.dim

    def _terms(
        self, active: list[tuple[Constituent, float]]
    ) -> Iterator[tuple[Position, Phases, float]]:
        for (position, filler), level in active:
            category = self.constraints.columns[filler][0]
            yield position, self._category(category), level * self._sizes[category]
            for child, need in self.constraints.needs(position, filler):
                yield child, self._category(need), -level * self._sizes[need]
            if penalty := self.constraints.penalty[filler]:
                yield position, self.penalty_phases([filler])[0], level * math.sqrt(penalty)

    def _category(self, category: int) -> Phases:
        if category not in self._categories:
            self._categories[category] = self.category_phases([category])[0]
        return self._categories[category]


def dim_outside(dim: int) -> int:
    """How many of a vector's numbers the band leaves to clean-up."""
    return dim - 2 * len(range(1, (dim + 1) // 2, _SPACING))


def dim_leaving(numbers: int) -> int:
    """The least D whose band leaves so many numbers."""
    return next(dim for dim in count(numbers * 4 // 3 - 1) if dim_outside(dim) >= numbers)


# With a narrower band, two categories of a large grammar may lie so close that 2 reads below 0.5.
LEAST_DIM_FOR_A_VERDICT = 256


@dataclass(frozen=True, eq=False)
class CancellingReadout:
    band: Band
    column: Floats
    bias: Floats

    @classmethod
    def build(cls, band: Band) -> Self:
        gain = band.dim / (2 * len(band))
        gains, bias = np.zeros(band.dim // 2 + 1), np.zeros(band.dim // 2 + 1, complex)
        gains[band.frequencies] = -gain
        bias[band.frequencies] = 2 * gain * band.categories([band.constraints.start])[0]
        return cls(band, symmetric_column(gains, band.dim), np.fft.irfft(bias, band.dim))

    def __post_init__(self) -> None:
        self.column.flags.writeable = self.bias.flags.writeable = False

    @cached_property
    def weights(self) -> Weights:
        caveat = "" if self._gives_verdicts else self._too_narrow
        constant, note = self.band.constraints.constant, "; ".join(self.description())
        return Weights(Circulant(self.column), self.bias, constant, note, caveat)

    def at_depth(self, depth: int) -> Self:
        return self

    def tensors(self) -> Tensors:
        return {"column": self.column, "bias": self.bias}

    def error_bar(self, structure: Constituents, value: float) -> ErrorBar:
        """At one frequency, terms of random phase and of powers w have a power of mean E = sum(w),
        and of variance E (E - mean w), where that mean is weighted by w.
        """
        constraints, mean = self.band.constraints, 1.0
        if not constraints.counts_violations:
            powers = among(constraints, list(structure)).terms(np.ones(len(structure)))
            mean = float(powers @ powers / (powers.sum() or 1))
        is_low = value < constraints.least_strength / 2
        spread = (
            0.0 if is_low else math.sqrt(max(value * round(value - mean, 9), 0) / len(self.band))
        )
        caveat = self._too_narrow if is_low and not self._gives_verdicts else ""
        return ErrorBar(spread, caveat, exact_at_zero=True, gap=constraints.least_strength)

    def description(self) -> list[str]:
        lines = [
            "one cancelling circulant: exactly 0 for every grammatical tree, at any depth",
            f"n violations score n, with standard deviation sqrt(n (n - 1) / {len(self.band)})"
            if self.band.constraints.counts_violations
            else "violations score the sum E of their strengths, with standard deviation below "
            f"E / sqrt({len(self.band)})",
        ]
        return lines if self._gives_verdicts else [*lines, self._too_narrow]

    @property
    def _gives_verdicts(self) -> bool:
        return self.band.dim >= LEAST_DIM_FOR_A_VERDICT

    @property
    def _too_narrow(self) -> str:
        return (
            f"below D = {LEAST_DIM_FOR_A_VERDICT} the circulant is not exact enough for a verdict, "
            "since an ungrammatical tree may score low too"
        )
