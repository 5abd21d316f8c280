"""What a caller may pass as a tree, a state or a sentence, and what is refused."""

import pickle

import nltk
import numpy as np
import pytest
from support import GRAMMARS

import hgcompile
from hgcompile import Grammar, HgcompileError

TREE, BROKEN = "(S (NP (Pro she)) (VP (V slept)))", "(S (NP (Pro she)))"


@pytest.fixture(scope="module")
def net():
    return hgcompile.compile(GRAMMARS / "english.pcfg")


def test_every_call_that_takes_a_tree_takes_a_batch(net):
    for call in (net.cost, net.violations, net.score):
        assert call([TREE, nltk.Tree.fromstring(BROKEN)]) == [call(TREE), call(BROKEN)]
    assert net.blend([TREE], "she", "dog", 0.5) == [net.blend(TREE, "she", "dog", 0.5)]


@pytest.mark.parametrize(
    "sentence",
    [
        [("she", "Pro"), ("slept", "V")],
        np.zeros(3),
        [4, 7],
        [["she", "slept"]],
        nltk.Tree.fromstring(TREE),
        {"she"},
        None,
        b"she",
        [b"she"],
        ["she", None],
    ],
    ids=repr,
)
def test_what_is_no_sentence_is_a_type_error(net, sentence):
    for call in (net.parse, lambda one: list(net.parse_all([one])), lambda one: net.verify([one])):
        with pytest.raises(TypeError, match="a string or a list of words"):
            call(sentence)


def test_words_of_other_types_are_words_where_the_grammar_has_them():
    start = nltk.Nonterminal("S")
    net = hgcompile.compile(nltk.CFG(start, [nltk.Production(start, [1, ("a", "N")])]))
    assert net.parse([1, ("a", "N")]) and net.parse([1, 2]).unknown_words == ["2"]


@pytest.mark.parametrize(
    ("options", "others", "depth"),
    [
        ({}, {}, None),
        ({}, {}, 2),
        ({"basis": "distributed"}, {}, None),
        ({"binding": "hrr"}, {"seed": 1}, None),
    ],
)
def test_another_networks_state_is_refused(options, others, depth):
    one, twin = (hgcompile.compile(Grammar.fromstring("S -> 'a' | 'b'"), **options) for _ in "12")
    other = hgcompile.compile(Grammar.fromstring("S -> 'x' | 'y'"), **options | others)
    batch = one.encode(["(S a)", "(S b)"], depth)
    for state in (one.encode("(S a)", depth), batch[0], one.read(batch[0])):
        assert str(twin.decode(state)) == "(S a)"
        with pytest.raises(HgcompileError, match="another network"):
            other.decode(state)


def test_a_state_is_a_plain_array_whose_views_keep_their_maker(net):
    other = hgcompile.compile(net.grammar, seed=1)
    batch = net.encode([TREE, BROKEN], flat=True)
    assert type(batch) is np.ndarray and batch.flags.writeable
    row = batch[::-1][1]
    del batch
    assert net.energy(row) == 0
    with pytest.raises(HgcompileError, match="another network"):
        other.energy(row)
    assert other.energy(row.copy()) > 1


def test_a_sparse_state_and_a_reading_keep_their_maker_in_a_pickle(net):
    other = hgcompile.compile(GRAMMARS / "garden-path.pcfg")
    for state in pickle.loads(pickle.dumps([net.encode(TREE), net.read(net.encode(TREE))])):
        assert str(net.decode(state)) == TREE
        with pytest.raises(HgcompileError, match="another network"):
            other.decode(state)


def test_a_batch_may_be_a_stream_a_file_or_a_batch_of_batches(net, tmp_path):
    (path := tmp_path / "two.trees").write_text(f"{TREE}\n{BROKEN}\n")
    for batch in (path, iter([TREE, BROKEN]), (TREE, BROKEN)):
        assert net.energy(batch).tolist() == [0, 1]
    states = net.encode([[TREE, BROKEN], [BROKEN, BROKEN]], flat=True)
    assert states.ndim == 3 and net.energy(states).tolist() == [[0, 1], [1, 1]]
    assert net.energy([]).shape == (0,)
