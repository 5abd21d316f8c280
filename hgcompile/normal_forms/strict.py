"""The textbook Chomsky normal form: `A -> B C`, `A -> 'w'`, and at most an empty new start."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from hgcompile.errors import LimitError, option
from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import NONE, Grammar, Kind, Rule, SoftRule, Symbol
from hgcompile.normal_forms.flexible import Fragment, Transform, Use, to_flexible
from hgcompile.normal_forms.probability import UnitChains, empty_logs, unbounded
from hgcompile.normal_forms.splitting import Branches
from hgcompile.support import limits
from hgcompile.support.arrays import Flags
from hgcompile.text.trees import Tree, fold


class _Chains(NamedTuple):
    """The cheapest chains of unit steps down from one category.

    `links` has the last step into each category, as a rule and a child's index. `ends` has, for
    each right side, the rule at the end of the cheapest chain that gives it.
    """

    links: dict[int, tuple[Rule, int]]
    ends: dict[tuple[int, ...], Rule]


class Origins:
    def __init__(self, flexible: Grammar) -> None:
        self._flexible = flexible
        prices = [1.0] * len(flexible.rules)
        if flexible.probabilities:
            prices = [max(-math.log(p), 0) if p else math.inf for p in flexible.probabilities]
        self._prices = dict(zip(flexible.rules, prices, strict=True))
        self.empty_trees = RuleGraph.of(flexible).best_trees(prices, None)
        self._empty: dict[int, Fragment] = {}
        self._chains: dict[int, _Chains] = {}

    def of(self, rule: Rule) -> Fragment | None:
        """Return the cheapest fragment that gives a strict rule, or None if none does.

        The strict form's new start stands for the old one.
        """
        is_new = (
            rule.category >= len(self._flexible.symbols) or self._flexible.is_word[rule.category]
        )
        category = self._flexible.start if is_new else rule.category
        if not rule.children:
            return self.empty_tree(category) if self._is_nullable(category) else None
        if category not in self._chains:
            self._chains[category] = self._follow(category)
        links, ends = self._chains[category]
        if rule.children not in ends:
            return None
        fragment = Fragment(ends[rule.children], tuple(range(len(rule.children))))
        while fragment.rule.category != category:
            above, side = links[fragment.rule.category]
            children = enumerate(above.children)
            parts = (fragment if at == side else self.empty_tree(c) for at, c in children)
            fragment = Fragment.over(above, list(parts))
        return fragment

    def _follow(self, top: int) -> _Chains:
        """Search down from `top` through rules whose other children can be empty (Dijkstra)."""
        chains, queue = _Chains({}, {}), [(0.0, top, (Rule(top, ()), NONE))]
        least: dict[tuple[int, ...], float] = {}
        while queue:
            so_far, category, link = heapq.heappop(queue)
            if chains.links.setdefault(category, link) is not link:
                continue
            for rule in self._flexible.rules_of[category]:
                price, children = so_far + self._prices[rule], rule.children
                if children not in least or price < least[children]:
                    least[children], chains.ends[children] = price, rule
                for side, child in enumerate(children):
                    siblings = children[:side] + children[side + 1 :]
                    if not self._flexible.is_word[child] and all(map(self._is_nullable, siblings)):
                        extra = sum(self.empty_trees.weight[sibling] for sibling in siblings)
                        heapq.heappush(queue, (price + extra, child, (rule, side)))
        return chains

    def _is_nullable(self, category: int) -> bool:
        return self.empty_trees.rule[category] != NONE

    def over_kept(self, rule: Rule, kept: tuple[int, ...]) -> Fragment:
        """Return a rule's fragment, with holes for the `kept` children and the others empty."""
        sides = next(s for s in _ways_to_keep(rule, self._is_nullable) if _kept(rule, s) == kept)
        holes = iter(range(len(kept)))
        children = zip(rule.children, sides, strict=True)
        return Fragment.over(rule, [next(holes) if s else self.empty_tree(c) for c, s in children])

    def empty_tree(self, category: int) -> Fragment:
        def rule_of(symbol: int) -> Rule:
            return self._flexible.rules[self.empty_trees.rule[symbol]]

        def unmade(symbol: int) -> tuple[int, ...]:
            return () if symbol in self._empty else rule_of(symbol).children

        def make(symbol: int, children: list[Fragment]) -> Fragment:
            return self._empty.setdefault(symbol, Fragment.over(rule_of(symbol), children))

        return fold(category, unmade, make)


