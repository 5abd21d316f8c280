"""Reads grammars from NLTK's objects."""

from dataclasses import replace
from typing import Any

from hgcompile.errors import HgcompileError, LimitError, listing
from hgcompile.grammar.model import Grammar, Kind, Symbol
from hgcompile.reading.build import Builder
from hgcompile.reading.faults import sum_fault
from hgcompile.reading.recursion import recursion_warnings
from hgcompile.reading.request import TOO_LONG, excerpt
from hgcompile.support import limits
from hgcompile.text.decoding import check_characters, composed


def from_nltk(grammar: Any, *, start: str | None = None, normalize: bool = False) -> Grammar:
    """Read a `CFG`, `PCFG` or `FeatureGrammar`. Labels and words of any type are named by `str`."""
    import nltk

    if isinstance(grammar, nltk.grammar.FeatureGrammar):
        from hgcompile.reading.features import features_from_nltk

        return features_from_nltk(grammar, start)
    if not isinstance(grammar, nltk.CFG):
        raise HgcompileError(f"expected an nltk.CFG or nltk.PCFG, not {type(grammar).__name__}")
    builder, productions = Builder(), grammar.productions()
    numbers: dict[Any, int] = {}
    labels: dict[int, Any] = {}

    def number(item: Any, is_left: bool = False) -> int:
        if is_left and not isinstance(item, nltk.Nonterminal):
            raise HgcompileError(f"{item!r} is a start or a left side, but no nltk.Nonterminal")
        if item not in numbers:
            kind = Kind.CATEGORY if isinstance(item, nltk.Nonterminal) else Kind.WORD
            label = item.symbol() if kind is Kind.CATEGORY else item
            if isinstance(label, nltk.FeatStruct):
                raise HgcompileError("categories with features belong in an nltk FeatureGrammar")
            name = _name(label)
            check_characters(name, f"the {kind} {name!a}")
            numbers[item] = builder.number(Symbol(kind, name))
            if (owner := labels.setdefault(numbers[item], label)) is not label:
                both = f"the labels {owner!a} and {label!a}"
                raise HgcompileError(f"{both} would both be the {kind} {name!r}; rename one")
        return numbers[item]

    weighted = all(hasattr(rule, "prob") for rule in productions)
    first = labels[number(grammar.start(), is_left=True)]
    for production in productions:
        if len(production) > limits.RULE_LENGTH:
            raise LimitError(f"{production.lhs()}: {TOO_LONG}")
        weight = float(production.prob()) if weighted else None
        if weight is not None and not weight >= 0:
            raise HgcompileError(f"{production} has a probability that is not from 0 to 1")
        children = tuple(map(number, production.rhs()))
        builder.add(number(production.lhs(), is_left=True), children, weight)
    sums = (sum_fault(_name(labels[at]), total, normalize) for at, total in builder.totals.items())
    if faults := "\n".join(filter(None, sums)):
        raise HgcompileError(faults)
    built = builder.grammar(start, [_name(first)], normalize)
    odd = listing(excerpt(word) for word in built.names(Kind.WORD) if word.split() != [word])
    message = f"these words are empty or hold spaces, so only a list of words can match them: {odd}"
    return replace(built, warnings=(*([message] if odd else []), *recursion_warnings(built)))


def _name(label: Any) -> str:
    return composed(str(label))
