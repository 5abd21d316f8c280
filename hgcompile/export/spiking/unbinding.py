"""The linear map from an HRR vector to the activation of every constituent within a depth."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from hgcompile.binding.hrr import Holographic
from hgcompile.binding.hrr.band import dim_leaving
from hgcompile.binding.usable import usable_constituents
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.harmony.constraints import Floats
from hgcompile.harmony.structure import ROOT, position_count

# A row magnifies noise in the input by its length, which grows fast as the basis nears D vectors.
_LONGEST_DUAL = 4.0
_COMFORTABLE_FILL = 0.85
# From here up, a single stray would switch on the detector of some other constituent.
_MOST_CROSSTALK = 0.5
_ROWS_A_CHUNK = 512


@dataclass(frozen=True, eq=False)
class Unbinding:
    """`matrix` has shape (constituents, D). Filler f at position p is row (p - 1) fillers + f.

    `crosstalk` is the most that any one constituent adds to another's row: 0, but for rounding,
    if D allows the dual basis of them all.
    """

    matrix: Floats
    crosstalk: float


def to_unbinding(binding: Holographic) -> Unbinding:
    """Exact for all constituents if D allows, and otherwise for those of grammatical trees."""
    constraints, depth = binding.constraints, binding.options.depth
    fillers, count = constraints.filler_count, position_count(depth)
    every = [(ROOT + position, filler) for position in range(count) for filler in range(fillers)]
    usable = [
        (p - ROOT) * fillers + filler for p, filler in usable_constituents(constraints, depth)
    ]
    codebook = binding.codebook
    vectors = codebook.to_states(codebook.each_bound(every))
    # The parts outside the band are shorter than 1, and their duals longer.
    scale = math.sqrt(binding.dim / codebook.dim)
    vectors *= scale
    for exact in (list(range(len(every))), usable):
        matrix = (
            _dual_on(vectors, exact) if len(exact) <= _COMFORTABLE_FILL * codebook.dim else None
        )
        if matrix is not None:
            crosstalk = 0.0 if len(exact) == len(every) else _crosstalk(matrix, vectors)
            if crosstalk < _MOST_CROSSTALK:
                return Unbinding(matrix * scale, crosstalk)
    dim = exact_dim(binding, len(every))
    if binding.codebook.own and dim <= binding.dim:
        raise HgcompileError("the given vectors lie too close for neurons to tell them apart")
    raise LimitError(
        f"D = {binding.dim:,} is too small for neurons to tell apart the {len(every):,} "
        f"constituents down to depth {depth}, of which grammatical trees use {len(usable):,}; "
        f"compile with a lower depth or a larger dim ({dim:,} separates them all exactly)"
    )


def exact_dim(binding: Holographic, constituents: int) -> int:
    numbers = math.ceil(constituents / _COMFORTABLE_FILL)
    return 1 << ((dim_leaving(numbers) if binding.band else numbers) - 1).bit_length()


def _dual_on(vectors: Floats, exact: list[int]) -> Floats | None:
    """Rows that each give 1 for their own vector, and 0 for any other of the `exact` ones."""
    basis = vectors[exact]
    try:
        dual = scipy.linalg.cho_solve(scipy.linalg.cho_factor(basis @ basis.T), basis)
    except np.linalg.LinAlgError:
        return None
    matrix = np.empty_like(vectors)
    matrix[exact] = dual
    others = np.setdiff1d(np.arange(len(vectors)), exact)
    beyond = vectors[others] - vectors[others] @ basis.T @ dual
    gains = np.vecdot(beyond, beyond)
    if not (np.all(gains > _LONGEST_DUAL**-2) and np.all(np.vecdot(dual, dual) < _LONGEST_DUAL**2)):
        return None
    matrix[others] = beyond / gains[:, None]
    return matrix


def _crosstalk(matrix: Floats, vectors: Floats) -> float:
    worst = 0.0
    for first in range(0, len(matrix), _ROWS_A_CHUNK):
        responses = matrix[first : first + _ROWS_A_CHUNK] @ vectors.T
        worst = max(worst, np.abs(responses - np.eye(len(responses), len(vectors), first)).max())
    return float(worst)
