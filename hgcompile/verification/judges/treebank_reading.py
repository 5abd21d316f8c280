"""The judge's own conversion of a treebank's tree to an annotated grammar's labels and words.

It shares the table of conventions with the compiler, and none of the code that applies it.
"""

import re
import unicodedata
from collections.abc import Collection
from itertools import count
from urllib.parse import unquote

from hgcompile.grammar.model import Kind, Symbol
from hgcompile.text.conventions import CONVENTIONS, REFERENT, has_lemmas, without_lemma
from hgcompile.text.tree_text import ROOT_LABELS
from hgcompile.text.trees import Node, Tree, children_of, fold, is_tag
from hgcompile.verification.judges.productions import Production

_ROOT = "TOP"
_BRACKETS = {"(": "LRB", ")": "RRB", "[": "LSB", "]": "RSB", "{": "LCB", "}": "RCB"}


def label_in(name: str) -> str:
    return _composed(unquote(re.sub(r"^@|\^.*", "", name, flags=re.DOTALL)))


class TreebankReading:
    def __init__(self, productions: Collection[Production], start: Symbol) -> None:
        self._has_root = start.name == _ROOT
        self._labels: set[str] = set()
        self._tagged: set[tuple[str, str]] = set()
        self._repeated: set[str] = set()
        for left, right in productions:
            label = label_in(left.name)
            self._labels |= {label_in(s.name) for s in (left, *right) if s.kind is Kind.CATEGORY}
            self._tagged |= {(label, s.name) for s in right if s.kind is Kind.WORD}
            is_unit = len(right) == 1 and right[0].kind is left.kind and left.name != _ROOT
            if is_unit and label_in(right[0].name) == label:
                self._repeated.add(label)
        self._words = {word for _, word in self._tagged}

    def fitted(self, tree: Tree, texts: list[str] | None = None) -> Tree:
        """Clean the tree, replace unknown words by their classes, and put it under the root.

        The words as they were are added to `texts`.
        """
        spoken = fold(tree, self._spoken_children, _over) if not self._is_silent(tree, "") else None
        cut, places = spoken is not None and has_lemmas(spoken), count()

        def fit(item: Tree, below: list[Tree]) -> Tree:
            if isinstance(item, Node):
                return self._node(item.label, tuple(below))
            word = without_lemma(item) if cut and item not in self._words else item
            if texts is not None:
                texts.append(_composed(word))
            return self.word(_composed(word), is_first=next(places) == 0)

        top = tree if spoken is None else fold(spoken, children_of, fit)
        if not self._has_root or isinstance(top, str):
            return top
        is_root = top.label == _ROOT or top.label in set(ROOT_LABELS) - self._labels
        return Node(_ROOT, top.children if is_root else (top,))

    def shown(self, tree: Tree) -> Tree:
        """Give a tree of NLTK's chart plain labels. The root shows only over several children."""

        def relabel(item: Tree, below: list[Tree]) -> Tree:
            return item if isinstance(item, str) else Node(label_in(item.label), tuple(below))

        tree = fold(tree, children_of, relabel)
        match tree:
            case Node("TOP", (Node(label) as only,)) if self._has_root and label != _ROOT:
                return only
        return tree

    def has_root_over(self, whole: Tree, only: Tree) -> bool:
        """Tell whether `whole` is just `only` under the root, which users may leave out."""
        is_root = isinstance(only, str) or only.label in (_ROOT, *ROOT_LABELS)
        return self._has_root and not is_root and whole == Node(_ROOT, (only,))

    def _spoken_children(self, item: Tree) -> list[Tree]:
        label = "" if isinstance(item, str) else item.label
        follows_a_word = any(isinstance(child, str) for child in children_of(item)[:1])
        return [c for c in children_of(item) if not self._is_silent(c, label, follows_a_word)]

    def _is_silent(self, item: Tree, parent: str, follows_a_word: bool = False) -> bool:
        """Tell whether a node is a trace, a comment or a lemma."""
        if isinstance(item, str):
            return False
        for kind, label, word, above in CONVENTIONS:
            if not re.fullmatch(label, item.label):
                continue
            if word is None:
                if item.label not in self._labels and (kind != "lemma" or follows_a_word):
                    return True
            elif item.children and isinstance(text := item.children[0], str):
                fits = re.fullmatch(word, text) and re.fullmatch(above, parent)
                is_spared = (_composed(item.label), _composed(text)) in self._tagged
                if fits and not is_spared and len(self._spoken_children(item)) == 1:
                    return True
        return False

    def _node(self, label: str, children: tuple[Tree, ...]) -> Tree:
        if children and label not in self._labels:
            label = REFERENT.sub("", label)
        label = _composed(label)
        if label not in self._labels and not is_tag(Node(label, children)):
            label = re.sub(r"([^-=])(?:[-=][A-Z0-9]+)+\Z", r"\1", label)
        match children:
            case (Node(own) as only,) if own == label and label not in self._repeated:
                return only
        return Node(label, children)

    def word(self, text: str, is_first: bool) -> str:
        """Return the first of a word's spellings, and then of its classes, that the grammar has."""
        digit = "0" if any(c.isdigit() for c in text) else ""
        hyphen = "-" if "-" in text else ""
        if not any(c.isalpha() for c in text):
            shape = digit or "."
        elif text.isupper():
            shape = f"AA{digit}{hyphen}"
        elif text[0].isupper():
            shape = f"{'^' if is_first else ''}Aa{digit}{hyphen}"
        else:
            shape = f"a{digit}{hyphen}"
        endings = (text[begin:].lower() for begin in range(2, len(text)))
        candidates = [
            text,
            *([f"-{_BRACKETS[text]}-"] if text in _BRACKETS else []),
            *([text.lower()] if is_first else []),
            *(f"<unk:{shape}:{ending}>" for ending in endings if ending.isalpha()),
            f"<unk:{shape}>",
            "<unk>",
        ]
        return next((word for word in candidates if word in self._words), text)


def _over(item: Tree, below: list[Tree | None]) -> Tree | None:
    """Rebuild a node from the children that are left, or return None if it has lost them all."""
    if isinstance(item, str):
        return item
    kept = tuple(child for child in below if child is not None)
    return Node(item.label, kept) if kept or not item.children else None


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
