"""Strengths in the energy of trees and sentences, and in every W."""

import math
from itertools import product

import nltk
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import plain_chart
from oracles.random_features import sentences
from scipy import sparse
from support import GRAMMARS, ROOT, WORDS, grammars, licensed, trees
from surfaces.features.test_expansion import random_networks

import hgcompile
from hgcompile import Grammar, HgcompileError
from hgcompile.support import limits
from hgcompile.text.lattice import Lattice

TOY = """
S -> NP VP
NP -> Det N
VP -> V | V NP
Det -> 'the'
N -> 'dog' | 'cat'
V -> 'saw'
"""
SPECIAL = ["<default>", "<unknown>"]
FORMS = st.sampled_from(["flexible", "flexible", "strict"])


@st.composite
def weighed(draw):
    """A grammar, the same with its soft rules as plain ones, and strengths."""
    grammar = draw(st.booleans().flatmap(lambda weighted: grammars(weighted, longest=3)))
    own = [nltk.Production(rule.lhs(), rule.rhs()) for rule in grammar.productions()]
    symbols = list(dict.fromkeys(s for rule in own for s in (rule.lhs(), *rule.rhs())))
    lefts = st.sampled_from([s for s in symbols if isinstance(s, nltk.Nonterminal)])
    rules = st.builds(nltk.Production, lefts, st.lists(st.sampled_from(symbols), max_size=3))
    soft = [rule for rule in draw(st.lists(rules, max_size=2, unique=True)) if rule not in own]
    names = draw(st.lists(st.sampled_from([*map(repr, symbols), *SPECIAL]), unique=True))
    strength = st.sampled_from(
        [0.1, 0.3, 0.5, 1, 1.7, 2.5, 40, limits.LEAST_STRENGTH, limits.GREATEST_STRENGTH]
    )
    strengths = {name: draw(strength) for name in [*names, *map(str, soft)]}
    return grammar, nltk.CFG(grammar.start(), own + soft), strengths


def toy(strengths, **options):
    return hgcompile.compile(Grammar.fromstring(TOY), strengths=strengths, **options)


@given(weighed(), FORMS, st.data())
def test_the_least_energy_is_that_of_the_best_of_all_structures(case, form, data):
    grammar, lenient, strengths = case
    lattice = data.draw(plain_chart.lattices(lenient, longest=4, words=[*WORDS, "z"]))
    net = hgcompile.compile(grammar, strengths=strengths, normal_form=form)
    result, least = net.parse(lattice), plain_chart.least_energy(net.artifact.constraints, lattice)
    assert result.energy == pytest.approx(least)
    assert (result.energy == 0) == bool(plain_chart.count(grammar, lattice))
    counts = result.violation_counts.items()
    assert sum(net.strengths[name] * count for name, count in counts) == pytest.approx(least)


@settings(max_examples=40)
@given(weighed(), st.lists(st.sampled_from(WORDS), min_size=5, max_size=12))
def test_dropping_ties_as_for_a_long_sentence_changes_no_energy(case, words):
    net = hgcompile.compile(case[0], strengths=case[2])
    with pytest.MonkeyPatch.context() as patch:
        for name in ("_LONG", "_MANY_FAULTS", "_NARROW"):
            patch.setattr(f"hgcompile.parsers.chart.least_energy.{name}", 0)
        quick = net.parse(words).energy
    assert quick == pytest.approx(net.parse(words).energy)


@pytest.mark.slow
def test_the_least_energy_with_clashes():
    clashing = 0
    for seed, (_, plain) in enumerate(random_networks(range(30))):
        chance = np.random.default_rng(seed)
        strengths = {name: round(chance.uniform(0.1, 2), 2) for name in plain.strengths}
        strengths |= {name: value / 3 for name, value in strengths.items() if name[0] == "["}
        net = hgcompile.compile(plain.grammar, strengths=strengths)
        for words in sentences(2) if len(net.fillers) < 80 else ():
            least = plain_chart.least_energy(net.artifact.constraints, Lattice.of_words(words))
            assert net.parse(words).energy == pytest.approx(least)
            clashing += any(name[0] == "[" for name in net.parse(words).violation_counts)
    assert clashing >= 3


@settings(max_examples=30)
@given(weighed(), FORMS, st.data())
def test_the_exported_w_gives_a_trees_energy_and_only_grammatical_ones_0(
    tmp_path_factory, case, form, data
):
    grammar, lenient, strengths = case
    net = hgcompile.compile(grammar, strengths=strengths, normal_form=form)
    path = tmp_path_factory.mktemp("weights") / "w.npz"
    drawn = [data.draw(trees(lenient, depth=2, faults=faults)) for faults in (False, False, True)]
    net.export(path, depth=6)
    file = np.load(path)
    pairs = sparse.load_npz(path)
    for tree in drawn:
        energy, state = net.energy(tree), net.encode(tree, depth=6)
        by_w = file["constant"] - file["bias"] @ state - state @ (pairs @ state)
        assert by_w == pytest.approx(energy, abs=1e-9)
        assert (energy == 0) == licensed(grammar, tree)
        assert energy == 0 or energy >= min(net.strengths.values())
        assert sum(v.energy for v in net.violations(tree)) == pytest.approx(energy)
        assert net.parse(tree.leaves()).energy <= energy + 1e-9


