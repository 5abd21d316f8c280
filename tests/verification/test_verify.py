import io
import json
from dataclasses import replace
from itertools import islice
from pathlib import Path

import distributed
import joblib
import nltk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLES, GRAMMARS, WORDS, grammars, licensed, stored_parts, trees, write_parts

import hgcompile
from hgcompile import Grammar, Network
from hgcompile.artifact.file import Artifact
from hgcompile.errors import LimitError
from hgcompile.reading.sources import to_grammar
from hgcompile.text.trees import from_nested, to_nltk
from hgcompile.verification.checks.exhaustive import check_exhaustive
from hgcompile.verification.checks.rules import check_rules, expected_rules
from hgcompile.verification.judges.plain import Judge

FORMS = ["flexible", "strict"]
EVERY_KIND_OF_RULE = """
S -> A 'x' B A [0.5] | B [0.5]
A -> 'a' [0.7] | [0.3]
B -> 'b' [1.0]
Unused -> 'u' Undefined [1.0]
"""


def with_constraints(net, **changes):
    constraints = replace(net.artifact.constraints, **changes)
    return Network(Artifact(net.grammar, replace(net.artifact.binding, constraints=constraints)))


def single_changes(net):
    """The network with each one of its stored weights set to each other value."""
    constraints = net.artifact.constraints
    categories = range(len(constraints.symbols))
    for start in set(categories) - {constraints.start}:
        yield with_constraints(net, start=start)
    for name in ("category", "need_left", "need_right", "cost"):
        for filler, old in enumerate(getattr(constraints, name)):
            others = {"category": categories, "cost": [old + 1e-6]}.get(name, [-1, *categories])
            for new in set(others) - {old}:
                changed = getattr(constraints, name).copy()
                changed[filler] = new
                yield with_constraints(net, **{name: changed})


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_verify_with_every_rule_touched(path, form):
    report = hgcompile.compile(path, normal_form=form).verify()
    assert report.ok
    assert "itself" in report.judge
    assert all(check.tried for check in report.checks)
    assert report.to_json()["sentences"]["rule_share"] == 1


@pytest.mark.slow
@given(grammars(weighted=True) | grammars(), st.sampled_from(FORMS))
def test_random_grammars_verify(grammar, form):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hgcompile.verification.checks.trees._MUTANTS", 10)
        patch.setattr("hgcompile.verification.checks.exhaustive.MAX_STRUCTURES", 300_000)
        report = hgcompile.compile(grammar, normal_form=form, depth=2).verify(samples=2)
    assert [check.counterexamples for check in report.checks if check.failed] == []


@pytest.mark.parametrize("form", FORMS)
def test_changing_any_one_weight_fails_the_rules_check(form):
    net = hgcompile.compile(Grammar.fromstring(EVERY_KIND_OF_RULE), normal_form=form)
    judge = Judge(net.grammar)
    expected = expected_rules(net.artifact, judge)
    checks = [check_rules(changed.artifact, judge, expected) for changed in single_changes(net)]
    assert len(checks) > 500
    assert all(check.failed and check.counterexamples for check in checks)


@pytest.mark.slow
def test_verify_names_a_counterexample_for_a_changed_file(run, tmp_path):
    path = hgcompile.compile(Grammar.fromstring(EVERY_KIND_OF_RULE)).save(tmp_path / "net")
    metadata, tensors = stored_parts(path)
    for name, tensor in tensors.items():
        for at in range(0, len(tensor), 4):
            changed = tensor.copy()
            changed[at] += 1 if changed[at] < 1 else -1
            write_parts(path, metadata, tensors | {name: changed})
            result = run("verify", path, "--json")
            assert result.exit_code == 1, (name, at, result.stderr)
            assert json.loads(result.stdout)["checks"][0]["counterexamples"]


def test_each_check_can_fail():
    net = hgcompile.compile(Grammar.fromstring("S -> 'a' | 'b' | A\nA -> 'c'\nB -> 'b'"))
    needs, words = net.artifact.constraints.need_left.copy(), net.artifact.constraints.words
    needs[net.fillers.index("S -> 'a'")] = words["c"]
    report = with_constraints(net, need_left=needs).verify()
    failed = [check.name for check in report.checks if check.failed]
    assert failed == ["rules", "coverage", "parses", "mutants", "exhaustive", "weights", "parser"]
    assert "S -> 'a'" in report["rules"].counterexamples[0]
    assert report["exhaustive"].counterexamples[0].startswith("(S c) has zero energy")


