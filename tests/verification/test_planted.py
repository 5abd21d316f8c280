"""A fault planted in any pass or export of the compiler fails verification."""

import dataclasses
import pkgutil
import sys

import numpy as np
import pytest

import hgcompile
from hgcompile.grammar.model import Rule

TEXT = """
S -> A B [0.6] | A 'x' B C [0.3] | T [0.1]
T -> 'c' [1.0]
A -> 'a' [0.7] | A B [0.3]
B -> 'b' [1.0]
C -> 'c' [0.5] | [0.5]
"""
HRR = {"binding": "hrr", "dim": 512}
STRICT = {"normal_form": "strict"}


def plant(monkeypatch, target, spoil):
    """Pass the result of a function or method through `spoil`, wherever it has been imported."""
    owner, name = target.rsplit(".", 1)
    home = pkgutil.resolve_name(f"hgcompile.{owner}")
    sound = getattr(home, name)

    def spoiled(*arguments, **options):
        return spoil(sound(*arguments, **options))

    monkeypatch.setattr(home, name, spoiled)
    for module in [m for key, m in sys.modules.items() if key.startswith("hgcompile")]:
        for space in (vars(module), *(v for v in vars(module).values() if type(v) is dict)):
            for key in [key for key, value in space.items() if value is sound]:
                monkeypatch.setitem(space, key, spoiled)


def with_rules(grammar, rules, probabilities):
    return dataclasses.replace(grammar, rules=tuple(rules), probabilities=tuple(probabilities))


def reversed_rule(grammar):
    category, children = next(rule for rule in grammar.rules if len(rule.children) == 2)
    rules = [*grammar.rules, Rule(category, children[::-1])]
    return with_rules(grammar, rules, [*grammar.probabilities, 0.1])


def dropped_rule(grammar):
    return with_rules(grammar, grammar.rules[1:], grammar.probabilities[1:])


def changed_weight(grammar):
    first, *others = grammar.probabilities
    return with_rules(grammar, grammar.rules, [first * 0.999, *others])


def replaced(**changes):
    return lambda x: dataclasses.replace(x, **{name: f(x) for name, f in changes.items()})


def changed(name, change):
    return lambda arrays: arrays | {name: change(arrays[name])}


FAULTS = {
    "the reader loses a rule": ("reading.sources.to_grammar", dropped_rule, {}),
    "flexible adds S -> B A": ("grammar.transforms.flexible.to_flexible", reversed_rule, {}),
    "flexible adds a rule under strict": (
        "grammar.transforms.flexible.to_flexible",
        reversed_rule,
        STRICT,
    ),
    "strict adds S -> B A": ("grammar.transforms.strict.to_strict", reversed_rule, STRICT),
    "strict loses a rule": ("grammar.transforms.strict.to_strict", dropped_rule, STRICT),
    "strict changes a weight": ("grammar.transforms.strict.to_strict", changed_weight, STRICT),
    "an origin is wrong": (
        "grammar.transforms.strict.Origins.of",
        lambda origin: origin._replace(children=origin.children[::-1]),
        STRICT,
    ),
    "costs are doubled": (
        "harmony.constraints.to_constraints",
        replaced(cost=lambda c: 2 * c.cost),
        {},
    ),
    "every tree is placed alike": (
        "harmony.placement.Placer.structure",
        lambda s: frozenset(sorted(s)[:3]),
        {},
    ),
    "the energy is 0": ("harmony.mismatch.Mismatch.energy", lambda _: 0.0, {}),
    "an HRR's energy is 0": ("binding.hrr.holographic.Holographic.energy", lambda _: 0.0, HRR),
    "net.energy is 0": ("api.network.Network.energy", lambda _: 0.0, {}),
    "net.energy is doubled": ("api.network.Network.energy", lambda energy: 2 * energy, {}),
    "net.cost is 0": ("api.network.Network.cost", lambda _: 0.0, {}),
    "decode drops a child": ("api.network.Network.decode", lambda t: type(t)(t.label(), t[1:]), {}),
    "W is halved": ("harmony.mismatch.explicit_weights", replaced(W=lambda w: w.W / 2), {}),
    "the weights have no bias": (
        "harmony.mismatch.Mismatch.weights",
        replaced(bias=lambda w: 0 * w.bias),
        {},
    ),
    "a distributed W is halved": (
        "binding.distributed.DistributedTensorProduct.weights",
        replaced(W=lambda w: w.W / 2),
        {"basis": "distributed"},
    ),
    "the sum is negated": (
        "binding.hrr.pairwise.summed",
        lambda x: (-x[0], x[1]),
        HRR | {"circulant": "summed"},
    ),
    "the fit is negated": (
        "binding.hrr.circulant.symmetric_column",
        np.negative,
        HRR | {"circulant": "fitted", "dim": 2048, "depth": 3},
    ),
    "the filter is negated": ("binding.hrr.circulant.symmetric_column", np.negative, HRR),
    "nothing is in the band": ("binding.hrr.cancelling.Band.code", lambda terms: 0 * terms, HRR),
    "exported roles are swapped": (
        "binding.hrr.named.exported_vectors",
        changed("role_vectors", np.flipud),
        HRR,
    ),
    "exported nodes are mirrored": (
        "export.nodes.end_to_end",
        lambda n: n | {"left": n["right"], "right": n["left"]},
        {},
    ),
    "exported costs are lost": ("export.formats._factors", changed("cost", np.zeros_like), {}),
    "exported names are shifted": ("export.formats._factors", changed("filler_names", sorted), {}),
    "the chart counts one more": ("parsing.chart.counting.TreeCounter.count", lambda n: n + 1, {}),
    "the chart accepts anything": ("parsing.chart.filling._root", lambda root: max(root, 0), {}),
    "settling rejects everything": (
        "dynamics.network.SpanNetwork.settle",
        lambda settled: settled._replace(status="ungrammatical"),
        {},
    ),
}


