"""The PyTorch parser, against the chart, NLTK, plain twins and numerical derivatives."""

import copy
import io
import math
import pickle
import subprocess
import sys
from dataclasses import replace
from itertools import islice

import nltk
import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import plain_chart
from oracles.sentences import ENGLISH, drawn, english
from support import WORDS, grammars, licensed, trees

import hgcompile
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.harmony.fillers import Fillers
from hgcompile.parsers.torch import wiring
from hgcompile.reading.sources import sentences_in
from hgcompile.text.lattice import Lattice, Token

pytestmark = pytest.mark.filterwarnings("ignore:unknown words")

# Cycles of unit rules, one through an empty sibling; empty trees that hold themselves twice.
KNOTTED = """
S -> S S [0.2] | A [0.3] | E S 'b' [0.2] | 'a' [0.2] | [0.1]
A -> S [0.3] | A E [0.2] | 'b' [0.3] | E [0.2]
E -> E F [0.3] | 'c' [0.2] | [0.5]
F -> E E [0.4] | F [0.1] | [0.5]
"""


def network(source, **options):
    grammar = hgcompile.Grammar.fromstring(source) if isinstance(source, str) else source
    return hgcompile.compile(grammar, **options)


def parser_of(source, words=5, normalize=False, **options):
    net = source if isinstance(source, hgcompile.Network) else network(source)
    return net.to_torch(kind="parser", words=words, normalize=normalize, quiet=True, **options)


def run(parser, sentences, **options):
    return parser(*parser.inputs(sentences), **options)


def sentences_of(grammar):
    derived = trees(grammar, faults=False).map(lambda tree: tree.leaves()[:5])
    sentence = derived | derived | st.lists(st.sampled_from(WORDS), max_size=5)
    return st.lists(sentence, min_size=4, max_size=4)


def random_scores(parser, batch, positions):
    shape, generator = (batch, positions, len(parser.vocabulary)), torch.Generator().manual_seed(0)
    return torch.randn(shape, dtype=torch.float64, generator=generator)


@settings(max_examples=40)
@given(grammars(weighted=True), st.sampled_from(["flexible", "strict"]), st.data())
def test_harmony_is_the_charts_log_probability_and_best_cost(grammar, normal_form, data):
    net, sentences = network(grammar, normal_form=normal_form), data.draw(sentences_of(grammar))
    parser, charts = parser_of(net), list(map(net.parse, sentences))
    expected = [chart.log_probability for chart in charts]
    assert run(parser, sentences).harmony.tolist() == pytest.approx(expected, abs=1e-6)
    parser.temperature = 0
    out = run(parser, sentences)
    for words, chart, harmony, tree in zip(
        sentences, charts, out.harmony, parser.trees(out), strict=True
    ):
        if chart.status == "ungrammatical":
            assert (harmony, tree) == (-math.inf, None)
            continue
        assert -harmony.item() == pytest.approx(chart.cost, abs=1e-9)
        assert licensed(grammar, tree) and tree.leaves() == words
        if normal_form == "flexible":
            assert net.cost(tree) == pytest.approx(chart.cost, abs=1e-9)


@settings(max_examples=25)
@given(grammars(), st.data())
def test_a_plain_grammar_counts_its_trees(grammar, data):
    parser, sentences = parser_of(grammar), data.draw(sentences_of(grammar))
    counts = [plain_chart.count(grammar, Lattice.of_words(words)) for words in sentences]
    out = run(parser, sentences)
    assert out.harmony.exp().tolist() == pytest.approx(counts)
    out.harmony.sum().backward()
    assert parser.weight.grad.isfinite().all() and out.spans.isfinite().all()
    parser.temperature = 0
    for count, words, tree in zip(
        counts, sentences, parser.trees(run(parser, sentences)), strict=True
    ):
        assert (licensed(grammar, tree) and tree.leaves() == words) if count else tree is None


