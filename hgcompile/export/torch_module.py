"""The energy as a PyTorch module."""

import warnings
from typing import TYPE_CHECKING, Any

from hgcompile.artifact import Artifact
from hgcompile.binding.hrr import Circulant
from hgcompile.errors import HgcompileError
from hgcompile.export.extras import require
from hgcompile.export.forms import energy_form, note_on
from hgcompile.harmony.weights import Squares, Weights

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch")


def to_torch(artifact: Artifact, depth: int) -> "Energy":
    form = energy_form(artifact, depth)
    note = note_on(form, depth)
    if not artifact.binding.exact(depth):
        warnings.warn(f"this module's energies are not exact: {note}", stacklevel=3)
    if isinstance(form, Squares):
        return _SquaresEnergy(form, note)
    return (_CirculantEnergy if isinstance(form.W, Circulant) else _SparseEnergy)(form, note)


class Energy(torch.nn.Module):
    """From states of shape (..., units) to energies of shape (...).

    It computes in the type of its buffers, float64 unless converted, and answers in the states'.
    """

    def __init__(self, units: int, note: str, **buffers: Any) -> None:
        super().__init__()
        self.units, self.note = units, note
        for name, array in buffers.items():
            self.register_buffer(name, torch.tensor(array))

    def forward(self, states: Any) -> torch.Tensor:
        given = torch.as_tensor(states)
        if given.shape[-1:] != (self.units,):
            raise HgcompileError(
                f"states of this module have shape (..., {self.units}), not {tuple(given.shape)}"
            )
        energies = self._energy(given.to(next(self.buffers()).dtype))
        return energies.to(given.dtype) if given.is_floating_point() else energies

    def extra_repr(self) -> str:
        return f"units={self.units}, {self.note}"

    def _energy(self, states: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError


class _SparseProduct(torch.nn.Module):
    """Gather and add, which every device has, unlike sparse tensors."""

    values: torch.Tensor
    rows: torch.Tensor
    columns: torch.Tensor

    def __init__(self, matrix: Any) -> None:
        super().__init__()
        entries, self.height = matrix.tocoo(), matrix.shape[0]
        self.register_buffer("values", torch.tensor(entries.data))
        self.register_buffer("rows", torch.tensor(entries.row, dtype=torch.int64))
        self.register_buffer("columns", torch.tensor(entries.col, dtype=torch.int64))

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        terms = states.index_select(-1, self.columns) * self.values
        return states.new_zeros(*states.shape[:-1], self.height).index_add(-1, self.rows, terms)


class _SquaresEnergy(Energy):
    target: torch.Tensor

    def __init__(self, form: Squares, note: str) -> None:
        super().__init__(form.matrix.shape[1], note, target=form.target)
        self.mismatch = _SparseProduct(form.matrix)

    def _energy(self, states: torch.Tensor) -> torch.Tensor:
        return torch.square(self.mismatch(states) - self.target).sum(-1)


class _PairwiseEnergy(Energy):
    bias: torch.Tensor

    def __init__(self, form: Weights, note: str, **buffers: Any) -> None:
        super().__init__(len(form.bias), note, bias=form.bias, **buffers)
        self.constant = form.constant

    def _energy(self, states: torch.Tensor) -> torch.Tensor:
        return torch.rsub((states * (self.bias + self._times_w(states))).sum(-1), self.constant)

    def _times_w(self, states: torch.Tensor) -> Any:
        raise NotImplementedError


class _SparseEnergy(_PairwiseEnergy):
    def __init__(self, form: Weights, note: str) -> None:
        super().__init__(form, note)
        self.W = _SparseProduct(form.W)

    def _times_w(self, states: torch.Tensor) -> Any:
        return self.W(states)


class _CirculantEnergy(_PairwiseEnergy):
    eigenvalues: torch.Tensor

    def __init__(self, form: Weights, note: str) -> None:
        super().__init__(form, note, eigenvalues=form.W.eigenvalues.real)

    def _times_w(self, states: torch.Tensor) -> Any:
        if not states.numel():  # The FFT refuses an empty batch.
            return states
        return torch.fft.irfft(torch.fft.rfft(states) * self.eigenvalues, self.units)
