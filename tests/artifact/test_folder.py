"""Where an artifact and its reports go, and that no file of the user's is lost to them."""

import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from support import GRAMMARS

import hgcompile

ENGLISH, PAPER = GRAMMARS / "english.pcfg", GRAMMARS / "blouw2015.cfg"


@pytest.mark.parametrize("flags", [[], ["--no-verify"]])
def test_a_users_own_report_is_never_replaced_or_removed(run, flags):
    Path("mine").mkdir()
    own = {"report.html": "<p>artifact's SHA-256</p>", "report.json": '{"sha256": 1, "ok": 1}'}
    for name, text in own.items():
        Path("mine", name).write_text(text)
    assert run("compile", PAPER, "-o", "mine", *flags).exit_code == 0
    assert Path("mine/hgcompile-report.html").exists() != bool(flags)
    assert run("verify", "mine").exit_code == 0
    hgcompile.compile(ENGLISH).save("mine")
    assert {path.name: path.read_text() for path in Path("mine").glob("*report*")} == own


def test_another_programs_tensors_are_not_replaced(run):
    safetensors.numpy.save_file({"weight": np.zeros(1)}, "network.safetensors")
    assert run("compile", PAPER, "-o", ".", "--no-verify").exit_code == 2
    assert list(safetensors.numpy.load_file("network.safetensors")) == ["weight"]


def test_an_output_named_like_an_artifact_is_that_file_and_keeps_its_mode(run):
    Path("net.safetensors").touch(0o600)
    assert run("compile", PAPER, "-o", "net.safetensors").exit_code == 0
    assert sorted(os.listdir()) == ["net.report.html", "net.report.json", "net.safetensors"]
    assert os.name == "nt" or stat.S_IMODE(os.stat("net.safetensors").st_mode) == 0o600
    assert hgcompile.load("net.safetensors").parse("a b")


def test_python_writes_the_files_that_the_command_does(run):
    run("compile", PAPER, "-o", "net")
    written = {path: path.read_bytes() for path in Path("net").iterdir()}
    shutil.rmtree("net")
    report, paths = hgcompile.compile(PAPER).save_verified("net")
    assert report.ok and {path: path.read_bytes() for path in paths} == written
    hgcompile.load("net").save("net", keep_report=False)
    assert os.listdir("net") == ["network.safetensors"]
