import sys

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from support import GRAMMARS

import hgcompile
from hgcompile import HgcompileError

pytestmark = pytest.mark.filterwarnings("ignore:this module's energies are not exact")

TREES = ["(S (A a) (B b))", "(S (A a))", "(S (B b) (A (C c) (S (A a))))", None]
OPTIONS = [
    {},
    {"basis": "distributed"},
    *({"binding": "hrr", "dim": dim} for dim in (512, 333, 1000, 64, 31)),
]


@pytest.fixture(params=OPTIONS, ids=str)
def net(request):
    return hgcompile.compile(GRAMMARS / "blouw2015.cfg", **request.param)


def states_and_energies(net):
    states = net.encode(TREES, depth=4)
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
    assert single.ravel().numpy() == pytest.approx(expected, abs=1e-4)
    assert module(states[0]).shape == ()
    assert module(states[:0]).shape == (0,)


def test_gradients_pass_gradcheck(net):
    states = torch.tensor(states_and_energies(net)[0][-2:], requires_grad=True)
    assert torch.autograd.gradcheck(net.to_torch(), states, fast_mode=True)


def test_the_module_moves_between_devices_and_types(net):
    module = net.to_torch().float().to("meta")
    energies = module(torch.zeros(3, module.units, device="meta"))
    assert (energies.device.type, energies.shape) == ("meta", (3,))


def test_onnx_energies_equal_numpys(net, tmp_path):
    states, expected = states_and_energies(net)
    assert onnx_energies(net, tmp_path / "net.onnx", states) == pytest.approx(expected, abs=1e-7)
    model = onnx.load(tmp_path / "net.onnx")
    assert (model.ir_version, [opset.version for opset in model.opset_import]) == (8, [17])


def test_a_summed_circulant_says_so_with_its_spread():
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg", binding="hrr", dim=64)
    with pytest.warns(UserWarning, match="summed.*spread"):
        assert "spread" in repr(net.to_torch())


def test_a_state_of_the_wrong_size_is_refused(net):
    with pytest.raises(HgcompileError, match="shape"):
        net.to_torch()(torch.zeros(2, 5))


def test_atis_needs_no_explicit_w(nltk_data, tmp_path):
    net = hgcompile.compile(nltk_data / "grammars/large_grammars/atis.cfg")
    states = np.random.default_rng(0).random((2, len(net.encode(None, depth=4)))) / 1000
    assert net.to_torch()(states).numpy() == pytest.approx(net.energy(states))
    assert onnx_energies(net, tmp_path / "net.onnx", states) == pytest.approx(net.energy(states))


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
