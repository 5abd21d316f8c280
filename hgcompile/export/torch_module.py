"""The energy as a PyTorch module."""

import io
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from hgcompile.binding.flat import TensorProduct
from hgcompile.binding.hrr import Circulant
from hgcompile.binding.protocol import Binding, EnergyForm, FoldedForm
from hgcompile.binding.tpr import LocalTensorProduct, SparseState
from hgcompile.errors import HgcompileError, listing
from hgcompile.export.nodes import model_inputs
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import Mismatch, Weights
from hgcompile.harmony.structure import Structure, depth_of
from hgcompile.support.arrays import Floats
from hgcompile.support.extras import require
from hgcompile.support.tensors import as_tensor

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch")


def flat_module(form: EnergyForm, binding: Binding | None = None) -> "Energy":
    """Given its `binding`, the module also takes the other states that `encode` gives."""
    module = _module_of(form)
    module.binding = binding
    return module


def _module_of(form: EnergyForm) -> "Energy":
    if isinstance(form, FoldedForm):
        return _FoldedEnergy(form)
    if isinstance(form, Mismatch):
        return _SquaresEnergy(form)
    return _CirculantEnergy(form) if isinstance(form.W, Circulant) else _SparseEnergy(form)


def model_bytes(form: Constraints | EnergyForm, soft: bool, texts: dict[str, str]) -> bytes:
    """A program that `torch.export.load` runs on batches of any size."""
    batch, nodes = torch.export.Dim("batch"), torch.export.Dim("nodes")
    example: tuple[torch.Tensor, ...]
    if isinstance(form, Constraints):
        filler, left, right = (torch.zeros(2, 3, dtype=torch.int64) for _ in range(3))
        activations = torch.zeros(2, 3, form.filler_count, dtype=torch.float64)
        module: torch.nn.Module = (_SoftTrees if soft else _FillerTrees)(form)
        example, shape = (activations if soft else filler, left, right), {0: batch, 1: nodes}
    else:
        module, shape = _Unchecked(flat_module(form)), {0: batch}
        example = (torch.zeros(2, form.width, dtype=torch.float64),)
    return saved_program(module, example, shape, texts)


def saved_program(
    module: torch.nn.Module,
    example: tuple[torch.Tensor, ...],
    free_sizes: dict[int, Any],
    texts: dict[str, str],
) -> bytes:
    shapes = (free_sizes,) * len(example)
    # Older releases are strict by default, and then cannot follow a named tuple.
    program = torch.export.export(module, example, dynamic_shapes=shapes, strict=False)
    # PyTorch's writer aborts the whole process if a write fails, as on a full disk.
    stream = io.BytesIO()
    torch.export.save(program, stream, extra_files=texts)
    return stream.getvalue()


def _register(module: torch.nn.Module, **buffers: Any) -> None:
    for name, array in buffers.items():
        module.register_buffer(name, torch.tensor(array))


