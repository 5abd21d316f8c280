"""Expands a feature grammar to a context-free one with the same trees.

Each way in which features can clash becomes a soft rule.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import Grammar, Kind, Rule, SoftRule, Symbol
from hgcompile.support import limits
from hgcompile.surfaces.features.closure import Closure, TooLargeError, UnboundedError
from hgcompile.surfaces.features.liveness import START, Liveness, places
from hgcompile.surfaces.features.replay import instance, start_clashes
from hgcompile.surfaces.features.structures import LEFT, Graph, Production, Sort, name_of
from hgcompile.surfaces.features.tables import Features, Made
from hgcompile.surfaces.features.values import Formula, show_category

# The number of an added start category, which stands for all categories that the start accepts.
_ROOT = -1


class ProductionError(Exception):
    """The production of this number, or the START, makes a finite expansion impossible.

    `cause` is the production that compares the offending feature, if there is one.
    """

    def __init__(self, message: str, production: int, cause: int | None = None) -> None:
        self.message, self.production, self.cause = message, production, cause


class Expanded(NamedTuple):
    """An expanded grammar, with the numbers of the productions that never apply.

    If the rules for clashes had to be left out, `limit` names the limit that they passed.
    """

    grammar: Grammar
    unused: list[int]
    limit: str


class _ExpandedRule(NamedTuple):
    """An expanded rule, over category numbers and words, with the production that it came from.

    Trees show the category `label`. That is `category` itself, except in a rule of the _ROOT.
    """

    category: int
    children: tuple[int | str, ...]
    production: int
    label: int
    broken: tuple[str, ...]


def expand(productions: Sequence[Production], start: Graph) -> Expanded:
    """Expand the productions that the start reaches. Raises ProductionError or TooLargeError."""
    reached = reachable_names(productions, start)
    used = {n: p for n, p in enumerate(productions) if p.name_at(LEFT) in reached}
    expansion = _Expansion(used, start, set())
    # Whether two productions give the same rule may depend on a feature that is not live. If so,
    # expand again with that feature made live.
    if forced := expansion.deciding_variables():
        with suppress(ProductionError, TooLargeError):
            expansion = _Expansion(used, start, forced)
    try:
        soft, limit = expansion.soft(clashing=True), ""
    except TooLargeError as error:
        has_soft = any(production.breaks for production in used.values())
        soft, limit = expansion.soft(clashing=False) if has_soft else [], str(error)
    applied = {entry.production for entry in expansion.applied}
    unused = [n for n, production in used.items() if n not in applied and not production.breaks]
    return Expanded(expansion.grammar(productions, soft), unused, limit)


def reachable_names(productions: Sequence[Production], start: Graph) -> set[str]:
    below = defaultdict(set)
    for production in productions:
        left, *right = map(production.name_at, production.sides)
        below[left].update(right)
    reached = newest = {name_of(start)}
    while newest := set().union(*(below[name] for name in newest)) - reached:
        reached = reached | newest
    return reached


class _Expansion:
    def __init__(
        self, productions: Mapping[int, Production], start: Graph, forced: set[tuple[int, int]]
    ) -> None:
        self._productions, self._start = productions, start
        self._live = Liveness(productions, start, forced)
        self._check_formulas()
        self._numbers: dict[Graph, int] = {}
        self._graphs: list[Graph] = []
        hard = {number: p for number, p in productions.items() if not p.breaks}
        try:
            self.applied = list(self._entries(hard, False, limits.FEATURE_RULES))
        except UnboundedError as error:
            message = (
                f"this rule makes {name_of(error.category)} grow without bound, past {error}, so "
                "no finite set of categories can stand for it; the language may not be context-free"
            )
            raise ProductionError(message, error.production) from None
        self._hard = self._merged(self.applied)

    def deciding_variables(self) -> set[tuple[int, int]]:
        """Find the variables whose values decide whether two productions give the same rule.

        Each is returned as (production, vertex).
        """
        groups = {
            tuple(entry.production for entry in group) for group in _with_same_symbols(self.applied)
        }
        phrasal = ([n for n in group if len(self._productions[n].sides) > 1] for group in groups)
        pairs = {pair for group in phrasal for pair in combinations(group, 2)}
        return {found for pair in pairs for found in _differences(self._productions, *pair)}

    def soft(self, clashing: bool) -> list[_ExpandedRule]:
        """List the soft rules: the user's, the clashes if `clashing`, and the rules that they need.

        A clash is admitted only over children that no production of the same name takes without
        one.
        """
        most = len(self.applied) + (limits.CLASH_RULES if clashing else limits.FEATURE_RULES)
        known = set(self.applied)
        entries = list(dict.fromkeys(self._entries(self._productions, clashing, most)))

        def site(entry: _ExpandedRule) -> tuple[object, ...]:
            return name_of(self._graphs[entry.category]), entry.children

        def breaks(entry: _ExpandedRule) -> str:
            return self._productions[entry.production].breaks

        clean = {(site(e), breaks(e)) for e in entries if len(e.broken) == bool(breaks(e))}
        penalised = [
            entry
            for entry in entries
            if entry.broken
            and (
                entry.broken == (breaks(entry),)
                or clean.isdisjoint([(site(entry), ""), (site(entry), breaks(entry))])
            )
        ]
        supporting = self._merged([e for e in entries if not e.broken and e not in known])
        rules = [Rule(e.category, _categories(e)) for e in [*self._hard, *supporting, *penalised]]
        derives = RuleGraph(rules, [False] * len(self._graphs)).productive()
        return [e for e in supporting + penalised if all(derives[c] for c in _categories(e))]

    def grammar(self, productions: Sequence[Production], soft: list[_ExpandedRule]) -> Grammar:
        start, entries = self._with_root(self._hard + soft, len(self._hard))
        hard = sorted((e for e, is_hard in entries if is_hard), key=_sort_key)
        soft = _without_dominated(
            hard, sorted((e for e, is_hard in entries if not is_hard), key=_sort_key)
        )
        numbers: dict[int | str, int] = {start: 0}
        for entry in hard + soft:
            for symbol in (entry.category, *entry.children):
                numbers.setdefault(symbol, len(numbers))
        for word in (w for production in productions for w in production.words if w is not None):
            numbers.setdefault(word, len(numbers))
        symbols, labels = self._symbols(list(numbers), productions)
        rules = [
            Rule(numbers[e.category], tuple(numbers[c] for c in e.children)) for e in hard + soft
        ]
        used = {label: at for at, label in enumerate(dict.fromkeys(e.label for e in hard + soft))}
        made = [Made(entry.production, used[entry.label]) for entry in hard + soft]
        features = Features(productions, self._start, [self._graphs[n] for n in used], made)
        hard_count = len(hard)
        return Grammar(
            symbols,
            tuple(rules[:hard_count]),
            0,
            labels=labels,
            surface_name="features",
            surface_data=features,
            soft=tuple(
                SoftRule(r, e.broken) for r, e in zip(rules[hard_count:], soft, strict=True)
            ),
        )

    def _check_formulas(self) -> None:
        graphs = {START: (self._start, {1: 0})}
        graphs |= {number: (p.graph, p.sides) for number, p in self._productions.items()}
        for number, (graph, sides) in graphs.items():
            for place, side in sides.items():
                name = name_of(graph, side)
                for path, vertex in places(graph, side):
                    formula = graph[vertex].value
                    cause = self._live.cause(name, path) if place == LEFT else number
                    if cause is not None and isinstance(formula, Formula) and formula.variables:
                        message = (
                            f"{'.'.join(path)} of {name} is a formula with variables, "
                            f"{formula.value!s:.60}, so it can be passed up but not compared"
                        )
                        raise ProductionError(message, number, cause)
                    # NLTK reduces the root's formula only if its rule happens to bind a variable.
                    is_root = cause == START and place == LEFT and len(sides) > 1
                    if is_root and isinstance(formula, Formula) and formula != formula.reduced:
                        message = (
                            f"{'.'.join(path)} of {name} is a formula that is not reduced, so "
                            f"write it as {formula.reduced.value!s:.60}"
                        )
                        raise ProductionError(message, number, cause)

    def _entries(
        self, productions: Mapping[int, Production], clashing: bool, most: int
    ) -> Iterator[_ExpandedRule]:
        closure = Closure(productions, self._live, clashing)
        numbers = [self._numbers.setdefault(g, len(self._numbers)) for g in closure.categories]
        self._graphs = list(self._numbers)
        for number, category, children, clashes in closure.applications(most):
            production, below = productions[number], iter(children)
            symbols = tuple(numbers[next(below)] if w is None else w for w in production.words)
            broken = (*filter(None, [production.breaks]), *(f"[{name}]" for name in clashes))
            yield _ExpandedRule(numbers[category], symbols, number, numbers[category], broken)

    def _merged(self, entries: list[_ExpandedRule]) -> list[_ExpandedRule]:
        """Merge productions that are equal once their variables are bound, as NLTK's chart does."""
        repeats = set()
        for group in _with_same_symbols(entries):
            children, seen = [self._graphs[child] for child in _categories(group[0])], set()
            for entry in group:
                if (text := instance(self._productions[entry.production], children)) in seen:
                    repeats.add(entry)
                seen.add(text)
        return [entry for entry in entries if entry not in repeats]

    def _with_root(
        self, entries: list[_ExpandedRule], hard_count: int
    ) -> tuple[int, list[tuple[_ExpandedRule, bool]]]:
        """Return the start category, and each rule with whether it is hard.

        If the start accepts several categories, or one with a clash, a _ROOT is added with copies
        of their rules.
        """
        marked, name = [(e, at < hard_count) for at, e in enumerate(entries)], name_of(self._start)
        named = {e.category for e in entries if name_of(self._graphs[e.category]) == name}
        found = {category: start_clashes(self._start, self._graphs[category]) for category in named}
        accepted = {
            category: tuple(f"[{clash.feature}]" for clash in clashes)
            for category, clashes in found.items()
            if clashes is not None
        }
        if list(accepted.values()) == [()]:
            return next(iter(accepted)), marked
        roots = [
            (e._replace(category=_ROOT, broken=e.broken + clashes), is_hard and not clashes)
            for e, is_hard in marked
            if (clashes := accepted.get(e.category)) is not None
        ]
        if named.isdisjoint(child for entry in entries for child in entry.children):
            marked = [(e, is_hard) for e, is_hard in marked if accepted.get(e.category) != ()]
        return _ROOT, roots + marked

    def _symbols(
        self, keys: list[int | str], productions: Sequence[Production]
    ) -> tuple[tuple[Symbol, ...], tuple[str, ...]]:
        """Return the symbols and their labels.

        A name that is written, but that no expanded category has, gets a symbol too, so that trees
        and strengths may use it.
        """
        symbols: dict[Symbol, str] = {}
        for key in keys:
            if isinstance(key, str):
                symbols[Symbol(Kind.WORD, key)] = key
                continue
            graph = self._start if key == _ROOT else self._graphs[key]
            name = show_category(graph)
            while Symbol(Kind.CATEGORY, name) in symbols:
                name += "'"
            symbols[Symbol(Kind.CATEGORY, name)] = name_of(graph)
        shown = {label for symbol, label in symbols.items() if symbol.kind is Kind.CATEGORY}
        names = (p.name_at(place) for p in productions for place in p.sides)
        symbols |= {Symbol(Kind.CATEGORY, name): name for name in names if name not in shown}
        return tuple(symbols), tuple(symbols.values())


