"""The least change to the summed circulant that makes it exact on some constituents.

With z the bound vectors and V, c the local weights and bias among them, each pair gives one
equation in w and each constituent one in b:

    z[i].W.z[j] = V[i, j]  for i != j            b.z[i] + z[i].W.z[i] = c[i] + V[i, i]

A circulant gives all unitary vectors the same z.W.z, so the bias takes on the diagonal. That is
exact wherever activations are 0 or 1.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.seeded import Spectra
from hgcompile.harmony.mismatch import among
from hgcompile.harmony.structure import Constituent
from hgcompile.support.arrays import Floats
from hgcompile.support.progress import track

# A step of the fit takes about 4 U^2 D operations.
MAX_WORK_A_STEP = 5_000_000_000
MAX_WORK = 100 * MAX_WORK_A_STEP
_ROUGH, _GOAL, _TOLERANCE = 1e-6, 1e-11, 1e-10
MAX_ROUNDS, _STEPS_AN_EQUATION, _PATIENCE = 12, 10, 100


def can_fit(usable: int, dim: int) -> bool:
    return dim > usable * (usable - 1) and 0 < usable**2 * dim <= MAX_WORK_A_STEP


def dim_to_fit(usable: int) -> int:
    """A power of two with room to spare, since a system that is nearly square solves slowly."""
    return 1 << (usable * (usable - 1) * 9 // 8 + 16).bit_length()


class Equations:
    def __init__(self, codebook: Codebook, constituents: Sequence[Constituent]) -> None:
        local = among(codebook.constraints, constituents).weights()
        self._pairs = local.W.toarray()
        self._singles = local.bias + self._pairs.diagonal()
        self._root = np.sqrt(codebook.measure)
        # Real rows whose plain inner products are those of the bound vectors.
        self._rows = (codebook.each_bound(constituents) * self._root).view(float)
        # BLAS adds in an order that depends on its threads, and the artifact's bytes must not.
        # So it gets only numbers so short that every sum of their products is exact.
        self._bits = (52 - max(self._rows.shape).bit_length()) // 2
        self._short_rows = _shorten(self._rows.copy(), self._bits)
        self._largest, self._scratch = np.abs(self._rows).max(), np.empty_like(self._rows)

    def pair_errors(self, gains: Floats) -> Floats:
        """Shape (U, U), with a zero diagonal."""
        values = np.einsum("ik,jk->ij", self._rows * gains.repeat(2), self._rows)
        return _off_diagonal(self._pairs - values)

    def single_errors(self, gains: Floats, bias: Spectra) -> Floats:
        terms = self._rows * gains.repeat(2) + (bias * self._root).view(float)
        return np.asarray(self._singles - (self._rows * terms).sum(1))

    def solve(self, gains: Floats, bias: Spectra) -> tuple[Floats, Spectra] | None:
        """The nearest w and b that meet every equation, if there are any.

        For equations A x = e the least x is A'y, with A A'y = e. Each round finds y roughly, for
        the errors that are left.
        """
        rows, steps = self._rows, MAX_WORK // (len(self._rows) * self._rows.size)
        for _ in range(MAX_ROUNDS):
            errors = self.pair_errors(gains)
            if (amounts := _solve_roughly(self._through_gains, errors, steps)) is None:
                break
            gains = gains + self._gains_from(np.einsum("ij,jk->ik", amounts, rows))
        overlaps = np.einsum("ik,jk->ij", rows, rows)
        for _ in range(MAX_ROUNDS):
            errors = self.single_errors(gains, bias)
            if (amounts := _solve_roughly(lambda y: (overlaps * y).sum(1), errors, steps)) is None:
                break
            bias = bias + np.einsum("i,ik->k", amounts, rows).view(complex) / self._root
        left = np.append(self.pair_errors(gains), self.single_errors(gains, bias))
        return (gains, bias) if np.abs(left).max() < _TOLERANCE else None

    def _gains_from(self, mixtures: Floats) -> Floats:
        terms = np.einsum("ik,ik->k", mixtures, self._rows)
        return np.asarray(terms[::2] + terms[1::2])

    def _through_gains(self, amounts: Floats) -> Floats:
        """A A'y for the pairs, to about six digits."""
        rows, scratch = self._short_rows, self._scratch
        gains = self._gains_from(np.matmul(_shorten(amounts.copy(), self._bits), rows, scratch))
        np.multiply(self._rows, gains.repeat(2), scratch)
        values = _shorten(scratch, self._bits, self._largest * np.abs(gains).max()) @ rows.T
        return _off_diagonal(values + values.T) / 2


def _off_diagonal(matrix: Floats) -> Floats:
    return matrix - np.diag(matrix.diagonal())


def _shorten(array: Floats, bits: int, largest: float | None = None) -> Floats:
    """Round in place to multiples of a power of two, such that the largest takes so many bits."""
    exponent = math.frexp(np.abs(array).max() if largest is None else largest)[1]
    # A float this large has no room for the lower bits.
    shift = math.ldexp(1.5, exponent - bits + 52)
    array += shift
    array -= shift
    return array


def _solve_roughly(apply: Callable[[Floats], Floats], target: Floats, steps: int) -> Floats | None:
    """A y with apply(y) near the target, by conjugate residuals, or None if none is nearer than 0.

    Repeated equations do no harm. SciPy's solvers take their inner products from BLAS.
    """
    if np.abs(target).max() < _GOAL:
        return None
    solution, error, direction = np.zeros_like(target), target, target
    image = error_image = apply(error)
    weight, sizes = (error * error_image).sum(), [np.square(error).sum()]
    for _ in track(range(min(steps, _STEPS_AN_EQUATION * target.size)), "Fitting the circulant"):
        stalled = len(sizes) > _PATIENCE and sizes[-1] > 0.99 * sizes[-_PATIENCE]
        if sizes[-1] < _ROUGH**2 * sizes[0] or stalled or weight <= 0:
            break
        length = weight / np.square(image).sum()
        solution, error = solution + length * direction, error - length * image
        error_image, previous = apply(error), weight
        weight = (error * error_image).sum()
        direction = error + weight / previous * direction
        image = error_image + weight / previous * image
        sizes.append(np.square(error).sum())
    return solution if sizes[-1] < sizes[0] / 4 else None
