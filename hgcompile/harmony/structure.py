"""Structures, which put fillers at positions, and the trees that they show."""

from hgcompile.errors import UnreadableStateError
from hgcompile.grammar.model import HELPERS, Kind
from hgcompile.grammar.trees import Node, Tree, fold
from hgcompile.harmony.constraints import Constraints, Filler

# Positions are numbered as in a heap: the children of p are 2p and 2p + 1.
Position = int
ROOT: Position = 1

Constituent = tuple[Position, Filler]
Structure = frozenset[Constituent]

MISSING_LABEL = "<missing>"


def depth_of(position: Position) -> int:
    return position.bit_length() - 1


def deepest(structure: Structure) -> int:
    return depth_of(max(structure)[0]) if structure else 0


def position_count(depth: int) -> int:
    """How many positions there are down to a depth; the root's depth is 0."""
    return (2 << depth) - 1


def show_position(position: Position) -> str:
    return f"{position:b}"[1:].translate({ord("0"): "L", ord("1"): "R"}) or "root"


def to_tree(constraints: Constraints, structure: Structure) -> Tree:
    """The tree in the user's labels. An empty position above an occupied one shows as missing."""
    filler_at = dict(structure)
    if len(filler_at) < len(structure):
        shared = min(p for p, filler in structure if filler_at[p] != filler)
        raise UnreadableStateError(
            f"this state is not one tree: several fillers share position {show_position(shared)}"
        )
    shown = {ROOT}
    for position in filler_at:
        while position not in shown:
            shown.add(position)
            position //= 2

    def children_of(position: Position) -> list[Position]:
        return [child for child in (2 * position, 2 * position + 1) if child in shown]

    def splice(position: Position, parts: list[list[Tree]]) -> list[Tree]:
        children = parts[0] if parts else []
        for part in parts[1:]:
            children += part
        if position not in filler_at:
            return [Node(MISSING_LABEL, tuple(children))]
        category = constraints.columns[filler_at[position]][0]
        kind, name, _ = constraints.symbols[category]
        if kind in HELPERS:
            if children and position != ROOT:
                return children
            name = constraints.show_category(category)
        if kind in (Kind.WORD, Kind.UNKNOWN) and not children:
            return [name]
        return [Node(name, tuple(children))]

    return fold(ROOT, children_of, splice)[0]
