"""A first look at a grammar text: its notation, its comments, and the lines that belong together.

Every step keeps the text's length, so an offset is the same in each version of it.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from io import StringIO
from itertools import pairwise
from typing import NamedTuple

from hgcompile.grammar.reading.syntax import pattern, split_head

QUOTES = "'\"‘’‚“”„«"

# Enough lines to tell the notation by.
_SAMPLE_LENGTH = 100_000
# Between a rule and its comment.
_WIDEST_GAP = 200
# The zero-width space, which Python does not count as a space, and DOS's end of file.
_INVISIBLE = "[\u200b\x1a]"
_BACKSLASH = re.compile(r"\\[^\S\n]*(?:\n|\Z)")
_BEFORE_A_WORD = re.compile(r"[\s|(\[{>=→]")
_SPACED_BAR_OR_ARROW = re.compile(r"\s\||\|\s|\s(?:[-=]+>|→|::=)\s")


class Outline(NamedTuple):
    """`code` is the text with comments blanked; `shape` also has its quoted words filled in."""

    notation: str
    code: str
    shape: str
    comments: list[tuple[int, str]]

    def trailing_comments(self) -> Iterator[tuple[int, str]]:
        """The comments that follow something on their line, with their offsets."""
        for offset, comment in self.comments:
            if self.shape[max(0, offset - _WIDEST_GAP) : offset].rpartition("\n")[2].strip():
                yield offset, comment


def outline(text: str) -> Outline:
    scanned = _scan(text, _words_and_comments())
    notation = _notation(scanned.shape.lstrip()[:_SAMPLE_LENGTH]) or scanned.notation
    if notation == "lark":
        return scanned._replace(notation=notation)
    if notation != "quoted":
        scanned = _scan(text, _comments(notation))._replace(notation=notation)
    return scanned if notation == "gr" else _joined(scanned)


def _notation(sample: str) -> str | None:
    """The notation that most lines have, unless it is one of those that quotes tell apart."""
    heads = {match.start() for match in pattern("HEAD").finditer(sample)}
    lark, gr = (
        sum(match.start() not in heads for match in pattern(terminal).finditer(sample))
        for terminal in ("LARK_HEAD", "GR_HEAD")
    )
    gr_head, arrow = pattern("GR_HEAD").pattern, pattern("ARROW").pattern
    # A weight or a rule's number before `S -> ...` does not make a .gr line.
    numbered = len(re.findall(rf"{gr_head}[^\S\n]*{arrow}", sample))
    if lark > max(len(heads), gr):
        return "lark"
    if gr - numbered > len(heads) + numbered:
        return "gr"
    weights = len(re.findall(rf"(?m){pattern('SEMICOLON_WEIGHT').pattern}[^\S\n]*$", sample))
    return "semicolon" if 2 * weights > len(heads) else None


@cache
def _words_and_comments() -> re.Pattern[str]:
    word, tight, comment = (pattern(name).pattern for name in ("WORD", "TIGHT_WORD", "COMMENT"))
    primes = rf"(?<=\w)(?!{tight})['’\"”]+"
    return re.compile(
        rf"(?=[{QUOTES}#/\u200b\x1a])"
        rf"(?:(?P<kept>{primes})|(?P<word>{word})|(?P<comment>{comment})|{_INVISIBLE})"
    )


@cache
def _comments(notation: str) -> re.Pattern[str]:
    comments = rf"(?P<comment>{pattern('COMMENT').pattern})|{_INVISIBLE}"
    if notation != "semicolon":
        return re.compile(comments)
    # Before its rule's weight, a # is the treebank's pound sign.
    rule = rf"^(?![^\S\n]*(?:#|//))(?:(?!/\*|{_INVISIBLE}).)*?;[^\S\n]*[0-9.]"
    return re.compile(rf"(?m)(?P<kept>{rule})|{comments}")


def _scan(text: str, scanner: re.Pattern[str]) -> Outline:
    code, shape, comments = StringIO(), StringIO(), []
    done, is_quoted = 0, False
    heads = cache(lambda: {split_head(head)[0] for head in pattern("HEAD").findall(text)})
    for match in scanner.finditer(text):
        if match.lastgroup == "kept":
            continue
        piece, before = match.group(), text[done : match.start()]
        if match.lastgroup == "word":
            filled = piece[0] + "_" * (len(piece) - 2) + piece[-1]
            is_quoted = is_quoted or _is_surely_a_word(match, heads)
        else:
            comments += [(match.start(), piece)] if match.lastgroup else []
            piece = filled = "\n".join(" " * len(line) for line in piece.split("\n"))
        code.write(before + piece)
        shape.write(before + filled)
        done = match.end()
    notation, rest = "quoted" if is_quoted else "bare", text[done:]
    return Outline(notation, code.getvalue() + rest, shape.getvalue() + rest, comments)


def _is_surely_a_word(match: re.Match[str], heads: Callable[[], set[str]]) -> bool:
    """Quotes that are words pair up by chance, in `Poss -> 's | '` and `Text -> " Chars " `."""
    inside, before = match.group()[1:-1], match.string[match.start() - 1 : match.start()]
    opens_at_edge = bool(_BEFORE_A_WORD.match(before))
    if inside.startswith(" ") and inside.endswith(" ") and heads().intersection(inside.split()):
        return False
    return opens_at_edge and bool(inside) and not _SPACED_BAR_OR_ARROW.search(inside)


def _joined(scanned: Outline) -> Outline:
    """The outline with spaces for the line ends that a rule goes on over."""
    scanned = _blanked(scanned, [match.span() for match in _BACKSLASH.finditer(scanned.shape)])
    shape = scanned.shape
    if scanned.notation != "quoted" or ";" not in shape:
        return scanned
    line_ends = []
    # The added head ends the last rule.
    heads = pattern("HEAD").finditer(shape + "\n; ->")
    for head, following in pairwise(heads):
        end = shape.find(";", head.end(), following.start())
        within = re.finditer("\n", shape[head.end() : end]) if end >= 0 else ()
        line_ends += [(head.end() + at.start(), head.end() + at.end()) for at in within]
    return _blanked(scanned, line_ends)


def _blanked(scanned: Outline, spans: list[tuple[int, int]]) -> Outline:
    def blank(text: str) -> str:
        pieces: list[str] = []
        done = 0
        for begin, end in spans:
            pieces += text[done:begin], " " * (end - begin)
            done = end
        return "".join([*pieces, text[done:]])

    return scanned._replace(code=blank(scanned.code), shape=blank(scanned.shape))
