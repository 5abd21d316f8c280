"""The constituents that occur in some grammatical tree within a depth."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints, Filler, Integers
from hgcompile.harmony.structure import ROOT, Constituent

MOST_COUNTED = 1_000_000

_Categories = frozenset[int]


def usable_constituents(constraints: Constraints, depth: int) -> list[Constituent]:
    """In order of position. There may be exponentially many, so ask `usable_count` first."""
    heights = filler_heights(constraints, depth)
    usable: list[Constituent] = []
    level = {ROOT: frozenset({constraints.start})}
    for room in range(depth, -1, -1):
        above, level = level, {}
        for position, categories in above.items():
            fillers = _fitting(constraints, heights, categories, room)
            usable += [(position, filler) for filler in fillers]
            level |= {2 * position + side: needs for side, needs in _needs(constraints, fillers)}
    return usable


def usable_count(constraints: Constraints, depth: int) -> int:
    """How many there are. Counting stops at some number above MOST_COUNTED."""
    heights = filler_heights(constraints, depth)
    count, level = 0, Counter([frozenset({constraints.start})])
    for room in range(depth, -1, -1):
        above, level = level, Counter()
        for categories, positions in above.items():
            fillers = _fitting(constraints, heights, categories, room)
            count += positions * len(fillers)
            if count > MOST_COUNTED:
                return count
            for _, needs in _needs(constraints, fillers):
                level[needs] += positions
    return count


def filler_heights(constraints: Constraints, depth: int) -> Integers:
    """The depth of the shallowest tree that each filler heads, or depth + 1 if that is less."""
    heights = np.full(constraints.filler_count, depth + 1, np.int32)
    # The last entry stands for NONE, a need that is always met.
    finished = np.zeros(len(constraints.symbols) + 1, bool)
    finished[NONE] = True
    for height in range(depth + 1):
        new = finished[constraints.need_left] & finished[constraints.need_right] & (heights > depth)
        if not new.any():
            break
        heights[new] = height
        finished[constraints.category[new]] = True
    return heights


def _fitting(
    constraints: Constraints, heights: Integers, categories: _Categories, room: int
) -> list[Filler]:
    fillers = [filler for category in categories for filler in constraints.fillers_of[category]]
    return sorted(filler for filler in fillers if heights[filler] <= room)


def _needs(constraints: Constraints, fillers: list[Filler]) -> Iterator[tuple[int, _Categories]]:
    for side in (0, 1):
        if needs := frozenset(constraints.columns[f][1 + side] for f in fillers) - {NONE}:
            yield side, needs
