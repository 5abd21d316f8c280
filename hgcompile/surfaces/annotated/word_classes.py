"""Classes for unknown words, by shape and ending. `<unk:Aa:ing>` holds Harding and Beijing."""

import re
from collections.abc import Collection, Sequence

from hgcompile.text.lattice import Lattice

_CLASS = re.compile(r"<unk(?::([^:]+)(?::(.+))?)?>")
_INITIALS = re.compile(r"\.[^\W\d]*\.$")
_SHORTEST_STEM, _LONGEST_PARTED = 2, 200
# Treebanks always split these signs off a word. A full stop or an apostrophe may belong to one.
_OPENING, _CLOSING = '¿¡«“"([', ',;:!?…»”")]'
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
    lengths = range(min(longest, len(word) - _SHORTEST_STEM), 0, -1)
    return list(filter(str.isalpha, (word[-length:].lower() for length in lengths)))


class WordClasses:
    """Maps each word that a grammar lacks to the narrowest of its classes that fits."""

    def __init__(self, words: Collection[str]) -> None:
        self._words = words
        endings = (match[2] or "" for match in map(_CLASS.fullmatch, words) if match)
        self._longest_ending = max(map(len, endings), default=0)

    def parted(self, typed: Sequence[str]) -> list[str]:
        """Split punctuation off typed words. Otherwise "fell," would count as an unknown word."""
        last = len(typed) - 1
        return [piece for at, word in enumerate(typed) for piece in self._pieces(word, at == last)]

    def _pieces(self, word: str, is_last: bool) -> list[str]:
        begin, end = 0, len(word)
        while end - begin > 1 and not self._stays_whole(rest := word[begin:end]):
            # A full stop on the last word ends the sentence, unless it has others, as in "S.p.A."
            ends_sentence = is_last and rest[-1] == "." and not _INITIALS.search(rest)
            if rest[-1] in _CLOSING or (ends_sentence and "." in self._words):
                end -= 1
            elif rest[0] in _OPENING:
                begin += 1
            else:
                break
        return [*word[:begin], word[begin:end], *word[end:]]

    def _stays_whole(self, text: str) -> bool:
        return text in self._words or len(text) > _LONGEST_PARTED or not any(map(str.isalnum, text))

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
        shape = shape_of(text, is_first)
        names = [class_name(shape, ending) for ending in endings_of(text, self._longest_ending)]
        return next(
            filter(self._words.__contains__, [*names, class_name(shape), class_name()]), None
        )
