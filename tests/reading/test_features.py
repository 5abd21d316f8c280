"""Feature grammars are read as people write them, and mistakes get clear messages."""

import pytest
from nltk.grammar import FeatureGrammar
from support import GRAMMARS

import hgcompile
from hgcompile import Grammar, HgcompileError
from hgcompile.surfaces import surface_of

CLEAN = "% start S\nS -> NP[NUM=?n] V[NUM=?n]\nNP[NUM=sg] -> 'it'\nV[NUM=sg] -> 'is'\n"


def rules(grammar):
    return surface_of(grammar).written_rules()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" -> ", " → "),
        CLEAN.replace(" -> ", " --> "),
        CLEAN.replace(" -> ", "->"),
        CLEAN.replace("'it'", "‘it’").replace("'is'", "“is”"),
        CLEAN.replace("=sg", "=‘sg’"),
        CLEAN.replace("\n", " # a remark\n"),
        CLEAN.replace("] V", "] \\\n  V"),
        CLEAN.replace("% start", "%start").replace("=", " = "),
        str(FeatureGrammar.fromstring(CLEAN)),
    ],
)
def test_other_spellings_give_the_same_rules(text):
    assert rules(Grammar.fromstring(text)) == rules(Grammar.fromstring(CLEAN))


def test_a_file_and_nltks_object_give_the_same_network():
    path = GRAMMARS / "agreement.fcfg"
    nets = map(hgcompile.compile, (path, FeatureGrammar.fromstring(path.read_text())))
    assert next(nets).fillers == next(nets).fillers


@pytest.mark.parametrize(
    ("line", "column", "cause"),
    [
        ("NP[sg] -> 'it'", 6, "needs a value"),
        ("NP[NUM=sg -> 'it'", 10, "comma or ]"),
        ("NP[NUM=sg, NUM=pl] -> 'it'", 12, "given twice"),
        ("NP[NUM=] -> 'it'", 8, "a value belongs here"),
        ("NP[SEM=<f(>] -> 'it'", 9, "formula cannot be read"),
        ("NP[NUM=sg] 'it'", 12, "an arrow belongs here"),
        ("NP[NUM=sg] -> 'it", 15, "never closed"),
        ("S -> NP [NUM=?n] 'a'", 9, "no space"),
        ("NP[NUM=sg] -> 'it' [0.5]", 20, "no probabilities"),
        ("?x[NUM=sg] -> 'it'", 1, "cannot be a variable"),
        ("% include other.fcfg", 1, "only directive"),
    ],
)
def test_a_fault_has_its_line_and_caret(line, column, cause):
    with pytest.raises(HgcompileError) as refusal:
        Grammar.fromstring(CLEAN + line)
    message, source, caret = str(refusal.value).splitlines()
    assert f":5:{column}: " in message
    assert cause in message
    assert (source, caret) == (f"  {line}", " " * (column + 1) + "^")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("S -> NP[NUM=sg]\nNP[NUM=sg] -> it", "has no word"),
        (CLEAN.replace("start S", "start T"), "the start T is not a category"),
        ("S -> S[F=p] 'a'", "derives nothing"),
        (CLEAN + "S" + "/S" * 1000 + " -> 'a'", "nested past|cannot be read"),
    ],
)
def test_a_grammar_that_cannot_be_used_is_refused(text, cause):
    with pytest.raises(HgcompileError, match=cause):
        Grammar.fromstring(text)


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("S -> NP[NMU=sg]", "no category has, so all fits: NMU"),
        ("S -> NP[NUM=pl]", ":5: S -> NP[NUM='pl'] never applies"),
        ("S -> VP", "undefined categories (used, but with no rule): VP"),
        ("PP[F=p] -> 'to'", "unreachable categories (no tree of S uses them): PP"),
    ],
)
def test_likely_slips_are_warned_of(line, warning):
    assert [warning in text for text in Grammar.fromstring(CLEAN + line).warnings] == [True]


@pytest.mark.parametrize("source", [str, Grammar.fromstring, FeatureGrammar.fromstring])
def test_another_start_may_have_features(source):
    path = GRAMMARS / "agreement.fcfg"
    grammar = path if source is str else source(path.read_text())
    net = hgcompile.compile(grammar, start="NP[NUM=pl]")
    assert net.parse("these dogs").count == 1
    assert list(map(str, net.parse("this dog").violations)) == [
        "NUM: NP 'this dog' is sg, the start needs pl"
    ]


def test_another_start_keeps_the_warning_on_a_strength_that_does_nothing():
    grammar = hgcompile.Grammar.fromstring("S -> A[F=1]\nA[F=1] -> 'a'")
    weighed = hgcompile.compile(grammar, strengths={"[F]": 2}).grammar
    assert "[F]" in hgcompile.compile(weighed, start="A").grammar.warnings[-1]
