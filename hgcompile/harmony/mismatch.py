"""The energy as a sum of squared mismatches, and the W that they multiply out to.

A *slot* is a category in some place. Each unit supplies one slot and needs up to two, which is the
matrix C, and the root's need for the start is the target:

    E(a) = sum over slots of strength (C a - target)^2  +  sum over units of penalty a^2
         = constant - bias.a - a.W.a
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.structure import (
    ROOT,
    Constituent,
    Constituents,
    Position,
    key_of,
    position_count,
)
from hgcompile.support import limits
from hgcompile.support.arrays import Floats, Integers, Longs, Matrix, from_tensor
from hgcompile.support.progress import announce

Activations = Mapping[Constituent, float]
# Unsigned, so that Numba does not test each index for a negative one.
SlotNumbers = NDArray[np.uint32]
# The slot of a child that a unit does not need. Its mismatch counts for nothing.
NO_SLOT = 0
DEEPEST_FLAT = 40
_BYTES_AN_ENTRY = 12


class Units(NamedTuple):
    """The columns of C: each unit adds to the slot it supplies, and takes from those it needs."""

    supplies: SlotNumbers
    first: SlotNumbers
    second: SlotNumbers


@dataclass(frozen=True, eq=False)
class Weights:
    """These weights give a flat state a the energy constant - bias.a - a.W.a.

    >>> net = hgcompile.compile("grammars/blouw2015.cfg")
    >>> weights, a = net.weights(), net.encode("(S (A a))", flat=True)
    >>> round(weights.constant - weights.bias @ a - a @ (weights.W @ a)), round(weights.energy(a))
    (1, 1)
    """

    W: Matrix
    """This symmetric matrix is a SciPy sparse array, a `FoldedMatrix` or a `Circulant`."""
    bias: Floats
    """This vector is the linear term."""
    constant: float
    """This is the energy of the empty state."""
    note: str = ""
    """This text says where the energy is exact."""
    caveat: str = ""
    """This text is empty unless the weights may misjudge a tree that they hold."""

    def energy(self, vector: ArrayLike) -> float:
        """Gives the energy of one flat state, which may be a PyTorch tensor.

        >>> round(weights.energy(0.5 * a), 6)
        0.5
        """
        state = from_tensor(vector)
        return float(self.constant - np.dot(self.bias, state) - np.dot(state, self.W @ state))


@dataclass(frozen=True, eq=False)
class Mismatch:
    """The energy of some units.

    `target` and `strength` have an entry for each slot, and `penalty` for each unit.
    """

    units: Units
    target: Floats
    strength: Floats | float = 1.0
    penalty: Floats | float = 0.0
    note: str = ""
    caveat: str = ""

    @property
    def width(self) -> int:
        return len(self.units.supplies)

    def balance(self, activations: Floats) -> Floats:
        """C a - target: supplied minus needed, for each slot."""
        count = len(self.target)
        supplied, first, second = (np.bincount(slots, activations, count) for slots in self.units)
        balance: Floats = supplied - first - second - self.target
        balance[NO_SLOT] = 0
        return balance

    def terms(self, activations: Floats) -> Floats:
        """What each slot adds to the energy, and then each unit."""
        squares = self.strength * self.balance(activations) ** 2
        return np.concatenate([squares, self.penalty * activations**2])

    def energy(self, activations: Floats) -> float:
        return float(self.terms(activations).sum())

    @cached_property
    def matrix(self) -> Any:
        """C, as a SciPy sparse array."""
        from scipy import sparse

        slots = np.concatenate(self.units).astype(np.int32)
        signs, there = np.repeat([1.0, -1.0, -1.0], self.width), slots != NO_SLOT
        units = np.tile(np.arange(self.width, dtype=np.int32), 3)
        entries = signs[there], (slots[there], units[there])
        return sparse.csr_array(entries, (len(self.target), self.width))

    def squares(self) -> tuple[Any, Floats]:
        """A sparse M and a vector t with E(a) = |M a - t|^2."""
        from scipy import sparse

        scale = np.sqrt(np.broadcast_to(self.strength, len(self.target)))
        penalties = sparse.diags_array(np.sqrt(np.broadcast_to(self.penalty, self.width)))
        penalties = penalties.tocsr()[np.flatnonzero(self.penalty)]
        matrix = sparse.vstack([sparse.diags_array(scale) @ self.matrix, penalties], format="csr")
        return matrix, np.pad(scale * self.target, (0, penalties.shape[0]))

    def weights(self) -> Weights:
        matrix, target = self.squares()
        pairs = (-matrix.T).tocsr() @ matrix
        pairs.sort_indices()
        return Weights(pairs, 2 * matrix.T @ target, float(target @ target), self.note)


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeMismatch(Mismatch):
    """A mismatch whose slots lie at tree positions.

    Slot s is for `categories[s]` at `positions[places[s]]`.
    """

    positions: Sequence[Position]
    places: Longs
    categories: Longs

    def slot(self, number: int) -> tuple[Position, int]:
        return self.positions[self.places[number]], int(self.categories[number])


def among(constraints: Constraints, units: Sequence[Constituent]) -> TreeMismatch:
    """The mismatch whose units are these constituents, at any depth."""
    fillers = np.array([filler for _, filler in units], int)
    return _wired(constraints, *_numbered([position for position, _ in units]), fillers)


def _numbered(own: list[Position]) -> tuple[list[Position], Longs]:
    """Lists the root, these positions and their children; a place is a first index in that list."""
    positions = [ROOT, *(at for p in own for at in (p, 2 * p, 2 * p + 1))]
    firsts: dict[int | bytes, int] = {}
    places = list(map(firsts.setdefault, map(key_of, positions), count()))[1:]
    return positions, np.array(places, int).reshape(-1, 3).T


def down_to(constraints: Constraints, depth: int) -> TreeMismatch:
    """The mismatch whose units are all constituents within a depth.

    Filler f at position p is unit (p - 1) fillers + f.
    """
    if (units := unit_count(constraints, depth)) > limits.MODEL_STATE_UNITS:
        raise LimitError(f"depth {depth} is too large: a state has {units:,} units")
    return replace(_flat(constraints, np.arange(units)), note=exact_to(depth))


def _flat(constraints: Constraints, units: Longs) -> TreeMismatch:
    place, fillers = np.divmod(units, constraints.filler_count)
    places = np.array([place, 2 * place + 1, 2 * place + 2])
    return _wired(constraints, range(ROOT, 4 << DEEPEST_FLAT), places, fillers)


def _wired(
    constraints: Constraints,
    positions: Sequence[Position],
    places: Longs,
    fillers: Longs,
    roots: ArrayLike = (0,),
) -> TreeMismatch:
    """Wires each unit to its slots.

    `places` has each unit's own place and its children's, and `roots` those that need the start.
    """
    count = len(constraints.symbols)
    categories = np.array([rows[fillers] for rows in constraints.rows])
    keys = np.where(categories == NONE, NONE, places * count + categories)
    starts = np.asarray(roots) * count + constraints.start
    keys = np.concatenate([[NONE], starts, keys.ravel()])
    # A tree's keys come in long runs, which a stable sort merges quickly.
    order = keys.argsort(kind="stable")
    is_new, numbers = np.diff(keys[order], prepend=NONE - 1) != 0, np.empty(len(keys), np.uint32)
    slots, numbers[order] = keys[order[is_new]], is_new.cumsum() - 1
    slot_places, slot_categories = np.divmod(slots, count)
    return TreeMismatch(
        Units._make(numbers[1 + len(starts) :].reshape(3, -1)),
        target=np.bincount(numbers[1 : 1 + len(starts)], minlength=len(slots)).astype(float),
        strength=constraints.strength[slot_categories],
        penalty=constraints.penalty[fillers],
        positions=positions,
        places=slot_places,
        categories=slot_categories,
    )


def tree_energies(
    constraints: Constraints, fillers: Longs, left: Longs, right: Longs, roots: Longs
) -> Floats:
    """The energies of trees whose nodes are rows, where each tree's last row is its root."""
    categories = np.append(constraints.category[fillers], NONE)
    strength = np.append(constraints.strength, 0)

    def squares(rows: Longs, needs: Integers | int) -> Floats:
        """With one filler a position, a slot's mismatch is 1 or -1 unless the need is met."""
        return np.where(categories[rows] == needs, 0, strength[categories[rows]] + strength[needs])

    terms = constraints.penalty[fillers] + squares(left, constraints.need_left[fillers])
    terms += squares(right, constraints.need_right[fillers])
    terms[roots] += squares(roots, constraints.start)
    return np.add.reduceat(terms, np.append(0, roots[:-1] + 1))


