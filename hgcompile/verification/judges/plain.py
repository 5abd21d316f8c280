"""Uses NLTK as the judge of what the original grammar allows. It never sees the weights."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakValueDictionary

import nltk
import numpy as np
from nltk.parse import chart as charts

from hgcompile.errors import ArtifactError
from hgcompile.grammar.model import Grammar, Kind, Source, Symbol
from hgcompile.surfaces import surface_of
from hgcompile.text.tree_text import under_own_root
from hgcompile.text.trees import Node, Tree, subtrees
from hgcompile.verification.judges.closure import usable
from hgcompile.verification.judges.forest import GaveUpError as GaveUpError
from hgcompile.verification.judges.forest import NltkForest
from hgcompile.verification.judges.productions import Production
from hgcompile.verification.judges.sentence_grammar import Productions, SentenceGrammar

MAX_LEFT_CORNERS = 3_000_000
_ROUNDS_FOR_THE_TOTAL = 300
_KEPT_SYMBOLS = 100_000


class Judge:
    """The judge of a plain grammar and of a Lark grammar. The others override what differs."""

    # Whether `productions` are an expansion of the user's, so that NLTK's chart has other rules.
    is_expanded = False

    def __init__(self, grammar: Grammar) -> None:
        self._grammar, self._surface = grammar, surface_of(grammar)
        self.start = grammar.symbols[grammar.start]
        source = grammar.source
        self.has_read_the_text = bool(source and source.notation == "nltk")
        if source and self.has_read_the_text:
            start, rules = _read(source, weighted=grammar.probabilities is not None)
            self.start = self.start if source.start_given else _symbol(start)
            self.description = f"NLTK read {source.name} itself, so the reader is checked too"
        else:
            rules = _nltk_productions(grammar)
            why = "NLTK lacks this notation or reads it otherwise" if source else "there is no text"
            self.description = f"NLTK was given the rules as hgcompile read them, since {why}"
        # NLTK's fastest strategy refuses empty rules, and needs a table of all left corners.
        fast = not self.is_expanded and all(rule.rhs() for rule in rules)
        fast = fast and _has_few_left_corners(grammar)
        self._strategy = charts.LC_STRATEGY if fast else charts.BU_LC_STRATEGY
        self._cfg = nltk.CFG(_nltk_symbol(self.start), rules, calculate_leftcorners=fast)
        self._local_parsers: dict[Symbol, nltk.ChartParser] = {}
        self._last: tuple[Tree, list[Production]] = ("", [])
        self._category_of = lru_cache(_KEPT_SYMBOLS)(self._read_label)
        self._word_of = lru_cache(_KEPT_SYMBOLS)(self._read_leaf)

    @cached_property
    def productions(self) -> dict[Production, float]:
        """Each distinct production with its probability, or with 1 if there are no weights."""
        table: dict[Production, float] = defaultdict(float)
        for rule in self._cfg.productions():
            production = (_symbol(rule.lhs()), tuple(map(_symbol, rule.rhs())))
            table[production] = table[production] + rule.prob() if hasattr(rule, "prob") else 1.0
        totals: dict[Symbol, float] = defaultdict(float)
        for (left, _), probability in table.items():
            totals[left] += probability
        # A sum over 1 is scaled down, unless an artifact of format 1 has it as written.
        grammar, stored = self._grammar, defaultdict[Symbol, float](float)
        for rule, probability in zip(grammar.rules, grammar.probabilities or (), strict=False):
            stored[grammar.symbols[rule.category]] += probability
        scaled = {left for left, total in stored.items() if total <= 1 + 1e-12}
        over = {left for left, total in totals.items() if total > 1 + 1e-12 and left in scaled}
        return {rule: p / totals[rule[0]] if rule[0] in over else p for rule, p in table.items()}

    @cached_property
    def words(self) -> frozenset[str]:
        sides = (right for _, right in self.productions)
        return frozenset(s.name for right in sides for s in right if s.kind is Kind.WORD)

    @cached_property
    def usable(self) -> set[Hashable]:
        """The rules that occur in some tree, in the form that `touched_by` gives them."""
        return set(usable(self.productions, self.start))

    @cached_property
    def chances(self) -> dict[Production, float]:
        """Each production's probability. Without weights, a category's rules are equally likely."""
        if self._grammar.probabilities is not None:
            return self.productions
        rivals = Counter(left for left, _ in self.productions)
        return {rule: 1 / rivals[rule[0]] for rule in self.productions}

    @cached_property
    def total_chance(self) -> tuple[float, bool]:
        """A lower bound on the total probability of all sentences, and whether it has converged."""
        numbers: dict[Symbol, int] = {self.start: 0}
        sides = [[numbers.setdefault(s, len(numbers)) for s in (a, *b)] for a, b in self.chances]
        is_word = np.array([symbol.kind is Kind.WORD for symbol in numbers])
        begins, flat = np.cumsum([0, *map(len, sides)])[:-1], np.concatenate(sides)
        totals, chances = is_word * 1.0, np.array(list(self.chances.values()))
        for _ in range(_ROUNDS_FOR_THE_TOTAL):
            factors = totals[flat]
            factors[begins] = chances
            rules = np.multiply.reduceat(factors, begins)
            earlier, totals = totals, is_word + np.bincount(flat[begins], rules, len(totals))
            if np.allclose(totals, earlier, rtol=1e-12, atol=0):
                return float(totals[0]), True
        return float(totals[0]), False

    def prepared(self, tree: Tree) -> Tree:
        """Add or remove a root such as ROOT, so that a user's tree starts as the grammar does."""
        start = self._grammar.shown(self._grammar.start).name
        return under_own_root(tree, start, self._labels.__contains__)

    def shown(self, tree: Tree) -> Tree:
        """Convert a tree of NLTK's chart to the form that a user would write."""
        return tree

    def mutant_labels(self, chance: random.Random) -> list[str]:
        """List the labels that a mutated node may get."""
        return self._grammar.looks(Kind.CATEGORY)

    def variants(self, tree: Tree) -> list[Tree]:
        """List other ways to write a tree, which the network must read as this judge does."""
        return []

    def same(self, found: Tree, given: Tree) -> bool:
        """Tell whether the tree that the network found is the licensed tree that it was given."""
        return self.productions_of(found) == self.productions_of(given)

    def fewest_trees(self, forest: NltkForest) -> float:
        """Return NLTK's count of trees, minus any that it may have counted twice."""
        return forest.count

    def count_fault(self, forests: list[NltkForest], count: Any, trees: Iterator[Tree]) -> str:
        """Say what is wrong with our count of a sentence's `trees`, or return "" if it is right."""
        own = sum(forest.count for forest in forests)
        return "" if count == own else f"the parser counts {count} parses, and NLTK {own}"

    def licenses(self, tree: Tree) -> bool:
        rules, known = self.productions_of(tree), self.productions
        if not rules or rules[0][0].name != self.start.name:
            return False
        return all(rule in known or self._group_productions(rule) for rule in rules)

    def cost(self, tree: Tree) -> float:
        """Return -ln of a licensed tree's probability. The grammar must have no EBNF groups."""
        return math.fsum(cost_of(self.productions[rule]) for rule in self.productions_of(tree))

    def spelling_cost(self, texts: Sequence[str]) -> float:
        """Return -ln of the probability of a sentence's words, given the classes of any."""
        return 0.0

    def respelled(self, words: Sequence[str]) -> tuple[str, ...]:
        """Put words that the grammar lacks in the places of its classes, if it has any."""
        return tuple(words)

    def productions_of(self, tree: Tree) -> list[Production]:
        """List each node's label with those of its children, parents first."""
        if (last := self._last)[0] is not tree:
            nodes = subtrees(self.prepared(tree))
            last = self._last = tree, [self._production(n) for n in nodes if isinstance(n, Node)]
        return last[1]

    def words_of(self, tree: Tree) -> tuple[str, ...]:
        """Return the grammar's word for each leaf. A Lark grammar's leaves are raw text."""
        words = []
        pending = [("", tree)]
        while pending:
            parent, item = pending.pop()
            if isinstance(item, str):
                words.append(self._surface.word_for(item, parent))
            else:
                pending += [(item.label, child) for child in reversed(item.children)]
        return tuple(words)

    def touched_in(self, forest: NltkForest) -> set[Hashable]:
        return set(forest.productions())

    def touched_by(self, tree: Tree) -> set[Hashable]:
        """Return the productions that a licensed tree uses, including those of its EBNF groups."""
        touched: set[Hashable] = set()
        for production in self.productions_of(tree):
            if production in self.productions:
                touched.add(production)
            else:
                touched |= self._group_productions(production)
        return touched

    def parse(self, words: Sequence[str], most_work: int) -> NltkForest:
        """Parse with NLTK's chart. The grammar must have every word.

        Work is counted and not timed, so that every run gives up at the same point.
        """
        if "" in words:
            raise GaveUpError("NLTK's chart builds wrong trees over an empty word")
        grammar = SentenceGrammar(self._indexed, words)
        chart = bounded(charts.Chart, most_work, spared=grammar.spared)
        parser = nltk.ChartParser(grammar, self._strategy, chart_class=chart, max_time=None)
        filled = parser.chart_parse(words)
        return NltkForest(filled, whole_edges(filled, self._cfg.start()), _symbol, filled.work)

    @cached_property
    def _indexed(self) -> Productions:
        return Productions(self._cfg, self._strategy is charts.LC_STRATEGY)

    @cached_property
    def _labels(self) -> frozenset[str]:
        return frozenset(self._grammar.looks(Kind.CATEGORY))

    def _production(self, node: Node) -> Production:
        label, children, _ = node
        right = [
            self._word_of(child, label) if isinstance(child, str) else self._category_of(child[0])
            for child in children
        ]
        return self._category_of(label), tuple(right)

    def _read_label(self, label: str) -> Symbol:
        return Symbol(Kind.CATEGORY, self._surface.label_for(label))

    def _read_leaf(self, leaf: str, parent: str) -> Symbol:
        return Symbol(Kind.WORD, self._surface.word_for(leaf, parent))

    def _group_productions(self, local_tree: Production) -> set[Production]:
        """Return the productions by which EBNF groups derive a node's children, if any do."""
        left, right = local_tree
        if left not in self._group_owners:
            return set()
        symbols = {repr(symbol): symbol for symbol in right}
        try:
            chart = self._local_parser(left).chart_parse([repr(symbol) for symbol in right])
        except ValueError:  # A child that none of the category's rules has.
            return set()
        whole = whole_edges(chart, _nltk_symbol(left))
        return NltkForest(chart, whole, lambda s: symbols.get(s) or _symbol(s), 0).productions()

    @cached_property
    def _group_owners(self) -> frozenset[Symbol]:
        return frozenset(
            left for left, right in self.productions if right and right[0].kind is Kind.GROUP
        )

    def _local_parser(self, category: Symbol) -> nltk.ChartParser:
        """Make a parser for one node's children, from the rules of its category and groups."""
        if category not in self._local_parsers:
            owners, rules = [_nltk_symbol(category)], []
            for owner in owners:
                for rule in self._cfg.productions(lhs=owner):
                    right = [s if _is_group(s) else repr(_symbol(s)) for s in rule.rhs()]
                    rules.append(nltk.Production(owner, right))
                    owners += [s for s in right if _is_group(s) and s not in owners]
            local = nltk.CFG(owners[0], rules, calculate_leftcorners=False)
            self._local_parsers[category] = charts.TopDownChartParser(local, max_time=None)
        return self._local_parsers[category]


