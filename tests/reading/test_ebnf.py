"""EBNF against a plain twin: Python's regular expressions over the children's letters."""

import itertools
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hgcompile
from hgcompile.grammar.model import Kind
from hgcompile.reading import read_string

LONGEST = 5
SEQUENCES = ["".join(s) for n in range(LONGEST + 1) for s in itertools.product("abc", repeat=n)]


def expressions(forms):
    """Pairs of an expression in a grammar's notation and the same as a regular expression."""

    def combine(form, left, right):
        return tuple(form[side].format(left[side], right[side]) for side in (0, 1))

    letters = st.sampled_from([(f'"{letter}"', letter) for letter in "abc"])
    return st.recursive(
        letters,
        lambda parts: st.builds(combine, st.sampled_from(forms), parts, parts),
        max_leaves=10,
    )


FORMS = [
    ("{} {}", "{}{}"),
    ("({} | {})", "(?:{}|{})"),
    ("({})* {}", "(?:{})*{}"),
    ("{} ({})+", "{}(?:{})+"),
    ("({})? {}", "(?:{})?{}"),
    ("[ {} | {} ]", "(?:{}|{})?"),
    ("({} | ) {}", "(?:{}|){}"),
]
ONLY_QUOTED = [("{{ {} {} }}", "(?:{}{})*"), ("[ {} ]+ {}", "(?:{})*{}")]
ONLY_LARK = [("({})~2 {}", "(?:{}){{2}}{}"), ("{} ({})~0..2", "{}(?:{}){{0,2}}")]


def derivations(grammar):
    """Count the start's derivations of each short sequence of visible children."""
    counts = Counter()
    pending = [rule.children for rule in grammar.rules_of[grammar.start]]
    while pending:
        children = pending.pop()
        kinds = [grammar.symbols[child].kind for child in children]
        assert Kind.GROUP not in kinds[1:]
        if len(children) > LONGEST:
            continue
        if Kind.GROUP in kinds:
            rights = [rule.children for rule in grammar.rules_of[children[0]]]
            assert all(grammar.symbols[right[-1]].kind is not Kind.GROUP for right in rights)
            pending += [right + children[1:] for right in rights]
        else:
            counts["".join(grammar.symbols[child].name for child in children)] += 1
    return counts


def each_once(regex):
    return Counter(filter(re.compile(regex).fullmatch, SEQUENCES))


@given(expressions(FORMS + ONLY_QUOTED), expressions(FORMS))
def test_each_sequence_has_one_derivation(first, second):
    grammar = read_string(f"S -> {first[0]}\nS -> {second[0]}")
    assert derivations(grammar) == each_once(f"{first[1]}|{second[1]}")


@given(expressions(FORMS + ONLY_LARK))
def test_each_sequence_has_one_derivation_in_lark(expression):
    assert derivations(read_string(f"start: {expression[0]}")) == each_once(expression[1])


@pytest.mark.parametrize(
    ("right", "regex"),
    [("a* a*", "a*"), ("'c' [a]", "ca?"), ("'c' [a-b]+", "c[ab]+"), ("(a | ε) 'c' a+?", "a?ca*")],
)
def test_examples(right, regex):
    assert derivations(read_string(f"S -> {right}\na -> 'x'")) == each_once(regex)


@pytest.mark.parametrize(
    ("right", "regex"),
    [
        ("('b' a) | ('c' a)", "ba|ca"),
        ("(('b' a) | 'c')+", "(ba|c)+"),
        ("(a | 'b') 'c'", "[ab]c"),
        ("(a*) 'c'", "a*c"),
        ("(a? ['b']) 'c'", "a?b?c"),
        ("(a) ? 'c'", "a?c"),
    ],
)
def test_round_brackets_that_cannot_mean_an_option_are_read(right, regex):
    assert derivations(read_string(f"S -> {right}\na -> 'x'")) == each_once(regex)


def test_a_class_is_a_choice_of_words():
    assert read_string("s ::= 'x' [0-2_] [+-]").names(Kind.WORD) == [*"x012_+-"]


def test_helpers_are_named_apart_from_other_categories():
    alone = read_string("args -> 'a' (',' 'a')*").names(Kind.GROUP)
    among = read_string("S -> 'b'+ args\nargs -> 'a' (',' 'a')*").names(Kind.GROUP)
    assert alone == ["args#1"]
    assert among == ["S#1", "args#1"]


def test_idle_brackets_round_several_symbols_are_plain_grouping_after_an_ebnf_arrow():
    net = hgcompile.compile(hgcompile.Grammar.fromstring("s ::= 'a' ('b' 'c')"))
    assert net.parse("a b c") and not net.parse("a")


def test_a_read_grammar_takes_another_start_as_its_text_spells_it():
    grammar = hgcompile.Grammar.fromstring("<s> ::= <é> <é>\n<é> ::= 'a'")
    for start in ("é", "<é>", "e\u0301"):
        assert hgcompile.compile(grammar, start=start).parse("a")