@settings(max_examples=30)
@given(grammars(weighted=True), st.sampled_from([0, 0.5, 1]))
def test_activations_are_the_harmonys_gradient_and_have_no_energy(grammar, temperature):
    net = network(grammar)
    parser, lengths = parser_of(net, temperature=temperature), torch.arange(5)
    scores = random_scores(parser, 5, 4).requires_grad_()
    out, by_span = parser(scores, lengths), parser(scores, lengths, by_span=True).rules
    of_scores, of_weight = torch.autograd.grad(
        out.harmony.sum(), [scores, parser.weight], materialize_grads=True
    )
    assert torch.allclose(of_scores, out.words, atol=1e-6)
    assert torch.allclose(of_weight, out.rules.sum(0), rtol=1e-4, atol=1e-6)
    assert torch.allclose(by_span.sum((1, 2)), out.rules)

    # Whatever begins at a point is needed there, by the root or as a first or a second child.
    constraints, parsed = net.artifact.constraints, out.harmony.isfinite().numpy()
    supplies, left, right = (matrix.toarray() for matrix in constraints.matrices)
    mismatch = out.rules.detach().numpy() @ (supplies - left - right).T
    mismatch[:, constraints.start] -= parsed
    assert np.allclose(mismatch, 0, atol=1e-6)
    columns = list(map(constraints.category_names.index, parser.categories))
    assert np.allclose(by_span.detach().numpy() @ supplies[columns].T, out.spans.detach())
    assert np.allclose(
        out.words.detach().sum(2), (np.arange(4) < lengths.numpy()[:, None]) * parsed[:, None]
    )


def test_span_activations_are_the_mean_of_the_trees():
    text = "S -> S S [0.2] | E S 'b' E [0.3] | 'a' [0.3] | 'b' [0.2]\nE -> [0.6] | 'a' [0.4]"
    words, grammar = ["a", "a", "b", "a", "b"], nltk.PCFG.fromstring(text)
    chance = {(rule.lhs(), rule.rhs()): rule.prob() for rule in grammar.productions()}
    parser, expected, total = parser_of(text, temperature=0.7), np.zeros((6, 6, 2)), 0
    for tree in nltk.ChartParser(grammar).parse(words):
        weight = math.prod(chance[r.lhs(), r.rhs()] for r in tree.productions()) ** (1 / 0.7)
        total += weight
        for place in tree.treepositions():
            if isinstance(node := tree[place], nltk.Tree):
                begin = sum(leaf < place for leaf in tree.treepositions("leaves"))
                expected[begin, begin + len(node.leaves()), "SE".index(node.label())] += weight
    out = run(parser, [words])
    assert out.harmony.item() == pytest.approx(0.7 * math.log(total))
    shown = out.spans[0, :, :, [parser.categories.index(name) for name in "SE"]]
    assert np.allclose(shown.detach(), expected / total)


def passes_gradcheck(parser, positions):
    def outputs(scores, weight):
        arguments = scores, torch.arange(positions + 1)
        out = torch.func.functional_call(parser, {"weight": weight}, arguments)
        return out.harmony.clamp(min=-1e3), out.spans, out.rules, out.words

    scores = random_scores(parser, positions + 1, positions).requires_grad_()
    # Lower, so that no cycle is on the brink of an endless sum, and no two trees tie.
    weight = parser.weight.detach() - torch.linspace(0.1, 0.3, len(parser.weight)) ** 0.5
    return torch.autograd.gradcheck(outputs, (scores, weight.requires_grad_()), fast_mode=True)


@pytest.mark.slow
@settings(max_examples=20)
@given(grammars(weighted=True), st.booleans())
def test_gradcheck_on_random_grammars(grammar, normalize):
    parser = parser_of(grammar, normalize=normalize, temperature=0.8)
    assert not parser.vocabulary or passes_gradcheck(parser, 3)


