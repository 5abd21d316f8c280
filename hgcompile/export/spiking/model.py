"""An HRR vector's energy as a nengo.Network."""

import math
import warnings
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hgcompile.artifact.file import Artifact
from hgcompile.binding.hrr.cancelling import Band
from hgcompile.binding.hrr.holographic import Holographic
from hgcompile.errors import HgcompileError, LimitError, WeightsWarning, whole_number
from hgcompile.export.spiking.detectors import (
    MAX_FREQUENCIES,
    Mismatches,
    Unbinding,
    Watch,
    add_detectors,
    check_room,
    count_neurons,
    exact_dim,
    neurons_at,
    to_mismatches,
    to_unbinding,
)
from hgcompile.export.spiking.pointers import SemanticPointers, holographic, semantic_pointers
from hgcompile.parsers.options import tell
from hgcompile.parsers.spiking.neurons import add_squares, connect
from hgcompile.parsers.spiking.options import MAX_NEURONS, StepCheck, checked_seed, checked_time
from hgcompile.support.arrays import Floats
from hgcompile.support.extras import require

# Of the greatest strength to the least. The squares' neurons are silent for a weaker violation.
MAX_RANGE = 50
# In violations of the greatest strength.
_SATURATION = 15

if TYPE_CHECKING:
    import nengo
else:
    nengo = require("nengo")


def to_nengo(
    artifact: Artifact,
    *,
    seed: int | None = None,
    synapse: float = 0.01,
    max_neurons: int = MAX_NEURONS,
    quiet: bool = False,
) -> "EnergyNetwork":
    """The energy's network. Unless `quiet`, its neuron count is first written to stderr.

    `seed` draws the neurons, and is by default the artifact's. `synapse` is the time constant, in
    seconds, that smooths the outputs.
    """
    seed, room = checked_seed(seed, artifact.options.seed), whole_number("max_neurons", max_neurons)
    return EnergyNetwork(artifact, seed, checked_time("synapse", synapse), room, quiet)


