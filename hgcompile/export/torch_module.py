"""The energy is given as a PyTorch module, or as a program that runs without hgcompile."""

import io
import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hgcompile.binding.flat import FlatForm, Formulas
from hgcompile.binding.role_vectors import RoleVectors
from hgcompile.binding.sparse_state import SparseState
from hgcompile.errors import HgcompileError, listing
from hgcompile.export.nodes import model_inputs
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import Mismatch, Weights
from hgcompile.harmony.structure import Structure
from hgcompile.support.arrays import Arrays, Floats
from hgcompile.support.extras import require
from hgcompile.support.files import PathLike
from hgcompile.support.tensors import TensorLike, as_tensor, can_look_at

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch")

State = SparseState | TensorLike
# A file of trees is named by its path. A tree is an nltk.Tree, bracketed text or nested lists.
Trees = PathLike | Iterable[Sequence[object]]


def flat_module(flat: FlatForm) -> "Energy":
    modules = _SquaresEnergy, _SparseEnergy, _CirculantEnergy, _FoldedEnergy
    return flat.energy_by(Formulas._make(partial(module, flat) for module in modules))


class TorchProgram(NamedTuple):
    """A module is traced on an `example`, whose first axes, named `free_axes`, may be any size."""

    module: torch.nn.Module
    example: tuple[torch.Tensor, ...]
    free_axes: tuple[str, ...]

    def to_bytes(self, texts: dict[str, str]) -> bytes:
        """Writes a file for `torch.export.load`, with these texts as its extra files.

        Only a near release of PyTorch can open it, so one more text names this release.
        """
        shapes = (dict(enumerate(map(torch.export.Dim, self.free_axes))),) * len(self.example)
        # Older releases are strict by default, and then cannot follow a named tuple.
        program = torch.export.export(
            self.module, self.example, dynamic_shapes=shapes, strict=False
        )
        # PyTorch's writer aborts the whole process if a write fails, as on a full disk.
        stream = io.BytesIO()
        release = {"torch_version": json.dumps(str(torch.__version__))}
        torch.export.save(program, stream, extra_files=texts | release)
        return stream.getvalue()


def flat_model(flat: FlatForm) -> TorchProgram:
    module = _Unchecked(flat_module(flat))
    return TorchProgram(module, (torch.zeros(2, flat.width, dtype=torch.float64),), ("batch",))


def tree_model(constraints: Constraints, soft: bool) -> TorchProgram:
    filler, left, right = (torch.zeros(2, 3, dtype=torch.int64) for _ in range(3))
    activations = torch.zeros(2, 3, constraints.filler_count, dtype=torch.float64)
    module = (_SoftTrees if soft else _FillerTrees)(constraints)
    return TorchProgram(module, (activations if soft else filler, left, right), ("batch", "nodes"))


def _register(module: torch.nn.Module, **buffers: Any) -> None:
    for name, array in buffers.items():
        module.register_buffer(name, torch.tensor(array))


