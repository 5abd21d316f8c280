"""Splitting raw text by a Lark grammar's own terminals.

As in lark's default parser, each terminal is tried wherever a token can start, and takes what its
regular expression matches there. The parser, not the lexer, chooses among the tokens.
"""

import re
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from hgcompile.errors import LimitError
from hgcompile.support import limits
from hgcompile.text.lattice import Lattice, Token, UnsplittableError

_PIECE = re.compile(r"\S{1,40}|\s")
_POSITIVE_LOOKAROUND = re.compile(r"(?<!\\)\(\?(<?)=")


class Terminal(NamedTuple):
    """A terminal: text that matches `regex` becomes the grammar's `word`.

    If it has a `category`, trees show the text under that label.
    """

    word: str
    regex: str
    category: str | None = None


@dataclass(frozen=True)
class Lexer:
    """Splits text into a lattice of terminals, skipping what the `ignored` expressions match.

    `accepts_empty` says whether the grammar derives the empty sentence.
    """

    terminals: tuple[Terminal, ...]
    ignored: tuple[str, ...] = ()
    accepts_empty: bool = False

    def split(self, text: str) -> Lattice:
        """Return every way to split the text. Ignored text belongs to the token that follows it."""
        return self.located(text)[0]

    def located(self, text: str) -> tuple[Lattice, list[int]]:
        """Split the text, and give the offset at which the tokens from each point begin."""
        with time_limit(
            limits.LARK_SPLIT_SECONDS, "splitting this text by the grammar's terminals"
        ):
            return self._lattice(text)

    def word_for(self, category: str, text: str) -> str:
        """Return the grammar's word for a leaf with this text under a node of this category."""
        own = self._terminal_of.get(category)
        if own is None and text in self._words:
            return text
        candidates = [own] if own else self._caseless_literals
        with time_limit(
            limits.LARK_SPLIT_SECONDS, "matching this leaf with the grammar's terminals"
        ):
            for terminal in candidates:
                if text == terminal.word or _matches_alone(terminal.regex, text):
                    return terminal.word
        return text

    def to_json(self) -> Any:
        return {
            "terminals": [list(terminal) for terminal in self.terminals],
            "ignored": list(self.ignored),
            "accepts_empty": self.accepts_empty,
        }

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        terminals = tuple(Terminal(*terminal) for terminal in stored["terminals"])
        lexer = cls(terminals, tuple(stored["ignored"]), stored["accepts_empty"])
        texts = [*lexer.ignored, *(part for parts in terminals for part in parts[:2])]
        texts += [terminal.category for terminal in terminals if terminal.category is not None]
        if lexer.to_json() != stored or not all(isinstance(text, str) for text in texts):
            raise TypeError("the lexer's tables are malformed")
        for regex in (*lexer.ignored, *(terminal.regex for terminal in terminals)):
            compile_regex(regex)
        return lexer

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(terminal.word for terminal in self.terminals)

    @cached_property
    def _terminal_of(self) -> dict[str | None, Terminal]:
        return {terminal.category: terminal for terminal in self.terminals if terminal.category}

    @cached_property
    def _caseless_literals(self) -> list[Terminal]:
        literals = (terminal for terminal in self.terminals if terminal.category is None)
        return [literal for literal in literals if literal.regex.startswith("(?i:")]

    @cached_property
    def _compiled(self) -> list[tuple[str, re.Pattern[str]]]:
        distinct = dict.fromkeys(terminal[:2] for terminal in self.terminals)
        return [(word, compile_regex(regex)) for word, regex in distinct]

    @cached_property
    def _compiled_ignored(self) -> list[re.Pattern[str]]:
        return [compile_regex(regex) for regex in self.ignored]

    def _lattice(self, text: str) -> tuple[Lattice, list[int]]:
        # Points are offsets in the text here, until `_trimmed` renumbers them.
        starts = {0: self._past_ignored(text, 0)}
        tokens: list[Token] = []
        points = [0]
        for point in points:
            for token in self._tokens(text, point, starts[point]):
                tokens.append(token)
                if token.end not in starts:
                    starts[token.end] = self._past_ignored(text, token.end)
                    points.append(token.end)
        last_points = {point for point in points if starts[point][-1] == len(text)}
        if not last_points:
            offset = max(offsets[-1] for offsets in starts.values())
            raise UnsplittableError(offset, _PIECE.findall(text[offset : offset + 40])[0])
        # A lattice cannot hold both the empty path and others. If all the text can be ignored, the
        # empty path wins where the grammar accepts it, or where there is no other.
        if 0 in last_points and (self.accepts_empty or len(last_points) == 1):
            return Lattice(0, ()), []
        tokens += [token._replace(end=len(text)) for token in tokens if token.end in last_points]
        lattice, kept = _trimmed(tokens, len(text))
        return lattice, [starts[point][-1] for point in kept[:-1]]

    def _past_ignored(self, text: str, offset: int) -> list[int]:
        """List, in order, this offset and all that can be reached from it over ignored text."""
        reached, pending = {offset}, [offset]
        while pending:
            begin = pending.pop()
            matches = (regex.match(text, begin) for regex in self._compiled_ignored)
            fresh = {match.end() for match in matches if match} - reached
            reached |= fresh
            pending += fresh
        return sorted(reached)

    def _tokens(self, text: str, point: int, offsets: list[int]) -> Iterator[Token]:
        for offset in offsets:
            for word, regex in self._compiled:
                if (match := regex.match(text, offset)) and match.end() > offset:
                    yield Token(point, match.end(), word, match.group())


def _trimmed(tokens: list[Token], end: int) -> tuple[Lattice, list[int]]:
    """Keep the distinct tokens that lie on a path to the end, and number their points from 0.

    Also give the points as they were.
    """
    live = {end}
    kept: dict[tuple[int, int, str], str] = {}
    for token in sorted(tokens, key=lambda token: -token.begin):
        if token.end in live:
            live.add(token.begin)
            kept.setdefault(token[:3], token.text)
    numbers = {point: number for number, point in enumerate(sorted(live))}
    spans = sorted(kept.items())
    renumbered = (Token(numbers[at], numbers[to], word, text) for (at, to, word), text in spans)
    return Lattice(len(numbers) - 1, tuple(renumbered)), list(numbers)


def _matches_alone(regex: str, text: str) -> bool:
    """Match a leaf with a terminal. Lookarounds count as met, since a leaf has no context."""
    if compile_regex(regex).fullmatch(text):
        return True
    try:
        return bool(compile_regex(_POSITIVE_LOOKAROUND.sub(r"(?\1!(?!)", regex)).fullmatch(text))
    except ValueError:
        return False


def compile_regex(regex: str) -> re.Pattern[str]:
    """Compile a user's regular expression, raising ValueError for any fault in it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"bad regular expression: {error}") from None


@contextmanager
def time_limit(seconds: float, work: str) -> Iterator[None]:
    """Limit the processor time of some work. This has effect only on Unix, in the main thread.

    A regular expression such as (a+)+b can take years, and only a signal stops `re`.
    """
    if (
        not hasattr(signal, "setitimer")
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return

    def stop(*_: object) -> None:
        raise LimitError(f"{work} takes longer than the limit of {seconds:g} seconds")

    handler = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler or signal.SIG_DFL)
