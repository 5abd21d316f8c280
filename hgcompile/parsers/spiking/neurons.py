"""In a layer of LIF neurons, each unit is a few neurons that compute a function of one number.

No neuron fires near 0, so a unit that is off adds no noise, however many there are. All of a
layer's units are one ensemble, which Nengo builds and runs far faster than one for each.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from hgcompile.support.arrays import Floats
from hgcompile.support.extras import require

NEURONS_A_STEP, NEURONS_A_SQUARE = 8, 16
THRESHOLD = 0.5
# This is Nengo's usual range of top rates, in Hz.
_RATES = (200.0, 400.0)
_STEP_NOISE, _SQUARE_NOISE = 0.02, 0.001
_STEP_SAMPLES, _SQUARE_SAMPLES = 21, 150
# A term of the band has a standard deviation of sqrt(n / 2) for n violations, so this covers 100.
_SQUARE_RANGE = 20.0


@dataclass(frozen=True, eq=False)
class NeuronLayer:
    """A layer's `encoders` have shape (neurons, units), and its `decoders` (units, neurons)."""

    ensemble: Any
    encoders: Any
    decoders: Any


def add_steps(units: int, margin: float, label: str, generator: np.random.Generator) -> NeuronLayer:
    """Adds units that give 0 below one half and 1 above, for inputs within `margin` of 0 or 1."""
    highest = THRESHOLD + (THRESHOLD - margin) / 2
    intercepts = _spaced(margin, highest, (units, NEURONS_A_STEP), generator)
    ensemble = _ensemble(intercepts, 1 + margin, label, generator)
    rates = _rates(ensemble, np.linspace(1 - margin, 1 + margin, _STEP_SAMPLES), NEURONS_A_STEP)
    decoders = _least_squares(rates, np.ones(_STEP_SAMPLES), _STEP_NOISE)
    # Most inputs are exactly 1, and an error there would grow with the number of violations.
    decoders /= np.vecdot(decoders, rates[_STEP_SAMPLES // 2])[:, None]
    return _layer(ensemble, np.ones(NEURONS_A_STEP), decoders)


def add_squares(units: int, label: str, generator: np.random.Generator) -> NeuronLayer:
    """Adds units that square their input. Half of a unit's neurons answer to each sign."""
    half = NEURONS_A_SQUARE // 2
    # Both the neurons and the samples lie closest near 0, where verdicts are decided.
    intercepts = _SQUARE_RANGE * _spaced(0.13, 0.9, (2 * units, half), generator) ** 3
    inputs = _SQUARE_RANGE * np.linspace(0, 1, _SQUARE_SAMPLES) ** 3
    # Each neuron has a radius of its own, or those near 0 would fire too seldom to be read.
    radii = 2 + 2 * intercepts
    ensemble = _ensemble(intercepts / radii, 1, label, generator)
    care = 1 / (0.3 + inputs)
    rates = _rates(ensemble, inputs[:, None] / radii.ravel(), half) * care[:, None, None]
    decoders = _least_squares(rates, inputs**2 * care, _SQUARE_NOISE)
    layer = _layer(ensemble, np.repeat([1.0, -1.0], half), decoders)
    return replace(layer, encoders=layer.encoders / radii.reshape(-1, 1))


def connect(source: Any, target: Any, matrix: Any, synapse: Any = None) -> None:
    nengo, entries = require("nengo"), matrix.tocoo()
    # Nengo does not take SciPy's sparse arrays as they are.
    transform = nengo.Sparse(matrix.shape, np.transpose(entries.coords), entries.data)
    nengo.Connection(source, target, transform=transform, synapse=synapse)


def _ensemble(intercepts: Floats, radius: float, label: str, generator: np.random.Generator) -> Any:
    """Adds an ensemble with these intercepts to the open nengo.Network."""
    nengo = require("nengo")
    return nengo.Ensemble(
        intercepts.size,
        dimensions=1,
        radius=radius,
        intercepts=intercepts.ravel() / radius,
        # Units with equal rates would spike in step, and their ripples would add up.
        max_rates=_spaced(*_RATES, intercepts.shape, generator).ravel(),
        neuron_type=nengo.LIF(),
        label=label,
    )


def _rates(ensemble: Any, inputs: Floats, group: int) -> Floats:
    """Gives the neurons' rates, in shape (inputs, groups, neurons of a group)."""
    neurons = ensemble.neuron_type
    tuning = neurons.gain_bias(ensemble.max_rates, ensemble.intercepts)
    return np.reshape(neurons.rates(inputs / ensemble.radius, *tuning), (len(inputs), -1, group))


def _least_squares(rates: Floats, targets: Floats, noise: float) -> Floats:
    """Fits each group's decoders, regularised for noise of this share of the top rate."""
    gram = np.einsum("sun,sum->unm", rates, rates) / len(rates)
    gram += (noise * _RATES[1]) ** 2 * np.eye(rates.shape[2])
    moments = np.einsum("sun,s->un", rates, targets) / len(rates)
    return np.linalg.solve(gram, moments[..., None])[..., 0]


def _layer(ensemble: Any, signs: Floats, decoders: Floats) -> NeuronLayer:
    units = ensemble.n_neurons // len(signs)
    members = sparse.kron(sparse.eye_array(units), signs[:, None], format="csr")
    # A connection to neurons goes through their gains, but not through the radius.
    return NeuronLayer(ensemble, members / ensemble.radius, abs(members.T) * decoders.ravel())


def _spaced(
    low: float, high: float, shape: tuple[int, ...], generator: np.random.Generator
) -> Floats:
    """Draws for each row a value from each equal part of a range, so that few neurons cover it."""
    parts = generator.permuted(np.tile(np.arange(shape[1]), (shape[0], 1)), axis=1)
    return np.asarray(low + (high - low) * (parts + generator.random(shape)) / shape[1])
