"""Grammars from NLTK's objects."""

from typing import Any

from hgcompile.grammar.model import Grammar, Kind, Rule, Symbol


def from_nltk(grammar: Any, *, start: str | None = None, normalize: bool = False) -> Grammar:
    import nltk

    numbers: dict[Symbol, int] = {}

    def number(item: Any) -> int:
        kind = Kind.CATEGORY if isinstance(item, nltk.Nonterminal) else Kind.WORD
        return numbers.setdefault(Symbol(kind, str(item)), len(numbers))

    first = number(nltk.Nonterminal(start) if start else grammar.start())
    weighted = isinstance(grammar, nltk.PCFG)
    weights: dict[Rule, float] = {}
    for production in grammar.productions():
        rule = Rule(number(production.lhs()), tuple(map(number, production.rhs())))
        weights[rule] = weights.get(rule, 0.0) + (production.prob() if weighted else 0.0)
    probabilities = tuple(weights.values()) if weighted else None
    return Grammar(tuple(numbers), tuple(weights), first, probabilities)
