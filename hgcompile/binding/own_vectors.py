"""A user may give vectors of their own for words and categories."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hgcompile.binding.protocol import Fault, Tensors, Vectors, take_floats
from hgcompile.errors import HgcompileError, LimitError, listing
from hgcompile.grammar.model import NONE, Kind
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.structure import ROOT
from hgcompile.support import limits
from hgcompile.support.arrays import Floats, Integers, from_tensor
from hgcompile.support.files import PathLike
from hgcompile.text.decoding import composed

_PAIRS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class OwnVectors:
    """The rows of `vectors` have length 1, and `row_of` gives each filler's row, or NONE.

    Several fillers share a row when it is their category's. Each then adds a part of its own.
    """

    vectors: Floats
    row_of: Integers

    @classmethod
    def given(cls, constraints: Constraints, vectors: Vectors | None) -> Self:
        if vectors is not None and not isinstance(vectors, Mapping):
            raise HgcompileError("vectors is a mapping from names of words or categories to arrays")
        row_of = np.full(constraints.filler_count, NONE, np.int32)
        if not vectors:
            return cls(np.zeros((0, 0)), row_of)
        named = _fillers_named(constraints, list(vectors))
        names = sorted(named, key=named.__getitem__)
        rows = [_unit_vector(name, vectors[name]) for name in names]
        for row, name in enumerate(names):
            if (earlier := row_of[named[name][0]]) != NONE:
                raise HgcompileError(f"{names[earlier]!r} and {name!r} name the same vector")
            if len(rows[row]) != len(rows[0]):
                raise HgcompileError(
                    f"the vectors must have one length, but {names[0]!r} has {len(rows[0]):,} "
                    f"numbers and {name!r} has {len(rows[row]):,}"
                )
            row_of[named[name]] = row
        return cls(np.array(rows), row_of)

    @classmethod
    def take(cls, constraints: Constraints, tensors: Tensors) -> Self:
        """Takes what `tensors()` gave out of an artifact's tensors."""
        if "vectors" not in tensors:
            return cls.given(constraints, None)
        vectors = take_floats(tensors, "vectors", (None, None))
        row_of = tensors.pop("vector_of", np.zeros(0))
        if row_of.dtype != np.int32 or row_of.shape != (constraints.filler_count,):
            raise ValueError("the tensor 'vector_of' is missing, or has the wrong type or shape")
        if set(row_of.tolist()) - {NONE} != set(range(len(vectors))) or not vectors.size:
            raise ValueError("the tensor 'vector_of' does not match the rows of 'vectors'")
        return cls(vectors, row_of)

    def tensors(self) -> Tensors:
        return {"vectors": self.vectors, "vector_of": self.row_of} if self else {}

    def faults(self, constraints: Constraints) -> Iterator[Fault | None]:
        lengths = np.linalg.norm(self.vectors, axis=1)
        for filler in self.fillers:
            length, name = lengths[self.row_of[filler]], constraints.show_filler(filler)
            message = f"the stored vector of {name} has length {length:.12g}, not 1"
            yield None if abs(length - 1) < 1e-12 else Fault(message, frozenset({(ROOT, filler)}))

    def __len__(self) -> int:
        return len(self.vectors)

    @property
    def length(self) -> int:
        return int(self.vectors.shape[1])

    @cached_property
    def fillers(self) -> list[Filler]:
        return [int(filler) for filler in np.flatnonzero(self.row_of != NONE)]

    @cached_property
    def shares(self) -> NDArray[np.bool_]:
        """Tells for each filler whether it shares its row with others."""
        users = np.bincount(self.row_of + 1)
        return np.asarray((self.row_of != NONE) & (users[self.row_of + 1] > 1))

    @cached_property
    def sole(self) -> list[Filler]:
        """Lists the fillers that have a row to themselves, and so take it as it is."""
        return [filler for filler in self.fillers if not self.shares[filler]]

    @cached_property
    def rank(self) -> int:
        """Gives the rank of the vectors of the `sole` fillers."""
        return int(np.linalg.matrix_rank(self.vectors[self.row_of[self.sole]], tol=1e-6))

    @cached_property
    def closest(self) -> tuple[float, Filler, Filler]:
        """Gives the least distance between the vectors of two `sole` fillers, and those two."""
        vectors, best = self.vectors[self.row_of[self.sole]], (np.inf, NONE, NONE)
        step = max(1, _PAIRS_AT_ONCE // max(len(vectors), 1))
        for first in range(1, len(vectors), step):
            cosines = vectors[first : first + step] @ vectors.T
            cosines[~np.tri(len(cosines), len(vectors), first - 1, bool)] = -np.inf
            row, column = divmod(int(cosines.argmax()), len(vectors))
            distance = float(np.linalg.norm(vectors[first + row] - vectors[column]))
            best = min(best, (distance, self.sole[column], self.sole[first + row]))
        return best


def load_vectors(path: PathLike) -> dict[str, NDArray[Any]]:
    """Reads vectors by name from a file that `numpy.savez(path, dog=..., cat=...)` wrote."""
    try:
        with zipfile.ZipFile(path) as archive:
            if (
                size := sum(member.file_size for member in archive.infolist())
            ) > limits.VECTOR_FILE_BYTES:
                raise LimitError(f"{path}: these vectors are too large ({size / 1e9:,.1f} GB)")
            vectors = {}
            for member in archive.namelist():
                with archive.open(member) as stream:
                    vectors[member.removesuffix(".npy")] = np.lib.format.read_array(stream)
    except OSError as error:
        raise HgcompileError(f"{path}: cannot read this file: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError) as error:
        message = f"{path}: this is not an .npz file of numeric arrays ({error})"
        raise HgcompileError(message) from None
    if not vectors:
        raise HgcompileError(f"{path}: this file holds no vectors")
    return vectors


def _fillers_named(constraints: Constraints, names: list[str]) -> dict[str, list[Filler]]:
    """Finds each name's fillers. A word comes before a category, and `NAME ->` is a category."""
    categories: dict[str, list[Filler]] = {}
    for (kind, name, _), fillers in zip(
        constraints.shown_symbols, constraints.all_fillers_of, strict=True
    ):
        if kind is Kind.CATEGORY and fillers:
            categories[f"{name} ->"] = categories.setdefault(name, [])
            categories[name] += fillers
    categories |= {word: constraints.fillers_of[c] for word, c in constraints.words.items()}
    found = {name: categories.get(name, categories.get(composed(str(name)))) for name in names}
    if lacking := [repr(name) for name, category in found.items() if category is None]:
        raise HgcompileError(
            f"vectors are given for {listing(lacking)}, but the grammar has no such word, "
            "and no such category with a rule"
        )
    return {name: fillers for name, fillers in found.items() if fillers is not None}


def _unit_vector(name: str, given: Any) -> Floats:
    try:
        vector = np.asarray(from_tensor(given))
    except (TypeError, ValueError):
        vector = np.array(None)
    if vector.ndim != 1 or vector.dtype.kind not in "biuf" or not np.isfinite(vector).all():
        raise HgcompileError(f"the vector of {name!r} must be one row of finite real numbers")
    if not vector.any():
        raise HgcompileError(f"the vector of {name!r} has no number but 0, and so no direction")
    # It is scaled first, since the squares of very large or small numbers are out of range.
    scaled = vector.astype(float) / np.abs(vector.astype(float)).max()
    return np.asarray(scaled / np.sqrt(np.square(scaled).sum()))
