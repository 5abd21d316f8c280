"""What every way of binding fillers to positions provides."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Protocol

from numpy.typing import ArrayLike, NDArray

from hgcompile.errors import HgcompileError
from hgcompile.harmony.constraints import Constraints, Floats
from hgcompile.harmony.structure import Structure
from hgcompile.harmony.weights import Weights

# A flat NumPy vector, or a binding's own more compact form.
State = Any
Tensors = dict[str, NDArray[Any]]
Vectors = Mapping[str, ArrayLike]


@dataclass(frozen=True)
class Options:
    """The choices that a network is compiled with. A binding fills in `dim` if it has one."""

    binding: str = "tpr"
    normal_form: str = "flexible"
    basis: str = "local"
    dim: int | None = None
    depth: int = 4
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in (("dim", 1), ("depth", 0), ("seed", 0)):
            value = getattr(self, name)
            if (name, value) == ("dim", None):
                continue
            if not isinstance(value, Integral) or int(value) < least:
                raise HgcompileError(f"{name} is a whole number from {least} up, not {value!r}")
            object.__setattr__(self, name, int(value))


class Reading(NamedTuple):
    """The structure found in a state, and the length of what it leaves unexplained.

    `complete` is false if that residual could hide a constituent, and `advice` then says why.
    """

    structure: Structure
    residual: float
    complete: bool
    advice: str = ""


class Binding(Protocol):
    @property
    def constraints(self) -> Constraints: ...

    @property
    def options(self) -> Options: ...

    def encode(self, structure: Structure) -> State:
        """The state that holds a structure of any depth."""

    def flatten(self, structure: Structure, depth: int) -> Floats:
        """The same state as a flat vector, in the order of `weights(depth)`."""

    def is_state(self, value: object) -> bool:
        """Whether a value has the type of one state; its size is checked when it is used."""

    def read(self, state: State) -> Reading:
        """Recover the structure from the state alone."""

    def energy(self, state: State, readout: str) -> float:
        """The state's energy, by the "cleanup" or the "linear" read-out."""

    def weights(self, depth: int) -> Weights:
        """The explicit weights for structures down to a depth."""

    def exported(self, depth: int) -> dict[str, Any]:
        """The named arrays that an exported file holds, the weight matrix first."""

    def tensors(self) -> Tensors:
        """What the artifact must store beside the constraints."""

    def summary(self, depth: int) -> list[str]:
        """A few lines on the size and the exactness of the weights down to a depth."""

    def picture(self) -> tuple[Floats, str]:
        """A part of W that is small enough to draw, and a caption that says which."""
