import csv
import io
import json
import math
import re
import warnings

import nltk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import GRAMMARS

import hgcompile
from hgcompile import Grammar, HgcompileError
from hgcompile.errors import WordWarning
from hgcompile.surfaces.annotated.names import Cleaner
from hgcompile.text.decoding import composed
from hgcompile.text.trees import from_nested, leaves, to_nltk

LITTLE = GRAMMARS / "little_treebank.mrg"
PENN = [",", ".", ":", "``", "''", "#", "$", "-LRB-", "PRP$", "ADVP|PRT", "N'", "epsilon", "TOP"]
SIGNS = st.text("aA1%41'\"`‘’\\|#/*;:<>-=[](){}@^ \t\n\u200b\u0301é→", min_size=1, max_size=4)


def treebanks(labels, words):
    tags = st.tuples(labels, words).map(list)
    trees = st.recursive(
        tags,
        lambda below: st.tuples(labels, st.lists(below | words, min_size=1, max_size=4)).map(
            lambda node: [node[0], *node[1]]
        ),
        max_leaves=8,
    )
    return st.lists(trees, min_size=1, max_size=4)


SMALL = treebanks(st.sampled_from("SABC"), st.sampled_from(["x", "y", "Z", "w1"]))


def stripped(tree):
    """The cleaning, done again on NLTK's trees."""
    if isinstance(tree, str):
        return tree
    children = [child for child in map(stripped, tree) if child is not None]
    if tree.label() == "-NONE-" or not children:
        return None
    label = tree.label() if isinstance(tree[0], str) else re.split("[-=]", tree.label())[0]
    if len(children) == 1 and not isinstance(children[0], str) and children[0].label() == label:
        return children[0]
    return nltk.Tree(label, children)


def rules_of(grammar):
    shown = [grammar.shown(number) for number in range(len(grammar.symbols))]
    items = [name if kind == "word" else nltk.Nonterminal(name) for kind, name, _ in shown]
    sides = [(items[left], tuple(items[c] for c in right)) for left, right in grammar.rules]
    return dict(zip(sides, grammar.probabilities, strict=True))


def nltk_rules(start, trees):
    pcfg = nltk.induce_pcfg(nltk.Nonterminal(start), [p for t in trees for p in t.productions()])
    return {(rule.lhs(), rule.rhs()): rule.prob() for rule in pcfg.productions()}


@pytest.fixture(scope="module")
def little():
    return hgcompile.compile(hgcompile.induce(LITTLE))


def test_a_plain_grammar_of_plain_trees_is_nltks_own_and_nltk_reads_it():
    texts = ["(S (NP John) (VP runs))", "(S (NP the (N dog)) (VP (V sees) (NP John) (Adv)))"]
    trees = list(map(nltk.Tree.fromstring, texts))
    grammar = hgcompile.induce(trees, plain=True)
    assert rules_of(grammar) == pytest.approx(nltk_rules("S", trees))
    read = nltk.PCFG.fromstring(grammar.source.text)
    assert {(p.lhs(), p.rhs()): p.prob() for p in read.productions()} == nltk_rules("S", trees)


def test_the_plain_grammar_of_the_treebank_is_nltks(nltk_data, treebank_trees):
    grammar = hgcompile.induce(nltk_data / "corpora/treebank/combined", plain=True)
    expected = nltk_rules("TOP", [nltk.Tree("TOP", [stripped(t)]) for t in treebank_trees])
    assert rules_of(grammar) == pytest.approx(expected, rel=1e-11)


def test_treebank_trees_score_zero_as_they_lie_and_unseen_text_is_parsed(nltk_data, treebank_trees):
    seen, unseen = treebank_trees[:1600], [t for t in treebank_trees[1600:] if len(t.leaves()) < 25]
    net = hgcompile.compile(hgcompile.induce(seen))
    assert net.grammar.warnings == ()
    for tree in seen[::8]:
        state = net.encode(tree)
        assert (net.energy(state), net.decode(state)) == (0, stripped(tree))
    scores = net.evaluate(unseen)
    assert (scores.unparsed, scores.f1 > 75) == (0, True)
    assert not any(step.reanalysis for step in net.surprisal("He saw the woman."))


