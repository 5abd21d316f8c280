"""The probabilities that the strict normal form folds in: of empty trees and of unit chains."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from hgcompile.errors import HgcompileError
from hgcompile.grammar.model import NONE, Grammar, Rule

_NEWTON_STEPS = 200


def unbounded(kind: str) -> HgcompileError:
    return HgcompileError(
        f"there is no strict normal form, since the probabilities of this grammar's {kind} rules "
        "leave nothing for the others; use --normalize or --normal-form flexible"
    )


def _solver(size: int, rows: Any, columns: Any, values: Any, kind: str) -> Any:
    """A function from b to the x with x = Mx + b, for the matrix M with these entries."""
    from scipy import sparse

    matrix = sparse.csc_array((values, (rows, columns)), shape=(size, size))
    try:
        return sparse.linalg.splu(sparse.eye_array(size, format="csc") - matrix).solve
    except RuntimeError:
        raise unbounded(kind) from None


def empty_probabilities(flexible: Grammar, nullable: list[bool]) -> list[float]:
    """The least e with e[A] = sum over A's rules of p * prod(e[child]).

    Newton's method, since plain iteration stalls on near-critical grammars.
    """
    weighted = zip(flexible.rules, flexible.probabilities or (), strict=True)
    rules = [(r, p) for r, p in weighted if p and all(nullable[child] for child in r.children)]
    size = len(nullable) + 1
    if not rules:
        return [0.0] * (size - 1)
    probability = np.array([p for _, p in rules])
    # An absent child is the extra last symbol, which is always empty.
    table = np.array([(r.category, *r.children, NONE, NONE)[:3] for r, _ in rules]) % size
    category, left, right = table.T
    empty = np.zeros(size)
    empty[-1] = 1
    for _ in range(_NEWTON_STEPS):
        shortfall = np.bincount(category, probability * empty[left] * empty[right], size) - empty
        shortfall[-1] = 0
        if np.all(np.abs(shortfall) <= 1e-15 * empty):
            break
        slopes = np.concatenate([probability * empty[right], probability * empty[left]])
        columns = np.concatenate([left, right])
        empty += _solver(size, np.tile(category, 2), columns, slopes, "empty")(shortfall)
    if not np.all((np.abs(shortfall) < 1e-12) & (empty > -1e-12)):
        raise unbounded("empty")
    return [max(0.0, value) for value in empty[:-1].tolist()]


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
            self._solve = _solver(len(self._index), rows, columns, list(units.values()), "unit")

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
