"""The lengths that `TorchParser.inputs` gives carry the sentences' words as they were written."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
from torch import Tensor

from hgcompile.text.lattice import Lattice, Token

# These operations copy the whole batch in its order, so the words still belong to the result.
_COPIES = (Tensor.to, Tensor.cpu, Tensor.cuda, Tensor.pin_memory, Tensor.clone, Tensor.detach)


class Lengths(Tensor):
    """This tensor of sentence lengths also has the sentences, for the leaves of their trees.

    The grammar may know a word only as its class or its terminal, which is all that scores show.
    A copy keeps the sentences, on any device, in another process and through `torch.save`. Any
    other operation, such as a slice, gives a plain tensor.
    """

    lattices: tuple[Lattice, ...]

    @classmethod
    def of(cls, lengths: Tensor, lattices: tuple[Lattice, ...]) -> Self:
        """Joins the lengths to the sentences that they were counted from."""
        joined = lengths.as_subclass(cls)
        joined.lattices = lattices
        return joined

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        # PyTorch's default would make a `Lengths` of everything that is computed from one.
        with torch._C.DisableTorchFunctionSubclass():
            result = function(*args, **(kwargs or {}))
        is_copy = function in _COPIES and isinstance(args[0], cls)
        return cls.of(result, args[0].lattices) if is_copy else result

    def __deepcopy__(self, memo: dict[int, object]) -> Tensor:
        return self.clone()


# By default `torch.load` builds only the classes that it has been told of.
torch.serialization.add_safe_globals([Lengths, Lattice, Token])
