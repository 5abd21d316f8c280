"""Step 2: parses an outline into statements, by notations.lark.

Symbols stay as they are written.
"""

import re
from functools import cache
from itertools import zip_longest
from sys import intern
from typing import Any

from lark import Lark, Token, Transformer

from hgcompile.reading.draft import Alternative, Draft, Item, Line, Statement
from hgcompile.reading.ebnf import POSTFIXES, Group
from hgcompile.reading.recognise import TextOutline
from hgcompile.reading.request import TOO_LONG, Finding, Request
from hgcompile.reading.spelling import PRINTED_HEADER, notations, pattern, shown, split_head
from hgcompile.support import limits

# A pattern for each form of directive, whose group is the value, with the directive's name.
_DIRECTIVES = {
    r"%\s*start\s+(<[^<>]+>|\S+?)(?:\s*;)?": "start",
    PRINTED_HEADER: "start",
    r"%\s*(annotated)": "annotated",
}

_BRACKETS = {"(": (")", 1, 1), "[": ("]", 0, 1), "{": ("}", 0, None)}
_IF_A_WORD = "put it in quotes if it is a word"
_ONE_FIRST_WEIGHT = "a weight before the arrow is the only one of a rule with one alternative"
_STRAY = {
    "STRAY_QUOTE": "this quote is never closed",
    "ARROW": f"a second arrow: start each rule on a line of its own, or {_IF_A_WORD}",
    "CLOSE": f"this bracket closes nothing; {_IF_A_WORD}",
    "POSTFIX": f"this operator follows nothing that it could repeat; {_IF_A_WORD}",
    "SEMICOLON": f"a semicolon ends its rule, but more follows; {_IF_A_WORD}",
    "PAST_THE_LIMIT": TOO_LONG,
    "WEIGHT": "a weight belongs to a whole alternative, which has only one",
}


def parse(request: Request, outline: TextOutline) -> Draft:
    parsed: Any = _parser().parse(outline.code.rstrip(), start=outline.notation)
    statements = [line for line in parsed if isinstance(line, Statement)]
    if outline.notation == "bare":
        _drop_closing_semicolons(statements)
    others = [_line(token) for token in parsed if isinstance(token, Token)]
    return Draft(request, outline, statements, others)


@cache
def _parser() -> Lark:
    starts = ["quoted", "bare", "semicolon", "gr"]
    return Lark(notations(), parser="lalr", start=starts, transformer=_Statements())


class _Statements(Transformer[Token, Any]):
    """Builds statements while lark parses, so that no tree of the whole file is held in memory."""

    quoted = bare = semicolon = gr = group = list

    def rule(self, pieces: list[Any]) -> Statement:
        head, *body = pieces
        if body and _type(body[-1]) == "SEMICOLON":
            body.pop()
        name, arrow, weight = split_head(head)
        reader = _RightSideReader(has_ebnf_arrow="=" in arrow and ">" not in arrow)
        alternatives, faults = reader.alternatives(body, head.end_pos, depth=0), reader.faults
        if weight and (alternatives[0].weight is not None or len(alternatives) > 1):
            faults.append((_offset(head), _ONE_FIRST_WEIGHT))
        if weight:
            alternatives[0] = alternatives[0]._replace(weight=float(weight))
        return Statement(_offset(head), name, arrow, alternatives, faults or (), weight)

    def gr_rule(self, pieces: list[Token]) -> Statement:
        weight, head, *items = map(intern, " ".join(pieces).split())
        offset = _offset(pieces[0])
        faults = [(offset, TOO_LONG)] if len(items) > limits.RULE_LENGTH else ()
        return Statement(offset, head, "", [Alternative(offset, [*items], float(weight))], faults)


def _line(token: Token) -> Line:
    text = shown(token.strip())
    if token.type == "START_LINE":
        name, _, weight = text.rpartition(";")
        return Line(_offset(token), "start", name.strip(), float(weight.strip()))
    for form, name in _DIRECTIVES.items():
        if directive := re.fullmatch(form, text):
            return Line(_offset(token), name, directive[1])
    return Line(_offset(token), token.type, text)


