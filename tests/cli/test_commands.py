import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import nltk
import numpy as np
import pytest
from support import GRAMMARS, ROOT

import hgcompile

ENGLISH, PAPER = GRAMMARS / "english.pcfg", GRAMMARS / "blouw2015.cfg"
FOLDER = Path("out/blouw2015.cfg-tpr")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_compile_writes_an_artifact_and_its_reports(run):
    result = run("compile", PAPER)
    files = contents(FOLDER)
    report = json.loads(files["report.json"])
    assert result.exit_code == 0
    assert re.search(r"^start +S$", result.stdout, re.MULTILINE)
    assert all(str(FOLDER / name) in result.stdout for name in files)
    assert report["sha256"] == hashlib.sha256(files["network.safetensors"]).hexdigest()
    assert report["sha256"].encode() in files["report.html"]


def test_the_committed_example_is_current(run):
    def comparable(folder):
        # A picture's bytes depend on the zlib that packed it.
        return {n: re.sub(rb'base64,[^"]*', b"", data) for n, data in contents(folder).items()}

    run("compile", PAPER)
    assert comparable(FOLDER) == comparable(ROOT / FOLDER), "run: make example"


def test_no_verify_removes_a_stale_report(run):
    run("compile", PAPER, "-o", "net")
    run("compile", ENGLISH, "-o", "net", "--no-verify")
    assert list(contents(Path("net"))) == ["network.safetensors"]


def test_a_bad_grammar_gets_its_place_and_leaves_earlier_output_whole(run):
    run("compile", PAPER, "-o", "net")
    before = contents(Path("net"))
    Path("bad.cfg").write_text("S -> Det\nDet -> 'a' | 'the\n")
    result = run("compile", "bad.cfg", "-o", "net")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("bad.cfg:2:14: ")
    assert contents(Path("net")) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["compile", "absent.cfg"], "absent.cfg"),
        (["compile", PAPER, "--no-verify", "-o", "file"], "cannot write"),
        (["compile", PAPER, "--depth", "-1"], "depth"),
        (["compile", PAPER, "--start", "Z"], "Z"),
        (["verify", "."], "network.safetensors"),
        (["verify", "file.safetensors"], "not an hgcompile artifact"),
        (["verify", PAPER, "--sentences", "absent.txt"], "absent.txt"),
        (["verify", PAPER, "--trees", "file"], "file:1:1"),
        (["verify", "-", "--sentences", "-"], "only one"),
        (["export", PAPER, "-o", "net.csv"], ".npz"),
        (["export", PAPER, "-o", "net.npz", "--depth", "30"], "GB"),
        (["energy", PAPER], "TREE"),
        (["energy", PAPER, "(S (A a)"], "1:1: this bracket is never closed"),
        (["energy", ROOT / FOLDER, "(A a)", "--start", "A"], "compiled already"),
    ],
)
def test_unusable_input_exits_2_with_the_cause(run, arguments, cause):
    Path("file").write_text("text")
    Path("file.safetensors").write_text("text")
    result = run(*arguments)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_energy_exits_1_for_one_ungrammatical_tree(run):
    good = run("energy", ENGLISH, '["S", ["NP", ["Pro", "she"]], ["VP", ["V", "slept"]]]', "--json")
    bad = run("energy", ENGLISH, "(S (NP (Pro she)))", "--json")
    assert (good.exit_code, bad.exit_code) == (0, 1)
    assert json.loads(good.stdout)["cost"] == pytest.approx(7.3024, abs=1e-4)
    assert json.loads(bad.stdout)["cost"] is None
    assert "missing VP" in json.loads(bad.stdout)["violations"][0]["message"]


def test_a_batch_goes_on_after_a_bad_line(run):
    assert run("energy", PAPER, "--trees", "-", stdin="(S (A a))\n").exit_code == 0
    result = run("energy", PAPER, "--trees", "-", "--json", stdin="(S (A a)\n(S (A a) (B b))\n")
    first, second = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 2
    assert (first, second["energy"]) == ({"line": 1, "error": "this bracket is never closed"}, 0)


def test_verify_writes_its_report_beside_the_artifact(run):
    run("compile", PAPER, "--no-verify")
    result = run("verify", FOLDER, "--sentences", "-", stdin="1 : a b\nFalse : b a\na z\n")
    assert result.exit_code == 0
    assert "line 3: no parse, since the grammar lacks 'z'" in result.stdout
    assert json.loads((FOLDER / "report.json").read_text())["sentences"]["count"] == 3


def test_a_file_with_no_tree_is_unusable_unless_others_have_some(run):
    Path("none.mrg").write_text("# a note\n")
    for command in (["energy", PAPER, "--trees"], ["parse", PAPER, "--gold"], ["induce"]):
        done = run(*command, "none.mrg")
        assert done.exit_code == 2 and "none.mrg holds no tree" in done.stderr
    done = run("induce", "none.mrg", "-", stdin="(S a)")
    assert done.exit_code == 0 and "warning: none.mrg holds no tree" in done.stderr


def test_a_sentence_may_start_with_a_minus_sign():
    command = [sys.executable, "-m", "hgcompile", "parse", GRAMMARS / "arithmetic.cfg"]
    done = subprocess.run([*command, "- 1 + 2", "--json"], capture_output=True, check=True)
    assert json.loads(done.stdout)["count"] == "1"


