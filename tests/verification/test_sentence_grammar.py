"""NLTK finds the same trees when it is given only the rules that a sentence can complete."""

from itertools import product

import nltk
from hypothesis import given, settings
from support import GRAMMARS, grammars

import hgcompile
from hgcompile.verification.judges import plain
from hgcompile.verification.judges.choice import judge_of
from hgcompile.verification.judges.forest import NltkForest


@settings(max_examples=25)
@given(grammars())
def test_the_forest_is_the_whole_grammars_and_counts_as_no_more_work(grammar):
    judge = judge_of(hgcompile.compile(grammar).artifact)
    chart = plain.bounded(nltk.parse.chart.Chart, 10**6)
    parser = nltk.ChartParser(judge._cfg, judge._strategy, chart_class=chart)
    for words in (w for n in range(4) for w in product(sorted(judge.words)[:2], repeat=n)):
        filled, forest = parser.chart_parse(words), judge.parse(words, 10**6)
        whole = NltkForest(filled, plain.whole_edges(filled, judge._cfg.start()), plain._symbol, 0)
        assert (forest.count, forest.productions()) == (whole.count, whole.productions())
        assert forest.work <= filled.work


def test_a_small_grammar_is_checked_on_more_sentences_than_cover_its_rules():
    report = hgcompile.compile(GRAMMARS / "english.pcfg").verify()
    assert report.to_json()["sentences"]["count"] == 30
