"""NLTK as the judge of our reader, and NLTK's objects as input."""

import math
import random
from collections import Counter

import nltk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import GRAMMARS, grammars

from hgcompile.errors import HgcompileError
from hgcompile.grammar.model import Kind
from hgcompile.reading import from_nltk, read_file, read_string

PIECES = [
    *("S", "A", "A/B", "A^<S>", "A-b", "1", "é", "x²", "है", "//", "epsilon", "A'", "<A>"),
    *("'a'", '"b"', "'a b'", "''", "'''", "'it's'", '"\'d"', "'#'", "'|'", "'\\'", "“a”", "';'"),
    *("|", "|", "\\\n", "\n|", "# c", "*", ";", "->", "[1.0]", "\u200b", "\nA ->", "\n%start A\n"),
]


def ours(grammar):
    def item(number):
        kind, name, _ = grammar.symbols[number]
        return name if kind is Kind.WORD else nltk.Nonterminal(name)

    weights = grammar.probabilities or [0] * len(grammar.rules)
    rules = {
        (item(category), tuple(map(item, children))): weight
        for (category, children), weight in zip(grammar.rules, weights, strict=True)
    }
    return item(grammar.start), rules


def theirs(grammar):
    rules = Counter()
    for rule in grammar.productions():
        rules[rule.lhs(), rule.rhs()] += rule.prob() if isinstance(grammar, nltk.PCFG) else 0
    totals = Counter()
    for (left, _), weight in rules.items():
        totals[left] += weight
    scaled = {rule: weight / max(1, totals[rule[0]]) for rule, weight in rules.items()}
    return grammar.start(), pytest.approx(scaled, rel=1e-11)


def nltk_agrees(grammar):
    reader = nltk.PCFG if grammar.probabilities else nltk.CFG
    try:
        return theirs(reader.fromstring(grammar.source.text)) == ours(grammar)
    except ValueError:
        return False


def test_nltks_own_grammars_read_to_its_productions(nltk_data):
    paths = [path for ending in ("cfg", "pcfg") for path in nltk_data.rglob(f"*.{ending}")]
    assert len(paths) > 10
    for path in [*paths, *GRAMMARS.glob("*.cfg"), *GRAMMARS.glob("*.pcfg")]:
        grammar = read_file(path)
        assert grammar.source.notation == "nltk", path
        assert nltk_agrees(grammar), path


@pytest.mark.slow
def test_a_real_file_is_called_nltk_exactly_when_nltk_agrees(wild_grammars):
    claims = Counter()
    for path in sorted(wild_grammars.glob("*/*.*")):
        try:
            grammar = read_file(path)
        except HgcompileError:
            continue
        claims[grammar.source.notation == "nltk", nltk_agrees(grammar)] += 1
    assert claims.keys() == {(True, True), (False, False)}


def test_a_random_text_is_called_nltk_exactly_when_nltk_agrees():
    chance, claims = random.Random(0), Counter()
    for _ in range(4000):
        pieces = ["S", "->", *chance.choices(PIECES, k=chance.randrange(5))]
        text = "".join(
            piece + chance.choice(["", " ", " ", " ", "\t", "\u00a0"]) for piece in pieces
        )
        try:
            grammar = read_string(text)
        except HgcompileError:
            continue
        claims[claim := grammar.source.notation == "nltk"] += 1
        assert claim == nltk_agrees(grammar), text
    assert min(claims[True], claims[False]) > 300


def test_scaled_weights_are_not_nltks():
    assert read_string("S -> 'a' [0.995]").source.notation == "nltk"
    assert read_string("S -> 'a' [0.995]", normalize=True).source.notation != "nltk"
    assert read_string("S -> 'a' [1.0]", normalize=True).source.notation == "nltk"


@given(grammars() | grammars(weighted=True))
def test_objects_keep_their_productions(grammar):
    assert ours(from_nltk(grammar)) == theirs(grammar)


def written(grammar, form, quote):
    def show(item):
        return quote(item) if isinstance(item, str) else str(item)

    rules = ((r.lhs(), " ".join(map(show, r.rhs())), r.prob()) for r in grammar.productions())
    return "\n".join([f"%start {grammar.start()}", *(form.format(*rule) for rule in rules)])


def in_quotes(word):
    return f"'{word}'" if '"' in word else f'"{word}"'