def _ways_to_keep(rule: Rule, is_nullable: Callable[[int], bool]) -> Iterator[tuple[bool, ...]]:
    return product(*((True, False) if is_nullable(child) else (True,) for child in rule.children))


def _kept(rule: Rule, sides: tuple[bool, ...]) -> tuple[int, ...]:
    return tuple(compress(rule.children, sides))


def _with_stand_ins(flexible: Grammar) -> Grammar:
    """Replace the children of each penalised rule by a word of its own, its *stand-in*.

    The conversion then never removes that rule, which could turn a tree that has it into a
    grammatical one. The stand-ins are numbered in the order of the soft rules, after the symbols
    and after one place for a new start.
    """
    if not flexible.soft:
        return flexible
    numbered = enumerate(flexible.soft, len(flexible.symbols) + 1)
    rules = [
        Rule(rule.category, (word,)) if broken else rule for word, (rule, broken, _) in numbered
    ]
    return Grammar(
        flexible.symbols + (Symbol(Kind.WORD, ""),) * (len(rules) + 1),
        (*flexible.rules, *rules),
        flexible.start,
        flexible.probabilities and flexible.probabilities + (1.0,) * len(rules),
    )


WeightedRules = dict[Rule, float]


def to_strict(grammar: Grammar) -> Grammar:
    """Remove the flexible form's empty rules, unit rules and useless rules.

    The language is kept, and so is each sentence's total probability. Symbols keep their numbers.
    """
    flexible = to_flexible(grammar)
    weighted = flexible.probabilities is not None
    nullable = RuleGraph.of(flexible).nullable()
    logs = empty_logs(flexible) if weighted and any(nullable) else [-math.inf] * len(nullable)
    # If a category is nearly always empty, 1 - exp would lose the digits of the remainder.
    empty, filled = list(map(math.exp, logs)), [max(0.0, -math.expm1(log)) for log in logs]
    rules = _without_empty_rules(flexible, nullable, empty, filled)
    symbols, start = flexible.symbols, flexible.start
    if nullable[start]:
        new_start = len(symbols)
        rules[Rule(new_start, (start,))] = filled[start]
        rules[Rule(new_start, ())] = empty[start]
        symbols, start = (*symbols, Symbol(Kind.START, symbols[start].name)), new_start
    is_word = [symbol.kind is Kind.WORD for symbol in symbols]
    rules = _without_unit_rules(_productive(rules, is_word), is_word, [start], weighted)
    probabilities = tuple(rules.values()) if weighted else None
    strict = replace(
        flexible, symbols=symbols, rules=tuple(rules), start=start, probabilities=probabilities
    )
    return replace(strict, soft=tuple(_soft_rules(flexible, strict))) if flexible.soft else strict


def _productive(rules: WeightedRules, is_word: list[bool]) -> WeightedRules:
    derives = RuleGraph(list(rules), is_word).productive()
    if all(derives):
        return rules
    return {r: p for r, p in rules.items() if all(derives[child] for child in r.children)}


