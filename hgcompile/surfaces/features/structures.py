"""Feature structures as graphs, and their unification."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import product
from typing import Any, NamedTuple

from hgcompile.text.feature_labels import NAME, SLASH

# A list is a structure whose features are its places, and this one.
LENGTH = "*length*"
# The place of a production's left side, and the `source` of what the production itself says.
LEFT = 0


class Sort(IntEnum):
    VARIABLE = 0
    VALUE = 1
    STRUCTURE = 2


class Vertex(NamedTuple):
    """`value` is a variable's name or a constant. `is_own` marks what a production wrote itself."""

    sort: Sort
    value: Any = None
    edges: tuple[tuple[str, int], ...] = ()
    is_own: bool = False


# Vertices in the order of their first visit, from the root, so that equal graphs are equal tuples.
Graph = tuple[Vertex, ...]


class Production(NamedTuple):
    """The root of `graph` leads by "0" to the left side, and by "k" to the kth child unless that
    is one of the `words`. `offset` is its place in the source. A soft one breaks a constraint.
    """

    graph: Graph
    words: tuple[str | None, ...]
    offset: int = 0
    breaks: str = ""

    @property
    def sides(self) -> dict[int, int]:
        """The vertex of each place that has one, the left side first."""
        return dict(sorted((int(place), vertex) for place, vertex in self.graph[0].edges))

    def name_at(self, place: int) -> str:
        return name_of(self.graph, self.sides[place])


def name_of(graph: Graph, vertex: int = 0) -> str:
    return str(graph[dict(graph[vertex].edges)[NAME]].value)


class UnifiedVertex:
    """A vertex while it is unified. `source` is the place of the child that it came from."""

    __slots__ = ("edges", "forward", "sort", "source", "value")

    def __init__(self, sort: Sort, value: Any = None, source: int = LEFT) -> None:
        self.sort, self.value, self.source = sort, value, source
        self.edges: dict[str, UnifiedVertex] = {}
        self.forward: UnifiedVertex | None = None

    def found(self) -> "UnifiedVertex":
        cell = self
        while cell.forward:
            cell = cell.forward
        return cell


class Clash(NamedTuple):
    feature: str
    kept: UnifiedVertex
    other: UnifiedVertex


def thawed(graph: Graph, source: int = LEFT) -> list[UnifiedVertex]:
    cells = [UnifiedVertex(sort, value, LEFT if own else source) for sort, value, _, own in graph]
    for cell, vertex in zip(cells, graph, strict=True):
        if vertex.edges:
            cell.edges = {feature: cells[target] for feature, target in vertex.edges}
    return cells


def frozen(root: UnifiedVertex, named: bool = False, unfinished: bool = False) -> Graph:
    """Unless variables are `named`, those used once are dropped, since they say nothing.

    In an `unfinished` production a constant stays one vertex wherever a variable took it.
    """
    root = root.found()
    uses = Counter[UnifiedVertex]() if named else _uses(root)
    cells, numbers, vertices = [root], {root: 0}, []
    for cell in cells:
        edges = []
        for feature, below in sorted(cell.edges.items()) if cell.edges else ():
            below = below.found()
            if below.sort is Sort.VARIABLE and uses[below] == 1:
                continue
            if below not in numbers or (below.sort is Sort.VALUE and not unfinished):
                numbers[below] = len(cells)
                cells.append(below)
            edges.append((feature, numbers[below]))
        value = cell.value if named or cell.sort is Sort.VALUE else None
        is_own = unfinished and cell.source == LEFT and cell.sort is not Sort.VARIABLE
        vertices.append(Vertex(cell.sort, value, tuple(edges), is_own))
    return tuple(vertices)


def _uses(root: UnifiedVertex) -> Counter[UnifiedVertex]:
    uses, structures = Counter[UnifiedVertex](), [root]
    for structure in structures:
        for below in structure.edges.values():
            below = below.found()
            if below.sort is not Sort.VALUE:
                uses[below] += 1
                if below.edges and uses[below] == 1 and below is not root:
                    structures.append(below)
    return uses


def unify(
    needed: UnifiedVertex, supplied: UnifiedVertex, clashes: list[Clash] | None = None
) -> bool:
    """Make two cells one. With `clashes`, values that differ are listed there, and one is kept.

    Names, slashes and the lengths of lists never clash: they fail.
    """
    pending = [(needed, supplied, NAME)]
    while pending:
        first, second, feature = pending.pop()
        first, second = first.found(), second.found()
        if first is second:
            continue
        if second.sort is Sort.VARIABLE:
            second.forward = first
        elif first.sort is Sort.VARIABLE:
            first.forward = second
        elif first.sort is second.sort is Sort.STRUCTURE:
            # A structure without a slash has none; it does not leave that open.
            if any((key in first.edges) != (key in second.edges) for key in (SLASH, LENGTH)):
                return False
            second.forward, is_list = first, LENGTH in first.edges
            for key, below in second.edges.items():
                if (own := first.edges.setdefault(key, below)) is not below:
                    pending.append((own, below, feature if is_list and key != LENGTH else key))
        elif first.sort is not second.sort or first.value != second.value:
            if clashes is None or feature in (NAME, SLASH, LENGTH):
                return False
            if second.source == LEFT:
                first, second = second, first
            clashes.append(Clash(feature, first, second))
    return True


def each_outcome(clashes: Sequence[Clash]) -> Iterator[None]:
    """Give the cells that clashed each side's value in turn, unless a production gave its own."""
    options = _options(clashes)
    for outcome in product(*options.values()):
        for cell, chosen in zip(options, outcome, strict=True):
            cell.sort, cell.value, cell.edges, cell.source = chosen
        yield


def outcome_count(clashes: Sequence[Clash]) -> int:
    return math.prod(map(len, _options(clashes).values()))


def _options(
    clashes: Sequence[Clash],
) -> dict[UnifiedVertex, list[tuple[Sort, Any, dict[str, UnifiedVertex], int]]]:
    options: dict[UnifiedVertex, list[tuple[Sort, Any, dict[str, UnifiedVertex], int]]] = {}
    for _, kept, other in clashes:
        if (kept := kept.found()).source != LEFT:
            values = options.setdefault(kept, [(kept.sort, kept.value, kept.edges, kept.source)])
            values.append((other.sort, other.value, other.edges, other.source))
    return options


def depth(graph: Graph) -> int:
    depths = [0] * len(graph)
    for number, vertex in enumerate(graph):
        for _, target in vertex.edges:
            if target > number and not depths[target]:
                depths[target] = depths[number] + 1
    return max(depths)
