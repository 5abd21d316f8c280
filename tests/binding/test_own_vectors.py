import contextlib

import numpy as np
import pytest
from support import GRAMMARS

import hgcompile
from hgcompile import Grammar, HgcompileError
from hgcompile.binding import load_vectors
from hgcompile.errors import LimitError, UnreadableStateError

ENGLISH = GRAMMARS / "english.pcfg"
TREE = "(S (NP (Det the) (Nom (N {}))) (VP (V {})))"
BINDINGS = [{"basis": "distributed"}, {"binding": "hrr", "circulant": "summed", "dim": 1024}]
CANCELLING = {"binding": "hrr", "dim": 1400}
FIRST, SECOND, THIRD = np.linalg.qr(np.random.default_rng(0).normal(size=(50, 3)))[0].T


def at_cosine(cosine):
    return cosine * FIRST + np.sqrt(1 - cosine**2) * SECOND


def word_vector(net, name, position):
    return net.artifact.binding.flatten(frozenset({(position, net.fillers.index(name))}), 4)


@pytest.mark.parametrize("options", BINDINGS)
@pytest.mark.parametrize("position", [1, 2, 13])
def test_inner_products_are_kept_and_survive_a_file(options, position, tmp_path):
    vectors = {"dog": 1e200 * FIRST, "cat": list(at_cosine(0.8))}
    net = hgcompile.load(hgcompile.compile(ENGLISH, vectors=vectors, **options).save(tmp_path))
    dog, cat = (word_vector(net, name, position) for name in ("'dog'", "'cat'"))
    assert [dog @ dog, dog @ cat] == pytest.approx([1, 0.8])


def test_cosines_are_kept_outside_the_band():
    net = hgcompile.compile(ENGLISH, vectors={"dog": FIRST, "cat": at_cosine(0.8)}, **CANCELLING)
    vectors = net.artifact.binding.flat(0).tables().by_name()
    dog, cat = vectors["filler: 'dog'"], vectors["filler: 'cat'"]
    assert [dog @ dog, dog @ cat] == pytest.approx([0.75, 0.75 * 0.8])


def test_the_default_dimension_leaves_room_for_long_vectors():
    vectors = {"dog": np.ones(4096)}
    net = hgcompile.compile(ENGLISH, binding="hrr", vectors=vectors)
    with pytest.raises(HgcompileError, match=f"they need D = {net.options.dim:,}"):
        hgcompile.compile(ENGLISH, binding="hrr", dim=4096, vectors=vectors)


def test_an_hrr_uses_the_vector_itself_at_the_root():
    net = hgcompile.compile(
        ENGLISH, binding="hrr", circulant="summed", dim=64, vectors={"dog": FIRST}
    )
    assert word_vector(net, "'dog'", 1) == pytest.approx(np.pad(FIRST, (0, 14)))


@pytest.mark.parametrize("options", [*BINDINGS, CANCELLING])
@pytest.mark.parametrize("cosine", [0.5, 0.9, 0.999])
def test_similar_words_are_not_mistaken_for_each_other(options, cosine):
    net = hgcompile.compile(ENGLISH, vectors={"dog": FIRST, "slept": at_cosine(cosine)}, **options)
    texts = [TREE.format(noun, verb) for noun in ("dog", "slept") for verb in ("slept", "dog")]
    assert net.energy(texts) == pytest.approx([0, 2, 2, 4])
    assert [tree.pformat(margin=99) for tree in net.decode(net.encode(texts))] == texts


def test_noise_that_could_turn_one_word_into_another_is_reported():
    vectors = {"dog": FIRST, "cat": at_cosine(0.99)}
    net = hgcompile.compile(ENGLISH, binding="hrr", dim=1024, vectors=vectors)
    noise = np.random.default_rng(0).normal(size=1024) * 0.2 / 32
    with pytest.raises(UnreadableStateError):
        net.decode(net.encode(TREE.format("dog", "slept")) + noise)


@pytest.mark.parametrize("options", [*BINDINGS, CANCELLING])
@pytest.mark.parametrize("vector", [np.ones(1024), np.eye(1024)[0], np.arange(1024) % 2])
def test_vectors_of_few_frequencies_or_coordinates_work_too(options, vector):
    net = hgcompile.compile(ENGLISH, vectors={"dog": vector}, **options)
    assert net.energy([TREE.format("dog", "slept"), TREE.format("dog", "dog")]).tolist() == [0, 2]


@pytest.mark.parametrize("options", BINDINGS)
def test_the_rules_of_a_category_lie_near_its_vector(options):
    net = hgcompile.compile(ENGLISH, vectors={"N": FIRST, "PP": SECOND}, **options)
    dog, cat = (word_vector(net, f"N -> {word!r}", 1) for word in ("dog", "cat"))
    assert dog @ cat == pytest.approx(0.5, abs=0.1)
    assert word_vector(net, "PP -> P NP", 1)[:50] == pytest.approx(SECOND)
    assert net.energy(TREE.format("cat", "slept")) == 0


