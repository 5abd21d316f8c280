import json
import math
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hgcompile.errors import InputError, LimitError, Problem
from hgcompile.reading.sources import trees_in
from hgcompile.support import limits
from hgcompile.text.sentences import Sentence, read_sentences, to_lattice
from hgcompile.text.tree_text import read_tree, read_trees, to_brackets, to_json
from hgcompile.text.trees import Node, from_nested

awkward = st.text("()[]\\ \n\"'#u{}a,") | st.text().map(lambda t: unicodedata.normalize("NFC", t))


def nodes(children):
    return st.builds(Node, awkward, st.lists(children, max_size=3).map(tuple))


@given(nodes(st.recursive(awkward, nodes, max_leaves=6)))
def test_any_tree_reads_back_from_one_line_of_text(tree):
    assert read_tree(to_brackets(tree)) == tree
    assert to_brackets(tree).splitlines() == [to_brackets(tree)]
    assert read_tree(to_json(tree)) == from_nested(json.loads(to_json(tree))) == tree


def test_treebank_files_read_as_nltk_reads_them(nltk_data, treebank_trees):
    files = sorted((nltk_data / "corpora/treebank/combined").glob("*.mrg"))
    assert [t for path in files for t in trees_in(path)] == list(map(from_nested, treebank_trees))


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("(S (A a)", 1, "never closed"),
        ("(S a))", 6, "goes on"),
        ("S a", 1, "starts with a bracket"),
        ("", 1, "starts with a bracket"),
        ("(S ())", 4, "no label"),
        ("((A a) (B b))", 1, "no label"),
        ('["S" "a"]', 6, "comma"),
        ('["S", 3]', 7, "double quotes"),
        ('["S", "\\ud800"]', 7, "Unicode"),
        ("(S " * (limits.TREE_DEPTH + 1), 3 * limits.TREE_DEPTH + 1, "deeper"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_tree_is_refused_at_its_place(text, column, cause):
    with pytest.raises(InputError, match=f"<tree>:1:{column}: .*{cause}"):
        read_tree(text)


def test_a_file_goes_on_after_a_faulty_tree():
    entries = list(read_trees('# note\n(S\n  (A a))\n(S (B b)\n(S c)\nnoise\n["S"]', "f"))
    assert [(entry.line, isinstance(entry, Problem)) for entry in entries] == [
        (2, False),
        (4, True),
        (5, False),
        (6, True),
        (7, False),
    ]


def test_sentence_files_carry_expectations():
    lines = ["# note", "", "12 : a b", "False : b", "1 :", "3 a : b", "infinite : a"]
    assert list(read_sentences(lines)) == [
        Sentence("a b", 3, 12, True),
        Sentence("b", 4, None, False),
        Sentence("", 5, 1, True),
        Sentence("3 a : b", 6),
        Sentence("a", 7, math.inf, True),
    ]


def test_a_sentence_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="limit"):
        to_lattice("a " * (limits.SENTENCE_WORDS + 1), None)
