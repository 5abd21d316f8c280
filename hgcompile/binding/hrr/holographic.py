"""An HRR's state is the sum of filler (*) position, where (*) is circular convolution."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from hgcompile.binding.flat import check_depth
from hgcompile.binding.hrr.cancelling import CancellingCirculant
from hgcompile.binding.hrr.cleanup import (
    DIMENSIONS_A_GRAMMATICAL_NODE,
    DIMENSIONS_A_NODE,
    Cleaned,
    clean_up_all,
    dim_for,
)
from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.hrr.form import CirculantForm
from hgcompile.binding.hrr.pairwise import SummedCirculant
from hgcompile.binding.own_vectors import OwnVectors
from hgcompile.binding.protocol import (
    LARGEST_NUMBER,
    STATES_A_BATCH,
    ErrorBar,
    Fault,
    Options,
    Reading,
    Shortfall,
    State,
    StoredBinding,
    Tensors,
    digest_of,
)
from hgcompile.binding.seeded import Spectra
from hgcompile.errors import HgcompileError, LimitError, UnreadableStateError, option
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import energies
from hgcompile.harmony.structure import Constituent, Constituents, Position
from hgcompile.support import limits
from hgcompile.support.arrays import Floats
from hgcompile.support.choices import CirculantName, check_choice

DEFAULT_NODES = 100
# Single-precision matching cannot tell closer vectors apart.
_LEAST_DISTANCE = 0.01
_PICTURED_UNITS = 128
_NUMBERS_A_BATCH = 1 << 20
CIRCULANTS: dict[str, type[CirculantForm]] = {
    "cancelling": CancellingCirculant,
    "summed": SummedCirculant,
}


class Holographic(StoredBinding):
    """An HRR holds a tree of any depth in D numbers, and its `circulant` is its flat form."""

    is_exact = False

    def __init__(self, options: Options, circulant: CirculantForm) -> None:
        codebook = self.codebook = circulant.codebook
        self.constraints, self.options, self.circulant = codebook.constraints, options, circulant
        self.band, self.dim = codebook.band, codebook.band.dim
        self._at_depth: Callable[[int], CirculantForm] = lru_cache(2)(
            lambda d: circulant.at_depth(d)
        )
        # A state's energy and its tree are often asked for in turn.
        self._last_batch: dict[bytes, Cleaned] = {}

    @classmethod
    def create(cls, constraints: Constraints, options: Options, own: OwnVectors) -> Self:
        name = options.circulant or "cancelling"
        dim = options.dim or max(dim_for(DEFAULT_NODES), dim_holding(own, name))
        options = replace(options, dim=dim, circulant=name)
        distance, *pair = own.closest
        if distance < _LEAST_DISTANCE:
            first, second = map(constraints.show_filler, pair)
            raise HgcompileError(
                f"the vectors of {first} and {second} point the same way, so no read-out could "
                f"tell them apart; at length 1 they must be {_LEAST_DISTANCE} or more apart"
            )
        codebook = to_codebook(constraints, options, own)
        return cls(options, circulant_named(name).build(codebook, options.depth))

    @classmethod
    def restore(cls, constraints: Constraints, options: Options, tensors: Tensors) -> Self:
        # A fitted circulant is stored as a summed one is, with the same vectors.
        name = "summed" if options.circulant == "fitted" else options.circulant
        own = OwnVectors.take(constraints, tensors)
        codebook = to_codebook(constraints, replace(options, circulant=name), own)
        return cls(options, circulant_named(name).restore(codebook, options.depth, tensors))

    def tensors(self) -> Tensors:
        return self.circulant.tensors() | self.codebook.own.tensors()

    @cached_property
    def units_digest(self) -> bytes:
        # The vectors follow from their names, so networks of other grammars may share them.
        parts = "hrr", self.dim, self.options.seed, self.codebook.uses
        return digest_of(*parts, arrays=[self.codebook.own.vectors, *self.circulant.scales()])

    def flat(self, depth: int | None = None) -> CirculantForm:
        if depth is None or depth == self.options.depth:
            return self.circulant
        check_size(self.constraints, self.dim, depth)
        return self._at_depth(depth)

    def encode(self, structure: Constituents) -> Floats:
        return np.asarray(self.codebook.states([structure])[0])

    def states(self, structures: Sequence[Constituents]) -> list[Floats]:
        return list(self.codebook.states(structures))

    def flatten(self, structure: Constituents, depth: int) -> Floats:
        check_depth(structure, depth)
        return self.encode(structure)

    @property
    def batch_size(self) -> int:
        return min(STATES_A_BATCH, _NUMBERS_A_BATCH // self.dim + 1)

    def read(self, state: State) -> Reading:
        return self.readings([state])[0]

    def readings(self, states: Sequence[State]) -> list[Reading]:
        return [cleaned.reading for cleaned in self._cleaned(states)]

    def energy(self, state: State, readout: str) -> float:
        return self.energies([state], readout)[0]

    def energies(self, states: Sequence[State], readout: str) -> list[float]:
        """By clean-up, the energy is E(the activations found) + |what they leave unexplained|^2."""
        if readout == "linear":
            return [self.circulant.weights().energy(self._vector(state)) for state in states]
        found, rests = [], []
        for reading, activations, unexplained in self._cleaned(states):
            if activations is None:
                raise UnreadableStateError(
                    f"this state leaves a residual of {reading.residual:.3g}: {reading.advice}"
                )
            found.append(activations.items())
            rests.append(round(unexplained**2, 15))
        return list((energies(self.constraints, found) + rests).tolist())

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

    def error_bar(self, structure: Constituents, value: float) -> ErrorBar:
        return self.circulant.error_bar(structure, value)

    def shortfall(self, structure: Constituents) -> Shortfall:
        nodes = len(structure)
        dim = max(dim_for(nodes), 1 << self.dim.bit_length())
        return Shortfall(
            nodes, f"D = {self.dim:,} is too small: a tree of {nodes:,} nodes needs D = {dim:,}"
        )

    def faults(self) -> Iterator[Fault | None]:
        return self.codebook.own.faults(self.constraints)

    def describe(self) -> list[str]:
        dim, own = self.dim, self.codebook.own
        nodes, grammatical = dim // DIMENSIONS_A_NODE, dim // DIMENSIONS_A_GRAMMATICAL_NODE
        chosen = (
            f" (the default, for {DEFAULT_NODES} nodes)" if dim == dim_for(DEFAULT_NODES) else ""
        )
        holds = f"trees of {nodes:,} nodes, and grammatical ones of {grammatical:,}"
        lines = [
            f"HRR vectors of D = {dim:,}{chosen}",
            f"clean-up reads {holds if nodes else 'few trees or none at so small a D'}",
        ]
        if own:
            lines.append(f"vectors given: {len(own):,}, of {own.length:,} numbers each")
        return lines + self.circulant.note.split("; ")

    def picture(self) -> tuple[Floats, str]:
        corner = self.circulant.matrix.corner(_PICTURED_UNITS)
        return corner, (
            f"The first {len(corner):,} of the circulant's {self.dim:,} rows and columns. Each "
            "row is the one above it, moved one place to the right."
        )

    def _cleaned(self, states: Sequence[State]) -> list[Cleaned]:
        keys, known = [self._vector(state).tobytes() for state in states], self._last_batch
        if new := [key for key in dict.fromkeys(keys) if key not in known]:
            vectors = np.frombuffer(b"".join(new)).reshape(len(new), self.dim)
            known = {key: known[key] for key in keys if key in known}
            known.update(zip(new, clean_up_all(self.codebook, vectors), strict=True))
            self._last_batch = known
        return [known[key] for key in keys]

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
        """Groups the positions by parity, and yields their rows, that parity, and their spectra."""
        parities = list(map(self.codebook.parity_of, positions))
        for parity in self.codebook.parities:
            alike = [row for row, own in enumerate(parities) if own == parity]
            for rows in self.codebook.chunks(alike):
                bases = np.array([self.codebook.position(positions[row]) for row in rows])
                yield list(rows), parity, bases


def circulant_named(name: str | None) -> type[CirculantForm]:
    """Picks the kind of circulant that a network is to be compiled with."""
    if name == "fitted":
        raise HgcompileError(
            f"a circulant is no longer fitted; {option('circulant', 'summed')} has the same "
            f"vectors, and {option('circulant', 'cancelling')} is exact for every grammatical tree"
        )
    check_choice("circulant", name, CirculantName)
    return CIRCULANTS[str(name)]


def to_codebook(constraints: Constraints, options: Options, own: OwnVectors) -> Codebook:
    """Makes the vectors of an HRR, laid out as its circulant needs them."""
    dim, kind = options.dim, circulant_named(options.circulant)
    if dim is None:
        raise HgcompileError("its options give no dimension")
    check_size(constraints, dim, options.depth)
    codebook = Codebook(kind.band_for(constraints, dim, options.seed), own, kind.filler_uses)
    if own.length > codebook.dim:
        room = f"the {codebook.dim:,} that the circulant's band leaves of " * (codebook.dim < dim)
        raise HgcompileError(
            f"the given vectors have {own.length:,} numbers, which is more than {room}D = {dim:,}; "
            f"they need D = {kind.dim_leaving(own.length):,}"
        )
    return codebook


def dim_holding(own: OwnVectors, circulant: str) -> int:
    """Gives the least D that has room for the user's own vectors."""
    return circulant_named(circulant).dim_leaving(own.length)


def check_size(constraints: Constraints, dim: int, depth: int) -> None:
    if depth < 0:
        raise HgcompileError(f"a depth is 0 or more, not {depth}")
    if depth > limits.CIRCULANT_DEPTH:
        raise LimitError(
            f"depth {depth:,} is too large for a circulant, where the limit is "
            f"{limits.CIRCULANT_DEPTH:,}; clean-up reads trees of any depth, "
            f"whatever {option('depth')} is"
        )
    most = min(limits.HRR_DIM, limits.HRR_CODEBOOK_NUMBERS // (constraints.filler_count + depth))
    if dim > most:
        raise LimitError(f"D = {dim:,} is too large: the limit for this grammar is {most:,}")