@pytest.mark.parametrize("temperature", [0, 1])
def test_gradcheck_through_every_kind_of_cycle(temperature):
    assert passes_gradcheck(parser_of(KNOTTED, temperature=temperature), 2)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_cycles_against_plain_iteration(dtype):
    sentences, grammar = [[], ["a"], ["c", "b"], list("abcab")], nltk.PCFG.fromstring(KNOTTED)
    expected = [plain_chart.probability(grammar, Lattice.of_words(words)) for words in sentences]
    harmony = run(parser_of(KNOTTED).to(dtype), sentences).harmony
    assert harmony.dtype == dtype
    assert harmony.exp().tolist() == pytest.approx(
        expected, rel=1e-9 if dtype.itemsize == 8 else 1e-4
    )


def test_a_low_temperature_nears_the_best_tree():
    sentences = [[], ["c", "b"], list("abcab")]
    cold, frozen = (run(parser_of(KNOTTED, temperature=t), sentences) for t in (1e-4, 0))
    assert torch.allclose(cold.harmony, frozen.harmony, atol=1e-2)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("E E [0.5] | F [0.5]", 1),
        ("E E E [0.25] | E [0.25] | F [0.5]", 1),
        ("E E [0.51] | F [0.49]", None),
    ],
)
def test_empty_trees_on_the_brink_of_an_endless_sum(rules, expected, dtype):
    levels = [
        f"E -> {rules}".replace("E", f"E{level}").replace("F", f"E{level + 1}" * (level < 2))
        for level in range(3)
    ]
    net = network("\n".join(["S -> 'a' E0 [1.0]", *levels]))
    harmony = run(parser_of(net, normalize=True).to(dtype), ["a"]).harmony
    error = 1e-12 if dtype == torch.float64 else 1e-6
    if expected is None:
        expected, error = net.parse("a").probability, 1000 * error
    assert harmony.exp().item() == pytest.approx(expected, abs=error)


def test_a_cycle_that_gains_has_no_best_tree_and_one_that_breaks_even_has():
    parser = parser_of("S -> A | 'a' | 'b' 'b'\nA -> S", temperature=0)
    there, back = parser.rules.index("S -> A"), parser.rules.index("A -> S")
    scores, lengths = random_scores(parser, 200, 2), torch.full((200,), 2)
    with torch.no_grad():
        parser.weight[there], parser.weight[back] = 0.1, -0.1
        assert set(map(str, parser.trees(parser(scores, lengths)))) == {"(S b b)"}
        parser.weight[back] = 0
        out = run(parser, ["a", "b"])
    assert (out.harmony.tolist(), parser.trees(out)) == ([math.inf, -math.inf], [None, None])


def test_published_atis_counts(nltk_data):
    folder = nltk_data / "grammars" / "large_grammars"
    parser = parser_of(folder / "atis.cfg", words=12)
    known, lines = set(parser.vocabulary), sentences_in(folder / "atis_sentences.txt")
    cases = [(s.text.split(), s.parses) for s in lines if known.issuperset(s.text.split())]
    sentences, counts = zip(*[case for case in cases if len(case[0]) <= 12][::6], strict=True)
    with torch.no_grad():
        assert run(parser, sentences).harmony.exp().round().tolist() == list(counts)
    assert max(counts) > 100 and min(counts) == 0


def test_best_english_parses_are_nltks():
    sentences, viterbi = list(islice(drawn(english(), 8, 14), 4)), nltk.ViterbiParser(english())
    net = network(ENGLISH)
    parser = parser_of(net, words=20, temperature=0)
    found = parser.trees(run(parser, sentences))
    costs = [-math.log(viterbi.parse_one(words).prob()) for words in sentences]
    assert list(map(net.cost, found)) == pytest.approx(costs)
    assert parser.units == net.parse("she " * 20, "settle").units


def test_padding_and_the_batch_change_nothing():
    parser = parser_of(KNOTTED, words=6)
    scores, lengths = random_scores(parser, 3, 6), torch.tensor([2, 4, 0])
    alone = parser(scores[:1, :2], lengths[:1])
    scores[0, 2:] = math.nan
    together = parser(scores, lengths)
    assert together.spans.shape == (3, 7, 7, len(parser.categories))
    assert torch.allclose(together.harmony[0], alone.harmony[0])
    assert torch.allclose(together.spans[0, :3, :3], alone.spans[0])
    together.harmony.sum().backward()
    assert parser.weight.grad.isfinite().all()
    assert run(parser, []).spans.shape == (0, 7, 7, len(parser.categories))


