"""Sentence files with expectations, written so that `sentences` reads the same back."""

from collections.abc import Iterable, Iterator, Sequence

from hgcompile.text.decoding import clean, composed
from hgcompile.text.tables import TITLE_LINES, Header


def is_writable(word: str) -> bool:
    """Whether a line of a file can hold this word as one word."""
    return composed(clean(word)).split() == [word] and "\0" not in word


def expectation_lines(sentences: Iterable[tuple[bool, Sequence[str]]]) -> Iterator[str]:
    """Each sentence after its verdict, which keeps words such as # and 3 from leading a line."""
    written = 0
    for is_grammatical, words in sentences:
        line = " ".join([str(is_grammatical), ":", *words])
        # Near the top, "a , sentence , b" would be taken for a table's header.
        while written < TITLE_LINES and Header.of([line], written + 1, ["sentence"]):
            written += 1
            yield ""
        written += 1
        yield line
