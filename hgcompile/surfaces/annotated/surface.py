"""The surface of an annotated grammar. It takes trees straight from a treebank, and any word."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count

from hgcompile.grammar.model import NONE, Grammar, Kind, Source, Symbol
from hgcompile.surfaces.annotated.names import (
    DIRECTIVE,
    NOTATION,
    ROOT,
    Cleaner,
    digits,
    written_word,
)
from hgcompile.surfaces.annotated.word_classes import WordClasses, is_class
from hgcompile.surfaces.plain import Surface
from hgcompile.text.conventions import Conventions
from hgcompile.text.lattice import Lattice
from hgcompile.text.tree_text import ROOT_LABELS
from hgcompile.text.trees import Node, Site, Tree, fold, is_tag
from hgcompile.text.vocabulary import Matched


class _FittedSite(Site):
    """A node of the cleaned tree, which keeps the place that it had in the user's tree."""

    __slots__ = ("_children",)

    def __init__(self, tree: Tree, origin: Site, children: list[Site]) -> None:
        super().__init__(tree, origin.parent, origin.index)
        self._children = children

    def children(self) -> list[Site]:
        return self._children


class AnnotatedSurface(Surface):
    changes_trees = True

    @cached_property
    def classes(self) -> WordClasses:
        return WordClasses(frozenset(self.grammar.names(Kind.WORD)))

    def matched(self, sentence: str | Sequence[str], loose: bool = False) -> Matched:
        lattice = self.split(sentence)
        if isinstance(sentence, str):
            lattice = self.split(self.classes.parted(lattice.texts))
        found = Matched(lattice, [])
        if loose:
            found = self.vocabulary.in_any_case(self.classes.parted(lattice.texts))
        return found._replace(lattice=self.classes.applied_to(found.lattice))

    def stand_ins(self, lattice: Lattice) -> dict[str, str]:
        return {token.text: token.word for token in lattice.tokens if token.word != token.text}

    def unknown_words(self, lattice: Lattice) -> list[str]:
        classed = [text for text, word in self.stand_ins(lattice).items() if is_class(word)]
        return super().unknown_words(lattice) + classed

    def fitted(self, tree: Tree) -> Site:
        """Clean the tree, replace unknown words by their classes, and put it under the root."""
        words = count()

        def fit(site: Site, parts: list[Site | None]) -> Site | None:
            kept = [part for part in parts if part]
            item = self._cleaner.over(site.tree, [p.tree if p else None for p in parts])
            if isinstance(item, str):
                item = self.classes.word_for(item, is_first=next(words) == 0)
            elif kept and item is kept[0].tree:
                return kept[0]
            return None if item is None else _FittedSite(item, site, kept)

        top = fold(Site(self._conventions.blanked(tree)), Site.children, fit) or Site(tree)
        if not self._has_root or isinstance(top.tree, str):
            return top
        is_root = top.tree.label in ROOT_LABELS and top.tree.label not in self.labels - {ROOT}
        below = top.children() if is_root else [top]
        return _FittedSite(Node(ROOT, tuple(site.tree for site in below)), top, below)

    def helpers_over(self, category: int, children: list[int]) -> list[tuple[int, int]]:
        label = "" if category == NONE else self._shown_symbols[category].name
        helper, fewest = self._helpers.get(label, (NONE, len(children)))
        return [(helper, end) for end in range(fewest, len(children))]

    def spoken(self, tree: Tree) -> Tree | None:
        return self._conventions.stripped(tree)

    def shown(self, tree: Tree) -> Tree:
        if self._has_root and isinstance(tree, Node) and tree.label == ROOT and not is_tag(tree):
            only = tree.children[0] if len(tree.children) == 1 else None
            return only if isinstance(only, Node) and only.label != ROOT else tree
        return tree

    def text(self) -> str:
        """Write the rules as text.

        Categories keep their written names, so only words are escaped.
        """
        grammar = self.grammar
        names = [written_word(s.name) if s.kind is Kind.WORD else s.name for s in grammar.symbols]
        lines = [DIRECTIVE, f"%start {names[grammar.start]}"]
        for number, (category, children) in enumerate(grammar.rules):
            weight = [f"[{digits(grammar.probabilities[number])}]"] if grammar.probabilities else []
            lines.append(" ".join([names[category], "->", *(names[c] for c in children), *weight]))
        return "\n".join([*lines, ""])

    def reweighted(self, probabilities: tuple[float, ...]) -> Grammar:
        """Change the probabilities, and write a new source text.

        The source's notation is how a stored artifact knows that its grammar is annotated.
        """
        changed = replace(self.grammar, probabilities=probabilities, warnings=())
        source = Source("<learned>", AnnotatedSurface(changed).text(), NOTATION)
        return replace(changed, source=source)

    @cached_property
    def _shown_symbols(self) -> list[Symbol]:
        return list(map(self.grammar.shown, range(len(self.grammar.symbols))))

    @cached_property
    def _has_root(self) -> bool:
        return self.grammar.symbols[self.grammar.start].name == ROOT

    @cached_property
    def _conventions(self) -> Conventions:
        return self.conventions()

    @cached_property
    def _cleaner(self) -> Cleaner:
        grammar, shown = self.grammar, self._shown_symbols
        below_root = (rule for rule in grammar.rules if grammar.symbols[rule.category].name != ROOT)
        units = (rule for rule in below_root if len(rule.children) == 1)
        repeats = {shown[left].name for left, (only,) in units if shown[left] == shown[only]}
        return Cleaner(self.labels, repeats)

    @cached_property
    def _helpers(self) -> dict[str, tuple[int, int]]:
        """For each label with helpers: the first of them, and the fewest children of any."""
        shown = self._shown_symbols
        firsts = {look: number for number, look in reversed(list(enumerate(shown)))}
        return {
            shown[left].name: (firsts[shown[left]], len(right))
            for left, right in self.grammar.rules
            if shown[left].kind is Kind.GROUP and shown[right[0]].kind is not Kind.GROUP
        }
