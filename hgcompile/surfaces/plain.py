"""The surface of a plain grammar, whose labels and words are its own symbols.

It is also the base class: every other surface overrides what differs for its kind of grammar.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from hgcompile.errors import GrammarWarning, HgcompileError, warn
from hgcompile.grammar.analysis import graph_warnings
from hgcompile.grammar.groups import Groups
from hgcompile.grammar.model import Grammar, Kind, Rule
from hgcompile.grammar.printing import to_text
from hgcompile.support.files import PathLike, write_bytes
from hgcompile.text.conventions import TRACE_LABEL, Conventions
from hgcompile.text.decoding import composed
from hgcompile.text.lattice import Lattice, Token, within_limit
from hgcompile.text.tree_text import under_own_root
from hgcompile.text.trees import Site, Tree
from hgcompile.text.vocabulary import Matched, Vocabulary, unknown_word


class Surface:
    # Whether a sentence is raw text for the grammar's own lexer, and not words between spaces.
    takes_raw_text = False
    # Whether `fitted` may change more of a tree than its root.
    changes_trees = False

    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar

    # From a sentence to a lattice of the grammar's words.

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(dict.fromkeys(self.grammar.names(Kind.WORD)))

    def split(self, sentence: str | Sequence[str]) -> Lattice:
        """Split a text into tokens as they are written. A list of words stays as it is."""
        words = sentence.split() if isinstance(sentence, str) else sentence
        return within_limit(Lattice.of_words([composed(str(word)) for word in words]))

    def matched(self, sentence: str | Sequence[str], loose: bool = False) -> Matched:
        """Split a sentence, and match its tokens with the grammar's words.

        `loose` ignores letter case, and splits punctuation off words.
        """
        lattice = self.split(sentence)
        return self.vocabulary.loosely(lattice.texts) if loose else Matched.as_it_is(lattice)

    def continued(self, earlier: Sequence[str], text: str, loose: bool) -> tuple[Lattice, int]:
        """Return a lattice that ends with `text`, and the point at which `text` begins in it.

        `earlier` are the words before it, of which the lattice may repeat the last.
        """
        # A sentence's first word may be matched differently, so keep a word before this one.
        last, words = list(earlier[-1:]), [text] if text in self.vocabulary else text.split()
        return self.matched(last + words, loose).lattice, self.matched(last, loose).lattice.length

    def knows(self, text: str) -> bool:
        """Tell whether a text consists of one or more of the grammar's words."""
        try:
            lattice = self.split(text)
        except HgcompileError:
            return False
        return bool(lattice.length) and not self.vocabulary.unknown_words(lattice)

    def stand_ins(self, lattice: Lattice) -> dict[str, str]:
        """Map each token that the grammar lacks to the word or class that was used in its place."""
        return {}

    @property
    def placeholders(self) -> Collection[str]:
        """The grammar's words that are no real words, but stand for those that it lacks."""
        return ()

    @property
    def parses_anything(self) -> bool:
        """Whether any words have a tree, so that a parse is no judgment of grammaticality."""
        return False

    def spelling_cost(self, tokens: Iterable[Token]) -> float:
        """Give -ln P(the tokens' texts, given their words), which is 0 but for placeholders."""
        return 0.0

    def spelling_cost_of(self, tree: Tree) -> float:
        """Give the `spelling_cost` of the words of a user's tree."""
        return 0.0

    def warn_of_lost_words(self, trees: Iterable[Tree]) -> None:
        """Warn if the states of a user's trees have only a placeholder for some word."""

    def unknown_words(self, lattice: Lattice) -> list[str]:
        """List the words that the grammar lacks, whether or not a class stood in for them."""
        return self.vocabulary.unknown_words(lattice)

    def unknown_word(self, text: str, place: int, hints: Sequence[str], loose: bool = False) -> str:
        """Write the message for a word that the grammar lacks."""
        may_help = not (loose or self.takes_raw_text)
        would_match = may_help and self.vocabulary.matches_loosely(text)
        return unknown_word(text, place, hints, would_match)

    # From a user's tree to the grammar's labels and words.

    @cached_property
    def labels(self) -> frozenset[str]:
        """The labels that the grammar's trees show."""
        return frozenset(self.grammar.looks(Kind.CATEGORY))

    @cached_property
    def groups(self) -> Groups:
        return Groups(self.grammar)

    def fitted(self, tree: Tree) -> Site:
        """Convert a user's tree to the shape that the rules describe.

        Each node keeps its place in the user's tree, for messages.
        """
        return Site(self.rooted(tree))

    def rooted(self, tree: Tree) -> Tree:
        start = self.grammar.shown(self.grammar.start).name
        return under_own_root(tree, start, self.labels.__contains__)

    def label_for(self, label: str) -> str:
        """Return the grammar's spelling of a label in a fitted tree."""
        return composed(label)

    def word_for(self, leaf: str, parent: str | None) -> str:
        """Return the grammar's word for a leaf of a fitted tree, given its parent's label."""
        return composed(leaf)

    def helpers_over(self, category: int, children: list[int]) -> list[tuple[int, int]]:
        """List the nested helpers over a node's first children, innermost first.

        Each comes with the index of the child at which it ends.
        """
        return self.groups.over(category, children)

    def spoken(self, tree: Tree) -> Tree | None:
        """Remove what is no part of the sentence, such as traces. None if nothing is left."""
        return tree

    def conventions(self, spares_traces: bool = True) -> Conventions:
        """Make a remover of traces and the like that keeps this grammar's own labels and words."""
        shown = list(map(self.grammar.shown, range(len(self.grammar.symbols))))
        pairs = ((shown[left], shown[c]) for left, right in self.grammar.rules for c in right)
        tagged = {(above.name, word.name) for above, word in pairs if word.kind is Kind.WORD}
        return Conventions(self.labels if spares_traces else self.labels - {TRACE_LABEL}, tagged)

    # From a found tree back to the user's.

    def shown(self, tree: Tree) -> Tree:
        """Convert a tree that the network found to the form that the user gets.

        If categories share labels, the nodes that come in have a `Chosen` note.
        """
        return tree

    def bare(self, tree: Tree) -> Tree:
        """Remove the features from the labels of a user's tree."""
        return tree

    # What to tell the user.

    def warnings(self) -> list[str]:
        return graph_warnings(self.grammar)

    def faults(self, rule: int, children: Sequence[Tree]) -> list[str]:
        """Write a message for each constraint that a soft rule breaks over these children."""
        return [f"soft rule {name}" for name in self.grammar.broken_by(rule)]

    def misfit(self, local_tree: str) -> str:
        """Write the message for a node whose labels match a rule, but which has a violation."""
        return f"the weights have no place for {local_tree} here"

    def summary(self) -> dict[str, str]:
        """Return rows for a network's summary. They replace any rows of the same name."""
        return {}

    def written_rules(self) -> list[str]:
        """List the rules as the user wrote them, or nothing if those are the grammar's rules."""
        return []

    # As text and as JSON.

    def text(self) -> str:
        """Write the grammar's present rules as text, whatever they were read from."""
        if self.grammar.labels:
            raise cannot_hold("labels that categories share")
        return to_text(self.grammar)

    def save(self, path: PathLike) -> None:
        try:
            text = self.text()
        except HgcompileError as error:
            raise type(error)(f"{path}: {error}") from None
        write_bytes(path, text.encode())

    def reweighted(self, probabilities: tuple[float, ...]) -> Grammar:
        """Return a grammar with the same rules and these probabilities."""
        changed = replace(self.grammar, probabilities=probabilities, source=None, warnings=())
        return _without_groups(changed)

    def to_json(self) -> dict[str, Any]:
        """Return the JSON tables in which an artifact stores `Grammar.surface_data`."""
        return {}

    @staticmethod
    def data_from_json(tables: Mapping[str, Any], rules: Sequence[Rule]) -> object:
        """Undo `to_json`. Raises ValueError or TypeError if the tables are malformed."""
        return None


def cannot_hold(lost: str) -> HgcompileError:
    return HgcompileError(
        f"a file of plain rules cannot hold {lost}; compile this grammar, and save the network"
    )


def _without_groups(grammar: Grammar) -> Grammar:
    """Turn each EBNF group into a category, since only a plain rule can have a probability."""
    groups = [number for number, symbol in enumerate(grammar.symbols) if symbol.kind is Kind.GROUP]
    if not groups:
        return grammar
    symbols, taken = list(grammar.symbols), set(grammar.names(Kind.CATEGORY))
    for number in groups:
        name = symbols[number].name
        while name in taken:
            name += "_"
        symbols[number] = symbols[number]._replace(kind=Kind.CATEGORY, name=name)
        taken.add(name)
    warn(
        f"a rule with EBNF cannot have a probability, so the new grammar's trees show its groups "
        f"as categories, such as {symbols[groups[0]].name}",
        GrammarWarning,
    )
    return replace(grammar, symbols=tuple(symbols))
