"""The public Grammar."""

import math

import pytest
from support import GRAMMARS

import hgcompile
from hgcompile import Grammar


def test_a_saved_grammar_keeps_how_it_was_read(tmp_path):
    grammar = Grammar.fromstring("S -> 'a' [3] | 'b' [1]", normalize=True)
    assert hgcompile.compile(grammar.save(tmp_path / "g.pcfg")).parse("a").probability == 0.75
    lark = Grammar.fromstring('start: word\nword: /a+/\n%ignore " "\n', start="word")
    with pytest.raises(hgcompile.HgcompileError, match="cannot hold a Lark grammar's terminals"):
        lark.save(tmp_path / "g.pcfg")


def test_a_learned_grammar_is_the_public_one_and_saves_its_new_weights(tmp_path):
    torch = pytest.importorskip("torch")
    net = hgcompile.compile(Grammar.fromstring("S -> 'a' [0.5] | 'b' [0.5]"))
    parser = net.to_torch(kind="parser", words=1, normalize=True, quiet=True)
    with torch.no_grad():
        parser.weight[parser.rules.index("S -> 'a'")] += math.log(3)
    learned = parser.to_grammar()
    assert type(learned) is Grammar
    again = hgcompile.compile(learned.save(tmp_path / "learned.pcfg"))
    assert again.parse("a").probability == pytest.approx(0.75)


@pytest.mark.parametrize("name", ["cnf", "constraints"])
def test_python_gives_the_text_that_the_command_prints(run, name):
    path = GRAMMARS / "english.pcfg"
    assert getattr(hgcompile, name)(path) == run(name, path).stdout
