"""Whether NLTK's own reader makes the same grammar of a text, so that it can be the judge."""

import re
from collections.abc import Iterable
from unicodedata import category

from hgcompile.grammar.reading.builder import TOLERANCE
from hgcompile.grammar.reading.names import shown
from hgcompile.grammar.reading.outline import Outline
from hgcompile.grammar.reading.symbols import Vocabulary

# Beyond ASCII, NLTK's regular expressions and Python's differ on what a letter is.
_LETTER = r"\w/\x80-\U0010ffff"
_LETTER_CATEGORIES = ("L", "M", "Nd", "Nl", "Pc", "Zs")
_JOINERS = "\u200c\u200d"
_NAME = rf"[{_LETTER}][{_LETTER}^<>-]*"
_WORD = r"""'[^'\n]+'|"[^"\n]+\""""
_SYMBOL = re.compile(rf"{_NAME}|{_WORD}")
_NAMES_AND_BARS = rf"[{_LETTER}^<>| \t\f\v-]*"
_RIGHT_SIDE = rf"{_NAMES_AND_BARS}(?:(?:{_WORD}|\[[\d.]+\]){_NAMES_AND_BARS})*"
_LINE = re.compile(rf"{_NAME}\s+->{_RIGHT_SIDE}|%\s*start\s+{_NAME}|")


def reads_alike(
    text: str, outline: Outline, vocabulary: Vocabulary, totals: Iterable[float]
) -> bool:
    """`totals` are the sums of the categories' weights, if the grammar has any."""
    return (
        (outline.notation == "quoted" or (outline.notation == "bare" and not vocabulary.undefined))
        and not any(vocabulary.is_empty(other.items) for other in vocabulary.alternatives())
        and all(_SYMBOL.fullmatch(shown(written)) for written in vocabulary.meanings)
        and all(comment[0] == "#" for _, comment in outline.comments)
        and all(1 - TOLERANCE < total < 1 + TOLERANCE for total in totals)
        and all((other.weight or 0) <= 1 for other in vocabulary.alternatives())
        and not any(other.has_ebnf for other in vocabulary.alternatives())
        and _has_only_nltk_letters(text, outline)
        and _has_only_nltk_lines(text)
    )


def _has_only_nltk_letters(text: str, outline: Outline) -> bool:
    letters = set() if outline.shape.isascii() else set(outline.shape)
    return not re.search("[\u200b\x1c-\x1f]", text) and all(
        letter.isascii() or letter in _JOINERS or category(letter).startswith(_LETTER_CATEGORIES)
        for letter in letters
    )


def _has_only_nltk_lines(text: str) -> bool:
    unfinished: list[str] = []
    for line in map(str.strip, text.split("\n")):
        if line.startswith("#") and not unfinished:
            continue
        if line.endswith("\\"):
            unfinished.append(line[:-1])
            continue
        if unfinished:
            line, unfinished = " ".join([*unfinished, line]), []
            if line.startswith(" ") or (line.startswith("%") and line.endswith(" ")):
                return False
        if not _LINE.fullmatch(line):
            return False
    # NLTK drops a last rule that a backslash leaves open.
    return not unfinished
