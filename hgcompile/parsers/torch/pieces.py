"""A large batch is swept in pieces, and no piece's units are kept for the backward pass.

The harmony's gradients are outputs of the downward sweep, so they cost nothing more. Only a
gradient of those outputs makes the pieces run again.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hgcompile.parsers.torch.sweeps import Scoring

Outputs = dict[str, Tensor]

# These outputs are the harmony's gradients in the three parts of a `Scoring`.
_GRADIENTS = ("words", "labels", "rules")


class Pieces(NamedTuple):
    """Each piece fits into `room`, given the `size` of a sentence of each length."""

    sweep: Callable[[Scoring, Tensor, int], Outputs]
    lengths: Tensor
    size: Callable[[int], int]
    room: int

    def outputs(self, scoring: Scoring, wanted: Collection[str]) -> Outputs:
        """Gives at least the `wanted` outputs of the whole batch, in its own order."""
        scoring = scoring._replace(weights=scoring.weights.expand(len(self.lengths), -1))
        names, *values = _Swept.apply(self, {*wanted, *_GRADIENTS}, *scoring)
        return dict(zip(names, values, strict=True))

    def swept(self, scoring: Scoring) -> Iterator[tuple[list[int], Scoring, Outputs]]:
        """Yields the rows of sentences of like lengths, with their scoring and their outputs."""
        lengths = self.lengths.clamp(min=1).tolist()
        waiting = sorted(range(len(lengths)), key=lambda row: -lengths[row])
        while waiting:
            longest = lengths[waiting[0]]
            count = max(self.room // self.size(longest), 1)
            rows, waiting = waiting[:count], waiting[count:]
            own = Scoring._make(None if part is None else part[rows] for part in scoring)
            yield rows, own, self.sweep(own, self.lengths[rows], longest)


class _Swept(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, pieces: Pieces, wanted: set[str], *scoring: Any) -> tuple[Any, ...]:
        whole: Outputs = {}
        for rows, _, found in pieces.swept(Scoring(*scoring)):
            for name in filter(wanted.__contains__, found):
                if name not in whole:
                    whole[name] = found[name].new_empty(len(scoring[0]), *found[name].shape[1:])
                whole[name][rows] = found[name]
        context.pieces, context.names = pieces, list(whole)
        context.set_materialize_grads(False)
        context.save_for_backward(*scoring, whole["harmony"], *map(whole.get, _GRADIENTS))
        return context.names, *whole.values()

    @staticmethod
    def backward(context: Any, *above: Any) -> tuple[Tensor | None, ...]:
        given = {n: g for n, g in zip(context.names, above[1:], strict=True) if g is not None}
        *scoring, harmony, words, labels, rules = context.saved_tensors
        needed = [at for at in range(3) if context.needs_input_grad[2 + at]]
        if given.keys() == {"harmony"}:
            known = words, labels, rules if rules.ndim == 2 else rules.sum((1, 2))
            factor = torch.where(harmony.isfinite(), given["harmony"], 0)
            totals = {at: (known[at].movedim(0, -1) * factor).movedim(-1, 0) for at in needed}
        else:
            totals = _recomputed(context.pieces, Scoring(*scoring), needed, given)
        return None, None, *map(totals.get, range(3))


def _recomputed(
    pieces: Pieces, scoring: Any, needed: list[int], given: Outputs
) -> dict[int, Tensor]:
    """Gives the `needed` parts' gradients, by autograd within one piece at a time."""
    totals = {at: torch.zeros_like(scoring[at]) for at in needed}
    keeps_graph = torch.is_grad_enabled()
    with torch.enable_grad():
        for rows, own, found in pieces.swept(scoring):
            # At temperature 0 the activations are constants.
            if names := [name for name in given if found[name].requires_grad]:
                parts = torch.autograd.grad(
                    [found[name] for name in names],
                    [own[at] for at in needed],  # type: ignore[arg-type]
                    [given[name][rows] for name in names],
                    create_graph=keeps_graph,
                    materialize_grads=True,
                )
                for at, part in zip(needed, parts, strict=True):
                    totals[at][rows] = part
    return totals
