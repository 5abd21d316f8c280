"""A circulant matrix is kept as its first column."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from hgcompile.binding.seeded import Spectra
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.support import limits
from hgcompile.support.arrays import Floats

if TYPE_CHECKING:
    from scipy import sparse


@dataclass(frozen=True, eq=False)
class Circulant:
    """An HRR's W has W[i, j] = column[(i - j) mod D], and `@` multiplies by it through the FFT.

    >>> W = hgcompile.compile("grammars/blouw2015.cfg", binding="hrr", dim=256).weights().W
    >>> W.shape, bool((W.toarray()[:, 0] == W.column).all())
    ((256, 256), True)
    """

    column: Floats
    """This is the first column, as `scipy.linalg.circulant` takes it."""
    # This makes NumPy leave `array @ circulant` to this class.
    __array_ufunc__ = None

    @property
    def shape(self) -> tuple[int, int]:
        """Gives the numbers of rows and columns, which are both D."""
        return len(self.column), len(self.column)

    @cached_property
    def eigenvalues(self) -> Spectra:
        """Gives those of the D // 2 + 1 lowest frequencies, which are real if W is symmetric."""
        return np.fft.rfft(self.column)

    def __matmul__(self, other: ArrayLike) -> Floats:
        array = np.asarray(other)
        return self._filter(array, self.eigenvalues, -2 if array.ndim > 1 else -1)

    def __rmatmul__(self, other: ArrayLike) -> Floats:
        return self._filter(np.asarray(other), self.eigenvalues.conj(), -1)

    def corner(self, size: int) -> Floats:
        """Writes out the first `size` rows and columns."""
        indices = np.arange(min(size, len(self.column)))
        return np.asarray(self.column[indices[:, None] - indices])

    def toarray(self) -> Floats:
        """Writes the matrix out as a NumPy array, unless that is past the limit."""
        dim = len(self.column)
        if dim * dim > limits.WEIGHT_ENTRIES:
            raise LimitError(
                f"this circulant is too large to write out ({dim * dim * 8 / 1e9:,.1f} GB); "
                "use its column, or @"
            )
        return self.corner(dim)

    def tocsr(self) -> "sparse.csr_array":
        """Writes the matrix out as a SciPy sparse array, as every other kind of W can be."""
        from scipy import sparse

        return sparse.csr_array(self.toarray())

    def _filter(self, array: Floats, gains: Spectra, axis: int) -> Floats:
        dim = len(self.column)
        if not array.ndim or array.shape[axis] != dim:
            raise HgcompileError(f"cannot multiply W of shape {self.shape} with {array.shape}")
        spectra = np.fft.rfft(np.moveaxis(array, axis, -1).astype(float))
        return np.moveaxis(np.fft.irfft(spectra * gains, dim), -1, axis)


def symmetric_column(eigenvalues: Floats, dim: int) -> Floats:
    """Gives the column of the circulant with these real eigenvalues, symmetric to the last bit."""
    column = np.fft.irfft(eigenvalues, dim)
    return np.asarray((column + np.roll(column[::-1], 1)) / 2)
