"""The band is the set of frequencies in which a tree's needs cancel against its children.

There a filler is what it is minus what it needs. With c the categories' vectors,

    filler at depth d = c[is] - left[d + 1] c[need_left] - right[d + 1] c[need_right]

so a state holds c[start] and one term of length 1 for each violation. With strengths, c is scaled
by sqrt(strength). A penalised filler also adds sqrt(penalty) times a vector of its own, which
nothing cancels.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from hgcompile.binding import seeded
from hgcompile.binding.hrr.roles import Roles
from hgcompile.binding.seeded import PHASORS, Phases, Spectra
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.mismatch import Activations
from hgcompile.harmony.structure import Constituent, Position
from hgcompile.support.arrays import Longs

_TERMS_A_CHUNK = 1 << 18


class Band:
    """A band sets some `frequencies` of an HRR of `dim` numbers aside. It may be empty."""

    def __init__(self, constraints: Constraints, dim: int, seed: int, frequencies: Longs) -> None:
        self.constraints, self.dim, self.seed = constraints, dim, seed
        self.frequencies = frequencies
        self.outside = np.delete(np.arange(dim // 2 + 1), self.frequencies)
        self._roles = Roles(seed, dim, self.frequencies)
        self._categories: dict[int, Phases] = {}
        self._sizes = np.sqrt(constraints.strength).tolist()

    def __len__(self) -> int:
        return len(self.frequencies)

    def category_phases(self, categories: Iterable[int]) -> Phases:
        """Gives each category's phases in the band, one a row."""
        digests = seeded.symbol_digests(self.constraints)
        names = [digests[category] for category in categories]
        return seeded.complex_phases(self.seed, "category", names, len(self))

    def categories(self, categories: Sequence[int]) -> Spectra:
        sizes = np.sqrt(self.constraints.strength[categories])
        return np.asarray(sizes[:, None] * PHASORS.take(self.category_phases(categories)))

    def penalty_phases(self, fillers: Iterable[Filler]) -> Phases:
        """Gives the phases in the band that each filler has if it is penalised, one a row."""
        names = seeded.filler_names(self.constraints)
        return seeded.complex_phases(self.seed, "penalty", [names[f] for f in fillers], len(self))

    def penalties(self, fillers: Sequence[Filler]) -> Spectra:
        """Gives each filler's own terms in the band, which are 0 unless it is penalised."""
        terms, sizes = (
            np.zeros((len(fillers), len(self)), complex),
            self.constraints.penalty[fillers],
        )
        if len(rows := np.flatnonzero(sizes)):
            phases = self.penalty_phases(fillers[row] for row in rows.tolist())
            terms[rows] = np.sqrt(sizes[rows, None]) * PHASORS.take(phases)
        return terms

    def code(self, activations: Activations) -> Spectra:
        """Sums the terms in the band of each constituent, times its activation."""
        total, active = np.zeros(len(self), complex), iter(activations.items())
        while len(self) and (chunk := list(islice(active, _TERMS_A_CHUNK // len(self) + 1))):
            places, vectors, levels = zip(*self._terms(chunk), strict=True)
            phases = np.array(list(map(self._roles.position, places)))
            phases += np.array(vectors)
            total += np.einsum("t,tk->k", levels, PHASORS.take(phases).view(float)).view(complex)
        return total

    def power(self, spectrum: Spectra) -> float:
        """Gives the squared length of the vector that has only these terms, in the band."""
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
