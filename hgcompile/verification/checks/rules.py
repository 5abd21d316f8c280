"""The `rules` check: the stored matrices license the judge's productions and nothing else."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple, cast

from hgcompile.artifact.file import Artifact
from hgcompile.grammar.model import NONE, Grammar, Kind, Symbol, show_symbol
from hgcompile.harmony.constraints import UNKNOWN, Constraints, Filler
from hgcompile.normal_forms.flexible import Fragment
from hgcompile.text.trees import fold
from hgcompile.verification.checks.check import Check
from hgcompile.verification.judges.closure import binarised, strict_rules, usable
from hgcompile.verification.judges.plain import Judge, cost_of
from hgcompile.verification.judges.productions import Production, production_of


class Expected(NamedTuple):
    """The productions that the fillers must stand for, once the `hidden` helpers are expanded."""

    start: Symbol
    productions: dict[Production, float]
    hidden: frozenset[Kind]
    owner: str
    tolerance: float = 1e-11


def expected_rules(artifact: Artifact, judge: Judge) -> Expected:
    if artifact.transform.keeps_trees:
        hidden = frozenset({Kind.PREFIX, Kind.WRAPPER})
        owner = "the expanded grammar" if judge.is_expanded else "NLTK"
        return Expected(judge.start, judge.productions, hidden, owner)
    binary = binarised(judge.productions, artifact.constraints.symbols)
    start, rules = strict_rules(binary, judge.start, artifact.constraints.weighted)
    # Near a critical grammar, the probability of being empty is known only so well.
    return Expected(start, rules, frozenset(), "the closure of NLTK's rules", tolerance=1e-7)


def check_rules(artifact: Artifact, judge: Judge, expected: Expected) -> Check:
    claim = f"each production of {expected.owner} has zero mismatch, and no other local tree does"
    check = Check("rules", claim, proves=True)
    constraints = artifact.constraints

    def show(symbol: Symbol) -> str:
        return show_symbol((*constraints.symbols, symbol), -1)

    def show_production(production: Production) -> str:
        return f"{show(production[0])} -> {' '.join(map(show, production[1])) or 'ε'}"

    faults = list(_table_faults(artifact, judge, expected))
    free: list[tuple[Filler, Production]] = []
    for filler, (category, _, _) in enumerate(constraints.columns):
        symbol = constraints.symbols[category]
        is_rule = filler != UNKNOWN and symbol.kind not in (
            Kind.WORD,
            Kind.UNKNOWN,
            *expected.hidden,
        )
        if is_rule and not constraints.penalty[filler]:
            free.append((filler, (symbol, right_side(constraints, filler, expected.hidden))))
    licensed = {production: float(constraints.cost[filler]) for filler, production in free}
    grammar, copies = artifact.grammar, Counter(production for _, production in free)
    twins = Counter(production_of(grammar, n) for n in range(len(grammar.rules)) if expected.hidden)
    # What only serves the soft rules must be part of no tree without a penalty.
    suspect = usable(licensed, expected.start) if grammar.soft else licensed.keys()
    for production in licensed:
        if production not in expected.productions:
            lacks = (
                f"the weights license {show_production(production)}, which {expected.owner} lacks"
            )
            faults += [lacks] if production in suspect else []
        elif copies[production] != (twins[production] if judge.is_expanded and twins else 1):
            faults.append(
                f"the weights license {show_production(production)} {copies[production]} times"
            )
    for production, probability in expected.productions.items():
        cost, fault = licensed.get(production), None
        if cost is None:
            fault = "but it has a mismatch under the weights"
        elif not (math.isnan(probability) or _agrees(cost, probability, expected.tolerance)):
            fault = f"at cost {cost_of(probability):.12g}, but the weights charge {cost:.12g}"
        check.record(fault and f"{expected.owner} has {show_production(production)}, {fault}")
    if not artifact.transform.keeps_trees:
        hard = [filler for filler, production in free if not grammar.soft or production in suspect]
        faults += _origin_faults(artifact, judge, hard)
        check.notes.append("Each rule's origin is a fragment of NLTK's productions.")
    for fault in faults:
        check.record(fault)
    return check


def _agrees(cost: float, probability: float, tolerance: float) -> bool:
    close = math.isclose(cost, cost_of(max(probability, 0)), rel_tol=tolerance, abs_tol=tolerance)
    # A sum that is solved for has rounding errors of its own size, however small the answer.
    return close or (tolerance > 1e-9 and cost > 0 and abs(math.exp(-cost) - probability) < 1e-13)


def _origin_faults(artifact: Artifact, judge: Judge, fillers: list[Filler]) -> Iterator[str]:
    constraints, symbols = artifact.constraints, artifact.constraints.symbols
    binary = binarised(judge.productions, symbols)
    checked: dict[int, Fragment] = {}

    def holes_of(piece: Fragment | int, below: list[list[int]]) -> list[int]:
        """The numbers of a fragment's holes from left to right, with NONE for a fault."""
        if isinstance(piece, int):
            return [piece]
        if id(piece) in checked:
            return []
        tops = tuple(
            rule.children[c] if isinstance(c, int) else c.rule.category for c in piece.children
        )
        production = (symbols[piece.rule.category], tuple(symbols[top] for top in tops))
        holes = list(chain(*below)) if production in binary else [NONE]
        if not holes:
            # Empty subtrees are shared, and may be exponentially large.
            checked[id(piece)] = piece
        return holes

    def unchecked(piece: Fragment | int) -> tuple[Fragment | int, ...]:
        return () if isinstance(piece, int) or id(piece) in checked else piece.children

    for filler in fillers:
        rule = constraints.rule(filler)
        origin, top = artifact.transform.origin(rule), symbols[rule.category]
        if (
            origin is None
            or symbols[origin.rule.category] != (judge.start if top.kind is Kind.START else top)
            or fold(cast(Fragment | int, origin), unchecked, holes_of)
            != list(range(len(rule.children)))
        ):
            yield f"{constraints.show_filler(filler)} stands for no fragment of NLTK's productions"


