"""Works out the strict form's rules and probabilities afresh, from NLTK's productions.

Nothing here is shared with the compiler's own conversion, which it is there to check.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain, permutations

import numpy as np

from hgcompile.grammar.model import Kind, Symbol
from hgcompile.verification.judges.productions import Production

Weighted = dict[Production, float]

_NEWTON_STEPS = 100
_ROUNDING = 1e-12
# A category that is less likely than this to have words is not compared: its shares are near 0 / 0.
_NEGLIGIBLE = 1e-6


def binarised(productions: Weighted, symbols: Sequence[Symbol]) -> Weighted:
    """Split productions into ones with at most two children.

    `symbols` are the compiler's, and serve only to give each helper the same name as it has there.
    """
    numbers = {symbol: number for number, symbol in enumerate(symbols)}
    binary: Weighted = {}

    def helper(symbol: Symbol, *children: Symbol) -> Symbol:
        binary[symbol, children] = 1.0
        return symbol

    for (left, right), probability in productions.items():
        if len(right) > 1:
            first, *others = (
                helper(Symbol(Kind.WRAPPER, s.name), s) if s.kind is Kind.WORD else s for s in right
            )
            for child in others[:-1]:
                parts = tuple(numbers.get(part, len(symbols) - 1) for part in (first, child))
                first = helper(Symbol(Kind.PREFIX, "", parts), first, child)
            right = (first, others[-1])
        binary[left, right] = probability
    return binary


def usable(productions: Collection[Production], start: Symbol) -> set[Production]:
    """Return the productions that occur in some complete tree of the start."""
    finished = _closure(productions, _words_in(productions))
    sound = defaultdict(list)
    for left, right in productions:
        if finished.issuperset(right):
            sound[left].append(right)
    reached = _reached(start, lambda left: chain.from_iterable(sound[left]))
    return {(left, right) for left in reached for right in sound[left]}


def nullable_in(productions: Collection[Production]) -> set[Symbol]:
    return _closure(productions, set())


def strict_rules(binary: Weighted, start: Symbol, weighted: bool) -> tuple[Symbol, Weighted]:
    """Return the strict form's start, and each rule's probability; NaN if it does not matter."""
    nullable = nullable_in(binary)
    empty = _empty_probabilities(binary, nullable) if weighted else {}
    shortened: Weighted = defaultdict(float)
    for (left, right), probability in binary.items():
        shortened[left, right] += probability
        for kept, dropped in permutations(right, 2):
            if dropped in nullable:
                shortened[left, (kept,)] += probability * empty.get(dropped, 0)
    with_words = usable([rule for rule in shortened if rule[1]], start)
    units: dict[Symbol, list[tuple[Symbol, ...]]] = defaultdict(list)
    others: dict[Symbol, list[tuple[Symbol, ...]]] = defaultdict(list)
    for left, right in (rule for rule in shortened if rule in with_words):
        is_unit = len(right) == 1 and right[0].kind is not Kind.WORD
        (units if is_unit else others)[left].append(right)

    def filled(symbol: Symbol) -> float:
        share = 1 - empty.get(symbol, 0)
        return share if share > _NEGLIGIBLE else math.nan

    links = {(a, b): shortened[a, (b,)] for a in units for (b,) in units[a] if filled(b) > 0}
    chains = _solver(links) if weighted else None
    rules: Weighted = defaultdict(float)

    def add_rules(category: Symbol) -> Iterator[Symbol]:
        totals = chains({category: 1.0}) if chains else {}
        for end in _reached(category, lambda left: chain.from_iterable(units.get(left, ()))):
            for right in others.get(end, ()):
                share = shortened[end, right] * math.prod(map(filled, right)) / filled(category)
                rules[category, right] += totals.get(end, math.nan) * share
                yield from right

    _reached(start, add_rules)
    if start in nullable:
        new_start = Symbol(Kind.START, start.name)
        own = {right: p for (left, right), p in rules.items() if left == start}
        if not any(start in right for _, right in rules):
            rules = {rule: p for rule, p in rules.items() if rule[0] != start}
        rules |= {(new_start, right): p * filled(start) for right, p in own.items()}
        rules[new_start, ()], start = empty.get(start, 0), new_start
    return start, dict(rules) if weighted else dict.fromkeys(rules, 1.0)


def _words_in(productions: Iterable[Production]) -> set[Symbol]:
    return {symbol for _, right in productions for symbol in right if symbol.kind is Kind.WORD}


def _closure(productions: Collection[Production], known: set[Symbol]) -> set[Symbol]:
    """Add to the known symbols all that can be rewritten to them alone, and return the set."""
    users = defaultdict(list)
    for production in productions:
        for child in set(production[1]):
            users[child].append(production)
    pending = list(productions)
    while pending:
        left, right = pending.pop()
        if left not in known and known.issuperset(right):
            known.add(left)
            pending += users[left]
    return known


def _reached(origin: Symbol, onward: Callable[[Symbol], Iterable[Symbol]]) -> list[Symbol]:
    found, seen = [origin], {origin}
    for symbol in found:
        for other in onward(symbol):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def _empty_probabilities(binary: Weighted, nullable: set[Symbol]) -> dict[Symbol, float]:
    """Find the least solution of e[A] = the sum of p e[B] e[C], by Newton's method from 0.

    Near a double root, rounding would hide the residual, so that is computed in exact fractions.
    """
    exact = {rule: Fraction(p) for rule, p in binary.items() if p and rule[0] in nullable}
    sums: dict[Symbol, Fraction] = defaultdict(Fraction)
    for (left, _), share in exact.items():
        sums[left] += share
    whole = {symbol for symbol, total in sums.items() if abs(total - 1) < _ROUNDING}
    possible = _closure(exact, set())
    sure = _surely_empty({rule: binary[rule] for rule in exact}, whole & possible)
    empty = dict.fromkeys(possible - sure, 0.0)
    rules = [
        (left, [child for child in right if child in empty], p / sums[left] if left in whole else p)
        for (left, right), p in exact.items()
        if left in empty and possible.issuperset(right)
    ]
    for _ in range(_NEWTON_STEPS):
        lacking = {symbol: -Fraction(value) for symbol, value in empty.items()}
        slopes: dict[tuple[Symbol, Symbol], float] = defaultdict(float)
        for left, children, share in rules:
            lacking[left] += share * math.prod(Fraction(empty[child]) for child in children)
            for at, child in enumerate(children):
                slopes[child, left] += share * (empty[children[1 - at]] if children[1:] else 1)
        steps = _solver(slopes)({symbol: float(lack) for symbol, lack in lacking.items()})
        empty = {symbol: value + steps[symbol] for symbol, value in empty.items()}
        if all(abs(steps[symbol]) <= _ROUNDING * value for symbol, value in empty.items()):
            break
    return empty | dict.fromkeys(sure, 1.0)


def _surely_empty(rules: Weighted, whole: set[Symbol]) -> set[Symbol]:
    """Find the symbols that are empty with probability 1, which may be a double root.

    All symbols beneath such a one are `whole`: their rules sum to 1. And no cycle beneath it has
    more offspring in each generation, on average, than in the one before.
    """
    from scipy import sparse

    links = [(left, (child,)) for left, right in rules for child in right]
    sure = list(whole - _closure(links, {child for _, (child,) in links} - whole))
    index = {symbol: number for number, symbol in enumerate(sure)}
    offspring = sparse.lil_array((len(sure) + 1,) * 2)
    for (left, right), probability in rules.items():
        if left in index:
            for child in right:
                offspring[index[left], index[child]] += probability
    cycles, growing = defaultdict(list), set()
    _, cycle_of = sparse.csgraph.connected_components(offspring, True, "strong")
    for number, cycle in enumerate(cycle_of):
        cycles[cycle].append(number)
    for members in cycles.values():
        if max(abs(np.linalg.eigvals(offspring[members][:, members].toarray()))) > 1 + _ROUNDING:
            growing.add(sure[members[0]])
    return set(sure) - _closure(links, growing)


def _solver(
    links: dict[tuple[Symbol, Symbol], float],
) -> Callable[[dict[Symbol, float]], dict[Symbol, float]]:
    """Return a function from b to the x with x[to] = b[to] + sum of links[from, to] x[from]."""
    from scipy import sparse

    index = {symbol: n for n, symbol in enumerate(dict.fromkeys(chain.from_iterable(links)))}
    sources, targets = ([index[link[end]] for link in links] for end in (0, 1))
    size = len(index) + 1
    matrix = sparse.csc_array((list(links.values()), (targets, sources)), (size, size), float)
    factors = sparse.linalg.splu(sparse.eye_array(size, format="csc") - matrix)

    def solve(given: dict[Symbol, float]) -> dict[Symbol, float]:
        if not (linked := index.keys() & given.keys()):
            return given
        vector = np.zeros(size)
        vector[[index[symbol] for symbol in linked]] = [given[symbol] for symbol in linked]
        return given | dict(zip(index, factors.solve(vector).tolist(), strict=False))

    return solve