class Energy(torch.nn.Module):
    """From states of shape (..., units) to energies of shape (...).

    It computes in the type of its buffers, float64 unless converted, and answers in the states'.
    """

    def __init__(self, units: int, note: str, **buffers: Any) -> None:
        super().__init__()
        self.units, self.note = units, note
        self.binding: Binding | None = None
        _register(self, **buffers)

    def forward(self, states: Any) -> torch.Tensor:
        like = next(self.buffers())
        if isinstance(states, SparseState):
            states = self._from_sparse(states)
        elif isinstance(states, list | tuple) and states and not np.isscalar(states[0]):
            # Trees of different depths have states of different lengths.
            return torch.stack([self(state) for state in states])
        given = as_tensor(states, like)
        if given.shape[-1:] != (self.units,):
            given = self._from_another_depth(given)
        energies = self._energy(given.to(next(self.buffers()).dtype))
        return energies.to(given.dtype) if given.is_floating_point() else energies

    def extra_repr(self) -> str:
        return f"units={self.units}, {self.note}"

    def _energy(self, states: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def _from_sparse(self, state: SparseState) -> Floats:
        raise HgcompileError("this module takes vectors, and this state is another network's")

    def _from_another_depth(self, states: torch.Tensor) -> torch.Tensor:
        raise HgcompileError(
            f"states of this module have shape (..., {self.units}), not {tuple(states.shape)}; "
            "pass net.encode(tree, flat=True), with the depth that to_torch was given, if any"
        )


class _Unchecked(torch.nn.Module):
    """An exported program checks shapes by itself."""

    def __init__(self, energy: Energy) -> None:
        super().__init__()
        self.energy = energy

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return self.energy._energy(states)


class _SparseProduct(torch.nn.Module):
    """Gather and add, which every device has, unlike sparse tensors."""

    values: torch.Tensor
    rows: torch.Tensor
    columns: torch.Tensor

    def __init__(self, matrix: Any) -> None:
        super().__init__()
        entries, self.height = matrix.tocoo(), matrix.shape[0]
        rows, columns = np.array(entries.coords, np.int64)
        _register(self, values=entries.data, rows=rows, columns=columns)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        terms = states.index_select(-1, self.columns) * self.values
        return states.new_zeros(*states.shape[:-1], self.height).index_add(-1, self.rows, terms)


class _SquaresEnergy(Energy):
    target: torch.Tensor

    def __init__(self, form: Mismatch) -> None:
        matrix, target = form.squares()
        super().__init__(form.width, form.note, target=target)
        self.mismatch = _SparseProduct(matrix)

    def _energy(self, states: torch.Tensor) -> torch.Tensor:
        return torch.square(self.mismatch(states) - self.target).sum(-1)

    def _from_sparse(self, state: SparseState) -> Floats:
        if not isinstance(self.binding, LocalTensorProduct):
            return super()._from_sparse(state)
        return self.binding.spread_out(state, depth_of(self.units // self.binding.fillers))


class _FoldedEnergy(Energy):
    """The table A is transposed here, to shape (..., d, fillers), for the sparse products."""

    steps: torch.Tensor
    root: torch.Tensor
    start: torch.Tensor
    strength: torch.Tensor
    penalty: torch.Tensor
    duals: torch.Tensor | None

    def __init__(self, form: FoldedForm) -> None:
        constraints = form.constraints
        super().__init__(
            form.width,
            form.note,
            steps=np.array([form.left, form.right]),
            root=form.root[:, None],
            start=np.eye(1, len(constraints.symbols), constraints.start),
            strength=constraints.strength,
            penalty=constraints.penalty,
        )
        self.register_buffer("duals", None if form.duals is None else torch.tensor(form.duals))
        self.factors = torch.nn.ModuleList(map(_SparseProduct, constraints.matrices))
        self._shape = form.width // len(form.root), len(form.root)

    def _energy(self, states: torch.Tensor) -> torch.Tensor:
        table = torch.unflatten(states, -1, self._shape).transpose(-1, -2)
        if self.duals is not None:
            table = table @ self.duals.T
        supplies, left, right = (factor(table) for factor in self.factors)
        mismatch = supplies - self.steps[0] @ left - self.steps[1] @ right - self.root * self.start
        energies: torch.Tensor = mismatch.square() @ self.strength + table.square() @ self.penalty
        return energies.sum(-1)

    def _from_sparse(self, state: SparseState) -> Floats:
        if not isinstance(self.binding, LocalTensorProduct):
            return super()._from_sparse(state)
        return self.binding.fold(state)

    def _from_another_depth(self, states: torch.Tensor) -> torch.Tensor:
        """A state with a unit for each position is folded, which is linear."""
        positions, rest = divmod(states.shape[-1] if states.ndim else 0, self._shape[0])
        is_explicit = positions and not rest and not positions & (positions + 1)
        if not (is_explicit and isinstance(self.binding, TensorProduct)):
            return super()._from_another_depth(states)
        roles = as_tensor(self.binding.position_roles(positions), self.root)
        table = torch.unflatten(states.to(roles.dtype), -1, (positions, self._shape[0]))
        folded = (table.transpose(-1, -2) @ roles).flatten(-2)
        return folded.to(states.dtype) if states.is_floating_point() else folded


class _PairwiseEnergy(Energy):
    bias: torch.Tensor

    def __init__(self, form: Weights, **buffers: Any) -> None:
        super().__init__(form.width, form.note, bias=form.bias, **buffers)
        self.constant = form.constant

    def _energy(self, states: torch.Tensor) -> torch.Tensor:
        return torch.rsub((states * (self.bias + self._times_w(states))).sum(-1), self.constant)

    def _times_w(self, states: torch.Tensor) -> Any:
        raise NotImplementedError


class _SparseEnergy(_PairwiseEnergy):
    def __init__(self, form: Weights) -> None:
        super().__init__(form)
        self.W = _SparseProduct(form.W)

    def _times_w(self, states: torch.Tensor) -> Any:
        return self.W(states)


class _CirculantEnergy(_PairwiseEnergy):
    eigenvalues: torch.Tensor

    def __init__(self, form: Weights) -> None:
        super().__init__(form, eigenvalues=np.fft.fft(form.W.column).real)

    def _times_w(self, states: torch.Tensor) -> Any:
        if not states.numel():  # The FFT refuses an empty batch.
            return states
        # PyTorch 2.4 exports the complex transform for any batch, but not the real one.
        spectrum = torch.fft.fft(torch.complex(states, torch.zeros_like(states)))
        return torch.fft.ifft(spectrum * self.eigenvalues).real


class TreeEnergy(torch.nn.Module):
    """From padded trees of any depth to their energies, of shape (batch,).

    `nodes` holds filler numbers (batch, nodes) or activations (batch, nodes, fillers). `left` and
    `right` give each node's children, or -1. Node 0 is the root; a node that is not it, and no
    node's child, is padding.
    """

    def __init__(self, constraints: Constraints, place: Callable[[Any], list[Structure]]) -> None:
        super().__init__()
        self._constraints, self._place, self.fillers = constraints, place, constraints.filler_count
        self.hard, self.soft = _FillerTrees(constraints), _SoftTrees(constraints)

    def inputs(self, trees: Any, soft: bool = False) -> tuple[torch.Tensor, ...]:
        """The three arguments for a list or a file of trees; if `soft`, with activations."""
        arrays = model_inputs(self._place(trees), self._constraints, soft).values()
        return tuple(as_tensor(array, self.hard.strength) for array in arrays)

    def forward(self, nodes: Any, left: Any, right: Any) -> torch.Tensor:
        nodes, left, right = (as_tensor(one, self.hard.strength) for one in (nodes, left, right))
        shape = (*left.shape, self.fillers) if nodes.ndim == 3 else left.shape
        if left.ndim != 2 or not left.shape[1] or left.shape != right.shape or nodes.shape != shape:
            raise HgcompileError(
                f"trees have shapes (batch, nodes) or (batch, nodes, {self.fillers}), then twice "
                f"(batch, nodes), not {listing(str(tuple(t.shape)) for t in (nodes, left, right))}"
            )
        left, right = (_indices("children", child, left.shape[1]) for child in (left, right))
        if nodes.ndim == 2:
            return torch.as_tensor(self.hard(_indices("fillers", nodes, self.fillers), left, right))
        energies: torch.Tensor = self.soft(nodes.to(self.hard.strength.dtype), left, right)
        return energies.to(nodes.dtype) if nodes.is_floating_point() else energies


def _indices(name: str, numbers: torch.Tensor, count: int) -> torch.Tensor:
    if numbers.is_floating_point() or (
        not numbers.is_meta and ((numbers < NONE) | (numbers >= count)).any()
    ):
        raise HgcompileError(f"{name} are whole numbers from -1 to {count - 1}")
    return numbers.long()


class _FillerTrees(torch.nn.Module):
    """An index of -1 picks the last entry, so each table ends with one for none."""

    factors: torch.Tensor
    strength: torch.Tensor
    penalty: torch.Tensor

    def __init__(self, constraints: Constraints) -> None:
        super().__init__()
        self.start = constraints.start
        factors = np.array([np.append(rows, NONE) for rows in constraints.rows], np.int64)
        strength, penalty = np.append(constraints.strength, 0), np.append(constraints.penalty, 0)
        _register(self, factors=factors, strength=strength, penalty=penalty)

    def forward(
        self, filler: torch.Tensor, left: torch.Tensor, right: torch.Tensor
    ) -> torch.Tensor:
        category, *needs = self.factors[:, filler].unbind()
        by_node = self.penalty[filler]
        for child, needed in zip((left, right), needs, strict=True):
            supplied = category.gather(1, child.clamp(min=0)).masked_fill(child < 0, NONE)
            by_node = by_node + self._mismatch(supplied, needed)
        return self._mismatch(category[:, 0], self.start) + _sum_in_tree(by_node, left, right)

    def _mismatch(self, supplied: torch.Tensor, needed: torch.Tensor | int) -> torch.Tensor:
        return (self.strength[supplied] + self.strength[needed]) * (supplied != needed)


class _SoftTrees(torch.nn.Module):
    start: torch.Tensor
    strength: torch.Tensor
    penalty: torch.Tensor

    def __init__(self, constraints: Constraints) -> None:
        super().__init__()
        self.factors = torch.nn.ModuleList(map(_SparseProduct, constraints.matrices))
        start = np.eye(1, len(constraints.symbols), constraints.start)
        _register(self, start=start, strength=constraints.strength, penalty=constraints.penalty)

    def forward(
        self, activations: torch.Tensor, left: torch.Tensor, right: torch.Tensor
    ) -> torch.Tensor:
        supplies, *needs = (factor(activations) for factor in self.factors)
        by_node = activations.square() @ self.penalty
        for child, needed in zip((left[..., None], right[..., None]), needs, strict=True):
            supplied = supplies.gather(1, child.clamp(min=0).expand_as(supplies)) * (child >= 0)
            by_node = by_node + (supplied - needed).square() @ self.strength
        at_root: torch.Tensor = (supplies[:, 0] - self.start).square() @ self.strength
        return at_root + _sum_in_tree(by_node, left, right)


def _sum_in_tree(by_node: torch.Tensor, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """Over the nodes that are some node's child, and the root, for which any -1 stands."""
    children = torch.cat([left, right], 1).clamp(min=0)
    return (by_node * torch.zeros_like(by_node).scatter(1, children, 1.0)).sum(1)
