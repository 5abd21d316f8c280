"""The sums over a grammar's chains of first children, from which its automaton is made."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from hgcompile.errors import LimitError
from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import NONE, Rule
from hgcompile.parsers.incremental.probabilities import Probabilities
from hgcompile.support import limits
from hgcompile.support.arrays import Flags, Floats, Longs

_MOST_DOUBLINGS, _ROUNDS_FOR_TOTALS = 64, 300


def too_large(count: int, things: str, limit: int) -> LimitError:
    return LimitError(
        f"this grammar is too large for a recurrent network, which would need {count:,} or more "
        f"{things}; the limit is {limit:,}"
    )


class Rules(NamedTuple):
    """Each rule's categories and probability. A rule with one child has NONE on the `right`."""

    parent: Longs
    left: Longs
    right: Longs
    probability: Floats


class Corners:
    """A grammar without empty rules or useless parts, whose start is category 0.

    `lexical[A]` is the total of A's word rules. Its other `rules` have one or two categories.
    """

    def __init__(self, rules: Rules, lexical: Floats) -> None:
        self.rules, self.lexical = rules, lexical
        self._is_binary = rules.right != NONE

    @cached_property
    def units(self) -> Floats:
        """[A, X] sums the chains of unit rules from A down to X, the empty chain included."""
        return _closure(self._matrix(self.rules.left, ~self._is_binary))

    @cached_property
    def deep(self) -> Floats:
        """[A, X] sums the chains of first children from A down to X that leave a child to come."""
        first = self._matrix(self.rules.left, self._is_binary)
        chains = _closure(first + self._matrix(self.rules.left, ~self._is_binary))
        return chains @ first @ self.units

    @cached_property
    def goals(self) -> Floats:
        """[A, B] is how often B is expected on the right edge of A: as A, or as a second child."""
        return _closure(self.units @ self._matrix(self.rules.right, self._is_binary))

    @cached_property
    def goals_within(self) -> Floats:
        """[Y, B] is the same for the goals that follow the first child of a binary rule of Y."""
        return self._matrix(self.rules.right, self._is_binary) @ self.goals

    def favouring_short(self, factor: float) -> Self:
        """Give the grammar in which each word scales a sentence's probability by `factor`."""
        parent, left, right, probability = self.rules
        # The last total stands for a child that a rule does not have.
        totals = np.ones(len(self.lexical) + 1)
        for _ in range(_ROUNDS_FOR_TOTALS):
            weights = self._is_binary * probability * totals[left] * totals[right]
            own = factor * self.lexical + np.bincount(parent, weights, len(self.lexical))
            totals[:-1] = np.maximum(self.units @ own, 1e-100)
        scaled = probability * totals[left] * totals[right] / totals[parent]
        lexical = factor * self.lexical / totals[:-1]
        return type(self)(self.rules._replace(probability=scaled), lexical)

    def _matrix(self, children: Longs, kept: Flags) -> Floats:
        matrix = np.zeros((len(self.lexical),) * 2)
        np.add.at(matrix, (self.rules.parent[kept], children[kept]), self.rules.probability[kept])
        return matrix


def _closure(matrix: Floats) -> Floats:
    """Sum all the powers of a matrix. Unlike an inverse, doubling keeps zeros and tiny entries."""
    total = np.eye(len(matrix))
    for _ in range(_MOST_DOUBLINGS):
        earlier, total, matrix = total, total + matrix @ total, matrix @ matrix
        if np.array_equal(total, earlier):
            break
    return total


class Tagged(NamedTuple):
    """A grammar in two parts, which meet at its `tags`: the categories that have word rules.

    `emission[w, t]` is P(word given tag). Its last row is the sentence's end, and its last column
    is the tag END. `empty` is the probability of the sentence without words.
    """

    corners: Corners
    tags: Longs
    vocabulary: list[str]
    emission: Floats
    empty: float


def tagged(probabilities: Probabilities) -> Tagged:
    """Rewrite the probabilities that surprisal uses, so that every category has words."""
    tables = probabilities.tables
    is_word = tables.categories["is_word"][:-1] > 0
    rules, is_reached, empty = _rules_with_words(probabilities, is_word.tolist())
    ranks = np.flatnonzero(is_reached & ~is_word)
    if len(ranks) > limits.RECURRENT_CATEGORIES:
        raise too_large(len(ranks), "categories", limits.RECURRENT_CATEGORIES)
    ranks = ranks[np.argsort(ranks != tables.start, kind="stable")]
    words = {word: rank for word, rank in tables.word_ranks.items() if is_reached[rank]}
    # Categories and words are numbered apart. The last entry keeps NONE as it is.
    numbers = np.full(len(is_word) + 1, NONE)
    numbers[ranks], numbers[list(words.values())] = np.arange(len(ranks)), np.arange(len(words))
    is_lexical = is_word[rules.left]
    parent, left, right = (numbers[column] for column in rules[:3])
    probability = rules.probability / np.bincount(parent, rules.probability)[parent]
    lexicon = sparse.csc_array(
        (probability[is_lexical], (left[is_lexical], parent[is_lexical])), (len(words), len(ranks))
    )
    tags = np.flatnonzero(lexical := lexicon.sum(axis=0))
    if (size := len(words) * len(tags)) > limits.RECURRENT_WEIGHTS:
        raise too_large(size, "weights", limits.RECURRENT_WEIGHTS)
    emission = np.zeros((len(words) + 1, len(tags) + 1))
    emission[:-1, :-1], emission[-1, -1] = lexicon[:, tags].toarray() / lexical[tags], 1
    phrasal = _only(Rules(parent, left, right, probability), ~is_lexical)
    return Tagged(Corners(phrasal, lexical), tags, list(words), emission, empty)


def _rules_with_words(
    probabilities: Probabilities, is_word: list[bool]
) -> tuple[Rules, Flags, float]:
    """Weigh each of the chart's links by the trees in which it covers some words.

    This gives the links that some sentence has, by rank, with the categories that they reach and
    the probability of the empty sentence.
    """
    tables, totals = probabilities.tables, probabilities.open_logs
    links = tables.links
    items = tables.empties.item_of[tables.category_at]
    empty_logs = np.where(items > 0, probabilities.empty_logs[items], -np.inf)
    with np.errstate(all="ignore"):
        empty = np.minimum(np.exp(empty_logs - totals), 1)
        worded = totals + np.log1p(-empty)
        siblings = probabilities.empty_logs[links["sibling"]]
        others = np.where(links["need"] == NONE, siblings, worded[links["need"]])
        logs = probabilities.rule_logs[links["filler"]] + worded[links["child"]] + others
        weights = np.exp(logs - worded[links["parent"]])
    rules = Rules(links["parent"], links["child"], links["need"], weights)
    rules = _only(rules, np.isfinite(weights) & (weights > 0))
    # Rounding can leave a little weight to a category that is always empty.
    has_words = np.array([*_graph(rules, is_word).productive(), True])
    rules = _only(rules, has_words[rules.left] & has_words[rules.right])
    is_reached = np.array(_graph(rules, is_word).reachable(tables.start)) & has_words[:-1]
    return _only(rules, is_reached[rules.parent]), is_reached, float(empty[tables.start])


def _only(rules: Rules, kept: Flags) -> Rules:
    return Rules._make(column[kept] for column in rules)


def _graph(rules: Rules, is_word: list[bool]) -> RuleGraph:
    sides = zip(*(column.tolist() for column in rules[:3]), strict=True)
    return RuleGraph([Rule(a, (b,) if c == NONE else (b, c)) for a, b, c in sides], is_word)