def test_the_weights_check_fails_if_w_is_multiplied_out_wrongly(monkeypatch):
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg", depth=4)
    right = net.weights()
    wrong = replace(right, W=right.W * 0.5)
    monkeypatch.setattr("hgcompile.binding.tpr.explicit_weights", lambda *_: wrong)
    monkeypatch.setattr("hgcompile.harmony.algebra.pairwise_form", lambda *_: 0)
    assert net.verify()["weights"].failed > 1


@pytest.mark.parametrize(
    "lowest", ["[0.5]", "[0.4999999999] | 'x' [1e-10]", "[0.4] | E E E [0.1]", "[0.495]"]
)
def test_the_strict_form_of_critical_empty_rules_verifies(lowest):
    text = f"S -> F 'a' [1.0]\nF -> F F [0.5] | E [0.5]\nE -> E E [0.5] | {lowest}"
    assert hgcompile.compile(Grammar.fromstring(text), normal_form="strict").verify(samples=3)


def test_a_misread_source_fails():
    misread = Grammar.fromstring("S -> 'a' | 'b'")
    source = misread.source._replace(text="S -> 'a' | 'c'")
    assert hgcompile.compile(replace(misread, source=source)).verify()["rules"].failed


def test_a_chosen_start_is_the_judges_start_too():
    net = hgcompile.compile(GRAMMARS / "english.pcfg", start="NP")
    assert net.verify(["the dog", "she slept"])["parses"].tried == 1
    unmarked = replace(net.grammar, source=net.grammar.source._replace(start_given=False))
    assert net.verify().ok
    assert not hgcompile.compile(unmarked).verify().ok


def test_exhaustive_tries_every_small_structure():
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg")
    expected = expected_rules(net.artifact, Judge(net.grammar))
    check = check_exhaustive(net.artifact.constraints, expected)
    assert check.tried == sum(shapes * 9**n for n, shapes in enumerate([1, 2, 5, 14, 42], 1))
    assert check.notes[0].endswith("grammatical among them: 1.")


def test_a_check_with_no_case_is_skipped_and_not_passed():
    report = hgcompile.compile(Grammar.fromstring("S -> 'a' S")).verify()
    skipped = [check.name for check in report.checks if check.status == "skipped"]
    assert skipped == ["coverage", "parses", "mutants", "parser"]
    assert (report.verdict, report.ok) == ("undecided", False)


def test_a_sentence_with_an_unknown_word_is_listed_and_is_no_error():
    report = hgcompile.compile(GRAMMARS / "english.pcfg").verify(["she slept", "she snored"])
    assert report.ok
    (listed,) = report.to_json()["sentences"]["with_unknown_words"]
    assert listed["unknown_words"] == ["snored"]


def test_a_contradicted_expectation_fails(tmp_path):
    (tmp_path / "sentences").write_text("1 : she slept\n2 : they slept\n")
    report = hgcompile.compile(GRAMMARS / "english.pcfg").verify(tmp_path / "sentences")
    assert (report.verdict, report.ok) == ("verified", False)
    assert report.expectations.counterexamples == [
        'line 2, "they slept": the line expects 2, but NLTK\'s count of parses is 1'
    ]


def test_a_sentence_too_hard_for_nltk_is_listed_as_not_judged(monkeypatch):
    monkeypatch.setattr("hgcompile.verification.verify._WORK_A_GIVEN_SENTENCE", 100)
    report = hgcompile.compile(Grammar.fromstring("S -> S S | 'a'")).verify(["a", "a " * 20])
    assert report["parser"].tried == report.to_json()["sentences"]["unjudged_count"] == 1


def test_an_expectation_that_was_not_judged_does_not_pass(monkeypatch, run):
    monkeypatch.setattr("hgcompile.verification.verify._WORK_A_GIVEN_SENTENCE", 100)
    Path("g.cfg").write_text("S -> S S | 'a'")
    result = run("verify", "g.cfg", "--sentences", "-", "--json", stdin="1 : a\n7 : " + "a " * 20)
    assert (result.exit_code, json.loads(result.stdout)["ok"]) == (3, False)


def test_sentences_of_which_none_parses_decide_nothing():
    assert hgcompile.compile(GRAMMARS / "blouw2015.cfg").verify(["b a"]).verdict == "undecided"


def test_exhaustive_is_left_out_where_no_grammatical_tree_is_small_enough():
    report = hgcompile.compile(GRAMMARS / "english.pcfg").verify()
    assert "exhaustive" not in [check.name for check in report.checks]


