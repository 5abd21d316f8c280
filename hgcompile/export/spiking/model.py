"""A Nengo network computes the energy of an HRR vector."""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hgcompile.artifact.file import Artifact
from hgcompile.binding.hrr.holographic import Holographic
from hgcompile.errors import HgcompileError, LimitError, WeightsWarning, warn, whole_number
from hgcompile.export.spiking.detectors import (
    MAX_FREQUENCIES,
    Mismatches,
    Unbinding,
    Watch,
    add_detectors,
    check_room,
    count_neurons,
    exact_remedy,
    neurons_at,
    to_mismatches,
    to_unbinding,
)
from hgcompile.export.spiking.pointers import SemanticPointers, holographic, semantic_pointers
from hgcompile.parsers.options import tell
from hgcompile.parsers.spiking.neurons import add_squares, connect
from hgcompile.parsers.spiking.options import StepCheck, checked_seed, checked_time
from hgcompile.support import limits
from hgcompile.support.arrays import Floats
from hgcompile.support.extras import require

# The neurons saturate at about this many violations of the greatest strength.
_SATURATION = 100

if TYPE_CHECKING:
    import nengo
else:
    nengo = require("nengo")


def to_nengo(
    artifact: Artifact,
    *,
    seed: int | None = None,
    synapse: float = 0.01,
    max_neurons: int = limits.NEURONS,
    quiet: bool = False,
) -> "EnergyNetwork":
    """Makes the energy's network, and unless `quiet` first writes its neuron count to stderr.

    `seed` draws the neurons, and is by default the artifact's. `synapse` is the time constant, in
    seconds, that smooths the outputs.
    """
    seed, room = checked_seed(seed, artifact.options.seed), whole_number("max_neurons", max_neurons)
    kind = _BandNetwork if holographic(artifact).band else _DetectorNetwork
    return kind(artifact, seed, checked_time("synapse", synapse), room, quiet)


class EnergyNetwork(nengo.Network):  # type: ignore[misc]
    """This network of spiking neurons follows the energy of the HRR vector at its input.

    `net.to_nengo()` makes it.

    >>> import nengo
    >>> net = hgcompile.compile("grammars/blouw2015.cfg", binding="hrr", dim=256)
    >>> with nengo.Network() as model:
    ...     scorer = net.to_nengo(quiet=True)
    ...     _ = nengo.Connection(nengo.Node(net.encode("(S (A a))")), scorer.input)
    ...     energy = nengo.Probe(scorer.energy)
    >>> with nengo.Simulator(model, progress_bar=False) as simulator:
    ...     simulator.run(0.12)
    >>> round(simulator.data[energy][-1, 0])
    1
    """

    input: nengo.Node
    """This node takes an HRR vector."""
    energy: nengo.Node
    """This node gives the vector's energy."""

    # A warning names these outputs, which rest on the detectors.
    _detected: str

    def __init__(
        self, artifact: Artifact, seed: int, synapse: float, max_neurons: int, quiet: bool
    ) -> None:
        self._artifact, self._room, self._quiet = artifact, max_neurons, quiet
        self._check_room()
        label = f"{count_neurons(artifact):,} LIF neurons for trees {self._reach}"
        super().__init__(label=label, seed=seed)
        tell(label, quiet)
        self._generator = np.random.default_rng(seed)
        # For the same delay, an alpha synapse leaves far less ripple than an exponential one.
        self._smoothing = nengo.Alpha(synapse)
        with self:
            self.input = nengo.Node(size_in=self._binding.dim, label="input")
            self.energy = nengo.Node(size_in=1, label="energy")
            nengo.Node(StepCheck(), label="step check")
            self._add_energy()

    @cached_property
    def violations(self) -> nengo.Node:
        """This node has one output for each of `violation_names`, which is near 1 while it holds.

        It covers trees within the network's depth. Under the default circulant its neurons are
        added when it is first read, so read it before you build a simulator.
        """
        binding, count = self._binding, len(self.violation_names)
        self._announce_detectors()
        if self.crosstalk:
            tell(
                f"at D = {binding.dim:,} a stray constituent leaks up to {self.crosstalk:.2f} "
                f"into others; {exact_remedy(binding)} would leak nothing",
                self._quiet,
            )
        with self:
            layer = add_detectors(self.input, self._unbinding, self._mismatches, self._generator)
            violations = nengo.Node(size_in=count, label="violations")
            connect(layer.ensemble.neurons, violations, layer.decoders, self._smoothing)
            watch = Watch(self._artifact, self._unbinding, self._detected)
            watching = nengo.Node(watch, size_in=binding.dim, size_out=0, label="watch")
            nengo.Connection(self.input, watching, synapse=None)
        return violations

    @property
    def violation_names(self) -> list[str]:
        """These names, such as `stray 'c' at RL`, say what the outputs of `violations` are."""
        return self._mismatches.names

    @property
    def unbinding(self) -> Floats:
        """This matrix takes a vector to the activation of each filler at each position."""
        return self._unbinding.matrix

    @property
    def crosstalk(self) -> float:
        """This is the most that one constituent adds to the unbound activation of another."""
        return self._unbinding.crosstalk

    @property
    def vectors(self) -> dict[str, Floats]:
        """These vectors make up the states, under names that nengo-spa accepts."""
        return self._pointers.vectors

    @property
    def meanings(self) -> dict[str, str]:
        """This maps each name in `vectors` to what it stands for, such as `filler: A -> 'a'`."""
        return self._pointers.meanings

    @property
    def _binding(self) -> Holographic:
        """Looks the binding up each time, since an artifact can be pickled and an HRR cannot."""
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

    @property
    def _reach(self) -> str:
        depth = self._binding.circulant.depth_held
        return "of any depth" if depth is None else f"to depth {depth}"

    def _check_room(self) -> None:
        check_room(self._binding, self._room)

    def _add_energy(self) -> None:
        raise NotImplementedError

    def _announce_detectors(self) -> None:
        """Says how many neurons the detectors add, unless the label has counted them."""


