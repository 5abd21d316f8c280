"""The detector circuit names violations, with one detector for each filler at each position.

    x = step(unbinding @ a)                   one detector for each filler at each position
    E = sum of step(wiring @ x + offset)      one unit for each way that a slot can mismatch

A slot is a category at a position. With at most one filler a position, its supply less its need is
-1, 0 or 1, so the squared mismatch is one step for a stray plus one for a missing constituent. A
penalised filler has a step of its own, and each step counts by its strength.
"""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
from scipy import sparse

from hgcompile.artifact.file import Artifact
from hgcompile.binding.hrr.holographic import Holographic
from hgcompile.binding.usable import usable_constituents
from hgcompile.errors import HgcompileError, LimitError, WeightsWarning
from hgcompile.export.spiking.pointers import holographic
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import NO_SLOT, down_to, unit_count
from hgcompile.harmony.structure import ROOT, position_count, show_position
from hgcompile.parsers.spiking.neurons import (
    NEURONS_A_SQUARE,
    NEURONS_A_STEP,
    THRESHOLD,
    NeuronLayer,
    add_steps,
    connect,
)
from hgcompile.support import limits
from hgcompile.support.arrays import Floats
from hgcompile.support.extras import require

# A row magnifies noise in the input by its length, which grows fast as the basis nears D vectors.
_LONGEST_DUAL = 4.0
_COMFORTABLE_FILL = 0.85
# From here up, a single stray would switch on the detector of some other constituent.
MAX_CROSSTALK = 0.5
_ROWS_A_CHUNK = 512


@dataclass(frozen=True, eq=False)
class Unbinding:
    """The `matrix` takes a vector to activations. Filler f at position p is row (p-1) fillers + f.

    `crosstalk` is the most that any one constituent adds to another's row: 0, but for rounding,
    if D allows the dual basis of them all.
    """

    matrix: Floats
    crosstalk: float


def to_unbinding(binding: Holographic) -> Unbinding:
    """Makes an unbinding that is exact for all constituents, or else for the usable ones."""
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
            if crosstalk < MAX_CROSSTALK:
                return Unbinding(matrix * scale, crosstalk)
    if binding.codebook.own and _exact_dim(binding, depth) <= binding.dim:
        raise HgcompileError("the given vectors lie too close for neurons to tell them apart")
    raise LimitError(
        f"D = {binding.dim:,} is too small for neurons to tell apart the {len(every):,} "
        f"constituents down to depth {depth}, of which grammatical trees use {len(usable):,}; "
        f"compile with {exact_remedy(binding)}, which separates them all exactly"
    )


def exact_remedy(binding: Holographic) -> str:
    """Names the options that make unbinding exact, at the greatest depth that the limit allows."""
    for depth in range(binding.options.depth, -1, -1):
        dim = _exact_dim(binding, depth)
        if unit_count(binding.constraints, depth) * dim <= limits.DETECTOR_INPUT_WEIGHTS:
            return f"dim={dim}" if depth == binding.options.depth else f"depth={depth}, dim={dim}"
    return "a smaller grammar"


def _exact_dim(binding: Holographic, depth: int) -> int:
    """Gives the power of two at which all constituents down to a depth can be unbound exactly."""
    numbers = math.ceil(unit_count(binding.constraints, depth) / _COMFORTABLE_FILL)
    return 1 << (binding.circulant.dim_leaving(numbers) - 1).bit_length()


def _dual_on(vectors: Floats, exact: list[int]) -> Floats | None:
    """Finds rows that each give 1 for their own vector, and 0 for any other of the `exact` ones."""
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


# At most this many of the band's frequencies are squared, since the neurons' own noise would hide
# the gain from more.
MAX_FREQUENCIES = 512
# Where unbinding is exact, this much room is still left for noise in the input.
_LEAST_MARGIN, _WIDEST_MARGIN = 0.2, 0.4
# A mismatch unit sums two detectors, each of which ripples with its spikes.
_MISMATCH_MARGIN = 0.35
_BETWEEN_LAYERS = 0.005
# The input counts as unexplained if a squared length of 0.7 is left, where a constituent has 1, for
# more seconds than the change from one tree to the next takes.
_UNEXPLAINED, _PATIENCE = 0.7, 0.05


@dataclass(frozen=True, eq=False)
class Mismatches:
    """The `wiring` takes the detectors' outputs to one unit for each violation in `names`."""

    wiring: Any
    offset: Floats
    names: list[str]
    strengths: Floats


def count_neurons(artifact: Artifact) -> int:
    """Counts the neurons that `to_nengo` would use for the energy, without making any."""
    if band := holographic(artifact).band:
        return 2 * min(len(band), MAX_FREQUENCIES) * NEURONS_A_SQUARE
    return neurons_at(artifact.constraints, artifact.options.depth)


def neurons_at(constraints: Constraints, depth: int) -> int:
    """Counts the neurons of the detector circuit for trees down to a depth."""
    categories = sum(len(set(rows.tolist()) - {NONE}) for rows in constraints.rows)
    # The root's need for the start category is the one that no filler makes.
    mismatches = (
        position_count(depth) * (categories + int(np.count_nonzero(constraints.penalty))) + 1
    )
    return NEURONS_A_STEP * (unit_count(constraints, depth) + mismatches)


