"""What a grammar's categories can derive, and what that suggests its author overlooked."""

import heapq
import math
from collections.abc import Callable, Iterable, Sequence

from hgcompile.errors import listing
from hgcompile.grammar.model import Grammar, Kind, Rule


def derivable(rules: Sequence[Rule], given: Iterable[bool]) -> list[bool]:
    """Which symbols can be rewritten to `given` symbols alone, in time linear in the rules."""
    known = list(given)
    waiting = [0] * len(rules)
    users: list[list[int]] = [[] for _ in known]
    ready = []
    for number, (category, children) in enumerate(rules):
        for child in children:
            if not known[child]:
                waiting[number] += 1
                users[child].append(number)
        if not waiting[number]:
            ready.append(category)
    for category in ready:
        if not known[category]:
            known[category] = True
            for number in users[category]:
                waiting[number] -= 1
                if not waiting[number]:
                    ready.append(rules[number].category)
    return known


def productive(grammar: Grammar) -> list[bool]:
    return derivable(grammar.rules, grammar.is_word)


def nullable(grammar: Grammar) -> list[bool]:
    return derivable(grammar.rules, [False] * len(grammar.symbols))


def reachable(grammar: Grammar) -> list[bool]:
    seen = [False] * len(grammar.symbols)
    seen[grammar.start] = True
    found, rules_of = [grammar.start], grammar.rules_of
    for symbol in found:
        for rule in rules_of[symbol]:
            for child in rule.children:
                if not seen[child]:
                    seen[child] = True
                    found.append(child)
    return seen


def smallest_trees(
    grammar: Grammar, word_size: float, size_of: Callable[[list[float]], float]
) -> tuple[list[float], dict[int, Rule]]:
    """Each symbol's least tree size, and the rule at that tree's root (Knuth 1977).

    `size_of` gives a node's size from its children's, and must exceed each of them.
    """
    sizes = [word_size if is_word else math.inf for is_word in grammar.is_word]
    waiting = [0] * len(grammar.rules)
    users: list[list[int]] = [[] for _ in sizes]
    queue: list[tuple[float, int]] = []
    best: dict[int, Rule] = {}

    def offer(number: int) -> None:
        category, children = grammar.rules[number]
        if category not in best:
            heapq.heappush(queue, (size_of([sizes[child] for child in children]), number))

    for number, rule in enumerate(grammar.rules):
        for child in rule.children:
            if not grammar.is_word[child]:
                waiting[number] += 1
                users[child].append(number)
        if not waiting[number]:
            offer(number)
    while queue:
        size, number = heapq.heappop(queue)
        rule = grammar.rules[number]
        if rule.category not in best:
            sizes[rule.category], best[rule.category] = size, rule
            for user in users[rule.category]:
                waiting[user] -= 1
                if not waiting[user]:
                    offer(user)
    return sizes, best


def depth_for_a_tree(grammar: Grammar, at_least: int) -> int:
    """The least depth, from `at_least` on, that holds a whole tree; `at_least` if none does."""
    known = list(grammar.is_word)
    for _ in range(at_least):
        get = known.__getitem__
        for category in [c for c, children in grammar.rules if all(map(get, children))]:
            known[category] = True
        if known[grammar.start]:
            return at_least
    depths, _ = smallest_trees(grammar, 0, lambda children: max(children, default=-1) + 1)
    depth = depths[grammar.start]
    return max(at_least, int(depth)) if depth < math.inf else at_least


def find_warnings(grammar: Grammar) -> list[str]:
    """The reader's warnings, then the undefined, unproductive and unreachable categories."""
    derives, reached, rules_of = productive(grammar), reachable(grammar), grammar.rules_of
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
        cause = (
            f"no rule is given for {names(blocking)}"
            if blocking and _would_derive(grammar, blocking)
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


def _would_derive(grammar: Grammar, defined: Iterable[int]) -> bool:
    given = list(grammar.is_word)
    for category in defined:
        given[category] = True
    return derivable(grammar.rules, given)[grammar.start]
