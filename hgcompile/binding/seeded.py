"""Generated vectors are unitary, and follow from a seed and a name alone.

Artifacts store the seed and not the vectors, so nothing here may ever give other values.
"""

import cmath
import hashlib
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.support.arrays import Floats

# Phases are one angle for each frequency, in 256ths of a turn. Adding two rows of them convolves
# their vectors, exactly.
Phases = NDArray[np.uint8]
# Spectra have the D // 2 + 1 terms of a real vector's Fourier transform along the last axis.
Spectra = NDArray[np.complex128]

LEVELS = 256
_HALF_TURN = [cmath.rect(1, 2 * math.pi * step / LEVELS) for step in range(LEVELS // 2)]
PHASORS: Spectra = np.array(_HALF_TURN + [-phasor for phasor in _HALF_TURN])


def stream(seed: int, use: str, name: bytes, length: int) -> bytes:
    return hashlib.shake_256(f"{seed}:{use}:".encode() + name).digest(length)


def complex_phases(seed: int, use: str, names: Sequence[bytes], count: int) -> Phases:
    """Draws `count` phases for each name, one row a name."""
    table = np.empty((len(names), count), np.uint8)
    cells = table.reshape(-1).data
    for row, name in enumerate(names):
        cells[row * count : (row + 1) * count] = stream(seed, use, name, count)
    return table


def phases(seed: int, use: str, names: Sequence[bytes], dim: int, count: int = 0) -> Phases:
    """Draws a real vector's phases for each name; with `count`, only for the lowest frequencies."""
    count = count or dim // 2 + 1
    table = complex_phases(seed, use, names, count)
    # These two terms of a real vector's transform are real, so they take only a sign.
    table[:, 0] &= LEVELS // 2
    if dim == 2 * (count - 1):
        table[:, -1] &= LEVELS // 2
    return table


def unitary(seed: int, use: str, dim: int) -> Spectra:
    """Gives the spectrum of a vector that is the only one of its use, and so has no name."""
    return np.asarray(PHASORS.take(phases(seed, use, [b""], dim)[0]))


def signs(seed: int, use: str, dim: int) -> Floats:
    return np.where(np.frombuffer(stream(seed, use, b"", dim), np.uint8) < LEVELS // 2, 1.0, -1.0)


# Measuring capacity makes thousands of codebooks for one grammar.
@lru_cache(maxsize=1)
def symbol_digests(constraints: Constraints) -> list[bytes]:
    digests: list[bytes] = []
    for kind, name, parts in constraints.symbols:
        text = f"{kind.value}:{name}".encode(errors="surrogatepass")
        digests.append(hashlib.sha256(text + b"".join(digests[part] for part in parts)).digest())
    return digests


@lru_cache(maxsize=1)
def filler_names(constraints: Constraints) -> list[bytes]:
    """Names each filler by the digests of what it is and needs, which no other rule can change.

    Fillers that agree in all three are told apart by their number among such twins.
    """
    digests, names = symbol_digests(constraints), []
    twins: dict[tuple[int, int, int], int] = {}
    for column in constraints.columns:
        twins[column] = twin = twins.get(column, -1) + 1
        name = b"".join([digests[symbol] for symbol in column if symbol != NONE])
        names.append(name + b"%d" % twin if twin else name)
    return names
