"""From a program's text to an expression, and to what it demands of the input."""

from hgcompile.errors import LimitError
from hgcompile.programs import syntax
from hgcompile.programs.expressions import (
    Choice,
    Comparison,
    Conditions,
    Cons,
    Constant,
    Demand,
    Expression,
    Part,
    output_depth,
)
from hgcompile.programs.pairs import DEEPEST, Path, show_atom
from hgcompile.programs.syntax import Node, ProgramText, first_token, offset_of, subtrees
from hgcompile.support import limits

INPUT = "s"
MOST_NODES = 2_000


def read_program(source: ProgramText) -> tuple[Expression, list[Demand]]:
    root = syntax.parse(source, "program")
    if sum(1 for _ in root.iter_subtrees()) > MOST_NODES:
        raise LimitError(
            f"{source.name} has more operations and atoms than the limit of {MOST_NODES:,}"
        )
    reader = _Reader(source)
    expression = reader.read(root, ())
    if output_depth(expression, 0) > DEEPEST:
        raise LimitError(f"{source.name} builds trees deeper than the limit of {DEEPEST} levels")
    return expression, reader.demands


class _Reader:
    def __init__(self, source: ProgramText) -> None:
        self.source = source
        self.demands: list[Demand] = []

    def read(self, node: Node, conditions: Conditions) -> Expression:
        if node.data == "choice":
            return self._choice(node, conditions)
        if node.data != "atom":
            return self._operation(node, conditions)
        if first_token(node) == INPUT:
            return Part(())
        return Constant(syntax.atom_of(self.source, node))

    def _choice(self, node: Node, conditions: Conditions) -> Choice:
        left, right, then, otherwise = subtrees(node)
        # A test of a path that the input lacks is false, so it demands nothing.
        match [_Reader(self.source).read(side, ()) for side in (left, right)]:
            case [Part(path), Constant(atom)] | [Constant(atom), Part(path)]:
                test = Comparison(path, atom)
            case _:
                message = f"a test compares a part of {INPUT} with an atom, as in car(s) == A"
                raise self.source.error(message, offset_of(first_token(left)))
        return Choice(
            test,
            self.read(then, (*conditions, (test, True))),
            self.read(otherwise, (*conditions, (test, False))),
        )

    def _operation(self, node: Node, conditions: Conditions) -> Expression:
        name = first_token(node)
        arguments = [self.read(argument, conditions) for argument in subtrees(node)]
        if node.data == "bare_path":
            arguments = [Part(())]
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
        """W_car W_cons0 = I and W_car W_cons1 = 0, so selecting from a cons leaves one side."""
        while steps and isinstance(whole, Cons) and (side := (whole.car, whole.cdr)[steps[0]]):
            whole, steps = side, steps[1:]
        match whole:
            case Choice(test, then, otherwise) if steps:
                return Choice(
                    test,
                    self._select(then, steps, (*conditions, (test, True)), offset),
                    self._select(otherwise, steps, (*conditions, (test, False)), offset),
                )
            case Constant(atom) if steps:
                message = (
                    f"this takes the atom {show_atom(atom)} apart; the input is called {INPUT}"
                )
                raise self.source.error(message, offset)
            case Part(path) if steps:
                if len(path + steps) > limits.NESTING:
                    message = f"this path is longer than the limit of {limits.NESTING} steps"
                    raise self.source.error(message, offset)
                self.demands.append(Demand(conditions, path + steps, offset))
                return Part(path + steps)
        return whole
