"""The vectors by name, for other tools."""

from typing import Any

import numpy as np

from hgcompile import limits
from hgcompile.binding.hrr.codebook import PARITIES, SIDES, Codebook
from hgcompile.errors import LimitError
from hgcompile.harmony.constraints import Floats

# Past this many numbers a file holds the phases, which take a sixteenth of the room.
_MOST_EXPORTED_NUMBERS = 10_000_000
_MOST_EXPORTED_PHASES = 2 * limits.WEIGHT_ENTRIES


def vector_names(codebook: Codebook, depth: int) -> list[str]:
    """`even: FILLER` for each filler, then `odd: FILLER`, then `left: 1`, `right: 1` and so on."""
    constraints = codebook.constraints
    fillers = list(map(constraints.show_filler, range(constraints.filler_count)))
    roles = [f"{side}: {level}" for level in range(1, depth + 1) for side in SIDES]
    return [f"{parity}: {filler}" for parity in PARITIES for filler in fillers] + roles


def vector_table(codebook: Codebook, depth: int) -> Floats:
    """Shape (names, D)."""
    _check_size(codebook, depth, codebook.dim, 8, limits.WEIGHT_ENTRIES)
    chunks = list(codebook.chunks(range(codebook.constraints.filler_count)))
    fillers = [
        codebook.to_vectors(codebook.fillers(c, parity)) for parity in (0, 1) for c in chunks
    ]
    roles = [codebook.to_vectors(codebook.roles(level)) for level in range(1, depth + 1)]
    return np.vstack(fillers + roles)


def exports_phases(codebook: Codebook, depth: int) -> bool:
    return _row_count(codebook, depth) * codebook.dim > _MOST_EXPORTED_NUMBERS


def exported_vectors(codebook: Codebook, depth: int) -> dict[str, Any]:
    if not exports_phases(codebook, depth):
        return {"names": vector_names(codebook, depth), "vectors": vector_table(codebook, depth)}
    _check_size(codebook, depth, codebook.frequencies, 1, _MOST_EXPORTED_PHASES)
    count, own = codebook.constraints.filler_count, codebook.own.fillers
    fillers = [codebook.filler_phases(range(count), parity) for parity in (0, 1)]
    roles = [codebook.role_phases(level) for level in range(1, depth + 1)]
    arrays = {"names": vector_names(codebook, depth), "phases": np.vstack(fillers + roles)}
    if own:
        spectra = np.vstack([codebook.fillers(own, parity) for parity in (0, 1)])
        arrays["own_rows"] = np.array(own + [count + filler for filler in own])
        arrays["own_vectors"] = codebook.to_vectors(spectra)
    return arrays


def _row_count(codebook: Codebook, depth: int) -> int:
    return 2 * (codebook.constraints.filler_count + depth)


def _check_size(codebook: Codebook, depth: int, width: int, item_bytes: int, most: int) -> None:
    rows = _row_count(codebook, depth)
    if rows * width > most:
        raise LimitError(
            f"the {rows:,} vectors are too large to write out at D = {codebook.dim:,}: "
            f"{rows * width * item_bytes / 1e9:,.1f} GB, where the limit is "
            f"{most * item_bytes / 1e9:,.1f} GB; use a lower --dim"
        )
