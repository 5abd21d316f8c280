"""The judge of a feature grammar, which uses NLTK's unifier and feature parser."""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence, Set
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, cast

import nltk
from nltk.featstruct import TYPE, FeatStruct, unify
from nltk.grammar import FeatureGrammar
from nltk.parse.featurechart import FeatureChart, FeatureChartParser, FeatureTreeEdge
from nltk.sem.drt import DrtParser
from nltk.sem.logic import Variable

from hgcompile.errors import ArtifactError
from hgcompile.grammar.model import Grammar, Kind, Symbol
from hgcompile.reading.features import AS_NLTK, is_drt
from hgcompile.surfaces.features.structures import Production, thawed
from hgcompile.surfaces.features.tables import Features
from hgcompile.surfaces.features.values import as_label, to_nltk
from hgcompile.text.decoding import composed
from hgcompile.text.feature_labels import read_label, says_no_more
from hgcompile.text.trees import Node, Tree, children_of, fold, subtrees
from hgcompile.verification.judges.closure import usable
from hgcompile.verification.judges.forest import NltkForest
from hgcompile.verification.judges.plain import GaveUpError, Judge, bounded, whole_edges
from hgcompile.verification.judges.productions import production_of
from hgcompile.verification.mutants import pick

# An entry of a feature chart takes so many times the work of a plain one.
_WORK_AN_ENTRY = 20
MAX_TREES_COMPARED = 500
# What NLTK raises on a formula that it cannot build, or on a list in a chart.
_NLTK_FAILURES = (ValueError, TypeError, RecursionError)

# The labels that a subtree can have, by their text, each with the productions that it takes.
_Labels = dict[str, tuple[Any, frozenset[int]]]


class Unifier:
    """Advances NLTK's productions over one child at a time, as its parser does, with a cache."""

    def __init__(self, productions: Sequence[Any]) -> None:
        self.productions, self.work = productions, 0
        self.edges = [FeatureTreeEdge.from_production(rule, 0) for rule in productions]
        self._known: dict[str, Any] = {}
        self._advanced: dict[tuple[int, str], Any] = {}

    def advanced(self, edge: Any, found: Any, text: str) -> Any:
        """Advance an edge over the label or word `found`, or return None if that does not fit.

        `text` identifies `found` in the cache.
        """
        if (key := (id(edge), text)) not in self._advanced:
            bindings, onward = edge.bindings(), None
            if isinstance(found, str):
                onward = edge.move_dot_forward(0, bindings)
            else:
                self.work += 1
                found = found.rename_variables(used_vars=edge.variables())
                if unify(edge.nextsym(), found, bindings, rename_vars=False) is not None:
                    onward = edge.move_dot_forward(0, bindings)
            if onward is not None:
                onward = self._known.setdefault(str(onward), onward)
            self._advanced[key] = onward
        return self._advanced[key]


