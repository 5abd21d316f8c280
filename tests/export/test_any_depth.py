"""What someone who has only the default export can do, by the code in its own readme."""

import random
import re
import shutil
import subprocess
from itertools import islice

import nltk
import numpy as np
import onnxruntime
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from support import GRAMMARS, grammars, licensed, opened, trees

import hgcompile
from hgcompile.errors import WeightsWarning
from hgcompile.grammar.model import Kind
from hgcompile.reading.sources import sentences_in
from hgcompile.text.trees import from_nested, to_nltk
from hgcompile.verification.mutants import mutate


def scores(path, close_looks):
    """Each tree's energy by the three factors, and by the one matrix or its five factors."""
    file, code = opened(path)
    nodes = [file[name] for name in ("filler", "left", "right")]
    counts = np.array([code["tree_energy"](file, *nodes, root) for root in file["root"]])
    if "states" not in file:
        states = (code["tree_state"](file, *nodes, root) for root in file["root"])
        return counts, np.array([code["state_energy"](file, state) for state in states])
    for root, state in islice(zip(file["root"], file["states"], strict=True), close_looks):
        assert np.abs(code["tree_state"](file, *nodes, root) - state).max() < 1e-9
    return counts, np.array([code["state_energy"](file, state) for state in file["states"]])


