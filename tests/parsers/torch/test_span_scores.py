"""Span scores, weights by sentence and given trees, against enumeration and plain iteration."""

import math
from collections import defaultdict
from itertools import product

import nltk
import pytest

pytest.importorskip("torch")

import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import plain_chart
from support import GRAMMARS, grammars, trees

import hgcompile
from hgcompile.errors import HgcompileError
from hgcompile.parsers.torch import pieces
from hgcompile.reading.sources import trees_in
from hgcompile.text.lattice import Lattice
from hgcompile.text.trees import to_nltk

pytestmark = pytest.mark.filterwarnings("ignore:unknown words")

AMBIGUOUS = "S -> S S [0.2] | E S 'b' E [0.3] | A [0.5]\nA -> 'a' [0.6] | 'b' [0.4]\n"
AMBIGUOUS += "E -> [0.6] | A [0.4]"
CYCLIC = "S -> S S [0.2] | E S [0.2] | A [0.3] | 'a' [0.3]\nA -> S E [0.5] | 'b' [0.5]\n"
CYCLIC += "E -> E E [0.2] | 'b' [0.3] | [0.5]"


def parser_of(source, words=4, **options):
    grammar = hgcompile.Grammar.fromstring(source) if isinstance(source, str) else source
    return hgcompile.compile(grammar).to_torch(kind="parser", words=words, quiet=True, **options)


