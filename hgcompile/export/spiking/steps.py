"""Layers of LIF neurons in which each unit, a few neurons, gives 0 below one half and 1 above."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from hgcompile.export.extras import require
from hgcompile.export.spiking.circuit import NEURONS_A_UNIT
from hgcompile.harmony.constraints import Floats

THRESHOLD = 0.5

# Nengo's usual range of top rates, in Hz.
_RATES = (200.0, 400.0)
_REGULARISATION = 0.02
_SAMPLES = 21


@dataclass(frozen=True, eq=False)
class StepLayer:
    """`encoders` has shape (neurons, units), and `decoders` has shape (units, neurons)."""

    ensemble: Any
    encoders: Any
    decoders: Any


def add_steps(units: int, margin: float, label: str, generator: np.random.Generator) -> StepLayer:
    """Units for inputs within `margin` of 0 or of 1, added to the open nengo.Network.

    No neuron fires below the margin, so a unit that is off adds no noise, however many there are.
    All units are one ensemble, which Nengo builds and runs far faster than one for each.
    """
    nengo = require("nengo")
    radius, neuron_type = 1 + margin, nengo.LIF()
    intercepts = _spaced(margin, THRESHOLD + (THRESHOLD - margin) / 2, units, generator) / radius
    # Units with equal rates would spike in step, and their ripples would add up.
    max_rates = _spaced(*_RATES, units, generator)
    ensemble = nengo.Ensemble(
        units * NEURONS_A_UNIT,
        dimensions=1,
        radius=radius,
        intercepts=intercepts,
        max_rates=max_rates,
        neuron_type=neuron_type,
        label=label,
    )
    inputs = np.linspace(1 - margin, 1 + margin, _SAMPLES)
    rates = neuron_type.rates(inputs / radius, *neuron_type.gain_bias(max_rates, intercepts))
    decoders = _plateau_decoders(rates.reshape(_SAMPLES, units, NEURONS_A_UNIT))
    members = sparse.kron(sparse.eye_array(units), np.ones((NEURONS_A_UNIT, 1)), format="csr")
    # A connection to neurons goes through their gains, but not through the radius.
    return StepLayer(ensemble, members / radius, members.T * decoders.ravel())


def _plateau_decoders(rates: Floats) -> Floats:
    """Regularised least squares for the output 1, from rates of shape (samples, units, neurons)."""
    gram = np.einsum("sun,sum->unm", rates, rates) / len(rates)
    gram += (_REGULARISATION * _RATES[1]) ** 2 * np.eye(NEURONS_A_UNIT)
    decoders = np.linalg.solve(gram, rates.mean(0)[..., None])[..., 0]
    # Most inputs are exactly 1, and an error there would grow with the number of violations.
    return np.asarray(decoders / np.vecdot(decoders, rates[len(rates) // 2])[:, None])


def _spaced(low: float, high: float, units: int, generator: np.random.Generator) -> Floats:
    """For each unit, one value from each equal part of a range, so that a few neurons cover it."""
    parts = generator.permuted(np.tile(np.arange(NEURONS_A_UNIT), (units, 1)), axis=1).ravel()
    return np.asarray(low + (high - low) * (parts + generator.random(len(parts))) / NEURONS_A_UNIT)
