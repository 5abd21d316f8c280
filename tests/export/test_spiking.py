import pickle
import sys
import warnings

import nltk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GRAMMARS, grammars

import hgcompile
from hgcompile.errors import HgcompileError, LimitError, MissingExtraError, WeightsWarning
from hgcompile.export.spiking import count_neurons, semantic_pointers
from hgcompile.export.spiking.detectors import neurons_at, to_mismatches
from hgcompile.harmony.mismatch import structure_energy
from hgcompile.parsers.spiking.neurons import NEURONS_A_STEP
from hgcompile.support import limits

nengo = pytest.importorskip("nengo")

SMALL, LARGE = "(S (A a) (B b))", "(S (A (C c) (S (A a) (B b))) (B b))"
STEPS = 120


def compiled(name="blouw2015.cfg", **options):
    return hgcompile.compile(
        GRAMMARS / name, **{"binding": "hrr", "dim": 512, "circulant": "summed"} | options
    )


def simulate(model, states, output="energy"):
    with model:
        shown = nengo.Node(nengo.processes.PresentInput(states, STEPS / 1000))
        nengo.Connection(shown, model.input, synapse=None)
        probe = nengo.Probe(getattr(model, output))
    with nengo.Simulator(model, progress_bar=False, optimize=False) as simulator:
        simulator.run_steps(STEPS * len(states))
    return simulator.data[probe][STEPS - 1 :: STEPS].squeeze()


def hits_with_deletions(net, trees):
    wholes = [net.read(net.encode(tree)).structure for tree in trees]
    structures = wholes + [whole - {one} for whole in wholes for one in sorted(whole)]
    exact = [structure_energy(net.artifact.constraints, structure) for structure in structures]
    assert exact.count(0) == len(trees)
    states = list(map(net.artifact.binding.encode, structures))
    return np.rint(simulate(net.to_nengo(), states)) == exact


@pytest.mark.slow
def test_the_papers_trees_and_their_deletions_on_three_seeds():
    hits = np.array([hits_with_deletions(compiled(seed=s), [SMALL, LARGE]) for s in range(3)])
    assert hits.shape == (3, 18)
    assert hits.mean() >= 0.98


@pytest.mark.parametrize("circulant", ["summed", "cancelling"])
def test_a_pickled_network_spikes_alike(circulant):
    net = compiled(circulant=circulant, depth=2)
    model, states = net.to_nengo(), net.encode([SMALL, "(S (A a) (B c))"])
    copies = [pickle.loads(pickle.dumps(model))]
    assert model.violations.size_out == copies[0].violations.size_out
    copies.append(pickle.loads(pickle.dumps(model)))
    energies = simulate(model, states)
    assert np.rint(energies).tolist() == [0, 2]
    assert all(np.array_equal(simulate(copy, states), energies) for copy in copies)


def test_a_time_step_too_long_for_its_rates_is_refused():
    with pytest.raises(HgcompileError, match=r"dt of at most 0.002, not 0.005"):
        nengo.Simulator(compiled(depth=2).to_nengo(), dt=0.005, progress_bar=False)


def test_a_second_grammar_whose_constituents_outnumber_the_dimensions():
    net = compiled("arithmetic.cfg", dim=512)
    assert hits_with_deletions(net, ["(Sum (Product (Factor (Number 7))))"]).all()


def test_constituents_that_no_grammatical_tree_has_are_seen():
    net = compiled()
    trees = [None, "(S (B b) (A a))", "(S (A a) (B zebra))", "(B b)", "(S (A a) (B b b))", SMALL]
    energies = simulate(net.to_nengo(), net.encode(trees))
    assert np.allclose(energies, [net.energy(tree) for tree in trees], atol=0.25)


@pytest.mark.parametrize("circulant", ["cancelling", "summed"])
def test_the_active_units_name_the_violations(circulant):
    net = compiled(circulant=circulant)
    model = net.to_nengo()
    levels = simulate(model, [net.encode("(S (A a) (B c))")], "violations")
    active = {model.violation_names[unit] for unit in np.flatnonzero(levels > 0.5)}
    assert active == {"stray 'c' at RL", "missing 'b' at RL"}


DEEP = "(S (A (C c) " * 12 + SMALL + ") (B b))" * 12


