"""The tables that link an expanded grammar to the feature grammar that it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from hgcompile.grammar.model import Rule
from hgcompile.support.json_types import typed
from hgcompile.surfaces.features.structures import LENGTH, Graph, Production, name_of
from hgcompile.surfaces.features.values import graph_from_json, graph_to_json
from hgcompile.text.feature_labels import NAME, SLASH


class Made(NamedTuple):
    """How a rule was made: its production's number, and the index of its label in `graphs`."""

    production: int
    label: int


@dataclass(frozen=True, eq=False)
class Features:
    """The `productions` and `start` as written, and how each expanded rule was `made`.

    `graphs` are the labels of the expanded categories, which have only live features.
    """

    productions: Sequence[Production]
    start: Graph
    graphs: Sequence[Graph]
    made: Sequence[Made]

    @cached_property
    def names(self) -> list[str]:
        """The names of all features in the grammar."""
        return _feature_names(
            [self.start, *(production.graph[1:] for production in self.productions)]
        )

    @cached_property
    def live_names(self) -> list[str]:
        """The names of the features that tell categories apart."""
        return _feature_names(self.graphs)

    def to_json(self) -> dict[str, Any]:
        productions = [(graph_to_json(graph), *others) for graph, *others in self.productions]
        start, *graphs = map(graph_to_json, [self.start, *self.graphs])
        return {"productions": productions, "start": start, "labels": graphs, "made": self.made}

    @classmethod
    def from_json(cls, tables: Mapping[str, Any], rules: Sequence[Rule]) -> Self:
        productions = [
            Production(graph_from_json(graph), tuple(words), typed(offset, int), typed(breaks, str))
            for graph, words, offset, breaks in tables["productions"]
        ]
        start, *graphs = map(graph_from_json, [tables["start"], *tables["labels"]])
        made = [
            Made(typed(production, int), typed(label, int)) for production, label in tables["made"]
        ]
        for production in productions:
            places = [
                at for at, word in enumerate(production.words, 1) if typed(word, str | None) is None
            ]
            if list(production.sides) != [0, *places] or not all(map(production.name_at, places)):
                raise ValueError("a production's structures do not fit its words")
        for (number, label), rule in zip(made, rules, strict=True):
            production = productions[number]
            if len(production.words) != len(rule.children) or production.name_at(0) != name_of(
                graphs[label]
            ):
                raise ValueError("a rule does not fit its production")
        name_of(start)
        return cls(productions, start, graphs, made)


def _feature_names(graphs: Sequence[Graph]) -> list[str]:
    structures = (dict(vertex.edges) for graph in graphs for vertex in graph)
    return sorted(
        {name for edges in structures if LENGTH not in edges for name in edges} - {NAME, SLASH}
    )
