"""The folded tensor product: one W for every tree."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import GRAMMARS, ROOT, grammars, licensed, trees

import hgcompile
from hgcompile import HgcompileError
from hgcompile.binding.role_vectors import RoleVectors
from hgcompile.errors import UnreadableStateError, WeightsWarning
from hgcompile.text.trees import from_nested

OWN = dict(zip("abA", np.random.default_rng(0).normal(size=(3, 12)), strict=True))
STRENGTHS = {"A": 2.5, "'b'": 0.5, "S -> B A": 0.25}
KINDS = {
    "local": {},
    "strengths": {"strengths": STRENGTHS},
    "distributed": {"basis": "distributed", "strengths": STRENGTHS},
    "own vectors": {"basis": "distributed", "vectors": OWN},
}
DEEP = "(S (A (C c) " * 4 + "(S (A a) (B b))" + ") (B b))" * 4
TREES = [DEEP, DEEP.replace("(A a)", "(A)"), "(S (B b) (A a))", None]


@pytest.fixture(scope="module", params=KINDS)
def net(request):
    return hgcompile.compile(GRAMMARS / "blouw2015.cfg", **KINDS[request.param])


def test_w_is_the_kronecker_product_of_its_definition(net):
    constraints, roles = net.artifact.constraints, RoleVectors.seeded(0, 128)
    supplies, left, right = (matrix.toarray() for matrix in constraints.matrices)
    one = np.eye(128)
    c = np.kron(supplies, one) - np.kron(left, roles.left) - np.kron(right, roles.right)
    strength, penalty = (np.repeat(v, 128) for v in (constraints.strength, constraints.penalty))
    expected = -c.T @ (strength[:, None] * c) - np.diag(penalty)
    if basis := getattr(net.artifact.binding, "basis", None):
        vectors, duals = basis.tables().values()
        assert duals @ vectors.T == pytest.approx(np.eye(len(duals)))
        duals = np.kron(duals, one)
        expected = duals.T @ expected @ duals
    matrix, a = net.weights().W, np.random.default_rng(0).normal(size=(len(expected), 2))
    assert np.abs(matrix.toarray() - expected).max() < 1e-9
    assert matrix @ a == pytest.approx(expected @ a)
    assert a.T @ matrix == pytest.approx(a.T @ expected)
    assert matrix.tocsr().nnz <= net.artifact.binding.folded.weight_count()


@pytest.mark.parametrize("basis", ["local", "distributed"])
@given(grammar=grammars(), data=st.data())
def test_random_trees_score_and_decode(basis, grammar, data):
    tree, form = data.draw(trees(grammar)), data.draw(st.sampled_from(["flexible", "strict"]))
    net = hgcompile.compile(
        grammar, basis=basis, normal_form=form, seed=data.draw(st.integers(0, 99))
    )
    a, exact = net.encode(tree, flat=True), hgcompile.compile(grammar, normal_form=form)
    value = net.weights().energy(a)
    assert abs(value) < 1e-9 if licensed(grammar, tree) else value > 0.5
    assert net.energy(a, "linear") == pytest.approx(value, abs=1e-9)
    if (reading := net.read(a)).complete:
        assert reading.structure == net.artifact.placer.structure(from_nested(tree))
        assert net.energy(a) == exact.energy(tree)
    else:
        assert len(net.artifact.placer.structure(from_nested(tree))) > 30


@settings(max_examples=10)
@given(seed=st.integers(0, 10_000), path=st.sampled_from(["left", "right", "zigzag", "random"]))
def test_no_two_violations_on_a_spine_of_depth_500_cancel(seed, path):
    """A missing category at p and a stray one at q score |r(p) - r(q)|^2."""
    sides = {
        "left": [0] * 500,
        "right": [1] * 500,
        "zigzag": [0, 1] * 250,
        "random": np.random.default_rng(seed).integers(2, size=500).tolist(),
    }[path]
    spine = [1]
    for side in sides:
        spine.append(2 * spine[-1] + side)
    roles = RoleVectors.seeded(seed, 128).of({*spine, *(position ^ 1 for position in spine[1:])})
    overlaps = np.abs(roles @ roles.T - np.eye(len(roles)))
    assert 2 - 2 * overlaps.max() > 0.5


def test_w_scores_two_opposite_violations_far_down():
    net = hgcompile.compile(hgcompile.Grammar.fromstring("S -> X S | 'a'\nX -> 'x'\nY -> 'y'"))

    def spine(*wrong):
        nodes = ("(S (Y y) " if level in wrong else "(S (X x) " for level in range(500))
        return net.encode("".join(nodes) + "(S a)" + ")" * 500, flat=True)

    weights = net.weights()
    assert abs(weights.energy(spine())) < 1e-9
    assert weights.energy(spine(499)) == pytest.approx(2)
    assert weights.energy(spine(3, 498)) == pytest.approx(4, abs=1.5)


@pytest.mark.parametrize("flat", [False, True])
def test_whatever_encode_gives_the_other_calls_take(net, flat):
    states, energies = net.encode(TREES, flat=flat), net.energy(TREES)
    assert net.energy(states) == pytest.approx(energies)
    assert [score.grammatical for score in net.score(states)] == [True, False, False, False]
    assert net.violations(states) == net.violations(TREES)
    assert net.cost(states) == [None] * 4
    assert net.decode(states[0]) == net.decode(net.encode(DEEP))
    pytest.importorskip("torch")
    module = net.to_torch()
    assert module(states).numpy() == pytest.approx(energies, rel=0.1, abs=1e-9)
    assert module(states[1]).item() == pytest.approx(energies[1])
    assert module(net.encode(TREES[2], depth=3)).item() == pytest.approx(
        net.energy(net.encode(TREES[2], flat=True), "linear")
    )


@pytest.mark.parametrize("options", [{}, {"binding": "hrr"}, {"depth": 5}], ids=str)
def test_default_calls_compose_under_every_form(options):
    net = hgcompile.compile(GRAMMARS / "english.pcfg", **options)
    tree = "(S (NP (Pro she)) (VP (V slept)))"
    for state in (net.encode(tree), net.encode(tree, flat=True), net.encode(tree, depth=5)):
        assert net.cost(state) == pytest.approx(net.cost(tree))
        assert net.score(state, "linear").grammatical and net.violations(state) == []
    assert net.weights().energy(net.encode(tree, flat=True)) == pytest.approx(0, abs=1e-9)
    pytest.importorskip("torch")
    assert net.to_torch()(net.encode(tree)).item() == pytest.approx(0, abs=1e-9)


def test_a_state_between_trees_gets_an_energy_but_no_verdict(net):
    blend = net.blend(net.encode("(S (A a) (B b))", flat=True), "a", "c", 0.5)
    assert net.energy(blend) == pytest.approx(net.weights().energy(blend))
    assert net.score(blend).grammatical is None
    for call in (net.decode, net.cost, net.violations):
        with pytest.raises(UnreadableStateError):
            call(blend)


def test_a_damaged_folded_vector_is_repaired():
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg")
    damaged = net.encode(TREES[1], flat=True)
    noise = np.random.default_rng(0).normal(0, 0.03, len(damaged))
    assert net.decode(net.repair(damaged + noise)) == net.decode(net.encode(DEEP))


def test_too_many_nodes_of_one_filler_name_the_dim_that_reads_them():
    grammar = hgcompile.Grammar.fromstring("S -> 'a' S | 'a'")
    tree = "(S a " * 80 + "(S a)" + ")" * 80
    net, wider = hgcompile.compile(grammar), hgcompile.compile(grammar, dim=1024)
    with pytest.raises(UnreadableStateError, match=r"same filler.*dim=\d+"):
        net.decode(net.encode(tree, flat=True))
    assert len(wider.decode(wider.encode(tree, flat=True)).leaves()) == 81


def test_the_stated_standard_deviation_is_the_measured_one():
    tree = "(S (A (C) (S (A (C) (S (A a) (B b))) (B b))) (B b))"
    nets = [hgcompile.compile(GRAMMARS / "blouw2015.cfg", seed=seed) for seed in range(150)]
    scores = [net.score(net.encode(tree, flat=True), "linear") for net in nets]
    values = [score.energy for score in scores]
    assert np.mean(values) == pytest.approx(2, abs=0.1)
    assert np.std(values) == pytest.approx(scores[0].spread, rel=0.25)


def test_small_roles_come_with_a_warning_and_another_seed_is_refused():
    with pytest.warns(WeightsWarning, match="below --dim 64"):
        hgcompile.compile(GRAMMARS / "blouw2015.cfg", dim=32).weights()
    first, second = (hgcompile.compile(GRAMMARS / "blouw2015.cfg", seed=s) for s in (0, 1))
    assert second.energy(first.encode(DEEP)) == 0
    with pytest.raises(HgcompileError, match="another network"):
        second.energy(first.encode(DEEP, flat=True))


def test_a_given_depth_and_a_stored_artifact_keep_the_explicit_w():
    stored = hgcompile.load(ROOT / "tests/artifacts/format2-tpr.safetensors")
    for net in (stored, hgcompile.compile(stored.grammar, depth=4)):
        assert net.weights().W.shape[0] == len(net.encode(None, flat=True)) == 31 * len(net.fillers)
    assert hgcompile.compile(stored.grammar).weights().W.shape[0] == 128 * len(stored.fillers)


def test_the_roles_never_change():
    roles = RoleVectors.seeded(0, 128)
    assert roles.of([1, 2, 3, 0b10110])[:, 0] == pytest.approx(
        [-0.008960765, -0.068618373, -0.011305608, 0.020383193]
    )
