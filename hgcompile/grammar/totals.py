"""Finds the total weight of each category's trees (the partition function).

That is the least x with x[A] = the sum of p x[B] x[C] over A's rules, which have at most two
children. If words weigh 1, x is the probability that a tree is finite. If they weigh 0, it is the
probability that the tree is empty.

A critical grammar, such as S -> S S [0.5] | 'a' [0.5], has a double root at 1. An error of 1e-16 in
its equations moves that root by 1e-8, so a total near 1 is found from its deficit, 1 - x.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hgcompile.grammar.graph import RuleGraph, components
from hgcompile.grammar.model import NONE, Rule
from hgcompile.support.arrays import Floats

_NEWTON_STEPS = 200
# The rounding error that a sum of probabilities may have.
ROUNDING = 1e-12
_NEAR_ONE = 0.01
_CONVERGED = 1e-14


class DivergenceError(ArithmeticError):
    """The weights of some cycle of rules have no finite sum."""


def linear_solver(size: int, rows: Any, columns: Any, values: Any, **options: Any) -> Any:
    """Factorise I - M, for the sparse matrix M with these entries, to solve x = Mx + b."""
    from scipy import sparse

    matrix = sparse.csc_array((values, (rows, columns)), shape=(size, size))
    try:
        return sparse.linalg.splu(sparse.eye_array(size, format="csc") - matrix, **options)
    except RuntimeError:
        raise DivergenceError from None


class Equations:
    """The equations for the totals of `size` symbols. A child that is NONE or absent weighs 1."""

    def __init__(self, rules: Sequence[Rule], weights: Sequence[float] | Floats, size: int) -> None:
        # NONE becomes the extra last symbol.
        self._size, self._weights = size + 1, np.array(weights)
        rows = [(category, *children, NONE, NONE)[:3] for category, children in rules]
        self._category, self._left, self._right = np.array(rows).T % self._size

    def lower_bounds(self) -> Iterator[Floats]:
        """Yield rising lower bounds on the totals, by fixed-point iteration from 0.

        This needs no SciPy, but it stalls on a critical grammar.
        """
        totals = np.append(np.zeros(self._size - 1), 1)
        while np.any((shortfall := self._shortfall(totals)) > _CONVERGED * totals):
            totals = totals + shortfall
            yield totals[:-1]

    def least_logs(self, unspent: Floats) -> Floats:
        """Return the logarithms of the least solution, for one strongly connected component.

        `unspent` says how far the weights of each symbol's rules fall short of 1.
        """
        if not unspent.any() and self._ends_surely():
            return np.zeros(len(unspent))
        totals = self._least_solution()
        if np.all(np.abs(1 - totals) < _NEAR_ONE) and np.all(np.isfinite(unspent)):
            return np.log1p(-self._refined_deficit(1 - totals, np.append(unspent, 0))[:-1])
        return np.log(totals[:-1])

    def _ends_surely(self) -> bool:
        """Test whether every total is 1, as Etessami and Yannakakis do.

        That is so if the spectral radius of the Jacobian at 1 is at most 1.
        """
        ones = np.ones(self._size)
        try:
            return bool(np.all(self._solver(ones, self._weights * (1 - ROUNDING)).solve(ones) > 0))
        except DivergenceError:
            return False

    def _least_solution(self) -> Floats:
        """Solve by Newton's method from 0, which gets only half the digits of a double root."""
        totals = np.append(np.zeros(self._size - 1), 1)
        for _ in range(_NEWTON_STEPS):
            shortfall = self._shortfall(totals)
            if np.all(np.abs(shortfall) <= _CONVERGED * totals):
                break
            totals += self._solver(totals, self._weights).solve(shortfall)
        else:
            if not np.all(np.abs(self._shortfall(totals)) < ROUNDING):
                raise DivergenceError
        if not np.all(totals > -ROUNDING):
            raise DivergenceError
        return np.asarray(np.maximum(totals, 0))

    def _refined_deficit(self, deficit: Floats, unspent: Floats) -> Floats:
        """Refine the deficit y = 1 - x by Newton's method.

        The equations are y[A] = unspent[A] + the sum of p (y[B] + x[B] y[C]).
        """
        for _ in range(_NEWTON_STEPS):
            left, right = deficit[self._left], deficit[self._right]
            terms = self._weights * (left + (1 - left) * right)
            shortfall = unspent + (np.bincount(self._category, terms, self._size) - deficit)
            deficit = deficit + (step := self._solver(1 - deficit, self._weights).solve(shortfall))
            if np.all(np.abs(step) < ROUNDING):
                break
        return deficit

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
    """Return the logarithm of each symbol's total, given the `logs` of the rules' weights.

    A total that diverges is infinite. The `given` symbols weigh 1. Only a cycle of rules needs
    equations, and only there can a total underflow.
    """
    weighted = [(rule, log) for rule, log in zip(rules, logs, strict=True) if log > -math.inf]
    derives = RuleGraph([rule for rule, _ in weighted], given).productive()
    sides: dict[int, list[tuple[list[int], float]]] = defaultdict(list)
    for (category, children), log in weighted:
        if derives[category]:
            sides[category].append(([child for child in children if not given[child]], log))
    totals = [0.0 if is_given else -math.inf for is_given in given]

    def has_trees(side: list[int]) -> bool:
        return all(derives[child] for child in side)

    below = {
        a: list({b: 0 for side, _ in own if has_trees(side) for b in side})
        for a, own in sides.items()
    }
    for members, cyclic in components(below):
        number = {member: at for at, member in enumerate(members)}
        inner, terms, unspent = [], [], []
        for member in members:
            pairs = []
            for side, log in sides[member]:
                factors = [totals[child] for child in side if child not in number]
                outer = -math.inf if -math.inf in factors else sum(factors)
                pairs.append((log, outer))
                if outer > -math.inf:
                    terms.append(log + outer)
                    if cyclic:
                        inner.append(Rule(number[member], tuple(number.get(c, NONE) for c in side)))
            unspent.append(_unspent(pairs))
        if cyclic:
            found = _cycle_logs(inner, terms, unspent)
        else:
            found = [math.log1p(-unspent[0]) if abs(unspent[0]) < _NEAR_ONE else log_sum(terms)]
        for member, total in zip(members, found, strict=True):
            totals[member] = total
    return totals


def _unspent(pairs: list[tuple[float, float]]) -> float:
    """Return 1 - the sum of p x, given (log p, log x) for each rule; NaN if one is well above 1.

    Probabilities that sum to 1 but for rounding count as summing to 1, since each level of rules
    can double an error, or take its square root.
    """
    if max(map(max, pairs)) > _NEAR_ONE:
        return math.nan
    lost = 1 - math.fsum(math.exp(log) for log, _ in pairs)
    below = -math.fsum(math.exp(log) * math.expm1(outer) for log, outer in pairs)
    return below if abs(lost) < ROUNDING else lost + below


def log_sum(logs: list[float]) -> float:
    if math.isinf(most := max(logs, default=-math.inf)):
        return most
    return most + math.log(math.fsum(math.exp(log - most) for log in logs))


def _cycle_logs(rules: list[Rule], logs: list[float], unspent: list[float]) -> list[float]:
    if not rules:
        return [-math.inf] * len(unspent)
    with np.errstate(all="ignore"):
        equations = Equations(rules, np.exp(logs), len(unspent))
        try:
            return list(map(float, equations.least_logs(np.array(unspent))))
        except DivergenceError:
            return [math.inf] * len(unspent)
