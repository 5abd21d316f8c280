"""The circulant of Blouw and Eliasmith (2015): one term for each constraint, added up.

With * for conjugation, E = 1 - mean Re(b* a) - mean(w |a|^2) over all D frequencies, where

    w = sum over depths, sides and legal pairs (f, g) of 2 Re(f* g role[depth, side])
    b = 2 (sum of the start's fillers) - sum over positions p and fillers f of (1 + needs(f)) f p
"""

import math
from collections.abc import Sequence

import numpy as np

from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.seeded import Spectra
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Filler, Floats
from hgcompile.support.progress import track


def summed(codebook: Codebook, depth: int) -> tuple[Floats, Spectra]:
    """w and b. Both sums factor by category, so the work is linear in the fillers."""
    links, charges = _links_and_charges(codebook)
    start = codebook.constraints.fillers_of[codebook.constraints.start]
    gains = np.zeros(codebook.frequencies)
    bias = 2 * _total(codebook, start)[0] - charges[0]
    positions = np.ones(codebook.frequencies, complex)
    for level in range(1, depth + 1):
        roles = codebook.roles(level)
        # A real frequency is its own conjugate, and would count each pair twice.
        gains += codebook.measure * codebook.dim * (links[:, (level - 1) % 2] * roles).sum(0).real
        positions *= roles.sum(0)
        bias -= positions * charges[level % 2]
    return gains, bias


def spread(codebook: Codebook, gains: Floats, bias: Spectra, nodes: int) -> float:
    """The standard deviation, over seeds, of the energy of a structure with so many constituents.

    Each of D/2 frequencies gives one sample of the energy. There mean |a|^2 = n and
    mean |a|^4 = 2n^2 - n, so a sample's variance is n mean |b|^2 / 2 + (2n^2 - n) mean w^2.
    """
    linear = nodes * codebook.inner(bias, bias) / 2
    quadratic = (2 * nodes**2 - nodes) * float(codebook.measure @ gains**2)
    return math.sqrt((linear + quadratic) * 2 / codebook.dim)


def _links_and_charges(codebook: Codebook) -> tuple[Spectra, Spectra]:
    """The sum of f* g by side and f's parity, and the sum of (1 + needs(f)) f by parity."""
    constraints = codebook.constraints
    needing: list[tuple[list[Filler], ...]] = [([], []) for _ in constraints.symbols]
    for filler, (_, *needs) in enumerate(constraints.columns):
        for side, need in enumerate(needs):
            if need != NONE:
                needing[need][side].append(filler)
    links = np.zeros((2, 2, codebook.frequencies), complex)
    charges = np.zeros((2, codebook.frequencies), complex)
    for category in track(range(len(needing)), "Summing the circulant"):
        children = _total(codebook, constraints.fillers_of[category])
        charges += children
        for side, fillers in enumerate(needing[category]):
            if fillers:
                parents = _total(codebook, fillers)
                charges += parents
                links[side] += parents.conj() * children[::-1]
    return links, charges


def _total(codebook: Codebook, fillers: Sequence[Filler]) -> Spectra:
    """Shape (parities, frequencies)."""
    total = np.zeros((2, codebook.frequencies), complex)
    for chunk in codebook.chunks(fillers):
        for parity in (0, 1):
            total[parity] += codebook.fillers(chunk, parity).sum(0)
    return total
