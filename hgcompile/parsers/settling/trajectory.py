"""A trajectory records a run's energy and its leading units, step by step, and draws them."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hgcompile.parsers.settling.run import Observer, Run
from hgcompile.support.arrays import Floats
from hgcompile.support.files import PathLike
from hgcompile.support.plots import plot_label, save_plot
from hgcompile.text.lattice import Lattice

_KEPT_OF_THE_PARSE = 150
_KEPT_RIVALS = 50


class Unit(NamedTuple):
    """A unit is a rule or a token, with the `points` at which it begins, splits and ends."""

    name: str
    points: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.name}  {':'.join(map(str, self.points))}"


@dataclass(frozen=True, eq=False, repr=False)
class Trajectory:
    """A run had `energy[step]`, and its highest units had `activations[step, unit]`, from step 0.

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
        """Lists the most active of the units at one step, with their activations."""
        levels = self.activations[step]
        order = np.argsort(-levels, kind="stable")[:count]
        return [(self.units[unit], float(levels[unit])) for unit in order if levels[unit]]

    def plot(self, path: PathLike) -> None:
        """Draws the trajectory, in the format that the path's ending names."""
        save_plot(path, partial(_figure, self))

    def __repr__(self) -> str:
        return f"<Trajectory of {len(self.units):,} units over {len(self.energy) - 1:,} steps>"


def record(
    start: Callable[[Observer], Run], describe: Callable[[int], Unit], lattice: Lattice
) -> tuple[Run, Trajectory]:
    """Runs a network twice, since few units can be kept and only the end shows which."""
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
    """Lists the units of the parse, and then the others, by the highest activation they reached."""
    peaks = np.zeros(1)

    def raise_peaks(_: float, activations: Floats) -> None:
        nonlocal peaks
        peaks = np.maximum(peaks, activations)

    chosen = list(start(raise_peaks).choice.values())
    order = np.argsort(-peaks, kind="stable")[: np.count_nonzero(peaks)]
    in_parse = np.isin(order, chosen)
    return order[in_parse][:_KEPT_OF_THE_PARSE].tolist(), order[~in_parse][:_KEPT_RIVALS].tolist()


if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage

_ROWS, _ROWS_OF_THE_PARSE = 28, 20
_ROW_INCHES = 0.18
_NAME_WIDTH, _TITLE_WIDTH, _TITLE_LINES = 44, 100, 4
_ENERGY_FLOOR = 1e-12
_RIVAL_COLOUR = "0.45"


def _figure(trajectory: Trajectory) -> "Figure":
    """Draws the energy above, and a row for each leading unit below."""
    from matplotlib.figure import Figure

    rows = _rows(trajectory)
    heights = (1.6, _ROW_INCHES * max(len(rows), 4))
    figure = Figure((9, sum(heights) + 1.3), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=heights)
    outcome = f"{trajectory.status}, after {len(trajectory.energy) - 1:,} steps"
    figure.suptitle(f"{_numbered(trajectory.lattice)}\n{outcome}", size=10, parse_math=False)
    _draw_energy(above, trajectory)
    if rows:
        image = _draw_units(below, trajectory, rows)
        figure.colorbar(image, ax=below, label="activation", pad=0.02)
    else:
        below.set_yticks([])
        below.text(0.5, 0.5, "no unit became active", ha="center", transform=below.transAxes)
    below.set_xlabel("step")
    return figure


def _rows(trajectory: Trajectory) -> list[int]:
    """Picks the parse's widest units, in the order of the tree, and then their strongest rivals."""
    spans = [(unit.points[0], unit.points[-1]) for unit in trajectory.units]
    widest = sorted(range(trajectory.parse_units), key=lambda row: spans[row][0] - spans[row][1])
    shown = sorted(widest[:_ROWS_OF_THE_PARSE], key=lambda row: (spans[row][0], -spans[row][1]))
    return [*shown, *range(trajectory.parse_units, len(spans))][:_ROWS]


def _draw_energy(axes: "Axes", trajectory: Trajectory) -> None:
    if trajectory.energy.min() < trajectory.energy.max() / 100:
        axes.semilogy(trajectory.energy.clip(_ENERGY_FLOOR))
    else:
        axes.plot(trajectory.energy)
        axes.set_ylim(bottom=0)
    axes.set_ylabel("energy")
    if trajectory.priced_from is not None:
        axes.axvline(trajectory.priced_from, color="C1", ls=":", label="costs count from here")
        axes.legend(loc="best", fontsize=8, frameon=False)


def _draw_units(axes: "Axes", trajectory: Trajectory, rows: list[int]) -> "AxesImage":
    levels = trajectory.activations[:, rows].T
    image = axes.imshow(levels, "Blues", aspect="auto", interpolation="nearest", vmin=0, vmax=1)
    labels = [_label(trajectory.units[row]) for row in rows]
    axes.set_yticks(range(len(rows)), labels, size=8, parse_math=False)
    of_parse = sum(row < trajectory.parse_units for row in rows)
    if 0 < of_parse < len(rows):
        axes.axhline(of_parse - 0.5, color="black", lw=0.8)
        axes.set_title("units of the parse, and below the line their rivals", size=9)
        for label in axes.get_yticklabels()[of_parse:]:
            label.set_color(_RIVAL_COLOUR)
    return image


def _label(unit: "Unit") -> str:
    return str(unit._replace(name=plot_label(unit.name, _NAME_WIDTH)))


def _numbered(lattice: Lattice) -> str:
    """Writes the sentence with the points between its words, taking the shortest tokens."""
    onward = {token.begin: token for token in sorted(lattice.tokens, reverse=True)}
    point, pieces = 0, ["0"]
    while token := onward.get(point):
        point = token.end
        pieces += [plot_label(token.text, _NAME_WIDTH), str(point)]
    return textwrap.fill(" ".join(pieces), _TITLE_WIDTH, max_lines=_TITLE_LINES)
