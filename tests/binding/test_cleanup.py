"""The clean-up read-out is right, or says that it cannot tell."""

import random
from contextlib import suppress
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GRAMMARS, grammars, trees

import hgcompile
from hgcompile.binding.own_vectors import OwnVectors
from hgcompile.errors import UnreadableStateError
from hgcompile.experiments.capacity import Experiment, Sampler
from hgcompile.grammar.model import Kind
from hgcompile.harmony.mismatch import structure_energy
from hgcompile.reading.sources import sentences_in
from hgcompile.text.tree_text import read_tree, to_brackets
from hgcompile.text.trees import from_nested
from hgcompile.verification.mutants import mutate

PAPER = GRAMMARS / "blouw2015.cfg"
SMALL = read_tree("(S (A a) (B b))")
LARGE = read_tree("(S (A (C c) (S (A a) (B b))) (B b))")


@pytest.fixture(scope="module")
def net():
    return hgcompile.compile(PAPER, binding="hrr", dim=1024)


@pytest.fixture(scope="module")
def atis(nltk_data):
    """The network, and the first parse of every third test sentence."""
    folder = nltk_data / "grammars" / "large_grammars"
    net = hgcompile.compile(folder / "atis.cfg", binding="hrr")
    sentences = islice(sentences_in(folder / "atis_sentences.txt"), 0, None, 3)
    return net, [from_nested(net.parse(one.text).best) for one in sentences if one.parses]


def reader(net):
    constraints = net.artifact.constraints
    return Experiment(constraints, OwnVectors.given(constraints, None)).reads


def noise(dim, length, seed=0):
    vector = np.random.default_rng(seed).normal(size=dim)
    return length * vector / np.linalg.norm(vector)


@pytest.mark.slow
def test_the_paper_s_trees_are_exact_at_128_on_1000_seeds(net):
    reads, structures = reader(net), list(map(net.artifact.placer.structure, (SMALL, LARGE)))
    assert all(reads(structure, 128, seed) for seed in range(1000) for structure in structures)


def test_trees_that_differ_by_lr_against_rl_are_told_apart():
    grammar = hgcompile.Grammar.fromstring("S -> S S | 'a' | 'b'")
    net = hgcompile.compile(grammar, binding="hrr", dim=512)
    pair = [f"(S (S (S a) (S {x})) (S (S {y}) (S a)))" for x, y in ("ab", "ba")]
    first, second = net.encode(pair)
    assert np.linalg.norm(first - second) > 2
    assert [str(tree) for tree in net.decode([first, second])] == pair


def test_the_default_dimension_holds_100_nodes_and_says_so():
    net = hgcompile.compile(GRAMMARS / "arithmetic.cfg", binding="hrr")
    binding = net.artifact.binding
    structure = Sampler(binding.constraints, 100, seed=0).structure(100)
    damaged = structure - {min(structure)}
    assert len(structure) > 90 and binding.read(binding.encode(damaged)).structure == damaged
    assert "D = 4,096 (the default, for 100 nodes)" in binding.describe()[0]


@given(st.data(), st.integers(1, 80))
def test_a_tiny_dimension_never_gives_a_wrong_answer(data, dim):
    grammar = data.draw(grammars())
    tree = from_nested(data.draw(trees(grammar, depth=3)))
    net = hgcompile.compile(
        grammar,
        binding="hrr",
        dim=dim,
        depth=1,
        circulant="summed" if dim % 3 == 0 or dim < 3 else None,
    )
    structure, reading = net.artifact.placer.structure(tree), net.read(net.encode(tree))
    assert reading.structure == structure if reading.complete else "needs D" in reading.advice
    with suppress(UnreadableStateError):
        energy = structure_energy(net.artifact.constraints, structure)
        assert net.energy(tree) == pytest.approx(energy)


def test_the_dimension_that_an_unread_tree_is_said_to_need_reads_it():
    tree = f"(S (A (C c) {to_brackets(LARGE)}) (B b))"
    with pytest.raises(UnreadableStateError, match=r"residual of .* needs D = 1,024"):
        hgcompile.compile(PAPER, binding="hrr", dim=32).energy(tree)
    assert hgcompile.compile(PAPER, binding="hrr", dim=1024).energy(tree) == 0


