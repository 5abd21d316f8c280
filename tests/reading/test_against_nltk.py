"""NLTK as the judge of our reader, and NLTK's objects as input."""

import random
from collections import Counter

import nltk
import pytest
from hypothesis import given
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
    for path in [*paths, *GRAMMARS.glob("*cfg")]:
        grammar = read_file(path)
        assert grammar.source.notation == "nltk", path
        assert nltk_agrees(grammar), path


def test_nltks_feature_grammars_are_refused(nltk_data):
    for path in nltk_data.rglob("*.fcfg"):
        with pytest.raises(HgcompileError, match="feature grammar"):
            read_file(path)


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


def test_the_treebanks_grammar_reads_back_from_its_printed_rules(treebank_pcfg):
    # The pound sign's tag opens a comment.
    pound = nltk.Nonterminal("#")
    rules = [rule for rule in treebank_pcfg.productions() if pound not in (rule.lhs(), *rule.rhs())]
    plain = nltk.CFG(treebank_pcfg.start(), [nltk.Production(r.lhs(), r.rhs()) for r in rules])
    lines = (
        f"{rule.lhs()} -> "
        + " ".join(f'"{x}"' if isinstance(x, str) else str(x) for x in rule.rhs())
        for rule in rules
    )
    assert ours(read_string("\n".join(lines))) == theirs(plain)


def test_labels_of_any_type_become_text(shown):
    top, pair = nltk.Nonterminal(1), nltk.Nonterminal(("N", 2))
    grammar = nltk.CFG(top, [nltk.Production(top, [pair, 7, "e\u0301"])])
    assert shown(from_nltk(grammar)) == "1 -> ('N', 2) '7' 'é'"


@pytest.mark.parametrize(
    ("grammar", "cause"),
    [
        (nltk.CFG(nltk.Nonterminal(1), [nltk.Production(nltk.Nonterminal("1"), ["a"])]), "both be"),
        (nltk.grammar.FeatureGrammar.fromstring("S[N=1] -> 'a'"), "feature grammar"),
        (42, "not int"),
    ],
)
def test_objects_that_cannot_be_read_are_refused(grammar, cause):
    with pytest.raises(HgcompileError, match=cause):
        from_nltk(grammar)
