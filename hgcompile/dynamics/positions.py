"""A network over tree positions: a unit for each filler that the grammar allows at each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hgcompile.dynamics.readout import Choice
from hgcompile.dynamics.rules import MOST_UNSEEN_NODES
from hgcompile.dynamics.wiring import NO_SLOT, Units, Wiring, refuse_if_large
from hgcompile.errors import LimitError
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints, Floats, Integers
from hgcompile.harmony.structure import ROOT, Constituent, Position, Structure, depth_of
from hgcompile.support import limits


class SmallestTrees:
    """Each category's tree of fewest nodes, among those that end by the depth `floor`."""

    def __init__(self, constraints: Constraints, floor: int) -> None:
        self.constraints, self.floor = constraints, floor
        # Row h is for trees of h levels or fewer. Its last entry is for NONE, which takes no room.
        self._sizes = [np.append(np.full(len(constraints.symbols), np.inf), 0)]
        while len(self._sizes) <= min(floor, limits.TREE_DEPTH) + 1:
            sizes = self._sizes[-1].copy()
            np.minimum.at(sizes, constraints.category, self._by_filler(self._sizes[-1]))
            if np.array_equal(sizes, self._sizes[-1]):
                break
            self._sizes.append(sizes)

    def sizes_at(self, position: Position) -> Floats:
        """For each category; infinite where no tree fits below the position."""
        levels = max(self.floor + 1 - depth_of(position), 0)
        return self._sizes[min(levels, len(self._sizes) - 1)]

    def constituents(self, category: int, position: Position) -> Iterator[Constituent]:
        if (nodes := self.sizes_at(position)[category]) > MOST_UNSEEN_NODES:
            raise LimitError(
                f"the smallest tree of {self.constraints.show_category(category)} has "
                f"{nodes:,.0f} nodes; the limit is {MOST_UNSEEN_NODES:,}"
            )
        pending = [(position, category)]
        while pending:
            position, category = pending.pop()
            fillers = self.constraints.fillers_of[category]
            filler = fillers[self._by_filler(self.sizes_at(2 * position), fillers).argmin()]
            yield position, filler
            needs = enumerate(self.constraints.columns[filler][1:], 2 * position)
            pending += [(child, need) for child, need in needs if need != NONE]

    def _by_filler(self, below: Floats, fillers: list[int] | slice = slice(None)) -> Floats:
        left, right = self.constraints.need_left[fillers], self.constraints.need_right[fillers]
        return 1 + below[left] + below[right]


class _Place(NamedTuple):
    """One position's units, and the slot of each category there, which is NO_SLOT if none."""

    fillers: Integers
    slots: Integers


class PositionNetwork:
    """`positions` are in order, and include each one's parent.

    Any other position gets no units. A category there is free of energy, and stands for its
    smallest tree, whose nodes `sizes` counts with the unit above them.
    """

    def __init__(self, smallest: SmallestTrees, positions: Sequence[Position]) -> None:
        self._smallest, self._constraints = smallest, smallest.constraints
        self._positions, self._places = positions, _places(smallest, positions)
        counts = [len(place.fillers) for place in self._places.values()]
        # Each unit's index into `positions`, and its filler.
        self.rows = np.repeat(np.arange(len(positions)), counts)
        self.fillers = np.concatenate([place.fillers for place in self._places.values()])
        *columns, self.sizes = map(np.concatenate, zip(*map(self._units, positions), strict=True))
        units = Units._make(column.astype(np.uint32) for column in columns)
        root = NO_SLOT + 1
        demand = np.zeros(max(int(place.slots.max()) for place in self._places.values()) + 1)
        demand[root] = 1
        self.wiring = Wiring(units, demand, root)

    def structure(self, choice: Choice) -> Structure:
        found = {(self._positions[self.rows[u]], int(self.fillers[u])) for u in choice.values()}
        for position, filler in list(found):
            for child, need in enumerate(self._constraints.columns[filler][1:], 2 * position):
                if need != NONE and child not in self._places:
                    found.update(self._smallest.constituents(need, child))
        return frozenset(found)

    def _units(self, position: Position) -> tuple[Integers, Integers, Integers, Floats]:
        """The slots that a position's units supply, need first and need second, and their sizes."""
        constraints, (fillers, slots) = self._constraints, self._places[position]
        sizes, needed = np.ones(len(fillers)), []
        for child, needs in enumerate(
            (constraints.need_left, constraints.need_right), 2 * position
        ):
            if child in self._places:
                needed.append(self._places[child].slots[needs[fillers]])
            else:
                needed.append(np.full_like(fillers, NO_SLOT))
                sizes += self._smallest.sizes_at(child)[needs[fillers]]
        return slots[constraints.category[fillers]], np.maximum(*needed), np.minimum(*needed), sizes


def _places(smallest: SmallestTrees, positions: Sequence[Position]) -> dict[Position, _Place]:
    """A position allows what its parent's fillers can need on that side, if there is room."""
    constraints = smallest.constraints
    left, right = constraints.need_left, constraints.need_right
    by_category = np.argsort(constraints.category, kind="stable").astype(np.int32)
    places: dict[Position, _Place] = {}
    slot_count, unit_count = NO_SLOT + 1, 0
    for position in positions:
        allowed = np.zeros(len(constraints.symbols) + 1, bool)
        if position == ROOT:
            allowed[constraints.start] = True
        else:
            allowed[(left, right)[position % 2][places[position // 2].fillers]] = True
        allowed[NONE] = False
        below = smallest.sizes_at(2 * position)
        usable = allowed[constraints.category] & np.isfinite(below[left] + below[right])
        slots = np.where(allowed, slot_count - 1 + np.cumsum(allowed), NO_SLOT).astype(np.int32)
        places[position] = _Place(by_category[usable[by_category]], slots)
        slot_count, unit_count = slot_count + int(allowed.sum()), unit_count + int(usable.sum())
        refuse_if_large(
            unit_count, slot_count, f"the first {len(places):,} positions of this state"
        )
    return places
