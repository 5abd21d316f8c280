"""The lengths that `TorchParser.inputs` gives carry the sentences' words as they were written."""

from collections.abc import Callable, Sequence
from multiprocessing.reduction import ForkingPickler
from typing import Any, Self

import torch
from torch import Tensor

from hgcompile.support.tensors import can_look_at
from hgcompile.text.lattice import Lattice

# Each token of a sentence is its beginning, its end, the grammar's word and the user's text.
Written = tuple[tuple[int, int, str, str], ...]

# These operations copy the whole batch in its order.
_COPIES = (Tensor.to, Tensor.cpu, Tensor.cuda, Tensor.pin_memory, Tensor.clone, Tensor.detach)


class Lengths(Tensor):
    """This tensor of sentence lengths also has the sentences, for the leaves of their trees.

    The grammar may know a word only as its class or its terminal, which is all that scores show.
    The sentences stay with lengths that are copied, indexed, stacked or saved, as by a
    `DataLoader`. Any other operation gives a plain tensor.
    """

    written: tuple[Written, ...]

    @classmethod
    def of(cls, lengths: Tensor, written: tuple[Written, ...]) -> Self:
        """Joins the lengths to the sentences that they were counted from."""
        joined = lengths.as_subclass(cls)
        joined.written = written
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
            written = _carried(function, result, *args) if args else None
        return result if written is None else cls.of(result, written)

    def __deepcopy__(self, memo: dict[int, object]) -> Tensor:
        return self.clone()

    def __reduce_ex__(self, protocol: Any) -> Any:
        # By default `torch.load` builds no class of ours, but it keeps a plain tensor's attributes.
        plain = self.as_subclass(Tensor)
        vars(plain).update(written=self.written)
        return plain.__reduce_ex__(protocol)  # type: ignore[no-untyped-call]


# Between processes, PyTorch would drop a plain tensor's attributes.
ForkingPickler.register(Lengths, lambda one: (Lengths.of, (one.as_subclass(Tensor), one.written)))


def as_written(lattice: Lattice) -> Written:
    return tuple((int(t.begin), int(t.end), str(t.word), str(t.text)) for t in lattice.tokens)


def written_of(lengths: object) -> tuple[Written, ...] | None:
    """Gives the sentences of lengths that came from `inputs`, directly or through a file."""
    return getattr(lengths, "written", None)


def _carried(
    function: Callable[..., Any], result: Any, first: Any, *others: Any
) -> tuple[Written, ...] | None:
    """Gives the sentences that belong to an operation's result, in its order, if any do."""
    if function in (torch.stack, torch.cat):
        is_known = result.ndim == 1 and all(isinstance(part, Lengths) for part in first)
        return tuple(one for part in first for one in part.written) if is_known else None
    if not isinstance(first, Lengths):
        return None
    if function is Tensor.__getitem__ and can_look_at(first):
        rows = torch.arange(first.numel(), device=first.device).view(first.shape)[others[0]]
        return tuple(first.written[row] for row in rows.flatten().tolist())
    return first.written if function in _COPIES else None
