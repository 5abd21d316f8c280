"""What leaves the PyTorch parser: learned grammars, and programs that need no hgcompile."""

import json
import math
import subprocess
import sys
from itertools import product

import nltk
import pytest

pytest.importorskip("torch")

import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.learning import TRUTH, largest_error, learn
from support import GRAMMARS, WORDS, grammars

import hgcompile
from hgcompile.errors import GrammarWarning, HgcompileError
from hgcompile.export.parser_program import tables
from hgcompile.parsers.torch.wiring import SweepWiring
from hgcompile.text.tree_text import read_tree
from hgcompile.verification.checks.check import Check
from hgcompile.verification.checks.exported_parser import check_parser
from hgcompile.verification.checks.trees import Scored
from hgcompile.verification.judges.exported import ExportedFile

pytestmark = pytest.mark.filterwarnings("ignore:unknown words")

SMALL = "S -> S S [0.2] | A E [0.5] | 'b' [0.3]\nA -> 'a' [0.9] | S [0.1]\nE -> 'b' [0.3] | [0.7]"
STRINGS = [list(words) for length in range(4) for words in product(WORDS, repeat=length)]


def network(text, **options):
    return hgcompile.compile(hgcompile.Grammar.fromstring(text), **options)


def shaken(net, shift=0.0, normalize=False):
    """A parser whose weights, the helpers' and the words' too, have all been moved."""
    parser = net.to_torch(kind="parser", words=3, normalize=normalize, quiet=True)
    parser.requires_grad_(False)
    noise = torch.rand(len(parser.weight), generator=torch.Generator().manual_seed(0))
    parser.weight += shift - noise
    return parser


@pytest.mark.slow
def test_probabilities_are_learned_from_raw_sentences():
    learned = learn(TRUTH, sentences=2000, seed=0)
    assert largest_error(TRUTH, learned) < 0.02
    assert hgcompile.compile(learned).verify().verdict == "verified"


def test_an_induced_grammar_keeps_its_labels_and_classes(tmp_path):
    net, text = hgcompile.compile(hgcompile.induce(GRAMMARS / "little_treebank.mrg")), "Emus fell."
    parser = net.to_torch(kind="parser", words=3, temperature=0, quiet=True)
    assert parser.trees(parser(*parser.inputs([text]))) == [net.parse(text).best]
    for learned in (parser.to_grammar(tmp_path / "learned.pcfg"), tmp_path / "learned.pcfg"):
        again = hgcompile.compile(learned).parse(text)
        assert again.best == net.parse(text).best
        assert again.probability == pytest.approx(net.parse(text).probability)


@settings(max_examples=20)
@given(grammars(weighted=True), st.booleans())
def test_the_learned_grammar_gives_the_same_distribution(grammar, normalize):
    net = hgcompile.compile(grammar)
    parser = shaken(net, normalize=normalize)
    learned = hgcompile.compile(parser.to_grammar())
    assert learned.grammar.rules == net.grammar.rules
    harmony = parser(*parser.inputs(STRINGS)).harmony
    logs = torch.tensor([learned.parse(words).log_probability for words in STRINGS], dtype=float)
    assert torch.equal(harmony.isfinite(), logs.isfinite())
    gaps = (harmony - logs)[logs.isfinite()].tolist()
    assert gaps == pytest.approx([gaps[0] for _ in gaps], abs=1e-6)


def test_no_probability_is_left_to_endless_trees():
    parser = network("S -> S S [0.75] | 'a' [0.25]").to_torch(kind="parser", words=1, quiet=True)
    assert parser.to_grammar().probabilities == pytest.approx([0.25, 0.75])


def test_the_file_is_in_the_users_rules_and_nltk_reads_it(tmp_path):
    net = hgcompile.compile(GRAMMARS / "english.pcfg")
    grammar = shaken(net).to_grammar(tmp_path / "learned.pcfg")
    written = nltk.PCFG.fromstring((tmp_path / "learned.pcfg").read_text()).productions()
    original = nltk.PCFG.fromstring(net.grammar.source.text).productions()
    assert [(r.lhs(), r.rhs()) for r in written] == [(r.lhs(), r.rhs()) for r in original]
    assert tuple(rule.prob() for rule in written) == grammar.probabilities
    untouched = net.to_torch(kind="parser", words=1, quiet=True).to_grammar()
    assert untouched.probabilities == pytest.approx(net.grammar.probabilities)


def test_weights_with_no_finite_sum_keep_the_odds_at_each_length():
    parser = shaken(network("S -> S S | S 'b' | 'a' | 'b'"), shift=1)
    with pytest.warns(GrammarWarning, match="no finite sum"):
        learned = hgcompile.compile(parser.to_grammar())
    harmony = parser(*parser.inputs(["a a a", "a b b"])).harmony
    odds = learned.parse("a a a").log_probability - learned.parse("a b b").log_probability
    assert odds == pytest.approx((harmony[0] - harmony[1]).item())


def test_ebnf_groups_become_categories(tmp_path):
    path = tmp_path / "list.lark"
    path.write_text('start: NAME ("," NAME)*\nNAME: /[a-z]+/\n')
    parser = shaken(hgcompile.compile(path), normalize=True)
    with pytest.warns(GrammarWarning, match="groups as categories"):
        learned = hgcompile.compile(parser.to_grammar())
    expected = parser(*parser.inputs(["x,y"])).harmony.item()
    assert learned.parse("x,y").log_probability == pytest.approx(expected)
    assert learned.verify().verdict == "verified"
    with pytest.raises(HgcompileError, match="cannot hold a Lark grammar's terminals"):
        parser.to_grammar(tmp_path / "learned.pcfg")


