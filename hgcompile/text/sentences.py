"""Reads and writes sentence files: a table, or one sentence a line.

A line may start with an expectation, which is a parse count or a verdict: `2 : she saw Kim`.
"""

import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from hgcompile.errors import BadLineError, GrammarWarning, HgcompileError, option
from hgcompile.text.decoding import clean, composed
from hgcompile.text.tables import TITLE_LINES, Header, MissingColumnError, Row, TableFile

# A number needs a space after its colon, or 10:30 would be cut.
_EXPECTATION = re.compile(
    r"\s*(?P<expected>(?P<count>[0-9]{1,4000})|infinite|true|false)"
    r"(?:\s*:(?(count)(?:\s|$)|\s?)| *\t)",
    re.IGNORECASE,
)
# Linguists lead an ungrammatical sentence with a star.
_STAR = re.compile(r"\s*\*+\s*")
COLUMN = "sentence"
MAX_WARNINGS = 20

# A test of whether a text consists of the grammar's words.
Knows = Callable[[str], bool]


class Sentence(NamedTuple):
    """A sentence from a file, with the number of `parses` or the verdict that its line expects.

    A sentence from a table also has all the `cells` of its row, the heading of its own `column`,
    and a `fault` if the row is malformed.
    """

    text: str
    line: int = 0
    parses: int | float | None = None
    grammatical: bool | None = None
    cells: tuple[tuple[str, str], ...] = ()
    fault: str = ""
    column: str | None = None

    def sound_text(self) -> str:
        if self.fault:
            raise BadLineError(self.fault)
        return self.text

    def contradicts(self, grammatical: bool, count: int | float | None) -> bool:
        if self.parses is not None and count is not None:
            return self.parses != count
        return self.grammatical not in (None, grammatical)


def read_sentences(
    lines: Iterable[str],
    name: str = "<sentences>",
    knows: Knows = lambda _: False,
    column: str | None = None,
) -> Iterator[Sentence]:
    """Yield a file's lines, or the cells of a table's `column`. An empty file is refused."""
    file = TableFile(lines, name)
    try:
        rows = _rows_if_a_table(file, knows) if column is None else file.rows([column])
    except MissingColumnError as error:
        raise HgcompileError(
            f"{error}; name the one with the sentences by {option('column')}"
        ) from None
    if rows is None:
        sentences = _plain_lines(file.after(0), name, knows)
    else:
        sentences = (_of_row(row, COLUMN if column is None else column, knows) for row in rows)
    if (first := next(sentences, None)) is None:
        raise HgcompileError(f"{name} holds no sentence")
    yield first
    yield from sentences


def unstarred(text: str, knows: Knows) -> tuple[str, bool]:
    """Remove a leading star, unless the grammar has it as a word. Also return whether it did."""
    star = _STAR.match(text)
    if not star or knows("*") or knows(text.split()[0]) or knows(text):
        return text, False
    return text[star.end() :], True


def _of_row(row: Row, column: str, knows: Knows) -> Sentence:
    text, is_starred = unstarred(row.cell(column), knows)
    fault = row.fault or ("" if text.strip() else "this row has no sentence")
    expected = False if is_starred else None
    return Sentence(text, row.line, None, expected, row.cells, fault, row.heading(column))


def _rows_if_a_table(file: TableFile, knows: Knows) -> Iterator[Row] | None:
    """Return the rows if the file is JSON Lines, or has a header above its first sentence."""
    first_number, first = next(file.top(), (0, ""))
    keys = file.json_headings() or []
    # If the grammar describes JSON, its sentences look like JSON Lines too.
    if not knows(first) and (
        COLUMN in keys or (keys and not knows("{")) or (not knows("[") and file.is_json_array())
    ):
        return file.rows([COLUMN])
    headings = None
    for number, text in file.top():
        # A line that only says "sentence" is no header if the grammar has that word.
        is_known = knows(text)
        if is_known and not file.is_named_table:
            break
        header = file.header_at(number, [COLUMN])
        if header and (header.headings[1:] or number == first_number):
            return file.rows_under(header, [COLUMN])
        if _is_skipped(text):
            continue
        if not (headings or is_known or _EXPECTATION.match(text)):
            headings = file.headings_at(number)
            headings = None if headings and knows(next(file.ahead(number))) else headings
        # Do not read ahead on standard input: someone may be typing, and waiting for an answer.
        if file.name == "<stdin>":
            break
    if headings or (file.is_named_table and _has_cells(first, knows)):
        raise file.refusal([COLUMN], headings)
    return None


def _is_skipped(text: str) -> bool:
    return not text.strip() or text.lstrip().startswith("#")


def _has_cells(text: str, knows: Knows) -> bool:
    return bool(re.search(r"\t|[,;](?! )", text)) and not (knows(text) or _EXPECTATION.match(text))


def _plain_lines(lines: Iterable[str], name: str, knows: Knows) -> Iterator[Sentence]:
    warned = count()

    def warn(number: int, message: str) -> None:
        if (so_far := next(warned)) < MAX_WARNINGS:
            last = "; further such lines go unmentioned" if so_far + 1 == MAX_WARNINGS else ""
            warnings.warn(f"{name}:{number}: {message}{last}", GrammarWarning, stacklevel=2)

    for number, text in enumerate(lines, 1):
        if (
            number <= TITLE_LINES
            and Header.of([text], number, [COLUMN])
            and _has_cells(text, knows)
        ):
            raise HgcompileError(
                f"{name}:{number}: this line heads a table, but the lines above it were taken "
                "for sentences; remove them, or give the table as a .csv file"
            )
        if _is_skipped(text) and not knows(text):
            if text.strip() and (knows(text.split()[0]) or knows("#")):
                warn(
                    number,
                    "# is a word of the grammar, but this line has others that are not, so "
                    "it is taken for a comment",
                )
        elif match := _EXPECTATION.match(text):
            if knows(text):
                warn(
                    number,
                    f"{match[0].strip()!r} is taken for an expectation, though the grammar has "
                    "those words; to keep them, lead the line with 'True :', or use a table",
                )
            yield Sentence(text[match.end() :], number, *_expected(match["expected"].lower()))
        else:
            bare, is_starred = unstarred(text, knows)
            yield Sentence(bare, number, grammatical=False if is_starred else None)


def _expected(written: str) -> tuple[int | float | None, bool]:
    if written in ("true", "false"):
        return None, written == "true"
    parses = math.inf if written == "infinite" else int(written)
    return parses, parses > 0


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
        while written < TITLE_LINES and Header.of([line], written + 1, [COLUMN]):
            written += 1
            yield ""
        written += 1
        yield line
