"""Adds up bound vectors from their phases, where binding is an addition of bytes."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hgcompile.binding.hrr.roles import Roles
from hgcompile.binding.seeded import PHASORS, Phases, Spectra
from hgcompile.harmony.structure import Position
from hgcompile.support.arrays import Floats, Longs
from hgcompile.support.jit import can_compile, is_numba_loaded, kernel

_BYTES_A_CHUNK = 1 << 23
# NumPy adds fewer phasors than this in a few hundredths of a second, so Numba is not loaded.
_WORTH_A_KERNEL = 1 << 22


class Terms(NamedTuple):
    """Each term is `level` times a vector, bound to a position, and belongs to one of the sums."""

    sums: Longs
    positions: Sequence[Position]
    vectors: Sequence[Hashable]
    levels: Floats


def add_terms(
    totals: Spectra, terms: Terms, roles: Roles, phases_of: Callable[[list[Any]], Phases]
) -> None:
    """Adds the terms to their rows of `totals` in order, so a batch's size changes no digit."""
    is_large = len(terms.sums) * totals.shape[1] > _WORTH_A_KERNEL
    add = _add if (is_large or is_numba_loaded()) and can_compile() else _add_plainly
    step = _BYTES_A_CHUNK // totals.shape[1] + 1
    for run in (slice(first, first + step) for first in range(0, len(terms.sums), step)):
        positions, places = _distinct(terms.positions[run])
        vectors, numbers = _distinct(terms.vectors[run])
        rows = np.column_stack([terms.sums[run], places, numbers])
        tables = roles.positions(positions), phases_of(vectors)
        add(totals, rows, terms.levels[run], *tables, PHASORS)


def _distinct(keys: Sequence[Hashable]) -> tuple[list[Any], list[int]]:
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return list(numbers), list(map(numbers.__getitem__, keys))


@kernel
def _add(
    totals: Spectra, rows: Longs, levels: Floats, roles: Phases, vectors: Phases, phasors: Spectra
) -> None:
    """totals[s, k] += level phasors[(roles[p, k] + vectors[v, k]) mod 256], for each (s, p, v)"""
    for term in range(len(rows)):
        total, role, vector = totals[rows[term, 0]], roles[rows[term, 1]], vectors[rows[term, 2]]
        level = levels[term]
        for k in range(len(total)):
            phasor = phasors[np.uint8(role[k] + vector[k])]
            total[k] += complex(level * phasor.real, level * phasor.imag)


def _add_plainly(
    totals: Spectra, rows: Longs, levels: Floats, roles: Phases, vectors: Phases, phasors: Spectra
) -> None:
    for (total, role, vector), level in zip(rows.tolist(), levels.tolist(), strict=True):
        term = phasors.take(roles[role] + vectors[vector])
        totals[total] += term if level == 1 else level * term