def assert_reads_as(text, grammar, tolerance=1e-11):
    start, rules = ours(read_string(text))
    expected = {(rule.lhs(), rule.rhs()): rule.prob() for rule in grammar.productions()}
    assert (start, rules.keys()) == (grammar.start(), expected.keys())
    assert all(math.isclose(rules[rule], p, rel_tol=tolerance) for rule, p in expected.items())


@pytest.fixture(scope="module")
def binarised_pcfg(treebank_trees):
    trees = [tree.copy(deep=True) for tree in treebank_trees[::3]]
    for tree in trees:
        tree.collapse_unary(collapsePOS=True)
        tree.chomsky_normal_form(horzMarkov=2, vertMarkov=1)
    return nltk.induce_pcfg(nltk.Nonterminal("S"), [r for t in trees for r in t.productions()])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["treebank_pcfg", "binarised_pcfg"])
def test_a_treebanks_grammar_reads_back_with_all_its_labels(name, request):
    grammar = request.getfixturevalue(name)
    assert_reads_as(str(grammar), grammar, tolerance=1e-4)
    for form in ("{} -> {} [{}]", "{2} {0} --> {1}"):
        assert_reads_as(written(grammar, form, in_quotes), grammar)


def test_tags_that_are_their_own_words_need_no_quotes():
    tags = [*map(nltk.Nonterminal, [*",.:;$#\"'()", "``", "''", "--", "-LRB-"])]
    rules = [nltk.ProbabilisticProduction(tag, [tag.symbol()], prob=1) for tag in tags]
    top = nltk.Nonterminal("S")
    grammar = nltk.PCFG(top, [nltk.ProbabilisticProduction(top, tags * 2, prob=1), *rules])
    for form in ("{} -> {} [{}]", "{2} {0} --> {1}", "{} -> {} ; {}", "{2} {0} {1}"):
        assert_reads_as(written(grammar, form, str), grammar)


tags = st.sampled_from(
    [
        *",.:;$#\"'()*?",
        "``",
        "''",
        "--",
        "-NONE-",
        "PRP$",
        "NP-SBJ=2",
        "ADVP|PRT",
        "$(",
        "(S\\NP)/NP",
    ]
)
labels = tags | st.builds(
    str.format, st.sampled_from(["NP|<{}-{}>", "{}^<{}>", "S+{}+{}", "@S->_{}_{}"]), tags, tags
)


@given(st.lists(labels, min_size=1, max_size=5, unique=True))
@settings(max_examples=150)
def test_any_treebank_label_is_a_name(names):
    top, categories = nltk.Nonterminal("S"), list(map(nltk.Nonterminal, names))
    rules = [nltk.ProbabilisticProduction(top, [*categories, "a", *categories], prob=1)]
    rules += [nltk.ProbabilisticProduction(left, ["#"], prob=1) for left in categories]
    grammar = nltk.PCFG(top, rules)
    assert_reads_as(str(grammar), grammar)
    for form in ("{} -> {} [{}]", "{2} {0} --> {1}"):
        assert_reads_as(written(grammar, form, in_quotes), grammar)


words = st.text("a'\"\\ |#[]\n\xa0\u200b\u2028‘", min_size=1) | st.just("1\\/2")


# Without a rule, a name that opens with a quote cannot be told from the start of a word.
undefined = labels.filter(lambda name: name[0] not in "'\"").map(nltk.Nonterminal)


@given(st.lists(undefined | words, max_size=6))
@settings(max_examples=150)
def test_a_printed_grammar_keeps_any_word_and_names_without_rules(right):
    left, top = nltk.Nonterminal("A"), nltk.Nonterminal("''")
    grammar = nltk.CFG(top, [nltk.Production(left, right), nltk.Production(top, [left])])
    assert ours(read_string(str(grammar))) == theirs(grammar)


def test_labels_of_any_type_become_text(shown):
    top, pair = nltk.Nonterminal(1), nltk.Nonterminal(("N", 2))
    grammar = nltk.CFG(top, [nltk.Production(top, [pair, 7, "e\u0301"])])
    assert shown(from_nltk(grammar)) == "1 -> ('N', 2) '7' 'é'"


@pytest.mark.parametrize(
    ("grammar", "cause"),
    [
        (nltk.CFG(nltk.Nonterminal(1), [nltk.Production(nltk.Nonterminal("1"), ["a"])]), "both be"),
        (42, "not int"),
    ],
)
def test_objects_that_cannot_be_read_are_refused(grammar, cause):
    with pytest.raises(HgcompileError, match=cause):
        from_nltk(grammar)
