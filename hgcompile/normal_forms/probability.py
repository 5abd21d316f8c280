"""Finds the probabilities of empty trees and of unit chains, which the strict form folds in."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from hgcompile.errors import HgcompileError, option
from hgcompile.grammar.model import Grammar, Rule
from hgcompile.grammar.totals import ROUNDING, DivergenceError, linear_solver, log_totals


def unbounded(kind: str) -> HgcompileError:
    return HgcompileError(
        f"there is no strict normal form, since the probabilities of this grammar's {kind} rules "
        f"leave nothing for the others; use {option('normalize', True)} or "
        f"{option('normal_form', 'flexible')}"
    )


def empty_logs(flexible: Grammar) -> list[float]:
    """Return the logarithm of each symbol's probability of being empty."""
    logs = [math.log(p) if p else -math.inf for p in flexible.probabilities or ()]
    totals = log_totals(flexible.rules, logs, [False] * len(flexible.symbols))
    if math.inf in totals:
        raise unbounded("empty")
    return totals


class UnitChains:
    """Finds where chains of unit rules lead, and with what total probability."""

    def __init__(self, units: Mapping[Rule, float], others: list[float], weighted: bool) -> None:
        """`others` is the total probability of each category's rules that are not unit rules."""
        lost = 1 - np.array(others)
        np.subtract.at(lost, [rule.category for rule in units], list(units.values()))
        # The probability that a chain goes no further than each category.
        self._stopping = others + np.where(lost > ROUNDING, lost, 0)
        self._next: dict[int, list[int]] = defaultdict(list)
        self._index: dict[int, int] = {}
        for category, (child,) in units:
            self._next[category].append(child)
            self._index.setdefault(category, len(self._index))
            self._index.setdefault(child, len(self._index))
        self._solve = None
        if weighted and units:
            rows = [self._index[rule.children[0]] for rule in units]
            columns = [self._index[rule.category] for rule in units]
            try:
                self._solve = linear_solver(
                    len(self._index), rows, columns, [*units.values()]
                ).solve
            except DivergenceError:
                raise unbounded("unit") from None

    def ends(self, category: int) -> Iterable[tuple[int, float]]:
        """List each category that zero or more unit rules lead to, with the chains' probability."""
        ends, seen = [category], {category}
        for end in ends:
            for child in self._next.get(end, ()):
                if child not in seen:
                    seen.add(child)
                    ends.append(child)
        if self._solve is None or category not in self._next:
            return [(end, 1.0) for end in ends]
        origin = np.zeros(len(self._index))
        origin[self._index[category]] = 1
        totals = self._solve(origin)[[self._index[end] for end in ends]]
        if not np.all(totals > -ROUNDING):
            raise unbounded("unit")
        # The chances of stopping must sum to 1. Rescale them, since a cycle that is seldom left
        # magnifies rounding errors.
        if abs((stopped := totals @ self._stopping[ends]) - 1) > ROUNDING / 10 and stopped:
            totals /= stopped
        return zip(ends, np.maximum(totals, 0).tolist(), strict=True)
