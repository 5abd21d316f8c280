"""Sentence files: one sentence a line, optionally led by what to expect of it; or a table."""

import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, islice
from typing import NamedTuple

from hgcompile.errors import BadLineError, GrammarWarning, HgcompileError, LimitError
from hgcompile.support import limits
from hgcompile.text.decoding import composed
from hgcompile.text.lattice import Lattice
from hgcompile.text.lexer import Lexer
from hgcompile.text.tables import TITLE_LINES, Header

# A number needs a space after its colon, or 10:30 would be cut.
_EXPECTATION = re.compile(
    r"\s*(?P<expected>(?P<count>[0-9]{1,4000})|infinite|true|false)"
    r"(?:\s*:(?(count)(?:\s|$)|\s?)| *\t)",
    re.IGNORECASE,
)
_COLUMN = "sentence"
MAX_WARNINGS = 20

# Whether a text consists of the grammar's words.
Knows = Callable[[str], bool]


class Sentence(NamedTuple):
    """A line's text, with the parse count or the verdict that the line expects, if any.

    From a table it has all its row's `cells`, and a `fault` if that row is malformed.
    """

    text: str
    line: int = 0
    parses: int | float | None = None
    grammatical: bool | None = None
    cells: tuple[tuple[str, str], ...] = ()
    fault: str = ""

    def sound_text(self) -> str:
        if self.fault:
            raise BadLineError(self.fault)
        return self.text

    def contradicts(self, grammatical: bool, count: int | float | None) -> bool:
        if self.parses is not None and count is not None:
            return self.parses != count
        return self.grammatical not in (None, grammatical)


def read_sentences(
    lines: Iterable[str], name: str = "<sentences>", knows: Knows = lambda _: False
) -> Iterator[Sentence]:
    """A file is a table if a line above all its sentences has the column `sentence`."""
    remaining, head = iter(lines), []
    is_named_table = name.lower().endswith((".csv", ".tsv"))
    for number, text in enumerate(islice(remaining, TITLE_LINES), 1):
        head.append(text)
        header = Header.of(text, number, [_COLUMN])
        # In a file of plain lines, a line that only says "sentence" may be one.
        if (
            header
            and (is_named_table or not knows(text))
            and (header.headings[1:] or not any(head[:-1]))
        ):
            if len(header.headings) == 1:
                header = header._replace(delimiter="\t")
            for row in header.rows(remaining, name, [_COLUMN]):
                cell = row.cell(_COLUMN)
                fault = row.fault or ("" if cell.strip() else "this row has no sentence")
                yield Sentence(cell, row.line, cells=row.cells, fault=fault)
            return
        # Someone who types sentences must not wait for an answer.
        if not _is_skipped(text) and (name == "<stdin>" or (knows(text) and not is_named_table)):
            break
    if is_named_table and (first := next(filter(str.strip, head), "")) and _has_cells(first, knows):
        raise HgcompileError(
            f"{name}: this table has no column {_COLUMN}; it begins with {first!r:.100}"
        )
    yield from _plain_lines(chain(head, remaining), name, knows)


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
        if number <= TITLE_LINES and Header.of(text, number, [_COLUMN]) and _has_cells(text, knows):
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
            yield Sentence(text, number)


def _expected(written: str) -> tuple[int | float | None, bool]:
    if written in ("true", "false"):
        return None, written == "true"
    parses = math.inf if written == "infinite" else int(written)
    return parses, parses > 0


def to_lattice(sentence: str | Sequence[str], lexer: Lexer | None) -> Lattice:
    """Split text at spaces, or by a Lark grammar's terminals. A list of words stays as it is."""
    if isinstance(sentence, str) and lexer:
        return within_limit(lexer.split(sentence))
    words = sentence.split() if isinstance(sentence, str) else sentence
    return within_limit(Lattice.of_words([str(w) if lexer else composed(str(w)) for w in words]))


def within_limit(lattice: Lattice) -> Lattice:
    if lattice.length > limits.SENTENCE_WORDS:
        raise LimitError(
            f"this sentence has {lattice.length:,} words; the limit is {limits.SENTENCE_WORDS:,}"
        )
    return lattice
