"""In the distributed basis, each filler and each of the two roles is a dense vector."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hgcompile.binding import seeded
from hgcompile.binding.own_vectors import OwnVectors
from hgcompile.errors import HgcompileError, listing, option
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.structure import depth_of
from hgcompile.support.arrays import Arrays, Floats
from hgcompile.support.progress import track

# If vectors were closer than this to being dependent, rounding errors in W would pass 1e-6.
_LEAST_DISTANCE = 1e-3
_SHARE = math.sqrt(0.5)


@dataclass(frozen=True, eq=False)
class FillerBasis:
    """Each filler has a vector of `width` numbers, and a dual that picks it out of a sum.

    The user's vectors take the first coordinates. In the rest, the other fillers take the shifts
    of one unitary vector, which are orthonormal and need no table. A rule whose category has a
    vector has half of its squared length in each part. `duals` has a row for each of `own.sole`.
    """

    seed: int
    own: OwnVectors
    duals: Floats

    @classmethod
    def create(cls, constraints: Constraints, seed: int, own: OwnVectors) -> Self:
        """Finds the duals one vector at a time (Greville's method).

        LAPACK's last digits depend on its threads, and the artifact's bytes must not.
        """
        vectors = own.vectors[own.row_of[own.sole]]
        if len(vectors) > own.length:
            raise _dependent(f"there are {len(vectors):,} of only {own.length:,} numbers each")
        duals = np.zeros_like(vectors)
        for row in track(range(len(vectors)), "Finding the dual basis"):
            parts, rest = np.zeros(row), vectors[row]
            # The second pass takes out the rounding errors of the first.
            for _ in range(2):
                more = np.einsum("ik,k->i", duals[:row], rest)
                parts, rest = parts + more, rest - np.einsum("i,ik->k", more, vectors[:row])
            if (power := np.square(rest).sum()) < _LEAST_DISTANCE**2 * (1 + parts @ parts):
                involved = [*np.flatnonzero(np.abs(parts) > np.abs(parts).max() / 10), row]
                names = listing(constraints.show_filler(own.sole[at]) for at in involved)
                raise _dependent(f"those of {names} are not")
            duals[row] = rest / power
            duals[:row] -= np.outer(parts, duals[row])
        return cls(seed, own, duals)

    @property
    def width(self) -> int:
        return self.own.length + len(self._generated)

    @cached_property
    def roles(self) -> Floats:
        """The two rows are the left and right role, which are orthonormal and dense."""
        level = seeded.stream(self.seed, "roles", b"", 1)[0]
        angle = math.pi / 8 + math.pi / 4 * level / seeded.LEVELS
        return np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])

    def combine(self, activations: Floats) -> Floats:
        """Sums the fillers' vectors for each row of activations, which gives (rows, width)."""
        weighted = activations * self._scale
        given = weighted[:, self.own.fillers] @ self._given(self.own.fillers)
        return np.hstack([given, self._convolve(weighted[:, self._generated], self._key)])

    def separate(self, vectors: Floats) -> Floats:
        """Undoes `combine`, by taking each row's inner products with the duals."""
        given, rest = np.hsplit(vectors, [self.own.length])
        weighted = np.zeros((len(vectors), len(self.own.row_of)))
        weighted[:, self._generated] = self._convolve(rest, self._key.conj())
        sharing = np.flatnonzero(self.own.shares).tolist()
        given = given - weighted[:, sharing] @ self._given(sharing)
        weighted[:, self.own.sole] = given @ self.duals.T
        return weighted / self._scale

    def combine_duals(self, activations: Floats) -> Floats:
        """Sums the fillers' duals for each row, which is the transpose of `separate`."""
        weighted = activations / self._scale
        given = weighted[:, self.own.sole] @ self.duals
        sharing = np.flatnonzero(self.own.shares).tolist()
        weighted[:, sharing] -= given @ self._given(sharing).T
        return np.hstack([given, self._convolve(weighted[:, self._generated], self._key)])

    def tables(self) -> Arrays:
        """Writes out the `vectors` and their `duals`, one row a filler."""
        every = np.eye(len(self.own.row_of))
        return {"vectors": self.combine(every), "duals": self.combine_duals(every)}

    def dual_errors(self) -> Floats:
        """Measures how far each stored dual is from being the dual of its filler's vector."""
        vectors, duals = self._given(self.own.sole), self.duals
        crosstalk = np.abs(duals @ vectors.T - np.eye(len(duals))).max(axis=0, initial=0)
        # A dual must also lie in the span of the vectors, or W would weigh what is outside it.
        outside = np.abs(duals - (duals @ duals.T) @ vectors).max(axis=1, initial=0)
        return np.asarray(crosstalk + outside * _LEAST_DISTANCE)

    @cached_property
    def _generated(self) -> list[Filler]:
        return sorted(set(range(len(self.own.row_of))) - set(self.own.sole))

    @cached_property
    def _scale(self) -> Floats:
        return np.where(self.own.shares, _SHARE, 1.0)

    @cached_property
    def _key(self) -> seeded.Spectra:
        return seeded.unitary(self.seed, "fillers", len(self._generated))

    def _given(self, fillers: list[Filler]) -> Floats:
        return self.own.vectors[self.own.row_of[fillers]]

    def _convolve(self, rows: Floats, spectrum: seeded.Spectra) -> Floats:
        # Most positions of a deep state are empty.
        occupied = np.abs(rows).max(axis=1) > 1e-14
        result = np.zeros_like(rows)
        result[occupied] = np.fft.irfft(np.fft.rfft(rows[occupied]) * spectrum, rows.shape[1])
        return result


def _dependent(fact: str) -> HgcompileError:
    return HgcompileError(
        f"tensor products need vectors that are linearly independent, but {fact}; "
        f"{option('binding', 'hrr')} takes dependent ones"
    )


def bind_roles(table: Floats, roles: Floats) -> Floats:
    """Binds each position's row to the product of the roles on its path, and sums each depth.

    The shape (positions, width) stays. With `roles.T` this is its own inverse.
    """
    bound = np.empty_like(table)
    for depth in range(depth_of(len(table)) + 1):
        rows = slice((1 << depth) - 1, (2 << depth) - 1)
        level = table[rows]
        for step in range(depth):
            level = roles.T @ level.reshape(1 << step, 2, -1)
        bound[rows] = level.reshape(1 << depth, -1)
    return bound