def test_on_windows_wildcards_name_files_but_leave_a_sentence_alone(tmp_path):
    program = (
        "import os, types, typer.core, hgcompile.cli\n"
        "typer.core.os = types.SimpleNamespace(**vars(os) | {'name': 'nt'})\n"
        "hgcompile.cli.main()"
    )
    (tmp_path / "1.mrg").write_text("(S (A one))")
    (tmp_path / "2.mrg").write_text("(S (B two))")
    (tmp_path / "star.cfg").write_text("S -> '*'")
    for arguments in (["induce", "*.mrg", "-o", "both.pcfg"], ["parse", "star.cfg", "*"]):
        subprocess.run([sys.executable, "-c", program, *arguments], cwd=tmp_path, check=True)
    assert all(word in (tmp_path / "both.pcfg").read_text() for word in ("'one'", "'two'"))


def test_compile_takes_vectors_from_a_file(run):
    np.savez("words.npz", a=[1, 0], b=[0.6, 0.8])
    assert run("compile", PAPER, "--basis", "distributed", "--vectors", "words.npz").exit_code == 0
    net = hgcompile.load(FOLDER)
    state = net.blend("(S (A a) (B b))", "a", "b", 0.5)
    assert net.energy(state) == pytest.approx(0.5)
    assert net.encode("(X a)") @ net.encode("(X b)") == pytest.approx(1.6)


@pytest.mark.parametrize("command", ["cnf", "constraints"])
def test_output_never_replaces_the_grammar(run, command):
    Path("mine.cfg").write_text("S -> 'a' 'b'")
    assert run(command, "mine.cfg", "-o", "./mine.cfg").exit_code == 2
    with pytest.raises(hgcompile.HgcompileError):
        hgcompile.compile("mine.cfg").save("mine.cfg")
    assert Path("mine.cfg").read_text() == "S -> 'a' 'b'"


def test_saving_from_python_removes_only_another_artifacts_report(run):
    run("compile", PAPER, "-o", "net")
    hgcompile.load("net").save("net")
    assert len(contents(Path("net"))) == 3
    hgcompile.compile(ENGLISH).save("net")
    assert list(contents(Path("net"))) == ["network.safetensors"]


def test_a_closed_pipe_is_not_taken_for_a_verdict():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "hgcompile", "energy", PAPER, "(S (A a) (B b))"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("command", ["verify", "compile"])
def test_a_grammar_that_derives_nothing_is_undecided(run, command):
    result = run(command, "-", stdin="S -> S")
    assert result.exit_code == 3 and "UNDECIDED: the grammar derives nothing" in result.stdout


def test_an_expected_count_that_cannot_be_checked_is_not_passed_in_silence(run):
    result = run("parse", PAPER, "--sentences", "-", "--method", "settle", stdin="57 : a b")
    assert "line 1: only the verdict was checked" in result.stderr


def test_cnf_prints_only_the_grammar_on_stdout(run):
    result = run("cnf", "-", stdin="S -> 'a' S 'b' | 'c'\nIsland -> 'd'")
    assert nltk.CFG.fromstring(result.stdout).is_chomsky_normal_form()
    assert "Island" in result.stderr


def test_constraints_takes_its_format_from_the_extension(run):
    run("constraints", PAPER, "-o", "table.tsv")
    assert "4\tS -> A B\tleft child\tA\t2\n" in Path("table.tsv").read_text()


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "nltk sympy numba numpy lark"),
        (["compile", PAPER, "--no-verify"], "nltk sympy numba scipy matplotlib"),
    ],
)
def test_quick_commands_import_nothing_slow(tmp_path, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "hgcompile", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint(unwanted.split())


def test_an_internal_failure_does_not_exit_with_1(run, monkeypatch):
    monkeypatch.setattr("hgcompile.api.network.constraints_of", lambda _: 1 / 0)
    result = run("parse", PAPER, "a b")
    assert result.exit_code == 4 and "ZeroDivisionError" in result.stderr


@pytest.mark.slow
def test_in_a_jupyter_kernel(tmp_path):
    from jupyter_client.manager import start_new_kernel

    cells = [
        f"import hgcompile; net = hgcompile.compile({str(PAPER)!r}); result = net.parse('a b')",
        "result.best",
        "result",
        "import os; os.environ['MPLBACKEND'] = 'module://not_installed_here'",
        f"!{sys.executable} -m hgcompile compile {PAPER} -o net",
        f"!{sys.executable} -m hgcompile parse net 'a b' --method settle --plot run.png",
    ]
    manager, client = start_new_kernel(kernel_name="python3", cwd=tmp_path)
    messages = []
    try:
        for cell in cells:
            client.execute_interactive(cell, output_hook=messages.append, timeout=200)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    shown = [m["content"]["data"] for m in messages if m["msg_type"] == "execute_result"]
    assert "error" not in [m["msg_type"] for m in messages] and "Traceback" not in str(messages)
    assert "<svg" in shown[0]["image/svg+xml"] and "<svg" in shown[1]["text/html"]
    assert (tmp_path / "net/report.html").exists() and (tmp_path / "run.png").exists()
