"""Counts, trees and probabilities, against published figures, NLTK and plain twins."""

import math
from dataclasses import replace
from itertools import islice, pairwise, permutations

import nltk
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from oracles import plain_chart
from support import GRAMMARS, WORDS, grammars

import hgcompile
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.grammar.model import Grammar
from hgcompile.normal_forms.flexible import Transform
from hgcompile.parsers.chart import counting
from hgcompile.parsers.chart.counting import TreeCounter
from hgcompile.parsers.chart.enumeration import Forest, Prices
from hgcompile.parsers.chart.filling import GrowingChart, fill
from hgcompile.parsers.chart.tables import Tables
from hgcompile.parsers.parser import Parser
from hgcompile.reading.sources import sentences_in
from hgcompile.support import limits
from hgcompile.text.lattice import Lattice, Token
from hgcompile.text.trees import leaves


def network(text, **options):
    return hgcompile.compile(hgcompile.Grammar.fromstring(text), **options)


def parse(grammar, lattice, **options):
    return hgcompile.compile(grammar, **options).artifact.parser.parse(lattice)


def catalan(words):
    return math.comb(2 * words - 2, words - 1) // words


def squarings(levels, rule="{0} {0}", last="| E\nE ->"):
    """Write rules in which each level squares the number of empty trees of the level below."""
    rules = [f"A{n} -> {rule.format(f'A{n + 1}')}" for n in range(levels)]
    return "\n".join(["S -> 'a' A0", *rules, f"A{levels} -> {last}"])


@pytest.mark.parametrize(("name", "total"), [("atis", 98), ("commandtalk", 162)])
def test_published_counts(nltk_data, name, total):
    folder = nltk_data / "grammars" / "large_grammars"
    net = hgcompile.compile(folder / f"{name}.cfg")
    sentences = list(sentences_in(folder / f"{name}_sentences.txt"))
    assert len(sentences) == total
    assert [net.parse(s.text).count for s in sentences] == [s.parses for s in sentences]


def test_best_treebank_parses_are_viterbis(treebank_trees, treebank_pcfg):
    net = hgcompile.compile(treebank_pcfg)
    viterbi = nltk.ViterbiParser(treebank_pcfg, max_time=None)
    sentences = [t.leaves() for t in treebank_trees if t.label() == "S" and len(t.leaves()) == 5]
    for words in sentences[:3]:
        result, theirs = net.parse(words), viterbi.parse_one(words)
        assert result.cost == pytest.approx(-math.log(theirs.prob()))
        assert net.cost(result.best) == pytest.approx(result.cost)
        assert result.count == math.inf
        assert -result.log_probability < result.cost


def test_catalan_count_and_first_tree():
    result = network("S -> S S | 'a'").parse(["a"] * 40)
    assert result.count == 680425371729975800390
    assert result.best.leaves() == ["a"] * 40


@pytest.mark.parametrize("words", [29, 30, 31, 32, 38, 150])
def test_counts_are_exact_where_floats_are_not(words):
    assert network("S -> S S | 'a'").parse(["a"] * words).count == catalan(words)


def test_counting_in_several_passes(monkeypatch):
    monkeypatch.setattr(counting, "MAX_RESIDUES", 1)
    assert network("S -> S S | 'a'").parse(["a"] * 90).count == catalan(90)


def test_a_count_beyond_any_float():
    assert network(squarings(14)).parse("a").count == 2**2**14


def test_a_cycle_that_no_tree_uses_leaves_a_large_count_finite():
    net = network("S -> S S | 'a' | C 'b'\nC -> C | 'a' | D\nD -> D D |")
    assert net.parse(["a"] * 40).count == catalan(40)
    assert net.parse("a a b").count == math.inf


def test_counts_and_trees_past_their_limits_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "TREE_NODES", 1000)
    result = network(squarings(200)).parse("a")
    assert result.status == "grammatical"
    with pytest.raises(LimitError, match="100,000 digits"):
        _ = result.count
    with pytest.raises(LimitError, match="1,000 nodes"):
        _ = result.best


def test_a_chart_past_its_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "CHART_BYTES", 100_000)
    with pytest.raises(LimitError, match="these 300 words would pass the limit"):
        network("S -> S S | 'a'").parse(["a"] * 300)


@given(grammars(), st.data())
def test_counts_equal_the_plain_twins(grammar, data):
    lattice = data.draw(plain_chart.lattices(grammar))
    result, expected = parse(grammar, lattice), plain_chart.count(grammar, lattice)
    assert result.count == expected
    assert result.status == ("grammatical" if expected else "ungrammatical")
    assert parse(grammar, lattice, normal_form="strict").status == result.status
    if expected < 200:
        assert len({str(tree) for tree in result}) == len(list(result)) == expected


