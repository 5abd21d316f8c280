"""The folded form gives positions at any depth role vectors of one fixed size.

    r(root) = a dense unit vector        r(pL) = P_L r(p)        r(pR) = P_R r(p)

Each P shuffles the entries with random signs, and then turns each neighbouring pair by 45 degrees.
Without the turn, roles would recur along a spine, and two opposite violations could cancel.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from hgcompile.binding import seeded
from hgcompile.errors import HgcompileError, option
from hgcompile.harmony.structure import ROOT, Position, key_of
from hgcompile.support import limits
from hgcompile.support.arrays import Arrays, Floats

# At 64, two violations on a spine of depth 500 can score as little as 0.64.
DEFAULT_DIM = 128
_TURN = math.sqrt(0.5) * np.array([[1.0, -1.0], [1.0, 1.0]])


class RoleVectors(NamedTuple):
    """The `root` has a role, and two orthogonal matrices lead from any role to its children's."""

    root: Floats
    left: Floats
    right: Floats

    @classmethod
    def seeded(cls, seed: int, dim: int) -> Self:
        root = np.fft.irfft(seeded.unitary(seed, "root role", dim), dim)
        return cls(root, _step(seed, "left", dim), _step(seed, "right", dim))

    @property
    def steps(self) -> tuple[Floats, Floats]:
        return self.left, self.right

    def of(self, positions: Iterable[Position]) -> Floats:
        """Gives the roles of some positions, one a row."""
        known, rows = {key_of(ROOT): self.root}, []
        for position in positions:
            path = []
            while key_of(position) not in known:
                path.append(position)
                position //= 2
            role = known[key_of(position)]
            for child in reversed(path):
                role = known[key_of(child)] = self.steps[child % 2] @ role
            rows.append(role)
        return np.array(rows).reshape(-1, len(self.root))

    def arrays(self) -> Arrays:
        return {f"role_{name}": array for name, array in self._asdict().items()}


def check_dim(dim: int) -> None:
    if dim % 2 or not limits.LEAST_FOLDED_DIM <= dim <= limits.FOLDED_DIM:
        raise HgcompileError(
            f"for tensor products, {option('dim')} is an even number from "
            f"{limits.LEAST_FOLDED_DIM} to {limits.FOLDED_DIM:,}, not {dim:,}"
        )


def _step(seed: int, side: str, dim: int) -> Floats:
    keys = np.frombuffer(seeded.stream(seed, f"shuffle {side}", b"", 8 * dim), ">u8")
    shuffle = np.eye(dim)[keys.argsort(kind="stable")]
    signed = seeded.signs(seed, f"signs {side}", dim)[:, None] * shuffle
    return np.asarray((_TURN @ signed.reshape(-1, 2, dim)).reshape(dim, dim))
