"""Prefixes and surprisal, against a plain solver, Hale's figures and worked examples."""

import csv
import heapq
import itertools
import math
import pickle
from dataclasses import replace

import nltk
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from oracles.plain_prefix import PlainPrefixes
from support import GRAMMARS, WORDS, grammars

import hgcompile
from hgcompile.errors import GrammarWarning, HgcompileError, LimitError
from hgcompile.grammar.model import Kind, Rule
from hgcompile.grammar.totals import log_totals
from hgcompile.harmony.fillers import Fillers
from hgcompile.parsers.chart.sums import WIDE, to_logs
from hgcompile.parsers.incremental.paths import Paths
from hgcompile.support import limits
from hgcompile.surfaces import Surface
from hgcompile.text.vocabulary import Matched

GARDEN = GRAMMARS / "garden-path.pcfg"
HARD = [
    "S -> S S [0.5] | 'a' [0.5]",
    "S -> S S [0.9] | 'a' [0.1]",
    "S -> S S [0.5000001] | 'a' [0.4999999]",
    "S -> S S [0.5] | A [0.5]\nA -> A A [0.5] | 'a' [0.25] | 'b' [0.25]",
    "S -> S S [0.5] | [0.499999] | 'a' [0.000001]",
    "S -> E 'a' E S [0.5] | E [0.5]\nE -> E E [0.5] | [0.5]",
    "S -> S [0.999998] | S S [0.000001] | 'a' [0.000001]",
    "S -> A 'a' [0.33] | S [0.33] | 'b' [0.335]\nA -> S [0.5] | Undefined 'a' [0.25] | [0.25]",
]
NO_STRICT_FORM = "S -> A [0.5] | 'a' [0.5]\nA -> A [1.0] | S [0.0]"


def network(text, **options):
    return hgcompile.compile(hgcompile.Grammar.fromstring(text), **options)


def shown(tree):
    return tree.pformat(margin=10_000).replace(" )", ")")


def check_against_the_plain_solver(grammar, net, words, tolerance=1e-9):
    plain, prefix = PlainPrefixes(grammar), net.prefix()
    total = plain.weight([], True)
    for length in range(len(words) + 1):
        expected = plain.weight(words[:length], True) / total
        assert prefix.probability == pytest.approx(expected, rel=tolerance, abs=0)
        assert bool(prefix) == bool(expected)
        ended = prefix.probability * prefix.end_probability
        assert ended == pytest.approx(plain.weight(words[:length], False) / total, tolerance, 0)
        assert sum(prefix.next_words.values()) + prefix.end_probability == pytest.approx(
            int(bool(prefix)), abs=tolerance
        )
        if length < len(words):
            prefix = prefix.advance(words[length])
    steps = net.surprisal(words)
    assert 2**-steps.total == pytest.approx(net.parse(words).probability / total, tolerance, 0)


def likely_words(net, data):
    prefix = net.prefix()
    while len(prefix.words) < 4:
        choices = [*sorted(prefix.next_words) * 5, *WORDS]
        prefix = prefix.advance(data.draw(st.sampled_from(choices)))
    return list(prefix.words)


@pytest.mark.slow
@given(grammars(weighted=True), st.data())
def test_random_grammars_agree_with_the_plain_solver(grammar, data):
    net = hgcompile.compile(grammar)
    if not PlainPrefixes(grammar).weight([], True):
        with pytest.raises(HgcompileError, match="has no sentence"):
            net.prefix()
        return
    check_against_the_plain_solver(grammar, net, likely_words(net, data))


@pytest.mark.parametrize(
    ("text", "form"),
    [*itertools.product(HARD, ["flexible", "strict"]), (NO_STRICT_FORM, "flexible")],
)
def test_critical_and_lossy_grammars_agree_with_the_plain_solver(text, form):
    grammar = nltk.PCFG.fromstring(text)
    net = hgcompile.compile(grammar, normal_form=form)
    for words in ("aaa", "ba"):
        check_against_the_plain_solver(grammar, net, list(words))


def test_the_plain_solver_notices_a_wrong_weight():
    grammar, net = nltk.PCFG.fromstring(HARD[0]), network(HARD[2])
    with pytest.raises(AssertionError):
        check_against_the_plain_solver(grammar, net, ["a", "a"])


@pytest.mark.slow
@settings(max_examples=25)
@given(grammars(weighted=True), st.data())
def test_strict_artifacts_give_the_same_probabilities(grammar, data):
    assume(PlainPrefixes(grammar).weight([], True))
    words = likely_words(hgcompile.compile(grammar), data)
    check_against_the_plain_solver(grammar, hgcompile.compile(grammar, normal_form="strict"), words)


