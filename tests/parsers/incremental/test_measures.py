"""Regions, the parts of surprisal, phrase counts, reanalyses and acceptability."""

import csv
import io
import json
import math

import nltk
import numpy as np
import pytest
from hypothesis import assume, given, settings
from oracles.plain_prefix import PlainPrefixes
from support import GRAMMARS, WORDS, grammars

import hgcompile

GARDEN = GRAMMARS / "garden-path.pcfg"
TAGGED = """
S -> N V [0.6] | N N V [0.3] | A N V [0.1]
N -> 'fish' [0.25] | 'men' [0.75]
V -> 'fish' [0.5] | 'swim' [0.5]
A -> 'old' [1.0]
"""
# The analysis of "he saw her" expects an adverb after the object, and then a second clause.
EXPECTANT = """
TOP -> S '.' [0.1] | S 'and' TOP [0.9]
S -> NP VP [0.9] | Modified VP [0.1]
VP -> 'saw' Modified [0.8] | 'saw' NP [0.1] | 'saw' S [0.1]
Modified -> NP 'there' [1.0]
NP -> 'he' [0.5] | 'her' [0.5]
"""


def network(text):
    return hgcompile.compile(hgcompile.Grammar.fromstring(text))


def test_surprisal_is_that_of_the_words_tags_and_the_rest():
    steps = network(TAGGED).surprisal("men fish swim")
    # After "men", an N comes with probability 1/3, and a V with 2/3.
    assert [2**-step.syntactic for step in steps] == pytest.approx([0.9, 1, 0.2, 1])
    assert [2**-step.lexical for step in steps] == pytest.approx([0.75, 5 / 12, 0.5, 1])
    assert all(s.syntactic + s.lexical == pytest.approx(s.surprisal) for s in steps)


def test_opens_and_closes_count_the_phrases_of_the_best_parse():
    net = hgcompile.compile(GARDEN)
    words = ["the", "horse", "that", "was", "raced", "past", "the", "barn", "fell"]
    tree, steps = net.parse(words).best, net.surprisal(words)
    leaves, phrases = tree.treepositions("leaves"), []
    for place in tree.treepositions():
        if isinstance(node := tree[place], nltk.Tree) and node.height() > 2:
            phrases.append([at for at, leaf in enumerate(leaves) if leaf[: len(place)] == place])
    assert [s.opens for s in steps] == [sum(p[0] == at for p in phrases) for at in range(10)]
    assert [s.closes for s in steps] == [sum(p[-1] == at for p in phrases) for at in range(10)]
    assert {step.opens for step in net.surprisal("the horse")} == {None}


def test_regions_add_up_their_words_and_the_last_takes_the_end():
    net = hgcompile.compile(hgcompile.induce(GRAMMARS / "little_treebank.mrg"))
    steps = net.surprisal("The  (old) dog fell.")
    regions = steps.by_region()
    assert [step.region for step in steps] == [1, 2, 2, 2, 3, 4, 4, 4]
    assert [(r.region, r.word) for r in regions] == [
        *enumerate(["The", "(old)", "dog", "fell."], 1)
    ]
    assert regions[1].surprisal == pytest.approx(sum(step.surprisal for step in steps[1:4]))
    assert (regions.total, regions[1].entropy) == (pytest.approx(steps.total), steps[1].entropy)


def test_regions_hold_under_loose_matching_and_lark_and_after_a_problem():
    regions = hgcompile.compile(GARDEN).surprisal("The — horse, the barn", loose=True).by_region()
    assert [r.word for r in regions] == ["The", "—", "horse,", "the", "barn"]
    assert [r.surprisal for r in regions[1::2]] == [None, math.inf]
    assert (regions[3].problem is not None, regions[4].surprisal) == (True, None)
    lark = network('start: INT "+" INT "=" INT\n%import common (INT, WS)\n%ignore WS')
    with pytest.warns(hgcompile.GrammarWarning):
        assert [step.region for step in lark.surprisal(" 1+2  =3")] == [1, 1, 1, 2, 2, 2]


def test_the_command_gives_a_row_for_each_region(run, tmp_path):
    (tmp_path / "items.csv").write_text('item,text\n7,"The horse, fell."\n')
    command = ["surprisal", GARDEN, "--sentences", "items.csv", "--column", "text", "--loose"]
    rows = list(csv.DictReader(io.StringIO(run(*command, "--by-region", "--csv").stdout)))
    assert [(row["item"], row["region"], row["word"], row["closes"]) for row in rows] == [
        ("7", "1", "The", "0"),
        ("7", "2", "horse,", "1"),
        ("7", "3", "fell.", "2"),
    ]
    last = run("surprisal", GARDEN, "the the", "--json").stdout.splitlines()[1]
    assert {"region": 2, "syntactic": "infinite", "lexical": None}.items() <= json.loads(
        last
    ).items()


def test_a_predicted_parent_is_no_commitment_but_an_attachment_is():
    net = network(EXPECTANT)
    assert "Modified" in str(net.prefix("he saw her").best)
    assert not any(step.reanalysis for step in net.surprisal("he saw her ."))
    marked = [step.given_up for step in net.surprisal("he saw her there saw her .")]
    assert marked == [*[None] * 4, "Modified 'her there' under VP", *[None] * 3]


def test_where_punctuation_attaches_is_no_reanalysis():
    rules = "S -> P 'x' [0.9] | P ',' 'y' [0.1]\nP -> 'a' 'b' ',' [0.9] | 'a' 'b' [0.1]"
    assert not any(step.reanalysis for step in network(rules).surprisal("a b , y"))
    worded = network(rules.replace("','", "'c'"))
    assert [step.word for step in worded.surprisal("a b c y") if step.reanalysis] == ["y"]


def expected_counts(grammar):
    """How often each word comes in a finite tree, from the dense matrix of expected children."""
    totals = {a: float(z) for a, z in PlainPrefixes(grammar).totals((), True).items()}
    symbols = [*totals, *WORDS]
    totals |= dict.fromkeys(WORDS, 1.0)
    children = np.zeros((len(symbols), len(symbols)))
    for rule in grammar.productions():
        if weight := rule.prob() * math.prod(totals.get(child, 0) for child in rule.rhs()):
            for child in rule.rhs():
                children[symbols.index(child), symbols.index(rule.lhs())] += (
                    weight / totals[rule.lhs()]
                )
    assume(totals[grammar.start()] and max(abs(np.linalg.eigvals(children))) < 0.99)
    counts = np.linalg.inv(np.eye(len(symbols)) - children)[-len(WORDS) :, 0]
    return totals[grammar.start()], dict(zip(WORDS, counts, strict=True))


@pytest.mark.filterwarnings("ignore::hgcompile.GrammarWarning")
@settings(max_examples=25)
@given(grammars(weighted=True))
def test_acceptability_is_the_gain_over_the_grammars_own_frequencies(grammar):
    total, counts = expected_counts(grammar)
    net = hgcompile.compile(grammar)
    assume(words := net.generate(1, max_words=30)[0].leaves())
    alone = sum(math.log2(counts[word] / sum(counts.values())) for word in words)
    gain = math.log2(net.parse(words).probability / total) - alone
    assert net.parse(words).acceptability == pytest.approx(gain / len(words), abs=1e-6)


def test_acceptability_at_the_edges():
    critical = network("S -> S S [0.5] | 'a' [0.25] | 'b' [0.25]")
    assert critical.parse("a").acceptability == pytest.approx(-1, abs=1e-4)
    assert network(TAGGED).parse("swim").acceptability == -math.inf
    assert network("S -> 'a'").parse("a").acceptability is None
