"""The public Grammar."""

import pytest

import hgcompile
from hgcompile import Grammar


def test_a_saved_grammar_keeps_how_it_was_read(tmp_path):
    grammar = Grammar.fromstring("S -> 'a' [3] | 'b' [1]", normalize=True)
    assert hgcompile.compile(grammar.save(tmp_path / "g.pcfg")).parse("a").probability == 0.75
    lark = Grammar.fromstring('start: word\nword: /a+/\n%ignore " "\n', start="word")
    with pytest.raises(hgcompile.HgcompileError, match="cannot hold a Lark grammar's terminals"):
        lark.save(tmp_path / "g.pcfg")