class FeatureJudge(Judge):
    """Judges by the productions as written.

    Its `productions` attribute has the expanded rules, which the `features` check compares with
    those.
    """

    is_expanded = True

    def __init__(self, grammar: Grammar) -> None:
        super().__init__(grammar)
        self.features, source = cast(Features, grammar.surface_data), grammar.source
        self.wanted = as_label(self.features.start)
        if source and source.notation == AS_NLTK:
            try:
                read = FeatureGrammar.fromstring(
                    source.text, logic_parser=DrtParser() if is_drt(source.text) else None
                )
            except ValueError as error:
                raise ArtifactError(
                    f"NLTK cannot read the stored text of {source.name}: {error}"
                ) from None
            rules = read.productions()
            if not source.start_given:
                self.wanted = read.start()
            self.has_read_the_text = True
            self.description = f"NLTK read {source.name} itself, so the reader is checked too"
        else:
            rules = [stored_production(p) for p in self.features.productions if not p.breaks]
        self.whole, self._idle = Unifier(rules), _idle_features(rules, self.wanted)
        self.lean = Unifier([self._without_idle(rule) for rule in rules])
        self._by_labels: dict[tuple[Symbol, ...], list[int]] = defaultdict(list)
        for number, rule in enumerate(rules):
            self._by_labels[tuple(map(_label_symbol, (rule.lhs(), *rule.rhs())))].append(number)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(s.name for looks in self._by_labels for s in looks if s.kind is Kind.WORD)

    @cached_property
    def usable(self) -> set[Hashable]:
        grammar, rules = self._grammar, usable(self.productions, self.start)
        numbers = (n for n in range(len(grammar.rules)) if production_of(grammar, n) in rules)
        return {self.features.made[number].production for number in numbers}

    def mutant_labels(self, chance: random.Random) -> list[str]:
        """List labels of which half have features. An expanded category's name is such a label."""
        bare, full = super().mutant_labels(chance), self._grammar.names(Kind.CATEGORY)
        return bare + [pick(chance, full) for _ in bare]

    def same(self, found: Tree, given: Tree) -> bool:
        pairs = zip(*(subtrees(self.prepared(tree)) for tree in (found, given)), strict=False)
        return self.licenses(found) and all(_agrees_with(*pair) for pair in pairs)

    def fewest_trees(self, forest: NltkForest) -> float:
        if forest.count == math.inf:
            return math.inf
        return len(set(map(_up_to_renaming, forest.trees(MAX_TREES_COMPARED))))

    def count_fault(self, forests: list[NltkForest], count: Any, trees: Iterator[Tree]) -> str:
        """If the counts differ, compare the trees up to the renaming of variables.

        NLTK counts edges, so it may have a tree twice if two rules differ in a variable's name.
        """
        if not (fault := super().count_fault(forests, count, trees)):
            return ""
        if max([count, *(forest.count for forest in forests)]) > MAX_TREES_COMPARED:
            raise GaveUpError("NLTK has some of its many trees twice, or we lack some")
        ours = list(islice(trees, MAX_TREES_COMPARED + 1))
        theirs = (tree for forest in forests for tree in forest.trees(MAX_TREES_COMPARED))
        agree = set(map(_up_to_renaming, ours)) == set(map(_up_to_renaming, theirs))
        return "" if agree and len(ours) == count else fault

    def licenses(self, tree: Tree) -> bool:
        return self._licensing_productions(tree) is not None

    def touched_in(self, forest: NltkForest) -> set[Hashable]:
        return set()

    def touched_by(self, tree: Tree) -> set[Hashable]:
        return self.usable & (self._licensing_productions(tree) or set())

    def accepts(self, label: Any) -> bool:
        return label[TYPE] == self.wanted[TYPE] and unify(label, self.wanted) is not None

    def parse(self, words: Sequence[str], most_work: int) -> NltkForest:
        chart = bounded(FeatureChart, most_work, _WORK_AN_ENTRY)
        try:
            filled = FeatureChartParser(self._nltk, chart_class=chart, max_time=None).chart_parse(
                words
            )
        except _NLTK_FAILURES as error:
            raise GaveUpError(f"NLTK's parser fails on it: {error!s:.200}") from None
        edges = (e for e in whole_edges(filled, self.wanted) if isinstance(e, FeatureTreeEdge))
        return NltkForest(filled, [e for e in edges if self.accepts(e.lhs())], _symbol, filled.work)

    @cached_property
    def _nltk(self) -> Any:
        return FeatureGrammar(self.wanted, self.whole.productions)

    def _licensing_productions(self, tree: Tree) -> frozenset[int] | None:
        """Return the numbers of the productions that license a tree, or None if they do not."""
        tree = self.prepared(tree)
        nodes = (node for node in subtrees(tree) if isinstance(node, Node))
        paths = (path for node in nodes for path in read_label(composed(node.label))[1])
        if not all(path and self._idle.isdisjoint(path) for path in paths):
            with suppress(*_NLTK_FAILURES):
                return self._licensing(tree, self.whole, frozenset())
        return self._licensing(tree, self.lean, self._idle)

    def _licensing(
        self, tree: Tree, unifier: Unifier, unchecked: Set[str]
    ) -> frozenset[int] | None:
        def labels_of(item: Tree, below: list[_Labels]) -> _Labels:
            if isinstance(item, str):
                return {"": (item, frozenset())}
            facts = read_label(composed(item.label))[1]
            facts = {path: value for path, value in facts.items() if unchecked.isdisjoint(path)}
            found: _Labels = {}
            for number in self._by_labels.get(
                tuple(map(_label_symbol, (item, *item.children))), ()
            ):
                reached = [(unifier.edges[number], frozenset([number]))]
                for options in below:
                    steps = (
                        (unifier.advanced(e, label, text), own | used)
                        for e, own in reached
                        for text, (label, used) in options.items()
                    )
                    reached = [(edge, used) for edge, used in steps if edge is not None]
                for edge, used in reached:
                    if says_no_more(facts, read_label(text := text_of(edge.lhs()))[1]):
                        found[text] = edge.lhs(), used | found.get(text, (None, used))[1]
            return found

        top = fold(tree, children_of, labels_of)
        roots = top.values() if isinstance(tree, Node) else ()
        uses = [used for label, used in roots if self.accepts(label)]
        return frozenset().union(*uses) if uses else None

    def _without_idle(self, rule: Any) -> Any:
        sides = [
            side if isinstance(side, str) else side.copy() for side in (rule.lhs(), *rule.rhs())
        ]
        for side in (side for side in sides if not isinstance(side, str)):
            for structure in [one for one in side.walk() if isinstance(one, dict)]:
                for key in self._idle.intersection(structure):
                    del structure[key]
        return nltk.Production(sides[0], sides[1:])


