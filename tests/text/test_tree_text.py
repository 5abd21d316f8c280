import json
import math
import random

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hgcompile
from hgcompile.errors import InputError, LimitError, Problem
from hgcompile.reading.sources import trees_in
from hgcompile.support import limits
from hgcompile.text import tree_text
from hgcompile.text.lattice import Lattice, within_limit
from hgcompile.text.sentences import Sentence, read_sentences
from hgcompile.text.tree_text import read_tree, read_trees, to_brackets, to_json
from hgcompile.text.trees import Node, from_nested

awkward = st.text("()[]\\ \n\"'#u{}a,") | st.text()


def nodes(children):
    return st.builds(Node, awkward, st.lists(children, max_size=3).map(tuple), st.none())


@given(nodes(st.recursive(awkward, nodes, max_leaves=6)).filter(lambda tree: tree.label))
def test_any_tree_reads_back_from_one_line_of_text(tree):
    assert read_tree(to_brackets(tree)) == tree
    assert to_brackets(tree).splitlines() == [to_brackets(tree)]
    assert read_tree(to_json(tree)) == from_nested(json.loads(to_json(tree))) == tree


def test_treebank_files_read_as_nltk_reads_them(nltk_data, treebank_trees):
    files = sorted((nltk_data / "corpora/treebank/combined").glob("*.mrg"))
    assert [t for path in files for t in trees_in(path)] == list(map(from_nested, treebank_trees))


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("(S (A a)", 1, "never closed"),
        ("(S (A \\))", 1, "never closed; a backslash before"),
        ("(S a))", 6, "goes on"),
        ("1\t" * 100, 1, "starts with a bracket"),
        ("S a", 1, "starts with a bracket"),
        ("", 1, "starts with a bracket"),
        ("(S ())", 4, "no label"),
        ("((A a) (B b))", 1, "no label"),
        ('["S" "a"]', 6, "comma"),
        ('["S", 3]', 7, "double quotes"),
        ('["S", "\\ud800"]', 7, "Unicode"),
        ("(S " * (limits.TREE_DEPTH + 1), 3 * limits.TREE_DEPTH + 1, "deeper"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_tree_is_refused_at_its_place(text, column, cause):
    with pytest.raises(InputError, match=f"<tree>:1:{column}: .*{cause}"):
        read_tree(text)


def test_a_file_goes_on_after_a_faulty_tree():
    entries = list(read_trees('# note\n(S\n  (A a))\n(S (B b)\n(S c)\nnoise\n["S"]', "f"))
    assert [(entry.line, isinstance(entry, Problem)) for entry in entries] == [
        (2, False),
        (4, True),
        (5, False),
        (6, True),
        (7, False),
    ]


GEESE = "S -> N V\nN -> 'geese'\nV -> 'honk'"
TREE = "(S (N geese) (V honk))"


@pytest.mark.parametrize("wrapped", ["( {})", "( {} (ID POND,.1))", "(ROOT {})", "( (TOP {}))"])
def test_a_wrapped_tree_scores_alike_in_every_form(wrapped):
    net = hgcompile.compile(hgcompile.Grammar.fromstring(GEESE))
    for inner, energy in ((TREE, 0), ("(S (N geese))", 1)):
        tree = nltk.Tree.fromstring(text := wrapped.format(inner))
        nested = json.loads(to_json(Node(tree.label(), tuple(map(from_nested, tree)))))
        for form in (text, tree, nested, json.dumps(nested)):
            assert net.energy(form) == energy
            assert net.violations(form) == net.violations(inner)
        assert net.verify(trees=[tree], samples=1).ok


def test_a_wrapper_that_the_grammar_has_is_part_of_the_tree():
    net = hgcompile.compile(hgcompile.Grammar.fromstring(f"ROOT -> S\n{GEESE}"))
    assert net.energy(f"(ROOT {TREE})") == 0 < net.energy(TREE)
    tree = nltk.Tree.fromstring(f"( {TREE})")
    net = hgcompile.compile(nltk.CFG(nltk.Nonterminal(""), tree.productions()))
    assert net.energy(tree) == net.energy(f"( {TREE})") == 0


def test_tree_files_of_other_tools(cases, run):
    folder = cases / "trees"
    for row in (folder / "expected.tsv").read_text("utf-8").splitlines()[1:]:
        name, expected = row.split("\t")
        scored = run("energy", folder / "trees.cfg", "--trees", folder / name, "--json")
        records = map(json.loads, scored.stdout.splitlines())
        found = ["error" if "error" in record else f"{record['energy']:g}" for record in records]
        assert found == expected.split(), name


@pytest.mark.parametrize(
    "form",
    [
        *("{}", "  {}", "7\t{}", "7. {}", "(7) {}", "wsj_01.3\t{}", "-12.5 {}", "{}\t-1.2e-05"),
        *("{} (p=1e-05)", "{} [p=0.5] # note", ";; note\n{}\n", "(\n{}\n)"),
        *("a2 {}", "wsj_01.3\n{}", "( (META (URL x) (COMMENT ))\n  {})", "( (CODE x) {} (ID 1))"),
        *("<DATE>1996-11-14</DATE>\n<S ID=1>\n{}\n</S>", "<s id='1'> {} </s>", "<!-- a -->\n{}"),
        *("/*\n(one query)\n*/\n/~*\ngeese honk\n(POND,1)\n*~/\n{}", "{} /* a\nb */"),
    ],
)
@pytest.mark.parametrize("gap", [" ", "\n    ", "\n"])
def test_what_stands_around_trees_is_passed_over(form, gap):
    text = form.format(TREE.replace(" (", gap + "(")) + "\n"
    trees = [entry.tree for entry in read_trees(text * 3, "f")]
    assert trees == [read_tree(TREE)] * 3


def test_trees_may_share_a_line_or_stand_under_a_title():
    entries = read_trees(f"Geese\n  {TREE} {TREE}\n  {TREE} (S", "f")
    found = [(entry.line, isinstance(entry, Problem)) for entry in entries]
    assert found == [(1, True), (2, False), (2, False), (3, False), (3, True)]


@pytest.mark.parametrize("margin", [10**6, 40])
@pytest.mark.parametrize("form", ["{}\n", "( {} )\n", "3\t{}\n", "  {}\n\n"])
def test_lost_and_added_brackets_cost_their_own_trees_alone(treebank_trees, margin, form):
    chance = random.Random(0)
    for _ in range(30):
        trees = chance.sample(treebank_trees, 8)
        indent = "\n" + " " * form.index("{")
        texts = [form.format(tree.pformat(margin).replace("\n", indent)) for tree in trees]
        expected = list(map(from_nested, trees))
        for at in chance.sample(range(8), 3):
            text = texts[at]
            place = chance.choice([place for place, letter in enumerate(text) if letter in "()"])
            texts[at] = text[:place] + text[place] * chance.choice([0, 2]) + text[place + 1 :]
            expected[at] = None
        entries = list(read_trees("".join(texts), "f"))
        assert [getattr(entry, "tree", None) for entry in entries] == expected
        last = 0
        for entry, text in zip(entries, texts, strict=True):
            assert last < entry.line <= (last := last + text.count("\n"))


@pytest.mark.parametrize("form", ["{}\n", "( {} )\n", "(ROOT\n{})\n\n", "a1 {}\n"])
def test_indentation_means_nothing_where_the_brackets_balance(treebank_trees, form):
    chance, trees = random.Random(0), treebank_trees[::8]
    for indent in (lambda: "", lambda: " " * chance.choice([0, 1, 4, 4, 4])):
        lines = "".join(form.format(tree.pformat(30)) for tree in trees).split("\n")
        text = "\n".join(indent() + line.lstrip() if line[:1] == " " else line for line in lines)
        found = [entry.tree for entry in read_trees(text, "f")]
        inner = [tree.children[0] if tree.label == "ROOT" else tree for tree in found]
        assert inner == list(map(from_nested, trees))


def test_a_fault_leaves_the_unindented_trees_below_it_whole():
    entries = list(read_trees("(S (A a)\n" + "(S (A a)\n(B b)\n(S c)\n(, ,))\n" * 2, "f"))
    whole = read_tree("(S (A a) (B b) (S c) (, ,))")
    assert [getattr(entry, "tree", None) for entry in entries] == [None, whole, whole]


def test_trees_that_two_faults_may_have_joined_are_refused_with_the_way_out():
    first, second = read_trees("(S (A a)\n(S (A b)))", "f")
    assert "indent them" in first.message and "goes on" in second.message


@pytest.mark.parametrize("line", ["(S (A a)\n", "(S{} (A a)\n", "/*\n", "(S (A a)\n(S (A a)))\n"])
def test_many_faults_do_not_have_the_file_read_again_and_again(line, monkeypatch):
    read, tokens = [], tree_text._bracket_tokens

    def counted(*arguments):
        for token in tokens(*arguments):
            read.append(token)
            yield token

    monkeypatch.setattr(tree_text, "_bracket_tokens", counted)
    text = "".join(map(line.format, range(300)))
    assert len(list(read_trees(text, "f"))) == text.count("\n") and len(read) < 3 * len(text)


def test_an_outer_bracket_may_hold_several_parts():
    text = f"( {TREE} (. .) (ID POND,1))"
    assert read_tree(text) == from_nested(nltk.Tree.fromstring(text))
    assert read_tree(text) == Node("", (read_tree(TREE), Node(".", (".",))))
    plain, rooted = (f"{root}{GEESE}\n. -> '.'" for root in ("", "TOP -> S .\n"))
    assert hgcompile.compile(hgcompile.Grammar.fromstring(rooted)).energy(text) == 0
    assert "ROOT" in str(hgcompile.compile(hgcompile.Grammar.fromstring(plain)).violations(text))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Negra's export", "#BOS 1 0\nBienen\tNN\t--\tSB\t500\n(\t$(\t--\t--\t0\n#EOS 1\n"),
        ("TIGER-XML", '<?xml version="1.0"?>\n<s>\n <terminals>\n  <t word="("/>\n'),
        ("XML", '<?xml version="1.0"?>\n<node cat="top"/>\n'),
        ("CoNLL", "1\tbees\tbee\tNOUN\tNNS\t_\t2\tnsubj\t_\t_\n"),
        ("discontinuous", "(S (VP (V 0=look) (PRT 2=up)) (N 1=it))\n"),
        ("discontinuous", "(S (VP (V 0) (PRT 2)) (N 1))\tlook it up\n"),
        ("CGEL", '(Clause\n  :Subj (NP\n    :Head (N :t "we")))\n'),
        ("CCGbank", "ID=1 PARSER=GOLD\n(<T NP 0 1> (<L N NNS NNS bees N>) )\n"),
    ],
)
def test_another_format_is_refused_once_by_name(run, tmp_path, name, text):
    (tmp_path / "bank").write_text(text * 30)
    (tmp_path / "g.cfg").write_text(GEESE)
    for command in (["induce"], ["energy", "g.cfg", "--trees"], ["parse", "g.cfg", "--gold"]):
        done = run(*command, "bank")
        (message,) = done.stderr.splitlines()
        assert done.exit_code == 2 and name in message and "convert it" in message


