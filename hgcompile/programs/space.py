"""A tree is a recursive tensor product, in which cons(p, q) = p (x) r0 + q (x) r1.

A vector holds one tensor for each depth, from 0 up, each flattened in C order. The tensor of depth
d has an axis for the atom's vector and then d role axes, from the leaf's step to the root's.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial import distance

from hgcompile.errors import HgcompileError, LimitError, UnreadableStateError, listing
from hgcompile.programs.syntax import (
    CAR,
    CDR,
    Pair,
    PairTree,
    Path,
    leaves,
    show_atom,
    show_path,
    tree_depth,
)
from hgcompile.support import limits
from hgcompile.support.arrays import Floats
from hgcompile.support.choices import Basis

# A bound on the rounding error must be this many times smaller than the tolerance.
_ROUNDING_MARGIN = 100


class TreeSpace:
    """The `atoms` have shape (names, F) and may be dependent. The `roles` have shape (2, R).

    A vector within `tolerance` of an atom's is that atom, and within it of zero is nothing.
    """

    def __init__(self, atoms: Mapping[str, Floats], roles: Floats) -> None:
        self.names = list(atoms)
        self.atoms = np.array(list(atoms.values()))
        self.roles = roles
        # This is the dual basis: unbinding[i] . roles[j] is 1 if i = j, and 0 otherwise.
        self.unbinding = np.linalg.pinv(roles).T.astype(np.float64)
        self._numbers = {name: number for number, name in enumerate(self.names)}
        with_zero = np.vstack([self.atoms, np.zeros(self.atoms.shape[1])])
        self.tolerance = float(distance.pdist(with_zero).min()) / 4
        if not self.tolerance:
            raise HgcompileError("two of the atoms have the same vector")

    def units(self, depth: int) -> int:
        """Counts the units down to a depth: F (1 + R + ... + R^depth), which is 0 at depth -1."""
        width, fan = self.atoms.shape[1], self.roles.shape[1]
        return int(width * (fan ** (depth + 1) - 1) // (fan - 1))

    def check_depth(self, depth: int, what: str) -> None:
        if depth > limits.PROGRAM_TREE_DEPTH:
            raise LimitError(
                f"{what} has depth {depth}, past the limit of {limits.PROGRAM_TREE_DEPTH} levels"
            )
        if self.units(depth) > limits.PROGRAM_LAYER_UNITS:
            raise LimitError(
                f"{what} has depth {depth}, which takes {self.units(depth):,} units where the "
                f"limit is {limits.PROGRAM_LAYER_UNITS:,}; "
                f"each level multiplies them by {self.roles.shape[1]}"
            )
        growth = np.linalg.cond(self.roles) ** depth * np.abs(self.atoms).max()
        if growth * np.finfo(float).eps * _ROUNDING_MARGIN > self.tolerance:
            raise LimitError(
                f"{what} has depth {depth}, at which rounding error could confuse atoms; "
                "use roles that are nearer to orthonormal, or atoms that lie further apart"
            )

    def atom_vector(self, atom: str) -> Floats:
        if atom not in self._numbers:
            known = listing(map(show_atom, self.names))
            raise HgcompileError(f"the atom {show_atom(atom)} has no vector; the atoms are {known}")
        vector: Floats = self.atoms[self._numbers[atom]]
        return vector

    def cons_matrix(self, side: int, depth: int) -> sparse.csr_array:
        """Makes W_cons0 or W_cons1, of shape (units(depth + 1), units(depth))."""
        return self._binding_matrix(self.roles[side], depth)

    def select_matrix(self, side: int, depth: int) -> sparse.csr_array:
        """Makes W_car or W_cdr, of shape (units(depth - 1), units(depth))."""
        return self._binding_matrix(self.unbinding[side], depth - 1).T.tocsr()

    def path_matrix(self, path: Path, depth: int) -> sparse.csr_array:
        """Multiplies W_car and W_cdr along a path. The product has no rows if that is too long."""
        product = sparse.eye_array(self.units(max(-1, depth - len(path))), format="csr")
        for level, side in reversed(list(enumerate(path[: depth + 1]))):
            product = product @ self.select_matrix(side, depth - level)
        return product

    def encode(self, tree: PairTree, depth: int) -> Floats:
        if tree_depth(tree) > depth:
            raise HgcompileError(
                f"this tree has depth {tree_depth(tree)}, so it does not fit in depth {depth}"
            )
        tensors = [np.zeros((self.atoms.shape[1],) + (2,) * level) for level in range(depth + 1)]
        for path, atom in leaves(tree):
            tensors[len(path)].T[path] = self.atom_vector(atom)
        return np.concatenate([_on_role_axes(tensor, self.roles).ravel() for tensor in tensors])

    def decode(self, vector: Floats) -> PairTree:
        """Reads the tree that a vector holds. All of the vector must belong to one whole tree."""
        found: dict[Path, str] = {}
        for tensor in self.tensors(vector):
            found |= self._atoms_in(_on_role_axes(tensor, self.unbinding.T))
        return _assemble(found)

    def tensors(self, vector: Floats) -> list[Floats]:
        """Splits a vector into its tensor for each depth, of shape (F, R, ..., R)."""
        sizes = [self.units(depth) for depth in range(limits.PROGRAM_TREE_DEPTH + 1)]
        if vector.ndim != 1 or len(vector) not in sizes:
            allowed = listing(map(str, sizes[:6]))
            raise HgcompileError(f"a tree's vector has {allowed}, ... units, not {vector.shape}")
        parts = np.split(vector, sizes[: sizes.index(len(vector))])
        fan = self.roles.shape[1]
        return [part.reshape((-1,) + (fan,) * depth) for depth, part in enumerate(parts)]

    def _binding_matrix(self, role: Floats, depth: int) -> sparse.csr_array:
        """Makes the matrix that adds a role axis, which moves each tensor one depth down."""
        columns = self.units(depth)
        used = np.flatnonzero(role)
        rows = self.units(0) + len(role) * np.arange(columns)[:, None] + used
        entries = (np.tile(role[used], columns), rows.ravel(), len(used) * np.arange(columns + 1))
        return sparse.csc_array(entries, shape=(self.units(depth + 1), columns)).tocsr()

    def _atoms_in(self, unbound: Floats) -> dict[Path, str]:
        # Transposed, the role axes run from the root down and the atom's axis comes last.
        by_path = unbound.T
        occupied = ~(np.linalg.norm(by_path, axis=-1) < self.tolerance)
        found = {}
        for path in map(tuple, np.argwhere(occupied).tolist()):
            distances = np.linalg.norm(self.atoms - by_path[path], axis=1)
            if not distances.min() < self.tolerance:
                raise _not_a_tree(f"what it holds at {_place(path)} is not an atom")
            found[path] = self.names[distances.argmin()]
        return found


def _on_role_axes(tensor: Floats, matrix: Floats) -> Floats:
    """Multiplies each role axis by a matrix. Each goes last in its turn, so the order is kept."""
    for _ in range(tensor.ndim - 1):
        tensor = np.tensordot(tensor, matrix, axes=(1, 0))
    return tensor


def _assemble(found: dict[Path, str]) -> PairTree:
    pairs = {path[:length] for path in found for length in range(len(path))}

    def build(path: Path) -> PairTree:
        if (path in found) == (path in pairs):
            fault = "both an atom and a pair" if path in found else "nothing"
            raise _not_a_tree(f"it holds {fault} at {_place(path)}")
        return found[path] if path in found else Pair(build((*path, CAR)), build((*path, CDR)))

    return build(())


def _place(path: Path) -> str:
    return f"its {show_path(path).removesuffix('(s)')}" if path else "its root"


def _not_a_tree(reason: str) -> UnreadableStateError:
    return UnreadableStateError(f"this vector is not a tree: {reason}")


# Atoms are names, each of which gets a unit of its own, or a vector for each name.
Atoms = Iterable[str] | Mapping[str, ArrayLike]
Roles = Basis | Floats | Sequence[Floats] | Sequence[Sequence[float]]

NAMED_ROLES = {
    "local": [[1.0, 0.0], [0.0, 1.0]],
    # These are the local roles rotated, so they are orthonormal and have no element 0.
    "distributed": [[0.8, 0.6], [-0.6, 0.8]],
}

# Within these lengths, a product of one vector for each level stays in floating-point range.
_SHORTEST, _LONGEST = 1e-6, 1e6


def role_vectors(roles: Roles) -> Floats:
    """Gives r0 and r1 as the rows of an array."""
    if isinstance(roles, str) and roles not in NAMED_ROLES:
        raise HgcompileError(f"the roles are 'local', 'distributed' or two vectors, not {roles!r}")
    vectors = _rows(NAMED_ROLES[roles] if isinstance(roles, str) else roles, "roles")
    if len(vectors) != 2 or np.linalg.matrix_rank(vectors) < 2:
        raise HgcompileError("the roles must be two linearly independent vectors")
    return vectors


def atom_vectors(atoms: Atoms) -> dict[str, Floats]:
    if isinstance(atoms, str) or not isinstance(atoms, Iterable):
        raise HgcompileError("the atoms are a list of names, or a vector for each name")
    given = list(atoms)
    if not given or not all(isinstance(name, str) for name in given):
        raise HgcompileError("a network needs at least one atom, and atoms are strings")
    if len(given) > limits.PROGRAM_ATOMS:
        raise LimitError(
            f"{len(given):,} atoms are more than the limit of {limits.PROGRAM_ATOMS:,}"
        )
    names = [normalize("NFC", name) for name in given]
    if len(set(names)) < len(names):
        raise HgcompileError(f"the atom {Counter(names).most_common(1)[0][0]!r} is given twice")
    vectors = list(atoms.values()) if isinstance(atoms, Mapping) else np.eye(len(names))
    return dict(zip(names, _rows(vectors, "atoms"), strict=True))


def _rows(vectors: object, what: str) -> Floats:
    try:
        table = np.array(vectors)
    except ValueError:
        table = np.empty(0)
    if table.ndim != 2 or table.dtype.kind not in "biuf":
        raise HgcompileError(f"the {what} must be vectors of real numbers, all of one size")
    rows = table.astype(float)
    largest = np.abs(rows).max(axis=1, initial=0)
    if not np.all((largest >= _SHORTEST) & (largest <= _LONGEST)):
        raise HgcompileError(
            f"each vector of the {what} needs a largest element from {_SHORTEST:g} to {_LONGEST:g}"
        )
    rows.flags.writeable = False
    return rows
