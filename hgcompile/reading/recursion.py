"""Warnings about a built grammar's recursion, whatever it was read from."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from hgcompile.errors import listing
from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import Grammar, Kind, Rule

# Up to 1% may go to rounding, as it may in a category's sum.
_ENOUGH_PROBABILITY = 0.99
_MAX_STEPS = 2_000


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
    """A cycle that some sentence's tree can go round."""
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
    """1 - Z[start], for the least Z with Z[A] = sum over A's rules of p * prod(Z[child]).

    It is 0 where that is little, or all, or where Z has not settled within the steps allowed.
    """
    size = len(grammar.symbols) + 1
    categories = np.array([rule.category for rule in grammar.rules])
    totals = np.bincount(categories, grammar.probabilities, size)
    shares = np.array(grammar.probabilities) / totals[categories]
    # The extra symbol gives an empty rule a factor. Like a word it has no rules, and so ends.
    factors = np.array([child for rule in grammar.rules for child in (size - 1, *rule.children)])
    firsts = np.flatnonzero(factors == size - 1)
    ending = leaves = (totals == 0).astype(float)
    for _ in range(_MAX_STEPS):
        products = shares * np.multiply.reduceat(ending[factors], firsts)
        ending, before = leaves + np.bincount(categories, products, size), ending
        if ending[grammar.start] > _ENOUGH_PROBABILITY:
            break
        if np.all(ending - before <= 1e-7 * ending):
            return float(1 - ending[grammar.start]) if ending[grammar.start] else 0.0
    return 0.0