@pytest.mark.parametrize(
    "text", ["(S (Eq 1=1) (V holds))", "(S (D 0) (D 1))\t-1.5", f"<?xml?>\n<s>{TREE}</s>"]
)
def test_trees_that_only_look_like_another_format_are_read(tmp_path, text):
    (tmp_path / "bank").write_text(text)
    assert len(trees_in(tmp_path / "bank")) == 1


def test_a_files_faults_stop_at_20_with_a_count_of_the_rest(run, tmp_path):
    (tmp_path / "bank").write_text("noise\n" * 500 + TREE)
    (tmp_path / "g.cfg").write_text(GEESE)
    scored = run("energy", "g.cfg", "--trees", "bank", "--json")
    for done in (run("induce", "bank"), scored):
        assert (done.exit_code, done.stderr.count("starts with a bracket")) == (2, 20)
        assert "480 more faults" in done.stderr
    assert len(scored.stdout.splitlines()) == 501


@given(st.text("\\/()u{}a \n", max_size=6))
def test_a_word_with_backslashes_reads_back(word):
    assert read_tree(to_brackets(Node("S", (word, word)))) == Node("S", (word, word))


def test_sentence_files_carry_expectations():
    lines = ["# note", "", "12 : a b", "False : b", "1 :", "3 a : b", "infinite : a"]
    assert list(read_sentences(lines)) == [
        Sentence("a b", 3, 12, True),
        Sentence("b", 4, None, False),
        Sentence("", 5, 1, True),
        Sentence("3 a : b", 6),
        Sentence("a", 7, math.inf, True),
    ]


def test_a_sentence_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="limit"):
        within_limit(Lattice.of_words(["a"] * (limits.SENTENCE_WORDS + 1)))
