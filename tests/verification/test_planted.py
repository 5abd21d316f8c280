"""A fault planted in any pass or export of the compiler fails verification."""

import dataclasses
import pkgutil
import sys

import numpy as np
import pytest
from support import GRAMMARS

import hgcompile
from hgcompile.grammar.model import Rule
from hgcompile.text.trees import Node

TEXT = """
S -> A B [0.6] | A 'x' B C [0.3] | T [0.1]
T -> 'c' [1.0]
A -> 'a' [0.7] | A B [0.3]
B -> 'b' [1.0]
C -> 'c' [0.5] | [0.5]
"""
HRR = {"binding": "hrr", "dim": 512}
STRICT = {"normal_form": "strict"}
EXPLICIT = {"depth": 4}
FOLDED = "binding.folded.FoldedTensorProduct"
CIRCULANT = "binding.hrr.form.CirculantForm"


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
    "flexible adds S -> B A": ("normal_forms.flexible.to_flexible", reversed_rule, {}),
    "flexible adds a rule under strict": (
        "normal_forms.flexible.to_flexible",
        reversed_rule,
        STRICT,
    ),
    "strict adds S -> B A": ("normal_forms.strict.to_strict", reversed_rule, STRICT),
    "strict loses a rule": ("normal_forms.strict.to_strict", dropped_rule, STRICT),
    "strict changes a weight": ("normal_forms.strict.to_strict", changed_weight, STRICT),
    "an origin is wrong": (
        "normal_forms.strict.Origins.of",
        lambda origin: origin._replace(children=origin.children[::-1]),
        STRICT,
    ),
    "costs are doubled": (
        "harmony.constraints.to_constraints",
        replaced(cost=lambda c: 2 * c.cost),
        {},
    ),
    "every tree is placed alike": (
        "harmony.placement.Placement.positions",
        lambda positions: [min(position, 3) for position in positions],
        {},
    ),
    "the energy is 0": ("harmony.mismatch.Mismatch.terms", np.zeros_like, {}),
    "a tree's energy is 0": ("harmony.mismatch.tree_energies", np.zeros_like, {}),
    "a state's energy is 0": ("harmony.mismatch.energies", np.zeros_like, {}),
    "energies come in the wrong order": ("harmony.mismatch.tree_energies", np.flip, {}),
    "an HRR's energy is 0": ("binding.hrr.holographic.Holographic.energies", np.zeros_like, HRR),
    "net.energy is 0": ("api.network.Network.energy", np.zeros_like, {}),
    "net.energy is doubled": ("api.network.Network.energy", lambda energy: 2 * energy, {}),
    "net.cost is 0": ("api.network.Network.cost", lambda costs: [0.0] * len(costs), {}),
    "decode drops a child": (
        "api.network.Network.decode",
        lambda trees: [type(t)(t.label(), t[1:]) for t in trees],
        {},
    ),
    "W is halved": ("harmony.mismatch.explicit_weights", replaced(W=lambda w: w.W / 2), EXPLICIT),
    "the folded W is halved": (f"{FOLDED}.multiplied_out", lambda w: w / 2, {}),
    "the product with the folded W is halved": (f"{FOLDED}.times_w", lambda a: a / 2, {}),
    "folded states are doubled": (f"{FOLDED}.encode", lambda a: 2 * a, {}),
    "a folded state is misread": (
        "binding.unfolding.unfold",
        lambda reading: reading._replace(structure=frozenset(sorted(reading.structure)[1:])),
        {},
    ),
    "both children have one role": (
        "binding.role_vectors.RoleVectors.seeded",
        lambda roles: roles._replace(right=roles.left),
        {},
    ),
    "saving drops the strengths": (
        "surfaces.stored.to_json",
        lambda tables: {name: table for name, table in tables.items() if name != "strengths"},
        {"strengths": {"A": 2}},
    ),
    "saving drops their tensors": (
        "harmony.constraints.Constraints.strength_tensors",
        lambda _: {},
        {"strengths": {"A": 2}},
    ),
    "surprisal ignores the weights": (
        "parsers.incremental.probabilities._rule_logs",
        lambda logs: np.where(np.isfinite(logs), np.log(0.3), logs),
        {},
    ),
    "the weights have no bias": (
        "harmony.mismatch.Mismatch.weights",
        replaced(bias=lambda w: 0 * w.bias),
        EXPLICIT,
    ),
    "a distributed W is halved": (
        "binding.distributed.DistributedForm.weights",
        replaced(W=lambda w: w.W / 2),
        EXPLICIT | {"basis": "distributed"},
    ),
    "the sum is negated": (
        "binding.hrr.pairwise.summed",
        lambda x: (-x[0], x[1]),
        HRR | {"circulant": "summed"},
    ),
    "the filter is negated": ("binding.hrr.circulant.symmetric_column", np.negative, HRR),
    "nothing is in the band": ("binding.hrr.band.Band.code", lambda terms: 0 * terms, HRR),
    "exported roles are swapped": (
        "binding.hrr.cancelling.CancellingCirculant.vector_arrays",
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
    "the chart counts one more": ("parsers.chart.counting.TreeCounter.count", lambda n: n + 1, {}),
    "the chart accepts anything": ("parsers.chart.filling._root", lambda root: max(root, 0), {}),
    "settling rejects everything": (
        "parsers.settling.network.SpanNetwork.settle",
        lambda settled: settled._replace(status="ungrammatical"),
        {},
    ),
}


