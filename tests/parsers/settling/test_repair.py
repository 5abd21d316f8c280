"""Repair under each binding, against a plain twin that finds the nearest trees."""

import math
import random
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles.repair import damaged, nearest_trees, random_tree, repairs_that_restore
from support import GRAMMARS, grammars

import hgcompile
from hgcompile.binding.sparse_state import SparseState
from hgcompile.errors import HgcompileError, LimitError, RepairWarning
from hgcompile.harmony.mismatch import structure_energy
from hgcompile.harmony.structure import depth_of
from hgcompile.reading.sources import sentences_in
from hgcompile.text.tree_text import read_tree

FORMS = {
    "sparse": ({}, None),
    "flat": ({}, 8),
    "distributed": ({"basis": "distributed"}, 8),
    "hrr": ({"binding": "hrr", "dim": 1024}, None),
}
pytestmark = pytest.mark.filterwarnings("error::hgcompile.errors.RepairWarning")
every_form = pytest.mark.parametrize("form", FORMS)


@cache
def english(form):
    return hgcompile.compile(GRAMMARS / "english.pcfg", **FORMS[form][0])


def network(text, **options):
    return hgcompile.compile(hgcompile.Grammar.fromstring(text), **options)


def state_of(form, structure):
    binding, depth = english(form).artifact.binding, FORMS[form][1]
    return binding.encode(structure) if depth is None else binding.flatten(structure, depth)


def english_trees(count, depth=7):
    draw, constraints = random.Random(1), english("sparse").artifact.constraints
    return [random_tree(constraints, depth, draw) for _ in range(count)]


def repaired(net, state):
    """The structure that repair gives, which must be a whole tree in the state's own form."""
    result = net.repair(state)
    assert (type(result), np.shape(result)) == (type(state), np.shape(state))
    reading = net.read(result)
    assert reading.complete
    assert structure_energy(net.artifact.constraints, reading.structure) == 0
    return reading.structure


@pytest.mark.slow
def test_two_bindings_dropped_or_added_are_restored():
    assert repairs_that_restore(300) >= 0.98 * 300


@every_form
def test_the_result_is_a_nearest_tree(form):
    net, draw = english(form), random.Random(2)
    constraints = net.artifact.constraints
    for tree in english_trees(12):
        broken = damaged(constraints, damaged(constraints, tree, draw) & tree, draw)
        broken = frozenset(unit for unit in broken if unit[0] < 2**9)
        found = repaired(net, state_of(form, broken))
        assert len(found ^ broken) == nearest_trees(constraints, broken)[0]


@given(grammars(), st.sampled_from(["flexible", "strict"]), st.data())
def test_any_structure_of_a_random_grammar(grammar, normal_form, data):
    net = hgcompile.compile(grammar, normal_form=normal_form)
    constraints = net.artifact.constraints
    units = st.tuples(st.integers(1, 15), st.integers(0, constraints.filler_count - 1))
    broken = data.draw(st.frozensets(units, max_size=25))
    distance, state = nearest_trees(constraints, broken)[0], net.artifact.binding.encode(broken)
    if any("derives nothing" in warning for warning in net.artifact.warnings):
        with pytest.raises(HgcompileError, match="the grammar has no tree"):
            net.repair(state)
    else:
        # The twin may stop short of a very deep tree, but it never finds too near a one.
        assert len(repaired(net, state) ^ broken) <= distance


@every_form
def test_a_grammatical_state_stays(form):
    [tree] = english_trees(1)
    assert repaired(english(form), state_of(form, tree)) == tree


@every_form
def test_a_missing_subtree_is_filled_with_a_smallest_one(form):
    net = english(form)
    whole = "(S (NP (Det the) (Nom (Adj old) (Nom (N dog)))) (VP (V saw) (NP (Name Kim))))"
    structure = net.read(net.encode(whole)).structure
    partial = frozenset((p, filler) for p, filler in structure if not f"{p:b}".startswith("10"))
    found = repaired(net, state_of(form, partial))
    assert found > partial
    assert len(found - partial) == 3


@every_form
def test_a_missing_top_is_rebuilt(form):
    net = english(form)
    for tree in english_trees(3):
        partial = frozenset(unit for unit in tree if unit[0] > 3)
        assert repaired(net, state_of(form, partial)) == tree


@every_form
def test_the_empty_state_becomes_a_smallest_tree(form):
    net = english(form)
    least = nearest_trees(net.artifact.constraints, frozenset())[0]
    assert len(repaired(net, state_of(form, frozenset()))) == least


@pytest.mark.parametrize("form", ["flat", "distributed", "hrr"])
def test_noise_is_removed(form):
    normal = np.random.default_rng(0).normal
    for tree in english_trees(2):
        state = state_of(form, tree)
        with pytest.warns(RepairWarning, match="the rest is noise"):
            assert repaired(english(form), state + normal(0, 0.2, state.shape)) == tree


