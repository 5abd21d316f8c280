"""Repair takes a damaged or partial state to that of a nearby grammatical tree.

If a state a holds `evidence` of each constituent, and bindings are orthonormal, then for a tree x

    |encode(x) - a|^2 = |a|^2 + the sum over x's constituents of (1 - 2 evidence).

So the nearest tree is the cheapest state of zero energy, which the settling dynamics find. HRR
bindings are only nearly orthogonal, so evidence is measured against the best account of the state
so far, and measured again for as long as the tree comes nearer.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hgcompile.binding.protocol import Binding, Reading, State
from hgcompile.errors import HgcompileError, LimitError, RepairWarning, warn
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.fillers import Fillers
from hgcompile.harmony.mismatch import NO_SLOT, Units, structure_energy
from hgcompile.harmony.structure import ROOT, Constituent, Position, Structure, depth_of
from hgcompile.parsers.settling.run import STEP_LIMIT, Choice, Run
from hgcompile.parsers.settling.wiring import Wiring, refuse_if_large
from hgcompile.support import limits
from hgcompile.support.arrays import Floats, Integers

MAX_ROUNDS = 30
# Loud noise holds some evidence everywhere, and the tree would grow for ever.
MAX_GROWTH = 4
# Prices cross a gap at about 15 steps a level, so a state gets STEP_LIMIT more steps for each so
# many levels.
_LEVELS_A_LIMIT = 1_000
_LEVELS_BENEATH = 2
_CHEAP_UNITS = 40_000
# A position with no more evidence than this for any filler counts as empty, and gets no units.
_FAINT = 0.25
# Trees count as equally near within this squared distance, where one wrong binding counts 1.
_TOLERANCE = 0.01
_PRECISION = 1e-6
# No flat tensor product is this deep, so a state that has room here has room at any depth.
_UNBOUNDED_DEPTH = 40


def repair(binding: Binding, state: State) -> State:
    """Gives the state of a grammatical tree near this one, of the same type and size."""
    reading = binding.read(state)
    if reading.complete and not structure_energy(binding.constraints, reading.structure):
        return _encode(binding, reading.structure, state)
    smallest = _smallest_trees(binding, state)
    if reading.complete:
        tree = _settle(binding, state, reading.structure, _spanned(reading.structure), smallest)
    else:
        tree, cut_short = _approach(binding, state, reading.structure, smallest)
        if doubt := cut_short or _left_unexplained(binding, state, reading, tree):
            message = f"the repaired tree may be far from this state: {doubt}"
            warn(message, RepairWarning)
    return _encode(binding, tree, state)


def _approach(
    binding: Binding, state: State, account: Structure, smallest: "SmallestTrees"
) -> tuple[Structure, str]:
    """Settles again and again, each time from the last tree, while the trees come nearer.

    It gives the last tree, and a text that says which limit stopped the search, if one did.
    """
    least, room = math.inf, math.inf
    for _ in range(MAX_ROUNDS):
        nearby = _with_descendants(_spanned(account), binding.constraints.filler_count)
        room = min(room, MAX_GROWTH * len(nearby))
        if len(nearby) > room:
            return account, f"the search was still growing at {len(nearby):,} positions"
        tree = _settle(binding, state, account, nearby, smallest)
        if (distance := _distance(binding, state, tree)) > least - _TOLERANCE:
            return account, ""
        account, least = tree, distance
    return account, f"the trees were still coming nearer in round {MAX_ROUNDS}, the last"


def _left_unexplained(binding: Binding, state: State, reading: Reading, tree: Structure) -> str:
    """Gives a reason for doubt if the tree explains less than half of the state.

    Bindings beneath a gap that the search did not cross look just like noise.
    """
    whole = reading.residual**2 - _distance(binding, state, reading.structure)
    left = whole + _distance(binding, state, tree)
    if left <= whole / 2:
        return ""
    return (
        f"their squared distance is {left:.3g}, where the state's squared length is {whole:.3g}; "
        "the rest is noise, or lies beneath a gap of many levels"
    )


def _settle(
    binding: Binding,
    state: State,
    account: Structure,
    nearby: list[Position],
    smallest: "SmallestTrees",
) -> Structure:
    """Finds the tree that is nearest to the evidence at the nearby positions."""
    evidence = dict(zip(nearby, _evidence(binding, state, account, nearby), strict=True))
    positions = _with_ancestors(p for p in nearby if evidence[p].max() > _FAINT)
    network = PositionNetwork(smallest, positions)
    support = np.array([evidence[p] for p in positions])[network.rows, network.fillers]
    # The dynamics are paced for costs near 1.
    scale = float(support.max(initial=1))
    cost, tolerance = (network.sizes - 2 * support) / scale, max(_TOLERANCE / scale, _PRECISION)
    steps = STEP_LIMIT * (1 + depth_of(positions[-1]) // _LEVELS_A_LIMIT)
    run = Run(network.wiring, cost, tolerance, steps)
    # A tree that is too large to build is refused as that, proved or not.
    tree = network.structure(run.choice)
    if not run.optimal:
        raise HgcompileError(f"this state did not settle on a nearest tree in {run.steps:,} steps")
    return tree


def _evidence(
    binding: Binding, state: State, account: Structure, positions: list[Position]
) -> Floats:
    """Measures each filler at each position, without the crosstalk of the structure `account`."""
    table = _table(binding, account, positions)
    explained = binding.correlate(binding.superpose(positions, table, state), positions)
    evidence = binding.correlate(state, positions) - explained + table
    if not np.isfinite(evidence).all():
        raise HgcompileError("a state's activations must be finite real numbers")
    return evidence


def _distance(binding: Binding, state: State, tree: Structure) -> float:
    """Gives |encode(tree) - state|^2, less the |state|^2 that is the same for every tree."""
    positions = sorted(position for position, _ in tree)
    own = binding.correlate(_encode(binding, tree, state), positions)
    shared = binding.correlate(state, positions)
    return float(np.vdot(_table(binding, tree, positions), own - 2 * shared))


def _encode(binding: Binding, structure: Structure, like: State) -> State:
    positions = sorted({position for position, _ in structure})
    return binding.superpose(positions, _table(binding, structure, positions), like)


def _table(binding: Binding, structure: Structure, positions: list[Position]) -> Floats:
    """Writes a structure as activations of shape (positions, fillers)."""
    shape = (len(positions), binding.constraints.filler_count)
    if math.prod(shape) > limits.REPAIRED_CONSTITUENTS:
        raise LimitError(
            f"this state is too large to repair: it spreads over {shape[0]:,} positions, with "
            f"{shape[1]:,} fillers at each"
        )
    table, rows = np.zeros(shape), {position: row for row, position in enumerate(positions)}
    for position, filler in structure:
        table[rows[position], filler] = 1
    return table


def _spanned(structure: Structure) -> list[Position]:
    return _with_ancestors(position for position, _ in structure)


def _with_descendants(positions: list[Position], fillers: int) -> list[Position]:
    """Adds some levels beneath the positions, since what was missed may lie beneath a gap."""
    levels = 0
    while levels < _LEVELS_BENEATH or 2 * len(positions) * fillers <= _CHEAP_UNITS:
        positions = [ROOT, *(2 * position + side for position in positions for side in (0, 1))]
        levels += 1
    return positions


def _with_ancestors(positions: Iterable[Position]) -> list[Position]:
    found = {ROOT}
    for position in positions:
        while position not in found:
            found.add(position)
            position //= 2
    return sorted(found)


def _smallest_trees(binding: Binding, state: State) -> "SmallestTrees":
    """Finds each category's smallest tree that fits into a state of this type and size."""
    constraints, floor = binding.constraints, limits.TREE_DEPTH
    if not _has_room(binding, state, _UNBOUNDED_DEPTH):
        floor = next(d for d in range(_UNBOUNDED_DEPTH) if not _has_room(binding, state, d + 1))
    smallest = SmallestTrees(constraints, floor)
    if smallest.sizes_at(ROOT)[constraints.start] == math.inf:
        within = f" that fits in a vector of depth {floor}" * (floor < _UNBOUNDED_DEPTH)
        raise HgcompileError(f"this state cannot be repaired: the grammar has no tree{within}")
    return smallest


