"""The weights under which the sum over a sentence's trees is its probability."""

import numpy as np

from hgcompile.errors import LimitError
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Floats
from hgcompile.parsing.chart.sums import WideWeights, from_logs
from hgcompile.parsing.chart.tables import Tables
from hgcompile.support import limits


def probability_weights(tables: Tables) -> WideWeights:
    link_logs = -tables.constraints.cost[tables.links["filler"]]
    empty_logs = np.array(tables.empties.log_probabilities)
    with np.errstate(all="ignore"):
        unit_weights = np.exp(link_logs + empty_logs[tables.links["sibling"]])
    unit_weights[np.isnan(unit_weights) | (tables.links["need"] != NONE)] = 0
    categories = tables.categories
    tops = np.flatnonzero((categories["cycle_size"] > 0) & (categories["cycle_place"] == 0))
    closures = [_closure(_cycle_matrix(tables, unit_weights, top)).ravel() for top in tops.tolist()]
    sizes = np.array(list(map(len, closures)), np.int32)
    starts = np.zeros(len(categories), np.int32)
    starts[tops] = np.cumsum(sizes) - sizes
    return WideWeights(
        from_logs(link_logs), from_logs(empty_logs), np.concatenate([[], *closures]), starts
    )


def _cycle_matrix(tables: Tables, unit_weights: Floats, top: int) -> Floats:
    """U[A, B], the weight of the unit links from B to A, with members in the order of a column."""
    size, first_link = int(tables.categories["cycle_size"][top]), tables.categories["first_link"]
    if size > limits.CYCLE_CATEGORIES:
        raise LimitError(
            f"{size:,} categories form one cycle of unit rules; the limit for summing "
            f"probabilities is {limits.CYCLE_CATEGORIES:,}"
        )
    numbers = np.arange(first_link[top - size + 1], first_link[top + 1])
    parents, children = top - tables.links["parent"][numbers], top - tables.links["child"][numbers]
    inner = (parents >= 0) & (parents < size)
    matrix = np.zeros((size, size))
    np.add.at(matrix, (parents[inner], children[inner]), unit_weights[numbers[inner]])
    return matrix


def _closure(matrix: Floats) -> Floats:
    """I + U + U^2 + ..., which diverges if the cycle's own rules take all the probability."""
    diverging = np.full_like(matrix, np.inf)
    if not np.isfinite(matrix).all():
        return diverging
    try:
        closure = np.linalg.inv(np.eye(len(matrix)) - matrix)
    except np.linalg.LinAlgError:
        return diverging
    return np.maximum(closure, 0) if np.all(closure > -1e-9) else diverging
