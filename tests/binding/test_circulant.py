"""The linear read-out of HRRs, summed and fitted."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from support import GRAMMARS, grammars

import hgcompile
from hgcompile import Grammar, HgcompileError
from hgcompile.binding.hrr import Circulant, named
from hgcompile.binding.hrr.cancelling import Band
from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.hrr.named import named_vectors
from hgcompile.binding.hrr.pairwise import LinearReadout
from hgcompile.binding.own_vectors import OwnVectors
from hgcompile.binding.protocol import ErrorBar
from hgcompile.binding.usable import usable_constituents
from hgcompile.errors import LimitError
from hgcompile.harmony.mismatch import structure_energy
from hgcompile.text.tree_text import read_tree, to_brackets

PAPER = GRAMMARS / "blouw2015.cfg"
SMALL = read_tree("(S (A a) (B b))")
LARGE = read_tree("(S (A (C c) (S (A a) (B b))) (B b))")
RECURSIVE = Grammar.fromstring("NP -> NP PP | 'n'\nPP -> 'p'")


def convolve(first, second):
    return scipy.linalg.circulant(first) @ second


def position_vector(vectors, position):
    vector = np.eye(1, len(vectors["even: <unknown>"]))[0]
    for depth, step in enumerate(f"{position:b}"[1:], 1):
        vector = convolve(vector, vectors[f"{('left', 'right')[int(step)]}: {depth}"])
    return vector


def bound_vector(vectors, position, name):
    parity = "even" if position.bit_length() % 2 else "odd"
    return convolve(position_vector(vectors, position), vectors[f"{parity}: {name}"])


def every_set(count):
    return (np.arange(2**count)[:, None] >> np.arange(count)) & 1


@pytest.mark.parametrize("dim", [1, 2, 7, 8])
def test_a_circulant_multiplies_as_its_matrix_does(dim):
    chance = np.random.default_rng(dim)
    column, block = chance.normal(size=dim), chance.normal(size=(dim, 3))
    circulant, matrix = Circulant(column), scipy.linalg.circulant(column)
    assert (circulant.toarray() == matrix).all() and circulant.shape == matrix.shape
    for other in (block, block[:, 0]):
        assert circulant @ other == pytest.approx(matrix @ other)
        assert other.T @ circulant == pytest.approx(other.T @ matrix)
    with pytest.raises(HgcompileError, match="cannot multiply"):
        circulant @ np.ones(dim + 1)


def test_a_huge_circulant_is_not_written_out():
    with pytest.raises(LimitError, match="GB"):
        Circulant(np.zeros(100_000)).toarray()


def test_the_exported_column_and_bias_score_all_8192_sets_of_the_paper_s_bindings(tmp_path):
    net = hgcompile.compile(PAPER, binding="hrr", circulant="fitted", dim=512, depth=4)
    net.export(tmp_path / "w.npz")
    file, place = np.load(tmp_path / "w.npz"), net.artifact.placer.structure
    vectors = dict(zip(file["names"], file["vectors"], strict=True))
    bindings = sorted(place(SMALL) | place(LARGE))
    sets = every_set(13)
    states = sets @ [bound_vector(vectors, p, net.fillers[filler]) for p, filler in bindings]
    matrix = scipy.linalg.circulant(file["column"])
    values = file["constant"] - states @ file["bias"] - ((states @ matrix) * states).sum(1)
    structures = [frozenset(bindings[at] for at in np.flatnonzero(row)) for row in sets]
    energies = [structure_energy(net.artifact.constraints, one) for one in structures]
    assert np.abs(values - energies).max() < 1e-9
    assert {structures[at] for at in np.flatnonzero(values < 0.5)} == {place(SMALL), place(LARGE)}
    assert "fitted" in file["note"][0] and "13 bindings" in file["note"][0]


@settings(max_examples=settings.default.max_examples // 3)
@given(grammars(), st.sampled_from([11, 12]))
def test_the_sum_by_category_equals_the_sum_of_every_term(grammar, dim):
    net = hgcompile.compile(grammar, binding="hrr", circulant="summed", dim=dim, depth=2)
    constraints, vectors = net.artifact.constraints, named_vectors(net.artifact.binding.codebook, 2)
    matrix, bias = np.zeros((dim, dim)), np.zeros(dim)
    for filler, (category, *needs) in enumerate(constraints.columns):
        name = net.fillers[filler]
        bias += 2 * (category == constraints.start) * bound_vector(vectors, 1, name)
        charge = 1 + sum(need >= 0 for need in needs)
        bias -= charge * sum(bound_vector(vectors, position, name) for position in range(1, 8))
        for position, side in [(1, 0), (1, 1), (2, 0), (2, 1)]:
            for child in constraints.fillers_of[needs[side]] if needs[side] >= 0 else ():
                below = bound_vector(vectors, 2 * position + side, net.fillers[child])
                above = bound_vector(vectors, position, name)
                matrix += scipy.linalg.circulant(below) @ scipy.linalg.circulant(above).T
    gains = np.fft.rfft((matrix + matrix.T)[:, 0])
    gains[[0] if dim % 2 else [0, -1]] /= 2
    weights = net.weights()
    assert weights.W.column == pytest.approx(np.fft.irfft(gains, dim), abs=1e-9)
    assert weights.bias == pytest.approx(bias, abs=1e-9)


@pytest.mark.parametrize(
    ("grammar", "tree"),
    [
        (PAPER, LARGE),
        (RECURSIVE, read_tree("(NP (NP (NP n) (PP p)) (PP p))")),
        (PAPER, read_tree("(S (B b) (A a))")),
    ],
)
def test_the_sum_is_unbiased_and_has_its_stated_spread(grammar, tree):
    compiled = hgcompile.compile(grammar).artifact
    constraints, structure = compiled.constraints, compiled.placer.structure(tree)
    errors, stated = [], []
    for seed in range(200):
        codebook = Codebook(
            Band(constraints, 4096, seed, False), OwnVectors.given(constraints, None)
        )
        readout = LinearReadout.build(codebook, 4, fit=False)
        value = readout.weights.energy(codebook.to_vectors(codebook.code(structure)))
        errors.append(value - structure_energy(constraints, structure))
        stated.append(readout.error_bar(structure, value).spread)
    # A lost pair would move the mean by 2.
    assert abs(np.mean(errors)) < 3 * np.std(errors) / np.sqrt(len(errors)) < 1
    assert np.array(stated) == pytest.approx(np.std(errors), rel=0.25)


@settings(max_examples=settings.default.max_examples // 3)
@given(grammars(), st.integers(0, 1), st.randoms())
def test_a_fit_is_found_and_exact_whenever_d_allows_one(grammar, extra, chance):
    constraints = hgcompile.compile(grammar).artifact.constraints
    usable = usable_constituents(constraints, 2)
    dim = len(usable) * (len(usable) - 1) + 9 + extra
    binding = hgcompile.compile(
        grammar, binding="hrr", circulant="fitted", dim=dim, depth=2
    ).artifact.binding
    assert ("one fitted" in binding.weights(2).note) == bool(usable)
    for _ in range(10):
        structure = frozenset(one for one in usable if chance.random() < 0.5)
        value = binding.weights(2).energy(binding.flatten(structure, 2))
        assert value == pytest.approx(structure_energy(constraints, structure), abs=1e-7)


def test_a_summed_circulant_names_a_dimension_that_fits():
    net = hgcompile.compile(PAPER, binding="hrr", circulant="fitted", dim=100)
    assert "summed" in net.weights().note and "D = 256 would make it exact" in net.weights().note
    assert (
        "one fitted"
        in hgcompile.compile(PAPER, binding="hrr", circulant="fitted", dim=256).weights().note
    )


def test_other_depths_get_their_own_circulant():
    net = hgcompile.compile(PAPER, binding="hrr", circulant="fitted", dim=1024)
    deep = read_tree(f"(S (A (C c) {to_brackets(LARGE)}) (B b))")
    assert abs(net.weights(6).energy(net.encode(deep, depth=6))) < 1e-8
    assert (
        "--depth 6" in net.artifact.binding.error_bar(net.artifact.placer.structure(deep), 0).caveat
    )


@pytest.mark.parametrize(
    ("bar", "value", "verdict"),
    [
        (ErrorBar(), 1e-9, True),
        (ErrorBar(), 2, False),
        (ErrorBar(9), 0, None),
        (ErrorBar(9), -100, None),
        (ErrorBar(9), 100, False),
        (ErrorBar(0.05), 0.1, True),
        (ErrorBar(0.15), 0.5, None),
        (ErrorBar(0.01, "too deep"), 5, None),
    ],
)
def test_a_verdict_needs_a_wide_margin(bar, value, verdict):
    assert bar.verdict(value) is verdict


def test_a_large_codebook_is_exported_as_phases(monkeypatch):
    own = {"a": np.arange(9.0)}
    binding = hgcompile.compile(
        PAPER, binding="hrr", circulant="fitted", dim=63, vectors=own
    ).artifact.binding
    vectors = binding.vectors(4)["vectors"]
    monkeypatch.setattr(named, "MAX_EXPORTED_NUMBERS", 10)
    arrays = binding.vectors(4)
    rebuilt = np.fft.irfft(np.exp(2j * np.pi * arrays["phases"] / 256), 63)
    rebuilt[arrays["own_rows"]] = arrays["own_vectors"]
    assert "vectors" not in arrays and rebuilt == pytest.approx(vectors)
    monkeypatch.setattr(named, "MAX_EXPORTED_PHASES", 10)
    with pytest.raises(LimitError, match="GB"):
        binding.vectors(4)


@pytest.mark.slow
def test_a_fit_has_the_same_bytes_on_any_number_of_threads():
    path = GRAMMARS / "english.pcfg"
    code = (
        "import hgcompile, sys;"
        "print(hgcompile.compile(sys.argv[1], binding='hrr', circulant='fitted').artifact.sha256)"
    )
    threads = "2" if os.environ.get("OMP_NUM_THREADS") == "1" else "1"
    environment = os.environ | {"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads}
    digest = subprocess.check_output([sys.executable, "-c", code, path], env=environment, text=True)
    data = hgcompile.compile(path, binding="hrr", circulant="fitted").artifact.to_bytes()
    assert digest.strip() == hashlib.sha256(data).hexdigest()