def compiled(**options):
    return hgcompile.compile(hgcompile.Grammar.fromstring(TEXT), **options)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr("hgcompile.verification.trees._MUTANTS", 40)
    monkeypatch.setattr("hgcompile.verification.weights.MAX_ALGEBRA_FILLERS", 0)
    monkeypatch.setattr("hgcompile.verification.exhaustive.MAX_STRUCTURES", 0)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_compiler_fails(monkeypatch, fault):
    target, spoil, options = FAULTS[fault]
    assert compiled(**options).verify().verdict == "verified"
    plant(monkeypatch, target, spoil)
    assert compiled(**options).verify().verdict == "failed"


HALVED = ("binding.tpr.LocalTensorProduct.arrays", changed("W", lambda w: w / 2))
NO_TARGET = ("harmony.mismatch.down_to", replaced(target=lambda form: 0 * form.target))
EXPORTS = [
    *((end, {}, {}, HALVED) for end in ("npz", "mat", "mtx")),
    *(
        (end, HRR, {}, ("binding.hrr.holographic.Holographic.arrays", changed("bias", np.negative)))
        for end in ("npz", "mat", "mtx")
    ),
    *((end, {}, {}, NO_TARGET) for end in ("onnx", "pt2")),
    (
        "onnx",
        HRR,
        {},
        ("binding.hrr.holographic.Holographic.energy_form", replaced(constant=lambda _: 0.0)),
    ),
    ("pt2", HRR, {}, ("export.torch_module._CirculantEnergy._times_w", lambda product: -product)),
    ("onnx", {}, {"kind": "tree"}, ("export.onnx_model._filler_terms", lambda t: (t[0], t[1][1:]))),
    (
        "onnx",
        {},
        {"kind": "tree", "soft": True},
        ("export.onnx_model._soft_terms", lambda t: (t[0], t[1][:2])),
    ),
    ("pt2", {}, {"kind": "tree"}, ("export.torch_module._sum_in_tree", lambda total: 0 * total)),
]


@pytest.mark.parametrize(("end", "options", "asked", "fault"), EXPORTS)
def test_a_fault_in_an_export_fails(monkeypatch, tmp_path, end, options, asked, fault):
    if end == "pt2":
        pytest.importorskip("torch")
    net = compiled(**options)
    sound = net.export(tmp_path / f"sound.{end}", **asked)[0]
    with monkeypatch.context() as patch:
        plant(patch, *fault)
        spoiled = net.export(tmp_path / f"spoiled.{end}", **asked)[0]
    assert [net.verify(export=path).verdict for path in (sound, spoiled)] == ["verified", "failed"]


def test_another_networks_export_fails_and_a_foreign_file_is_refused(tmp_path):
    (other,) = compiled(**STRICT).export(tmp_path / "other.npz")
    assert compiled().verify(export=other).verdict == "failed"
    np.savez(other, x=[1])
    with pytest.raises(hgcompile.HgcompileError, match="cannot read this as an export"):
        compiled().verify(export=other)
