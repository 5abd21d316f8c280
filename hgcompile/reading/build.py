"""Step 4: builds a grammar with numbered symbols, from a draft or from another reader's rules."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from hgcompile.errors import HgcompileError, listing
from hgcompile.grammar.model import Grammar, Kind, Rule, Symbol
from hgcompile.grammar.totals import ROUNDING
from hgcompile.reading.annotated import annotated_symbol, with_labels
from hgcompile.reading.draft import GR_STARTS, Draft, Item
from hgcompile.reading.ebnf import Expander, Group, reach
from hgcompile.text.decoding import composed


def build(draft: Draft) -> Grammar:
    builder = Builder(draft.request.file)

    def number(symbol: Symbol) -> int:
        return builder.number(annotated_symbol(symbol) if draft.is_annotated else symbol)

    category = cache(lambda name: number(Symbol(Kind.CATEGORY, name)))

    @cache
    def numbered(written: str) -> tuple[int | Group[int], ...]:
        if draft.is_bracketed(written) and (choice := draft.choice_in(written)):
            return (Group([[builder.number(symbol)] for symbol in choice[0]], choice[1]),)
        return tuple(map(number, draft.meanings[written]))

    if draft.has_ebnf:
        for statement in draft.statements:
            if any(alternative.has_ebnf for alternative in statement.alternatives):
                builder.choices[draft.labels[statement.head]] = []
    for statement in draft.statements:
        left = category(name := draft.labels[statement.head])
        for _, items, weight, _ in statement.alternatives:
            if name in builder.choices:
                builder.choices[name].append(_numbered_side(items, draft, numbered))
            elif draft.is_own_word(statement.head, items):
                builder.add(left, (builder.number(Symbol(Kind.WORD, name)),), weight)
            else:
                builder.add(left, _numbered_side(items, draft, numbered), weight)
    grammar = builder.grammar(draft.request.start, _starts(draft), draft.normalize)
    return with_labels(grammar) if draft.is_annotated else grammar


def _numbered_side(
    items: Sequence[Item], draft: Draft, numbered: Callable[[str], Any]
) -> tuple[Any, ...]:
    """Convert a right side to symbol numbers, and to groups of them where it has EBNF."""
    if draft.is_empty(items):
        return ()
    side: list[int | Group[int]] = []
    for item in items:
        if isinstance(item, str):
            side += numbered(item)
        else:
            choice = [_numbered_side(inner, draft, numbered) for inner in item.alternatives]
            side.append(Group(choice, item.least, item.most))
    return tuple(side)


def _starts(draft: Draft) -> list[str]:
    first = draft.statements[0]
    if draft.starts:
        return [*draft.starts.values()][:1]
    if first.arrow == "::=":
        return [draft.labels[statement.head] for statement in draft.statements]
    named = [name for name in GR_STARTS if draft.notation == "gr" and name in draft.categories]
    return named or [draft.labels[first.head]]


def divisor(total: float, normalize: bool) -> float:
    """Return what to divide a category's weights by, to get its probabilities.

    A sum over 1 is always scaled down, since recursion can multiply the excess without bound.
    """
    return total if total > 1 + ROUNDING or (normalize and total < 1 - ROUNDING) else 1.0


class Builder:
    """Collects rules, and numbers symbols in order of first use.

    A repeated rule adds its weight.
    """

    def __init__(self, file: str = "<grammar>") -> None:
        self._expander = Expander(file)
        self._numbers: dict[Symbol, int] = {}
        self._weights: dict[Rule, float] = {}
        # The sum of each category's weights, if the rules have any.
        self.totals: dict[int, float] = {}
        # All the alternatives of each category that uses EBNF.
        self.choices: dict[str, list[Sequence[int | Group[int]]]] = {}

    def number(self, symbol: Symbol) -> int:
        return self._numbers.setdefault(symbol, len(self._numbers))

    def category(self, name: str, kind: Kind = Kind.CATEGORY) -> int:
        return self.number(Symbol(kind, name))

    def add(self, category: int, children: tuple[int, ...], weight: float | None = None) -> None:
        rule = Rule(category, children)
        self._weights[rule] = self._weights.get(rule, 0.0) + (weight or 0.0)
        if weight is not None:
            self.totals[category] = self.totals.get(category, 0.0) + weight

    def grammar(self, start: str | None, starts: Sequence[str], normalize: bool = False) -> Grammar:
        """Finish the grammar.

        If the caller gives no `start`, take the first of `starts` that reaches all the others.
        """
        helper = partial(self.category, kind=Kind.GROUP)
        for name, choice in self.choices.items():
            for rule in self._expander.expand(name, self.category(name), Group(choice), helper):
                self.add(*rule)
        first = (
            self._reaching_all([*map(self.category, starts)])
            if start is None
            else self._named_start(start)
        )
        divisors = {category: divisor(total, normalize) for category, total in self.totals.items()}
        weights = self._weights.items() if self.totals else ()
        probabilities = tuple(weight / divisors[rule.category] for rule, weight in weights)
        return Grammar(tuple(self._numbers), tuple(self._weights), first, probabilities or None)

    def _named_start(self, name: str) -> int:
        name = composed(name)
        for spelling in (name, name.removeprefix("<").removesuffix(">")):
            if Symbol(Kind.CATEGORY, spelling) in self._numbers:
                return self.category(spelling)
        known = listing(symbol.name for symbol in self._numbers if symbol.kind is Kind.CATEGORY)
        raise HgcompileError(f"the start {name!r} is not one of the grammar's categories: {known}")

    def _reaching_all(self, candidates: Sequence[int]) -> int:
        if len(candidates) == 1:
            return candidates[0]
        below: list[list[int]] = [[] for _ in self._numbers]
        above: list[list[int]] = [[] for _ in self._numbers]
        for category, children in self._weights:
            for child in children:
                below[category].append(child)
                above[child].append(category)
        # If any candidate reaches all the others, so does the last that no earlier one reaches.
        seen: set[int] = set()
        last = [top for top in candidates if reach(below, [top], seen)][-1]
        if not reach(below, [last], set()).issuperset(candidates):
            return candidates[0]
        return next(filter(reach(above, [last], set()).__contains__, candidates))
