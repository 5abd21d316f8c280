"""What the summary and the report show of each binding."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from hgcompile.binding.distributed import DistributedTensorProduct, bind_roles
from hgcompile.binding.flat import flat_form
from hgcompile.binding.folded import FoldedTensorProduct
from hgcompile.binding.hrr.cleanup import DIMENSIONS_A_GRAMMATICAL_NODE, DIMENSIONS_A_NODE, dim_for
from hgcompile.binding.hrr.holographic import DEFAULT_NODES, Holographic
from hgcompile.binding.protocol import Binding
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.mismatch import DEEPEST_FLAT, among
from hgcompile.harmony.structure import position_count
from hgcompile.support.arrays import Floats

_PICTURED_FILLERS, _PICTURED_UNITS = 80, 128
_TOP_POSITIONS = (1, 2, 3)


def describe(binding: Binding) -> list[str]:
    """A few lines on the size and the exactness of the weights."""
    depth = binding.options.depth
    if isinstance(binding, Holographic):
        return [*_describe_vectors(binding), *binding.weights(depth).note.split("; ")]
    if isinstance(binding, DistributedTensorProduct):
        width, own = binding.basis.width, binding.basis.own
        given = f", {len(own):,} of them given" if own else ""
        lines = [
            f"tensor products in a distributed basis: vectors of {width:,} numbers{given}",
            f"exact for every state; a state is dense, so it stops at depth {binding.depth_limit}",
        ]
    else:
        width = binding.constraints.filler_count
        lines = ["tensor products in the local basis; the three factors are exact at every depth"]
    if isinstance(folded := flat_form(binding).binding, FoldedTensorProduct):
        lines.append(
            f"folded into one W for every tree: {folded.width:,} units ({width:,} x {folded.dim}), "
            f"up to {folded.weight_count(depth):,} non-zero weights"
        )
        lines += filter(None, [folded.caveat])
    elif depth <= DEEPEST_FLAT:
        lines.append(
            f"multiplied out to depth {depth}: {position_count(depth) * width:,} units, "
            f"up to {binding.weight_count(depth):,} non-zero weights"
        )
    return lines


def picture(binding: Binding) -> tuple[Floats, str]:
    """A part of W that is small enough to draw, and a caption that says which."""
    constraints, total = binding.constraints, binding.constraints.filler_count
    if isinstance(binding, Holographic):
        corner = binding.weights(binding.options.depth).W.corner(_PICTURED_UNITS)
        return corner, (
            f"The first {len(corner):,} of the circulant's {binding.dim:,} rows and columns. Each "
            "row is the one above it, moved one place to the right."
        )
    if isinstance(binding, DistributedTensorProduct):
        width = binding.basis.width
        shown = min(width, _PICTURED_FILLERS)
        duals = binding.basis.separate(np.eye(shown, width)).T
        change = np.kron(bind_roles(np.eye(3), binding.roles).T, duals)
        which = "all" if shown == width else f"the first {shown} of"
        return change.T @ (_top_weights(constraints, range(total)) @ change), (
            f"W among the root's block and the two blocks of depth 1, for {which} {width:,} "
            "units of each. The same blocks repeat at every depth."
        )
    fillers = range(total) if total <= _PICTURED_FILLERS else _fillers_from_start(constraints)
    which = "all" if len(fillers) == total else f"the {len(fillers)} nearest the start of"
    return _top_weights(constraints, fillers).toarray(), (
        f"W among the root and its left and right child, in that order, for {which} "
        f"{total:,} fillers. The same blocks repeat at every position."
    )


def _describe_vectors(binding: Holographic) -> Iterator[str]:
    dim, own = binding.dim, binding.codebook.own
    nodes, grammatical = dim // DIMENSIONS_A_NODE, dim // DIMENSIONS_A_GRAMMATICAL_NODE
    chosen = f" (the default, for {DEFAULT_NODES} nodes)" if dim == dim_for(DEFAULT_NODES) else ""
    holds = f"trees of {nodes:,} nodes, and grammatical ones of {grammatical:,}"
    yield f"HRR vectors of D = {dim:,}{chosen}"
    yield f"clean-up reads {holds if nodes else 'few trees or none at so small a D'}"
    if own:
        yield f"vectors given: {len(own):,}, of {own.length:,} numbers each"


def _top_weights(constraints: Constraints, fillers: Sequence[Filler]) -> Any:
    return among(constraints, list(product(_TOP_POSITIONS, fillers))).weights().W


def _fillers_from_start(constraints: Constraints) -> list[Filler]:
    """A few fillers of each category, breadth first, so that many of them are linked."""
    categories, fillers = [constraints.start], []
    for category in categories:
        for filler in constraints.fillers_of[category][:4]:
            fillers.append(filler)
            needs = dict.fromkeys(constraints.rule(filler).children)
            categories += [need for need in needs if need not in categories]
        if len(fillers) >= _PICTURED_FILLERS:
            break
    return sorted(fillers[:_PICTURED_FILLERS])
