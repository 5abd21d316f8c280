"""The flexible Chomsky normal form: at most two children, with unit and empty rules kept."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

from hgcompile.grammar.model import NONE, Chosen, Grammar, Kind, Rule, SoftRule, Symbol, spliced
from hgcompile.normal_forms.splitting import Branches, Splitter
from hgcompile.support.arrays import Flags
from hgcompile.surfaces import surface_of
from hgcompile.text.trees import Node, Tree, from_nested


def to_flexible(grammar: Grammar) -> Grammar:
    """Wrap words that have siblings, and split long rules from the left.

    Symbols and rules keep their numbers, and helpers follow them. A helper has one rule, of
    probability 1, so trees map one to one and keep their probabilities.
    """
    symbols, is_word = list(grammar.symbols), grammar.is_word
    helpers: dict[tuple[int, ...], int] = {}

    def helper_for(parts: tuple[int, ...]) -> int:
        number = helpers.get(parts)
        if number is None:
            number = helpers[parts] = len(symbols)
            if len(parts) == 1:
                symbols.append(Symbol(Kind.WRAPPER, symbols[parts[0]].name))
            else:
                symbols.append(Symbol(Kind.PREFIX, "", parts))
        return number

    def split(rule: Rule) -> Rule:
        if len(rule.children) < 2:
            return rule
        children = [helper_for((c,)) if is_word[c] else c for c in rule.children]
        left = children[0]
        for child in children[1:-1]:
            left = helper_for((left, child))
        return Rule(rule.category, (left, children[-1]))

    rules, shared = list(map(split, grammar.rules)), len(helpers)
    numbered = enumerate(grammar.soft, len(rules))
    soft = [SoftRule(split(rule), broken, number) for number, (rule, broken, _) in numbered]
    added = [Rule(number, parts) for parts, number in helpers.items()]
    return Grammar(
        tuple(symbols),
        (*rules, *added[:shared]),
        grammar.start,
        grammar.probabilities and grammar.probabilities + (1.0,) * shared,
        labels=grammar.labels,
        soft=(*soft, *map(SoftRule, added[shared:])),
        strengths=grammar.strengths,
    )


class Fragment(NamedTuple):
    """A piece of a flexible-form tree, which a rule of another normal form stands for.

    A child that is an integer is a hole, which that child of the other form's rule fills. Subtrees
    without words are shared, since they can be exponentially large.
    """

    rule: Rule
    children: tuple["Fragment | int", ...]
    nodes: int = 1

    @classmethod
    def over(cls, rule: Rule, children: Sequence["Fragment | int"]) -> Self:
        below = sum(child.nodes for child in children if isinstance(child, Fragment))
        return cls(rule, tuple(children), 1 + below)


class Use(NamedTuple):
    """A use of the soft rule with this number, at a `site` of some Branches."""

    rule: int
    site: int


class Looks(NamedTuple):
    """Groups the symbols that show the same label, and names each group by its first symbol.

    `numbers` finds a group from a symbol as it is shown, and `first` from a symbol's number.
    """

    numbers: dict[Symbol, int]
    first: list[int]


class Transform:
    """Converts a `source` grammar to a normal form, and maps trees between the two.

    `grammar` is the new grammar. This class is the flexible form, on which the others build.
    """

    # Whether the user's trees and those of the normal form correspond one to one.
    keeps_trees = True

    def __init__(self, source: Grammar, symbols: Sequence[Symbol] | None = None) -> None:
        """Given the new `symbols`, as an artifact has them, convert only when it is needed."""
        self.source, self.surface = source, surface_of(source)
        self.symbols = symbols or self.grammar.symbols

    @cached_property
    def grammar(self) -> Grammar:
        return to_flexible(self.source)

    @property
    def flexible(self) -> Grammar:
        return self.grammar

    def split(self, trees: Sequence[object]) -> Branches:
        """Fit Trees or nltk.Trees to the surface, and split them as the flexible form does."""
        return self._splitter.split(list(map(self._fitted, trees)))

    def reshaped(
        self, flexible: Branches, fits: Flags | None = None, soft: dict[int, Use] | None = None
    ) -> tuple[Branches, dict[int, Use]]:
        """Convert trees of the flexible form to this form.

        If fillers were chosen there, `fits` says whose needs are met, and `soft` has the rows that
        use soft rules. The result has those rows too.
        """
        return flexible, soft or {}

    @cached_property
    def looks(self) -> Looks:
        looks = Looks({}, [])
        for number in range(len(self.symbols)):
            kind, label, parts = self.source.shown(number, self.symbols)
            look = Symbol(kind, label, tuple(looks.first[part] for part in parts))
            looks.first.append(looks.numbers.setdefault(look, number))
        return looks

    @cached_property
    def rules_like(self) -> list[list[Rule]]:
        """The user's rules, with each symbol replaced by the first that shows the same label.

        They are listed by category, without repeats.
        """
        if not self.source.labels:
            return self.source.rules_of
        first, table = self.looks.first, [dict[Rule, None]() for _ in self.source.symbols]
        for category, children in self.source.rules:
            table[first[category]][Rule(first[category], tuple(first[c] for c in children))] = None
        return list(map(list, table))

    def restored(
        self, rule: Rule, parts: list[list[Tree]], number: int = NONE, marks: Sequence[Tree] = ()
    ) -> list[Tree]:
        """Convert a node of the normal form back to the user's trees, given its converted children.

        `number` is the rule's number, which tells apart rules with the same symbols. The `marks`
        follow the children of a soft rule.
        """
        own = self.source_rule(number) if self.source.labels else NONE
        return self.node(rule.category, own, [*parts, list(marks)] if marks else parts)

    def source_rule(self, number: int) -> int:
        """Return the number of the user's rule that corresponds to a rule of this form, or NONE."""
        if 0 <= (soft := number - len(self.grammar.rules)) < len(self.grammar.soft):
            return self.grammar.soft[soft].source
        return number if self.keeps_trees and 0 <= number < len(self.source.rules) else NONE

    def node(self, category: int, rule: int, parts: list[list[Tree]]) -> list[Tree]:
        """Build a user's node of this category, in a list; for a helper, return its children.

        `rule` is the number of the user's rule that it is made by, or NONE.
        """
        symbol = self.source.shown(category, self.symbols)
        is_shared = self.source.labels and symbol.kind is Kind.CATEGORY
        return spliced(symbol, parts, Chosen(category, rule) if is_shared else None)

    def origin(self, rule: Rule) -> Fragment | None:
        """Return the fragment of flexible rules that a rule of this form stands for."""
        return Fragment(rule, tuple(range(len(rule.children))))

    def symbol_of(self, tree: Tree, parent: Tree | None = None) -> int:
        """Return the first symbol that shows this label or word of a fitted tree, or NONE."""
        if isinstance(tree, Node):
            return self._splitter.category(tree.label)
        return self._splitter.word(tree, parent.label if isinstance(parent, Node) else None)

    @cached_property
    def _splitter(self) -> Splitter:
        return Splitter(self.surface, self.looks.numbers)

    @cached_property
    def _start_label(self) -> str:
        return self.source.shown(self.source.start).name

    def _fitted(self, tree: Any) -> object:
        if not isinstance(tree, Node | str):
            # An nltk.Tree is not copied if the surface would leave it as it is.
            if not self.surface.changes_trees and str(tree.label()) == self._start_label != "":
                return tree
            tree = from_nested(tree)
        return self.surface.fitted(tree).tree