def test_a_rule_of_probability_zero_is_in_no_tree():
    parser = parser_of("S -> 'a' [0.0] | 'b' [1.0]", temperature=0, normalize=True)
    out = run(parser, ["a", "b"])
    assert out.harmony.tolist() == [-math.inf, 0]
    out.harmony[1].backward()
    torch.optim.SGD(parser.parameters(), lr=0.1, weight_decay=0.1).step()
    assert parser.weight.isfinite().all()
    assert run(parser, ["a", "b"]).harmony.tolist() == [-math.inf, 0]


def test_the_defaults_learn_probabilities():
    parser = network("S -> 'a' S | 'a'").to_torch(kind="parser", words=3, quiet=True)
    optimizer = torch.optim.SGD(parser.parameters(), lr=0.3)
    for _ in range(20):
        optimizer.zero_grad()
        (-run(parser, ["a a a"]).harmony).backward()
        optimizer.step()
    assert run(parser, ["a a a"]).harmony.exp().item() == pytest.approx(4 / 27, abs=1e-6)


def test_normalising_keeps_probabilities_that_sum_to_less_than_one():
    parser = parser_of("S -> 'a' [0.333] | 'b' [0.666]", normalize=True)
    assert run(parser, ["a", "b"]).harmony.exp().tolist() == pytest.approx([0.333, 0.666])


def test_a_filler_that_is_no_rule_is_left_out(monkeypatch):
    net = network("S -> 'a' | 'b' | E 'c'\nE -> | 'a'")

    def fewer(constraints):
        fillers = Fillers(constraints)
        barred = [net.fillers.index("S -> 'b'"), net.fillers.index("E -> ε")]
        fillers.rules = np.setdiff1d(fillers.rules, barred).astype(np.int32)
        return fillers

    monkeypatch.setattr(wiring, "Fillers", fewer)
    harmony = run(parser_of(net, normalize=True), ["a", "b", "c", "a c"]).harmony
    assert harmony.exp().tolist() == pytest.approx([0.5, 0, 0, 0.5])


def test_twin_rules_count_twice_and_trees_show_labels():
    plain = hgcompile.Grammar.fromstring("S -> A | B\nA -> 'a'\nB -> 'a'")
    labels = tuple("X" if symbol.name in "AB" else symbol.name for symbol in plain.symbols)
    twinned = replace(plain, rules=(*plain.rules, plain.rules[-1]), labels=labels, source=None)
    parser = parser_of(twinned)
    assert run(parser, ["a"]).harmony.exp().item() == pytest.approx(3)
    parser.temperature = 0
    assert str(parser.trees(run(parser, ["a"]))[0]) == "(S (X a))"


def test_trees_hold_the_words_as_they_were_written():
    parser = parser_of(ENGLISH, temperature=0)
    sentence = Lattice(2, (Token(0, 1, "Kim", "Zoë"), Token(1, 2, "slept", "dozed")))
    scores, lengths = parser.inputs([sentence])
    assert parser.trees(parser(scores, lengths))[0].leaves() == ["Zoë", "dozed"]
    bare = parser(scores.numpy(), [2])
    assert parser.trees(bare)[0].leaves() == ["Kim", "slept"]
    assert parser.trees(bare, [sentence])[0].leaves() == ["Zoë", "dozed"]


def through_a_file(inputs):
    torch.save(inputs, stream := io.BytesIO())
    return torch.load(io.BytesIO(stream.getvalue()), weights_only=True)


def through_a_worker(inputs):
    (batch,) = torch.utils.data.DataLoader([inputs], batch_size=None, num_workers=1)
    return batch