def test_a_name_is_a_word_s_unless_an_arrow_follows():
    grammar, vectors = Grammar.fromstring("go -> 'go'"), {"go": FIRST, "go ->": SECOND}
    net = hgcompile.compile(grammar, basis="distributed", vectors=vectors)
    assert word_vector(net, "'go'", 1)[:50] == pytest.approx(FIRST)
    assert word_vector(net, "go -> 'go'", 1)[:50] == pytest.approx(SECOND)


def test_dependent_vectors_are_for_hrrs():
    vectors = {"dog": FIRST, "cat": SECOND, "child": FIRST + SECOND, "park": THIRD}
    with pytest.raises(HgcompileError, match=r"'dog', 'cat', 'child' are not; binding=.hrr"):
        hgcompile.compile(ENGLISH, basis="distributed", vectors=vectors)
    net = hgcompile.compile(ENGLISH, binding="hrr", dim=1024, vectors=vectors)
    for noun in vectors:
        assert net.decode(net.encode(TREE.format(noun, "slept"))).leaves()[1] == noun


@pytest.mark.parametrize("options", BINDINGS)
@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        ({"wolf": FIRST}, "'wolf', but the grammar has no such word"),
        ({"dog": FIRST, "cat": FIRST[:9]}, "one length"),
        ({"dog": FIRST, "cat": 2 * FIRST}, "point the same way|linearly independent"),
        ({"N": FIRST, "N ->": SECOND}, "the same vector"),
        ({"dog": np.zeros(5)}, "no direction"),
        ({"dog": []}, "no direction"),
        ({"dog": [1, np.nan]}, "finite real"),
        ({"dog": [[1], [2, 3]]}, "one row"),
        ({"dog": "woof"}, "one row"),
        ([FIRST], "mapping"),
    ],
)
def test_unusable_vectors_are_refused(options, vectors, message):
    with pytest.raises(HgcompileError, match=message):
        hgcompile.compile(ENGLISH, vectors=vectors, **options)


def test_vectors_longer_than_the_dimension_are_refused():
    with pytest.raises(HgcompileError, match=r"more than .*D = 32"):
        hgcompile.compile(ENGLISH, binding="hrr", dim=32, vectors={"dog": FIRST})


def test_what_lies_outside_a_distributed_basis_is_a_residual():
    net = hgcompile.compile(ENGLISH, basis="distributed", vectors={"dog": FIRST})
    state = net.encode(TREE.format("dog", "slept"))
    state[:50] += SECOND
    assert net.read(state).residual == pytest.approx(1) and not net.read(state).complete


def test_a_distributed_state_has_a_depth_limit():
    net = hgcompile.compile(Grammar.fromstring("S -> S | 'a'"), basis="distributed")
    assert net.energy("(S " * 9 + "a" + ")" * 9) == 0
    with pytest.raises(LimitError, match="needs depth=20"):
        net.encode("(S " * 20 + "a" + ")" * 20)


def test_vectors_load_from_a_file(tmp_path):
    np.savez(tmp_path / "v.npz", **{"dog": FIRST, "N ->": SECOND})
    loaded = load_vectors(tmp_path / "v.npz")
    assert list(loaded) == ["dog", "N ->"] and (loaded["dog"] == FIRST).all()


def test_a_file_that_holds_no_plain_arrays_is_refused(tmp_path):
    np.savez(tmp_path / "pickled.npz", dog=np.array([{}]))
    np.savez(tmp_path / "empty.npz")
    (tmp_path / "text.npz").write_text("dog 1 2 3")
    for name in ("pickled", "empty", "text", "absent"):
        with pytest.raises(HgcompileError, match=f"{name}.npz: "):
            load_vectors(tmp_path / f"{name}.npz")


@pytest.mark.slow
@pytest.mark.parametrize("circulant", ["cancelling", "summed"])
@pytest.mark.parametrize("scale", [0.8, 0.9, 1.1])
def test_a_scaled_state_never_reads_as_another_word(circulant, scale):
    net, tree = hgcompile.compile(ENGLISH), "(S (NP (Pro she)) (VP (V slept)))"
    words, read = list(net.artifact.constraints.words), 0
    for seed in range(25):
        vectors = dict(
            zip(words, np.random.default_rng(seed).normal(size=(len(words), 3)), strict=True)
        )
        hrr = hgcompile.compile(
            net.grammar, binding="hrr", dim=256, vectors=vectors, circulant=circulant
        )
        with contextlib.suppress(UnreadableStateError):
            assert str(hrr.decode(scale * hrr.encode(tree))) == tree
            read += 1
    assert read
