"""Damaged trees, and the nearest grammatical ones by brute force."""

import math
import random
from functools import cache
from pathlib import Path

import numpy as np

import hgcompile
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.structure import ROOT, Position, Structure, deepest, depth_of

GRAMMARS = Path(__file__).parents[2] / "grammars"


def repairs_that_restore(cases: int) -> int:
    """Of so many damaged trees of depth 4 to 8, each of which is still the one nearest tree."""
    network = hgcompile.compile(GRAMMARS / "english.pcfg", binding="hrr", dim=1024)
    binding, constraints, draw = (
        network.artifact.binding,
        network.artifact.constraints,
        random.Random(0),
    )
    tried = restored = 0
    while tried < cases:
        tree = random_tree(constraints, 4 + tried % 5, draw)
        broken = damaged(constraints, tree, draw)
        if nearest_trees(constraints, broken) == (len(tree ^ broken), 1):
            tried += 1
            restored += np.allclose(network.repair(binding.encode(broken)), binding.encode(tree))
    return restored


def random_tree(constraints: Constraints, depth: int, draw: random.Random) -> Structure:
    """A grammatical structure of just this depth, drawn by the rules' probabilities."""
    while True:
        found, pending = set(), [(ROOT, constraints.start)]
        while pending and depth_of(pending[-1][0]) <= depth:
            position, category = pending.pop()
            fillers = constraints.fillers_of[category]
            [filler] = draw.choices(fillers, np.exp(-constraints.cost[fillers]))
            found.add((position, filler))
            needs = enumerate(constraints.columns[filler][1:], 2 * position)
            pending += [(child, need) for child, need in needs if need != NONE]
        if not pending and deepest(frozenset(found)) == depth:
            return frozenset(found)


def damaged(constraints: Constraints, tree: Structure, draw: random.Random) -> Structure:
    """With two bindings each dropped, or added at an occupied position or just beneath one."""
    places = sorted({near for p, _ in tree for near in (p, 2 * p, 2 * p + 1)})
    changes = set()
    while len(changes) < 2:
        stray = (draw.choice(places), draw.randrange(constraints.filler_count))
        changes.add(draw.choice([draw.choice(sorted(tree)), stray]))
    return tree ^ changes


def nearest_trees(constraints: Constraints, broken: Structure) -> tuple[float, int]:
    """The fewest bindings to drop or add for a grammatical tree, and how many trees are so near.

    This is repair's slow, plain twin. It looks at most 6 levels beneath the deepest binding.
    """
    spanned = {position >> up for position, _ in broken for up in range(position.bit_length())}
    floor = deepest(broken) + 6

    @cache
    def beneath(position: Position | None, depth: int, category: int) -> tuple[float, int]:
        if category == NONE or depth > floor:
            return (0, 1) if category == NONE else (math.inf, 0)
        children = (2 * position, 2 * position + 1) if position else (None, None)
        options = [(math.inf, 0)]
        for filler in constraints.fillers_of[category]:
            (left, left_ways), (right, right_ways) = (
                beneath(child if child in spanned else None, depth + 1, need)
                for child, need in zip(children, constraints.columns[filler][1:], strict=True)
            )
            own = -1 if (position, filler) in broken else 1
            options.append((own + left + right, left_ways * right_ways))
        least = min(options)[0]
        return least, sum(ways for change, ways in options if change == least)

    change, ways = beneath(ROOT, 0, constraints.start)
    return len(broken) + change, ways