@pytest.mark.parametrize("plain", [False, True])
@given(treebanks(st.sampled_from(PENN) | SIGNS, st.sampled_from(PENN) | SIGNS))
def test_any_label_and_any_word_come_back_from_the_file(plain, trees):
    trees = [["S", ["X", "a"], tree] for tree in trees]
    net = hgcompile.compile(hgcompile.induce(trees, plain=plain))
    for tree in trees:
        cleaned = Cleaner().cleaned(from_nested(tree))
        assert leaves(cleaned) == list(map(composed, leaves(from_nested(tree))))
        state = net.encode(tree)
        assert (net.energy(state), net.decode(state)) == (0, to_nltk(cleaned))


@pytest.mark.slow
@settings(max_examples=12)
@given(SMALL, st.sampled_from(["flexible", "strict"]))
def test_random_treebanks_give_grammars_that_verify(trees, form):
    net = hgcompile.compile(hgcompile.induce(trees), normal_form=form)
    assert net.verify(trees=trees, samples=2).ok


@given(SMALL, st.lists(st.sampled_from(["x", "y", "Z", "w1", "new", "7"]), min_size=1, max_size=4))
def test_every_text_has_a_tree_and_each_tree_one_derivation(trees, words):
    net = hgcompile.compile(hgcompile.induce([*trees, ["S", ["A", "x"], ["B", "y"]]]))
    ranked = [found for found, _ in zip(net.parse(words).ranked(), range(12), strict=False)]
    assert ranked[0].tree.leaves() == words
    assert len({str(tree) for tree, _ in ranked}) == len(ranked)
    assert [net.cost(tree) for tree, _ in ranked] == pytest.approx([cost for _, cost in ranked])


def test_each_category_sums_to_one(little):
    totals = {}
    for (left, _), share in zip(little.grammar.rules, little.grammar.probabilities, strict=True):
        totals.setdefault(left, []).append(share)
    assert all(abs(math.fsum(shares) - 1) < 1e-12 for shares in totals.values())


@pytest.mark.parametrize("method", ["chart", "settle"])
def test_a_parse_has_the_treebanks_labels_and_the_sentences_words(little, method):
    result = little.parse("The wombat fell .", method)
    assert result.best == nltk.Tree.fromstring(
        "(S (NP (DT The) (NN wombat)) (VP (VBD fell)) (. .))"
    )
    assert (result.taken_as, result.unknown_words) == ({"wombat": "<unk:a>"}, ["wombat"])


def test_a_first_word_is_tried_in_lower_case_and_pieces_show_their_root(little):
    result = little.parse("In in the barn")
    assert (result.taken_as, result.best.label()) == ({"In": "in"}, "TOP")
    assert little.energy(result.best) == 0


def test_a_violation_leads_to_the_node_of_the_tree_as_it_lies(little):
    text = "(ROOT (S (NP (-NONE- *)) (NP-SBJ (NP (NN dog) (DT the))) (VP (VBD fell)) (. .)))"
    tree = nltk.Tree.fromstring(text)
    violations = little.violations(tree)
    assert sum(violation.energy for violation in violations) == little.energy(tree) > 0
    assert [tree[violation.path] for violation in violations] == [tree[0, 1, 0]]


def test_an_artifact_keeps_the_annotation(little, tmp_path):
    loaded = hgcompile.load(little.save(tmp_path))
    assert loaded.parse("A wombat slept .").best == little.parse("A wombat slept .").best


@pytest.mark.slow
def test_a_changed_placement_is_caught_by_the_judge(monkeypatch):
    net = hgcompile.compile(hgcompile.induce(LITTLE))
    assert net.verify(samples=2).ok
    monkeypatch.setattr(type(net.artifact.surface), "helpers_over", lambda *_: [])
    assert not net.verify(samples=2).ok


def test_without_the_directive_no_name_is_special():
    rules = "TOP -> @S^x\n@S^x -> '<unk>' | '%41'"
    net = hgcompile.compile(Grammar.fromstring(rules))
    assert str(net.parse("%41").best) == "(TOP (@S^x %41))"
    assert not net.parse("other")


def test_a_grammars_own_function_tags_and_repeats_are_spared():
    rules = "%annotated\nS -> NP-SBJ^S\nNP-SBJ^S -> NP-SBJ^NP\nNP-SBJ^NP -> 'a'"
    net = hgcompile.compile(Grammar.fromstring(rules))
    trees = ["(S (NP-SBJ (NP-SBJ a)))", "(S (NP-SBJ a))"]
    assert [energy == 0 for energy in net.energy(trees)] == [True, False]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("S -> 'a' @S\n@S -> 'a' 'b'", "stands first"),
        ("S -> @T 'a'\n@T -> 'a' 'b'", "no helper of S"),
        ("S -> @S 'a' | 'a' 'a' 'a'\n@S -> 'a' 'b'", "this rule has 3"),
        ("S -> @S 'a'\n@S -> 'a' 'b' | 'a'", "this rule has 1"),
        ("S -> 'a'+", "no EBNF"),
        ("@S -> 'a' 'b'", "cannot be the start"),
    ],
)
def test_helpers_that_a_tree_could_not_show_are_refused(rules, message):
    with pytest.raises(HgcompileError, match=message):
        Grammar.fromstring(f"%annotated\n{rules}")


