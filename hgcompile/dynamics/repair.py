"""Repair: from a damaged or partial state to that of a nearby grammatical tree.

If a state a holds `evidence` of each constituent, and bindings are orthonormal, then for a tree x

    |encode(x) - a|^2 = |a|^2 + the sum over x's constituents of (1 - 2 evidence).

So the nearest tree is the cheapest state of zero energy, which the settling dynamics find. HRR
bindings are only nearly orthogonal, so evidence is measured against the best account of the state
so far, and measured again for as long as the tree comes nearer.
"""

import math
from collections.abc import Iterable

import numpy as np

from hgcompile.binding.protocol import Binding, State
from hgcompile.dynamics.positions import PositionNetwork, SmallestTrees
from hgcompile.dynamics.run import STEP_LIMIT, Run
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.harmony.constraints import Floats
from hgcompile.harmony.mismatch import structure_energy
from hgcompile.harmony.structure import ROOT, Position, Structure
from hgcompile.support import limits

_MOST_ROUNDS = 10
# Loud noise holds some evidence everywhere, and the tree would grow for ever.
_MOST_GROWTH = 4
_LEVELS_BENEATH = 2
_CHEAP_UNITS = 40_000
# A position with no more evidence than this for any filler counts as empty, and gets no units.
_FAINT = 0.25
# In squared distance, where one binding too many or too few counts 1.
_TOLERANCE = 0.01
_PRECISION = 1e-6
# No flat tensor product is this deep, so a state that has room here has room at any depth.
_UNBOUNDED_DEPTH = 40


def repair(binding: Binding, state: State) -> State:
    """The state of a grammatical tree near this one, in the same form."""
    reading = binding.read(state)
    if reading.complete and not structure_energy(binding.constraints, reading.structure):
        return _encode(binding, reading.structure, state)
    smallest = _smallest_trees(binding, state)
    if reading.complete:
        tree = _settle(binding, state, reading.structure, _spanned(reading.structure), smallest)
    else:
        tree = _approach(binding, state, reading.structure, smallest)
    return _encode(binding, tree, state)


def _approach(
    binding: Binding, state: State, account: Structure, smallest: SmallestTrees
) -> Structure:
    """Settle again and again, each time from the last tree, while the trees come nearer."""
    least, room = math.inf, math.inf
    for _ in range(_MOST_ROUNDS):
        nearby = _with_descendants(_spanned(account), binding.constraints.filler_count)
        room = min(room, _MOST_GROWTH * len(nearby))
        if len(nearby) > room:
            break
        tree = _settle(binding, state, account, nearby, smallest)
        if (distance := _distance(binding, state, tree)) > least - _TOLERANCE:
            break
        account, least = tree, distance
    return account


def _settle(
    binding: Binding,
    state: State,
    account: Structure,
    nearby: list[Position],
    smallest: SmallestTrees,
) -> Structure:
    """The tree that settles out of the evidence at the nearby positions."""
    evidence = dict(zip(nearby, _evidence(binding, state, account, nearby), strict=True))
    positions = _with_ancestors(p for p in nearby if evidence[p].max() > _FAINT)
    network = PositionNetwork(smallest, positions)
    support = np.array([evidence[p] for p in positions])[network.rows, network.fillers]
    # The dynamics are paced for costs near 1.
    scale = float(support.max(initial=1))
    cost, tolerance = (network.sizes - 2 * support) / scale, max(_TOLERANCE / scale, _PRECISION)
    run = Run(network.wiring, cost, tolerance, STEP_LIMIT)
    if run.status != "grammatical":
        raise HgcompileError(f"this state did not settle on a tree in {run.steps:,} steps")
    return network.structure(run.choice)


def _evidence(
    binding: Binding, state: State, account: Structure, positions: list[Position]
) -> Floats:
    """Each filler's activation at each position, without the crosstalk of the account."""
    table = _table(binding, account, positions)
    explained = binding.correlate(binding.superpose(positions, table, state), positions)
    evidence = binding.correlate(state, positions) - explained + table
    if not np.isfinite(evidence).all():
        raise HgcompileError("a state's activations must be finite real numbers")
    return evidence


def _distance(binding: Binding, state: State, tree: Structure) -> float:
    """|encode(tree) - state|^2, less the |state|^2 that is the same for every tree."""
    positions = sorted(position for position, _ in tree)
    own = binding.correlate(_encode(binding, tree, state), positions)
    shared = binding.correlate(state, positions)
    return float(np.vdot(_table(binding, tree, positions), own - 2 * shared))


def _encode(binding: Binding, structure: Structure, like: State) -> State:
    positions = sorted({position for position, _ in structure})
    return binding.superpose(positions, _table(binding, structure, positions), like)


def _table(binding: Binding, structure: Structure, positions: list[Position]) -> Floats:
    """A structure as activations of shape (positions, fillers)."""
    shape = (len(positions), binding.constraints.filler_count)
    if math.prod(shape) > limits.WEIGHT_ENTRIES // 4:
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
    """Some levels more: what was missed may lie beneath a gap."""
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


def _smallest_trees(binding: Binding, state: State) -> SmallestTrees:
    """The smallest trees that a state of this form has room for."""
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
