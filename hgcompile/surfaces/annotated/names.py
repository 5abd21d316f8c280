"""The names of a grammar that is marked %annotated, and the cleaning of trees to match them.

NP^S     the label NP, with whatever follows ^ as its annotation
@NP^NN   a helper over the first children of an NP, which trees do not show
TOP      the start, which trees show only if it has several children
%7C      in a name or a word, a character written as its bytes in UTF-8
"""

import re
from collections.abc import Collection, Sequence
from unicodedata import combining
from urllib.parse import unquote

import numpy as np

from hgcompile.text.conventions import Conventions, without_blanks
from hgcompile.text.decoding import composed
from hgcompile.text.tree_text import ROOT_LABELS
from hgcompile.text.trees import Node, Tree, children_of, fold, is_tag

NOTATION = "annotated"
DIRECTIVE = "%annotated"
ROOT = "TOP"
HELPER_MARK, ANNOTATION_MARK = "@", "^"
_FUNCTION_TAGS = re.compile(r"(?<=[^-=])(?:[-=][A-Z0-9]+)+\Z")
# The characters that need an escape. The Penn Treebank's signs need none, nor does a letter or
# digit of any script.
_ESCAPED_IN_LABEL = re.compile(r"[^\w$,.:`-]|(?<=-)-|(?<=[,.:])\d|(?<=:):")
_ESCAPED_IN_WORD = re.compile(r"""[\s‘’‚“”„«»|]|%(?=[0-9A-Fa-f]{2})|\\(?=['"]|\Z)""")
_EMPTY_NAME = re.compile(r"(?i:epsilon|lambda|ε|λ)")


def label_of(name: str) -> str:
    """Return the label that trees show for a name. For the helper `@NP^NN`, that is NP."""
    return composed(unquote(name.removeprefix(HELPER_MARK).partition(ANNOTATION_MARK)[0]))


class Cleaner:
    """Cleans a treebank's trees.

    It drops BLANK nodes and the parents that they leave empty, cuts function tags off labels, and
    merges a node with an only child of the same label. It keeps the function tags of a grammar's
    own `labels`, and does not merge the labels in `repeats`.
    """

    def __init__(self, labels: Collection[str] = (), repeats: Collection[str] = ()) -> None:
        self._labels, self._repeats = labels, repeats

    def cleaned(self, tree: Tree, left_out: list[tuple[str, Tree]] | None = None) -> Tree | None:
        """Clean a whole tree for inducing a grammar. `left_out` is as in `Conventions`."""
        return fold(Conventions().blanked(tree, left_out), children_of, self.over)

    def over(self, item: Tree, parts: Sequence[Tree | None]) -> Tree | None:
        """Clean one node, given its cleaned children. None means that it is dropped."""
        if not isinstance(node := without_blanks(item, parts), Node):
            return None if node is None else composed(node)
        label, children = composed(node.label), node.children
        if label not in self._labels and not is_tag(node):
            label = _FUNCTION_TAGS.sub("", label)
        only = children[0] if len(children) == 1 else None
        is_repeated = isinstance(only, Node) and only.label == label and label not in self._repeats
        return only if is_repeated else Node(label, children)


def under_root(tree: Node) -> Node:
    """Put a tree under TOP, which replaces a treebank's own root label, such as ROOT."""
    return Node(ROOT, tree.children if tree.label in ROOT_LABELS else (tree,))


def written_word(word: str) -> str:
    """Quote and escape a word, so that it reads back unchanged from a grammar file."""
    word = _escaped(word, _ESCAPED_IN_WORD)
    return '"' + word.replace('"', "%22") + '"' if "'" in word else f"'{word}'"


def written_label(label: str) -> str:
    if _EMPTY_NAME.fullmatch(label):
        return _percent(label[0]) + label[1:]
    return _escaped(label, _ESCAPED_IN_LABEL)


def _escaped(text: str, special: re.Pattern[str]) -> str:
    escaped = special.sub(lambda match: _percent(match[0]), text)
    if escaped == text and text.isprintable():
        return text
    # A combining accent is escaped too, or it would join the last letter of an escape.
    return "".join(c if c.isprintable() and not combining(c) else _percent(c) for c in escaped)


def _percent(letter: str) -> str:
    return "%" + letter.encode().hex("%").upper()


def digits(share: float) -> str:
    """Write a probability without an exponent, since NLTK reads none."""
    text = repr(share)
    return np.format_float_positional(share) if "e" in text else text