@pytest.mark.parametrize(
    ("net", "shift", "message"),
    [
        (network(SMALL, normal_form="strict"), 0, "strict normal form"),
        (network(SMALL), 5, "never fades"),
        (network(SMALL), math.nan, "not a number"),
    ],
)
def test_weights_that_no_grammar_has(net, shift, message, tmp_path):
    with pytest.raises(HgcompileError, match=message):
        shaken(net, shift).to_grammar(tmp_path / "learned.pcfg")
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("program") / "parser.pt2"
    assert network(SMALL).export(path, kind="parser", words=2, temperature=0) == [path]
    return path


@pytest.mark.slow
def test_the_program_parses_by_its_own_readme_without_hgcompile(program):
    script = f"""
import json, sys, zipfile
sys.modules["hgcompile"] = None
with zipfile.ZipFile({str(program)!r}) as archive:
    (readme,) = [archive.read(name).decode() for name in archive.namelist() if "readme" in name]
exec(readme.split("load(path):", 1)[1])
file = load({str(program)!r})
print(json.dumps([best_tree(file, words) for words in (["a"], ["b", "a"], [])]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    one = ["S", ["A", "a"], ["E"]]
    assert json.loads(done.stdout or done.stderr) == [one, ["S", ["S", "b"], one], None]


@pytest.mark.slow
def test_verify_runs_the_program(program):
    report = network(SMALL).verify(export=program)
    assert report.verdict == "verified"
    assert any("Its parser ran on" in note for note in report["weights"].notes)


@pytest.mark.slow
def test_the_program_takes_any_batch_and_has_gradients(program):
    module = torch.export.load(program, extra_files=(stored := {"readme": ""})).module()
    parser = network(SMALL).to_torch(kind="parser", words=2, temperature=0, quiet=True)
    assert json.loads(stored["torch_version"]) == torch.__version__
    for batch in (1, 5):
        scores, lengths = torch.randn(batch, 2, 2).double().requires_grad_(), torch.arange(2, 7) % 3
        out, expected = module(scores, lengths[:batch]), parser(scores, lengths[:batch])
        assert all(torch.allclose(out[name], getattr(expected, name)) for name in out)
        assert torch.allclose(*torch.autograd.grad(out["harmony"].sum(), scores), out["words"])
    spans, weights = -torch.rand(5, 3, 3, 3).double(), parser.weight - torch.rand(5, 1)
    given = {"span_scores": spans, "weight": weights}
    out = torch.func.functional_call(module, given, (scores, lengths))
    parser.normalize = False
    expected = parser(scores, lengths, span_scores=spans, weights=weights)
    assert all(torch.allclose(out[name], getattr(expected, name)) for name in out)


def checked(temperature, fault):
    """The parser check on a file whose program is the live module, with a fault planted."""
    net = network(SMALL)
    parser = net.to_torch(kind="parser", words=2, temperature=temperature, quiet=True)

    def faulty(name, value):
        return fault[1](value) if fault and fault[0] == name else value

    def run(*inputs, span_scores=None):
        given = None if span_scores is None else faulty("span_scores", span_scores[None])
        out = parser(*inputs, span_scores=given)._asdict()
        return {k: faulty(k, v.detach().numpy()) for k, v in out.items() if v is not None}

    constraints = net.artifact.constraints
    arrays = constraints.factors() | tables(SweepWiring(net.artifact.parser, 2), temperature)
    arrays |= {"category_names": constraints.category_names, "input_shape": arrays["scores_shape"]}
    trees = ["(S (A a) (E b))", "(S (S b) (S b))", "(S)"]
    cases = [Scored(read_tree(tree), tree != "(S)", None) for tree in trees]
    check = Check("weights", "")
    check_parser(check, net.artifact, ExportedFile("p.pt2", arrays, "", ("scores",), run), cases)
    return check


@pytest.mark.parametrize(
    ("temperature", "fault", "message"),
    [
        (1, None, None),
        (0, None, None),
        (1, ("harmony", lambda h: h - 3), "the harmony"),
        (0, ("harmony", lambda h: h + 1e-3), "cost is not the harmony's"),
        (0, ("harmony", lambda h: h.clip(-9)), "the harmony -9"),
        (1, ("words", lambda x: x[..., ::-1]), "each word once"),
        (1, ("rules", lambda x: x * 1.01), "just what they need"),
        (1, ("spans", lambda x: x * 1.01), "just what they need"),
        (1, ("labels", lambda x: x[..., ::-1]), "not those of its spans"),
        (1, ("span_scores", lambda x: x * 0), "does not follow its span scores"),
        (0, ("span_scores", lambda x: x.swapaxes(1, 2).copy()), "does not follow its span scores"),
        (0, ("splits", lambda x: x * 0), "no tree of it"),
    ],
)
def test_a_fault_planted_in_the_program_is_found(temperature, fault, message):
    check = checked(temperature, fault)
    assert check.tried == 3
    assert message in check.counterexamples[0] if fault else not check.failed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "p.onnx", "--kind", "parser"], "exported as .pt2"),
        (["-o", "p.npz", "--kind", "parser"], "exported as .pt2"),
        (["-o", "p.pt2", "--words", 5], "go with --kind parser"),
        (["-o", "p.pt2", "--kind", "parser", "--depth", 3], "takes none"),
        (["-o", "p.pt2", "--kind", "parser", "--temperature", -1], "temperature is 0"),
        (["-o", "p.pt2", "--kind", "parser", "--words", 5000], "the limit is 1,000"),
    ],
)
def test_exports_that_are_refused(run, tmp_path, options, message):
    result = run("export", GRAMMARS / "english.pcfg", *options)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert message in " ".join(result.stderr.split())
