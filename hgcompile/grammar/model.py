"""A context-free grammar, with its symbols numbered."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

from hgcompile.surfaces.lexer import Lexer
from hgcompile.text.trees import Tree

# Stands for the child that a rule does not have, and for a symbol that a grammar lacks.
NONE = -1
# The notation of a text whose names carry annotation.
ANNOTATED = "annotated"

# The constraint whose strength all take that have none of their own.
DEFAULT = "<default>"
# At the default's full strength, a clash would tie with leaving one of its two sides out.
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
    """A category, word or helper. A prefix has no name, but the numbers of its two parts."""

    kind: Kind
    name: str
    parts: tuple[int, ...] = ()


class Rule(NamedTuple):
    category: int
    children: tuple[int, ...]


class SoftRule(NamedTuple):
    """A rule that no grammatical tree has, admitted at the strengths of the constraints it breaks.

    One that breaks none only serves those that do. In a normal form, `source` is the number of
    the user's rule that it stands for.
    """

    rule: Rule
    broken: tuple[str, ...] = ()
    source: int = NONE


class Source(NamedTuple):
    """The text that a grammar was read from, and its notation: "nltk" if NLTK reads it alike."""

    name: str
    text: str
    notation: str
    # Whether the caller chose the start, and not the text.
    start_given: bool = False


class Chosen(str):
    """A found node's label, with its `category` and the number of its `rule`, which may be NONE."""

    category: int
    rule: int

    @classmethod
    def of(cls, label: str, category: int, rule: int) -> Self:
        chosen = cls(label)
        chosen.category, chosen.rule = category, rule
        return chosen


class Narrowed(str):
    """A user's label that allows only some of its rules, and among those prefers some.

    `fault` says why no rule gives what the user wrote, if none does.
    """

    allowed: frozenset[int]
    preferred: frozenset[int]
    fault: str


class Labelling:
    """The steps between a user's trees and a grammar's own. For a plain grammar there are none."""

    has_features = False

    def prepared(self, grammar: "Grammar", tree: Tree) -> Tree:
        """A user's tree in the grammar's `labels`, which may be `Narrowed`."""
        return tree

    def restored(self, grammar: "Grammar", tree: Tree) -> Tree:
        """A found tree as the user gets it. If the grammar has `labels`, they come as `Chosen`."""
        return tree

    def bare(self, tree: Tree) -> Tree:
        """A tree without the features of its labels."""
        return tree

    def faults(self, grammar: "Grammar", rule: int, children: Sequence[Tree]) -> list[str]:
        """What to say of each constraint that a soft rule breaks over these children."""
        return [f"soft rule {name}" for name in grammar.broken_by(rule)]

    def summary(self, grammar: "Grammar") -> list[tuple[str, str]]:
        """Rows for a network's summary. They take the place of any of the same name."""
        return []

    def written_rules(self) -> list[str]:
        """The rules as the user wrote them, if they are not the grammar's."""
        return []

    def to_json(self) -> dict[str, Any]:
        """Keys for the artifact's grammar, by which `stored.from_json` knows the kind."""
        return {}

    def misfit(self, local_tree: str) -> str:
        """What to say where a rule has these labels, and yet the weights find a mismatch."""
        return f"the weights have no place for {local_tree} here"


@dataclass(frozen=True, eq=False, repr=False)
class Grammar:
    """Rules over `symbols`, with a probability each if the grammar is weighted.

    `warnings` are the reader's remarks on the source. `lexer` is set for a Lark grammar, whose
    sentences are raw text. A symbol's name is its identity; with `labels`, trees show it by its
    label, which several categories may share. A rule is listed once for each label that the
    `labelling` makes of it. `strengths` are those that the user gave, by constraint.
    """

    symbols: tuple[Symbol, ...]
    rules: tuple[Rule, ...]
    start: int
    probabilities: tuple[float, ...] | None = None
    source: Source | None = None
    lexer: Lexer | None = None
    warnings: tuple[str, ...] = ()
    labels: tuple[str, ...] | None = None
    labelling: Labelling = field(default_factory=Labelling)
    soft: tuple[SoftRule, ...] = ()
    strengths: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def all_rules(self) -> tuple[Rule, ...]:
        """A rule's number is its place here: the soft ones come last."""
        return self.rules + tuple(soft.rule for soft in self.soft)

    @property
    def has_features(self) -> bool:
        """Whether it was expanded from a feature grammar, which its `labelling` then holds."""
        return self.labelling.has_features

    def broken_by(self, rule: int) -> tuple[str, ...]:
        return self.soft[rule - len(self.rules)].broken if rule >= len(self.rules) else ()

    def strength_of(self, constraint: str) -> float:
        """Of a constraint that inherits none: a feature, a soft rule, or one that is given."""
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
        """Each symbol's rules."""
        table: list[list[Rule]] = [[] for _ in self.symbols]
        for rule in self.rules:
            table[rule.category].append(rule)
        return table

    def shown(self, number: int, symbols: Sequence[Symbol] = ()) -> Symbol:
        """A symbol under its label. `symbols` may go on with a normal form's helpers."""
        symbol = (symbols or self.symbols)[number]
        if self.labels and number < len(self.labels):
            return symbol._replace(name=self.labels[number])
        return symbol

    @property
    def is_annotated(self) -> bool:
        return self.source is not None and self.source.notation == ANNOTATED

    def names(self, kind: Kind) -> list[str]:
        return [symbol.name for symbol in self.symbols if symbol.kind is kind]

    def looks(self, kind: Kind) -> list[str]:
        """The labels that trees show, each once."""
        shown = map(self.shown, range(len(self.symbols)))
        return list(dict.fromkeys(symbol.name for symbol in shown if symbol.kind is kind))

    def __repr__(self) -> str:
        return f"<Grammar of {len(self.rules):,} rules, start {self.symbols[self.start].name}>"


def is_feature(constraint: str) -> bool:
    """Features are named as in `[NUM]`."""
    return constraint.startswith("[") and constraint.endswith("]") and " -> " not in constraint


def show_symbol(symbols: Sequence[Symbol], number: int) -> str:
    """A symbol as messages and tables give it: `NP`, `'dog'`, or a helper such as `<Det Adj>`."""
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
    return f"<{text}>" if kind in HELPERS else f"<start {text}>" if kind is Kind.START else text


def show_rule(symbols: Sequence[Symbol], category: int, children: Iterable[int]) -> str:
    right = " ".join(show_symbol(symbols, child) for child in children)
    return f"{show_symbol(symbols, category)} -> {right or 'ε'}"
