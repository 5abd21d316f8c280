"""Each command and export takes a feature grammar, and none takes a clash for grammatical."""

import csv
import io
import json
import pickle

import nltk
import numpy as np
import pytest
from bs4 import BeautifulSoup
from oracles.random_features import nltk_trees
from support import GRAMMARS

import hgcompile
from hgcompile import Grammar, HgcompileError
from hgcompile.support.choices import FIGURES

AGREEMENT = GRAMMARS / "agreement.fcfg"
SMALL = """% start S
S[T=?t] -> NP[NUM=?n] V[NUM=?n, T=?t]
NP[NUM=sg] -> 'it'
NP[NUM=pl] -> 'they'
V[NUM=sg, T=now] -> 'is'
V[NUM=pl, T=now] -> 'are'
"""
SOFT = {"S -> V NP": 0.75, "[NUM]": 0.25, "V": 2}
RIGHT, CLASHING, INVERTED = "(S (NP it) (V is))", "(S (NP it) (V are))", "(S (V is) (NP it))"
TREES, ENERGIES = [RIGHT, CLASHING, INVERTED, "(S (NP it))"], [0, 0.25, 0.75, 2]


def small(**options):
    return hgcompile.compile(Grammar.fromstring(SMALL), strengths=SOFT, depth=2, **options)


def nltks(sentence):
    return nltk_trees(nltk.grammar.FeatureGrammar.fromstring(SMALL), sentence.split())


def test_only_grammatical_sentences_are_generated_or_expected():
    net = small()
    assert net.generate(None) == [*nltks("it is"), *nltks("they are")]
    pairs = net.generate(30, pairs=True)
    assert {" ".join(tree.leaves()) for tree, _ in pairs} == {"it is", "they are"}
    assert not any(nltks(" ".join(wrong)) for _, wrong in pairs)
    assert dict(net.prefix().next_words) == {"it": 0.5, "they": 0.5}
    assert dict(net.prefix("it").next_words) == {"is": 1}
    assert [step.surprisal for step in net.surprisal("it are")][:2] == [1, np.inf]


@pytest.mark.parametrize("sentence", ["it are", "is it"])
def test_settling_takes_no_penalised_rule(sentence):
    assert small().parse(sentence, "settle").status == "ungrammatical"


@pytest.mark.parametrize("binding", ["tpr", "hrr"])
@pytest.mark.parametrize("tree", TREES[1:])
def test_repair_gives_a_tree_without_a_penalty(binding, tree):
    net = small(binding=binding)
    repaired = net.decode(net.repair(net.encode(tree)))
    assert [repaired] == nltks(" ".join(repaired.leaves()))


def test_the_parser_in_pytorch():
    pytest.importorskip("torch")
    parser = small().to_torch(kind="parser", words=2, temperature=0, normalize=False)
    out = parser(*parser.inputs(["they are", "it are", "is it"]))
    assert parser.trees(out) == [*nltks("they are"), None, None]
    parser.temperature = 1
    assert parser(*parser.inputs(["it is", "it are"])).harmony.exp().tolist() == [1, 0]
    with pytest.raises(HgcompileError, match="feature grammar's rules take no probabilities"):
        parser.to_grammar()


def test_the_energy_in_pytorch():
    torch = pytest.importorskip("torch")
    net = small()
    tree, flat = net.to_torch(kind="tree"), net.to_torch()
    assert tree(*tree.inputs(TREES)).tolist() == ENERGIES
    assert flat(torch.tensor(net.encode(TREES, depth=2))).tolist() == pytest.approx(ENERGIES)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "binding", "options"),
    [
        *((f"w.{suffix}", "tpr", {}) for suffix in ("npz", "mat", "onnx", "pt2")),
        *((f"w.{suffix}", "hrr", {}) for suffix in ("npz", "onnx")),
        ("w.onnx", "tpr", {"kind": "tree"}),
        ("w.pt2", "tpr", {"kind": "parser", "words": 2}),
    ],
)
def test_each_export_verifies(tmp_path, few_cases, name, binding, options):
    for module in {"onnx": ["onnx", "onnxruntime"], "pt2": ["torch"]}.get(name[2:], []):
        pytest.importorskip(module)
    net = small(binding=binding)
    net.export(tmp_path / name, **options)
    assert net.verify(trees=TREES, export=tmp_path / name).ok


@pytest.mark.slow
@pytest.mark.parametrize("circulant", ["cancelling", "summed"])
def test_the_energy_in_spikes(circulant):
    pytest.importorskip("nengo")
    from export.test_spiking import simulate

    net = small(binding="hrr", dim=1024, circulant=circulant)
    energies = simulate(net.to_nengo(), net.encode(TREES))
    assert energies == pytest.approx(ENERGIES, rel=0.1, abs=0.01)


