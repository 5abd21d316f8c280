"""A recurrent network's files run by their readmes alone, and verification finds their faults."""

import numpy as np
import pytest
from oracles.recurrent import own_bits
from support import opened

import hgcompile
from hgcompile import Grammar, HgcompileError
from hgcompile.verification.checks.recurrent import check_recurrent
from hgcompile.verification.judges.exported import open_export

pytestmark = pytest.mark.usefixtures("small_recurrent")
GRAMMAR = """
S -> NP VP [1]
NP -> 'dogs' [.4] | 'duck' [.3] | 'élan' [.000001] | NP 'near' NP [.299999]
VP -> 'bark' [.5] | 'duck' [.2] | 'chase' NP [.3]
"""
SENTENCES = [text.split() for text in ["duck duck", "dogs near duck chase dogs", "bark élan", ""]]
NEEDS = {".npz": "numpy", ".mat": "scipy", ".onnx": "onnxruntime", ".pt2": "torch"}


@pytest.fixture(scope="module")
def net():
    return hgcompile.compile(Grammar.fromstring(GRAMMAR))


def checked(net, path):
    return check_recurrent(net.artifact, open_export(path))


@pytest.mark.parametrize("suffix", NEEDS)
def test_the_file_alone_gives_the_networks_answers(net, tmp_path, suffix):
    pytest.importorskip(NEEDS[suffix])
    rnn, (path,) = net.recurrent(8), net.export(tmp_path / f"r{suffix}", kind="recurrent", dim=8)
    file, code = opened(path)
    assert np.ravel(file["error"]) == [rnn.error]
    for words in [*SENTENCES, ["dogs", "near"] * 400 + ["dogs", "bark"]]:
        bits, states = code["run"](file, code["rows_of"](file, words))
        assert np.allclose(bits, own_bits(rnn, words), atol=1e-8)
        assert np.allclose(states, rnn.states(words), atol=1e-8)
        assert code["accepts"](file, words) == bool(net.parse(words[-20:]))
    assert checked(net, path).status == "passed"


def test_the_onnx_model_is_one_scan_over_a_batch(net, tmp_path):
    onnx = pytest.importorskip("onnx")
    (path,) = net.export(tmp_path / "r.onnx", kind="recurrent", dim=8)
    onnx.checker.check_model(model := onnx.load(path), full_check=True)
    assert [node.op_type for node in model.graph.node].count("Scan") == 1
    file, code = opened(path)
    short, long = (code["rows_of"](file, words) for words in SENTENCES[:2])
    bits, _ = file["model"].run(None, {"words": np.array([short * 2, long])})
    rnn = net.recurrent(8)
    # After the end it starts afresh.
    assert np.allclose(bits[0], np.tile(own_bits(rnn, SENTENCES[0]), 2), atol=1e-6)
    assert np.allclose(bits[1], own_bits(rnn, SENTENCES[1]))


def swapped(array):
    return array[[1, 0, *range(2, len(array))]]


@pytest.mark.parametrize(
    ("name", "change", "fault"),
    [
        ("transition", swapped, "states an error"),
        ("transition", np.zeros_like, "no finite surprisal"),
        ("readout", lambda array: array * np.linspace(1, 1.05, array.shape[1]), "states an error"),
        ("initial", lambda array: array[1:], "running it gives an error"),
        ("error", lambda array: array / 10, "states an error"),
        ("floor", lambda array: array * 100, "states an error"),
        ("emission", lambda array: np.where(array < 1e-4, 2 * array, array), "its emission"),
        ("rejection", lambda array: array + 1, "its rejection"),
        ("vocabulary", swapped, "its vocabulary"),
        ("readme", lambda text: str(text).replace("log2", "log"), "its readme"),
    ],
)
def test_verification_finds_a_planted_fault(net, tmp_path, name, change, fault):
    (path,) = net.export(tmp_path / "r.npz", kind="recurrent", dim=32)
    arrays = dict(np.load(path))
    np.savez(path, **arrays | {name: change(arrays[name])})
    assert fault in checked(net, path).counterexamples[0]


def test_a_poor_network_passes_only_if_it_owns_up(net, tmp_path, few_cases):
    (path,) = net.export(tmp_path / "r.npz", kind="recurrent", dim=2)
    assert net.verify(samples=3, export=path)["recurrent"].status == "passed"
    np.savez(path, **dict(np.load(path)) | {"wrong_verdicts": 0})
    report = net.verify(samples=3, export=path)
    assert report.verdict == "failed"
    assert "it misjudges" in report["recurrent"].counterexamples[0]


@pytest.mark.parametrize(
    "text",
    [
        "S -> S | A | \nA -> S | 'a' 'b'",
        "S -> 'a' [.3] | 'b' B [.3] | 'c' S [.4]\nB -> B 'b' [1]",
        "S -> N[n=?n] V[n=?n]\nN[n=1] -> 'it'\nN[n=2] -> 'we'\nV[n=1] -> 'is'\nV[n=2] -> 'are'",
    ],
)
def test_nltk_judges_cycles_lost_probability_and_features(tmp_path, text):
    net = hgcompile.compile(Grammar.fromstring(text))
    (path,) = net.export(tmp_path / "r.mat", kind="recurrent")
    assert checked(net, path).status == "passed"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("r.mtx", ["--kind", "recurrent"], "ends in one of .npz, .mat, .onnx, .pt2"),
        ("r.npz", ["--kind", "recurrent", "--depth", 2], "takes none"),
        ("r.npz", ["--kind", "recurrent", "--words", 2], "--words does not go with"),
        ("r.npz", ["--dim", 8], "--dim goes with --kind recurrent"),
    ],
)
def test_options_that_do_not_fit_are_refused(run, tmp_path, name, options, message):
    (tmp_path / "g.pcfg").write_text(GRAMMAR, "utf-8")
    assert message in run("export", "g.pcfg", "-o", name, *options).stderr
    assert not (tmp_path / name).exists()


def test_the_module_reads_a_batch_and_learns(net):
    torch = pytest.importorskip("torch")
    rnn, module = net.recurrent(8), net.to_torch(kind="recurrent", dim=8)
    out = module(module.rows(SENTENCES))
    for words, bits, states in zip(SENTENCES, *(part.detach() for part in out), strict=True):
        assert np.allclose(bits, np.pad(own_bits(rnn, words), (0, 5 - len(words))), atol=1e-8)
        assert np.allclose(states[: len(words) + 1], rnn.states(words), atol=1e-8)
    batch, optimizer = module.rows(SENTENCES[:2]), torch.optim.Adam(module.parameters(), 0.03)
    before = module(batch).surprisal.sum().item()
    for _ in range(20):
        optimizer.zero_grad()
        module(batch).surprisal.sum().backward()
        optimizer.step()
    assert module(batch).surprisal.sum() < before - 0.5
    every = [[0, row] for row in range(len(module.emission))]
    assert (2 ** -module(every).surprisal[:, 1]).sum().item() == pytest.approx(1)
    assert net.recurrent(8).surprisal("duck duck") == rnn.surprisal("duck duck")
    for wrong in ([[99]], [0, 1], [[0.5]]):
        with pytest.raises(HgcompileError, match="as rows"):
            module(wrong)