def check_room(binding: Holographic, room: int) -> None:
    constraints, depth = binding.constraints, binding.options.depth
    neurons, weights = neurons_at(constraints, depth), unit_count(constraints, depth) * binding.dim
    if neurons > room:
        fitting = [lower for lower in range(depth) if neurons_at(constraints, lower) <= room]
        advice = f"the largest depth that fits is {fitting[-1]}" if fitting else "no depth fits"
        raise LimitError(
            f"the detectors are too large: trees down to depth {depth} take {neurons:,} neurons, "
            f"where max_neurons leaves {room:,}; {advice}"
        )
    if weights > limits.DETECTOR_INPUT_WEIGHTS:
        raise LimitError(
            f"the detectors are too large: their {neurons:,} neurons take {weights:,} input "
            f"weights, where the limit is {limits.DETECTOR_INPUT_WEIGHTS:,}; "
            "compile with a lower depth or dim"
        )


def to_mismatches(constraints: Constraints, depth: int) -> Mismatches:
    mismatch = down_to(constraints, depth)
    supplied, *needed = mismatch.units
    missing = np.setdiff1d(np.concatenate([*needed, np.flatnonzero(mismatch.target)]), NO_SLOT)
    strays = np.unique(supplied)
    names = [
        f"{fault} {constraints.show_category(category)} at {show_position(position)}"
        for fault, slots in (("stray", strays), ("missing", missing))
        for position, category in map(mismatch.slot, slots.tolist())
    ]
    penalised, fillers = np.flatnonzero(mismatch.penalty), constraints.filler_names
    for unit in penalised.tolist():
        place, filler = divmod(unit, len(fillers))
        names.append(f"penalised {fillers[filler]} at {show_position(ROOT + place)}")
    own = sparse.eye_array(len(supplied), format="csr")[penalised]
    wiring = sparse.vstack([mismatch.matrix[strays], -mismatch.matrix[missing], own], format="csr")
    offset = np.concatenate(
        [-mismatch.target[strays], mismatch.target[missing], np.zeros(len(penalised))]
    )
    by_slot = np.take(mismatch.strength, [*strays, *missing])
    strengths = np.append(by_slot, np.take(mismatch.penalty, penalised))
    return Mismatches(wiring, offset, names, strengths)


def add_detectors(
    source: Any, unbinding: Unbinding, mismatches: Mismatches, generator: np.random.Generator
) -> NeuronLayer:
    """Adds the detectors and the mismatch units to the open network, and gives the latter."""
    nengo = require("nengo")
    unbound = nengo.Node(size_in=len(unbinding.matrix), label="unbound")
    nengo.Connection(source, unbound, transform=unbinding.matrix, synapse=None)
    margin = min(max(_LEAST_MARGIN, unbinding.crosstalk), _WIDEST_MARGIN)
    detectors = add_steps(len(unbinding.matrix), margin, "detectors", generator)
    connect(unbound, detectors.ensemble.neurons, detectors.encoders)
    synapse = nengo.Alpha(_BETWEEN_LAYERS)
    balance = nengo.Node(size_in=len(mismatches.names), label="balance")
    nengo.Connection(nengo.Node(mismatches.offset, label="start"), balance, synapse=synapse)
    connect(detectors.ensemble.neurons, balance, mismatches.wiring @ detectors.decoders, synapse)
    layer = add_steps(len(mismatches.names), _MISMATCH_MARGIN, "mismatches", generator)
    connect(balance, layer.ensemble.neurons, layer.encoders)
    return layer


class Watch:
    """This node's function warns if the input holds something that no detector stands for."""

    def __init__(self, artifact: Artifact, unbinding: Unbinding, outputs: str) -> None:
        self._artifact, self._matrix, self._outputs = artifact, unbinding.matrix, outputs
        self._explained_at, self._looked_at, self._warned = 0.0, 0.0, False

    def __call__(self, time: float, vector: Floats) -> None:
        if 0 <= time - self._looked_at < _PATIENCE / 5:
            return
        if time < self._looked_at or self._unexplained(vector) < _UNEXPLAINED:
            self._explained_at, self._warned = time, False
        elif time - self._explained_at >= _PATIENCE and not self._warned:
            self._warned = True
            warnings.warn(
                f"from {self._explained_at:.2f} s on, do not rely on {self._outputs}: the input "
                f"is noisy, or deeper than the detectors' depth of {self._artifact.options.depth}",
                WeightsWarning,
                stacklevel=1,
            )
        self._looked_at = time

    def _unexplained(self, vector: Floats) -> float:
        codebook, fillers = (
            holographic(self._artifact).codebook,
            self._artifact.constraints.filler_count,
        )
        units = np.flatnonzero(self._matrix @ vector > THRESHOLD).tolist()
        found = [(ROOT + unit // fillers, unit % fillers) for unit in units]
        rest = np.fft.rfft(vector)[codebook.band.outside] - codebook.code(found)
        return codebook.inner(rest, rest)
