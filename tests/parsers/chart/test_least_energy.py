"""What the chart says of a sentence that has no parse."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import plain_chart
from support import GRAMMARS, WORDS, grammars

import hgcompile
from hgcompile.errors import LimitError
from hgcompile.support import limits

TOY = """
S -> NP VP
NP -> Det N
VP -> 'slept' | 'saw' NP | 'gave' NP Adv 'to' NP
Adv -> 'only' |
Det -> 'the'
N -> 'dog' | 'cat'
"""


@pytest.fixture(scope="module")
def toy():
    return hgcompile.compile(hgcompile.Grammar.fromstring(TOY))


@given(
    st.booleans().flatmap(lambda weighted: grammars(weighted)),
    st.sampled_from(["flexible", "flexible", "strict"]),
    st.data(),
)
def test_least_energy_equals_the_plain_twins(grammar, normal_form, data):
    lattice = data.draw(plain_chart.lattices(grammar, longest=6, words=[*WORDS, "z"]))
    artifact = hgcompile.compile(grammar, normal_form=normal_form).artifact
    result = artifact.parser.parse(lattice)
    assert result.energy == plain_chart.least_energy(artifact.constraints, lattice)
    assert all(0 <= v.span[0] <= v.span[1] <= lattice.length for v in result.violations)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("the dog slept", {}),
        ("", {"missing S": (0, 0)}),
        ("the slept", {"missing N after 'the'": (1, 1)}),
        ("dog slept", {"missing Det before 'dog'": (0, 0)}),
        ("the cat dog slept", {"stray 'dog' at word 3": (2, 3)}),
        ("the dog saw the", {"missing N after 'the' at word 4": (4, 4)}),
        ("the dog slept the cat", {"stray 'the cat' at words 4 to 5": (3, 5)}),
        ("the dog gave the cat the dog", {"missing 'to' after 'cat'": (5, 5)}),
        (
            "the Dog slept",
            {
                "missing N after 'the'": (1, 1),
                "unknown word 'Dog' at word 2, which loose=True would accept; "
                "did you mean 'dog'?": (1, 2),
            },
        ),
    ],
)
def test_violations_are_in_the_users_terms(toy, sentence, expected):
    result = toy.parse(sentence)
    assert {violation.message: violation.span for violation in result.violations} == expected
    assert result.energy == len(expected)


def test_a_missing_helper_shows_as_the_symbols_that_it_stands_for():
    net = hgcompile.compile(hgcompile.Grammar.fromstring("S -> A 'b' E 'c'\nA -> 'a'\nE ->"))
    assert list(map(str, net.parse("c").violations)) == ["missing A 'b' before 'c'"]


def test_without_probabilities_a_missing_word_is_preferred_to_a_stray_one():
    net = hgcompile.compile(hgcompile.Grammar.fromstring("S -> '(' S ')' | 'x'"))
    assert list(map(str, net.parse("( x").violations)) == ["missing ')' after 'x'"]


def test_one_fault_in_a_long_sentence_is_found():
    net = hgcompile.compile(hgcompile.Grammar.fromstring("S -> '(' S ')' | 'x'"))
    result = net.parse(["("] * 200 + ["x", "x"] + [")"] * 200)
    assert list(map(str, result.violations)) == ["stray 'x' at word 202"]


def test_every_word_can_be_stray(toy):
    assert toy.parse(["only"] * 50 + ["?"] * 50).energy >= 100


@pytest.mark.parametrize("limit", ["LEAST_ENERGY_BYTES", "LEAST_ENERGY_STEPS"])
@pytest.mark.parametrize(
    ("sentence", "hint"),
    [
        ("she saw the the dog", "no sentence goes on with 'the' at word 4"),
        ("and she slept", "no sentence goes on with 'and' at word 1"),
        ("she saw the", "the sentence ends too soon"),
    ],
)
def test_a_search_past_a_limit_is_refused_with_a_hint(monkeypatch, limit, sentence, hint):
    monkeypatch.setattr(limits, limit, 5)
    result = hgcompile.compile(GRAMMARS / "english.pcfg").parse(sentence)
    assert (result.status, result.count) == ("ungrammatical", 0)
    with pytest.raises(LimitError, match=hint):
        _ = result.energy
