"""Whether NLTK's own reader makes the same grammar of a text, so that it can be the judge."""

import re
from collections.abc import Iterable

from hgcompile.grammar.reading.builder import TOLERANCE
from hgcompile.grammar.reading.names import shown
from hgcompile.grammar.reading.outline import Outline
from hgcompile.grammar.reading.symbols import Vocabulary

_NAME = r"[\w/][\w/^<>-]*"
_WORD = r"""'[^'\n]+'|"[^"\n]+\""""
_SYMBOL = re.compile(rf"{_NAME}|{_WORD}")
_NAMES_AND_BARS = r"[\w/^<>|\s-]*"
_RIGHT_SIDE = rf"{_NAMES_AND_BARS}(?:(?:{_WORD}|\[[\d.]+\]){_NAMES_AND_BARS})*"
_LINE = re.compile(rf"{_NAME}\s+->(?!\s*-*>){_RIGHT_SIDE}|%\s*start\s+{_NAME}|")


def reads_alike(
    text: str, outline: Outline, vocabulary: Vocabulary, totals: Iterable[float]
) -> bool:
    """`totals` are the sums of the categories' weights, if the grammar has any."""
    return (
        (outline.notation == "quoted" or (outline.notation == "bare" and not vocabulary.undefined))
        and not vocabulary.empty_names
        and all(_SYMBOL.fullmatch(shown(written)) for written in vocabulary.meanings)
        and all(comment[0] == "#" for _, comment in outline.comments)
        and all(1 - TOLERANCE < total < 1 + TOLERANCE for total in totals)
        and all((other.weight or 0) <= 1 for other in vocabulary.alternatives())
        and not any(other.has_ebnf for other in vocabulary.alternatives())
        and _has_only_nltk_lines(text)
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
