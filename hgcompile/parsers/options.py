"""The PyTorch parser and the spiking parser check their options and sentences alike."""

import sys
from collections.abc import Sequence
from numbers import Real

from hgcompile.errors import HgcompileError, LimitError, plural, whole_number
from hgcompile.parsers.parser import Parser
from hgcompile.support import limits
from hgcompile.text.lattice import Lattice

Sentence = str | Sequence[str]

# Harmonies are divided by the temperature, and must then stay far from what stands for infinity.
COLDEST, HOTTEST = 1e-6, 1e6


def checked_words(words: object) -> int:
    count = whole_number("words", words, least=1)
    if count > limits.SENTENCE_WORDS:
        raise LimitError(f"words is {count:,}; the limit is {limits.SENTENCE_WORDS:,}")
    return count


def checked_temperature(temperature: object) -> float:
    if not (
        isinstance(temperature, Real)
        and (not temperature or COLDEST <= float(temperature) <= HOTTEST)
    ):
        raise HgcompileError(
            f"temperature is 0, or from {COLDEST:g} to {HOTTEST:g}, not {temperature!r}"
        )
    return float(temperature)


def reach(words: int) -> str:
    """Says how long a parser's sentences may be, for labels and messages."""
    return f"for sentences of up to {words:,} {plural('word', words)}"


def tell(message: str, quiet: bool) -> None:
    """Writes a line about a network's size to stderr."""
    if not quiet:
        print(f"hgcompile: {message}", file=sys.stderr)


def lattice_of(context: Parser, sentence: Sentence, words: int, name: str) -> Lattice:
    """Gives the words that `net.parse` would see, and refuses a sentence that is too long."""
    lattice = context.words_of(sentence).lattice
    if lattice.length > words:
        raise LimitError(
            f"{name} has {lattice.length:,} words, and this parser is {reach(words)}; make one "
            f"with words={lattice.length}"
        )
    return lattice