def bounded(
    chart_class: Any, most_work: int, weight: int = 1, spared: Callable[[Any], int] | None = None
) -> Any:
    """Make a subclass of an NLTK chart that counts its `work`, and gives up past `most_work`.

    Each entry counts as `weight`. A new complete edge also counts the entries that were `spared`,
    so that work means about the same however many productions a sentence leaves out.
    """

    class BoundedChart(chart_class):  # type: ignore[misc]
        work = 0

        def insert(self, edge: Any, *ways: object) -> bool:
            self.work += weight * len(ways)
            if self.work > most_work:
                raise GaveUpError("NLTK's chart for it grows too large")
            before = self.num_edges()
            is_changed = bool(chart_class.insert(self, edge, *ways))
            if spared and self.num_edges() > before and edge.is_complete():
                self.work += spared(edge)
            return is_changed

    return BoundedChart


def whole_edges(chart: Any, start: Any) -> list[Any]:
    # The chart has an index for these three already, and would build another for the end.
    edges = chart.select(start=0, lhs=start, is_complete=True)
    return [edge for edge in edges if edge.end() == chart.num_leaves()]


def cost_of(probability: float) -> float:
    return -math.log(probability) if probability else math.inf


class _Category(nltk.Nonterminal):  # type: ignore[misc]
    """A nonterminal that is compared by identity, so `_category` keeps one object for each name.

    With NLTK's own nonterminals, its chart spends a third of its time on comparisons.
    """

    __eq__, __hash__ = object.__eq__, object.__hash__


