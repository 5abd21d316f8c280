"""Runs lark's own loader, with limits on time and growth, and finds the place of each error."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from lark import LarkError, Tree, UnexpectedInput
from lark import load_grammar as loader
from lark.grammar import Terminal
from lark.lexer import Pattern
from lark.visitors import Transformer_InPlace

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.reading.request import MAX_PROBLEMS, Finding, Request
from hgcompile.reading.spelling import terminals_of
from hgcompile.support import limits
from hgcompile.surfaces.lark.lexer import time_limit
from hgcompile.text.decoding import read_plain

_MAX_CAUSE = 200

_UNDEFINED = re.compile(r"(?:Rule|Terminal) '(\w+)' used but not defined|but not defined: (\w+)")
_LITERAL_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\\n])*"|(?://|#).*|/(?:\\.|[^/\\\n])+/')
_REST_OF_RULE = re.compile(r".*(?:\n\s*\|.*)*")


class Definitions(NamedTuple):
    """A loaded Lark grammar, with its imports and templates resolved.

    `rules` are lark's EBNF trees. `literals` are the strings and regular expressions within rules,
    named as they are written.
    """

    rules: dict[str, Tree[Any]]
    terminals: dict[str, Pattern]
    literals: dict[str, Pattern]
    ignored: list[str]


def load(request: Request) -> Definitions:
    _check_terminal_growth(request)
    faults = list(_declarations(request.text))
    seconds = (
        limits.LARK_LOAD_SECONDS + len(request.text) // limits.LARK_CHARACTERS_A_FURTHER_SECOND
    )
    limit = time_limit(seconds, f"loading {request.file} with lark")
    try:
        with limit, warnings.catch_warnings(action="ignore"):
            grammar = _load_noting_faults(request, faults)
            request.refuse(faults)
            return _definitions(grammar, request.file)
    # Lark raises AssertionError for many faults, and lets the errors of `re` and `open` through.
    except Exception as error:
        # It also wraps whatever is raised within one of its passes.
        cause = getattr(error, "orig_exc", error)
        if isinstance(cause, RecursionError):
            message = (
                f"imports form a circle, or nesting is past the limit of {limits.NESTING_DEPTH}"
            )
            raise LimitError(f"{request.file}: {message}") from None
        if not isinstance(cause, HgcompileError | MemoryError):
            request.refuse([*faults, _failure(cause, request.text)])
        # If the time ran out while we looked for more faults, report those that were found.
        request.refuse(faults if isinstance(cause, LimitError) else ())
        raise cause from None


def place_of(name: str, text: str) -> int:
    """Return the offset of a name's last definition, or else of its first use, or else 0."""
    word, code = rf"(?<!\w){re.escape(name)}(?!\w)", _code(text)
    definitions = list(re.finditer(rf"(?m)^[ \t?!]*({word})[^:\n|]*:", code))
    if definitions:
        return definitions[-1].start(1)
    use = re.search(word, code)
    return use.start() if use else max(text.find(name), 0)


def _code(text: str) -> str:
    return _LITERAL_OR_COMMENT.sub(lambda match: " " * len(match.group()), text)


def _declarations(text: str) -> Iterator[Finding]:
    for declared in re.finditer(r"%declare(.*)", _code(text)):
        cause = "needs a lexer written in Python; give these terminals patterns"
        yield declared.start(), f"%declare {declared[1].strip()} {cause}"


def _check_terminal_growth(request: Request) -> None:
    """Refuse terminals that are built from too many others, before lark's loader sees them.

    They can double in size with each definition, and the loader walks every copy.
    """
    defined = rf"(?m)^[ \t]*(_?[A-Z]\w*)[ \t.\d-]*:({_REST_OF_RULE.pattern})"
    bodies = re.findall(defined, _code(request.text))
    parts = {name: re.findall(r"\b_?[A-Z]\w*", body) for name, body in bodies}
    sizes: dict[str, int] = {}
    with suppress(CycleError):  # Lark names the terminal that is recursive.
        for name in TopologicalSorter(parts).static_order():
            sizes[name] = 1 + sum(sizes[part] for part in parts.get(name, ()))
            if sizes[name] > limits.LARK_TERMINAL_PARTS:
                limit = f"the limit of {limits.LARK_TERMINAL_PARTS:,} other terminals"
                raise LimitError(f"{request.file}: {name} is made of more than {limit}")