def noise(*shape):
    return torch.rand(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


def span_noise(parser, batch):
    return noise(batch, parser.words + 1, parser.words + 1, len(parser.labels))


def nodes(tree, begin=0):
    """Yields each node's beginning, end and label."""
    yield begin, begin + len(tree.leaves()), tree.label()
    for child in tree:
        if isinstance(child, nltk.Tree):
            yield from nodes(child, begin)
        begin += len(child.leaves()) if isinstance(child, nltk.Tree) else 1


def assert_equals_enumeration(parser, sentence, every, priors, label_of=str):
    """`every` lists the sentence's trees, and `priors` their scores without the span scores."""
    span_scores = 4 * span_noise(parser, 1) - 2
    counts = torch.zeros(len(every), *span_scores.shape[1:], dtype=torch.float64)
    for row, tree in enumerate(every):
        for begin, end, label in nodes(tree):
            counts[row, begin, end, parser.labels.index(label_of(label))] += 1
    totals = (counts * span_scores).sum((1, 2, 3)) + torch.tensor(priors, dtype=torch.float64)
    scale = parser.temperature or 1
    whole = (totals / scale).logsumexp(0) if parser.temperature else totals.max()
    out = parser(*parser.inputs([sentence]), span_scores=span_scores)
    assert out.harmony.item() == pytest.approx(scale * whole.item())
    if parser.temperature:
        shares = (totals / scale).softmax(0)
        assert torch.allclose(out.labels[0], torch.einsum("t,tijl->ijl", shares, counts))
    else:
        (best,) = parser.trees(out)
        assert totals[every.index(best)].item() == pytest.approx(whole.item())
        assert torch.equal(out.labels[0], counts[every.index(best)])
    many = span_scores.expand(len(every), -1, -1, -1)
    logs = parser.log_prob(every, *parser.inputs([sentence] * len(every)), span_scores=many)
    assert torch.allclose(logs, totals / scale - whole)


def assert_equals_nltks(grammar, words, temperature):
    every = list(nltk.ChartParser(grammar).parse(words))
    chance = {(rule.lhs(), rule.rhs()): rule.prob() for rule in grammar.productions()}
    priors = [sum(math.log(chance[r.lhs(), r.rhs()]) for r in t.productions()) for t in every]
    assert_equals_enumeration(parser_of(grammar, temperature=temperature), words, every, priors)


@settings(max_examples=60)
@given(grammars(weighted=True), st.sampled_from([0, 0.7, 1]), st.data())
def test_random_grammars_equal_enumeration(grammar, temperature, data):
    words = data.draw(trees(grammar, faults=False)).leaves()[:4]
    if 0 < plain_chart.count(grammar, Lattice.of_words(words)) <= 100:
        assert_equals_nltks(grammar, words, temperature)


@pytest.mark.parametrize("temperature", [0, 0.7, 1])
def test_many_trees_with_empty_nodes_equal_enumeration(temperature):
    assert_equals_nltks(nltk.PCFG.fromstring(AMBIGUOUS), list("abba"), temperature)


@pytest.mark.parametrize(
    ("name", "text", "sentence"),
    [
        ("a.lark", 'start: sum\nsum: N | sum ("+" sum)+\nN: /[0-9]+/\n%ignore " "\n', "1 + 22+3"),
        ("a.fcfg", "S[N=?n] -> S[N=?n] S[N=?m]\nS[N=sg] -> 'a'\nS[N=pl] -> 'a' | 'b'\n", "a b a"),
    ],
    ids=["lark", "features"],
)
def test_other_surfaces_equal_enumeration(name, text, sentence, tmp_path):
    (tmp_path / name).write_text(text)
    every = list(hgcompile.compile(tmp_path / name).parse(sentence))
    assert len(every) > 2
    parser = parser_of(tmp_path / name, words=5, normalize=False)
    assert_equals_enumeration(
        parser,
        sentence,
        every,
        [0] * len(every),
        lambda label: repr(label).strip("'").split("[")[0],
    )


def test_a_tree_sums_over_the_categories_that_its_labels_allow():
    grammar = "S -> A[N=?n] B\nA[N=sg] -> 'a'\nA[N=pl] -> 'a'\nB -> 'b'\nS -> A[N=sg] 'b'"
    parser = parser_of(grammar, normalize=False)
    given = ["(S (A a) (B b))", "(S (A[N=pl] a) (B b))", "(S (A a) b)", "(S (A[N=pl] a) b)"]
    logs = parser.log_prob(given, *parser.inputs(["a b"] * 4))
    assert logs.exp().tolist() == pytest.approx([2 / 3, 1 / 3, 1 / 3, 0])


@pytest.mark.filterwarnings("error:the leaves")
def test_an_induced_grammar_takes_a_treebanks_own_trees():
    net = hgcompile.compile(hgcompile.induce(path := GRAMMARS / "little_treebank.mrg"))
    golds = list(map(to_nltk, trees_in(path)[:4]))
    parser = net.to_torch(kind="parser", words=20, quiet=True)
    scores, lengths = parser.inputs(golds)
    logs = parser.log_prob(golds, scores, lengths) + parser(scores, lengths).harmony
    assert logs.tolist() == pytest.approx([-net.cost(tree) for tree in golds])
    assert logs.isfinite().all() and not any("^" in label for label in parser.labels)


def test_cycles_equal_plain_iteration():
    grammar, parser, words = nltk.PCFG.fromstring(CYCLIC), parser_of(CYCLIC, 2), ["a", "b"]
    span_scores = (-span_noise(parser, 1)).requires_grad_()
    factors = span_scores[0].exp().tolist()
    inside = defaultdict(float, {(word, at, at + 1): 1.0 for at, word in enumerate(words)})

    def total(items, begin, end):
        if not items:
            return float(begin == end)
        splits = range(begin, end + 1)
        return sum(inside[str(items[0]), begin, k] * total(items[1:], k, end) for k in splits)

    for _, begin, end, (column, label) in product(
        range(60), range(3), range(3), enumerate(parser.labels)
    ):
        rules = grammar.productions(nltk.Nonterminal(label))
        own = sum(rule.prob() * total(rule.rhs(), begin, end) for rule in rules)
        inside[label, begin, end] = own * factors[begin][end][column]
    out = parser(*parser.inputs([words]), span_scores=span_scores)
    assert out.harmony.exp().item() == pytest.approx(inside["S", 0, 2])
    assert torch.allclose(*torch.autograd.grad(out.harmony, span_scores), out.labels)


@pytest.mark.parametrize(
    ("temperature", "max_units"), [(1, 10**6), (0.7, 600), (0, 600)], ids=["whole", "split", "hard"]
)
def test_gradcheck(temperature, max_units):
    parser = parser_of(CYCLIC, 2, temperature=temperature, max_units=max_units)
    golds, lengths = ["(S (S a) (S (A b)))", "(S (E) (S a))", "(S b b)"], torch.tensor([2, 1, 2])

    def outputs(scores, span_scores, weights):
        given = {"span_scores": span_scores, "weights": weights}
        out = parser(scores, lengths, **given)
        logs = parser.log_prob(golds, scores, lengths, **given)
        return out.harmony, out.labels, out.rules, logs.clamp(min=-1e3)

    inputs = noise(3, 2, 2), -span_noise(parser, 3), noise(3, len(parser.rules))
    assert torch.autograd.gradcheck(outputs, [x.requires_grad_() for x in inputs], fast_mode=True)


@pytest.mark.parametrize("loss", ["harmony", "spans"])
def test_a_batch_in_pieces_equals_the_whole(loss, monkeypatch):
    sizes, swept = [], pieces.Pieces.swept

    def counted(self, scoring):
        for piece in swept(self, scoring):
            sizes.append(len(piece[0]))
            yield piece

    monkeypatch.setattr(pieces.Pieces, "swept", counted)
    found = []
    for max_units in (10**6, 2_000):
        parser = parser_of(AMBIGUOUS, max_units=max_units)
        span_scores = span_noise(parser, 6).requires_grad_()
        inputs = parser.inputs(["a", "a b b a", "", "b a", "a a b", "b"])
        out = parser(*inputs, span_scores=span_scores)
        getattr(out, loss).exp().sum().backward()
        found.append([*out[:5], span_scores.grad, parser.weight.grad])
    assert all(map(torch.allclose, *found))
    assert 1 < max(sizes) < 6 and sum(sizes) == (6 if loss == "harmony" else 12)


def test_an_unlicensed_tree_has_no_probability_and_no_gradient():
    parser = parser_of("S -> S S [0.4] | 'a' [0.6] | 'b' [0.0]")
    golds = ["(S (S a) (S (S a) (S a)))", "(S a a)", "(X a)", "(S b)", "(S z)", "(S a)", "(S a)"]
    scores, lengths = parser.inputs(["a a a", "a a", "a", "b", "z", "a a", "b"])
    span_scores = span_noise(parser, 7).requires_grad_()
    with pytest.warns(UserWarning, match=r"not the sentence's words in tree 6(,| and) tree 7$"):
        logs = parser.log_prob(golds, scores.requires_grad_(), lengths, span_scores=span_scores)
    assert logs[0] > -2 and logs[1:].tolist() == [-math.inf] * 6
    logs.sum().backward()
    assert all(one.grad.isfinite().all() for one in (scores, span_scores, parser.weight))
    assert span_scores.grad[0].any() and not span_scores.grad[1:].any()


def test_span_scores_that_make_a_cycle_endless_give_a_warning():
    parser = parser_of("S -> S [0.5] | 'a' [0.5]", words=1)
    with pytest.warns(UserWarning, match="infinite sum"):
        logs = parser.log_prob("(S a)", *parser.inputs("a"), span_scores=torch.ones(1, 2, 2, 1))
    assert logs.item() == -math.inf


def test_a_span_score_of_minus_infinity_bars_a_node_and_padding_is_ignored():
    parser = parser_of("S -> S S [0.4] | 'a' [0.6]", temperature=0)
    span_scores = torch.zeros(1, 5, 5, 1)
    span_scores[0, 0, 2], span_scores[0, :, 4] = -math.inf, math.nan
    span_scores[0, 2, 1] = math.nan
    out = parser(*parser.inputs(["a a a"]), span_scores=span_scores.requires_grad_())
    assert str(*parser.trees(out)) == "(S (S a) (S (S a) (S a)))"
    assert torch.autograd.grad(out.harmony, span_scores)[0].isfinite().all()


@pytest.mark.parametrize("normalize", [False, True])
def test_each_sentence_has_its_own_weights(normalize):
    parser = parser_of(CYCLIC, normalize=normalize)
    inputs, weights = parser.inputs(["a b"] * 3), parser.weight - noise(3, len(parser.rules))
    alone = [parser(*inputs, weights=row).harmony[0].item() for row in weights]
    assert len(set(alone)) == 3
    assert parser(*inputs, weights=weights).harmony.tolist() == pytest.approx(alone)
    called = torch.func.functional_call(parser, {"weight": weights}, inputs)
    assert called.harmony.tolist() == pytest.approx(alone)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda p, x: p(*x, span_scores=torch.zeros(2, 4, 4, 3)), r"here \(2, 5, 5, 3\)"),
        (lambda p, x: p(*x, weights=torch.zeros(3, len(p.rules))), "weights have shape"),
        (lambda p, x: p.log_prob(["(S (A a))"], *x), "there are 1 for 2"),
    ],
)
def test_bad_use(use, message):
    parser = parser_of(AMBIGUOUS)
    with pytest.raises(HgcompileError, match=message):
        use(parser, parser.inputs(["a", "b"]))


def test_the_strict_form_is_refused():
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg", normal_form="strict")
    parser = net.to_torch(kind="parser", words=2, quiet=True)
    with pytest.raises(HgcompileError, match="strict normal form"):
        parser.log_prob(["(S (A a) (B b))"], *parser.inputs(["a b"]))
