"""From trees to the text of a weighted grammar."""

from collections.abc import Sequence
from typing import NamedTuple

from hgcompile.errors import HgcompileError, listing, plural
from hgcompile.grammar.annotation import DIRECTIVE, ROOT, Cleaner, under_root
from hgcompile.grammar.model import Grammar, Kind
from hgcompile.grammar.word_classes import is_class
from hgcompile.reading import read_string
from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import Node, Tree
from hgcompile.treebank.counts import Name, annotated_counts, plain_counts
from hgcompile.treebank.smoothing import smooth
from hgcompile.treebank.writing import rule_lines, written

_KEY = [
    "# NP^S is an NP under an S. After that may come its first tag, and flat if it has only tags.",
    "# @NP^NN stands for the first children of an NP, before an NN. Trees do not show it.",
    "# '<unk:Aa:ing>' stands for unknown words of that shape and ending.",
    f"# {ROOT} shows only over a sentence that is left in pieces.",
]
_PLAIN_KEY = ["# Each rule's probability is its share of its category's nodes."]


class Induced(NamedTuple):
    text: str
    grammar: Grammar
    summary: list[tuple[str, str]]


def induce(given: Sequence[Tree], plain: bool = False) -> Induced:
    cleaned = list(map(Cleaner().cleaned, given))
    trees = [tree for tree in cleaned if isinstance(tree, Node)]
    if not trees:
        raise HgcompileError("there is no tree to induce a grammar from")
    roots = {tree.label for tree in trees}
    has_own_root = plain and len(roots) == 1
    start = Name(roots.pop() if has_own_root else ROOT)
    trees = trees if has_own_root else list(map(under_root, trees))
    weights = plain_counts(trees) if plain else annotated_counts(trees)
    if not plain:
        smooth(weights, trees)
    items = {item for rules in weights.values() for right in rules for item in right}
    words = {item for item in items if isinstance(item, str)}
    if "" in words or any(not name.label for name in weights):
        raise HgcompileError("a tree has an empty word or label, which a grammar cannot hold")
    is_escaped = any(written(name) != name.label for name in weights) or any(
        written(word)[1:-1] != word for word in words
    )
    is_textbook = has_own_root and not is_escaped and all(map(_same, given, cleaned))
    source = f"{len(trees):,} {plural('tree', len(trees))}"
    lines = [f"# Induced from {source}.", *(_PLAIN_KEY if plain else _KEY)]
    lines += [*[DIRECTIVE] * (not is_textbook), f"%start {written(start)}"]
    lines += rule_lines(weights, start, exact=plain)
    text = "\n".join([*lines, ""])
    # The grammar is what the text says, so a file and an object cannot differ.
    grammar = read_string(text, name="<induced>")
    if lost := words.symmetric_difference(grammar.names(Kind.WORD)):
        raise HgcompileError(f"a grammar file cannot hold {listing(map(repr, sorted(lost)))}")
    classes = 0 if plain else sum(map(is_class, words))
    empty = len(given) - len(trees)
    labels = len({name.label for name in weights})
    summary = [
        ("read", source + (f", and {empty:,} with nothing but traces" if empty else "")),
        ("rules", f"{sum(map(len, weights.values())):,}"),
        ("categories", f"{len(weights):,} with the helpers, for {labels:,} labels"),
        ("words", f"{len(words) - classes:,}, and {classes:,} classes for unknown words"),
    ]
    return Induced(text, grammar, summary)


def _same(first: Tree, second: Tree | None) -> bool:
    """Comparing tuples would recurse."""
    return second is not None and to_brackets(first) == to_brackets(second)
