"""Trees in the terminal."""

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from hgcompile.text.drawing import draw
from hgcompile.text.tree_text import read_tree, to_brackets
from hgcompile.text.trees import Node, leaves

LABELS = st.text("ab犬", min_size=1, max_size=9)
TREES = st.recursive(
    LABELS,
    lambda trees: st.builds(Node, LABELS, st.lists(trees, min_size=1, max_size=4).map(tuple)),
)


def test_wide_characters_take_two_columns():
    assert draw(read_tree("(文 (名詞句 犬) が (動詞 走る))"), 80) == [
        "        文",
        "  ┌─────┼────┐",
        "名詞句  が  動詞",
        "  │          │",
        "  犬        走る",
    ]


def test_empty_nodes_and_unprintable_words_can_be_seen():
    lines = draw(Node("S", (Node("E", ()), "\x1b[2J", " ")), 80)
    assert lines[2].split() == ["E", r"'\x1b[2J'", "'", "'"]
    assert lines[-1].split() == ["ε"]


def test_a_wide_tree_becomes_an_outline():
    tree = read_tree("(S (NP (Det the) (N dog)) (VP (V slept)))")
    assert draw(tree, 10) == ["S", "├ NP", "│ ├ Det ─ the", "│ └ N ─ dog", "└ VP ─ V ─ slept"]


def test_a_deep_tree_becomes_brackets():
    tree = "a"
    for _ in range(5000):
        tree = Node("S", ("a", tree))
    assert draw(tree, 100) == [to_brackets(tree)]


@given(TREES)
def test_a_picture_has_every_word_and_needs_no_more_than_its_width(tree):
    lines = draw(tree, 10_000)
    assert set(leaves(tree)) <= set(" ".join(lines).split())
    assert draw(tree, max(map(cell_len, lines))) == lines
