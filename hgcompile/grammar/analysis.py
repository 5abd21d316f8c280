"""Checks on a grammar's rule graph: how deep a tree must be, and which categories are useless."""

import math
from collections.abc import Iterable

from hgcompile.errors import listing
from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import Grammar, Kind


def depth_for_a_tree(grammar: Grammar, at_least: int) -> int:
    """Return the depth of the grammar's shallowest tree, but no less than `at_least`.

    A grammar that has no tree gives `at_least`.
    """
    # Most grammars have a shallow tree, and a few sweeps find it sooner than the graph is built.
    known = list(grammar.is_word)
    for _ in range(at_least):
        get = known.__getitem__
        for category in [c for c, children in grammar.rules if all(map(get, children))]:
            known[category] = True
        if known[grammar.start]:
            return at_least
    depth = RuleGraph.of(grammar).heights()[grammar.start]
    return max(at_least, int(depth)) if depth < math.inf else at_least


def graph_warnings(grammar: Grammar) -> list[str]:
    """List the reader's warnings, then any undefined, unproductive or unreachable categories."""
    graph, rules_of = RuleGraph.of(grammar), grammar.rules_of
    derives, reached = graph.productive(), graph.reachable(grammar.start)
    categories = [n for n, symbol in enumerate(grammar.symbols) if symbol.kind is Kind.CATEGORY]
    undefined = [n for n in categories if not rules_of[n]]
    unproductive = [n for n in categories if rules_of[n] and not derives[n]]
    unreachable = [n for n in categories if rules_of[n] and not reached[n]]
    start = grammar.symbols[grammar.start].name

    def names(numbers: Iterable[int]) -> str:
        return listing((grammar.symbols[number].name for number in numbers), most=40)

    warnings = list(grammar.warnings)
    if not derives[grammar.start]:
        blocking = [n for n in undefined if reached[n]]
        given = [
            is_word or not rules for is_word, rules in zip(grammar.is_word, rules_of, strict=True)
        ]
        cause = (
            f"no rule is given for {names(blocking)}"
            if blocking and graph.derivable(given)[grammar.start]
            else f"every rule of {start} leads into a recursion that never ends"
        )
        warnings.append(f"the grammar derives nothing, not one sentence: {cause}")
    for numbers, description in [
        (undefined, "undefined categories (used, but with no rule)"),
        (unproductive, "unproductive categories (no tree of theirs can be finished)"),
        (unreachable, f"unreachable categories (no tree of {start} uses them)"),
    ]:
        if numbers:
            warnings.append(f"{description}: {names(numbers)}")
    return warnings
