"""Checks on a grammar's rule graph: how deep a tree must be, and which categories are useless."""

import math
from collections.abc import Iterable, Sequence

from hgcompile.errors import listing
from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import Grammar, Kind

_MOST_NAMES = 40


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
    start = grammar.symbols[grammar.start].name

    def names(numbers: Iterable[int]) -> list[str]:
        return [grammar.symbols[number].name for number in numbers]

    warnings = list(grammar.warnings)
    if not derives[grammar.start]:
        blocking = names(n for n in undefined if reached[n])
        given = [
            is_word or not rules for is_word, rules in zip(grammar.is_word, rules_of, strict=True)
        ]
        if blocking and graph.derivable(given)[grammar.start]:
            cause = f"no rule is given for {listing(blocking, _MOST_NAMES)}"
        else:
            cause = f"every rule of {start} leads into a recursion that never ends"
        warnings.append(derives_nothing(cause))
    return warnings + category_warnings(
        start,
        undefined=names(undefined),
        unproductive=names(n for n in categories if rules_of[n] and not derives[n]),
        unreachable=names(n for n in categories if rules_of[n] and not reached[n]),
    )


def derives_nothing(cause: str) -> str:
    return f"the grammar derives nothing, not one sentence: {cause}"


def category_warnings(
    start: str,
    undefined: Sequence[str],
    unreachable: Sequence[str],
    unproductive: Sequence[str] = (),
) -> list[str]:
    kinds = {
        "undefined categories (used, but with no rule)": undefined,
        "unproductive categories (no tree of theirs can be finished)": unproductive,
        f"unreachable categories (no tree of {start} uses them)": unreachable,
    }
    return [f"{kind}: {listing(names, _MOST_NAMES)}" for kind, names in kinds.items() if names]
