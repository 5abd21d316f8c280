"""Converts NLTK's feature structures and formulas to our graphs and back, and those to JSON.

NLTK prints them and reduces lambda terms here. It never unifies for us.
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from nltk import featstruct
from nltk.grammar import FeatStructNonterminal
from nltk.sem import drt, logic

from hgcompile.errors import LimitError
from hgcompile.surfaces.features.structures import (
    LENGTH,
    Cell,
    Graph,
    Production,
    Sort,
    Vertex,
    thawed,
)
from hgcompile.text.decoding import composed
from hgcompile.text.feature_labels import NAME, SLASH, without_variables

_SPECIAL = {NAME: featstruct.TYPE, SLASH: featstruct.SLASH}
_SEQUENCES: dict[str, Any] = {
    "tuple": featstruct.FeatureValueTuple,
    "set": featstruct.FeatureValueSet,
    "concatenation": featstruct.FeatureValueConcat,
    "union": featstruct.FeatureValueUnion,
}
_LOGICS = {"drt": drt.DrtParser, "logic": logic.LogicParser}


class UnsupportedError(Exception):
    """A structure has something that NLTK's notation cannot write."""


class Formula:
    """Wraps a lambda term, tuple or set of NLTK's. Its variables are identified by their names.

    As in NLTK, formulas are compared without reducing them. The formulas of a child and of the
    start are reduced beforehand, but those that a right side asks for are not.
    """

    def __init__(self, value: Any) -> None:
        self.value = value

    @cached_property
    def variables(self) -> list[str]:
        return sorted({variable.name for variable in self.value.variables()})

    @cached_property
    def reduced(self) -> "Formula":
        return Formula(self.given({}, 0).value.value)

    @cached_property
    def shape(self) -> str:
        """The reduced formula's text without its variables, which renaming does not change."""
        return without_variables(str(self.reduced.value))

    def __eq__(self, other: object) -> bool:
        is_alike = isinstance(other, Formula) and type(self.value) is type(other.value)
        return isinstance(other, Formula) and is_alike and bool(self.value == other.value)

    def __hash__(self) -> int:
        return hash(self.shape)

    def given(self, values: Mapping[str, Cell], source: int) -> Cell:
        """Substitute these values for the variables, reduce the result, and return it as a cell."""
        bindings = {logic.Variable(name): to_nltk(cell) for name, cell in values.items()}
        for value in bindings.values():
            if isinstance(value, featstruct.FeatStruct):
                value.freeze()
        try:
            return from_nltk(_substituted(self.value, bindings), {}, source)
        except RecursionError:
            raise LimitError(f"the formula {self.value!s:.80} is too deep to reduce") from None


def with_formulas_reduced(graph: Graph) -> Graph:
    return tuple(
        vertex._replace(value=vertex.value.reduced) if isinstance(vertex.value, Formula) else vertex
        for vertex in graph
    )


def _substituted(value: Any, bindings: dict[Any, Any]) -> Any:
    """Substitute into a value. A sequence is taken apart, so that its terms get only terms."""
    if isinstance(value, logic.Expression):
        return value.substitute_bindings(dict(_as_terms(bindings)))
    if (sequence := type(value)) in _SEQUENCES.values():
        return sequence([_substituted(member, bindings) for member in value])
    if isinstance(value, featstruct.FeatStruct):
        (copy := value.substitute_bindings(bindings)).freeze()
        return copy
    return bindings.get(value, value)


def _as_terms(bindings: Mapping[Any, Any]) -> Iterable[tuple[Any, Any]]:
    """Yield the bindings as terms: a plain value becomes a constant, and a structure is left out.

    NLTK would fail on either.
    """
    for variable, value in bindings.items():
        if isinstance(value, logic.Expression | logic.Variable):
            yield variable, value
        elif isinstance(value, str | int):
            yield variable, logic.ConstantExpression(logic.Variable(str(value)))


def from_nltk(value: Any, shared: dict[Any, Cell], source: int = 0) -> Cell:
    """Convert an NLTK value to cells. `shared` has the variables and structures seen so far."""
    if isinstance(value, logic.Variable):
        return shared.setdefault(value, Cell(Sort.VARIABLE, value.name, source))
    if value is None or isinstance(value, str | int | float):
        return Cell(Sort.VALUE, composed(value) if isinstance(value, str) else value, source)
    if isinstance(value, (logic.Expression, *_SEQUENCES.values())):
        return Cell(Sort.VALUE, Formula(value), source)
    if not isinstance(value, featstruct.FeatStruct):
        raise UnsupportedError(f"the value {value!r:.40} is of a kind that is not read")
    if id(value) not in shared:
        cell = shared[id(value)] = Cell(Sort.STRUCTURE, None, source)
        is_list = isinstance(value, list)
        features = [*enumerate(value), (LENGTH, len(value))] if is_list else value.items()
        for key, below in features:
            if isinstance(key, featstruct.Feature) and key not in _SPECIAL.values():
                raise UnsupportedError(f"the feature {key!r} has a class of its own")
            if key == featstruct.SLASH and not isinstance(below, featstruct.FeatStruct):
                if below is not False:
                    raise UnsupportedError("a slash is followed by a category")
            else:
                cell.edges[composed(str(key))] = from_nltk(below, shared, source)
    return shared[id(value)]


