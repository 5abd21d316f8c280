"""Reads the strengths that a user gives, in a table or a mapping, and checks them."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from numbers import Real
from typing import NamedTuple, Protocol

from hgcompile.errors import HgcompileError, WrongTypeError, first_faults, listing
from hgcompile.grammar.groups import Groups
from hgcompile.grammar.model import (
    DEFAULT,
    Grammar,
    Kind,
    Rule,
    SoftRule,
    Symbol,
    is_feature,
    show_rule,
)
from hgcompile.normal_forms.strengths import UNKNOWN_NAME
from hgcompile.reading.request import ONE_SOFT_RULE_A_ROW, TOO_LONG, already_a_rule
from hgcompile.support import limits
from hgcompile.support.files import PathLike
from hgcompile.text.decoding import composed, display_name
from hgcompile.text.numbers import Column
from hgcompile.text.tables import read_table

Strengths = Mapping[str, float] | PathLike
COLUMNS = ("constraint", "strength")

_IDLE = "no tree can break these constraints, so their strengths do nothing: "
_ARROW = re.compile(r"-+>|=>|→|::=")
_WORD = re.compile(r"""'(.*?)'(?!\S)|"(.*?)"(?!\S)|[‘’](.*?)’(?!\S)|[“„](.*?)[”“](?!\S)""")
_SYMBOL = re.compile(rf"{_WORD.pattern}|\S+")


class _Given(NamedTuple):
    """One given strength. `place` starts each message about it.

    `strength` is a number, or else a message that says what is wrong with it.
    """

    place: str
    constraint: str
    strength: float | str


def with_strengths(grammar: Grammar, strengths: Strengths, encoding: str | None = None) -> Grammar:
    """Return the grammar with these strengths in place of any it had. All faults are reported."""
    names, faults = _ConstraintNames(grammar), []
    given: dict[str, float] = {}
    for place, written, strength in _given(strengths, encoding):
        try:
            if isinstance(strength, str):
                raise ValueError(strength)
            if (name := names.constraint(composed(written).strip())) in given:
                raise ValueError(f"{name} has a strength already")
            given[name] = _checked(name, strength)
        except ValueError as error:
            faults.append(f"{place}{error}")
    if faults:
        raise HgcompileError(first_faults(faults))
    # Sort them, so that the same strengths give the same artifact.
    grammar = replace(names.soft_rules.added(), strengths=dict(sorted(given.items())))
    broken = {name for soft in grammar.soft for name in soft.broken}
    idle = [name for name in given if name not in broken and (is_feature(name) or " -> " in name)]
    # An artifact stores its warnings as text, so that on earlier strengths is found by its words.
    warnings = [text for text in grammar.warnings if not text.startswith(_IDLE)]
    if idle:
        warnings.append(_IDLE + listing(idle))
    return replace(grammar, warnings=tuple(warnings))


def _checked(name: str, strength: float) -> float:
    if not strength > 0:
        raise ValueError(f"the strength of {name} must be above 0, not {strength:g}")
    if not limits.LEAST_STRENGTH <= strength <= limits.GREATEST_STRENGTH:
        raise ValueError(
            f"the strength of {name} is {strength:g}; the limits are {limits.LEAST_STRENGTH:g} and "
            f"{limits.GREATEST_STRENGTH:,}"
        )
    return strength


def _given(strengths: Strengths, encoding: str | None) -> Iterator[_Given]:
    if isinstance(strengths, str | os.PathLike):
        yield from _rows(strengths, encoding)
    elif not hasattr(strengths, "items"):
        raise WrongTypeError(
            f"strengths are a mapping or the path of a table, not {strengths!r:.60}"
        )
    else:
        for name, value in strengths.items():
            fault = f"the strength of {name} is {value!r:.40}, which is not a number"
            yield _Given("", str(name), float(value) if isinstance(value, Real) else fault)


def _rows(path: PathLike, encoding: str | None) -> Iterator[_Given]:
    if not (rows := list(read_table(path, COLUMNS, encoding))):
        raise HgcompileError(f"{display_name(path)}: this table of strengths has no rows")
    column = Column([row.cell("strength") for row in rows])
    for row in rows:
        place, name = f"{display_name(path)}:{row.line}: ", row.cell("constraint")
        try:
            strength = row.fault or column.number(row.cell("strength"))
        except ValueError as error:
            strength = f"the strength of {name.strip()}: {error}"
        lacking = f"{name.strip() or 'this row'} has no strength"
        yield _Given(place, name, lacking if strength is None else strength)


class _SoftRuleReader(Protocol):
    def read(self, text: str) -> str:
        """Note a soft rule, and return its constraint's name. A bad rule raises ValueError."""

    def added(self) -> Grammar:
        """Return the grammar with the noted soft rules in place of any that it had."""


