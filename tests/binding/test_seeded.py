"""Artifacts store a seed in place of vectors, so these values may never change."""

import hashlib

import numpy as np
import pytest
from support import GRAMMARS

import hgcompile
from hgcompile import Grammar

RULES = "S -> A 'x' A A\nA -> 'é' |"
TREE = "(S (A é) x (A) (A))"


def vectors_of(text, circulant="summed", **options):
    net = hgcompile.compile(Grammar.fromstring(text), binding="hrr", circulant=circulant, **options)
    return net.artifact.binding.flat(2).tables().by_name()


def by_the_manual(seed, use, name, dim):
    steps = bytearray(hashlib.shake_256(f"{seed}:{use}:".encode() + name).digest(dim // 2 + 1))
    for real in (0,) if dim % 2 else (0, -1):
        steps[real] &= 128
    return np.fft.irfft(np.exp(2j * np.pi * np.array(steps, float) / 256), dim)


def digest(text, *parts):
    return hashlib.sha256(text.encode() + b"".join(parts)).digest()


@pytest.mark.parametrize("dim", [15, 16])
def test_vectors_follow_from_the_seed_and_the_name_as_documented(dim):
    vectors, category = vectors_of(RULES, dim=dim, seed=7), digest("category:A")
    prefix = digest("prefix:", category, digest("wrapper:x"))
    for key, name in {
        "even: 'é'": digest("word:é"),
        "odd: A -> ε": category,
        "odd: <A 'x'> -> A <'x'>": prefix + category + digest("wrapper:x"),
        "right: 2": b"2",
    }.items():
        assert vectors[key] == pytest.approx(by_the_manual(7, key.split(":")[0], name, dim))


@pytest.mark.parametrize(
    ("options", "values"),
    [
        (
            {"binding": "hrr", "circulant": "summed", "dim": 16},
            [-0.2958091292, 0.2881823341, -0.2285164693],
        ),
        (
            {
                "binding": "hrr",
                "circulant": "summed",
                "dim": 15,
                "vectors": {"é": [1, -2, 3], "A": [0, 1, 0]},
            },
            [-0.4182078663, 0.3258205152, -0.1267508381],
        ),
        (
            {"binding": "hrr", "circulant": "summed", "dim": 16, "vectors": {"x": [1] * 16}},
            [-0.9898446841, 0.3801288818, -0.0052422379],
        ),
        ({"basis": "distributed"}, [0.2507881272, -0.0577707948, -4.892069762]),
        (
            {"basis": "distributed", "vectors": {"é": [1, -2, 3], "A": [0, 1, 0]}},
            [0.1024866429, 0.0209286107, -2.1401777848],
        ),
    ],
)
def test_states_have_their_pinned_values(options, values):
    state = hgcompile.compile(Grammar.fromstring(RULES), seed=7, **options).encode(TREE)
    weighted = state @ np.cos(np.arange(len(state)))
    assert [state[3], state[-1], weighted] == pytest.approx(values, abs=1e-9)


@pytest.mark.parametrize("dim", [1, 2, 9, 10])
def test_every_vector_is_unitary(dim):
    spectra = np.fft.fft(list(vectors_of(RULES, dim=dim).values()))
    assert np.abs(spectra) == pytest.approx(np.ones(spectra.shape))


@pytest.mark.parametrize("dim", [15, 16])
def test_the_cancelling_vectors_follow_from_the_seed_as_documented(dim):
    spectra = {
        k: np.fft.rfft(v) for k, v in vectors_of(RULES, "cancelling", dim=dim, seed=7).items()
    }
    band, category = [1, 5], digest("category:A")
    angles = np.array(list(hashlib.shake_256(b"7:category:" + category).digest(2)))
    own = np.fft.rfft(by_the_manual(7, "filler", category, dim - 4))
    assert spectra["category: A"][band] == pytest.approx(np.exp(2j * np.pi * angles / 256))
    assert np.delete(spectra["category: A"], band) == pytest.approx(0 * own)
    assert spectra["filler: A -> ε"] == pytest.approx(np.insert(own, [1, 4], 0))
    assert spectra["right: 2"] == pytest.approx(np.fft.rfft(by_the_manual(7, "right", b"2", dim)))


@pytest.mark.parametrize("circulant", ["cancelling", "summed"])
def test_adding_a_rule_moves_no_other_vector(circulant):
    text = (GRAMMARS / "arithmetic.cfg").read_text()
    before = vectors_of(text, circulant, dim=32)
    after = vectors_of("Sum -> Name '=' Sum '!'\nName -> 'x'\n" + text, circulant, dim=32)
    assert len(after) > len(before)
    assert all((after[name] == vector).all() for name, vector in before.items())
