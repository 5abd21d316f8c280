"""Warns of recursion that gives a sentence endless trees, or loses probability to infinite ones."""

import math
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from hgcompile.errors import listing
from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import Grammar, Kind, Rule
from hgcompile.grammar.totals import Equations, log_totals
from hgcompile.normal_forms.flexible import to_flexible

# Up to 1% may go to rounding, as it may in a category's sum.
_ENOUGH_PROBABILITY = 0.99
# So many sweeps settle nearly all grammars, which then need not wait for SciPy's import.
_SWEEPS = 5_000


def recursion_warnings(grammar: Grammar) -> Iterator[str]:
    if cycle := _useful_cycle(grammar):
        symbols = (grammar.symbols[number] for number in cycle)
        names = (s.name.rpartition("#")[0] if s.kind is Kind.GROUP else s.name for s in symbols)
        yield (
            "these categories lead back to themselves without a word, so some sentences have "
            f"infinitely many trees: {listing(dict.fromkeys(names))}"
        )
    if grammar.probabilities and (lost := _endless_probability(grammar)):
        yield (
            f"a probability of {lost:.2g} goes to trees that never end, "
            "since the recursive rules outweigh the others"
        )


def _useful_cycle(grammar: Grammar) -> list[int]:
    """Find a cycle that adds no word and that some sentence's tree can use, or return nothing."""
    has_empty = not all(rule.children for rule in grammar.rules)
    is_nullable = RuleGraph.of(grammar).nullable() if has_empty else None
    is_word = grammar.is_word.__getitem__
    if not _cycle([r for r in grammar.rules if not any(map(is_word, r.children))], is_nullable):
        return []
    derives = RuleGraph.of(grammar).productive()
    rules = tuple(rule for rule in grammar.rules if all(derives[child] for child in rule.children))
    reached = RuleGraph(rules, grammar.is_word).reachable(grammar.start)
    return _cycle([rule for rule in rules if reached[rule.category]], is_nullable)


def _cycle(rules: Sequence[Rule], is_nullable: list[bool] | None) -> list[int]:
    order: TopologicalSorter[int] = TopologicalSorter()
    for category, children in rules:
        needed = [c for c in children if not is_nullable[c]] if is_nullable else children
        if len(needed) <= 1:
            order.add(category, *(needed or children))
    try:
        order.prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def _endless_probability(grammar: Grammar) -> float:
    """Return the probability that a tree never ends, or 0 if that is below 1% or is certain.

    Probability that is lost to rounding or to a category without rules has warnings of its own. So
    here each category's probabilities are scaled to 1, and one without rules counts as a word.
    """
    flexible = to_flexible(grammar)
    categories = np.array([rule.category for rule in flexible.rules])
    sums = np.bincount(categories, flexible.probabilities, len(flexible.symbols))
    leaves = [Rule(symbol, ()) for symbol in np.flatnonzero(sums == 0).tolist()]
    shares = np.append(np.array(flexible.probabilities) / sums[categories], [1.0] * len(leaves))
    rules = [*flexible.rules, *leaves]
    ending = 0.0
    for sweep, bounds in enumerate(Equations(rules, shares, len(sums)).lower_bounds()):
        if (ending := float(bounds[grammar.start])) > _ENOUGH_PROBABILITY:
            break
        if sweep == _SWEEPS:
            logs = [math.log(share) if share else -math.inf for share in shares.tolist()]
            ending = math.exp(log_totals(rules, logs, [False] * len(sums))[grammar.start])
            break
    return 1 - ending if 0 < ending <= _ENOUGH_PROBABILITY else 0.0
