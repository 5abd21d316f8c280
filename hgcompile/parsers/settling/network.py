"""The settling parser makes a network for each sentence, runs it, and reads off a structure."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from hgcompile.errors import whole_number
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.fillers import Fillers
from hgcompile.harmony.structure import ROOT, Constituent, Position, Structure
from hgcompile.parsers.settling.run import STEP_LIMIT, Choice, Run, Status
from hgcompile.parsers.settling.spans import Layout, lay_out
from hgcompile.parsers.settling.tables import SpanRules, SpanTables
from hgcompile.parsers.settling.trajectory import Trajectory, Unit, record
from hgcompile.support.arrays import Floats
from hgcompile.text.lattice import Lattice, Token

# A parse counts as the most probable when no other can cost less by more than this.
_COST_TOLERANCE = 1e-7


class Settled(NamedTuple):
    """A run ended with this `status` after so many `steps`.

    A grammatical sentence has a `structure` of zero energy, with `tokens` at its leaves. Under a
    weighted grammar, `optimal` says whether that is proved to be the most probable.
    """

    status: Status
    steps: int
    structure: Structure | None = None
    tokens: tuple[Token, ...] = ()
    optimal: bool | None = None
    trajectory: Trajectory | None = None


class Settler:
    """A settler holds what depends on the grammar alone, and makes a network for each sentence."""

    def __init__(self, constraints: Constraints) -> None:
        self.constraints, self.fillers = constraints, Fillers(constraints)
        self.fillers.require_parsable()
        self.empty_trees = self.fillers.empty_trees(constraints.cost)
        self.tables = SpanTables(self.fillers, SpanRules.of(self.fillers, self.empty_trees))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.constraints,)

    def empty_tree(self, position: Position, category: int) -> Iterator[Constituent]:
        _, nodes, rule = self.empty_trees
        return self.fillers.subtree(position, category, nodes[category], lambda _, c: rule[c])

    def network(self, lattice: Lattice) -> "SpanNetwork":
        """Lays out a sentence's network, and raises LimitError first if it would be too large."""
        return SpanNetwork(self, lattice)


class SpanUnits:
    """Each unit is a rule over a span. This class says what tree and name the units stand for."""

    def __init__(self, settler: Settler, layout: Layout) -> None:
        self._constraints, self._empty_tree = settler.constraints, settler.empty_tree
        self._rules = settler.tables.rules
        self.wiring, self._slots, self._rule_of, self._leaves = layout

    @property
    def unit_count(self) -> int:
        return len(self._rule_of)

    def rule_costs(self) -> Floats:
        # NONE, the rule of a token, picks the 0 at the end.
        return np.append(self._rules.cost, 0)[self._rule_of]

    def tokens(self, choice: Choice) -> tuple[Token, ...]:
        units, leaves = self.wiring.units, self._leaves
        chosen = list(choice.values())
        needed = [*units.first[chosen].tolist(), *units.second[chosen].tolist()]
        return tuple(sorted(leaves[slot] for slot in needed if slot in leaves))

    def constituents(self, choice: Choice, root: int | None) -> Iterator[Constituent]:
        """Yields the tree under the `root` slot, which is None if the sentence has no words."""
        constraints, leaves = self._constraints, self._leaves
        pending: list[tuple[Position, int, int | None]] = [(ROOT, constraints.start, root)]
        while pending:
            position, category, slot = pending.pop()
            if slot is None:
                yield from self._empty_tree(position, category)
            elif slot in leaves:
                yield position, constraints.fillers_of[category][0]
            else:
                filler = int(self._rules.filler[self._rule_of[choice[slot]]])
                yield position, filler
                children = enumerate(self._children(choice[slot]), 2 * position)
                pending += [(at, need, slot) for at, (need, slot) in children if need != NONE]

    def _children(self, unit: int) -> list[tuple[int, int | None]]:
        """Gives the category and slot that a unit needs on each side; an empty child has None."""
        _, first, second = (int(column[unit]) for column in self.wiring.units)
        rule = self._rule_of[unit]
        _, left, right = self._constraints.columns[self._rules.filler[rule]]
        if self._rules.second[rule] != NONE:
            return [(left, first), (right, second)]
        if self._rules.first[rule] == left:
            return [(left, first), (right, None)]
        return [(left, None), (right, first)]

    def describe(self, unit: int) -> Unit:
        supplies, first, _ = (int(column[unit]) for column in self.wiring.units)
        rule = self._rule_of[unit]
        if rule == NONE:
            token = self._leaves[supplies]
            return Unit(repr(token.word), (token.begin, token.end))
        slots, rules = self._slots, self._rules
        points = {
            *slots.span_of(rules.category[rule], supplies),
            *slots.span_of(rules.first[rule], first),
        }
        return Unit(self._constraints.show_filler(rules.filler[rule]), tuple(sorted(points)))


class SpanNetwork(SpanUnits):
    def __init__(self, settler: Settler, lattice: Lattice) -> None:
        super().__init__(settler, lay_out(settler.constraints, settler.tables, lattice))
        self._lattice = lattice
        if not lattice.length and settler.empty_trees.rule[self._constraints.start] != NONE:
            # A nullable category is free on an empty span, so nothing is needed.
            self.wiring.target[self.wiring.root] = 0

    def settle(self, steps: int | None = None, keep_trajectory: bool = False) -> Settled:
        """Runs the network from rest, for at most `steps` steps."""
        limit = STEP_LIMIT if steps is None else whole_number("steps", steps, least=1)
        costs = self.rule_costs() if self._constraints.weighted else None
        start = partial(Run, self.wiring, costs, _COST_TOLERANCE, limit)
        if keep_trajectory:
            run, trajectory = record(start, self.describe, self._lattice)
        else:
            run, trajectory = start(), None
        if run.status != "grammatical":
            return Settled(run.status, run.steps, trajectory=trajectory)
        root = self.wiring.root if self._lattice.length else None
        structure = frozenset(self.constituents(run.choice, root))
        tokens, optimal = self.tokens(run.choice), None if costs is None else run.optimal
        return Settled(run.status, run.steps, structure, tokens, optimal, trajectory)
