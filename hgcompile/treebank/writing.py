"""Weighted rules as a grammar file, in which any label and any word stay as they are."""

import math
from collections.abc import Iterator
from functools import cache

from hgcompile.surfaces.annotated.names import (
    ANNOTATION_MARK,
    HELPER_MARK,
    digits,
    written_label,
    written_word,
)
from hgcompile.treebank.counts import Item, Name, Weights

_DIGITS = 6


def rule_lines(weights: Weights, start: Name, exact: bool) -> Iterator[str]:
    """Yield the rules as lines: the start first, the lexicon last, and likelier rules earlier."""

    def place(name: Name) -> tuple[bool, bool, str, bool, Name]:
        is_tag = all(isinstance(item, str) for right in weights[name] for item in right)
        return name.label != start.label, is_tag, name.label, name.is_helper, name

    text_of = cache(written)
    for name in sorted(weights, key=place):
        sides = {" ".join(map(text_of, right)): number for right, number in weights[name].items()}
        rules = sorted(sides, key=lambda side: (-sides[side], side))
        total = math.fsum(sides.values())
        shares = [sides[side] / total for side in rules]
        if not exact:
            shares = [float(f"{share:.{_DIGITS}g}") for share in shares]
            shares[0] = round(1 - math.fsum(shares[1:]), 15)
        yield ""
        for side, share in zip(rules, shares, strict=True):
            yield f"{text_of(name)} -> {side}{side and ' '}[{digits(share)}]"


def written(item: Item) -> str:
    if isinstance(item, str):
        return written_word(item)
    parts = [
        written_label(item.label),
        *map(written_label, filter(None, (item.parent, *item.marks))),
    ]
    return HELPER_MARK * item.is_helper + ANNOTATION_MARK.join(parts)
