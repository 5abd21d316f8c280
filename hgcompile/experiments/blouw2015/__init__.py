"""This reproduces the measurements of Blouw and Eliasmith (2015)."""

from hgcompile.experiments.blouw2015 import claims, figures, measurements
from hgcompile.experiments.results import Reproduction, to_png

TRIALS = 250


def reproduce(trials: int = TRIALS, seed: int = 0) -> Reproduction:
    """Measures Figures 3 and 4, with `trials` sets of random vectors at each dimension."""
    curves = measurements.run(trials, seed)
    files = {}
    for curve in curves:
        name = f"figure{curve.sequence.figure}"
        files[f"{name}.png"] = to_png(figures.draw(curve))
        files[f"{name}.csv"] = measurements.summary_csv(curve)
        files[f"{name}_trials.csv"] = measurements.trials_csv(curve)
    return Reproduction(
        "Blouw and Eliasmith (2015), Constraint-Based Parsing with Distributed Representations",
        claims.paper_claims(*curves),
        claims.our_checks(curves),
        claims.DEPARTURES,
        files,
    )