class EnergyNetwork(nengo.Network):  # type: ignore[misc]
    """`.energy` follows the energy of the HRR vector at `.input`.

    Under the cancelling circulant it is the band's mean power, for trees of any depth, and the
    detectors behind `.violations` are added when that is first asked for. Under the others it is
    the sum of `.violations`, each by its strength.
    """

    def __init__(
        self, artifact: Artifact, seed: int, synapse: float, max_neurons: int, quiet: bool
    ) -> None:
        self._artifact, self._room, self._quiet = artifact, max_neurons, quiet
        neurons, band = count_neurons(artifact), self._binding.band
        if not band:
            check_room(self._binding, max_neurons)
        elif neurons > max_neurons:
            raise LimitError(
                f"this network takes {neurons:,} neurons; max_neurons is {max_neurons:,}"
            )
        reach = "of any depth" if band else f"to depth {artifact.options.depth}"
        super().__init__(label=f"{neurons:,} LIF neurons for trees {reach}", seed=seed)
        self._tell(self.label)
        if band:
            highest = _SATURATION * band.constraints.greatest_strength
            self._tell(f"they saturate, so an energy above about {highest:g} reads too low")
        self._generator = np.random.default_rng(seed)
        # For the same delay, an alpha synapse leaves far less ripple than an exponential one.
        self._smoothing = nengo.Alpha(synapse)
        with self:
            self.input = nengo.Node(size_in=band.dim, label="input")
            self.energy = nengo.Node(size_in=1, label="energy")
            nengo.Node(StepCheck(), label="step check")
            if band:
                self._add_band(band)
            else:
                total = self._mismatches.strengths[None]
                nengo.Connection(self.violations, self.energy, transform=total, synapse=None)

    @cached_property
    def violations(self) -> Any:
        """One output for each of `violation_names`, for trees within the network's depth."""
        binding, count = self._binding, len(self.violation_names)
        if binding.band:
            neurons, depth = (
                neurons_at(binding.constraints, binding.options.depth),
                binding.options.depth,
            )
            self._tell(
                f"{neurons:,} more LIF neurons name the violations of trees to depth {depth}"
            )
        if self.crosstalk:
            self._tell(
                f"at D = {binding.dim:,} a stray constituent leaks up to {self.crosstalk:.2f} "
                f"into others; dim={exact_dim(binding, len(self.unbinding))} would leak nothing"
            )
        with self:
            layer = add_detectors(self.input, self._unbinding, self._mismatches, self._generator)
            violations = nengo.Node(size_in=count, label="violations")
            connect(layer.ensemble.neurons, violations, layer.decoders, self._smoothing)
            outputs = ".violations" if binding.band else ".energy or .violations"
            watch = Watch(self._artifact, self._unbinding, outputs)
            watching = nengo.Node(watch, size_in=binding.dim, size_out=0, label="watch")
            nengo.Connection(self.input, watching, synapse=None)
        return violations

    @property
    def violation_names(self) -> list[str]:
        return self._mismatches.names

    @property
    def unbinding(self) -> Floats:
        return self._unbinding.matrix

    @property
    def crosstalk(self) -> float:
        return self._unbinding.crosstalk

    @property
    def vectors(self) -> dict[str, Floats]:
        return self._pointers.vectors

    @property
    def meanings(self) -> dict[str, str]:
        return self._pointers.meanings

    @property
    def _binding(self) -> Holographic:
        """Only the artifact is kept, since that can be pickled."""
        return holographic(self._artifact)

    @cached_property
    def _pointers(self) -> SemanticPointers:
        return semantic_pointers(self._artifact)

    @cached_property
    def _mismatches(self) -> Mismatches:
        check_room(self._binding, self._room)
        return to_mismatches(self._binding.constraints, self._binding.options.depth)

    @cached_property
    def _unbinding(self) -> Unbinding:
        check_room(self._binding, self._room)
        return to_unbinding(self._binding)

    def _add_band(self, band: Band) -> None:
        """The mean of |a - c[start]|^2, with a unit for each real and each imaginary part."""
        frequencies = band.frequencies[:MAX_FREQUENCIES]
        angles = 2 * np.pi / band.dim * (np.outer(frequencies, np.arange(band.dim)) % band.dim)
        # The stored bias is 2 g c[start].
        weights = self._binding.weights(self._binding.options.depth)
        if weights.caveat:
            warnings.warn(weights.caveat, WeightsWarning, stacklevel=6)
        unit, least = band.constraints.greatest_strength, band.constraints.least_strength
        if unit > MAX_RANGE * least:
            raise HgcompileError(
                f"these strengths run from {least:g} to {unit:g}, and the band's neurons cover a "
                f'factor of {MAX_RANGE}; under circulant="summed", detectors cover any'
            )
        # The neurons work in units of the greatest strength.
        start = np.fft.rfft(weights.bias)[frequencies] * len(band) / band.dim / math.sqrt(unit)
        terms = nengo.Node(size_in=2 * len(frequencies), label="band")
        transform = np.vstack([np.cos(angles), -np.sin(angles)]) / math.sqrt(unit)
        nengo.Connection(self.input, terms, transform=transform, synapse=None)
        needed = nengo.Node(-np.concatenate([start.real, start.imag]), label="start")
        nengo.Connection(needed, terms, synapse=None)
        squares = add_squares(terms.size_in, "squares", self._generator)
        connect(terms, squares.ensemble.neurons, squares.encoders)
        mean = unit * squares.decoders.sum(0)[None] / len(frequencies)
        nengo.Connection(
            squares.ensemble.neurons, self.energy, transform=mean, synapse=self._smoothing
        )
        self._room -= squares.ensemble.n_neurons

    def _tell(self, message: str) -> None:
        tell(message, self._quiet)
