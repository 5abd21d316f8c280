"""Slow, plain twins of the chart parser, and random lattices to compare them on."""

import math
from itertools import product

import nltk
from hypothesis import strategies as st
from support import WORDS, trees

from hgcompile.grammar.model import NONE, Kind
from hgcompile.text.lattice import Lattice, Token

MANY = 10**40


@st.composite
def lattices(draw, grammar, longest=5, words=WORDS):
    """A sentence, often one of the grammar's, and sometimes with other tokens across it."""
    derived = trees(grammar, faults=False).map(lambda tree: tree.leaves()[:longest])
    sentence = draw(st.one_of(derived, derived, st.lists(st.sampled_from(words), max_size=longest)))
    tokens = {(at, at + 1, word) for at, word in enumerate(sentence)}
    spans = [(i, j) for i, j in spans_of(len(sentence)) if i < j]
    if spans and draw(st.booleans()):
        others = st.tuples(st.sampled_from(spans), st.sampled_from(words))
        tokens |= {(*span, word) for span, word in draw(st.lists(others, max_size=4))}
    return Lattice(len(sentence), tuple(Token(*t, f"{t[2]}:{t[0]}:{t[1]}") for t in sorted(tokens)))


def spans_of(length):
    return [(i, i + size) for size in range(length + 1) for i in range(length - size + 1)]


def cuts(begin, end, parts):
    """Every way to cut a span into this many, some of them empty."""
    if parts == 0:
        return [[]] if begin == end else []
    rests = ((k, cuts(k, end, parts - 1)) for k in range(begin, end + 1))
    return [[(begin, k), *rest] for k, ways in rests for rest in ways]


def over_all_trees(grammar, lattice, weight, add, multiply, rounds, unsettled):
    """Evaluate the user's own rules, span by span, by applying them until nothing changes."""
    values = {(token.word, token.begin, token.end): multiply([]) for token in lattice.tokens}
    categories = {rule.lhs() for rule in grammar.productions()}

    def apply_rules(category, begin, end):
        terms = []
        for rule in grammar.productions(lhs=category):
            for spans in cuts(begin, end, len(rule.rhs())):
                children = [(child, *span) for child, span in zip(rule.rhs(), spans, strict=True)]
                if all(values.get(child) for child in children):
                    terms.append(multiply([weight(rule), *map(values.get, children)]))
        return add(terms)

    for span in spans_of(lattice.length):
        history = [None]
        for _ in range(rounds):
            history.append({(c, *span): apply_rules(c, *span) for c in categories})
            values |= history[-1]
            if history[-1] == history[-2]:
                break
        else:
            halfway = history[rounds // 2]
            values |= {key: unsettled for key in halfway if halfway[key] != values[key]}
    return values[grammar.start(), 0, lattice.length]


def count(grammar, lattice):
    def add(terms):
        return min(sum(terms), MANY)

    found = over_all_trees(grammar, lattice, lambda _: 1, add, math.prod, 20, MANY)
    return math.inf if found == MANY else found


def probability(grammar, lattice):
    """NaN where plain iteration is too slow, as it is for a nearly critical grammar."""

    def add(terms):
        return float(f"{math.fsum(terms):.13g}")

    return over_all_trees(grammar, lattice, lambda r: r.prob(), add, math.prod, 400, math.nan)


def price_of(rule):
    """A plain grammar's trees are ordered by their number of nodes."""
    return -math.log(rule.prob()) if isinstance(rule, nltk.ProbabilisticProduction) else 1


def least_prices(grammar, lattice, most):
    def add(terms):
        return sorted(price for term in terms for price in term)[:most]

    def multiply(factors):
        prices = [0]
        for factor in factors:
            prices = add([map(sum, product(prices, factor))])
        return prices

    return over_all_trees(grammar, lattice, lambda r: [price_of(r)], add, multiply, 200, None)


def least_energy(constraints, lattice):
    """The least energy of any structure whose words, read in order, are a path of the lattice.

    This knows nothing of strays or gaps: any filler, or none, may stand beneath any other.
    """
    kinds = [constraints.symbols[category].kind for category, _, _ in constraints.columns]
    columns = zip(constraints.columns, constraints.penalty.tolist(), kinds, strict=True)
    silent = [(*c, extra) for c, extra, kind in columns if kind not in (Kind.WORD, Kind.UNKNOWN)]
    unknown, strength = constraints.columns[0][0], [*constraints.strength.tolist(), 0]
    subtrees = {span: {} for span in spans_of(lattice.length)}

    def beneath(need, begin, end):
        return min(
            (
                energy + (0 if category == need else strength[category] + strength[need])
                for category, energy in subtrees[begin, end].items()
            ),
            default=math.inf,
        )

    def structures(begin, end):
        if begin == end:
            yield NONE, 0
        for category, left, right, penalty in [*silent, (NONE, NONE, NONE, 0)]:
            for k in range(begin, end + 1):
                yield category, penalty + beneath(left, begin, k) + beneath(right, k, end)
        for token in lattice.tokens:
            if begin <= token.begin and token.end <= end:
                around = beneath(NONE, begin, token.begin) + beneath(NONE, token.end, end)
                yield constraints.words.get(token.word, unknown), around

    for span, least in subtrees.items():
        before = None
        while before != least:
            before = dict(least)
            for category, energy in list(structures(*span)):
                least[category] = min(energy, least.get(category, math.inf))
    return beneath(constraints.start, 0, lattice.length)
