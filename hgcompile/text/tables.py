"""Reads tables as spreadsheets, R and JSON Lines hold them, and writes CSV."""

import csv
import io
import json
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, count, islice, repeat, tee
from typing import TYPE_CHECKING, NamedTuple, Self

from hgcompile.errors import CellWarning, HgcompileError, listing
from hgcompile.support.files import PathLike
from hgcompile.text.decoding import display_name, read_lines

if TYPE_CHECKING:
    import _csv

_DELIMITERS = "\t,;|"
# A spreadsheet runs a cell that starts with one of these as a formula, unless it is a number.
_FORMULA = re.compile(r"(?![+-]?[\d.,]+(?:[eE][+-]?\d+)?%?\Z|\S\Z)[=+\-@\\\s]")
# R quotes every heading, and parts them by spaces unless it is told otherwise.
_AS_R_WRITES = re.compile(r'"[^"]*"(?:[\t,;| ]"[^"]*")*')
_JSON_ARRAY = re.compile(r'\s*\[\s*\{\s*"')
# Blank lines, comments and Markdown's fences.
_AROUND_JSON = re.compile(r"\s*(?:#|//|```|$)")
TITLE_LINES = 20
_HEADER_LINES, _ROWS_COMPARED = 10, 3
_MOST_COLUMNS_LISTED = 40


class MissingColumnError(HgcompileError):
    """A table lacks a column. A caller with an option to name the column adds that advice."""


class Row(NamedTuple):
    """A table's row. `cells` pairs each heading with its cell. A malformed row has a `fault`."""

    line: int
    cells: tuple[tuple[str, str], ...]
    fault: str = ""

    def has(self, column: str) -> bool:
        return any(_key(heading) == _key(column) for heading, _ in self.cells)

    def heading(self, column: str) -> str:
        """Return a column's heading in the letter case that the table uses."""
        return next(heading for heading, _ in self.cells if _key(heading) == _key(column))

    def cell(self, column: str) -> str:
        text = dict(self.cells)[self.heading(column)]
        return text[1:] if text[:1] == "\\" and _FORMULA.match(text[1:]) else text


class Header(NamedTuple):
    """A table's header. `line` is the number of its last line, since a heading may span several."""

    line: int
    delimiter: str
    headings: list[str]
    is_quoted: bool = False

    @classmethod
    def of(cls, lines: Iterable[str], line: int, columns: Collection[str]) -> Self | None:
        """Read the header that these lines start with, or return None if it lacks a column."""
        return next(
            (
                one
                for one in cls.readings(lines, line)
                if not _missing_columns(one.headings, columns)
            ),
            None,
        )

    @classmethod
    def readings(cls, lines: Iterable[str], line: int) -> Iterator[Self]:
        """Yield the header that these lines start with, as each possible delimiter would split it.

        Lines after the first are read only while a quote is open.
        """
        first = next(lines := islice(lines, _HEADER_LINES), "")
        is_quoted = bool(_AS_R_WRITES.fullmatch(first.strip()))
        delimiters = f"{_DELIMITERS} " if is_quoted else _DELIMITERS
        for delimiter in delimiters:
            lines, below = tee(lines)
            reader = _reader(chain([first], below), delimiter, strict=False)
            with suppress(csv.Error):
                headings = [heading.strip() for heading in next(reader, [])]
                yield cls(line + reader.line_num - 1, delimiter, headings, is_quoted)

    def rows(self, lines: Iterable[str], name: str, columns: Collection[str]) -> Iterator[Row]:
        """Yield the rows in the lines after the header.

        Skip empty rows and repeats of the header.
        """
        keys = list(map(_key, self.headings))
        if twice := [column for column in columns if keys.count(_key(column)) > 1]:
            raise HgcompileError(f"{name}:{self.line}: two columns are called {twice[0]}")
        reader = _reader(lines, self.delimiter, strict=True)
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

    def with_row_names(self, first_row: str) -> Self:
        """Add an empty first heading if rows start with their names, as in R's write.table."""
        with suppress(csv.Error):
            cells = next(_reader([first_row], self.delimiter, strict=True), [])
            has_name = first_row.startswith('"') and not first_row.endswith(self.delimiter)
            if self.is_quoted and has_name and len(cells) == len(self.headings) + 1:
                return self._replace(headings=["", *self.headings])
        return self

    def _row(self, line: int, cells: list[str], fault: str = "") -> Row:
        if any(map(str.strip, cells[len(self.headings) :])):
            fault = (
                f"this row has {len(cells)} cells, but the header has {len(self.headings)}; give "
                f"each column a heading, and put quotes round a cell that holds {self.delimiter!r}"
            )
        return Row(line, tuple(zip(self.headings, chain(cells, repeat("")), strict=False)), fault)


