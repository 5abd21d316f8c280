"""The `strengths` check: the weights carry what was given, and what follows from it."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress, islice, product

from hgcompile.artifact.file import Artifact
from hgcompile.errors import LimitError
from hgcompile.grammar.model import DEFAULT, Grammar, Kind, Symbol, show_rule, show_symbol
from hgcompile.grammar.sampling import covering_trees
from hgcompile.support.progress import track
from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import leaves
from hgcompile.verification.checks.check import Check
from hgcompile.verification.checks.rules import Expected, right_side
from hgcompile.verification.checks.trees import TOLERANCE, Scored, Subject, TreeCheck
from hgcompile.verification.judges.closure import binarised, nullable_in, strict_rules
from hgcompile.verification.judges.plain import Judge
from hgcompile.verification.judges.productions import CheapestLabelling, Production, production_of

MAX_SOFT_TREES, MAX_SENTENCES, _LONGEST_SENTENCE = 100, 100, 15
_NOBODY = Symbol(Kind.CATEGORY, "\0")


def check_strengths(
    net: Subject, judge: Judge, expected: Expected, mutants: Sequence[Scored]
) -> tuple[Check | None, list[Scored]]:
    """Gives the check, and some trees that use soft rules.

    There is no check if every violation weighs 1.
    """
    artifact, grammar = net.artifact, net.artifact.grammar
    if artifact.constraints.counts_violations and not (grammar.strengths or grammar.soft):
        return None, []
    claim = "each violation weighs the strength that was given or inherited, in trees and sentences"
    check = TreeCheck("strengths", claim)
    for fault in [*_strength_faults(artifact), *_penalty_faults(artifact, judge, expected)]:
        check.record(fault)
    prices: dict[Production, float] = {}
    for number in range(len(grammar.all_rules)):
        rule, penalty = production_of(grammar, number), _penalty(grammar, number)
        prices[rule] = min(penalty, prices.get(rule, penalty))
    labelling = CheapestLabelling(grammar, prices)
    admitting = replace(grammar, rules=grammar.all_rules, probabilities=None, soft=())
    trees = covering_trees(admitting, artifact.options.seed) if grammar.soft else ()
    unlicensed = (tree for tree in islice(trees, 50 * MAX_SOFT_TREES) if not judge.licenses(tree))
    soft = track(islice(unlicensed, MAX_SOFT_TREES), "Breaking soft constraints")
    for case in (scored := check.score(net, judge, soft)):
        tree = case.tree
        most, _ = labelling.cheapest(tree) or (math.inf, tree)
        if case.energy is not None and case.energy > most + TOLERANCE:
            check.record(
                f"{to_brackets(tree)} has energy {case.energy:.6g}, but breaks only {most:.6g}"
            )
    short = (
        case for case in (*scored[::2], *mutants) if len(leaves(case.tree)) <= _LONGEST_SENTENCE
    )
    for case in () if artifact.surface.takes_raw_text else islice(short, MAX_SENTENCES):
        with suppress(LimitError):
            check.record(_sentence_fault(net, case))
    return check, scored


def _sentence_fault(net: Subject, case: Scored) -> str | None:
    """The least energy of a tree's words can be no more than the tree's own."""
    result, most = net.parse(leaves(case.tree)), math.inf if case.energy is None else case.energy
    least, energy = net.artifact.constraints.least_strength, result.energy or 0.0
    if result or least - TOLERANCE < energy < most + TOLERANCE * max(1, most):
        return None
    return f"{to_brackets(case.tree)} has energy {most:.6g}, but its words' least is {energy:.6g}"


def _penalty(grammar: Grammar, number: int) -> float:
    default = grammar.strengths.get(DEFAULT, 1.0)
    return sum(grammar.strengths.get(name, default / 2) for name in grammar.broken_by(number))


def _binary(artifact: Artifact) -> dict[Production, float]:
    """The binarised rules that have no penalty. A penalised rule adds only its helpers."""
    grammar = artifact.grammar
    rules = (
        (production_of(grammar, n), grammar.broken_by(n)) for n in range(len(grammar.all_rules))
    )
    productions = {(_NOBODY if broken else left, right): 1.0 for (left, right), broken in rules}
    binary = binarised(productions, artifact.constraints.symbols)
    return {rule: 1.0 for rule in binary if rule[0] != _NOBODY}


def _strength_faults(artifact: Artifact) -> Iterator[str | None]:
    grammar, constraints = artifact.grammar, artifact.constraints
    default, looks = grammar.strengths.get(DEFAULT, 1.0), dict[Symbol, Hashable]()
    given: dict[Hashable, float] = {}
    for number, symbol in enumerate(constraints.symbols):
        kind, name, parts = grammar.shown(number, constraints.symbols)
        looks[symbol] = (kind, name, *(looks[constraints.symbols[part]] for part in parts))
        looks[symbol] = (
            looks[grammar.symbols[grammar.start]] if kind is Kind.START else looks[symbol]
        )
        keys = {Kind.WORD: repr(name), Kind.CATEGORY: name, Kind.UNKNOWN: name}
        if (key := keys.get(kind, "")) in grammar.strengths:
            given[looks[symbol]] = grammar.strengths[key]
    # A helper that the weights lack has no look, and fails the `rules` check.
    rules = {(looks.get(left), tuple(map(looks.get, right))) for left, right in _binary(artifact)}
    words = {look: default for symbol, look in looks.items() if symbol.kind is Kind.WORD}
    known, is_stable = words | given, False
    while not is_stable:
        is_stable = True
        for left, right in rules:
            value = max((known.get(child, math.inf) for child in right), default=default)
            if left not in given and value < known.get(left, math.inf):
                known[left], is_stable = value, False
    parents: dict[Hashable, float] = {}
    for left, word in ((left, s) for left, right in rules for s in right if s in words):
        parents[word] = max(parents.get(word, 0), known.get(left, default))
    known |= parents | given
    for number, (symbol, stored) in enumerate(
        zip(constraints.symbols, constraints.strength, strict=True)
    ):
        due, shown = known.get(looks[symbol], default), show_symbol(constraints.symbols, number)
        yield None if stored == due else f"{shown} has the strength {stored:.6g}, and not {due:.6g}"


def _penalty_faults(artifact: Artifact, judge: Judge, expected: Expected) -> Iterator[str | None]:
    grammar, constraints = artifact.grammar, artifact.constraints
    numbers = [n for n in range(len(grammar.all_rules)) if grammar.broken_by(n)]
    for number in () if judge.is_expanded else numbers:
        shown, named = (
            show_rule(grammar.symbols, *grammar.all_rules[number]),
            grammar.broken_by(number),
        )
        yield None if named == (shown,) else f"the soft rule {shown} stands for {named[0]}"
    rules = (
        ((production_of(grammar, n), n) for n in numbers)
        if expected.hidden
        else _strict(artifact, numbers)
    )
    due = Counter((rule, round(_penalty(grammar, number), 9)) for rule, number in rules)
    stored = Counter(
        (
            (
                constraints.symbols[constraints.category[filler]],
                right_side(constraints, filler, expected.hidden),
            ),
            round(penalty, 9),
        )
        for filler, penalty in enumerate(constraints.penalty.tolist())
        if penalty
    )
    for (rule, penalty), count in (due | stored).items():
        shown = " ".join(show_symbol((*constraints.symbols, s), -1) for s in (rule[0], *rule[1]))
        fault = f"{shown.replace(' ', ' -> ', 1)} at the penalty {penalty:.6g} is"
        is_due = due[rule, penalty] == count
        yield (
            None
            if stored[rule, penalty] == due[rule, penalty]
            else f"{fault} {'lacking' if is_due else 'not due'}"
        )
    if lacking := [
        n
        for n in grammar.strengths
        if " -> " in n and not judge.is_expanded and (n,) not in map(grammar.broken_by, numbers)
    ]:
        yield f"the soft rule {lacking[0]} was given, but is not admitted"


def _strict(artifact: Artifact, numbers: list[int]) -> Iterator[tuple[Production, int]]:
    """The strict form's penalised rules.

    A soft rule is never removed, but rises through unit rules and drops empty children.
    """
    grammar, rules = artifact.grammar, _binary(artifact)
    nullable, start, tops = nullable_in(rules), grammar.symbols[grammar.start], {}
    for number in numbers:
        *_, (left, right) = binarised(
            {production_of(grammar, number): 1.0}, artifact.constraints.symbols
        )
        tops[mark := Symbol(Kind.WORD, "", (number,))] = right
        rules[left, (mark,)] = 1.0
        # A rule for each child keeps it in use.
        rules |= {(start, (Symbol(Kind.WORD, "", (-1,)), child)): 1.0 for child in right}
    for left, right in strict_rules(rules, start, weighted=False)[1]:
        if len(right) == 1 and right[0] in tops:
            children = tops[right[0]]
            ways = product(*([True, False] if child in nullable else [True] for child in children))
            for kept in {tuple(compress(children, way)) for way in ways}:
                yield (left, kept), right[0].parts[0]
