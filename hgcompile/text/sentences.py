"""Sentence files: one sentence a line, optionally led by what to expect of it."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hgcompile.errors import LimitError
from hgcompile.support import limits
from hgcompile.text.decoding import composed
from hgcompile.text.lattice import Lattice
from hgcompile.text.lexer import Lexer

_EXPECTATION = re.compile(r"\s*([0-9]{1,4000}|infinite|[Tt]rue|[Ff]alse)\s+:(?:\s|$)")


class Sentence(NamedTuple):
    """A line's text, with the parse count or the verdict that the line expects, if any."""

    text: str
    line: int = 0
    parses: int | float | None = None
    grammatical: bool | None = None

    def contradicts(self, grammatical: bool, count: int | float | None) -> bool:
        if self.parses is not None and count is not None:
            return self.parses != count
        return self.grammatical not in (None, grammatical)


def read_sentences(lines: Iterable[str]) -> Iterator[Sentence]:
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        match = _EXPECTATION.match(line)
        if match is None:
            yield Sentence(line, number)
        elif match[1].lower() in ("true", "false"):
            yield Sentence(line[match.end() :], number, None, match[1].lower() == "true")
        else:
            count = math.inf if match[1] == "infinite" else int(match[1])
            yield Sentence(line[match.end() :], number, count, count > 0)


def to_lattice(sentence: str | Sequence[str], lexer: Lexer | None) -> Lattice:
    """Split text at spaces, or by a Lark grammar's terminals. A list of words stays as it is."""
    if isinstance(sentence, str) and lexer:
        lattice = lexer.split(sentence)
    else:
        words = sentence.split() if isinstance(sentence, str) else sentence
        lattice = Lattice.of_words([str(word) if lexer else composed(str(word)) for word in words])
    if lattice.length > limits.SENTENCE_WORDS:
        raise LimitError(
            f"this sentence has {lattice.length:,} words; the limit is {limits.SENTENCE_WORDS:,}"
        )
    return lattice
