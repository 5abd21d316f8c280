"""Looks up a sentence's words in a grammar: unknown words, spelling hints and loose matching."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

from hgcompile.errors import option
from hgcompile.text.decoding import composed
from hgcompile.text.lattice import Lattice, Token, within_limit

MAX_HINTS = 3
# Only so many unknown words get hints. Each search reads the whole vocabulary, and a sentence with
# more of them is probably in another language.
MAX_SEARCHES = 10
_LONGEST_QUOTE = 80
# Loose matching ignores these if the grammar lacks them. Signs such as - and % carry meaning.
_PUNCTUATION = frozenset(".,;:!?…\"'“”„‘’«»¿¡()[]—–。、，！？；：「」")
_MAX_PIECES_A_WORD = 12


class Matched(NamedTuple):
    """A sentence in the grammar's own spellings, and the punctuation that was `ignored`.

    Its `pieces` are what stood between the spaces. The token that begins at point n came from the
    piece whose number, from 1, is `regions[n]`.
    """

    lattice: Lattice
    ignored: list[str]
    pieces: Sequence[str]
    regions: Sequence[int]

    @classmethod
    def as_it_is(cls, lattice: Lattice) -> Self:
        """Take a lattice whose tokens are the pieces."""
        return cls(lattice, [], lattice.texts, range(1, lattice.length + 1))


def quoted(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…")


def unknown_word(text: str, place: int, hints: Sequence[str], matches_loosely: bool) -> str:
    message = f"unknown word {quoted(text)} at word {place + 1}"
    message += f", which {option('loose', True)} would accept" if matches_loosely else ""
    return message + (f"; did you mean {' or '.join(map(quoted, hints))}?" if hints else "")


class Vocabulary:
    def __init__(self, words: Collection[str]) -> None:
        self._words = words

    def __contains__(self, word: str) -> bool:
        return word in self._words

    def unknown_words(self, lattice: Lattice) -> list[str]:
        """List the distinct words that the grammar lacks; none if some path avoids them all."""
        reached, unknown = {0}, []
        for token in sorted(lattice.tokens):
            if token.word not in self._words:
                unknown.append(token.text)
            elif token.begin in reached:
                reached.add(token.end)
        return [] if lattice.length in reached else list(dict.fromkeys(unknown))

    def near_spellings(self, words: Iterable[str]) -> dict[str, list[str]]:
        return {w: self._spelling_hints(w) if n < MAX_SEARCHES else [] for n, w in enumerate(words)}

    def loosely(self, pieces: Sequence[str]) -> Matched:
        """Split punctuation off the words, and match the parts in any letter case."""
        numbered = enumerate(map(self._split_at_signs, pieces), 1)
        return self.in_any_case(pieces, [(n, part) for n, parts in numbered for part in parts])

    def matches_loosely(self, word: str) -> bool:
        return not self.unknown_words(self.loosely([word]).lattice)

    def in_any_case(self, pieces: Sequence[str], parts: Sequence[tuple[int, str]]) -> Matched:
        """Match the parts of some pieces, each of which comes with its piece's number."""
        lacking = {sign for sign in _PUNCTUATION if _folded(sign) not in self._by_folded}
        kept = [(region, part) for region, part in parts if part not in lacking]
        tokens = (
            Token(at, at + 1, spelling, spelling)
            for at, (_, part) in enumerate(kept)
            for spelling in self._by_folded.get(_folded(part), [part])
        )
        lattice = within_limit(Lattice(len(kept), tuple(tokens)))
        ignored = [part for _, part in parts if part in lacking]
        return Matched(lattice, ignored, pieces, [region for region, _ in kept])

    def _split_at_signs(self, word: str) -> Iterator[str]:
        """Split a word at its punctuation, but keep whole any piece that is a word, such as U.S.

        The longest such piece is taken first, from the left.
        """
        pieces = []
        for is_sign, run in groupby(word, lambda letter: unicodedata.category(letter)[0] in "PS"):
            text = "".join(run)
            pieces += list(text) if is_sign else [text]
        at = 0
        while at < len(pieces):
            ends = range(min(len(pieces), at + _MAX_PIECES_A_WORD), at, -1)
            end = next(
                (e for e in ends if _folded("".join(pieces[at:e])) in self._by_folded), at + 1
            )
            yield "".join(pieces[at:end])
            at = end

    def _spelling_hints(self, word: str) -> list[str]:
        matches = get_close_matches(_folded(word), self._by_folded, MAX_HINTS, cutoff=0.65)
        return [known for match in matches for known in self._by_folded[match]][:MAX_HINTS]

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        table = defaultdict(list)
        for word in self._words:
            table[_folded(word)].append(word)
        return dict(table)


def _folded(word: str) -> str:
    return composed(word.casefold()).replace("’", "'")
