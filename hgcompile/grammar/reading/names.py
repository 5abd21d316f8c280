"""Names that hold operators, as `S+VP`, `ADVP|PRT` and `''` do in treebanks.

Whatever stands on the left of a rule is one name wherever it stands. Its punctuation is hidden
from the parser behind surrogates, which no text holds, and put back in the label.
"""

import re
import string

from hgcompile.grammar.reading.outline import QUOTES, Outline
from hgcompile.grammar.reading.syntax import pattern, split_head

_PUNCTUATION = string.punctuation + "‘’‚“”„«»"
_HIDE = {ord(letter): 0xD800 + number for number, letter in enumerate(_PUNCTUATION)}
_SHOW = {hidden: letter for letter, hidden in _HIDE.items()}
_MAYBE_ODD = re.compile(r"\n[^\S\n]*+\w*+[^\s\w]")
_CHUNK = re.compile(r"\S+")


def with_names_hidden(outline: Outline) -> str:
    """The outline's code, ready for the parser."""
    odd = _odd_names(outline)
    if not odd:
        return outline.code
    around = re.compile(rf"({pattern('ARROW').pattern}|{pattern('WEIGHT').pattern}|;$|\|)")

    def hide(chunk: re.Match[str]) -> str:
        pieces = [chunk.group()] if chunk.group() in odd else around.split(chunk.group())
        return "".join(piece.translate(_HIDE) if piece in odd else piece for piece in pieces)

    return _CHUNK.sub(hide, outline.code)


def shown(written: str) -> str:
    return written if written.isascii() else written.translate(_SHOW)


def is_angled(written: str) -> bool:
    return written[0] == "<" and written[-1] == ">" and bool(written[1:-1].strip())


def label(written: str) -> str:
    """The name of the category that is written so."""
    name = shown(written)
    if is_angled(name) and not {"<", ">"} & set(name[1:-1]):
        return " ".join(name[1:-1].split())
    return name


def _odd_names(outline: Outline) -> set[str]:
    if outline.notation not in ("quoted", "bare"):
        return set()
    symbol = pattern(f"{outline.notation.upper()}_SYMBOL")
    starts = [0, *(line.start() for line in _MAYBE_ODD.finditer(outline.shape))]
    matches = (pattern("HEAD").match(outline.shape, start) for start in starts)
    heads = {split_head(match.group())[0] for match in matches if match}
    return {
        head
        for head in heads
        if head in ("''", '""') or (head[0] not in QUOTES and symbol.findall(head) != [head])
    }
