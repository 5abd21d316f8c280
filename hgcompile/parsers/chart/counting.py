"""Counts a sentence's trees exactly.

A sum in floating point is exact for a small count, and gives the size of a large one. A large count
is then found modulo enough machine-sized numbers, and put together by the Chinese remainder
theorem.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hgcompile.errors import LimitError
from hgcompile.parsers.chart.filling import Chart
from hgcompile.parsers.chart.sums import STEP_BITS, WIDE, WideWeights, to_log, total
from hgcompile.parsers.chart.tables import Tables
from hgcompile.support import limits
from hgcompile.support.arrays import Integers, Records
from hgcompile.support.jit import light_kernel

_EXACT_IN_A_FLOAT = 2**53
_MODULUS_BITS = 31
MAX_RESIDUES = 50_000_000
MAX_MODULI_A_PASS = 128


class TreeCounter:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        ones = np.zeros(len(tables.links), WIDE)
        ones["mantissa"] = 1
        empties = np.array([_to_wide(count) for count in tables.empties.counts], WIDE)
        self._weights = WideWeights(ones, empties, np.empty(0), np.empty(0, np.int32))

    def count(self, chart: Chart) -> int | float:
        mantissa, exponent = total(self._tables, chart, self._weights)
        if mantissa == math.inf:
            return math.inf
        if exponent == 0 and mantissa < _EXACT_IN_A_FLOAT:
            return int(mantissa)
        log = to_log(mantissa, exponent)
        if log > limits.COUNT_DIGITS * math.log(10):
            raise LimitError(
                f"this sentence's number of trees is past the limit of {limits.COUNT_DIGITS:,} "
                "digits"
            )
        moduli = _coprime_moduli(bits=math.ceil(log / math.log(2)) + 1)
        fitting = MAX_RESIDUES // (len(chart.items) + len(chart.goals))
        at_once = min(max(1, fitting), MAX_MODULI_A_PASS)
        residues = []
        for first in range(0, len(moduli), at_once):
            residues += self._residues(chart, moduli[first : first + at_once])
        return _from_residues(residues, moduli)

    def _residues(self, chart: Chart, moduli: list[int]) -> list[int]:
        tables = self._tables
        counts = np.empty((len(chart.items), len(moduli)), np.uint32)
        sums = np.empty((len(chart.goals), len(moduli)), np.int64)
        # The total is finite, so an item with infinitely many trees (None) has no part in it.
        for item, count in enumerate(tables.empties.counts):
            counts[item] = [(count or 0) % modulus for modulus in moduli]
        for end in range(len(chart.points) - 1):
            _count_column(
                tables.categories, np.array(moduli), chart.points, chart.goals, chart.waits,
                chart.items, counts, sums, end,
            )  # fmt: skip
        return list(map(int, counts[chart.root]))


def _to_wide(count: int | None) -> tuple[float, int]:
    if count is None:
        return math.inf, 0
    exponent = (count.bit_length() + STEP_BITS // 2) // STEP_BITS
    return count / (1 << STEP_BITS * exponent), exponent


def _coprime_moduli(bits: int) -> list[int]:
    moduli, product, candidate = [], 1, 2**_MODULUS_BITS - 1
    while product.bit_length() <= bits:
        if math.gcd(candidate, product) == 1:
            moduli.append(candidate)
            product *= candidate
        candidate -= 2
    return moduli


def _from_residues(residues: Sequence[int], moduli: Sequence[int]) -> int:
    number, product = 0, 1
    for residue, modulus in zip(residues, moduli, strict=True):
        number += product * ((residue - number) * pow(product, -1, modulus) % modulus)
        product *= modulus
    return number


@light_kernel
def _count_column(
    categories: Records,
    moduli: NDArray[np.int64],
    points: Records,
    goals: Records,
    waits: Records,
    items: Integers,
    counts: NDArray[np.uint32],
    sums: NDArray[np.int64],
    end: int,
) -> None:
    """count(item) = 1 for a word, else the sum over its edges of sibling * child."""
    column = range(points[end].first_item, points[end + 1].first_item)
    for item in column:
        for lane in range(len(moduli)):
            sums[items[item], lane] = categories[goals[items[item]].category].is_word
    for item in column:
        goal, child = items[item], counts[item]
        for lane in range(len(moduli)):
            child[lane] = sums[goal, lane] % moduli[lane]
        for wait in waits[goals[goal].first_wait : goals[goal + 1].first_wait]:
            parent, sibling = sums[wait.parent], counts[wait.sibling]
            for lane in range(len(moduli)):
                # Subtracting keeps the sum below 2^62, and is far cheaper than dividing.
                value = parent[lane] + np.int64(sibling[lane]) * np.int64(child[lane])
                multiple = moduli[lane] << _MODULUS_BITS
                parent[lane] = value - multiple if value >= multiple else value
