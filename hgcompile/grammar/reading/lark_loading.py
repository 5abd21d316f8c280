"""Lark's own loader, with bounds on its time and growth."""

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
from hgcompile.grammar.reading import lark_errors as errors
from hgcompile.grammar.reading.remarks import MOST_PROBLEMS, Remarks
from hgcompile.grammar.text import read_text

# Terminals made of terminals can double in size at each step, deep within lark.
LOAD_SECONDS = 5
_CHARACTERS_PER_FURTHER_SECOND = 10_000
TEMPLATE_USES = 1_000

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
    RecursionError,
    LookupError,
)


class Definitions(NamedTuple):
    """Rules as lark's EBNF trees, with imports and templates resolved; terminals as patterns."""

    rules: dict[str, Tree[Any]]
    terminals: dict[str, Pattern]
    ignored: list[str]


def load(remarks: Remarks) -> Definitions:
    errors.note_declarations(remarks)
    with _guarded(remarks):
        grammar = _load_noting_faults(remarks)
        remarks.raise_faults()
        terminals, _, _ = loader.Grammar([], grammar.term_defs, grammar.ignore).compile([], "*")
        patterns = {str(terminal.name): terminal.pattern for terminal in terminals}
        return Definitions(_rules(grammar, remarks), patterns, list(grammar.ignore))


@contextmanager
def _guarded(remarks: Remarks) -> Iterator[None]:
    seconds = LOAD_SECONDS + len(remarks.text) // _CHARACTERS_PER_FURTHER_SECOND
    with (
        time_limit(seconds, f"loading {remarks.file} with lark"),
        warnings.catch_warnings(action="ignore"),
    ):
        try:
            yield
        except LimitError:
            # The time may have gone on finding faults.
            remarks.raise_faults()
            raise
        except _FAILURES as error:
            # Lark wraps whatever is raised within one of its passes.
            cause = getattr(error, "orig_exc", error)
            if isinstance(cause, HgcompileError):
                raise cause from None
            if isinstance(cause, RecursionError):
                message = f"imports form a circle, or nesting is past the limit of {limits.NESTING}"
                raise LimitError(f"{remarks.file}: {message}") from None
            errors.note_failure(cause, remarks)
            raise remarks.error() from None


def _load_noting_faults(remarks: Remarks) -> loader.Grammar:
    """Lark stops at the first fault, so each is mended in turn to find the next."""
    text = remarks.text
    for _ in range(MOST_PROBLEMS):
        builder = loader.GrammarBuilder(import_paths=[_read_import])
        try:
            builder.load_grammar(text, os.path.abspath(remarks.file))
            return builder.build()
        except LarkError as error:
            mended = errors.with_name_defined(error, text, remarks)
            text = mended or errors.without_syntax_error(error, text, remarks) or ""
            if not text:
                raise
    raise remarks.error()


def _read_import(folder: object, path: str) -> tuple[str, str]:
    """Read `%import .other` from beside its importer. OSError sends lark on to its own library."""
    if not isinstance(folder, str) or not os.path.isfile(path := os.path.join(folder, path)):
        raise OSError(path)
    # Its syntax errors are found here, where they can be placed in the right file.
    imported = Remarks(path, read_text(path))
    errors.note_declarations(imported)
    try:
        loader.GrammarBuilder(import_paths=[_skip_import]).load_grammar(imported.text, path)
    except LarkError as error:
        errors.without_syntax_error(error, imported.text, imported)
    imported.raise_faults()
    return path, imported.text


def _skip_import(folder: object, path: str) -> tuple[str, str]:
    return path, ""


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
