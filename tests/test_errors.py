"""A message spells an option as its reader would type it, and a file is the same from either."""

import warnings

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
