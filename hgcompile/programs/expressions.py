"""A program with every car and cdr moved down to the input, and split by its tests."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hgcompile.programs.pairs import CAR, CDR, Path


@dataclass(frozen=True)
class Part:
    """The input's subtree at a path."""

    path: Path


@dataclass(frozen=True)
class Constant:
    atom: str


@dataclass(frozen=True)
class Cons:
    """A side is None where some other branch supplies it."""

    car: "Expression | None"
    cdr: "Expression | None"


class Comparison(NamedTuple):
    """True if the input has this atom at this path; false if it has a pair there, or nothing."""

    path: Path
    atom: str


@dataclass(frozen=True)
class Choice:
    test: Comparison
    then: "Expression"
    otherwise: "Expression"


Expression = Part | Constant | Cons | Choice

# The outcome that each of some tests must have.
Conditions = tuple[tuple[Comparison, bool], ...]


class Demand(NamedTuple):
    """Under these conditions, the operation at `offset` in the text needs the path to exist."""

    conditions: Conditions
    path: Path
    offset: int


class Leaf(NamedTuple):
    """Under these conditions, `source` goes to `target` in the output."""

    conditions: Conditions
    target: Path
    source: Part | Constant


def leaves(
    expression: Expression | None, conditions: Conditions = (), target: Path = ()
) -> Iterator[Leaf]:
    match expression:
        case Cons(car, cdr):
            yield from leaves(car, conditions, (*target, CAR))
            yield from leaves(cdr, conditions, (*target, CDR))
        case Choice(test, then, otherwise):
            yield from leaves(then, (*conditions, (test, True)), target)
            yield from leaves(otherwise, (*conditions, (test, False)), target)
        case Part() | Constant():
            yield Leaf(conditions, target, expression)


def comparisons(expression: Expression) -> list[Comparison]:
    return list(dict.fromkeys(test for leaf in leaves(expression) for test, _ in leaf.conditions))


def named_atoms(expression: Expression) -> list[str]:
    sources = [leaf.source for leaf in leaves(expression)]
    constants = [source.atom for source in sources if isinstance(source, Constant)]
    return list(dict.fromkeys([test.atom for test in comparisons(expression)] + constants))


def output_depth(expression: Expression, input_depth: int) -> int:
    """The deepest that an atom can be put, when none in the input is below `input_depth`."""
    return max(
        len(target) + (max(0, input_depth - len(source.path)) if isinstance(source, Part) else 0)
        for _, target, source in leaves(expression)
    )


def branches(expression: Expression) -> dict[Conditions, Expression]:
    """Expressions without tests. Since cons is linear, those whose conditions hold add up."""
    found: dict[Conditions, Expression] = {}
    for conditions, target, source in leaves(expression):
        found[conditions] = _put(found.get(conditions), target, source)
    return found


def _put(branch: Expression | None, target: Path, source: Expression) -> Expression:
    if not target:
        return source
    pair = branch if isinstance(branch, Cons) else Cons(None, None)
    sides = [pair.car, pair.cdr]
    sides[target[0]] = _put(sides[target[0]], target[1:], source)
    return Cons(*sides)
