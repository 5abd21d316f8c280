"""Generated sentences, against their probabilities, brute force and NLTK."""

import itertools
import math
import random
from collections import Counter

import nltk
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from oracles.plain_prefix import PlainPrefixes
from scipy import stats
from support import GRAMMARS, WORDS, grammars, licensed

import hgcompile
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.support import limits

UP_TO_THREE = [words for n in range(4) for words in itertools.product(WORDS, repeat=n)]


def network(text, **options):
    return hgcompile.compile(hgcompile.Grammar.fromstring(text), **options)


def sentences(trees):
    return [tuple(tree.leaves()) for tree in trees]


def fits(drawn, weights):
    """Whether each outcome's count is within the binomial's 1e-7 tails."""
    counts, total = Counter(drawn), sum(weights.values())
    bounds = {k: stats.binom.interval(1 - 1e-7, len(drawn), w / total) for k, w in weights.items()}
    return counts.keys() <= weights.keys() and all(
        low <= counts[outcome] <= high for outcome, (low, high) in bounds.items()
    )


@pytest.mark.slow
@pytest.mark.parametrize("form", ["flexible", "strict"])
@settings(max_examples=20)
@given(grammar=grammars(weighted=True))
def test_sampled_sentences_fit_their_probabilities(form, grammar):
    plain, net = PlainPrefixes(grammar), hgcompile.compile(grammar, normal_form=form)
    weights = {w: p for w in UP_TO_THREE if len(w) < 3 and (p := plain.weight(w, False))}
    if not weights:
        with pytest.raises(HgcompileError, match="no sentence"):
            net.generate(1, max_words=2)
        return
    # A critical grammar's empty trees have no finite mean size.
    assume(all(plain.totals((), False)[name] < 0.9 for name in plain.names))
    trees = net.generate(1_000, max_words=2)
    assert all(licensed(grammar, tree) for tree in trees[:50])
    assert fits(sentences(trees), weights)


def test_sampled_trees_fit_their_probabilities_and_no_others():
    net = network("S -> A B [0.6] | B A [0.4]\nA -> 'a' [0.7] | [0.3]\nB -> 'a' [0.2] | [0.8]")
    weights = {
        str(tree): math.exp(-cost) for n in range(3) for tree, cost in net.parse(["a"] * n).ranked()
    }
    drawn = list(map(str, net.generate(5_000)))
    assert fits(drawn, weights)
    assert not fits(drawn, {tree: weight**1.3 for tree, weight in weights.items()})


@pytest.mark.parametrize("branching", [0.5, 0.9])
def test_lengths_fit_on_recursion_that_runs_away(branching):
    net = network(f"S -> S S [{branching}] | 'a' [{1 - branching:.1f}]")
    odds = branching * (1 - branching)
    weights = Counter()
    for n in range(1, 1001):
        log = math.log(math.comb(2 * n - 2, n - 1) // n) + n * math.log(odds)
        weights[n.bit_length()] += math.exp(log)
    assert fits([len(tree.leaves()).bit_length() for tree in net.generate(600)], weights)


def test_a_length_that_chance_would_never_hit():
    chain = "\n".join(f"A{n} -> A{n + 1} [0.01] | 'b' 'b' [0.99]" for n in range(20))
    assert sentences(network(f"{chain}\nA20 -> 'a' [1.0]").generate(2, max_words=1)) == [("a",)] * 2


def test_a_seed_gives_the_same_trees_whatever_else_is_asked():
    net = hgcompile.compile(GRAMMARS / "english.pcfg")
    trees = net.generate(30, seed=3)
    assert net.generate(5, seed=3) == trees[:5] != net.generate(5, seed=4)
    assert [tree for tree, _ in net.generate(30, seed=3, pairs=True)] == trees


def test_trees_that_are_all_too_large_are_refused(monkeypatch):
    net = network("S -> A A\nA -> B B\nB ->")
    monkeypatch.setattr(limits, "TREE_NODES", 7)
    assert len(list(net.generate(1)[0].subtrees())) == 7
    monkeypatch.setattr(limits, "TREE_NODES", 6)
    with pytest.raises(LimitError, match="limit of 6 nodes"):
        net.generate(1)


@pytest.mark.parametrize(
    "top", ["A0 'a' [1.0]", "'a' A0 [1.0]", "A0 [1.0]", "A0 'a' [1.0] | 'b' [0]"]
)
def test_a_tree_that_must_be_too_large_is_refused_before_it_is_grown(monkeypatch, top):
    doubling = "\n".join(f"A{n} -> A{n + 1} A{n + 1} [1.0] | [0]" for n in range(19))
    net, draws = network(f"S -> {top}\n{doubling}\nA19 -> [1.0]"), itertools.count()

    def counted(_):
        assert next(draws) < 100
        return 0.5

    monkeypatch.setattr(random.Random, "random", counted)
    with pytest.raises(LimitError, match="limit of 1,000,000 nodes"):
        net.generate(1)


@given(grammars(), st.sampled_from(["flexible", "strict"]))
def test_all_is_the_language_once_each_and_in_order(grammar, form):
    net = hgcompile.compile(grammar, normal_form=form)
    trees = net.generate(None, max_words=3)
    assert sentences(trees) == [words for words in UP_TO_THREE if net.parse(words)]
    assert all(licensed(grammar, tree) for tree in trees)


def test_only_a_finite_language_needs_no_length():
    finite = network("S -> S E | A A\nA -> 'a' | 'b' 'c' | A\nE -> E E |\nU -> U U | 'a'")
    assert list(map("".join, sentences(finite.generate(None)))) == ["aa", "abc", "bca", "bcbc"]
    with pytest.raises(HgcompileError, match="infinitely many sentences"):
        network("S -> 'a' S |").generate(None)


def test_too_many_sentences_are_refused_with_a_length_that_works(monkeypatch):
    monkeypatch.setattr(limits, "LISTED_SENTENCES", 100)
    net = network("S -> S S | 'a' | 'b'")
    with pytest.raises(LimitError, match="give max_words=5"):
        net.generate(None, max_words=1000)
    assert len(net.generate(None, max_words=5)) == 62


def accepts(grammar, words):
    chart = nltk.EarleyChartParser(grammar).chart_parse(words)
    return any(chart.select(start=0, end=len(words), lhs=grammar.start(), is_complete=True))


def test_neighbours_are_one_edit_away_and_nltk_rejects_them():
    grammar = nltk.PCFG.fromstring((GRAMMARS / "english.pcfg").read_text())
    changes = set()
    for tree, neighbour in hgcompile.compile(grammar).generate(30, max_words=7, pairs=True):
        assert nltk.edit_distance(tree.leaves(), neighbour) == 1
        assert accepts(grammar, tree.leaves())
        assert not accepts(grammar, neighbour)
        changes.add(len(neighbour) - len(tree.leaves()))
    assert changes == {-1, 0, 1}


def test_a_sentence_may_have_no_ungrammatical_neighbour():
    pairs = network("S -> 'a' S | 'a'").generate(None, max_words=2, pairs=True)
    assert [neighbour for _, neighbour in pairs] == [[], None]


@pytest.mark.parametrize("options", [{"seed": -1}, {"max_words": 1.5}, {"max_words": 1001}])
def test_bad_options_are_refused(options):
    with pytest.raises(HgcompileError):
        network("S -> 'a'").generate(1, **options)
