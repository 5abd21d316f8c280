"""The recurrent network is held to the chart, which other tests hold to NLTK."""

import csv
import io
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from oracles.recurrent import best_bracketings, exact_bits, mean_error, own_bits, right_branching
from support import GRAMMARS, grammars

import hgcompile
from hgcompile import Grammar, HgcompileError
from hgcompile.errors import LimitError
from hgcompile.parsers.incremental.probabilities import probabilities_of
from hgcompile.parsers.recurrent.automaton import automaton
from hgcompile.parsers.recurrent.corners import tagged

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
DOGS = "S -> NP VP [1]\nNP -> 'dogs' [.5] | 'cats' [.5]\nVP -> 'bark' [.75] | 'chase' NP [.25]"


def compiled(text, **options):
    return hgcompile.compile(Grammar.fromstring(text), **options)


def drawn(net, count):
    return [tree.leaves() for tree in net.generate(count, seed=5, max_words=50)]


@pytest.fixture(scope="module")
def english():
    net = hgcompile.compile(GRAMMARS / "english.pcfg")
    return net, net.recurrent(64, brackets=True)


@pytest.mark.slow
class TestEnglish:
    def test_the_stated_error_is_small_and_true(self, english):
        net, rnn = english
        assert rnn.error < 0.001
        assert mean_error(net, rnn, drawn(net, 200)) < 0.001

    def test_verdicts(self, english):
        net, rnn = english
        pairs = net.generate(400, seed=5, pairs=True)
        wrong = sum((not rnn.accepts(tree.leaves())) + rnn.accepts(other) for tree, other in pairs)
        assert wrong <= 4
        assert rnn.wrong_verdicts <= 0.005

    def test_long_right_branching_sentences(self, english):
        assert mean_error(*english, right_branching(10, 40)) < 0.02

    def test_it_does_not_drift(self, english):
        net, rnn = english
        words = ("she saw the dog" + " in the park" * 332).split()
        assert np.allclose(own_bits(rnn, words)[-4:], exact_bits(net, words[:100])[-4:], atol=0.1)
        assert rnn.accepts(words)
        assert not rnn.accepts(words[:-1])

    def test_brackets(self, english):
        net, rnn = english
        found = [rnn.brackets(words) in best_bracketings(net, words) for words in drawn(net, 200)]
        assert np.mean(found) >= 0.9
        assert rnn.brackets("the the") is None

    def test_training_at_the_usual_rate_helps_on_unseen_sentences(self, english):
        torch, (net, rnn) = pytest.importorskip("torch"), english
        module = rnn.to_torch()
        named = [words for words in drawn(net, 600) if "Kim" in words and len(words) < 10]
        seen, unseen = module.rows(named[::2]), module.rows(named[1::2])
        before, optimizer = module(unseen).surprisal.sum(), torch.optim.Adam(module.parameters())
        for _ in range(30):
            optimizer.zero_grad()
            module(seen).surprisal.sum().backward()
            optimizer.step()
        assert module(unseen).surprisal.sum() < before - 0.02 * len(unseen)

    def test_every_unit_is_in_use(self, english):
        states = english[1].states("she saw the dog")
        assert states.shape == (5, 64)
        assert np.all(np.abs(states) > 1e-9)

    def test_the_columns_are_the_charts(self, english):
        ours, exact = (
            one.surprisal("Kim saw her duck!", loose=True, likeliest=2) for one in english
        )
        assert ours.ignored == exact.ignored == ["!"]
        for own, due in zip(ours, exact, strict=True):
            for name in ("word", "region", "rank", "surprisal", "entropy", "syntactic", "lexical"):
                assert getattr(own, name) == pytest.approx(getattr(due, name), abs=0.01)
            assert dict(own.likeliest) == pytest.approx(dict(due.likeliest), abs=0.01)


