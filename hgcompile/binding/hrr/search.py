"""Matching against every filler, at positions where the grammar gives no hint."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hgcompile.binding.hrr.codebook import Codebook, Table
from hgcompile.binding.seeded import Spectra
from hgcompile.harmony.constraints import Filler
from hgcompile.harmony.structure import Constituent, Position

# With this many frequencies for each unit of squared length, a binding stands 4.5 deviations high.
_FREQUENCIES_A_NODE = 10
_FIRST_BAND = 64
_NUMBERS_A_TABLE = 1 << 20
# The full matches of one search are shared among its positions.
_FULL_MATCHES, _SHORTEST_LIST, _LONGEST_LIST = 128, 2, 24


def best_matches(
    codebook: Codebook, residual: Spectra, positions: Iterable[Position], weakest: float = 1.0
) -> list[tuple[float, Constituent]]:
    """The best filler at each position with its inner product, best first.

    The lowest frequencies make a shortlist, and only that is matched in full. They are enough to
    show a binding whose activation is `weakest`, and few when little is left to explain.
    """
    wanted = _FREQUENCIES_A_NODE * codebook.inner(residual, residual) / weakest**2
    ordered, matches = sorted(positions), []
    length = min(max(_FULL_MATCHES // (len(ordered) or 1), _SHORTEST_LIST), _LONGEST_LIST)
    for parity in codebook.parities:
        for some in codebook.chunks([p for p in ordered if codebook.parity_of(p) == parity]):
            probes = np.array([codebook.probe(residual, position) for position in some])
            shortlists = _shortlists(codebook, probes, parity, wanted, length)
            for position, probe, fillers in zip(some, probes, shortlists, strict=True):
                scores = codebook.fillers(fillers, parity).view(float) @ probe
                matches.append((float(scores.max()), (position, fillers[scores.argmax()])))
    return sorted(matches, reverse=True)


def _shortlists(
    codebook: Codebook, probes: Table, parity: int, frequencies: float, length: int
) -> Sequence[list[Filler]]:
    count = codebook.constraints.filler_count
    scores = np.zeros((count, len(probes)), np.float32)
    for band in _bands(frequencies, codebook.frequencies):
        step = max(1, _NUMBERS_A_TABLE // len(band))
        heads = probes[:, 2 * band.start : 2 * band.stop].T.copy()
        for first in range(0, count, step):
            run = range(first, min(first + step, count))
            scores[first : run.stop] += codebook.table(run, run, parity, band) @ heads
    best = np.argpartition(-scores, min(length, count) - 1, axis=0)[:length]
    if own := codebook.own.fillers:
        # The user's vectors need not be spread evenly over the frequencies.
        winners = (codebook.own_table(parity) @ probes.T).argmax(axis=0)
        best = np.vstack([best, np.array(own)[winners]])
    return list(best.T.tolist())


def _bands(wanted: float, total: int) -> Iterator[range]:
    """Runs of frequencies that double in length, so that all searches share their tables."""
    band = range(min(_FIRST_BAND, total))
    while band and (band.start == 0 or band.start < wanted):
        yield band
        band = range(band.stop, min(2 * band.stop, total))
