"""A constituent is usable if some grammatical tree within a depth has it."""

from collections.abc import Iterator

import numpy as np

from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.fillers import Fillers
from hgcompile.harmony.structure import ROOT, Constituent


def usable_constituents(constraints: Constraints, depth: int) -> Iterator[Constituent]:
    """Yields them in order of position. Their number may double with each level."""
    below = np.append(Fillers(constraints).graph.heights(), -1)
    # This is the depth of the shallowest tree that each filler heads.
    heights = 1 + np.maximum(below[constraints.need_left], below[constraints.need_right])
    level = {ROOT: {constraints.start}}
    for room in range(depth, -1, -1):
        above, level = level, {}
        for position, categories in above.items():
            needed = (
                filler for category in categories for filler in constraints.fillers_of[category]
            )
            fillers = sorted(filler for filler in needed if heights[filler] <= room)
            yield from ((position, filler) for filler in fillers)
            for side in (0, 1):
                if needs := {constraints.columns[filler][1 + side] for filler in fillers} - {NONE}:
                    level[2 * position + side] = needs