@pytest.mark.parametrize("form", ["flexible", "strict"])
def test_what_only_a_soft_rule_leads_to_takes_no_probability(form):
    text = "S -> 'b' [1.0]\nB -> B 'a' [0.1] | 'a' [0.9]"
    net = network(text, normal_form=form, strengths={"S -> B": 1})
    assert (net.surprisal("b").total, net.prefix().next_words) == (0, {"b": 1})
    assert [tree.leaves() for tree in net.generate(2)] == [["b"], ["b"]]


@settings(max_examples=25)
@given(grammars(weighted=True), st.sampled_from(["flexible", "strict"]), st.data())
def test_a_random_soft_rule_changes_no_probability(grammar, form, data):
    own = [nltk.Production(rule.lhs(), rule.rhs()) for rule in grammar.productions()]
    lefts = st.sampled_from([rule.lhs() for rule in own])
    soft = data.draw(st.builds(nltk.Production, lefts, st.lists(lefts, max_size=2)))
    assume(soft not in own and PlainPrefixes(grammar).weight([], True))
    net = hgcompile.compile(grammar, normal_form=form, strengths={str(soft): 1})
    check_against_the_plain_solver(grammar, net, likely_words(net, data)[:2])


def test_hales_figures(cases):
    folder = cases / "hale2001"
    with open(folder / "surprisal.tsv", encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert len(rows) == 37
    for (_, name), group in itertools.groupby(rows, lambda row: (row["figure"], row["file"])):
        words, bits = zip(*((row["word"], float(row["computed"])) for row in group), strict=True)
        steps = hgcompile.compile(folder / name).surprisal(words, as_written=True)
        assert [step.surprisal for step in steps[:-1]] == pytest.approx(bits, abs=1e-5)


def test_as_written_leaves_lost_probability_lost():
    net = network("S -> 'a' [0.25] | 'b' [0.25] | 'b' Undefined [0.5]")
    with pytest.warns(GrammarWarning, match="0.5 in all"):
        assert net.prefix().next_words == pytest.approx({"a": 0.5, "b": 0.5})
    assert net.prefix(as_written=True).next_words == pytest.approx({"a": 0.25, "b": 0.75})
    assert net.surprisal("b", as_written=True).total == pytest.approx(2)
    assert net.surprisal("b", as_written=True)[1].entropy == 0


@pytest.mark.parametrize(
    "chains",
    [
        "A -> 'a' A [0.5] | 'x' [0.5]\nB -> 'a' B [0.00005] | 'y' [0.99995]",
        "A -> A 'a' [0.5] | 'a' [0.5]\nB -> B 'a' [0.00005] | 'a' [0.4] | 'z' [0.59995]",
    ],
)
def test_a_reading_that_trails_for_a_hundred_words_and_then_wins(chains):
    is_left = "A 'a'" in chains
    top = "S -> A 'x' [0.5] | B 'y' [0.5]" if is_left else "S -> A [0.5] | B [0.5]"
    steps = network(f"{top}\n{chains}").surprisal(["a"] * (100 + is_left) + ["y"])
    expected = 100 * math.log2(1e4) - math.log2(0.4 if is_left else 0.99995)
    assert steps[-2].surprisal == pytest.approx(expected, rel=1e-12)
    assert [step.reanalysis for step in steps[is_left:]] == [False] * 100 + [True, False]
    assert steps[-1].surprisal == 0


def test_a_chain_of_left_corners_does_not_underflow():
    chain = "\n".join(f"A{n} -> A{n + 1} 'b' [0.001] | 'c' [0.999]" for n in range(150))
    step = network(f"{chain}\nA150 -> 'a' [1.0]").surprisal("a")[0]
    assert step.surprisal == pytest.approx(150 * math.log2(1000), rel=1e-12)


def test_each_figure_of_a_step():
    net = network("S -> 'a' T [0.5] | 'b' [0.25] | 'c' [0.25]\nT -> 'b' [0.25] | [0.75]")
    first, second, end = net.surprisal("a b", likeliest=1)
    assert first[:4] == pytest.approx(("a", 1, 1.5, 1))
    assert second[:4] == pytest.approx(("b", 2, 0.8112781, 2))
    assert second.likeliest == ((None, pytest.approx(0.75)),)
    assert end[:4] == (None, 0, 0, 1)
    assert net.surprisal("b")[0].rank == net.surprisal("c")[0].rank == 2


def test_no_figure_applies_after_a_word_that_cannot_follow():
    net = hgcompile.compile(GARDEN)
    steps = net.surprisal("the horse sent fell past")
    assert [step.surprisal for step in steps[3:]] == [math.inf, None, None]
    assert steps[3].problem.startswith("'fell' cannot be word 4 (expected 'the', 'a', 'near'")
    assert "did you mean 'horse'" in net.surprisal("the hoarse fell")[1].problem
    assert "cannot end here" in net.surprisal("the horse")[-1].problem
    dead = net.prefix("horse").advance("fell")
    assert (bool(dead), dead.next_words, dead.end_probability, dead.best) == (False, {}, 0, None)


@given(grammars(), st.data())
def test_without_weights_the_next_words_are_those_of_the_language(grammar, data):
    rules = grammar.productions()
    equal = [
        nltk.ProbabilisticProduction(r.lhs(), r.rhs(), prob=1 / len(grammar.productions(r.lhs())))
        for r in rules
    ]
    plain = PlainPrefixes(nltk.PCFG(grammar.start(), equal))
    assume(plain.weight([], True))
    words = data.draw(st.lists(st.sampled_from(WORDS), max_size=1))
    with pytest.warns(GrammarWarning, match="equally probable"):
        prefix = hgcompile.compile(grammar).prefix(words)
    weights = {word: plain.weight([*words, word], True) for word in WORDS}
    expected = {w: weight / plain.weight(words, True) for w, weight in weights.items() if weight}
    assert prefix.next_words == pytest.approx(expected)


def test_next_words_are_looked_up_and_listed_alike():
    words = network("S -> 'a' 'z' [0.2] | 'b' [0.5] | 'c' 'y' [0.3]").prefix().next_words
    looked_up = [words.get(word) for word in "bcazyx"]
    assert looked_up == pytest.approx([0.5, 0.3, 0.2, None, None, None])
    assert list(words.items()) == list(zip("bca", looked_up, strict=False))


def test_a_prefix_pickles():
    net = network("S -> 'Bill' 'x' [0.2] | 'bill' 'y' [0.3] | 'bill' Undefined [0.5]")
    prefixes = [net.prefix("BILL", loose=True, as_written=True), net.prefix("x")]
    live, dead = pickle.loads(pickle.dumps(prefixes))
    assert live.next_words == pytest.approx({"x": 0.2, "y": 0.3})
    assert live.advance("X") and not dead and dead.words == ("x",)


def test_branches_leave_each_other_alone():
    net = hgcompile.compile(GARDEN)
    level = [net.prefix("the horse")]
    for _ in range(3):
        stems, level = level, [p.advance(word) for p in level for word in list(p.next_words)[:4]]
        for prefix in [*stems, *level]:
            fresh = net.prefix(prefix.words)
            assert (prefix.end_probability, prefix.best) == (fresh.end_probability, fresh.best)
            assert prefix.advance("the").next_words == fresh.advance("the").next_words


def best_partial_probability(grammar, words):
    """Search leftmost derivations (Dijkstra). An open category weighs its total probability."""
    totals = PlainPrefixes(grammar).totals((), True)

    def weight(symbols):
        return math.prod(1 if isinstance(s, str) else float(totals.get(s, 0)) for s in symbols)

    serial, seen = itertools.count(), set()
    heap = [(-weight([grammar.start()]), 0, 1.0, 0, (grammar.start(),))]
    while len(seen) < 1_000:
        bound, _, so_far, done, pending = heapq.heappop(heap)
        if done == len(words):
            return -bound
        if not pending or (done, pending) in seen:
            continue
        seen.add((done, pending))
        first, rest = pending[0], pending[1:]
        moves = [(so_far, done + 1, rest)] if first == words[done] else []
        moves += [(so_far * r.prob(), done, r.rhs() + rest) for r in grammar.productions(first)]
        for move in moves:
            heapq.heappush(heap, (-move[0] * weight(move[2]), next(serial), *move))
    return None


def probability_of_partial(grammar, tree, length):
    rules = {(rule.lhs(), rule.rhs()): rule.prob() for rule in grammar.productions()}
    totals, product, read = PlainPrefixes(grammar).totals((), True), 1.0, 0
    for node in (tree[place] for place in tree.treepositions()):
        if isinstance(node, str):
            read += 1
        elif read == length:
            assert not len(node)
            product *= node.label()[0] == "'" or float(totals[nltk.Nonterminal(node.label())])
        else:
            names = (c if isinstance(c, str) else c.label() for c in node)
            right = tuple(nltk.Nonterminal(n) if n.isupper() else n.strip("'") for n in names)
            product *= rules[nltk.Nonterminal(node.label()), right]
    return product


@pytest.mark.slow
@given(grammars(weighted=True), st.data())
def test_the_best_analysis_is_the_likeliest_partial_tree(grammar, data):
    assume(PlainPrefixes(grammar).weight([], True))
    net = hgcompile.compile(grammar)
    words = likely_words(net, data)[: data.draw(st.integers(1, 3))]
    assume(prefix := net.prefix(words))
    assert prefix.best.leaves() == words
    found = probability_of_partial(grammar, prefix.best, len(words))
    assert found == pytest.approx(best_partial_probability(grammar, words) or found, rel=1e-6)
    assert prefix.given_up == net.surprisal(words)[len(words) - 1].given_up


@pytest.mark.parametrize("form", ["flexible", "strict"])
@pytest.mark.parametrize(
    ("sentence", "marked"),
    [
        ("the horse raced past the barn fell", ["fell"]),
        ("the horse that was raced past the barn fell", []),
        ("the horse ridden past the barn fell", []),
        ("the farmer knew the horse fell", ["fell"]),
        ("the farmer said that the horse fell", []),
        ("the horse" + " near the barn to a child" * 6 + " fell", []),
    ],
)
def test_garden_paths_are_marked_and_their_controls_are_not(sentence, marked, form):
    steps = hgcompile.compile(GARDEN, normal_form=form).surprisal(sentence)
    assert [step.word for step in steps if step.reanalysis] == marked


def test_the_end_can_force_a_reanalysis():
    net = network("S -> A 'b' [0.9] | B [0.1]\nA -> 'a' 'a' [1.0]\nB -> 'a' 'a' [1.0]")
    assert [step.given_up for step in net.surprisal("a a")] == [None, None, "A 'a a' under S"]


def test_equally_probable_attachments_go_low():
    best = hgcompile.compile(GARDEN).prefix("the horse near the barn near the child near").best
    assert shown(best).count("(NP (NP (Det") == 3


@pytest.mark.parametrize("form", ["flexible", "strict"])
def test_open_nodes_have_the_users_labels_and_no_helpers(form):
    grammar = hgcompile.Grammar.fromstring(
        "S -> E A 'that' B A [1.0]\nA -> 'a' [1.0]\nB -> 'b' [1.0]\nE -> [1.0]"
    )
    labels = tuple("X" if s.name in "AB" else s.name for s in grammar.symbols)
    prefix = hgcompile.compile(replace(grammar, labels=labels), normal_form=form).prefix()
    assert shown(prefix.best) == "(S)"
    assert shown(prefix.advance("a").best) == "(S (E) (X a) ('that') (X) (X))"


def test_ebnf_helpers_do_not_show():
    prefix = network("S ::= ('a' | 'b')+ C 'd'\nC ::= 'c'").prefix("a b")
    assert shown(prefix.best) == "(S a b (C) ('d'))"


def test_loose_matching_sums_the_letter_cases():
    net = network("S -> 'Bill' 'x' [0.2] | 'bill' 'y' [0.3] | 'z' [0.5]")
    steps = net.surprisal("BILL x!", loose=True)
    assert [step.surprisal for step in steps] == pytest.approx([1, math.log2(2.5), 0])
    assert (steps[0].word, steps[0].taken_as, steps.ignored) == ("bill", None, ["!"])
    prefix = net.prefix(loose=True).advance('"').advance("BILL")
    assert prefix.next_words == pytest.approx({"y": 0.6, "x": 0.4})
    assert "loose=True" in net.surprisal("BILL x")[0].problem


def test_words_are_taken_as_the_parser_takes_them(monkeypatch):
    plain = Surface.matched

    def with_classes(parser, sentence, loose=False):
        lattice = plain(parser, sentence, loose).lattice
        tokens = (
            t if t.word == "a" else t._replace(word="LATER" if t.begin else "FIRST")
            for t in lattice.tokens
        )
        return Matched.as_it_is(lattice._replace(tokens=tuple(tokens)))

    monkeypatch.setattr(Surface, "matched", with_classes)
    net = network("S -> 'FIRST' 'a' 'LATER' [1.0]")
    steps = net.surprisal("Zed a Zed")
    assert [(s.word, s.taken_as) for s in steps[:3]] == [
        ("Zed", "FIRST"),
        ("a", None),
        ("Zed", "LATER"),
    ]
    prefix = net.prefix().advance("Zed").advance("a").advance("Zed")
    assert (prefix.end_probability, prefix.best.leaves()) == (1, ["Zed", "a", "Zed"])


def test_only_the_fillers_that_are_rules_count(monkeypatch):
    plain = Fillers.__init__

    def without_one(fillers, constraints):
        plain(fillers, constraints)
        names = np.array(constraints.filler_names)[fillers.rules]
        fillers.rules = fillers.rules[~np.isin(names, ["S -> 'c'", "A -> B"])]

    monkeypatch.setattr(Fillers, "__init__", without_one)
    net = network("S -> 'a' A | 'b' | 'c'\nA -> | B | 'a'\nB ->")
    assert net.prefix().next_words == pytest.approx({"a": 0.5, "b": 0.5})
    assert net.prefix("a").end_probability == pytest.approx(0.5)
    assert {"".join(tree.leaves()) for tree in net.generate(50)} == {"a", "aa", "b"}


def test_twin_fillers_both_count():
    grammar = hgcompile.Grammar.fromstring("S -> 'a' | 'b'")
    twins = replace(grammar, rules=(*grammar.rules, grammar.rules[0]))
    assert hgcompile.compile(twins).prefix().next_words == pytest.approx({"a": 2 / 3, "b": 1 / 3})


LARK = """
start: NAME "=" INT | NAME "<" INT | NAME "<=" INT | "if" NAME
%import common (CNAME, INT, WS)
NAME: CNAME
%ignore WS
"""


def test_a_lark_grammar_reads_text_that_its_rules_split_in_one_way():
    net = network(LARK)
    steps = net.surprisal("iffy<=80 ")
    assert [(s.word, s.taken_as) for s in steps[:3]] == [
        ("iffy", "<NAME>"),
        ("<=", None),
        ("80", "<INT>"),
    ]
    assert steps.total == pytest.approx(2)
    assert net.prefix("if").next_words.keys() == {"=", "<", "<=", "<NAME>"}
    assert net.prefix("x").advance("=").advance("12").end_probability == 1


def test_text_that_splits_in_two_ways_is_refused():
    with pytest.raises(HgcompileError, match="word 1 may be 'a' or 'aa'"):
        network('start: ("a" | "aa")+').surprisal("aa")


def test_a_strict_artifact_without_weights_has_next_words_but_no_surprisal():
    net = network("S -> A 'b'\nA -> 'a' |", normal_form="strict")
    assert net.prefix().next_words.keys() == {"a", "b"}
    with pytest.raises(HgcompileError, match="flexible"):
        net.surprisal("b")


def test_a_prefix_is_held_to_the_limit_on_sentences(monkeypatch):
    monkeypatch.setattr(limits, "SENTENCE_WORDS", 3)
    with pytest.raises(LimitError):
        network("S -> 'a' S | 'a'").prefix("a a a").advance("a")


def test_a_word_with_a_space_can_follow():
    net = network("S -> 'in' 'New York' [1.0]")
    assert net.prefix("in").advance("New York").end_probability == 1
    assert net.grammar.names(Kind.WORD) == ["in", "New York"]


@given(st.integers(1, 12), st.integers(0, 10**6))
def test_sums_over_paths_are_a_matrix_inverse(size, seed):
    random = np.random.default_rng(seed)
    sources, targets = random.integers(size, size=(2, 2 * size)).astype(np.int32)
    weights = random.dirichlet(np.ones(2 * size)) * 0.99
    matrix, values = np.eye(size), np.zeros(size, WIDE)
    np.subtract.at(matrix, (targets, sources), weights)
    given_values = values["mantissa"] = random.random(size)
    Paths(sources, targets, np.log(weights)).spread(values)
    assert np.exp(to_logs(values)) == pytest.approx(np.linalg.solve(matrix, given_values))


def test_totals_that_diverge_are_infinite():
    assert log_totals([Rule(0, (0, 0)), Rule(0, ())], [0.0, 0.0], [False]) == [math.inf]


def test_critical_categories_within_each_other_lose_no_probability():
    levels = [f"A{n} -> A{n} A{n} [0.5] | A{n + 1} [0.5]" for n in range(4)]
    assert network("\n".join([*levels, "A4 -> 'a' [1.0]"])).grammar.warnings == ()


@pytest.mark.parametrize("dead", ["", "\nA -> A 'b' [1.0]"])
def test_the_warning_does_not_give_up_on_slow_recursion(dead):
    text = "S -> S [0.9999] | S S [0.00009] | 'a' [0.00001]" + dead
    assert any("0.89 goes to trees that never end" in w for w in network(text).grammar.warnings)
