"""The PyTorch modules take users' arrays as well as tensors."""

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
    """Copies an array to the device of the tensor `like`, and leaves a tensor where it is."""
    if isinstance(value, torch.Tensor):
        return value
    tensor = torch.from_numpy(np.array(value, order="C"))
    # Apple's GPUs have no float64, so the type is changed before the move.
    return tensor.to(like.dtype if tensor.is_floating_point() else tensor.dtype).to(like.device)


def can_look_at(tensor: torch.Tensor) -> bool:
    """Tells whether code may branch on a tensor's values.

    It may not in an export, under `torch.compile` or `torch.func`, or on a device without data.
    """
    if torch.compiler.is_compiling() or tensor.is_meta:
        return False
    return not torch._C._functorch.is_functorch_wrapped_tensor(tensor)
