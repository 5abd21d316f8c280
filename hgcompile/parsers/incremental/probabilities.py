"""Treats a grammar as a distribution over sentences, using its matrices and their costs."""

import math
import threading
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hgcompile.errors import HgcompileError
from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import NONE, Rule
from hgcompile.grammar.totals import DivergenceError
from hgcompile.harmony.constraints import Constraints
from hgcompile.parsers.chart.enumeration import Prices
from hgcompile.parsers.chart.result import ChartParser
from hgcompile.parsers.chart.sums import WideWeights, wide_weights
from hgcompile.parsers.chart.tables import NOTHING, Tables
from hgcompile.parsers.context import Context
from hgcompile.parsers.frequencies import totals_of
from hgcompile.parsers.incremental.paths import Paths
from hgcompile.support.arrays import Flags, Floats, Integers

_DIVERGES = "the probabilities of this grammar's recursive rules leave nothing for the others"
# Prices are whole multiples of this, so their sums are exact whatever the order of adding.
# Otherwise rounding would choose among equally probable analyses, and anew at each word.
GRAIN = 2.0**-38
_HIGHEST_PRICE = 1e100


class AnalysisPrices(NamedTuple):
    """The prices by which analyses are compared: negative log-probabilities, in whole grains.

    `links` are those of the links on a spine. `opening` adds the open category on a link's right.
    """

    fillers: Prices
    links: Floats
    opening: Floats


class Probabilities:
    """The weights that all prefixes of a grammar share. They are logarithms, indexed by rank.

    `open_logs` has the weight of a category that is needed but not yet begun. That is the total of
    its finite trees, so that only sentences count; or 1, if probabilities are taken `as_written`.
    """

    def __init__(self, tables: Tables, as_written: bool) -> None:
        self.tables, constraints, links = tables, tables.constraints, tables.links
        self.rule_logs = _rule_logs(tables)
        self.empty_logs = tables.empties.log_weights(self.rule_logs)
        totals = self._totals()
        if totals[tables.start] == -math.inf:
            kind = "sentence of a probability above 0" if constraints.weighted else "sentence"
            raise HgcompileError(f"this grammar has no {kind}")
        if not (np.all(totals < math.inf) and np.all(self.empty_logs < math.inf)):
            raise HgcompileError(_DIVERGES)
        self.as_written = as_written
        self.open_logs = np.zeros_like(totals) if as_written else totals
        self.log_total = float(self.open_logs[tables.start])
        # Links from an empty right sibling are left out, since the open category's weight covers
        # them.
        self.is_left_corner = (links["sibling"] == NOTHING) | (links["sibling_first"] == 1)
        logs = self.rule_logs[links["filler"]]
        self._link_logs = np.where(self._have_words(logs)[links["child"]], logs, -math.inf)
        # The final None stands for the sentence's end.
        self.words = np.array([*tables.word_ranks, None], object)
        self.word_places = {word: place for place, word in enumerate(tables.word_ranks)}
        self.word_ranks = np.array(list(tables.word_ranks.values()), int)
        # Charts that branch from one prefix share their stores, so branching takes this lock.
        self.lock = threading.Lock()

    @cached_property
    def weights(self) -> WideWeights:
        return wide_weights(self.tables, self._link_logs, self.empty_logs)

    @cached_property
    def left_corners(self) -> Paths:
        """The sums over all chains from a category down to each one that it can begin with."""
        links = self.tables.links
        logs = self._with_siblings(self._link_logs)
        kept = self.is_left_corner
        return _paths(links["parent"][kept], links["child"][kept], logs[kept])

    @cached_property
    def unit_chains(self) -> Paths:
        """The sums over all chains from a category up to each one that can cover the same words."""
        links = self.tables.links
        logs, kept = self._with_siblings(self._link_logs), links["need"] == NONE
        return _paths(links["child"][kept], links["parent"][kept], logs[kept])

    @cached_property
    def prices(self) -> AnalysisPrices:
        # A few grains, different for each rule, break ties.
        grains = np.arange(len(self.rule_logs)) * 619 % 1021
        fillers = Prices(self.tables, _in_grains(self.rule_logs) + GRAIN * grains)
        links = np.where(self.is_left_corner, fillers.links, math.inf)
        opening = links + _in_grains(self.open_logs)[self.tables.links["need"]]
        return AnalysisPrices(fillers, links, opening)

    def tags_of(self, word: str) -> list[tuple[int, float]]:
        """List the ranks of a word's *tags*, which are the categories with a rule for it.

        With each comes the log-probability that it is a single word.
        """
        if (rank := self.tables.word_ranks.get(word)) is None:
            return []
        own = slice(*self.tables.categories["first_link"][rank : rank + 2])
        tags = self.tables.links["parent"][own][self._link_logs[own] > -math.inf]
        return list(zip(tags.tolist(), self._word_rule_logs[tags].tolist(), strict=True))

    @cached_property
    def _word_rule_logs(self) -> Floats:
        links, categories = self.tables.links, self.tables.categories
        is_lexical = categories["is_word"][links["child"]] == 1
        totals = np.full(len(categories), -math.inf)
        np.logaddexp.at(totals, links["parent"][is_lexical], self._link_logs[is_lexical])
        return totals

    def _with_siblings(self, link_logs: Floats) -> Floats:
        links = self.tables.links
        siblings = self.empty_logs[links["sibling"]]
        logs: Floats = np.where(links["need"] == NONE, siblings, self.open_logs[links["need"]])
        return link_logs + logs

    def _totals(self) -> Floats:
        fillers = self.tables.fillers
        totals = totals_of(fillers, fillers.rules, self.rule_logs[fillers.rules])
        return totals[self.tables.category_at]

    def _have_words(self, link_logs: Floats) -> Flags:
        """Find which categories can begin with a word.

        The others are left out of the sums, since a cycle among them may have weight 1.
        """
        links = self.tables.links[self._with_siblings(link_logs) > -math.inf]
        pairs = set(zip(links["parent"].tolist(), links["child"].tolist(), strict=True))
        is_word = self.tables.categories["is_word"][:-1].astype(bool).tolist()
        graph = RuleGraph([Rule(parent, (child,)) for parent, child in pairs], is_word)
        return np.array(graph.productive())


def probabilities_of(context: Context, as_written: bool = False) -> Probabilities:
    cache = context.part(_new_cache)
    if as_written not in cache:
        cache[as_written] = Probabilities(context.part(ChartParser).tables, as_written)
    return cache[as_written]


def _new_cache(_: Constraints) -> dict[bool, Probabilities]:
    return {}


def _rule_logs(tables: Tables) -> Floats:
    """Return each filler's log-probability. Without weights, a category's rules are equally likely.

    A rule that the start cannot reach gets probability 0. In the strict form, rules that only a
    soft rule leads to have no probabilities, and their sums could be infinite.
    """
    constraints, rules = tables.constraints, tables.fillers.rules
    logs, categories = np.full(constraints.filler_count, -math.inf), constraints.category[rules]
    logs[rules] = -(
        constraints.cost[rules]
        if constraints.weighted
        else np.log(np.bincount(categories)[categories])
    )
    is_reached = np.array(tables.fillers.graph.reachable(constraints.start))
    return np.where(is_reached[constraints.category], logs, -math.inf)


def _in_grains(logs: Floats) -> Floats:
    return np.round(np.clip(-logs, 0, _HIGHEST_PRICE) / GRAIN) * GRAIN


def _paths(sources: Integers, targets: Integers, logs: Floats) -> Paths:
    try:
        return Paths(sources, targets, logs)
    except DivergenceError:
        raise HgcompileError(_DIVERGES) from None