@pytest.mark.filterwarnings("error::hgcompile.errors.WeightsWarning")
def test_the_band_scores_trees_of_any_depth():
    net = compiled(circulant="cancelling", dim=1024)
    trees = [DEEP, DEEP.replace("(A a)", "(A)"), DEEP.replace("(A a)", "(A b)"), None, SMALL]
    assert np.allclose(simulate(net.to_nengo(), net.encode(trees)), [0, 1, 2, 1, 0], atol=0.4)


def test_the_band_reads_up_to_a_hundred_violations():
    net = compiled(circulant="cancelling", dim=1024)
    whole = net.read(net.encode(SMALL)).structure
    places = np.random.default_rng(0).choice(np.arange(64, 4096), 100, replace=False).tolist()
    strays = [{(place, 1 + place % 3) for place in places[:count]} for count in (20, 40, 100)]
    states = np.array([net.artifact.binding.encode(whole | more) for more in strays])
    exact = net.energy(states, "linear")
    assert exact[-1] > 85
    assert np.allclose(simulate(net.to_nengo(), states), exact, rtol=0.05)


@pytest.mark.parametrize(
    ("circulant", "output"), [("summed", "energy"), ("cancelling", "violations")]
)
def test_detectors_say_when_a_tree_is_too_deep_for_them(circulant, output):
    net = compiled(circulant=circulant)
    with warnings.catch_warnings(action="error", category=WeightsWarning):
        simulate(net.to_nengo(), net.encode([LARGE, "(S (B b) (A a))"]), output)
    with pytest.warns(WeightsWarning, match=f"from 0.1. s on, do not rely on .*{output}"):
        simulate(net.to_nengo(), net.encode([LARGE, LARGE.replace("(A a)", "(A (C c))")]), output)


def test_atis_has_an_energy_but_no_room_for_detectors(nltk_data):
    net = hgcompile.compile(nltk_data / "grammars/large_grammars/atis.cfg", binding="hrr")
    model, tree = net.to_nengo(), net.parse("is there a flight from memphis to los angeles .").best
    assert model.n_neurons < 20_000
    assert np.rint(simulate(model, net.encode([tree, nltk.Tree(tree.label(), [])]))).tolist() == [
        0,
        1,
    ]
    with pytest.raises(LimitError, match="detectors are too large"):
        _ = model.violations


def test_noise_in_the_input_is_ignored():
    net = compiled()
    noise = np.random.default_rng(0).normal(0, 0.03, (2, 512))
    energies = simulate(net.to_nengo(), net.encode([LARGE, "(S (A a) (B))"]) + noise)
    assert np.rint(energies).tolist() == [0, 1]


@given(grammars(), st.integers(0, 3), st.data())
def test_steps_give_the_exact_energy_of_any_tree(grammar, depth, data):
    constraints = hgcompile.compile(grammar).artifact.constraints
    positions, fillers = (2 << depth) - 1, constraints.filler_count
    placed = data.draw(st.dictionaries(st.integers(1, positions), st.integers(0, fillers - 1)))
    activations = np.zeros(positions * fillers)
    activations[[(position - 1) * fillers + filler for position, filler in placed.items()]] = 1
    mismatches = to_mismatches(constraints, depth)
    balance = mismatches.wiring @ activations + mismatches.offset
    assert np.sum(balance > 0.5) == structure_energy(constraints, frozenset(placed.items()))
    assert neurons_at(constraints, depth) == NEURONS_A_STEP * (len(activations) + len(balance))


@pytest.mark.parametrize("circulant", ["cancelling", "summed"])
def test_the_count_is_stated_and_every_neuron_spikes(capsys, circulant):
    net = compiled(circulant=circulant)
    model = net.to_nengo()
    assert model.n_neurons == count_neurons(net.artifact)
    assert f"{model.n_neurons:,} LIF neurons" in capsys.readouterr().err
    assert {type(ensemble.neuron_type) for ensemble in model.all_ensembles} == {nengo.LIF}
    assert not any(callable(node.output) and node.size_out for node in model.all_nodes)
    net.to_nengo(quiet=True)
    assert not capsys.readouterr().err


def test_crosstalk_is_stated_and_widens_the_neurons_range(capsys):
    exact, leaky = compiled().to_nengo(), compiled(dim=256).to_nengo()
    assert exact.crosstalk == 0 < leaky.crosstalk
    assert capsys.readouterr().err.count("dim=512 would leak nothing") == 1
    assert leaky.ensembles[0].radius > exact.ensembles[0].radius


