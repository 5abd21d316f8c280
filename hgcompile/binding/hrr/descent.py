"""A quick first try at reading many vectors, which finds most grammatical trees.

It goes down all the trees together, one level at a time, at the lowest frequencies.
Its results are guesses: clean-up keeps one only if it encodes back to the whole vector.
"""

from itertools import pairwise

import numpy as np

from hgcompile.binding.hrr.codebook import SINGLE_PHASORS, Codebook
from hgcompile.binding.seeded import Spectra
from hgcompile.grammar.model import NONE
from hgcompile.harmony.structure import ROOT, Constituent

# A true match is 1, so one below this shows that the descent has gone astray.
_WEAKEST_MATCH = 0.3


def descend(codebook: Codebook, spectra: Spectra, count: int) -> list[list[Constituent] | None]:
    """Guesses the grammatical tree in each row of `spectra`, from its first `count` terms."""
    constraints, band = codebook.constraints, range(count)
    # The squared length is near the number of nodes, and a crowded vector is not worth a try.
    nodes = np.abs(spectra) ** 2 @ codebook.measure
    room = np.where(nodes < len(band) / 2, 1.5 * nodes + 4, -1)
    residual = np.where(room[:, None] > 0, spectra[:, : len(band)], 0).astype(np.complex64)
    found: list[list[Constituent]] = [[] for _ in spectra]
    # A level has a row for each needed child: its vector, position, category and role's phases.
    owners = np.flatnonzero(room > 0)
    positions, needs = np.full(len(owners), ROOT, object), np.full(len(owners), constraints.start)
    roles, depth = np.zeros((len(owners), len(band)), np.uint8), 0
    while len(owners):
        parity, fillers = depth % len(codebook.uses), np.zeros(len(owners), int)
        order = needs.argsort(kind="stable")
        categories, firsts = np.unique(needs[order], return_index=True)
        for category, run in zip(categories.tolist(), pairwise([*firsts, None]), strict=True):
            rows, rivals = order[slice(*run)], constraints.all_fillers_of[category]
            if len(rivals) == 1:
                fillers[rows] = rivals[0]
            elif rivals:
                probes = (residual[owners[rows]] * SINGLE_PHASORS.take(-roles[rows])).view(
                    np.float32
                )
                scores = probes @ codebook.table(category, rivals, parity, band).T
                fillers[rows] = [rivals[best] for best in scores.argmax(1).tolist()]
                room[owners[rows[scores.max(1) < _WEAKEST_MATCH * len(band)]]] = -1
        phases = codebook.kept_phases([(parity, filler) for filler in fillers.tolist()])
        terms = phases[:, : len(band)] + roles
        for owner, position, filler, term in zip(
            owners.tolist(), positions, fillers.tolist(), terms, strict=True
        ):
            found[owner].append((position, filler))
            residual[owner] -= SINGLE_PHASORS.take(term)
        room -= np.bincount(owners, minlength=len(room))
        below = np.array([constraints.need_left[fillers], constraints.need_right[fillers]])
        sides, rows = np.nonzero((below != NONE) & (room[owners] >= 0))
        depth += 1
        owners, needs = owners[rows], below[sides, rows]
        positions = 2 * positions[rows] + sides.astype(object)
        roles = roles[rows] + codebook.role_phases(depth)[sides, : len(band)]
    return [tree if left >= 0 else None for tree, left in zip(found, room, strict=True)]
