"""A message spells an option as its reader would type it, and a file is the same from either."""

import warnings
from pathlib import Path

import pytest
from support import GRAMMARS

import hgcompile
from hgcompile import HgcompileError

PAPER = GRAMMARS / "blouw2015.cfg"


def test_an_error_names_an_argument_in_python_and_a_flag_in_a_command(run):
    assert "--dim sizes the folded W" in run("compile", PAPER, "--dim", 4, "--depth", 2).stderr
    with pytest.raises(HgcompileError, match="dim= sizes the folded W, and depth= the"):
        hgcompile.compile(PAPER, dim=4, depth=2)


def test_a_warning_points_at_the_users_own_line():
    with warnings.catch_warnings(record=True, action="always") as caught:
        net = hgcompile.compile(hgcompile.Grammar.fromstring("S -> 'a'\nIsland -> 'b'"), dim=16)
        net.surprisal("a")
        net.weights()
    assert [warning.filename for warning in caught] == [__file__] * 3


def test_a_warning_does_too(run):
    Path("latin.cfg").write_bytes("S -> 'é'".encode("latin-1"))
    assert "with --encoding" in run("cnf", "latin.cfg").stderr
    with pytest.warns(hgcompile.GrammarWarning, match="with encoding=$"):
        hgcompile.compile("latin.cfg")


def test_an_error_from_a_worker_does_too(run):
    Path("a.lark").write_text("start: /a+/")
    done = run("parse", "a.lark", "--sentences", "-", "--loose", "--jobs", 2, stdin="a\naa\n")
    assert done.stderr.startswith("--loose is for words")
    with pytest.raises(HgcompileError, match=r"^loose=True is for words"):
        list(hgcompile.compile("a.lark").parse_all(["a", "aa"], loose=True, jobs=2))


def test_a_report_has_flags_whoever_wrote_it(run, few_cases):
    Path("a.cfg").write_text("S -> 'a' S | 'a'")
    Path("deep.trees").write_text("(S a " * 40 + "(S a)" + ")" * 40)
    run("compile", "a.cfg", "--basis", "distributed", "-o", "net", "--no-verify")
    run("verify", "net", "--trees", "deep.trees", "--samples", 2)
    net = hgcompile.load("net")
    written = net.verify(trees="deep.trees", samples=2).files()["json"]
    assert written == Path("net/report.json").read_bytes() and b"--binding hrr" in written
    with pytest.raises(HgcompileError, match='binding="hrr"'):
        net.encode(Path("deep.trees"))