@pytest.mark.parametrize("form", ["flat", "distributed", "hrr"])
def test_faint_noise_is_removed_without_a_warning(form):
    [tree] = english_trees(1)
    state = state_of(form, tree - {max(tree)})
    noise = np.random.default_rng(0).normal(0, 2 / math.sqrt(state.size), state.shape)
    assert repaired(english(form), state + noise) == tree


def test_loud_noise_gives_a_tree_and_a_warning():
    net = english("flat")
    noise = np.random.default_rng(0).normal(0, 1e30, net.encode(None, depth=5).shape)
    with pytest.warns(RepairWarning, match="may be far"):
        assert len(repaired(net, noise)) > 7


def test_atis(nltk_data):
    folder, draw = nltk_data / "grammars" / "large_grammars", random.Random(3)
    net = hgcompile.compile(folder / "atis.cfg")
    binding, constraints = net.artifact.binding, net.artifact.constraints
    sentences = [s.text for s in sentences_in(folder / "atis_sentences.txt") if s.parses]
    for sentence in sentences[:4]:
        tree = net.read(net.encode(net.parse(sentence, "settle").best)).structure
        broken = damaged(constraints, tree, draw)
        assert len(repaired(net, binding.encode(broken)) ^ broken) <= 2


def test_the_tree_fits_the_vector():
    net = network("S -> A | B B\nA -> C\nC -> 'a'\nB -> 'b'")
    assert net.decode(net.repair(net.encode(None, depth=3))).leaves() == ["a"]
    assert net.decode(net.repair(net.encode(None, depth=2))).leaves() == ["b", "b"]
    with pytest.raises(HgcompileError, match="no tree that fits in a vector of depth 1"):
        net.repair(net.encode(None, depth=1))


def test_a_tree_deeper_than_the_recursion_limit():
    net = network("S -> 'a' S | 'b'")
    tree = net.read(net.encode("(S a " * 1200 + "(S b)" + ")" * 1200)).structure
    broken = tree - {sorted(tree)[len(tree) // 2]}
    assert repaired(net, net.artifact.binding.encode(broken)) == tree


def test_no_tree_is_made_up_when_the_steps_run_out(monkeypatch):
    monkeypatch.setattr("hgcompile.parsers.settling.repair.STEP_LIMIT", 1)
    [tree] = english_trees(1)
    with pytest.raises(HgcompileError, match="did not settle"):
        english("sparse").repair(state_of("sparse", tree - {min(tree)}))


def chain_with_a_gap(levels, gap, **options):
    """A network, a tree of one long branch, and its state without the depths in `gap`."""
    net = network("S -> 'a' S | 'b'", **options)
    tree = net.artifact.placer.structure(read_tree("(S a " * levels + "(S b)" + ")" * levels))
    kept = frozenset(unit for unit in tree if depth_of(unit[0]) not in gap)
    return net, tree, net.artifact.binding.encode(kept)


def test_a_far_tree_is_not_given_when_the_steps_run_out(monkeypatch):
    net, tree, state = chain_with_a_gap(100, range(40))
    assert repaired(net, state) == tree
    # Enough to find some tree, but not for word of the deep evidence to reach the root.
    monkeypatch.setattr("hgcompile.parsers.settling.repair.STEP_LIMIT", 200)
    with pytest.raises(HgcompileError, match="did not settle on a nearest tree in 200 steps"):
        net.repair(state)
    monkeypatch.setattr("hgcompile.parsers.settling.repair._LEVELS_A_LIMIT", 20)
    assert repaired(net, state) == tree


@pytest.mark.slow
@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_ROUNDS", "nearer in round 1"), ("MAX_GROWTH", "still growing")]
)
def test_a_search_that_is_cut_short_says_so(monkeypatch, limit, cause):
    net, tree, state = chain_with_a_gap(20, range(3, 7), binding="hrr", dim=4096)
    assert repaired(net, state) == tree
    monkeypatch.setattr(f"hgcompile.parsers.settling.repair.{limit}", 1)
    with pytest.warns(RepairWarning, match=cause):
        assert repaired(net, state) != tree


def test_bindings_beneath_a_long_gap_are_not_dropped_silently():
    net, tree, state = chain_with_a_gap(20, range(3, 9), binding="hrr", dim=2048)
    with pytest.warns(RepairWarning, match="beneath a gap"):
        assert repaired(net, state) != tree


def test_an_astronomical_smallest_tree_is_refused():
    doublings = "\n".join(f"A{level} -> A{level + 1} A{level + 1}" for level in range(60))
    with pytest.raises(LimitError, match="tree of A1 that fits has"):
        network(f"{doublings}\nA60 -> 'a'").repair(None)


@pytest.mark.parametrize(
    "state", [np.zeros(7), SparseState({(1, 9999): 1.0}), SparseState({(1, 1): math.nan})]
)
def test_states_that_are_not_this_networks(state):
    with pytest.raises(HgcompileError):
        english("sparse").repair(state)
