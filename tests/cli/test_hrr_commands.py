"""`energy` on HRRs, and `capacity`."""

import json
from pathlib import Path

import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from support import GRAMMARS, STORED_FIT, grammars

import hgcompile
from hgcompile.experiments.capacity import Sampler, Trials
from hgcompile.harmony.mismatch import structure_energy

PAPER = GRAMMARS / "blouw2015.cfg"
SMALL = "(S (A a) (B b))"
LARGE = "(S (A (C c) (S (A a) (B b))) (B b))"
DEEP = "(S (A (C c) " * 6 + SMALL + ") (B b))" * 6


def saved(**options):
    return hgcompile.compile(PAPER, **options).save("net")


@pytest.mark.parametrize("command", [["compile", "--binding", "hrr"], ["capacity", "--dim", 64]])
def test_a_fit_is_refused_with_what_to_give_in_its_place(run, command):
    result = run(*command, PAPER, "--circulant", "fitted")
    assert result.exit_code == 2 and "--circulant summed has the same vectors" in result.stderr
    assert "fitted" not in run(command[0], "--help").stdout


@pytest.mark.parametrize(
    ("dim", "tree", "status", "exact"),
    [
        (512, LARGE, 0, True),
        (512, "(S (A a))", 1, True),
        (512, "(S (B b) (A a))", 3, False),
        (512, DEEP, 3, False),
        (128, SMALL, 3, False),
    ],
)
def test_the_linear_read_out_claims_only_what_it_can_tell(run, dim, tree, status, exact):
    net = STORED_FIT if dim == 512 else saved(binding="hrr", dim=dim, circulant="summed")
    result = run("energy", net, tree, "--readout", "linear", "--json")
    record = json.loads(result.stdout)
    assert result.exit_code == status
    assert (record["spread"] == 0) == ("undecided" not in record) == exact
    assert (", spread " not in run("energy", net, tree, "--readout", "linear").stdout) == exact


@pytest.mark.parametrize(
    ("dim", "tree", "status"),
    [(256, DEEP, 0), (256, "(S (B b) (A a))", 1), (128, DEEP, 3), (128, "(S (B b) (A a))", 1)],
)
def test_the_cancelling_circulant_gives_verdicts_from_256_on(run, dim, tree, status):
    net = saved(binding="hrr", dim=dim)
    assert run("energy", net, tree, "--readout", "linear").exit_code == status


def test_an_unreadable_tree_is_undecided_and_a_batch_goes_on(run):
    net = saved(binding="hrr", dim=48)
    single = run("energy", net, DEEP)
    assert single.exit_code == 3 and "41 nodes needs D = 2,048" in single.stdout
    batch = run("energy", net, "--trees", "-", "--json", stdin=f"{DEEP}\n{SMALL}\n")
    first, second = map(json.loads, batch.stdout.splitlines())
    assert batch.exit_code == 3 and first["energy"] is None and first["residual"] > 1
    assert second == {"energy": 0, "cost": None, "violations": [], "line": 2, "sentence": "a b"}


def test_a_tree_too_deep_to_encode_is_a_bad_line(run):
    deeper = "(S (A (C c) " * 6 + DEEP + ") (B b))" * 6
    net = saved(basis="distributed")
    result = run("energy", net, "--trees", "-", "--json", stdin=f"{deeper}\n{SMALL}\n")
    first, second = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 2 and first["line"] == 1 and second["energy"] == 0


def test_capacity_rises_to_a_dimension_that_is_shown_to_be_enough(run):
    result = run("capacity", PAPER, "--nodes", 11, "--error-rate", 0.1, "--trials", 5, "--json")
    record = json.loads(result.stdout)
    first, *_, last = record["sizes"][0]["cells"]
    assert result.exit_code == 0 and record["sizes"][0]["nodes"] == [11, 11]
    assert first["exact"] == 0 and last["interval"][0] >= 0.9 and record["dim"] == last["dim"]
    assert Path("out/blouw2015.cfg-capacity.png").read_bytes().startswith(b"\x89PNG")


def test_capacity_measures_given_trees_at_given_dimensions(run):
    options = ["--dim", 8, "--dim", 256, "--error-rate", 0.2, "-o", "plot.svg"]
    result = run("capacity", PAPER, "--trees", "-", *options, stdin=f"{SMALL}\n{LARGE}\n")
    rows = [line.split()[:4] for line in result.stdout.splitlines()[1:5]]
    assert rows == [
        ["5", "8", "0", "20"],
        ["5", "256", "20", "20"],
        ["11", "8", "0", "20"],
        ["11", "256", "20", "20"],
    ]
    assert "--dim 256 for an error rate of at most 20%" in result.stdout
    assert "<svg" in Path("plot.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        ([PAPER, "--error-rate", 0], "", "an error rate is"),
        ([PAPER, "--error-rate", "nan"], "", "an error rate is"),
        ([PAPER, "--dim", 10**12], "", "too large"),
        ([PAPER, "--nodes", 10**12], "", "past the limit"),
        ([PAPER, "-o", "plot.txt"], "", "a plot's name"),
        ([PAPER, "--trees", "-"], "", "no tree"),
        ([PAPER, "--trees", "-", "--nodes", 5], SMALL, "cannot go with"),
        (["-"], "S -> S 'a'", "no tree to measure"),
    ],
)
def test_capacity_refuses_what_it_cannot_measure(run, arguments, stdin, message):
    result = run("capacity", *arguments, stdin=stdin)
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize("exact", [0, 7, 20])
def test_the_interval_is_scipy_s_exact_one(exact):
    expected = scipy.stats.binomtest(exact, 20).proportion_ci()
    assert Trials(64, exact, 20).interval == pytest.approx(tuple(expected))


@given(grammars(), st.integers(1, 60))
def test_random_structures_are_grammatical_and_no_larger_than_asked(grammar, nodes):
    constraints = hgcompile.compile(grammar).artifact.constraints
    sampler = Sampler(constraints, nodes, seed=0)
    if sampler.sizes[0] < float("inf"):
        structure = sampler.structure(nodes)
        assert structure_energy(constraints, structure) == 0
        assert len(structure) <= max(nodes, sampler.sizes[0])
