"""Reads feature grammars. NLTK reads its own notation, and `surfaces.features` expands it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn, cast

import nltk
from nltk.featstruct import SLASH, TYPE, FeatStructReader
from nltk.grammar import FeatStructNonterminal
from nltk.sem.drt import DrtParser

from hgcompile.errors import HgcompileError, LimitError, listing
from hgcompile.grammar.analysis import category_warnings, derives_nothing
from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import Grammar, Kind, Symbol
from hgcompile.reading.recursion import recursion_warnings
from hgcompile.reading.request import (
    ONE_SOFT_RULE_A_ROW,
    TOO_LONG,
    Finding,
    Request,
    already_a_rule,
)
from hgcompile.reading.spelling import PRINTED_HEADER
from hgcompile.support import limits
from hgcompile.support.progress import track
from hgcompile.surfaces.features.closure import TooLargeError
from hgcompile.surfaces.features.expansion import ProductionError, expand, reachable_names
from hgcompile.surfaces.features.liveness import START, places
from hgcompile.surfaces.features.structures import (
    LEFT,
    Cell,
    Graph,
    Production,
    Sort,
    depth,
    frozen,
    name_of,
)
from hgcompile.surfaces.features.tables import Features
from hgcompile.surfaces.features.values import UnsupportedError, from_nltk, show_production
from hgcompile.text.decoding import check_characters, composed

# The names of two notations: a text that NLTK reads as it stands, and one that needs our repairs.
AS_NLTK, REPAIRED = "nltk features", "features"

_NLTK_FAULT = re.compile(r"\n    ( *)\^ Expected (.*)\Z")
_OTHER_ARROW = re.compile(r"\s*(?:-->|=>|→|::=)")
_CURLY_WORD = re.compile(r"[‘’‚](.*?)[‘’](?=[\s|]|\Z)|[“”„«](.*?)[”“»](?=[\s|]|\Z)")
_CURLY_VALUE = re.compile(r"(?<==)(\s*)[‘’“”]([^‘’“”\[\],]*)[‘’“”]")
_ADVICE = {
    "equals sign": "a feature needs a value here, as in NUM=sg, NUM=?n or +AUX",
    "comma": "a comma or ] belongs here; quote a value with other signs than A-Z, 0-9 and _",
    "close bracket": "this bracket is never closed",
    "value": "a value belongs here; quote one with other signs than A-Z, 0-9 and _",
    "new name": "this feature is given twice",
    "logic expression": "this formula cannot be read",
    "open bracket or identifier": "a category, a word in quotes or | belongs here",
}
_NO_WEIGHTS = "a feature grammar's rules take no probabilities"
_TOO_DEEP = f"these features are nested past the limit of {limits.NESTING_DEPTH} levels"
_MAX_WARNINGS = 10


class _FaultError(Exception):
    def __init__(self, message: str, column: int) -> None:
        self.message, self.column = message, column


class _Unexpanded(NamedTuple):
    """A feature grammar before expansion.

    `request` is None if it has no text. `start_offset` is -1 if the first rule gives the start.
    """

    productions: Sequence[Production]
    start: Graph
    request: Request | None
    start_offset: int = 0


def read_features(request: Request) -> tuple[Grammar, str]:
    """Read and expand a feature grammar. Returns it with the name of its notation."""
    reader, faults = _Reader(request.text), list[Finding]()
    productions: list[Production] = []
    start, start_offset, first = None, -1, None
    for offset, line in track(list(_lines(request.text, reader)), "Reading the rules"):
        try:
            if header := re.fullmatch(PRINTED_HEADER, line):
                reader.has_repaired = True
                start, start_offset = reader.category(header[1], header.start(1)), offset
            elif line.startswith("%"):
                start, start_offset = reader.start(line), offset
            else:
                rules = reader.rules(line)
                first = first or rules[0].lhs()
                productions += [_to_production(rule, offset) for rule in rules]
        except _FaultError as fault:
            faults.append((offset + min(fault.column, len(line)), fault.message))
    request.refuse(faults)
    if not any(word for production in productions for word in production.words):
        request.refuse(
            [(0, "this feature grammar has no word; put quotes round each, as in N -> 'dog'")]
        )
    graph = _start_graph(start or first) if request.start is None else _read_start(request.start)
    written = _Unexpanded(productions, graph, request, 0 if request.start else start_offset)
    return _expanded(written), REPAIRED if reader.has_repaired else AS_NLTK


def features_from_nltk(grammar: Any, start: str | None) -> Grammar:
    try:
        productions = [_to_production(rule) for rule in grammar.productions()]
        graph = _start_graph(grammar.start()) if start is None else _read_start(start)
    except (_FaultError, UnsupportedError) as error:
        raise HgcompileError(f"cannot compile this feature grammar: {error.args[0]}") from None
    return _expanded(_Unexpanded(productions, graph, None))


def with_start(grammar: Grammar, start: str) -> Grammar:
    features = cast(Features, grammar.surface_data)
    return _expanded_again(grammar, features.productions, _read_start(start))


class SoftProductions:
    """Reads the soft rules of a feature grammar. `symbol` looks up a written name."""

    def __init__(self, grammar: Grammar, symbol: Callable[[str], Symbol]) -> None:
        self._grammar, self._symbol = grammar, symbol
        self.features = cast(Features, grammar.surface_data)
        self._hard = [p for p in self.features.productions if not p.breaks]
        self._soft: dict[str, Production] = {}

    def read(self, text: str) -> str:
        text = text.removesuffix("ε")
        try:
            rule, *others = _Reader(text).rules(text)
            production = _to_production(rule)
        except _FaultError as fault:
            raise ValueError(fault.message) from None
        if others:
            raise ValueError(ONE_SOFT_RULE_A_ROW)
        for place, word in enumerate([None, *production.words]):
            name = production.name_at(place) if word is None else repr(word)
            found = self._symbol(name)
            if word is None and found.kind is Kind.WORD:
                raise ValueError(
                    f"the grammar has no category {name}; did you mean {found.name!r}?"
                )
        shown = show_production(production)
        if any(p.words == production.words and show_production(p) == shown for p in self._hard):
            raise ValueError(already_a_rule(shown))
        self._soft[shown] = production._replace(breaks=shown)
        return shown

    def added(self) -> Grammar:
        names = sorted(self._soft)
        if names == [p.breaks for p in self.features.productions if p.breaks]:
            return self._grammar
        productions = self._hard + [self._soft[name] for name in names]
        return _expanded_again(self._grammar, productions, self.features.start)


def _expanded_again(grammar: Grammar, productions: Sequence[Production], start: Graph) -> Grammar:
    request = grammar.source and Request(grammar.source.name, grammar.source.text)
    expanded = _expanded(_Unexpanded(productions, start, request))
    return replace(expanded, source=grammar.source, strengths=grammar.strengths)


def is_drt(text: str) -> bool:
    """Tell whether a text's formulas are discourse representations, which need NLTK's DrtParser."""
    return bool(re.search(r"(?m)^[^#\n]*<.*?\(\s*\[[\w\s,]*\]\s*,\s*\[", text))


def _read_start(text: str) -> Graph:
    try:
        return _start_graph(_Reader(text).category(text.strip(), 0))
    except _FaultError as fault:
        raise HgcompileError(f"the start {text} cannot be read: {fault.message}") from None


def _to_production(rule: Any, offset: int = 0) -> Production:
    if len(rule) > limits.RULE_LENGTH:
        raise _FaultError(TOO_LONG, 0)
    root, variables, words = Cell(Sort.STRUCTURE), dict[Any, Cell](), list[str | None]()
    for place, item in enumerate([rule.lhs(), *rule.rhs()]):
        if isinstance(item, nltk.Nonterminal) or not place:
            # Categories share only variables, even where NLTK's objects share a structure. So
            # forget the structures, which are keyed by their ids.
            variables = {key: cell for key, cell in variables.items() if not isinstance(key, int)}
            root.edges[str(place)] = from_nltk(_checked_category(item), variables)
            words.append(None)
        else:
            words.append(composed(str(item)))
            check_characters(str(item), f"the word {item!a}")
    if depth(graph := frozen(root, named=True)) > limits.NESTING_DEPTH:
        raise _FaultError(_TOO_DEEP, 0)
    return Production(graph, tuple(words[1:]), offset)


def _start_graph(category: Any) -> Graph:
    return frozen(from_nltk(_checked_category(category), {}), named=True)


def _checked_category(category: Any, column: int = 0) -> Any:
    if isinstance(category, nltk.featstruct.FeatList):
        is_weight = len(category) == 1 and isinstance(category[0], int)
        raise _FaultError(
            _NO_WEIGHTS if is_weight else "features are written as in N[NUM=sg, +WH]", column
        )
    if isinstance(category, nltk.Nonterminal) and not isinstance(category, nltk.FeatStruct):
        symbol = category.symbol()
        category = (
            symbol
            if isinstance(symbol, nltk.FeatStruct)
            else FeatStructNonterminal({TYPE: str(symbol)})
        )
    if not isinstance(category, nltk.featstruct.FeatDict) or TYPE not in category:
        raise _FaultError(
            "these features have no category; they follow its name with no space", column
        )
    if not isinstance(category[TYPE], str):
        raise _FaultError("a category's name cannot be a variable, except after a slash", column)
    return category


def _lines(text: str, reader: "_Reader") -> Iterator[tuple[int, str]]:
    """Yield each statement with its offset.

    Continued lines are joined so that offsets stay right.
    """
    for match in re.finditer(r"(?m)^[^\S\n]*+(?!#)(\S(?:.*\\[^\S\n]*\n)*.*)", text):
        line = re.sub(r"\\[^\S\n]*\n", lambda end: " " * len(end[0]), match[1]).rstrip()
        # NLTK joins lines a little differently, and drops a last one that is left open.
        reader.has_repaired |= line.endswith("\\") or "\n" in match[1]
        yield match.start(1), line.removesuffix("\\").rstrip()


class _Reader:
    """Runs NLTK's reader on one line at a time.

    If that fails, it repairs common slips and retries.
    """

    def __init__(self, text: str) -> None:
        self.has_repaired = False
        logic = DrtParser() if is_drt(text) else None
        self._reader = FeatStructReader((SLASH, TYPE), FeatStructNonterminal, logic_parser=logic)
        # The column up to which the current line has been read.
        self._reached = 0

    def rules(self, line: str) -> list[Any]:
        for _ in range(limits.RULE_LENGTH):
            self._reached = 0
            try:
                return list(nltk.grammar.read_grammar([line], self._category)[1])
            except (_FaultError, ValueError) as error:
                fault = error if isinstance(error, _FaultError) else self._located(line, str(error))
            if (repaired := _repaired(line, fault.column)) == line:
                break
            line, self.has_repaired = repaired, True
        raise fault

    def start(self, line: str) -> Any:
        if not (match := re.match(r"%\s*start\s+(?=\S)", line)):
            raise _FaultError("the only directive is the start, as in % start S", 0)
        return self.category(line[match.end() :], match.end())

    def category(self, text: str, column: int) -> Any:
        try:
            category, end = self._category(text, 0)
        except _FaultError as fault:
            raise _FaultError(fault.message, column + fault.column) from None
        if text[end:].strip()[:1] not in ("", "#"):
            raise _FaultError("the start is one category", column + end)
        self.has_repaired |= end < len(text)
        return category

    def _category(self, line: str, column: int) -> tuple[Any, int]:
        if re.match(r"\[[\d.]+\]", line[column:]):
            raise _FaultError(_NO_WEIGHTS, column)
        try:
            category, self._reached = self._reader.read_partial(line, column)
        except RecursionError:
            raise _FaultError(_TOO_DEEP, column) from None
        except ValueError as error:
            if not (found := _NLTK_FAULT.search(str(error))):
                raise _FaultError(
                    f"these features cannot be read: {error!s:.100}", column
                ) from None
            raise _FaultError(
                _ADVICE.get(found[2], f"expected {found[2]}"), len(found[1])
            ) from None
        return _checked_category(category, column), self._reached

    def _located(self, line: str, message: str) -> _FaultError:
        if message.endswith("Expected an arrow"):
            return _FaultError("an arrow belongs here, with a space before it", self._reached)
        words = re.compile(r"""(?:\s|->|\||'[^']*'|"[^"]*")*""").match(line, self._reached)
        return _FaultError("this quote is never closed", words.end() if words else 0)


