"""Reads a table of reading times, and ties each row to a region of a sentence."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hgcompile.errors import HgcompileError, first_faults, option
from hgcompile.support.files import PathLike
from hgcompile.text.decoding import composed, display_name
from hgcompile.text.numbers import Column
from hgcompile.text.sentences import Knows, unstarred
from hgcompile.text.tables import MissingColumnError, Row, read_table

# If the table has this column, it shows whether the regions are numbered as ours are.
_WORD = "word"


class TimeColumns(NamedTuple):
    sentence: str
    region: str
    time: str
    controls: Sequence[str]


class Times(NamedTuple):
    """For each sentence and region: the mean log time, and then the mean of each control.

    A mean with no value is NaN. `blanks` counts the rows that had no time.
    """

    means: dict[str, dict[int, list[float]]]
    blanks: int


def read_times(
    path: PathLike,
    sentences: PathLike | None,
    columns: TimeColumns,
    encoding: str | None,
    knows: Knows,
) -> Times:
    """The text is in the table itself, or in `sentences`, joined by the columns that both have."""
    numeric = [columns.region, columns.time, *columns.controls]
    rows = _rows(path, numeric if sentences else [*numeric, columns.sentence], encoding)
    text_of = _joiner(rows[0], sentences, columns.sentence, encoding)
    readers = [Column([row.cell(name) for row in rows]) for name in numeric]
    values: dict[str, dict[int, list[list[float | None]]]] = defaultdict(lambda: defaultdict(list))
    faults, blanks = [], 0
    for row in rows:
        try:
            if row.fault:
                raise ValueError(row.fault)
            region, time, *controls = map(Column.number, readers, map(row.cell, numeric))
            if time is not None and time <= 0:
                raise ValueError(f"a reading time is above 0, not {time:g}")
            text, _ = unstarred(text_of(row), knows)
            pieces = text.split()
            own = values[" ".join(pieces)][_checked_region(row, region, pieces)]
        except ValueError as error:
            faults.append(f"{display_name(path)}:{row.line}: {error}")
            continue
        own.append([time and math.log(time), *controls])
        blanks += time is None
    if faults:
        raise HgcompileError(first_faults(faults))
    means = {text: {n: list(_means(own[n])) for n in own} for text, own in values.items()}
    return Times(means, blanks)


def _rows(path: PathLike, columns: Sequence[str], encoding: str | None) -> list[Row]:
    try:
        rows = list(read_table(path, columns, encoding))
    except MissingColumnError as error:
        raise HgcompileError(
            f"{error}; name yours by {option('column')}, {option('region_column')} and "
            f"{option('time_column')}, or give the text in a second table, by {option('sentences')}"
        ) from None
    if not rows:
        raise HgcompileError(f"{display_name(path)} has no rows")
    return rows


def _joiner(
    first: Row, sentences: PathLike | None, column: str, encoding: str | None
) -> Callable[[Row], str]:
    """Make the function that finds the sentence of a row of times."""
    if not sentences:
        return lambda row: row.cell(column)
    rows, name = _rows(sentences, [column], encoding), display_name(sentences)
    shared = [key for key, _ in first.cells if key and rows[0].has(key)]
    if not shared:
        raise HgcompileError(f"{name} and the times need a column in common, such as item")

    def key_of(row: Row) -> str:
        return ", ".join(f"{key} {row.cell(key).strip()!r}" for key in shared)

    texts: dict[str, str] = {}
    for row in rows:
        if row.fault or texts.setdefault(key_of(row), row.cell(column)) != row.cell(column):
            fault = row.fault or f"another sentence has {key_of(row)} too"
            raise HgcompileError(f"{name}:{row.line}: {fault}")

    def text_of(row: Row) -> str:
        if (key := key_of(row)) not in texts:
            raise ValueError(f"{name} has no sentence with {key}")
        return texts[key]

    return text_of


def _checked_region(row: Row, region: float | None, pieces: list[str]) -> int:
    rule = "regions are the pieces between spaces, numbered from 1"
    if region is None or region not in range(1, len(pieces) + 1):
        shown = "a blank" if region is None else f"{region:g}"
        raise ValueError(f"{rule}; this sentence's last is {len(pieces)}, and this is {shown}")
    piece = pieces[int(region) - 1]
    if row.has(_WORD) and (word := _letters(row.cell(_WORD))) and word != _letters(piece):
        raise ValueError(f"{rule}, so region {region:g} is {piece!r}, not {row.cell(_WORD)!r}")
    return int(region)


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, composed(text).casefold()))


def _means(rows: list[list[float | None]]) -> Iterator[float]:
    for column in zip(*rows, strict=True):
        known = [value for value in column if value is not None]
        yield math.fsum(known) / len(known) if known else math.nan
