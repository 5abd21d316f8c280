"""What holds for every binding."""

import nltk
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import GRAMMARS, grammars, licensed, trees

import hgcompile
from hgcompile import HgcompileError
from hgcompile.artifact import file as artifact
from hgcompile.binding import blend_word
from hgcompile.binding.usable import usable_constituents
from hgcompile.errors import UnreadableStateError
from hgcompile.harmony.mismatch import structure_energy
from hgcompile.text.tree_text import read_tree, to_brackets
from hgcompile.text.trees import from_nested

SMALL = read_tree("(S (A a) (B b))")
LARGE = read_tree("(S (A (C c) (S (A a) (B b))) (B b))")
OWN = dict(zip("abA", np.random.default_rng(0).normal(size=(3, 12)), strict=True))
GENERATED = {
    "local": {},
    "distributed": {"basis": "distributed"},
    "hrr": {"binding": "hrr", "dim": 2048},
    "hrr, summed": {"binding": "hrr", "circulant": "summed", "dim": 2048},
    "hrr, odd": {"binding": "hrr", "dim": 2025},
}
EVERY = GENERATED | {
    "distributed, own": {"basis": "distributed", "vectors": OWN},
    "hrr, own": {"binding": "hrr", "dim": 2048, "vectors": OWN},
}


@pytest.fixture(scope="module", params=EVERY)
def options(request):
    return EVERY[request.param]


@pytest.fixture(scope="module")
def net(options):
    return hgcompile.compile(GRAMMARS / "blouw2015.cfg", **options)


@pytest.fixture(scope="module")
def binding(net):
    return net.artifact.binding


