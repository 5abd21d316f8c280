"""The surface of a Lark grammar. Its words are the names of terminals, and its leaves are text."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any, cast

from hgcompile.errors import HgcompileError, option
from hgcompile.grammar.model import Rule
from hgcompile.surfaces.lark.lexer import Lexer
from hgcompile.surfaces.plain import Surface, cannot_hold
from hgcompile.text.lattice import Lattice, within_limit
from hgcompile.text.vocabulary import Matched


class LarkSurface(Surface):
    """Unlike the other surfaces, it does not compose accents, since lark does not."""

    takes_raw_text = True

    @property
    def lexer(self) -> Lexer:
        return cast(Lexer, self.grammar.surface_data)

    def split(self, sentence: str | Sequence[str]) -> Lattice:
        if isinstance(sentence, str):
            return within_limit(self.lexer.split(sentence))
        return within_limit(Lattice.of_words(list(map(str, sentence))))

    def matched(self, sentence: str | Sequence[str], loose: bool = False) -> Matched:
        if loose:
            raise HgcompileError(
                f"{option('loose', True)} is for words; a Lark grammar's terminals split its text"
            )
        if not isinstance(sentence, str):
            return Matched.as_it_is(self.split(sentence))
        lattice, offsets = self.lexer.located(sentence)
        begins = [piece.start() for piece in re.finditer(r"\S+", sentence)]
        regions = [max(1, bisect_right(begins, offset)) for offset in offsets]
        return Matched(within_limit(lattice), [], sentence.split(), regions)

    def continued(self, earlier: Sequence[str], text: str, loose: bool) -> tuple[Lattice, int]:
        return self.matched([text] if text in self.vocabulary else text, loose).lattice, 0

    def label_for(self, label: str) -> str:
        return label

    def word_for(self, leaf: str, parent: str | None) -> str:
        return leaf if parent is None else self.lexer.word_for(parent, leaf)

    def text(self) -> str:
        raise cannot_hold("a Lark grammar's terminals")

    def to_json(self) -> dict[str, Any]:
        return {"lexer": self.lexer.to_json()}

    @staticmethod
    def data_from_json(tables: Mapping[str, Any], rules: Sequence[Rule]) -> Lexer:
        return Lexer.from_json(tables["lexer"])
