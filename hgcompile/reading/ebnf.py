"""Expands EBNF to plain rules, by way of a deterministic automaton over a category's children.

The automaton has one path for each sequence of children, so `A -> B* B*` adds no ambiguity. A
helper stands for the children that lead to one state, and so comes first on a right side.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from hgcompile.errors import LimitError
from hgcompile.support import limits

Leaf = TypeVar("Leaf")

# The least and the most repetitions that each operator allows.
POSTFIXES = {"?": (0, 1), "*": (0, None), "+": (1, None)}

# A state with one way in needs no helper: its children are copied into each rule, up to so many.
_MAX_COPIED = 16
# States can be large even where rules are few, so the work is limited as well as the rules.
_STEPS_PER_RULE = 25
_ENTRY, _EXIT = 0, 1


class Group(NamedTuple, Generic[Leaf]):
    """A choice of sequences, repeated from `least` to `most` times. None means no limit."""

    alternatives: Sequence[Sequence["Leaf | Group[Leaf]"]]
    least: int = 1
    most: int | None = 1


class _State(NamedTuple):
    moves: dict[int, int]
    is_final: bool


def leaves(items: Iterable[Leaf | Group[Leaf]]) -> Iterator[Leaf]:
    for item in items:
        if isinstance(item, Group):
            for alternative in item.alternatives:
                yield from leaves(alternative)  # type: ignore[misc]
        else:
            yield item


def reach(edges: Sequence[Iterable[int]], origins: Iterable[int], seen: set[int]) -> set[int]:
    """Return the nodes that the origins reach without passing through `seen`, and add them to it.

    The origins count as reached.
    """
    reached, pending = set(), list(origins)
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            reached.add(node)
            pending += edges[node]
    return reached


class Expander:
    """Expands the categories of one grammar, which share the limit on growth."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._rules = 0
        self._steps = 0
        self._name = ""

    def expand(
        self, name: str, category: int, choice: Group[int], helper: Callable[[str], int]
    ) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Yield the (left side, right side) of each plain rule for one category's EBNF.

        `helper` is called with the name of each new helper, and returns its number.
        """
        self._name = name
        states = _Automaton(choice, self._spend).determinized()
        ways_in = Counter(target for state in states for target in state.moves.values())
        helpers: dict[int, int] = {}
        prefixes: dict[int, tuple[int, ...]] = {_ENTRY: ()}
        if states[_ENTRY].is_final:
            yield category, ()
        for number, state in enumerate(states):
            for child, target in state.moves.items():
                children = (*prefixes[number], child)
                if states[target].is_final:
                    self._spend(rules=1)
                    yield category, children
                if not states[target].moves:
                    continue
                if ways_in[target] == 1 and len(children) < _MAX_COPIED:
                    prefixes[target] = children
                    continue
                if target not in helpers:
                    helpers[target] = helper(f"{name}#{len(helpers) + 1}")
                    prefixes[target] = (helpers[target],)
                self._spend(rules=1)
                yield helpers[target], children

    def _spend(self, steps: int = 0, rules: int = 0) -> None:
        self._steps += steps
        self._rules += rules
        if max(self._rules, self._steps // _STEPS_PER_RULE) > limits.EBNF_RULES:
            raise LimitError(
                f"{self._file}: the EBNF of {self._name} takes the grammar past the limit of "
                f"{limits.EBNF_RULES:,} expanded rules; give some of its groups rules of their own"
            )


class _Automaton:
    """A nondeterministic automaton, with `moves` that read a child and `skips` that read none."""

    def __init__(self, choice: Group[int], spend: Callable[[int], None]) -> None:
        self._spend = spend
        self._moves: list[list[tuple[int, int]]] = [[], []]
        self._skips: list[list[int]] = [[], []]
        self._closures: dict[tuple[int, ...], tuple[int, ...]] = {}
        self._connect(choice, _ENTRY, _EXIT)

    def determinized(self) -> list[_State]:
        """Apply the subset construction. No move leads back to the first state."""
        subsets = [self._closure((_ENTRY,))]
        numbers: dict[tuple[int, ...], int] = {}
        states = []
        for subset in subsets:
            targets: dict[int, list[int]] = {}
            for node in subset:
                self._spend(1 + 4 * len(self._moves[node]))
                for child, after in self._moves[node]:
                    targets.setdefault(child, []).append(after)
            states.append(_State({}, _EXIT in subset))
            for child, nodes in targets.items():
                if (target := self._closure(tuple(nodes))) not in numbers:
                    numbers[target] = len(subsets)
                    subsets.append(target)
                states[-1].moves[child] = numbers[target]
        return states

    def _closure(self, nodes: tuple[int, ...]) -> tuple[int, ...]:
        """Follow all skips.

        Leave out nodes that only skip, so that equivalent subsets are equal.
        """
        if nodes not in self._closures:
            reached = reach(self._skips, nodes, set())
            self._spend(2 * len(reached))
            kept = (node for node in reached if self._moves[node] or node == _EXIT)
            self._closures[nodes] = tuple(sorted(kept))
        return self._closures[nodes]

    def _node(self) -> int:
        self._spend(_STEPS_PER_RULE // 5)
        self._moves.append([])
        self._skips.append([])
        return len(self._moves) - 1

    def _connect(self, group: Group[int], begin: int, end: int) -> None:
        copies = max(group.least, 1) if group.most is None else group.most
        for copy in range(copies):
            if copy >= group.least:
                self._skips[begin].append(end)
            # Each copy has its own ends, or a loop would lead back into its neighbours.
            first, last = self._node(), self._node()
            self._skips[begin].append(first)
            for alternative in group.alternatives:
                self._connect_sequence(alternative, first, last)
            if group.most is None and copy == copies - 1:
                self._skips[last].append(first)
            begin = last
        self._skips[begin].append(end)

    def _connect_sequence(self, items: Sequence[int | Group[int]], begin: int, end: int) -> None:
        self._spend(1)
        if not items:
            self._skips[begin].append(end)
        for position, item in enumerate(items, 1):
            after = end if position == len(items) else self._node()
            if isinstance(item, Group):
                self._connect(item, begin, after)
            else:
                self._moves[begin].append((item, after))
            begin = after
