"""Wrong weights fail verification, a small dimension does not, and damage is refused."""

from dataclasses import replace

import numpy as np
import pytest
from support import GRAMMARS, ROOT

import hgcompile
from hgcompile.artifact.file import Artifact
from hgcompile.binding import restore
from hgcompile.text.tree_text import read_tree
from hgcompile.verification.checks.sentences import judge_of
from hgcompile.verification.checks.trees import check_given_trees
from hgcompile.verification.checks.weights import check_weights

PAPER = GRAMMARS / "blouw2015.cfg"
OWN = dict(zip("abA", np.random.default_rng(0).normal(size=(3, 4)), strict=True))
OPTIONS = {
    "cancelling": {"binding": "hrr", "dim": 64, "vectors": OWN},
    "summed": {"binding": "hrr", "circulant": "summed", "dim": 65, "vectors": OWN},
    "distributed": {"basis": "distributed", "vectors": OWN},
}


def compiled(kind):
    if kind == "fitted":
        return hgcompile.load(
            ROOT / "tests/artifacts/format2-fitted-to-own-vectors.safetensors"
        ).artifact
    return hgcompile.compile(PAPER, **OPTIONS[kind]).artifact


def with_tensors(artifact, **changes):
    tensors = {
        name: t for name, t in (artifact.binding.tensors() | changes).items() if t is not None
    }
    return Artifact(artifact.grammar, restore(artifact.constraints, artifact.options, tensors))


def weights_check(artifact):
    return check_weights(hgcompile.Network(artifact), [], None)


def nudged(artifact, name, at):
    tensor = artifact.binding.tensors()[name].copy()
    tensor.flat[at] += 1e-4
    return with_tensors(artifact, **{name: tensor})


@pytest.mark.parametrize("kind", [*OPTIONS, "fitted"])
def test_a_change_to_a_stored_number_is_a_fault(kind):
    artifact = compiled(kind)
    assert not weights_check(artifact).failed
    for name, tensor in artifact.binding.tensors().items():
        for at in range(0, tensor.size if tensor.dtype == float else 0, 17):
            assert weights_check(nudged(artifact, name, at)).failed, (name, at)


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [
        ("summed", "column", "column[3] is"),
        ("summed", "bias", "bias[3] is"),
        ("cancelling", "column", "column[3] is"),
        ("fitted", "column", "the fitted circulant is off by"),
        ("distributed", "duals", "the stored duals and the vector of 'a' disagree"),
    ],
)
def test_the_weights_check_names_a_counterexample(kind, name, message):
    check = weights_check(nudged(compiled(kind), name, 3))
    assert check.status == "failed"
    assert message in check.counterexamples[0]


def test_a_summed_circulant_is_not_said_to_be_exact():
    check = hgcompile.compile(PAPER, binding="hrr", dim=1024, circulant="summed").verify()[
        "weights"
    ]
    assert check.status == "passed" and "not exact" in check.outcome
    assert "measured spread" in " ".join(check.notes)


def test_a_dimension_that_is_too_small_is_neither_a_failure_nor_a_pass():
    report = hgcompile.compile(PAPER, binding="hrr", dim=8).verify(["c a b b", "a b"])
    parses = report["parses"]
    assert report.verdict == "undecided"
    assert (parses.status, parses.tried, parses.unread) == ("skipped", 0, 2)
    assert "D = 8 is too small: a tree of 11 nodes needs D = 512" in parses.notes[0]
    assert "needs D = 512" in parses.outcome


def test_a_tree_too_deep_for_a_distributed_state_is_not_tried():
    net = hgcompile.compile(hgcompile.Grammar.fromstring("S -> S | 'a'"), basis="distributed")
    deep = read_tree("(S " * 50 + "a" + ")" * 50)
    check, _ = check_given_trees(net, judge_of(net.artifact), [deep, read_tree("(S a)")])
    assert (check.tried, check.failed, check.unread) == (1, 0, 1)
    assert "needs the local basis" in check.notes[0]


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("summed", {"column": None}),
        ("summed", {"column": np.zeros(64)}),
        ("summed", {"bias": np.zeros(65, np.float32)}),
        ("summed", {"bias": np.full(65, np.nan)}),
        ("summed", {"fitted": None}),
        ("summed", {"fitted": np.ones(1, np.int32)}),
        ("summed", {"extra": np.zeros(1)}),
        ("summed", {"vectors": None}),
        ("summed", {"vectors": np.ones((3, 66))}),
        ("summed", {"vectors": np.ones((2, 4))}),
        ("summed", {"vector_of": np.full(9, -2, np.int32)}),
        ("distributed", {"duals": None}),
        ("distributed", {"duals": np.zeros((3, 4))}),
        ("distributed", {"vector_of": None}),
    ],
)
def test_damaged_tensors_are_refused(kind, changes):
    with pytest.raises(ValueError, match=r"tensor|dimension|more than D"):
        with_tensors(compiled(kind), **changes)


@pytest.mark.parametrize("changes", [{"dim": None}, {"depth": 10**9}, {"binding": "vtb"}])
def test_damaged_options_are_refused(changes):
    artifact = compiled("summed")
    with pytest.raises(ValueError, match=r"dimension|too large|'vtb'"):
        restore(
            artifact.constraints, replace(artifact.options, **changes), artifact.binding.tensors()
        )


def test_a_fit_that_claims_more_constituents_than_d_allows_is_refused():
    artifact = compiled("fitted")
    with pytest.raises(ValueError, match="marked as fitted"):
        restore(
            artifact.constraints, replace(artifact.options, depth=2_000), artifact.binding.tensors()
        )
