"""The reading rules, each with the grammar that it must give."""

import pytest

from hgcompile.errors import HgcompileError
from hgcompile.reading import read_string

LAYOUT = [
    *(
        (f"S{gap}{arrow}{gap}'a'", "S -> 'a'")
        for arrow in ("->", "-->", "=>", "→", "::=")
        for gap in ("", " ")
    ),
    ("S -> 'a'\n\n  # note\n  | 'b'", "S -> 'a' / S -> 'b'"),
    ("S -> 'a' \\\n 'b'", "S -> 'a' 'b'"),
    ("S -> a \\\n b \\", "S -> 'a' 'b'"),
    ("S -> 'a'\n  B ;\nB -> ';' ; C -> 'c';", "S -> 'a' B / B -> ';' / C -> 'c'"),
    ('S -> A\n"->" A ;', "S -> A '->' A"),
    ("s\n  ::= 'a'", "s -> 'a'"),
    ("/* x -> y\n*/ S -> 'a' /* it's */ 'b' // 'c'\n# 'd'", "S -> 'a' 'b'"),
    ("S -> '#' '//' '/*' \"|\" # '", "S -> '#' '//' '/*' '|'"),
    ("S -> C# http://a.b # note", "S -> 'C#' 'http://a.b'"),
    ("S\u00a0->\u2003'a'\u3000B\u200bC\x1a", "S -> 'a' B C"),
    ("\ufeffS -> 'a'\r\nS -> 'b'\rS -> 'e\u0301'", "S -> 'a' / S -> 'b' / S -> 'é'"),
    ("S -> 'a' | 'a'\nS -> 'a'", "S -> 'a'"),
    ("S -> 'a' | # note\n 'b' |\nA -> 'c'", "S -> 'a' / S -> 'b' / S -> ε / A -> 'c'"),
    ("<s> ::=\n  a |\n  b c", "s -> 'a' / s -> 'b' 'c'"),
    ("S -> 'a' (* S[+Q] -> it's\n *)", "S -> 'a'"),
    ("S -> a (* S[+Q] -> b *)", "S -> 'a'"),
    ("S -> 'a' [+#] # note", "S -> 'a' '+' / S -> 'a' '#'"),
    ("<s> ::= <d>? [a-a]\n<d> ::= [1-2]", "s -> 'a' / s -> d 'a' / d -> '1' / d -> '2'"),
    ('start:a->b\na:"x"->c', "start -> a / a -> 'x'"),
    ('start: a\n |"y" -> b\na: "x"', "start -> a / start -> 'y' / a -> 'x'"),
    ("s -> np:sg\nnp:sg -> it", "s -> np:sg / np:sg -> 'it'"),
]
NAMES = [
    ("वाक्य -> 3sg @NP PRP$ -LRB- 'है'", "वाक्य -> 3sg @NP PRP$ -LRB- 'है'"),
    ("1 -> 2 'a'\n2 -> 1", "1 -> 2 'a' / 2 -> 1"),
    ("E' -> '+' E' E''", "E' -> '+' E' E''"),
    (
        "S -> S+VP S|<A-B>\nS+VP -> 'a'\nS|<A-B> -> 'b'",
        "S -> S+VP S|<A-B> / S+VP -> 'a' / S|<A-B> -> 'b'",
    ),
    ("S->S+VP\nS+VP->'a'", "S -> S+VP / S+VP -> 'a'"),
    ("S -> , ''\n, -> ','\n'' -> \"''\"", "S -> , '' / , -> ',' / '' -> \"''\""),
    ("S -> ADVP|PRT | a\nADVP|PRT -> b", "S -> ADVP|PRT / S -> 'a' / ADVP|PRT -> 'b'"),
    ("S -> ' '|'\n' -> 'a'", "S -> ' '|' / ' -> 'a'"),
    ("S -> # A\n# -> '#'\n# note\nA -> 'a'", "S -> # A / # -> '#' / A -> 'a'"),
    ("S -> # [1.0] # note\n# -> '#' [1.0]", "S -> # [1] / # -> '#' [1]"),
    ("# -> is the arrow\n#A -> '#'\nS -> 'a' # note", "S -> 'a'"),
    ("1 ROOT # ,\n1 # #\n1 , ,", "ROOT -> # , [1] / # -> '#' [1] / , -> ',' [1]"),
    ("@VP->_V -> 'a' @VP->_V", "@VP->_V -> 'a' @VP->_V"),
]
QUOTES = [
    ("S -> 'don't' | 'can't'", 'S -> "don\'t" / S -> "can\'t"'),
    ("S -> ''' ''s' 'dogs'' \"'d\"", 'S -> "\'" "\'s" "dogs\'" "\'d"'),
    ("S -> 'a''b' '('S')'", "S -> 'a' 'b' '(' S ')'"),
    (r"""S -> "\"" S '\' """, r"""S -> '"' S '\\'"""),
    ("S -> “a” ”b” ‘c’ ’d‘ „e“ «f» ‘g’h’", "S -> 'a' 'b' 'c' 'd' 'e' 'f' 'g’h'"),
    ('<s>::="("<a b>")"<c>', "s -> '(' a b ')' c"),
]
NO_QUOTES = [
    ("E -> E + E|( E )|a*", "E -> E '+' E / E -> '(' E ')' / E -> 'a*'"),
    ("<s>::=(<a b><c>)\n<c> ::= c", "s -> '(' a b c ')' / c -> 'c'"),
    ("<op> ::= < | > | <= | <>", "op -> '<' / op -> '>' / op -> '<=' / op -> '<>'"),
    ("E -> E < E > E", "E -> E '<' E '>' E"),
    ("< s > ::= a < s >", "s -> 'a' s"),
    ("P -> 's | ' | o'clock", 'P -> "\'s" / P -> "\'" / P -> "o\'clock"'),
    ('T -> " C "\nC -> c', "T -> '\"' C '\"' / C -> 'c'"),
    ("S -> A ; A;\nA -> a ;", "S -> A ';' A / A -> 'a'"),
    ("S -> A ;\nA -> a", "S -> A ';' / A -> 'a'"),
    ("T -> T -> T", "T -> T '->' T"),
    ("S -> 0 S 1 | 0 1", "S -> '0' S '1' / S -> '0' '1'"),
    ("N -> 0.5 | 1.0 | N at 10:30", "N -> '0.5' / N -> '1.0' / N -> N 'at' '10:30'"),
    ("S -> a # 1\nS -> b # 2", "S -> 'a' / S -> 'b'"),
]
EMPTY = [
    *(
        (f"S -> {a} | {empty}", "S -> 'a' / S -> ε")
        for a in ("a", "'a'")
        for empty in (
            "",
            "''",
            '""',
            "“”",
            "ε",
            "ϵ",
            "𝜀",
            "λ",
            "EPSILON",
            "Lambda",
            "<epsilon>",
            "#",
        )
    ),
    ("S -> 'ε' | 'a' '' 'b'", "S -> 'ε' / S -> 'a' 'b'"),
    ("S -> lambda\nlambda -> 'a'", "S -> lambda / lambda -> 'a'"),
    ("E -> λ x . E", "E -> 'λ' 'x' '.' E"),
]
WEIGHTS = [
    ("S -> 'a' [.25] | [0.5] | 'a' [2.5e-1]", "S -> 'a' [0.5] / S -> ε [0.5]"),
    (
        "S -> a [0.33] | b[0.33] | c [ 0.33 ];",
        "S -> 'a' [0.33] / S -> 'b' [0.33] / S -> 'c' [0.33]",
    ),
    (
        "S ; 1.0\nS -> 'd 'S' ; 0.5\nS -> # ;;0.5 # note",
        "S -> \"'d\" \"'S'\" [0.5] / S -> '#' ';' [0.5]",
    ),
    ("0.25 S --> a\n.75\tS-->b c", "S -> 'a' [0.25] / S -> 'b' 'c' [0.75]"),
    ("3 S -> 'a' S\n1 S ->", "S -> 'a' S [0.75] / S -> ε [0.25]"),
    ("1 <a b> ::= 2\n1 2 ::= c\n1 2 ::= d", "a b -> 2 [1] / 2 -> 'c' [0.5] / 2 -> 'd' [0.5]"),
    ("1 S -> A\n5e-1 A -> a\nA -> b [0.5]", "S -> A [1] / A -> 'a' [0.5] / A -> 'b' [0.5]"),
    ("1\tROOT\tx\ty\n1\tROOT\tx\t1", "ROOT -> 'x' 'y' [0.5] / ROOT -> 'x' '1' [0.5]"),
    ("3\tROOT\tit 's | # note\n1 ROOT", "ROOT -> 'it' \"'s\" '|' [0.75] / ROOT -> ε [0.25]"),
]
STARTS = [
    ("A -> 'a'\nB -> A", "A"),
    ("A -> 'a'\n%start B\nB -> A", "B"),
    ("% start <b>\n<a> ::= a\n<b> ::= c", "b"),
    ("<a> ::= a\n<b> ::= <a> <c>\n<c> ::= <b>", "b"),
    ("<a> ::= a\n<b> ::= <a>\n<c> ::= <a>", "a"),
    ("a ::= 'a'\nb ::= (a | c)*\nc ::= 'c'", "b"),
    ("A -> a ; 1.0\nTOP ; 1.0\nTOP -> A ; 1.0", "TOP"),
    ("1 S a\n1 ROOT S", "ROOT"),
    ("1 S a\n1 START S", "START"),
    ('a: "a"\nb: a', "b"),
    ('a: start\nstart: "a"', "start"),
]
WARNINGS = [
    (
        "S -> NP Conj NP\nNP -> Mary",
        "1: these look like categories, but have no rule and so are words: 'Conj'",
    ),
    ("expr -> trm + expr\nexpr -> a\nterm -> b\nterm -> factor_ x\nfactor -> c", "'factor_'"),
    ("<s> ::= a term\n<term> ::= b", "'term'"),
    ("S -> aSb | ε", "'aSb'"),
    ("S -> 'a'\nS -> 'New York'", "2: sentences are split at spaces"),
    ("n => 0..9", "not ranges: '0..9'"),
    ("Op -> + | // | %", "a comment starts here"),
    ("E -> E || E", "two bars"),
    ("E -> E + E | 'a'", "EBNF's repetition"),
    ("<s> ::= <a>*\n<a> ::= a", "no operators"),
    ("S -> a B\nB -> B | b", "they are categories, not words: 'B'"),
    ("S -> 0S1 | 01", "'0S1'"),
    ("S -> 'a' |\n  | 'b'", "1: bars on both sides of a line break"),
    ("D -> {the, a}", "'{the,', 'a}'"),
    ("D -> the,a", "'the,a'"),
    ("A -> (very very) old", "'(very'"),
    ("S -> a b % note", "'%' and what follows"),
    ("S -> a %note", "'%note' and what follows"),
    ("S -> a -- a note", "'--' and what follows"),
    ("S -> 'a' % note", "so these are categories: '%'"),
    ("S -> A\nA -> 'a' | Bob", "2: the category 'Bob' has no rule; if it is a word"),
    ("S -> Pp\nPP -> 'a'", "1: the category 'Pp' has no rule; did you mean 'PP'?"),
    ("S -> Nuon\nNoun -> 'a'", "did you mean 'Noun'?"),
    ("Grammar with 2 productions (start state = S)\n    S -> 'a'", "2 productions here, but 1"),
    ("S -> 'a' A\nA -> 'b' | B\nB -> A", "infinitely many trees: A, B"),
    ("S -> S E | 'a'\nE -> | 'e'", "infinitely many trees: S"),
    ('start: a*\na: "x"?', "infinitely many trees: start"),
    ("S -> S S [0.9] | 'a' [0.1]", "a probability of 0.89 goes to trees that never end"),
    ("3 S -> S S\n2 S -> a", "a probability of 0.33 "),
    ("S -> 'a' ; 1.0", "keep their quotes"),
    ("1 S a", "no ROOT or START"),
]


