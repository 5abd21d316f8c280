"""Prefix probabilities with no normal form, chart or left corners: slow, plain, and to 150 digits.

The grammar is intersected with an automaton that reads the words, and after them anything. Each
pair of its states gives one system of equations, solved by Newton's method on numeric slopes.
"""

from decimal import Decimal, localcontext
from fractions import Fraction

NUDGE, SETTLED = Decimal("1e-70"), Decimal("1e-26")


def exactly(probability):
    fraction = Fraction(probability).limit_denominator(10**7)
    return Decimal(fraction.numerator) / fraction.denominator


def solved(rows):
    for at in range(len(rows)):
        rows[at:] = sorted(rows[at:], key=lambda row: -abs(row[at]))
        pivot = rows[at] = [entry / rows[at][at] for entry in rows[at]]
        for other in set(range(len(rows))) - {at}:
            rows[other] = [a - rows[other][at] * b for a, b in zip(rows[other], pivot, strict=True)]
    return [row[-1] for row in rows]


def least_solution(right_sides, names):
    values = dict.fromkeys(names, 0)
    for _ in names:
        values = right_sides(values)
    live = [name for name in names if values[name]]
    for _ in range(500):
        now = right_sides(values)
        if all(abs(now[a] - values[a]) <= SETTLED * values[a] for a in live):
            break
        nudged = [right_sides(values | {b: values[b] + NUDGE}) for b in live]
        rows = [
            [(a == b) - (after[a] - now[a]) / NUDGE for b, after in zip(live, nudged, strict=True)]
            + [now[a] - values[a]]
            for a in live
        ]
        values |= {a: values[a] + step for a, step in zip(live, solved(rows), strict=True)}
    return values


class PlainPrefixes:
    def __init__(self, grammar):
        self.start, self.known = grammar.start(), {}
        with localcontext(prec=150):
            self.rules = [(r.lhs(), r.rhs(), exactly(r.prob())) for r in grammar.productions()]
        self.names = list(dict.fromkeys([self.start, *(left for left, _, _ in self.rules)]))

    def weight(self, words, then_anything):
        """Of the finite trees whose words are these, or begin so."""
        with localcontext(prec=150):
            return float(self.totals(tuple(words), then_anything)[self.start])

    def totals(self, words, then_anything):
        if (words, then_anything) not in self.known:
            self.known[words, then_anything] = least_solution(
                lambda values: self.right_sides(words, then_anything, values), self.names
            )
        return self.known[words, then_anything]

    def right_sides(self, words, then_anything, values):
        last = len(words)

        def between(symbol, begin, end):
            goes_on = then_anything and end == last
            if isinstance(symbol, str):
                return words[begin:end] == (symbol,) or (goes_on and begin == last)
            whole = (begin, end) == (0, last)
            return (values if whole else self.totals(words[begin:end], goes_on)).get(symbol, 0)

        sums = dict.fromkeys(self.names, 0)
        for left, right, probability in self.rules:
            reached = [probability] + [0] * last
            for symbol in right:
                reached = [
                    sum(reached[i] * between(symbol, i, j) for i in range(j + 1) if reached[i])
                    for j in range(last + 1)
                ]
            sums[left] += reached[last]
        return sums
