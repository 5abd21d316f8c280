"""A greedy pursuit reads a structure back from its folded tensor product.

Row f of the table A is the sum of the roles at which filler f stands. The search keeps a frontier
of positions, takes the likeliest filler at any of them, and subtracts that role from its row. The
residual proves the result, so a wrong guess can cost time but cannot give a wrong tree.
"""

from collections import Counter

import numpy as np

from hgcompile.binding.protocol import Reading
from hgcompile.binding.role_vectors import RoleVectors
from hgcompile.errors import option
from hgcompile.harmony.structure import ROOT, Position
from hgcompile.support.arrays import Floats

# A row that is shorter than this holds nothing more, just as a local unit below it is off.
_OFF = 0.25
# A row that holds one role has no crosstalk, and this stands in for that variance of 0.
_LEAST_CROSSTALK = 0.02
_STEPS_A_NODE = 6
# Noise on every unit looks like thousands of nodes, and is not searched.
_MOST_PAIRS = 20_000_000


def unfold(table: Floats, roles: RoleVectors) -> Reading:
    """Finds the structure in a table of shape (fillers, d), and what it leaves unexplained."""
    powers = np.einsum("fk,fk->f", table, table)
    fillers = np.flatnonzero(powers >= _OFF**2)
    search, nodes = _Pursuit(table[fillers], roles), float(powers[fillers].sum())
    if powers.max() < len(roles.root) and len(fillers) * nodes < _MOST_PAIRS:
        search.run(_STEPS_A_NODE * round(nodes) + 2)
    structure = frozenset(
        (search.positions[place], int(fillers[row])) for place, row in search.taken.items()
    )
    crowd, powers[fillers] = round(powers.max()), search.powers
    complete = bool(powers.max() < _OFF**2)
    advice = "" if complete else _advice(crowd, len(roles.root))
    return Reading(structure, float(np.sqrt(powers.sum())), complete, advice)


def dim_for(crowd: int) -> int:
    """Gives the size of roles at which `crowd` nodes with the same filler can be told apart."""
    return 1 << (6 * crowd - 1).bit_length()


def _advice(crowd: int, dim: int) -> str:
    if dim_for(crowd) <= dim:
        return f"it is no tree's folded vector, or that tree needs a larger {option('dim')}"
    return (
        f"if it is one tree, about {crowd:,} of its nodes have the same filler, which roles of "
        f"{dim:,} numbers cannot tell apart; compile with {option('dim', dim_for(crowd))}"
    )


class _Pursuit:
    """The search numbers positions in the order in which it meets them, and calls that a place."""

    def __init__(self, rows: Floats, roles: RoleVectors) -> None:
        self._rest, self._steps = rows, roles.steps
        self.powers = np.einsum("fk,fk->f", rows, rows)
        self.positions: list[Position] = [ROOT]
        # This gives each occupied place the row of its filler.
        self.taken: dict[int, int] = {}
        self._roles, self._parents = roles.root[None], np.zeros(1, int)
        self._matches = rows @ self._roles.T
        self._retractions = Counter[tuple[int, int]]()
        self._expanded: set[int] = set()

    def run(self, most_steps: int) -> None:
        for _ in range(most_steps):
            if self.powers.max(initial=0) < _OFF**2:
                return
            self._take(*self._likeliest())
            self._take_back_refuted()

    def _likeliest(self) -> tuple[int, int]:
        occupied = np.zeros(len(self.positions), bool)
        occupied[list(self.taken)] = True
        reachable = occupied[self._parents]
        reachable[0] = True
        gains = 2 * self._matches - 1
        # A pair that was taken back counts less, or the search would repeat its mistake at once.
        for pair, times in self._retractions.items():
            gains[pair] -= times / 2
        gains /= np.maximum(self.powers - 1, _LEAST_CROSSTALK)[:, None]
        gains[:, occupied | ~reachable] = -np.inf
        row, place = np.unravel_index(gains.argmax(), gains.shape)
        return int(row), int(place)

    def _take(self, row: int, place: int) -> None:
        self.taken[place] = row
        if place not in self._expanded:
            self._expanded.add(place)
            children = np.array([step @ self._roles[place] for step in self._steps])
            self.positions += [2 * self.positions[place], 2 * self.positions[place] + 1]
            self._roles = np.vstack([self._roles, children])
            self._parents = np.append(self._parents, [place, place])
            self._matches = np.hstack([self._matches, self._rest @ children.T])
        self._add(row, -self._roles[place])

    def _take_back_refuted(self) -> None:
        places, rows = list(self.taken), list(self.taken.values())
        own = self._matches[rows, places]
        if own[worst := int(own.argmin())] < -0.5:
            self._retractions[rows[worst], places[worst]] += 1
            self._add(self.taken.pop(places[worst]), self._roles[places[worst]])

    def _add(self, row: int, change: Floats) -> None:
        self._rest[row] += change
        self.powers[row] = self._rest[row] @ self._rest[row]
        self._matches[row] = self._roles @ self._rest[row]