def _soft_rules(flexible: Grammar, strict: Grammar) -> Iterator[SoftRule]:
    """Yield the strict form's soft rules, by converting again with the penalised rules added."""
    marked, first_word = _with_stand_ins(flexible), len(flexible.symbols) + 1
    is_word, nullable = list(marked.is_word), RuleGraph.of(marked).nullable()
    rules = _without_empty_rules(
        replace(marked, probabilities=None), nullable, [0.0] * len(is_word), [1.0] * len(is_word)
    )
    is_word[first_word - 1] = False
    if strict.start != flexible.start:
        rules[Rule(strict.start, (flexible.start,))] = 1
    below = (child for rule, broken, _ in flexible.soft if broken for child in rule.children)
    roots, known = dict.fromkeys([strict.start, *below]), set(strict.rules)
    for rule in _without_unit_rules(_productive(rules, is_word), is_word, roots, weighted=False):
        if rule.children[0] >= first_word:
            soft = flexible.soft[rule.children[0] - first_word]
            ways = _ways_to_keep(soft.rule, nullable.__getitem__)
            for kept in dict.fromkeys(_kept(soft.rule, sides) for sides in ways):
                yield soft._replace(rule=Rule(rule.category, kept))
        elif rule not in known:
            yield SoftRule(rule)


def _without_empty_rules(
    flexible: Grammar, nullable: list[bool], empty: list[float], filled: list[float]
) -> WeightedRules:
    """Replace each rule by its variants with and without its nullable children.

    The new probabilities are conditional on the rule's category not being empty.
    """
    probabilities = flexible.probabilities or (1.0,) * len(flexible.rules)
    if not any(nullable):
        return dict(zip(flexible.rules, probabilities, strict=True))
    rules: WeightedRules = defaultdict(float)
    for (category, children), probability in zip(flexible.rules, probabilities, strict=True):
        variants = [(children, probability)] if children else []
        if len(children) == 2:
            for kept, dropped in (children, children[::-1]):
                if nullable[dropped]:
                    variants.append(((kept,), probability * empty[dropped]))
        for remaining, weight in variants:
            for child in remaining:
                weight *= filled[child]
            if not filled[category] and weight > 1e-12:
                raise unbounded("empty")
            rules[Rule(category, remaining)] += weight / (filled[category] or 1)
    return rules


def _without_unit_rules(
    rules: WeightedRules, is_word: list[bool], roots: Collection[int], weighted: bool
) -> WeightedRules:
    """Remove unit rules, giving each category the other rules of all categories that it leads to.

    Only the categories that the `roots` reach are kept.
    """
    units: WeightedRules = {}
    others: list[list[tuple[tuple[int, ...], float]]] = [[] for _ in is_word]
    for rule, probability in rules.items():
        if len(rule.children) == 1 and not is_word[rule.children[0]]:
            units[rule] = probability
        else:
            others[rule.category].append((rule.children, probability))
    chains = UnitChains(units, [sum(p for _, p in own) for own in others], weighted)
    strict: WeightedRules = {}
    in_use, seen, work = list(roots), set(roots), 0
    for category in in_use:
        for end, chain_probability in chains.ends(category):
            work += len(others[end]) or 1
            if work > limits.STRICT_RULES:
                raise LimitError(
                    f"the strict normal form grows past the limit of {limits.STRICT_RULES:,} "
                    f"rules; use {option('normal_form', 'flexible')}, which stays linear"
                )
            for children, probability in others[end]:
                rule = Rule(category, children)
                strict[rule] = strict.get(rule, 0.0) + chain_probability * probability
                for child in children:
                    if child not in seen:
                        seen.add(child)
                        in_use.append(child)
    return strict


