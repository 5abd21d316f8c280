"""The three matrices that hold a grammar's Hale-Smolensky constraints."""

import hashlib
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hgcompile.grammar.model import NONE, Grammar, Kind, Rule, Symbol, show_symbol
from hgcompile.support.arrays import Floats, Integers

Filler = int

UNKNOWN: Filler = 0
UNKNOWN_SYMBOL = Symbol(Kind.UNKNOWN, "<unknown>")


@dataclass(frozen=True, eq=False, repr=False)
class Constraints:
    """`Is`, `NeedL` and `NeedR`: 0/1 matrices of categories (`symbols`) by fillers.

    A column has at most one entry, so each matrix is kept as the row of that entry, or NONE.
    The fillers are UNKNOWN, the words and the normal form's rules. `cost` is -ln p, and all zero
    unless the grammar is `weighted`.
    """

    symbols: tuple[Symbol, ...]
    category: Integers
    need_left: Integers
    need_right: Integers
    cost: Floats
    start: int
    weighted: bool

    def __post_init__(self) -> None:
        for array in (*self.rows, self.cost):
            array.flags.writeable = False

    @property
    def filler_count(self) -> int:
        return len(self.category)

    @property
    def first_rule(self) -> Filler:
        return min(1 + len(self.words), self.filler_count)

    @property
    def rows(self) -> tuple[Integers, Integers, Integers]:
        return self.category, self.need_left, self.need_right

    @cached_property
    def columns(self) -> list[tuple[int, int, int]]:
        """What each filler is, needs on the left and needs on the right."""
        return list(zip(*(array.tolist() for array in self.rows), strict=True))

    @cached_property
    def fillers_of(self) -> list[list[Filler]]:
        """Each category's fillers."""
        table: list[list[Filler]] = [[] for _ in self.symbols]
        for filler, category in enumerate(self.category.tolist()):
            table[category].append(filler)
        return table

    @cached_property
    def words(self) -> dict[str, int]:
        """Each word's category."""
        return {s.name: number for number, s in enumerate(self.symbols) if s.kind is Kind.WORD}

    @cached_property
    def matrices(self) -> tuple[Any, Any, Any]:
        """`Is`, `NeedL` and `NeedR` as SciPy sparse arrays."""
        from scipy import sparse

        def matrix(rows: Integers) -> Any:
            fillers = np.flatnonzero(rows != NONE).astype(np.int32)
            entries = (np.ones(len(fillers)), (rows[fillers], fillers))
            return sparse.csr_array(entries, shape=(len(self.symbols), self.filler_count))

        return matrix(self.category), matrix(self.need_left), matrix(self.need_right)

    @cached_property
    def strength(self) -> Floats:
        """What a mismatch of each category weighs."""
        return np.ones(len(self.symbols))

    @cached_property
    def penalty(self) -> Floats:
        """What each filler adds to the energy by being there."""
        return np.zeros(self.filler_count)

    @cached_property
    def digest(self) -> bytes:
        """The same for two sets of constraints exactly if their fillers are."""
        tables = [repr(self.symbols).encode(), *(rows.tobytes() for rows in self.rows)]
        return hashlib.sha256(b"".join(tables)).digest()

    def factors(self) -> dict[str, NDArray[Any]]:
        """The three matrices and the start, by the names that files give them."""
        return {
            "is": self.category,
            "need_left": self.need_left,
            "need_right": self.need_right,
            "start": np.array([self.start], np.int32),
        }

    def rule(self, filler: Filler) -> Rule:
        """What a filler is and needs. A word needs nothing."""
        category, left, right = self.columns[filler]
        return Rule(category, _present(left, right))

    def needs(self, position: int, filler: Filler) -> list[tuple[int, int]]:
        """The positions beneath a constituent at which it needs a category, and that category."""
        below = enumerate(self.columns[filler][1:], 2 * position)
        return [(child, need) for child, need in below if need != NONE]

    @cached_property
    def category_names(self) -> list[str]:
        return list(map(self.show_category, range(len(self.symbols))))

    @cached_property
    def filler_names(self) -> list[str]:
        names = self.category_names
        return [self.show_filler(filler, names.__getitem__) for filler in range(self.filler_count)]

    def show_category(self, category: int) -> str:
        return show_symbol(self.symbols, category)

    def show_filler(self, filler: Filler, show: Callable[[int], str] | None = None) -> str:
        (category, left, right), show = self.columns[filler], show or self.show_category
        if self.symbols[category].kind in (Kind.WORD, Kind.UNKNOWN):
            return show(category)
        return f"{show(category)} -> {' '.join(map(show, _present(left, right))) or 'ε'}"


def _present(left: int, right: int) -> tuple[int, ...]:
    if left == NONE:
        return () if right == NONE else (right,)
    return (left,) if right == NONE else (left, right)


def to_constraints(normal: Grammar) -> Constraints:
    """Make one filler of each word and each rule of a grammar in normal form."""
    leaves = [len(normal.symbols)] + [n for n, is_word in enumerate(normal.is_word) if is_word]

    def column(of_leaves: list[int], of_rules: Iterable[int]) -> Integers:
        return np.array([*of_leaves, *of_rules], np.int32)

    no_needs = [NONE] * len(leaves)
    cost = np.zeros(len(leaves) + len(normal.rules))
    if normal.probabilities:
        # math.log, since NumPy's last digit depends on the processor's vector instructions.
        cost[len(leaves) :] = [0.0 - math.log(p) if p else math.inf for p in normal.probabilities]
    return Constraints(
        symbols=(*normal.symbols, UNKNOWN_SYMBOL),
        category=column(leaves, (category for category, _ in normal.rules)),
        need_left=column(no_needs, (c[0] if c else NONE for _, c in normal.rules)),
        need_right=column(no_needs, (c[1] if len(c) > 1 else NONE for _, c in normal.rules)),
        cost=cost,
        start=normal.start,
        weighted=normal.probabilities is not None,
    )
