"""The spiking parser: its wiring against settling's, and a few runs of each kind."""

import pickle
from itertools import islice

import nengo
import nltk
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from oracles.garden_paths import brackets, near_misses, wrong_turn
from oracles.sentences import ENGLISH, english
from oracles.spikes import A_WORD, LEAD_IN, hear
from scipy.optimize import linprog
from support import GRAMMARS, WORDS, grammars, licensed, trees

import hgcompile
from hgcompile.errors import HgcompileError
from hgcompile.harmony.mismatch import structure_cost, structure_energy
from hgcompile.parsers.settling.fixed import MARGIN, FixedNetwork
from hgcompile.parsers.settling.network import Settler


def network(source):
    return hgcompile.compile(
        hgcompile.Grammar.fromstring(source) if isinstance(source, str) else source
    )


def parser_of(source, words, **options):
    return network(source).to_nengo(kind="parser", words=words, quiet=True, **options)


@settings(max_examples=25)
@given(grammars(weighted=True), st.data())
def test_the_cheapest_state_without_mismatch_is_the_best_parse(grammar, data):
    """By linear programming, so that only the wiring and the costs are tested."""
    net, constraints = network(grammar), network(grammar).artifact.constraints
    derived = trees(grammar, faults=False).map(lambda tree: tree.leaves()[:4])
    words = data.draw(derived | st.lists(st.sampled_from(WORDS), max_size=4))
    assume(constraints.words.keys() >= set(words))
    try:
        fixed = FixedNetwork(Settler(constraints), 4, np.random.default_rng(0))
    except HgcompileError as error:
        assert "cycle of unary rules" in str(error)
        return
    lines, vocabulary = np.zeros(fixed.hearing.shape[1]), list(constraints.words)
    lines[[at * len(vocabulary) + vocabulary.index(word) for at, word in enumerate(words)]] = 1
    lines[4 * len(vocabulary) + len(words)] = 1
    target, chart = fixed.wiring.target + fixed.hearing @ lines, net.parse(words)
    best = linprog(fixed.cost, A_eq=fixed.wiring.matrix, b_eq=target)
    assert best.success == (chart.status == "grammatical")
    assert fixed.cost.min() > MARGIN - 1e-9
    if best.success:
        structure, tokens = fixed.structure(best.x > 0.5)
        assert (structure_energy(constraints, structure), [t.word for t in tokens]) == (0, words)
        assert structure_cost(constraints, structure) <= chart.cost + 0.02 * len(structure)


def test_it_is_stock_neurons_whose_recurrent_weights_are_the_harmony_matrix(capsys):
    parser = network("S -> S S | 'a'").to_nengo(kind="parser", words=3)
    stated = f"hgcompile: {parser.n_neurons} LIF neurons for sentences of up to 3 words\n"
    assert capsys.readouterr().err == stated
    assert {type(ensemble.neuron_type) for ensemble in parser.all_ensembles} == {nengo.LIF}
    assert not any(callable(node.output) for node in parser.all_nodes)
    [slow] = [c for c in parser.all_connections if c.pre is c.post and c.synapse.tau > 1]
    weights, at = slow.transform.init.toarray(), list(map(str, parser.units)).index
    weights = weights / weights[at("S -> S S  0:1:3"), at("S -> S S  1:2:3")]
    # A child that is needed, a rival, a unit that has nothing to do with it, and itself.
    others = ["S -> 'a'  0:1", "S -> S S  0:2:3", "S -> 'a'  1:2", "S -> S S  0:1:3"]
    assert weights[at("S -> S S  0:1:3"), list(map(at, others))] == pytest.approx([1, -1, 0, -3])


@pytest.mark.slow
def test_one_network_parses_and_rejects():
    parser, viterbi = parser_of(ENGLISH, 6), nltk.ViterbiParser(english())
    for sentence in ("she saw her duck", "Kim saw the dog near Robin"):
        heard = hear(parser, words := sentence.split(), seconds=0.6)
        assert parser.tree(heard.parse) == nltk.Tree.convert(viterbi.parse_one(words))
        assert heard.grammatical[-1] == pytest.approx(1, abs=0.1)
    for words in [["she"], *islice(near_misses(network(ENGLISH), 6, seed=0), 1)]:
        heard = hear(parser, words, seconds=0.6)
        assert (heard.grammatical.max(), parser.tree(heard.parse)) == (0, None)


@pytest.mark.slow
def test_a_word_is_tagged_wrongly_and_then_rightly():
    net, words = network(ENGLISH), ["her", "duck", "slept"]
    parser, (prefix, wrong) = parser_of(ENGLISH, 3), wrong_turn(net, words, 3)
    heard = hear(parser, words, seconds=0.3, one_by_one=True)
    before = heard.until(LEAD_IN + prefix * A_WORD)
    assert wrong in brackets(parser.tree(before.parse)) and before.grammatical.max() == 0
    assert parser.tree(heard.parse) == net.parse(words).best


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("S -> '(' S ')' S |", "( ) ( )"),
        ("S -> '(' S ')' S |", ""),
        ("S -> A | 'a'\nA -> S | 'b' S", "b b a"),
        ("S -> A [0.5] | 'a' [0.5]\nA -> S [0.6] | 'b' S [0.4]", "b b a"),
        ("S -> 'a' S [0.0] | 'a' [1.0]", "a a a a"),
    ],
)
def test_empty_rules_cycles_and_improbable_rules(text, sentence):
    parser = parser_of(text, 4)
    tree = parser.tree(hear(parser, sentence.split(), seconds=0.5).parse)
    assert licensed((nltk.PCFG if "[" in text else nltk.CFG).fromstring(text), tree)
    assert tree.leaves() == sentence.split()


