"""A sentence's network has a unit for each rule at each place where all its slots exist."""

import sys
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import NO_SLOT, Units
from hgcompile.parsers.settling.tables import SpanRules, SpanTables
from hgcompile.parsers.settling.wiring import Wiring, refuse_if_large
from hgcompile.support.arrays import Flags, Integers, Longs
from hgcompile.support.jit import kernel
from hgcompile.text.lattice import Lattice, Token

# A network of up to this many units is laid out without a look at the words.
MAX_UNPRUNED_UNITS = 30_000


class Allowed(NamedTuple):
    """A category may cover (i, j) if it may begin at i and end at j, and j - i is within bounds.

    `begins` and `ends` have the shape (categories, points).
    """

    begins: Flags
    ends: Flags
    shortest: Longs
    longest: Longs


def anywhere(tables: SpanTables, length: int, widest_word: int = 1) -> Allowed:
    everywhere = np.ones((len(tables.shortest), length + 1), bool)
    return Allowed(everywhere, everywhere, tables.shortest, tables.longest * widest_word)


def fits(rules: SpanRules, allowed: Allowed, units: int) -> bool:
    return _count_units(rules, np.arange(len(rules.category)), allowed, units) <= units


def allowed_in(tables: SpanTables, words: Mapping[str, int], lattice: Lattice) -> Allowed:
    """Allows each category every span of a fitting length, and prunes only a large network."""
    widest = max((token.end - token.begin for token in lattice.tokens), default=1)
    allowed = anywhere(tables, lattice.length, widest)
    if fits(tables.rules, allowed, MAX_UNPRUNED_UNITS):
        return allowed
    begins, ends = _beside_the_words(tables, words, lattice)
    return allowed._replace(begins=begins, ends=ends)


def _beside_the_words(
    tables: SpanTables, words: Mapping[str, int], lattice: Lattice
) -> tuple[Flags, Flags]:
    """Finds where each category may begin and end, from the two words at each point alone."""
    shape = (lattice.length + 1, len(tables.shortest))
    first, follows, last, precedes = (np.zeros(shape, bool) for _ in range(4))
    precedes[0] = tables.endings.beside_nothing
    follows[-1] = tables.beginnings.beside_nothing
    for token in lattice.tokens:
        if token.word in words:
            at, beside = tables.beginnings.at_and_beside(words[token.word])
            first[token.begin] |= at
            follows[token.begin] |= beside
            at, beside = tables.endings.at_and_beside(words[token.word])
            last[token.end] |= at
            precedes[token.end] |= beside
    return (first & precedes).T.copy(), (last & follows).T.copy()


class Slots(NamedTuple):
    """The slot of an allowed category on (i, j) is `base[category, i] + rank[category, j]`."""

    allowed: Allowed
    base: Longs
    rank: Longs
    total: int

    def find(self, category: int, begin: int, end: int) -> int:
        """Gives a slot's number, or NO_SLOT if the tables leave it out."""
        begins, ends, shortest, longest = self.allowed
        fits = shortest[category] <= end - begin <= longest[category]
        if fits and begins[category, begin] and ends[category, end]:
            return int(self.base[category, begin] + self.rank[category, end])
        return NO_SLOT

    def span_of(self, category: int, slot: int) -> tuple[int, int]:
        ends = np.flatnonzero(self.allowed.ends[category])
        return next(
            (begin, end)
            for begin in np.flatnonzero(self.allowed.begins[category]).tolist()
            for end in ends[self.base[category, begin] + self.rank[category, ends] == slot].tolist()
            if self.find(category, begin, end) == slot
        )


def number_slots(allowed: Allowed, present: Longs) -> Slots:
    """Numbers the slots of the categories that may both begin and end somewhere."""
    categories, points = allowed.begins.shape
    base, rank = (np.empty((categories, points + 1), np.int64) for _ in range(2))
    return Slots(allowed, base, rank, _number(allowed, present, base, rank))


@kernel
def _number(allowed: Allowed, present: Longs, base: Longs, rank: Longs) -> int:
    """rank[X, j] counts X's ends before j, and base[X, i] makes the slots from i consecutive."""
    begins, ends, shortest, longest = allowed
    points, total = begins.shape[1], NO_SLOT + 1
    for category in present:
        rank[category, 0] = 0
        for end in range(points):
            rank[category, end + 1] = rank[category, end] + ends[category, end]
        for begin in range(points):
            if begins[category, begin]:
                lowest = rank[category, min(begin + shortest[category], points)]
                highest = rank[category, min(begin + longest[category] + 1, points)]
                base[category, begin] = total - lowest
                total += max(highest - lowest, 0)
    return total


class Layout(NamedTuple):
    """In a laid out network, `rule` is each unit's row of the span rules, or NONE for a token."""

    wiring: Wiring
    slots: Slots
    rule: Integers
    leaves: dict[int, Token]


