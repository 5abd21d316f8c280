"""The vectors of atoms and of the two roles, checked as the user gives them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.harmony.constraints import Floats

MOST_ATOMS = 1_000

# Names, each of which gets a unit of its own, or a vector for each name.
Atoms = Iterable[str] | Mapping[str, ArrayLike]
Roles = str | ArrayLike

NAMED_ROLES = {
    "local": [[1.0, 0.0], [0.0, 1.0]],
    # Orthonormal, with no element zero: a rotation of the local roles.
    "distributed": [[0.8, 0.6], [-0.6, 0.8]],
}

# Within these lengths, a product of one vector for each level stays in floating-point range.
_SHORTEST, _LONGEST = 1e-6, 1e6


def role_vectors(roles: Roles) -> Floats:
    """r0 and r1 as the rows of an array."""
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
    if len(given) > MOST_ATOMS:
        raise LimitError(f"{len(given):,} atoms are more than the limit of {MOST_ATOMS:,}")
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
