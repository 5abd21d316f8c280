"""The map from users' trees to normal-form trees."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from hgcompile.grammar.flexible import to_flexible
from hgcompile.grammar.groups import Groups
from hgcompile.grammar.model import NONE, Grammar, Kind, Rule, Symbol
from hgcompile.grammar.trees import Node, Tree, children_of, fold


class Site:
    """A place in a user's tree."""

    __slots__ = ("index", "parent", "tree")

    def __init__(self, tree: Tree, parent: "Site | None" = None, index: int = 0) -> None:
        self.tree, self.parent, self.index = tree, parent, index

    def children(self) -> list["Site"]:
        return [Site(child, self, index) for index, child in enumerate(children_of(self.tree))]

    def path(self) -> tuple[int, ...]:
        """The child numbers that lead here from the root, as `nltk.Tree` indexes take them."""
        steps, site = [], self
        while site.parent:
            steps.append(site.index)
            site = site.parent
        return tuple(reversed(steps))


class Branch(NamedTuple):
    """A node of a normal-form tree, with the user's node that it is part of."""

    symbol: int
    children: tuple["Branch", ...]
    site: Site


class TreeMap:
    """Reshapes any tree as the normal form reshapes rules. A symbol that is lacking is NONE."""

    def __init__(self, grammar: Grammar, symbols: Sequence[Symbol], normal_form: str) -> None:
        self.grammar = grammar
        self.groups = Groups(grammar)
        self._numbers = {symbol: number for number, symbol in enumerate(symbols)}
        self._strict = normal_form == "strict"

    def __call__(self, tree: Tree) -> Branch:
        flexible = fold(Site(tree), Site.children, self._flexible)
        return self._to_strict(flexible) if self._strict else flexible

    def symbol_of(self, tree: Tree, parent: Tree | None = None) -> int:
        if isinstance(tree, Node):
            return self._number(Kind.CATEGORY, tree.label)
        if self.grammar.lexer and isinstance(parent, Node):
            tree = self.grammar.lexer.word_for(parent.label, tree)
        return self._number(Kind.WORD, tree)

    def _number(self, kind: Kind, name: str, *parts: int) -> int:
        return self._numbers.get(Symbol(kind, name, parts), NONE)

    def _flexible(self, site: Site, children: list[Branch]) -> Branch:
        symbol = self.symbol_of(site.tree, site.parent.tree if site.parent else None)
        grouped: list[Branch] = []
        used = 0
        for group, end in self.groups.over(symbol, [child.symbol for child in children]):
            grouped = [self._split(group, grouped + children[used:end], site)]
            used = end
        return self._split(symbol, grouped + children[used:], site)

    def _split(self, symbol: int, children: list[Branch], site: Site) -> Branch:
        if len(children) < 2:
            return Branch(symbol, tuple(children), site)
        left, *middle, last = [self._wrapped(child, site) for child in children]
        for child in middle:
            prefix = self._number(Kind.PREFIX, "", left.symbol, child.symbol)
            left = Branch(prefix, (left, child), site)
        return Branch(symbol, (left, last), site)

    def _wrapped(self, child: Branch, site: Site) -> Branch:
        if isinstance(child.site.tree, Node):
            return child
        if child.symbol == NONE:
            return Branch(NONE, (child,), site)
        word = self.grammar.symbols[child.symbol].name
        return Branch(self._number(Kind.WRAPPER, word), (child,), site)

    @cached_property
    def _flexible_rules(self) -> frozenset[Rule]:
        return frozenset(to_flexible(self.grammar).rules)

    def _to_strict(self, flexible: Branch) -> Branch:
        """Drop empty subtrees and collapse unit chains, where the flexible form allows them."""

        def collapse(branch: Branch, mapped: list[Branch | None]) -> Branch | None:
            if isinstance(branch.site.tree, str):
                return branch
            kept = tuple(child for child in mapped if child)
            rule = Rule(branch.symbol, tuple(child.symbol for child in branch.children))
            if rule not in self._flexible_rules:
                return Branch(NONE, kept, branch.site)
            if not kept:
                return None
            if len(kept) == 2 or isinstance(kept[0].site.tree, str):
                return branch._replace(children=kept)
            return kept[0] if kept[0].symbol == NONE else branch._replace(children=kept[0].children)

        root = fold(flexible, lambda b: b.children, collapse) or flexible._replace(children=())
        new_start = self._number(Kind.START, self.grammar.symbols[self.grammar.start].name)
        if new_start != NONE and root.symbol == self.grammar.start:
            return root._replace(symbol=new_start)
        return root
