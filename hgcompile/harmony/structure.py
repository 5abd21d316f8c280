"""Structures, which put fillers at positions."""

from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np

from hgcompile.errors import listing
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.support.arrays import Longs

# Positions are numbered as in a heap: the children of p are 2p and 2p + 1.
Position = int
ROOT: Position = 1

Constituent = tuple[Position, Filler]
Structure = frozenset[Constituent]
# A structure, or the same as a list.
Constituents = Collection[Constituent]


def depth_of(position: Position) -> int:
    return position.bit_length() - 1


def deepest(structure: Constituents) -> int:
    return depth_of(max(structure)[0]) if structure else 0


def in_columns(structures: Sequence[Constituents]) -> tuple[Longs, list[Position], Longs]:
    """Lists, for all the constituents, their structures' numbers, positions and fillers."""
    constituents = list(chain.from_iterable(structures))
    owners = np.repeat(np.arange(len(structures)), list(map(len, structures)))
    fillers = np.array([filler for _, filler in constituents], int)
    return owners, [position for position, _ in constituents], fillers


def key_of(position: Position) -> int | bytes:
    """A dictionary key for a position.

    Python hashes an int modulo 2^61 - 1, so deep positions on one path would collide.
    """
    return position if position < 1 << 60 else position.to_bytes(position.bit_length() // 8 + 1)


def position_count(depth: int) -> int:
    """How many positions there are down to a depth; the root's depth is 0."""
    return (2 << depth) - 1


def show_position(position: Position) -> str:
    return f"{position:b}"[1:].translate({ord("0"): "L", ord("1"): "R"}) or "root"


def show_structure(constraints: Constraints, structure: Structure) -> str:
    shown = (f"{constraints.show_filler(f)} at {show_position(p)}" for p, f in sorted(structure))
    return f"{{{listing(shown)}}}"