@given(grammars(weighted=True) | grammars(), st.lists(st.sampled_from(WORDS), max_size=4))
def test_a_strict_networks_trees_are_the_users_own(grammar, words):
    net = hgcompile.compile(grammar, normal_form="strict")
    for tree in [*islice(net.parse(words), 3), *net.parse(words, "settle")]:
        for one in (tree, net.decode(net.encode(tree))):
            assert licensed(grammar, one) and one.leaves() == words and net.energy(one) == 0


def test_an_exponential_empty_subtree_is_refused_and_not_built():
    rules = "".join(f"E{n} -> E{n + 1} E{n + 1}\n" for n in range(60))
    net = hgcompile.compile(Grammar.fromstring(f"S -> 'a' E0\n{rules}E60 ->"), normal_form="strict")
    judge = Judge(net.grammar)
    assert not check_rules(net.artifact, judge, expected_rules(net.artifact, judge)).failed
    with pytest.raises(LimitError, match="nodes"):
        _ = net.parse("a").best


def test_given_trees_are_held_to_nltks_verdict():
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg")
    check = net.verify(trees=["(S (A a) (B b))", "(S (B b))"])["trees"]
    assert (check.tried, check.failed, check.notes) == (2, 0, ["Grammatical: 1."])


def test_an_open_file_and_a_lone_tree_are_taken_as_meant():
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg")
    assert not net.verify(io.StringIO("2 : a b\n")).ok
    assert net.verify(trees=net.parse("a b").best)["trees"].notes == ["Grammatical: 1."]


def test_an_empty_word_in_an_nltk_grammar_is_no_failure():
    assert hgcompile.compile(nltk.CFG.fromstring("S -> A 'b'\nA -> 'a' | ''")).verify().ok


@pytest.mark.slow
def test_several_jobs_and_a_dask_cluster_give_the_same_report():
    net = hgcompile.compile(GRAMMARS / "english.pcfg")
    alone = net.verify().files()
    assert net.verify(jobs=2).files() == alone
    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with (
        distributed.LocalCluster(n_workers=2, processes=False, **options) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        assert net.verify().files() == alone


@given(grammars(), st.data())
def test_the_judge_licenses_what_the_productions_license(grammar, data):
    tree = data.draw(trees(grammar))
    assert Judge(to_grammar(grammar)).licenses(from_nested(tree)) == licensed(grammar, tree)


@given(grammars(longest=3), st.lists(st.sampled_from(WORDS), max_size=3))
def test_the_forest_holds_the_trees_that_nltk_builds(grammar, words):
    judge = Judge(to_grammar(grammar))
    if judge.words.issuperset(words):
        forest = judge.parse(words, most_work=10**6)
        found = [to_nltk(tree) for tree in forest.trees(200)]
        assert bool(found) == (forest.count > 0)
        assert all(licensed(grammar, tree) and tree.leaves() == words for tree in found)
        if forest.count <= 200:
            assert sorted(map(str, found)) == sorted(
                map(str, nltk.ChartParser(grammar).parse(words))
            )


def test_ebnf_and_lark_grammars_verify():
    for text in [
        "S -> A+ ('x' | 'y' A)*\nA -> 'a'?  'b'",
        'start: NAME ("," NAME)*\nNAME: /[a-z]+/',
    ]:
        report = hgcompile.compile(Grammar.fromstring(text)).verify()
        assert report.ok
        assert np.all([report[name].tried for name in ("parses", "mutants", "parser")])


@pytest.mark.parametrize(("name", "count"), [("atis", 98), ("commandtalk", 162)])
def test_the_large_grammars_verify_on_their_test_sentences(nltk_data, name, count):
    folder = nltk_data / "grammars/large_grammars"
    report = hgcompile.compile(folder / f"{name}.cfg").verify(folder / f"{name}_sentences.txt")
    assert report.ok
    assert "itself" in report.judge
    assert report["parser"].tried == count
    assert report.to_json()["sentences"]["rule_share"] == 1
    assert "Up to 100 trees a sentence" in report.to_html() and len(report.to_html()) < 3e6


def from_text(text):
    return hgcompile.compile(hgcompile.Grammar.fromstring(text))


def test_more_samples_than_it_takes_to_cover_the_rules():
    assert hgcompile.compile(GRAMMARS / "english.pcfg").verify(samples=40)["parser"].tried == 40
    assert from_text("S -> 'a' | 'b'").verify(samples=10**9)["parser"].tried == 2


def test_rules_that_no_checked_tree_has_are_counted():
    doubling = "\n".join(f"A{n} -> A{n + 1} A{n + 1}" for n in range(12))
    report = from_text(f"S -> 'a' | A0\n{doubling}\nA12 -> 'b'").verify()
    assert report["coverage"].notes == ["Usable rules that no checked tree has: 14."]
