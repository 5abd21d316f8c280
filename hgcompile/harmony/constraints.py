"""The three matrices that hold a grammar's Hale-Smolensky constraints."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import NONE, Grammar, Kind, Rule, Symbol, show_symbol
from hgcompile.normal_forms.flexible import Transform
from hgcompile.normal_forms.strengths import UNKNOWN_NAME, symbol_strengths
from hgcompile.support.arrays import Flags, Floats, Integers

Filler = int

UNKNOWN: Filler = 0
UNKNOWN_SYMBOL = Symbol(Kind.UNKNOWN, UNKNOWN_NAME)


@dataclass(frozen=True, eq=False, repr=False)
class Constraints:
    """`Is`, `NeedL` and `NeedR`: 0/1 matrices of categories (`symbols`) by fillers.

    Words and helpers count as categories here, since a filler can be one or need one.
    A column has at most one entry, so each matrix is kept as the row of that entry, or NONE.
    The fillers are UNKNOWN, the words and the normal form's rules. `cost` is -ln p, and all zero
    unless the grammar is `weighted`. `strength` is what a mismatch of each category weighs, and
    `penalty` what each filler adds to the energy by being there; by default they are 1 and 0.
    """

    symbols: tuple[Symbol, ...]
    category: Integers
    need_left: Integers
    need_right: Integers
    cost: Floats
    start: int
    weighted: bool
    strength: Floats = field(default_factory=lambda: np.zeros(0))
    penalty: Floats = field(default_factory=lambda: np.zeros(0))
    labels: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if not self.strength.size:
            object.__setattr__(self, "strength", np.ones(len(self.symbols)))
        if not self.penalty.size:
            object.__setattr__(self, "penalty", np.zeros(self.filler_count))
        for array in (*self.rows, self.cost, self.strength, self.penalty):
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
        """For each category, the fillers that a grammatical tree can have."""
        return self._by_category(np.flatnonzero(self.hard).tolist())

    @cached_property
    def all_fillers_of(self) -> list[list[Filler]]:
        return self.fillers_of if self.hard.all() else self._by_category(range(self.filler_count))

    def _by_category(self, fillers: Iterable[Filler]) -> list[list[Filler]]:
        table: list[list[Filler]] = [[] for _ in self.symbols]
        categories = self.category.tolist()
        for filler in fillers:
            table[categories[filler]].append(filler)
        return table

    @cached_property
    def hard(self) -> Flags:
        """The fillers that have no penalty, and need nothing that only a penalty can supply."""
        free: Flags = self.penalty == 0
        if free.all():
            return free

        def productive(fillers: Iterable[Filler]) -> Flags:
            graph = RuleGraph(list(map(self.rule, fillers)), [False] * len(self.symbols))
            return np.append(graph.productive(), True)

        sound = productive(np.flatnonzero(free).tolist()) | ~productive(range(self.filler_count))
        return free & sound[self.need_left] & sound[self.need_right]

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
    def least_strength(self) -> float:
        """The least energy that an ungrammatical structure can have."""
        return float(self.penalty[self.penalty > 0].min(initial=self.strength.min()))

    @cached_property
    def greatest_strength(self) -> float:
        return float(max(self.strength.max(), self.penalty.max()))

    @cached_property
    def counts_violations(self) -> bool:
        """Whether every violation weighs 1."""
        return not self.strength_tensors()

    def strength_tensors(self) -> dict[str, Floats]:
        """`strength` and `penalty`, by the names that files give them, if they are not 1 and 0."""
        plain = {"strength": (self.strength == 1).all(), "penalty": not self.penalty.any()}
        return {name: getattr(self, name) for name, is_plain in plain.items() if not is_plain}

    @property
    def constant(self) -> float:
        """The energy of the empty structure, which lacks the start."""
        return float(self.strength[self.start])

    @cached_property
    def digest(self) -> bytes:
        """A hash that two sets of constraints share exactly if their fillers are the same."""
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
        """The rule that a filler stands for. A word's rule has no children."""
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
        """Each filler's name.

        Fillers that are and need the same are numbered from the second on.
        """
        show, seen, names = self.category_names.__getitem__, Counter[tuple[int, ...]](), []
        for filler, column in enumerate(self.columns):
            seen[column] += 1
            twin = f" ({seen[column]})" if seen[column] > 1 else ""
            names.append(self.show_filler(filler, show) + twin)
        return names

    @cached_property
    def shown_symbols(self) -> tuple[Symbol, ...]:
        """The symbols, with the labels that trees show in place of their names."""
        labelled = zip(self.symbols, self.labels or (), strict=False)
        shown = tuple(symbol._replace(name=label) for symbol, label in labelled)
        return shown + self.symbols[len(shown) :]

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


def constraints_of(transform: Transform) -> Constraints:
    """The constraints of a grammar's normal form, with the strengths that the grammar was given."""
    given = symbol_strengths(transform) if transform.source.strengths else ()
    return to_constraints(transform.grammar, [strength.value for strength in given])


def to_constraints(normal: Grammar, strength: Sequence[float] = ()) -> Constraints:
    """Make one filler of each word and each rule of a grammar in normal form."""
    leaves = [len(normal.symbols)] + [n for n, is_word in enumerate(normal.is_word) if is_word]

    def column(of_leaves: list[int], of_rules: Iterable[int]) -> Integers:
        return np.array([*of_leaves, *of_rules], np.int32)

    no_needs, rules = [NONE] * len(leaves), normal.all_rules
    cost, penalty = np.zeros((2, len(leaves) + len(rules)))
    first_soft = len(leaves) + len(normal.rules)
    penalty[first_soft:] = list(map(normal.penalty, range(len(normal.rules), len(rules))))
    if normal.probabilities is not None:
        # math.log, since NumPy's last digit depends on the processor's vector instructions.
        costs = [0.0 - math.log(p) if p else math.inf for p in normal.probabilities]
        cost[len(leaves) : first_soft] = costs
        cost[penalty > 0] = math.inf
    return Constraints(
        symbols=(*normal.symbols, UNKNOWN_SYMBOL),
        category=column(leaves, (category for category, _ in rules)),
        need_left=column(no_needs, (c[0] if c else NONE for _, c in rules)),
        need_right=column(no_needs, (c[1] if len(c) > 1 else NONE for _, c in rules)),
        cost=cost,
        start=normal.start,
        weighted=normal.probabilities is not None,
        strength=np.array(strength, float),
        penalty=penalty,
        labels=normal.labels,
    )
