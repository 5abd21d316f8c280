import csv
import io
import shutil
import subprocess
import sys

import nltk
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from support import GRAMMARS, grammars, trees

import hgcompile
from hgcompile import HgcompileError
from hgcompile.errors import LimitError
from hgcompile.export.tables import to_latex, to_text, to_tsv


def read_npz(path):
    with np.load(path) as arrays:
        return scipy.sparse.load_npz(path), arrays["bias"], arrays["constant"], arrays["units"]


def read_mat(path):
    stored = scipy.io.loadmat(path, squeeze_me=True)
    return stored["W"], stored["bias"], stored["constant"], stored["units"]


def read_mtx(path):
    bias, constant = (scipy.io.mmread(path.with_suffix(f".{n}.mtx")) for n in ("bias", "constant"))
    units = path.with_suffix(".units.txt").read_text("utf-8").splitlines()
    return scipy.io.mmread(path), bias.toarray().ravel(), constant.toarray().item(), units


@pytest.mark.parametrize("read", [read_npz, read_mat, read_mtx])
@settings(max_examples=20)
@given(grammar=grammars(longest=3), data=st.data())
def test_the_exported_w_gives_the_same_energy(tmp_path, read, grammar, data):
    net, tree = hgcompile.compile(grammar), data.draw(trees(grammar, depth=2))
    path = tmp_path / read.__name__.replace("_", ".")
    net.export(path, depth=5)
    W, bias, constant, units = read(path)
    a = net.encode(tree, depth=5)
    assert constant - bias @ a - a @ (W @ a) == net.energy(tree)
    assert len(units) == len(a)


def test_units_say_what_each_row_stands_for(tmp_path):
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg")
    units = read_npz(*net.export(tmp_path / "net.npz", depth=4))[3]
    active = units[net.encode("(S (A a) (B b))", depth=4) == 1]
    assert list(active) == ["root: S -> A B", "L: A -> 'a'", "R: B -> 'b'", "LL: 'a'", "RL: 'b'"]


@pytest.mark.parametrize("depth", [25, 10**9])
def test_an_export_too_large_is_refused_and_leaves_the_old_file(tmp_path, depth):
    (tmp_path / "net.npz").write_text("earlier")
    with pytest.raises(HgcompileError, match="too large"):
        hgcompile.compile(GRAMMARS / "english.pcfg").export(tmp_path / "net.npz", depth)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_an_interrupted_export_leaves_no_half_written_file(tmp_path, monkeypatch):
    def interrupt(stream, *_, **__):
        stream.write(b"half")
        raise KeyboardInterrupt

    (tmp_path / "net.mat").write_text("earlier")
    monkeypatch.setattr(scipy.io, "savemat", interrupt)
    with pytest.raises(KeyboardInterrupt):
        hgcompile.compile(GRAMMARS / "english.pcfg").export(tmp_path / "net.mat")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.fixture
def awkward():
    labels = ["=1+1", "@x", "-NONE-", "a\tb", "a\nb", "\\input{x}", "$%&#_^~", "[1]", 'é"']
    categories = list(map(nltk.Nonterminal, labels))
    rules = [nltk.Production(c, [c, str(c)]) for c in categories] + [
        nltk.Production(categories[0], [])
    ]
    return hgcompile.compile(nltk.CFG(categories[0], rules)).artifact.constraints


def test_labels_stay_text_in_tsv(awkward):
    rows = list(csv.reader(io.StringIO(to_tsv(awkward)), "excel-tab"))
    assert len(rows) == len(to_tsv(awkward).splitlines()) == to_text(awkward).split("\n").index("")
    assert {len(row) for row in rows} == {5}
    assert not any(row[column].startswith(tuple("=+-@")) for row in rows for column in (1, 3))
    assert rows[2] == ["", "", "root", "\\=1+1", "2"]


def test_labels_stay_text_in_latex(awkward):
    document = to_latex(awkward)
    assert "\\input" not in document
    assert "$%" not in document
    assert "x^{root}" in document


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(awkward, tmp_path):
    (tmp_path / "table.tex").write_text(to_latex(awkward), "utf-8")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "table"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout[-600:]


@pytest.mark.parametrize(("name", "mine"), [("x.mtx", "x.readme.txt"), ("x.onnx", "x.inputs.npz")])
def test_a_users_file_beside_an_export_is_never_replaced(tmp_path, name, mine):
    (tmp_path / mine).write_text("mine")
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg")
    with pytest.raises(HgcompileError, match=f"would replace .*{mine}"):
        net.export(tmp_path / name, trees=["(S (A a))"])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", ["x.mtx", "x.onnx"])
def test_a_second_export_removes_the_first_ones_side_files(tmp_path, name):
    (tmp_path / "x.notes.txt").write_text("mine")
    first = hgcompile.compile(GRAMMARS / "blouw2015.cfg", binding="hrr", dim=256)
    first.export(tmp_path / name, trees=["(S (A a))"])
    written = hgcompile.compile(first.grammar).export(tmp_path / name)
    assert set(tmp_path.iterdir()) == {*written, tmp_path / "x.notes.txt"}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
def test_a_pt2_file_that_does_not_fit_on_the_disk_is_an_error(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "net.pt2").write_text("earlier")
    script = (
        "import resource; from hgcompile.cli import main; import torch;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)); main()"
    )
    command = [sys.executable, "-B", "-c", script, "export", GRAMMARS / "english.pcfg"]
    done = subprocess.run([*command, "-o", tmp_path / "net.pt2"], capture_output=True, text=True)
    assert done.returncode == 2 and "cannot write here" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_the_limit_on_a_mat_variable_counts_names(monkeypatch, tmp_path):
    monkeypatch.setattr("hgcompile.support.limits.MAT_VARIABLE_BYTES", 200_000)
    net = hgcompile.compile(hgcompile.Grammar.fromstring(f"S -> '{'a' * 40_000}'"))
    with pytest.raises(LimitError, match="units is too large"):
        net.export(tmp_path / "w.mat", 1)