@given(st.booleans().flatmap(lambda weighted: grammars(weighted)), st.data())
def test_trees_come_cheapest_first(grammar, data):
    lattice = data.draw(plain_chart.lattices(grammar, longest=4))
    result = parse(grammar, lattice)
    price_of = {(r.lhs(), r.rhs()): plain_chart.price_of(r) for r in grammar.productions()}
    trees, prices = list(islice(result, 8)), []
    assert len(set(map(str, trees))) == len(trees)
    for tree in trees:
        points = [0]
        for position in tree.treepositions("leaves"):
            tree[position], begin, end = tree[position].split(":")
            points += int(begin), int(end)
        points.append(lattice.length)
        assert points[::2] == points[1::2]
        prices.append(sum(price_of[rule.lhs(), rule.rhs()] for rule in tree.productions()))
    assert prices == pytest.approx(plain_chart.least_prices(grammar, lattice, 8))
    if isinstance(grammar, nltk.PCFG):
        assert [cost for _, cost in islice(result.plain_trees(), 8)] == pytest.approx(prices)


@given(grammars(weighted=True), st.data())
def test_probabilities_equal_the_plain_twins(grammar, data):
    lattice = data.draw(plain_chart.lattices(grammar, longest=3))
    expected = plain_chart.probability(grammar, lattice)
    assume(not math.isnan(expected))
    for normal_form in ("flexible", "strict"):
        result = parse(grammar, lattice, normal_form=normal_form)
        assert result.probability == pytest.approx(expected, rel=1e-8, abs=1e-15)


# Each critical level takes the square root of what the one beneath it lacks.
NESTED = "E E [0.5] | F [0.5]\nF -> F F [0.5] | G [0.5]\nG -> G G [0.5] | "


@pytest.mark.parametrize("form", ["flexible", "strict"])
@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("E E [0.5] | [0.5]", 1),
        ("E E E [0.25] | E [0.25] | [0.5]", 1),
        ("E E [0.5000001] | [0.4999999]", 0.4999999 / 0.5000001),
        ("E E [0.5] | [0.4999999999999] | 'x' [1e-13]", 1 - 2e-13**0.5),
        (NESTED + "[0.5]", 1),
        (NESTED + "[0.4999999999] | 'x' [1e-10]", 1 - 2e-10**0.125),
    ],
)
def test_probability_through_a_critical_empty_cycle(rules, expected, form):
    grammar = hgcompile.Grammar.fromstring(f"S -> 'a' E [1.0]\nE -> {rules}")
    net = hgcompile.compile(grammar, normal_form=form)
    assert net.parse("a").probability == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    "rules", ["S -> S [1.0] | 'a' [0.005]", "S -> 'a' E [1.0]\nE -> E E [0.504] | [0.504]"]
)
def test_probabilities_that_add_up_to_more_than_one_are_scaled_down(rules):
    result = network(rules).parse("a")
    assert result.probability == pytest.approx(1, abs=1e-12)
    assert result.cost < math.inf


def test_the_log_probability_does_not_underflow():
    result = network("S -> S S [0.001] | 'a' [0.001] | 'b' [0.998]").parse(["a"] * 120)
    assert result.probability == 0
    assert result.log_probability == pytest.approx(math.log(catalan(120)) + 239 * math.log(0.001))


def test_a_tree_of_probability_zero_is_grammatical_and_comes_last():
    net = network("S -> A [0.0] | B [1.0]\nA -> 'a' [0.5] | 'b' [0.5]\nB -> 'a' [1.0]")
    assert [cost for _, cost in net.parse("a").plain_trees()] == [0, math.inf]
    result = net.parse("b")
    assert (result.status, result.cost, result.probability) == ("grammatical", math.inf, 0)


def test_a_unit_cycle_too_large_to_sum_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "CYCLE_CATEGORIES", 1)
    result = network("S -> A [0.5] | 'a' [0.5]\nA -> S [1.0]").parse("a")
    with pytest.raises(LimitError, match="2 categories form one cycle"):
        _ = result.probability


def test_the_empty_sentence():
    result = network("S -> A A | 'a'\nA -> | B\nB ->").parse("")
    assert (result.status, result.count) == ("grammatical", 4)
    assert str(result.best) == "(S (A ) (A ))"