def _categories(entry: _ExpandedRule) -> tuple[int, ...]:
    return tuple(child for child in entry.children if isinstance(child, int))


def _sort_key(entry: _ExpandedRule) -> tuple[object, ...]:
    return entry.production, _categories(entry), entry.category, entry.label, entry.broken


def _with_same_symbols(entries: list[_ExpandedRule]) -> Iterator[list[_ExpandedRule]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.category, entry.children].append(entry)
    return (sorted(group, key=_sort_key) for group in groups.values() if len(group) > 1)


def _without_dominated(hard: list[_ExpandedRule], soft: list[_ExpandedRule]) -> list[_ExpandedRule]:
    """Drop a soft rule if another with the same symbols breaks only some of its constraints."""
    known: dict[object, list[Counter[str]]] = {(e.category, e.children): [Counter()] for e in hard}
    kept = set()
    for entry in sorted(soft, key=lambda entry: len(entry.broken)):
        twins = known.setdefault((entry.category, entry.children), [])
        broken = Counter(entry.broken)
        if not broken or not any(twin <= broken for twin in twins):
            twins.append(broken)
            kept.add(entry)
    return [entry for entry in soft if entry in kept]


def _differences(productions: Mapping[int, Production], *pair: int) -> set[tuple[int, int]]:
    """Return the variables in which two productions differ; none if they differ otherwise too."""
    first, second = (productions[number].graph for number in pair)
    pending, seen, loose = [(0, 0)], {(0, 0)}, []
    for here, there in pending:
        one, other = first[here], second[there]
        if Sort.VARIABLE in (one.sort, other.sort):
            loose.append((here, there))
        elif [f for f, _ in one.edges] != [f for f, _ in other.edges] or (
            _shape(one.value) != _shape(other.value)
        ):
            return set()
        else:
            below = {(a, b) for (_, a), (_, b) in zip(one.edges, other.edges, strict=True)} - seen
            seen |= below
            pending += below
    uses = Counter((side, vertex) for both in loose for side, vertex in enumerate(both))
    return {
        (pair[side], both[side])
        for both in loose
        if first[both[0]].sort is not second[both[1]].sort
        or uses[0, both[0]] + uses[1, both[1]] > 2
        for side in (0, 1)
    }


def _shape(value: object) -> object:
    return value.shape if isinstance(value, Formula) else value
