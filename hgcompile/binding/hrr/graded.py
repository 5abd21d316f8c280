"""Activations between 0 and 1, for a vector that is near the code of a structure."""

import math

import numpy as np

from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.hrr.pursuit import Pursuit
from hgcompile.binding.hrr.search import best_matches
from hgcompile.binding.seeded import Spectra
from hgcompile.harmony.structure import ROOT, Constituent

# Noise alone gives a match this many deviations high about once in a billion tries.
_SIGNIFICANT = 6
_MOST_ROUNDS = 12
_NOTHING = 1e-12


def grade(pursuit: Pursuit, spectrum: Spectra) -> tuple[dict[Constituent, float], float]:
    """Least-squares activations, and the length that they leave unexplained.

    Faint constituents beside or beneath the known ones join in while they explain more than they
    would of noise (orthogonal matching pursuit).
    """
    codebook = pursuit.codebook
    activations, rest = _least_squares(codebook, spectrum, sorted(pursuit.found))
    for _ in range(_MOST_ROUNDS):
        power = codebook.inner(rest, rest)
        if power < _NOTHING or 4 * len(activations) > codebook.dim:
            break
        chance = _SIGNIFICANT**2 * power / codebook.dim
        known = {position for position, _ in activations}
        places = {ROOT} | known | {2 * position + side for position in known for side in (0, 1)}
        matches = best_matches(codebook, rest, places, weakest=math.sqrt(power) / 4)
        # A vector that lies close to a known one matches weakly, and may still explain much.
        faint = [one for score, one in matches if score**2 > chance] or [matches[0][1]]
        wider, less = _least_squares(codebook, spectrum, sorted({*activations, *faint}))
        if power - codebook.inner(less, less) < min(chance, 0.9 * power):
            break
        activations, rest = wider, less
    return activations, math.sqrt(codebook.inner(rest, rest))


def _least_squares(
    codebook: Codebook, spectrum: Spectra, constituents: list[Constituent]
) -> tuple[dict[Constituent, float], Spectra]:
    root = np.sqrt(codebook.measure)
    rows = (codebook.each_bound(constituents) * root).view(float)
    levels = np.linalg.lstsq(rows @ rows.T, rows @ (spectrum * root).view(float))[0]
    rest = spectrum - (levels @ rows).view(complex) / root
    return dict(zip(constituents, levels.tolist(), strict=True)), rest
