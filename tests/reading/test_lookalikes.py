"""Symbols that look like a comment or like nothing, but were meant as words."""

import pytest

from hgcompile import Grammar, HgcompileError
from hgcompile.grammar.model import Kind


def test_the_treebanks_closing_quote_is_a_word():
    assert Grammar.fromstring("S -> `` NP ''\nNP -> hi").names(Kind.WORD) == ["``", "''", "hi"]
    assert Grammar.fromstring("S -> hi S | ''").names(Kind.WORD) == ["hi"]


@pytest.mark.parametrize("text", ["1 ROOT SYM x\n1 SYM #\n1 SYM $", "SYM -> $ | #"])
def test_a_lone_hash_that_leaves_an_empty_rule_is_warned_of(text):
    assert any("a comment starts here" in warning for warning in Grammar.fromstring(text).warnings)


def test_a_character_code_is_not_dropped_as_a_comment():
    with pytest.raises(HgcompileError, match="1:11: character codes"):
        Grammar.fromstring("S ::= 'a' #x20 'b'")
