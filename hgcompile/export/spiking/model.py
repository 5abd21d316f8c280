"""The circuit as a nengo.Network."""

import math
import sys
from numbers import Integral, Real
from typing import Any

import numpy as np

from hgcompile.artifact import Artifact
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.export.extras import require
from hgcompile.export.spiking.circuit import (
    Mismatches,
    count_neurons,
    holographic,
    neurons_at,
    to_mismatches,
)
from hgcompile.export.spiking.pointers import semantic_pointers
from hgcompile.export.spiking.steps import StepLayer, add_steps
from hgcompile.export.spiking.unbinding import Unbinding, exact_dim, to_unbinding
from hgcompile.harmony.weights import unit_count

MOST_NEURONS = 200_000
MOST_INPUT_WEIGHTS = 50_000_000

# Where unbinding is exact, this much room is still left for noise in the input.
_LEAST_MARGIN = 0.2
_MOST_MARGIN = 0.4
# A mismatch unit sums two detectors, each of which ripples with its spikes.
_MISMATCH_MARGIN = 0.35
_BETWEEN_LAYERS = 0.005


def to_nengo(
    artifact: Artifact,
    *,
    seed: int | None = None,
    synapse: float = 0.01,
    max_neurons: int = MOST_NEURONS,
    quiet: bool = False,
) -> Any:
    """A nengo.Network whose `.energy` follows the energy of the HRR vector at its `.input`.

    `seed` draws the neurons, and is by default the artifact's. `synapse` is the time constant, in
    seconds, that smooths the energy. Unless `quiet`, the neuron count is first written to stderr.
    """
    nengo, binding = require("nengo"), holographic(artifact)
    seed = artifact.options.seed % 2**32 if seed is None else seed
    _check_options(seed, synapse, max_neurons)
    _check_size(artifact, binding.dim, max_neurons)
    tell = (lambda _: None) if quiet else _tell
    label = f"{count_neurons(artifact):,} LIF neurons for trees to depth {binding.options.depth}"
    tell(label)
    unbinding = to_unbinding(binding)
    if unbinding.crosstalk:
        tell(
            f"at D = {binding.dim:,} a stray constituent leaks up to {unbinding.crosstalk:.2f} "
            f"into others; dim={exact_dim(len(unbinding.matrix))} would leak nothing"
        )
    with nengo.Network(label=label, seed=int(seed)) as model:
        generator = np.random.default_rng(model.seed)
        detectors = _add_detectors(model, unbinding, generator)
        mismatches = to_mismatches(artifact.constraints, artifact.options.depth)
        _add_energy(model, _add_mismatches(mismatches, detectors, generator), float(synapse))
    model.unbinding, model.crosstalk = unbinding.matrix, unbinding.crosstalk
    model.violation_names = mismatches.names
    model.vectors, model.meanings = semantic_pointers(artifact)
    return model


def _tell(message: str) -> None:
    print(f"hgcompile: {message}", file=sys.stderr)


def _add_detectors(model: Any, unbinding: Unbinding, generator: np.random.Generator) -> StepLayer:
    nengo, (constituents, dim) = require("nengo"), unbinding.matrix.shape
    model.input = nengo.Node(size_in=dim, label="input")
    unbound = nengo.Node(size_in=constituents, label="unbound")
    nengo.Connection(model.input, unbound, transform=unbinding.matrix, synapse=None)
    margin = min(max(_LEAST_MARGIN, unbinding.crosstalk), _MOST_MARGIN)
    layer = add_steps(constituents, margin, "detectors", generator)
    _connect(unbound, layer.ensemble.neurons, layer.encoders)
    return layer


def _add_mismatches(
    mismatches: Mismatches, detectors: StepLayer, generator: np.random.Generator
) -> StepLayer:
    nengo = require("nengo")
    synapse = nengo.Alpha(_BETWEEN_LAYERS)
    balance = nengo.Node(size_in=len(mismatches.names), label="balance")
    nengo.Connection(nengo.Node(mismatches.offset, label="start"), balance, synapse=synapse)
    _connect(detectors.ensemble.neurons, balance, mismatches.wiring @ detectors.decoders, synapse)
    layer = add_steps(len(mismatches.names), _MISMATCH_MARGIN, "mismatches", generator)
    _connect(balance, layer.ensemble.neurons, layer.encoders)
    return layer


def _add_energy(model: Any, mismatches: StepLayer, synapse: float) -> None:
    nengo, count = require("nengo"), mismatches.decoders.shape[0]
    model.violations = nengo.Node(size_in=count, label="violations")
    model.energy = nengo.Node(size_in=1, label="energy")
    # For the same delay, an alpha synapse leaves far less ripple than an exponential one.
    smoothing = nengo.Alpha(synapse)
    _connect(mismatches.ensemble.neurons, model.violations, mismatches.decoders, smoothing)
    nengo.Connection(model.violations, model.energy, transform=np.ones((1, count)), synapse=None)


def _connect(source: Any, target: Any, matrix: Any, synapse: Any = None) -> None:
    nengo, entries = require("nengo"), matrix.tocoo()
    # Nengo does not take SciPy's sparse arrays as they are.
    transform = nengo.Sparse(matrix.shape, np.transpose(entries.coords), entries.data)
    nengo.Connection(source, target, transform=transform, synapse=synapse)


def _check_options(seed: object, synapse: object, max_neurons: object) -> None:
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
        raise HgcompileError(f"seed is a whole number from 0 up and below 2^32, not {seed!r}")
    if not (isinstance(synapse, Real) and 0 < float(synapse) < math.inf):
        raise HgcompileError(f"synapse is a time above 0, in seconds, not {synapse!r}")
    if not isinstance(max_neurons, Integral):
        raise HgcompileError(f"max_neurons is a whole number, not {max_neurons!r}")


def _check_size(artifact: Artifact, dim: int, max_neurons: int) -> None:
    constraints, depth = artifact.constraints, artifact.options.depth
    neurons, weights = count_neurons(artifact), unit_count(constraints, depth) * dim
    if neurons > max_neurons:
        fitting = [lower for lower in range(depth) if neurons_at(constraints, lower) <= max_neurons]
        advice = f"the largest depth that fits is {fitting[-1]}" if fitting else "no depth fits"
        raise LimitError(
            f"this network is too large: trees down to depth {depth} take {neurons:,} neurons, "
            f"where max_neurons is {max_neurons:,}; {advice}"
        )
    if weights > MOST_INPUT_WEIGHTS:
        raise LimitError(
            f"this network is too large: its {neurons:,} neurons take {weights:,} input weights, "
            f"where the limit is {MOST_INPUT_WEIGHTS:,}; compile with a lower depth or dim"
        )