_categories: WeakValueDictionary[Hashable, _Category] = WeakValueDictionary()


def _category(name: Hashable) -> _Category:
    return _categories.setdefault(name, _Category(name))


def _read(source: Source, weighted: bool) -> Any:
    """Return the start and productions that `CFG.fromstring` reads, without building its tables."""

    def read_category(text: str, at: int) -> tuple[_Category, int]:
        category, end = nltk.grammar.standard_nonterm_parser(text, at)
        return _category(category.symbol()), end

    try:
        return nltk.grammar.read_grammar(source.text, read_category, weighted)
    except ValueError as error:
        raise ArtifactError(f"NLTK cannot read the stored text of {source.name}: {error}") from None


def _has_few_left_corners(grammar: Grammar) -> bool:
    firsts = [{rule.children[0] for rule in rules if rule.children} for rules in grammar.rules_of]
    total = 0
    for corners in firsts:
        seen, newest = set(corners), corners
        while newest := set().union(*(firsts[symbol] for symbol in newest)) - seen:
            seen |= newest
        total += len(seen)
        if total > MAX_LEFT_CORNERS:
            return False
    return True


def _nltk_symbol(symbol: Symbol) -> Any:
    if symbol.kind is Kind.WORD:
        return symbol.name
    return _category(symbol if symbol.kind is Kind.GROUP else symbol.name)


def _symbol(item: nltk.Nonterminal | str) -> Symbol:
    if isinstance(item, str):
        return Symbol(Kind.WORD, item)
    label = item.symbol()
    return label if isinstance(label, Symbol) else Symbol(Kind.CATEGORY, label)


def _is_group(item: nltk.Nonterminal | str) -> bool:
    return _symbol(item).kind is Kind.GROUP


def _nltk_productions(grammar: Grammar) -> list[nltk.Production]:
    symbols = [_nltk_symbol(symbol) for symbol in grammar.symbols]
    sides = [(symbols[left], [symbols[child] for child in right]) for left, right in grammar.rules]
    if grammar.probabilities is None:
        return [nltk.Production(*rule) for rule in sides]
    weighted = zip(sides, grammar.probabilities, strict=True)
    return [nltk.ProbabilisticProduction(*rule, prob=p) for rule, p in weighted]