def test_the_remedy_for_crosstalk_is_one_that_is_not_refused(capsys, monkeypatch):
    # Depth 4 has 279 constituents, which now fit at D = 256 but not at 512.
    monkeypatch.setattr(limits, "DETECTOR_INPUT_WEIGHTS", 100_000)
    compiled(dim=256).to_nengo()
    assert "depth=3, dim=256 would leak nothing" in capsys.readouterr().err
    assert compiled(depth=3, dim=256).to_nengo().crosstalk == 0


@pytest.mark.parametrize(
    ("options", "asked", "message"),
    [
        ({"depth": 12}, {}, "the largest depth that fits is 9"),
        ({}, {"max_neurons": 10}, "no depth fits"),
        ({"depth": 8, "dim": 16_384}, {}, "input weights"),
        ({"dim": 32}, {}, "dim=512, which separates them all"),
    ],
)
def test_what_does_not_fit_is_refused(options, asked, message):
    with pytest.raises(LimitError, match=message):
        compiled(**options).to_nengo(**asked)


@pytest.mark.parametrize("asked", [{"seed": -1}, {"synapse": 0}, {"max_neurons": "many"}])
def test_bad_options_are_refused(asked):
    with pytest.raises(hgcompile.HgcompileError, match=next(iter(asked))):
        compiled().to_nengo(**asked)


def test_a_tensor_product_network_is_refused():
    with pytest.raises(hgcompile.HgcompileError, match='binding="hrr"'):
        compiled(binding="tpr", dim=None, circulant=None).to_nengo()


def test_without_nengo_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "nengo", None)
    with pytest.raises(MissingExtraError, match="pip install"):
        compiled().to_nengo()


def test_nengo_spa_builds_the_same_vector_from_the_names():
    spa = pytest.importorskip("nengo_spa")
    net, vocabulary = compiled(), spa.Vocabulary(512)
    for name, vector in net.to_nengo().vectors.items():
        vocabulary.add(name, vector)
    pointer = vocabulary.parse(
        "EVEN_S_to_A_B + LEFT_1 * (ODD_A_to_a + LEFT_2 * EVEN_a)"
        " + RIGHT_1 * (ODD_B_to_b + LEFT_2 * EVEN_b)"
    )
    assert np.allclose(pointer.v, net.encode(SMALL))


def test_any_word_gets_a_name_of_its_own_that_nengo_spa_accepts():
    spa = pytest.importorskip("nengo_spa")
    words = ["+", "-", "é", "猫", "None", "a b", "a_b", "a__b", "2", "a b 2"]
    start = nltk.Nonterminal("S")
    grammar = nltk.CFG(start, [nltk.Production(start, [word]) for word in words])
    artifact = hgcompile.compile(grammar, binding="hrr", dim=64).artifact
    vectors, meanings = semantic_pointers(artifact)
    vocabulary, own = spa.Vocabulary(64), artifact.binding.flat().tables().by_name()
    for name, vector in vectors.items():
        vocabulary.add(name, vector)
        assert np.array_equal(vocabulary[name].v, own[meanings[name]])
    assert sorted(meanings.values()) == sorted(own)


def test_the_pointers_of_some_trees_are_enough_for_their_states():
    vocabulary = pytest.importorskip("nengo_spa").Vocabulary(1024)
    net = compiled("english.pcfg", dim=1024, circulant="cancelling")
    tree = "(S (NP (Pro she)) (VP (V slept)))"
    every, some = semantic_pointers(net.artifact), semantic_pointers(net.artifact, [tree])
    assert len(some.vectors) < len(every.vectors) / 10
    assert some.meanings.items() <= every.meanings.items()
    for name, vector in some.vectors.items():
        vocabulary.add(name, vector)
    branch = "(FILLER_{0}_to_{1} + LEFT_2 * (FILLER_{1}_to_{2} + LEFT_3 * FILLER_{2}))".format
    left, right = branch("NP", "Pro", "she"), branch("VP", "V", "slept")
    state = vocabulary.parse(
        f"CATEGORY_S + FILLER_S_to_NP_VP + LEFT_1 * {left} + RIGHT_1 * {right}"
    )
    assert np.allclose(state.v, net.encode(tree))
