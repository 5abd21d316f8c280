"""Lists every sentence of a grammar up to a length, once each, however many trees it has."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from hgcompile.errors import HgcompileError, LimitError, option
from hgcompile.grammar.graph import RuleGraph, components
from hgcompile.grammar.model import NONE, Rule
from hgcompile.parsers.chart.tables import Tables
from hgcompile.support import limits
from hgcompile.support.progress import track

# The memory that a string and its entry in a set take, apart from its letters.
_BYTES_A_PHRASE = 120


def all_sentences(tables: Tables, max_words: int | None) -> list[list[str]]:
    """List the sentences, shortest first, and then in the order of their words' code points."""
    language = _Language(tables)
    longest = language.longest()
    if max_words is None and longest > limits.SENTENCE_WORDS:
        many = "infinitely many" if longest == math.inf else "very long"
        raise HgcompileError(f"this grammar has {many} sentences; give {option('max_words')}")
    lengths = range(1, int(min(longest, math.inf if max_words is None else max_words)) + 1)
    found = [""] if tables.empties.item_of[tables.constraints.start] else []
    for length in track(lengths, "Listing lengths"):
        found += sorted(language.sentences(length))
        _check_size(len(found), length)
    return [[language.words[ord(letter)] for letter in sentence] for sentence in found]


def _check_size(count: int, length: int, size: int = 0) -> None:
    if count > limits.LISTED_SENTENCES or size > limits.LISTED_PHRASE_BYTES:
        limit = (
            f"{limits.LISTED_SENTENCES:,} sentences"
            if count > limits.LISTED_SENTENCES
            else f"{limits.LISTED_PHRASE_BYTES:,} bytes"
        )
        raise LimitError(
            f"the sentences of up to {length:,} words pass the limit of {limit}; "
            f"give {option('max_words', length - 1)}, "
            f"or draw some with {option('count', flag='-n')}"
        )


class _Language:
    """Builds the phrases of each category and length, as strings with one letter for each word.

    It uses the chart's links, which are the rules without their empty children. Only phrases that
    occur in some sentence are built, so no set is larger than that of the sentences.
    """

    def __init__(self, tables: Tables) -> None:
        self._start, self.words = tables.start, sorted(tables.word_ranks)
        links = dict.fromkeys(tables.links[["parent", "child", "need"]].tolist())
        rules = [Rule(a, (b,) if c == NONE else (b, c)) for a, b, c in links]
        is_word = tables.categories["is_word"][:-1].astype(bool).tolist()
        self._graph = RuleGraph(rules, is_word)
        self._units = RuleGraph([rule for rule in rules if len(rule.children) == 1], is_word)
        self._corners = tables.links[tables.links["need"] != NONE]
        self._sides = defaultdict(list)
        for category, children in rules:
            self._sides[category].append(children)
        # `fits[n, A]` is whether A has a phrase of n words.
        self._fits = np.zeros((1, len(is_word)), bool)
        self._phrases = {
            (tables.word_ranks[word], 1): {chr(number)} for number, word in enumerate(self.words)
        }
        self._size = 0

    def longest(self) -> float:
        return self._graph.heaviest_trees(0, 1)[self._start]

    def sentences(self, length: int) -> set[str]:
        """Return the sentences of one length.

        Call this with the lengths 1, 2, 3 and on, in order.
        """
        self._find_fits(length)
        if not self._fits[length, self._start]:
            return set()
        kinds, number, ways = [(self._start, length)], {(self._start, length): 0}, []
        below: dict[int, list[int]] = {}
        for at, kind in enumerate(kinds):
            ways.append([] if kind in self._phrases else list(self._ways(*kind)))
            for part in (part for way in ways[-1] for part in way if part not in number):
                number[part] = len(kinds)
                kinds.append(part)
            below[at] = [number[part] for way in ways[-1] for part in way]
        # Unit rules may form a cycle, whose members have the same phrases.
        for members, _ in components(below):
            if own := [way for member in members for way in ways[member]]:
                phrases = self._phrases_from(
                    [way for way in own if way[0] in self._phrases], length
                )
                self._phrases |= {kinds[member]: phrases for member in members}
        return self._phrases[self._start, length]

    def _find_fits(self, length: int) -> None:
        given, corners = np.array(self._graph.is_word) & (length == 1), self._corners
        joined = self._fits[1:, corners["child"]] & self._fits[:0:-1, corners["need"]]
        given[corners["parent"][joined.any(axis=0)]] = True
        self._fits = np.vstack([self._fits, self._units.derivable(given.tolist())])

    def _ways(self, category: int, length: int) -> Iterator[tuple[tuple[int, int], ...]]:
        """Yield each way to make such a phrase, as the (category, length) of each child."""
        for left, *right in self._sides[category]:
            if not right and self._fits[length, left]:
                yield ((left, length),)
            elif right:
                fitting = self._fits[1:length, left] & self._fits[length - 1 : 0 : -1, right[0]]
                for split in (np.flatnonzero(fitting) + 1).tolist():
                    yield (left, split), (right[0], length - split)

    def _phrases_from(self, ways: list[tuple[tuple[int, int], ...]], length: int) -> set[str]:
        if len(ways) == len(ways[0]) == 1:
            return self._phrases[ways[0][0]]
        phrases: set[str] = set()
        for way in ways:
            parts = [self._phrases[part] for part in way]
            count = math.prod(map(len, parts))
            _check_size(count, length, self._size + count * (_BYTES_A_PHRASE + length))
            phrases.update((a + b for a in parts[0] for b in parts[1]) if parts[1:] else parts[0])
            _check_size(len(phrases), length)
        self._size += len(phrases) * (_BYTES_A_PHRASE + length)
        return phrases
