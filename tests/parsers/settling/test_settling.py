"""The settling parser's answers, against published verdicts, NLTK, the chart and plain twins."""

import math
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from itertools import islice, pairwise
from unittest import mock

import nltk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import plain_chart
from oracles.sentences import drawn, english
from support import GRAMMARS, WORDS, grammars, licensed

import hgcompile
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.harmony.mismatch import structure_cost, structure_energy
from hgcompile.harmony.tree_builder import Derivation, TreeBuilder
from hgcompile.normal_forms.flexible import Transform
from hgcompile.parsers.settling.network import Settler
from hgcompile.parsers.settling.run import read_out
from hgcompile.reading.sources import sentences_in
from hgcompile.text.lattice import Lattice, Token
from hgcompile.text.trees import leaves, to_nltk

NORMAL_FORMS = st.sampled_from(["flexible", "strict"])


def settler_of(source, **options):
    grammar = hgcompile.Grammar.fromstring(source) if isinstance(source, str) else source
    return Settler(hgcompile.compile(grammar, **options).artifact.constraints)


def settle(source, sentence, **options):
    return settler_of(source).network(Lattice.of_words(sentence.split())).settle(**options)


def tree_of(constraints, structure):
    grammar = hgcompile.Grammar(constraints.symbols, (), 0)
    builder = TreeBuilder(constraints, Transform(grammar, constraints.symbols))
    return builder.tree(Derivation.of_structure(structure))


def check_parse(constraints, lattice, settled):
    """A structure of zero energy, over one path of the lattice."""
    assert structure_energy(constraints, settled.structure) == 0
    assert leaves(tree_of(constraints, settled.structure)) == [t.word for t in settled.tokens]
    assert set(settled.tokens) <= set(lattice.tokens)
    points = [0, *(token.end for token in settled.tokens)]
    assert [token[:2] for token in settled.tokens] == list(pairwise(points))
    assert points[-1] == lattice.length


@cache
def published_networks(folder, name):
    """The constraints, and each sentence of known words with its verdict and its network."""
    settler = settler_of(folder / "grammars" / "large_grammars" / f"{name}.cfg")
    sentences = sentences_in(folder / "grammars" / "large_grammars" / f"{name}_sentences.txt")
    lattices = [(Lattice.of_words(s.text.split()), s.grammatical) for s in sentences]
    return settler.constraints, [
        (lattice, grammatical, settler.network(lattice))
        for lattice, grammatical in lattices
        if all(token.word in settler.constraints.words for token in lattice.tokens)
    ]


@pytest.mark.parametrize(("name", "total"), [("atis", 94), ("commandtalk", 155)])
def test_published_verdicts(nltk_data, name, total):
    constraints, cases = published_networks(nltk_data, name)
    assert len(cases) == total
    for lattice, grammatical, network in cases:
        settled = network.settle()
        assert settled.status == ("grammatical" if grammatical else "ungrammatical")
        if grammatical:
            check_parse(constraints, lattice, settled)


def parsed_by_chance(network, seeds):
    """For each seed, whether the read-out finds a tree in random activations."""
    draws = (np.random.default_rng(seed).random(network.unit_count) for seed in range(seeds))
    return [read_out(network.wiring, activations) is not None for activations in draws]


@pytest.mark.parametrize(
    ("name", "refuted", "guessed"), [("atis", 0.3, 0.02), ("commandtalk", 0.3, 0.3)]
)
def test_how_little_is_decided_without_the_dynamics(nltk_data, name, refuted, guessed):
    refutations, guesses = [], []
    for _, grammatical, network in published_networks(nltk_data, name)[1]:
        if grammatical:
            guesses += parsed_by_chance(network, seeds=3)
        else:
            wiring = network.wiring
            refutations.append(not np.isin(wiring.target.nonzero(), wiring.units).all())
    assert np.mean(refutations) < refuted and np.mean(guesses) < guessed


def test_english_is_parsed_by_the_dynamics_and_not_by_chance():
    settler, guesses = settler_of(GRAMMARS / "english.pcfg"), []
    for words in islice(drawn(english(), 2, 20), 30):
        network = settler.network(Lattice.of_words(words))
        assert network.settle().optimal
        guesses += parsed_by_chance(network, seeds=20)
    assert np.mean(guesses) < 0.01


