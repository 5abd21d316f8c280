"""Parses have full labels, given trees may leave features out, and clashes are reported."""

import pickle

import nltk
import pytest
from bs4 import BeautifulSoup
from oracles.random_features import nltk_trees
from support import GRAMMARS

import hgcompile
from hgcompile import Grammar

AGREEMENT = GRAMMARS / "agreement.fcfg"
MEANINGS = r"""% start S
S[SEM=<?np(?vp)>] -> NP[NUM=?n, SEM=?np] VP[NUM=?n, SEM=?vp]
NP[NUM=?n, SEM=<?det(?n1)>] -> Det[SEM=?det] N[NUM=?n, SEM=?n1]
Det[SEM=<\P Q.exists x.(P(x) & Q(x))>] -> 'some'
N[NUM=sg, SEM=<\x.owl(x)>] -> 'owl'
VP[NUM=sg, SEM=<\x.hoot(x)>] -> 'hoots'
VP[NUM=pl, SEM=<\x.hoot(x)>] -> 'hoot'
"""
SETTINGS = [{}, {"normal_form": "strict"}, {"binding": "hrr"}, {"basis": "distributed"}]


@pytest.fixture(scope="module")
def net():
    return hgcompile.compile(AGREEMENT)


@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_every_way_to_a_tree_gives_nltks_labels(options):
    net, words = hgcompile.compile(Grammar.fromstring(MEANINGS), **options), "some owl hoots"
    (tree,) = nltk_trees(nltk.grammar.FeatureGrammar.fromstring(MEANINGS), words.split())
    assert str(tree.label()["SEM"]) == "exists x.(owl(x) & hoot(x))"
    bare = "(S (NP (Det some) (N owl)) (VP hoots))"
    ways = {
        "chart": net.parse(words).best,
        "settling": net.parse(words, "settle").best,
        "pickled": pickle.loads(pickle.dumps(net.parse(words))).best,
        "decoded": net.decode(net.encode(bare)),
        "from NLTK's": net.decode(net.encode(tree)),
        "from NLTK's text": net.decode(net.encode(str(tree))),
        "repaired": net.decode(net.repair(net.encode(bare.replace("hoots", "hoot")))),
        "drawn": net.generate(1)[0],
        "listed": net.generate(None)[0],
        "prefix": net.prefix(words).best,
    }
    assert ways == dict.fromkeys(ways, tree)


@pytest.mark.parametrize(
    ("sentence", "messages"),
    [
        ("the dogs barks", ["NUM: NP 'the dogs' is pl, VP 'barks' is sg"]),
        ("these dog barks", ["NUM: Det 'these' is pl, Nom 'dog' is sg"]),
        ("her barks", ["CASE: NP 'her' is acc, S needs nom"]),
        ("I barks", ["PER: NP 'I' is 1, VP 'barks' is 3"]),
        ("she barks them", ["OBJ: V 'barks' is -OBJ, VP needs +OBJ"]),
        (
            "them likes she",
            [
                "CASE: NP 'them' is acc, S needs nom",
                "NUM: NP 'them' is pl, VP 'likes she' is sg",
                "CASE: NP 'she' is nom, VP needs acc",
            ],
        ),
    ],
)
def test_a_clash_is_one_violation_in_the_users_terms(net, sentence, messages):
    result = net.parse(sentence)
    assert list(map(str, result.violations)) == messages
    assert (result.energy, result.count, result.best) == (0.5 * len(messages), 0, None)


@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_a_users_tree_has_the_same_clashes(options):
    net = hgcompile.compile(AGREEMENT, **options)
    tree = "(S (NP (Pro I)) (VP (V fall) (NP (Pro I))))"
    assert [(v.message[:4], v.energy, v.path) for v in net.violations(tree)] == [
        ("CASE", 0.5, (1,)),
        ("OBJ:", 0.5, (1,)),
    ]
    assert net.energy(net.encode(tree)) == pytest.approx(1)


def test_in_the_strict_form_a_strong_clash_is_still_less_than_no_rule():
    net = hgcompile.compile(AGREEMENT, normal_form="strict", strengths={"[OBJ]": 2})
    assert net.energy("(S (NP (Pro I)) (VP (V fall) (NP (Pro me))))") == 2


@pytest.mark.parametrize(
    ("labels", "is_right"),
    [
        (["NP", "V"], True),
        (["NP[NUM=pl]", "V[-OBJ]"], True),
        (["NP[PER=3, NUM='pl']", "V[TENSE=pres]"], True),
        (["NP[NUM=sg]", "V"], False),
        (["NP", "V[TENSE=past]"], False),
        (["NP[COLOUR=red]", "V"], False),
    ],
)
def test_a_label_may_say_less_than_the_rules_but_nothing_else(net, labels, is_right):
    tree = "(S ({} (Det the) (Nom (N dogs))) (VP ({} bark)))".format(*labels)
    assert (net.energy(tree) == 0) == is_right
    assert sum(violation.energy for violation in net.violations(tree)) == net.energy(tree)


def test_a_wrong_meaning_is_named():
    net = hgcompile.compile(Grammar.fromstring(MEANINGS))
    tree = "(S[SEM=<{}>] (NP (Det some) (N owl)) (VP hoots))"
    assert net.energy(tree.format("exists y.(owl(y) & hoot(y))")) == 0
    assert list(map(str, net.violations(tree.format("hoot(owl)")))) == [
        "the rules give S[SEM=<exists x.(owl(x) & hoot(x))>] here, and not S[SEM=<hoot(owl)>]"
    ]


def test_the_analysis_marks_gaps_strays_and_clashes(net):
    result = net.parse("these dog <b> likes the")
    marks = [str(t.label()) for t in result.analysis.subtrees() if isinstance(t.label(), str)]
    assert marks == ["<clash NUM>", "<stray>", "<missing Nom>"]
    assert result.analysis.leaves() == ["these", "dog", "<b>", "likes", "the"]
    assert result.violation_counts == {"[NUM]": 1, "<unknown>": 1, "Nom": 1}
    page = BeautifulSoup(result._repr_html_(), "html.parser")
    assert set(marks) <= {text.text for text in page.select("svg text")}
    assert (len(page.select("svg rect")), page.b) == (3, None)
    assert net.parse("she barks").analysis is None


def test_a_clash_is_blamed_on_words_and_not_on_a_gap(net):
    assert list(map(str, net.parse("dogs barks").violations)) == [
        "missing Det before 'dogs'",
        "NUM: NP 'dogs' is pl, VP 'barks' is sg",
    ]


def test_an_open_category_shows_the_features_that_it_needs(net):
    best = net.prefix("these dogs").best
    assert [repr(child.label()) for child in best] == ["NP[NUM='pl', PER=3]", "VP[NUM='pl']"]
