"""Converts a Lark grammar to categories and words, with a lexer that splits raw text into those.

A string in a rule is a word. A named terminal, or a regular expression, is a category over one
word, so that a parse shows `(NAME foo)`.
"""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lark import Tree
from lark.grammar import Symbol as LarkSymbol
from lark.lexer import PatternStr

from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import Grammar, Kind, Symbol
from hgcompile.reading.build import Builder
from hgcompile.reading.ebnf import POSTFIXES, Group
from hgcompile.reading.lark_loading import Definitions, load, place_of
from hgcompile.reading.request import TOO_LONG, Finding, Request
from hgcompile.support import limits
from hgcompile.surfaces.lark.lexer import Lexer, Terminal, compile_regex
from hgcompile.text.decoding import check_characters


def read_lark(request: Request) -> Grammar:
    return _Converter(load(request), request).grammar()


class _Converter:
    """Numbers the symbols of lark's trees, and gathers the terminals that they use."""

    def __init__(self, definitions: Definitions, request: Request) -> None:
        self._definitions, self._request = definitions, request
        self._builder = Builder(request.file)
        self._faults: list[Finding] = []
        self._patterns = definitions.terminals | definitions.literals
        # For each terminal's name in the source: its symbol's number, its word and its category.
        self._used: dict[str, tuple[int, str, str | None]] = {}
        patterns = self._patterns.values()
        strings = {(p.value, bool(p.flags)) for p in patterns if isinstance(p, PatternStr)}
        self._strings = {value for value, _ in strings}
        self._spellings = Counter(value.casefold() for value, _ in strings)

    def grammar(self) -> Grammar:
        rules = self._definitions.rules
        if not rules:
            self._faults.append(
                (0, "this Lark grammar has no rules; their names are in lower case")
            )
        for name, tree in rules.items():
            self._builder.category(name)
            self._builder.choices[name] = self._alternatives(tree, name, depth=0)
        self._request.refuse(self._faults)
        starts = ["start"] if "start" in rules else list(rules)
        grammar = self._builder.grammar(self._request.start, starts)
        # Lark checks and tries only the terminals that the start can reach.
        is_reachable = RuleGraph.of(grammar).reachable(grammar.start)
        terminals = tuple(
            Terminal(word, self._regex(name), category)
            for name, (symbol, word, category) in self._used.items()
            if is_reachable[symbol]
        )
        ignored = tuple(map(self._regex, self._definitions.ignored))
        self._request.refuse(self._faults)
        return replace(
            grammar,
            surface_name="lark",
            surface_data=Lexer(terminals, ignored, RuleGraph.of(grammar).nullable()[grammar.start]),
        )

    def _alternatives(self, tree: Any, rule: str, depth: int) -> list[Sequence[int | Group[int]]]:
        if depth > limits.NESTING_DEPTH:
            self._fault(
                rule, f"brackets nest deeper than the limit of {limits.NESTING_DEPTH} levels"
            )
            return []
        alternatives = []
        for alternative in tree.children:
            if alternative.data == "expansions":  # from %extend
                alternatives += self._alternatives(alternative, rule, depth)
                continue
            expansion = alternative.children[0] if alternative.data == "alias" else alternative
            if len(expansion.children) > limits.RULE_LENGTH:
                self._fault(rule, TOO_LONG)
            alternatives.append([self._item(item, rule, depth) for item in expansion.children])
        return alternatives

    def _item(self, item: Tree[Any] | LarkSymbol, rule: str, depth: int) -> int | Group[int]:
        if isinstance(item, LarkSymbol):
            return (self._terminal if item.is_term else self._builder.category)(str(item.name))
        if item.data == "expansions":
            return Group(self._alternatives(item, rule, depth + 1))
        if item.data == "maybe":
            return Group(self._alternatives(item.children[0], rule, depth + 1), least=0)
        repeated, operator, *digits = item.children
        # Any longer count is far past the limit, and `int` may refuse it.
        counts = [int(str(count)[:18]) for count in digits]
        least, most = POSTFIXES.get(str(operator)) or (counts[0], counts[-1])
        if least < 0 or (most is not None and most < least):
            self._fault(rule, f"{rule} repeats something {least}..{most} times")
        return Group([[self._item(repeated, rule, depth)]], least, most)

    def _terminal(self, name: str) -> int:
        if name in self._used:
            return self._used[name][0]
        pattern, is_literal = self._patterns[name], name in self._definitions.literals
        spelt = pattern.value if isinstance(pattern, PatternStr) else name
        check_characters(spelt, f"{self._request.file}: {name!a}")
        # If both "x" and "x"i occur, the leaf x could be either, so "x"i then gets a category.
        is_own_word = isinstance(pattern, PatternStr) and (
            not pattern.flags or (is_literal and self._spellings[pattern.value.casefold()] == 1)
        )
        word = pattern.value if is_own_word else f"<{name}>"
        while not is_own_word and word in self._strings:
            word += "'"
        if is_literal and is_own_word:
            self._used[name] = self._builder.number(Symbol(Kind.WORD, word)), word, None
        else:
            self._used[name] = (category := self._builder.category(name)), word, name
            self._builder.add(category, (self._builder.number(Symbol(Kind.WORD, word)),))
        return self._used[name][0]

    def _regex(self, name: str) -> str:
        # A character class may name surrogates. Lark has unescaped them, and they must be escaped
        # again before a file can hold them.
        regex = self._patterns[name].to_regexp().encode(errors="backslashreplace").decode()
        shown = "%ignore" if name.startswith("__IGNORE") else name
        try:
            compile_regex(regex)
            with warnings.catch_warnings(action="ignore"):
                can_be_empty = self._patterns[name].min_width == 0
            if can_be_empty:
                self._fault(shown, f"{shown} can match nothing at all, which lark does not allow")
        except (ValueError, ImportError) as error:
            self._fault(shown, f"{shown} is a {error}")
        return regex

    def _fault(self, name: str, message: str) -> None:
        self._faults.append((place_of(name, self._request.text), message))