@pytest.mark.usefixtures("small_recurrent")
class TestSmall:
    @settings(max_examples=40)
    @given(st.booleans().flatmap(lambda weighted: grammars(weighted=weighted)))
    def test_the_automaton_is_exact_on_short_strings_and_loses_no_weight(self, grammar):
        try:
            net = hgcompile.compile(grammar)
            parts = tagged(probabilities_of(net.artifact.parser))
        except HgcompileError:
            assume(False)
        table = automaton(parts)
        moves = [sum(actions) for actions in table.actions]
        if moves:
            assert np.allclose(sum(moves).sum(axis=1)[:-1], 1)
        # Two words push two levels at most, and a table may lack the rarest of those.
        for words in itertools.chain(
            *(itertools.product(parts.vocabulary, repeat=n) for n in range(3))
        ):
            state = table.start
            for word in words:
                row = parts.emission[parts.vocabulary.index(word)]
                state = sum(p * (state @ move) for p, move in zip(row, moves, strict=False))
            prefix = net.prefix(words)
            assert state[-1] == pytest.approx(prefix.probability * prefix.end_probability, abs=1e-4)

    @pytest.mark.parametrize(
        "text",
        [
            "S -> 'a' S | 'b'",
            "S -> A 'b' A\nA -> 'a' |",
            "S -> S | A | \nA -> S | 'a' 'b'",
            "S -> 'a' | B 'b' | E 'c'\nB -> B 'b'\nC -> 'd'\nE -> E E | ",
            "S -> 'a' [.3] | 'b' B [.3] | 'c' 'c' [.4] | 'd' [0]\nB -> B 'b' [1]",
            "S -> S S [.6] | 'a' [.4]",
            "S -> N[n=?n] V[n=?n]\nN[n=1] -> 'it'\nN[n=2] -> 'we'\nV[n=1] -> 'is'\nV[n=2] -> 'are'",
            "S -> ",
            "S -> " + "'a' " * 60,
        ],
    )
    def test_any_grammar_that_surprisal_takes(self, text):
        net = compiled(text)
        rnn = net.recurrent(brackets=True)
        for tree, other in net.generate(10, seed=5, max_words=60, pairs=True):
            words = tree.leaves()
            assert np.allclose(own_bits(rnn, words), exact_bits(net, words), atol=0.01)
            assert len(rnn.brackets(words)) == max(len(words) - 1, 0)
            assert other is None or not rnn.accepts(other)

    @pytest.mark.parametrize("zeros", [20, 200])
    def test_a_rule_of_tiny_probability_leaves_the_rest_of_a_sentence_right(self, zeros):
        tiny = f"[0.{'0' * zeros}1]"
        net = compiled(f"S -> 'a' [1] | A 'c' {tiny}\nA -> 'a' [1] | B {tiny}\nB -> 'b' [1]")
        rnn = net.recurrent()
        assert rnn.accepts("a")
        for words in ("a c", "b c"):
            assert 15 < rnn.surprisal(words).total < np.inf
            assert rnn.surprisal(words)[-1].surprisal < 0.01

    def test_the_stated_error_of_a_poor_network_is_true(self):
        net = hgcompile.compile(GRAMMARS / "english.pcfg")
        rnn = net.recurrent(8)
        assert min(rnn.error, rnn.wrong_verdicts) > 0.01
        assert 0.5 < mean_error(net, rnn, drawn(net, 100)) / rnn.error < 2

    @settings(max_examples=20)
    @given(grammars(weighted=True))
    def test_the_stated_error_holds_on_fresh_sentences(self, grammar):
        try:
            rnn = (net := hgcompile.compile(grammar)).recurrent(2)
        except HgcompileError:
            assume(False)
        fresh = mean_error(net, rnn, drawn(net, 150))
        assert max(fresh, rnn.error) < 0.001 or 0.5 < fresh / rnn.error < 2

    def test_the_default_is_the_least_good_size(self, monkeypatch):
        monkeypatch.setattr("hgcompile.api.recurrent_compiler.DIMS", (1, 2, 8, 16))
        assert compiled(DOGS).recurrent().dim == 8
        monkeypatch.setattr("hgcompile.api.recurrent_compiler.DIMS", (1, 2))
        with pytest.raises(HgcompileError, match=r"errors are \S+ at 1, \S+ at 2\. .* dim=\d"):
            compiled(DOGS).recurrent()

    def test_a_wrong_word_is_unlikely_and_an_unknown_one_impossible(self):
        rnn = pickle.loads(pickle.dumps(compiled(DOGS).recurrent()))
        assert 10 < rnn.surprisal("dogs dogs bark")[1].surprisal < 30
        first, unknown, *rest = rnn.surprisal("dogs barks cats")
        assert (round(first.surprisal, 2), unknown.surprisal) == (1, np.inf)
        assert "did you mean 'bark'" in unknown.problem
        assert [step.surprisal for step in rest] == [None, None]
        assert not rnn.accepts("dogs barks bark")
        with pytest.raises(HgcompileError, match="unknown word 'barks' at word 2"):
            rnn.states("dogs barks")
        with pytest.raises(HgcompileError, match="brackets=True"):
            rnn.brackets("dogs bark")

    def test_a_lark_grammars_text_is_split_by_what_the_network_expects(self, tmp_path):
        path = tmp_path / "calls.lark"
        path.write_text('start: "if" NUMBER | "(" NAME\nNAME: /[a-z0-9]+/\nNUMBER: /[0-9]+/')
        rnn = hgcompile.compile(path).recurrent()
        assert [step.word for step in rnn.surprisal("if12")] == ["if", "12", None]
        assert [step.word for step in rnn.surprisal("(if12")] == ["(", "if12", None]
        assert not rnn.accepts("if?")

    def test_an_unknown_word_of_an_induced_grammar_costs_its_spelling(self):
        net = hgcompile.compile(hgcompile.induce(GRAMMARS / "little_treebank.mrg"))
        own, exact = (one.surprisal("the zorblax")[1].surprisal for one in (net.recurrent(32), net))
        assert own == pytest.approx(exact, abs=0.1)

    @pytest.mark.parametrize(
        ("limit", "value", "message"),
        [
            ("CATEGORIES", 2, "4 or more categories"),
            ("MOVES", 2, "moves between stacks"),
            ("DIM", 16, "16 units, not 32"),
            ("WEIGHTS", 400, "dim=10 is the most"),
        ],
    )
    def test_limits(self, monkeypatch, limit, value, message):
        monkeypatch.setattr(f"hgcompile.support.limits.RECURRENT_{limit}", value)
        with pytest.raises(LimitError, match=message):
            compiled(DOGS).recurrent(32)

    def test_the_command_gives_the_usual_table(self, run, tmp_path):
        (tmp_path / "dogs.pcfg").write_text(DOGS)
        command = "surprisal", "dogs.pcfg", "--sentences", "-", "--csv"
        exact = run(*command, stdin="dogs chase cats\ndogs dogs\n")
        done = run(
            *command, "--method", "recurrent", "--dim", 8, stdin="dogs chase cats\ndogs dogs\n"
        )
        assert "8 units, with an error of" in done.stderr
        ours, due = (list(csv.DictReader(io.StringIO(one.stdout))) for one in (done, exact))
        assert [list(row) for row in ours] == [list(row) for row in due]
        bits = [float(row["surprisal"]) for row in ours]
        assert bits[:5] == pytest.approx([1, 2, 1, 0, 1], abs=0.001)
        assert 10 < bits[5] < 30
        for options in (["--dim", 8], ["--method", "recurrent", "--as-written"]):
            assert "goes with --method" in run("surprisal", "dogs.pcfg", "dogs", *options).stderr
