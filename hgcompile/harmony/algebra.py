"""The energy of a root and its two children as an exact polynomial, for small grammars."""

from typing import Any

import sympy

from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.structure import position_count, show_position
from hgcompile.harmony.weights import explicit_weights

MOST_FILLERS = 100
_POSITIONS = range(1, position_count(1) + 1)


def _activations(constraints: Constraints) -> dict[int, list[Any]]:
    fillers = range(constraints.filler_count)
    return {p: [sympy.Symbol(f"x_{f}^{show_position(p)}") for f in fillers] for p in _POSITIONS}


def _times(matrix: Any, vector: list[Any]) -> list[Any]:
    terms: list[list[Any]] = [[] for _ in range(matrix.shape[0])]
    entries = matrix.tocoo()
    for row, column, weight in zip(entries.row, entries.col, entries.data, strict=True):
        terms[row].append(int(weight) * vector[column])
    return [sympy.Add(*row) for row in terms]


def mismatch_terms(constraints: Constraints) -> list[Any]:
    """The linear forms whose squares add up to the energy."""
    supplies, *needs = constraints.matrices
    x, categories = _activations(constraints), range(len(constraints.symbols))
    needed = {1: [int(category == constraints.start) for category in categories]}
    needed |= {2 * p + side: _times(needs[side], x[p]) for p in _POSITIONS for side in (0, 1)}
    terms = []
    for position, amounts in needed.items():
        supplied = _times(supplies, x[position]) if position in x else [0] * len(amounts)
        terms += [have - need for have, need in zip(supplied, amounts, strict=True)]
    return [sympy.sympify(term) for term in terms if term != 0]


def pairwise_form(constraints: Constraints) -> Any:
    """constant - bias.x - x.W.x, from the explicit weights."""
    weights = explicit_weights(constraints, 1)
    x = [unit for units in _activations(constraints).values() for unit in units]
    inputs = zip(x, weights.bias, _times(weights.W, x), strict=True)
    harmony = sympy.Add(*(unit * (int(bias) + incoming) for unit, bias, incoming in inputs))
    return sympy.expand(int(weights.constant) - harmony)


def forms_agree(constraints: Constraints) -> bool:
    squares = sympy.Add(*(sympy.expand(term**2) for term in mismatch_terms(constraints)))
    return bool(squares - pairwise_form(constraints) == 0)
