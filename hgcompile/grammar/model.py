"""A context-free grammar, with its symbols numbered."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from hgcompile.text.trees import Node, Tree

# Stands for the child that a rule does not have, and for a symbol that a grammar lacks.
NONE = -1

# The name under which users give the strength of all constraints that have none of their own.
DEFAULT = "<default>"
# A feature clash gets half the default strength. At the full strength it would tie with leaving out
# one of the two constituents that clash.
_SHARE_OF_A_FEATURE = 0.5


class Kind(StrEnum):
    CATEGORY = "category"
    WORD = "word"
    # Helpers, which never show in a user's tree.
    GROUP = "group"  # the first children of an EBNF rule; stands only first on a right side
    PREFIX = "prefix"  # the first children of a long rule
    WRAPPER = "wrapper"  # a word that has siblings
    # The strict form's new start, which shows under the old start's name.
    START = "start"
    # What a label or word that the grammar lacks counts as.
    UNKNOWN = "unknown"


HELPERS = frozenset({Kind.GROUP, Kind.PREFIX, Kind.WRAPPER})


class Symbol(NamedTuple):
    """A category, word or helper. A prefix has no name; `parts` numbers its two children."""

    kind: Kind
    name: str
    parts: tuple[int, ...] = ()


class Rule(NamedTuple):
    category: int
    children: tuple[int, ...]


class SoftRule(NamedTuple):
    """A rule that no grammatical tree has. It costs the strengths of the `broken` constraints.

    A soft rule that breaks nothing exists only because others need it. In a normal form, `source`
    is the number of the user's rule that it stands for.
    """

    rule: Rule
    broken: tuple[str, ...] = ()
    source: int = NONE


class Source(NamedTuple):
    """The text that a grammar was read from.

    The `notation` is "nltk" if NLTK's reader makes the same grammar of the text.
    """

    name: str
    text: str
    notation: str
    # Whether the caller chose the start, and not the text.
    start_given: bool = False


class Chosen(NamedTuple):
    """A note on a node that the network found, for grammars whose categories share labels.

    It holds the node's category, and the number of its rule, or NONE if that is not known.
    """

    category: int
    rule: int


class Narrowed(NamedTuple):
    """A note on a user's node whose label rules out some of the rules, as features do.

    The node may take only the `allowed` rules, and should take a `preferred` one. If no rule gives
    the label that the user wrote, `fault` says why.
    """

    allowed: frozenset[int]
    preferred: frozenset[int]
    fault: str


@dataclass(frozen=True, eq=False, repr=False)
class Grammar:
    """A list of rules over numbered `symbols`, with a probability each if the grammar is weighted.

    A symbol is identified by its name. If there are `labels`, trees show those in place of the
    names, and several categories may share one. `warnings` are the reader's remarks on the source.
    `strengths` maps constraints to the strengths that the user gave. `surface_name` is the kind of
    grammar, and `surface_data` is whatever that kind's surface needs beside the rules.
    """

    symbols: tuple[Symbol, ...]
    rules: tuple[Rule, ...]
    start: int
    probabilities: tuple[float, ...] | None = None
    source: Source | None = None
    warnings: tuple[str, ...] = ()
    labels: tuple[str, ...] | None = None
    soft: tuple[SoftRule, ...] = ()
    strengths: Mapping[str, float] = field(default_factory=dict)
    surface_name: str = "plain"
    surface_data: object = None

    @cached_property
    def all_rules(self) -> tuple[Rule, ...]:
        """The rules followed by the soft rules. A rule's number is its index here."""
        return self.rules + tuple(soft.rule for soft in self.soft)

    def broken_by(self, rule: int) -> tuple[str, ...]:
        return self.soft[rule - len(self.rules)].broken if rule >= len(self.rules) else ()

    def strength_of(self, constraint: str) -> float:
        """Return the strength given for a constraint, or else its default.

        A category's strength may also be inherited; `normal_forms.strengths` works that out.
        """
        share = _SHARE_OF_A_FEATURE if is_feature(constraint) else 1
        return self.strengths.get(constraint, share * self.strengths.get(DEFAULT, 1.0))

    def penalty(self, rule: int) -> float:
        return math.fsum(map(self.strength_of, self.broken_by(rule)))

    @cached_property
    def numbers(self) -> dict[Symbol, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols)}

    @cached_property
    def is_word(self) -> list[bool]:
        return [symbol.kind is Kind.WORD for symbol in self.symbols]

    @cached_property
    def rules_of(self) -> list[list[Rule]]:
        """For each symbol, the rules that have it on the left."""
        table: list[list[Rule]] = [[] for _ in self.symbols]
        for rule in self.rules:
            table[rule.category].append(rule)
        return table

    def shown(self, number: int, symbols: Sequence[Symbol] = ()) -> Symbol:
        """Return a symbol with its label in place of its name.

        To look up a normal form's helpers too, pass that form's `symbols`.
        """
        symbol = (symbols or self.symbols)[number]
        if self.labels and number < len(self.labels):
            return symbol._replace(name=self.labels[number])
        return symbol

    def names(self, kind: Kind) -> list[str]:
        return [symbol.name for symbol in self.symbols if symbol.kind is kind]

    def looks(self, kind: Kind) -> list[str]:
        """List the distinct labels that trees show for the symbols of this kind."""
        shown = map(self.shown, range(len(self.symbols)))
        return list(dict.fromkeys(symbol.name for symbol in shown if symbol.kind is kind))

    def __repr__(self) -> str:
        return f"<Grammar of {len(self.rules):,} rules, start {self.symbols[self.start].name}>"


def is_feature(constraint: str) -> bool:
    """Tell whether a constraint's name is that of a feature, such as `[NUM]`."""
    return constraint.startswith("[") and constraint.endswith("]") and " -> " not in constraint


def show_symbol(symbols: Sequence[Symbol], number: int) -> str:
    """Spell a symbol for messages and tables: `NP`, `'dog'`, or `<Det Adj>` for a helper."""
    shown, pending = [], [number]
    while pending:
        symbol = symbols[pending.pop()]
        if symbol.parts:
            pending.extend(reversed(symbol.parts))
        elif symbol.kind in (Kind.WORD, Kind.WRAPPER):
            shown.append(repr(symbol.name))
        else:
            shown.append(symbol.name)
    text = " ".join(shown)
    kind = symbols[number].kind
    if kind is Kind.START:
        return f"<start {text}>"
    return f"<{text}>" if kind in HELPERS else text


def show_rule(symbols: Sequence[Symbol], category: int, children: Iterable[int]) -> str:
    right = " ".join(show_symbol(symbols, child) for child in children)
    return f"{show_symbol(symbols, category)} -> {right or 'ε'}"


def spliced(symbol: Symbol, parts: list[list[Tree]], note: object = None) -> list[Tree]:
    """Build the node for a symbol, in a list. For a helper, return its children instead.

    `parts` has a list of trees for each child. The first list is extended in place, so that a long
    rule takes linear time.
    """
    children = parts[0] if parts else []
    for part in parts[1:]:
        children += part
    return children if symbol.kind in HELPERS else [Node(symbol.name, tuple(children), note)]
