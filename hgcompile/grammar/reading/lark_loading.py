"""Lark's own loader, with its errors given their places and its growth given bounds."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from lark import LarkError, Tree
from lark import load_grammar as loader
from lark.grammar import Terminal
from lark.lexer import Pattern
from lark.visitors import Transformer_InPlace

from hgcompile import limits
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.grammar.lexer import time_limit
from hgcompile.grammar.reading.remarks import MOST_PROBLEMS, Remarks
from hgcompile.grammar.text import read_text

LOAD_SECONDS = 30
TEMPLATE_USES = 1_000

_UNDEFINED = re.compile(
    r"(?:Rule|Terminal) '(\w+)' used but not defined|used but not defined: (\w+)"
)
_LITERAL_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\\n])*"|(?://|#).*|/(?:\\.|[^/\\\n])+/')
_DECLARE = re.compile(r"(?m)^[ \t]*(%declare)\b(.*)")
_NAME_IN_MESSAGE = re.compile(r"['`(]([\w.]+)[')`]|Rule (\w+)")
# Lark's loader checks much by assertion, and lets the errors of `re` and `open` through.
_FAILURES = (
    LarkError,
    AssertionError,
    ValueError,
    TypeError,
    AttributeError,
    OSError,
    re.error,
    OverflowError,
)


class Definitions(NamedTuple):
    """Rules as lark's EBNF trees, with imports and templates resolved; terminals as patterns."""

    rules: dict[str, Tree[Any]]
    terminals: dict[str, Pattern]
    ignored: list[str]


def load(remarks: Remarks) -> Definitions:
    for declared in _DECLARE.finditer(_code(remarks.text)):
        remarks.fault(declared.start(1), _declare_cause(declared[2].strip()))
    with _errors_placed(remarks):
        grammar = _load_noting_undefined(remarks)
        remarks.raise_faults()
        _check_terminals(grammar, remarks)
        terminals, _, _ = loader.Grammar([], grammar.term_defs, grammar.ignore).compile([], "*")
        patterns = {str(terminal.name): terminal.pattern for terminal in terminals}
        return Definitions(_rules(grammar, remarks), patterns, list(grammar.ignore))


def place_of(name: str, text: str) -> int:
    """Where a name is defined last, or else first used; the start of the text if it is not there."""
    word, code = rf"(?<!\w){re.escape(name)}(?!\w)", _code(text)
    definitions = list(re.finditer(rf"(?m)^[ \t?!]*({word})[^:\n|]*:", code))
    if definitions:
        return definitions[-1].start(1)
    use = re.search(word, code)
    return use.start() if use else max(text.find(name), 0)


def _code(text: str) -> str:
    return _LITERAL_OR_COMMENT.sub(lambda match: " " * len(match.group()), text)


def _declare_cause(names: str) -> str:
    return f"%declare {names} needs a lexer written in Python; give these terminals patterns"


@contextmanager
def _errors_placed(remarks: Remarks) -> Iterator[None]:
    with (
        time_limit(LOAD_SECONDS, f"loading {remarks.file} with lark"),
        warnings.catch_warnings(action="ignore"),
    ):
        try:
            yield
        except RecursionError:
            message = f"imports form a circle, or nesting is past the limit of {limits.NESTING}"
            raise LimitError(f"{remarks.file}: {message}") from None
        except _FAILURES as error:
            if not _note_syntax_errors(remarks):
                _note_failure(error, remarks)
            raise remarks.error() from None


def _load_noting_undefined(remarks: Remarks) -> loader.Grammar:
    """Lark stops at the first undefined name, so each is defined in turn to find the next."""
    text, path = remarks.text, os.path.abspath(remarks.file)
    for _ in range(MOST_PROBLEMS):
        try:
            builder = loader.GrammarBuilder(import_paths=[_read_import])
            builder.load_grammar(text, path)
            return builder.build()
        except LarkError as error:
            undefined = _UNDEFINED.search(str(error))
            if not undefined or "__" in (name := undefined[1] or undefined[2]):
                raise
            remarks.fault(place_of(name, remarks.text), f"{name} is used, but never defined")
            text += f'\n{name}: "?"'
    raise remarks.error()


