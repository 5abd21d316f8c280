import itertools
import math
import re
from collections import defaultdict

import nltk
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import WORDS, grammars

from hgcompile import Grammar, HgcompileError
from hgcompile.grammar.model import show_rule
from hgcompile.grammar.printing import to_text
from hgcompile.normal_forms import to_normal_form
from hgcompile.reading.sources import to_grammar
from hgcompile.support import limits

LONGEST = 3
FORMS = ["flexible", "strict"]


def sentence_weights(grammar, rounds=4000):
    """Each short sentence's total probability, by plain iteration; 1 in a plain grammar."""
    weighted, table = isinstance(grammar, nltk.PCFG), {}
    for _ in range(rounds):
        new = defaultdict(lambda: defaultdict(float))
        for rule in grammar.productions():
            partial = {(): rule.prob() if weighted else 1}
            for symbol in rule.rhs():
                endings = {(symbol,): 1} if isinstance(symbol, str) else table.get(symbol, {})
                longer = defaultdict(float)
                for (head, p), (tail, q) in itertools.product(partial.items(), endings.items()):
                    if len(head + tail) <= LONGEST:
                        longer[head + tail] += p * q
                partial = longer
            for words, weight in partial.items():
                new[rule.lhs()][words] = new[rule.lhs()][words] + weight if weighted else 1
        if all(new[c] == pytest.approx(table.get(c, {}), rel=1e-13, abs=0) for c in new):
            return dict(new[grammar.start()])
        table = new
    return None


def printed(source, form):
    grammar = Grammar.fromstring(source) if isinstance(source, str) else to_grammar(source)
    reader = nltk.CFG if grammar.probabilities is None else nltk.PCFG
    return reader.fromstring(to_text(to_normal_form(grammar, form).grammar))


@pytest.mark.parametrize("form", FORMS)
@given(grammars())
def test_the_language_is_kept(form, grammar):
    assert sentence_weights(printed(grammar, form)) == sentence_weights(grammar)


@pytest.mark.parametrize("form", FORMS)
@given(grammars(weighted=True))
def test_each_sentence_keeps_its_probability(form, grammar):
    normal = printed(grammar, form)
    # Plain iteration does not converge on a critical grammar.
    if (expected := sentence_weights(grammar, rounds=400)) is not None:
        assert sentence_weights(normal) == pytest.approx(expected, rel=1e-10)


@given(grammars())
def test_the_strict_form_is_the_textbook_form(grammar):
    strict = printed(grammar, "strict")
    for rule in strict.productions():
        shape = [isinstance(symbol, str) for symbol in rule.rhs()]
        if not shape:
            assert rule.lhs() == strict.start()
            assert all(strict.start() not in other.rhs() for other in strict.productions())
        assert shape in ([], [True], [False, False])


@given(grammars())
def test_nltks_parser_accepts_the_same_sentences_in_the_strict_form(grammar):
    def accepts(cfg, words):
        try:
            chart = nltk.ChartParser(cfg).chart_parse(words)
        except ValueError:
            return False
        return any(chart.select(start=0, end=len(words), lhs=cfg.start(), is_complete=True))

    strict = printed(grammar, "strict")
    for words in (w for n in range(LONGEST) for w in itertools.product(WORDS, repeat=n)):
        assert accepts(strict, words) == accepts(grammar, words)


def test_a_near_critical_grammar_keeps_its_probabilities():
    strict = printed("S -> S S [0.5] | [0.499999] | 'a' [0.000001]", "strict")
    weights = sentence_weights(strict)
    assert weights[()] == pytest.approx(1 - math.sqrt(2e-6), rel=1e-12)
    assert weights["a",] == pytest.approx(1e-6 / math.sqrt(2e-6), rel=1e-12)


def test_lost_probability_is_printed_as_a_dead_rule():
    strict = printed("S -> 'a' [0.5] | Loop [0.5]\nLoop -> Loop 'b' [1.0]", "strict")
    assert list(map(str, strict.productions())) == ["S -> 'a' [0.5]", "S -> Lost Lost [0.5]"]


