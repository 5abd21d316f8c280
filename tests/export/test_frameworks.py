import sys
import zipfile
from functools import partial

import numpy as np
import onnx
import onnxruntime
import pytest

pytest.importorskip("torch")

import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import GRAMMARS, STORED_FIT, grammars, trees

import hgcompile
from hgcompile import HgcompileError
from hgcompile.errors import WeightsWarning

TREES = ["(S (A a) (B b))", "(S (A a))", "(S (B b) (A (C c) (S (A a))))", None]
OPTIONS = [
    {},
    {"strengths": {"A": 2, "S -> B A": 0.5}},
    {"basis": "distributed"},
    {"depth": 4},
    {"basis": "distributed", "depth": 4},
    *({"binding": "hrr", "dim": dim} for dim in (512, 333, 1000, 64, 31)),
]


@pytest.fixture(params=OPTIONS, ids=str)
def net(request):
    return hgcompile.compile(GRAMMARS / "blouw2015.cfg", **request.param)


def states_and_energies(net):
    states = net.encode(TREES, flat=True)
    noisy = states + np.random.default_rng(0).normal(size=states.shape) / 10
    states = np.concatenate([states, noisy])
    return states, [net.weights().energy(state) for state in states]


def onnx_energies(net, path, states, depth=None):
    net.export(path, depth)
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path).run(["energy"], {"states": states})[0]


def test_torch_energies_equal_numpys(net):
    (states, expected), module = states_and_energies(net), net.to_torch()
    assert module(torch.tensor(states)).numpy() == pytest.approx(expected, abs=1e-9)
    single = module(torch.tensor(states, dtype=torch.float32).reshape(2, 4, -1))
    assert (single.dtype, single.shape) == (torch.float32, (2, 4))
    assert single.ravel().numpy() == pytest.approx(expected, rel=1e-6, abs=1e-4)
    assert module(states[0]).shape == ()
    assert module(states[:0]).shape == (0,)


def test_gradients_pass_gradcheck(net):
    states = torch.tensor(states_and_energies(net)[0][-2:], requires_grad=True)
    assert torch.autograd.gradcheck(net.to_torch(), states, fast_mode=True)


def test_the_module_moves_between_devices_and_types(net):
    module = net.to_torch().float().to("meta")
    energies = module(torch.zeros(3, module.units, device="meta"))
    assert (energies.device.type, energies.shape) == ("meta", (3,))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("binding", ["tpr", "hrr"])
def test_half_precision(binding, dtype):
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg", binding=binding)
    states = torch.tensor(net.encode(TREES[:2], flat=True), dtype=dtype, requires_grad=True)
    energies = net.to_torch().to(dtype)(states)
    assert (energies.dtype, energies.tolist()) == (dtype, pytest.approx([0, 1], abs=0.02))
    assert torch.autograd.grad(energies.sum(), states)[0].isfinite().all()


@pytest.mark.slow
@pytest.mark.parametrize("soft", [False, True])
def test_the_tree_energy_can_be_exported_compiled_and_mapped(soft):
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg")
    module, expected = net.to_torch(kind="tree"), net.energy(TREES[:3]).tolist()
    inputs = module.inputs(TREES[:3], soft)
    assert torch.export.export(module, inputs).module()(*inputs).tolist() == expected
    assert torch.compile(module, fullgraph=True, backend="eager")(*inputs).tolist() == expected
    assert torch.vmap(module)(*(one[:, None] for one in inputs))[:, 0].tolist() == expected


def test_a_pt2_file_that_does_not_load_names_the_pytorch_that_wrote_it(tmp_path, monkeypatch):
    net, path = hgcompile.compile(GRAMMARS / "blouw2015.cfg"), tmp_path / "old.pt2"
    with monkeypatch.context() as patch:
        patch.setattr(torch, "__version__", "2.4.1")
        (whole,) = net.export(tmp_path / "net.pt2", kind="tree")
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(path, "w") as archive:
        for name in (name for name in source.namelist() if "/extra/" in name):
            archive.writestr(name, source.read(name))
    with pytest.raises(HgcompileError, match=r"PyTorch 2\.4\.1 wrote it"):
        net.verify(export=path)


def test_onnx_energies_equal_numpys(net, tmp_path):
    states, expected = states_and_energies(net)
    assert onnx_energies(net, tmp_path / "net.onnx", states) == pytest.approx(expected, abs=1e-7)
    model = onnx.load(tmp_path / "net.onnx")
    assert (model.ir_version, [opset.version for opset in model.opset_import]) == (8, [17])


@pytest.mark.slow
@pytest.mark.parametrize("circulant", ["summed", "fitted"])
def test_every_call_that_hands_out_an_inexact_w_says_so(circulant, tmp_path):
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg", binding="hrr", dim=256, circulant="summed")
    net = hgcompile.load(STORED_FIT) if circulant == "fitted" else net
    files = [
        partial(net.export, tmp_path / f"w.{end}") for end in ("npz", "mat", "mtx", "onnx", "pt2")
    ]
    for call in (net.weights, net.to_torch, *files):
        with pytest.warns(WeightsWarning, match=f"{circulant}.*not exact.*spread"):
            call()
    assert "not exact" in net.verify().to_json()["caveat"]


