"""Lark grammars and their lexer, against lark's default parser."""

import itertools
import json

import lark
import pytest

import hgcompile
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.reading import read_file, read_string
from hgcompile.surfaces.lark import lexer as lexing
from hgcompile.surfaces.lark.lexer import Lexer
from hgcompile.text.lattice import Lattice, Token, UnsplittableError

CALLS = """
start: NAME "(" [NAME ("," NAME)*] ")" | "if"i /[0-9]+(?=!)/ "!"
NAME: /[a-z]+/
%ignore " "
"""
# Each grammar with the characters that its texts are made of.
JUDGED = [
    ('start: (A | "ab")+ "b"?\nA: /a+/\n%ignore " "', "ab "),
    ('start: "a" WS "b" WS?\nWS: / +/\n%ignore WS', "ab "),
    ('start: WS "a"?\nWS: / +/\n%ignore WS', "a "),
    ('start: ("/" "a")*\n%ignore /\\/\\/a*/', "/a"),
    ('start: "a"i "A" | "b"i~1..2', "aAbB"),
    ('start: list{"a", _SEP}\nlist{x, s}: x (s x)*\n_SEP: "," | ",,"', "a,"),
    ('?start: x\n!x.2: "(" x* ")" -> pair | "0".."1"\nunused: /z*/', "()0"),
    ("start: INT (WORD INT)?\n%import common (INT, WORD, WS)\n%ignore WS", "1a\n"),
    (r'start: /[^\ud800-\udfff]/ "b"', "ab"),
    ('start: "a\u2028" | "\ufeffa"', "a\u2028\ufeff"),
    ('start: /a(?!b)/ "b"? | /(?<=a)b/ | "a" /(?<=a)a/', "ab"),
]


def accepts(grammar, text):
    """A plain recogniser: grow the set of symbols on spans until it stops growing."""
    try:
        length, tokens = grammar.surface_data.split(text)
    except UnsplittableError:
        return False
    words = {s.name: number for number, s in enumerate(grammar.symbols) if grammar.is_word[number]}
    spans, known = {(words[token.word], token.begin, token.end) for token in tokens}, None
    while spans != known:
        known = set(spans)
        for (category, children), begin in itertools.product(grammar.rules, range(length + 1)):
            ends = {begin}
            for child in children:
                ends = {end for symbol, at, end in known if symbol == child and at in ends}
            spans |= {(category, begin, end) for end in ends}
    return (grammar.start, 0, length) in spans


def lark_accepts(parser, text):
    try:
        parser.parse(text)
    except lark.UnexpectedInput:
        return False
    except RuntimeError as error:
        # Lark trips over its own parses where ignored text at the end gives it two.
        assert "multiple start symbol items" in str(error)
    return True


@pytest.mark.parametrize(("source", "letters"), JUDGED)
def test_verdicts_are_larks(source, letters):
    grammar, parser = read_string(source), lark.Lark(source)
    texts = ["".join(s) for length in range(5) for s in itertools.product(letters, repeat=length)]
    accepted = [text for text in texts if accepts(grammar, text)]
    assert accepted == [text for text in texts if lark_accepts(parser, text)]
    assert accepted


@pytest.mark.parametrize(
    "source",
    [
        'start: "e\u0301"',
        'start: "\u00e9"',
        'start: LETTER "\u0301"\nLETTER: /[a-z]/',
        "start: /e\u0301|\u212b/",
        r"start: /[\u0958-\u095f]/",
    ],
)
def test_accents_are_told_apart_as_lark_tells_them(source, run, tmp_path):
    texts = ["e\u0301", "\u00e9", "\u212b", "\u00c5", "\u095b", "\u091c\u093c"]
    verdicts = [lark_accepts(lark.Lark(source), text) for text in texts]
    (tmp_path / "g.lark").write_text(source, "utf-8")
    lines = (f"{verdict} : {text}\n" for verdict, text in zip(verdicts, texts, strict=True))
    (tmp_path / "sentences").write_text("".join(lines), "utf-8")
    assert run("parse", "g.lark", "--sentences", "sentences").exit_code == 0
    net = hgcompile.compile(tmp_path / "g.lark")
    assert [bool(net.parse(text).count) for text in texts] == verdicts
    tree = net.parse(texts[verdicts.index(True)]).best
    (tmp_path / "trees").write_text(str(tree), "utf-8")
    assert net.energy(tree) == net.energy(str(tree)) == 0
    assert run("energy", "g.lark", "--trees", "trees").stdout == "line 1: energy 0\n"
    assert net.verify(tmp_path / "sentences", tmp_path / "trees").ok


def test_a_tree_with_the_other_spelling_of_an_accent_is_ungrammatical():
    assert hgcompile.compile(read_string('start: "\u00e9"')).energy("(start e\u0301)") > 0


