"""Traces, comments and lemmas do not count as words in `induce`, `energy` or `--gold`."""

import json
import re

import nltk
import pytest

import hgcompile
from hgcompile import Grammar
from hgcompile.api.treebanks import gold_bracketings
from hgcompile.grammar.model import Kind
from hgcompile.surfaces.annotated.word_classes import is_class
from hgcompile.text.conventions import Conventions
from hgcompile.text.tree_text import read_tree, to_brackets

LEFT_OUT = [
    ("(IP-MAT (NP-SBJ *pro*) (VBD fell))", "fell"),
    ("(IP-MAT (NP-SBJ *) (NP-OB1 *を*) (SCON *) (AX *) (VB 見))", "見"),
    ("(IP-MAT (NP-SBJ *-1) (VB *ICH*-2) (NP *exp* (CODE {x})) (VBD fell))", "fell"),
    ("(CP-REL (WNP-1 0) (C 0) (IP-SUB (NP-SBJ *T*-1) (VBD fell)))", "fell"),
    ("(IP-INF (TO *) (CODE (-NONE- {TEXT:a})) (CODE <P_2>) (VB fall))", "fall"),
    ("(S (person Jón Páll (lemma Jón Páll)) (so fór (lemma fara) (exp_seg fór)))", "Jón Páll fór"),
    ("(IP-MAT (NP-SBJ (N-N hús$-hús) (D-N $ið-hinn)) (VBDI brann-brenna))", "hús$ $ið brann"),
    ("(FRAG (INTJ Já-já) (C 0) (, <dash/>) (NPR A<dash/>B-ab) (. .-.))", "Já - A-B ."),
    ("(META (NUMP (NUM-N 0-núll)))", "0"),
    ("(IP-IMP (VBI kom-koma))", "kom"),
]
WORDS = [
    "(IP-MAT (NP-SBJ (NUM 0)) (SYM *) (PU *) (N *) (NP (CD 0)))",
    "(S (A 1) (C 0) (P *) (CONJ *) (X *))",
    "(NP (N 2) * (N 3))",
    "(INTJ (UH *sigh*) (SYM ***))",
    "(word (lemma dog) (suffix s))",
    "(ADJP (JJ well-known))",
    "(IP-MAT (NS well-wishers) (VBD re-entered) (. .))",
    "(S (: ---) (CD 0-0))",
]


@pytest.mark.parametrize(("tree", "words"), [*LEFT_OUT, *((tree, None) for tree in WORDS)])
def test_the_three_commands_find_the_same_words(run, tmp_path, tree, words):
    words = words or " ".join(nltk.Tree.fromstring(tree).leaves())
    (tmp_path / "bank").write_text(tree, "utf-8")
    assert run("induce", "bank", "--plain", "-o", "g").exit_code == 0
    grammar = hgcompile.compile(tmp_path / "g").grammar
    assert set(grammar.names(Kind.WORD)) == set(words.split())
    scored = json.loads(run("energy", "g", "--trees", "bank", "--json").stdout)
    assert (scored["energy"], scored["sentence"]) == (0, words)
    row, total = map(json.loads, run("parse", "g", "--gold", "bank", "--json").stdout.splitlines())
    assert (row["sentence"], total["unparsed"], row["exact"]) == (words, 0, 1)


def test_a_label_loses_what_it_refers_to():
    tree = Conventions().stripped(read_tree("(IP (NP;*SBJ* (PRO;{TARO} 彼)) (; ;))"))
    assert to_brackets(tree) == "(IP (NP (PRO 彼)) (; ;))"


@pytest.mark.parametrize("directive", ["", "%annotated\n"])
def test_what_a_grammar_has_is_spared(directive):
    rules = "CP -> C CODE NP N-N\nC -> '0'\nCODE -> 'a-b'\nNP -> '*pro*'\nN-N -> 'c-d'"
    net = hgcompile.compile(Grammar.fromstring(directive + rules))
    tree = "(CP (C 0) (CODE a-b) (NP *pro*) (N-N c-d))"
    assert (net.energy(tree), net.evaluate(tree).tagged_words, net.evaluate(tree).f1) == (0, 4, 100)


