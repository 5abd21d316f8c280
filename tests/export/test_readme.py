"""The code in every kind of export's readme runs, and gives what hgcompile gives."""

import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GRAMMARS, grammars, opened, trees

import hgcompile
from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import from_nested

TEXT = "S -> A B | A 'x' B '(' B\nA -> 'a' | A B\nB -> 'b'"
TREES = ["(S (A a) (B b))", r"(S (A a) x (B b) \( (B b))", "(S (B b) (A))", "(A x (B b) b)"]
NETWORKS = {
    "folded": {},
    "strengths": {"strengths": {"A": 2.5}, "dim": 64},
    "distributed": {"basis": "distributed", "vectors": {"a": [1, 2], "b": [1, 0]}, "dim": 64},
    "explicit": {"depth": 6},
    "explicit, distributed": {"depth": 6, "basis": "distributed"},
    "hrr": {"binding": "hrr", "dim": 256, "vectors": {"a": [1, 2]}},
    "summed": {"binding": "hrr", "dim": 256, "circulant": "summed", "depth": 6},
}


def compiled(text=TEXT, **options):
    return hgcompile.compile(hgcompile.Grammar.fromstring(text), **options)


@pytest.mark.parametrize("end", ["npz", "mat", "mtx", "onnx", "pt2"])
@pytest.mark.parametrize("name", NETWORKS)
def test_text_goes_to_a_state_and_an_energy(tmp_path, name, end):
    if end == "pt2":
        pytest.importorskip("torch")
    net = compiled(**NETWORKS[name])
    path = net.export(tmp_path / f"net.{end}", trees=TREES)[0]
    file, code = opened(path)
    for tree in TREES:
        nodes, state = code["tree_nodes"](file, tree), net.encode(tree, flat=True)
        assert code["tree_energy"](file, *nodes) == pytest.approx(net.energy(tree))
        assert code["tree_state"](file, *nodes) == pytest.approx(state, abs=1e-9)
        expected = pytest.approx(net.weights().energy(state), abs=1e-8)
        if "model" in file:
            assert code["model_energy"](file, *nodes) == expected
        if "state_energy" in code:
            assert code["state_energy"](file, state) == expected
    assert "model" in file or "state_energy" in code
    assert list(file["trees"]) == TREES


@pytest.mark.parametrize("name", ["folded", "distributed"])
def test_without_w_the_five_factors_score_a_state(tmp_path, monkeypatch, name):
    monkeypatch.setattr("hgcompile.export.formats.MAX_ENTRIES_UNASKED", 1000)
    net = compiled(**NETWORKS[name])
    file, code = opened(*net.export(tmp_path / "net.npz"))
    state = code["tree_state"](file, *code["tree_nodes"](file, TREES[2]))
    assert "bias" not in file
    assert code["state_energy"](file, state) == pytest.approx(net.weights().energy(state))


@pytest.mark.parametrize("end", ["onnx", "pt2"])
@pytest.mark.parametrize("soft", [False, True])
def test_a_model_of_trees_takes_the_readmes_nodes(tmp_path, end, soft):
    if end == "pt2":
        pytest.importorskip("torch")
    net = compiled()
    file, code = opened(*net.export(tmp_path / f"net.{end}", kind="tree", soft=soft))
    energies = [code["model_energy"](file, *code["tree_nodes"](file, tree)) for tree in TREES]
    assert energies == net.energy(TREES).tolist()


@given(grammar=grammars(), data=st.data())
def test_the_readme_places_any_tree_as_hgcompile_does(tmp_path, grammar, data):
    net, tree = hgcompile.compile(grammar, dim=16), data.draw(trees(grammar))
    file, code = opened(*net.export(tmp_path / "net.npz"))
    known = {*(name for name in file["category_names"])}
    names = {*(node.label() for node in tree.subtrees()), *map(repr, tree.leaves())}
    text = to_brackets(from_nested(tree))
    if names <= known:
        assert code["tree_energy"](file, *code["tree_nodes"](file, text)) == net.energy(tree)
    else:
        with pytest.raises(ValueError, match="--trees"):
            code["tree_nodes"](file, text)


@pytest.mark.parametrize(
    ("text", "options", "own", "other"),
    [
        ("S -> A B+\nA -> 'a' 'b'\nB -> 'b'", {}, None, "(S (A a b) (B b) (B b) (B b))"),
        ("S -> A | 'b'\nA -> 'a'", {"normal_form": "strict"}, "(S b)", "(S (A a))"),
        ("S -> A[N=1]\nA[N=1] -> 'a'\nA[N=2] -> 'b'", {}, None, "(S (A a))"),
    ],
)
def test_a_tree_that_needs_hgcompile_is_refused_and_never_misjudged(
    tmp_path, text, options, own, other
):
    net = compiled(text, **options)
    file, code = opened(*net.export(tmp_path / "net.npz"))
    assert net.energy(other) == 0
    with pytest.raises(ValueError, match="--trees"):
        code["tree_nodes"](file, other)
    assert own is None or code["tree_energy"](file, *code["tree_nodes"](file, own)) == 0


def test_the_readme_warns_of_vectors_that_are_no_tree(tmp_path):
    net = compiled(binding="hrr", dim=256)
    file, code = opened(*net.export(tmp_path / "net.npz"))
    no_tree = np.fft.irfft(code["spectrum"](file, "category_", file["start"][0]))
    assert code["state_energy"](file, no_tree) == pytest.approx(0, abs=1e-9)
    assert "no tree can score 0" in str(file["readme"])


@pytest.mark.slow
@pytest.mark.parametrize("temperature", [None, 0])
def test_a_parsers_readme_runs(tmp_path, temperature):
    pytest.importorskip("torch")
    net = compiled("S -> A B\nA -> 'a'\nB -> 'b'")
    file, code = opened(
        *net.export(tmp_path / "net.pt2", kind="parser", words=3, temperature=temperature)
    )
    assert code["phrases"](file, ["a", "b"]) == [("A", 0, 1, 1), ("S", 0, 2, 1), ("B", 1, 2, 1)]
    assert code["phrases"](file, ["b", "a"]) == []
    if temperature == 0:
        assert code["best_tree"](file, ["a", "b"]) == ["S", ["A", "a"], ["B", "b"]]
        assert code["best_tree"](file, ["a"]) is None


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r_reads_every_matrix_market_file(tmp_path):
    net = hgcompile.compile(GRAMMARS / "english.pcfg")
    net.export(tmp_path / "w.mtx", trees=["(S (NP (Pro she)) (VP (V)))"])
    hgcompile.compile(net.grammar, binding="hrr", dim=256).export(tmp_path / "h.mtx")
    script = """library(Matrix); for (f in list.files(pattern = "mtx$")) readMM(f)
    a <- as.vector(readMM("w.states.mtx")); b <- as.vector(readMM("w.bias.mtx"))
    cat(round(1 - sum(a * b) - sum(a * (readMM("w.mtx") %*% a)), 6))"""
    done = subprocess.run(["Rscript", "-e", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "1", done.stderr
