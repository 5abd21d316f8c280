"""These are the paper's grammar, and the structures of its Figures 3 and 4."""

from typing import NamedTuple

from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.structure import Constituent, Structure

GRAMMAR = """
S -> A B
A -> 'a' | C S
B -> 'b'
C -> 'c'
"""
DEPTH = 4


class BoundLabel(NamedTuple):
    """A label is bound to a path from the root, of l (left), r (right) and m (an only child)."""

    path: str
    label: str

    def __str__(self) -> str:
        return f"{self.path}*{self.label}" if self.path else self.label


class LocalTree(NamedTuple):
    """A local tree is a node with the children that its rule gives it."""

    parent: BoundLabel
    children: tuple[BoundLabel, ...]


class Sequence(NamedTuple):
    """A figure's n-th structure holds the parents of the first n local trees."""

    figure: int
    nodes: tuple[LocalTree, ...]
    # The first so many constituents make the grammatical tree.
    tree_size: int
    # The authors stored these means for D = 512.
    stored: tuple[float, ...]

    def prefixes(self) -> list[tuple[LocalTree, ...]]:
        return [self.nodes[:size] for size in range(1, len(self.nodes) + 1)]


def _nodes(order: str, left_children: str) -> tuple[LocalTree, ...]:
    """Makes the local trees in `order`. The root's left child has the children `left_children`."""
    nodes = []
    for written in order.split():
        path, _, label = written.rpartition("*")
        labels = {"S": "AB", "A": left_children if path == "l" else "a", "B": "b", "C": "c"}
        below = labels.get(label, "")
        steps = "lr" if len(below) == 2 else "m" * len(below)
        children = (
            BoundLabel(path + step, child) for step, child in zip(steps, below, strict=True)
        )
        nodes.append(LocalTree(BoundLabel(path, label), tuple(children)))
    return tuple(nodes)


SEQUENCES = (
    Sequence(
        figure=3,
        nodes=_nodes("S l*A r*B lm*a rm*b ll*C lr*S lrl*A lrr*B lrlm*a", "a"),
        tree_size=5,
        stored=(0.65, 0.84, 1.25, 0.61, 0.00, 0.61, 1.26, 1.43, 1.83, 1.22),
    ),
    Sequence(
        figure=4,
        nodes=_nodes("S l*A r*B rm*b lr*S ll*C lrl*A lrr*B llm*c lrlm*a lrrm*b", "CS"),
        tree_size=11,
        stored=(0.65, 0.83, 1.25, 0.64, 1.07, 1.26, 1.43, 1.83, 1.22, 0.61, -0.01),
    ),
)
EVERY_NODE = sorted({node for sequence in SEQUENCES for node in sequence.nodes})


def to_structure(constraints: Constraints, nodes: tuple[LocalTree, ...]) -> Structure:
    """Gives the same constituents in the compiler's terms, in which a filler is a rule."""
    return frozenset(_constituent(constraints, node) for node in nodes)


def _constituent(constraints: Constraints, node: LocalTree) -> Constituent:
    categories = {symbol.name: number for number, symbol in enumerate(constraints.symbols)}
    column = [categories[binding.label] for binding in (node.parent, *node.children)]
    category, left, right = (*column, NONE, NONE)[:3]
    # An only child goes left.
    bits = node.parent.path.translate(str.maketrans("lmr", "001"))
    return int(f"1{bits}", 2), constraints.columns.index((category, left, right))
