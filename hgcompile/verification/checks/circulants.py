"""An exported circulant against its definition, worked out from the file's own vectors."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hgcompile.artifact.file import Artifact
from hgcompile.binding.seeded import Spectra
from hgcompile.binding.usable import usable_constituents
from hgcompile.harmony.structure import ROOT, Structure, deepest, show_structure
from hgcompile.support.arrays import Floats
from hgcompile.support.progress import track
from hgcompile.verification.judges.exported import ExportedFile
from hgcompile.verification.judges.formulas import times_w

_ROWS_A_CHUNK = 500


def circulant_faults(file: ExportedFile, artifact: Artifact) -> Iterator[str | None]:
    """One result for each thing that is tested."""
    constant, due = file.arrays["constant"].item(), file.arrays["strength"][file.arrays["start"][0]]
    if constant != due:
        yield f"the constant is {constant:.12g}, but the start's strength is {due:.12g}"
    if "band" in file.arrays:
        yield from _differences(file, *_cancelling(file))
    elif file.arrays["note"][0].startswith("one fitted"):
        yield from _fit_faults(file, artifact)
    else:
        yield from _differences(file, *_summed(file))


def rebuilt_state(file: ExportedFile, structure: Structure) -> Floats | None:
    """A state from the file's vectors; None if the file has no roles so deep."""
    arrays, total = file.arrays, np.zeros(len(file.arrays["bias"]) // 2 + 1, complex)
    cancelling, fillers = "band" in arrays, len(arrays["is"])
    roles = file.spectra("role_" if cancelling else "", _role_rows(file, deepest(structure) + 1))
    if len(roles) < 2 * (deepest(structure) + cancelling):
        return None
    for position, filler in structure:
        steps = list(map(int, f"{position:b}"[1:]))
        if cancelling:
            categories = [arrays[name][filler] for name in ("is", "need_left", "need_right")]
            own, *needs = file.spectra("category_", categories)
            vector = file.spectra("filler_", [filler])[0] + own
            for side in np.flatnonzero(np.array(categories[1:]) >= 0):
                vector -= roles[2 * len(steps) + side] * needs[side]
        else:
            vector = file.spectra("", [len(steps) % 2 * fillers + filler])[0]
        total += vector * roles[[2 * depth + side for depth, side in enumerate(steps)]].prod(0)
    return np.fft.irfft(total, len(arrays["bias"]))


def _role_rows(file: ExportedFile, depth: int) -> range:
    arrays = file.arrays
    table = next(
        arrays[n] for n in ("role_vectors", "role_phases", "vectors", "phases") if n in arrays
    )
    return range(0 if "band" in arrays else 2 * len(arrays["is"]), len(table))[: 2 * depth]


def _differences(file: ExportedFile, gains: Floats, bias: Spectra) -> Iterator[str | None]:
    for name, spectrum in (("column", gains), ("bias", bias)):
        stored = file.arrays[name]
        wanted = np.fft.irfft(spectrum, len(stored))
        at = int(np.abs(stored - wanted).argmax())
        agrees = abs(stored[at] - wanted[at]) <= 1e-11 * (1 + np.abs(wanted).max())
        fault = (
            f"{name}[{at}] is {stored[at]:.12g}, but the factors and vectors give {wanted[at]:.12g}"
        )
        yield None if agrees else fault


def _cancelling(file: ExportedFile) -> tuple[Floats, Spectra]:
    dim, band = len(file.arrays["bias"]), file.arrays["band"]
    gains = np.zeros(dim // 2 + 1)
    gains[band] = -dim / (2 * len(band))
    return gains, -2 * gains * file.spectra("category_", file.arrays["start"])[0]


def _summed(file: ExportedFile) -> tuple[Floats, Spectra]:
    """Each legal pair adds 2 Re(conj(parent) child role); each unit is charged for its links."""
    arrays, dim = file.arrays, len(file.arrays["bias"])
    count, needs = len(arrays["is"]), (arrays["need_left"], arrays["need_right"])

    strength = np.append(arrays["strength"], 0)

    def total(chosen: NDArray[Any]) -> Spectra:
        """The sum of the fillers, each so many times, at even and at odd depths."""
        sums, fillers = np.zeros((2, dim // 2 + 1), complex), np.flatnonzero(chosen)
        for first, parity in product(range(0, len(fillers), _ROWS_A_CHUNK), (0, 1)):
            rows = fillers[first : first + _ROWS_A_CHUNK]
            sums[parity] += (chosen[rows, None] * file.spectra("", rows + parity * count)).sum(0)
        return sums

    pairs = np.zeros((2, 2, dim // 2 + 1), complex)
    for category in track(np.unique(arrays["is"]), "Summing the circulant afresh"):
        children = strength[category] * total(arrays["is"] == category)[::-1]
        pairs += [total(need == category).conj() * children for need in needs]
    charges = total(arrays["penalty"] + sum(strength[rows] for rows in (arrays["is"], *needs)))
    gains, positions = np.zeros(dim // 2 + 1), np.ones(dim // 2 + 1, complex)
    bias = 2 * strength[arrays["start"]] * total(arrays["is"] == arrays["start"])[0] - charges[0]
    for depth, roles in enumerate(
        file.spectra("", _role_rows(file, arrays["depth"][0])).reshape(-1, 2, len(gains))
    ):
        gains += 2 * (pairs[:, depth % 2] * roles).sum(0).real
        positions *= roles.sum(0)
        bias -= positions * charges[(depth + 1) % 2]
    # A real frequency is its own conjugate, and has counted each pair twice.
    gains[[0, -1] if dim % 2 == 0 else [0]] /= 2
    return gains, bias


def _fit_faults(file: ExportedFile, artifact: Artifact) -> Iterator[str | None]:
    """The energy is quadratic, so it is exact on every set if it is on each one and each pair."""
    arrays = file.arrays
    units = usable_constituents(artifact.constraints, int(arrays["depth"][0]))
    slots = {(ROOT, arrays["start"][0]): 0}
    balance = np.zeros((len(units), 3 * len(units) + 1))
    for row, (position, filler) in enumerate(units):
        places = {"is": position, "need_left": 2 * position, "need_right": 2 * position + 1}
        for name, place in places.items():
            if (category := arrays[name][filler]) >= 0:
                slot = slots.setdefault((place, category), len(slots))
                balance[row, slot] = np.sqrt(arrays["strength"][category]) * (
                    1 if name == "is" else -1
                )
    states = np.array([artifact.binding.encode(frozenset({unit})) for unit in units])
    errors = 2 * (-states @ times_w(arrays, states).T - balance @ balance.T)
    constant = arrays["strength"][arrays["start"][0]]
    singles = np.square(balance).sum(1) - 2 * np.sqrt(constant) * balance[:, 0] + constant
    np.fill_diagonal(errors, file.state_energies(states) - singles)
    for first, second in zip(*np.triu_indices(len(units)), strict=True):
        if abs(errors[first, second]) < 1e-8:
            yield None
        else:
            shown = show_structure(artifact.constraints, frozenset({units[first], units[second]}))
            yield f"for {shown}: the fitted circulant is off by {errors[first, second]:.3g}"