def _has_room(binding: Binding, state: State, depth: int) -> bool:
    try:
        _encode(binding, frozenset({(ROOT << depth, 0)}), state)
    except HgcompileError:
        return False
    return True


class SmallestTrees:
    """This table has each category's tree of fewest nodes that goes no deeper than `floor`."""

    def __init__(self, constraints: Constraints, floor: int) -> None:
        self.constraints, self.floor, self._fillers = constraints, floor, Fillers(constraints)
        # Row h is for trees of h levels or fewer. Its last entry is for NONE, which takes no room.
        self._sizes = [np.append(np.full(len(constraints.symbols), np.inf), 0)]
        while len(self._sizes) <= min(floor, limits.TREE_DEPTH) + 1:
            sizes = self._sizes[-1].copy()
            np.minimum.at(sizes, constraints.category, self._by_filler(self._sizes[-1]))
            if np.array_equal(sizes, self._sizes[-1]):
                break
            self._sizes.append(sizes)

    def sizes_at(self, position: Position) -> Floats:
        """Counts the nodes of each category's smallest tree at a position; inf if none fits."""
        levels = max(self.floor + 1 - depth_of(position), 0)
        return self._sizes[min(levels, len(self._sizes) - 1)]

    def constituents(self, category: int, position: Position) -> Iterator[Constituent]:
        def choose(at: Position, needed: int) -> int:
            fillers = self.constraints.fillers_of[needed]
            return fillers[self._by_filler(self.sizes_at(2 * at), fillers).argmin()]

        return self._fillers.subtree(position, category, self.sizes_at(position)[category], choose)

    def _by_filler(self, below: Floats, fillers: list[int] | slice = slice(None)) -> Floats:
        left, right = self.constraints.need_left[fillers], self.constraints.need_right[fillers]
        return np.where(self.constraints.hard[fillers], 1 + below[left] + below[right], np.inf)


