"""The energy of a root and its two children as an exact polynomial, for small grammars."""

from itertools import product
from typing import Any

import sympy

from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import down_to, explicit_weights
from hgcompile.harmony.structure import position_count, show_position

MAX_FILLERS = 100


def _activations(constraints: Constraints) -> list[Any]:
    units = product(range(1, position_count(1) + 1), range(constraints.filler_count))
    return [sympy.Symbol(f"x_{filler}^{show_position(position)}") for position, filler in units]


def _times(matrix: Any, vector: list[Any]) -> list[Any]:
    terms: list[list[Any]] = [[] for _ in range(matrix.shape[0])]
    entries = matrix.tocoo()
    for row, column, weight in zip(entries.row, entries.col, entries.data, strict=True):
        terms[row].append(_number(weight) * vector[column])
    return [sympy.Add(*row) for row in terms]


def mismatch_terms(constraints: Constraints) -> list[Any]:
    """The linear forms whose squares add up to the energy."""
    matrix, target = down_to(constraints, 1).squares()
    forms = zip(_times(matrix, _activations(constraints)), map(_number, target), strict=True)
    return [form - needed for form, needed in forms if form != needed]


def pairwise_form(constraints: Constraints) -> Any:
    """constant - bias.x - x.W.x, from the explicit weights."""
    weights, x = explicit_weights(constraints, 1), _activations(constraints)
    inputs = zip(x, map(_number, weights.bias), _times(weights.W, x), strict=True)
    harmony = sympy.Add(*(unit * (bias + incoming) for unit, bias, incoming in inputs))
    return sympy.expand(_number(weights.constant) - harmony)


def forms_agree(constraints: Constraints) -> bool:
    squares = sympy.Add(*(sympy.expand(term**2) for term in mismatch_terms(constraints)))
    difference = (squares - pairwise_form(constraints)).as_coefficients_dict()
    return all(abs(coefficient) < 1e-9 for coefficient in difference.values())


def _number(value: float) -> float:
    return int(value) if value == int(value) else float(value)