def test_rules_of_probability_zero_stay_in_the_language():
    strict = printed("S -> A 'b' [1.0]\nA -> [1.0] | 'a' [0.0]", "strict")
    assert sentence_weights(strict) == {("b",): 1, ("a", "b"): 0}


def test_unbounded_probabilities_are_refused():
    with pytest.raises(HgcompileError, match="--normalize"):
        printed("S -> S [1.0] | 'a' [0.0]", "strict")


def test_a_category_that_is_nearly_always_empty_keeps_its_words():
    weights = sentence_weights(printed("S -> E [1.0]\nE -> [1.0] | 'a' [1e-20]", "strict"))
    assert weights == pytest.approx({(): 1, ("a",): 1e-20}, rel=1e-12, abs=0)


def test_labels_that_nltk_rejects_are_renamed_without_clashes():
    labels = ["PRP$", "PRP", ",", "COMMA", "-NONE-", "Lost", "epsilon", "a b", "#", "x\ny"]
    categories = list(map(nltk.Nonterminal, labels))
    rules = [nltk.Production(nltk.Nonterminal("%"), categories)]
    rules += [nltk.Production(c, [f"{c}'\""]) for c in categories]
    text = to_text(to_normal_form(to_grammar(nltk.CFG(rules[0].lhs(), rules)), "flexible").grammar)
    loaded = nltk.CFG.fromstring(text)
    assert len({rule.lhs() for rule in loaded.productions()}) == len(loaded.productions()) == 19
    assert len({rule.rhs() for rule in loaded.productions()}) == 19
    assert "# renamed: the category 'PRP$' is PRP_1" in text
    assert len(Grammar.fromstring(text).rules) == 19


@pytest.mark.parametrize("form", FORMS)
@given(grammars(weighted=True) | grammars(), st.text("'\"\\#|[]; aε“”/*<>-", max_size=4))
def test_a_printed_grammar_reads_back_as_nltk_reads_it(form, grammar, word):
    # With no other word to go by, ' |' is two quotes that are words, and a bar between them.
    assume(not re.search(r"\s(\||->)|(\||->)\s", word))

    def with_word(rule):
        right = [word if symbol == "a" and word else symbol for symbol in rule.rhs()]
        weight = {"prob": rule.prob()} if hasattr(rule, "prob") else {}
        return type(rule)(rule.lhs(), right, **weight)

    def shown(read):
        return {show_rule(read.symbols, *rule) for rule in read.rules}

    grammar = type(grammar)(grammar.start(), list(map(with_word, grammar.productions())))
    text = to_text(to_normal_form(to_grammar(grammar), form).grammar)
    assert shown(Grammar.fromstring(text)) == shown(to_grammar(printed(grammar, form)))


def test_tiny_probabilities_are_printed_without_exponents():
    rules = printed("S -> 'a' [0.000000000001] | 'b' [0.999999999999]", "strict").productions()
    assert rules[0].prob() == 1e-12


def test_equal_prefixes_share_one_helper():
    grammar = Grammar.fromstring("S -> A B C | A B A\nA -> A B S | 'a'\nB -> 'b'\nC -> 'c'")
    assert len(to_normal_form(grammar, "flexible").grammar.rules) == len(grammar.rules) + 1


def test_growth_of_the_strict_form_is_limited(monkeypatch):
    monkeypatch.setattr(limits, "STRICT_RULES", 1000)
    chain = "\n".join(f"C{n} -> C{n + 1} | 'w{n}' C{n + 1} | 'x'" for n in range(100))
    with pytest.raises(HgcompileError, match="limit of 1,000"):
        printed(chain, "strict")


def test_atis_has_the_known_flexible_size(nltk_data):
    atis = to_grammar(nltk_data / "grammars/large_grammars/atis.cfg")
    assert (len(atis.rules), len(to_normal_form(atis, "flexible").grammar.rules)) == (5517, 8951)
