"""Numbers as text: a column as spreadsheets in any country save it, and counts of trees."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal

from hgcompile.errors import plural

_LONGEST_COUNT_SHOWN = 30
# What spreadsheets, R, SPSS and pandas leave where there is no value.
_BLANKS = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", ".", "<na>"])
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
# A single point or comma before three digits may separate either thousands or decimals.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:[, '’]\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:[. '’]\d{3})+(?:,\d*)?"),
}


class Column:
    """Reads the cells of one column, with the decimal mark that its unambiguous cells use."""

    def __init__(self, cells: Sequence[str]) -> None:
        clear = [text for text in map(_plain, cells) if not _AMBIGUOUS.fullmatch(text)]
        self._marks = {
            m for m in ".," for text in clear if m in text and _read(text, m) is not None
        }

    def number(self, cell: str) -> float | None:
        """Return a cell's number, or None if it is blank. For anything else, raise ValueError."""
        if (text := _plain(cell)).casefold() in _BLANKS:
            return None
        marks = ".,"
        if ambiguous := _AMBIGUOUS.fullmatch(text):
            if len(self._marks) == 1:
                marks = next(iter(self._marks))
            elif ambiguous[1] == ",":
                whole, decimal = text.replace(",", ""), text.replace(",", ".")
                raise ValueError(f"{text} may be {whole} or {decimal}; write one of those")
        for mark in marks:
            if (value := _read(text, mark)) is not None:
                return value / 100 if cell.strip().endswith("%") else value
        raise ValueError(f"{cell.strip()!r:.40} is not a number")


def _plain(cell: str) -> str:
    return " ".join(cell.replace("−", "-").split()).removesuffix("%").strip()


def _read(text: str, mark: str) -> float | None:
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^\d+\-{mark}]", "", text)
    elif ".,".replace(mark, "") in text:
        return None
    text = text.replace(mark, ".")
    return float(text) if _NUMBER.fullmatch(text) else None


def count_text(count: int | float) -> str:
    """Write all of a count's digits. Python's own str() refuses more than 4,300 of them."""
    return "infinite" if count == math.inf else f"{Decimal(count):f}"


def describe_count(count: int | float, longest: float = _LONGEST_COUNT_SHOWN) -> str:
    if count == math.inf:
        return "infinitely many trees"
    text = count_text(count)
    shown = text if len(text) <= longest else f"about {Decimal(count):.2e}"
    return f"{shown} {plural('tree', count)}"
