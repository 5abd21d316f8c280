"""Typed text becomes a treebank's tokens, each of which knows its region."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.tokenize.treebank import TreebankWordDetokenizer

import hgcompile
from hgcompile.surfaces.annotated.tokens import Tokenizer

PENN = "`` '' ` ' , . : ; ! ? -- ... $ % n't 's 've Mr. U.S. US$ go did fell He he said o'clock"
FRENCH = "« » , . l’ qu’ eau il aujourd’hui"


def tokens(words, typed):
    return list(Tokenizer(set(words.split())).tokens(typed.split()))


@pytest.mark.parametrize(
    ("words", "typed", "expected"),
    [
        (PENN, 'He said, "Don\'t go!"', "He said , `` Do n't go ! ''"),
        (PENN, "'Go home!' he said.", "` go home ! ' he said ."),
        (PENN, "“I can’t pay $5—or 10%…”", "`` I ca n't pay $ 5 -- or 10 % ... ''"),
        (PENN, "It's the dogs' U.S. bone.", "It 's the dogs ' U.S. bone ."),
        (PENN, 'He said " no " to Mr. Wu (twice).', "He said `` no '' to Mr. Wu ( twice ) ."),
        (PENN, "US$5 at 3:15, 3 o’clock; didn't've", "US$ 5 at 3:15 , 3 o'clock ; did n't 've"),
        (PENN, "He fell. He said red,green", "He fell . He said red , green"),
        (PENN, "`` He did n't , '' he said .", "`` He did n't , '' he said ."),
        (FRENCH, "\"L'eau qu'il a, aujourd'hui.\"", "« l’ eau qu’ il a , aujourd’hui . »"),
        (FRENCH, "didn't", "didn’t"),
    ],
)
def test_text_is_split_by_what_the_vocabulary_has(words, typed, expected):
    assert [token for _, token in tokens(words, typed)] == expected.split()


@given(st.text("aA1 '\"`’.,-$%(!", max_size=25))
def test_every_piece_keeps_its_letters_and_its_number(typed):
    found = tokens(PENN, typed)
    assert [n for n, _ in found] == sorted(n for n, _ in found)
    for number, piece in enumerate(typed.split(), 1):
        own = [token for n, token in found if n == number]
        assert own and all(own)
        assert [c for c in "".join(own).lower() if c.isalnum()] == [
            c for c in piece.lower() if c.isalnum()
        ]


def test_the_treebanks_tokens_come_back_from_nltks_running_text(treebank_trees):
    sentences = [[w for w, tag in tree.pos() if tag != "-NONE-"] for tree in treebank_trees]
    tokenizer = Tokenizer({word for words in sentences[:1600] for word in words})
    unseen, typed = sentences[1600:], TreebankWordDetokenizer().detokenize
    found = [[token for _, token in tokenizer.tokens(typed(words).split())] for words in unseen]
    assert sum(map(list.__eq__, found, unseen)) > 0.9 * len(unseen)


def test_parse_surprisal_and_prefix_take_the_same_tokens():
    net = hgcompile.compile(hgcompile.induce(["(S (Q ``) (V did) (R n't) (V go) (P .) (Q ''))"]))
    steps, words = net.surprisal(typed := '"didn\'t go."'), ["``", "did", "n't", "go", ".", "''"]
    assert [step.word for step in steps[:-1]] == net.parse(typed).best.leaves() == words
    assert [step.region for step in steps] == [1, 1, 1, 2, 2, 2, 2]
    assert net.prefix().advance("\"didn't").advance('go."').best.leaves() == words
