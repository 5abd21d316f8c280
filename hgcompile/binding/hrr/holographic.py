"""The binding whose state is the sum of filler (*) position, with (*) circular convolution."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from hgcompile.binding.hrr import named
from hgcompile.binding.hrr.cleanup import (
    DIMENSIONS_A_GRAMMATICAL_NODE,
    DIMENSIONS_A_NODE,
    clean_up,
    dim_for,
)
from hgcompile.binding.hrr.codebook import Codebook, parity_of
from hgcompile.binding.hrr.fitted import can_fit
from hgcompile.binding.hrr.linear import LinearReadout
from hgcompile.binding.own_vectors import OwnVectors
from hgcompile.binding.protocol import (
    LARGEST_NUMBER,
    ErrorBar,
    Fault,
    Options,
    Reading,
    Shortfall,
    State,
    Tensors,
    check_depth,
    take_floats,
)
from hgcompile.binding.seeded import Spectra
from hgcompile.binding.usable import usable_count
from hgcompile.errors import HgcompileError, LimitError, UnreadableStateError
from hgcompile.harmony.constraints import Constraints, Floats
from hgcompile.harmony.energy import energy
from hgcompile.harmony.structure import Position, Structure
from hgcompile.harmony.weights import Weights

DEFAULT_NODES = 100
LARGEST_DIM = 1 << 22
DEEPEST = 2_000
# Each vector is made a few times while the circulant is summed.
_MOST_NUMBERS = 3_000_000_000
# Single-precision matching cannot tell closer vectors apart.
_LEAST_DISTANCE = 0.01
_PICTURED_UNITS = 128


class Holographic:
    def __init__(self, options: Options, stored: LinearReadout) -> None:
        self.codebook, self.constraints = stored.codebook, stored.codebook.constraints
        self.options, self.dim = options, stored.codebook.dim
        self._stored = self._latest = stored

    @classmethod
    def create(cls, constraints: Constraints, options: Options, own: OwnVectors) -> Self:
        options = replace(options, dim=options.dim or max(dim_for(DEFAULT_NODES), own.length))
        distance, *pair = own.closest
        if distance < _LEAST_DISTANCE:
            first, second = map(constraints.show_filler, pair)
            raise HgcompileError(
                f"the vectors of {first} and {second} point the same way, so no read-out could "
                f"tell them apart; at length 1 they must be {_LEAST_DISTANCE} or more apart"
            )
        return cls(
            options, LinearReadout.build(_codebook(constraints, options, own), options.depth)
        )

    @classmethod
    def restore(cls, constraints: Constraints, options: Options, tensors: Tensors) -> Self:
        codebook = _codebook(constraints, options, OwnVectors.take(constraints, tensors))
        column, bias = (take_floats(tensors, name, (codebook.dim,)) for name in ("column", "bias"))
        flag = tensors.pop("fitted", np.zeros(0))
        if flag.dtype != np.int32 or flag.tolist() not in ([0], [1]):
            raise ValueError("the tensor 'fitted' is missing, or is neither 0 nor 1")
        if flag[0] and not can_fit(usable_count(constraints, options.depth), codebook.dim):
            raise ValueError("its circulant is marked as fitted, which its dimension rules out")
        return cls(options, LinearReadout(codebook, options.depth, column, bias, bool(flag[0])))

    def tensors(self) -> Tensors:
        stored = self._stored
        flag = np.array([stored.fitted], np.int32)
        weights: Tensors = {"column": stored.column, "bias": stored.bias, "fitted": flag}
        return weights | self.codebook.own.tensors()

    def encode(self, structure: Structure) -> Floats:
        return self.codebook.to_vectors(self.codebook.code(structure))

    def flatten(self, structure: Structure, depth: int) -> Floats:
        check_depth(structure, depth)
        return self.encode(structure)

    def is_state(self, value: object) -> bool:
        return isinstance(value, np.ndarray) and value.ndim == 1

    def read(self, state: State) -> Reading:
        return clean_up(self.codebook, self._spectrum(state)).reading

    def energy(self, state: State, readout: str) -> float:
        """By clean-up, E(the activations found) + |what they leave unexplained|^2."""
        if readout == "linear":
            return self._stored.weights.energy(self._vector(state))
        reading, activations, unexplained = clean_up(self.codebook, self._spectrum(state))
        if activations is None:
            raise UnreadableStateError(
                f"this state leaves a residual of {reading.residual:.3g}: {reading.advice}"
            )
        return energy(self.constraints, activations) + round(unexplained**2, 15)

    def correlate(self, state: State, positions: Sequence[Position]) -> Floats:
        codebook, weighted = self.codebook, self._spectrum(state) * self.codebook.measure
        products = np.empty((len(positions), self.constraints.filler_count))
        for rows, parity, bases in self._by_parity(positions):
            probes = (weighted * bases.conj()).view(float)
            for fillers, spectra in codebook.every_filler(parity):
                products[rows, fillers] = probes @ spectra.view(float).T
        return products

    def superpose(self, positions: Sequence[Position], activations: Floats, like: State) -> State:
        total = np.zeros(self.codebook.frequencies, complex)
        for rows, parity, bases in self._by_parity(positions):
            for fillers, spectra in self.codebook.every_filler(parity):
                mixtures = (activations[rows, fillers] @ spectra.view(float)).view(complex)
                total += np.einsum("pk,pk->k", mixtures, bases)
        return self.codebook.to_vectors(total)

    def weights(self, depth: int) -> Weights:
        return self._readout(depth).weights

    def exact(self, depth: int) -> bool:
        return self._readout(depth).fitted

    def weight_count(self, depth: int) -> int:
        return self.dim

    def error_bar(self, structure: Structure) -> ErrorBar:
        return self._stored.error_bar(structure)

    def shortfall(self, structure: Structure) -> Shortfall:
        nodes = len(structure)
        dim = max(dim_for(nodes), 1 << self.dim.bit_length())
        return Shortfall(
            nodes, f"D = {self.dim:,} is too small: a tree of {nodes:,} nodes needs D = {dim:,}"
        )

    def faults(self) -> Iterator[Fault | None]:
        yield from self.codebook.own.faults(self.constraints)
        yield from self._stored.faults()

    def named_vectors(self, depth: int) -> dict[str, Floats]:
        """`even: FILLER` and `odd: FILLER` for each filler; `left: N` and `right: N` from 1 on."""
        table = named.vector_table(self.codebook, depth)
        return dict(zip(named.vector_names(self.codebook, depth), table, strict=True))

    def exported(self, depth: int) -> dict[str, Any]:
        check_size(self.constraints, self.dim, depth, self.codebook.own)
        vectors, weights = named.exported_vectors(self.codebook, depth), self.weights(depth)
        return {
            "column": weights.W.column,
            "bias": weights.bias,
            "constant": np.array(weights.constant),
            "note": [weights.note],
        } | vectors

    def summary(self, depth: int) -> list[str]:
        nodes, own = self.dim // DIMENSIONS_A_NODE, self.codebook.own
        grammatical = self.dim // DIMENSIONS_A_GRAMMATICAL_NODE
        holds = f"trees of {nodes:,} nodes, and grammatical ones of {grammatical:,}"
        chosen = f" (the default, for {DEFAULT_NODES} nodes)" * (self.dim == dim_for(DEFAULT_NODES))
        return [
            f"HRR vectors of D = {self.dim:,}{chosen}",
            f"clean-up reads {holds if nodes else 'few trees or none at so small a D'}",
            *[f"vectors given: {len(own):,}, of {own.length:,} numbers each"] * bool(own),
            *self._readout(depth).description(),
        ]

    def picture(self) -> tuple[Floats, str]:
        corner = self._stored.weights.W.corner(_PICTURED_UNITS)
        caption = (
            f"The first {len(corner):,} of the circulant's {self.dim:,} rows and columns. Each row "
            "is the one above it, moved one place to the right."
        )
        return corner, caption

    def _readout(self, depth: int) -> LinearReadout:
        if depth == self._stored.depth:
            return self._stored
        if depth != self._latest.depth:
            check_size(self.constraints, self.dim, depth, self.codebook.own)
            self._latest = LinearReadout.build(self.codebook, depth)
        return self._latest

    def _vector(self, state: State) -> Floats:
        if len(state) != self.dim:
            raise HgcompileError(
                f"a state of this network has {self.dim:,} numbers, not {len(state):,}"
            )
        vector = np.asarray(state, float)
        if not (np.abs(vector) < LARGEST_NUMBER).all():
            raise HgcompileError(f"a state's numbers must be smaller than {LARGEST_NUMBER:g}")
        return vector

    def _spectrum(self, state: State) -> Spectra:
        return np.fft.rfft(self._vector(state))

    def _by_parity(self, positions: Sequence[Position]) -> Iterator[tuple[list[int], int, Spectra]]:
        """Some rows whose positions have one parity, that parity, and the positions' spectra."""
        for parity in (0, 1):
            alike = [row for row, position in enumerate(positions) if parity_of(position) == parity]
            for rows in self.codebook.chunks(alike):
                bases = np.array([self.codebook.position(positions[row]) for row in rows])
                yield list(rows), parity, bases


