"""A user's tree is scored by the units that agree with it.

Several categories may show one label, so a tree can have many derivations. Their sum is the
upward sweep over just those units, one height of the trees at a time.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hgcompile.errors import listing
from hgcompile.grammar.model import NONE, Narrowed
from hgcompile.normal_forms.flexible import Branch, Transform
from hgcompile.parsers.torch.lengths import Written
from hgcompile.parsers.torch.stages import IMPOSSIBLE, bounded, highest, pool, scaled
from hgcompile.parsers.torch.sweeps import Scoring
from hgcompile.parsers.torch.wiring import SweepWiring
from hgcompile.support.arrays import Longs
from hgcompile.text.trees import Node, Tree, fold

# The table of harmonies begins with these two slots: for no child, and for no derivation.
_NO_CHILD, _NO_TREE = 0, 1


class _Unit(NamedTuple):
    """A filler on a span. Its `left` and `right` children and its own `slot` are table rows."""

    height: int
    slot: int
    left: int
    right: int
    filler: int
    row: int
    begin: int
    end: int


class _Node(NamedTuple):
    """A node of a tree in normal form has earlier nodes as `children`. Only a leaf has a `text`."""

    symbol: int
    children: list[int]
    text: str | None
    note: object


class _Part(NamedTuple):
    """A subtree has these slots, by category, beginning and end."""

    slots: dict[tuple[int, int, int], int]
    height: int


class GivenTrees:
    def __init__(self, transform: Transform, wiring: SweepWiring) -> None:
        self._transform, self._wiring, constraints = transform, wiring, wiring.constraints
        self._word_columns = {word: column for column, word in enumerate(wiring.words.tolist())}
        # The rules are listed by the first category with their label, and by their left child.
        self._rules: dict[tuple[int, int], list[int]] = defaultdict(list)
        for filler in wiring.usable.tolist():
            category, left, _ = constraints.columns[filler]
            self._rules[transform.looks.first[category], left].append(filler)

    def harmony(
        self,
        trees: Sequence[Tree],
        scoring: Scoring,
        lengths: list[int],
        written: Sequence[Written] | None,
        temperature: float,
    ) -> Tensor:
        """Gives each tree's harmony in units of the temperature, or else IMPOSSIBLE."""
        units: list[_Unit] = []
        roots, strangers = [], []
        for row, (tree, length) in enumerate(zip(trees, lengths, strict=True)):
            nodes = self._nodes(tree)
            tokens = written[row] if written else ()
            places = self._places(nodes, scoring.scores[row], tokens)
            if length not in (end for _, end in places[-1]) or self._differs(nodes, tokens):
                strangers.append(f"tree {row + 1:,}")
            whole = self._wiring.constraints.start, 0, length
            roots.append(self._add_units(nodes, places, row, length, units).get(whole, _NO_TREE))
        if strangers:
            message = f"the leaves are not the sentence's words in {listing(strangers)}"
            warnings.warn(message, stacklevel=4)
        return self._sweep(sorted(units), scoring, temperature)[roots]

    def _nodes(self, tree: Tree) -> list[_Node]:
        """Lists a tree's nodes in normal form, from left to right, with children first."""
        nodes: list[_Node] = []

        def add(branch: Branch, children: list[int]) -> int:
            own = branch.site.tree
            text, note = (None, own.note) if isinstance(own, Node) else (own, None)
            nodes.append(_Node(branch.symbol, children, text, note))
            return len(nodes) - 1

        fold(self._transform.split(tree), attrgetter("children"), add)
        return nodes

    def _places(
        self, nodes: list[_Node], scores: Tensor, tokens: Written
    ) -> list[list[tuple[int, int]]]:
        """Lists the empty span at point 0, and then for each leaf the spans that it may cover."""
        words = [node for node in nodes if node.text is not None]
        if not self._wiring.wide_words:
            return [[(0, 0)], *([(at, at + 1)] for at in range(len(words)))]
        places, texts = [[(0, 0)]], {token[:3]: token[3] for token in tokens}
        for leaf in words:
            column, ends = self._word_columns.get(leaf.symbol), {end for _, end in places[-1]}
            places.append([])
            if column is not None:
                word = self._wiring.vocabulary[column]
                for begin, last in (scores[..., column] > IMPOSSIBLE / 2).nonzero().tolist():
                    end, text = begin + last + 1, leaf.text
                    if begin in ends and text in (word, texts.get((begin, end, word), text)):
                        places[-1].append((begin, end))
        return places

    def _differs(self, nodes: list[_Node], tokens: Written) -> bool:
        """Tells whether the tree has one of the grammar's words where the sentence has another."""
        if self._wiring.wide_words or not tokens:
            return False
        heard, symbols = {(t[0], t[2]) for t in tokens}, self._wiring.constraints.symbols
        words = enumerate(node.symbol for node in nodes if node.text is not None)
        return any(word != NONE and (at, symbols[word].name) not in heard for at, word in words)

    def _add_units(
        self,
        nodes: list[_Node],
        places: list[list[tuple[int, int]]],
        row: int,
        length: int,
        units: list[_Unit],
    ) -> dict[tuple[int, int, int], int]:
        """Adds the units that agree with one tree, and gives the slots of its root."""
        passed, parts = 0, list[_Part]()
        for node in nodes:
            passed += node.text is not None
            below = [parts[child] for child in node.children]
            parts.append(part := _Part({}, max((child.height + 1 for child in below), default=0)))
            spans = [span for span in places[passed] if span[1] <= length]
            for filler, begin, end, left, right in self._ways(node, below, spans):
                category = self._wiring.constraints.columns[filler][0]
                slot = part.slots.setdefault((category, begin, end), len(units) + 2)
                units.append(_Unit(part.height, slot, left, right, filler, row, begin, end))
        return parts[-1].slots

    def _ways(
        self, node: _Node, below: list[_Part], spans: list[tuple[int, int]]
    ) -> Iterator[tuple[int, int, int, int, int]]:
        """Yields each filler that fits a node, with its span and its children's slots.

        `spans` are those of this leaf, or of the last leaf so far.
        """
        constraints = self._wiring.constraints
        if node.text is not None:
            words = constraints.fillers_of[node.symbol] if node.symbol != NONE else []
            yield from ((f, *span, _NO_CHILD, _NO_CHILD) for f, span in product(words, spans))
            return
        lefts = below[0].slots if below else {(NONE, end, end): _NO_CHILD for _, end in spans}
        rights = defaultdict(list)
        for (category, split, end), slot in below[1].slots.items() if below[1:] else ():
            rights[category, split].append((end, slot))
        for (category, begin, split), left in lefts.items():
            if not below[1:]:
                rights[NONE, split] = [(split, _NO_CHILD)]
            for filler in self._rules.get((node.symbol, category), ()):
                for end, right in rights.get((constraints.columns[filler][2], split), ()):
                    if self._allows(node, filler):
                        yield filler, begin, end, left, right

    def _allows(self, node: _Node, filler: int) -> bool:
        """Tells whether a label's features allow a filler. They say nothing about a helper."""
        if not isinstance(node.note, Narrowed):
            return True
        rule = self._transform.source_rule(filler - self._wiring.constraints.first_rule)
        return rule == NONE or rule in node.note.allowed

    def _sweep(self, units: list[_Unit], scoring: Scoring, temperature: float) -> Tensor:
        """Gives the table of the slots' harmonies, given the units in order of height."""
        columns = np.array(units, np.int64).reshape(-1, len(_Unit._fields)).T
        own = self._own_scores(columns[4:], scoring, temperature or 1)
        # The empty sum keeps a gradient for a batch in which no tree has a unit.
        table = own.new_full((len(units) + 2,), IMPOSSIBLE) + own[:0].sum()
        table[_NO_CHILD] = 0
        for at in np.split(np.arange(len(units)), np.flatnonzero(np.diff(columns[0])) + 1):
            slots, group = np.unique(columns[1, at], return_inverse=True)
            harmony = (own[at] + table[columns[2, at]] + table[columns[3, at]]).view(-1, 1, 1)
            groups = torch.tensor(group, device=own.device), len(slots)
            best = pool(harmony, *groups)[0] if temperature else highest(harmony, *groups, -np.inf)
            table = table.index_copy(0, torch.tensor(slots, device=own.device), best.view(-1))
        return bounded(table)

    def _own_scores(self, columns: Longs, scoring: Scoring, scale: float) -> Tensor:
        """Gives each unit's weight, plus the score of its word or of its label on its span."""
        wiring, weights, (filler, row, begin, end) = self._wiring, scoring.weights, columns
        own = scaled(weights[row % len(weights), filler], scale)
        category = wiring.constraints.category[filler]
        at = np.flatnonzero(np.isin(category, wiring.words))
        width = [end[at] - begin[at] - 1] if wiring.wide_words else []
        word = wiring.words.searchsorted(category[at])
        own[at] += scaled(scoring.scores[row[at], begin[at], *width, word], scale)
        if scoring.span_scores is not None:
            label = wiring.label_of[category]
            at = np.flatnonzero(label < len(wiring.labels))
            own[at] += scaled(scoring.span_scores[row[at], begin[at], end[at], label[at]], scale)
        return own
