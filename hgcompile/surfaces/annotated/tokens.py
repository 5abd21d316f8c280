"""Turns typed text into a treebank's tokens, by what its vocabulary has and not by language.

A *piece* is what stands between two spaces. `"Don't!"` is one piece, and five tokens of the Penn
Treebank: two backquotes, `Do`, `n't`, `!` and two apostrophes.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence

_LONGEST_PARTED = 200
_INITIALS = re.compile(r"\.[^\W\d]*$")
# Each list has the ways to write one sign. A typed one becomes the first that the treebank has.
_OPENING_DOUBLE, _CLOSING_DOUBLE = ["``", "“", "«", "„", '"'], ["''", "”", "»", '"']
_OPENING_SINGLE, _CLOSING_SINGLE = ["`", "‘", "‹", "‚", "'"], ["'", "’", "›"]
_DASHES, _ELLIPSES = ["--", "—", "–", "―", "-"], ["...", "…"]
_DOUBLE = {*_OPENING_DOUBLE, *_CLOSING_DOUBLE}
_QUOTES = {*_DOUBLE, *_OPENING_SINGLE, *_CLOSING_SINGLE}
_CLOSERS = "".join(sorted(_QUOTES)) + ")]}"
# These signs are never part of a word. The others may stand within one, as in 3:15 and o'clock.
_APART, _AT_THE_EDGE = '"“”„«»‹›()[]{};!?¿¡…—–―', ".,:'`‘’‚"


class Tokenizer:
    def __init__(self, words: Collection[str]) -> None:
        self._words = words
        self._apostrophe = max("'’", key=lambda sign: sum(sign in word for word in words))
        signs = [word for word in words if len(word) == 1 and word != "-" and _is_sign(word)]
        currencies = [sign for sign in signs if unicodedata.category(sign) == "Sc"]
        apart = re.escape(_APART + "".join(currencies))
        edge = re.escape(_AT_THE_EDGE + "".join(signs))
        run = f"(?:(?!--)[^{apart}{edge}])+"
        joint = rf"(?![{apart}]|,\D)[{edge}]"
        self._parts = re.compile(rf"\.\.+|--+|``|''|(?:\.(?=\d))?{run}(?:{joint}{run})*|.", re.S)

    def tokens(self, pieces: Sequence[str]) -> Iterator[tuple[int, str]]:
        """Yield each token with the number of its piece, from 1."""
        last = max((at for at, piece in enumerate(pieces) if piece.strip(_CLOSERS)), default=0)
        is_open, previous = {True: False, False: False}, ":"
        for at, piece in enumerate(pieces):
            following = "".join(pieces[at + 1 : at + 2])
            is_last = at == last or (piece.islower() and following[:1].isupper())
            parts, starts_speech = self._parted(piece, is_last), False
            for place, part in enumerate(parts):
                if part in _QUOTES:
                    opens = _opens(parts, place, is_open[part in _DOUBLE])
                    is_open[part in _DOUBLE] = opens
                    starts_speech = opens and (starts_speech or previous in ",:.!?")
                    previous = self._quote(part, opens and len(parts) > 1, opens)
                else:
                    # Speech starts with a capital, as a sentence does.
                    lowered = [part.lower()] if starts_speech else []
                    previous = self._first_known(part, *_other_spellings(part), *lowered)
                    starts_speech = False
                yield at + 1, previous

    def _parted(self, piece: str, is_last: bool) -> list[str]:
        if piece in self._words and not (is_last and piece.endswith(".")):
            return [piece]
        if len(piece) > _LONGEST_PARTED or (_is_sign(piece) and _QUOTES.isdisjoint(piece)):
            return [piece]
        found = self._parts.findall(re.sub("['’ʼ]", self._apostrophe, piece))
        parts = found[:1]
        for at, part in enumerate(found[1:], 2):
            if part == "." and not _is_sign(parts[-1]):
                rest = "".join(found[at:])
                may_end = not rest.strip(_CLOSERS) and (is_last or bool(rest))
                joins = not self._is_full_stop(parts[-1], may_end)
            else:
                # A sign may be part of a word, as in US$ and '82.
                joins = parts[-1] + part in self._words and not _is_sign(parts[-1] + part)
            parts[-1:] = [parts[-1] + part] if joins else [parts[-1], part]
        return [token for part in parts for token in self._without_clitics(part)]

    def _is_full_stop(self, stem: str, may_end: bool) -> bool:
        """Tell whether the dot after a word is a token, and does not mark an abbreviation."""
        if "." not in self._words or _INITIALS.search(stem):
            return False
        if f"{stem}." in self._words:
            return may_end and stem in self._words
        return may_end or (len(stem) > 1 and stem in self._words)

    def _without_clitics(self, word: str) -> list[str]:
        """Split off the treebank's words that have an apostrophe, such as n't, 's and l'."""
        if self._apostrophe not in word or self._in_any_case(word) in self._words:
            return [word]
        for at in range(1, len(word)):
            head, tail = word[:at], word[at:]
            if head.endswith(self._apostrophe) and self._in_any_case(head) in self._words:
                return [self._in_any_case(head), *self._without_clitics(tail)]
            if self._apostrophe in tail[:2] and self._in_any_case(tail) in self._words:
                return [*self._without_clitics(head), self._in_any_case(tail)]
        return [word]

    def _in_any_case(self, word: str) -> str:
        return self._first_known(word, word.lower())

    def _quote(self, typed: str, leads_a_word: bool, opens: bool) -> str:
        double, single = (
            (_OPENING_DOUBLE, _OPENING_SINGLE) if opens else (_CLOSING_DOUBLE, _CLOSING_SINGLE)
        )
        # A treebank may have the apostrophe, and still open its quotations with another sign.
        if typed in self._words and not (leads_a_word and typed == self._apostrophe):
            return typed
        choices = double + single if typed in _DOUBLE else single + double
        return next(filter(self._words.__contains__, choices), typed)

    def _first_known(self, *spellings: str) -> str:
        return next(filter(self._words.__contains__, spellings), spellings[0])


def _is_sign(text: str) -> bool:
    return not any(map(str.isalnum, text))


def _opens(parts: list[str], place: int, is_open: bool) -> bool:
    """Tell whether a quote opens: by the side that its word is on, or else by its shape."""
    if _is_sign("".join(parts)):
        return parts[place] not in {"''", "”", "»", "’", "›"} and not is_open
    after = "".join(parts[place + 1 :])
    return not _is_sign(after) and after[0] not in ",;:-—–―"


def _other_spellings(token: str) -> list[str]:
    if re.fullmatch("--+|[-—–―]", token):
        return _DASHES
    # The Penn Treebank escapes a slash.
    return _ELLIPSES if re.fullmatch(r"\.\.+|…", token) else [token.replace("/", "\\/")]
