"""Programs and their trees of pairs are read from text, with errors that show their place."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple
from unicodedata import normalize

import lark

from hgcompile.errors import HgcompileError, InputError, LimitError, Problem
from hgcompile.support import limits
from hgcompile.text.decoding import check_characters
from hgcompile.text.trees import fold

CAR, CDR = 0, 1
# A path has the steps from the root down. `cadr` and the paper's subscripts run the other way.
Path = tuple[int, ...]

_PLAIN_ATOM = re.compile(r"""[^\s().,'";#=]+""")


class Pair(NamedTuple):
    car: "PairTree"
    cdr: "PairTree"

    def __repr__(self) -> str:
        return show_tree(self)


PairTree = Pair | str
# A caller gives text such as "(A.(B.C))", or nested pairs such as ("A", ("B", "C")).
PairTreeLike = str | Sequence["PairTreeLike"]


def show_atom(atom: str) -> str:
    if atom.isprintable():
        return atom if _PLAIN_ATOM.fullmatch(atom) else json.dumps(atom, ensure_ascii=False)
    return json.dumps(atom)


def show_tree(tree: PairTree) -> str:
    """Writes a tree as dotted text, such as (A.(B.C))."""

    def show(item: PairTree, parts: list[str]) -> str:
        return show_atom(item) if isinstance(item, str) else f"({'.'.join(parts)})"

    return fold(tree, lambda item: () if isinstance(item, str) else item, show)


def show_path(path: Path) -> str:
    """Writes the expression that selects this part of the input."""
    return f"c{''.join('ad'[step] for step in reversed(path))}r(s)" if path else "s"


def leaves(tree: PairTree) -> Iterator[tuple[Path, str]]:
    """Yields each atom with its path, from left to right."""
    pending: list[tuple[Path, PairTree]] = [((), tree)]
    while pending:
        path, item = pending.pop()
        if isinstance(item, str):
            yield path, item
        else:
            pending += ((*path, CDR), item.cdr), ((*path, CAR), item.car)


def tree_depth(tree: PairTree) -> int:
    return max(len(path) for path, _ in leaves(tree))


def from_nested(value: Any, depth: int = 0) -> PairTree:
    """Converts nested tuples or lists of two, with strings as atoms."""
    if isinstance(value, str):
        return normalize("NFC", value)
    if not isinstance(value, tuple | list):
        raise HgcompileError(f"an atom is a string, and this is of type {type(value).__name__}")
    if len(value) != 2:
        raise HgcompileError(f"a pair has two parts, and this has {len(value)}")
    if depth == limits.PROGRAM_TREE_DEPTH:
        raise LimitError(
            f"this tree is deeper than the limit of {limits.PROGRAM_TREE_DEPTH} levels"
        )
    return Pair(from_nested(value[0], depth + 1), from_nested(value[1], depth + 1))


Node = lark.Tree[lark.Token]

_TERMINALS = {
    "COMMA": "a comma",
    "DOT": "a dot",
    "LPAR": "(",
    "RPAR": ")",
    "THEN": "then",
    "ELSE": "else",
    "_EQUALS": "==",
    "_EQ": "eq",
    "OPERATION": "an operation",
}
_LONGEST_NAME = 80
_LAST_NAME = re.compile(r"(?<![^\s(,])(\w+)\Z")
_LISP_CALL = re.compile(r"([^\s(),]+)(?:\s+[^\s),]|\()")
_OPERATIONS = "the operations are car, cdr, compounds such as cadr, cons and if"


@dataclass(frozen=True)
class ProgramText:
    text: str
    name: str

    def error(self, message: str, offset: int) -> InputError:
        return InputError([Problem.at(message, self.name, self.text, offset)])


def parse(source: ProgramText, start: str) -> Node:
    """Parses a "program" or a "tree", and refuses one that is too deep to walk by recursion."""
    if len(source.text) > limits.PROGRAM_CHARACTERS:
        raise LimitError(
            f"{source.name} is longer than the limit of {limits.PROGRAM_CHARACTERS:,} characters"
        )
    check_characters(source.text, source.name)
    parser = _parser().parse_interactive(source.text, start)
    brackets: list[int] = []
    try:
        for token in parser.iter_parse():
            if token.type in ("LPAR", "_CONS"):
                brackets.append(offset_of(token))
            elif token.type == "RPAR" and brackets:
                brackets.pop()
        root: Node = parser.feed_eof()  # type: ignore[no-untyped-call]
    except lark.UnexpectedInput as fault:
        accepted = parser.accepts()  # type: ignore[no-untyped-call]
        raise source.error(*_explain(fault, source.text, start, accepted, brackets)) from None
    _check_nesting(
        source, root, limits.PROGRAM_TREE_DEPTH if start == "tree" else limits.NESTING_DEPTH
    )
    return root


def read_tree(text: str, name: str = "<tree>") -> PairTree:
    source = ProgramText(text, name)

    def convert(node: Node) -> PairTree:
        if node.data == "atom":
            return atom_of(source, node)
        return Pair(*map(convert, subtrees(node)))

    return convert(parse(source, "tree"))


def subtrees(node: Node) -> list[Node]:
    return [child for child in node.children if isinstance(child, lark.Tree)]


def first_token(node: Node) -> lark.Token:
    first = node.children[0]
    while isinstance(first, lark.Tree):
        first = first.children[0]
    return first


def offset_of(token: lark.Token) -> int:
    return token.start_pos or 0


def atom_of(source: ProgramText, node: Node) -> str:
    token = first_token(node)
    try:
        atom = json.loads(token, strict=False) if token.type == "STRING" else token.strip("'")
    except ValueError:
        raise source.error("this atom has an escape that JSON lacks", offset_of(token)) from None
    check_characters(atom, source.name)
    return normalize("NFC", atom)


@cache
def _parser() -> lark.Lark:
    grammar = files(__package__).joinpath("syntax.lark").read_text("utf-8")
    return lark.Lark(grammar, parser="lalr", start=["program", "tree"])


def _check_nesting(source: ProgramText, root: Node, limit: int) -> None:
    level = [root]
    for _ in range(limit + 1):
        level = [child for node in level for child in subtrees(node)]
    if level:
        message = f"this is nested deeper than the limit of {limit} levels"
        raise source.error(message, offset_of(first_token(level[0])))


def _explain(
    fault: lark.UnexpectedInput, text: str, start: str, accepted: set[str], brackets: list[int]
) -> tuple[str, int]:
    """Words a syntax error, and gives the offset that it is about."""
    token = getattr(fault, "token", None)
    if token is not None and token.type == "$END":
        if brackets:
            return "this bracket is never closed", brackets[-1]
        return f"the text ends where {_wanted(accepted, start)} should follow", len(text.rstrip())
    offset = fault.pos_in_stream or 0
    if token is None and text[offset] == '"':
        return "this quote is never closed", offset
    if start == "program" and (mistake := _unknown_operation(text, offset, accepted)):
        return mistake
    if accepted <= {"$END"}:
        return f"the {start} has ended, but the text goes on", offset
    advice = "; a pair is written (A.B)" if start == "tree" else ""
    return f"expected {_wanted(accepted, start)} here{advice}", offset


def _unknown_operation(text: str, offset: int, accepted: set[str]) -> tuple[str, int] | None:
    """Explains the mistakes foo(s) and (foo s), and brackets that only group."""
    if "OPERATION" in accepted and "NAME" not in accepted:
        if name := _LISP_CALL.match(text, offset):
            return f"{name[1]} is not an operation; {_OPERATIONS}", offset
        return "write cons(a, b) or (cons a b), with no further brackets", offset
    name = _LAST_NAME.search(text, max(0, offset - _LONGEST_NAME), offset)
    if name and text[offset] == "(":
        return f"{name[1]} is not an operation; {_OPERATIONS}", name.start()
    return None


def _wanted(accepted: set[str], start: str) -> str:
    if "NAME" in accepted:
        return "an expression" if start == "program" else "an atom or a pair"
    return " or ".join(shown for name, shown in _TERMINALS.items() if name in accepted)