class _Place(NamedTuple):
    """A position has a unit for each of its `fillers`, and a slot or NO_SLOT for each category."""

    fillers: Integers
    slots: Integers


class PositionNetwork:
    """This network has units at some `positions`, which are in order and include their parents.

    Any other position gets no units. A category there is free of energy, and stands for its
    smallest tree, whose nodes `sizes` counts with the unit above them.
    """

    def __init__(self, smallest: "SmallestTrees", positions: Sequence[Position]) -> None:
        self._smallest, self._constraints = smallest, smallest.constraints
        self._positions, self._places = positions, _places(smallest, positions)
        counts = [len(place.fillers) for place in self._places.values()]
        # These give each unit's index into `positions`, and its filler.
        self.rows = np.repeat(np.arange(len(positions)), counts)
        self.fillers = np.concatenate([place.fillers for place in self._places.values()])
        *columns, self.sizes = map(np.concatenate, zip(*map(self._units, positions), strict=True))
        units = Units._make(column.astype(np.uint32) for column in columns)
        root = NO_SLOT + 1
        demand = np.zeros(max(int(place.slots.max()) for place in self._places.values()) + 1)
        demand[root] = 1
        self.wiring = Wiring(units, demand, root=root)

    def structure(self, choice: Choice) -> Structure:
        found = {(self._positions[self.rows[u]], int(self.fillers[u])) for u in choice.values()}
        for position, filler in list(found):
            for child, need in self._constraints.needs(position, filler):
                if child not in self._places:
                    found.update(self._smallest.constituents(need, child))
        return frozenset(found)

    def _units(self, position: Position) -> tuple[Integers, Integers, Integers, Floats]:
        """Gives the slots that a position's units supply and need, and each unit's size."""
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


def _places(smallest: "SmallestTrees", positions: Sequence[Position]) -> dict[Position, _Place]:
    """Gives each position units for the categories that its parent's fillers can need there."""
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
        fits = constraints.hard & np.isfinite(below[left] + below[right])
        usable = fits & allowed[constraints.category]
        slots = np.where(allowed, slot_count - 1 + np.cumsum(allowed), NO_SLOT).astype(np.int32)
        places[position] = _Place(by_category[usable[by_category]], slots)
        slot_count, unit_count = slot_count + int(allowed.sum()), unit_count + int(usable.sum())
        refuse_if_large(
            unit_count, slot_count, f"the first {len(places):,} positions of this state"
        )
    return places
