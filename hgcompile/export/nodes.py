"""Exports give a tree as rows of nodes, each with its filler and its children's rows, or -1."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hgcompile.errors import LimitError
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.structure import ROOT, Constituents
from hgcompile.support import limits
from hgcompile.support.arrays import Arrays, Floats


def end_to_end(structures: Sequence[Constituents]) -> Arrays:
    """Puts all the trees' nodes into one table, and gives the `root` row of each tree."""
    tables = list(map(_node_table, structures))
    roots = np.cumsum([0, *map(len, tables)])[:-1]
    for table, root in zip(tables, roots, strict=True):
        table[:, 1:] += root * (table[:, 1:] != NONE)
    filler, left, right = np.vstack([np.zeros((0, 3), np.int64), *tables]).T
    return {"filler": filler, "left": left, "right": right, "root": roots}


def model_inputs(
    structures: Sequence[Constituents], constraints: Constraints, soft: bool = False
) -> Arrays:
    """Pads the trees to shape (trees, nodes), root first; if `soft`, with one-hot fillers."""
    tables = list(map(_node_table, structures))
    batch = np.full((3, len(tables), max(map(len, tables), default=1)), NONE, np.int64)
    for row, table in enumerate(tables):
        batch[:, row, : len(table)] = table.T
    filler, left, right = batch
    if not soft:
        return {"filler": filler, "left": left, "right": right}
    activations = state_table(*filler.shape, constraints.filler_count)
    activations[filler != NONE, filler[filler != NONE]] = 1
    return {"activations": activations, "left": left, "right": right}


def state_table(*shape: int) -> Floats:
    """Makes a table of zeros for states, unless it would be past the limit."""
    if math.prod(shape) > limits.ARRAY_NUMBERS:
        raise LimitError(
            f"these trees' states have {math.prod(shape):,} numbers, where the limit is "
            f"{limits.ARRAY_NUMBERS:,}; take them in parts"
        )
    return np.zeros(shape)


def _node_table(structure: Constituents) -> NDArray[np.int64]:
    constituents = sorted(structure) or [(ROOT, NONE)]
    rows = {position: row for row, (position, _) in enumerate(constituents)}
    nodes = [(f, rows.get(2 * p, NONE), rows.get(2 * p + 1, NONE)) for p, f in constituents]
    return np.array(nodes, np.int64)
