import csv
from dataclasses import replace

import numpy as np
import pytest
from support import GRAMMARS

import hgcompile
from hgcompile.experiments.blouw2015 import claims, measurements
from hgcompile.experiments.blouw2015.measurements import DIMS, Estimator, Sample
from hgcompile.experiments.blouw2015.structures import GRAMMAR, SEQUENCES, to_structure
from hgcompile.experiments.blouw2015.subnetworks import Subnetworks

EXACT = [[2, 2, 2, 1, 0, 2, 5, 5, 5, 4], [2, 3, 3, 2, 3, 3, 3, 3, 2, 1, 0]]


def energies(subnetworks, sequence, scaled=False):
    return np.transpose([subnetworks.energy(nodes, scaled) for nodes in sequence.prefixes()])


@pytest.fixture(scope="module")
def curves():
    return measurements.run(20, seed=0)


@pytest.mark.parametrize("scaled", [False, True])
def test_the_papers_method_has_the_papers_shape(scaled):
    spreads = []
    for dim in DIMS:
        subnetworks = Subnetworks(dim, 250, seed=0)
        third, fourth = (energies(subnetworks, sequence, scaled) for sequence in SEQUENCES)
        assert (third.mean(0).argmin() + 1, fourth.mean(0).argmin() + 1) == (5, 11)
        assert fourth.mean(0)[1:8].argmin() + 2 == 4
        spreads.append(np.hstack([third, fourth]).std(0).mean())
    assert spreads[0] > spreads[1] > spreads[2]


def test_without_noise_the_papers_method_is_exact():
    subnetworks = Subnetworks(1 << 16, 2, seed=0)
    for sequence, exact in zip(SEQUENCES, EXACT, strict=True):
        assert np.allclose(energies(subnetworks, sequence), exact, atol=0.2)


def test_scaling_comes_near_the_authors_stored_results():
    subnetworks = Subnetworks(512, 250, seed=0)
    for sequence in SEQUENCES:
        assert np.allclose(energies(subnetworks, sequence, True).mean(0), sequence.stored, atol=0.2)


def test_the_structures_are_the_compilers_own():
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg")
    assert hgcompile.compile(hgcompile.Grammar.fromstring(GRAMMAR)).fillers == net.fillers
    trees = ["(S (A a) (B b))", "(S (A (C c) (S (A a) (B b))) (B b))"]
    for sequence, tree in zip(SEQUENCES, trees, strict=True):
        structure = to_structure(net.artifact.constraints, sequence.nodes[: sequence.tree_size])
        assert structure == net.read(net.encode(tree)).structure


def test_the_summed_circulant_is_noisier_than_one_violation(curves):
    for figure, exact in zip(curves, EXACT, strict=True):
        assert figure.exact.tolist() == exact
        assert figure.samples[Estimator.SUMMED][512].spread.min() > 0.5


def test_the_claims_follow_the_data(curves):
    def turned(figure):
        samples = {
            method: {dim: Sample(-dim * sample.energies) for dim, sample in by_dim.items()}
            for method, by_dim in figure.samples.items()
        }
        return replace(figure, samples=samples)

    assert claims.our_checks(curves)[0].holds
    wrong = list(map(turned, curves))
    assert not any(claim.holds for claim in claims.our_checks(wrong))
    measured = claims.paper_claims(*wrong)
    assert not any(claim.holds for claim in measured if "minimal" not in claim.claim)


@pytest.mark.slow
def test_the_command_writes_figures_with_their_data(run, tmp_path):
    result = run("reproduce", "blouw2015", "--trials", 3, "-o", "paper")
    assert result.exit_code == 0
    assert "told the bindings" in result.stdout
    folder = tmp_path / "paper"
    for name, sizes in (("figure3", 10), ("figure4", 11)):
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        means = list(csv.DictReader((folder / f"{name}.csv").read_text().splitlines()))
        trials = list(csv.DictReader((folder / f"{name}_trials.csv").read_text().splitlines()))
        assert len(means) * 3 == len(trials) * sizes
        first = [float(row["energy_1"]) for row in trials[:3]]
        assert float(means[0]["mean"]) == pytest.approx(np.mean(first), abs=1e-5)