def summed_weights(binding: Holographic, depth: int) -> Weights:
    """The summed circulant, even where D allows a fitted one."""
    check_size(binding.constraints, binding.dim, depth, binding.codebook.own)
    return LinearReadout.build(binding.codebook, depth, fit=False).weights


def _codebook(constraints: Constraints, options: Options, own: OwnVectors) -> Codebook:
    if options.dim is None:
        raise HgcompileError("its options give no dimension")
    check_size(constraints, options.dim, options.depth, own)
    return Codebook(constraints, options.dim, options.seed, own)


def check_size(constraints: Constraints, dim: int, depth: int, own: OwnVectors) -> None:
    if own.length > dim:
        raise HgcompileError(
            f"the given vectors have {own.length:,} numbers, which is more than D = {dim:,}"
        )
    if depth < 0:
        raise HgcompileError(f"a depth is 0 or more, not {depth}")
    if depth > DEEPEST:
        raise LimitError(
            f"depth {depth:,} is too large for a circulant, where the limit is {DEEPEST:,}; "
            "clean-up reads trees of any depth, whatever --depth is"
        )
    most = min(LARGEST_DIM, _MOST_NUMBERS // (2 * (constraints.filler_count + depth)))
    if dim > most:
        raise LimitError(f"D = {dim:,} is too large: the limit for this grammar is {most:,}")