def _read_import(folder: object, path: str) -> tuple[str, str]:
    """Read `%import .other` from beside its importer. OSError sends lark on to its own library."""
    if not isinstance(folder, str) or not os.path.isfile(path := os.path.join(folder, path)):
        raise OSError(path)
    return path, read_text(path)


def _note_syntax_errors(remarks: Remarks) -> bool:
    try:
        found = loader.find_grammar_errors(remarks.text)
    except _FAILURES as error:
        # Lark's recovery can fail in turn.
        found = [(error, "")] if hasattr(error, "pos_in_stream") else []  # type: ignore[list-item]
    for error_at, message in found:
        cause = message.partition("\n")[0].partition(". Expected")[0] or "unexpected text"
        if cause.startswith("No terminal matches"):
            cause = "unexpected character; literals take double quotes, closed on the same line"
        offset = min(error_at.pos_in_stream or 0, len(remarks.text))
        remarks.fault(offset, f"in this Lark grammar: {cause[0].lower()}{cause[1:]}")
    return bool(found)


def _note_failure(error: Exception, remarks: Remarks) -> None:
    if isinstance(error, OSError):
        module = str(error.filename).removesuffix(".lark").replace(os.sep, ".")
        message = f"%import finds no {error.filename}; for a file beside this one, write .{module}"
        remarks.fault(place_of(module, remarks.text), message)
        return
    cause = " ".join(str(error).split())[:300] or "a range, a template or an import is malformed"
    named = _NAME_IN_MESSAGE.search(cause)
    offset = place_of(named[1] or named[2], remarks.text) if named else 0
    remarks.fault(offset, f"lark cannot load this grammar: {cause}")


def _check_terminals(grammar: loader.Grammar, remarks: Remarks) -> None:
    """Terminals share their parts until lark copies them out, which can double at each step."""
    sizes: dict[int, int] = {}
    for name, (tree, _) in grammar.term_defs:
        if tree is None:
            raise HgcompileError(f"{remarks.file}: an imported {_declare_cause(name)}")
        if _size(tree, sizes) > limits.EBNF_RULES:
            message = f"the terminal {name} expands past the limit of {limits.EBNF_RULES:,} parts"
            raise LimitError(f"{remarks.file}: {message}")


def _size(tree: Tree[Any], known: dict[int, int]) -> int:
    if id(tree) not in known:
        subtrees = [child for child in tree.children if isinstance(child, Tree)]
        known[id(tree)] = 1
        for subtree in subtrees:
            known[id(tree)] += _size(subtree, known)
    return known[id(tree)]


def _rules(grammar: Any, remarks: Remarks) -> dict[str, Tree[Any]]:
    """Lark's passes over rules, up to its expansion of EBNF, which adds ambiguity."""
    definitions = list(grammar.rule_defs)
    written = len(definitions)
    passes = loader.PrepareLiterals() * loader.ValidateSymbols() * _Literals()
    passes *= loader.ApplyTemplates(definitions)  # type: ignore[no-untyped-call]
    rules = {}
    # Each new use of a template adds a definition.
    for name, parameters, tree, _ in definitions:
        if len(definitions) - written > TEMPLATE_USES or len(name) > limits.RULE_LENGTH:
            message = f"templates expand without end, or past the limit of {TEMPLATE_USES:,} uses"
            raise LimitError(f"{remarks.file}: {message}")
        if not parameters:
            rules[str(name)] = passes.transform(tree)
    return rules


class Literal(Terminal):
    """A string or regular expression written within a rule. It is named as it is written."""

    def __init__(self, pattern: Pattern) -> None:
        super().__init__(pattern.raw or f"/{pattern.value}/")
        self.pattern = pattern


class _Literals(Transformer_InPlace[Any, Any]):
    def pattern(self, children: list[Pattern]) -> Literal:
        return Literal(children[0])