def _reader(lines: Iterable[str], delimiter: str, strict: bool) -> "_csv.Reader":
    ended = (f"{line}\n" for line in lines)
    return csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=strict)


class TableFile:
    """Finds the header and the rows in a file that may be a table.

    It reads lines only on demand.
    """

    def __init__(self, lines: Iterable[str], name: str) -> None:
        self.name, self._rest, self._head = name, iter(lines), list[str]()
        self.is_named_table = name.lower().endswith((".csv", ".tsv"))

    def ahead(self, skipped: int = 0) -> Iterator[str]:
        """Yield the lines after the first `skipped`, and keep them to be read again."""
        for at in count(skipped):
            self._head += islice(self._rest, max(0, at + 1 - len(self._head)))
            if at >= len(self._head):
                return
            yield self._head[at]

    def after(self, skipped: int) -> Iterator[str]:
        """Yield the lines after the first `skipped`, without keeping them.

        This ends the reading.
        """
        return chain(self._head[skipped:], self._rest)

    def top(self) -> Iterator[tuple[int, str]]:
        """Yield the numbered lines near the top of the file, on which a header may start."""
        numbered = enumerate(islice(self.ahead(), TITLE_LINES), 1)
        return ((number, text) for number, text in numbered if text.strip())

    def header_at(self, number: int, columns: Collection[str]) -> Header | None:
        return Header.of(self.ahead(number - 1), number, columns)

    def json_headings(self) -> list[str] | None:
        """Return the keys of the first object if the file is JSON Lines, and otherwise None."""
        first = next((text for _, text in self.top() if not _AROUND_JSON.match(text)), "")
        return list(_json_object(first)) or None

    def is_json_array(self) -> bool:
        number, first = next(self.top(), (0, ""))
        lines = 3 if first.strip() == "[" else 1
        return bool(_JSON_ARRAY.match("".join(islice(self.ahead(max(number - 1, 0)), lines))))

    def headings_at(self, number: int) -> list[str] | None:
        """Return a line's cells if it looks like a header: most of the next rows have as many."""
        for header in self._readings_at(number):
            if not self._separates_cells(header, next(self.ahead(number - 1))):
                continue
            lengths = (len(header.headings), len(header.headings) + header.is_quoted)
            below = filter(str.strip, islice(self.ahead(header.line), _HEADER_LINES))
            with suppress(csv.Error):
                rows = list(islice(_reader(below, header.delimiter, strict=False), _ROWS_COMPARED))
                if 2 * sum(len(row) in lengths for row in rows) > len(rows):
                    return header.headings
        return None

    def _readings_at(self, number: int) -> Iterator[Header]:
        return Header.readings(self.ahead(number - 1), number)

    def _separates_cells(self, header: Header, text: str) -> bool:
        """Tell whether a line's delimiters separate cells, and are not just punctuation."""
        if sum(map(bool, header.headings)) < 2:
            return False
        if header.delimiter == "\t" or header.is_quoted:
            return True
        if self.is_named_table and not any(" " in heading for heading in header.headings):
            return True
        # In running text a comma has a space after it, unless it stands within a number.
        sign = re.escape(header.delimiter)
        return bool(re.search(rf'(?<!\d){sign}"?\w|{sign}"?[^\W\d]', text))

    def rows(self, columns: Collection[str]) -> Iterator[Row]:
        """Yield the rows of a table that must have these columns, skipping titles above it."""
        if headings := self.json_headings():
            if _missing_columns(headings, columns):
                raise self.refusal(columns, headings)
            return self._json_rows(headings, columns)
        if self.is_json_array():
            raise HgcompileError(
                f"{self.name}: this is a JSON array, which is not read; write one object a line"
            )
        for number, _ in self.top():
            if header := self.header_at(number, columns):
                return self.rows_under(header, columns)
        raise self.refusal(columns)

    def rows_under(self, header: Header, columns: Collection[str]) -> Iterator[Row]:
        # With one column, a comma is part of its cell.
        header = header if header.headings[1:] else header._replace(delimiter="\t")
        first = next(filter(str.strip, islice(self.ahead(header.line), TITLE_LINES)), "")
        return header.with_row_names(first).rows(self.after(header.line), self.name, columns)

    def refusal(
        self, columns: Collection[str], headings: list[str] | None = None
    ) -> HgcompileError:
        """Make the error for a table that lacks a column. It lists the columns that there are."""
        headings = headings or self._likeliest_headings()
        if not headings:
            return HgcompileError(f"{self.name} is empty")
        lacking = " or ".join(_missing_columns(headings, columns) or columns)
        names = listing((f"{heading!r:.60}" for heading in headings), _MOST_COLUMNS_LISTED)
        table = "table of JSON Lines" if self.json_headings() else "table"
        return MissingColumnError(
            f"{self.name}: this {table} has no column {lacking}; its columns are {names}"
        )

    def _likeliest_headings(self) -> list[str]:
        """Return the cells of the first line that looks like a header, or else of the first."""
        for number, _ in self.top():
            if headings := self.headings_at(number):
                return headings
        first, _ = next(self.top(), (1, ""))
        return max((header.headings for header in self._readings_at(first)), key=len, default=[])

    def _json_rows(self, headings: list[str], columns: Collection[str]) -> Iterator[Row]:
        """Yield a row for each object, with the first object's keys and then any of its own."""
        wanted = set(map(_key, columns))
        for number, text in enumerate(self.after(0), 1):
            if not _AROUND_JSON.match(text):
                record = _json_object(text)
                cells = dict.fromkeys(headings, "")
                cells |= {k: _json_cell(value, _key(k) in wanted) for k, value in record.items()}
                fault = "" if record else "this line is not a JSON object with keys"
                yield Row(number, tuple(cells.items()), fault)


