"""A fault planted in the expansion of features, or on the way of a strength, fails its check."""

import numpy as np
import pytest
from verification.test_planted import changed, plant, replaced

import hgcompile

TEXT = """% start S
S[SEM=<?v(?s)>] -> NP[NUM=?n, CASE=nom, SEM=?s] V[NUM=?n, SEM=?v]
NP[NUM=sg, SEM=<it>] -> 'it'
NP[NUM=pl, CASE=nom, SEM=<they>] -> 'they'
NP[NUM=pl, CASE=acc, SEM=<they>] -> 'them'
V[NUM=sg, SEM=<\\x.be(x)>] -> 'is'
V[NUM=pl, SEM=<\\x.be(x)>] -> 'are'
"""
STRENGTHS = {"[NUM]": 0.25, "V": 2, "S -> V NP": 0.75}
HRR = {"binding": "hrr", "dim": 512}
EXPAND = "surfaces.features.expansion.expand"


def in_grammar(**changes):
    return lambda expanded: expanded._replace(grammar=replaced(**changes)(expanded.grammar))


def without_case(cell):
    cell.edges.pop("CASE", None)
    return cell


def misnamed(grammar):
    names = {"[NUM]": "[CASE]", "[CASE]": "[NUM]"}
    return tuple(s._replace(broken=tuple(names.get(n, n) for n in s.broken)) for s in grammar.soft)


def unreduced(outcomes):
    for label, clashes in outcomes:
        values = [v._replace(value="x") if hasattr(v.value, "shape") else v for v in label]
        yield type(label)(values), clashes


FAULTS = {
    "CASE is dropped": ("surfaces.features.liveness.Liveness.prune", without_case, "features"),
    "a rule is lost": (
        "surfaces.features.closure.Closure.applications",
        lambda every: [one for one in every if one.production != 5],
        "features",
    ),
    "a clash is free": (
        EXPAND,
        in_grammar(soft=lambda g: tuple(soft._replace(broken=()) for soft in g.soft)),
        "rules",
    ),
    "a clash is misnamed": (EXPAND, in_grammar(soft=misnamed), "features"),
    "a meaning is wrong": ("surfaces.features.replay.outcomes", unreduced, "parser"),
    "nothing is inherited": (
        "normal_forms.strengths.Inheritance.of",
        lambda every: [s if s.constraint == s.owner else s._replace(value=1) for s in every],
        "strengths",
    ),
    "penalties are halved": ("grammar.model.Grammar.penalty", lambda p: p / 2, "strengths"),
    "the chart takes penalised rules": (
        "harmony.constraints.Constraints.hard.func",
        np.ones_like,
        "parser",
    ),
    "the least energy is too high": (
        "parsers.chart.diagnosis.Diagnosis.violations",
        lambda found: 2 * found,
        "strengths",
    ),
    "W has no penalties": ("harmony.mismatch.down_to", replaced(penalty=lambda _: 0.0), "weights"),
    "W has no strengths": ("harmony.mismatch.down_to", replaced(strength=lambda _: 1.0), "weights"),
    "exported strengths are lost": (
        "export.formats._factors",
        changed("strength", np.ones_like),
        "weights",
    ),
    "the band has no penalty": (
        "binding.hrr.cancelling.Band.penalties",
        np.zeros_like,
        "weights",
    ),
}


def failed_checks(fault):
    options = HRR if "band" in fault else {"depth": 2}
    net = hgcompile.compile(hgcompile.Grammar.fromstring(TEXT), strengths=STRENGTHS, **options)
    return [check.name for check in net.verify().checks if check.failed]


@pytest.mark.parametrize("fault", ["none", "none in the band"])
def test_without_a_fault_it_verifies(few_cases, fault):
    assert failed_checks(fault) == []


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_fails_its_check(few_cases, monkeypatch, fault):
    target, spoil, check = FAULTS[fault]
    plant(monkeypatch, target, spoil)
    assert check in failed_checks(fault)
