"""Labelled brackets, scored as evalb scores them with COLLINS.prm."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from itertools import accumulate
from typing import NamedTuple, Self

from hgcompile.text.conventions import Conventions
from hgcompile.text.tree_text import ROOT_LABELS
from hgcompile.text.trees import Node, Tree

_PUNCTUATION = frozenset({",", ":", ".", "``", "''"})
_ALIKE = {"PRT": "ADVP"}
_LABEL = re.compile(r".?[^-=]*", re.DOTALL)


@dataclass(frozen=True)
class Scores:
    """How well parses match their gold trees, as counts and as percentages. Scores add up.

    >>> scores = net.evaluate(["(S (NP dogs) (VP chase (NP cats)))", "(S (NP dogs))"])
    >>> scores.sentences, scores.unparsed, scores.exact_match
    (2, 1, 50.0)
    """

    sentences: int = 0
    unparsed: int = 0
    exact: int = 0
    gold_brackets: int = 0
    found_brackets: int = 0
    matched_brackets: int = 0
    tagged_words: int = 0
    right_tags: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(int.__add__, astuple(self), astuple(other)))

    @property
    def precision(self) -> float:
        """The percentage of the parses' brackets that the gold trees have."""
        return _percent(self.matched_brackets, self.found_brackets)

    @property
    def recall(self) -> float:
        """The percentage of the gold brackets that the parses have."""
        return _percent(self.matched_brackets, self.gold_brackets)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return _percent(2 * self.matched_brackets, self.gold_brackets + self.found_brackets)

    @property
    def exact_match(self) -> float:
        """The percentage of sentences whose brackets are all right."""
        return _percent(self.exact, self.sentences)

    @property
    def tagging_accuracy(self) -> float:
        """The percentage of words that have their gold tag, not counting punctuation."""
        return _percent(self.right_tags, self.tagged_words)

    def to_json(self) -> dict[str, float]:
        """Give the percentages and the counts by name.

        >>> scores.to_json()["exact_match"]
        50.0
        """
        shares = ("precision", "recall", "f1", "exact_match", "tagging_accuracy")
        return {name: getattr(self, name) for name in shares} | vars(self)


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0


class Bracketing(NamedTuple):
    """Each word of a tree with its tag, if it has one, and the phrases' spans."""

    words: list[str]
    tags: list[str | None]
    spans: list[tuple[str, int, int]]

    @classmethod
    def of(cls, tree: Tree) -> Self:
        """Read a treebank's tree, without its traces, comments and lemmas."""
        return cls.as_it_is(Conventions().stripped(tree))

    @classmethod
    def as_it_is(cls, tree: Tree | None) -> Self:
        found = cls([], [], [])
        pending: list[Tree | tuple[str, int, None] | None] = [tree]
        while pending:
            match item := pending.pop():
                case str():
                    found.words.append(item)
                    found.tags.append(None)
                case Node(label, (str(word),)):
                    found.words.append(word)
                    found.tags.append(label)
                case Node(label, children):
                    if item is not tree or label not in ROOT_LABELS:
                        pending.append((_LABEL.findall(label)[0], len(found.words), None))
                    pending += reversed(children)
                case (label, begin, _):
                    found.spans.append((_ALIKE.get(label, label), begin, len(found.words)))
        return found

    def brackets(self, places: list[int]) -> Iterator[tuple[str, int, int]]:
        moved = ((label, places[begin], places[end]) for label, begin, end in self.spans)
        return (bracket for bracket in moved if bracket[1] < bracket[2])


def compare(gold: Bracketing, parse: Tree | None) -> Scores:
    """Score one sentence's parse, which is None if it has none.

    The gold tags say which words are punctuation, so no sentence is skipped for a wrong tag.
    """
    counts = [tag not in _PUNCTUATION for tag in gold.tags]
    places = list(accumulate(counts, initial=0))
    wanted = Counter(gold.brackets(places))
    tagged = [at for at, tag in enumerate(gold.tags) if tag is not None and counts[at]]
    if parse is None:
        return Scores(1, unparsed=1, gold_brackets=wanted.total(), tagged_words=len(tagged))
    ours = Bracketing.as_it_is(parse)
    found = Counter(ours.brackets(places))
    return Scores(
        sentences=1,
        exact=int(found == wanted),
        gold_brackets=wanted.total(),
        found_brackets=found.total(),
        matched_brackets=(found & wanted).total(),
        tagged_words=len(tagged),
        right_tags=sum(gold.tags[at] == ours.tags[at] for at in tagged),
    )
