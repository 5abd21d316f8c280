"""A grammar under construction, whatever it is read from."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from hgcompile import limits
from hgcompile.errors import HgcompileError, listing
from hgcompile.grammar.model import Grammar, Kind, Rule, Symbol
from hgcompile.grammar.reading.ebnf import Expander, Group
from hgcompile.grammar.text import clean

TOLERANCE = 0.01
# 0.33 + 0.33 + 0.33 misses 1 by the tolerance and by a rounding error.
_ROUNDING = 1e-9
TOO_LONG = f"this rule is longer than the limit of {limits.RULE_LENGTH:,} symbols"


class Builder:
    def __init__(self, file: str = "<grammar>") -> None:
        self._numbers: dict[Symbol, int] = {}
        self._weights: dict[Rule, float] = {}
        self._expander = Expander(file)
        # The sum of the weights of each category that has rules, in order of definition.
        self.totals: dict[int, float] = {}

    def number(self, kind: Kind, name: str) -> int:
        return self._numbers.setdefault(Symbol(kind, name), len(self._numbers))

    def add(self, category: int, children: tuple[int, ...], weight: float = 0.0) -> None:
        rule = Rule(category, children)
        self._weights[rule] = self._weights.get(rule, 0.0) + weight
        self.totals[category] = self.totals.get(category, 0.0) + weight

    def add_ebnf(self, name: str, choice: Group[int]) -> None:
        """Add all the rules of one category."""
        category, helper = self.number(Kind.CATEGORY, name), partial(self.number, Kind.GROUP)
        for left, children in self._expander.expand(name, category, choice, helper):
            self.add(left, children)

    def weight_faults(self, normalize: bool) -> dict[str, str]:
        """What is wrong with each category whose weights cannot be its probabilities."""
        symbols, faults = list(self._numbers), {}
        for category, total in self.totals.items():
            name = symbols[category].name
            if not 0 < total < math.inf:
                faults[name] = (
                    f"the weights of {name} sum to {total:g}, which cannot be scaled to 1"
                )
            elif not normalize and abs(total - 1) > TOLERANCE + _ROUNDING:
                faults[name] = (
                    f"the probabilities of {name} sum to {total:.6g}, not 1; "
                    "correct them, or scale them with --normalize"
                )
        return faults

    def chosen_start(self, name: str) -> int:
        """The category that the user asked to start from."""
        name = clean(name)
        for spelling in (name, name.removeprefix("<").removesuffix(">")):
            if Symbol(Kind.CATEGORY, spelling) in self._numbers:
                return self.number(Kind.CATEGORY, spelling)
        known = listing(symbol.name for symbol in self._numbers if symbol.kind is Kind.CATEGORY)
        raise HgcompileError(f"the start {name!r} is not one of the grammar's categories: {known}")

    def widest_start(self, candidates: Sequence[int]) -> int:
        """The first of these categories that reaches all the others, or else the first."""
        below: dict[int, list[int]] = {}
        above: dict[int, list[int]] = {}
        for category, children in self._weights:
            for child in children:
                below.setdefault(category, []).append(child)
                above.setdefault(child, []).append(category)
        # If any category reaches all, so does the last one that earlier ones do not reach.
        seen: set[int] = set()
        last = [top for top in candidates if _reach(below, top, seen)][-1]
        if not _reach(below, last, set()).issuperset(candidates):
            return candidates[0]
        return next(filter(_reach(above, last, set()).__contains__, candidates))

    def grammar(self, start: int, weighted: bool = False, normalize: bool = False) -> Grammar:
        probabilities = None
        if weighted:
            scales = {
                category: total if normalize and abs(total - 1) > _ROUNDING else 1.0
                for category, total in self.totals.items()
            }
            probabilities = tuple(w / scales[rule.category] for rule, w in self._weights.items())
        return Grammar(tuple(self._numbers), tuple(self._weights), start, probabilities)

    def keeps_weights(self, normalize: bool) -> bool:
        return not normalize or all(abs(total - 1) <= _ROUNDING for total in self.totals.values())


def _reach(edges: Mapping[int, Iterable[int]], origin: int, seen: set[int]) -> set[int]:
    """What the origin reaches, itself included, short of what is `seen`; this is added to it."""
    reached, pending = set(), [origin]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            reached.add(node)
            pending += edges.get(node, ())
    return reached