def _repaired(line: str, column: int) -> str:
    """Repair a line at the column of its fault, or return it unchanged.

    This mends a comment after a rule, another kind of arrow, and a word processor's quotes.
    """
    before, rest = line[:column], line[column:]
    if rest.lstrip().startswith("#") and before.strip():
        return before.rstrip()
    if tight := re.match(r"([^\s\[]*?[^\s\[-])(-+>)", line):
        return f"{tight[1]} ->{line[tight.end() :]}"
    if (arrow := _OTHER_ARROW.search(line, max(column - 2, 0))) and arrow.start() <= column:
        return f"{line[: arrow.start()]} ->{line[arrow.end() :]}"
    if (word := _CURLY_WORD.match(rest)) and not before.rstrip().endswith("="):
        text = word[1] if word[2] is None else word[2]
        quote = '"' if "'" in text else "'"
        return f"{before}{quote}{text}{quote}{rest[word.end() :]}"
    return _CURLY_VALUE.sub(r"\1'\2'", line, count=1)


def _expanded(written: _Unexpanded) -> Grammar:
    productions, start, request, _ = written
    if name_of(start) not in {production.name_at(LEFT) for production in productions}:
        raise HgcompileError(f"the start {name_of(start)} is not a category of this grammar")
    try:
        grammar, unused, limit = expand(productions, start)
    except ProductionError as error:
        _refuse(written, error)
    except TooLargeError as error:
        lead = f"{request.file}: " if request else ""
        raise LimitError(
            f"{lead}this feature grammar is too large: expanding it passes the limit of {error}"
        ) from None
    if not grammar.rules:
        raise HgcompileError(
            "no rule of this feature grammar can ever apply, so it derives nothing"
        )
    warnings = list(_warnings(written, grammar, unused))
    if limit:
        warnings.append(
            f"compiled without clashes, since admitting them passes the limit of {limit}; "
            "a feature that disagrees counts as a missing and a stray constituent"
        )
    return replace(grammar, warnings=tuple(warnings))


