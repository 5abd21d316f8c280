"""Applies a production again to full labels, to restore the features that expansion dropped."""

import re
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

from hgcompile.surfaces.features.structures import (
    LEFT,
    Cell,
    Clash,
    Graph,
    Production,
    Sort,
    each_outcome,
    frozen,
    outcome_count,
    thawed,
    unify,
)
from hgcompile.surfaces.features.values import Formula, show_value, to_nltk, with_formulas_reduced


class Disagreement(NamedTuple):
    """A clash as messages tell it. Each side is a place in the production, with the value there."""

    feature: str
    sides: tuple[tuple[int, str], ...]


class Replayed(NamedTuple):
    label: Graph
    disagreements: tuple[Disagreement, ...]


def outcomes(
    production: Production, children: Sequence[Graph], clashing: bool
) -> Iterator[Replayed]:
    """Yield the label that a production makes, once for each way to resolve its clashes."""
    # Unification changes cells for good, so each outcome starts afresh and repeats its choices.
    pending: list[tuple[int, ...]] = [()]
    for choices in pending:
        applied, disagreements = _Instance(production), list[Disagreement]()
        for at, (place, child) in enumerate(zip(applied.places, children, strict=True)):
            clashes = list[Clash]()
            if not unify(
                applied.side(place),
                applied.renamed_apart(child, place),
                clashes if clashing else None,
            ):
                break
            disagreements += map(_disagreement, clashes)
            if at < len(choices):
                next(islice(each_outcome(clashes), choices[at], None))
            else:
                earlier = (*choices, *[0] * (at - len(choices)))
                pending += [(*earlier, other) for other in range(1, outcome_count(clashes))]
        else:
            left = applied.reduced(applied.side(LEFT)) if children else applied.side(LEFT)
            yield Replayed(frozen(left, named=True), tuple(disagreements))


def instance(production: Production, children: Sequence[Graph]) -> str:
    """Write a production with the values that these children give its variables.

    The remaining variables are numbered, so that equal instances have equal texts.
    """
    applied = _Instance(production)
    for place, child in zip(applied.places, children, strict=True):
        unify(_with_own_variables(applied.side(place), {}), applied.renamed_apart(child, place))
    sides = [applied.side(place) for place in production.sides]
    for cell in _beneath(sides):
        # NLTK takes +F and F=1 for the same.
        cell.value = int(cell.value) if isinstance(cell.value, bool) else cell.value
    text = " ".join(repr(to_nltk(applied.reduced(side) if children else side)) for side in sides)
    numbers: dict[str, int] = {}
    return re.sub(r"\?\w+", lambda name: f"?{numbers.setdefault(name[0], len(numbers))}", text)


def start_clashes(start: Graph, category: Graph) -> list[Disagreement] | None:
    """List a category's clashes with the start. None if its name or its slash rules it out."""
    clashes = list[Clash]()
    is_met = unify(thawed(with_formulas_reduced(start))[0], thawed(category, 1)[0], clashes)
    return list(map(_disagreement, clashes)) if is_met else None


def _disagreement(clash: Clash) -> Disagreement:
    sides = sorted((cell.source, show_value(cell)) for cell in (clash.kept, clash.other))
    return Disagreement(clash.feature, tuple(sides))


class _Instance:
    """One application of a production, in which no two variables have the same name."""

    def __init__(self, production: Production) -> None:
        cells = thawed(production.graph)
        self._root, self.places = cells[0], list(production.sides)[1:]
        self._variables = {cell.value: cell for cell in cells if cell.sort is Sort.VARIABLE}
        self._taken = set(_variable_names(cells))
        self._reduced: set[Cell] = set()

    def side(self, place: int) -> Cell:
        return self._root.edges[str(place)]

    def renamed_apart(self, child: Graph, place: int) -> Cell:
        """Make cells of a child's label, and rename its variables where their names are taken."""
        cells = thawed(child, place)
        own, renamed = dict.fromkeys(_variable_names(cells)), {}
        taken, self._taken = self._taken, self._taken | own.keys()
        for name in filter(taken.__contains__, own):
            renamed[name] = Cell(Sort.VARIABLE, self._fresh(name))
        for cell in cells:
            if cell.sort is Sort.VARIABLE:
                fresh = renamed.get(cell.value)
                cell.value = fresh.value if fresh else cell.value or self._fresh("?x")
                self._variables[cell.value] = cell
            elif isinstance(cell.value, Formula):
                cell.forward = cell.value.given(renamed, place)
        return cells[0]

    def reduced(self, root: Cell) -> Cell:
        """Replace the variables in each formula beneath `root` by their values, and reduce it."""
        for cell in _beneath([root]):
            if isinstance(formula := cell.value, Formula) and cell not in self._reduced:
                self._reduced.add(cell)
                known = {n: self._variables[n] for n in formula.variables if n in self._variables}
                values = {name: self.reduced(one) for name, one in known.items() if one.forward}
                result = formula.given(values, cell.source)
                self._reduced.add(result)
                is_variable = result.sort is Sort.VARIABLE
                cell.forward = self._variables.get(result.value, result) if is_variable else result
        return root

    def _fresh(self, name: str) -> str:
        stem = name.rstrip("0123456789")
        fresh = next(f"{stem}{n}" for n in count(2) if f"{stem}{n}" not in self._taken)
        self._taken.add(fresh)
        return fresh


def _variable_names(cells: list[Cell]) -> Iterator[str]:
    for cell in cells:
        if isinstance(cell.value, Formula):
            yield from cell.value.variables
        elif cell.sort is Sort.VARIABLE and cell.value:
            yield cell.value


def _beneath(roots: list[Cell]) -> list[Cell]:
    cells = [root.found() for root in roots]
    seen = set(cells)
    for cell in cells:
        for below in map(Cell.found, cell.edges.values()):
            if below not in seen:
                seen.add(below)
                cells.append(below)
    return cells


def _with_own_variables(cell: Cell, copies: dict[Cell, Cell]) -> Cell:
    """Copy a structure but share its variables, so that unification changes only those."""
    if cell.sort is not Sort.STRUCTURE:
        return cell
    if cell not in copies:
        copies[cell] = Cell(Sort.STRUCTURE)
        copies[cell].edges = {key: _with_own_variables(c, copies) for key, c in cell.edges.items()}
    return copies[cell]
