"""The `features` check: the expanded rules do just what NLTK's unifier does with the productions.

It grows every pair of one of our categories and a label that NLTK gives to the same subtree. If the
rules and NLTK agree on which productions apply over all of those, they agree on every tree.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from nltk.featstruct import TYPE, FeatList, FeatStruct, unify

from hgcompile.errors import listing
from hgcompile.grammar.model import Grammar, Kind, Symbol, is_feature, show_rule
from hgcompile.support.progress import announce
from hgcompile.surfaces.features.values import as_label
from hgcompile.verification.checks.check import Check
from hgcompile.verification.judges.features import FeatureJudge, stored_production, text_of
from hgcompile.verification.judges.plain import Judge

MAX_UNIFICATIONS, MAX_STEPS = 10_000, 1_000_000
MAX_CLASHES = 1_000


class _Pair(NamedTuple):
    symbol: int
    label: Any
    text: str


class _Partial(NamedTuple):
    production: int
    edge: Any
    children: tuple[_Pair, ...]


def check_features(grammar: Grammar, judge: Judge) -> Check | None:
    """Only a judge that has a unifier can make this check."""
    if not isinstance(judge, FeatureJudge):
        return None
    claim = "over any constituents, the expanded rules apply exactly where NLTK's unifier does"
    check, growth = Check("features", claim), _Growth(grammar, judge)
    announce("Checking the features")
    for fault in growth.faults():
        check.record(fault)
    check.proves = growth.is_whole
    if not growth.is_whole:
        check.notes.append("There are too many labels to try them all.")
    clashing = [
        n for n in range(len(grammar.all_rules)) if any(map(is_feature, grammar.broken_by(n)))
    ]
    sample = clashing[:: len(clashing) // MAX_CLASHES + 1]
    for fault in _clash_faults(grammar, judge, sample):
        check.record(fault)
    if sample:
        check.notes.append(
            f"In {len(sample):,} of the {len(clashing):,} rules with a clash, NLTK was asked which "
            "features clash."
        )
    return check


class _Growth:
    def __init__(self, grammar: Grammar, judge: FeatureJudge) -> None:
        self._grammar, self._judge, self.is_whole = grammar, judge, False
        self._origin = [made.production for made in judge.features.made]
        self._rules: dict[tuple[object, ...], list[int]] = defaultdict(list)
        self._beginnings = set()
        for number, (category, children) in enumerate(grammar.rules):
            self._rules[grammar.shown(category).name, *children].append(number)
            self._beginnings |= {
                (self._origin[number], *children[: n + 1]) for n in range(len(children))
            }
        self._unseen = set(range(len(grammar.rules)))

    def faults(self) -> Iterator[str | None]:
        unifier, grammar = self._judge.lean, self._grammar
        pairs: dict[str, dict[tuple[int, str], _Pair]] = defaultdict(dict)
        waiting: dict[str, list[_Partial]] = defaultdict(list)
        agenda: list[tuple[_Partial, _Pair | None]]
        agenda = [(_Partial(n, unifier.edges[n], ()), None) for n in self._reachable()]
        most = unifier.work + MAX_UNIFICATIONS
        for partial, child in agenda:
            if unifier.work > most or len(agenda) > MAX_STEPS:
                return
            if child:
                edge = unifier.advanced(partial.edge, child.label, child.text)
                partial = _Partial(partial.production, edge, (*partial.children, child))
            if partial.edge is None:
                if (partial.production, *(c.symbol for c in partial.children)) in self._beginnings:
                    yield f"NLTK does not apply {self._show(partial)}, but the expanded rules do"
            elif partial.edge.is_complete():
                categories, fault = self._categories(partial)
                yield fault
                label = partial.edge.lhs()
                for pair in (_Pair(category, label, text_of(label)) for category in categories):
                    if pairs[label[TYPE]].setdefault((pair.symbol, pair.text), pair) is pair:
                        agenda += [(parent, pair) for parent in waiting[label[TYPE]]]
            elif isinstance(need := partial.edge.nextsym(), str):
                agenda.append(
                    (partial, _Pair(grammar.numbers.get(Symbol(Kind.WORD, need), -1), need, ""))
                )
            else:
                waiting[need[TYPE]].append(partial)
                agenda += [(partial, pair) for pair in pairs[need[TYPE]].values()]
        self.is_whole = True
        for number in sorted(self._unseen):
            shown = show_rule(grammar.symbols, *grammar.rules[number])
            yield f"no production of NLTK's gives {shown}"

    def _reachable(self) -> list[int]:
        rules, names = self._judge.lean.productions, {self._judge.wanted[TYPE]}
        while True:
            numbers = [number for number, rule in enumerate(rules) if rule.lhs()[TYPE] in names]
            below = {s[TYPE] for n in numbers for s in rules[n].rhs() if not isinstance(s, str)}
            if below <= names:
                return numbers
            names |= below

    def _categories(self, partial: _Partial) -> tuple[set[int], str | None]:
        """The categories that our rules make where NLTK has applied a production, and any fault."""
        grammar, label = self._grammar, partial.edge.lhs()
        alike = self._rules.get((label[TYPE], *(child.symbol for child in partial.children)), [])
        own = [number for number in alike if self._origin[number] == partial.production]
        self._unseen.difference_update(own)
        if not own:
            applied = self._applied(partial.production, partial)
            own = [n for n in alike if applied == self._applied(self._origin[n], partial)]
        categories = {grammar.rules[number].category for number in own}
        if not categories:
            return set(), f"NLTK applies {self._show(partial)}, but the expanded rules do not"
        if (grammar.start in categories) != self._judge.accepts(label):
            return set(), f"NLTK and the expanded rules differ on whether {label!r} may be the root"
        return categories - {grammar.start} or categories, None

    def _applied(self, production: int, partial: _Partial) -> str | None:
        """A production as it reads once it is applied.

        Productions that then read alike make one rule.
        """
        edge = self._judge.whole.edges[production]
        for child in partial.children:
            if (edge := self._judge.whole.advanced(edge, child.label, child.text)) is None:
                return None
        return re.sub(r"([+-])(\w+)(?=[,\]])", _as_number, text_of(edge.lhs(), *edge.rhs()))

    def _show(self, partial: _Partial) -> str:
        children = " ".join(repr(child.label) for child in partial.children)
        return f"{self._judge.whole.productions[partial.production]} to {children or 'nothing'}"


def _as_number(truth: re.Match[str]) -> str:
    return f"{truth[2]}={int(truth[1] == '+')}"


def _clash_faults(grammar: Grammar, judge: FeatureJudge, numbers: list[int]) -> Iterator[str]:
    features = judge.features
    graphs = {
        r.category: features.graphs[m.label]
        for r, m in zip(grammar.all_rules, features.made, strict=True)
    }
    for number in numbers:
        (category, children), made = grammar.all_rules[number], features.made[number]
        right = zip(
            stored_production(features.productions[made.production]).rhs(), children, strict=True
        )
        pairs = [
            (need, as_label(graphs[child])) for need, child in right if not isinstance(need, str)
        ]
        conflicts = _conflicts(pairs)
        at_root = [(judge.wanted, as_label(features.graphs[made.label]))]
        at_root = at_root if category == grammar.start else []
        conflicts += _conflicts(at_root)
        told = [name for name in grammar.broken_by(number) if is_feature(name)]
        # Which side a clash keeps decides what else clashes, so only a lone one's name is checked.
        is_lone = len(conflicts) == 1 and all(conflicts) and len(pairs) < 3
        is_misnamed = is_lone and any(_conflicts(_without(told, one)) for one in (pairs, at_root))
        if not conflicts or is_misnamed or len(told) < _separate_clashes(pairs):
            yield (
                f"{show_rule(grammar.symbols, category, children)} is said to clash in "
                f"{listing(told)}, but by NLTK in {listing(conflicts) or 'nothing'}"
            )


def _separate_clashes(pairs: list[tuple[Any, Any]]) -> int:
    """How many features clash when each is tried alone, and share nothing with each other."""
    count, taken = 0, set[object]()
    for name in dict.fromkeys(key for need, _ in pairs for key in need if isinstance(key, str)):
        alone = [
            tuple(FeatStruct({name: side[name]} if name in side else {}) for side in pair)
            for pair in pairs
        ]
        parts = {
            part
            for side in (side for pair in alone for side in pair)
            for part in (*side.variables(), *(id(one) for one in side.walk() if one is not side))
        }
        if taken.isdisjoint(parts) and _conflicts([(need, label) for need, label in alone]):
            count, taken = count + 1, taken | parts
    return count


def _without(told: list[str], pairs: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    """Copies of the pairs without the blamed features.

    Two features that share a value may each be blamed, so the test is that removing them ends the
    clash.
    """
    copies = [(need.copy(), label.copy()) for need, label in pairs]
    for structure in [one for pair in copies for side in pair for one in side.walk()]:
        for name in told if isinstance(structure, dict) else ():
            structure.pop(name[1:-1], None)
    return copies


def _conflicts(pairs: list[tuple[Any, Any]]) -> list[str]:
    """The features in which labels fail their needs; "" for a structure against a value."""
    needs, labels, conflicts = FeatList(need for need, _ in pairs), FeatList(), []

    def note(first: Any, second: Any, path: tuple[Any, ...]) -> Any:
        name = next(key for key in reversed(path) if not isinstance(key, int))
        is_plain = not isinstance(first, FeatStruct) and not isinstance(second, FeatStruct)
        conflicts.append(f"[{name}]" if is_plain else "")
        return first

    for _, label in pairs:
        labels.append(label.rename_variables(used_vars=needs.variables() | labels.variables()))
    unify(needs, labels, fail=note, rename_vars=False)
    return conflicts
