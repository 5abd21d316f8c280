"""Step 1: a text's notation, its comments, and the lines and names that belong together.

Every pass keeps the text's length, so an offset is the same in each version of it.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from io import StringIO
from itertools import pairwise
from typing import NamedTuple

from hgcompile.reading.request import FEATURES, Finding, Request
from hgcompile.reading.spelling import QUOTES, hidden, pattern, split_head

# Enough lines to tell the notation by.
_SAMPLE_LENGTH = 100_000
# Between a rule and its comment.
_MAX_GAP = 200
# The zero-width space, which Python does not count as a space, and DOS's end of file.
_INVISIBLE = "[\u200b\x1a]"
_BACKSLASH = re.compile(r"\\[^\S\n]*(?:\n|\Z)")
_LINE_END = re.compile("\n")
_BEFORE_A_WORD = re.compile(r"[\s|(\[{>=→]")
_SPACED_BAR_OR_ARROW = re.compile(r"\s\||\|\s|\s(?:[-=]+>|→|::=)\s")
_MAYBE_ODD_HEAD = re.compile(r"\n[^\S\n]*+\w*+[^\s\w]")

_FEATURE_ON_THE_LEFT = (
    r"(?m)^[^\S\n]*+[^\s\[|]++(?<=\w)(?P<at>\[)(?![\d.]+\])[^\n\]]*\]\S*[^\S\n]*-+>"
)
_FEATURE = (
    r"(?P<at>\[(?:[^\S\n]*[^\W\d]\w*[^\S\n]*=(?![^\S\n]*0?\.\d)(?=[^\S\n]*[\w?<\['\"(+-])"
    r"|(?<=\w\[)(?:[+-]\w+[\],]|\?\w))|/\?\w)"
)
# The formats that are refused: the notations that each passes for, its signature, and the message.
_REFUSED = [
    (("quoted", "bare"), _FEATURE_ON_THE_LEFT, FEATURES),
    (("quoted",), _FEATURE, FEATURES),
    # Without quotes, brackets are words, so there a feature must cling to a name.
    (("bare",), rf"(?<=[^\W_]){_FEATURE}", FEATURES),
]


class Outline(NamedTuple):
    """`code` is the text with comments blanked; `shape` also has its quoted words filled in."""

    notation: str
    code: str
    shape: str
    comments: list[Finding]

    def trailing_comments(self) -> Iterator[Finding]:
        """The comments that follow something on their line, with their offsets."""
        for offset, comment in self.comments:
            if self.shape[max(0, offset - _MAX_GAP) : offset].rpartition("\n")[2].strip():
                yield offset, comment


def recognise(request: Request) -> Outline:
    outline = _scan(request.text, _words_and_comments())
    notation = _notation(outline.shape.lstrip()[:_SAMPLE_LENGTH]) or outline.notation
    if notation not in ("quoted", "lark"):
        outline = _scan(request.text, _comments(notation))
    outline = outline._replace(notation=notation)
    if notation not in ("gr", "lark"):
        outline = _joined(outline)
    request.refuse(sorted(_refused_formats(outline))[:1])
    return _with_names_hidden(outline) if notation in ("quoted", "bare") else outline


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


def _refused_formats(outline: Outline) -> Iterator[Finding]:
    for notations, signature, message in _REFUSED:
        if outline.notation in notations and (match := re.search(signature, outline.shape)):
            yield match.start("at"), message


def _words_and_comments() -> str:
    word, tight, comment = (pattern(name).pattern for name in ("WORD", "TIGHT_WORD", "COMMENT"))
    primes = rf"(?<=\w)(?!{tight})['’\"”]+"
    return (
        rf"(?=[{QUOTES}#/\u200b\x1a])"
        rf"(?:(?P<kept>{primes})|(?P<word>{word})|(?P<comment>{comment})|{_INVISIBLE})"
    )


def _comments(notation: str) -> str:
    comments = rf"(?P<comment>{pattern('COMMENT').pattern})|{_INVISIBLE}"
    # Before its rule's weight, a # is the treebank's pound sign.
    rule = rf"^(?![^\S\n]*(?:#|//))(?:(?!/\*|{_INVISIBLE}).)*?;[^\S\n]*[0-9.]"
    return rf"(?m)(?P<kept>{rule})|{comments}" if notation == "semicolon" else comments


def _scan(text: str, scanner: str) -> Outline:
    """Blank what the scanner finds, except that a `word` is filled in and what is `kept` stays."""
    blanks, words, comments, is_quoted = [], [], [], False
    heads = cache(lambda: {split_head(head)[0] for head in pattern("HEAD").findall(text)})
    for match in re.finditer(scanner, text):
        offset, piece = match.start(), match.group()
        if match.lastgroup == "word":
            words.append((offset + 1, "_" * (len(piece) - 2)))
            is_quoted = is_quoted or _is_surely_a_word(match, heads)
        elif match.lastgroup != "kept":
            blanks.append((offset, "\n".join(" " * len(line) for line in piece.split("\n"))))
            comments += [(offset, piece)] if match.lastgroup else []
    code = _patched(text, blanks)
    return Outline("quoted" if is_quoted else "bare", code, _patched(code, words), comments)


def _is_surely_a_word(match: re.Match[str], heads: Callable[[], set[str]]) -> bool:
    """Quotes that are words pair up by chance, in `Poss -> 's | '` and `Text -> " Chars " `."""
    inside, before = match.group()[1:-1], match.string[match.start() - 1 : match.start()]
    opens_at_edge = bool(_BEFORE_A_WORD.match(before))
    if inside.startswith(" ") and inside.endswith(" ") and heads().intersection(inside.split()):
        return False
    return opens_at_edge and bool(inside) and not _SPACED_BAR_OR_ARROW.search(inside)


def _joined(outline: Outline) -> Outline:
    """The outline with spaces for the line ends that a rule goes on over."""
    spaces = [(match.start(), " " * len(match[0])) for match in _BACKSLASH.finditer(outline.shape)]
    code, shape = _patched(outline.code, spaces), _patched(outline.shape, spaces)
    spaces = []
    if outline.notation == "quoted" and ";" in shape:
        # The added head ends the last rule.
        for head, following in pairwise(pattern("HEAD").finditer(shape + "\n; ->")):
            end = shape.find(";", head.end(), following.start())
            spaces += [(at.start(), " ") for at in _LINE_END.finditer(shape, head.end(), end)]
    return outline._replace(code=_patched(code, spaces), shape=_patched(shape, spaces))


def _patched(text: str, patches: list[tuple[int, str]]) -> str:
    """The text with each patch written over it at its offset."""
    if not patches:
        return text
    patched = StringIO(text)
    for offset, patch in patches:
        patched.seek(offset)
        patched.write(patch)
    return patched.getvalue()


def _with_names_hidden(outline: Outline) -> Outline:
    """Whatever stands on the left of a rule is one name wherever it stands, operators and all."""
    symbol = pattern(f"{outline.notation.upper()}_SYMBOL")
    starts = [0, *(line.start() for line in _MAYBE_ODD_HEAD.finditer(outline.shape))]
    matches = (pattern("HEAD").match(outline.shape, start) for start in starts)
    odd = {
        head
        for head in {split_head(match.group())[0] for match in matches if match}
        if head in ("''", '""') or (head[0] not in QUOTES and symbol.findall(head) != [head])
    }
    around = re.compile(rf"({pattern('ARROW').pattern}|{pattern('WEIGHT').pattern}|;$|\|)")

    def hide(chunk: re.Match[str]) -> str:
        pieces = [chunk.group()] if chunk.group() in odd else around.split(chunk.group())
        return "".join(hidden(piece) if piece in odd else piece for piece in pieces)

    return outline._replace(code=re.sub(r"\S+", hide, outline.code)) if odd else outline
