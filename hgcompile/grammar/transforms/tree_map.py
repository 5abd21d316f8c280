"""The maps between users' trees and normal-form trees."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from hgcompile.errors import LimitError
from hgcompile.grammar.model import HELPERS, NONE, Grammar, Kind, Rule, Symbol
from hgcompile.grammar.transforms.flexible import to_flexible
from hgcompile.grammar.transforms.groups import Groups
from hgcompile.grammar.transforms.origins import Fragment, Origins
from hgcompile.support import limits
from hgcompile.text.trees import Node, Tree, children_of, fold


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
    """Reshapes any tree as the flexible form reshapes rules. A symbol that is lacking is NONE."""

    # Whether the user's trees and those of the normal form correspond one to one.
    keeps_trees = True

    def __init__(self, grammar: Grammar, symbols: Sequence[Symbol]) -> None:
        self.grammar, self.symbols = grammar, symbols
        self.groups = Groups(grammar)

    def __call__(self, tree: Tree) -> Branch:
        return fold(Site(tree), Site.children, self._flexible)

    def restored(self, rule: Rule, parts: list[list[Tree]]) -> list[Tree]:
        """What a node of the normal form is in the user's tree, given what its children are."""
        return spliced(self.symbols[rule.category], parts)

    def origin(self, rule: Rule) -> Fragment | None:
        """The flexible rules that a rule stands for."""
        return Fragment(rule, tuple(range(len(rule.children))))

    def symbol_of(self, tree: Tree, parent: Tree | None = None) -> int:
        if isinstance(tree, Node):
            return self._number(Kind.CATEGORY, tree.label)
        if self.grammar.lexer and isinstance(parent, Node):
            tree = self.grammar.lexer.word_for(parent.label, tree)
        return self._number(Kind.WORD, tree)

    @cached_property
    def _numbers(self) -> dict[Symbol, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols)}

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


class StrictTreeMap(TreeMap):
    keeps_trees = False

    def origin(self, rule: Rule) -> Fragment | None:
        return self._origins.of(rule)

    def restored(self, rule: Rule, parts: list[list[Tree]]) -> list[Tree]:
        """The rule's origin, with the children in its holes."""
        origin = self.origin(rule) if len(parts) == len(rule.children) else None
        if origin is None:
            return super().restored(rule, parts)
        if origin.nodes > limits.TREE_NODES:
            raise LimitError(f"this tree is past the limit of {limits.TREE_NODES:,} nodes")

        def children_of(piece: Fragment | int) -> tuple[Fragment | int, ...]:
            return () if isinstance(piece, int) else piece.children

        def build(piece: Fragment | int, below: list[list[Tree]]) -> list[Tree]:
            if isinstance(piece, int):
                return parts[piece]
            return spliced(self.symbols[piece.rule.category], below)

        return fold(origin, children_of, build)

    @cached_property
    def _origins(self) -> Origins:
        return Origins(self._flexible_form)

    @cached_property
    def _flexible_form(self) -> Grammar:
        return to_flexible(self.grammar)

    @cached_property
    def _flexible_rules(self) -> frozenset[Rule]:
        return frozenset(self._flexible_form.rules)

    def __call__(self, tree: Tree) -> Branch:
        """Drop empty subtrees and collapse unit chains, where the flexible form allows them."""
        flexible = super().__call__(tree)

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


def spliced(symbol: Symbol, parts: list[list[Tree]]) -> list[Tree]:
    """A node over these runs of children; a helper gives way to them. The first run is used up."""
    children = parts[0] if parts else []
    for part in parts[1:]:
        children += part
    return children if symbol.kind in HELPERS else [Node(symbol.name, tuple(children))]