def test_endless_trees_come_smallest_first():
    result = network("S -> S | 'a'").parse("a")
    assert [tree.height() for tree in islice(result, 50)] == list(range(2, 52))


def test_a_long_sentence_and_a_long_chain_of_rules():
    chain = "\n".join(f"A{n} -> A{n + 1}" for n in range(3000))
    result = network(f"S -> 'a' S | A0\n{chain}\nA3000 -> 'b'").parse(["a"] * 999 + ["b"])
    assert result.count == 1
    assert [leaves(tree) for tree, _ in result.plain_trees()] == [["a"] * 999 + ["b"]]


def test_the_binding_makes_no_difference():
    sentence = "she saw her duck with the telescope and they slept"
    plain, holographic = (
        list(
            hgcompile.compile(GRAMMARS / "english.pcfg", binding=name, dim=dim)
            .parse(sentence)
            .plain_trees()
        )
        for name, dim in [("tpr", None), ("hrr", 64)]
    )
    assert plain == holographic
    assert len(plain) > 1
    assert all(first.cost <= second.cost + 1e-9 for first, second in pairwise(plain))


def parser_of(constraints):
    return Parser(constraints, Transform(Grammar(constraints.symbols, (), 0), constraints.symbols))


def test_the_parser_reads_the_matrices_and_not_the_grammar():
    constraints = network("S -> A B\nA -> 'a'\nB -> 'b'").artifact.constraints
    binary = constraints.need_right >= 0
    swapped = replace(
        constraints,
        need_left=np.where(binary, constraints.need_right, constraints.need_left),
        need_right=np.where(binary, constraints.need_left, constraints.need_right),
    )
    assert [parser_of(swapped).parse(text).count for text in ("a b", "b a")] == [0, 1]


@given(grammars(weighted=True), st.data())
def test_tampered_matrices_are_parsed_with_or_refused(grammar, data):
    constraints = hgcompile.compile(grammar).artifact.constraints
    fillers = st.integers(0, constraints.filler_count - 1)
    rows = st.integers(0, len(constraints.symbols) - 1)
    changes = {"start": data.draw(st.just(constraints.start) | rows)}
    for name, values in [
        ("category", rows),
        ("need_left", rows | st.just(-1)),
        ("need_right", rows | st.just(-1)),
        ("cost", st.sampled_from([-1e300, -3.0, 1e300, math.inf])),
    ]:
        changes[name] = getattr(constraints, name).copy()
        for filler in data.draw(st.lists(fillers, max_size=1)):
            changes[name][filler] = data.draw(values)
    tampered = replace(constraints, **changes)
    words = data.draw(st.lists(st.sampled_from(WORDS), max_size=3))
    try:
        result = parser_of(tampered).parse(words)
    except HgcompileError as error:
        assert "cannot parse with these weights" in str(error)
        return
    assert (result.count > 0) == (result.energy == 0) == (result.status == "grammatical")
    assert all(leaves(tree) == words for tree, _ in islice(result.plain_trees(), 3))
    assert result.probability >= 0


def test_a_word_that_needs_a_child_is_refused():
    constraints = network("S -> 'a'").artifact.constraints
    tampered = replace(
        constraints, need_left=np.full_like(constraints.need_left, constraints.start)
    )
    with pytest.raises(HgcompileError, match="'a' is a word with a child"):
        parser_of(tampered).parse(Lattice.of_words(["a"]))


@given(grammars(), st.lists(st.sampled_from(WORDS), max_size=5))
def test_a_chart_that_takes_one_word_at_a_time_counts_each_prefix(grammar, words):
    net = hgcompile.compile(grammar)
    tables = Tables(net.artifact.constraints)
    growing, counter = GrowingChart(tables), TreeCounter(tables)
    for length, word in enumerate(words, 1):
        growing.extend([Token(length - 1, length, word, word)], length)
        chart = growing.chart()
        assert (counter.count(chart) if chart.root >= 0 else 0) == net.parse(words[:length]).count


def test_the_prices_are_an_argument():
    net = hgcompile.compile(hgcompile.Grammar.fromstring("S -> A | B\nA -> 'a'\nB -> 'a'"))
    tables = Tables(net.artifact.constraints)
    chart = fill(tables, Lattice.of_words(["a"]))
    for dear, cheap in permutations(["S -> A", "S -> B"]):
        prices = Prices(tables, 1.0 * (np.array(net.fillers) == dear))
        assert net.fillers[Forest(tables, chart, prices).best_edge(chart.root).filler] == cheap