def through_a_data_set(inputs):
    rows = torch.utils.data.TensorDataset(*inputs)
    (batch,) = torch.utils.data.DataLoader(rows, batch_size=2, num_workers=1)
    return batch


@pytest.mark.parametrize(
    "carry",
    [
        through_a_data_set,
        through_a_file,
        through_a_worker,
        copy.deepcopy,
        lambda inputs: [tensor.to("cpu", copy=True).detach().clone() for tensor in inputs],
    ],
    ids=["data set", "file", "worker", "deepcopy", "copy"],
)
def test_the_written_words_travel_with_the_inputs(carry):
    parser = parser_of(ENGLISH, temperature=0)
    sentence = Lattice(2, (Token(0, 1, "Kim", "Zoë"), Token(1, 2, "slept", "dozed")))
    (tree,) = parser.trees(parser(*carry(parser.inputs([sentence]))))
    assert tree.leaves() == ["Zoë", "dozed"]


def test_the_written_words_follow_their_rows():
    parser = parser_of(ENGLISH, temperature=0)
    texts = ["Ann", "Bo", "Cy"]
    scores, lengths = parser.inputs(
        [Lattice(2, (Token(0, 1, "Kim", text), Token(1, 2, "slept", "slept"))) for text in texts]
    )
    picked = torch.cat([lengths[[2, 0]], lengths[1:2]])
    assert [tree.leaves()[0] for tree in parser.trees(parser(scores, picked))] == [
        "Cy",
        "Ann",
        "Bo",
    ]


@pytest.mark.slow
def test_saved_inputs_load_without_hgcompile(tmp_path):
    torch.save(parser_of(ENGLISH).inputs(["she slept"]), tmp_path / "inputs.pt")
    script = "import sys, torch; sys.modules['hgcompile'] = None; print(torch.load('inputs.pt')[1])"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout.strip() == b"tensor([2])", done.stderr


def test_what_is_computed_from_the_lengths_is_a_plain_tensor():
    parser = parser_of(ENGLISH, temperature=0)
    scores, lengths = parser.inputs(["she slept", "Kim slept"])
    results = [
        lengths.flip(0),
        torch.stack([lengths, lengths], 1),
        lengths + 1,
        scores.to(lengths),
        *parser(scores, lengths)[:7],
    ]
    assert {type(result) for result in results} == {torch.Tensor}


def test_a_lark_grammars_text_may_split_in_several_ways(tmp_path):
    path = tmp_path / "words.lark"
    path.write_text('start: item+\nitem: "if" NAME | NAME\nNAME: /[a-z]+/\n%ignore " "\n')
    net, texts = network(path), ["iffy x", "if x", "x", "x ?"]
    parser = parser_of(net)
    assert run(parser, texts).harmony.exp().tolist() == pytest.approx(
        [net.parse(t).count for t in texts]
    )
    assert net.parse("iffy x").count == 2
    parser.temperature = 0
    *found, none = parser.trees(run(parser, texts))
    assert none is None and all(t in list(net.parse(s)) for t, s in zip(found, texts, strict=False))


def test_it_states_its_units_and_names_unknown_words(capsys):
    parser = network("S -> S S | 'a'").to_torch(kind="parser", words=3, normalize=False)
    assert capsys.readouterr().err == "hgcompile: 7 units for sentences of up to 3 words\n"
    with pytest.warns(UserWarning, match="'z' in sentence 2"):
        assert run(parser, ["a", "a z"]).harmony.tolist() == [0, -math.inf]
    assert run(parser, "a a a").harmony.exp().item() == pytest.approx(2)


@pytest.mark.parametrize("temperature", [0, 1])
def test_it_runs_on_another_device(temperature):
    parser = parser_of("S -> S E | S S | 'a' | 'b'\nE -> S |", words=2, temperature=temperature).to(
        "meta"
    )
    assert {tensor.device.type for tensor in run(parser, ["a b"])[:4]} == {"meta"}


