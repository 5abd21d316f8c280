"""A feature grammar's expansion has the trees that NLTK's feature parser finds."""

import csv
import itertools
import math
from collections import Counter

import nltk
import pytest
from nltk.grammar import FeatureGrammar
from oracles.random_features import feature_grammar, nltk_trees, sentences, shown
from support import GRAMMARS

import hgcompile
from hgcompile import Grammar, HgcompileError
from hgcompile.errors import LimitError
from hgcompile.support import limits

AGREEMENT = GRAMMARS / "agreement.fcfg"
COUNTING = """% start S
S -> A[N=?n] B[N=?n] C[N=?n]
A[N=zero] -> 'a'
A[N=[S=?n]] -> 'a' A[N=?n]
B[N=zero] -> 'b'
B[N=[S=?n]] -> 'b' B[N=?n]
C[N=zero] -> 'c'
C[N=[S=?n]] -> 'c' C[N=?n]
"""


def network(text, **options):
    return hgcompile.compile(Grammar.fromstring(text), **options)


def random_networks(seeds, **options):
    for seed in seeds:
        try:
            yield feature_grammar(seed), network(feature_grammar(seed), **options)
        except HgcompileError as error:
            assert "derives nothing" in str(error)


@pytest.mark.slow
def test_counts_and_labels_equal_nltks_on_random_grammars():
    counts = Counter()
    for text, net in random_networks(range(100)):
        for words in sentences(3):
            if (result := net.parse(words)).count <= 100:
                theirs = nltk_trees(FeatureGrammar.fromstring(text), words)
                assert Counter(map(shown, result)) == Counter(map(shown, theirs)), (text, words)
                assert result.count == len(theirs)
                counts[min(result.count, 2)] += 1
    assert min(counts[0], counts[1], counts[2]) > 100


@pytest.mark.slow
@pytest.mark.parametrize("form", ["flexible", "strict"])
def test_random_grammars_verify(form, few_cases):
    for text, net in random_networks(range(100, 112), normal_form=form, depth=2):
        assert [c.counterexamples for c in net.verify(samples=2).checks if c.failed] == [], text


def test_rules_that_differ_only_in_a_variables_name_are_one():
    """NLTK counts edges, and lists this tree twice."""
    text = "S -> A\nA[F=?x, G=?x] -> 'a'\nA[F=?y, G=?y] -> 'a'"
    theirs = nltk_trees(FeatureGrammar.fromstring(text), ["a"])
    assert list(map(shown, network(text).parse("a"))) == list(set(map(shown, theirs)))


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("S -> A[+F]\nA[F=1] -> 'a'\nA[F='1'] -> 'b'", {"a": 1, "b": 0}),
        ("S[F=p] -> 'a'\nS[F=q] -> 'b'", {"a": 1, "b": 0}),
        ("% start S\nS[F=p] -> 'a'\nS[F=q] -> 'b'", {"a": 1, "b": 1}),
        ("S -> A[F=?x]\nA/A -> 'a'\nA -> 'b'", {"a": 0, "b": 1}),
        ("S -> A\nA[M=u] -> 'a'\nA[M=v] -> 'a'", {"a": 2}),
        ("S -> A[F=p, G=q]\nA[F=?x, G=?x] -> 'a'\nA[F=?x, G=?y] -> 'b'", {"a": 0, "b": 1}),
        ("S -> A[F=[H=p], G=[H=q]]\nA[F=(1)[], G->(1)] -> 'a'\nA -> 'b'", {"a": 0, "b": 1}),
    ],
)
def test_the_corners_of_nltks_notation(text, counts):
    for word, count in counts.items():
        assert len(nltk_trees(FeatureGrammar.fromstring(text), [word])) == count
        assert network(text).parse(word).count == count


FORMULAS = [r"<(\x.foo(x))(jo)>", "<foo(jo)>", r"<\x.foo(x)>", r"<\y.((\x.foo(x))(y))>"]


@pytest.mark.parametrize(
    "rules",
    [
        "% start S\nS -> A[X={}]\nA[X={}] -> 'a'",
        "% start S\nS -> A[X=[Y=({}, p)]]\nA[X=[Y=({}, p)]] -> 'a'",
        "% start S\nS -> A[X={}]\nA[X=?x] -> B[X=?x]\nB[X={}] -> 'a'",
        "% start S\nS -> A[X=?x] B[X=?x]\nA[X={}] -> 'a'\nB[X={}] ->",
        "% start S\nS -> A[X={}, Y=?y] B[X=?y]\nA[X=?x, Y=?x] -> 'a'\nB[X={}] ->",
        "% start S\nS -> A[X=?x]\nS -> A\nA[X={}] -> 'a'\nA[X={}] -> 'a'",
        "% start S[X={}]\nS[X={}] -> 'a'",
        "% start S[X={}]\nS[X=?y] -> A[X={}, Y=?y]\nA[X=?x, Y=?x] -> 'a'",
    ],
    ids=range(8),
)
def test_formulas_are_reduced_where_nltk_reduces_them(rules):
    counts = set()
    for text in itertools.starmap(rules.format, itertools.product(FORMULAS, repeat=2)):
        net, theirs = network(text), nltk_trees(FeatureGrammar.fromstring(text), ["a"])
        assert net.parse("a").count == len(theirs), text
        assert all(net.energy(tree) == 0 for tree in theirs), text
        counts.add(len(theirs))
    assert len(counts) > 1


