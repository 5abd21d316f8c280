"""The Hale-Smolensky constraints, one a row. Harmony is the energy's negative."""

from collections.abc import Iterator
from typing import NamedTuple

from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.violations import tidy

_LEGEND = (
    "A structure's harmony is the sum over the rows that it meets, and its energy is the negative "
    "of that. {} Cost is -ln p, and is no part of the energy."
)
_COUNTED = (
    "A filler loses 1 for its parent and 1 for each child that it needs, and each legal pair of "
    "parent and child earns 2."
)
_WEIGHED = (
    "A filler loses its penalty, its own category's strength and that of each child that it needs. "
    "Each legal pair of parent and child earns twice the child's strength."
)


class Row(NamedTuple):
    """A constraint on one filler, or on it and any filler of `category` at `place`.

    `strength` is that of the category there or, in a filler's own row, of what that filler is.
    """

    number: int | None
    filler: str
    place: str
    category: str
    harmony: float
    strength: float
    penalty: float | None = None
    cost: float | None = None

    def cells(self, headings: list[str], cost_format: str = ".4f") -> list[str]:
        def cell(value: object) -> str:
            return "" if value is None else str(tidy(value) if isinstance(value, float) else value)

        cost = "" if self.cost is None else format(self.cost, cost_format)
        return [cost if name == "cost" else cell(getattr(self, name)) for name in headings]


def legend(constraints: Constraints) -> str:
    return _LEGEND.format(_COUNTED if constraints.counts_violations else _WEIGHED)


def headings(constraints: Constraints) -> list[str]:
    """The columns that this grammar needs. A plain one has no cost, strength or penalty."""
    weights = [] if constraints.counts_violations else ["strength", "penalty"]
    return [*Row._fields[:5], *weights, *(["cost"] if constraints.weighted else [])]


def constraint_rows(constraints: Constraints) -> Iterator[Row]:
    """The root's constraints, then those of the rules, then those of the words."""
    strength, constant = constraints.strength.tolist(), constraints.constant
    yield Row(None, "", "always", "", -constant, constant)
    yield Row(
        None, "", "root", constraints.show_category(constraints.start), 2 * constant, constant
    )
    first_rule = constraints.first_rule
    for filler in [*range(first_rule, constraints.filler_count), *range(first_rule)]:
        category, left, right = constraints.columns[filler]
        shown, penalty = constraints.show_filler(filler), float(constraints.penalty[filler])
        sides = {"left child": left, "right child": right}
        needs = {side: need for side, need in sides.items() if need != NONE}
        cost = float(constraints.cost[filler]) if constraints.weighted else None
        loss = penalty + sum(strength[one] for one in (category, *needs.values()))
        yield Row(filler, shown, "anywhere", "", -loss, strength[category], penalty or None, cost)
        for side, need in needs.items():
            name = constraints.show_category(need)
            yield Row(filler, shown, side, name, 2 * strength[need], strength[need])


def row_count(constraints: Constraints) -> int:
    needs = (constraints.need_left != NONE).sum() + (constraints.need_right != NONE).sum()
    return 2 + constraints.filler_count + int(needs)
