"""The judge of an annotated grammar, whose trees show labels and not categories."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple, cast

from hgcompile.grammar.model import Grammar, Kind, Symbol
from hgcompile.surfaces.annotated.surface import AnnotatedSurface
from hgcompile.text.trees import Node, Tree, children_of, fold, is_tag, leaves
from hgcompile.verification.judges.plain import Judge, cost_of
from hgcompile.verification.judges.productions import Production
from hgcompile.verification.judges.spelling import SpellingJudge
from hgcompile.verification.judges.treebank_reading import TreebankReading, label_in

_CLASS = re.compile("<unk(:.+)?>")
_TRACE = Node("NP", (Node("-NONE-", ("gap",)),))
_NEW_WORDS = ("zorbing", "Zorbs", "ZORB", "1,987", "zorb-like", "zorbed")


class _Derivation(NamedTuple):
    cost: float
    production: Production | None = None
    below: Sequence["_Derivation"] = ()


# For one part of a tree, the cheapest derivation from each symbol that has one.
_Derivations = dict[Symbol, _Derivation]
# A production's two sides, and its cost.
_Priced = tuple[Symbol, tuple[Symbol, ...], float]


def _label_symbol(symbol: Symbol) -> Symbol:
    return symbol if symbol.kind is Kind.WORD else symbol._replace(name=label_in(symbol.name))


def _new_word(word: str) -> str:
    return _NEW_WORDS[len(word) % len(_NEW_WORDS)] if _CLASS.fullmatch(word) else word


class AnnotatedJudge(Judge):
    """Finds a tree's derivation among NLTK's productions, trying every place for their helpers."""

    def __init__(self, grammar: Grammar) -> None:
        super().__init__(grammar)
        self._reading = TreebankReading(self.productions, self.start)
        self._last: tuple[Tree, list[Production]] = ("", [])

    def licenses(self, tree: Tree) -> bool:
        return bool(self.productions_of(tree))

    def same(self, found: Tree, given: Tree) -> bool:
        with suppress(RecursionError):
            if self._reading.has_root_over(given, found):
                return True
        return super().same(found, given)

    def productions_of(self, tree: Tree) -> list[Production]:
        """List the productions of the tree's cheapest derivation, or nothing if it has none."""
        if self._last[0] is not tree:
            ways = fold(self._reading.fitted(tree), children_of, self._ways)
            pending = [ways[self.start]] if self.start in ways else []
            for way in pending:
                pending += way.below
            self._last = tree, [way.production for way in pending if way.production]
        return self._last[1]

    def cost(self, tree: Tree) -> float:
        texts: list[str] = []
        if not self.words.issuperset(leaves(tree)):
            self._reading.fitted(tree, texts)
        return super().cost(tree) + self.spelling_cost(texts)

    def spelling_cost(self, texts: Sequence[str]) -> float:
        cost, claims = 0.0, cast(AnnotatedSurface, self._surface)
        for at, text in enumerate(texts):
            if (word := self._reading.word(text, at == 0)) != text and _CLASS.fullmatch(word):
                cost += self._spelling.cost(text, at == 0, claims.spelling.total(word, at == 0))
        return cost

    def respelled(self, words: Sequence[str]) -> tuple[str, ...]:
        return tuple(map(_new_word, words))

    def words_of(self, tree: Tree) -> tuple[str, ...]:
        return tuple(leaves(self._reading.fitted(tree)))

    def shown(self, tree: Tree) -> Tree:
        return self._reading.shown(tree)

    def variants(self, tree: Tree) -> list[Tree]:
        """Rewrite a tree as a treebank would have it: with function tags, traces and new words."""

        def dress(item: Tree, below: list[Tree]) -> Tree:
            if isinstance(item, str):
                return _new_word(item)
            if is_tag(item):
                return Node(item.label, tuple(below))
            return Node(item.label if item is tree else f"{item.label}-SBJ=1", (*below, _TRACE))

        return [fold(tree, children_of, dress)]

    @cached_property
    def _spelling(self) -> SpellingJudge:
        real = sorted(word for word in self.words if not _CLASS.fullmatch(word))
        return SpellingJudge(real, self._reading.word)

    @cached_property
    def _by_labels(self) -> dict[tuple[str, tuple[Symbol, ...]], list[_Priced]]:
        table, label_symbol = defaultdict(list), cache(_label_symbol)
        for (left, right), probability in self.productions.items():
            labels = label_symbol(left).name, tuple(map(label_symbol, right))
            table[labels].append((left, right, cost_of(probability)))
        return dict(table)

    @cached_property
    def _longest(self) -> int:
        return max(len(right) for _, right in self.productions)

    def _ways(self, node: Tree, children: list[_Derivations]) -> _Derivations:
        if isinstance(node, str):
            return {Symbol(Kind.WORD, node): _Derivation(0.0)}
        looks = [
            Symbol(Kind.WORD, c) if isinstance(c, str) else Symbol(Kind.CATEGORY, c.label)
            for c in node.children
        ]
        ways = self._over(node.label, (), [])
        for end, (look, child) in enumerate(zip(looks, children, strict=True), 1):
            longer = self._over(node.label, (Symbol(Kind.GROUP, node.label), look), [ways, child])
            if end <= self._longest:
                whole = self._over(node.label, tuple(looks[:end]), children[:end])
                both = chain(longer.items(), whole.items())
                longer = dict(sorted(both, key=lambda item: -item[1].cost))
            ways = longer
        return {symbol: way for symbol, way in ways.items() if symbol.kind is Kind.CATEGORY}

    def _over(
        self, label: str, looks: tuple[Symbol, ...], parts: list[_Derivations]
    ) -> _Derivations:
        ways: _Derivations = {}
        for left, right, own in self._by_labels.get((label, looks), ()):
            if all(map(dict.__contains__, parts, right)):
                below = list(map(dict.__getitem__, parts, right))
                cost = own + sum([way.cost for way in below])
                if left not in ways or cost < ways[left].cost:
                    ways[left] = _Derivation(cost, (left, right), below)
        return ways