@pytest.mark.filterwarnings("error::hgcompile.errors.WeightsWarning")
@pytest.mark.parametrize("binding", ["tpr", "hrr"])
def test_a_pt2_file_scores_batches_of_any_size(binding, tmp_path):
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg", binding=binding)
    path, inputs = net.export(tmp_path / "net.pt2", trees=TREES[:3])
    module, states = torch.export.load(path).module(), torch.tensor(np.load(inputs)["states"])
    expected = net.energy(net.encode(TREES[:3], flat=True), "linear")
    assert module(states).numpy() == pytest.approx(expected, abs=1e-9)
    assert module(states[1:2]).numpy() == pytest.approx(expected[1:2], abs=1e-9)


@settings(max_examples=15)
@given(grammars(), st.data())
def test_tree_models_give_the_energy_of_any_tree(tmp_path, grammar, data):
    net, given = (
        hgcompile.compile(grammar),
        data.draw(st.lists(trees(grammar), min_size=1, max_size=3)),
    )
    module, expected = net.to_torch(kind="tree"), net.energy(given).tolist()
    for soft in (False, True):
        assert module(*module.inputs(given, soft)).tolist() == expected
        path, inputs = net.export(tmp_path / "net.onnx", kind="tree", soft=soft, trees=given)
        onnx.checker.check_model(path, full_check=True)
        assert (
            onnxruntime.InferenceSession(path).run(None, dict(np.load(inputs)))[0].tolist()
            == expected
        )


def test_soft_trees_score_as_flat_states_do_whatever_the_padding_holds(tmp_path):
    net, chance = hgcompile.compile(GRAMMARS / "blouw2015.cfg"), np.random.default_rng(0)
    module, activations = net.to_torch(kind="tree"), chance.random((2, 9, len(net.fillers)))
    left, right = (np.tile([first, first + 2, first + 4] + [-1] * 6, (2, 1)) for first in (1, 2))
    expected = net.energy(activations[:, :7].reshape(2, -1))
    assert module(activations, left, right).numpy() == pytest.approx(expected)
    (path,) = net.export(tmp_path / "net.onnx", kind="tree", soft=True)
    inputs = {"activations": activations, "left": left, "right": right}
    assert onnxruntime.InferenceSession(path).run(None, inputs)[0] == pytest.approx(expected)
    tensors = list(map(torch.tensor, inputs.values()))
    program = torch.export.load(*net.export(tmp_path / "net.pt2", kind="tree", soft=True)).module()
    assert program(*tensors).numpy() == pytest.approx(expected)
    assert torch.autograd.gradcheck(module, (tensors[0].requires_grad_(), left, right))


@pytest.mark.parametrize(
    "inputs",
    [([[9]], [[-1]], [[-1]]), ([[1]], [[1]], [[-1]]), ([[0.5]], [[-1]], [[-1]]), ([1], [-1], [-1])],
)
def test_malformed_trees_are_refused(inputs):
    with pytest.raises(HgcompileError, match=r"whole numbers|shapes"):
        hgcompile.compile(GRAMMARS / "blouw2015.cfg").to_torch(kind="tree")(*inputs)


def test_numpy_input_goes_to_the_modules_device(net):
    assert net.to_torch().float().to("meta")(net.encode(TREES, depth=4)).device.type == "meta"
    module = net.to_torch(kind="tree")
    inputs = [tensor.numpy() for tensor in module.inputs(TREES[:3])]
    assert module.to("meta")(*inputs).device.type == "meta"


def test_the_python_api_takes_tensors():
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg", binding="hrr", vectors={"a": torch.ones(3)})
    states = torch.tensor(net.encode(TREES[:2]), dtype=torch.float32, requires_grad=True)
    assert net.energy(states) == pytest.approx([0, 1], abs=1e-5)
    assert net.energy(list(states), "linear") == pytest.approx([0, 1], abs=1e-5)
    assert net.weights().energy(states[1]) == pytest.approx(1, abs=1e-5)
    assert (
        str(net.decode(net.repair(states[1]))) == str(net.decode(states[0].bfloat16())) == TREES[0]
    )


def test_a_state_of_the_wrong_size_is_refused(net):
    with pytest.raises(HgcompileError, match="shape"):
        net.to_torch()(torch.zeros(2, 5))


def test_atis_needs_no_explicit_w(nltk_data, tmp_path):
    net = hgcompile.compile(nltk_data / "grammars/large_grammars/atis.cfg")
    states = np.random.default_rng(0).random((2, len(net.encode(None, depth=4)))) / 1000
    assert net.to_torch(4)(states).numpy() == pytest.approx(net.energy(states))
    assert onnx_energies(net, tmp_path / "net.onnx", states, 4) == pytest.approx(net.energy(states))


@pytest.mark.parametrize(
    ("extra", "module", "use"),
    [
        ("torch", "torch_module", lambda net: net.to_torch()),
        ("onnx", "onnx_model", lambda net: net.export("net.onnx")),
    ],
)
def test_a_missing_extra_gives_the_install_command(monkeypatch, extra, module, use):
    monkeypatch.setitem(sys.modules, extra, None)
    monkeypatch.delitem(sys.modules, f"hgcompile.export.{module}", raising=False)
    with pytest.raises(HgcompileError, match=f"pip install {extra}"):
        use(hgcompile.compile(GRAMMARS / "blouw2015.cfg"))
