"""No sentence has a probability over 1, and sums of up to 1 stay as they are written."""

import math

import nltk
import pytest
from nltk.grammar import read_grammar, standard_nonterm_parser

import hgcompile
from hgcompile.reading import from_nltk, read_file, read_string

OVER_ONE = [
    "S -> S [0.67] | A [0.17] | B [0.165]\nA -> 'a' [1.0]\nB -> 'a' [1.0]",
    "S -> S [0.999] | 'a' [0.009]",
    "S -> S [1.0] | 'a' [0.005]",
    "S -> S E [0.9] | 'a' [0.1]\nE -> [0.505] | [0.5]",
]


@pytest.mark.parametrize("text", OVER_ONE)
@pytest.mark.parametrize("read", [read_string, lambda text: from_nltk(nltk.PCFG.fromstring(text))])
def test_the_only_sentence_has_probability_one(text, read):
    assert hgcompile.compile(read(text)).parse("a").probability == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize(
    "text", ["S -> a [0.67] | b [0.34]", "S -> a ; 0.67\nS -> b ; 0.34", "67 ROOT a\n34 ROOT b"]
)
def test_every_notation_is_scaled_down(text):
    assert read_string(text).probabilities == pytest.approx((67 / 101, 34 / 101), rel=1e-12)


@pytest.mark.parametrize("weights", [(0.33, 0.33, 0.33), (0.33, 0.56, 0.11), (0.5, 0.5 + 1e-13)])
def test_a_sum_of_up_to_one_is_kept_even_if_floats_round_it_up(weights):
    text = "\n".join(f"S -> 'w{number}' [{weight}]" for number, weight in enumerate(weights))
    assert read_string(text).probabilities == weights


def test_hales_grammars_keep_their_probabilities_unless_these_sum_to_more(cases):
    scaled = set()
    for path in (cases / "hale2001").glob("*.pcfg"):
        _, written = read_grammar(path.read_text("utf-8"), standard_nonterm_parser, True)
        for rule, probability in zip(written, read_file(path).probabilities, strict=True):
            assert math.isclose(probability, rule.prob(), rel_tol=1e-6)
            if probability != rule.prob():
                scaled.add((path.name, str(rule.lhs())))
    assert scaled == {("grammar2.pcfg", "VP")}
