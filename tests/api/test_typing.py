"""A user's script passes mypy if it is right, and fails on each line that is wrong."""

import os
import re
import subprocess
import sys

import pytest
from support import ROOT

# This user has none of the extras. NLTK is there, but ships no types.
SETTINGS = """
[mypy]
strict = True
follow_imports = silent
ignore_missing_imports = True
[mypy-torch.*,nengo.*,onnx.*,onnxruntime.*,matplotlib.*,numba.*,rich.*,bs4.*,PIL.*,lark.*,jinja2.*]
follow_imports = skip
"""
START = """
from pathlib import Path
from typing import assert_type
import nltk
import numpy as np
import hgcompile
from hgcompile import NltkTree, Parse, Score, State, Violation
net = hgcompile.compile("english.pcfg", binding="hrr", circulant="summed", dim=512)
tree = "(S (A a))"
"""
RIGHT = """
assert_type(hgcompile.__version__, str)
assert_type(hgcompile.compile(nltk.CFG.fromstring("S -> 'a'")), hgcompile.Network)
assert_type(hgcompile.compile(hgcompile.induce([tree, Path("wsj")])).save("a"), Path)
assert_type(net.energy(tree, "linear"), float)
assert_type(net.energy(["S", ["A", "a"]]), float)
assert_type(net.energy(net.encode(tree)), float)
assert_type(net.energy(net.generate(1)[0]), float)
net.energy([tree, None]).mean()
net.energy(net.generate(3)).mean()
net.energy([["S", ["A", "a"]], ["S", ["B", "b"]]]).mean()
net.energy(net.encode([tree, tree], flat=True)).mean()
net.energy(net.encode([tree, tree])).mean()
net.energy(nltk.Tree("S", ["a"]))
assert_type(net.encode(tree), State)
assert_type(net.weights(2).energy(0.5 * net.encode(tree, 2)), float)
assert_type(net.decode(net.encode(["S", ["A", "a"]])), NltkTree)
assert_type(net.decode(net.read(net.encode([tree]))), list[NltkTree])
assert_type(net.score(Path("a.trees")), list[Score])
assert_type(net.cost(text for text in [tree]), list[float | None])
assert_type(net.violations(tree), list[Violation])
assert_type(net.repair(net.blend(tree, "a", "b", 0.5)), State)
assert_type(net.parse(["a"], "settle", steps=3).best, NltkTree | None)
[found[1, 0].label() for found in net.parse("a b")]
assert_type(next(net.parse_all(Path("a.txt"), jobs=2, figures=["count"])), Parse)
assert_type(net.surprisal("a", likeliest=2)[0].surprisal, float | None)
assert_type(net.prefix("a").advance("b").next_words["c"], float)
assert_type(net.generate(None, pairs=True)[0], tuple[NltkTree, list[str] | None])
assert_type(net.evaluate("wsj").f1, float)
assert_type(net.verify(["a"])["parser"].tried, int)
assert_type(net.export("a.onnx", kind="tree", trees=[tree])[0], Path)
assert_type(net.to_torch(), hgcompile.Energy)
assert_type(net.to_torch(kind="tree"), hgcompile.TreeEnergy)
assert_type(net.to_torch(kind="parser", words=3).to_grammar().save("a.pcfg"), Path)
assert_type(net.to_nengo(synapse=0.02), hgcompile.EnergyNetwork)
assert_type(net.to_nengo(kind="parser", words=3), hgcompile.SpikingParser)
hgcompile.compile("a.cfg", strengths=hgcompile.fit("a.cfg", [("a", 1), ("b", 2.5)]).strengths)
hgcompile.TreeProgram("car(s)", roles=[[1, 0], [1, 2]], atoms={"A": np.ones(2)})(("A", "A"))
"""
WRONG = """
net.to_torch(kind="parsr", wrds=3)
net.to_torch(kind="parsr")
net.to_torch(kind="parser", wrds=3)
net.to_torch(kind="tree", words=3)
net.to_torch(2, kind="parser")
net.to_nengo(words=3)
net.to_nengo(kind="parser", synapse=0.1)
hgcompile.compile("a.cfg", bindng="hrr")
hgcompile.compile("a.cfg", binding="tensor")
hgcompile.compile("a.cfg", circulant="fitted")
hgcompile.compile(3)
hgcompile.compiel("a.cfg")
hgcompile.fit("a.cfg", "ratings.csv", colum="text")
hgcompile.TreeProgram.fromfile("a.txt", roles="distribted")
net.energy(tree, readout="clean")
net.parse("a", method="setle")
net.parse_all(["a"], figures=["colour"])
net.surprisal("a", likliest=2)
net.export("a.pt2", kind="trees")
net.energy(tree).mean()
number: float = net.energy([tree])
net.cost(tree) + 1
net.score([tree]).grammatical
net.decode(net.encode(tree)).leafs()
net.decode(net.encode([tree])).leaves()
net.parse("a").best.leaves()
net.parse("a").status == "gramatical"
net.prefix("a").best.leaves()
net.generate(pairs=True)[0].leaves()
net.surprisal("a").totl
net.verify().verdict == "passed"
net.weights().bias.upper()
"""


@pytest.mark.slow
def test_mypy_finds_each_wrong_line_and_no_other(tmp_path):
    for name, text in {"mypy.ini": SETTINGS, "right.py": START + RIGHT}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "wrong.py").write_text(START + WRONG)
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--cache-dir", os.devnull, "right.py", "wrong.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(ROOT), "PYTHONPATH": ""},
        capture_output=True,
        text=True,
    )
    faults = re.findall(r"^(\S+):(\d+): error", done.stdout, re.MULTILINE)
    lines = [(tmp_path / name).read_text().split("\n")[int(at) - 1] for name, at in faults]
    assert list(dict.fromkeys(lines)) == WRONG.strip().split("\n"), done.stdout + done.stderr
