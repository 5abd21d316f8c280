"""The surface of an annotated grammar. It takes trees straight from a treebank, and any word."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count

from hgcompile.errors import WordWarning, listing, option, warn
from hgcompile.grammar.model import NONE, Grammar, Kind, Source, Symbol
from hgcompile.surfaces.annotated.names import (
    DIRECTIVE,
    HELPER_MARK,
    NOTATION,
    ROOT,
    Cleaner,
    digits,
    written_word,
)
from hgcompile.surfaces.annotated.spelling import Spelling
from hgcompile.surfaces.annotated.tokens import Tokenizer
from hgcompile.surfaces.annotated.word_classes import WordClasses, is_class
from hgcompile.surfaces.plain import Surface
from hgcompile.text.conventions import TRACE_LABEL, Conventions
from hgcompile.text.decoding import composed
from hgcompile.text.lattice import Lattice, Token
from hgcompile.text.tree_text import ROOT_LABELS
from hgcompile.text.trees import Node, Site, Tree, fold, is_tag, leaves
from hgcompile.text.vocabulary import Matched, quoted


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

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.grammar.names(Kind.WORD), self.classes)

    @cached_property
    def placeholders(self) -> frozenset[str]:
        return frozenset(filter(is_class, self.grammar.names(Kind.WORD)))

    @cached_property
    def parses_anything(self) -> bool:
        has_glue = Symbol(Kind.GROUP, HELPER_MARK + ROOT) in self.grammar.numbers
        return has_glue and self._has_root and bool(self.placeholders)

    def matched(self, sentence: str | Sequence[str], loose: bool = False) -> Matched:
        found = Matched.as_it_is(self.split(sentence))
        if loose or isinstance(sentence, str):
            parts = list(self._tokenizer.tokens(found.pieces))
            if loose:
                found = self.vocabulary.in_any_case(found.pieces, parts)
            else:
                lattice = self.split([text for _, text in parts])
                found = found._replace(lattice=lattice, regions=[region for region, _ in parts])
        return found._replace(lattice=self.classes.applied_to(found.lattice))

    def continued(self, earlier: Sequence[str], text: str, loose: bool) -> tuple[Lattice, int]:
        if text in self.vocabulary:
            return super().continued(earlier, text, loose)
        # The earlier words tell whether a quote opens or closes.
        parts = self._tokenizer.tokens([*earlier, *self.split(text).texts])
        last, words = list(earlier[-1:]), [part for n, part in parts if n > len(earlier)]
        return self.matched(last + words, loose).lattice, self.matched(last, loose).lattice.length

    def spelling_cost(self, tokens: Iterable[Token]) -> float:
        return math.fsum(
            self.spelling.cost(token.text, token.word, is_first=token.begin == 0)
            for token in self._classed(tokens)
        )

    def spelling_cost_of(self, tree: Tree) -> float:
        return self.spelling_cost(self._tokens_of(tree))

    def warn_of_lost_words(self, trees: Iterable[Tree]) -> None:
        tokens = (token for tree in trees for token in self._classed(self._tokens_of(tree)))
        if lost := dict.fromkeys(token.text for token in tokens):
            warn(
                f"the grammar lacks {listing(map(quoted, lost))}, so a state holds only a class, "
                "which other words share; to tell them apart, induce the grammar with your text "
                f"as {option('words')}",
                WordWarning,
            )

    def _classed(self, tokens: Iterable[Token]) -> list[Token]:
        return [t for t in tokens if t.word in self.placeholders and t.word != t.text]

    def _tokens_of(self, tree: Tree) -> Sequence[Token]:
        # Most trees have no unknown word but their traces, and need no cleaning to show it.
        pending, words = [tree], list[str]()
        for item in pending:
            if isinstance(item, str):
                words.append(item)
            elif item.label != TRACE_LABEL or TRACE_LABEL in self.labels:
                pending += item.children
        if all(map(self.vocabulary.__contains__, words)):
            return ()
        words = [] if (spoken := self.spoken(tree)) is None else leaves(spoken)
        return self.classes.applied_to(Lattice.of_words(list(map(composed, words)))).tokens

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
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(frozenset(self.grammar.names(Kind.WORD)))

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
