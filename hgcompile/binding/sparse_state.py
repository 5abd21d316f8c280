"""A state of the local tensor product is kept as its few active units."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from hgcompile.errors import HgcompileError
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import Activations
from hgcompile.harmony.structure import ROOT, Constituent


class SparseState:
    """This state lists the activation of each active (position, filler). Every other unit is 0."""

    # The network that hands a state out says here what its units mean, so that others refuse it.
    maker: bytes | None = None

    def __init__(self, activations: Activations | Iterable[tuple[Constituent, float]]) -> None:
        self._pairs = list(activations.items() if isinstance(activations, Mapping) else activations)

    @cached_property
    def activations(self) -> dict[Constituent, float]:
        """This dictionary is made only when it is read, since deep positions' hashes collide."""
        return dict(self._pairs)

    def pairs(self) -> list[tuple[Constituent, float]]:
        """Lists the active units with their activations, also after `activations` was changed."""
        return list(self.activations.items()) if "activations" in vars(self) else self._pairs

    def units_of(self, constraints: Constraints) -> list[tuple[Constituent, float]]:
        """Gives the `pairs`, and refuses a state with units that this network lacks."""
        fillers, active = range(constraints.filler_count), self.pairs()
        if [at for (at, filler), _ in active if at < ROOT or filler not in fillers]:
            raise HgcompileError("this state has units that this network lacks")
        return active

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SparseState) and self.activations == other.activations

    def __repr__(self) -> str:
        return f"SparseState(activations={self.activations})"
