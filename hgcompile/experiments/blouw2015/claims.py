"""Each claim of the 2015 paper is held against a measurement."""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np

from hgcompile.experiments.blouw2015.measurements import DIMS, Curves, Estimator
from hgcompile.experiments.results import Claim
from hgcompile.support.arrays import Floats

DEPARTURES = [
    "The paper's method is told the bindings: each subnetwork's input is built from their known "
    "labels, and is not taken out of the structure's vector. The summed circulant sees only that "
    "vector.",
    "A has two rules, and no one penalty for it gives both trees 0. Here each A goes to the "
    "subnetwork of its own rule. In Figure 3 the first A stays A -> a as strays are added.",
    "The paper thresholds dot products 'typically' to 0 or 1. A parent of two children needs 2, "
    "and u down to -4, so each is rounded to the nearest whole number. Capping them at those "
    "values would bias the means upward.",
    "The authors' program scales the state and the clean-up's output to unit length, and charges "
    "a parent 2 for each child. The text has neither, so the two are drawn apart.",
    "The paper does not list the order in which constituents are added. This is their program's.",
    "The summed circulant uses hgcompile's vectors: a filler is a rule, a position is a "
    "convolution of roles, and an only child goes left, so lm*a and ll*C share a position.",
    "The paper's remark about trees of 100 bindings, and parsing by descent, are not tested here.",
]

_SECOND_MINIMUM = 4
# Energies are whole numbers, so a smaller error cannot be taken for a violation.
_HALF_A_VIOLATION = 0.5
_NEARLY_ALWAYS = 0.95
# This is a sixth of what one violation costs once it is scaled.
_NEAR_STORED = 0.1
_STANDARD_ERRORS = 4


def paper_claims(third: Curves, fourth: Curves) -> list[Claim]:
    both = [third, fourth]
    second_minima = [_second_minimum(fourth.samples[Estimator.PAPER][dim].mean) for dim in DIMS]
    return [
        *map(_least_at_the_tree, both),
        Claim(
            f"Figure 4 has a second minimum near the small tree, at {_SECOND_MINIMUM} constituents",
            _by_dim(lambda dim: f"at {second_minima[DIMS.index(dim)] or 'none'}"),
            all(size == _SECOND_MINIMUM for size in second_minima),
        ),
        _spread_falls(both),
        _neighbours_are_higher(both),
        _noise_is_minimal(both),
        _summed_noise(both),
    ]


def our_checks(both: list[Curves]) -> list[Claim]:
    return [_scaled_shape(*both), *map(_stored_results, both)]


def _by_dim(show: Callable[[int], str]) -> str:
    return "; ".join(f"D = {dim}: {show(dim)}" for dim in DIMS)


def _errors(both: Iterable[Curves], method: Estimator, dim: int) -> Floats:
    """Gives each trial's error, with one column for each structure of both figures."""
    return np.hstack([curves.samples[method][dim].energies - curves.exact for curves in both])


def _mean_spread(both: list[Curves], method: Estimator, dim: int) -> float:
    return float(np.hstack([curves.samples[method][dim].spread for curves in both]).mean())


def _least_at_the_tree(curves: Curves) -> Claim:
    means = {dim: sample.mean for dim, sample in curves.samples[Estimator.PAPER].items()}
    size = curves.sequence.tree_size
    return Claim(
        f"Figure {curves.sequence.figure}: the mean energy is least at {size} constituents",
        _by_dim(lambda dim: f"{means[dim].min():.2f} at {means[dim].argmin() + 1}"),
        all(mean.argmin() + 1 == size for mean in means.values()),
    )


def _second_minimum(means: Floats) -> int | None:
    """Finds the number of constituents at the lowest local minimum other than the least one."""
    inner = range(1, len(means) - 1)
    dips = [at for at in inner if means.min() < means[at] < min(means[at - 1], means[at + 1])]
    return min(dips, key=lambda at: means[at]) + 1 if dips else None