class Energy(torch.nn.Module):
    """This module gives each state its energy, and is differentiable in the state.

    `net.to_torch()` makes it. It computes in float64 unless it is converted, as by `.float()`.

    >>> net = hgcompile.compile("grammars/blouw2015.cfg")
    >>> net.to_torch()(net.encode(["(S (A a) (B b))", "(S (A a))"])).round().tolist()
    [0.0, 1.0]
    """

    units: int
    """A flat state has this many numbers."""
    note: str
    """This text says where the energy is exact."""

    def __init__(self, flat: FlatForm, buffers: Arrays) -> None:
        super().__init__()
        self._flat, self.units, self.note = flat, flat.width, flat.note
        _register(self, **buffers)

    def forward(self, states: State | Sequence[State]) -> torch.Tensor:
        """Gives energies of shape (...) for states of shape (..., units), in the states' type.

        It also takes whatever `net.encode` gives for one tree or for a list of them.
        """
        like = next(self.buffers())
        if isinstance(states, SparseState):
            states = self._flat.from_sparse(states)
        elif isinstance(states, list | tuple) and states and not np.isscalar(states[0]):
            # Trees of different depths have states of different lengths.
            return torch.stack([self(state) for state in states])
        given = as_tensor(states, like)
        if given.shape[-1:] != (self.units,):
            given = self._folded(given, like)
        energies = self._energy(given.to(like.dtype))
        return energies.to(given.dtype) if given.is_floating_point() else energies

    if TYPE_CHECKING:
        __call__ = forward

    def extra_repr(self) -> str:
        """Gives what PyTorch prints for this module."""
        return f"units={self.units}, {self.note}"

    def _energy(self, states: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def _folded(self, states: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
        """Folds states that have units for each position, which is a linear map."""
        if (folding := self._flat.folding(states.shape[-1] if states.ndim else 0)) is None:
            raise HgcompileError(
                f"states of this module have shape (..., {self.units}), not {tuple(states.shape)}; "
                "pass net.encode(tree, flat=True), with the depth that to_torch was given, if any"
            )
        roles = as_tensor(folding, like)
        blocks = len(roles), states.shape[-1] // len(roles)
        table = torch.unflatten(states.to(roles.dtype), -1, blocks)
        folded = (table.transpose(-1, -2) @ roles).flatten(-2)
        return folded.to(states.dtype) if states.is_floating_point() else folded


class _Unchecked(torch.nn.Module):
    """This module skips the checks of its input, since an exported program makes its own."""

    def __init__(self, energy: Energy) -> None:
        super().__init__()
        self.energy = energy

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return self.energy._energy(states)


class _SparseProduct(torch.nn.Module):
    """This module multiplies by gathering and adding, since not every device has sparse tensors."""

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

    def __init__(self, flat: FlatForm, form: Mismatch) -> None:
        matrix, target = form.squares()
        super().__init__(flat, {"target": target})
        self.mismatch = _SparseProduct(matrix)

    def _energy(self, states: torch.Tensor) -> torch.Tensor:
        return torch.square(self.mismatch(states) - self.target).sum(-1)


class _FoldedEnergy(Energy):
    """The table A is transposed here, to shape (..., d, fillers), for the sparse products."""

    steps: torch.Tensor
    root: torch.Tensor
    start: torch.Tensor
    strength: torch.Tensor
    penalty: torch.Tensor
    duals: torch.Tensor | None

    def __init__(
        self, flat: FlatForm, constraints: Constraints, roles: RoleVectors, duals: Floats | None
    ) -> None:
        buffers = {
            "steps": np.array(roles.steps),
            "root": roles.root[:, None],
            "start": np.eye(1, len(constraints.symbols), constraints.start),
            "strength": constraints.strength,
            "penalty": constraints.penalty,
        }
        super().__init__(flat, buffers)
        self.register_buffer("duals", None if duals is None else torch.tensor(duals))
        self.factors = torch.nn.ModuleList(map(_SparseProduct, constraints.matrices))
        self._shape = flat.width // len(roles.root), len(roles.root)

    def _energy(self, states: torch.Tensor) -> torch.Tensor:
        table = torch.unflatten(states, -1, self._shape).transpose(-1, -2)
        if self.duals is not None:
            table = table @ self.duals.T
        supplies, left, right = (factor(table) for factor in self.factors)
        mismatch = supplies - self.steps[0] @ left - self.steps[1] @ right - self.root * self.start
        energies: torch.Tensor = mismatch.square() @ self.strength + table.square() @ self.penalty
        return energies.sum(-1)


class _PairwiseEnergy(Energy):
    bias: torch.Tensor

    def __init__(self, flat: FlatForm, weights: Weights) -> None:
        super().__init__(flat, {"bias": weights.bias})
        self.constant = weights.constant

    def _energy(self, states: torch.Tensor) -> torch.Tensor:
        return torch.rsub((states * (self.bias + self._times_w(states))).sum(-1), self.constant)

    def _times_w(self, states: torch.Tensor) -> Any:
        raise NotImplementedError


class _SparseEnergy(_PairwiseEnergy):
    def __init__(self, flat: FlatForm, weights: Weights) -> None:
        super().__init__(flat, weights)
        self.W = _SparseProduct(weights.W)

    def _times_w(self, states: torch.Tensor) -> Any:
        return self.W(states)


class _CirculantEnergy(_PairwiseEnergy):
    eigenvalues: torch.Tensor

    def __init__(self, flat: FlatForm, weights: Weights, column: Floats) -> None:
        super().__init__(flat, weights)
        _register(self, eigenvalues=np.fft.fft(column).real)

    def _times_w(self, states: torch.Tensor) -> Any:
        if not states.numel():  # The FFT refuses an empty batch.
            return states
        if states.dtype.itemsize < 4:  # The FFT has no half precision.
            return self._times_w(states.float()).to(states.dtype)
        # PyTorch 2.4 exports the complex transform for any batch, but not the real one.
        spectrum = torch.fft.fft(torch.complex(states, torch.zeros_like(states)))
        return torch.fft.ifft(spectrum * self.eigenvalues).real


class TreeEnergy(torch.nn.Module):
    """This module gives trees of any depth their exact energies, from their nodes.

    `net.to_torch(kind="tree")` makes it.

    >>> energy = hgcompile.compile("grammars/blouw2015.cfg").to_torch(kind="tree")
    >>> energy(*energy.inputs(["(S (A a) (B b))", "(S (A a))"])).tolist()
    [0.0, 1.0]
    """

    fillers: int
    """The network has this many fillers, so a node has this many activations."""

    def __init__(self, constraints: Constraints, place: Callable[[Trees], list[Structure]]) -> None:
        super().__init__()
        self._constraints, self._place, self.fillers = constraints, place, constraints.filler_count
        self.hard, self.soft = _FillerTrees(constraints), _SoftTrees(constraints)

    def inputs(self, trees: Trees, soft: bool = False) -> tuple[torch.Tensor, ...]:
        """Makes the three arguments for a list or a file of trees; if `soft`, with activations."""
        arrays = model_inputs(self._place(trees), self._constraints, soft).values()
        return tuple(as_tensor(array, self.hard.strength) for array in arrays)

    def forward(self, nodes: TensorLike, left: TensorLike, right: TensorLike) -> torch.Tensor:
        """Gives a batch of padded trees their energies, of shape (batch,).

        `nodes` holds filler numbers (batch, nodes) or activations (batch, nodes, fillers). `left`
        and `right` give each node's children, or -1. Node 0 is the root, and any other node that
        is no node's child is padding.
        """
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

    if TYPE_CHECKING:
        __call__ = forward


def _indices(name: str, numbers: torch.Tensor, count: int) -> torch.Tensor:
    if numbers.is_floating_point() or (
        can_look_at(numbers) and ((numbers < NONE) | (numbers >= count)).any()
    ):
        raise HgcompileError(f"{name} are whole numbers from -1 to {count - 1}")
    return numbers.long()


class _FillerTrees(torch.nn.Module):
    """This module scores trees that are given as filler numbers.

    An index of -1 picks the last entry, so each table ends with an entry for no category.
    """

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
    """Sums over the root and the nodes that are some node's child, which leaves the padding out."""
    children = torch.cat([left, right], 1).clamp(min=0)
    return (by_node * torch.zeros_like(by_node).scatter(1, children, 1.0)).sum(1)