def test_a_violation_keeps_its_path_past_what_is_left_out():
    grammar = hgcompile.induce(["(IP (NP (D the) (N dog)) (V fell) (CODE x))"], plain=True)
    net, tree = hgcompile.compile(grammar), "(IP (CODE x) (NP-SBJ *con*) (NP (D the)) (V fell))"
    assert [(v.path, v.energy) for v in net.violations(tree)] == [((2,), 1)]


def test_what_is_left_out_is_told_and_a_tree_of_nothing_else_is_not_scored(run, tmp_path):
    (tmp_path / "bank").write_text(f"( (CODE <P_1>) (ID A,1))\n{LEFT_OUT[3][0]}\n")
    said = run("induce", "bank", "-o", "g").stdout
    assert "1 comment such as (CODE <P_1>), 3 traces such as (WNP-1 0), 1 tree with" in said
    assert "without their comments and traces" in (tmp_path / "g").read_text()
    scored = run("energy", "g", "--trees", "bank")
    assert scored.stdout.startswith("line 2: energy 0") and "line 1: left out" in scored.stderr
    row, total = map(json.loads, run("parse", "g", "--gold", "bank", "--json").stdout.splitlines())
    assert (row["number"], total["sentences"]) == (2, 1)


def test_a_word_in_brackets_is_warned_of(run, tmp_path):
    (tmp_path / "bank").write_text("(S (NNP (Gazette)) (V closed))")
    (tmp_path / "g").write_text("S -> V\nV -> 'closed'")
    for command in (["induce"], ["parse", "g", "--gold"]):
        assert "not as words: (Gazette)" in run(*command, "bank").stderr


@pytest.mark.parametrize("plain", [False, True])
def test_an_outer_bracket_of_several_parts_is_the_root(plain):
    tree = "( (S (N tides) (V turn)) (. .))"
    net = hgcompile.compile(hgcompile.induce([tree], plain=plain))
    assert net.energy(tree) == net.energy(nltk.Tree.fromstring(tree)) == 0
    assert (net.evaluate(tree).gold_brackets, net.evaluate(tree).f1) == (1, 100)


def spoken_words(name, text):
    """Find a treebank's words by regular expressions, without using our tree reader."""
    if name == "greynir.gld":
        return " ".join(re.findall(r"\(\S+ ([^()]+?)(?= \(lemma|\)\)\)$)", text)).split()
    tagged = re.findall(r"\(([^\s()]+)\s+([^\s()]+)\)", text)
    words = [word for tag, word in tagged if tag not in ("ID", "CODE", "-NONE-")]
    if name.endswith(".psd"):
        words = [word for word in words if word != "0" and word[0] != "*"]
    if name == "icepahc.psd":
        words = [word.split("-")[0].replace("<dash/>", "-") for word in words]
    return words


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["greynir.gld", "icepahc.psd", "keyaki.psd", "naturalstories.penn", "yiddish-mod.psd"]
)
def test_the_words_of_real_treebanks_are_their_sentences_words(cases, run, tmp_path, name):
    path = cases / "corpora" / "real" / name
    expected = spoken_words(name, path.read_text("utf-8").strip())
    assert run("induce", path, "-o", "g").exit_code == 0
    words = hgcompile.compile(tmp_path / "g").grammar.names(Kind.WORD)
    assert {word for word in words if not is_class(word)} == set(expected)
    golds = gold_bracketings(hgcompile.compile(tmp_path / "g").artifact, path, None)
    assert [word for gold in golds.values() for word in gold.words] == expected
    scored = run("energy", "g", "--trees", path, "--json")
    records = list(map(json.loads, scored.stdout.splitlines()))
    assert " ".join(record["sentence"] for record in records).split() == expected
    assert {record["energy"] for record in records} == {0}
