"""Sentence files with expectations, written so that `sentences` reads the same back."""

from collections.abc import Iterable, Iterator, Sequence

from hgcompile.text.decoding import clean, composed
from hgcompile.text.tables import TITLE_LINES, Header


def is_writable(word: str) -> bool:
    """Tell whether a word would read back from a sentence file as that one word."""
    return composed(clean(word)).split() == [word] and "\0" not in word


def expectation_lines(sentences: Iterable[tuple[bool, Sequence[str]]]) -> Iterator[str]:
    """Yield a line for each sentence, such as `True : she slept`, that reads back the same.

    The verdict in front also keeps a first word such as # or 3 from being misread.
    """
    written = 0
    for is_grammatical, words in sentences:
        line = " ".join([str(is_grammatical), ":", *words])
        # Near the top, "a , sentence , b" would be taken for a table's header.
        while written < TITLE_LINES and Header.of([line], written + 1, ["sentence"]):
            written += 1
            yield ""
        written += 1
        yield line