def test_terminals_are_categories_and_strings_are_words(shown):
    grammar = read_string('start: NAME "=" /[0-9]/ _END\nNAME: /[a-z]+/\n_END: ";"')
    assert shown(grammar) == (
        "NAME -> '<NAME>' / /[0-9]/ -> '</[0-9]/>' / _END -> ';' / start -> NAME '=' /[0-9]/ _END"
    )


def test_a_lattice_is_dense_and_has_no_dead_ends():
    lexer = read_string('start: ("a" | "ab" | "abc" | "b" | "d")+\n%ignore " "').surface_data
    assert lexer.split(" abc d ") == Lattice(2, (Token(0, 1, "abc", "abc"), Token(1, 2, "d", "d")))
    assert lexer.split("  ") == Lattice(0, ())


def test_text_that_cannot_be_split_is_named():
    with pytest.raises(UnsplittableError) as caught:
        read_string(CALLS).surface_data.split("f(a, $b c)")
    assert (caught.value.offset, caught.value.piece) == (5, "$b")


@pytest.mark.parametrize(
    ("category", "text", "word"),
    [
        ("NAME", "foo", "<NAME>"),
        ("NAME", "if", "<NAME>"),
        ("NAME", "<NAME>", "<NAME>"),
        ("NAME", "f00", "f00"),
        ("start", "IF", "if"),
        ("start", "foo", "foo"),
        ("/[0-9]+(?=!)/", "12", "</[0-9]+(?=!)/>"),
    ],
)
def test_word_for(category, text, word):
    assert read_string(CALLS).surface_data.word_for(category, text) == word


def test_a_lexer_survives_json():
    lexer = read_string(CALLS).surface_data
    assert Lexer.from_json(json.loads(json.dumps(lexer.to_json()))) == lexer


@pytest.mark.parametrize(
    "change",
    [
        {"terminals": [["a", "(", None]]},
        {"terminals": [[1, "a", None]]},
        {"terminals": ["abc"]},
        {"ignored": "ab"},
        {"ignored": None},
    ],
)
def test_a_malformed_lexer_is_refused(change):
    with pytest.raises((ValueError, TypeError, KeyError)):
        Lexer.from_json(read_string(CALLS).surface_data.to_json() | change)


@pytest.mark.skipif(not hasattr(lexing.signal, "setitimer"), reason="needs interval timers")
def test_a_regex_that_hangs_is_stopped(monkeypatch):
    monkeypatch.setattr("hgcompile.support.limits.LARK_SPLIT_SECONDS", 0.1)
    with pytest.raises(LimitError, match="splitting this text"):
        read_string("start: /(a+)+b/").surface_data.split("a" * 60)


def test_imports_come_from_beside_the_file(tmp_path):
    (tmp_path / "main.lark").write_text("%import .words.WORD\nstart: WORD+")
    (tmp_path / "words.lark").write_text('WORD: "é"', encoding="utf-16")
    assert accepts(read_file(tmp_path / "main.lark"), "éé")
    (tmp_path / "words.lark").write_text('WORD: "a"\nB: (')
    with pytest.raises(HgcompileError, match=r"words\.lark:2:5: "):
        read_file(tmp_path / "main.lark")
    (tmp_path / "words.lark").write_text('%import .main.start\nWORD: "a"')
    with pytest.raises(LimitError, match="circle"):
        read_file(tmp_path / "main.lark")


@pytest.mark.parametrize(
    ("text", "places", "cause"),
    [
        ("start: _INDENT\n%declare _INDENT", [(2, 1)], "%declare _INDENT"),
        ('start: a B\na: c "x"', [(1, 10), (2, 4)], "never defined"),
        ("start: (\nb: 'x'\nc: b d", [(1, 9), (2, 4), (3, 6)], "unclosed parenthesis"),
        ('start: "a"\nstart: "b"', [(2, 1)], "more than once"),
        ("start: A\nA: /a*/", [(2, 1)], "can match nothing"),
        ("start: /(/", [(1, 8)], "bad regular expression"),
        ("%import nowhere.X\nstart: X", [(1, 9)], "nowhere.lark"),
        ('A: "a"', [(1, 1)], "no rules"),
    ],
)
def test_faults(text, places, cause, problems):
    found = problems(text)
    assert [(problem.line, problem.column) for problem in found] == places
    assert cause in found[0].message


@pytest.mark.parametrize(
    "text",
    [
        'start: t{"a"}\nt{x}: t{u{x}}\nu{y}: y',
        'start: T0\nT40: "a"\n' + "".join(f"T{n}: T{n + 1} T{n + 1}\n" for n in range(40)),
        "start: " + '("a" ' * 2000 + ")" * 2000,
    ],
    ids=["templates", "terminals", "brackets"],
)
def test_growth_without_end_is_refused(text, monkeypatch):
    monkeypatch.delattr(lexing.signal, "setitimer", raising=False)
    with pytest.raises(LimitError, match="limit"):
        read_string(text)
