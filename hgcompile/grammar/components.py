"""The strongly connected components of a graph."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple


class Component(NamedTuple):
    members: list[int]
    cyclic: bool


def components(children: Mapping[int, Sequence[int]]) -> Iterator[Component]:
    """Every node's component, each after the components of its children (Tarjan 1972)."""
    # A node's place on the stack of open nodes, and the lowest place that it reaches.
    lowest: dict[int, int] = {}
    closed: set[int] = set()
    stack: list[int] = []
    path: list[tuple[int, int, Iterator[int]]] = []

    def enter(node: int) -> None:
        lowest[node] = len(stack)
        path.append((node, len(stack), iter(children.get(node, ()))))
        stack.append(node)

    for root in children:
        if root not in lowest:
            enter(root)
        while path:
            node, place, remaining = path[-1]
            if (unseen := next((c for c in remaining if c not in lowest), None)) is not None:
                enter(unseen)
                continue
            path.pop()
            reached = [lowest[child] for child in children.get(node, ()) if child not in closed]
            lowest[node] = min(reached, default=place)
            if lowest[node] >= place:
                members = stack[place:][::-1]
                del stack[place:]
                closed.update(members)
                yield Component(members, cyclic=bool(reached))
