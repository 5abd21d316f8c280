"""A batch of trees gives what each of them gives alone."""

import random
import sys

import nltk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles.plain_placement import plain_structure
from support import GRAMMARS, grammars, trees

import hgcompile
from hgcompile.binding.hrr import cleanup, summing
from hgcompile.errors import LimitError
from hgcompile.grammar.model import Kind
from hgcompile.grammar.sampling import covering_trees
from hgcompile.harmony.identities import Identities
from hgcompile.verification.mutants import mutate

ENGLISH = GRAMMARS / "english.pcfg"
SOFT = {"strengths": {"V": 2.5, "S -> VP NP": 0.5}}
NETWORKS = {
    "plain": lambda **options: hgcompile.compile(ENGLISH, **options),
    "soft": lambda **options: hgcompile.compile(ENGLISH, **SOFT, **options),
    "ebnf": lambda **options: hgcompile.compile(
        hgcompile.Grammar.fromstring("S -> A B+ 'c'?\nA -> 'a' | \nB -> 'b' ('x' | S)*"), **options
    ),
    "features": lambda **options: hgcompile.compile(GRAMMARS / "agreement.fcfg", **options),
    "induced": lambda **options: hgcompile.compile(
        hgcompile.induce(GRAMMARS / "little_treebank.mrg"), **options
    ),
}


def some_trees(net, mutants=20):
    grammar, chance = net.artifact.grammar, random.Random(0)
    found = list(covering_trees(grammar, 0))[:10]
    names = [*grammar.looks(Kind.CATEGORY), "Z"], [*grammar.looks(Kind.WORD), "z"]
    return found + [mutate(chance.choice(found), *names, chance) for _ in range(mutants)]


@given(grammars(), st.data())
def test_a_batch_is_placed_as_the_plain_twin_places_each_tree(grammar, data):
    artifact = hgcompile.compile(grammar).artifact
    batch = data.draw(st.lists(trees(grammar), min_size=1, max_size=5))
    expected = [plain_structure(artifact, tree) for tree in batch]
    assert artifact.placer.place(batch).structures == expected


@pytest.mark.parametrize("form", ["flexible", "strict"])
@pytest.mark.parametrize("kind", NETWORKS)
def test_a_batch_gives_what_its_trees_give_alone(kind, form, monkeypatch):
    monkeypatch.setattr("hgcompile.harmony.placement._TREES_A_BATCH", 7)
    net = NETWORKS[kind](normal_form=form)
    batch = [*some_trees(net), None]
    states = net.encode(batch)
    assert states == list(map(net.encode, batch))
    assert net.cost(batch) == list(map(net.cost, batch))
    energies = [net.energy(state, "linear") for state in states]
    assert net.energy(batch[:-1]) == pytest.approx(energies[:-1])
    mixed = [pair[number % 2] for number, pair in enumerate(zip(batch, states, strict=True))]
    assert net.energy(mixed) == pytest.approx(energies)
    assert [score.energy for score in net.score(mixed)] == pytest.approx(energies)


@pytest.mark.parametrize("kind", ["soft", "features", "induced"])
def test_exact_matches_give_what_the_whole_search_gives(kind, monkeypatch):
    batch = some_trees(net := NETWORKS[kind]())
    states = net.encode(batch)
    monkeypatch.setattr(Identities, "_exactly", lambda *_: None)
    assert NETWORKS[kind]().encode(batch) == states


def test_an_nltk_tree_that_was_changed_is_placed_again():
    net = NETWORKS["plain"]()
    tree = net.parse("she slept").best
    assert net.energy(tree) == 0
    tree[0].set_label(nltk.Nonterminal("NP"))
    assert net.energy(tree) == 0
    del tree[1]
    assert net.energy(tree) == 1


def test_a_tree_that_holds_itself_is_refused():
    tree = nltk.Tree("S", [])
    tree.extend([tree, tree])
    with pytest.raises(LimitError, match="deeper than the limit"):
        NETWORKS["plain"]().energy(tree)


@pytest.mark.parametrize("options", [SOFT, {"circulant": "summed"}], ids=["cancelling", "summed"])
def test_the_kernel_and_numpy_give_an_hrr_the_same_digits(options, monkeypatch):
    net = hgcompile.compile(ENGLISH, binding="hrr", dim=512, **options)
    batch = some_trees(net)
    monkeypatch.setattr(summing, "is_numba_loaded", lambda: False)
    alone = list(map(net.encode, batch))
    monkeypatch.setattr(summing, "_WORTH_A_KERNEL", 0)
    monkeypatch.setattr(summing, "_BYTES_A_CHUNK", 10_000)
    assert np.array_equal(net.encode(batch), alone)
    assert "numba" in sys.modules


def test_clean_up_keeps_a_guess_only_if_it_is_the_whole_vector(monkeypatch):
    net = hgcompile.compile(ENGLISH, binding="hrr")
    codebook, states = net.artifact.binding.codebook, net.encode(some_trees(net))
    states[0] += 0.001 * np.random.default_rng(0).normal(size=states.shape[1])
    searched, search = [], cleanup.clean_up
    monkeypatch.setattr(cleanup, "clean_up", lambda *given: searched.append(1) or search(*given))
    for state, found in zip(states, cleanup.clean_up_all(codebook, states), strict=True):
        due = search(codebook, state)
        assert found.reading.structure == due.reading.structure
        assert found.unexplained == pytest.approx(due.unexplained, abs=1e-9)
    assert len(searched) == np.count_nonzero(net.energy(states))
