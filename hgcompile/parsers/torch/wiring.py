"""The wiring gives the order in which a grammar's units are swept, for the spans of each width.

The spans of one width share a table, with a row for each category that can be so wide. A *stage*
is some units whose children are all known, or else a cycle of units that need each other.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from hgcompile.errors import LimitError, plural, whole_number
from hgcompile.grammar.graph import RuleGraph, components
from hgcompile.grammar.model import NONE, Kind
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.fillers import Fillers
from hgcompile.parsers.options import checked_words, reach
from hgcompile.parsers.parser import Parser
from hgcompile.support import limits
from hgcompile.support.arrays import Flags, Integers, Longs, Records, record

# `split` is the width of the left child. A unit with no filler carries its parent's value on.
UNIT = record("parent", "first", "second", "filler", "split")


class Stage(NamedTuple):
    units: Records
    cyclic: bool = False


class Width(NamedTuple):
    """The spans of one width share a table, whose `categories` begin with the words if it has any.

    `splits` join two narrower spans. They find their children in a table of all narrower spans'
    `lefts`, and one of their `rights`. The `links` then have a `first` child in this table, and a
    `second` in that of width 0, where the last row stands for no child. They see that table twice:
    at the span's beginning, and then at its end. Width 0 has only links, and sees itself once.
    """

    categories: Longs
    splits: Records
    links: list[Stage]
    lefts: Longs
    rights: Longs

    @property
    def units(self) -> int:
        links = (np.count_nonzero(stage.units["filler"] != NONE) for stage in self.links)
        return len(self.splits) + int(sum(links))


class SweepWiring:
    """This wires sentences of up to `words` words. A Lark grammar has `wide_words`, of any span."""

    def __init__(
        self, context: Parser, words: int = 20, max_units: int = limits.TORCH_PARSER_SIZE
    ) -> None:
        constraints, words = context.constraints, checked_words(words)
        self.constraints, self.wide_words = constraints, context.surface.takes_raw_text
        self.longest, self.max_units = words, whole_number("max_units", max_units)
        fillers = Fillers(constraints)
        fillers.require_parsable()
        self.rules, self.words = fillers.rules, np.flatnonzero(fillers.is_word)
        self.vocabulary = [constraints.symbols[word].name for word in self.words]
        self.phrases = np.flatnonzero(~fillers.is_word)
        self.word_fillers = np.array([constraints.fillers_of[w][0] for w in self.words], int)
        # The strict form drops nodes of the user's trees, so it could not count all their scores.
        source = context.transform.source
        self.labels = source.looks(Kind.CATEGORY) if context.transform.keeps_trees else []
        self.label_of = _label_columns(constraints, self.labels)
        graph = RuleGraph(
            list(map(constraints.rule, self.rules.tolist())), fillers.is_word.tolist()
        )
        self.usable = _usable(constraints, self.rules, graph)
        nullable = np.array(graph.nullable())
        links = fillers.links(nullable)
        links = links[np.isin(links["filler"], self.usable)]
        self._corners = links[links["need"] != NONE]
        self._links = self._in_stages(_as_units(links[links["need"] == NONE]), ["first"])
        self.widths = [self._empty_width(nullable)]
        # For each width from 1 on, this has each corner's row among the lefts and among the rights.
        self._rows: list[tuple[Longs, Longs]] = []
        self._left_count = self._right_count = 0
        self._per_span = [self.widths[0].units]
        for width in range(1, words + 1):
            self.widths.append(self._next_width(width))
            self._per_span.append(self.widths[-1].units)
            if self.size(width, width) > max_units:
                raise LimitError(
                    f"a parser for {words:,} {plural('word', words)} has more than {max_units:,} "
                    f"units and slots; with this grammar at most {width - 1:,} words fit"
                )

    def __str__(self) -> str:
        return f"{self.unit_count(self.longest):,} units {reach(self.longest)}"

    def unit_count(self, length: int) -> int:
        return int(np.dot(self._per_span[: length + 1], np.arange(length + 1, 0, -1)))

    def size(self, length: int, padded: int) -> int:
        """Counts the units and slots of one sentence, whose scores have `padded` positions."""
        return self.unit_count(length) + self.slot_count(padded)

    def slot_count(self, padded: int) -> int:
        return (padded + 1) ** 2 * len(self.phrases) + math.prod(self.scores_shape(padded))

    def closure_count(self, length: int) -> int:
        """Counts the steps of closing each cycle on each span, which span scores call for."""
        return sum(
            (length + 1 - width) * len(np.unique(stage.units["parent"])) ** 3
            for width, layout in enumerate(self.widths[: length + 1])
            for stage in layout.links
            if stage.cyclic
        )

    def scores_shape(self, positions: int) -> tuple[int, ...]:
        """Gives the shape of one sentence's scores. A wide word has a beginning and a width."""
        return *(positions,) * (2 if self.wide_words else 1), len(self.words)

    def has_words(self, width: int) -> bool:
        return width == 1 or (width > 1 and self.wide_words)

    def _empty_width(self, nullable: Flags) -> Width:
        category, left, right = self.constraints.rows
        may_be_empty, rules = np.append(nullable, True), self.usable
        rules = rules[may_be_empty[left[rules]] & may_be_empty[right[rules]]]
        units = _units(category[rules], left[rules], right[rules], rules, 0)
        categories = np.append(np.unique(units["parent"]), NONE)
        rows = self._empty_rows = self._rows_of(categories)
        stages = self._in_stages(units, ["first", "second"])
        links = [_renumbered(stage, rows, rows) for stage in stages]
        return Width(categories, units[:0], links, categories[:0], categories[:0])

    def _next_width(self, width: int) -> Width:
        parts = [np.zeros(0, UNIT)]
        for split in range(1, width):
            first, second = self._rows[split - 1][0], self._rows[width - split - 1][1]
            fit = (first != NONE) & (second != NONE)
            corners = self._corners[fit]
            parts.append(
                _units(corners["parent"], first[fit], second[fit], corners["filler"], split)
            )
        splits = np.concatenate(parts)
        words = self.words if self.has_words(width) else self.words[:0]
        present = np.zeros(len(self.constraints.symbols), bool)
        present[words] = present[splits["parent"]] = True
        stages = list(self._links_over(present, width))
        categories = np.concatenate([words, self.phrases[present[self.phrases]]])
        rows = self._rows_of(categories)
        splits["parent"] = rows[splits["parent"]]
        lefts, left_rows = _appended(rows[self._corners["child"]], self._left_count)
        rights, right_rows = _appended(rows[self._corners["need"]], self._right_count)
        self._rows.append((left_rows, right_rows))
        self._left_count += len(lefts)
        self._right_count += len(rights)
        links = [_renumbered(stage, rows, self._empty_rows) for stage in stages]
        for units, _ in links:
            # An empty child lies at the span's end if the left child has the words.
            units["second"][units["split"] > 0] += len(self.widths[0].categories)
        return Width(categories, splits, links, lefts, rights)

    def _links_over(self, present: Flags, width: int) -> Iterator[Stage]:
        """Yields the links that lead up from the `present` categories, and adds their parents."""
        for units, cyclic in self._links:
            found = present[units["first"]]
            if found.any():
                kept = units.copy() if cyclic else units[found]
                kept["split"] *= width
                parents = np.unique(kept["parent"])
                carried = parents if cyclic else parents[present[parents]]
                present[parents] = True
                yield Stage(_after_carrying(carried, kept), cyclic)

    def _in_stages(self, units: Records, children: list[str]) -> list[Stage]:
        """Orders units with children before parents, and a cycle after the units that enter it."""
        below: dict[int, list[int]] = defaultdict(list)
        for side in children:
            for parent, child in zip(units["parent"].tolist(), units[side].tolist(), strict=True):
                below[parent] += [] if child == NONE else [child]
        level, group = np.zeros((2, len(self.constraints.symbols) + 1), int)
        for number, (members, _) in enumerate(components(below), 1):
            if len(members) > limits.TORCH_CYCLE_CATEGORIES:
                raise LimitError(
                    f"{len(members):,} categories, {self.constraints.show_category(members[0])} "
                    f"among them, form one cycle of unary or empty rules; "
                    f"the limit is {limits.TORCH_CYCLE_CATEGORIES}"
                )
            reached = [child for member in members for child in below.get(member, ())]
            level[members], group[members] = 1 + level[reached].max(initial=0), number
        own = group[units["parent"]]
        if "second" in children:
            # Both children are empty, so the one within the cycle may as well come first.
            swap = group[units["second"]] == own
            units["first"][swap], units["second"][swap] = (
                units["second"][swap],
                units["first"][swap],
            )
        keys = np.stack([level[units["parent"]], own * (group[units["first"]] == own)], 1)
        distinct, stage_of, counts = np.unique(
            keys, axis=0, return_inverse=True, return_counts=True
        )
        parts = np.split(units[np.argsort(stage_of.ravel(), kind="stable")], np.cumsum(counts))
        stages = [Stage(part, bool(key[1])) for part, key in zip(parts[:-1], distinct, strict=True)]
        if "second" not in children:
            return stages
        return [
            Stage(_after_carrying(np.unique(part["parent"]), part), True) if cyclic else Stage(part)
            for part, cyclic in stages
        ]

    def _rows_of(self, categories: Longs) -> Longs:
        rows = np.full(len(self.constraints.symbols) + 1, NONE)
        rows[categories] = np.arange(len(categories))
        return rows


