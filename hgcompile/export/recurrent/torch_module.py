"""The recurrent network as a PyTorch module that can be trained, and as a program for one word."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hgcompile.errors import HgcompileError, WrongTypeError
from hgcompile.export.torch_module import TorchProgram
from hgcompile.parsers.recurrent.network import Matrices
from hgcompile.support.extras import require
from hgcompile.support.tensors import TensorLike, as_tensor

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch")

Weights = dict[str, torch.Tensor]

_PADDING = -1
# Each word divides the state by its own probability, which magnifies any change to the weights. So
# a change counts only this much, and optimizers work at their usual rates.
_SMALL = 0.01


class Predicted(NamedTuple):
    """Each word's `surprisal` in bits, (batch, length), and the `states` before the words.

    Padding has the surprisal 0, so the sum along a row is the whole sentence's.
    """

    surprisal: torch.Tensor
    states: torch.Tensor


def _step(weights: Weights, state: torch.Tensor, word: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """Take states and words to the next states, the surprisals, and the states as scaled."""
    tags = state @ weights["readout"]
    scale = tags.sum(1, keepdim=True)
    state, tags = state / scale, tags / scale
    raised = torch.relu(weights["floor"] - tags)
    probability = ((tags + raised) * word).sum(1) / (1 + raised.sum(1))
    moved = (word.T[:, :, None] * (state @ weights["transition"])).sum(0)
    return moved + (word * raised) @ weights["fallback"], -torch.log2(probability), state


class _Compiled(torch.nn.Module):
    emission: torch.Tensor
    floor: torch.Tensor

    def __init__(self, matrices: Matrices) -> None:
        super().__init__()
        for name, array in matrices._asdict().items():
            self.register_buffer(name, torch.tensor(array))

    def weights(self) -> Weights:
        return {name: getattr(self, name) for name in Matrices._fields}


class _Program(_Compiled):
    def forward(self, state: torch.Tensor, word: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return _step(self.weights(), state, self.emission[word])


def recurrent_model(matrices: Matrices) -> TorchProgram:
    """A program cannot loop in every release of PyTorch, so this one reads a single word."""
    example = torch.tensor(np.tile(matrices.initial, (2, 1))), torch.zeros(2, dtype=torch.int64)
    return TorchProgram(_Program(matrices), example, ("batch",))


class TorchRecurrent(_Compiled):
    """This module reads a batch of sentences. `net.recurrent().to_torch()` makes it.

    Its buffers are the compiled matrices, and its parameters are `changes` to them, which start at
    0. However they are trained, the probabilities of the next words add up to 1.

    >>> module = net.recurrent().to_torch()
    >>> module(module.rows(["dogs bark", "cats chase dogs"])).surprisal.sum(1).round().tolist()
    [1.0, 4.0]
    """

    def __init__(
        self, matrices: Matrices, rows_of: Callable[[str | Sequence[str]], list[int]]
    ) -> None:
        super().__init__(matrices)
        self._rows_of, compiled = rows_of, super().weights()
        self.changes = torch.nn.ParameterDict(
            {name: torch.zeros_like(compiled[name]) for name in compiled if name != "floor"}
        )

    def weights(self) -> Weights:
        """Give the matrices as trained so far, under the names that an exported file has."""
        weights, changes = super().weights(), self.changes
        # A tag's words stay a distribution, and it gains none.
        emission = self.emission * changes["emission"].exp()
        # A rare tag has small weights.
        shares = self.floor / self.floor.sum()
        sizes: dict[str, torch.Tensor | int] = {"fallback": 1, "initial": 1}
        sizes |= {"transition": shares[:, None, None], "readout": shares}
        changed = {name: weights[name] + _SMALL * sizes[name] * changes[name] for name in sizes}
        return weights | changed | {"emission": emission / emission.sum(0)}

    def rows(self, sentences: Iterable[str | Sequence[str]]) -> torch.Tensor:
        """Give each sentence's rows of `emission`, then the end's, and then -1 as padding.

        Where several rows fit a word, the likeliest is taken. An induced grammar's unknown word
        gets its class, and so does not cost its spelling.
        """
        if isinstance(sentences, str):
            raise WrongTypeError("this takes a list of sentences, so put one sentence in a list")
        rows = [[*self._rows_of(sentence), len(self.emission) - 1] for sentence in sentences]
        table = np.full((len(rows), max(map(len, rows), default=1)), _PADDING)
        for line, own in zip(table, rows, strict=True):
            line[: len(own)] = own
        return as_tensor(table, self.floor)

    def forward(self, words: TensorLike) -> Predicted:
        rows, end = as_tensor(words, self.floor), len(self.emission) - 1
        is_table = rows.ndim == 2 and rows.shape[1] and not rows.is_floating_point()
        if not is_table or bool(((rows < _PADDING) | (rows > end)).any()):
            raise HgcompileError(
                f"words are whole numbers from -1 to {end:,}, shaped (batch, length), as rows() "
                "gives them"
            )
        weights, steps = self.weights(), []
        state = weights["initial"].expand(len(rows), -1)
        for column in rows.long().T:
            state, *outputs = _step(weights, state, weights["emission"][column])
            steps.append(outputs)
        surprisal, states = (torch.stack(outputs, 1) for outputs in zip(*steps, strict=True))
        return Predicted(surprisal.masked_fill(rows == _PADDING, 0), states)

    if TYPE_CHECKING:

        def __call__(self, words: TensorLike) -> Predicted: ...
