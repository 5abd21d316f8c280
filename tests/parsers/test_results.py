"""The parse result, as Python users and notebooks see it."""

import math
import subprocess
import sys

import nltk
import pytest
from bs4 import BeautifulSoup
from support import GRAMMARS

import hgcompile
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.parsers.chart import result as chart_result
from hgcompile.text.lattice import Lattice, Token

LARK = """
start: "if" NAME | NAME | NAME "=" NUMBER
NAME: /[a-z]+/
NUMBER: /[0-9]+/
%ignore " "
"""


def network(text):
    return hgcompile.compile(hgcompile.Grammar.fromstring(text))


@pytest.fixture(scope="module")
def english():
    return hgcompile.compile(GRAMMARS / "english.pcfg")


def test_a_grammatical_sentence(english):
    result = english.parse("she saw the dog with a telescope")
    assert type(result.status) is str
    assert (result.status, result.method, result.energy) == ("grammatical", "chart", 0)
    assert (result.count, result.violations, result.unknown_words) == (2, [], [])
    trees = list(result)
    assert trees == list(result)
    assert isinstance(result.best, nltk.Tree) and result.best == trees[0]
    assert [english.energy(tree) for tree in trees] == [0, 0]
    assert result.cost == pytest.approx(english.cost(result.best))
    assert result.probability == pytest.approx(sum(math.exp(-english.cost(t)) for t in trees))
    assert repr(result) == f"<Parse by chart: grammatical, 2 trees, cost {result.cost:.4f}>"


def test_figures_that_do_not_apply_are_none(english):
    plain, faulty = network("S -> 'a'").parse("a"), english.parse("she")
    assert (plain.cost, plain.probability, plain.log_probability, plain.steps) == (None,) * 4
    assert (faulty.best, faulty.cost, faulty.trajectory, list(faulty)) == (None, None, None, [])
    assert (faulty.count, faulty.probability, faulty.log_probability) == (0, 0, -math.inf)


def test_the_least_energy_is_sought_only_on_request(english, monkeypatch):
    monkeypatch.delattr(chart_result, "Diagnosis")
    result = english.parse("she the dgo")
    assert (result.count, repr(result)) == (0, "<Parse by chart: ungrammatical, unknown 'dgo'>")
    with pytest.raises(NameError):
        _ = result.energy


def test_unknown_words_come_with_near_spellings(english):
    result = english.parse("kim saw the telscope xyzzy xyzzy")
    assert (result.count, result.unknown_words) == (0, ["kim", "telscope", "xyzzy"])
    assert result.near_spellings == {"kim": ["Kim"], "telscope": ["telescope"], "xyzzy": []}


def test_a_list_of_words_may_hold_spaces():
    assert network("S -> 'New York'").parse(["New York"]).best == nltk.Tree("S", ["New York"])


@pytest.mark.parametrize("method", ["chart", "settle"])
def test_lark_leaves_show_the_text(method):
    assert str(network(LARK).parse("x=12", method).best) == "(start (NAME x) = (NUMBER 12))"


def test_each_way_to_split_a_text_is_parsed():
    trees = {str(tree) for tree in network(LARK).parse("iffy")}
    assert trees == {"(start if (NAME fy))", "(start (NAME iffy))"}


@pytest.mark.parametrize("method", ["chart", "settle"])
def test_text_that_cannot_be_split(method):
    result = network(LARK).parse("x = ?", method)
    assert (result.status, result.count, result.energy) == ("ungrammatical", 0, None)
    assert result.unknown_words == ["?"]
    assert list(map(str, result.violations)) == ["no terminal matches '?' at column 5"]


def test_settling_gives_one_tree_and_no_count(english):
    sentence, stated = "she saw the dog with a telescope", []
    result = english.parse(sentence, "settle", trajectory=True, on_units=stated.append)
    assert (result.status, result.count, result.probability) == ("grammatical", None, None)
    assert list(result) == [english.parse(sentence).best]
    assert stated == [result.units]
    assert result.optimal and result.trajectory is not None


def test_settling_reports_only_unknown_words(english):
    assert english.parse("the slept", "settle").violations == []
    (violation,) = english.parse("the dgo", "settle").violations
    assert violation.message == "unknown word 'dgo' at word 2; did you mean 'dog'?"


def test_settling_loads_no_chart_and_the_command_no_nltk():
    script = (
        "import sys; from hgcompile.cli import app; "
        f"command = ['parse', {str(GRAMMARS / 'english.pcfg')!r}]; "
        "app([*command, 'she', '--method', 'settle'], standalone_mode=False); "
        "assert 'hgcompile.parsers.chart' not in sys.modules; "
        "app([*command, 'she slept'], standalone_mode=False); "
        "assert 'nltk' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_notebook_shows_the_tree_or_the_violations_as_text():
    net = network("S -> '<b>' '&'")
    page = BeautifulSoup(net.parse("<b> &")._repr_html_(), "html.parser")
    assert [label.text for label in page.select("svg text")] == ["S", "<b>", "&"]
    page = BeautifulSoup(net.parse("<b> & <i>")._repr_html_(), "html.parser")
    assert page.li.text == "unknown word '<i>' at word 3; did you mean '<b>'?"
    assert not page.find_all(["b", "i"])
    assert [label.text for label in page.select("svg text")] == ["S", "<b>", "&", "<stray>", "<i>"]


@pytest.mark.parametrize(
    ("sentence", "options", "error", "message"),
    [
        ("she", {"method": "guess"}, HgcompileError, "'chart' or 'settle', not 'guess'"),
        ("she", {"steps": 5}, HgcompileError, "belong to the method 'settle'"),
        (None, {}, HgcompileError, "a string or a list of words"),
        (b"she", {}, HgcompileError, "a string or a list of words"),
        ("she " * 1001, {}, LimitError, "1,001 words"),
        (Lattice(1, (Token(1, 1, "she", "she"),)), {}, HgcompileError, "run forward"),
    ],
)
def test_wrong_arguments_are_refused(english, sentence, options, error, message):
    with pytest.raises(error, match=message):
        english.parse(sentence, **options)


def test_a_parse_is_true_only_if_it_is_grammatical(english):
    undecided = english.parse("she saw the dog with a telescope", "settle", steps=1)
    assert list(map(bool, [english.parse("she slept"), english.parse("the slept"), undecided])) == [
        True,
        False,
        False,
    ]


def test_ranked_trees_are_nltks(english):
    tree = nltk.Tree.fromstring("(S (NP (Pro she)) (VP (V slept)))")
    assert next(english.parse("she slept").ranked()) == (tree, english.cost(tree))
