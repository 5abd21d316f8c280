"""The constituents that occur in some grammatical tree within a depth."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.fillers import Fillers
from hgcompile.harmony.structure import ROOT, Constituent
from hgcompile.support.arrays import Floats

MAX_COUNTED = 1_000_000

_Categories = frozenset[int]


def usable_constituents(constraints: Constraints, depth: int) -> list[Constituent]:
    """In order of position. There may be exponentially many, so ask `usable_count` first."""
    heights = filler_heights(constraints)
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
    """How many there are. Counting stops at some number above MAX_COUNTED."""
    heights = filler_heights(constraints)
    count, level = 0, Counter([frozenset({constraints.start})])
    for room in range(depth, -1, -1):
        above, level = level, Counter()
        for categories, positions in above.items():
            fillers = _fitting(constraints, heights, categories, room)
            count += positions * len(fillers)
            if count > MAX_COUNTED:
                return count
            for _, needs in _needs(constraints, fillers):
                level[needs] += positions
    return count


# Measuring a circulant makes it for one grammar again and again.
@lru_cache(maxsize=1)
def filler_heights(constraints: Constraints) -> Floats:
    """The depth of the shallowest tree that each filler heads."""
    heights = np.append(Fillers(constraints).graph.heights(), -1)
    return np.asarray(
        1 + np.maximum(heights[constraints.need_left], heights[constraints.need_right])
    )


def _fitting(
    constraints: Constraints, heights: Floats, categories: _Categories, room: int
) -> list[Filler]:
    fillers = [filler for category in categories for filler in constraints.fillers_of[category]]
    return sorted(filler for filler in fillers if heights[filler] <= room)


def _needs(constraints: Constraints, fillers: list[Filler]) -> Iterator[tuple[int, _Categories]]:
    for side in (0, 1):
        if needs := frozenset(constraints.columns[f][1 + side] for f in fillers) - {NONE}:
            yield side, needs
