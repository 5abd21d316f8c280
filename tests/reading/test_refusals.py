"""Wrong grammars are refused, at the right place and for the right cause."""

import pytest

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.reading import read_string
from hgcompile.support import limits

FAULTS = [
    ("Det -> 'a' | 'the", 1, 14, "never closed"),
    ("Det -> 'a | 'the'", 1, 8, "never closed"),
    ("S -> ( 'a' ]", 1, 6, "never closed by a )"),
    ("S -> 'a' )", 1, 10, "closes nothing"),
    ("S -> * 'a'", 1, 6, "follows nothing"),
    ("S -> 'a' /* b", 1, 10, "comment is never closed"),
    ("S -> 'a' ; 'b'", 1, 10, "semicolon ends its rule"),
    ("S -> 'a'\n  'b' B\nB -> 'c' ;", 2, 3, "no arrow"),
    ("S -> a\n  b c ;", 2, 3, "no arrow"),
    ("S -> a\n -> b", 2, 2, "no left side"),
    ("| a\nS -> b", 1, 1, "follows no rule"),
    ("S -> 'a' B -> 'b'", 1, 12, "second arrow"),
    ("S -> a B B -> b", 1, 12, "second arrow"),
    ("A B -> a", 1, 1, "only one category"),
    ("'a' -> 'b'", 1, 1, "no quotes"),
    ("S = 'a'", 1, 1, "the arrows are"),
    ("S==>a", 1, 2, "the arrows are"),
    ("S\nS -> a", 1, 1, "%start S"),
    ("%token a\nS -> a", 1, 1, "directives are"),
    ("%start A\n%start B\nA -> B", 2, 1, "already A"),
    ("# nothing\n", 1, 1, "no rules"),
    ("", 1, 1, "no rules"),
    (
        "S -> 'a' [0.6] | 'b' [0.6]",
        1,
        1,
        "of S sum to 1.2, not 1; correct them, or scale them with normalize=True",
    ),
    ("S -> 'a' [1.0] | 'b'", 1, 18, "this has none"),
    ("S -> 'a' [-1]", 1, 6, "cannot be -1"),
    ("S -> 'a' [0.5] 'b' [0.5]", 1, 1, "sum to 0.5"),
    ("S -> 'a'* [1.0]", 1, 6, "EBNF"),
    ("S ; 0.5\nS -> a ; 1.0", 1, 1, "one start"),
    ("S ; 1.0 | a\nS -> a ; 1.0", 1, 1, "no arrow"),
    ("0 ROOT a", 1, 1, "cannot be scaled"),
    ("1 ROOT a\n1 ROOT b\nROOT c", 3, 1, ".gr file"),
    ("1 ROOT a\n1 ROOT b\n1 ROOT -> c", 3, 8, "no arrow"),
    ("1\tROOT\ta b\t1\n1\tROOT\tc", 1, 12, "fourth column"),
    ("1 S -> A\n2 A -> a\n3 A -> b", 1, 1, "rules' numbers"),
    ("1. S -> A\n2. A -> a", 1, 1, "one plain weight"),
    ("(1) S -> A\n(2) A -> a", 1, 1, "one plain weight"),
    ("1 / 2 S --> a\n1 / 2 S --> b", 1, 1, "one plain weight"),
    ("0.5 S -> a | b", 1, 1, "one alternative"),
    ("1 S -> a [1.0]", 1, 1, "the only one"),
    ("0.5 S -> a\n0.6 S -> b", 1, 1, "sum to 1.1"),
    ("1 S -> a\nS -> b", 2, 6, "start its line with one"),
    ("S -> 'a' (* b", 1, 10, "comment is never closed"),
    ("S -> 'a' |\nA = 'b'", 2, 1, "the arrows are"),
    ("L -> alpha | lambda\nL -> epsilon", 2, 6, "lambda and epsilon"),
    ("<e> ::= <e> + <e> | [0-9]+", 1, 21, "words in quotes"),
    ("s ::= 'x' [abc]", 1, 11, "class"),
    ("s ::= 'x' [^a-z]", 1, 11, "class"),
    ("s ::= 'x' [z-a]", 1, 11, "class"),
    ("s ::= 'x' [ a-z ]", 1, 13, "class"),
    ("s ::= 'x' [a-z|A-Z]", 1, 12, "class"),
    ("s ::= 'a'..'z'", 1, 10, "ranges"),
    ("s ::= 'a' | ... | 'z'", 1, 13, "ranges"),
    ("s ::= 'a', s ;", 1, 10, "commas"),
    ("s ::= 'a'{3} | 'b'", 1, 11, "counts"),
    ("NP -> (Det) 'dog'", 1, 7, "write Det? or [Det] if it is optional, and Det if it is not"),
    ("NP -> ( 'the' ) N", 1, 7, "write 'the'? or ['the'] if"),
    ("NP -> 'a' (N') [1.0]", 1, 11, "write N'? or [N'] if"),
    ("<np> ::= 'a' (<noun phrase>)", 1, 14, "write <noun phrase>? or"),
    ("E -> 'a' | (E)", 1, 12, "in quotes if they are words"),
    ("S -> ('a' (B))*", 1, 11, "write B? or"),
    ("NP -> 'dog' (P NP)", 1, 13, "write (...)? or [...] if"),
    ("NP -> (Adj+) 'dog'", 1, 7, "write (...)? or [...] if"),
    ("NP -> (Det) dog\nDet -> the", 1, 7, "in quotes and write Det?"),
    ("A -> (very) old", 1, 6, "with very and without it"),
    ("1 ROOT (Det) dog\n1 Det the", 1, 8, "with Det and without it"),
]
WEIGHT_FORMS = [
    *(
        f"S -> {{}}{form}"
        for form in (
            " (W)",
            " ( W )",
            ":W",
            " : W",
            " # W",
            " // W",
            " /* W */",
            " W",
            "\tW",
            ", W",
            " <W>",
            " p=W",
            " [p=W]",
            " | W",
            " @W",
            " # p = W",
        )
    ),
    *(
        "S -> W {}",
        "S -> (W) {}",
        "1 W S -> {}",
        "[W] S -> {}",
        "S W -> {}",
        "S[W] -> {}",
        "S:W -> {}",
    ),
]