@pytest.mark.parametrize(
    ("worse", "better"), [("0", "1e-6"), ("0", "1e-30"), ("1e-8", "1e-6"), ("1e-12", "1e-9")]
)
def test_of_two_improbable_rules_the_likelier_wins(worse, better):
    text = f"S -> A [{worse}] | B [{better}] | 'b' [1.0]\nA -> 'a' [1.0]\nB -> 'a' [1.0]"
    for seed in range(2):
        parser = parser_of(text, 1, seed=seed)
        assert str(parser.tree(hear(parser, ["a"]).parse)) == "(S (B a))"


def test_probability_zero_loses_to_any_number_of_rare_rules_and_is_a_last_resort():
    text = """S -> A A [0] | C C [1.0]
    C -> B [1e-6] | 'b' [1.0]
    A -> 'a' [0.5] | 'z' [0.5]
    B -> 'a' [1.0]"""
    parser = parser_of(text, 2)
    assert parser.label.startswith(f"{parser.n_neurons} LIF")
    assert str(parser.tree(hear(parser, ["a", "a"]).parse)) == "(S (C (B a)) (C (B a)))"
    heard = hear(parser, ["a", "z"], seconds=3)
    assert str(parser.tree(heard.parse)) == "(S (A a) (A z))"
    assert heard.grammatical[220:].min() > 0.5


def test_a_time_step_too_long_for_its_rates_is_refused():
    parser = parser_of(GRAMMARS / "blouw2015.cfg", 4)
    with parser:
        nengo.Connection(nengo.Node(parser.inputs("c a b b")), parser.input, synapse=None)
        probe = nengo.Probe(parser.grammatical)
    with nengo.Simulator(parser, dt=0.002, progress_bar=False) as simulator:
        simulator.run(0.6)
    assert simulator.data[probe][-1, 0] == pytest.approx(1, abs=0.1)
    with pytest.raises(HgcompileError, match=r"dt of at most 0.002, not 0.005"):
        nengo.Simulator(parser, dt=0.005, progress_bar=False)


def test_a_pickled_parser_spikes_alike():
    parser, words = parser_of("S -> 'a' S E | 'b'\nE ->", 2), ["a", "b"]
    copy = pickle.loads(pickle.dumps(parser))
    heard, again = (hear(one, words, seconds=0.4) for one in (parser, copy))
    assert np.array_equal(heard.parse, again.parse)
    assert str(copy.tree(again.parse, words)) == "(S a (S b) (E ))"


def test_one_of_many_trees_that_tie_wins_and_stays():
    parser = parser_of("S -> S S [0.5] | 'a' [0.5]", 4)
    heard = hear(parser, ["a"] * 4, seconds=2)
    assert heard.grammatical[140:].min() > 0.5
    assert parser.tree(heard.parse[140]) == parser.tree(heard.parse) is not None


def test_a_lark_grammars_tree_holds_its_text(tmp_path):
    path = tmp_path / "words.lark"
    path.write_text('start: "if" NUMBER | NAME\nNAME: /[a-z]+/\nNUMBER: /[0-9]+/\n%ignore " "\n')
    parser = parser_of(path, 2)
    assert parser.tree(hear(parser, "xy", seconds=0.4).parse, "xy").leaves() == ["xy"]
    with pytest.raises(HgcompileError, match="splits into words in several ways"):
        parser.inputs("if 1")


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (ENGLISH, {"words": 900}, "more neurons than max_neurons"),
        (ENGLISH, {"max_neurons": 2000}, "more neurons than max_neurons"),
        (ENGLISH, {"words": 1}, "no sentence of up to 1 word"),
        (ENGLISH, {"seed": -1}, "seed is a whole number"),
        (ENGLISH, {"kind": "tree"}, "'energy' or 'parser'"),
        ("S -> " + " | ".join(f"'w{n}'" for n in range(3000)), {"words": 2}, "recurrent weights"),
        (
            "S -> A [0.9] | 'a' [0.1]\nA -> S [0.9] | 'b' [0.1]",
            {},
            "cycle of unary rules through S, A",
        ),
    ],
    ids=range(7),
)
def test_what_it_cannot_do_is_refused(source, options, message):
    with pytest.raises(HgcompileError, match=message):
        network(source).to_nengo(**{"kind": "parser"} | options)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda p: p.inputs("the dgo"), "unknown word 'dgo' at word 2; did you mean 'dog'"),
        (lambda p: p.inputs("she saw the dog"), "has 4 words"),
        (lambda p: p.word_by_word("she slept", seconds=0), "seconds is a time above 0"),
        (lambda p: p.tree(np.zeros((5, 1))), "a probe of .parse"),
    ],
)
def test_bad_use(use, message):
    with pytest.raises(HgcompileError, match=message):
        use(parser_of(ENGLISH, 3))
