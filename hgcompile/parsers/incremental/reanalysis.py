"""Compares the best analyses before and after a word, to find what that word made it give up."""

from typing import NamedTuple

from hgcompile.grammar.model import NONE
from hgcompile.text.trees import Node, Tree
from hgcompile.text.vocabulary import quoted

# Where these attach is a treebank's convention, so they are left out, as evalb leaves them out.
_PUNCTUATION = frozenset([*".,;:!?…—–\"'`“”‘’«»", "``", "''", "--", "..."])


class Constituent(NamedTuple):
    """A node of an analysis that covers at least one word, with its parent's label.

    `holder` is the parent's label if the analysis is committed to the parent.
    """

    parent: str | None
    label: str
    begin: int
    end: int
    holder: str | None
    is_tag: bool
    is_committed: bool


class Outline(NamedTuple):
    """An analysis's words and constituents. Later constituents come first, and so do outer ones."""

    words: list[str]
    constituents: list[Constituent]

    @classmethod
    def of(cls, tree: Tree) -> "Outline":
        words: list[str] = []
        found = []
        # A phrase is popped twice. The second time, it has the point at which it began.
        pending: list[tuple[Tree, str | None, str | None, int]] = [(tree, None, None, NONE)]
        predicted = _predicted(tree)
        while pending:
            node, parent, holder, begin = pending.pop()
            if isinstance(node, str):
                if node not in _PUNCTUATION:
                    words.append(node)
                continue
            label, children, _ = node
            at, is_committed = len(words), id(node) not in predicted
            if begin != NONE:
                if begin < at:
                    found.append(Constituent(parent, label, begin, at, holder, False, is_committed))
            elif len(children) == 1 and isinstance(word := children[0], str):
                if word not in _PUNCTUATION:
                    is_held = holder is not None
                    found.append(Constituent(parent, label, at, at + 1, holder, True, is_held))
                    words.append(word)
            else:
                below: str | None = label
                if not is_committed:
                    # In an adjunction, such as NP -> NP PP, the child takes its parent's place.
                    below = holder if getattr(children[0], "label", None) == label else None
                pending.append((node, parent, holder, at))
                pending += [(child, label, below, NONE) for child in reversed(children)]
        return cls(words, found[::-1])

    def given_up_in(self, later: "Outline") -> str | None:
        """Describe the widest constituent that a later analysis gives up, or return None.

        It is kept if it is there under its holder, if it has one. It may grow by the later words,
        and a word may change its tag under the same holder.
        """
        length, kept = len(self.words), set[tuple[str | None, str | None, int, int]]()
        for parent, label, begin, end, _, is_tag, _ in later.constituents:
            end = min(end, length)
            kept.update([(parent, label, begin, end), (None, label, begin, end)])
            if is_tag:
                kept.add((parent, None, begin, end))
        lost = [
            node
            for node in self.constituents
            if node.is_committed
            and (node.holder, node.label, node.begin, node.end) not in kept
            and not (node.is_tag and (node.holder, None, node.begin, node.end) in kept)
        ]
        if not lost:
            return None
        node = max(lost, key=lambda node: node.end - node.begin)
        phrase = quoted(" ".join(self.words[node.begin : node.end]))
        return f"{node.label} {phrase} under {node.holder or node.parent}"


def _predicted(tree: Tree) -> set[int]:
    """Find the ids of the nodes that have only their first child so far, and wait for others.

    So does a node whose only child is such a node. They all lie on the way to the last word.
    """
    found, unary = set[int](), []
    while isinstance(tree, Node):
        children = [child for child in tree.children if not _is_punctuation(child)]
        if not (begun := [c for c in children if isinstance(c, str) or c.children]):
            break
        unary.append(id(tree))
        if len(children) > 1:
            found.update(unary if len(begun) == 1 else ())
            unary = []
        tree = begun[-1]
    return found


def _is_punctuation(tree: Tree) -> bool:
    """Tell whether all that a node has so far is a mark of punctuation."""
    while isinstance(tree, Node):
        if not tree.children or any(getattr(c, "children", True) for c in tree.children[1:2]):
            return False
        tree = tree.children[0]
    return tree in _PUNCTUATION