def _label_columns(constraints: Constraints, labels: list[str]) -> Longs:
    """Gives each category's column of the span scores. One that shows no label gets the next."""
    columns = {(Kind.CATEGORY, label): column for column, label in enumerate(labels)}
    return np.array([columns.get(shown[:2], len(labels)) for shown in constraints.shown_symbols])


def _usable(constraints: Constraints, rules: Integers, graph: RuleGraph) -> Integers:
    """Keeps those of the graph's `rules` that some tree of the start category can hold."""
    productive = np.array([*graph.productive(), True])
    finite = productive[constraints.need_left[rules]] & productive[constraints.need_right[rules]]
    kept = RuleGraph(list(compress(graph.rules, finite)), graph.is_word)
    reached = np.array(kept.reachable(constraints.start))
    return np.asarray(rules[finite & reached[constraints.category[rules]]])


def _units(parent: Integers | Longs, *others: Integers | Longs | int) -> Records:
    units = np.zeros(len(parent), UNIT)
    for name, values in zip(UNIT.names or (), (parent, *others), strict=True):
        units[name] = values
    return units


def _as_units(links: Records) -> Records:
    """Turns links into units, whose `split` is that of a span of width 1."""
    split = 1 - links["sibling_first"]
    return _units(links["parent"], links["child"], links["sibling"], links["filler"], split)


def _after_carrying(parents: Integers, units: Records) -> Records:
    """Puts first a unit that carries on what each parent has already, so that it wins a tie."""
    return np.concatenate([_units(parents, parents, NONE, NONE, 0), units])


def _renumbered(stage: Stage, rows: Longs, empty_rows: Longs) -> Stage:
    units = stage.units
    numbered = rows[units["parent"]], rows[units["first"]], empty_rows[units["second"]]
    return Stage(_units(*numbered, units["filler"], units["split"]), stage.cyclic)


def _appended(rows: Longs, earlier: int) -> tuple[Longs, Longs]:
    """Gives the distinct rows, and where each row is once those follow so many `earlier` ones."""
    distinct = np.unique(rows[rows != NONE])
    return distinct, np.where(rows == NONE, NONE, earlier + distinct.searchsorted(rows))
