"""Decides whether NLTK's reader makes the same grammar of a text, and so can check our reader."""

import re
from unicodedata import category

from hgcompile.reading.build import divisor
from hgcompile.reading.draft import Draft
from hgcompile.reading.faults import TOLERANCE
from hgcompile.reading.spelling import shown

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


def nltk_reads_alike(draft: Draft) -> bool:
    """Tell whether NLTK would read this text as we do.

    The judge scales down a sum over 1, as the build does, but it does not know of `normalize`.
    """
    text, outline = draft.request.text, draft.outline
    letters = () if outline.shape.isascii() else set(shown(outline.shape))
    return (
        (draft.notation == "quoted" or (draft.notation == "bare" and not draft.undefined))
        and not draft.has_ebnf
        and not any(draft.is_empty(each.items) for each in draft.alternatives)
        and all(_SYMBOL.fullmatch(shown(written)) for written in draft.meanings)
        and all(comment[0] == "#" for _, comment in outline.comments)
        and all(1 - TOLERANCE < total < 1 + TOLERANCE for total in draft.totals.values())
        and all(divisor(total, draft.normalize) >= 1 for total in draft.totals.values())
        and all((each.weight or 0) <= 1 for each in draft.alternatives)
        and not re.search("[\u200b\x1c-\x1f]", text)
        and all(map(_is_nltk_letter, letters))
        and _has_only_nltk_lines(text)
    )


def _is_nltk_letter(letter: str) -> bool:
    return letter.isascii() or letter in _JOINERS or category(letter).startswith(_LETTER_CATEGORIES)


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
