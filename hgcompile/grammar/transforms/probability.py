"""The probabilities that the strict normal form folds in: of empty trees and of unit chains."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from hgcompile.errors import HgcompileError
from hgcompile.grammar.model import Grammar, Rule
from hgcompile.grammar.totals import DivergenceError, Equations, linear_solver


def unbounded(kind: str) -> HgcompileError:
    return HgcompileError(
        f"there is no strict normal form, since the probabilities of this grammar's {kind} rules "
        "leave nothing for the others; use --normalize or --normal-form flexible"
    )


def empty_probabilities(flexible: Grammar, nullable: list[bool]) -> list[float]:
    weighted = zip(flexible.rules, flexible.probabilities or (), strict=True)
    kept = [(r, p) for r, p in weighted if p and all(nullable[child] for child in r.children)]
    if not kept:
        return [0.0] * len(nullable)
    rules, probabilities = zip(*kept, strict=True)
    try:
        empty = Equations(rules, probabilities, len(nullable)).least_solution(tolerance=1e-15)
    except DivergenceError:
        raise unbounded("empty") from None
    return list(map(float, empty))


class UnitChains:
    """Where chains of unit rules lead, and with what total probability."""

    def __init__(self, units: Mapping[Rule, float], weighted: bool) -> None:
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
        """Each category that zero or more unit rules lead to, with the chains' probability."""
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
        if not np.all(totals > -1e-12):
            raise unbounded("unit")
        return zip(ends, np.maximum(totals, 0).tolist(), strict=True)
