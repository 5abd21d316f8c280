"""The parser is exported as a PyTorch program, which runs without hgcompile."""

import numpy as np
import torch
from torch import Tensor

from hgcompile.export.torch_module import TorchProgram
from hgcompile.parsers.torch.sweeps import Scoring, Sweeps
from hgcompile.parsers.torch.wiring import SweepWiring
from hgcompile.support.arrays import Arrays


def tables(wiring: SweepWiring, temperature: float) -> Arrays:
    return {
        "words": np.array(wiring.longest),
        "temperature": np.array(temperature),
        "scores_shape": np.array(wiring.scores_shape(wiring.longest)),
        "vocabulary": wiring.vocabulary,
        "span_categories": wiring.phrases,
        "span_labels": wiring.labels,
    }


class _Program(Sweeps):
    """An exported program has no optional argument, so its span scores are a buffer.

    That buffer and `weight` are only broadcast, so a caller can put a batch in the place of either.
    """

    span_scores: Tensor

    def __init__(self, wiring: SweepWiring, temperature: float) -> None:
        super().__init__(wiring, temperature, normalize=False)
        self.register_buffer("span_scores", torch.zeros((), dtype=torch.float64))

    def forward(self, scores: Tensor, lengths: Tensor) -> dict[str, Tensor]:
        batch, points = scores.shape[0], len(self.widths)
        spans = scores.new_zeros(batch, points, points, self._label_count).add_(self.span_scores)
        weights = self.in_use(scores.new_zeros(batch, len(self.barred)).add_(self.weight))
        scoring = Scoring(scores, spans, weights)
        return self.sweep(scoring, lengths, points - 1, self.temperature, by_span=False)


def parser_model(wiring: SweepWiring, temperature: float) -> TorchProgram:
    """The weights are frozen, so that the program's outputs are plain numbers."""
    module = _Program(wiring, temperature).requires_grad_(False)
    shape = wiring.scores_shape(wiring.longest)
    example = torch.zeros(2, *shape, dtype=torch.float64), torch.zeros(2, dtype=torch.int64)
    return TorchProgram(module, example, ("batch",))