@pytest.mark.parametrize(("text", "rules"), LAYOUT + NAMES + QUOTES + NO_QUOTES + EMPTY + WEIGHTS)
def test_rules(text, rules, shown):
    assert shown(read_string(text)) == rules


@pytest.mark.parametrize(("text", "start"), STARTS)
def test_start(text, start):
    grammar = read_string(text)
    assert grammar.symbols[grammar.start].name == start


def test_a_given_start_comes_before_the_files():
    grammar = read_string("%start a\n<a> ::= <b>\n<b> ::= x", start="<b>")
    assert grammar.symbols[grammar.start].name == "b"
    with pytest.raises(HgcompileError, match="'x' is not one of the grammar's categories: a, b"):
        read_string("<a> ::= <b>\n<b> ::= x", start="x")


def test_normalize_scales_each_category(shown):
    grammar = read_string("S -> A [3] | 'b' [1]\nA -> 'a' [0.2]", normalize=True)
    assert shown(grammar) == "S -> A [0.75] / S -> 'b' [0.25] / A -> 'a' [1]"


@pytest.mark.parametrize(("text", "warning"), WARNINGS)
def test_a_doubtful_reading_is_warned_of(text, warning):
    assert warning in "\n".join(read_string(text).warnings)


@pytest.mark.parametrize(
    "text",
    [
        "S -> N runs\nN -> Mary | I",
        "<if> ::= if <if> | x",
        "S -> ('a' S)+ | 'b'",
        "E -> E % E | x",
        "S -> a .\n. -> .",
        "S -> 'a'\nA -> A | 'b'",
        "S -> 'a' | A\nA -> A",
        "S -> S S [0.5] | 'a' [0.5]",
        "S -> 'a' S [0.99999] | 'a' [0.00001]",
        "S -> A A A [0.99]\nA -> 'a' [0.99]",
    ],
)
def test_a_sound_grammar_has_no_warning(text):
    assert read_string(text).warnings == ()
