"""The Hale-Smolensky constraints, one a row. Harmony is the energy's negative."""

from collections.abc import Iterator
from typing import NamedTuple

from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints

LEGEND = (
    "A structure's harmony is the sum over the rows that it meets, and its energy is the negative "
    "of that. A filler loses 1 for its parent and 1 for each child that it needs, and each legal "
    "pair of parent and child earns 2. Cost is -ln p, and is no part of the energy."
)


class Row(NamedTuple):
    """A constraint on one filler, or on it and any filler of `category` at `place`."""

    number: int | None
    filler: str
    place: str
    category: str
    harmony: int
    cost: float | None = None

    def cells(self, cost_format: str = ".4f") -> list[str]:
        cost = "" if self.cost is None else format(self.cost, cost_format)
        number = "" if self.number is None else str(self.number)
        return [number, self.filler, self.place, self.category, str(self.harmony), cost]


def constraint_rows(constraints: Constraints) -> Iterator[Row]:
    """The root's constraints, then those of the rules, then those of the words."""
    yield Row(None, "", "always", "", -1)
    yield Row(None, "", "root", constraints.show_category(constraints.start), 2)
    first_rule = constraints.first_rule
    for filler in [*range(first_rule, constraints.filler_count), *range(first_rule)]:
        _, left, right = constraints.columns[filler]
        shown = constraints.show_filler(filler)
        sides = {"left child": left, "right child": right}
        needs = {side: need for side, need in sides.items() if need != NONE}
        cost = float(constraints.cost[filler]) if constraints.weighted else None
        yield Row(filler, shown, "anywhere", "", -1 - len(needs), cost)
        for side, need in needs.items():
            yield Row(filler, shown, side, constraints.show_category(need), 2)


def row_count(constraints: Constraints) -> int:
    needs = (constraints.need_left != NONE).sum() + (constraints.need_right != NONE).sum()
    return 2 + constraints.filler_count + int(needs)
