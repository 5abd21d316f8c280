"""The band is the set of frequencies in which a tree's needs cancel against its children.

There a filler is what it is minus what it needs. With c the categories' vectors,

    filler at depth d = c[is] - left[d + 1] c[need_left] - right[d + 1] c[need_right]

so a state holds c[start] and one term of length 1 for each violation. With strengths, c is scaled
by sqrt(strength). A penalised filler also adds sqrt(penalty) times a vector of its own, which
nothing cancels.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from hgcompile.binding import seeded
from hgcompile.binding.hrr.roles import ArrayCache, Roles
from hgcompile.binding.hrr.summing import Terms, add_terms
from hgcompile.binding.seeded import PHASORS, Phases, Spectra
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.mismatch import Activations
from hgcompile.harmony.structure import Constituents, in_columns
from hgcompile.support.arrays import Floats, Longs

_CACHE_BYTES = 16_000_000


class Band:
    """A band sets some `frequencies` of an HRR of `dim` numbers aside. It may be empty."""

    def __init__(self, constraints: Constraints, dim: int, seed: int, frequencies: Longs) -> None:
        self.constraints, self.dim, self.seed = constraints, dim, seed
        self.frequencies = frequencies
        self.outside = np.delete(np.arange(dim // 2 + 1), self.frequencies)
        self._roles = Roles(seed, dim, self.frequencies)
        self._vectors = ArrayCache(_CACHE_BYTES)
        self._sizes = np.append(np.sqrt(constraints.strength), 0)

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
        levels = np.fromiter(activations.values(), float, len(activations))
        return np.asarray(self.codes([activations], levels)[0])

    def codes(self, structures: Sequence[Constituents], levels: Floats | float = 1.0) -> Spectra:
        """Gives each structure's terms as a row. No term is cancelled before it is added."""
        totals = np.zeros((len(structures), len(self)), complex)
        if not len(self):
            return totals
        owners, own, fillers = in_columns(structures)
        # A constituent has up to four terms: what it is, its two needs, and its penalty.
        vectors = np.column_stack([*(rows[fillers] for rows in self.constraints.rows), ~fillers])
        sizes = self._sizes[vectors[:, :3]] * [1, -1, -1]
        sizes = np.column_stack([sizes, np.sqrt(self.constraints.penalty[fillers])])
        nodes, kinds = np.nonzero(sizes)
        at = np.array(own, object)
        positions = np.column_stack([at, 2 * at, 2 * at + 1, at])[nodes, kinds].tolist()
        levels = (sizes.T * levels).T[nodes, kinds]
        terms = Terms(owners[nodes], positions, vectors[nodes, kinds].tolist(), levels)
        add_terms(totals, terms, self._roles, lambda keys: self._vectors.rows(keys, self._vector))
        return totals

    def power(self, spectrum: Spectra) -> float:
        """Gives the squared length of the vector that has only these terms, in the band."""
        return 2 * float(np.vdot(spectrum, spectrum).real) / self.dim

    def _vector(self, number: int) -> Phases:
        """Gives a category's phases, or for the number ~f those of filler f's penalty."""
        table = self.category_phases([number]) if number >= 0 else self.penalty_phases([~number])
        return np.asarray(table[0])
