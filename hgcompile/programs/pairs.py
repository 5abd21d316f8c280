"""Lisp's trees: an atom, or a pair of trees."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from unicodedata import normalize

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.text.trees import fold

# Each level doubles the units, so no deeper tree would fit in a network.
DEEPEST = 20

CAR, CDR = 0, 1
# Steps from the root down. The name `cadr` and the paper's subscripts run the other way.
Path = tuple[int, ...]

_PLAIN_ATOM = re.compile(r"""[^\s().,'";#=]+""")


class Pair(NamedTuple):
    car: "PairTree"
    cdr: "PairTree"

    def __repr__(self) -> str:
        return show_tree(self)


PairTree = Pair | str


def show_atom(atom: str) -> str:
    if atom.isprintable():
        return atom if _PLAIN_ATOM.fullmatch(atom) else json.dumps(atom, ensure_ascii=False)
    return json.dumps(atom)


def show_tree(tree: PairTree) -> str:
    """Dotted text, such as (A.(B.C))."""

    def show(item: PairTree, parts: list[str]) -> str:
        return show_atom(item) if isinstance(item, str) else f"({'.'.join(parts)})"

    return fold(tree, lambda item: () if isinstance(item, str) else item, show)


def show_path(path: Path) -> str:
    """The expression that selects this part of the input."""
    return f"c{''.join('ad'[step] for step in reversed(path))}r(s)" if path else "s"


def leaves(tree: PairTree) -> Iterator[tuple[Path, str]]:
    """Each atom with its place, from left to right."""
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
    """Convert nested tuples or lists of two, with strings as atoms."""
    if isinstance(value, str):
        return normalize("NFC", value)
    if not isinstance(value, tuple | list):
        raise HgcompileError(f"an atom is a string, and this is of type {type(value).__name__}")
    if len(value) != 2:
        raise HgcompileError(f"a pair has two parts, and this has {len(value)}")
    if depth == DEEPEST:
        raise LimitError(f"this tree is deeper than the limit of {DEEPEST} levels")
    return Pair(from_nested(value[0], depth + 1), from_nested(value[1], depth + 1))