@contextmanager
def pruning(pruned):
    """Small networks are pruned only if the limit is lowered."""
    with mock.patch("hgcompile.parsers.settling.spans.MAX_UNPRUNED_UNITS", -1 if pruned else 10**9):
        yield


@given(grammars(), NORMAL_FORMS, st.data())
def test_verdicts_on_random_lattices(grammar, normal_form, data):
    artifact = hgcompile.compile(grammar, normal_form=normal_form).artifact
    settler = Settler(artifact.constraints)
    for _ in range(3):
        lattice = data.draw(plain_chart.lattices(grammar, longest=6, words=[*WORDS, "z"]))
        with pruning(data.draw(st.booleans())):
            settled = settler.network(lattice).settle()
        assert settled.status == artifact.parser.parse(lattice).status
        assert (settled.status == "grammatical") == bool(plain_chart.count(grammar, lattice))
        assert settled.optimal is None
        if settled.status == "grammatical":
            check_parse(artifact.constraints, lattice, settled)
        else:
            assert (settled.structure, settled.tokens) == (None, ())


@given(grammars(), st.data())
def test_nltk_agrees_and_licenses_the_tree(grammar, data):
    lattice = data.draw(plain_chart.lattices(grammar, longest=7))
    words = list({t.begin: t.word for t in lattice.tokens if t.end == t.begin + 1}.values())
    settler = settler_of(grammar)
    settled = settler.network(Lattice.of_words(words)).settle()
    accepted = all(word in settler.constraints.words for word in words) and any(
        nltk.ChartParser(grammar)
        .chart_parse(words)
        .select(start=0, end=len(words), lhs=grammar.start(), is_complete=True)
    )
    assert settled.status == ("grammatical" if accepted else "ungrammatical")
    if accepted:
        assert licensed(grammar, to_nltk(tree_of(settler.constraints, settled.structure)))


@given(grammars(weighted=True), NORMAL_FORMS, st.data())
def test_costs_on_random_lattices(grammar, normal_form, data):
    artifact = hgcompile.compile(grammar, normal_form=normal_form).artifact
    lattice = data.draw(plain_chart.lattices(grammar, longest=6))
    with pruning(data.draw(st.booleans())):
        settled = Settler(artifact.constraints).network(lattice).settle()
    exact = artifact.parser.parse(lattice)
    assert settled.status == exact.status
    if settled.status == "grammatical":
        check_parse(artifact.constraints, lattice, settled)
        assert settled.optimal
        cost = structure_cost(artifact.constraints, settled.structure)
        assert cost == pytest.approx(exact.cost, abs=1e-7)


def test_most_probable_parses_of_forty_words():
    net = hgcompile.compile(GRAMMARS / "english.pcfg")
    attachments = ("she saw her" + " near the park" * 11 + " and the old dog").split()
    for words in [attachments, *islice(drawn(english(), 40, 40), 15)]:
        settled = net.parse(words, "settle")
        assert (len(words), settled.optimal) == (40, True)
        assert settled.cost == pytest.approx(net.parse(words).cost, abs=1e-7)
    viterbi = nltk.ViterbiParser(nltk.PCFG.fromstring(net.grammar.source.text), max_time=None)
    assert settled.cost == pytest.approx(-math.log(viterbi.parse_one(words).prob()))


def test_most_probable_treebank_parses(treebank_trees, treebank_pcfg):
    net = hgcompile.compile(treebank_pcfg)
    sentences = [t.leaves() for t in treebank_trees if t.label() == "S" and len(t.leaves()) == 8]
    for words in sentences[:3]:
        settled = net.parse(words, "settle")
        assert settled.optimal
        assert settled.cost == pytest.approx(net.parse(words).cost, abs=1e-7)


IMPROBABLE = """
S -> A A [0.0] | B C [1.0]
A -> 'a' [0.5] | A A [0.5]
B -> 'a' [0.1] | B B [0.1] | 'b' [0.8]
C -> D [1.0]
D -> E [1.0]
E -> F F [1.0]
F -> 'a' [1.0]
"""


@pytest.mark.parametrize(("sentence", "cost"), [("a a", math.inf), ("a a a a", math.log(1000))])
def test_a_rule_of_probability_zero_is_a_last_resort(sentence, cost):
    settled = hgcompile.compile(hgcompile.Grammar.fromstring(IMPROBABLE)).parse(sentence, "settle")
    assert (settled.status, settled.optimal) == ("grammatical", True)
    assert settled.cost == pytest.approx(cost)


