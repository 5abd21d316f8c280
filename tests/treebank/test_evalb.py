from collections import Counter

import nltk
import pytest

from hgcompile.text.tree_text import read_tree
from hgcompile.text.trees import from_nested
from hgcompile.treebank.evalb import Bracketing, Scores, compare


def score(gold, parse):
    return compare(Bracketing.of(read_tree(gold)), parse and read_tree(parse))


@pytest.mark.parametrize(
    ("gold", "parse"),
    [
        ("(S (NP-SBJ-1 (N a)) (VP=2 (V b)))", "(TOP (S (NP (N a)) (VP (V b))))"),
        ("(S (NP (-NONE- *)) (VP (V b) (PRT (R c))))", "(S (VP (V b) (ADVP (R c))))"),
        ("(S (NP (N a) (, ,)) (VP (V b)) (. .))", "(S (NP (N a)) (X (N ,)) (VP (V b) (. .)))"),
    ],
)
def test_what_evalb_passes_over_costs_nothing(gold, parse):
    scores = score(gold, parse)
    assert (scores.f1, scores.exact_match, scores.tagging_accuracy) == (100, 100, 100)


@pytest.mark.parametrize("root", ["{}", "(TOP {})", "(ROOT {})", "( {})"])
def test_the_root_is_no_bracket_under_any_name(root):
    """evalb finds 3, 2 and 2 brackets under the first two, and 4, 3 and 3 under the others."""
    gold, parse = "(S (NP (N a)) (VP (V b)))", "(S (NP (N a)) (V b))"
    assert score(root.format(gold), root.format(parse)) == Scores(1, 0, 0, 3, 2, 2, 2, 2)


def test_brackets_are_a_multiset_and_summed_over_the_corpus():
    first = score("(S (NP (NP (N a))) (VP (V b) (N c)))", "(S (NP (N a) (N b)) (NP (N c)))")
    second = score("(S (NP (NP (N a))) (V b))", "(S (NP (N a)) (V b))")
    total = first + second + score("(S (N a) (V b))", None)
    assert total == Scores(3, 1, 0, 8, 5, 3, 7, 4)
    assert (total.precision, total.recall) == (60, 37.5)
    assert total.f1 == pytest.approx(2 * 60 * 37.5 / 97.5)


def test_the_treebanks_brackets_are_those_of_nltks_positions(treebank_trees):
    for tree in treebank_trees[::10]:
        paths = tree.treepositions("leaves")
        kept = [
            p for p in paths if tree[p[:-1]].label() not in ("-NONE-", ",", ":", ".", "``", "''")
        ]
        expected = Counter()
        for path in tree.treepositions():
            inside = [n for n, leaf in enumerate(kept) if leaf[: len(path)] == path]
            if isinstance(tree[path], nltk.Tree) and tree[path].height() > 2 and inside:
                expected[inside[0], inside[-1]] += 1
        tags = [nltk.Tree(tag, [word]) for word, tag in tree.pos() if tag != "-NONE-"]
        flat = nltk.Tree("TOP", tags)
        scores = compare(Bracketing.of(from_nested(tree)), from_nested(flat))
        assert (scores.gold_brackets, scores.found_brackets) == (expected.total(), 0)
        assert scores.right_tags == len(kept)
