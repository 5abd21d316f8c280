"""A context-free grammar, with its symbols numbered."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from hgcompile.text.lexer import Lexer

# Stands for the child that a rule does not have, and for a symbol that a grammar lacks.
NONE = -1
# The notation of a text whose names carry annotation.
ANNOTATED = "annotated"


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


class Source(NamedTuple):
    """The text that a grammar was read from, and its notation: "nltk" if NLTK reads it alike."""

    name: str
    text: str
    notation: str
    # Whether the caller chose the start, and not the text.
    start_given: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Grammar:
    """Rules over `symbols`, each listed once, with a probability each if the grammar is weighted.

    `warnings` are the reader's remarks on the source. `lexer` is set for a Lark grammar, whose
    sentences are raw text. A symbol's name is its identity; with `labels`, trees show it by its
    label, which several categories may share.
    """

    symbols: tuple[Symbol, ...]
    rules: tuple[Rule, ...]
    start: int
    probabilities: tuple[float, ...] | None = None
    source: Source | None = None
    lexer: Lexer | None = None
    warnings: tuple[str, ...] = ()
    labels: tuple[str, ...] | None = None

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