def units_within(rules: SpanRules, allowed: Allowed) -> tuple[Slots, Units, Integers]:
    """Makes a unit for each rule wherever its slots exist, and gives each unit's rule too."""
    present = np.append(allowed.begins.any(axis=1) & allowed.ends.any(axis=1), True)
    category, first, second = rules[:3]
    candidates = np.flatnonzero(present[category] & present[first] & present[second])
    slots = number_slots(allowed, np.flatnonzero(present[:-1]))
    count = _count_units(rules, candidates, allowed, sys.maxsize)
    refuse_if_large(count, slots.total, "this sentence", "; the chart needs far less memory")
    units, rule = Units(*np.full((3, count), NO_SLOT, np.uint32)), np.empty(count, np.int32)
    _fill_units(rules, candidates, slots, units, rule)
    return slots, units, rule


def lay_out(constraints: Constraints, tables: SpanTables, lattice: Lattice) -> Layout:
    slots, units, rule = units_within(tables.rules, allowed_in(tables, constraints.words, lattice))
    root = slots.find(constraints.start, 0, lattice.length) or slots.total
    leaves = _leaves(constraints.words, lattice, slots)
    clamped = _on_every_path(lattice)
    demand = np.zeros(slots.total + 1 + len(leaves))
    demand[root] = 1
    demand[[slot for slot, token in leaves.items() if token[:3] in clamped]] = -1

    choices = [slot for slot in leaves if slot < slots.total and not demand[slot]]
    if choices:
        units = Units._make(np.pad(column, (0, len(choices))) for column in units)
        units.supplies[len(rule) :] = choices
        rule = np.pad(rule, (0, len(choices)), constant_values=NONE)
    order = np.argsort(units.supplies, kind="stable")
    units = Units._make(column[order] for column in units)
    return Layout(Wiring(units, demand, root=root, leaves=leaves), slots, rule[order], leaves)


def _leaves(words: Mapping[str, int], lattice: Lattice, slots: Slots) -> dict[int, Token]:
    """Gives each token a slot. One that is unknown or out of place gets one that nothing needs."""
    leaves: dict[int, Token] = {}
    distinct = {token[:3]: token for token in reversed(lattice.tokens)}
    for spare, token in enumerate(distinct.values(), slots.total + 1):
        known = token.word in words
        slot = slots.find(words[token.word], *token[:2]) if known else NO_SLOT
        leaves[slot or spare] = token
    return leaves


def _on_every_path(lattice: Lattice) -> set[tuple[int, int, str]]:
    """Finds the tokens that every split of the text has, since they alone cover some stretch."""
    distinct = {token[:3] for token in lattice.tokens}
    covering = np.zeros(lattice.length, int)
    for begin, end, _ in distinct:
        covering[begin:end] += 1
    return {token for token in distinct if covering[token[0] : token[1]].min() == 1}


@kernel
def _count_units(rules: SpanRules, candidates: Longs, allowed: Allowed, enough: int) -> int:
    """Sums, over rules and points k, (beginnings i that fit k) x (ends j that fit k).

    The last child of a rule ends at j. A parent's length bounds follow from its children's.
    Counting stops once it is past `enough`.
    """
    begins, ends, shortest, longest = allowed
    points, count = begins.shape[1], 0
    # These count the rule's beginnings, and its ends, that lie before each point.
    begun, ended = np.zeros(points + 1, np.int64), np.zeros(points + 1, np.int64)
    for rule in candidates:
        parent, first, second = rules.category[rule], rules.first[rule], rules.second[rule]
        last = first if second == NONE else second
        for at in range(points):
            begun[at + 1] = begun[at] + (begins[parent, at] & begins[first, at])
            ended[at + 1] = ended[at] + (ends[parent, at] & ends[last, at])
        for k in range(points):
            if ends[first, k] and (ends[parent, k] if second == NONE else begins[second, k]):
                ways = begun[max(k - shortest[first] + 1, 0)] - begun[max(k - longest[first], 0)]
                if second != NONE:
                    past = ended[min(k + longest[second] + 1, points)]
                    ways *= past - ended[min(k + shortest[second], points)]
                count += ways
        if count > enough:
            break
    return count


@kernel
def _fill_units(
    rules: SpanRules, candidates: Longs, slots: Slots, units: Units, rule_of: Integers
) -> None:
    """A unit for A -> B C at (i, k, j) supplies (A, i, j) and needs (B, i, k) and (C, k, j)."""
    (begins, ends, shortest, longest), base, rank, _ = slots
    points, unit = begins.shape[1], 0
    for rule in candidates:
        parent, first, second = rules.category[rule], rules.first[rule], rules.second[rule]
        for k in range(points):
            if not (ends[first, k] and (ends[parent, k] if second == NONE else begins[second, k])):
                continue
            low, high = (0, 0) if second == NONE else (shortest[second], longest[second])
            for i in range(max(k - longest[first], 0), k - shortest[first] + 1):
                if not (begins[parent, i] and begins[first, i]):
                    continue
                for j in range(k + low, min(k + high + 1, points)):
                    if second == NONE or (ends[parent, j] and ends[second, j]):
                        units.supplies[unit] = base[parent, i] + rank[parent, j]
                        units.first[unit] = base[first, i] + rank[first, k]
                        if second != NONE:
                            units.second[unit] = base[second, k] + rank[second, j]
                        rule_of[unit] = rule
                        unit += 1
