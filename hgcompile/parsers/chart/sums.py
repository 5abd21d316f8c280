"""Sums weights over a chart's trees, in *wide* floating point that cannot overflow in practice."""

import math
from typing import Any, NamedTuple

import numpy as np

from hgcompile.errors import LimitError
from hgcompile.grammar.model import NONE
from hgcompile.parsers.chart.filling import Chart
from hgcompile.parsers.chart.tables import Tables
from hgcompile.support import limits
from hgcompile.support.arrays import Floats, Integers, Records, record
from hgcompile.support.jit import light_kernel, subkernel

# A wide number is mantissa * 2^(128 exponent). With steps so long, most terms of a sum have the
# same exponent, and whole numbers stay exact as far as they do in a float.
WIDE = record(mantissa=np.float64, exponent=np.int64)
STEP_BITS = 128
_STEP, _HALF_STEP = 2.0**STEP_BITS, 2.0 ** (STEP_BITS // 2)
_LOG_STEP = math.log(_STEP)
# Four steps down, a term is lost in rounding whatever the mantissas are.
_STEPS_DOWN = _STEP ** -np.arange(5.0)
MAX_STEPS = 2.0**36
# Each turn of `pass_on` scales its `source`, and then adds it along its arcs to their targets. A
# turn's arcs run up to the next turn's first.
TURN = record("source", "first_arc", scale=np.float64)
ARC = record("target", mantissa=np.float64, exponent=np.int64)


class WideWeights(NamedTuple):
    """Wide weights for the links and the empty items, and the sums over paths within each cycle.

    For the cycle whose highest rank is r, the matrix in `closures` begins at `closure_starts[r]`.
    If `closures` is empty, the sum over any cycle is infinite.
    """

    links: Records
    empties: Records
    closures: Floats
    closure_starts: Integers


def from_logs(logs: Floats) -> Records:
    wide = np.zeros(len(logs), WIDE)
    steps = np.clip(logs / _LOG_STEP, -MAX_STEPS, MAX_STEPS)
    wide["exponent"] = np.where(np.isfinite(logs), np.round(steps), 0)
    with np.errstate(over="ignore"):
        wide["mantissa"] = np.exp(logs - wide["exponent"] * _LOG_STEP)
    return wide


def to_log(mantissa: float, exponent: int) -> float:
    return math.log(mantissa) + exponent * _LOG_STEP if mantissa else -math.inf


def to_logs(wide: Records) -> Floats:
    with np.errstate(divide="ignore"):
        logs: Floats = np.log(wide["mantissa"]) + wide["exponent"] * _LOG_STEP
    return logs


def total(tables: Tables, chart: Chart, weights: WideWeights) -> tuple[float, int]:
    """Return the total weight of a sentence's trees, as a mantissa and an exponent."""
    inside = np.empty(len(chart.items), WIDE)
    inside[: len(weights.empties)] = weights.empties
    for first, last in chart.stretches():
        add_up(tables, chart, weights, inside, first, last)
    mantissa, exponent = inside[chart.root].item()
    return mantissa, exponent


def add_up(
    tables: Tables, chart: Chart, weights: WideWeights, inside: Records, first: int, last: int
) -> None:
    """Store the total weight of each item's trees in `inside`, for a range of columns."""
    sums = np.empty(len(chart.goals), WIDE)
    _add_up(
        tables.categories, weights.links, weights.closures, weights.closure_starts,
        chart.points, chart.goals, chart.waits, chart.items, inside, sums, first, last,
    )  # fmt: skip


@light_kernel
def _add_up(
    categories: Records,
    weights: Records,
    closures: Floats,
    closure_starts: Integers,
    points: Records,
    goals: Records,
    waits: Records,
    items: Integers,
    inside: Records,
    sums: Records,
    first: int,
    last: int,
) -> None:
    """inside(item) = 1 for a word, else the sum over its edges of weight * sibling * child."""
    for end in range(first, last):
        column = range(points[end].first_item, points[end + 1].first_item)
        for item in column:
            sums[items[item]].mantissa = categories[goals[items[item]].category].is_word
            sums[items[item]].exponent = inside[item].mantissa = inside[item].exponent = 0
        for item in column:
            goal, child = items[item], inside[item]
            rank = goals[goal].category
            size = categories[rank].cycle_size
            if not size:
                child.mantissa, child.exponent = sums[goal].mantissa, sums[goal].exponent
            elif not len(closures):
                child.mantissa = math.inf
            elif categories[rank].cycle_place == 0:
                _close(closures[closure_starts[rank] :], size, inside, item, sums, goal)
            _normalise(child)
            mantissa, exponent = child.mantissa, child.exponent
            for wait in waits[goals[goal].first_wait : goals[goal + 1].first_wait]:
                weight, sibling = weights[wait.link], inside[wait.sibling]
                _add(
                    sums[wait.parent],
                    weight.mantissa * sibling.mantissa * mantissa,
                    weight.exponent + sibling.exponent + exponent,
                )


@light_kernel
def add_needs(
    weights: Records,
    goals: Records,
    corners: Records,
    column: Integers,
    inside: Records,
    forward: Records,
    needs: Records,
) -> None:
    """need(C) = the sum over a column's items B and corners A -> B C of forward(A) * p * inside(B).

    `inside` holds this column's items alone, and `forward` the goals.
    """
    for item, goal in enumerate(column):
        child = inside[item]
        for corner in corners[goals[goal].first_corner : goals[goal + 1].first_corner]:
            weight, parent = weights[corner.link], forward[corner.parent]
            _add(
                needs[corner.need],
                weight.mantissa * parent.mantissa * child.mantissa,
                weight.exponent + parent.exponent + child.exponent,
            )


@light_kernel
def pass_on(turns: Records, arcs: Records, values: Records) -> None:
    """Turn by turn: value(source) *= scale, and then value(target) += weight * value(source)."""
    for turn in range(len(turns) - 1):
        source = values[turns[turn].source]
        if source.mantissa:
            source.mantissa *= turns[turn].scale
            _normalise(source)
            mantissa, exponent = source.mantissa, source.exponent
            for arc in arcs[turns[turn].first_arc : turns[turn + 1].first_arc]:
                _add(values[arc.target], arc.mantissa * mantissa, arc.exponent + exponent)


@subkernel
def _normalise(wide: Any) -> None:
    while _HALF_STEP < wide.mantissa < math.inf:
        wide.mantissa, wide.exponent = wide.mantissa / _STEP, wide.exponent + 1
    while 0 < wide.mantissa < 1 / _HALF_STEP:
        wide.mantissa, wide.exponent = wide.mantissa * _STEP, wide.exponent - 1


@subkernel
def _close(
    closure: Floats, size: int, inside: Records, first_item: int, sums: Records, first_goal: int
) -> None:
    """inside(A) = the sum over a cycle's members B of closure[A, B] * (B's edges from outside)."""
    for parent in range(size):
        for child in range(size):
            entering = sums[first_goal - child]
            mantissa = closure[parent * size + child] * entering.mantissa
            _add(inside[first_item + parent], mantissa, entering.exponent)


@subkernel
def _add(wide: Any, mantissa: float, exponent: int) -> None:
    # This also skips 0 * infinity: trees of probability 0 add nothing, however many they are.
    if not mantissa > 0:
        return
    if exponent == wide.exponent:
        wide.mantissa += mantissa
    elif exponent < wide.exponent and wide.mantissa:
        wide.mantissa += mantissa * _STEPS_DOWN[min(wide.exponent - exponent, 4)]
    else:
        scale = _STEPS_DOWN[min(abs(exponent - wide.exponent), 4)]
        wide.mantissa, wide.exponent = mantissa + wide.mantissa * scale, exponent


def probability_weights(tables: Tables) -> WideWeights:
    logs = -tables.constraints.cost
    return wide_weights(tables, logs[tables.links["filler"]], tables.empties.log_weights(logs))


def wide_weights(tables: Tables, link_logs: Floats, empty_logs: Floats) -> WideWeights:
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
    """Return U, where U[A, B] is the weight of the unit links from B to A within one cycle.

    The members are in the order that they have in a column.
    """
    size, first_link = int(tables.categories["cycle_size"][top]), tables.categories["first_link"]
    if size > limits.CYCLE_CATEGORIES:
        raise LimitError(
            f"{size:,} categories form one cycle of unary rules; the limit for summing "
            f"probabilities is {limits.CYCLE_CATEGORIES:,}"
        )
    numbers = np.arange(first_link[top - size + 1], first_link[top + 1])
    parents, children = top - tables.links["parent"][numbers], top - tables.links["child"][numbers]
    inner = (parents >= 0) & (parents < size)
    matrix = np.zeros((size, size))
    np.add.at(matrix, (parents[inner], children[inner]), unit_weights[numbers[inner]])
    return matrix


def _closure(matrix: Floats) -> Floats:
    """Return I + U + U^2 + ..., which is infinite if the cycle's rules take all the probability."""
    diverging = np.full_like(matrix, np.inf)
    if not np.isfinite(matrix).all():
        return diverging
    try:
        closure = np.linalg.inv(np.eye(len(matrix)) - matrix)
    except np.linalg.LinAlgError:
        return diverging
    return np.maximum(closure, 0) if np.all(closure > -1e-9) else diverging