def test_a_little_noise_adds_its_square(net):
    state = net.encode(LARGE) + noise(1024, 0.4)
    assert from_nested(net.decode(state)) == LARGE
    assert net.energy(state) == pytest.approx(0.16, abs=0.01)


@pytest.mark.parametrize("length", [1, 3, 30, 1e30])
def test_noise_that_could_hide_a_binding_is_reported(net, length):
    state = net.encode(LARGE) + noise(1024, length)
    assert net.read(state).residual == pytest.approx(length, rel=0.1)
    for attempt in (net.energy, net.decode):
        with pytest.raises(UnreadableStateError, match="noisy"):
            attempt(state)


@pytest.mark.parametrize(("small", "large"), [(0, 2), (0, 0.5), (0, -1), (1, 1), (0.5, 0.5)])
def test_scaled_and_mixed_trees_get_no_energy(net, small, large):
    state = small * net.encode(SMALL) + large * net.encode(LARGE)
    assert not net.read(state).complete
    with pytest.raises(UnreadableStateError):
        net.energy(state)


@pytest.mark.parametrize("levels", [1, 2, 3, 4, 30])
def test_a_stray_is_found_down_to_three_levels_and_reported_below(net, levels):
    binding = net.artifact.binding
    structure = net.artifact.placer.structure(SMALL) | {(4 << levels, 2)}
    reading = binding.read(binding.encode(structure))
    assert reading.complete == (reading.structure == structure) == (levels <= 3)
    assert reading.residual == pytest.approx(float(levels > 3), abs=0.01)


def test_fillers_that_share_a_position_are_all_found(net):
    binding, place = net.artifact.binding, net.artifact.placer.structure
    structure = place(SMALL) | place(LARGE)
    assert net.energy(binding.encode(structure)) == structure_energy(binding.constraints, structure)
    with pytest.raises(UnreadableStateError, match="share position"):
        net.decode(binding.encode(structure))


def test_single_precision_is_enough(net):
    assert net.energy(net.encode(LARGE).astype(np.float32)) < 1e-9


def test_depth_is_no_obstacle():
    net = hgcompile.compile(hgcompile.Grammar.fromstring("S -> S | 'a'"), binding="hrr", dim=32768)
    assert net.energy("(S " * 1100 + "a" + ")" * 1100) == 0


@pytest.mark.parametrize("dimensions_a_node", [20, 10])
def test_atis_trees_are_exact(atis, dimensions_a_node):
    net, parses = atis
    for seed, structure in enumerate(map(net.artifact.placer.structure, parses)):
        assert reader(net)(structure, dimensions_a_node * len(structure), seed)


def test_damaged_atis_trees_are_exact_at_40_dimensions_a_node(atis):
    (net, parses), chance = atis, random.Random(0)
    names = net.grammar.names(Kind.CATEGORY), net.grammar.names(Kind.WORD)
    for seed, tree in enumerate(parses):
        structure = net.artifact.placer.structure(mutate(tree, *names, chance))
        assert reader(net)(structure, max(40 * len(structure), 64), seed)


def test_an_atis_tree_of_1000_nodes_is_exact_at_32768(atis):
    structure = Sampler(atis[0].artifact.constraints, 1150, seed=0).structure(1150)
    assert len(structure) >= 1000 and reader(atis[0])(structure, 32768, 0)


@pytest.mark.parametrize(("scale", "length"), [(2, 0), (1, 10), (0, 14), (0, 17)])
def test_a_large_codebook_is_not_fitted_to_noise(atis, scale, length):
    net, parses = atis
    structure = net.artifact.placer.structure(parses[0])
    reading = net.read(scale * net.encode(parses[0]) + noise(4096, length))
    assert not reading.complete and len(reading.structure - structure) < 30


def test_the_atis_artifact_is_small(atis):
    assert len(atis[0].artifact.to_bytes()) < 1_000_000