def stored_production(production: Production) -> Any:
    cells = thawed(production.graph)
    sides = {place: to_nltk(cells[side]) for place, side in production.sides.items()}
    return nltk.Production(sides[0], [sides.get(at, w) for at, w in enumerate(production.words, 1)])


def text_of(*labels: Any) -> str:
    """Write labels with their variables numbered in order of appearance."""
    numbers: dict[str, int] = {}
    text = " ".join(map(repr, labels))
    return re.sub(
        r"(?<![\w'\"])\?\w+", lambda v: f"?v{numbers.setdefault(v[0], len(numbers))}", text
    )


def _idle_features(rules: Sequence[Any], start: Any) -> frozenset[str]:
    """Find the features on which no unification can fail, wherever they stand.

    Those are neither *asked for*, which means that a right side gives them a value, nor *shared*,
    which means that their variable occurs twice there. Whatever lies beneath a shared feature is
    shared too, and a variable passes both properties from a left side to its children.
    """
    asked, shared, every = set(), set(), set()
    implied: list[tuple[Hashable, Hashable, bool]] = []
    for left, right in [(None, [start]), *((rule.lhs(), rule.rhs()) for rule in rules)]:
        above, below = list(_features([left])), list(_features(right))
        uses = Counter(_identity(value) for _, value in below) + Counter(map(id, right))
        for key, value in below:
            if _identity(value) and uses[_identity(value)] > 1:
                shared.add(key)
            if not isinstance(value, Variable):
                asked.add(key)
            passed = (own for own, one in above if isinstance(value, Variable) and one == value)
            implied += [(own, key, True) for own in passed]
        for key, value in above + below:
            every.add(key)
            implied += [(key, inner, False) for inner, _ in _features([value])]
    size = -1
    while size < len(asked) + len(shared):
        size = len(asked) + len(shared)
        shared |= {then for first, then, _ in implied if first in shared}
        asked |= {then for first, then, is_passed in implied if is_passed and first in asked}
    return frozenset(key for key in every - asked - shared if isinstance(key, str))


def _features(values: Sequence[Any]) -> Iterator[tuple[Hashable, Any]]:
    """Yield each feature with its value, at any depth.

    All indexes of a list count as one feature.
    """
    for structure in (
        one for value in values if isinstance(value, FeatStruct) for one in value.walk()
    ):
        yield from structure.items() if isinstance(structure, dict) else ((0, v) for v in structure)


def _identity(value: Any) -> Hashable:
    """Return what identifies a variable or a structure, and None for a constant."""
    if isinstance(value, Variable):
        return cast(Hashable, value)
    return id(value) if isinstance(value, FeatStruct) else None


def _label_symbol(item: Any) -> Symbol:
    if isinstance(item, str):
        return Symbol(Kind.WORD, composed(item))
    name = read_label(composed(item.label))[0] if isinstance(item, Node) else item[TYPE]
    return Symbol(Kind.CATEGORY, name)


def _symbol(item: Any) -> Symbol:
    return Symbol(Kind.WORD, item) if isinstance(item, str) else Symbol(Kind.CATEGORY, repr(item))


def _agrees_with(found: Tree, given: Tree) -> bool:
    if isinstance(found, str) or isinstance(given, str):
        return _label_symbol(found) == _label_symbol(given)
    facts = (read_label(composed(node.label))[1] for node in (given, found))
    is_alike = _label_symbol(found) == _label_symbol(given) and len(found.children) == len(
        given.children
    )
    return is_alike and says_no_more(*facts)


def _up_to_renaming(tree: Tree) -> tuple[object, ...]:
    return tuple(
        node
        if isinstance(node, str)
        else (_label_symbol(node), frozenset(read_label(node.label)[1].items()), len(node.children))
        for node in subtrees(tree)
    )