class Strict(Transform):
    keeps_trees = False

    @cached_property
    def grammar(self) -> Grammar:
        return to_strict(self.source)

    def origin(self, rule: Rule) -> Fragment | None:
        return self._origins.of(rule)

    def restored(
        self, rule: Rule, parts: list[list[Tree]], number: int = NONE, marks: Sequence[Tree] = ()
    ) -> list[Tree]:
        """Expand a strict rule to its origin, with the converted children in the holes."""
        own = self.source_rule(number) if self.source.soft else NONE
        if len(parts) != len(rule.children):
            return super().restored(rule, parts, NONE, marks)
        if own == NONE:
            origin = self.origin(rule)
            return self._filled(origin, parts) if origin else super().restored(rule, parts)
        soft = own - len(self.source.rules)
        inner = self._origins.over_kept(self.flexible.soft[soft].rule, rule.children)
        below = [parts[c] if isinstance(c, int) else self._filled(c, []) for c in inner.children]
        node = self.node(inner.rule.category, own, [*below, list(marks)])
        chain = self.origin(Rule(rule.category, (len(self.flexible.symbols) + 1 + soft,)))
        return self._filled(chain, [node]) if chain else node

    def _filled(self, origin: Fragment, parts: list[list[Tree]]) -> list[Tree]:
        if origin.nodes > limits.TREE_NODES:
            raise LimitError(f"this tree is past the limit of {limits.TREE_NODES:,} nodes")

        def children_of(piece: Fragment | int) -> tuple[Fragment | int, ...]:
            return () if isinstance(piece, int) else piece.children

        def build(piece: Fragment | int, below: list[list[Tree]]) -> list[Tree]:
            if isinstance(piece, int):
                return parts[piece]
            # Any other rule is over a stand-in, and the caller has already built its node.
            if piece.rule not in self._unpenalised:
                return below[0]
            return self.node(piece.rule.category, self._unpenalised[piece.rule], below)

        return fold(origin, children_of, build)

    @cached_property
    def _origins(self) -> Origins:
        return Origins(_with_stand_ins(self.flexible))

    @cached_property
    def flexible(self) -> Grammar:
        return to_flexible(self.source)

    @cached_property
    def _unpenalised(self) -> dict[Rule, int]:
        """The flexible rules without a penalty, each with its first user's rule, or NONE."""
        flexible, own = self.flexible, len(self.source.rules)
        numbered = [(rule, n if n < own else NONE) for n, rule in enumerate(flexible.rules)]
        numbered += [(rule, source) for rule, broken, source in flexible.soft if not broken]
        return dict(reversed(numbered))

    def reshaped(
        self, flexible: Branches, fits: Flags | None = None, soft: dict[int, Use] | None = None
    ) -> tuple[Branches, dict[int, Use]]:
        """Drop empty subtrees and collapse unit chains, where the flexible form allows them."""
        given, soft = flexible.symbol.tolist(), dict(soft or {})
        is_word = flexible.is_word[flexible.site].tolist()
        symbols, below, is_kept = list(given), list[list[int]](), [True] * len(given)
        # The row that stands for each subtree, or NONE if the subtree is dropped.
        mapped = list(range(len(given)))
        for row, (symbol, *sides, _) in enumerate(flexible.nodes(slice(0, len(given)))):
            children = [child for child in sides if child != NONE]
            below.append(kept := [mapped[child] for child in children if mapped[child] != NONE])
            is_rule = (symbol, tuple(given[child] for child in children)) in self._unpenalised
            if is_word[row]:
                continue
            if not (fits is None or fits[row]) or not (row in soft or is_rule):
                symbols[row] = NONE
                soft.pop(row, None)
            elif row in soft or len(kept) == 2 or (kept and is_word[kept[0]]):
                continue
            elif not kept or symbols[kept[0]] == NONE:
                mapped[row], is_kept[row] = kept[0] if kept else NONE, False
            else:
                below[row], is_kept[kept[0]] = below[kept[0]], False
                if kept[0] in soft:
                    soft[row] = soft.pop(kept[0])
        start = Symbol(Kind.START, self.source.symbols[self.source.start].name)
        roots = [root if mapped[root] == NONE else mapped[root] for root in flexible.roots.tolist()]
        for root in roots:
            is_kept[root] = True
            if symbols[root] == self.source.start:
                symbols[root] = self.looks.numbers.get(start, symbols[root])
        rows, renumbered = np.flatnonzero(is_kept), np.append(np.cumsum(is_kept) - 1, NONE)
        left, right = renumbered[[[*below[row], NONE, NONE][:2] for row in rows.tolist()]].T
        columns = np.array(symbols)[rows], left, right, flexible.site[rows], renumbered[roots]
        uses = {int(renumbered[row]): use for row, use in soft.items()}
        return Branches(*columns, flexible.names, flexible.is_word, flexible.notes), uses