@pytest.mark.parametrize(("text", "line", "column", "cause"), FAULTS)
def test_fault(text, line, column, cause, problems):
    first = problems(text)[0]
    assert (first.line, first.column) == (line, column)
    assert cause in first.message


@pytest.mark.parametrize("form", WEIGHT_FORMS)
@pytest.mark.parametrize("words", [("a", "b"), ("'a'", "'b'")])
def test_other_forms_of_weight_are_refused_with_the_accepted_one(form, words, problems):
    rules = (
        form.format(word).replace("W", w) for word, w in zip(words, ("0.8", "0.2"), strict=True)
    )
    assert "A -> B C [0.5]" in problems("\n".join(rules))[0].message


@pytest.mark.parametrize(
    "text",
    [
        "S -> A 3\nS -> b 1\nA -> a 1",
        "S -> A (3)\nA -> 'a' (1)",
        "S -> A # 3\nS -> b # 1",
        "S -> a -0.7\nS -> b -0.7",
        "S -> 'a' [50%] | 'b' [50%]",
        "S -> a [1/2] | b [1/2]",
        "S -> 'a' [0,5] | 'b' [0,5]",
        "S -> N V\nV -> runs\nV -> is\nV -> go\nN -> he 0.6 | it 0.4",
        "S -> N V\nV -> runs\nN -> he ; 0.6",
        "S -> N V\nV -> runs\nN -> he # 0.6",
    ],
)
def test_counts_and_weights_on_a_few_rules_are_refused_too(text, problems):
    assert "A -> B C [0.5]" in problems(text)[0].message


