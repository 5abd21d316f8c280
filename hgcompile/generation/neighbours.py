"""Finds an ungrammatical sentence that differs by one word from a given one."""

import random
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

from hgcompile.parsers.chart.result import ChartParser
from hgcompile.parsers.parser import Parser
from hgcompile.support import limits

TRIES_A_KIND = 50


def usable_words(parser: Parser) -> list[str]:
    """List the words that the start can reach."""
    is_reached = parser.part(ChartParser).tables.fillers.graph.reachable(parser.constraints.start)
    return [word for word, category in parser.constraints.words.items() if is_reached[category]]


class Neighbours:
    def __init__(self, parser: Parser, seed: int) -> None:
        self._parser, self._words = parser, usable_words(parser)
        # This has its own random stream, so that asking for neighbours does not change the
        # sentences.
        self._random = random.Random(f"neighbours {seed}").random

    def of(self, words: Sequence[str]) -> list[str] | None:
        """Replace, delete or insert a word so that the chart finds no parse.

        None if no try works.
        """
        length, choices = len(words), [[word] for word in self._words]
        kinds = [
            self._edits(words, length, 1, choices),
            self._edits(words, length, 1, [[]]),
            self._edits(words, length + 1 if length < limits.SENTENCE_WORDS else 0, 0, choices),
        ]
        for turn in zip_longest(*(kinds[at] for at in self._shuffled(len(kinds)))):
            for edited in turn:
                if edited is not None and not self._parser.parse(edited):
                    return edited
        return None

    def _edits(
        self, words: Sequence[str], places: int, dropped: int, choices: list[list[str]]
    ) -> Iterator[list[str]]:
        """Yield random edits, which each replace `dropped` words at one place by one choice."""
        for number in islice(self._shuffled(places * len(choices)), TRIES_A_KIND):
            place, choice = divmod(number, len(choices))
            yield [*words[:place], *choices[choice], *words[place + dropped :]]

    def _shuffled(self, count: int) -> Iterator[int]:
        """Yield the numbers below `count` in random order, by a lazy Fisher-Yates shuffle."""
        moved: dict[int, int] = {}
        for at in range(count):
            other = at + int(self._random() * (count - at))
            yield moved.get(other, other)
            moved[other] = moved.get(at, at)