def _load_noting_faults(request: Request, faults: list[Finding]) -> loader.Grammar | None:
    """Load a grammar, and add its faults to `faults`.

    Lark stops at the first fault, so each one is patched over in order to find the next.
    """
    text = request.text
    for _ in range(MAX_PROBLEMS):
        builder = loader.GrammarBuilder(import_paths=[_read_import])
        try:
            builder.load_grammar(text, os.path.abspath(request.file))
            return builder.build()
        except LarkError as error:
            undefined = _UNDEFINED.search(str(error))
            if undefined and "__" not in (name := undefined[1] or undefined[2]):
                offset = place_of(name, request.text)
                if not text[
                    offset : offset + 1
                ].isspace():  # A space means that its rule has been blanked.
                    faults.append((offset, f"{name} is used, but never defined"))
                text += f'\n{name}: "?"'
                continue
            faulty, text = text, _without_syntax_error(error, text, request, faults)
            if text == faulty:
                raise
    return None


def _without_syntax_error(
    error: Exception, text: str, request: Request, faults: list[Finding]
) -> str:
    """If the error is a syntax error, note it and return the text with the faulty rule blanked."""
    if isinstance(error, UnexpectedInput):
        cause, line, column = "unexpected text", error.line, error.column
    elif placed := re.match(r"(.*?),? at line (\d+) column (\d+)", str(error)):
        cause, line, column = placed[1], int(placed[2]), int(placed[3])
    else:
        return text
    begin = sum(len(earlier) + 1 for earlier in text.split("\n")[: max(line, 1)][:-1])
    offset = min(begin + max(column, 1) - 1, len(request.text))
    if text.startswith(("'", '"'), offset):
        cause = "a string takes double quotes, closed on the same line"
    faults.append((offset, f"in this Lark grammar: {cause[:1].lower()}{cause[1:]}"))
    return text[:begin] + _REST_OF_RULE.sub(lambda rule: re.sub(".", " ", rule[0]), text[begin:], 1)


def _failure(error: Exception, text: str) -> Finding:
    if isinstance(error, OSError):
        module = str(error.filename).removesuffix(".lark").replace(os.sep, ".")
        message = f"%import finds no {error.filename}; a file beside this one is .{module}"
        return place_of(module, text), message
    cause = " ".join(str(error).split())[:_MAX_CAUSE] or "a range or an import is malformed"
    named = re.search(r"['`(]([\w.]+)[')`]", cause)
    return place_of(named[1], text) if named else 0, f"lark cannot load this grammar: {cause}"


def _read_import(folder: object, path: str) -> tuple[str, str]:
    """Read `%import .other` from beside its importer. OSError sends lark on to its own library."""
    if not isinstance(folder, str) or not os.path.isfile(path := os.path.join(folder, path)):
        raise OSError(path)
    # Its syntax errors are found here, where they can be placed in the right file.
    imported = Request(path, read_plain(path))
    _check_terminal_growth(imported)
    faults = list(_declarations(imported.text))
    without_imports = loader.GrammarBuilder(import_paths=[lambda _, path: (path, "")])
    try:
        without_imports.load_grammar(imported.text, path)
    except LarkError as error:
        _without_syntax_error(error, imported.text, imported, faults)
    imported.refuse(faults)
    return path, imported.text


def _definitions(grammar: Any, file: str) -> Definitions:
    """Run lark's passes over the rules, but not its expansion of EBNF, which adds ambiguity."""
    found = Definitions({}, terminals_of(grammar), {}, list(grammar.ignore))

    class NameLiterals(Transformer_InPlace[Any, Any]):
        def pattern(self, children: list[Pattern]) -> Terminal:
            name = children[0].raw or f"/{children[0].value}/"
            found.literals.setdefault(name, children[0])
            return Terminal(name)

    rules = list(grammar.rule_defs)
    written = len(rules)
    passes = loader.PrepareLiterals() * loader.ValidateSymbols() * NameLiterals()
    passes *= loader.ApplyTemplates(rules)  # type: ignore[no-untyped-call]
    # Each new use of a template adds a rule.
    for name, parameters, tree, _ in rules:
        if len(rules) - written > limits.LARK_TEMPLATE_USES or len(name) > limits.RULE_LENGTH:
            limit = f"the limit of {limits.LARK_TEMPLATE_USES:,} uses"
            raise LimitError(f"{file}: templates expand without end, or past {limit}")
        if not parameters:
            found.rules[str(name)] = passes.transform(tree)
    return found
