"""The picture of a trajectory: the energy above, and a row for each leading unit below."""

import textwrap
import warnings
from typing import TYPE_CHECKING, Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from hgcompile.support.files import PathLike, plot_format, replacing
from hgcompile.text.lattice import Lattice

if TYPE_CHECKING:
    from hgcompile.dynamics.trajectory import Trajectory, Unit

_ROWS, _ROWS_OF_THE_PARSE = 28, 20
_ROW_INCHES = 0.18
_NAME_WIDTH, _TITLE_WIDTH, _TITLE_LINES = 44, 100, 4
_ENERGY_FLOOR = 1e-12
_RIVAL_COLOUR = "0.45"
# A user's label may hold a dollar sign or a backslash, so it is never TeX, nor parsed as math.
_PLAIN_TEXT: Any = {"text.usetex": False, "svg.fonttype": "none"}


def plot(trajectory: "Trajectory", path: PathLike) -> None:
    file_format = plot_format(path)
    with rc_context(_PLAIN_TEXT), warnings.catch_warnings(), replacing(path) as stream:
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        _figure(trajectory).savefig(stream, format=file_format, dpi=100)


def _figure(trajectory: "Trajectory") -> Figure:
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


def _rows(trajectory: "Trajectory") -> list[int]:
    """The parse's widest units, as they come in the tree, and then their strongest rivals."""
    spans = [(unit.points[0], unit.points[-1]) for unit in trajectory.units]
    widest = sorted(range(trajectory.parse_units), key=lambda row: spans[row][0] - spans[row][1])
    shown = sorted(widest[:_ROWS_OF_THE_PARSE], key=lambda row: (spans[row][0], -spans[row][1]))
    return [*shown, *range(trajectory.parse_units, len(spans))][:_ROWS]


def _draw_energy(axes: Axes, trajectory: "Trajectory") -> None:
    if trajectory.energy.min() < trajectory.energy.max() / 100:
        axes.semilogy(trajectory.energy.clip(_ENERGY_FLOOR))
    else:
        axes.plot(trajectory.energy)
        axes.set_ylim(bottom=0)
    axes.set_ylabel("energy")
    if trajectory.priced_from is not None:
        axes.axvline(trajectory.priced_from, color="C1", ls=":", label="costs count from here")
        axes.legend(loc="best", fontsize=8, frameon=False)


def _draw_units(axes: Axes, trajectory: "Trajectory", rows: list[int]) -> AxesImage:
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
    return str(unit._replace(name=_printable(unit.name, _NAME_WIDTH)))


def _numbered(lattice: Lattice) -> str:
    """The sentence with the points between its words, by the shortest token from each point."""
    onward = {token.begin: token for token in sorted(lattice.tokens, reverse=True)}
    point, pieces = 0, ["0"]
    while token := onward.get(point):
        point = token.end
        pieces += [_printable(token.text, _NAME_WIDTH), str(point)]
    return textwrap.fill(" ".join(pieces), _TITLE_WIDTH, max_lines=_TITLE_LINES)


def _printable(text: str, width: int) -> str:
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:width])
    return shown if len(text) <= width else shown[:-1] + "…"