@pytest.mark.parametrize("name", GENERATED)
@settings(max_examples=settings.default.max_examples // 2)
@given(data=st.data())
def test_any_tree_is_read_back_and_scored_as_by_its_rules(name, data):
    grammar = data.draw(grammars())
    drawn = data.draw(trees(grammar, depth=3))
    tree = from_nested(drawn)
    net = hgcompile.compile(grammar, depth=2, seed=data.draw(st.integers(0, 9)), **GENERATED[name])
    structure, state = net.artifact.placer.structure(tree), net.encode(tree)
    reading = net.read(state)
    assert reading.complete and reading.structure == structure and reading.residual < 1e-9
    assert net.energy(state) == pytest.approx(structure_energy(net.artifact.constraints, structure))
    assert (net.energy(state) == 0) == licensed(grammar, drawn)


def test_a_tree_decodes_to_itself(net):
    assert net.decode(net.encode(LARGE)) == nltk.Tree.fromstring(to_brackets(LARGE))


def test_the_empty_structure_is_the_zero_vector_and_scores_one(net):
    assert not net.encode(None, depth=4).any()
    assert net.energy(None) == net.energy(None, "linear") == 1


def test_a_batch_scores_as_its_members_do(net):
    states = net.encode([SMALL, LARGE, "(S (B b) (A a))"], depth=4)
    assert net.energy(states) == pytest.approx([0, 0, 4])


def test_a_state_is_the_sum_of_its_constituents(net, binding):
    structure = net.artifact.placer.structure(LARGE)
    parts = [binding.flatten(frozenset({constituent}), 4) for constituent in structure]
    assert sum(parts) == pytest.approx(net.encode(LARGE, depth=4))
    own = [
        binding.correlate(part, [p])[0, f] for part, (p, f) in zip(parts, structure, strict=True)
    ]
    assert own == pytest.approx(np.ones(11))


def test_the_order_of_steps_matters(binding):
    left_right, right_left = (binding.flatten(frozenset({(p, 1)}), 4) for p in (0b101, 0b110))
    assert abs(left_right @ right_left) < 0.2


def test_the_weights_are_right_on_sets_of_usable_constituents(net, binding):
    weights, usable = net.weights(4), list(usable_constituents(binding.constraints, 4))
    for chosen in np.random.default_rng(1).random((30, len(usable))) < 0.5:
        structure = frozenset(one for one, taken in zip(usable, chosen, strict=True) if taken)
        expected = structure_energy(binding.constraints, structure)
        value = weights.energy(binding.flatten(structure, 4))
        bar = binding.error_bar(structure, value)
        assert value == pytest.approx(expected, abs=1e-8 + 6 * bar.spread)
        assert bar.verdict(value) == (expected == 0) or net.options.circulant == "summed"
        assert not (bar.spread and binding.is_exact)


def test_the_weights_are_symmetric_and_within_their_count(net, binding):
    matrix = net.weights(2).W.toarray()
    assert np.abs(matrix - matrix.T).max() < 1e-12
    assert len(np.unique(matrix)) - 1 <= binding.flat(2).weight_count()


@pytest.mark.parametrize("depth", [None, 4])
def test_a_flat_form_describes_its_own_weights(net, binding, depth):
    flat, structure = binding.flat(depth), net.artifact.placer.structure(LARGE)
    weights, vector = flat.weights(), flat.encode(structure)
    assert (weights.W.shape, vector.shape) == ((flat.width,) * 2, (flat.width,))
    assert (weights.note, weights.caveat) == (flat.note, flat.caveat)
    assert flat.has_fixed_width == (flat.width == binding.flat(depth and 3).width) or not depth
    assert binding.reader_of(vector).read(vector).structure == structure


def test_correlate_finds_each_constituent(net, binding):
    positions = [3, 1, 2, 4, 6, 2**70]
    table = binding.correlate(net.encode(SMALL), positions)
    held = net.artifact.placer.structure(SMALL)
    expected = [[(p, f) in held for f in range(len(net.fillers))] for p in positions]
    assert ((table > 0.8) == expected).all()


@pytest.mark.parametrize("depth", [None, 3])
def test_superpose_adds_up_weighted_constituents(net, binding, depth):
    positions, like = [5, 1, 5], net.encode(SMALL, depth)
    levels = np.random.default_rng(2).normal(size=(3, len(net.fillers)))
    state = binding.superpose(positions, levels, like)
    parts = [
        level * binding.correlate(binding.flatten(frozenset({(positions[row], f)}), 3), [1, 5])
        for (row, f), level in np.ndenumerate(levels)
    ]
    assert type(state) is type(like) and np.shape(state) == np.shape(like)
    assert binding.correlate(state, [1, 5]) == pytest.approx(sum(parts))


@pytest.mark.parametrize("share", [0, 0.05, 0.3, 0.5, 0.7, 1])
def test_the_energy_rises_with_the_square_of_a_misfit_s_share(net, binding, share):
    state = blend_word(binding, net.encode(LARGE), "c", "b", share)
    assert net.energy(state) == pytest.approx(2 * share**2, abs=1e-8)


@pytest.mark.parametrize(
    ("word", "other", "share", "message"),
    [("c", "a", 0.5, "does not have"), ("a", "z", 0.5, "lacks"), ("a", "b", 2, "from 0 to 1")],
)
def test_a_blend_that_makes_no_sense_is_refused(net, binding, word, other, share, message):
    with pytest.raises(HgcompileError, match=message):
        blend_word(binding, net.encode(SMALL), word, other, share)


@pytest.mark.parametrize("scale", [0.5, 2, -1, 1e6])
def test_a_scaled_state_is_not_a_tree(net, scale):
    with pytest.raises(UnreadableStateError):
        net.decode(scale * net.encode(LARGE, depth=4))


def test_a_tree_deeper_than_the_vector_is_refused(net):
    with pytest.raises(HgcompileError, match="has depth 4"):
        net.encode(LARGE, depth=3)


def test_a_vector_of_the_wrong_size_is_refused(net):
    with pytest.raises(HgcompileError, match="not 10"):
        net.energy(np.zeros(10))


def test_the_same_input_gives_the_same_bytes_and_they_load(net, options):
    data = net.artifact.to_bytes()
    assert hgcompile.compile(GRAMMARS / "blouw2015.cfg", **options).artifact.to_bytes() == data
    loaded = hgcompile.Network(artifact.from_bytes(data))
    assert loaded.artifact.to_bytes() == data
    assert (loaded.encode(LARGE, depth=4) == net.encode(LARGE, depth=4)).all()
    assert not any(loaded.artifact.binding.faults())


@pytest.mark.parametrize("extension", ["npz", "mat", "mtx"])
def test_every_format_is_exported(net, tmp_path, extension):
    written = net.export(tmp_path / f"w.{extension}", depth=2)
    assert written[0].name == f"w.{extension}" and all(path.stat().st_size for path in written)


def test_the_picture_is_the_corner_of_the_weights(net, binding):
    shown, caption = binding.picture()
    corner = net.weights(4 if net.options.binding == "hrr" else 1).W.toarray()
    assert shown == pytest.approx(corner[: len(shown), : len(shown)]) and caption


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"binding": "vtb"}, "'tpr' or 'hrr'"),
        ({"basis": "sparse"}, "'local' or 'distributed'"),
        ({"circulant": "summed"}, "circulant= applies"),
        ({"binding": "hrr", "circulant": "best"}, "is 'cancelling' or 'summed'"),
        ({"binding": "hrr", "circulant": "fitted"}, "summed. has the same vectors"),
        ({"binding": "hrr", "dim": 2}, "needs D = 3"),
        ({"dim": 65}, "even number"),
        ({"basis": "distributed", "dim": 2}, "from 16"),
        ({"dim": 64, "depth": 3}, "give one"),
        ({"binding": "hrr", "basis": "distributed"}, "basis= applies"),
        ({"vectors": OWN}, "takes no vectors"),
        ({"binding": "hrr", "dim": 10**30}, "too large"),
        ({"binding": "hrr", "depth": 10**6}, "too large"),
        ({"basis": "distributed", "depth": 30}, "too large"),
        ({"basis": "distributed", "depth": 10**30}, "too large"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, message):
    with pytest.raises(HgcompileError, match=message):
        hgcompile.compile(GRAMMARS / "blouw2015.cfg", **options)