def test_a_root_formula_that_nltk_may_or_may_not_reduce_is_refused():
    with pytest.raises(HgcompileError, match=r":2:1: X of S .* so write it as foo\(jo\)"):
        network(f"% start S[X=<foo(jo)>]\nS[X={FORMULAS[0]}] -> A\nA -> 'a'")


def test_a_cycle_has_endless_trees():
    assert network("S -> A[F=p]\nA[F=?x] -> A[F=?x] | 'a'").parse("a").count == math.inf


def test_nltk_neither_unifies_nor_parses_for_us(monkeypatch):
    for name in ("unify", "_destructively_unify"):
        monkeypatch.delattr(nltk.featstruct, name)
    monkeypatch.delattr(nltk.ChartParser, "chart_parse")
    net = hgcompile.compile(AGREEMENT)
    assert net.energy(net.parse("these dogs bark").best) == 0
    assert net.parse("these dogs barks").energy == 0.5


def test_a_language_that_is_not_context_free_is_refused_at_once_by_its_rule(monkeypatch):
    monkeypatch.setattr(limits, "FEATURE_STEPS", 5_000)
    with pytest.raises(HgcompileError, match=r"grow without bound") as refusal:
        network(COUNTING)
    assert "[N=[S=?n]] -> " in str(refusal.value).splitlines()[1]
    with pytest.raises(HgcompileError, match=r"^.\[N=\[S=\?n\]\] -> .* grow without bound"):
        hgcompile.compile(FeatureGrammar.fromstring(COUNTING))


def test_a_feature_that_grows_but_is_never_compared_is_only_passed_up():
    net = network(COUNTING.replace("B[N=?n] C[N=?n]\n", "B C\n"))
    assert repr(net.parse("a a a b c").best[0].label()) == "A[N=[S=[S='zero']]]"


def test_a_formula_that_is_compared_is_refused_by_name():
    text = "% start S\nS -> A[SEM=?s] A[SEM=?s]\nA[SEM=<no(?x)>] -> B[SEM=?x]\nB -> 'b'"
    with pytest.raises(HgcompileError, match=r":3:1: SEM of A is a formula .* compared by .*:2"):
        network(text)


@pytest.mark.parametrize("limit", ["FEATURE_CATEGORIES", "FEATURE_RULES", "FEATURE_STEPS"])
def test_a_grammar_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 20)
    with pytest.raises(LimitError, match=r"agreement.fcfg: .* too large: .* limit of 20 "):
        hgcompile.compile(AGREEMENT)


def test_clashes_past_their_limit_are_left_out_and_that_is_said(monkeypatch):
    monkeypatch.setattr(limits, "CLASH_RULES", 20)
    net = hgcompile.compile(AGREEMENT)
    assert ["without clashes" in warning for warning in net.artifact.warnings] == [True]
    assert not net.artifact.constraints.penalty.any()
    assert (net.parse("the dogs bark").count, net.parse("the dogs barks").energy) == (1, 2)


@pytest.mark.slow
def test_the_counts_of_real_grammars(cases):
    with (cases / "features/expected.tsv").open(encoding="utf-8", newline="") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    nets = {path.name: hgcompile.compile(path) for path in cases.glob("features/*.fcfg")}
    assert [str(nets[r["file"]].parse(r["sentence"]).count) for r in rows] == [
        row["count"] for row in rows
    ]


def test_nltks_feature_grammars_compile_and_verify(nltk_data, few_cases, monkeypatch):
    """This is a quick check. The benchmarks verify them in full, and time Alvey's refusal."""
    monkeypatch.setattr(limits, "FEATURE_STEPS", 500_000)
    verdicts = {}
    for path in nltk_data.rglob("*.fcfg"):
        try:
            verdicts[path.stem] = hgcompile.compile(path, depth=2).verify(samples=3).verdict
        except HgcompileError as error:
            verdicts[path.stem] = str(error)
    assert "too large" in verdicts.pop("alvey")
    # NLTK no longer reads this one's formulas either.
    assert "chat80.fcfg:19:23: this formula cannot be read" in verdicts.pop("chat80")
    assert verdicts == dict.fromkeys(verdicts, "verified")
    assert len(verdicts) > 20
