"""A Lark grammar as categories and words, with the lexer that makes words of raw text.

A string in a rule is a word. A named terminal, or a regular expression, is a category over one
word, so that a parse shows `(NAME foo)`.
"""

import warnings
from collections import Counter
from dataclasses import replace
from typing import Any

from lark import Tree
from lark.grammar import Symbol as LarkSymbol
from lark.lexer import Pattern, PatternStr

from hgcompile import limits
from hgcompile.grammar.analysis import nullable, reachable
from hgcompile.grammar.lexer import Lexer, Terminal, compile_regex
from hgcompile.grammar.model import Grammar, Kind
from hgcompile.grammar.reading.builder import TOO_LONG, Builder
from hgcompile.grammar.reading.ebnf import POSTFIXES, Group
from hgcompile.grammar.reading.lark_errors import place_of
from hgcompile.grammar.reading.lark_loading import Definitions, Literal, load
from hgcompile.grammar.reading.remarks import Remarks
from hgcompile.grammar.text import check_characters


def read_lark(remarks: Remarks, start: str | None) -> Grammar:
    definitions = load(remarks)
    if not definitions.rules:
        remarks.fault(0, "this Lark grammar has no rules; their names are in lower case")
    converter = _Converter(definitions, remarks)
    builder = converter.builder
    choices = {name: converter.choice(name, tree) for name, tree in definitions.rules.items()}
    remarks.raise_faults()
    for name, choice in choices.items():
        builder.add_ebnf(name, choice)
    if start is not None or "start" in choices:
        first = builder.chosen_start("start" if start is None else start)
    else:
        first = builder.widest_start([builder.number(Kind.CATEGORY, name) for name in choices])
    grammar = builder.grammar(first)
    return replace(grammar, lexer=converter.lexer(grammar))


class _Converter:
    """Numbers the symbols of lark's trees, and gathers the terminals that they use."""

    def __init__(self, definitions: Definitions, remarks: Remarks) -> None:
        self.builder = Builder(remarks.file)
        self._definitions = definitions
        self._remarks = remarks
        self._rule = ""
        # By the name that a terminal has in the source: its symbol, pattern, word and category.
        self._used: dict[str, tuple[int, Pattern, str, str | None]] = {}
        patterns = [*definitions.terminals.values(), *_literal_patterns(definitions)]
        strings = {(p.value, bool(p.flags)) for p in patterns if isinstance(p, PatternStr)}
        self._strings = {value for value, _ in strings}
        self._spellings = Counter(value.casefold() for value, _ in strings)

    def choice(self, name: str, tree: Tree[Any]) -> Group[int]:
        self._rule = name
        self.builder.number(Kind.CATEGORY, name)
        return Group(self._alternatives(tree, depth=0))

    def lexer(self, grammar: Grammar) -> Lexer:
        # Lark checks and tries only the terminals that the start can reach.
        is_reachable = reachable(grammar)
        terminals = tuple(
            Terminal(word, self._regex(name, pattern), category)
            for name, (symbol, pattern, word, category) in self._used.items()
            if is_reachable[symbol]
        )
        named = self._definitions.terminals
        ignored = tuple(self._regex(name, named[name]) for name in self._definitions.ignored)
        self._remarks.raise_faults()
        return Lexer(terminals, ignored, nullable(grammar)[grammar.start])

    def _alternatives(self, tree: Tree[Any], depth: int) -> list[list[int | Group[int]]]:
        if depth > limits.NESTING:
            self._fault(
                self._rule, f"brackets nest deeper than the limit of {limits.NESTING} levels"
            )
            return []
        alternatives = []
        for alternative in tree.children:
            if alternative.data == "expansions":  # from %extend
                alternatives += self._alternatives(alternative, depth)
                continue
            items = (
                alternative.children[0] if alternative.data == "alias" else alternative
            ).children
            if len(items) > limits.RULE_LENGTH:
                self._fault(self._rule, TOO_LONG)
            alternatives.append([self._item(item, depth) for item in items])
        return alternatives

    def _item(self, item: Tree[Any] | LarkSymbol, depth: int) -> int | Group[int]:
        if isinstance(item, LarkSymbol):
            return self._symbol(item)
        if item.data == "expansions":
            return Group(self._alternatives(item, depth + 1))
        if item.data == "maybe":
            return Group(self._alternatives(item.children[0], depth + 1), least=0)
        repeated, operator, *counts = item.children
        least, most = POSTFIXES.get(str(operator)) or (_count(counts[0]), _count(counts[-1]))
        if least < 0 or (most is not None and most < least):
            self._fault(self._rule, f"{self._rule} repeats something {least}..{most} times")
        return Group([[self._item(repeated, depth)]], least, most)

    def _symbol(self, symbol: LarkSymbol) -> int:
        name = str(symbol.name)
        if not symbol.is_term:
            return self.builder.number(Kind.CATEGORY, name)
        if name not in self._used:
            is_literal = isinstance(symbol, Literal)
            pattern = (
                symbol.pattern if isinstance(symbol, Literal) else self._definitions.terminals[name]
            )
            check_characters(pattern.value, f"{self._remarks.file}: {name}")
            self._used[name] = self._terminal(name, pattern, is_literal)
        return self._used[name][0]

    def _terminal(
        self, name: str, pattern: Pattern, is_literal: bool
    ) -> tuple[int, Pattern, str, str | None]:
        # Beside "x", the leaf x would not tell which word it is, so there "x"i gets a category.
        is_own_word = isinstance(pattern, PatternStr) and (
            not pattern.flags or (is_literal and self._spellings[pattern.value.casefold()] == 1)
        )
        word = pattern.value if is_own_word else f"<{name}>"
        while not is_own_word and word in self._strings:
            word += "'"
        if is_literal and is_own_word:
            return self.builder.number(Kind.WORD, word), pattern, word, None
        category = self.builder.number(Kind.CATEGORY, name)
        self.builder.add(category, (self.builder.number(Kind.WORD, word),))
        return category, pattern, word, name

    def _regex(self, name: str, pattern: Pattern) -> str:
        regex = pattern.to_regexp()
        shown = "%ignore" if name.startswith("__IGNORE") else name
        try:
            check_characters(regex, f"{self._remarks.file}: {shown}")
            compile_regex(regex)
            with warnings.catch_warnings(action="ignore"):
                if pattern.min_width == 0:
                    self._fault(
                        shown, f"{shown} can match nothing at all, which lark does not allow"
                    )
        except (ValueError, ImportError) as error:
            self._fault(shown, f"{shown} is a {error}")
        return regex

    def _fault(self, name: str, message: str) -> None:
        self._remarks.fault(place_of(name, self._remarks.text), message)


def _count(digits: object) -> int:
    """A count of repeats. Any that is this long is far past the limit, and `int` may refuse it."""
    return int(str(digits)[:18])


def _literal_patterns(definitions: Definitions) -> list[Pattern]:
    subtrees = (subtree for tree in definitions.rules.values() for subtree in tree.iter_subtrees())
    return [
        item.pattern for tree in subtrees for item in tree.children if isinstance(item, Literal)
    ]