OTHER_FORMATS = [
    ("JFLAP", '<?xml version="1.0"?><!--Created with JFLAP--><structure>\n<type>grammar</type>'),
    ("JFLAP", "<structure>&#13;\n\t<type>grammar</type>&#13;\n\t<!--The rules.-->&#13;"),
    ("JFLAP", "<structure><type>grammar</type><production><left>S</left></production>"),
    ("ANTLR", "// note\nparser grammar P;\noptions { tokenVocab=L; }\ns : A b ;"),
    ("ANTLR", "grammar G;\ns: 'a' EOF;\nWS: [ \\t]+ -> skip;"),
    ("ANTLR", "s : 'a' b\n  | b\n  ;\nb : 'c' ;"),
    ("yacc", "%{\nint f() {\n p->x = 1;\n}\n%}\n%%\n/* note */\ns : s 'a' { $$ = $1; }\n | ;\n%%"),
    ("yacc", "%token NUM\nsum: sum '+' NUM | NUM"),
    ("ABNF", '; note\nnumber = 1*digit\ndigit = "0" / "1"'),
    ("ABNF", "bit = %x30-31"),
    ("ABNF", 'a = "x"\na =/ "y"'),
    ("ABNF", "#ABNF 1.0 UTF-8;\nlanguage en;\npublic $yes = yes | yeah;"),
    ("JSGF", "#JSGF V1.0;\ngrammar hello;\npublic <greet> = (hi | hello) <name>;"),
    ("JSGF", "#JSGF V1.0;\n<name> = /2/ ada\n | /1/ bob;"),
    ("DCG", "% it's a note\ns --> np, vp. % so\nnp --> [the], n.\nn --> ['Ada']."),
    ("DCG", "s(s(A, B)) -->\n    np(A),\n    vp(B).\nnp(x) --> [x] ; [y].\nlex(dog, n)."),
    ("DCG", "s --> []."),
    ("counts", "3 WORDTAG N bees\n3 1-GRAM N"),
    ("counts", "S NP VP 12\nNP she 3"),
    ("counts", "S\tNP\tVP\t0.5\nNP\tshe\t1/3\n"),
    ("tree file", "(S (NP Ada) (VP runs))\n(S (NP Bob) (VP runs))"),
    ("tree file", "(ROOT\n  (S\n    (NP|<CD--NONE-> (: ;) (X a:))))"),
    ("tree file", "1\t(S a)"),
    ("colour codes", "S -> \x1b[32ma\x1b[0m"),
    ("tree file", '["S", ["NP", "Ada"]]'),
]


@pytest.mark.parametrize(("name", "text"), OTHER_FORMATS)
def test_another_format_is_refused_by_name_in_one_line(name, text):
    with pytest.raises(HgcompileError, match=rf"\Ag: this is [^;]*{name}.*\Z"):
        read_string(text, name="g")


@pytest.mark.parametrize(
    "text",
    [
        "s --> title name\ntitle --> Mr.\nname --> ada",
        "s --> a .\na --> b .",
        "1 ROOT : D\n1 : ;\n1 D 0\n1 D 1/2",
        "1 ROOT NONTERMINAL\n1 NONTERMINAL x 1",
        "s ::= 'a'\n  (s s)? ;",
        'start: "a" ~ 3',
        'start: (a (a a)) /;#x/\na: ";"',
    ],
)
def test_what_only_resembles_another_format_is_read(text):
    assert read_string(text).rules


def test_all_faults_are_reported_at_once(problems):
    found = problems("S -> 'a\n  | \"b\nA -> ( 'c'\nB 'd'\nC -> 'e'\nD -> 'f' [xyz]")
    assert [problem.line for problem in found] == [1, 2, 3, 4, 6]
    assert str(found[0]) == "g:1:6: this quote is never closed\n  S -> 'a\n       ^"


def test_a_flood_of_faults_is_cut_short(problems):
    found = problems("not a rule\n" * 500)
    assert len(found) == 21
    assert "480 more faults" in found[-1].message


@pytest.mark.parametrize(
    "form", ["S -> 'a'{}", "S -> a{}", "1 ROOT a{}", "S -> a{} ; 1.0", 'start: "a"{}']
)
def test_rule_length_limit(form, problems):
    symbol = " start" if "start" in form else " S"
    assert read_string(form.format(symbol * (limits.RULE_LENGTH - 1))).rules
    for length in (limits.RULE_LENGTH, 6 * limits.RULE_LENGTH):
        assert "limit of 1,000" in problems(form.format(symbol * length))[0].message


@pytest.mark.parametrize("head", ["S -> ", "start: "])
def test_nesting_limit(head, problems):
    def nested(depth):
        return head + '("a" ' * depth + ")?" * depth

    assert read_string(nested(limits.NESTING_DEPTH)).rules
    assert "limit of 100" in problems(nested(limits.NESTING_DEPTH + 1))[0].message


def test_ebnf_limit(monkeypatch):
    monkeypatch.setattr(limits, "EBNF_RULES", 2_000)
    with pytest.raises(LimitError, match="EBNF of S"):
        read_string("S -> ('a'|'b')* 'a'" + " ('a'|'b')" * 40)
