"""Every way of binding fillers to positions follows this protocol."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hgcompile.binding.flat import FlatForm
from hgcompile.errors import whole_number
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.structure import Constituents, Position, Structure
from hgcompile.support.arrays import Arrays, Floats

# A state is a flat NumPy vector, or a more compact form that is the binding's own.
State = Any
Tensors = dict[str, NDArray[Any]]
Vectors = Mapping[str, ArrayLike]

# No state or weight is larger, so that a product of four of them is still a float.
LARGEST_NUMBER = 1e70
STATES_A_BATCH = 256
_SURE_DEVIATIONS = 6
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Options:
    """A network is compiled with these choices.

    `dim` is the size of an HRR, or of a tensor product's roles. A tensor product without one has
    the explicit W down to `depth` as its flat form, and not the folded one.
    """

    binding: str = "tpr"
    normal_form: str = "flexible"
    basis: str = "local"
    dim: int | None = None
    depth: int = 4
    seed: int = 0
    circulant: str | None = None

    def __post_init__(self) -> None:
        for name, least in (("dim", 1), ("depth", 0), ("seed", 0)):
            value = getattr(self, name)
            if (name, value) != ("dim", None):
                object.__setattr__(self, name, whole_number(name, value, least))


class Reading(NamedTuple):
    """A read-out finds a `structure` in a state, and leaves a `residual` of some length.

    `complete` is false if that residual could hide a constituent, and `advice` then says why.
    `maker` tells which grammar's fillers the structure has, so that another network refuses it.

    >>> reading = net.read(net.encode("(S (NP dogs) (VP bark))"))
    >>> len(reading.structure), reading.residual, reading.complete
    (5, 0.0, True)
    """

    structure: Structure
    residual: float
    complete: bool
    advice: str = ""
    maker: bytes | None = None

    def besides(self, outside: float) -> "Reading":
        """Adds to the residual a part of this length that lies outside every filler's vector."""
        residual = math.hypot(self.residual, outside)
        if outside > 0.5:
            return Reading(self.structure, residual, False, "it is no sum of the fillers")
        return self._replace(residual=residual)


class ErrorBar(NamedTuple):
    """A linear energy has the standard deviation `spread`, which is 0 if it is exact.

    `caveat` says why the value may be further off than that, if it may. With `exact_at_zero`, the
    spread is that of the violations alone, so a grammatical tree has none. `gap` is the least
    energy of an ungrammatical one.
    """

    spread: float = 0.0
    caveat: str = ""
    exact_at_zero: bool = False
    gap: float = 1.0

    def verdict(self, value: float) -> bool | None:
        """Tells whether the true energy is 0, or gives None if the value cannot show that."""
        margin = max(0 if self.exact_at_zero else _SURE_DEVIATIONS * self.spread, _ROUNDING)
        if self.caveat or value < -margin:
            return None
        if value > margin:
            return False
        return True if value + margin < self.gap else None


class Shortfall(NamedTuple):
    """A structure needs a binding of this `size`, and the `message` says what to compile with."""

    size: int
    message: str


class Fault(NamedTuple):
    """The `message` names a wrong stored weight, which changes this structure's energy."""

    message: str
    structure: Structure


class Binding(Protocol):
    """A binding makes one state of a structure, and reads and scores its states."""

    constraints: Constraints
    options: Options

    @property
    def batch_size(self) -> int:
        """Says how many states are best taken at once, given the memory that they fill."""
        return 1

    @property
    def units_digest(self) -> bytes:
        """This digest is the same for two bindings exactly if a state means the same to both."""

    def encode(self, structure: Constituents) -> State:
        """Makes the state that holds a structure of any depth."""

    def is_state(self, value: object) -> bool:
        """Tells whether a value has the type of one state. Its size is checked when it is used."""
        return isinstance(value, np.ndarray) and value.ndim == 1

    def read(self, state: State) -> Reading:
        """Recovers the structure from the state alone."""

    def energy(self, state: State, readout: str) -> float:
        """Gives the state's energy, by the "cleanup" or the "linear" read-out."""

    def states(self, structures: Sequence[Constituents]) -> list[State]:
        """Does what `encode` does, for up to `batch_size` structures."""
        return list(map(self.encode, structures))

    def readings(self, states: Sequence[State]) -> list[Reading]:
        """Does what `read` does, for up to `batch_size` states."""
        return list(map(self.read, states))

    def energies(self, states: Sequence[State], readout: str) -> list[float]:
        """Does what `energy` does, for up to `batch_size` states."""
        return [self.energy(state, readout) for state in states]

    def correlate(self, state: State, positions: Sequence[Position]) -> Floats:
        """Measures each filler's activation at each position, in shape (positions, fillers)."""

    def superpose(self, positions: Sequence[Position], activations: Floats, like: State) -> State:
        """Makes the state with these activations, of the same type and size as `like`."""

    def error_bar(self, structure: Constituents, value: float) -> ErrorBar:
        """Says how far `value`, a structure's linear read-out, may be from its energy."""
        return ErrorBar()

    def shortfall(self, structure: Constituents) -> Shortfall:
        """Says what to compile with, for a structure that could not be encoded or read back."""


class StoredBinding(Binding, Protocol):
    """A network is compiled with one of these bindings, and its artifact stores it."""

    # This is true if the linear read-out gives every state its exact energy.
    is_exact: ClassVar[bool] = True
    # This is true if a state only lists a tree's nodes, which can then be scored in its place.
    lists_nodes: ClassVar[bool] = False

    @property
    def folded(self) -> FlatForm | None:
        """Gives the folded form, which only a tensor product has."""
        return None

    def role_arrays(self) -> Arrays:
        """Gives the folded form's roles under their names in an export."""
        return {}

    def flat(self, depth: int | None = None) -> FlatForm:
        """Gives the flat form for a depth, or else the one that the network was compiled with."""

    def flatten(self, structure: Constituents, depth: int) -> Floats:
        """Makes the vector that `flat(depth)` scores, without building any weights."""

    def reader_of(self, state: State) -> Binding:
        """Gives the binding that reads a state, which may be a vector of another flat form."""
        return self

    def describe(self) -> list[str]:
        """Gives the summary's lines on the size and the exactness of the weights."""

    def picture(self) -> tuple[Floats, str]:
        """Gives a part of W that is small enough to draw, and a caption that says which part."""

    def tensors(self) -> Tensors:
        """Gives what the artifact must store beside the constraints."""
        return {}

    def faults(self) -> Iterator[Fault | None]:
        """Tests the stored tensors against their definition, and yields None for each pass."""
        return iter(())


def digest_of(*parts: object, arrays: Sequence[Floats] = ()) -> bytes:
    """Hashes everything that decides what a binding's units mean."""
    return hashlib.sha256(b"".join([repr(parts).encode(), *(a.tobytes() for a in arrays)])).digest()


def take_floats(tensors: Tensors, name: str, shape: tuple[int | None, ...]) -> Floats:
    """Takes a tensor out of an artifact's and checks it. A None in `shape` allows any length."""
    if name not in tensors:
        raise ValueError(f"it lacks the tensor {name!r}")
    tensor = tensors.pop(name)
    fits = tensor.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, tensor.shape, strict=True)
    )
    if tensor.dtype != np.float64 or not fits:
        raise ValueError(f"the tensor {name!r} has the wrong type or shape")
    if not (np.abs(tensor) < LARGEST_NUMBER).all():
        raise ValueError(f"the tensor {name!r} holds a number that is too large, or is not one")
    return tensor
