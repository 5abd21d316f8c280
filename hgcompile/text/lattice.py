"""A sentence as words on spans, which is how the parsers take it."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple, Self


class Token(NamedTuple):
    """The grammar's `word` from point `begin` to the later point `end`, written as `text`."""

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
