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

_PADDING = -1


class Predicted(NamedTuple):
    """Each word's `surprisal` in bits, (batch, length), and the `states` before the words.

    Padding has the surprisal 0, so the sum along a row is the whole sentence's.
    """

    surprisal: torch.Tensor
    states: torch.Tensor


class _Cell(torch.nn.Module):
    """Takes states and words to the next states, the surprisals, and the states as scaled."""

    emission: torch.Tensor
    transition: torch.Tensor
    readout: torch.Tensor
    fallback: torch.Tensor
    floor: torch.Tensor
    initial: torch.Tensor

    def __init__(self, matrices: Matrices) -> None:
        super().__init__()
        for name, array in matrices._asdict().items():
            if name == "floor":
                self.register_buffer(name, torch.tensor(array))
            else:
                self.register_parameter(name, torch.nn.Parameter(torch.tensor(array)))

    def _step(self, state: torch.Tensor, word: torch.Tensor) -> tuple[torch.Tensor, ...]:
        tags = state @ self.readout
        scale = tags.sum(1, keepdim=True)
        state, tags = state / scale, tags / scale
        raised = torch.relu(self.floor - tags)
        probability = ((tags + raised) * word).sum(1) / (1 + raised.sum(1))
        moved = (word.T[:, :, None] * (state @ self.transition)).sum(0)
        return moved + (word * raised) @ self.fallback, -torch.log2(probability), state


class _Program(_Cell):
    def forward(self, state: torch.Tensor, word: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self._step(state, self.emission[word])


def recurrent_model(matrices: Matrices) -> TorchProgram:
    """A program cannot loop in every release of PyTorch, so this one reads a single word."""
    example = torch.tensor(np.tile(matrices.initial, (2, 1))), torch.zeros(2, dtype=torch.int64)
    return TorchProgram(_Program(matrices).requires_grad_(False), example, ("batch",))


class TorchRecurrent(_Cell):
    """This module reads a batch of sentences. `net.recurrent().to_torch()` makes it.

    Its parameters are `emission`, `transition`, `readout`, `fallback` and `initial`, in float64.
    However they are trained, the probabilities of the next words add up to 1.

    >>> module = net.recurrent().to_torch()
    >>> module(module.rows(["dogs bark", "cats chase dogs"])).surprisal.sum(1).round().tolist()
    [1.0, 4.0]
    """

    def __init__(
        self, matrices: Matrices, rows_of: Callable[[str | Sequence[str]], list[int]]
    ) -> None:
        super().__init__(matrices)
        self._rows_of = rows_of

    def rows(self, sentences: Iterable[str | Sequence[str]]) -> torch.Tensor:
        """Give each sentence's rows of `emission`, then the end's, and then -1 as padding."""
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
        # This keeps each tag's words a distribution, and keeps a word from a tag that lacks it.
        emission = self.emission.abs() / self.emission.abs().sum(0)
        state, steps = self.initial.expand(len(rows), -1), []
        for column in rows.long().T:
            state, *outputs = self._step(state, emission[column])
            steps.append(outputs)
        surprisal, states = (torch.stack(outputs, 1) for outputs in zip(*steps, strict=True))
        return Predicted(surprisal.masked_fill(rows == _PADDING, 0), states)

    if TYPE_CHECKING:

        def __call__(self, words: TensorLike) -> Predicted: ...
