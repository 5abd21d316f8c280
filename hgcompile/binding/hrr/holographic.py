"""The binding whose state is the sum of filler (*) position, with (*) circular convolution."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Self

import numpy as np

from hgcompile.binding.hrr.cancelling import Band, CancellingReadout, dim_leaving
from hgcompile.binding.hrr.cleanup import (
    Cleaned,
    clean_up,
    dim_for,
)
from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.hrr.fitted import can_fit
from hgcompile.binding.hrr.named import exported_vectors
from hgcompile.binding.hrr.pairwise import LinearReadout
from hgcompile.binding.own_vectors import OwnVectors
from hgcompile.binding.protocol import (
    LARGEST_NUMBER,
    Binding,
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
from hgcompile.errors import HgcompileError, LimitError, UnreadableStateError, listing
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import Weights, energy
from hgcompile.harmony.structure import Constituent, Constituents, Position
from hgcompile.support.arrays import Arrays, Floats

DEFAULT_NODES = 100
LARGEST_DIM = 1 << 22
DEEPEST = 2_000
# Each vector is made a few times while the circulant is summed.
MAX_NUMBERS = 3_000_000_000
# Single-precision matching cannot tell closer vectors apart.
_LEAST_DISTANCE = 0.01
_LEAST_DIM_FOR_A_BAND = 3
CIRCULANTS = ("cancelling", "summed", "fitted")

Readout = CancellingReadout | LinearReadout


class Holographic(Binding):
    def __init__(self, options: Options, codebook: Codebook, stored: Readout) -> None:
        self.codebook, self.constraints = codebook, codebook.constraints
        self.options, self.band, self.dim = options, codebook.band, codebook.band.dim
        self._stored = stored
        self._readout: Callable[[int], Readout] = lru_cache(2)(lambda d: stored.at_depth(d))
        # A state's energy and its tree are often asked for in turn.
        self._clean_up = lru_cache(maxsize=1)(lambda data: clean_up(codebook, np.frombuffer(data)))

    @classmethod
    def create(cls, constraints: Constraints, options: Options, own: OwnVectors) -> Self:
        circulant = options.circulant or CIRCULANTS[0]
        dim = options.dim or max(dim_for(DEFAULT_NODES), dim_holding(own, circulant))
        options = replace(options, dim=dim, circulant=circulant)
        distance, *pair = own.closest
        if distance < _LEAST_DISTANCE:
            first, second = map(constraints.show_filler, pair)
            raise HgcompileError(
                f"the vectors of {first} and {second} point the same way, so no read-out could "
                f"tell them apart; at length 1 they must be {_LEAST_DISTANCE} or more apart"
            )
        codebook = to_codebook(constraints, options, own)
        if codebook.band:
            return cls(options, codebook, CancellingReadout.build(codebook.band))
        stored = LinearReadout.build(codebook, options.depth, fit=circulant == "fitted")
        return cls(options, codebook, stored)

    @classmethod
    def restore(cls, constraints: Constraints, options: Options, tensors: Tensors) -> Self:
        codebook = to_codebook(constraints, options, OwnVectors.take(constraints, tensors))
        column, bias = (take_floats(tensors, name, (options.dim,)) for name in ("column", "bias"))
        if codebook.band:
            return cls(options, codebook, CancellingReadout(codebook.band, column, bias))
        flag = tensors.pop("fitted", np.zeros(0))
        if flag.dtype != np.int32 or flag.tolist() not in ([0], [1]):
            raise ValueError("the tensor 'fitted' is missing, or is neither 0 nor 1")
        if flag[0] and not can_fit(usable_count(constraints, options.depth), codebook.dim):
            raise ValueError("its circulant is marked as fitted, which its dimension rules out")
        fit = options.circulant == "fitted"
        stored = LinearReadout(codebook, options.depth, column, bias, bool(flag[0]), fit)
        return cls(options, codebook, stored)

    def tensors(self) -> Tensors:
        return self._stored.tensors() | self.codebook.own.tensors()

    def encode(self, structure: Constituents) -> Floats:
        return self.codebook.state(structure)

    def flatten(self, structure: Constituents, depth: int) -> Floats:
        check_depth(structure, depth)
        return self.encode(structure)

    def read(self, state: State) -> Reading:
        return self._cleaned(state).reading

    def energy(self, state: State, readout: str) -> float:
        """By clean-up, E(the activations found) + |what they leave unexplained|^2."""
        if readout == "linear":
            return self._stored.weights.energy(self._vector(state))
        reading, activations, unexplained = self._cleaned(state)
        if activations is None:
            raise UnreadableStateError(
                f"this state leaves a residual of {reading.residual:.3g}: {reading.advice}"
            )
        return energy(self.constraints, activations) + round(unexplained**2, 15)

    def correlate(self, state: State, positions: Sequence[Position]) -> Floats:
        codebook = self.codebook
        weighted = np.fft.rfft(self._vector(state))[self.band.outside] * codebook.measure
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
        active: dict[Constituent, float] = defaultdict(float)
        for row, filler in np.argwhere(activations).tolist() if self.band else ():
            active[positions[row], filler] += activations[row, filler]
        return self.codebook.to_states(total, self.band.code(active))

    def weights(self, depth: int) -> Weights:
        check_size(self.constraints, self.dim, depth)
        return self._readout(depth).weights

    def depth_held(self, depth: int) -> int | None:
        return None if self.band else depth

    def weight_count(self, depth: int) -> int:
        return self.dim

    def error_bar(self, structure: Constituents, value: float) -> ErrorBar:
        return self._stored.error_bar(structure, value)

    def shortfall(self, structure: Constituents) -> Shortfall:
        nodes = len(structure)
        dim = max(dim_for(nodes), 1 << self.dim.bit_length())
        return Shortfall(
            nodes, f"D = {self.dim:,} is too small: a tree of {nodes:,} nodes needs D = {dim:,}"
        )

    def faults(self) -> Iterator[Fault | None]:
        return self.codebook.own.faults(self.constraints)

    def arrays(self, depth: int) -> Arrays:
        weights = self.weights(depth)
        return {
            "column": weights.W.column,
            "bias": weights.bias,
            "constant": np.array(weights.constant),
            "note": [weights.note],
        }

    def vectors(self, depth: int, compact: bool = False) -> Arrays:
        return exported_vectors(self.codebook, depth, compact)

    def _cleaned(self, state: State) -> Cleaned:
        return self._clean_up(self._vector(state).tobytes())

    def _vector(self, state: State) -> Floats:
        if len(state) != self.dim:
            raise HgcompileError(
                f"a state of this network has {self.dim:,} numbers, not {len(state):,}"
            )
        vector = np.asarray(state, float)
        if not (np.abs(vector) < LARGEST_NUMBER).all():
            raise HgcompileError(f"a state's numbers must be smaller than {LARGEST_NUMBER:g}")
        return vector

    def _by_parity(self, positions: Sequence[Position]) -> Iterator[tuple[list[int], int, Spectra]]:
        """Some rows whose positions have one parity, that parity, and the positions' spectra."""
        parities = list(map(self.codebook.parity_of, positions))
        for parity in self.codebook.parities:
            alike = [row for row, own in enumerate(parities) if own == parity]
            for rows in self.codebook.chunks(alike):
                bases = np.array([self.codebook.position(positions[row]) for row in rows])
                yield list(rows), parity, bases