class _DetectorNetwork(EnergyNetwork):
    """With no band to square, the energy is the sum of the violations, each by its strength."""

    _detected = ".energy or .violations"

    def _add_energy(self) -> None:
        total = self._mismatches.strengths[None]
        nengo.Connection(self.violations, self.energy, transform=total, synapse=None)


class _BandNetwork(EnergyNetwork):
    """The energy is the mean of |a - c[start]|^2 over the band, for trees of any depth."""

    _detected = ".violations"

    def _check_room(self) -> None:
        if (neurons := count_neurons(self._artifact)) > self._room:
            raise LimitError(
                f"this network takes {neurons:,} neurons; max_neurons is {self._room:,}"
            )

    def _announce_detectors(self) -> None:
        depth = self._artifact.options.depth
        neurons = neurons_at(self._artifact.constraints, depth)
        message = f"{neurons:,} more LIF neurons name the violations of trees to depth {depth}"
        tell(message, self._quiet)

    def _add_energy(self) -> None:
        """Adds a unit that squares each real and each imaginary part."""
        band, circulant = self._binding.band, self._binding.circulant
        unit, least = band.constraints.greatest_strength, band.constraints.least_strength
        saturation = f"they saturate, so an energy above about {_SATURATION * unit:g} reads too low"
        tell(saturation, self._quiet)
        frequencies = band.frequencies[:MAX_FREQUENCIES]
        angles = 2 * np.pi / band.dim * (np.outer(frequencies, np.arange(band.dim)) % band.dim)
        if circulant.caveat:
            warn(circulant.caveat, WeightsWarning)
        if unit > limits.SPIKING_STRENGTH_RATIO * least:
            raise HgcompileError(
                f"these strengths run from {least:g} to {unit:g}, and the band's neurons cover a "
                f"factor of {limits.SPIKING_STRENGTH_RATIO}; "
                'under circulant="summed", detectors cover any'
            )
        # The stored bias is 2 g c[start], and the neurons work in units of the greatest strength.
        start = np.fft.rfft(circulant.bias)[frequencies] * len(band) / band.dim / math.sqrt(unit)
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