def test_spikes_refuse_strengths_that_they_cannot_tell_from_zero():
    pytest.importorskip("nengo")
    net = hgcompile.compile(AGREEMENT, binding="hrr", strengths={"[NUM]": 0.01})
    with pytest.raises(HgcompileError, match=r"from 0.01 to .* a factor of 50"):
        net.to_nengo()


@pytest.mark.slow
def test_the_parser_in_spikes():
    pytest.importorskip("nengo")
    from oracles.spikes import hear

    parser = small().to_nengo(kind="parser", words=2)
    trees = [parser.tree(hear(parser, s.split(), seconds=0.5).parse) for s in ("it is", "it are")]
    assert trees == [*nltks("it is"), None]


def test_parse_shows_the_analysis_in_each_form(run):
    text = run("parse", AGREEMENT, "the dogs barks")
    assert text.exit_code == 1
    assert "+0.5 NUM: NP 'the dogs' is pl, VP 'barks' is sg" in text.stdout
    assert "<clash NUM>" in text.stdout
    record = json.loads(run("parse", AGREEMENT, "the dogs barks", "--json").stdout)
    assert (record["analysis"][0], record["analysis"][-1]) == ("S[]", ["<clash NUM>"])


def test_a_table_counts_each_constraints_violations(run):
    lines = "she barks\nthem likes she\ndogs bark\n"
    table = run("parse", AGREEMENT, "--sentences", "-", "--csv", "--by-constraint", stdin=lines)
    rows = list(csv.DictReader(io.StringIO(table.stdout)))
    counts = [{k: v for k, v in row.items() if k[0] == "*" and v != "0"} for row in rows]
    assert counts == [{}, {"*[CASE]": "2", "*[NUM]": "1"}, {"*Det": "1"}]
    assert run("parse", AGREEMENT, "she barks", "--by-constraint").exit_code == 2


def test_generated_trees_read_back_as_grammatical_and_as_gold(run, tmp_path):
    trees = run("generate", AGREEMENT, "-n", 5, "--as-trees").stdout
    assert "NUM='" in trees
    (tmp_path / "full.trees").write_text(trees)
    (tmp_path / "bare.trees").write_text("(S (NP (Pro she)) (VP (V barks)))")
    assert run("energy", AGREEMENT, "--trees", "full.trees").exit_code == 0
    scored = run("parse", AGREEMENT, "--gold", "full.trees", "--gold", "bare.trees", "--json")
    total = json.loads(scored.stdout.splitlines()[-1])
    assert (total["f1"], total["tagging_accuracy"], total["sentences"]) == (100, 100, 6)
    assert hgcompile.compile(AGREEMENT).evaluate(tmp_path / "bare.trees").f1 == 100


def test_the_normal_form_is_a_plain_grammar_that_nltk_reads(run):
    parser = nltk.ChartParser(nltk.CFG.fromstring(run("cnf", AGREEMENT).stdout))
    assert parser.parse_one(["the", "dogs", "bark"])
    assert not parser.parse_one(["the", "dogs", "barks"])


def test_the_constraints_and_the_report_show_the_strengths(run, tmp_path):
    (tmp_path / "g.fcfg").write_text(SMALL)
    (tmp_path / "s.csv").write_text("constraint,strength\n[NUM],0.25\nV,2\n")
    wanted = [["[NUM]", "0.25", "given"], ["S", "2", "from V"], ["NP", "1", "default"]]
    lines = run("constraints", "g.fcfg", "--strengths", "s.csv").stdout.splitlines()
    assert all(row in [line.split(maxsplit=2) for line in lines] for row in wanted)
    assert run("compile", "g.fcfg", "--strengths", "s.csv", "-o", "net").exit_code == 0
    page = BeautifulSoup((tmp_path / "net/report.html").read_text("utf-8"), "html.parser")
    assert all(row in [[td.text for td in tr("td")] for tr in page("tr")] for row in wanted)
    assert "S[T=?t] -> NP[NUM=?n] V[NUM=?n, T=?t]" in page.text
    assert "only passed up, into the labels: T" in page.text
    assert json.loads((tmp_path / "net/report.json").read_text())["strengths"]["V"] == 2
    assert run("export", "g.fcfg", "--strengths", "s.csv", "-o", "w.npz").exit_code == 0
    assert set(np.load(tmp_path / "w.npz")["penalty"]) == {0, 0.25}
    assert "compiled already" in run("parse", "net", "it is", "--strengths", "s.csv").stderr


def test_a_result_can_come_back_from_another_process():
    net = small()
    sent = (net.parse(words).detached(FIGURES, 1) for words in ("it is", "it are"))
    results = [pickle.loads(pickle.dumps(one)).attached(net.artifact.parser) for one in sent]
    assert [(r.best, r.energy) for r in results] == [(*nltks("it is"), 0), (None, 0.25)]