@pytest.mark.parametrize(
    "options", [{}, {"binding": "hrr", "dim": 256}, {"binding": "hrr", "dim": 301}]
)
@settings(max_examples=settings.default.max_examples // 2)
@given(grammar=grammars(), data=st.data())
def test_random_grammars(tmp_path, options, grammar, data):
    given = data.draw(st.lists(trees(grammar), min_size=1, max_size=4))
    form, seed = data.draw(st.sampled_from(["flexible", "strict"])), data.draw(st.integers(0, 99))
    net = hgcompile.compile(grammar, normal_form=form, seed=seed, **options)
    counts, energies = scores(*net.export(tmp_path / "net.npz", trees=given), close_looks=2)
    for tree, count, energy in zip(given, counts, energies, strict=True):
        assert (
            abs(energy) < 1e-9 and count == 0
            if licensed(grammar, tree)
            else min(count, energy) > 0.5
        )


def mutants_of(net, originals):
    chance, names = (
        random.Random(0),
        [net.grammar.names(kind) for kind in (Kind.CATEGORY, Kind.WORD)],
    )
    return [to_nltk(mutate(from_nested(tree), *names, chance)) for tree in originals]


@pytest.mark.parametrize("name", ["atis", "commandtalk", "treebank"])
def test_real_grammars(request, nltk_data, tmp_path, name):
    if name == "treebank":
        grammar = request.getfixturevalue("treebank_pcfg")
        whole = [t for t in request.getfixturevalue("treebank_trees") if t.label() == "S"][::8]
        exact = hgcompile.compile(grammar)
    else:
        path = nltk_data / f"grammars/large_grammars/{name}.cfg"
        grammar, exact = nltk.CFG.fromstring(path.read_text("latin-1")), hgcompile.compile(path)
        lines = sentences_in(path.with_name(f"{name}_sentences.txt"))
        whole = [exact.parse(line.text).best for line in lines if line.parses]
    given = whole + mutants_of(exact, whole)
    rules = {(rule.lhs(), rule.rhs()) for rule in grammar.productions()}
    right = np.array(
        [
            t.label() == str(grammar.start())
            and all((r.lhs(), r.rhs()) in rules for r in t.productions())
            for t in given
        ]
    )
    assert right[: len(whole)].all() and (~right).sum() > 50
    expected = exact.energy(given)
    for net in (exact, hgcompile.compile(exact.grammar, binding="hrr")):
        counts, energies = scores(*net.export(tmp_path / "net.npz", trees=given), close_looks=3)
        assert (counts == expected).all()
        assert np.abs(energies[right]).max() < 1e-9 and energies[~right].min() > 0.5
        # A folded state of a large grammar has millions of numbers.
        some = slice(None, None, 1 if net.options.binding == "hrr" else len(given) // 4)
        for kind, chosen, wanted in (("flat", some, energies), ("tree", slice(None), counts)):
            model, inputs = net.export(tmp_path / "net.onnx", kind=kind, trees=given[chosen])
            arrays, wanted = dict(np.load(inputs)), pytest.approx(wanted[chosen], abs=1e-9)
            assert onnxruntime.InferenceSession(model).run(None, arrays)[0] == wanted
            pytest.importorskip("torch")
            assert net.to_torch(kind=kind)(*arrays.values()).numpy() == wanted
    for tree in given[::10]:
        assert exact.read(exact.encode(tree, flat=True)).structure == exact.read(tree).structure


@pytest.mark.parametrize("dim", [256, 4096])
@pytest.mark.parametrize(
    "tree", ["(S (A a) (B a))", "(S (B b) (A a))", "(B (S b b) (A (C a) c) c)"]
)
def test_the_stated_spread_is_the_measured_one(dim, tree):
    exact = hgcompile.compile(GRAMMARS / "blouw2015.cfg")
    nets = (hgcompile.compile(exact.grammar, binding="hrr", dim=dim, seed=s) for s in range(200))
    values, stated = [], []
    for net in nets:
        values.append(net.energy(tree, "linear"))
        stated.append(net.artifact.binding.error_bar(None, values[-1]).spread)
    assert np.mean(values) == pytest.approx(exact.energy(tree), abs=0.25 * np.std(values))
    assert np.mean(stated) == pytest.approx(np.std(values), rel=0.25)


def test_swapping_the_subtrees_at_lr_and_rl_is_seen():
    net = hgcompile.compile(
        hgcompile.Grammar.fromstring("S -> X Y\nX -> A B\nY -> C A\nA -> 'a'\nB -> 'b'\nC -> 'c'"),
        binding="hrr",
    )
    assert net.energy("(S (X (A a) (C c)) (Y (B b) (A a)))", "linear") > 3


@pytest.mark.slow
def test_own_vectors_survive_as_phases(tmp_path, monkeypatch):
    monkeypatch.setattr("hgcompile.binding.hrr.named.MAX_EXPORTED_NUMBERS", 0)
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg", binding="hrr", vectors={"a": [1, 2, 3]})
    (path,) = net.export(tmp_path / "net.npz", trees=["(S (A a) (B b))"])
    assert scores(path, close_looks=1)[1] == pytest.approx([0], abs=1e-9)
    assert net.verify(export=path).ok


def test_a_large_w_is_left_out_unless_a_depth_is_given(run, monkeypatch):
    monkeypatch.setattr("hgcompile.export.formats.MAX_ENTRIES_UNASKED", 1000)
    english = GRAMMARS / "english.pcfg"
    assert "as its five factors" in run("export", english, "-o", "w.npz").stdout
    assert "bias" not in np.load("w.npz")
    with pytest.warns(WeightsWarning, match="left out"):
        hgcompile.compile(english, depth=4).export("w.mtx")
    assert run("verify", english, "--export", "w.mtx").exit_code == 0
    result = run("export", english, "-o", "w.npz", "--depth", "6")
    assert re.search(r"holds \d+ of \d+ generated trees \(\d+%\)", result.stdout)
    assert "bias" in np.load("w.npz")


NAMES = "S -> Ж 'é😀'\nЖ -> '猫'"


def test_names_in_any_script_survive_in_scipy(tmp_path):
    net = hgcompile.compile(hgcompile.Grammar.fromstring(NAMES))
    stored = scipy.io.loadmat(*net.export(tmp_path / "net.mat"), squeeze_me=True)
    assert list(stored["filler_names"]) == net.fillers


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="Octave is not installed")
def test_names_in_any_script_survive_in_octave(tmp_path):
    net = hgcompile.compile(hgcompile.Grammar.fromstring(NAMES))
    net.export(tmp_path / "net.mat")
    command = ["octave-cli", "--eval", r"load net.mat; printf('%s\n', filler_names{:})"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.stdout.splitlines() == net.fillers
