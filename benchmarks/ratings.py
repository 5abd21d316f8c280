"""This measures how nearly `fit` finds the strengths that synthetic ratings were made from."""

import time
from collections.abc import Iterator

import hgcompile
from benchmarks.measuring import Row
from tests.oracles.ratings import COUNT, GRAMMAR, NOISE, STRENGTHS, synthetic_ratings

SEEDS, TOLERANCE = 10, 0.25


def rows() -> Iterator[Row]:
    for balanced, design in [(True, "a balanced design"), (False, "random damage")]:
        sets = [synthetic_ratings(seed, balanced) for seed in range(SEEDS)]
        began = time.process_time()
        fits = [hgcompile.fit(GRAMMAR, ratings).strengths for ratings in sets]
        each = (time.process_time() - began) / SEEDS
        misses = [max(abs(fit[name] - true) for name, true in STRENGTHS.items()) for fit in fits]
        within = sum(miss <= TOLERANCE for miss in misses)
        yield Row(
            f"{len(STRENGTHS)} strengths from {COUNT} synthetic ratings, noise {NOISE}, {design}",
            f"all within {TOLERANCE} on {within} of {SEEDS} seeds; the worst is off by "
            f"{max(misses):.2f}; {each:.1f} s a fit",
            target=f"{SEEDS} of {SEEDS}" if balanced else "",
            met=within == SEEDS if balanced else None,
        )