def test_no_blend_of_fillers_has_a_negative_energy():
    weights = toy({"V": 2.5, "Det": 0.1, "S -> VP NP": 0.3}).weights(depth=2)
    half = -weights.bias[:, None] / 2
    whole = np.block([[-weights.W.toarray(), half], [half.T, weights.constant]])
    assert np.linalg.eigvalsh(whole).min() > -1e-9


@pytest.mark.slow
@settings(max_examples=15)
@given(weighed(), FORMS)
def test_random_strengths_verify(few_cases, case, form):
    net = hgcompile.compile(case[0], strengths=case[2], normal_form=form, depth=2)
    assert [c.counterexamples for c in net.verify(samples=2).checks if c.failed] == []


@pytest.mark.parametrize(
    "options",
    [
        {"basis": "distributed"},
        {"binding": "hrr", "dim": 1024},
        {"binding": "hrr", "dim": 1024, "circulant": "summed"},
    ],
    ids=str,
)
def test_each_binding_carries_them(few_cases, options):
    net = toy({"V": 2.5, "Det": 0.1, "S -> VP NP": 0.3}, **options)
    subject = "(NP (Det the) (N dog))"
    cases = {
        f"(S {subject} (VP (V saw)))": 0,
        f"(S (VP (V saw)) {subject})": 0.3,
        f"(S {subject} (VP))": 2.5,
    }
    assert net.energy(net.encode(list(cases))) == pytest.approx(list(cases.values()))
    if "circulant" not in options:
        assert net.energy(list(cases), "linear") == pytest.approx(list(cases.values()))
        assert [score.grammatical for score in net.score(list(cases), "linear")] == [1, 0, 0]
    assert net.verify(samples=2).ok


def test_a_phrase_inherits_its_strength_so_that_no_violation_escapes():
    net = toy({"V": 2.5, "Det": 0.3})
    assert net.strengths == {
        **dict.fromkeys(["S", "VP", "V"], 2.5),
        **dict.fromkeys(["NP", "N", "<unknown>"], 1),
        "Det": 0.3,
    }
    energies = {"the dog": 2.5, "dog saw": 0.3, "the the dog saw": 0.3, "the saw dog saw": 2.5}
    assert {sentence: net.parse(sentence).energy for sentence in energies} == energies


def test_a_soft_rule_is_named_and_is_never_a_parse():
    result = toy({"VP -> NP V": 0.4}).parse("the dog the cat saw")
    assert (result.count, result.best, result.energy) == (0, None, 0.4)
    assert [(v.message, v.span) for v in result.violations] == [("soft rule VP -> NP V", (2, 5))]
    assert [child.label() for child in result.analysis[1]] == ["NP", "V", "<soft rule>"]


def test_a_soft_rule_takes_no_probability():
    plain, soft = (
        hgcompile.compile(GRAMMARS / "english.pcfg", strengths=strengths)
        for strengths in (None, {"S -> VP NP": 0.4, "N": 3})
    )
    for figure in (lambda n: n.parse("she saw her duck").probability, lambda n: n.generate(5)):
        assert figure(soft) == figure(plain)
    assert soft.surprisal("she slept") == plain.surprisal("she slept")
    assert math.isinf(soft.surprisal("slept she").total)


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/artifacts/format2-[tsd]*")), ids=str)
def test_without_strengths_a_plain_grammars_artifact_is_as_it_was(path):
    old = hgcompile.load(path)
    options = {name: getattr(old.options, name) for name in ("normal_form", "basis", "depth")}
    for strengths in (None, {}):
        new = hgcompile.compile(old.grammar, strengths=strengths, **options)
        assert new.artifact.to_bytes() == path.read_bytes()


def test_strengths_of_1_change_no_energy():
    plain, ones = toy(None), toy({"V": 1, "<default>": 1})
    for words in product(["the", "dog", "saw"], repeat=3):
        assert plain.parse(words).violations == ones.parse(words).violations


def test_an_induced_grammar_takes_strengths_by_label_and_no_soft_rule(few_cases):
    grammar = hgcompile.induce(GRAMMARS / "little_treebank.mrg")
    net = hgcompile.compile(grammar, strengths={"<default>": 2, "DT": 0.25})
    tree = "(S (NP ({} the) (NN dog)) (VP (VBD slept)) (. .))"
    assert net.energy([tree.format("DT"), tree.replace("({} the)", "(DT)")]).tolist() == [0, 2]
    assert (net.parse([]).energy, "^" in str(net.strengths)) == (0.25, False)
    assert net.verify(samples=2).ok
    with pytest.raises(HgcompileError, match="annotated grammar takes no soft rule"):
        hgcompile.compile(grammar, strengths={"NP -> DT": 1})
