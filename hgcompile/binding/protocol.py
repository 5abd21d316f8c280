"""What every way of binding fillers to positions provides."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hgcompile.errors import HgcompileError, whole_number
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import Mismatch, Weights
from hgcompile.harmony.structure import Constituents, Position, Structure, deepest
from hgcompile.support.arrays import Arrays, Floats

# A flat NumPy vector, or a binding's own more compact form.
State = Any
Tensors = dict[str, NDArray[Any]]
Vectors = Mapping[str, ArrayLike]

# A product of four such numbers is still a float.
LARGEST_NUMBER = 1e70
_SURE_DEVIATIONS = 6
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Options:
    """The choices that a network is compiled with.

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

    @property
    def is_holographic(self) -> bool:
        return self.binding == "hrr"

    def __post_init__(self) -> None:
        for name, least in (("dim", 1), ("depth", 0), ("seed", 0)):
            value = getattr(self, name)
            if (name, value) != ("dim", None):
                object.__setattr__(self, name, whole_number(name, value, least))


class Reading(NamedTuple):
    """The structure found in a state, and the length of what it leaves unexplained.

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
        """The same reading, of a state that also has a part of this length outside every filler."""
        residual = math.hypot(self.residual, outside)
        if outside > 0.5:
            return Reading(self.structure, residual, False, "it is no sum of the fillers")
        return self._replace(residual=residual)


class ErrorBar(NamedTuple):
    """The standard deviation of a linear energy, 0 if it is exact.

    `caveat` says why the value may be further off than that, if it may. With `exact_at_zero`, the
    spread is that of the violations alone, so a grammatical tree has none. `gap` is the least
    energy of an ungrammatical one.
    """

    spread: float = 0.0
    caveat: str = ""
    exact_at_zero: bool = False
    gap: float = 1.0

    def verdict(self, value: float) -> bool | None:
        """Whether the true energy is 0 and not the gap or more; None if the value cannot tell."""
        margin = max(0 if self.exact_at_zero else _SURE_DEVIATIONS * self.spread, _ROUNDING)
        if self.caveat or value < -margin:
            return None
        if value > margin:
            return False
        return True if value + margin < self.gap else None


class Shortfall(NamedTuple):
    """The size that a structure needs, and a sentence that says so."""

    size: int
    message: str


class Fault(NamedTuple):
    """A stored weight that is not what it should be, and a structure whose energy it changes."""

    message: str
    structure: Structure


class FoldedForm(NamedTuple):
    """The five factors of a folded W. `duals` lead from a distributed basis to the local one."""

    constraints: Constraints
    root: Floats
    left: Floats
    right: Floats
    duals: Floats | None
    note: str
    caveat: str

    @property
    def width(self) -> int:
        rows = self.constraints.filler_count if self.duals is None else self.duals.shape[1]
        return int(rows) * len(self.root)


EnergyForm = Mismatch | Weights | FoldedForm


class Binding(Protocol):
    """A binding names this as its base, and so takes the defaults of an exact, flat one."""

    constraints: Constraints
    options: Options

    def encode(self, structure: Constituents) -> State:
        """The state that holds a structure of any depth."""

    def flatten(self, structure: Constituents, depth: int) -> Floats:
        """The same state as a flat vector, in the order of `weights(depth)`."""

    def is_state(self, value: object) -> bool:
        """Whether a value has the type of one state; its size is checked when it is used."""
        return isinstance(value, np.ndarray) and value.ndim == 1

    def read(self, state: State) -> Reading:
        """Recover the structure from the state alone."""

    def energy(self, state: State, readout: str) -> float:
        """The state's energy, by the "cleanup" or the "linear" read-out."""

    def correlate(self, state: State, positions: Sequence[Position]) -> Floats:
        """Shape (positions, fillers): how much of each filler the state holds at each position."""

    def superpose(self, positions: Sequence[Position], activations: Floats, like: State) -> State:
        """The sum of each filler at each position times its activation, in the form of `like`."""

    def weights(self, depth: int) -> Weights:
        """The explicit weights for structures down to a depth."""

    def depth_held(self, depth: int) -> int | None:
        """The depth of the deepest tree that `weights(depth)` is for; None if it is for all."""
        return depth

    def weight_count(self, depth: int) -> int:
        """At most how many numbers `weights(depth).W` takes, found without building it."""

    def error_bar(self, structure: Constituents, value: float) -> ErrorBar:
        """How far this value, the linear read-out of a structure, may be from its energy."""
        return ErrorBar()

    def shortfall(self, structure: Constituents) -> Shortfall:
        """What to compile with, given that this structure could not be encoded or read back."""

    def faults(self) -> Iterator[Fault | None]:
        """Test the stored `tensors()` against their definition; None for each test passed."""
        return iter(())

    def energy_form(self, depth: int) -> EnergyForm:
        """The cheapest way for another library to compute the energy of `weights(depth)`."""
        return self.weights(depth)

    def arrays(self, depth: int) -> Arrays:
        """`weights(depth)` as arrays by name, with the matrix first."""

    def vectors(self, depth: int, compact: bool = False) -> Arrays:
        """What the states of `weights(depth)` are made of; if `compact`, in the fewest bytes."""
        return {}

    def tensors(self) -> Tensors:
        """What the artifact must store beside the constraints."""
        return {}


def check_depth(structure: Constituents, depth: int) -> None:
    if deepest(structure) > depth:
        raise HgcompileError(
            f"this tree's normal form has depth {deepest(structure)}, "
            f"so it does not fit in a vector of depth {depth}"
        )


def take_floats(tensors: Tensors, name: str, shape: tuple[int | None, ...]) -> Floats:
    """Remove a tensor from an artifact's; None in `shape` is any length."""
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
