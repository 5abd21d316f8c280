"""The total weight of each category's trees: the least x with x[A] = sum of p x[B] x[C].

The sum is over A's rules, which have at most two children. Where words weigh 1, x is the
probability that a tree ends; where they weigh 0, the probability that it is empty.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hgcompile.grammar.graph import RuleGraph, components
from hgcompile.grammar.model import NONE, Rule
from hgcompile.support.arrays import Floats

_NEWTON_STEPS = 200
# What a sum of probabilities may be off by, for being a sum of floats.
_ROUNDING = 1e-12
_NEARLY = 0.01


class DivergenceError(ArithmeticError):
    """The weights of some cycle of rules have no finite sum."""


def linear_solver(size: int, rows: Any, columns: Any, values: Any, **options: Any) -> Any:
    """SuperLU's factors of I - M, for the matrix M with these entries. They solve x = Mx + b."""
    from scipy import sparse

    matrix = sparse.csc_array((values, (rows, columns)), shape=(size, size))
    try:
        return sparse.linalg.splu(sparse.eye_array(size, format="csc") - matrix, **options)
    except RuntimeError:
        raise DivergenceError from None


class Equations:
    """One for each of `size` symbols. A child that is NONE or absent weighs 1."""

    def __init__(self, rules: Sequence[Rule], weights: Sequence[float] | Floats, size: int) -> None:
        # NONE becomes the extra last symbol.
        self._size, self._weights = size + 1, np.array(weights)
        rows = [(category, *children, NONE, NONE)[:3] for category, children in rules]
        self._category, self._left, self._right = np.array(rows).T % self._size

    def least_solution(
        self,
        tolerance: float,
        sweeps: int = 0,
        is_enough: Callable[[Floats], bool] = lambda _: False,
    ) -> Floats:
        """Rise from 0 by Newton's method, until each equation holds to this relative `tolerance`.

        The first `sweeps` steps leave out the slopes. They need no SciPy, and soon give a lower
        bound that `is_enough` for some callers, but they stall on near-critical grammars.
        """
        totals = np.zeros(self._size)
        totals[-1] = 1
        for step in range(sweeps + _NEWTON_STEPS):
            shortfall = self._shortfall(totals)
            if is_enough(totals) or np.all(np.abs(shortfall) <= tolerance * totals):
                break
            if step >= sweeps:
                # What the sweeps left at 0 may have no tree, and then a slope of 1.
                weights = self._weights * (totals[self._category] > 0) if sweeps else self._weights
                shortfall = self._solver(totals, weights).solve(shortfall)
            totals += shortfall
        else:
            if not np.all(np.abs(self._shortfall(totals)) < _ROUNDING):
                raise DivergenceError
        if not np.all(totals > -_ROUNDING):
            raise DivergenceError
        return np.maximum(totals[:-1], 0)

    def are_all_one(self) -> bool:
        """For one strong component: 1 solves it, and its slopes there do not multiply a change.

        That is Etessami and Yannakakis's test. It settles the critical grammars, such as
        S -> S S [0.5] | 'a' [0.5], on which Newton's method gets only half the digits.
        """
        ones = np.ones(self._size)
        if not np.all(np.abs(self._shortfall(ones)) < _ROUNDING):
            return False
        try:
            return bool(np.all(self._solver(ones, self._weights * (1 - _ROUNDING)).solve(ones) > 0))
        except DivergenceError:
            return False

    def polished(self, solution: Floats) -> Floats:
        """Near a critical grammar the totals are nearly 1, and their digits are in what they lack.

        So Newton's method goes on with y = 1 - x, for which y[A] = sum of p (y[B] + x[B] y[C]).
        """
        unspent = -self._shortfall(np.ones(self._size))
        unspent[np.abs(unspent) < _ROUNDING] = 0
        lack = np.append(1 - solution, 0)
        for _ in range(_NEWTON_STEPS if np.all(np.abs(lack) < _NEARLY) else 0):
            left, right = lack[self._left], lack[self._right]
            terms = self._weights * (left + (1 - left) * right)
            shortfall = unspent + np.bincount(self._category, terms, self._size) - lack
            lack += (step := self._solver(1 - lack, self._weights).solve(shortfall))
            solution = 1 - lack[:-1]
            if np.all(np.abs(step) < _ROUNDING):
                break
        return solution

    def _shortfall(self, totals: Floats) -> Floats:
        products = self._weights * totals[self._left] * totals[self._right]
        shortfall: Floats = np.bincount(self._category, products, self._size) - totals
        shortfall[-1] = 0
        return shortfall

    def _solver(self, totals: Floats, weights: Floats) -> Any:
        slopes = np.concatenate([weights * totals[self._right], weights * totals[self._left]])
        columns = np.concatenate([self._left, self._right])
        return linear_solver(self._size, np.tile(self._category, 2), columns, slopes)


def log_totals(rules: Sequence[Rule], logs: Sequence[float], given: Sequence[bool]) -> list[float]:
    """The logarithms of the totals, from those of the rules' weights; infinite if they diverge.

    The `given` symbols weigh 1. Only a cycle of rules needs equations, and only there can a total
    underflow.
    """
    weighted = [(rule, log) for rule, log in zip(rules, logs, strict=True) if log > -math.inf]
    derives = RuleGraph([rule for rule, _ in weighted], given).productive()
    sides: dict[int, list[tuple[list[int], float]]] = defaultdict(list)
    for (category, children), log in weighted:
        if all(derives[child] for child in children):
            sides[category].append(([child for child in children if not given[child]], log))
    totals = [0.0 if is_given else -math.inf for is_given in given]
    below = {a: list({b: 0 for side, _ in own for b in side}) for a, own in sides.items()}
    for members, cyclic in components(below):
        number = {member: at for at, member in enumerate(members)}
        inner, terms = [], []
        for member in members:
            for side, log in sides[member]:
                factors = [log, *(totals[child] for child in side if child not in number)]
                terms.append(-math.inf if -math.inf in factors else sum(factors))
                if cyclic:
                    inner.append(Rule(number[member], tuple(number.get(c, NONE) for c in side)))
        found = _of_cycle(inner, terms, len(members)) if cyclic else [_log_sum(terms)]
        for member, total in zip(members, found, strict=True):
            # Each level of rules can double a rounding error.
            totals[member] = 0.0 if abs(total) < _ROUNDING else total
    return totals


def _log_sum(logs: list[float]) -> float:
    if math.isinf(most := max(logs)):
        return most
    return most + math.log(math.fsum(math.exp(log - most) for log in logs))


def _of_cycle(rules: list[Rule], logs: list[float], size: int) -> list[float]:
    with np.errstate(all="ignore"):
        equations = Equations(rules, np.exp(logs), size)
        if equations.are_all_one():
            return [0.0] * size
        try:
            solution = equations.polished(equations.least_solution(tolerance=1e-14))
            return list(map(float, np.log(solution)))
        except DivergenceError:
            return [math.inf] * size
