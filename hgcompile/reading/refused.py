"""Formats that are not read, and would be misread or refused for the wrong cause.

To refuse another, add a row to `_FORMATS`.
"""

import re
from typing import NamedTuple

from hgcompile.errors import HgcompileError
from hgcompile.reading.request import Request


class _Format(NamedTuple):
    """A text has a format if some line starts with its `signature`, and none with its `unless`."""

    name: str
    advice: str
    signature: str
    unless: str | None = None


_REWRITE = "write its rules as in S -> NP 'runs' | 'stop'"
_ARROW_RULE = r"(?:[\d.]++[ \t]++)?(?:<[^<>\n]+>|[^\s(]\S*?)\s*+(?:->|=>|→|::=)"
_COLON_RULE = r"[^\W\d]\w*+\s*+:(?![:=])"

_FORMATS = [
    _Format("a terminal's output with colour codes", "save it as plain text", r".*\x1b\[[\d;]*m"),
    _Format(
        "a JSGF grammar",
        _REWRITE,
        r"(?:public\s++)?<[^<>\n]+>\s*+=(?!>)[^;]{0,2000};",
        unless=_ARROW_RULE,
    ),
    _Format(
        "an ABNF grammar",
        _REWRITE,
        r"(?:public\s++)?\$\w+\s*=|[^\W\d][\w-]*+[ \t]*+=(?:/|.*(?:\s/\s|\s%[bdx]\w|[\s\d]\*\w))",
        unless=_ARROW_RULE,
    ),
    _Format("an ANTLR grammar", _REWRITE, r"(?:lexer\s++|parser\s++)?grammar\s++\w+\s*+;"),
    _Format("a yacc or Bison grammar", _REWRITE, rf"%%\s*+{_COLON_RULE}"),
    _Format("a yacc or Bison grammar", _REWRITE, r"%(?:token|left|union)\b", unless=_ARROW_RULE),
    _Format(
        "a yacc or ANTLR grammar",
        _REWRITE,
        rf"{_COLON_RULE}[^;/]{{0,2000}};[ \t]*$",
        # Or a rule that ends without its semicolon, as Lark's do.
        unless=rf"{_ARROW_RULE}|{_COLON_RULE}[^;]{{0,2000}}?\n{_COLON_RULE}",
    ),
    _Format(
        "a Prolog DCG",
        _REWRITE,
        r"\w++(?:\(.*\))?\s*+-->[^.]{1,2000}(?:(?<=\S)|(?<=\] ))\.[ \t]*(?:%.*)?$",
        # A rule that ends without its full stop.
        unless=r"(?>\w[^%\n]*-->)[^%\n]*[^.,;|(\s%][ \t]*+(?:%.*)?$(?!\s*+[;,|])",
    ),
    _Format(
        "a file of rule counts",
        "write each count before its rule, as in 4 S -> NP VP",
        r"\d+[ \t]+(?:UNARYRULE|BINARYRULE|WORDTAG|\d-GRAM)[ \t]",
    ),
    _Format(
        "a table of rules or words with their counts or weights last",
        "write each line as a rule, as in NN -> 'fig' [0.5]",
        r"(?![\d.]+\s)\S++[ \t]++\w\S*+[ \t]++\S",
        # A rule, or a line that does not end in a number.
        unless=rf".*(?:->|=>|→|::=)|{_COLON_RULE}|(?!$|.*\s[\d./]*\d[ \t]*$)",
    ),
    _Format(
        "a tree file",
        "a grammar has rules, as in S -> NP VP",
        r"(?:[\d.:-]++[ \t]++)?"
        r"""(?:(?:\(\s*+){1,2}[^\W\d][^\s()]*+\s++(?:\(|[^\s()]++\))|\[\s*+"_+",)""",
        unless=rf"{_ARROW_RULE}|\(\S+\s+-+>",
    ),
]


def refuse_other_formats(request: Request, sample: str) -> None:
    """`sample` is the start of the text, with comments blanked and quoted words filled in."""

    def line_with(form: str) -> re.Match[str] | None:
        return re.search(rf"(?m)\n[ \t]*+(?:{form})", "\n" + sample)

    for name, advice, signature, unless in _FORMATS:
        if line_with(signature) and not (unless and line_with(unless)):
            raise HgcompileError(f"{request.file}: this is {name}, which is not read; {advice}")
