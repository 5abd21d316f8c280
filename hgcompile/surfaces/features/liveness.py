"""Finds the *live* features: those that can make a unification fail.

Only live features tell categories apart. The others, such as SEM in most grammars, need no units. A
path of features under a category's name is live in three cases:

- A right side or the start has a constant or a structure there.
- Two parts of a right side share it. Then everything beneath it is live too.
- A variable passes it on to a live path of the left side.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Set

from hgcompile.surfaces.features.structures import (
    LENGTH,
    Cell,
    Graph,
    Production,
    Sort,
    name_of,
)
from hgcompile.text.feature_labels import NAME, SLASH, Path

# A longer path is cut to this length, and all beneath it counts as live, so that the search ends.
_LONGEST_PATH = 4
# This stands for the start where the number of a production is expected.
START = -1
# A path that ends in this stands for all paths beneath it.
_ALL = "*"


def places(graph: Graph, root: int) -> Iterator[tuple[Path, int]]:
    """Yield the path and the target of each edge beneath a vertex.

    A vertex that several paths share is entered only by the first.
    """
    pending: list[tuple[Path, int]] = [((), root)]
    seen = {root}
    for path, vertex in pending:
        for feature, target in graph[vertex].edges:
            yield (*path, feature), target
            if target not in seen:
                seen.add(target)
                pending.append(((*path, feature), target))


class Liveness:
    """Holds each name's live paths, and for each path a production that compares it."""

    def __init__(
        self, productions: Mapping[int, Production], start: Graph, forced: Set[tuple[int, int]]
    ) -> None:
        """`forced` lists variables, as (production, vertex), that are to be live in any case."""
        self._causes: dict[str, dict[Path, int]] = defaultdict(dict)
        self._pending: list[tuple[str, Path]] = []
        # For each name, the variables that a left side shares with a child: the path on the left,
        # the child's name, and the path in the child.
        flows: dict[str, set[tuple[Path, str, Path]]] = defaultdict(set)
        self._compare(start, [0], START, forced)
        for number, production in productions.items():
            graph, (left, *right) = production.graph, production.sides.values()
            sources = self._compare(graph, right, number, forced)
            if not right:
                continue
            for path, vertex in _every_place(graph, left):
                if vertex in sources:
                    flows[name_of(graph, left)].add((path, *sources[vertex]))
        ordered = {name: sorted(own) for name, own in flows.items()}
        for name, path in self._pending:
            for target, child, source in ordered.get(name, ()):
                if path[-1] == _ALL and target[: len(path) - 1] == path[:-1]:
                    self._add(child, (*source, _ALL), self._causes[name][path])
                elif path[: len(target)] == target:
                    self._add(child, source + path[len(target) :], self._causes[name][path])

    def cause(self, name: str, path: Path) -> int | None:
        """Return the number of a production that compares this path, or None if it is not live."""
        causes = self._causes[name]
        wholes = ((*path[:length], _ALL) for length in range(len(path) + 1))
        return next((causes[p] for p in (path, *wholes) if p in causes), None)

    def prune(self, name: str, root: Cell) -> Cell:
        """Copy a category with only its live features, names and slashes.

        Variables are not copied.
        """
        causes, root = self._causes[name], root.found()
        copies = {root: _without_edges(root)}
        # The path is None beneath a feature that is live with all its parts.
        pending: list[tuple[Cell, Path | None]] = [(root, None if (_ALL,) in causes else ())]
        seen = set(pending)
        for cell, path in pending:
            for feature, below in cell.edges.items():
                onward = (
                    None if path is None or (*path, feature, _ALL) in causes else (*path, feature)
                )
                if onward is None or onward in causes or feature in (NAME, SLASH, LENGTH):
                    if (below := below.found()) not in copies:
                        copies[below] = _without_edges(below)
                    copies[cell].edges[feature] = copies[below]
                    if onward and len(onward) > _LONGEST_PATH:
                        onward = None
                    if below.edges and (below, onward) not in seen:
                        seen.add((below, onward))
                        pending.append((below, onward))
        return copies[root]

    def _compare(
        self, graph: Graph, sides: list[int], cause: int, forced: Set[tuple[int, int]]
    ) -> dict[int, tuple[str, Path]]:
        """Make live what a right side compares.

        Return the name and path of each of its vertices.
        """
        below = [
            (name_of(graph, s), *place) for s in sides for place in [((), s), *places(graph, s)]
        ]
        uses = Counter(vertex for _, _, vertex in below)
        for name, path, vertex in below:
            if uses[vertex] > 1 or (cause, vertex) in forced:
                self._add(name, (*path, _ALL), cause)
            elif graph[vertex].sort is not Sort.VARIABLE:
                self._add(name, path, cause)
        return {vertex: (name, path) for name, path, vertex in below}

    def _add(self, name: str, path: Path, cause: int) -> None:
        if len(path) > _LONGEST_PATH:
            path = (*path[:_LONGEST_PATH], _ALL)
        causes = self._causes[name]
        for prefix in (path[:length] for length in range(1, len(path) + 1)):
            if prefix not in causes:
                causes[prefix] = cause
                self._pending.append((name, prefix))


def _without_edges(cell: Cell) -> Cell:
    return Cell(cell.sort, None, cell.source) if cell.sort is Sort.STRUCTURE else cell


def _every_place(graph: Graph, root: int) -> Iterator[tuple[Path, int]]:
    """Yield every path to each vertex. Beyond _LONGEST_PATH, yield only one for each edge."""
    level: dict[tuple[Path, int], None] = {((), root): None}
    for _ in range(_LONGEST_PATH):
        level = {
            ((*p, f), target): None for p, vertex in level for f, target in graph[vertex].edges
        }
        yield from level
    for path, vertex in level:
        yield from (((*path, *rest), target) for rest, target in places(graph, vertex))
