"""Induces a weighted grammar from trees, and writes it as text."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from hgcompile.errors import GrammarWarning, HgcompileError, listing, option, plural, warn
from hgcompile.grammar.model import Grammar, Kind
from hgcompile.reading import read_string
from hgcompile.surfaces.annotated.names import (
    ANNOTATION_MARK,
    DIRECTIVE,
    HELPER_MARK,
    ROOT,
    Cleaner,
    digits,
    under_root,
    written_label,
    written_word,
)
from hgcompile.surfaces.annotated.word_classes import is_class
from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import Node, Tree
from hgcompile.treebank.counts import Item, Name, Weights, annotated_counts, nodes_of, plain_counts
from hgcompile.treebank.smoothing import Text, add_words, smooth

_LEGEND = [
    "# NP^S is an NP under an S. After that may come its first tag, and flat if it has only tags.",
    "# @NP^NN stands for the first children of an NP, before an NN. Trees do not show it.",
    "# '<unk:Aa:ing>' stands for unknown words of that shape and ending.",
    f"# {ROOT} shows only over a sentence that is left in pieces.",
]
_PLAIN_LEGEND = ["# Each rule's probability is its share of its category's nodes."]
_LONGEST_EXAMPLE = 40
_DIGITS = 6


class Induced(NamedTuple):
    text: str
    grammar: Grammar
    summary: list[tuple[str, str]]


def induce(given: Sequence[Tree], plain: bool = False, text: Text | None = None) -> Induced:
    """Induce a grammar. The words of the `text` are added, with the tags of their classes."""
    if plain and text is not None:
        raise HgcompileError(
            f"{option('words')} gives a word the tags of its class, and a grammar that is induced "
            f"with {option('plain', True)} has no classes"
        )
    cleaner, left_out = Cleaner(), list[tuple[str, Tree]]()
    cleaned = [cleaner.cleaned(tree, left_out) for tree in given]
    trees = [tree for tree in cleaned if isinstance(tree, Node)]
    if not trees:
        raise HgcompileError("there is no tree to induce a grammar from")
    warn_of_bracketed_words(trees)
    roots = {tree.label for tree in trees}
    has_own_root = plain and len(roots) == 1 and "" not in roots
    start = Name(roots.pop() if has_own_root else ROOT)
    trees = trees if has_own_root else list(map(under_root, trees))
    weights = plain_counts(trees) if plain else annotated_counts(trees)
    if not plain:
        smooth(weights, trees)
    added = 0 if text is None else add_words(weights, text)
    items = {item for rules in weights.values() for right in rules for item in right}
    words = {item for item in items if isinstance(item, str)}
    if "" in words or any(not name.label for name in weights):
        raise HgcompileError("a tree has an empty word or label, which a grammar cannot hold")
    is_escaped = any(_written(name) != name.label for name in weights) or any(
        _written(word)[1:-1] != word for word in words
    )
    is_textbook = has_own_root and not is_escaped and all(map(_same, given, cleaned))
    source = f"{len(trees):,} {plural('tree', len(trees))}"
    without = " and ".join(dict.fromkeys(f"{kind}s" for kind, _ in left_out))
    lines = [f"# Induced from {source}{without and ', without their '}{without}."]
    lines += _PLAIN_LEGEND if plain else _LEGEND
    if not is_textbook:
        lines.append(DIRECTIVE)
    lines.append(f"%start {_written(start)}")
    lines += _rule_lines(weights, start, exact=plain)
    written = "\n".join([*lines, ""])
    # Read the grammar back from the text, so that the file and the object cannot differ.
    grammar = read_string(written, name="<induced>")
    if lost := words.symmetric_difference(grammar.names(Kind.WORD)):
        raise HgcompileError(f"a grammar file cannot hold {listing(map(repr, sorted(lost)))}")
    classes = 0 if plain else sum(map(is_class, words))
    labels = len({name.label for name in weights})
    omitted = _omitted(left_out, len(given) - len(trees))
    summary = [
        ("read", source),
        *([("left out", omitted)] if omitted else []),
        ("rules", f"{sum(map(len, weights.values())):,}"),
        ("categories", f"{len(weights):,} with the helpers, for {labels:,} labels"),
        ("words", f"{len(words) - classes:,}, and {classes:,} classes for unknown words"),
        *([] if text is None else [("added", f"{added:,} of those words, from your text")]),
    ]
    return Induced(written, grammar, summary)


def warn_of_bracketed_words(trees: Iterable[Tree], labels: Collection[str] = ()) -> None:
    """Warn of trees such as (NNP (Gazette)), where a word in brackets is read as a label.

    A grammar's own `labels` get no warning.
    """
    nodes = nodes_of(trees)
    known = {*labels, *(node.label for node in nodes if node.children)}
    if lone := dict.fromkeys(to_brackets(node) for node in nodes if node.label not in known):
        warn(
            f"these are read as categories with no children, not as words: {listing(lone)}; "
            "write a word's brackets as \\( and \\), or as -LRB- and -RRB-",
            GrammarWarning,
        )


def _omitted(left_out: Sequence[tuple[str, Tree]], empty_trees: int) -> str:
    """Summarise what was left out: how many of each kind, with the first as an example."""
    parts = []
    for kind in dict.fromkeys(kind for kind, _ in left_out):
        found = [item for other, item in left_out if other == kind]
        first = to_brackets(found[0])
        example = first if len(first) <= _LONGEST_EXAMPLE else first[:_LONGEST_EXAMPLE] + "…"
        parts.append(f"{len(found):,} {plural(kind, len(found))} such as {example}")
    if empty_trees:
        parts.append(f"{empty_trees:,} {plural('tree', empty_trees)} with nothing else")
    return ", ".join(parts)


def _same(first: Tree, second: Tree | None) -> bool:
    """Compare two trees as text, since comparing deep tuples would overflow the stack."""
    return second is not None and to_brackets(first) == to_brackets(second)


def _rule_lines(weights: Weights, start: Name, exact: bool) -> Iterator[str]:
    """Yield the rules as lines: the start first, the lexicon last, and likelier rules earlier."""

    def place(name: Name) -> tuple[bool, bool, str, bool, Name]:
        is_tag = all(isinstance(item, str) for right in weights[name] for item in right)
        return name.label != start.label, is_tag, name.label, name.is_helper, name

    text_of = cache(_written)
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


def _written(item: Item) -> str:
    if isinstance(item, str):
        return written_word(item)
    parts = [
        written_label(item.label),
        *map(written_label, filter(None, (item.parent, *item.marks))),
    ]
    return HELPER_MARK * item.is_helper + ANNOTATION_MARK.join(parts)
