"""Sentences with their mean ratings, from a table or from pairs."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any, NamedTuple

from hgcompile.errors import HgcompileError, WrongTypeError, first_faults, listing, plural
from hgcompile.parsers.parser import Parser
from hgcompile.support.files import PathLike
from hgcompile.text.decoding import display_name
from hgcompile.text.lattice import Lattice, UnsplittableError
from hgcompile.text.numbers import Column
from hgcompile.text.sentences import unstarred
from hgcompile.text.tables import MissingColumnError, read_table

# What a spreadsheet's last row may be called.
_TOTAL = re.compile(r"(?i)\s*(?:(?:grand )?total|sum|mean|average):?\s*")


class Columns(NamedTuple):
    sentence: str
    rating: str


class Item(NamedTuple):
    sentence: str
    words: Lattice
    rating: float


class _Rated(NamedTuple):
    """`place` leads a message. The `rating` is None for a blank, or says what is wrong with it."""

    place: str
    sentence: Any
    rating: float | str | None


def read_items(
    parser: Parser, ratings: Any, encoding: str | None, columns: Columns, loose: bool
) -> tuple[list[Item], list[str]]:
    """One item for each sentence, however many rows it has; and notes on what was made of them.

    Words are matched as `parse` matches them, so that it gives the energies that were fitted.
    """
    is_path = isinstance(ratings, str | os.PathLike)
    rows = list(_rows(ratings, encoding, columns) if is_path else _pairs(ratings, columns))
    last = str(rows[-1].sentence) if rows else ""
    has_total = bool(_TOTAL.fullmatch(last)) and not parser.surface.knows(last)
    rows = rows[:-1] if has_total else rows
    faults, loosely, unknown = [], 0, dict[str, str]()
    texts: dict[Lattice, str] = {}
    given: dict[Lattice, list[float]] = defaultdict(list)
    for place, sentence, rating in (row for row in rows if row.rating is not None):
        try:
            if not isinstance(rating, float):
                raise HgcompileError(rating)
            if isinstance(sentence, str):
                sentence, _ = unstarred(sentence, parser.surface.knows)
            words = parser.words_of(sentence, loose).lattice
            if not words.length:
                raise HgcompileError("this rating has no sentence")
        except (HgcompileError, UnsplittableError) as error:
            faults.append(f"{place}: {error}")
            continue
        loosely += loose and words != parser.words_of(sentence).lattice
        for word in parser.surface.vocabulary.unknown_words(words):
            unknown.setdefault(word, place)
        texts.setdefault(
            words, sentence.strip() if isinstance(sentence, str) else " ".join(sentence)
        )
        given[words].append(rating)
    if faults:
        raise HgcompileError(first_faults(faults))
    if not loose and not parser.surface.takes_raw_text:
        _refuse_near_misses(parser, unknown)
    blanks, repeats = (
        sum(row.rating is None for row in rows),
        sum(map(len, given.values())) - len(given),
    )
    notes = {
        f"left out the last row, {last.strip()!r}": has_total,
        f"left out {blanks:,} {plural('row', blanks)} with no rating": blanks,
        "a sentence with several ratings counts once, with their mean": repeats,
        f"capitals and punctuation were passed over in {loosely:,} of the rows; "
        "parse with --loose to get the same energies": loosely,
        f"words that the grammar lacks count as strays: {listing(map(repr, unknown))}": unknown,
    }
    items = [Item(texts[words], words, math.fsum(own) / len(own)) for words, own in given.items()]
    return items, [note for note, applies in notes.items() if applies]


def _refuse_near_misses(parser: Parser, unknown: dict[str, str]) -> None:
    """As strays, capitals and full stops would swamp what the ratings say of the grammar."""
    if near := [word for word in unknown if parser.surface.vocabulary.matches_loosely(word)]:
        raise HgcompileError(
            f"{unknown[near[0]]}: the grammar has these words only in another letter case, or "
            f"without punctuation: {listing(map(repr, near))}; give --loose, both to fit and when "
            "you parse with the fitted strengths"
        )


def _rows(path: PathLike, encoding: str | None, columns: Columns) -> Iterator[_Rated]:
    try:
        rows = list(read_table(path, columns, encoding))
    except MissingColumnError as error:
        raise HgcompileError(f"{error}; name yours by --column and --rating-column") from None
    column = Column([row.cell(columns.rating) for row in rows])
    for row in rows:
        try:
            rating = row.fault or column.number(row.cell(columns.rating))
        except ValueError as error:
            rating = f"the rating {error}"
        yield _Rated(f"{display_name(path)}:{row.line}", row.cell(columns.sentence), rating)


def _pairs(ratings: Any, columns: Columns) -> Iterator[_Rated]:
    if hasattr(ratings, "columns"):
        if lacking := [name for name in columns if name not in ratings.columns]:
            raise HgcompileError(
                f"this data frame has no column {' or '.join(lacking)}; its columns are "
                f"{listing(map(repr, ratings.columns))}; name yours by column= and rating_column="
            )
        ratings = zip(*(ratings[name] for name in columns), strict=True)
    elif hasattr(ratings, "items"):
        ratings = ratings.items()
    for number, pair in enumerate(ratings if isinstance(ratings, Iterable) else [ratings], 1):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise WrongTypeError(
                f"ratings are a path or (sentence, rating) pairs, not {pair!r:.60}"
            )
        sentence, rating = pair
        if isinstance(rating, Real) and not math.isinf(rating):
            rating = None if math.isnan(rating) else float(rating)
        elif rating is not None:
            rating = f"the rating {rating!r:.40} is not a number"
        yield _Rated(f"pair {number:,}", sentence, rating)
