"""The least change to the summed circulant that makes it exact on some constituents.

With z the bound vectors and V, c the local weights and bias among them, each pair gives one
equation in w and each constituent one in b:

    z[i].W.z[j] = V[i, j]  for i != j            b.z[i] + z[i].W.z[i] = c[i] + V[i, i]

A circulant gives all unitary vectors the same z.W.z, so the bias takes on the diagonal. That is
exact wherever activations are 0 or 1.
"""

from collections.abc import Callable, Sequence
from itertools import count

import numpy as np

from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.seeded import Spectra
from hgcompile.harmony.constraints import Floats
from hgcompile.harmony.structure import Constituent
from hgcompile.harmony.weights import weights_among
from hgcompile.progress import track

# A step of the fit takes about 4 U^2 D operations.
_MOST_WORK_A_STEP = 5_000_000_000
_MOST_WORK = 300 * _MOST_WORK_A_STEP
_GOAL, _TOLERANCE = 1e-13, 1e-10
_STEPS_AN_EQUATION = 10


def can_fit(usable: int, dim: int) -> bool:
    return dim > usable * (usable - 1) and 0 < usable**2 * dim <= _MOST_WORK_A_STEP


def dim_to_fit(usable: int) -> int:
    """A power of two with room to spare, since a system that is nearly square solves slowly."""
    return 1 << (usable * (usable - 1) * 9 // 8 + 16).bit_length()


class Equations:
    def __init__(self, codebook: Codebook, constituents: Sequence[Constituent]) -> None:
        local = weights_among(codebook.constraints, constituents)
        self._pairs = local.W.toarray()
        self._singles = local.bias + self._pairs.diagonal()
        self._root = np.sqrt(codebook.measure)
        # Real rows whose plain inner products are those of the bound vectors.
        self._rows = (codebook.each_bound(constituents) * self._root).view(float)

    def pair_errors(self, gains: Floats) -> Floats:
        """Shape (U, U), with a zero diagonal."""
        return _off_diagonal(self._pairs) - self._pair_values(gains)

    def single_errors(self, gains: Floats, bias: Spectra) -> Floats:
        terms = self._rows * gains.repeat(2) + (bias * self._root).view(float)
        return np.asarray(self._singles - (self._rows * terms).sum(1))

    def solve(self, gains: Floats, bias: Spectra) -> tuple[Floats, Spectra] | None:
        """The nearest w and b that meet every equation, if there are any."""
        rows = self._rows
        most = _MOST_WORK // (len(rows) * rows.size)
        change = _least_solution(self._pair_values, self._gains_from, self.pair_errors(gains), most)
        if change is None:
            return None
        gains = gains + change
        change = _least_solution(
            lambda vector: (rows * vector).sum(1),
            lambda amounts: (rows * amounts[:, None]).sum(0),
            self.single_errors(gains, bias),
            most,
        )
        return None if change is None else (gains, bias + change.view(complex) / self._root)

    def _pair_values(self, gains: Floats) -> Floats:
        return _off_diagonal((self._rows * gains.repeat(2)) @ self._rows.T)

    def _gains_from(self, pairs: Floats) -> Floats:
        """The adjoint of `_pair_values`."""
        terms = np.einsum("ik,ik->k", pairs @ self._rows, self._rows)
        return np.asarray(terms[::2] + terms[1::2])


def _off_diagonal(matrix: Floats) -> Floats:
    return matrix - np.diag(matrix.diagonal())


def _least_solution(
    apply: Callable[[Floats], Floats],
    adjoint: Callable[[Floats], Floats],
    target: Floats,
    most_steps: int,
) -> Floats | None:
    """The shortest x with apply(x) = target, by conjugate gradients on the normal equations.

    The matrix is never formed, and repeated equations do no harm. SciPy's solvers take their
    inner products from BLAS, whose last digits depend on the number of threads.
    """
    error = target
    direction = gradient = adjoint(error)
    solution, size = np.zeros_like(gradient), np.square(gradient).sum()
    best, least = solution, np.abs(error).max()
    for step in track(count(), "Fitting the circulant"):
        image = apply(direction)
        spent = step > min(most_steps, _STEPS_AN_EQUATION * target.size)
        if least < _GOAL or spent or size < 1e-40 or not image.any():
            break
        length = size / np.square(image).sum()
        solution, error = solution + length * direction, error - length * image
        if (worst := np.abs(error).max()) < least:
            best, least = solution, worst
        elif least < _TOLERANCE and worst > 100 * least:
            break
        gradient, previous = adjoint(error), size
        size = np.square(gradient).sum()
        direction = gradient + size / previous * direction
    return best if np.abs(target - apply(best)).max() < _TOLERANCE else None
