"""Tables as spreadsheets save them, and as we write them."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, repeat
from typing import NamedTuple, Self

from hgcompile.errors import HgcompileError, listing
from hgcompile.support.files import PathLike
from hgcompile.text.decoding import display_name, read_lines

_DELIMITERS = "\t,;|"
# A spreadsheet runs a cell that starts with one of these as a formula, unless it is a number.
_FORMULA = re.compile(r"(?![+-]?[\d.,]+(?:[eE][+-]?\d+)?%?\Z|\S\Z)[=+\-@\\\s]")
TITLE_LINES = 20


class Row(NamedTuple):
    """`cells` pairs each heading with its cell. `fault` says why they cannot be trusted, if so."""

    line: int
    cells: tuple[tuple[str, str], ...]
    fault: str = ""

    def cell(self, column: str) -> str:
        """The cell under a heading, in whatever letter case that is written."""
        text = next((text for heading, text in self.cells if _key(heading) == column), "")
        return text[1:] if text[:1] == "\\" and _FORMULA.match(text[1:]) else text


class Header(NamedTuple):
    line: int
    delimiter: str
    headings: list[str]

    @classmethod
    def of(cls, text: str, line: int, columns: Collection[str]) -> Self | None:
        """None unless this line has a heading for each of these columns."""
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                headings = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
                if set(map(_key, headings)) >= set(columns):
                    return cls(line, delimiter, [heading.strip() for heading in headings])
        return None

    def rows(self, lines: Iterable[str], name: str, columns: Collection[str]) -> Iterator[Row]:
        """The rows in the lines after the header, less the empty ones and repeats of the header."""
        keys = list(map(_key, self.headings))
        if twice := [column for column in columns if keys.count(column) > 1]:
            raise HgcompileError(f"{name}:{self.line}: two columns are called {twice[0]}")
        reader = csv.reader(
            (f"{line}\n" for line in lines),
            delimiter=self.delimiter,
            skipinitialspace=True,
            strict=True,
        )
        while True:
            line = self.line + reader.line_num + 1
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                advice = 'a cell with a quote in it is written "like ""this"""'
                last = self.line + reader.line_num
                reach = f", up to line {last}" if last > line else ""
                yield self._row(
                    line, [], f"the quotes of this row do not pair up{reach} ({error}); {advice}"
                )
                continue
            if "".join(cells).strip() not in ("", "```") and list(map(_key, cells)) != keys:
                yield self._row(line, cells)

    def _row(self, line: int, cells: list[str], fault: str = "") -> Row:
        if any(map(str.strip, cells[len(self.headings) :])):
            fault = (
                f"this row has {len(cells)} cells, but the header has {len(self.headings)}; "
                f"put quotes round a cell that holds {self.delimiter!r}"
            )
        return Row(line, tuple(zip(self.headings, chain(cells, repeat("")), strict=False)), fault)


def read_table(path: PathLike, columns: Collection[str], encoding: str | None) -> Iterator[Row]:
    """The rows of a file that must have these columns. Title lines above them are passed over."""
    lines, name = read_lines(path, encoding), display_name(path)
    for number, text in enumerate(islice(lines, TITLE_LINES), 1):
        if header := Header.of(text, number, columns):
            return header.rows(lines, name, columns)
    raise HgcompileError(f"{name}: this table needs a header with the columns {listing(columns)}")


def as_text(cell: str) -> str:
    """A backslash keeps a spreadsheet from taking a cell for a formula."""
    return "\\" + cell if _FORMULA.match(cell) else cell


def csv_line(cells: Iterable[object]) -> str:
    """None is an empty cell. Infinity and the truth values are spelled as R reads them."""
    spelled = {"inf": "Inf", "-inf": "-Inf", "True": "TRUE", "False": "FALSE", "None": ""}
    texts = (as_text(c) if isinstance(c, str) else spelled.get(str(c), str(c)) for c in cells)
    stream = io.StringIO()
    csv.writer(stream).writerow(texts)
    return stream.getvalue().removesuffix("\r\n")


def _key(heading: str) -> str:
    return heading.strip().casefold()
