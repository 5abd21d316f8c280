"""A short, seeded run of the fuzzer."""

import pytest
from oracles.fuzz import fuzz


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "cases"),
    [
        *[("grammars", 400), ("trees", 300), ("sentences", 300), ("artifacts", 60)],
        *[("features", 100), ("strengths", 100), ("labels", 100)],
    ],
)
def test_damaged_input_is_read_or_refused(target, cases, monkeypatch):
    monkeypatch.setattr("hgcompile.verification.checks.trees._MUTANTS", 10)
    outcomes, failures = fuzz(target, seed=0, seconds=600, cases=cases)
    assert failures == {}
    assert outcomes["read"] > 0
    assert outcomes["refused"] > 0
