"""The lines of a sentence file, with their expectations."""

import io

import pytest

import hgcompile
from hgcompile import Grammar, GrammarWarning, HgcompileError
from hgcompile.text.sentences import read_sentences


@pytest.mark.parametrize(
    ("line", "parses", "grammatical"),
    [
        ("False: a b", None, False),
        ("TRUE : a b", None, True),
        ("true:a b", None, True),
        ("2\ta b", 2, True),
        ("0\t: a b", 0, False),
        ("3: a b", 3, True),
        ("Infinite : a b", float("inf"), True),
        ("False\ta b", None, False),
    ],
)
def test_expectations_as_people_type_them(line, parses, grammatical):
    assert [sentence[:4] for sentence in read_sentences([line])] == [
        ("a b", 1, parses, grammatical)
    ]


def test_a_line_of_the_grammars_own_signs_is_not_dropped_or_cut_in_silence():
    net = hgcompile.compile(Grammar.fromstring("S -> '#' 'a' | '1' ':' 'a' | 'a'"))
    with pytest.warns(GrammarWarning) as caught:
        results = list(net.parse_all(io.StringIO("# a\n# a note\n1 : a\nTrue : 1 : a\n10:30\n")))
    assert [result.sentence.text for result in results] == ["# a", "a", "1 : a", "10:30"]
    assert [str(warning.message)[:9] for warning in caught] == ["<file>:2:", "<file>:3:"]


def test_a_piped_table_under_a_title_is_not_taken_for_sentences():
    with pytest.raises(HgcompileError, match="<stdin>:2: this line heads a table"):
        list(read_sentences(["Study 1", "item,sentence", "1,she slept"], "<stdin>"))
    assert len(list(read_sentences(["Study 1", "first, sentence"], "<stdin>"))) == 2
