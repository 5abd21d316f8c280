"""One span network serves every sentence up to a length, and only its target d ever changes.

Three more kinds of unit let it parse a sentence that has not been heard to its end. The input
supplies an *open* slot for each place until its word is heard, and a *stop* slot at the last point
until the end is heard, and then at that end.

- A *guess* supplies a word, and needs its place open.
- A *pause* supplies a stop, and needs the next place open and a stop after that.
- An *end* supplies the root, and needs a stop and the start category up to there.
"""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from hgcompile.errors import HgcompileError, listing
from hgcompile.grammar.graph import components
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import NO_SLOT, Units
from hgcompile.harmony.structure import Structure
from hgcompile.parsers.settling.network import Settler, SpanUnits
from hgcompile.parsers.settling.spans import Layout, anywhere, units_within
from hgcompile.parsers.settling.tables import SpanRules
from hgcompile.parsers.settling.trajectory import Unit
from hgcompile.parsers.settling.wiring import Wiring
from hgcompile.support.arrays import Flags, Floats, Longs
from hgcompile.text.lattice import Token

# Every unit costs at least this. At 0, idle units would sit at their threshold and burst at times.
MARGIN = 0.3
# A price can rise only so far before its mismatch shows, so higher costs keep only their order.
_HIGH_COST = 14
# This stands for the cost of probability 0, and is far above that of any tree without it.
_COST_OF_ZERO = 1e7
# A rule with one child costs this in a plain grammar, so that activity in a cycle dies away.
_PLAIN_LINK = 0.5
# At most this much is added to a unit's cost at random, to break ties.
_JITTER, _PLAIN_JITTER = 0.02, 1.0


class FixedNetwork(SpanUnits):
    """`wiring.target` is d before anything is heard, and `hearing` maps the input to its change.

    The input has a line for each word at each place, and then one for an end at each point. `cost`
    gives every tree of a sentence its own cost less a constant, and is near 0 for likely units.
    `last_resorts` marks the units that make a tree's probability 0 where others would not.
    """

    def __init__(self, settler: Settler, words: int, generator: np.random.Generator) -> None:
        constraints, table = settler.constraints, settler.tables.rules
        slots, spans, rules = units_within(table, anywhere(settler.tables, words))
        self._open = slots.total + np.arange(words)
        self._stops = slots.total + words + np.arange(words + 1)
        root = int(self._stops[-1]) + 1
        leaves = {
            slots.find(category, at, at + 1): Token(at, at + 1, word, word)
            for at in range(words)
            for word, category in constraints.words.items()
        }
        starts = [slots.find(constraints.start, 0, end) for end in range(words + 1)]
        others = [(slot, self._open[token.begin], NO_SLOT) for slot, token in leaves.items()]
        others += zip(self._stops[:-1], self._open, self._stops[1:], strict=True)
        others += [(root, *needs) for needs in zip(self._stops, starts, strict=True)]
        units = Units(*np.hstack([spans, np.transpose(others).astype(np.uint32)]))
        target = np.zeros(root + 1)
        target[root], target[self._open], target[self._stops[-1]] = 1, -1, -1

        by_rule = table.cost if constraints.weighted else _PLAIN_LINK * (table.second == NONE)
        by_rule = np.minimum(by_rule, _COST_OF_ZERO)
        _refuse_lasting_cycles(constraints, table, by_rule)
        cost = np.pad(by_rule[rules], (0, len(others)))
        cost[-len(starts) :] = np.where(starts, 0, np.inf)
        if settler.empty_trees.rule[constraints.start] != NONE:
            cost[-len(starts)] = min(settler.empty_trees.weight[constraints.start], _COST_OF_ZERO)
        jitter = generator.uniform(0, _JITTER if constraints.weighted else _PLAIN_JITTER, len(cost))
        # Levelling comes first, since it removes the costs that no tree can avoid.
        cost = _levelled(units, cost + jitter, target < 0, list(leaves))
        kept, is_zero = np.isfinite(cost), cost > _COST_OF_ZERO / 2
        cost = np.where(is_zero, _HIGH_COST + jitter, cost)[kept]
        self.cost = np.minimum(cost, _HIGH_COST + np.log1p(np.maximum(cost - _HIGH_COST, 0)))
        self.last_resorts = (is_zero & (units.supplies != root))[kept]
        wiring = Wiring(Units._make(c[kept] for c in units), target, root=root, leaves=leaves)
        rules = np.pad(rules, (0, len(others)), constant_values=NONE)[kept]
        super().__init__(settler, Layout(wiring, slots, rules, leaves))
        self._given = [*leaves, *self._open, *self._stops]
        self.hearing = self._hearing()

    @property
    def ends(self) -> tuple[Longs, Longs]:
        """Gives the end units, and for each the input line that signals its end."""
        units = np.flatnonzero(self.wiring.units.supplies == self.wiring.root)
        return units, len(self._leaves) + self.wiring.units.first[units] - self._stops[0]

    def structure(self, active: Flags) -> tuple[Structure, tuple[Token, ...]] | None:
        """Gives the active units' tree and its words, or None unless they form just one tree."""
        units, root = self.wiring.units, self.wiring.root
        unmet = np.delete(self.wiring.balance(active.astype(float)), self._given)
        choice = {int(units.supplies[unit]): unit for unit in np.flatnonzero(active).tolist()}
        if unmet.any() or len(choice) < active.sum():
            return None
        structure = frozenset(self.constituents(choice, int(units.second[choice[root]]) or None))
        return structure, self.tokens(choice)

    def describe(self, unit: int) -> Unit:
        supplies, first, _ = (int(column[unit]) for column in self.wiring.units)
        if supplies == self.wiring.root:
            return Unit("the end", (first - int(self._stops[0]),))
        if supplies >= self._stops[0]:
            at = supplies - int(self._stops[0])
            return Unit("no word", (at, at + 1))
        return super().describe(unit)

    def _hearing(self) -> Any:
        """Makes the matrix that takes the input to its change of the target.

        A word closes its place. An end closes all later places, and moves the stop.
        """
        entries = []
        for line, (slot, token) in enumerate(self._leaves.items()):
            entries += [(slot, line, -1), (self._open[token.begin], line, 1)]
        for end, stop in enumerate(self._stops):
            line = len(self._leaves) + end
            entries += [(slot, line, 1) for slot in (*self._open[end:], self._stops[-1])]
            entries.append((stop, line, -1))
        slots, lines, signs = np.transpose(entries)
        shape = len(self.wiring.target), len(self._leaves) + len(self._stops)
        return sparse.csr_array((signs.astype(float), (slots, lines)), shape)


