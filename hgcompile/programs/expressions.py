"""A program is read with every car and cdr moved down to the input, and is split by its tests."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hgcompile.errors import LimitError
from hgcompile.programs import syntax
from hgcompile.programs.syntax import (
    CAR,
    CDR,
    Node,
    Path,
    ProgramText,
    first_token,
    offset_of,
    show_atom,
    subtrees,
)
from hgcompile.support import limits


@dataclass(frozen=True)
class InputPart:
    """This expression is the input's subtree at a path."""

    path: Path


@dataclass(frozen=True)
class Constant:
    atom: str


@dataclass(frozen=True)
class Cons:
    """This expression is a pair. A side is None where some other branch supplies it."""

    car: "Expression | None"
    cdr: "Expression | None"


class Comparison(NamedTuple):
    """This test holds if the input has this atom at this path, and not a pair or nothing."""

    path: Path
    atom: str


@dataclass(frozen=True)
class Conditional:
    test: Comparison
    then: "Expression"
    otherwise: "Expression"


Expression = InputPart | Constant | Cons | Conditional

# Conditions give the outcome that each of some tests must have.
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
    source: InputPart | Constant


def leaves(
    expression: Expression | None, conditions: Conditions = (), target: Path = ()
) -> Iterator[Leaf]:
    match expression:
        case Cons(car, cdr):
            yield from leaves(car, conditions, (*target, CAR))
            yield from leaves(cdr, conditions, (*target, CDR))
        case Conditional(test, then, otherwise):
            yield from leaves(then, (*conditions, (test, True)), target)
            yield from leaves(otherwise, (*conditions, (test, False)), target)
        case InputPart() | Constant():
            yield Leaf(conditions, target, expression)


def comparisons(expression: Expression) -> list[Comparison]:
    return list(dict.fromkeys(test for leaf in leaves(expression) for test, _ in leaf.conditions))


def named_atoms(expression: Expression) -> list[str]:
    sources = [leaf.source for leaf in leaves(expression)]
    constants = [source.atom for source in sources if isinstance(source, Constant)]
    return list(dict.fromkeys([test.atom for test in comparisons(expression)] + constants))


def output_depth(expression: Expression, input_depth: int) -> int:
    """Gives the greatest depth of an output, for inputs down to `input_depth`."""
    return max(
        len(target)
        + (max(0, input_depth - len(source.path)) if isinstance(source, InputPart) else 0)
        for _, target, source in leaves(expression)
    )


def branches(expression: Expression) -> dict[Conditions, Expression]:
    """Splits a program into expressions without tests. Those whose conditions hold add up."""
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


INPUT = "s"


def read_program(source: ProgramText) -> tuple[Expression, list[Demand]]:
    root = syntax.parse(source, "program")
    if sum(1 for _ in root.iter_subtrees()) > limits.PROGRAM_NODES:
        raise LimitError(
            f"{source.name} has more operations and atoms than the limit of "
            f"{limits.PROGRAM_NODES:,}"
        )
    reader = _ProgramReader(source)
    expression = reader.read(root, ())
    if output_depth(expression, 0) > limits.PROGRAM_TREE_DEPTH:
        raise LimitError(
            f"{source.name} builds trees deeper than the limit of "
            f"{limits.PROGRAM_TREE_DEPTH} levels"
        )
    return expression, reader.demands


class _ProgramReader:
    def __init__(self, source: ProgramText) -> None:
        self.source = source
        self.demands: list[Demand] = []

    def read(self, node: Node, conditions: Conditions) -> Expression:
        if node.data == "choice":
            return self._choice(node, conditions)
        if node.data != "atom":
            return self._operation(node, conditions)
        if first_token(node) == INPUT:
            return InputPart(())
        return Constant(syntax.atom_of(self.source, node))

    def _choice(self, node: Node, conditions: Conditions) -> Conditional:
        left, right, then, otherwise = subtrees(node)
        # A test of a path that the input lacks is false, so it demands nothing.
        match [_ProgramReader(self.source).read(side, ()) for side in (left, right)]:
            case [InputPart(path), Constant(atom)] | [Constant(atom), InputPart(path)]:
                test = Comparison(path, atom)
            case _:
                message = f"a test compares a part of {INPUT} with an atom, as in car(s) == A"
                raise self.source.error(message, offset_of(first_token(left)))
        return Conditional(
            test,
            self.read(then, (*conditions, (test, True))),
            self.read(otherwise, (*conditions, (test, False))),
        )

    def _operation(self, node: Node, conditions: Conditions) -> Expression:
        name = first_token(node)
        arguments = [self.read(argument, conditions) for argument in subtrees(node)]
        if node.data == "bare_path":
            arguments = [InputPart(())]
        if len(arguments) != (2 if name == "cons" else 1):
            wanted = "two arguments" if name == "cons" else "one argument"
            raise self.source.error(f"{name} takes {wanted}, not {len(arguments)}", offset_of(name))
        if name == "cons":
            return Cons(*arguments)
        steps = tuple("ad".index(letter) for letter in reversed(name[1:-1]))
        return self._select(arguments[0], steps, conditions, offset_of(name))

    def _select(
        self, whole: Expression, steps: Path, conditions: Conditions, offset: int
    ) -> Expression:
        """Applies car and cdr steps. Of a cons they leave one side, since W_car W_cons1 = 0."""
        while steps and isinstance(whole, Cons) and (side := (whole.car, whole.cdr)[steps[0]]):
            whole, steps = side, steps[1:]
        match whole:
            case Conditional(test, then, otherwise) if steps:
                return Conditional(
                    test,
                    self._select(then, steps, (*conditions, (test, True)), offset),
                    self._select(otherwise, steps, (*conditions, (test, False)), offset),
                )
            case Constant(atom) if steps:
                message = (
                    f"this takes the atom {show_atom(atom)} apart; the input is called {INPUT}"
                )
                raise self.source.error(message, offset)
            case InputPart(path) if steps:
                if len(path + steps) > limits.NESTING_DEPTH:
                    message = f"this path is longer than the limit of {limits.NESTING_DEPTH} steps"
                    raise self.source.error(message, offset)
                self.demands.append(Demand(conditions, path + steps, offset))
                return InputPart(path + steps)
        return whole
