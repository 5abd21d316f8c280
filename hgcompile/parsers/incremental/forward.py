"""The probability of a sentence's first words, and of each word that may come next.

A goal's *forward* weight is that of all the ways to derive the words before its point and then to
begin its category there (Stolcke 1995). A word is a category too, so its forward weight at the
last point is the weight of the prefix with that word added.
"""

import copy
import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from hgcompile.grammar.model import NONE
from hgcompile.grammar.totals import log_sum
from hgcompile.parsers.chart.filling import GrowingChart
from hgcompile.parsers.chart.sums import WIDE, add_needs, add_up, to_log, to_logs
from hgcompile.parsers.incremental.probabilities import Probabilities
from hgcompile.support.arrays import Floats, Longs, with_room
from hgcompile.text.lattice import Lattice, Token, within_limit


class ForwardChart:
    """The chart of a prefix whose probability is above 0. `after` returns a new one."""

    def __init__(self, probabilities: Probabilities) -> None:
        self.probabilities, tables = probabilities, probabilities.tables
        self._growing = GrowingChart(tables)
        self.chart, self.corners = self._growing.chart(), self._growing.corners
        self.tokens: tuple[Token, ...] = ()
        # These are the items' inside weights and the goals' forward weights. `_ahead` has each
        # category's forward weight at the last point.
        self._inside, self._forward = probabilities.weights.empties, np.empty(0, WIDE)
        self._ahead = np.zeros(len(tables.categories), WIDE)
        self._ahead[tables.start] = (1, 0)
        probabilities.left_corners.spread(self._ahead)
        self._log_weight = probabilities.log_total

    @property
    def length(self) -> int:
        return self._growing.length

    @property
    def log_probability(self) -> float:
        """The log-probability that a sentence begins with these words."""
        return self._log_weight - self.probabilities.log_total

    @property
    def end_log(self) -> float:
        """The log-probability that the sentence ends here."""
        if self.chart.root == NONE:
            return -math.inf
        return to_log(*self._inside[self.chart.root].item()) - self._log_weight

    def word_log(self, word: str) -> float:
        """Return the log-probability that this word comes next."""
        rank = self.probabilities.tables.word_ranks.get(word)
        return -math.inf if rank is None else to_log(*self._ahead[rank].item()) - self._log_weight

    def next_words(self) -> tuple[Longs, Floats]:
        """Return the possible next words, as indexes of `Probabilities.words`, and their logs."""
        ranks = self.probabilities.word_ranks
        possible = np.flatnonzero(self._ahead["mantissa"].take(ranks) > 0)
        logs = to_logs(self._ahead.take(ranks.take(possible))) - self._log_weight
        return possible, logs

    def log_of(self, tokens: Sequence[Token]) -> float:
        """Return the log-probability that one of these tokens' words comes next."""
        logs = [self.word_log(word) for word in dict.fromkeys(token.word for token in tokens)]
        return log_sum(logs)

    def log_of_tags(self, tokens: Sequence[Token]) -> float:
        """Return the log-probability that the next word has a tag of one of these tokens' words."""
        tags = dict(pair for token in tokens for pair in self.probabilities.tags_of(token.word))
        ahead = self._ahead.take(list(tags)).tolist()
        logs = [log + to_log(*own) for log, own in zip(tags.values(), ahead, strict=True)]
        return log_sum(logs) - self._log_weight

    def after(self, tokens: Sequence[Token]) -> Self | None:
        """Return the chart with one more word, which is any of these; None if none can follow."""
        point = self.length
        within_limit(Lattice(point + 1, ()))
        if (log := self.log_of(tokens)) == -math.inf:
            return None
        placed = tuple(Token(point, point + 1, token.word, token.text) for token in tokens)
        with self.probabilities.lock:
            grown = copy.copy(self)
            grown._growing = self._growing.branch()
            # As with the chart's own stores, the spare room goes to the first branch.
            self._inside = self._inside[: len(self.chart.items)]
            self._forward = self._forward[: len(self.chart.goals) - 1]
        grown.tokens, grown._log_weight = self.tokens + placed, self._log_weight + log
        grown._extend(placed)
        return grown

    def _extend(self, tokens: Sequence[Token]) -> None:
        tables, weights = self.probabilities.tables, self.probabilities.weights
        old_items, old_goals = len(self.chart.items), len(self.chart.goals) - 1
        self._growing.extend(tokens, end := self.length + 1)
        self.chart, self.corners = chart, corners = self._growing.chart(), self._growing.corners
        column, categories = chart.items[old_items:], chart.goals["category"][old_goals:-1]
        self._inside = with_room(self._inside, old_items, len(column))
        self._forward = with_room(self._forward, old_goals, len(categories))
        self._ahead.take(categories, out=self._forward[old_goals : old_goals + len(categories)])
        add_up(tables, chart, weights, self._inside, end, end + 1)
        self._ahead = np.zeros(len(self._ahead), WIDE)
        inside = self._inside[old_items:]
        add_needs(weights.links, chart.goals, corners, column, inside, self._forward, self._ahead)
        self.probabilities.left_corners.spread(self._ahead)
