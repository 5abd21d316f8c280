import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from support import GRAMMARS, ROOT, stored_parts, write_parts

import hgcompile
from hgcompile.artifact.file import from_bytes
from hgcompile.errors import ArtifactError, LimitError

TREE = "(S (NP (Pro she)) (VP (V slept)))"


@pytest.fixture
def saved(tmp_path):
    return hgcompile.compile(GRAMMARS / "english.pcfg").save(tmp_path / "net")


def test_an_artifact_opens_whole(saved):
    net = hgcompile.load(saved.parent)
    assert net.artifact.to_bytes() == saved.read_bytes()
    assert net.grammar.source.text == (GRAMMARS / "english.pcfg").read_text()
    assert net.cost(TREE) == pytest.approx(-np.log(0.9 * 0.12 * 0.4 * 0.13 * 0.12))


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--normal-form=strict", "--binding=hrr"])
def test_compiling_twice_gives_the_same_bytes(tmp_path, options):
    command = [sys.executable, "-m", "hgcompile", "compile", GRAMMARS / "english.pcfg", options]
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run(
            [*command, "--no-verify", "-o", tmp_path / seed], env=environment, check=True
        )
    first, second = (path.read_bytes() for path in tmp_path.glob("*/network.safetensors"))
    assert first == second


def test_a_network_that_has_been_used_still_pickles(saved):
    net = hgcompile.load(saved)
    settled, charted = net.parse("she slept", "settle"), net.parse("she slept")
    copies = pickle.loads(pickle.dumps([net, settled, charted]))
    assert copies[0].cost(TREE) == copies[1].cost == copies[2].cost == charted.cost


def test_the_file_is_as_readable_as_any_other(saved, tmp_path):
    (tmp_path / "plain").write_text("")
    assert saved.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_every_truncation_is_refused(saved):
    data = saved.read_bytes()
    for length in [*range(0, len(data), 97), len(data) - 1]:
        saved.write_bytes(data[:length])
        with pytest.raises(ArtifactError, match="truncated"):
            hgcompile.load(saved)


def test_a_foreign_file_is_refused(saved):
    saved.write_bytes(safetensors.numpy.save({"weight": np.zeros(3)}))
    with pytest.raises(ArtifactError, match="not an hgcompile artifact"):
        hgcompile.load(saved)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda metadata, _: metadata.update(format=4), "newer"),
        (lambda metadata, _: metadata.pop("grammar"), "damaged"),
        (lambda metadata, _: metadata["options"].update(binding="other"), "damaged"),
        (lambda metadata, _: metadata["grammar"]["rules"].append([0, [999]]), "damaged"),
        (lambda metadata, _: metadata["added_symbols"].append(["prefix", "", [999, 0]]), "damaged"),
        (lambda _, tensors: tensors.pop("need_left"), "damaged"),
        (lambda _, tensors: tensors.update(cost=tensors["cost"][1:]), "damaged"),
        (lambda _, tensors: tensors.update(start=tensors["start"] + 999), "does not exist"),
    ],
)
def test_an_unsound_artifact_is_refused_with_the_cause(saved, damage, cause):
    metadata, tensors = stored_parts(saved)
    damage(metadata, tensors)
    write_parts(saved, metadata, tensors)
    with pytest.raises(ArtifactError, match=cause):
        hgcompile.load(saved)


def test_every_flipped_bit_is_refused():
    data = hgcompile.compile(GRAMMARS / "blouw2015.cfg", binding="hrr", dim=4).artifact.to_bytes()
    for bit in range(8 * len(data)):
        flipped = bytearray(data)
        flipped[bit // 8] ^= 1 << bit % 8
        with pytest.raises(ArtifactError):
            from_bytes(bytes(flipped))


def test_a_grammar_that_quotes_the_checksum_still_opens():
    text = f'S -> \'a\' # "checksum":"{"0" * 64}'
    net = hgcompile.compile(hgcompile.Grammar.fromstring(text))
    assert from_bytes(net.artifact.to_bytes()).grammar.source.text == text


def test_an_hrr_of_format_1_keeps_its_vectors_and_its_circulant(tmp_path):
    path = ROOT / "tests/artifacts/format1-hrr.safetensors"
    for net in (hgcompile.load(path), hgcompile.load(hgcompile.load(path).save(tmp_path))):
        assert (net.weights().W.column == stored_parts(path)[1]["column"]).all()
        assert net.encode("(S (A a) x (B b))")[:2] == pytest.approx([0.1618034735, -0.1023976842])


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("tests/artifacts/*[!ks].safetensors")), ids=lambda path: path.stem
)
def test_an_artifact_of_each_format_opens_whole(path):
    net = hgcompile.load(path)
    assert net.energy("(S (A a) x (B b))") == pytest.approx(0, abs=1e-9)
    assert net.energy("(S (A a) x (B a))") >= 2 - 1e-9
    assert net.parse("a x b").probability == pytest.approx(0.375)
    assert net.verify().ok


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_lark_artifact_of_each_format_opens_whole(version):
    net = hgcompile.load(ROOT / f"tests/artifacts/format{version}-lark.safetensors")
    assert net.parse("ab, c").best.leaves() == ["ab", ",", "c"]
    assert net.verify().ok


def test_a_header_that_no_release_of_safetensors_reads_is_refused(monkeypatch):
    monkeypatch.setattr("hgcompile.support.limits.ARTIFACT_HEADER_BYTES", 100)
    with pytest.raises(LimitError, match="header"):
        hgcompile.compile(GRAMMARS / "blouw2015.cfg").artifact.to_bytes()
