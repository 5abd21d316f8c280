"""Recognises formats that are not read, which would be misread or refused for the wrong cause.

To refuse another, add a row to `_OF_GRAMMARS` or `_OF_TREES`.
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

_BRACKETED = r"\(\s*+\(?[^\s()]++\s++\("
_CONVERT = "convert it to one bracketed tree a sentence, as in (S (NP Ada) (VP runs))"
_UNCROSS = f"{_CONVERT}, with no crossing branches"
# Enough of a tree file to tell its format by.
_SAMPLE_LENGTH = 100_000

_OF_GRAMMARS = [
    _Format("a terminal's output with colour codes", "save it as plain text", r".*\x1b\[[\d;]*m"),
    _Format("a JFLAP file", _REWRITE, r"(?:<.*)?<type>\w+</type>", unless=r".*::="),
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
        # A rule with an arrow, or one that ends without a semicolon, as Lark's do.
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

_OF_TREES = [
    _Format("Negra's export format", _UNCROSS, r"#(?:BOS \d|BOT [A-Z]+$)", unless=_BRACKETED),
    _Format("a treebank in TIGER-XML", _UNCROSS, r"(?:<.*)?<terminals>", unless=_BRACKETED),
    _Format("a treebank in XML", _CONVERT, r"<\?xml", unless=r".*\([^\s()]++\s++\("),
    _Format("a CoNLL table", _CONVERT, r"1\t(?:[^\t\n]*+\t){8}", unless=_BRACKETED),
    _Format(
        "a discontinuous treebank with numbered leaves",
        _UNCROSS,
        r".* (?:1=[^\s()]++\)|\d++\)++\t[^\W\d])",
        # A leaf without a number.
        unless=r".*\([^\s()]++ (?!\d++[=)])[^\s()]++\)",
    ),
    _Format(
        "a CGEL treebank with roles such as :Subj",
        _CONVERT,
        r'.*:Head \([^\s()]++ :t "',
    ),
    _Format("a CCGbank derivation", _CONVERT, r"\(<[TL] \S++ "),
]


def refuse_other_formats(request: Request, sample: str) -> None:
    """Refuse a grammar in a format that is not read. `sample` is the start of `Outline.shape`."""
    _refuse(_OF_GRAMMARS, request.file, sample)


def refuse_other_tree_formats(file: str, text: str) -> None:
    _refuse(_OF_TREES, file, text[:_SAMPLE_LENGTH])


def _refuse(formats: list[_Format], file: str, sample: str) -> None:
    def line_with(form: str) -> re.Match[str] | None:
        return re.search(rf"(?m)\n[ \t]*+(?:{form})", "\n" + sample)

    for name, advice, signature, unless in formats:
        if line_with(signature) and not (unless and line_with(unless)):
            raise HgcompileError(f"{file}: this is {name}, which is not read; {advice}")