def _productions(grammar: Grammar) -> dict[Production, float]:
    symbols = grammar.symbols
    probabilities = grammar.probabilities or (1.0,) * len(grammar.rules)
    return {
        (symbols[category], tuple(symbols[child] for child in children)): probability
        for (category, children), probability in zip(grammar.rules, probabilities, strict=True)
    }


def right_side(
    constraints: Constraints, filler: Filler, hidden: frozenset[Kind]
) -> tuple[Symbol, ...]:
    """The right side of a filler's rule, with each helper replaced by what its name says."""
    side: list[Symbol] = []
    pending = [need for need in constraints.columns[filler][:0:-1] if need != NONE]
    while pending:
        symbol = constraints.symbols[pending.pop()]
        if symbol.kind not in hidden:
            side.append(symbol)
        elif symbol.parts:
            pending += reversed(symbol.parts)
        else:
            side.append(Symbol(Kind.WORD, symbol.name))
    return tuple(side)


def _table_faults(artifact: Artifact, judge: Judge, expected: Expected) -> Iterator[str]:
    """Faults in the start, in the fillers of words and helpers, and in the shapes of rules."""
    constraints, grammar = artifact.constraints, artifact.grammar
    symbols = constraints.symbols
    if symbols[constraints.start] != expected.start:
        yield (
            f"the weights need {constraints.show_category(constraints.start)} at the root, "
            f"but {expected.owner} starts at {expected.start.name}"
        )
    read = _productions(grammar)
    if grammar.symbols[grammar.start] != judge.start or not all(
        math.isclose(read.get(rule, math.nan), judge.productions.get(rule, math.nan), rel_tol=1e-11)
        for rule in read.keys() | judge.productions.keys()
    ):
        yield "the grammar stored in the artifact is not the one that NLTK reads from its text"
    for category, (kind, name, parts) in enumerate(symbols):
        if kind in (Kind.WORD, Kind.UNKNOWN):
            needs: tuple[int, ...] = (NONE, NONE)
        elif kind in expected.hidden:
            needs = parts or (constraints.words.get(name, NONE), NONE)
        else:
            continue
        fillers = constraints.all_fillers_of[category]
        if len(fillers) != 1 or (kind is Kind.UNKNOWN) != (fillers[0] == UNKNOWN):
            shown = constraints.show_category(category)
            yield f"{shown} should have one filler of its own, but has those numbered {fillers}"
        elif constraints.penalty[fillers[0]]:
            yield f"the weights penalise {constraints.show_category(category)}"
        elif constraints.columns[fillers[0]][1:] != needs or constraints.cost[fillers[0]]:
            shown, (_, *wrong) = (
                constraints.show_category(category),
                constraints.columns[fillers[0]],
            )
            children = " and ".join(constraints.show_category(n) for n in wrong if n != NONE)
            cost = constraints.cost[fillers[0]]
            yield f"the weights make {shown} need {children or 'nothing'}, at cost {cost:.12g}"
    for filler, (_, left, right) in enumerate(constraints.columns):
        if not _is_normal(symbols, left, right, expected.hidden):
            yield f"the filler {constraints.show_filler(filler)} is not in normal form"


def _is_normal(symbols: tuple[Symbol, ...], left: int, right: int, hidden: frozenset[Kind]) -> bool:
    """Whether a rule is split just as trees are split, which is more than giving the same words."""
    if right == NONE:
        return left == NONE or symbols[left].kind not in hidden
    if left == NONE or Kind.WORD in (symbols[left].kind, symbols[right].kind):
        return False
    return not (hidden and symbols[right].parts)
