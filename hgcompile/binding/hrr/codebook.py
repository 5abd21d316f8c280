"""The vectors of fillers and positions are made when needed, and kept in the Fourier domain.

There circular convolution is a product, so that binding and unbinding need no further FFT.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from hgcompile.binding import seeded
from hgcompile.binding.hrr.band import Band
from hgcompile.binding.hrr.roles import ArrayCache, Roles
from hgcompile.binding.hrr.summing import Terms, add_terms
from hgcompile.binding.own_vectors import OwnVectors
from hgcompile.binding.seeded import PHASORS, Phases, Spectra
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Filler
from hgcompile.harmony.structure import Constituent, Constituents, Position, depth_of, in_columns
from hgcompile.support.arrays import Floats

# A table for matching has spectra in single precision, with real and imaginary parts side by side.
Table = NDArray[np.float32]


_TERMS_A_CHUNK = 1 << 19
_SMALL_CACHE, _LARGE_CACHE = 32_000_000, 180_000_000
# The mean of |term|^4 is 1 for a unitary vector, 2 for a Gaussian one, and D for a constant one.
MAX_PEAKED = 4
SINGLE_PHASORS = PHASORS.astype(np.complex64)


class Codebook:
    """The frequencies outside the band form an HRR of their own, of `dim` numbers.

    A filler has one vector for each of the `uses`, and the parity of a position's depth picks one.
    With a single use, every parity is 0.
    """

    def __init__(self, band: Band, own: OwnVectors, uses: tuple[str, ...]) -> None:
        self.band, self.constraints, self.seed, self.own = band, band.constraints, band.seed, own
        self.dim = dim = band.dim - 2 * len(band)
        self.uses = uses
        self.parities = range(len(self.uses))
        self.frequencies = dim // 2 + 1
        # <a, b> = sum of measure Re(conj(A) B): all terms but the real ones stand for two.
        self.measure = np.full(self.frequencies, 2 / dim)
        self.measure[[0, -1] if dim % 2 == 0 else [0]] = 1 / dim
        self._order = np.append(band.outside, band.frequencies).argsort()
        self._every = range(self.frequencies)
        self._roles = Roles(self.seed, band.dim, band.outside)
        self._phases = ArrayCache(_SMALL_CACHE // 2)
        self._fillers, self._tables = ArrayCache(_SMALL_CACHE), ArrayCache(_LARGE_CACHE)

    def parity_of(self, position: Position) -> int:
        return depth_of(position) % len(self.uses)

    def to_states(self, spectra: Spectra, in_band: Spectra | float = 0.0) -> Floats:
        """Makes whole vectors from their terms outside the band and their terms in it."""
        terms = np.empty((*spectra.shape[:-1], len(self._order)), complex)
        terms[..., : self.frequencies], terms[..., self.frequencies :] = spectra, in_band
        return np.fft.irfft(terms.take(self._order, -1), self.band.dim)

    def to_vectors(self, spectra: Spectra) -> Floats:
        return np.fft.irfft(spectra, self.dim)

    def inner(self, first: Spectra, second: Spectra) -> float:
        return float(np.vdot(first, self.measure * second).real)

    def roles(self, depth: int) -> Spectra:
        return PHASORS.take(self._roles.steps(depth))

    def role_phases(self, depth: int) -> Phases:
        return self._roles.steps(depth)

    def position(self, position: Position) -> Spectra:
        return PHASORS.take(self._roles.position(position))

    def filler_phases(self, fillers: Iterable[Filler], parity: int, count: int = 0) -> Phases:
        names = [self._names[filler] for filler in fillers]
        return seeded.phases(self.seed, self.uses[parity], names, self.dim, count)

    def kept_phases(self, keys: Sequence[tuple[int, Filler]]) -> Phases:
        """Gives the phases of each (parity, filler), one a row, and caches them."""
        return self._phases.rows(keys, lambda key: self.filler_phases(key[1:], key[0])[0])

    def fillers(self, fillers: Sequence[Filler], parity: int) -> Spectra:
        """Gives the fillers' spectra, one a row."""
        spectra = PHASORS.take(self.filler_phases(fillers, parity))
        if rows := self._own_rows(fillers):
            spectra[rows] = self._own_spectra([fillers[row] for row in rows], parity)
        return spectra

    def chunks(self, fillers: Sequence[Filler]) -> Iterator[Sequence[Filler]]:
        """Splits fillers into runs so short that their spectra take little room."""
        step = max(1, _TERMS_A_CHUNK // self.frequencies)
        return (fillers[first : first + step] for first in range(0, len(fillers), step))

    def every_filler(self, parity: int) -> Iterator[tuple[slice, Spectra]]:
        """Yields the spectra of all the fillers, one run of fillers at a time."""
        for run in self.chunks(range(self.constraints.filler_count)):
            spectra = self._tables.get((run, parity), partial(self.fillers, run, parity))
            yield slice(run[0], run[-1] + 1), spectra

    def bound(self, position: Position, filler: Filler) -> Spectra:
        parity = self.parity_of(position)
        spectrum = self._fillers.get((filler, parity), lambda: self.fillers([filler], parity)[0])
        return np.asarray(spectrum * self.position(position))

    def each_bound(self, constituents: Sequence[Constituent]) -> Spectra:
        """Gives the spectrum of each filler bound to its position, one a row."""
        spectra = np.empty((len(constituents), self.frequencies), complex)
        for row, constituent in enumerate(constituents):
            spectra[row] = self.bound(*constituent)
        return spectra

    def code(self, constituents: Iterable[Constituent]) -> Spectra:
        return np.asarray(self._codes([sorted(constituents)])[0])

    def states(self, structures: Sequence[Constituents]) -> Floats:
        """Makes each structure's vector, one a row."""
        ordered = list(map(sorted, structures))
        return self.to_states(self._codes(ordered), self.band.codes(ordered))

    def _codes(self, structures: Sequence[Constituents]) -> Spectra:
        totals = np.zeros((len(structures), self.frequencies), complex)
        owners, positions, fillers = in_columns(structures)
        if self.own:
            for owner, *constituent in zip(owners, positions, fillers.tolist(), strict=True):
                totals[owner] += self.bound(*constituent)
            return totals
        parities = map(self.parity_of, positions) if self.uses[1:] else repeat(0)
        keys = list(zip(parities, fillers.tolist(), strict=False))
        terms = Terms(owners, positions, keys, np.ones(len(keys)))
        add_terms(totals, terms, self._roles, self.kept_phases)
        return totals

    def probe(self, spectrum: Spectra, position: Position) -> Table:
        """Unbinds a position, such that `table @ probe` gives the inner products with fillers."""
        unbound = spectrum * self.position(position).conj() * self.measure
        return np.asarray(unbound, np.complex64).view(np.float32)

    def category_table(self, category: int, parity: int) -> Table:
        return self.table(category, self.constraints.all_fillers_of[category], parity, self._every)

    def own_table(self, parity: int) -> Table:
        return self.table("own", self.own.fillers, parity, self._every)

    def table(self, key: Hashable, fillers: Sequence[Filler], parity: int, band: range) -> Table:
        """Gives some fillers' terms at some frequencies, one a row. It is cached under `key`."""

        def make() -> Table:
            phases = self.filler_phases(fillers, parity, band.stop)
            # Unlike `take`, indexing does not first widen the whole table of phases to 8 bytes.
            spectra = SINGLE_PHASORS[phases[:, band.start :]]
            for rows in self.chunks(self._own_rows(fillers)):
                own = self._own_spectra([fillers[row] for row in rows], parity)
                spectra[rows] = own[:, band.start : band.stop]
            return np.asarray(spectra.view(np.float32))

        return self._tables.get((key, parity, band), make)

    @cached_property
    def _names(self) -> list[bytes]:
        return seeded.filler_names(self.constraints)

    def _own_rows(self, fillers: Sequence[Filler]) -> list[int]:
        row_of = self.own.row_of
        return [row for row, f in enumerate(fillers) if row_of[f] != NONE] if self.own else []

    def _own_spectra(self, fillers: list[Filler], parity: int) -> Spectra:
        """Gives the user's vectors, rotated where need be, which keeps their inner products."""
        spectra = np.fft.rfft(self.own.vectors[self.own.row_of[fillers]], self.dim)
        if parity or self._own_are_peaked:
            use = self.uses[parity]
            spread = self.to_vectors(spectra * seeded.unitary(self.seed, f"turn {use}", self.dim))
            spectra = np.fft.rfft(spread * seeded.signs(self.seed, f"flip {use}", self.dim))
        for row in np.flatnonzero(self.own.shares[fillers]):
            spectra[row] += PHASORS.take(self.filler_phases([fillers[row]], parity)[0])
            spectra[row] /= np.sqrt((self.measure * np.abs(spectra[row]) ** 2).sum()) or 1
        return spectra

    @cached_property
    def _own_are_peaked(self) -> bool:
        """Tells whether a vector has so few frequencies that positions would hardly change it."""
        return any(
            (np.abs(np.fft.rfft(self.own.vectors[rows], self.dim)) ** 4 @ self.measure).max()
            > MAX_PEAKED
            for rows in self.chunks(range(len(self.own)))
        )
