"""Figures 3 and 4 plot the energy against the number of constituents, with a panel a method."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hgcompile.experiments.blouw2015.measurements import DIMS, Curves, Estimator, Sample
from hgcompile.support.arrays import Floats

_TITLES = {
    Estimator.PAPER: "The paper's method, as its text has it",
    Estimator.SCALED: "The same, scaled as in the authors' program",
    Estimator.SUMMED: "One summed circulant",
}
_LAYOUT = [[Estimator.PAPER, Estimator.SCALED], [Estimator.SUMMED, "key"]]
_COLOURS = dict(zip(DIMS, ("#e69f00", "#009e73", "#0057a8"), strict=True))
_SHIFTS = dict(zip(DIMS, (-0.22, 0, 0.22), strict=True))
_EXACT = {"color": "black", "linestyle": "--", "linewidth": 1, "zorder": 3}
_STORED = {"color": "#c1121f", "marker": "x", "linestyle": "", "markersize": 7}
_TRIALS = {"linewidth": 4.5, "alpha": 0.28}


def draw(curves: Curves) -> Figure:
    figure = Figure(figsize=(9.5, 7.4), layout="constrained")
    panels = figure.subplot_mosaic(np.array(_LAYOUT).tolist())
    sequence = curves.sequence
    figure.suptitle(
        f"Blouw and Eliasmith's Figure {sequence.figure}: "
        f"the first {sequence.tree_size} constituents make a grammatical tree\n"
        "Each panel has its own scale",
        weight="bold",
    )
    for method in Estimator:
        _draw_panel(panels[method], curves, method)
    _draw_key(panels["key"], curves)
    return figure


def _draw_panel(axes: Axes, curves: Curves, method: Estimator) -> None:
    sizes = np.arange(1, len(curves.exact) + 1, dtype=np.float64)
    told = method in (Estimator.PAPER, Estimator.SCALED)
    sight = "told the bindings" if told else "sees only the vector"
    axes.set_title(f"{_TITLES[method]}\n({sight})", size=11)
    axes.axhline(0, color="#cccccc", linewidth=0.8)
    axes.axvspan(*(curves.sequence.tree_size + np.array([-0.5, 0.5])), color="#f1f1f1", zorder=0)
    for dim, sample in curves.samples[method].items():
        _draw_sample(axes, sizes + _SHIFTS[dim], sample, _COLOURS[dim])
    if method is Estimator.SCALED:
        axes.add_line(Line2D(sizes + _SHIFTS[DIMS[-1]], curves.sequence.stored, zorder=4)).set(
            **_STORED
        )
    else:
        axes.add_line(Line2D(sizes, curves.exact)).set(**_EXACT)
    axes.set(xticks=sizes, xlim=(0.4, len(sizes) + 0.6), xlabel="constituents", ylabel="energy")
    axes.spines[["top", "right"]].set_visible(False)


def _draw_sample(axes: Axes, places: Floats, sample: Sample, colour: str) -> None:
    low, high = sample.middle_90
    axes.vlines(places, low, high, colors=colour).set(**_TRIALS)
    axes.errorbar(
        places, sample.mean, sample.confidence, color=colour, marker="o", ms=3, lw=1.2, capsize=2
    )


def _draw_key(axes: Axes, curves: Curves) -> None:
    trials = len(curves.samples[Estimator.PAPER][DIMS[0]].energies)
    styles = {
        **{f"D = {dim}": {"color": c, "marker": "o", "ms": 3} for dim, c in _COLOURS.items()},
        f"mean of {trials:,} trials, with its 95% interval": {
            "color": "grey",
            "marker": "|",
            "ms": 9,
        },
        "the middle 90% of single trials": {"color": "black", **_TRIALS},
        "exact energy": _EXACT,
        "the authors' stored means, D = 512": _STORED,
    }
    lines = [Line2D([], []) for _ in styles]
    for line, style in zip(lines, styles.values(), strict=True):
        line.set(**style)
    axes.legend(lines, list(styles), loc="upper left", frameon=False)
    added = [f"{n}: {node.parent}" for n, node in enumerate(curves.sequence.nodes, 1)]
    order = "\n".join("    ".join(added[first : first + 4]) for first in range(0, len(added), 4))
    axes.text(0.04, 0, f"Constituents, in the order added:\n{order}", size=10, linespacing=1.5)
    axes.set_axis_off()