def _place(written: _Unexpanded, number: int) -> str:
    if number == START:
        return "the start"
    production, request = written.productions[number], written.request
    if request is None or production.breaks:
        return show_production(production)
    return f"{request.file}:{request.text.count(chr(10), 0, production.offset) + 1}"


def _refuse(written: _Unexpanded, error: ProductionError) -> NoReturn:
    message, number, request = error.message, error.production, written.request
    if error.cause == START and written.start_offset < 0:
        message += (
            "; with no % start line, the first rule's features must match the root, so add one"
        )
    elif error.cause not in (None, number):
        message += f"; it is compared by {_place(written, error.cause or 0)}"
    if request and (number == START or not written.productions[number].breaks):
        offset = written.start_offset if number == START else written.productions[number].offset
        request.refuse([(written.productions[0].offset if offset < 0 else offset, message)])
    raise HgcompileError(f"{_place(written, number)}: {message}") from None


def _warnings(written: _Unexpanded, grammar: Grammar, unused: list[int]) -> Iterator[str]:
    productions, start = [p for p in written.productions if not p.breaks], name_of(written.start)
    defined = dict.fromkeys(production.name_at(LEFT) for production in productions)
    used = dict.fromkeys(p.name_at(place) for p in productions for place in p.sides)
    reached = reachable_names(productions, written.start)
    if not RuleGraph.of(grammar).productive()[grammar.start]:
        yield derives_nothing(f"no rule gives {grammar.symbols[grammar.start].name}")
    yield from category_warnings(
        start,
        undefined=[name for name in used if name not in defined],
        unreachable=[name for name in defined if name not in reached],
    )
    given = {path[-1] for p in productions for path, _ in places(p.graph, p.sides[LEFT])}
    asked = (
        path[-1]
        for p in productions
        for side in p.sides.values()
        for path, _ in places(p.graph, side)
    )
    if lacking := [name for name in dict.fromkeys(asked) if name not in given and name[0] != "*"]:
        yield f"features that rules ask for but no category has, so all fits: {listing(lacking)}"
    sides = {n: map(written.productions[n].name_at, written.productions[n].sides) for n in unused}
    unexplained = [number for number, names in sides.items() if all(n in defined for n in names)]
    for number in unexplained[:_MAX_WARNINGS]:
        rule = show_production(written.productions[number])
        lead = f"{_place(written, number)}: " if written.request else ""
        yield f"{lead}{rule:.200} never applies: no constituents have the features that it needs"
    if unexplained[_MAX_WARNINGS:]:
        yield f"and {len(unexplained) - _MAX_WARNINGS:,} more rules never apply"
    yield from recursion_warnings(grammar)
