"""The frequencies in which a tree's needs cancel: every fourth one, from 1 on.

There a filler is what it is minus what it needs. With c the categories' vectors,

    filler at depth d = c[is] - left[d + 1] c[need_left] - right[d + 1] c[need_right]

so a state holds c[start] and one term of length 1 for each violation.
"""

from collections.abc import Iterable, Iterator
from itertools import count, islice

import numpy as np

from hgcompile.binding import seeded
from hgcompile.binding.hrr.roles import Roles
from hgcompile.binding.seeded import PHASORS, Phases, Spectra
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import Activations
from hgcompile.harmony.structure import Constituent, Position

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

    def __len__(self) -> int:
        return len(self.frequencies)

    def category_phases(self, categories: Iterable[int]) -> Phases:
        """Shape (categories, band)."""
        digests = seeded.symbol_digests(self.constraints)
        names = [digests[category] for category in categories]
        return seeded.complex_phases(self.seed, "category", names, len(self))

    def categories(self, categories: Iterable[int]) -> Spectra:
        return PHASORS.take(self.category_phases(categories))

    def code(self, activations: Activations) -> Spectra:
        """The sum of each constituent's own terms, times its activation."""
        total, active = np.zeros(len(self), complex), iter(activations.items())
        while len(self) and (chunk := list(islice(active, _TERMS_A_CHUNK // len(self) + 1))):
            places, categories, levels = zip(*self._terms(chunk), strict=True)
            phases = np.array(list(map(self._roles.position, places)))
            phases += np.array(list(map(self._category, categories)))
            total += np.einsum("t,tk->k", levels, PHASORS.take(phases).view(float)).view(complex)
        return total

    def power(self, spectrum: Spectra) -> float:
        """The squared length of the vector that has these terms in the band, and no others."""
        return 2 * float(np.vdot(spectrum, spectrum).real) / self.dim

    def _terms(
        self, active: list[tuple[Constituent, float]]
    ) -> Iterator[tuple[Position, int, float]]:
        for (position, filler), level in active:
            category, *needs = self.constraints.columns[filler]
            yield position, category, level
            for child, need in enumerate(needs, 2 * position):
                if need != NONE:
                    yield child, need, -level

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
