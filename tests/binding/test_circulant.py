"""The summed circulant, and the fitted ones that stored artifacts hold."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from support import GRAMMARS, STORED_FIT, grammars, stored_parts, write_parts

import hgcompile
from hgcompile import Grammar, HgcompileError
from hgcompile.binding import create
from hgcompile.binding.hrr import Circulant, named
from hgcompile.binding.protocol import ErrorBar, Options
from hgcompile.errors import LimitError, WeightsWarning
from hgcompile.harmony.mismatch import structure_energy
from hgcompile.support import limits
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
    assert (circulant.tocsr() == matrix).all()
    for other in (block, block[:, 0]):
        assert circulant @ other == pytest.approx(matrix @ other)
        assert other.T @ circulant == pytest.approx(other.T @ matrix)
    with pytest.raises(HgcompileError, match="cannot multiply"):
        circulant @ np.ones(dim + 1)


def test_a_huge_circulant_is_not_written_out():
    with pytest.raises(LimitError, match="GB"):
        Circulant(np.zeros(100_000)).toarray()


def test_the_exported_column_and_bias_score_all_8192_sets_of_the_paper_s_bindings(tmp_path):
    net = hgcompile.load(STORED_FIT)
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
    constraints, vectors = net.artifact.constraints, net.artifact.binding.flat().tables().by_name()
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
        readout = create(
            constraints, Options("hrr", dim=4096, seed=seed, circulant="summed")
        ).flat()
        value = readout.weights().energy(readout.vector(structure))
        errors.append(value - structure_energy(constraints, structure))
        stated.append(readout.error_bar(structure, value).spread)
    # A lost pair would move the mean by 2.
    assert abs(np.mean(errors)) < 3 * np.std(errors) / np.sqrt(len(errors)) < 1
    assert np.array(stated) == pytest.approx(np.std(errors), rel=0.25)


def test_other_depths_get_their_own_sum():
    net, deeper = (
        hgcompile.compile(PAPER, binding="hrr", circulant="summed", dim=64, depth=depth)
        for depth in (4, 6)
    )
    assert (net.weights(6).W.column == deeper.weights().W.column).all()
    assert (net.weights().W.column != deeper.weights().W.column).any()
    deep = net.artifact.placer.structure(read_tree(f"(S (A (C c) {to_brackets(LARGE)}) (B b))"))
    assert "depth=6" in net.artifact.binding.error_bar(deep, 0).caveat


def test_a_stored_fit_has_the_vectors_of_the_sum_and_saves_as_it_was(tmp_path):
    net = hgcompile.load(STORED_FIT)
    summed = hgcompile.compile(PAPER, binding="hrr", circulant="summed", dim=512)
    assert (summed.encode(LARGE) == net.encode(LARGE)).all()
    assert net.energy(summed.encode(LARGE), "linear") == pytest.approx(0, abs=1e-9)
    assert net.save(tmp_path).read_bytes() == STORED_FIT.read_bytes()


@pytest.mark.parametrize(("depth", "kind"), [(0, "summed"), (2, "fitted"), (6, "summed")])
def test_a_stored_fit_serves_the_depths_that_it_holds(few_cases, tmp_path, depth, kind):
    net = hgcompile.load(STORED_FIT)
    with pytest.warns(WeightsWarning, match=f"one {kind} circulant.* depth {depth}"):
        column = net.weights(depth).W.column
    assert (column == stored_parts(STORED_FIT)[1]["column"]).all() == (kind == "fitted")
    (path,) = net.export(tmp_path / "w.npz", depth)
    assert net.verify(samples=2, export=path).ok


def test_an_earlier_export_that_was_fitted_to_another_depth_is_held_to_its_equations(
    few_cases, tmp_path
):
    metadata, tensors = stored_parts(STORED_FIT)
    # At depth 5 this grammar has no more usable constituents, so the column is a fit for that too.
    metadata["options"]["depth"] = 5
    write_parts(tmp_path / "deeper.safetensors", metadata, tensors)
    (path,) = hgcompile.load(tmp_path / "deeper.safetensors").export(tmp_path / "w.npz")
    file, net = dict(np.load(path)) | {"version": ["0.2.0"]}, hgcompile.load(STORED_FIT)
    np.savez(path, **file)
    assert net.verify(samples=2, export=path).ok
    other = hgcompile.compile(PAPER).verify(samples=2, export=path)["weights"]
    assert "does not have the size" in other.counterexamples[0]
    np.savez(path, **file | {"bias": file["bias"] + 1e-4})
    assert net.verify(samples=2, export=path).verdict == "failed"


def test_an_artifact_whose_fit_fell_back_on_the_sum_opens_whole(few_cases, tmp_path):
    summed = hgcompile.compile(PAPER, binding="hrr", circulant="summed", dim=512)
    metadata, tensors = stored_parts(path := summed.save(tmp_path))
    metadata["options"]["circulant"] = "fitted"
    write_parts(path, metadata, tensors)
    net = hgcompile.load(path)
    assert net.weights().note == summed.weights().note and net.verify(samples=2).ok
    assert stored_parts(net.save(tmp_path / "again"))[0]["options"]["circulant"] == "fitted"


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
    circulant = hgcompile.compile(
        PAPER, binding="hrr", circulant="summed", dim=63, vectors=own
    ).artifact.binding.flat()
    vectors = circulant.vector_arrays()["vectors"]
    monkeypatch.setattr(named, "MAX_EXPORTED_NUMBERS", 10)
    arrays = circulant.vector_arrays()
    rebuilt = np.fft.irfft(np.exp(2j * np.pi * arrays["phases"] / 256), 63)
    rebuilt[arrays["own_rows"]] = arrays["own_vectors"]
    assert "vectors" not in arrays and rebuilt == pytest.approx(vectors)
    monkeypatch.setattr(limits, "EXPORTED_PHASES", 10)
    with pytest.raises(LimitError, match="GB"):
        circulant.vector_arrays()
