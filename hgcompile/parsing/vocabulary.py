"""Words that a grammar lacks, and what may have been meant."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property

from hgcompile.harmony.violations import Violation
from hgcompile.text.lattice import Lattice

MAX_HINTS = 3
# Each search reads the whole vocabulary, and a sentence with more is in another language.
MAX_SEARCHES = 10
_LONGEST_QUOTE = 80


def quoted(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…")


class Vocabulary:
    def __init__(self, words: Collection[str]) -> None:
        self._words = words

    def unknown_words(self, lattice: Lattice) -> list[str]:
        """The words that the grammar lacks, each once; none if some path avoids them all."""
        reached, unknown = {0}, []
        for token in sorted(lattice.tokens):
            if token.word not in self._words:
                unknown.append(token.text)
            elif token.begin in reached:
                reached.add(token.end)
        return [] if lattice.length in reached else list(dict.fromkeys(unknown))

    def near_spellings(self, words: Iterable[str]) -> dict[str, list[str]]:
        return {w: self._near(w) if n < MAX_SEARCHES else [] for n, w in enumerate(words)}

    def _near(self, word: str) -> list[str]:
        matches = get_close_matches(word.casefold(), self._by_folded, MAX_HINTS, cutoff=0.65)
        return [known for match in matches for known in self._by_folded[match]][:MAX_HINTS]

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        table = defaultdict(list)
        for word in self._words:
            table[word.casefold()].append(word)
        return dict(table)


def unknown_word(text: str, place: int, hints: Sequence[str]) -> Violation:
    """Nothing needs the unknown filler, so such a word is always a stray."""
    hint = f"; did you mean {' or '.join(map(quoted, hints))}?" if hints else ""
    message = f"unknown word {quoted(text)} at word {place + 1}{hint}"
    return Violation(message, 1, span=(place, place + 1))
