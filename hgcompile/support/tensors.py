"""Taking users' arrays into a PyTorch module."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from hgcompile.support.extras import require

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch")

TensorLike = torch.Tensor | ArrayLike


def as_tensor(value: object, like: torch.Tensor) -> torch.Tensor:
    """A tensor stays where it is. Anything else is copied to the module's device."""
    if isinstance(value, torch.Tensor):
        return value
    tensor = torch.from_numpy(np.array(value, order="C"))
    # Apple's GPUs have no float64, so the type is changed before the move.
    return tensor.to(like.dtype if tensor.is_floating_point() else tensor.dtype).to(like.device)
