"""What names mean in a grammar that is marked %annotated, and how a treebank's trees fit it.

NP^S     the label NP, with whatever follows ^ as its annotation
@NP^NN   a helper over the first children of an NP, which trees do not show
TOP      as the start, a root over all, which shows only over several children
%7C      in a name or a word, a character by its bytes in UTF-8
"""

import re
from collections.abc import Collection, Sequence
from itertools import count
from urllib.parse import unquote

from hgcompile.grammar.model import NONE, Grammar, Kind
from hgcompile.surfaces.annotated.word_classes import WordClasses
from hgcompile.text.conventions import Conventions, without_blanks
from hgcompile.text.decoding import composed
from hgcompile.text.tree_text import ROOT_LABELS
from hgcompile.text.trees import Node, Site, Tree, children_of, fold, is_tag

DIRECTIVE = "%annotated"
ROOT = "TOP"
HELPER_MARK, ANNOTATION_MARK = "@", "^"
_FUNCTION_TAGS = re.compile(r"(?<=[^-=])(?:[-=][A-Z0-9]+)+\Z")


def label_of(name: str) -> str:
    """A helper's is that of the category which it helps."""
    return composed(unquote(name.removeprefix(HELPER_MARK).partition(ANNOTATION_MARK)[0]))


def conventions_of(grammar: Grammar, but_for: Collection[str] = ()) -> Conventions:
    """The treebanks' conventions, which spare this grammar's words and labels, `but_for` some."""
    shown = list(map(grammar.shown, range(len(grammar.symbols))))
    labels = {name for kind, name, _ in shown if kind is Kind.CATEGORY}
    pairs = ((shown[left], shown[child]) for left, right in grammar.rules for child in right)
    tagged = {(above.name, word.name) for above, word in pairs if word.kind is Kind.WORD}
    return Conventions(labels.difference(but_for), tagged)


class Cleaner:
    """Drops blanks and the nodes that they empty, function tags, and a label said twice.

    It spares a grammar's own `labels`, and those that the grammar `repeats`.
    """

    def __init__(self, labels: Collection[str] = (), repeats: Collection[str] = ()) -> None:
        self._labels, self._repeats = labels, repeats

    def cleaned(self, tree: Tree, left_out: list[tuple[str, Tree]] | None = None) -> Tree | None:
        """A treebank's tree as a grammar is induced from it. `left_out` is as in `Conventions`."""
        return fold(Conventions().blanked(tree, left_out), children_of, self.over)

    def over(self, item: Tree, parts: Sequence[Tree | None]) -> Tree | None:
        """A node over its cleaned children."""
        if not isinstance(node := without_blanks(item, parts), Node):
            return None if node is None else composed(node)
        label, children = composed(node.label), node.children
        if label not in self._labels and not is_tag(node):
            label = _FUNCTION_TAGS.sub("", label)
        only = children[0] if len(children) == 1 else None
        is_repeated = isinstance(only, Node) and only.label == label and label not in self._repeats
        return only if is_repeated else Node(label, children)


def under_root(tree: Node) -> Node:
    """A treebank's own root over all, by any of its usual names, becomes ours."""
    return Node(ROOT, tree.children if tree.label in ROOT_LABELS else (tree,))


class _Fitted(Site):
    """A node as the grammar has it, at its place in the user's tree."""

    __slots__ = ("_children",)

    def __init__(self, tree: Tree, origin: Site, children: list[Site]) -> None:
        super().__init__(tree, origin.parent, origin.index)
        self._children = children

    def children(self) -> list[Site]:
        return self._children


class Annotation:
    """Takes trees as a treebank has them to an annotated grammar, and back."""

    def __init__(self, grammar: Grammar) -> None:
        shown = list(map(grammar.shown, range(len(grammar.symbols))))
        self._labels = {name for kind, name, _ in shown if kind is Kind.CATEGORY}
        below_root = (rule for rule in grammar.rules if grammar.symbols[rule.category].name != ROOT)
        units = (rule for rule in below_root if len(rule.children) == 1)
        repeats = {shown[left].name for left, (only,) in units if shown[left] == shown[only]}
        self._cleaner = Cleaner(self._labels, repeats)
        self.conventions = conventions_of(grammar)
        self._has_root = grammar.symbols[grammar.start].name == ROOT
        self._labels_by_number = [name for _, name, _ in shown]
        # For each label that has helpers: the first of them, and the fewest children of any.
        self._helpers: dict[str, tuple[int, int]] = {}
        firsts = {look: number for number, look in reversed(list(enumerate(shown)))}
        for left, right in grammar.rules:
            if shown[left].kind is Kind.GROUP and shown[right[0]].kind is not Kind.GROUP:
                self._helpers[shown[left].name] = firsts[shown[left]], len(right)
        self.classes = WordClasses(frozenset(grammar.names(Kind.WORD)))

    def fitted(self, tree: Tree) -> Site:
        """Cleaned, with classes for unknown words, and under the root."""
        words = count()

        def fit(site: Site, parts: list[Site | None]) -> Site | None:
            kept = [part for part in parts if part]
            item = self._cleaner.over(site.tree, [p.tree if p else None for p in parts])
            if isinstance(item, str):
                item = self.classes.word_for(item, is_first=next(words) == 0)
            elif kept and item is kept[0].tree:
                return kept[0]
            return None if item is None else _Fitted(item, site, kept)

        top = fold(Site(self.conventions.blanked(tree)), Site.children, fit) or Site(tree)
        if not self._has_root or isinstance(top.tree, str):
            return top
        is_root = top.tree.label in ROOT_LABELS and top.tree.label not in self._labels - {ROOT}
        below = top.children() if is_root else [top]
        return _Fitted(Node(ROOT, tuple(site.tree for site in below)), top, below)

    def helpers_over(self, category: int, children: list[int]) -> list[tuple[int, int]]:
        """The nested helpers over these children, innermost first, each with where it ends."""
        label = None if category == NONE else self._labels_by_number[category]
        helper, fewest = self._helpers.get(label or "", (NONE, len(children)))
        return [(helper, end) for end in range(fewest, len(children))]

    def shown(self, tree: Tree) -> Tree:
        if self._has_root and isinstance(tree, Node) and tree.label == ROOT and not is_tag(tree):
            only = tree.children[0] if len(tree.children) == 1 else None
            return only if isinstance(only, Node) and only.label != ROOT else tree
        return tree
