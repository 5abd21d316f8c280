"""The band is the set of frequencies in which a tree's needs cancel against its children.

There a filler is what it is minus what it needs. With c the categories' vectors,

    filler at depth d = c[is] - left[d + 1] c[need_left] - right[d + 1] c[need_right]

so a state holds c[start] and one term of length 1 for each violation. With strengths, c is scaled
by sqrt(strength). A penalised filler also adds sqrt(penalty) times a vector of its own, which
nothing cancels.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from hgcompile.binding import seeded
from hgcompile.binding.hrr.roles import ArrayCache, Roles
from hgcompile.binding.seeded import PHASORS, Phases, Spectra
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.mismatch import Activations
from hgcompile.harmony.structure import Constituent, Position
from hgcompile.support.arrays import Longs

_TERMS_A_CHUNK = 1 << 18
_CACHE_BYTES = 16_000_000


class Band:
    """A band sets some `frequencies` of an HRR of `dim` numbers aside. It may be empty."""

    def __init__(self, constraints: Constraints, dim: int, seed: int, frequencies: Longs) -> None:
        self.constraints, self.dim, self.seed = constraints, dim, seed
        self.frequencies = frequencies
        self.outside = np.delete(np.arange(dim // 2 + 1), self.frequencies)
        self._roles = Roles(seed, dim, self.frequencies)
        self._vectors, self._penalties = ArrayCache(_CACHE_BYTES), constraints.penalty.tolist()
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
            positions, vectors, levels = zip(*self._terms(chunk), strict=True)
            phases = self._roles.positions(positions)
            phases += self._vectors.rows(vectors, self._vector)
            total += seeded.weighted_sum(phases, np.array(levels))
        return total

    def power(self, spectrum: Spectra) -> float:
        """Gives the squared length of the vector that has only these terms, in the band."""
        return 2 * float(np.vdot(spectrum, spectrum).real) / self.dim

    def _terms(self, active: list[tuple[Constituent, float]]) -> list[tuple[Position, int, float]]:
        """Lists each term's position, vector and size. No term is cancelled before it is added."""
        terms, columns, sizes = [], self.constraints.columns, self._sizes
        for (position, filler), level in active:
            category, left, right = columns[filler]
            terms.append((position, category, level * sizes[category]))
            if left != NONE:
                terms.append((2 * position, left, -level * sizes[left]))
            if right != NONE:
                terms.append((2 * position + 1, right, -level * sizes[right]))
            if penalty := self._penalties[filler]:
                terms.append((position, ~filler, level * math.sqrt(penalty)))
        return terms

    def _vector(self, number: int) -> Phases:
        """Gives a category's phases, or for the number ~f those of filler f's penalty."""
        table = self.category_phases([number]) if number >= 0 else self.penalty_phases([~number])
        return np.asarray(table[0])
