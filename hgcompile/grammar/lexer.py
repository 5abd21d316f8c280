"""Splitting raw text by a Lark grammar's own terminals."""

from dataclasses import dataclass
from typing import Any, Self

from hgcompile.errors import HgcompileError
from hgcompile.grammar.lattice import Lattice


class UnsplittableError(HgcompileError):
    """No terminal matches `piece`, which stands at `offset` in the text."""

    def __init__(self, offset: int, piece: str) -> None:
        super().__init__(offset, piece)
        self.offset = offset
        self.piece = piece

    def __str__(self) -> str:
        return f"no terminal matches {self.piece!r} at column {self.offset + 1}"


@dataclass(frozen=True)
class Lexer:
    def split(self, text: str) -> Lattice:
        raise NotImplementedError

    def word_for(self, category: str, text: str) -> str:
        raise NotImplementedError

    def to_json(self) -> Any:
        raise NotImplementedError

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        raise NotImplementedError
