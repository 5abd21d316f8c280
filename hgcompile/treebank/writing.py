"""Weighted rules as a grammar file, in which any label and any word stay as they are."""

import math
import re
from collections.abc import Iterator
from functools import cache
from unicodedata import combining

import numpy as np

from hgcompile.errors import HgcompileError
from hgcompile.grammar.model import Grammar, Kind
from hgcompile.grammar.printing import to_text
from hgcompile.support.files import PathLike, write_bytes
from hgcompile.surfaces.annotated.names import ANNOTATION_MARK, DIRECTIVE, HELPER_MARK
from hgcompile.treebank.counts import Item, Name, Weights

_DIGITS = 6
# The Penn Treebank's signs read back as they are. So does a letter or digit of any script.
_ODD_IN_LABEL = re.compile(r"[^\w$,.:`-]|(?<=-)-|(?<=[,.:])\d|(?<=:):")
_ODD_IN_WORD = re.compile(r"""[\s‘’‚“”„«»|]|%(?=[0-9A-Fa-f]{2})|\\(?=['"]|\Z)""")
_EMPTY_NAME = re.compile(r"(?i:epsilon|lambda|ε|λ)")


def rule_lines(weights: Weights, start: Name, exact: bool) -> Iterator[str]:
    """The start first and the lexicon last; a category's likeliest rule first."""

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
            yield f"{text_of(name)} -> {side}{side and ' '}[{_digits(share)}]"


def write_rules(grammar: Grammar, path: PathLike) -> None:
    """A grammar's rules as they are now, whatever text they came from."""
    if not grammar.is_annotated and (grammar.lexer or grammar.labels):
        lost = "a Lark grammar's terminals" if grammar.lexer else "labels that categories share"
        raise HgcompileError(
            f"{path}: a file of plain rules cannot hold {lost}; compile this grammar, and save "
            "the network"
        )
    write_bytes(path, (annotated_text if grammar.is_annotated else to_text)(grammar).encode())


def annotated_text(grammar: Grammar) -> str:
    """An annotated grammar's categories have their written names, so only words need escapes."""
    names = [written(name) if kind is Kind.WORD else name for kind, name, _ in grammar.symbols]
    lines = [DIRECTIVE, f"%start {names[grammar.start]}"]
    for number, (category, children) in enumerate(grammar.rules):
        weight = [f"[{_digits(grammar.probabilities[number])}]"] if grammar.probabilities else []
        lines.append(" ".join([names[category], "->", *(names[c] for c in children), *weight]))
    return "\n".join([*lines, ""])


def written(item: Item) -> str:
    if isinstance(item, str):
        word = _escaped(item, _ODD_IN_WORD)
        return '"' + word.replace('"', "%22") + '"' if "'" in word else f"'{word}'"
    parts = [_label(item.label), *map(_label, filter(None, (item.parent, *item.marks)))]
    return HELPER_MARK * item.is_helper + ANNOTATION_MARK.join(parts)


def _label(label: str) -> str:
    if _EMPTY_NAME.fullmatch(label):
        return _percent(label[0]) + label[1:]
    return _escaped(label, _ODD_IN_LABEL)


def _escaped(text: str, odd: re.Pattern[str]) -> str:
    escaped = odd.sub(lambda match: _percent(match[0]), text)
    if escaped == text and text.isprintable():
        return text
    # An accent would join the letter that ends an escape.
    return "".join(c if c.isprintable() and not combining(c) else _percent(c) for c in escaped)


def _percent(letter: str) -> str:
    return "%" + letter.encode().hex("%").upper()


def _digits(share: float) -> str:
    """NLTK reads no exponent."""
    text = repr(share)
    return np.format_float_positional(share) if "e" in text else text
