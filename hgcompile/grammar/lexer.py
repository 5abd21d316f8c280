"""Splitting raw text by a Lark grammar's own terminals."""

from dataclasses import dataclass
from typing import Any, Self

from hgcompile.grammar.lattice import Lattice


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