def _spread_falls(both: list[Curves]) -> Claim:
    spreads = {dim: _mean_spread(both, Estimator.PAPER, dim) for dim in DIMS}
    return Claim(
        "Lower dimensions do worse",
        "the spread of single trials is, for " + _by_dim(lambda dim: f"{spreads[dim]:.2f}"),
        all(low > high for low, high in pairwise(spreads.values())),
    )


def _neighbours_are_higher(both: list[Curves]) -> Claim:
    def share(dim: int) -> float:
        rises = []
        for curves in both:
            energies, tree = (
                curves.samples[Estimator.PAPER][dim].energies,
                curves.sequence.tree_size,
            )
            sizes = [size for size in (tree - 1, tree + 1) if size <= len(curves.exact)]
            rises += [energies[:, size - 1] > energies[:, tree - 1] for size in sizes]
        return float(np.mean(rises))

    return Claim(
        "One constituent less, or one more, typically raises a tree's energy",
        "share of single trials, for " + _by_dim(lambda dim: f"{share(dim):.1%}"),
        all(share(dim) > 0.5 for dim in DIMS),
    )


def _noise_is_minimal(both: list[Curves]) -> Claim:
    dim = DIMS[-1]
    share = float(np.mean(np.abs(_errors(both, Estimator.PAPER, dim)) < _HALF_A_VIOLATION))
    scaled = [curves.samples[Estimator.SCALED][dim] for curves in both]
    # Scaled energies have no whole values to round to. The small tree less one word sets the unit.
    violation = scaled[0].mean[both[0].sequence.tree_size - 2]
    deviations = np.hstack([sample.energies - sample.mean for sample in scaled]) / violation
    scaled_share = float(np.mean(np.abs(deviations) < _HALF_A_VIOLATION))
    return Claim(
        f"At D = {dim} noise is minimal (our reading: {_NEARLY_ALWAYS:.0%} of single trials are "
        "off by less than half a violation)",
        f"{share:.1%} are, and {scaled_share:.1%} when scaled as in their program",
        max(share, scaled_share) >= _NEARLY_ALWAYS,
    )


def _summed_noise(both: list[Curves]) -> Claim:
    dim = DIMS[-1]
    errors = _errors(both, Estimator.SUMMED, dim)
    bias = np.abs(errors.mean(0) / errors.std(0, ddof=1)).max() * np.sqrt(len(errors))
    summed, factored = (_mean_spread(both, m, dim) for m in (Estimator.SUMMED, Estimator.PAPER))
    return Claim(
        "One summed circulant has noise of mean zero, and subnetworks have less of it",
        f"at D = {dim} its means are within {bias:.1f} standard errors of exact, and its spread "
        f"is {summed:.2f} against {factored:.2f}",
        bool(bias < _STANDARD_ERRORS and factored < summed),
    )


def _scaled_shape(third: Curves, fourth: Curves) -> Claim:
    def minima(dim: int) -> list[int | None]:
        small, large = (curves.samples[Estimator.SCALED][dim].mean for curves in (third, fourth))
        return [int(small.argmin()) + 1, int(large.argmin()) + 1, _second_minimum(large)]

    wanted = [third.sequence.tree_size, fourth.sequence.tree_size, _SECOND_MINIMUM]
    return Claim(
        "Scaled as in their program, the three minima stay where they are",
        _by_dim(lambda dim: "at {}, {} and {}".format(*minima(dim))),
        all(minima(dim) == wanted for dim in DIMS),
    )


def _stored_results(curves: Curves) -> Claim:
    means, stored = curves.samples[Estimator.SCALED][DIMS[-1]].mean, curves.sequence.stored
    gaps = np.abs(means - stored)
    return Claim(
        f"Figure {curves.sequence.figure}: scaled as in their program, our means are within "
        f"{_NEAR_STORED} of the authors' stored ones",
        f"the largest gap is {gaps.max():.2f}, at {gaps.argmax() + 1} constituents; "
        f"the correlation is {np.corrcoef(means, stored)[0, 1]:.3f}",
        bool(gaps.max() <= _NEAR_STORED),
    )