def compiled(**options):
    return hgcompile.compile(hgcompile.Grammar.fromstring(TEXT), **options)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr("hgcompile.verification.checks.trees._MUTANTS", 40)
    monkeypatch.setattr("hgcompile.verification.checks.weights.MAX_ALGEBRA_FILLERS", 0)
    monkeypatch.setattr("hgcompile.verification.checks.exhaustive.MAX_STRUCTURES", 0)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_compiler_fails(monkeypatch, fault):
    target, spoil, options = FAULTS[fault]
    assert compiled(**options).verify().verdict == "verified"
    plant(monkeypatch, target, spoil)
    assert compiled(**options).verify().verdict == "failed"


HALVED = ("binding.tpr.LocalForm.weight_arrays", changed("W", lambda w: w / 2))
GIVEN = {"trees": ["(S (A a) (B b))", "(S (T c) (B b))"]}
NO_TARGET = ("harmony.mismatch.down_to", replaced(target=lambda form: 0 * form.target))
EXPORTS = [
    *((end, EXPLICIT, {}, HALVED) for end in ("npz", "mat", "mtx")),
    *(
        (end, HRR, {}, (f"{CIRCULANT}.weight_arrays", changed("bias", np.negative)))
        for end in ("npz", "mat", "mtx")
    ),
    *((end, EXPLICIT, {}, NO_TARGET) for end in ("onnx", "pt2")),
    *(
        (end, {}, {}, (f"{FOLDED}.weight_arrays", changed("bias", np.negative)))
        for end in ("mat", "mtx")
    ),
    *(
        (end, options, GIVEN, ("export.formats._states", np.zeros_like))
        for end, options in (("npz", {}), ("mat", HRR), ("onnx", {}), ("onnx", EXPLICIT))
    ),
    ("onnx", {}, GIVEN | {"kind": "tree"}, ("export.nodes.model_inputs", changed("left", np.flip))),
    ("onnx", HRR, {}, (f"{CIRCULANT}.model_arrays", changed("filler_phases", np.flipud))),
    (
        "onnx",
        HRR,
        {},
        (f"{CIRCULANT}.weights", replaced(constant=lambda _: 0.0)),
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


@pytest.mark.parametrize("end", ["onnx", "pt2"])
def test_a_folded_model_that_takes_one_role_for_both_sides_fails(monkeypatch, tmp_path, end):
    if end == "pt2":
        pytest.importorskip("torch")
    net = compiled()
    sound = net.export(tmp_path / f"sound.{end}")[0]
    with monkeypatch.context() as patch:
        both = property(lambda roles: (roles.right, roles.right))
        patch.setattr("hgcompile.binding.role_vectors.RoleVectors.steps", both)
        spoiled = net.export(tmp_path / f"spoiled.{end}")[0]
    assert [net.verify(export=path).verdict for path in (sound, spoiled)] == ["verified", "failed"]


def test_a_soft_model_that_takes_absolute_values_for_squares_fails(monkeypatch, tmp_path):
    torch = pytest.importorskip("torch")
    net = compiled()
    for asked in ({"kind": "tree", "soft": True}, {"depth": 2}):
        with monkeypatch.context() as patch:
            patch.setattr(torch.Tensor, "square", torch.Tensor.abs)
            patch.setattr(torch, "square", torch.abs)
            (path,) = net.export(tmp_path / "net.pt2", **asked)
        (fault,) = net.verify(export=path)["weights"].counterexamples
        assert "between 0 and 1" in fault


DAMAGES = {
    "shifted": lambda array: np.roll(array, 1, axis=0),
    "zeroed": lambda array: np.full_like(array, "" if array.dtype.kind == "U" else 0),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize(
    "options",
    [{"dim": 64}, HRR, EXPLICIT | {"basis": "distributed"}, EXPLICIT],
    ids=["folded", "hrr", "distributed", "explicit"],
)
def test_no_array_of_an_export_can_be_damaged_unseen(tmp_path, monkeypatch, options, damage):
    monkeypatch.setattr("hgcompile.verification.checks.trees._MUTANTS", 5)
    net = compiled(**options)
    sound = dict(np.load(*net.export(tmp_path / "net.npz", **GIVEN)))
    unseen = []
    # The cancelling circulant is the same for every depth.
    spared = {"format", "shape", "_is_array", "indptr", "version", "depth" * (options == HRR)}
    for name in sound.keys() - spared:
        damaged = DAMAGES[damage](np.atleast_1d(sound[name]))
        if not np.array_equal(damaged, np.atleast_1d(sound[name])):
            np.savez(tmp_path / "damaged.npz", **sound | {name: damaged.reshape(sound[name].shape)})
            unseen += [name] * net.verify(["a b"], export=tmp_path / "damaged.npz").ok
    assert unseen == []


def test_a_readme_with_other_code_fails_and_is_not_run(tmp_path):
    net = compiled()
    arrays = dict(np.load(*net.export(tmp_path / "net.npz")))
    readme = str(arrays["readme"]) + f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    np.savez(tmp_path / "net.npz", **arrays | {"readme": readme})
    assert "its readme" in net.verify(export=tmp_path / "net.npz")["weights"].counterexamples[0]
    assert not (tmp_path / "ran").exists()


def test_a_filler_that_is_not_the_best_fails(monkeypatch):
    def first_of_its_category(self, category, left, right):
        fillers = self.constraints.fillers_of[category] if category >= 0 else []
        return self._exact.get((category, left, right), fillers[0] if fillers else 0)

    monkeypatch.setattr("hgcompile.harmony.placement.Placer._best_filler", first_of_its_category)
    assert "the least that its labels allow" in compiled().verify()["mutants"].counterexamples[0]


def test_a_second_clash_that_is_not_counted_fails():
    text = "S -> A[F=?x, G=?y] B[F=?x, G=?y]\nA[F=1, G=1] -> 'a'\n"
    text += "B[F=1, G=1] -> 'b'\nB[F=2, G=2] -> 'c'"
    grammar = hgcompile.compile(hgcompile.Grammar.fromstring(text)).grammar
    assert hgcompile.compile(grammar).verify().ok
    soft = tuple(rule._replace(broken=rule.broken[:1]) for rule in grammar.soft)
    assert soft != grammar.soft
    assert hgcompile.compile(dataclasses.replace(grammar, soft=soft)).verify()["features"].failed


@pytest.mark.parametrize(
    ("target", "spoil"),
    [
        ("text.conventions.Conventions._kind", lambda kind: None),
        (
            "surfaces.annotated.names.Cleaner.over",
            lambda t: Node("NP", t[1]) if t and t[0] == "PP" else t,
        ),
        ("surfaces.annotated.word_classes.shape_of", lambda shape: "0"),
    ],
    ids=["traces stay", "a label is cut wrongly", "classes ignore the shape"],
)
def test_a_tree_that_is_cleaned_wrongly_fails(monkeypatch, target, spoil):
    net = hgcompile.compile(hgcompile.induce(GRAMMARS / "little_treebank.mrg"))
    assert net.verify(samples=2).ok
    plant(monkeypatch, target, spoil)
    assert net.verify(samples=2).verdict == "failed"


def test_a_file_that_is_not_what_was_verified_is_an_error(run, monkeypatch, tmp_path):
    (tmp_path / "g.pcfg").write_text(TEXT)
    plant(monkeypatch, "support.files.write_together", lambda paths: paths[::-1])
    assert "not the artifact that was verified" in run("compile", "g.pcfg").stderr


def test_the_verdict_says_when_no_judge_read_the_grammar(run, tmp_path):
    (tmp_path / "g.pcfg").write_text(TEXT)
    (tmp_path / "g.bnf").write_text("<s> ::= 'a' <s> | 'b'")
    (tmp_path / "s.csv").write_text("constraint,strength\nA,2")
    assert "not checked" not in run("compile", "g.pcfg").stdout
    assert "NLTK; not checked: the reading of the grammar" in run("compile", "g.bnf").stdout
    weighed = run("compile", "g.pcfg", "--strengths", "s.csv").stdout
    assert "NLTK; not checked: the reading of the strengths" in weighed


def test_another_networks_export_fails_and_a_foreign_file_is_refused(tmp_path):
    (other,) = compiled(**STRICT).export(tmp_path / "other.npz")
    assert compiled().verify(export=other).verdict == "failed"
    np.savez(other, x=[1])
    with pytest.raises(hgcompile.HgcompileError, match="cannot read this as an export"):
        compiled().verify(export=other)