def energies(
    constraints: Constraints, states: Sequence[Collection[tuple[Constituent, float]]]
) -> Floats:
    """The energy of each state, which is given as its active units with their activations."""
    pairs = list(chain.from_iterable(states))
    positions = [position for (position, _), _ in pairs]
    fillers = np.array([filler for (_, filler), _ in pairs], int)
    if max(positions, default=ROOT) * len(states) * len(constraints.symbols) < 1 << 60:
        own = np.array(positions, np.int64)
        places = np.array([own, 2 * own, 2 * own + 1]) - ROOT
    else:
        places = _numbered(positions)[1]
    span = int(places.max(initial=0)) + 1
    owners = np.repeat(np.arange(len(states)), list(map(len, states)))
    mismatch = _wired(
        constraints, (), places + span * owners, fillers, span * np.arange(len(states))
    )
    terms = mismatch.terms(np.array([level for _, level in pairs], float))
    owners = np.concatenate([np.maximum(mismatch.places // span, 0), owners])
    return np.asarray(np.bincount(owners, terms), float)


def energy(constraints: Constraints, activations: Activations) -> float:
    return float(energies(constraints, [activations.items()])[0])


def flat_energy(constraints: Constraints, vector: Floats) -> float:
    active = np.flatnonzero(vector)
    return _flat(constraints, active).energy(vector[active])


def fully_active(structure: Constituents) -> Activations:
    return dict.fromkeys(sorted(structure), 1.0)


def structure_energy(constraints: Constraints, structure: Constituents) -> float:
    return among(constraints, list(structure)).energy(np.ones(len(structure)))


def structure_cost(constraints: Constraints, structure: Constituents) -> float:
    """-ln of the product of the fillers' probabilities."""
    return math.fsum(constraints.cost[[filler for _, filler in structure]])


def exact_to(depth: int) -> str:
    return f"exact for every state down to depth {depth}"


def unit_count(constraints: Constraints, depth: int) -> int:
    if depth < 0:
        raise HgcompileError(f"a depth is 0 or more, not {depth}")
    if depth > DEEPEST_FLAT:
        raise LimitError(f"depth {depth} is too large: it has more than 2^{depth} positions")
    return position_count(depth) * constraints.filler_count


def entry_count(constraints: Constraints, depth: int) -> int:
    """An upper bound on W's non-zero entries, found without multiplying anything out."""
    count = len(constraints.symbols)
    supplies, left, right = (np.bincount(r[r != NONE], minlength=count) for r in constraints.rows)
    positions = unit_count(constraints, depth) // constraints.filler_count
    within = int(supplies @ supplies + left @ left + right @ right)
    return positions * within + (positions - 1) * int((left + right) @ supplies)


def explicit_weights(constraints: Constraints, depth: int) -> Weights:
    """The whole sparse W down to a depth."""
    if (entries := entry_count(constraints, depth)) > limits.WEIGHT_ENTRIES:
        fitting = [d for d in range(depth) if entry_count(constraints, d) <= limits.WEIGHT_ENTRIES]
        advice = f"the largest depth that fits is {fitting[-1]}" if fitting else "no depth fits"
        raise LimitError(
            f"W at depth {depth} is too large: {unit_count(constraints, depth):,} units and up to "
            f"{entries:,} weights ({entries * _BYTES_AN_ENTRY / 1e9:,.1f} GB), where the limit is "
            f"{limits.WEIGHT_ENTRIES:,} weights; {advice}"
        )
    announce("Multiplying out W")
    return down_to(constraints, depth).weights()
