"""The parser is exported as a PyTorch program, which runs without hgcompile."""

import numpy as np
import torch

from hgcompile.export.torch_module import TorchProgram
from hgcompile.parsers.torch.sweeps import Sweeps
from hgcompile.parsers.torch.wiring import SweepWiring
from hgcompile.support.arrays import Arrays


def tables(wiring: SweepWiring, temperature: float) -> Arrays:
    return {
        "words": np.array(wiring.longest),
        "temperature": np.array(temperature),
        "scores_shape": np.array(wiring.scores_shape(wiring.longest)),
        "vocabulary": wiring.vocabulary,
        "span_categories": wiring.phrases,
    }


def parser_model(wiring: SweepWiring, temperature: float) -> TorchProgram:
    """The weights are frozen, so that the program's outputs are plain numbers."""
    module = Sweeps(wiring, temperature, normalize=False).requires_grad_(False)
    shape = wiring.scores_shape(wiring.longest)
    example = torch.zeros(2, *shape, dtype=torch.float64), torch.zeros(2, dtype=torch.int64)
    return TorchProgram(module, example, ("batch",))
