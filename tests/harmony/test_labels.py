"""One label may stand for several categories."""

from dataclasses import replace
from itertools import product

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import grammars, licensed, trees

import hgcompile

MERGED = {"A": "X", "B": "X"}


def relabelled(tree, labels):
    tree = tree.copy(deep=True)
    for node, label in zip(list(tree.subtrees()), labels, strict=True):
        node.set_label(label)
    return tree


@pytest.mark.parametrize("form", ["flexible", "strict"])
@given(grammar=grammars(longest=3), data=st.data())
def test_a_tree_takes_the_categories_of_least_energy(form, grammar, data):
    plain, tree = hgcompile.compile(grammar), data.draw(trees(grammar, depth=2))
    labels = tuple(MERGED.get(symbol.name, symbol.name) for symbol in plain.grammar.symbols)
    net = hgcompile.compile(replace(plain.grammar, labels=labels), normal_form=form)
    shown = [MERGED.get(node.label(), node.label()) for node in tree.subtrees()]
    choices = product(*(MERGED if label == "X" else [label] for label in shown))
    readings = [relabelled(tree, choice) for choice in choices]
    energy = net.energy(merged := relabelled(tree, shown))
    assert (energy == 0) == any(licensed(grammar, reading) for reading in readings)
    if form == "flexible":
        assert energy > 0 or net.decode(net.encode(merged)) == merged


def test_the_cheapest_reading_is_taken_and_labels_are_stored(tmp_path):
    grammar = nltk.PCFG.fromstring(
        "S -> A [0.3] | B [0.7]\nA -> 'a' [1.0]\nB -> 'a' [0.5] | 'b' [0.5]"
    )
    plain = hgcompile.compile(grammar).grammar
    labels = tuple(MERGED.get(symbol.name, symbol.name) for symbol in plain.symbols)
    net = hgcompile.load(hgcompile.compile(replace(plain, labels=labels)).save(tmp_path))
    assert net.cost("(S (X a))") == pytest.approx(net.parse("a").cost) == pytest.approx(1.049822)
    assert [str(tree) for tree in net.parse("a")] == ["(S (X a))"] * 2
    assert net.energy("(S (X c))") == 2
