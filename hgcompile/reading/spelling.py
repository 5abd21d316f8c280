"""How symbols are written: the terminals of notations.lark, and the names that they spell.

A name may hold operators, as `S+VP`, `ADVP|PRT` and `''` do in treebanks. `hidden` then replaces
its punctuation by surrogates, which no text holds, so that the parser sees one name. `shown` puts
the punctuation back.
"""

import re
import string
from ast import literal_eval
from functools import cache, lru_cache
from importlib.resources import files
from sys import intern

from lark import load_grammar as loader
from lark.lexer import Pattern

from hgcompile.text.decoding import composed

QUOTES = "'\"‘’‚“”„«"
# The first line of what NLTK prints for a grammar.
PRINTED_HEADER = r"Grammar with \d+ productions \(start state = (.+)\)"

_PYTHON_ESCAPE = re.compile(
    r"""\\(?:[\\'"tnr]|x[0-9a-f]{2}|u(?!d[89a-f])[0-9a-f]{4}|U00(?:0[1-9a-f]|10)[0-9a-f]{4})"""
)
_PUNCTUATION = string.punctuation + "‘’‚“”„«»"
_HIDE = {ord(letter): 0xD800 + number for number, letter in enumerate(_PUNCTUATION)}
_SHOW = {surrogate: letter for letter, surrogate in _HIDE.items()}


@cache
def notations() -> loader.Grammar:
    text = files(__package__).joinpath("notations.lark").read_text(encoding="utf-8")
    builder = loader.GrammarBuilder()
    builder.load_grammar(text, "notations.lark")
    return builder.build()


@cache
def pattern(terminal: str) -> re.Pattern[str]:
    """Return the regular expression of a terminal of notations.lark."""
    return re.compile(_own_terminals()[terminal].to_regexp())


def terminals_of(grammar: loader.Grammar) -> dict[str, Pattern]:
    terminals, _, _ = loader.Grammar([], grammar.term_defs, grammar.ignore).compile([], "*")
    return {str(terminal.name): terminal.pattern for terminal in terminals}


_own_terminals = cache(lambda: terminals_of(notations()))


@lru_cache(maxsize=1024)
def split_head(head: str) -> tuple[str, str, str]:
    """Split the text of a HEAD into its left side, its arrow, and its weight or ""."""
    head = head.strip()
    arrow = pattern("ARROW").findall(head[-3:])[-1]
    left = head.removesuffix(arrow).rstrip()
    first, *rest = left.split(maxsplit=1)
    weight = first if rest and pattern("NUMBER").fullmatch(first) else ""
    return intern(rest[0] if weight else left), intern(arrow), weight


def unescaped(word: str) -> str:
    """Undo the escapes that Python's `repr` puts in a word."""
    return composed(_PYTHON_ESCAPE.sub(lambda it: literal_eval(f'"{it[0]}"'), word))


def hidden(name: str) -> str:
    return name.translate(_HIDE)


def shown(written: str) -> str:
    return written if written.isascii() else written.translate(_SHOW)


def is_angled(written: str) -> bool:
    return written[0] == "<" and written[-1] == ">" and bool(written[1:-1].strip())


def label(written: str) -> str:
    """Return the name of a written category, without BNF's angle brackets."""
    name = shown(written)
    if is_angled(name) and not {"<", ">"} & set(name[1:-1]):
        return " ".join(name[1:-1].split())
    return name
