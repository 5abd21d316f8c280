"""Structures, which put fillers at positions, and the trees that they show."""

from collections.abc import Collection

from hgcompile.errors import UnreadableStateError, listing
from hgcompile.grammar.model import HELPERS, Kind, Symbol
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.normal_forms.flexible import Transform, spliced
from hgcompile.text.trees import Tree, fold

# Positions are numbered as in a heap: the children of p are 2p and 2p + 1.
Position = int
ROOT: Position = 1

Constituent = tuple[Position, Filler]
Structure = frozenset[Constituent]
# A structure, or the same as a list.
Constituents = Collection[Constituent]

MISSING_LABEL = "<missing>"


def depth_of(position: Position) -> int:
    return position.bit_length() - 1


def deepest(structure: Constituents) -> int:
    return depth_of(max(structure)[0]) if structure else 0


def key_of(position: Position) -> int | bytes:
    """For a table of deep positions. Python hashes an int modulo 2^61 - 1, so a path's collide."""
    return position if position < 1 << 60 else position.to_bytes(position.bit_length() // 8 + 1)


def position_count(depth: int) -> int:
    """How many positions there are down to a depth; the root's depth is 0."""
    return (2 << depth) - 1


def show_position(position: Position) -> str:
    return f"{position:b}"[1:].translate({ord("0"): "L", ord("1"): "R"}) or "root"


def show_structure(constraints: Constraints, structure: Structure) -> str:
    shown = (f"{constraints.show_filler(f)} at {show_position(p)}" for p, f in sorted(structure))
    return f"{{{listing(shown)}}}"


def to_tree(constraints: Constraints, transform: Transform, structure: Structure) -> Tree:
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
        if position not in filler_at:
            return spliced(Symbol(Kind.CATEGORY, MISSING_LABEL), parts)
        rule = constraints.rule(filler_at[position])
        kind, name, _ = constraints.symbols[rule.category]
        if kind in (Kind.WORD, Kind.UNKNOWN) and not parts:
            return [name]
        if kind in HELPERS and (position == ROOT or not any(parts)):
            return spliced(Symbol(Kind.CATEGORY, constraints.show_category(rule.category)), parts)
        return transform.restored(rule, parts, filler_at[position] - constraints.first_rule)

    return transform.shown(fold(ROOT, children_of, splice)[0])
