"""Feature structures as graphs, and their unification."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import product
from typing import Any, NamedTuple

from hgcompile.text.feature_labels import NAME, SLASH

# A list is held as a structure, with a feature for each index and this one for its length.
LENGTH = "*length*"
# The place of a production's left side. As a cell's `source`, it means the production itself.
LEFT = 0


class Sort(IntEnum):
    VARIABLE = 0
    VALUE = 1
    STRUCTURE = 2


class Vertex(NamedTuple):
    """A vertex of a frozen feature structure.

    `value` is a variable's name or a constant. `is_own` marks what the production itself wrote, as
    opposed to what came from a child.
    """

    sort: Sort
    value: Any = None
    edges: tuple[tuple[str, int], ...] = ()
    is_own: bool = False


# A frozen feature structure. Its vertices are in the order of their first visit from the root, so
# that equal structures are equal tuples.
Graph = tuple[Vertex, ...]


class Production(NamedTuple):
    """A production of a feature grammar, as one graph, so that its sides can share variables.

    From the root of `graph`, the edge "0" leads to the left side and "k" to the kth child. A child
    that is a word has no edge, but an entry in `words`, which is None for the others. `offset` is
    the place in the source. A soft production `breaks` the constraint of that name.
    """

    graph: Graph
    words: tuple[str | None, ...]
    offset: int = 0
    breaks: str = ""

    @property
    def sides(self) -> dict[int, int]:
        """The vertex of the left side and of each child that is no word, by place and in order."""
        return dict(sorted((int(place), vertex) for place, vertex in self.graph[0].edges))

    def name_at(self, place: int) -> str:
        return name_of(self.graph, self.sides[place])


def name_of(graph: Graph, vertex: int = 0) -> str:
    return str(graph[dict(graph[vertex].edges)[NAME]].value)


class Cell:
    """A mutable vertex, for unification. `source` is the place of the child that it came from.

    A cell that has been unified with another points `forward` to it.
    """

    __slots__ = ("edges", "forward", "sort", "source", "value")

    def __init__(self, sort: Sort, value: Any = None, source: int = LEFT) -> None:
        self.sort, self.value, self.source = sort, value, source
        self.edges: dict[str, Cell] = {}
        self.forward: Cell | None = None

    def found(self) -> "Cell":
        cell = self
        while cell.forward:
            cell = cell.forward
        return cell


class Clash(NamedTuple):
    feature: str
    kept: Cell
    other: Cell


def thawed(graph: Graph, source: int = LEFT) -> list[Cell]:
    cells = [Cell(sort, value, LEFT if own else source) for sort, value, _, own in graph]
    for cell, vertex in zip(cells, graph, strict=True):
        if vertex.edges:
            cell.edges = {feature: cells[target] for feature, target in vertex.edges}
    return cells


def frozen(root: Cell, named: bool = False, unfinished: bool = False) -> Graph:
    """Turn cells into a graph.

    Unless `named` is set, variables lose their names, and one that occurs only once is dropped,
    since it constrains nothing. In an `unfinished` production, a constant that a variable took
    stays one shared vertex.
    """
    root = root.found()
    uses = Counter[Cell]() if named else _uses(root)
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


def _uses(root: Cell) -> Counter[Cell]:
    uses, structures = Counter[Cell](), [root]
    for structure in structures:
        for below in structure.edges.values():
            below = below.found()
            if below.sort is not Sort.VALUE:
                uses[below] += 1
                if below.edges and uses[below] == 1 and below is not root:
                    structures.append(below)
    return uses


def unify(needed: Cell, supplied: Cell, clashes: list[Clash] | None = None) -> bool:
    """Unify two cells in place, and return whether that succeeded.

    If the list `clashes` is given, values that differ are noted there, and one of them is kept.
    Names, slashes and lengths of lists that differ always fail.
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
            # A missing slash means that there is none, and not that any will do.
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
    """Set the cells that clashed to each combination of their values in turn, yielding each time.

    Where the production itself wrote one of the values, that one always stays.
    """
    options = _options(clashes)
    for outcome in product(*options.values()):
        for cell, chosen in zip(options, outcome, strict=True):
            cell.sort, cell.value, cell.edges, cell.source = chosen
        yield


def outcome_count(clashes: Sequence[Clash]) -> int:
    return math.prod(map(len, _options(clashes).values()))


def _options(clashes: Sequence[Clash]) -> dict[Cell, list[tuple[Sort, Any, dict[str, Cell], int]]]:
    options: dict[Cell, list[tuple[Sort, Any, dict[str, Cell], int]]] = {}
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
