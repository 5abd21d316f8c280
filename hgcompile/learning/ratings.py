"""Sentences with their mean ratings, from a table or from pairs."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any, NamedTuple

from hgcompile.errors import HgcompileError, WrongTypeError, listing, plural
from hgcompile.parsing.parser import Parser
from hgcompile.reading.request import MAX_PROBLEMS
from hgcompile.support.files import PathLike
from hgcompile.text.decoding import display_name
from hgcompile.text.lattice import Lattice
from hgcompile.text.lexer import UnsplittableError
from hgcompile.text.numbers import Column
from hgcompile.text.tables import read_table

COLUMNS = ("sentence", "rating")


class Item(NamedTuple):
    sentence: str
    words: Lattice
    rating: float


class _Rated(NamedTuple):
    """`place` leads a message. The `rating` is None for a blank, or says what is wrong with it."""

    place: str
    sentence: Any
    rating: float | str | None


def read_items(parser: Parser, ratings: Any, encoding: str | None) -> tuple[list[Item], list[str]]:
    """One item for each sentence, however many rows it has; and notes on what was made of them."""
    is_path = isinstance(ratings, str | os.PathLike)
    rows = list(_rows(ratings, encoding) if is_path else _pairs(ratings))
    faults, loosely, unknown = [], 0, dict[str, None]()
    texts: dict[Lattice, str] = {}
    given: dict[Lattice, list[float]] = defaultdict(list)
    for place, sentence, rating in (row for row in rows if row.rating is not None):
        try:
            if not isinstance(rating, float):
                raise HgcompileError(rating)
            words = parser.words_of(sentence).lattice
            if not words.length:
                raise HgcompileError("this rating has no sentence")
        except (HgcompileError, UnsplittableError) as error:
            faults.append(f"{place}: {error}")
            continue
        if parser.vocabulary.unknown_words(words) and not parser.transform.source.lexer:
            exact, words = words, parser.words_of(sentence, loose=True).lattice
            loosely += words != exact
        unknown |= dict.fromkeys(parser.vocabulary.unknown_words(words))
        texts.setdefault(
            words, sentence.strip() if isinstance(sentence, str) else " ".join(sentence)
        )
        given[words].append(rating)
    if faults:
        raise HgcompileError("\n".join(faults[:MAX_PROBLEMS]))
    blanks, repeats = (
        sum(row.rating is None for row in rows),
        sum(map(len, given.values())) - len(given),
    )
    notes = {
        f"left out {blanks:,} {plural('row', blanks)} with no rating": blanks,
        "a sentence with several ratings counts once, with their mean": repeats,
        f"capitals and punctuation were passed over in {loosely:,} of the rows": loosely,
        f"words that the grammar lacks count as strays: {listing(map(repr, unknown))}": unknown,
    }
    items = [Item(texts[words], words, math.fsum(own) / len(own)) for words, own in given.items()]
    return items, [note for note, applies in notes.items() if applies]


def _rows(path: PathLike, encoding: str | None) -> Iterator[_Rated]:
    rows = list(read_table(path, COLUMNS, encoding))
    column = Column([row.cell("rating") for row in rows])
    for row in rows:
        try:
            rating = row.fault or column.number(row.cell("rating"))
        except ValueError as error:
            rating = f"the rating {error}"
        yield _Rated(f"{display_name(path)}:{row.line}", row.cell("sentence"), rating)


def _pairs(ratings: Any) -> Iterator[_Rated]:
    if hasattr(ratings, "columns") and set(COLUMNS) <= set(ratings.columns):
        ratings = zip(*(ratings[name] for name in COLUMNS), strict=True)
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