def test_a_folder_gives_its_tree_files_once_and_names_the_rest(run, tmp_path):
    (tmp_path / "bank/sub").mkdir(parents=True)
    for name in ("a.mrg", "a.mrg~", "sub/b", ".hidden", "README"):
        (tmp_path / "bank" / name).write_text("(S (A a) (B b))\n")
    (tmp_path / "bank/raw.txt").write_text("a b\n")
    done = run("induce", "bank", "bank/a.mrg", "-o", "g.pcfg")
    assert (done.exit_code, "2 trees" in done.stdout) == (0, True)
    assert "README, a.mrg~, raw.txt" in done.stderr
    assert (tmp_path / "g.pcfg").read_text() == run("induce", "bank").stdout


def test_bad_trees_and_a_wrong_output_leave_the_files_whole(run, tmp_path):
    (tmp_path / "g.pcfg").write_text("earlier")
    (tmp_path / "bad.mrg").write_text("(S (A a))\n(S (A a)\n")
    done = run("induce", "bad.mrg", "-o", "g.pcfg")
    assert (done.exit_code, "bad.mrg:2" in done.stderr) == (2, True)
    assert run("induce", "g.pcfg", "-o", "g.pcfg").exit_code == 2
    assert (tmp_path / "g.pcfg").read_text() == "earlier"


def test_gold_trees_are_scored_on_the_command_line(run, little, tmp_path):
    little.grammar.save(tmp_path / "g.pcfg")
    done = run("parse", "g.pcfg", "--gold", LITTLE, "--json", "--jobs", "2")
    *rows, total = map(json.loads, done.stdout.splitlines())
    assert (done.exit_code, len(rows), total["sentences"]) == (0, 12, 12)
    assert total["f1"] == little.evaluate(LITTLE).f1 > 90
    assert len(run("parse", "g.pcfg", "--gold", LITTLE, "--csv").stdout.splitlines()) == 13
    assert run("parse", "g.pcfg", "a", "--gold", LITTLE).exit_code == 2


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("The wombat fell.", "The wombat fell ."),
        ("The wombat fell .", "The wombat fell ."),
        ('Well, the (old) dog said: "No!"', 'Well , the ( old ) dog said : " No ! "'),
        ("Dr. Wu paid 3,000.50 to well-fed dogs.", "Dr. Wu paid 3,000.50 to well-fed dogs ."),
        ("It cost 3.5.", "It cost 3.5 ."),
        ("It is Acme S.p.A.", "It is Acme S.p.A."),
        ("dogs :) fell ...", "dogs :) fell ..."),
    ],
)
def test_a_class_does_not_swallow_typed_punctuation(typed, words):
    net = hgcompile.compile(hgcompile.induce(LITTLE))
    assert net.parse(typed).best.leaves() == words.split()
    assert [step.word for step in net.surprisal(typed)] == [*words.split(), None]
    assert net.parse(typed.split()).best.leaves() == typed.split()


def test_surprisal_covers_any_text_and_names_the_classes():
    net = hgcompile.compile(hgcompile.induce(LITTLE))
    steps = net.surprisal(text := "fell the wombats 42 . the")
    assert [step.word for step in steps if step.taken_as] == ["wombats", "42"]
    assert steps.total == pytest.approx(-net.parse(text).log_probability / math.log(2))
    assert net.parse("the well-fed wombat", loose=True).best.leaves()[1] == "well-fed"


def test_a_grammar_with_another_start_is_saved_with_its_annotation(tmp_path):
    text = hgcompile.induce(LITTLE).source.text
    grammar = Grammar.fromstring(text, start="NP^S^flat")
    nets = map(hgcompile.compile, (grammar, grammar.save(tmp_path / "phrases.pcfg")))
    first, second = (net.parse("The wombat") for net in nets)
    assert first.best.label() == "NP" and (first.best, first.cost) == (second.best, second.cost)