def to_nltk(cell: Cell, made: dict[Cell, Any] | None = None) -> Any:
    cell, made = cell.found(), {} if made is None else made
    if cell.sort is Sort.VALUE:
        return cell.value.value if isinstance(cell.value, Formula) else cell.value
    if cell in made:
        return made[cell]
    if cell.sort is Sort.VARIABLE:
        made[cell] = logic.Variable(cell.value or f"?x{len(made)}")
    elif LENGTH in cell.edges:
        made[cell] = featstruct.FeatList()
        for place in map(str, range(cell.edges[LENGTH].found().value)):
            made[cell].append(to_nltk(cell.edges.get(place) or Cell(Sort.VARIABLE), made))
    else:
        made[cell] = FeatStructNonterminal()
        for key, below in cell.edges.items():
            made[cell][_SPECIAL.get(key, key)] = to_nltk(below, made)
    return made[cell]


def as_label(graph: Graph) -> Any:
    """Convert a graph to an NLTK label, frozen as those of NLTK's own trees are."""
    label = to_nltk(thawed(graph)[0])
    label.freeze()
    return label


def show_category(graph: Graph) -> str:
    """Write a category as NLTK prints it, but without empty brackets."""
    return _without_empty_brackets(as_label(graph))


def show_production(production: Production) -> str:
    cells = thawed(production.graph)
    sides = {
        place: _without_empty_brackets(to_nltk(cells[side]))
        for place, side in production.sides.items()
    }
    right = (sides.get(place) or repr(word) for place, word in enumerate(production.words, 1))
    return f"{sides[0]} -> {' '.join(right) or 'ε'}"


def _without_empty_brackets(label: Any) -> str:
    return re.sub(r"(?<=[\w-])\[\](?=/|$)", "", repr(label))


def show_value(cell: Cell) -> str:
    value = to_nltk(cell)
    if isinstance(value, bool):
        return "+" if value else "-"
    return repr(value) if cell.edges else str(value)


def graph_to_json(graph: Graph) -> list[Any]:
    """Convert a graph to a JSON list of its vertices.

    A structure becomes an object of its edges. A variable or a formula becomes [kind, content].
    """

    def stored(vertex: Vertex) -> Any:
        if vertex.sort is Sort.VALUE:
            value = vertex.value
            return _formula_to_json(value.value) if isinstance(value, Formula) else value
        return dict(vertex.edges) if vertex.sort is Sort.STRUCTURE else ["variable", vertex.value]

    return list(map(stored, graph))


def graph_from_json(entries: Any) -> Graph:
    """Undo `graph_to_json`. Raises ValueError or TypeError if the entries are malformed."""

    def vertex(stored: Any) -> Vertex:
        if isinstance(stored, dict):
            if not all(type(to) is int and 0 <= to < len(entries) for to in stored.values()):
                raise ValueError("a feature leads nowhere")
            return Vertex(Sort.STRUCTURE, None, tuple(sorted(stored.items())))
        if not isinstance(stored, list):
            return Vertex(Sort.VALUE, stored)
        if stored[0] == "variable" and isinstance(stored[1], str | None):
            return Vertex(Sort.VARIABLE, stored[1])
        return Vertex(Sort.VALUE, Formula(_formula_from_json(stored)))

    return tuple(map(vertex, entries))


def _formula_to_json(value: Any) -> Any:
    for kind, sequence in _SEQUENCES.items():
        if isinstance(value, sequence):
            members = list(map(_formula_to_json, value))
            return [kind, sorted(members, key=repr) if isinstance(value, frozenset) else members]
    if isinstance(value, logic.Expression):
        return ["drt" if isinstance(value, drt.DrtExpression) else "logic", str(value)]
    if isinstance(value, logic.Variable):
        return ["variable", value.name]
    return ["structure", repr(value)] if isinstance(value, featstruct.FeatStruct) else value


def _formula_from_json(stored: Any) -> Any:
    if not isinstance(stored, list):
        return stored
    kind, content = stored
    if kind in _SEQUENCES:
        return _SEQUENCES[kind](list(map(_formula_from_json, content)))
    if not isinstance(content, str):
        raise TypeError(f"a {kind} is not text")
    if kind == "variable":
        return logic.Variable(content)
    if kind == "structure":
        (structure := FeatStructNonterminal(content)).freeze()
        return structure
    with suppress(logic.LogicalExpressionException):
        return _LOGICS[kind]().parse(content)
    raise ValueError(f"the formula {content:.40} cannot be read")