def test_the_network_chooses_among_tokens():
    spans = [(0, 1, "a"), (1, 2, "b"), (2, 3, "c"), (0, 2, "ab"), (1, 3, "bc"), (1, 3, "unknown")]
    lattice = Lattice(3, tuple(Token(*span, span[2].upper()) for span in spans))
    for first, second, texts in [(0.6, 0.4, ["AB", "C"]), (0.4, 0.6, ["A", "BC"])]:
        settler = settler_of(f"S -> 'ab' 'c' [{first}] | 'a' 'bc' [{second}]")
        assert [token.text for token in settler.network(lattice).settle().tokens] == texts


@pytest.mark.parametrize(
    ("grammar", "sentence", "status"),
    [
        ("S -> 'a' S |", "", "grammatical"),
        ("S -> 'a'", "", "ungrammatical"),
        ("S -> 'a' S |", "a z a", "ungrammatical"),
        ("S -> S 'a'", "a", "ungrammatical"),
        ("S -> A\nA -> B | S\nB -> A | S S | 'a'", "a a a", "grammatical"),
        ("S -> S S | E S E | 'a'\nE -> E E |", "a a", "grammatical"),
        ("S -> 'a' S 'b' | 'a' 'b'", "a " * 40 + "b " * 41, "ungrammatical"),
    ],
)
def test_awkward_grammars(grammar, sentence, status):
    assert settle(grammar, sentence).status == status


def test_a_tree_deeper_than_the_recursion_limit():
    chain = "\n".join(f"A{level} -> A{level + 1}" for level in range(1500))
    assert len(settle(f"{chain}\nA1500 -> 'a'", "a").structure) == 1502


@pytest.mark.parametrize("extra", ["", "b"])
def test_too_few_steps_decide_nothing(extra):
    grammar = "S -> A\nA -> B\nB -> C\nC -> 'a' S 'b' | 'a' 'b'"
    sentence = "a " * 20 + "b " * 20 + extra
    early = settle(grammar, sentence, steps=1)
    assert early[:2] == ("undecided", 1)
    assert early.structure is None
    assert settle(grammar, sentence).status == ("ungrammatical" if extra else "grammatical")


def test_a_parse_is_not_called_optimal_before_the_proof():
    sentence = "she saw the dog with a telescope in the park"
    net = hgcompile.compile(GRAMMARS / "english.pcfg")
    early, late = (net.parse(sentence, "settle", steps=n) for n in (20, None))
    assert (early.status, early.optimal, late.optimal) == ("grammatical", False, True)
    assert early.cost >= late.cost


@pytest.mark.parametrize(
    ("grammar", "sentence"),
    [
        ("english.pcfg", "she saw the dog with a telescope"),
        ("english.pcfg", "she saw the"),
        ("blouw2015.cfg", "c a b b"),
    ],
)
def test_the_energy_is_that_of_the_tree_found_and_not_the_networks(grammar, sentence):
    net = hgcompile.compile(GRAMMARS / grammar)
    result = net.parse(sentence, "settle", trajectory=True)
    assert result.trajectory.energy[-1] > 0
    assert result.energy == (net.energy(result.best) if result.best else None)


@pytest.mark.parametrize("steps", [0, -1, 2.5, "9"])
def test_bad_step_limits(steps):
    with pytest.raises(HgcompileError, match="steps is a whole number"):
        settle("S -> 'a'", "a", steps=steps)


def test_a_network_too_large_is_refused_with_its_size():
    units = math.comb(1001, 3) + 1000
    with pytest.raises(LimitError, match=f"has {units:,} units"):
        settler_of("S -> S S | 'a'").network(Lattice.of_words(["a"] * 1000))


def test_an_astronomical_empty_tree_is_refused():
    doublings = "\n".join(f"A{level} -> A{level + 1} A{level + 1}" for level in range(60))
    with pytest.raises(LimitError, match="tree of A0 that fits has"):
        settle(f"S -> 'a' A0\n{doublings}\nA60 ->", "a")


def test_settling_and_repair_load_no_chart():
    script = f"""
import sys, hgcompile
net = hgcompile.compile({str(GRAMMARS / "english.pcfg")!r})
assert net.parse("she slept", "settle").optimal and net.energy(net.repair(None)) == 0
assert not [name for name in sys.modules if name.startswith("hgcompile.parsers.chart")]
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
