"""Turns a structure of least energy into a tree with its faults marked, and into messages."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hgcompile.errors import LimitError, shortened
from hgcompile.grammar.model import HELPERS, NONE, Kind, is_feature, show_symbol
from hgcompile.harmony.violations import Violation, soft_violations, tidy
from hgcompile.normal_forms.strengths import Strength
from hgcompile.parsers.chart.least_energy import LeastEnergy, Part
from hgcompile.parsers.context import Context
from hgcompile.support import limits
from hgcompile.text.lattice import Lattice
from hgcompile.text.trees import Mark, Node, Tree, children_of, fold
from hgcompile.text.vocabulary import quoted

MAX_SHOWN = 8
# A subtree without words can be exponentially large. Above this size, a faultless one is left out.
_MAX_EMPTY_NODES = 1_000
STRAY = "<stray>"


@dataclass(frozen=True)
class _Fault(Mark):
    """Marks a missing or stray `category`, or else a broken `constraint`.

    `text` is the name of what is missing, or the message for the constraint.
    """

    energy: float
    category: int = NONE
    constraint: str = ""
    text: str = ""
    is_stray: bool = False


class _PlacedFault(NamedTuple):
    fault: _Fault
    span: tuple[int, int]


class Diagnosis:
    def __init__(self, search: LeastEnergy, context: Context, lattice: Lattice) -> None:
        self._search, self._context, self._constraints = search, context, search.constraints
        nearest = search.nearest(lattice)
        self._strays = [self._stray(part, self._trees(part)) for part in nearest.strays]
        self._root = self._trees(nearest.root)
        self._texts: list[str] = []
        self._faults = [*self._faults_in(self._strays), *self._faults_in(self._root)]

    def violations(self, unknown: Callable[[str, int], Violation | None]) -> list[Violation]:
        """List the violations from left to right.

        `unknown` is called with a stray word and its index. It returns a violation if the grammar
        lacks that word, and otherwise None.
        """
        texts, violations, occurrences = self._texts, [], Counter(self._texts)
        # Of those at one place, what is missing comes first.
        for fault, span in sorted(self._faults, key=lambda f: (f.span, f.fault.is_stray)):
            begin, end = span
            if fault.constraint:
                message = fault.text
            elif not fault.is_stray:
                message = f"missing {fault.text}{_whereabouts(texts, occurrences, begin)}"
            elif end == begin + 1 and (word := unknown(texts[begin], begin)):
                message = word.message
            else:
                place = f"word {end}" if end == begin + 1 else f"words {begin + 1} to {end}"
                message = f"stray {quoted(' '.join(shortened(texts[begin:end])))} at {place}"
            violations.append(Violation(message, fault.energy, span=span))
        return violations

    def counts(self, strengths: list[Strength]) -> Counter[str]:
        """Count how often each constraint is broken."""
        return Counter(f.constraint or strengths[f.category].constraint for f, _ in self._faults)

    @cached_property
    def tree(self) -> Tree:
        """The tree with its faults marked. Each stray is attached as high as word order allows."""

        def hoist(tree: Tree, below: list[list[Tree]]) -> list[Tree]:
            if isinstance(tree, str):
                return [tree]
            every = [child for run in below for child in run]
            children = [child for child in every if not _is_broken_constraint(child)]
            kept, marks = len(children), filter(_is_broken_constraint, every)
            while not _is_stray(tree) and kept and _is_stray(children[kept - 1]):
                kept -= 1
            return [tree._replace(children=(*children[:kept], *marks)), *children[kept:]]

        root, *after = (tree for top in self._root for tree in fold(top, children_of, hoist))
        if isinstance(root, str):
            return root
        before = (tree for top in self._strays for tree in fold(top, children_of, hoist))
        whole = root._replace(children=(*before, *root.children, *after))
        return self._context.surface.shown(whole)

    def _trees(self, top: Part) -> list[Tree]:
        return fold(top, self._children, self._restored)

    def _children(self, part: Part) -> list[Part]:
        if part.filler != NONE:
            return list(part.children)
        filler = self._gap_rule(part.category)
        return [] if filler == NONE else list(map(Part, self._constraints.rule(filler).children))

    def _gap_rule(self, category: int) -> int:
        search = self._search
        if search.gap_nodes(category) > _MAX_EMPTY_NODES and search.is_free(category):
            return NONE
        if search.gap_nodes(category) > limits.TREE_NODES:
            raise LimitError(f"this analysis is past the limit of {limits.TREE_NODES:,} nodes")
        return search.gap_rule(category)

    def _restored(self, part: Part, below: list[list[Tree]]) -> list[Tree]:
        constraints, transform = self._constraints, self._context.transform
        if part.token:
            return [part.token.text, *map(self._stray, part.children, below)]
        filler = self._gap_rule(part.category) if part.filler == NONE else part.filler
        if filler == NONE:
            return [] if self._search.gap_rule(part.category) != NONE else [self._missing(part)]
        number, marks = filler - constraints.first_rule, []
        if penalty := float(constraints.penalty[filler]):
            children = [tree for run in below for tree in run if not _is_stray(tree)]
            rule = transform.source_rule(number)
            for name, broken in soft_violations(transform.surface, rule, penalty, children):
                label = f"<clash {name[1:-1]}>" if is_feature(name) else "<soft rule>"
                marks.append(Node(label, (), _Fault(broken.energy, NONE, name, broken.message)))
        return self._context.trees.run(filler, below, marks)

    def _missing(self, part: Part) -> Node:
        shown, energy = self._show_missing(part.category), self._constraints.strength[part.category]
        return Node(f"<missing {shown}>", (), _Fault(tidy(energy), part.category, text=shown))

    def _stray(self, part: Part, trees: list[Tree]) -> Tree:
        energy = self._constraints.strength[part.category]
        return Node(STRAY, tuple(trees), _Fault(tidy(energy), part.category, is_stray=True))

    def _faults_in(self, trees: list[Tree]) -> Iterator[_PlacedFault]:
        """Yield each fault with its span, and append the words to `_texts`.

        A missing constituent is placed right after the word before it, ahead of any strays there.
        """
        texts, place = self._texts, len(self._texts)
        # Each node is popped twice. The second time, it has its first word and the earlier `place`.
        pending = [(tree, NONE, 0) for tree in reversed(trees)]
        while pending:
            tree, first_word, earlier_place = pending.pop()
            if isinstance(tree, str):
                texts.append(tree)
                place = len(texts)
            elif first_word == NONE:
                pending.append((tree, len(texts), place))
                pending += [(child, NONE, 0) for child in reversed(tree.children)]
                place = len(texts) if _is_stray(tree) else place
            else:
                for fault in (c.note for c in tree.children if isinstance(c, Node)):
                    if isinstance(fault, _Fault) and fault.constraint:
                        yield _PlacedFault(fault, (min(first_word, place), place))
                if isinstance(fault := tree.note, _Fault) and fault.is_stray:
                    yield _PlacedFault(fault, (first_word, len(texts)))
                    place = earlier_place
                elif isinstance(fault, _Fault) and not fault.constraint:
                    yield _PlacedFault(fault, (place, place))

    def _show_missing(self, category: int) -> str:
        """Name a missing category.

        A helper shows as the fewest user's symbols that it stands for.
        """
        constraints, search, pending = self._constraints, self._search, [category]
        shown: list[str] = []
        while pending and len(shown) <= MAX_SHOWN:
            symbol = constraints.symbols[number := pending.pop()]
            filler = search.shortest.rule[number]
            if number != category and search.is_free(number):
                continue
            if symbol.kind in HELPERS and filler != NONE:
                pending += reversed(constraints.rule(filler).children)
            elif symbol.parts:
                pending += reversed(symbol.parts)
            elif symbol.kind is Kind.START and constraints.labels:
                pending.append(self._context.transform.source.start)
            else:
                shown.append(show_symbol(constraints.shown_symbols, number))
        return " ".join([*shown, "…"] if pending else shown)


def _is_stray(tree: Tree) -> bool:
    return isinstance(tree, Node) and isinstance(tree.note, _Fault) and tree.note.is_stray


def _is_broken_constraint(tree: Tree) -> bool:
    return isinstance(tree, Node) and isinstance(tree.note, _Fault) and bool(tree.note.constraint)


def _whereabouts(texts: list[str], occurrences: Counter[str], place: int) -> str:
    """Describe a place by the word next to it, with that word's number if it occurs again."""
    if not texts:
        return ""
    side, number = ("after", place) if place else ("before", 1)
    text = texts[number - 1]
    return f" {side} {quoted(text)}" + (f" at word {number}" if occurrences[text] > 1 else "")
