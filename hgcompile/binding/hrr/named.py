"""An HRR's vectors are written out as tables, for exports and for nengo-spa."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.hrr.roles import SIDES, role_phases
from hgcompile.binding.seeded import PHASORS, Phases
from hgcompile.errors import LimitError, option
from hgcompile.support import limits
from hgcompile.support.arrays import Arrays, Floats

# Past this many numbers a file holds the phases, which take a sixteenth of the room.
MAX_EXPORTED_NUMBERS = 10_000_000


class VectorTables(NamedTuple):
    """The three tables hold every filler, these `categories`, and the roles down to a `depth`.

    `names` and `vectors` can be kept to `only` some fillers.
    """

    codebook: Codebook
    categories: Sequence[int]
    depth: int
    only: Sequence[int] | None = None

    @property
    def are_large(self) -> bool:
        return self._rows * self.codebook.band.dim > MAX_EXPORTED_NUMBERS

    def names(self) -> list[str]:
        """Names the rows of all three tables, in order."""
        constraints, fillers = self.codebook.constraints, self.codebook.constraints.filler_names
        return [
            *(f"{use}: {fillers[f]}" for use in self.codebook.uses for f in self._fillers),
            *(f"category: {constraints.category_names[c]}" for c in self.categories),
            *(f"{side}: {level}" for level in range(1, self.depth + 1) for side in SIDES),
        ]

    def by_name(self) -> dict[str, Floats]:
        return dict(zip(self.names(), np.vstack(self.vectors()), strict=True))

    @property
    def _fillers(self) -> Sequence[int]:
        return range(self.codebook.constraints.filler_count) if self.only is None else self.only

    def vectors(self) -> tuple[Floats, Floats, Floats]:
        """Gives the vectors of the fillers, the categories and the roles, one a row."""
        codebook, band = self.codebook, self.codebook.band
        self._check_size(band.dim, 8, limits.ARRAY_NUMBERS)
        fillers = [
            codebook.to_states(codebook.fillers(chunk, parity), band.penalties(chunk))
            for parity in codebook.parities
            for chunk in codebook.chunks(self._fillers)
        ]
        in_band = band.categories(self.categories)
        categories = codebook.to_states(np.zeros((len(in_band), 1), complex), in_band)
        roles = np.fft.irfft(PHASORS.take(self._role_phases()), band.dim)
        return np.vstack(fillers), categories, roles

    def phases(self) -> tuple[Phases, Phases, Phases]:
        """Gives the fillers' phases outside the band, the categories' in it, and the roles'."""
        codebook, every = self.codebook, range(self.codebook.constraints.filler_count)
        self._check_size(codebook.frequencies, 1, limits.EXPORTED_PHASES)
        tables = [codebook.filler_phases(every, parity) for parity in codebook.parities]
        # Stacking a single table would copy it, and it may take hundreds of megabytes.
        fillers = np.vstack(tables) if len(tables) > 1 else tables[0]
        return fillers, codebook.band.category_phases(self.categories), self._role_phases()

    def own_arrays(self) -> Arrays:
        """Gives the user's own vectors, which phases cannot hold, and the rows they replace."""
        codebook, own = self.codebook, self.codebook.own.fillers
        if not own:
            return {}
        first_rows = [parity * codebook.constraints.filler_count for parity in codebook.parities]
        spectra = np.vstack([codebook.fillers(own, parity) for parity in codebook.parities])
        return {
            "own_rows": np.add.outer(first_rows, own).ravel(),
            "own_vectors": codebook.to_states(spectra),
        }

    def _role_phases(self) -> Phases:
        seed, dim = self.codebook.seed, self.codebook.band.dim
        levels = [role_phases(seed, dim, level) for level in range(1, self.depth + 1)]
        return np.array(levels, np.uint8).reshape(2 * self.depth, dim // 2 + 1)

    @property
    def _rows(self) -> int:
        fillers = len(self.codebook.uses) * len(self._fillers)
        return fillers + len(self.categories) + 2 * self.depth

    def _check_size(self, width: int, item_bytes: int, most: int) -> None:
        if self._rows * width > most:
            raise LimitError(
                f"the {self._rows:,} vectors are too large to write out at "
                f"D = {self.codebook.band.dim:,}: {self._rows * width * item_bytes / 1e9:,.1f} GB, "
                f"where the limit is {most * item_bytes / 1e9:,.1f} GB; use a lower {option('dim')}"
            )
