"""Each estimator scores each structure, over many sets of random vectors."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from hgcompile import binding
from hgcompile.api import network
from hgcompile.api.grammars import Grammar
from hgcompile.binding.protocol import Options
from hgcompile.experiments.blouw2015.structures import (
    DEPTH,
    GRAMMAR,
    SEQUENCES,
    Sequence,
    to_structure,
)
from hgcompile.experiments.blouw2015.subnetworks import Subnetworks
from hgcompile.experiments.results import to_csv
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import structure_energy
from hgcompile.harmony.structure import Structure
from hgcompile.support.arrays import Floats
from hgcompile.support.progress import track

DIMS = (128, 256, 512)
_NORMAL_95 = 1.96


class Estimator(StrEnum):
    PAPER = "paper"
    SCALED = "paper_scaled"
    SUMMED = "summed"


@dataclass(frozen=True, eq=False)
class Sample:
    """One estimator gave these `energies` at one D, in shape (trials, structures)."""

    energies: Floats

    @property
    def mean(self) -> Floats:
        return np.asarray(np.mean(self.energies, axis=0))

    @property
    def spread(self) -> Floats:
        """Gives the standard deviation of single trials."""
        return np.asarray(np.std(self.energies, axis=0, ddof=1))

    @property
    def confidence(self) -> Floats:
        """Gives half the width of the mean's 95% confidence interval."""
        return np.asarray(_NORMAL_95 * self.spread / np.sqrt(len(self.energies)))

    @property
    def middle_90(self) -> Floats:
        """Gives the 5th and the 95th percentile of single trials, as two rows."""
        return np.asarray(np.percentile(self.energies, [5, 95], axis=0))


@dataclass(frozen=True, eq=False)
class Curves:
    """One figure shows the `exact` energies, and a sample for each estimator and dimension."""

    sequence: Sequence
    exact: Floats
    samples: dict[Estimator, dict[int, Sample]]


def run(count: int, seed: int) -> list[Curves]:
    constraints = network.compile(Grammar.fromstring(GRAMMAR)).artifact.constraints
    prefixes = [nodes for sequence in SEQUENCES for nodes in sequence.prefixes()]
    structures = [to_structure(constraints, nodes) for nodes in prefixes]
    tables: dict[Estimator, dict[int, Floats]] = defaultdict(dict)
    for dim in DIMS:
        subnetworks = Subnetworks(dim, count, seed)
        for method in (Estimator.PAPER, Estimator.SCALED):
            columns = [subnetworks.energy(nodes, method is Estimator.SCALED) for nodes in prefixes]
            tables[method][dim] = np.transpose(columns)
        seeds = track(range(seed * count, (seed + 1) * count), f"Trials at D = {dim}")
        trials = [_summed_trial(constraints, structures, dim, one) for one in seeds]
        tables[Estimator.SUMMED][dim] = np.array(trials)
    exact = np.array([structure_energy(constraints, structure) for structure in structures])
    return list(_by_figure(exact, tables))


def _by_figure(exact: Floats, tables: dict[Estimator, dict[int, Floats]]) -> Iterator[Curves]:
    first = 0
    for sequence in SEQUENCES:
        own = slice(first, first := first + len(sequence.nodes))
        samples = {m: {dim: Sample(t[:, own]) for dim, t in tables[m].items()} for m in Estimator}
        yield Curves(sequence, exact[own], samples)


def summary_csv(curves: Curves) -> bytes:
    header = ["method", "dim", "constituents", "last_added", "exact", "trials", "mean", "ci95"]
    rows = []
    for method, samples in curves.samples.items():
        for dim, sample in samples.items():
            trials = [len(sample.energies)] * len(curves.exact)
            columns = (trials, sample.mean, sample.confidence, sample.spread)
            values = zip(
                curves.sequence.nodes, curves.exact, *columns, *sample.middle_90, strict=True
            )
            rows += [(method, dim, n, node.parent, *v) for n, (node, *v) in enumerate(values, 1)]
    return to_csv([*header, "sd", "p5", "p95"], rows)


def trials_csv(curves: Curves) -> bytes:
    """Writes one row a trial, with a column for each number of constituents."""
    rows = (
        (method, dim, trial, *energies)
        for method, samples in curves.samples.items()
        for dim, sample in samples.items()
        for trial, energies in enumerate(sample.energies, 1)
    )
    sizes = range(1, len(curves.exact) + 1)
    return to_csv(["method", "dim", "trial", *(f"energy_{size}" for size in sizes)], rows)


def _summed_trial(
    constraints: Constraints, structures: list[Structure], dim: int, seed: int
) -> list[float]:
    """Scores each structure by one summed circulant, which sees only the structure's vector."""
    options = Options("hrr", dim=dim, depth=DEPTH, seed=seed, circulant="summed")
    flat = binding.create(constraints, options).flat()
    return [flat.weights().energy(flat.encode(structure)) for structure in structures]
