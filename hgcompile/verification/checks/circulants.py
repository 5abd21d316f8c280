"""An exported circulant is held to its definition, worked out from the file's own vectors."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hgcompile.artifact.file import Artifact
from hgcompile.binding.hrr import Circulant
from hgcompile.binding.seeded import Spectra
from hgcompile.binding.usable import usable_constituents
from hgcompile.harmony.mismatch import Weights
from hgcompile.harmony.structure import ROOT, Structure, deepest, show_structure
from hgcompile.support.arrays import Floats
from hgcompile.support.progress import track
from hgcompile.verification.judges.exported import ExportedFile
from hgcompile.verification.judges.formulas import times_w

_ROWS_A_CHUNK = 500


def exported_circulant(file: ExportedFile) -> "ExportedCirculant":
    """Tells from the file alone which kind of circulant it holds."""
    if "band" in file.arrays:
        return _CancellingExport(file)
    return (
        _FittedExport(file)
        if file.arrays["note"][0].startswith("one fitted")
        else _SummedExport(file)
    )


class ExportedCirculant(ABC):
    """Each kind of circulant says how its states and its weights follow from its vectors."""

    def __init__(self, file: ExportedFile) -> None:
        self.file, self.arrays, self.dim = file, file.arrays, len(file.arrays["bias"])

    def faults(self, artifact: Artifact) -> Iterator[str | None]:
        """Yields one result for each thing that is tested: its fault, or None."""
        constant = self.arrays["constant"].item()
        if constant != (due := self.arrays["strength"][self.arrays["start"][0]]):
            yield f"the constant is {constant:.12g}, but the start's strength is {due:.12g}"
        yield from self._weight_faults(artifact)

    def due_weights(self, artifact: Artifact) -> Weights:
        """Gives the weights whose energies the file, or its model, must give."""
        return artifact.binding.flat(int(self.arrays["depth"][0])).weights()

    def state(self, structure: Structure) -> Floats | None:
        """Rebuilds a state from the file's vectors, or gives None if its roles stop too soon."""
        if (roles := self._roles(deepest(structure))) is None:
            return None
        total = np.zeros(self.dim // 2 + 1, complex)
        for position, filler in structure:
            path = [2 * depth + int(side) for depth, side in enumerate(f"{position:b}"[1:])]
            total += self._filler(filler, len(path), roles) * roles[path].prod(0)
        return np.fft.irfft(total, self.dim)

    @abstractmethod
    def _roles(self, depth: int) -> Spectra | None:
        """Gives the roles that a tree of this depth needs, two a level, if the file has them."""

    @abstractmethod
    def _filler(self, filler: int, depth: int, roles: Spectra) -> Spectra:
        """Gives a filler's vector at a depth, before it is bound to its position."""

    @abstractmethod
    def _definition(self) -> tuple[Floats, Spectra]:
        """Works out W's eigenvalues and the spectrum of the bias."""

    def _weight_faults(self, artifact: Artifact) -> Iterator[str | None]:
        for name, spectrum in zip(("column", "bias"), self._definition(), strict=True):
            stored = self.arrays[name]
            wanted = np.fft.irfft(spectrum, len(stored))
            at = int(np.abs(stored - wanted).argmax())
            agrees = abs(stored[at] - wanted[at]) <= 1e-11 * (1 + np.abs(wanted).max())
            due = f"the factors and vectors give {wanted[at]:.12g}"
            yield None if agrees else f"{name}[{at}] is {stored[at]:.12g}, but {due}"

    def _rows(self, prefix: str, rows: range) -> Spectra | None:
        """Gives some rows of a table of vectors or phases, or None if the table is too short."""
        kind = "vectors" if f"{prefix}vectors" in self.arrays else "phases"
        return (
            self.file.spectra(prefix, rows)
            if rows.stop <= len(self.arrays[prefix + kind])
            else None
        )


class _CancellingExport(ExportedCirculant):
    def _roles(self, depth: int) -> Spectra | None:
        # The deepest fillers need the roles of their children too.
        return self._rows("role_", range(2 * depth + 2))

    def _filler(self, filler: int, depth: int, roles: Spectra) -> Spectra:
        categories = [self.arrays[name][filler] for name in ("is", "need_left", "need_right")]
        own, *needs = self.file.spectra("category_", categories)
        vector: Spectra = self.file.spectra("filler_", [filler])[0] + own
        for side in np.flatnonzero(np.array(categories[1:]) >= 0):
            vector -= roles[2 * depth + side] * needs[side]
        return vector

    def _definition(self) -> tuple[Floats, Spectra]:
        gains, band = np.zeros(self.dim // 2 + 1), self.arrays["band"]
        gains[band] = -self.dim / (2 * len(band))
        return gains, -2 * gains * self.file.spectra("category_", self.arrays["start"])[0]


class _SummedExport(ExportedCirculant):
    """The file's one table has the fillers at even depths, those at odd depths, and the roles."""

    def _roles(self, depth: int) -> Spectra | None:
        first = 2 * len(self.arrays["is"])
        return self._rows("", range(first, first + 2 * depth))

    def _filler(self, filler: int, depth: int, roles: Spectra) -> Spectra:
        return np.asarray(self.file.spectra("", [depth % 2 * len(self.arrays["is"]) + filler])[0])

    def _definition(self) -> tuple[Floats, Spectra]:
        """Each legal pair adds 2 Re(conj(parent) child role), and each unit pays for its links."""
        arrays, terms, total = self.arrays, self.dim // 2 + 1, self._total
        needs, start = (arrays["need_left"], arrays["need_right"]), arrays["start"]
        strength, pairs = np.append(arrays["strength"], 0), np.zeros((2, 2, terms), complex)
        for category in track(np.unique(arrays["is"]), "Summing the circulant afresh"):
            children = strength[category] * total(arrays["is"] == category)[::-1]
            pairs += [total(need == category).conj() * children for need in needs]
        charges = total(arrays["penalty"] + sum(strength[rows] for rows in (arrays["is"], *needs)))
        gains, positions = np.zeros(terms), np.ones(terms, complex)
        bias = 2 * strength[start] * total(arrays["is"] == start)[0] - charges[0]
        every_role = self._roles(arrays["depth"][0])
        for depth, roles in enumerate(
            () if every_role is None else every_role.reshape(-1, 2, terms)
        ):
            gains += 2 * (pairs[:, depth % 2] * roles).sum(0).real
            positions *= roles.sum(0)
            bias -= positions * charges[(depth + 1) % 2]
        # A real frequency is its own conjugate, and has counted each pair twice.
        gains[[0, -1] if self.dim % 2 == 0 else [0]] /= 2
        return gains, bias

    def _total(self, times: NDArray[Any]) -> Spectra:
        """Adds up the fillers' vectors, each so many `times`, for even and for odd depths."""
        sums, fillers = np.zeros((2, self.dim // 2 + 1), complex), np.flatnonzero(times)
        for first, parity in product(range(0, len(fillers), _ROWS_A_CHUNK), (0, 1)):
            rows = fillers[first : first + _ROWS_A_CHUNK]
            spectra = self.file.spectra("", rows + parity * len(times))
            sums[parity] += (times[rows, None] * spectra).sum(0)
        return sums


class _FittedExport(_SummedExport):
    def due_weights(self, artifact: Artifact) -> Weights:
        """The network cannot make its fit for another depth again, so only `faults` tests that."""
        arrays, weights = self.arrays, super().due_weights(artifact)
        if arrays["depth"][0] == artifact.options.depth:
            return weights
        stored = Circulant(arrays["column"])
        return replace(weights, W=stored, bias=arrays["bias"], caveat=str(arrays["note"][0]))

    def _weight_faults(self, artifact: Artifact) -> Iterator[str | None]:
        """The energy is quadratic, so it is exact on all sets if it is on singles and on pairs."""
        arrays, strength = self.arrays, self.arrays["strength"]
        units = list(usable_constituents(artifact.constraints, int(arrays["depth"][0])))
        slots = {(ROOT, arrays["start"][0]): 0}
        balance = np.zeros((len(units), 3 * len(units) + 1))
        for row, (position, filler) in enumerate(units):
            places = {"is": position, "need_left": 2 * position, "need_right": 2 * position + 1}
            for name, place in places.items():
                if (category := arrays[name][filler]) >= 0:
                    slot = slots.setdefault((place, category), len(slots))
                    balance[row, slot] = np.sqrt(strength[category]) * (1 if name == "is" else -1)
        states = np.array([artifact.binding.encode(frozenset({unit})) for unit in units])
        errors = 2 * (-states @ times_w(arrays, states).T - balance @ balance.T)
        constant = strength[arrays["start"][0]]
        singles = np.square(balance).sum(1) - 2 * np.sqrt(constant) * balance[:, 0] + constant
        np.fill_diagonal(errors, self.file.state_energies(states) - singles)
        for first, second in zip(*np.triu_indices(len(units)), strict=True):
            if abs(errors[first, second]) < 1e-8:
                yield None
            else:
                pair = show_structure(
                    artifact.constraints, frozenset({units[first], units[second]})
                )
                yield f"for {pair}: the fitted circulant is off by {errors[first, second]:.3g}"