def _refuse_lasting_cycles(constraints: Constraints, rules: SpanRules, cost: Floats) -> None:
    """Refuses a cycle of unary rules that is so cheap that activity would go round it for ever."""
    links = np.flatnonzero(rules.second == NONE)
    children = defaultdict(list)
    for link in links:
        children[int(rules.category[link])].append(int(rules.first[link]))
    for members in (sorted(one.members) for one in components(children) if one.cyclic):
        inner = links[
            np.isin(rules.category[links], members) & np.isin(rules.first[links], members)
        ]
        steps = np.full((len(members),) * 2, np.inf)
        cells = tuple(
            np.searchsorted(members, side[inner]) for side in (rules.category, rules.first)
        )
        np.minimum.at(steps, cells, cost[inner] - MARGIN)
        try:
            csgraph.floyd_warshall(csgraph.csgraph_from_dense(steps, null_value=np.inf))
        except csgraph.NegativeCycleError:
            names = listing(map(constraints.show_category, members))
            raise HgcompileError(
                f"the cycle of unary rules through {names} is too probable for spiking neurons, "
                f"which would keep it active for ever; its rules may have a probability of up to "
                f"{math.exp(-MARGIN):.2f} on average"
            ) from None


def _levelled(units: Units, cost: Floats, given: Flags, words: list[int]) -> Floats:
    """Gives cost - C'p, where p is the least cost of filling each slot with any words at all.

    Each unit counts MARGIN less in p, and so keeps at least that. One that is in no tree gets
    infinity. A word's p is then lowered until its likeliest rule costs only MARGIN.
    """
    supplies, first, second = units
    least = np.where(given, 0, np.inf)
    least[NO_SLOT] = 0
    for _ in least:
        before = least.copy()
        np.minimum.at(least, supplies, cost - MARGIN + least[first] + least[second])
        if np.array_equal(least, before):
            break
    levelled = cost + least[first] + least[second]
    levelled -= np.where(np.isfinite(levelled), least[supplies], 0)
    excess = np.full(len(least), np.inf)
    np.minimum.at(excess, first, levelled - MARGIN)
    excess[~np.isin(np.arange(len(excess)), words) | np.isinf(excess)] = 0
    return np.asarray(levelled + excess[supplies] - excess[first])