def test_copies_keep_what_was_learned():
    parser = parser_of(ENGLISH)
    with torch.no_grad():
        parser.weight -= 0.5
    longer = parser_of(ENGLISH, words=7)
    longer.load_state_dict(parser.state_dict())
    for other in (copy.deepcopy(parser), pickle.loads(pickle.dumps(parser)), longer):
        assert run(other, ["she slept"]).harmony == run(parser, ["she slept"]).harmony


def test_stored_weights_find_their_own_rules():
    state = parser_of("S -> 'a' [0.2] | 'b' 'a' [0.8]").state_dict()
    reordered = parser_of("S -> 'b' 'a' [0.5] | 'a' [0.5]")
    torch.nn.Sequential(reordered).load_state_dict({f"0.{k}": v for k, v in state.items()})
    assert run(reordered, ["a", "b a"]).harmony.exp().tolist() == pytest.approx([0.2, 0.8])
    with pytest.raises(RuntimeError, match="another grammar: they lack S -> 'b'"):
        parser_of("S -> 'b' [0.5] | 'b' 'a' [0.5]").load_state_dict(state)
    # Release 0.2.0 stored the weights alone.
    same = parser_of("S -> 'a' [0.5] | 'b' 'a' [0.5]")
    same.load_state_dict({"weight": state["weight"]})
    assert run(same, ["a"]).harmony.exp().item() == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"words": 0}, "words is a whole number from 1"),
        ({"words": 10**6}, "the limit is 1,000"),
        ({"words": 40, "max_units": 12_000}, "at most 17 words fit"),
        ({"temperature": -1}, "temperature is 0, or from"),
        ({"temperature": math.nan}, "temperature is 0, or from"),
        ({"depth": 3}, "takes none"),
        ({"kind": "tree", "words": 3}, "'tree' has no option 'words'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(HgcompileError, match=message):
        network(ENGLISH).to_torch(**{"kind": "parser"} | options)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda p: p.inputs(["she slept", "she " * 6]), "sentence 2 has 6 words"),
        (lambda p: p.inputs(7), "a list of sentences"),
        (lambda p: p(torch.zeros(1, 6, 24), [2]), "1 to 5 positions"),
        (lambda p: p(torch.zeros(1, 5, 23), [2]), r"\(batch, positions, 24\)"),
        (lambda p: p(torch.zeros(2, 5, 24), [2]), "scores have shape"),
        (lambda p: p(torch.zeros(1, 3, 24), [4]), "from 0 to 3"),
        (lambda p: p(torch.zeros(1, 3, 24), [1.5]), "whole numbers"),
        (lambda p: p(torch.zeros(1, 3, 24, dtype=int), [1]), "floating point"),
        (lambda p: run(p.half(), ["she slept"]), "float32 or float64"),
        (lambda p: p.trees(run(p, ["she slept"])), "temperature = 0"),
        (lambda p: run(p, ["she saw the old dog"] * 20), r"room for 1\d sentences at a time"),
    ],
)
def test_bad_use(use, message):
    with pytest.raises(HgcompileError, match=message):
        use(parser_of(ENGLISH, max_units=10_000))


def test_a_long_cycle_and_an_astronomical_tree_are_refused():
    ring = "\n".join(f"A{n} -> A{(n + 1) % 101} | 'a'" for n in range(101))
    with pytest.raises(LimitError, match=r"101 categories.* one cycle"):
        parser_of(ring)
    doublings = "\n".join(f"A{level} -> A{level + 1} A{level + 1}" for level in range(60))
    parser = parser_of(f"S -> 'a' A0\n{doublings}\nA60 ->", temperature=0)
    with pytest.raises(LimitError, match="past the limit"):
        parser.trees(run(parser, ["a"]))


@pytest.mark.slow
def test_it_loads_no_chart_and_no_numba():
    script = f"""
import sys, hgcompile
parser = hgcompile.compile({str(ENGLISH)!r}).to_torch(kind="parser", words=2)
assert parser(*parser.inputs(["she slept"])).harmony.isfinite()
assert not {{"hgcompile.parsers.chart", "numba", "nltk"}} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
