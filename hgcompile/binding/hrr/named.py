"""The vectors as tables and by name, for other tools."""

import numpy as np

from hgcompile.binding.hrr.cancelling import Band
from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.hrr.roles import SIDES, role_phases
from hgcompile.binding.seeded import PHASORS, Phases
from hgcompile.errors import LimitError
from hgcompile.support import limits
from hgcompile.support.arrays import Arrays, Floats

# The cancelling circulant holds any depth. Newspaper sentences reach about 50 in normal form.
EXPORTED_DEPTH = 128
# Past this many numbers a file holds the phases, which take a sixteenth of the room.
MAX_EXPORTED_NUMBERS = 10_000_000
MAX_EXPORTED_PHASES = 2 * limits.WEIGHT_ENTRIES


def named_vectors(codebook: Codebook, depth: int) -> dict[str, Floats]:
    """Each filler's vectors, the categories' if there is a band, and the roles down to a depth."""
    depth = _role_depth(codebook, depth)
    return dict(zip(_names(codebook, depth), np.vstack(_tables(codebook, depth)), strict=True))


def exported_vectors(codebook: Codebook, depth: int, compact: bool) -> Arrays:
    band, constraints = codebook.band, codebook.constraints
    depth = _role_depth(codebook, depth)
    as_phases = compact or _row_count(codebook, depth) * band.dim > MAX_EXPORTED_NUMBERS
    fillers, categories, roles = (_phases if as_phases else _tables)(codebook, depth)
    form = "phases" if as_phases else "vectors"
    arrays: Arrays
    if band:
        tables = {"filler": fillers, "category": categories, "role": roles}
        arrays = {"band": band.frequencies} | {f"{n}_{form}": t for n, t in tables.items()}
    else:
        arrays = {"names": _names(codebook, depth), form: np.vstack([fillers, roles])}
    if as_phases and band and constraints.penalty.any():
        arrays["penalty_phases"] = band.penalty_phases(np.flatnonzero(constraints.penalty).tolist())
    if as_phases and (own := codebook.own.fillers):
        first_rows = [parity * constraints.filler_count for parity in codebook.parities]
        spectra = np.vstack([codebook.fillers(own, parity) for parity in codebook.parities])
        arrays["own_rows"] = np.add.outer(first_rows, own).ravel()
        arrays["own_vectors"] = codebook.to_states(spectra)
    return arrays


def _role_depth(codebook: Codebook, depth: int) -> int:
    return max(depth, EXPORTED_DEPTH) if codebook.band else depth


def _names(codebook: Codebook, depth: int) -> list[str]:
    constraints = codebook.constraints
    return [
        *(f"{use}: {name}" for use in codebook.uses for name in constraints.filler_names),
        *(f"category: {constraints.category_names[c]}" for c in _categories(codebook)),
        *(f"{side}: {level}" for level in range(1, depth + 1) for side in SIDES),
    ]


def _tables(codebook: Codebook, depth: int) -> tuple[Floats, Floats, Floats]:
    """The fillers', the categories' and the roles' vectors, one a row."""
    band = codebook.band
    _check_size(codebook, depth, band.dim, 8, limits.WEIGHT_ENTRIES)
    fillers = [
        codebook.to_states(codebook.fillers(chunk, parity), band.penalties(chunk))
        for parity in codebook.parities
        for chunk in codebook.chunks(range(codebook.constraints.filler_count))
    ]
    in_band = band.categories(_categories(codebook))
    categories = codebook.to_states(np.zeros((len(in_band), 1), complex), in_band)
    roles = np.fft.irfft(PHASORS.take(_role_phases(band, depth)), band.dim)
    return np.vstack(fillers), categories, roles


def _phases(codebook: Codebook, depth: int) -> tuple[Phases, Phases, Phases]:
    """The fillers' phases outside the band, the categories' in it, and the roles' everywhere."""
    band, every = codebook.band, range(codebook.constraints.filler_count)
    _check_size(codebook, depth, codebook.frequencies, 1, MAX_EXPORTED_PHASES)
    tables = [codebook.filler_phases(every, parity) for parity in codebook.parities]
    fillers = tables[0] if band else np.vstack(tables)
    return fillers, band.category_phases(_categories(codebook)), _role_phases(band, depth)


def _role_phases(band: Band, depth: int) -> Phases:
    levels = [role_phases(band.seed, band.dim, level) for level in range(1, depth + 1)]
    return np.array(levels, np.uint8).reshape(2 * depth, band.dim // 2 + 1)


def _categories(codebook: Codebook) -> range:
    return range(len(codebook.constraints.symbols) if codebook.band else 0)


def _row_count(codebook: Codebook, depth: int) -> int:
    fillers = len(codebook.uses) * codebook.constraints.filler_count
    return fillers + len(_categories(codebook)) + 2 * depth


def _check_size(codebook: Codebook, depth: int, width: int, item_bytes: int, most: int) -> None:
    rows = _row_count(codebook, depth)
    if rows * width > most:
        raise LimitError(
            f"the {rows:,} vectors are too large to write out at D = {codebook.band.dim:,}: "
            f"{rows * width * item_bytes / 1e9:,.1f} GB, where the limit is "
            f"{most * item_bytes / 1e9:,.1f} GB; use a lower --dim"
        )