def read_table(path: PathLike, columns: Collection[str], encoding: str | None) -> Iterator[Row]:
    return TableFile(read_lines(path, encoding), display_name(path)).rows(columns)


def _json_object(text: str) -> dict[str, object]:
    """Parse a JSON object. Any other text gives an empty dict."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


def _json_cell(value: object, is_wanted: bool) -> str:
    """Turn a JSON value into a cell. In a wanted column, a list of words becomes a sentence."""
    if is_wanted and isinstance(value, list) and all(isinstance(word, str) for word in value):
        return " ".join(value)
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _missing_columns(headings: Iterable[str], columns: Collection[str]) -> list[str]:
    keys = set(map(_key, headings))
    return [column for column in columns if _key(column) not in keys]


def as_text(cell: str) -> str:
    """Put a backslash before a cell that a spreadsheet would run as a formula, and warn of it."""
    if not _FORMULA.match(cell):
        return cell
    warnings.warn(
        f"the cell {cell!r:.60} is written with a backslash before it, or a spreadsheet would run "
        "it as a formula; remove that from such cells before you match on them in another program",
        CellWarning,
        stacklevel=2,
    )
    return "\\" + cell


def csv_line(cells: Iterable[object]) -> str:
    """Write one CSV row. None is an empty cell; infinity and booleans are spelled as R does."""
    spelled = {"inf": "Inf", "-inf": "-Inf", "True": "TRUE", "False": "FALSE", "None": ""}
    texts = (as_text(c) if isinstance(c, str) else spelled.get(str(c), str(c)) for c in cells)
    stream = io.StringIO()
    csv.writer(stream).writerow(texts)
    return stream.getvalue().removesuffix("\r\n")


def _key(heading: str) -> str:
    return heading.strip().casefold()
