"""Finds the strength of each category of a normal form: the given one, or else an inherited one.

Without inheritance, a missing verb of strength 2.5 could be counted as a missing VP of strength 1.
"""

from collections.abc import Mapping
from typing import NamedTuple

from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import DEFAULT, NONE, Kind, Rule
from hgcompile.normal_forms.flexible import Transform

UNKNOWN_NAME = "<unknown>"


class Strength(NamedTuple):
    """A symbol's strength. Its violations are counted under the name `constraint`.

    `owner` is the constraint whose given strength it has.
    """

    value: float
    constraint: str
    owner: str


class Inheritance:
    """Passes strengths on to the symbols that were given none.

    A rule is as strong as its strongest child, and a phrase as strong as its weakest rule. For this
    a word has the default; afterwards it takes the strength of its strongest parent. Symbols that
    show the same label share one strength.
    """

    def __init__(self, transform: Transform) -> None:
        flexible, first = transform.flexible, transform.looks.first
        self._is_word, self._first = flexible.is_word, first[: len(flexible.symbols)]
        self._names = [
            _constraint_name(transform, number) for number in range(len(flexible.symbols))
        ]
        free = [*flexible.rules, *(rule for rule, broken, _ in flexible.soft if not broken)]
        alike = (Rule(first[category], tuple(first[c] for c in below)) for category, below in free)
        self._rules = list(dict.fromkeys(alike))
        # The strict form's new start stands for the old one.
        added = transform.symbols[len(flexible.symbols) :]
        self._first += [first[flexible.start] for symbol in added if symbol.kind is Kind.START]

    def of(self, given: Mapping[str, float]) -> list[Strength]:
        """Return the strength of each symbol of the normal form, and last that of `<unknown>`."""
        names, default = self._names, given.get(DEFAULT, 1.0)
        found = [
            Strength(given.get(name, default), name or DEFAULT, name if name in given else DEFAULT)
            for name in names
        ]
        ways = [Rule(n, ()) for n, name in enumerate(names) if name in given or self._is_word[n]]
        ways += [rule for rule in self._rules if names[rule.category] not in given]
        weights = [0 if below else found[category].value for category, below in ways]
        least, nodes, best = RuleGraph(ways, [False] * len(names)).best_trees(
            weights, None, lambda below: max(below, default=0)
        )
        for number in sorted(range(len(names)), key=nodes.__getitem__):
            if best[number] != NONE and (below := ways[best[number]].children):
                heaviest = found[max(below, key=least.__getitem__)]
                found[number] = heaviest._replace(constraint=names[number] or heaviest.constraint)
        parents: dict[int, Strength] = {}
        for category, below in self._rules:
            for word in (c for c in below if self._is_word[c] and names[c] not in given):
                if word not in parents or found[category].value > parents[word].value:
                    parents[word] = found[category]
        shared = (parents.get(alike, found[alike]) for alike in self._first)
        owner = UNKNOWN_NAME if UNKNOWN_NAME in given else DEFAULT
        return [*shared, Strength(given.get(owner, default), UNKNOWN_NAME, owner)]


def symbol_strengths(transform: Transform) -> list[Strength]:
    return Inheritance(transform).of(transform.source.strengths)


def constraint_strengths(transform: Transform) -> dict[str, Strength]:
    """Return the strength of every constraint: categories, words, features and soft rules."""
    source, symbols = transform.source, symbol_strengths(transform)
    broken = dict.fromkeys(name for soft in source.soft for name in soft.broken)
    return {
        name: Strength(
            source.strength_of(name), name, name if name in source.strengths else DEFAULT
        )
        for name in sorted(broken)
    } | dict(sorted((strength.constraint, strength) for strength in symbols))


def strength_rows(transform: Transform) -> list[tuple[str, str, str]]:
    """List each constraint with its strength and where that comes from, as rows of a table.

    A grammar without strengths or soft rules has no rows.
    """
    if not (transform.source.strengths or transform.source.soft):
        return []
    sources = {DEFAULT: "default"}
    return [
        (name, f"{value:.12g}", "given" if owner == name else sources.get(owner, f"from {owner}"))
        for name, (value, _, owner) in constraint_strengths(transform).items()
    ]


def _constraint_name(transform: Transform, number: int) -> str:
    """Return the name of the constraint on a symbol, or "" for a helper, which has none."""
    kind, label, _ = transform.source.shown(number, transform.symbols)
    if kind is Kind.WORD:
        return repr(label)
    return label if kind is Kind.CATEGORY else ""
