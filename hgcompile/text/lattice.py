"""A word lattice, which is the form in which the parsers take a sentence."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple, Self

from hgcompile.errors import BadLineError, LimitError
from hgcompile.support import limits


class Token(NamedTuple):
    """A `word` of the grammar that spans the points `begin` to `end`. The user wrote `text`."""

    begin: int
    end: int
    word: str
    text: str


class Lattice(NamedTuple):
    """Each path of tokens from point 0 to point `length` is one way to split the sentence."""

    length: int
    tokens: tuple[Token, ...]

    @classmethod
    def of_words(cls, words: Sequence[str]) -> Self:
        return cls(len(words), tuple(map(Token, count(), count(1), words, words)))

    @property
    def texts(self) -> list[str]:
        return [token.text for token in self.tokens]


def within_limit(lattice: Lattice) -> Lattice:
    if lattice.length > limits.SENTENCE_WORDS:
        raise LimitError(
            f"this sentence has {lattice.length:,} words; the limit is {limits.SENTENCE_WORDS:,}"
        )
    return lattice


class UnsplittableError(BadLineError):
    """No terminal matches `piece`, which stands at `offset` in the text."""

    def __init__(self, offset: int, piece: str) -> None:
        super().__init__(offset, piece)
        self.offset = offset
        self.piece = piece

    def __str__(self) -> str:
        return f"no terminal matches {self.piece!r} at column {self.offset + 1}"
