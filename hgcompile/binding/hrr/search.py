"""Matching against every filler, at positions where the grammar gives no hint."""

from collections.abc import Iterable, Sequence

import numpy as np

from hgcompile.binding.hrr.codebook import Codebook, parity_of
from hgcompile.binding.seeded import Spectra
from hgcompile.harmony.structure import Constituent, Position

# With this many frequencies for each unit of squared length, a binding stands 6 deviations high.
_FREQUENCIES_A_NODE = 18
_FEWEST_FREQUENCIES = 64
_FILLERS_A_TABLE = 2048
_SHORTLIST = 4


def best_matches(
    codebook: Codebook, residual: Spectra, positions: Iterable[Position], weakest: float = 1.0
) -> list[tuple[float, Constituent]]:
    """The best filler at each position with its inner product, best first.

    The lowest frequencies make a shortlist, and only that is matched in full. They are enough to
    show a binding whose activation is `weakest`, and few when little is left to explain.
    """
    wanted = _FREQUENCIES_A_NODE * codebook.inner(residual, residual) / weakest**2
    count = _FEWEST_FREQUENCIES
    while count < wanted:
        count *= 4 if count < 256 else 2
    count = min(count, codebook.frequencies)
    ordered, matches = sorted(positions), []
    for parity in (0, 1):
        for some in codebook.chunks([p for p in ordered if parity_of(p) == parity]):
            matches += _best_of_parity(codebook, residual, some, parity, count)
    return sorted(matches, reverse=True)


def _best_of_parity(
    codebook: Codebook, residual: Spectra, positions: Sequence[Position], parity: int, count: int
) -> list[tuple[float, Constituent]]:
    probes = np.array([codebook.probe(residual, position) for position in positions])
    every, heads = range(codebook.constraints.filler_count), probes[:, : 2 * count].copy()
    parts = [every[first : first + _FILLERS_A_TABLE] for first in every[::_FILLERS_A_TABLE]]
    scores = np.hstack([heads @ codebook.table(part, part, parity, count).T for part in parts])
    matches = []
    for position, probe, row in zip(positions, probes, scores, strict=True):
        shortlist = []
        for _ in range(min(_SHORTLIST, len(row))):
            shortlist.append(int(row.argmax()))
            row[shortlist[-1]] = -np.inf
        full = codebook.fillers(shortlist, parity).view(float) @ probe
        matches.append((float(full.max()), (position, shortlist[full.argmax()])))
    return matches
