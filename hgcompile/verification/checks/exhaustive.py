"""The `exhaustive` check: every small structure, against every small tree of the judge's."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from math import comb
from typing import Any

import numpy as np

from hgcompile.grammar.model import Kind, Symbol
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.structure import ROOT, Position
from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import Node, Tree
from hgcompile.verification.checks.check import Check
from hgcompile.verification.checks.rules import Expected

MAX_STRUCTURES = 10_000_000
_SIZES = range(3, 8)

# A symbol with its children; unlike a user's tree, it shows the helpers that `Expected` has.
Derivation = tuple[Symbol, tuple["Derivation", ...]]


def check_exhaustive(constraints: Constraints, expected: Expected) -> Check | None:
    """Tries every structure up to a size.

    It gives None if no grammatical tree is that small, since half of the claim would go untested.
    """
    claim = "among all small structures, only the grammatical trees have zero energy"
    check = Check("exhaustive", claim, proves=True)
    fillers = constraints.filler_count
    sizes = [n for n in _SIZES if comb(2 * n, n) // (n + 1) * fillers**n <= MAX_STRUCTURES]
    if not sizes or not (grammatical := _derivations(expected, sizes[-1])):
        return None
    zeros: list[Derivation] = []
    tables, structures = _edge_energies(constraints), 0
    for size in range(1, sizes[-1] + 1):
        for positions in _shapes(ROOT, size):
            energies = _energies(tables, positions)
            structures += energies.size
            for chosen in np.argwhere(energies == 0).tolist():
                filler_at = dict(zip(positions, chosen, strict=True))
                zeros += _read(constraints, expected, filler_at, ROOT)
    for derivation in sorted(set(zeros) - set(grammatical)):
        check.record(f"{_show(derivation)} has zero energy, but is not grammatical")
    for derivation in sorted(set(grammatical) - set(zeros)):
        check.record(f"{_show(derivation)} is grammatical, but no structure of zero energy has it")
    check.tried = structures
    check.notes.append(
        f"These are all connected structures of up to {sizes[-1]} constituents; "
        f"grammatical among them: {len(grammatical):,}."
    )
    return check


def _shapes(root: Position, size: int) -> Iterator[list[Position]]:
    if size == 0:
        yield []
    for on_left in range(size):
        sides = (_shapes(2 * root, on_left), _shapes(2 * root + 1, size - 1 - on_left))
        yield from ([root, *left, *right] for left, right in product(*sides))


def _edge_energies(constraints: Constraints) -> list[Any]:
    """|Is x - need|^2 for the left side, the right side and the root, by parent and child.

    The last child stands for an empty position. Strengths are positive, so they move no zero; a
    penalised child counts 1 more.
    """
    supplies, *needs = (matrix.toarray() for matrix in constraints.matrices)
    supplies = np.pad(supplies, ((0, 0), (0, 1)))
    needs.append(np.eye(len(supplies))[:, [constraints.start]])
    squares = (((supplies[:, None] - need[:, :, None]) ** 2).sum(axis=0) for need in needs)
    penalised = np.append(constraints.penalty > 0, False)
    return [(table + penalised).astype(np.int8) for table in squares]


def _energies(tables: list[Any], positions: list[Position]) -> Any:
    """The energy of each way to fill these positions, with one axis a position."""
    *sides, at_root = tables
    filler_at = dict(zip(positions, np.ix_(*[range(len(sides[0]))] * len(positions)), strict=True))
    total = at_root[0, filler_at[ROOT]]
    for position, parent in filler_at.items():
        for side, table in enumerate(sides):
            total = total + table[parent, filler_at.get(2 * position + side, -1)]
    return total


def _read(
    constraints: Constraints, expected: Expected, filler_at: dict[Position, int], at: Position
) -> list[Derivation]:
    if at not in filler_at:
        return []
    symbol = constraints.symbols[constraints.columns[filler_at[at]][0]]
    children = [c for s in (0, 1) for c in _read(constraints, expected, filler_at, 2 * at + s)]
    return children if symbol.kind in expected.hidden else [(symbol, tuple(children))]


def _derivations(expected: Expected, largest: int) -> list[Derivation]:
    """Every derivation from the start whose normal form has at most `largest` constituents."""
    right_sides = defaultdict(list)
    for left, right in expected.productions:
        right_sides[left].append(right)

    @cache
    def of_size(symbol: Symbol, size: int) -> list[Derivation]:
        if symbol.kind is Kind.WORD:
            return [(symbol, ())] if size == 1 else []
        return [
            (symbol, children)
            for right in right_sides[symbol]
            for children in sequences(right, size - 1 - _helper_count(right))
        ]

    def sequences(right: tuple[Symbol, ...], size: int) -> list[tuple[Derivation, ...]]:
        if not right or size < len(right):
            return [()] if not right and size == 0 else []
        return [
            (first, *rest)
            for first_size in range(1, size + 1)
            for first in of_size(right[0], first_size)
            for rest in sequences(right[1:], size - first_size)
        ]

    return [found for size in range(1, largest + 1) for found in of_size(expected.start, size)]


def _helper_count(right: tuple[Symbol, ...]) -> int:
    return len(right) - 2 + sum(s.kind is Kind.WORD for s in right) if len(right) > 1 else 0


def _show(derivation: Derivation) -> str:
    def as_tree(symbol: Symbol, children: tuple[Derivation, ...]) -> Tree:
        if symbol.kind is Kind.WORD and not children:
            return symbol.name
        return Node(symbol.name or "<prefix>", tuple(as_tree(*child) for child in children))

    return to_brackets(as_tree(*derivation))
