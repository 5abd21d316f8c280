"""The parser as a PyTorch program, which runs without hgcompile."""

import numpy as np
import torch

from hgcompile.export.torch_module import saved_program
from hgcompile.parsers.torch.sweeps import Sweeps
from hgcompile.parsers.torch.wiring import Wiring
from hgcompile.support.arrays import Arrays


def tables(wiring: Wiring, temperature: float) -> Arrays:
    return {
        "words": np.array(wiring.longest),
        "temperature": np.array(temperature),
        "scores_shape": np.array(wiring.scores_shape(wiring.longest)),
        "vocabulary": wiring.vocabulary,
        "span_categories": wiring.phrases,
    }


def program_bytes(wiring: Wiring, temperature: float, texts: dict[str, str]) -> bytes:
    """For batches of any size. Its weight is frozen, so that its outputs are plain numbers."""
    module = Sweeps(wiring, temperature, normalize=False).requires_grad_(False)
    shape = wiring.scores_shape(wiring.longest)
    example = torch.zeros(2, *shape, dtype=torch.float64), torch.zeros(2, dtype=torch.int64)
    return saved_program(module, example, {0: torch.export.Dim("batch")}, texts)
