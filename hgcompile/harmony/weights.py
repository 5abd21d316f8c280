"""The squares multiplied out: E(a) = constant - bias.a - a.W.a, with one unit a constituent.

W[p, p] = -(Is'Is + NeedL'NeedL + NeedR'NeedR)      W[p, p.side] = Need_side' Is
bias[root] = 2 Is' start                            constant = 1
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints, Floats
from hgcompile.harmony.structure import ROOT, Constituent, position_count
from hgcompile.support import limits
from hgcompile.support.progress import track

_BYTES_AN_ENTRY = 12
_ENTRIES_A_CHUNK = 2_000_000
DEEPEST_FLAT = 40


@dataclass(frozen=True, eq=False)
class Weights:
    """E(a) = constant - bias.a - a.W.a, with W symmetric.

    `note` says where that is exact. `caveat` is empty unless it may misjudge a tree that it holds.
    """

    W: Any
    bias: Floats
    constant: float
    note: str = ""
    caveat: str = ""

    @property
    def units(self) -> int:
        return len(self.bias)

    def arrays(self) -> dict[str, Any]:
        return {"W": self.W, "bias": self.bias, "constant": np.array(self.constant)}

    def energy(self, vector: Floats) -> float:
        vector = from_tensor(vector)
        return float(self.constant - np.dot(self.bias, vector) - np.dot(vector, self.W @ vector))


@dataclass(frozen=True, eq=False)
class Squares:
    """E(a) = |matrix a - target|^2. The matrix has at most three entries a unit, unlike W."""

    matrix: Any
    target: Floats
    note: str = ""
    caveat: str = ""

    @property
    def units(self) -> int:
        return int(self.matrix.shape[1])


def from_tensor(value: Any) -> Any:
    """A PyTorch tensor, on any device and of any real type, as an array; all else as it is."""
    if not hasattr(value, "detach"):
        return value
    tensor = value.detach().cpu()
    return (tensor.double() if tensor.is_floating_point() else tensor).numpy()


def unit_count(constraints: Constraints, depth: int) -> int:
    if depth < 0:
        raise HgcompileError(f"a depth is 0 or more, not {depth}")
    if depth > DEEPEST_FLAT:
        raise LimitError(f"depth {depth} is too large: it has more than 2^{depth} positions")
    return position_count(depth) * constraints.filler_count


def entry_count(constraints: Constraints, depth: int) -> int:
    """An upper bound on W's non-zero entries, found without multiplying anything out."""
    supplies, left, right = (
        np.bincount(rows[rows != NONE], minlength=len(constraints.symbols))
        for rows in (constraints.category, constraints.need_left, constraints.need_right)
    )
    positions = unit_count(constraints, depth) // constraints.filler_count
    within = int(supplies @ supplies + left @ left + right @ right)
    return positions * within + (positions - 1) * int((left + right) @ supplies)


def explicit_weights(constraints: Constraints, depth: int) -> Weights:
    """The whole sparse W. Filler f at position p is unit (p - 1) * fillers + f."""
    from scipy import sparse

    units, entries = unit_count(constraints, depth), entry_count(constraints, depth)
    if entries > limits.WEIGHT_ENTRIES:
        raise LimitError(_too_large(constraints, depth))
    supplies, need_left, need_right = constraints.matrices
    count = position_count(depth)
    within = -sum(matrix.T @ matrix for matrix in constraints.matrices)
    blocks = [(sparse.eye_array(count, format="csr"), within)]
    parents = np.arange(count // 2, dtype=np.int32)
    for side, needs in enumerate((need_left, need_right) if depth else (), 1):
        edges = (np.ones(len(parents)), (parents, 2 * parents + side))
        link, block = sparse.csr_array(edges, shape=(count, count)), needs.T @ supplies
        blocks += [(link, block), (link.T.tocsr(), block.T)]
    # Filled a few positions at a time, so that building W takes little more room than W.
    data, columns = np.empty(entries), np.empty(entries, np.int32)
    row_ends, filled = [np.zeros(1, np.int32)], 0
    step = max(1, _ENTRIES_A_CHUNK * count // entries)
    for first in track(range(0, count, step), "Multiplying out W"):
        rows: Any = sum(
            sparse.kron(link[first : first + step], b, format="csr") for link, b in blocks
        )
        data[filled : filled + rows.nnz] = rows.data
        columns[filled : filled + rows.nnz] = rows.indices
        row_ends.append(rows.indptr[1:].astype(np.int32) + filled)
        filled += rows.nnz
    parts = (data[:filled], columns[:filled], np.concatenate(row_ends))
    bias = np.zeros(units)
    bias[constraints.fillers_of[constraints.start]] = 2
    return Weights(sparse.csr_array(parts, shape=(units, units)), bias, 1.0, exact_to(depth))


def weights_among(constraints: Constraints, units: Sequence[Constituent]) -> Weights:
    """The rows and columns of W that belong to some units, at any depth."""
    from scipy import sparse

    rows = {(ROOT, constraints.start): 0}
    row_numbers, column_numbers, signs = [], [], []
    for column, (position, filler) in enumerate(units):
        places = (position, 2 * position, 2 * position + 1)
        for place, category, sign in zip(
            places, constraints.columns[filler], (1.0, -1.0, -1.0), strict=True
        ):
            if category != NONE:
                row_numbers.append(rows.setdefault((place, category), len(rows)))
                column_numbers.append(column)
                signs.append(sign)
    factor = sparse.csr_array((signs, (row_numbers, column_numbers)), (len(rows), len(units)))
    return Weights(-(factor.T @ factor), 2 * factor[[0]].toarray()[0], 1.0)


def factored_weights(constraints: Constraints, depth: int) -> Squares:
    """The energy of the same flat vectors, with the squares left as they are."""
    from scipy import sparse

    if 3 * (units := unit_count(constraints, depth)) > limits.WEIGHT_ENTRIES // 4:
        raise LimitError(f"depth {depth} is too large: a state has {units:,} units")
    count, (supplies, *needs) = position_count(depth), constraints.matrices
    own = np.arange(count)
    matrix: Any = sparse.kron(sparse.eye_array(2 * count + 1, count), supplies, format="csr")
    for side, need in enumerate(needs, 1):
        link = sparse.csr_array((np.ones(count), (2 * own + side, own)), (2 * count + 1, count))
        matrix -= sparse.kron(link, need, format="csr")
    target = np.zeros(matrix.shape[0])
    target[constraints.start] = 1
    used = np.flatnonzero(np.diff(matrix.indptr) + target)
    return Squares(matrix[used], target[used], exact_to(depth))


def exact_to(depth: int) -> str:
    return f"exact for every state down to depth {depth}"


def _too_large(constraints: Constraints, depth: int) -> str:
    entries = entry_count(constraints, depth)
    fitting = [d for d in range(depth) if entry_count(constraints, d) <= limits.WEIGHT_ENTRIES]
    advice = f"the largest depth that fits is {fitting[-1]}" if fitting else "no depth fits"
    return (
        f"W at depth {depth} is too large: {unit_count(constraints, depth):,} units and up to "
        f"{entries:,} weights ({entries * _BYTES_AN_ENTRY / 1e9:,.1f} GB), where the limit is "
        f"{limits.WEIGHT_ENTRIES:,} weights; {advice}"
    )