def _offset(token: Token) -> int:
    """Return the offset at which a token starts, after any leading line end and spaces."""
    return (token.start_pos or 0) + len(token) - len(token.lstrip())


def _type(piece: Token | list[Any]) -> str:
    return "group" if isinstance(piece, list) else piece.type


class _RightSideReader:
    """Turns the tokens of one right side into alternatives, and collects their `faults`."""

    def __init__(self, has_ebnf_arrow: bool) -> None:
        self._has_ebnf_arrow = has_ebnf_arrow
        self.faults: list[Finding] = []

    def alternatives(self, body: list[Any], offset: int, depth: int) -> list[Alternative]:
        alternatives, begin = [], 0
        for position, piece in enumerate(body):
            if _type(piece) in ("BAR", "LONE_BAR"):
                alternatives.append(self._alternative(body[begin:position], offset, depth))
                begin, offset = position + 1, piece.end_pos
        alternatives.append(self._alternative(body[begin:], offset, depth))
        return alternatives

    def _alternative(self, pieces: list[Any], offset: int, depth: int) -> Alternative:
        items: list[Item] = []
        weight, has_ebnf = None, False
        for piece, following in zip_longest(pieces, pieces[1:]):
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
                    items.append(group := self._group(piece, depth + 1))
                    has_ebnf = True
                    if following is None or _type(following) != "POSTFIX":
                        is_alone = all(
                            other is piece or _type(other) == "WEIGHT" for other in pieces
                        )
                        self._check_brackets(group, piece[0].start_pos, is_alone)
                case other:
                    self.faults.append((piece.start_pos, _STRAY.get(other, _STRAY["WEIGHT"])))
        if len(items) > limits.RULE_LENGTH:
            self.faults.append((offset, TOO_LONG))
        return Alternative(offset, items, weight, has_ebnf)

    def _group(self, pieces: list[Any], depth: int) -> Group[str]:
        opening, *body = pieces
        closing, least, most = _BRACKETS[opening]
        offset = opening.start_pos
        if depth > limits.NESTING_DEPTH:
            message = f"brackets nest deeper here than the limit of {limits.NESTING_DEPTH} levels"
            self.faults.append((offset, message))
            return Group([[]])
        last = body.pop() if body and _type(body[-1]) in ("CLOSE", "SEMICOLON") else None
        if last != closing:
            self.faults.append(
                (offset, f"this bracket is never closed by a {closing}; {_IF_A_WORD}")
            )
        alternatives = self.alternatives(body, opening.end_pos, depth)
        return Group([alternative.items for alternative in alternatives], least, most)

    def _check_brackets(self, group: Group[str], offset: int, is_alone: bool) -> None:
        """Refuse round brackets that do nothing in EBNF, where a linguist would mean an option.

        Examples are `(Det) N` and `N (P NP)`. Brackets round several symbols are accepted where
        they are clearly EBNF's: round a whole alternative, or after the arrow ::=.
        """
        if len(group.alternatives) > 1 or _may_be_skipped(group):
            return
        first, *others = group.alternatives[0]
        if isinstance(first, str) and not others:
            name = f"{shown(first):.40}"
            advice = f"write {name}? or [{name}] if it is optional, and {name} if it is not"
        elif is_alone or self._has_ebnf_arrow:
            return
        else:
            advice = "write (...)? or [...] if this part is optional, and drop them if it is not"
        message = f"round brackets only group; {advice}; put them in quotes if they are words"
        self.faults.append((offset, message))


def _repeated(item: Item, least: int, most: int | None) -> Group[str]:
    if isinstance(item, str):
        return Group([[item]], least, most)
    return Group(item.alternatives, min(least, item.least), most and item.most)


def _may_be_skipped(item: Item) -> bool:
    if isinstance(item, str):
        return False
    return not item.least or any(all(map(_may_be_skipped, side)) for side in item.alternatives)


def _drop_closing_semicolons(statements: list[Statement]) -> None:
    """Drop final semicolons if every rule has one. Otherwise they are words, in a bare file."""
    endings = [statement.alternatives[-1].items for statement in statements]
    if all(items and str(items[-1]).endswith(";") for items in endings):
        for items in endings:
            if rest := str(items.pop()).removesuffix(";"):
                items.append(rest)
