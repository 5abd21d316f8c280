"""Grammars from NLTK's objects."""

from dataclasses import replace
from typing import Any
from unicodedata import normalize as compose

from hgcompile import limits
from hgcompile.errors import HgcompileError, LimitError, listing
from hgcompile.grammar.model import Grammar, Kind
from hgcompile.grammar.reading.builder import TOO_LONG, Builder
from hgcompile.grammar.reading.faults import FEATURES
from hgcompile.grammar.reading.remarks import excerpt
from hgcompile.grammar.text import check_characters


def from_nltk(grammar: Any, *, start: str | None = None, normalize: bool = False) -> Grammar:
    """Read an `nltk.CFG` or `nltk.PCFG`. Labels and words of any type are named by `str`."""
    import nltk

    if isinstance(grammar, nltk.grammar.FeatureGrammar):
        raise HgcompileError(FEATURES)
    if not isinstance(grammar, nltk.CFG):
        raise HgcompileError(f"expected an nltk.CFG or nltk.PCFG, not {type(grammar).__name__}")
    builder, productions = Builder(), grammar.productions()
    labels = _Labels(builder)
    weighted = bool(productions) and all(hasattr(rule, "prob") for rule in productions)
    first = labels.category(grammar.start())
    for production in productions:
        if len(production) > limits.RULE_LENGTH:
            raise LimitError(f"{production.lhs()}: {TOO_LONG}")
        weight = float(production.prob()) if weighted else 0.0
        if not weight >= 0:
            raise HgcompileError(f"{production} has a probability that is not from 0 to 1")
        children = tuple(labels[item] for item in production.rhs())
        builder.add(labels.category(production.lhs()), children, weight)
    if weighted and (faults := builder.weight_faults(normalize)):
        raise HgcompileError("\n".join(faults.values()))
    built = builder.grammar(
        first if start is None else builder.chosen_start(start), weighted, normalize
    )
    return replace(built, warnings=_warnings(built))


class _Labels(dict[Any, int]):
    """The number of each nonterminal and terminal."""

    def __init__(self, builder: Builder) -> None:
        super().__init__()
        self._builder = builder
        self._owners: dict[int, Any] = {}

    def category(self, item: Any) -> int:
        import nltk

        if not isinstance(item, nltk.Nonterminal):
            raise HgcompileError(f"{item!r} is a start or a left side, but no nltk.Nonterminal")
        return self[item]

    def __missing__(self, item: Any) -> int:
        import nltk

        kind = Kind.CATEGORY if isinstance(item, nltk.Nonterminal) else Kind.WORD
        label = item.symbol() if kind is Kind.CATEGORY else item
        if isinstance(label, nltk.FeatStruct):
            raise HgcompileError(FEATURES)
        name = compose("NFC", str(label))
        check_characters(name, f"the {kind} {name!a}")
        number = self[item] = self._builder.number(kind, name)
        if (owner := self._owners.setdefault(number, label)) is not label:
            raise HgcompileError(
                f"the labels {owner!a} and {label!a} would both be the {kind} {name!r}; rename one"
            )
        return number


def _warnings(grammar: Grammar) -> tuple[str, ...]:
    odd = listing(excerpt(word) for word in grammar.names(Kind.WORD) if word.split() != [word])
    message = f"these words are empty or hold spaces, so only a list of words can match them: {odd}"
    return (message,) if odd else ()