def to_codebook(constraints: Constraints, options: Options, own: OwnVectors) -> Codebook:
    dim, circulant = options.dim, options.circulant
    if circulant is None or circulant not in CIRCULANTS:
        raise HgcompileError(f"the circulant is one of {listing(CIRCULANTS)}, not {circulant!r}")
    if dim is None:
        raise HgcompileError("its options give no dimension")
    check_size(constraints, dim, options.depth)
    band = Band(constraints, dim, options.seed, cancelling=circulant == "cancelling")
    if circulant == "cancelling" and not band:
        raise HgcompileError(f"the cancelling circulant needs D = {_LEAST_DIM_FOR_A_BAND} or more")
    codebook = Codebook(band, own)
    if own.length > codebook.dim:
        room = f"the {codebook.dim:,} that the circulant's band leaves of " if band else ""
        raise HgcompileError(
            f"the given vectors have {own.length:,} numbers, which is more than {room}D = {dim:,}; "
            f"they need D = {dim_holding(own, circulant):,}"
        )
    return codebook


def dim_holding(own: OwnVectors, circulant: str) -> int:
    """The least D with room for the given vectors."""
    return dim_leaving(own.length) if own and circulant == "cancelling" else own.length


def check_size(constraints: Constraints, dim: int, depth: int) -> None:
    if depth < 0:
        raise HgcompileError(f"a depth is 0 or more, not {depth}")
    if depth > DEEPEST:
        raise LimitError(
            f"depth {depth:,} is too large for a circulant, where the limit is {DEEPEST:,}; "
            "clean-up reads trees of any depth, whatever --depth is"
        )
    most = min(LARGEST_DIM, MAX_NUMBERS // (2 * (constraints.filler_count + depth)))
    if dim > most:
        raise LimitError(f"D = {dim:,} is too large: the limit for this grammar is {most:,}")
