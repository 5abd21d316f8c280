"""Classes for unknown words, by shape and ending. `<unk:Aa:ing>` holds Harding and Beijing."""

import re
from collections.abc import Collection

from hgcompile.text.lattice import Lattice

_CLASS = re.compile(r"<unk(?::([^:]+)(?::(.+))?)?>")
SHORTEST_STEM = 2
# Treebanks cannot write a bracket as a word, so they use these names.
_BRACKETS = {"(": "-LRB-", ")": "-RRB-", "[": "-LSB-", "]": "-RSB-", "{": "-LCB-", "}": "-RCB-"}


def class_name(*parts: str) -> str:
    return f"<{':'.join(['unk', *parts])}>"


def is_class(word: str) -> bool:
    return bool(_CLASS.fullmatch(word))


def shape_of(word: str, is_first: bool) -> str:
    """Return a word's shape, which is part of its class's name.

    That is `a`, `Aa` or `AA` by its capitals, or `^Aa` at the start of a sentence. Then comes `0`
    if it has a digit, and `-` if it has a hyphen. Without letters, it is `0` or `.` alone.
    """
    has_letters, has_digits = any(map(str.isalpha, word)), any(map(str.isdigit, word))
    if not has_letters:
        return "0" if has_digits else "."
    if word.isupper():
        case = "AA"
    elif word[0].isupper():
        case = "^Aa" if is_first else "Aa"
    else:
        case = "a"
    return case + ("0" if has_digits else "") + ("-" if "-" in word else "")


def endings_of(word: str, longest: int) -> list[str]:
    """List the endings of a word that consist of letters, longest first."""
    lengths = range(min(longest, len(word) - SHORTEST_STEM), 0, -1)
    return list(filter(str.isalpha, (word[-length:].lower() for length in lengths)))


class WordClasses:
    """Maps each word that a grammar lacks to the narrowest of its classes that fits."""

    def __init__(self, words: Collection[str]) -> None:
        self._words = words
        self.endings = {match[2] for match in map(_CLASS.fullmatch, words) if match and match[2]}
        self._longest_ending = max(map(len, self.endings), default=0)

    def applied_to(self, lattice: Lattice) -> Lattice:
        tokens = (t._replace(word=self.word_for(t.word, t.begin == 0)) for t in lattice.tokens)
        return lattice._replace(tokens=tuple(tokens))

    def word_for(self, text: str, is_first: bool) -> str:
        if text in self._words:
            return text
        if text in _BRACKETS and _BRACKETS[text] in self._words:
            return _BRACKETS[text]
        if is_first and text.lower() in self._words:
            return text.lower()
        return self.class_of(text, is_first) or text

    def class_of(self, text: str, is_first: bool) -> str | None:
        endings = endings_of(text, self._longest_ending)
        return self.narrowest(shape_of(text, is_first), endings[0] if endings else "")

    def narrowest(self, shape: str, ending: str) -> str | None:
        """Find the class of this shape that has the most of this ending."""
        for at in range(len(ending)):
            if (name := f"<unk:{shape}:{ending[at:]}>") in self._words:
                return name
        return next(filter(self._words.__contains__, [class_name(shape), class_name()]), None)

    def known_spellings(self, words: Collection[str], is_first: bool) -> list[str]:
        """List the usual ways to write these words that are taken as them."""
        found = [*words, *(sign for sign, name in _BRACKETS.items() if name in self._words)]
        if is_first:
            found += [w.capitalize() for w in words if w.capitalize().lower() == w]
            # A longer word is too improbable in capitals to matter.
            found += [w.upper() for w in words if len(w) <= 4 and w.upper().lower() == w]
        return list(dict.fromkeys(found))
