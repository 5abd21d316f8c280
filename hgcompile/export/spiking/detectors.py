"""The circuit that names violations, with one detector for each filler at each position.

    x = step(unbinding @ a)                   one detector for each filler at each position
    E = sum of step(wiring @ x + offset)      one unit for each way that a slot can mismatch

A slot is a category at a position. With at most one filler a position, its supply less its need is
-1, 0 or 1, so the squared mismatch is one step for a stray plus one for a missing constituent.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from hgcompile.artifact import Artifact
from hgcompile.binding.hrr.holographic import Holographic
from hgcompile.errors import LimitError, WeightsWarning
from hgcompile.export.spiking.neurons import (
    NEURONS_A_SQUARE,
    NEURONS_A_STEP,
    THRESHOLD,
    Layer,
    add_steps,
    connect,
)
from hgcompile.export.spiking.pointers import holographic
from hgcompile.export.spiking.unbinding import Unbinding
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints, Floats
from hgcompile.harmony.structure import ROOT, position_count, show_position
from hgcompile.harmony.weights import unit_count
from hgcompile.support.extras import require

MAX_INPUT_WEIGHTS = 50_000_000
# Of the band. More would make the energy little sharper than the neurons are.
MAX_FREQUENCIES = 512
# Where unbinding is exact, this much room is still left for noise in the input.
_LEAST_MARGIN, _WIDEST_MARGIN = 0.2, 0.4
# A mismatch unit sums two detectors, each of which ripples with its spikes.
_MISMATCH_MARGIN = 0.35
_BETWEEN_LAYERS = 0.005
# A constituent has a squared length of 1. An input that passes from one tree to the next does not
# stay unexplained for so many seconds.
_UNEXPLAINED, _PATIENCE = 0.7, 0.05


@dataclass(frozen=True, eq=False)
class Mismatches:
    """`wiring` has shape (mismatches, constituents), in the order of the local tensor product."""

    wiring: Any
    offset: Floats
    names: list[str]


def count_neurons(artifact: Artifact) -> int:
    """How many neurons `to_nengo` would use for the energy, found without making any."""
    if band := holographic(artifact).band:
        return 2 * min(len(band), MAX_FREQUENCIES) * NEURONS_A_SQUARE
    return neurons_at(artifact.constraints, artifact.options.depth)


def neurons_at(constraints: Constraints, depth: int) -> int:
    categories = sum(len(set(rows.tolist()) - {NONE}) for rows in constraints.rows)
    # The root's need for the start category is the one that no filler makes.
    mismatches = position_count(depth) * categories + 1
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
    if weights > MAX_INPUT_WEIGHTS:
        raise LimitError(
            f"the detectors are too large: their {neurons:,} neurons take {weights:,} input "
            f"weights, where the limit is {MAX_INPUT_WEIGHTS:,}; compile with a lower depth or dim"
        )


def to_mismatches(constraints: Constraints, depth: int) -> Mismatches:
    supplies, need_left, need_right = constraints.matrices
    count, categories = position_count(depth), len(constraints.symbols)

    def at_slots(matrix: Any, step: int, shift: int) -> Any:
        """Put each position p's block at position step p + shift, both counted from 0."""
        positions = np.arange(count)
        moves = (np.ones(count), (step * positions + shift, positions))
        return sparse.kron(sparse.csr_array(moves, (2 * count + 1, count)), matrix, format="csr")

    supply, need = at_slots(supplies, 1, 0), at_slots(need_left, 2, 1) + at_slots(need_right, 2, 2)
    start = np.zeros(supply.shape[0])
    start[constraints.start] = 1
    strays, missing = np.flatnonzero(supply.sum(1)), np.flatnonzero(need.sum(1) + start)
    balance = supply - need
    wiring = sparse.vstack([balance[strays], -balance[missing]], format="csr")
    wiring.eliminate_zeros()
    names = [
        f"{fault} {constraints.show_category(category)} at {show_position(position + 1)}"
        for fault, slots in (("stray", strays), ("missing", missing))
        for position, category in (divmod(slot, categories) for slot in slots.tolist())
    ]
    return Mismatches(wiring, np.concatenate([-start[strays], start[missing]]), names)


def add_detectors(
    source: Any, unbinding: Unbinding, mismatches: Mismatches, generator: np.random.Generator
) -> Layer:
    """Both layers, in the open nengo.Network; the second is returned."""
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
    """Warns while the input holds what no detector stands for. It feeds nothing."""

    def __init__(self, binding: Holographic, unbinding: Unbinding, outputs: str) -> None:
        self._binding, self._matrix, self._outputs = binding, unbinding.matrix, outputs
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
                f"is noisy, or deeper than the detectors' depth of {self._binding.options.depth}",
                WeightsWarning,
                stacklevel=1,
            )
        self._looked_at = time

    def _unexplained(self, vector: Floats) -> float:
        codebook, fillers = self._binding.codebook, self._binding.constraints.filler_count
        units = np.flatnonzero(self._matrix @ vector > THRESHOLD).tolist()
        found = [(ROOT + unit // fillers, unit % fillers) for unit in units]
        rest = np.fft.rfft(vector)[codebook.band.outside] - codebook.code(found)
        return codebook.inner(rest, rest)