def test_the_command_and_evaluate_both_go_on_past_a_tree_that_is_too_long(run, little, tmp_path):
    little.grammar.save(tmp_path / "g.pcfg")
    (tmp_path / "gold").write_text(f"(S {'(NN dog)' * 1001})\n{LITTLE.read_text()}")
    done = run("parse", "g.pcfg", "--gold", "gold", "--json")
    with pytest.warns(UserWarning, match="tree 1 counts as unparsed: .* 1,001 words") as told:
        scores = little.evaluate(tmp_path / "gold")
    assert (done.exit_code, str(told[0].message) in done.stderr) == (2, True)
    assert scores.to_json().items() <= json.loads(done.stdout.splitlines()[-1]).items()
    assert (scores.sentences, scores.unparsed) == (13, 1)


def test_unknown_words_are_the_same_in_every_form(run, little, tmp_path):
    little.grammar.save(tmp_path / "g.pcfg")
    command = ["parse", "g.pcfg", text := "In the barn a wombat chased a wallaby"]
    (row,) = csv.DictReader(io.StringIO(run(*command, "--csv").stdout))
    record = json.loads(run(*command, "--json").stdout)
    assert row["unknown_words"].split() == record["unknown_words"] == ["wombat", "wallaby"]
    assert little.parse(text).unknown_words == record["unknown_words"]
    assert little.parse("The wombat fell", "settle").count is None


def test_a_parse_spells_its_words_as_the_gold_tree_does(run, tmp_path):
    tree = r"(S (NP (CD 1\/2) (SYM \*)) (VBD fell))"
    (tmp_path / "gold").write_text(tree)
    run("induce", "gold", "--plain", "-o", "g")
    for source, column in ((["--gold", "gold"], "parse"), ([r"1\/2 \* fell"], "tree")):
        (row,) = csv.DictReader(io.StringIO(run("parse", "g", *source, "--csv").stdout))
        assert row[column] == tree


def test_typed_brackets_are_the_treebanks():
    net = hgcompile.compile(hgcompile.induce(["(NP (-LRB- -LRB-) (N a) (-RRB- -RRB-))"]))
    result = net.parse("(a)")
    assert (result.taken_as, result.unknown_words) == ({"(": "-LRB-", ")": "-RRB-"}, [])
    assert [tag.label() for tag in result.best] == ["-LRB-", "N", "-RRB-"]
    assert net.energy(result.best) == 0


def test_an_induced_grammar_grades_and_does_not_judge(run, little, tmp_path):
    little.grammar.save(tmp_path / "g.pcfg")
    salad, sentence = little.parse("fell the the dog"), little.parse("The dog fell.")
    assert sentence.acceptability > 0 > salad.acceptability
    done = run("parse", "g.pcfg", "fell the the dog")
    assert done.stdout.startswith(f"parsed, acceptability {salad.acceptability:.2f}, ")
    record = json.loads(run("parse", "g.pcfg", "The dog fell.", "--json").stdout)
    assert record["acceptability"] == sentence.acceptability
    plain = hgcompile.compile(hgcompile.induce(LITTLE, plain=True))
    assert plain.parse("The dog fell .").verdict == "grammatical"


def test_generated_sentences_have_real_words_and_no_neighbours(little):
    trees = little.generate(150) + little.generate(None, max_words=1)
    assert not [word for tree in trees for word in tree.leaves() if word.startswith("<unk")]
    with pytest.raises(HgcompileError, match="parses any words"):
        little.generate(1, pairs=True)


def test_the_users_words_get_fillers_and_keep_their_surprisal(run, little, tmp_path):
    texts = ["The mole chased the rat.", "The rat chased the mole."]
    trees = [little.parse(text).best for text in texts]
    with pytest.warns(WordWarning, match="lacks 'mole', 'rat'"):
        first, second = little.encode(trees)
    assert first.activations == second.activations
    (tmp_path / "items.csv").write_text(f"item,text\n1,{texts[0]}\n")
    run("induce", LITTLE, "--words", "items.csv", "--column", "text", "-o", "g.pcfg")
    net = hgcompile.compile(tmp_path / "g.pcfg")
    with warnings.catch_warnings(action="error", category=WordWarning):
        assert net.decode(net.encode(trees)) == trees
    bits = [[step.surprisal for step in one.surprisal(texts[1])] for one in (net, little)]
    assert bits[0] == pytest.approx(bits[1], abs=1e-3)
    assert run("induce", LITTLE, "--words", "items.csv", "--plain").exit_code == 2
