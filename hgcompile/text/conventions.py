"""Removes the traces, comments and lemmas that treebanks put in a tree beside its words.

Inducing a grammar, scoring a tree and comparing with gold trees all use the table `CONVENTIONS`. To
teach them another convention, add a row. docs/reference/notations.md lists them for users.
"""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from hgcompile.text.decoding import composed
from hgcompile.text.trees import Node, Tree, children_of, fold, is_tag, leaves, subtrees

TRACE_LABEL = "-NONE-"
# This stands in for a node that is left out, so that its siblings keep their positions.
BLANK = Node("", ())


class _Convention(NamedTuple):
    """Describes nodes to leave out, which are of this `kind`: a trace, a comment or a lemma.

    The other fields are regular expressions. They must match, in full, the node's label, its only
    word (if `word` is given), and its parent's label. `word` is tried only on words that start with
    * or 0.
    """

    kind: str
    label: str
    word: str | None = None
    parent: str = ".*"


def _with_function_tags(labels: str) -> str:
    return rf"(?:{labels})(?:[-=;].*)?"


_PHRASE = _with_function_tags("NP|NX|PP|VP|ADJP|ADVP|QP|IP|CP|CONJP|PRN")
_CLAUSE = _with_function_tags("IP|CP|SBAR|FRAG|RRC|CONJP|PP")
# The verbs and function words that the Penn-historical corpora supply where a text leaves them out.
_SUPPLIED = _with_function_tags(
    "(?:VB|VA|BE|HV|DO|MD|RD|AX|PASS)[A-Z0-9]*|TO|P|C|X|NEG|CONJ|SCON|CND"
)
CONVENTIONS = [
    _Convention("trace", TRACE_LABEL),
    _Convention("trace", ".*", r"\*(?:T|ICH|pro|PRO|con|exp|arb)\*|\*(?:[^*]+\*)?-\d+"),
    _Convention("trace", _PHRASE, r"\*(?:[^*]+\*\d*)?"),
    _Convention("trace", _SUPPLIED, r"\*", parent=_CLAUSE),
    _Convention("trace", _with_function_tags("W[A-Z]+P"), "0"),
    _Convention("trace", _with_function_tags("C"), "0", parent=_CLAUSE),
    _Convention("comment", "CODE"),
    # The Greynir corpus puts these nodes after a word, under the word's tag.
    _Convention("lemma", "lemma|exp_seg|exp_abbrev"),
]
# IcePaHC writes each word as form-lemma, and a word's own hyphen as <dash/>.
_WITH_LEMMA = re.compile(r"[^-]++-.*[^-]")
_DASH = "<dash/>"
# IcePaHC's trees are recognised by a tag with a case, or by punctuation that has a lemma.
_CASED_TAG, _SIGN_WITH_LEMMA = re.compile(r".+-[NADG]"), re.compile(r'([.,:;!?"])-\1')
_HISTORICAL_CLAUSE = re.compile(r"[IC]P-.+")
# Keyaki notes after a semicolon what a node refers to, as in NP;*SBJ* and PRO;{TARO}.
REFERENT = re.compile(r"(?<=.);[*{].*")


class Conventions:
    """Removes traces, comments and lemmas from trees.

    It keeps whatever a grammar has itself: its `labels`, and its (label, word) pairs in `tagged`.
    If a method is given the list `left_out`, it appends the kind and the subtree of each removal.
    """

    def __init__(
        self, labels: Collection[str] = (), tagged: Collection[tuple[str, str]] = ()
    ) -> None:
        self._labels, self._tagged = labels, tagged
        self._words = {word for _, word in tagged}

    def stripped(self, tree: Tree, left_out: list[tuple[str, Tree]] | None = None) -> Tree | None:
        """Remove those nodes, and any that lose all their children. None if nothing is left."""
        return fold(self.blanked(tree, left_out), children_of, without_blanks)

    def blanked(self, tree: Tree, left_out: list[tuple[str, Tree]] | None = None) -> Tree:
        """Replace those nodes by BLANK, which keeps the tree's shape, and cut off lemmas."""
        found = [] if left_out is None else left_out

        def kept(child: Tree, parent: Node) -> Tree:
            if isinstance(child, str) or not (kind := self._kind(child, parent)):
                return child
            found.append((kind, child))
            return BLANK

        def children(item: Tree) -> Sequence[Tree]:
            return () if isinstance(item, str) else [kept(c, item) for c in item.children]

        def cut(item: Tree, parts: list[Tree]) -> Tree:
            if not isinstance(item, str) or item in self._words:
                return self._rebuilt(item, parts)
            if _WITH_LEMMA.fullmatch(item):
                found.append(("lemma", item))
            return without_lemma(item)

        tree = fold(kept(tree, BLANK), children, self._rebuilt)
        return fold(tree, children_of, cut) if has_lemmas(tree) else tree

    def _rebuilt(self, item: Tree, parts: list[Tree]) -> Tree:
        if isinstance(item, str) or not parts:
            return item
        is_noted = ";" in item.label and item.label not in self._labels
        return Node(REFERENT.sub("", item.label) if is_noted else item.label, tuple(parts))

    def _kind(self, node: Node, parent: Node) -> str | None:
        for kind, _, word, above in _conventions_for(node.label):
            if word is None:
                is_placed = kind != "lemma" or _first_word(parent) is not None
                if is_placed and node.label not in self._labels:
                    return kind
            elif (
                (text := _first_word(node))
                and text[0] in "*0"
                and re.fullmatch(word, text)
                and re.fullmatch(above, parent.label)
                and all(isinstance(c, Node) and self._kind(c, node) for c in node.children[1:])
                and (composed(node.label), composed(text)) not in self._tagged
            ):
                return kind
        return None


def without_blanks(item: Tree, parts: Sequence[Tree | None]) -> Tree | None:
    """Rebuild a node from the children that are left. None if it is BLANK or has lost them all."""
    if isinstance(item, str):
        return item
    children = tuple(part for part in parts if part is not None)
    return None if item is BLANK or (parts and not children) else Node(item.label, children)


@lru_cache(maxsize=4096)
def _conventions_for(label: str) -> list[_Convention]:
    return [row for row in CONVENTIONS if re.fullmatch(row.label, label)]


def _first_word(node: Node) -> str | None:
    return node.children[0] if node.children and isinstance(node.children[0], str) else None


def without_lemma(word: str) -> str:
    if _WITH_LEMMA.fullmatch(word):
        pieces = word.split("-")
        word = "-".join(pieces[: (len(pieces) + 1) // 2])
    return word.replace(_DASH, "-")


def has_lemmas(tree: Tree) -> bool:
    """Tell whether a tree's words are written form-lemma, as in IcePaHC.

    Hyphens alone are no proof, since a heading may be the one word "well-being".
    """
    words = leaves(tree)
    joined = [word for word in words if "-" in word and _WITH_LEMMA.fullmatch(word)]
    if 2 * len(joined) <= sum(word != _DASH for word in words):
        return False
    nodes = [node for node in subtrees(tree) if isinstance(node, Node)]
    return (
        any(map(_SIGN_WITH_LEMMA.fullmatch, joined))
        or any(is_tag(node) and _CASED_TAG.fullmatch(node.label) for node in nodes)
        or (joined == words and any(_HISTORICAL_CLAUSE.fullmatch(node.label) for node in nodes))
    )
