"""A run's energy and leading units, step by step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hgcompile.dynamics.run import Observer, Run
from hgcompile.harmony.constraints import Floats
from hgcompile.support.files import PathLike
from hgcompile.text.lattice import Lattice

_KEPT_OF_THE_PARSE = 150
_KEPT_RIVALS = 50


class Unit(NamedTuple):
    """A rule, or a token, with the points at which it begins, splits and ends."""

    name: str
    points: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.name}  {':'.join(map(str, self.points))}"


@dataclass(frozen=True, eq=False, repr=False)
class Trajectory:
    """`energy[step]` and `activations[step, unit]`, from step 0, for the units that rose highest.

    The first `parse_units` of the `units` are in the parse. In either group the highest come
    first. Costs count from the step `priced_from`, unless that is None.
    """

    lattice: Lattice
    status: str
    energy: Floats
    units: tuple[Unit, ...]
    parse_units: int
    activations: NDArray[np.float32]
    priced_from: int | None

    def leading(self, step: int, count: int = 5) -> list[tuple[Unit, float]]:
        """The most active of the units at one step, with their activations."""
        levels = self.activations[step]
        order = np.argsort(-levels, kind="stable")[:count]
        return [(self.units[unit], float(levels[unit])) for unit in order if levels[unit]]

    def plot(self, path: PathLike) -> None:
        """Draw the trajectory, in the format that the path's ending names."""
        from hgcompile.dynamics.plot import plot

        plot(self, path)

    def __repr__(self) -> str:
        return f"<Trajectory of {len(self.units):,} units over {len(self.energy) - 1:,} steps>"


def record(
    start: Callable[[Observer], Run], describe: Callable[[int], Unit], lattice: Lattice
) -> tuple[Run, Trajectory]:
    """Run twice: keeping every unit would not fit, and only the end shows which ones to keep."""
    of_parse, rivals = _highest_units(start)
    kept = of_parse + rivals
    energies: list[float] = []
    rows: list[NDArray[np.float32]] = []

    def keep(energy: float, activations: Floats) -> None:
        energies.append(energy)
        rows.append(activations[kept].astype(np.float32))

    run = start(keep)
    units = tuple(map(describe, kept))
    return run, Trajectory(
        lattice,
        run.status,
        np.array(energies),
        units,
        len(of_parse),
        np.array(rows),
        run.priced_from,
    )


def _highest_units(start: Callable[[Observer], Run]) -> tuple[list[int], list[int]]:
    """Those in the parse, and the others, by the highest activation that each one reached."""
    peaks = np.zeros(1)

    def raise_peaks(_: float, activations: Floats) -> None:
        nonlocal peaks
        peaks = np.maximum(peaks, activations)

    chosen = list(start(raise_peaks).choice.values())
    order = np.argsort(-peaks, kind="stable")[: np.count_nonzero(peaks)]
    in_parse = np.isin(order, chosen)
    return order[in_parse][:_KEPT_OF_THE_PARSE].tolist(), order[~in_parse][:_KEPT_RIVALS].tolist()
