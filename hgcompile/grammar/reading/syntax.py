"""Text to statements, by notations.lark. Symbols stay as they are written."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from sys import intern
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer

from hgcompile import limits
from hgcompile.grammar.reading.builder import TOO_LONG
from hgcompile.grammar.reading.ebnf import POSTFIXES, Group

Item = str | Group[str]
Fault = tuple[int, str]

ACCEPTED_WEIGHTS = "write each weight in square brackets after its rule, as in A -> B C [0.5]"

_BRACKETS = {"(": (")", 1, 1), "[": ("]", 0, 1), "{": ("}", 0, None)}
_IF_A_WORD = "put it in quotes if it is a word"
_STRAY = {
    "STRAY_QUOTE": "this quote is never closed",
    "ARROW": f"a second arrow: start each rule on a line of its own, or {_IF_A_WORD}",
    "CLOSE": f"this bracket closes nothing; {_IF_A_WORD}",
    "POSTFIX": f"this operator follows nothing that it could repeat; {_IF_A_WORD}",
    "SEMICOLON": f"a semicolon ends its rule, but more follows; {_IF_A_WORD}",
    "PAST_THE_LIMIT": TOO_LONG,
    "WEIGHT": "a weight belongs to a whole alternative, which has only one",
}


class Alternative(NamedTuple):
    offset: int
    items: list[Item]
    weight: float | None = None
    has_ebnf: bool = False


class Statement(NamedTuple):
    """A left side with its alternatives."""

    offset: int
    head: str
    arrow: str
    alternatives: list[Alternative]
    faults: Sequence[Fault] = ()


def parse(code: str, notation: str) -> list[Statement | Token]:
    """The statements of a text, and its other lines as tokens."""
    lines: Any = _parser().parse(code.rstrip(), start=notation)
    return list(lines)


@cache
def pattern(terminal: str) -> re.Pattern[str]:
    """A terminal of notations.lark."""
    return re.compile(_parser().get_terminal(terminal).pattern.to_regexp())


@lru_cache(maxsize=1024)
def split_head(head: str) -> tuple[str, str]:
    """The left side and the arrow in the text of a HEAD."""
    head = head.strip()
    arrow = pattern("ARROW").findall(head[-3:])[-1]
    return intern(head.removesuffix(arrow).rstrip()), intern(arrow)


def offset_of(token: Token) -> int:
    """Where a token starts, past the line end and spaces that it may hold."""
    return (token.start_pos or 0) + len(token) - len(token.lstrip())


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("notations.lark").read_text(encoding="utf-8")
    starts = ["quoted", "bare", "semicolon", "gr", "searched"]
    return Lark(grammar, parser="lalr", start=starts, transformer=_Statements())


class _Statements(Transformer[Token, Any]):
    """Runs within the parser, so no tree of the whole file is ever held."""

    quoted = bare = semicolon = gr = group = list

    def rule(self, pieces: list[Any]) -> Statement:
        head, *body = pieces
        if body and _type(body[-1]) == "SEMICOLON":
            body.pop()
        faults: list[Fault] = []
        alternatives = _alternatives(body, head.end_pos, faults, depth=0)
        return Statement(offset_of(head), *split_head(head), alternatives, faults or ())

    def gr_rule(self, pieces: list[Token]) -> Statement:
        weight, head, *items = map(intern, "".join(f"{piece} " for piece in pieces).split())
        offset = offset_of(pieces[0])
        faults = [(offset, TOO_LONG)] if len(items) > limits.RULE_LENGTH else ()
        return Statement(offset, head, "", [Alternative(offset, [*items], float(weight))], faults)


def _type(piece: Token | list[Any]) -> str:
    return "group" if isinstance(piece, list) else piece.type


def _alternatives(
    body: list[Any], offset: int, faults: list[Fault], depth: int
) -> list[Alternative]:
    alternatives, begin = [], 0
    for position, piece in enumerate(body):
        if _type(piece) in ("BAR", "LONE_BAR"):
            alternatives.append(_alternative(body[begin:position], offset, faults, depth))
            begin, offset = position + 1, piece.end_pos
    alternatives.append(_alternative(body[begin:], offset, faults, depth))
    return alternatives


def _alternative(pieces: list[Any], offset: int, faults: list[Fault], depth: int) -> Alternative:
    items: list[Item] = []
    weight, has_ebnf = None, False
    for piece in pieces:
        match _type(piece):
            case "QUOTED_RUN":
                items += map(intern, pattern("QUOTED_SYMBOL").findall(piece))
            case "BARE_RUN":
                items += map(intern, pattern("BARE_SYMBOL").findall(piece))
            case "SEMICOLON_RUN":
                items += map(intern, piece.split())
            case "WEIGHT" | "SEMICOLON_WEIGHT" if weight is None and not depth:
                weight = float(pattern("NUMBER").findall(piece)[0])
            case "CLASS":
                items.append(str(piece))
                has_ebnf = True
            case "POSTFIX" if items:
                items.append(_repeated(items.pop(), *POSTFIXES[piece]))
                has_ebnf = True
            case "group":
                items.append(_group(piece, faults, depth + 1))
                has_ebnf = True
            case other:
                faults.append((piece.start_pos, _STRAY.get(other, _STRAY["WEIGHT"])))
    if len(items) > limits.RULE_LENGTH:
        faults.append((offset, TOO_LONG))
    return Alternative(offset, items, weight, has_ebnf)


def _repeated(item: Item, least: int, most: int | None) -> Group[str]:
    if isinstance(item, str):
        return Group([[item]], least, most)
    return Group(item.alternatives, min(least, item.least), most and item.most)


def _group(pieces: list[Any], faults: list[Fault], depth: int) -> Group[str]:
    opening, *body = pieces
    closing, least, most = _BRACKETS[opening]
    if depth > limits.NESTING:
        message = f"brackets nest deeper here than the limit of {limits.NESTING} levels"
        faults.append((opening.start_pos, message))
        return Group([[]])
    last = body.pop() if body and _type(body[-1]) in ("CLOSE", "SEMICOLON") else None
    if last != closing:
        faults.append(
            (opening.start_pos, f"this bracket is never closed by a {closing}; {_IF_A_WORD}")
        )
    alternatives = _alternatives(body, opening.end_pos, faults, depth)
    return Group([alternative.items for alternative in alternatives], least, most)