class _ConstraintNames:
    """Finds the constraints that a user's texts name, and collects the soft rules among them.

    It gives each constraint one spelling, and raises ValueError for one that the grammar lacks.
    """

    def __init__(self, grammar: Grammar) -> None:
        self._categories = dict.fromkeys(grammar.looks(Kind.CATEGORY))
        self._words = dict.fromkeys(grammar.looks(Kind.WORD))
        self._features: list[str] = []
        self.soft_rules: _SoftRuleReader = _SoftRules(grammar, self._symbol)
        if grammar.surface_name == "features":
            from hgcompile.reading.features import SoftProductions

            self.soft_rules = productions = SoftProductions(grammar, self._symbol)
            self._features = [f"[{name}]" for name in productions.features.names]

    def constraint(self, text: str) -> str:
        if text in (DEFAULT, UNKNOWN_NAME) or text in self._categories:
            return text
        if _ARROW.search(text) and not _WORD.fullmatch(text) and text not in self._words:
            return self.soft_rules.read(text)
        if (feature := "".join(text.split())) in self._features:
            return feature
        kind, name, _ = self._symbol(text, self._features)
        return repr(name) if kind is Kind.WORD else name

    def _symbol(self, text: str, others: Sequence[str] = ()) -> Symbol:
        """Look up a category or, failing that, a word. Hints for a misspelling include `others`."""
        quoted = _WORD.fullmatch(text)
        word = text if text in self._words or not quoted else quoted[quoted.lastindex or 0]
        if text in self._categories:
            return Symbol(Kind.CATEGORY, text)
        if word in self._words:
            return Symbol(Kind.WORD, word)
        if not text:
            raise ValueError("no constraint is named")
        known = {
            name.casefold(): name for name in [*map(repr, self._words), *self._categories, *others]
        }
        spellings = (text.casefold(), f"[{text.casefold()}]")
        near = [known[one] for one in spellings if one in known] or [
            known[match] for match in get_close_matches(spellings[0], known, 3, cutoff=0.6)
        ]
        kind = "feature" if is_feature(text) else "category"
        hint = f"; did you mean {' or '.join(near)}?" if near else ""
        raise ValueError(f"the grammar has no {'word' if quoted else kind} {text:.80}{hint}")


class _SoftRules:
    """Reads the soft rules of a grammar without features. `symbol` looks up a written name."""

    def __init__(self, grammar: Grammar, symbol: Callable[[str], Symbol]) -> None:
        self._grammar, self._symbol = grammar, symbol
        self._rules: dict[str, Rule] = {}

    def read(self, text: str) -> str:
        grammar = self._grammar
        if grammar.labels:
            raise ValueError(
                f"an annotated grammar takes no soft rule such as {text:.80}, since each of its "
                "labels stands for several categories"
            )
        left, right = (side.strip() for side in _ARROW.split(text, maxsplit=1))
        pieces = [match[0] for match in _SYMBOL.finditer(right)]
        if pieces == ["ε"] and not any(symbol.name == "ε" for symbol in grammar.symbols):
            pieces = []
        if "|" in pieces and Symbol(Kind.WORD, "|") not in grammar.numbers:
            raise ValueError(ONE_SOFT_RULE_A_ROW)
        if len(pieces) > limits.RULE_LENGTH:
            raise ValueError(TOO_LONG)
        symbols = [self._symbol(piece) for piece in (left, *pieces)]
        if symbols[0].kind is Kind.WORD:
            raise ValueError(f"in {text:.80}, a word stands left of the arrow")
        category, *children = (grammar.numbers[symbol] for symbol in symbols)
        rule, name = Rule(category, tuple(children)), show_rule(grammar.symbols, category, children)
        if rule in grammar.rules_of[category] or Groups(grammar).over(category, children):
            raise ValueError(already_a_rule(name))
        self._rules[name] = rule
        return name

    def added(self) -> Grammar:
        soft = (SoftRule(rule, (name,)) for name, rule in sorted(self._rules.items()))
        return replace(self._grammar, soft=tuple(soft))
