"""A weighted grammar's totals, and how often it expects each word, as acceptability needs."""

import math

import numpy as np

from hgcompile.grammar.model import NONE, Rule
from hgcompile.grammar.totals import linear_solver, log_totals
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.fillers import Fillers
from hgcompile.support.arrays import Floats, Integers
from hgcompile.text.lattice import Lattice

# Under S -> S S [0.5] | 'a' [0.5] the counts are infinite. With this factor a level they are
# finite, and their ratios are those of the limit.
_DAMPING = 1 - 1e-10


def totals_of(fillers: Fillers, rules: Integers, logs: Floats) -> Floats:
    """Give the logarithm of each category's total, by these rules with these log-weights."""
    constraints, is_word = fillers.constraints, np.append(fillers.is_word, True)
    parents, lefts, rights = (row[rules] for row in constraints.rows)
    # Most of a real grammar's rules are for words. A category's are added up, and count as one.
    is_lexical = is_word[lefts] & is_word[rights]
    sums = np.full(len(is_word), -math.inf)
    np.logaddexp.at(sums, parents[is_lexical], logs[is_lexical])
    tags = np.flatnonzero(sums > -math.inf)
    sides = list(map(constraints.rule, rules[~is_lexical].tolist()))
    sides += [Rule(tag, ()) for tag in tags.tolist()]
    merged = np.append(logs[~is_lexical], sums[tags])
    return np.array(log_totals(sides, merged.tolist(), fillers.is_word.tolist()))


class Frequencies:
    """Each word's share of the words in the grammar's sentences, and their total probability."""

    def __init__(self, constraints: Constraints) -> None:
        fillers, self._words = Fillers(constraints), constraints.words
        is_reached = np.array(fillers.graph.reachable(constraints.start))
        rules = fillers.rules[is_reached[constraints.category[fillers.rules]]]
        logs = -constraints.cost[rules]
        # The added last entry is for NONE.
        totals = np.append(totals_of(fillers, rules, logs), 0)
        self.log_total = float(totals[constraints.start])
        parents, *children = (row[rules] for row in constraints.rows)
        # These are the rules' probabilities within finite trees.
        with np.errstate(invalid="ignore"):
            shares = np.exp(logs + totals[children].sum(axis=0) - totals[parents])
        shares = np.tile(np.nan_to_num(shares, posinf=0), 2) * _DAMPING
        below, above = np.concatenate(children), np.tile(parents, 2)
        # Words have no children, so they can be left out of the solve, which is then small.
        is_inner = (below != NONE) & ~fillers.is_word[below]
        size, root = len(totals), np.zeros(len(totals))
        root[constraints.start] = 1
        counts = linear_solver(size, below[is_inner], above[is_inner], shares[is_inner]).solve(root)
        counts = np.bincount(below % size, shares * counts[above], size)[:-1] * fillers.is_word
        with np.errstate(divide="ignore", invalid="ignore"):
            self._logs: Floats = np.log(counts / counts.sum())

    def log_of(self, lattice: Lattice) -> float:
        """Give the log-probability of drawing a lattice's words, each by its frequency alone."""
        logs = [0.0] + [-math.inf] * lattice.length
        for begin, end, word, *_ in sorted(lattice.tokens):
            if word in self._words:
                logs[end] = np.logaddexp(logs[end], logs[begin] + self._logs[self._words[word]])
        return float(logs[-1])
