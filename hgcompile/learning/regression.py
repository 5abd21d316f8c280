"""Fits the effect of surprisal on reading times, by least squares on their logarithms."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from hgcompile.errors import HgcompileError, plural
from hgcompile.learning.reading_times import Times
from hgcompile.parsers.incremental.steps import Step
from hgcompile.support.arrays import Floats
from hgcompile.support.files import PathLike
from hgcompile.support.plots import save_plot
from hgcompile.support.progress import track

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BINS, _LEAST_A_BIN = 12, 5
_PANELS = ("surprisal of this region (bits)", "surprisal of the region before (bits)")


@dataclass(frozen=True)
class Effect:
    """How much longer a region takes for each bit of its surprisal, and of the region before it.

    These are the `slope` and the `spillover`, in ms at the `typical_time`, each with its standard
    error. `gain` is the log-likelihood that the two add. `notes` say what was left out.
    """

    regions: int
    typical_time: float
    slope: float
    slope_error: float
    spillover: float
    spillover_error: float
    gain: float
    notes: list[str]
    # Each region's two surprisals, and what the whole model leaves of its log time.
    _bits: Floats = field(repr=False, compare=False)
    _residuals: Floats = field(repr=False, compare=False)

    def to_json(self) -> dict[str, object]:
        """Give the record that `regress --json` prints.

        >>> net = hgcompile.compile(hgcompile.induce("grammars/little_treebank.mrg"))
        >>> effect = net.regress("examples/synthetic-reading-times.csv")
        >>> effect.to_json()["gain"] > 10
        True
        """
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def plot(self, path: PathLike) -> None:
        """Draw the times against the surprisals, with the other predictors held at their means.

        >>> effect.plot("effect.png")
        """
        save_plot(path, self._figure)

    def _figure(self) -> "Figure":
        from matplotlib.figure import Figure

        figure = Figure(figsize=(8.4, 3.7), layout="constrained")
        panels = figure.subplots(1, 2, sharey=True)
        slopes = (self.slope, self.slope_error), (self.spillover, self.spillover_error)
        for axes, label, bits, (slope, error) in zip(
            panels, _PANELS, self._bits.T, slopes, strict=True
        ):
            fitted = math.log(self.typical_time) + slope / self.typical_time * (bits - bits.mean())
            logs, order = fitted + self._residuals, np.argsort(bits)
            bins = np.array_split(order, min(_MOST_BINS, max(1, len(bits) // _LEAST_A_BIN)))
            places = [bits[own].mean() for own in bins]
            times = np.exp([logs[own].mean() for own in bins])
            errors = times * [logs[own].std(ddof=1) / math.sqrt(len(own)) for own in bins]
            axes.plot(
                places, np.exp([fitted[own].mean() for own in bins]), "k", lw=1, label="the fit"
            )
            axes.errorbar(places, times, errors, fmt="o", label="mean and standard error")
            axes.set(xlabel=label, title=f"{slope:+.2f} ± {error:.2f} ms a bit")
            axes.spines[["top", "right"]].set_visible(False)
        panels[0].set_ylabel("reading time, other things equal (ms)")
        panels[0].legend(frameon=False)
        return figure


def fit_effect(times: Times, regions_of: Callable[[str], Sequence[Step]]) -> Effect:
    """Regress on the surprisals that `regions_of` gives for a sentence's regions.

    The base has the region's number. For the region and the one before, it has the length, its
    square, whether punctuation ends it, and the controls.
    """
    rows = []
    for text, means in track(times.means.items(), "Reading sentences", len(times.means)):
        blank = [math.nan] * len(next(iter(means.values())))
        own = [_predictors(step, means.get(n, blank)) for n, step in enumerate(regions_of(text), 1)]
        for number in (n for n in means if n > 1):
            (bits, *base), (earlier_bits, *earlier) = own[number - 1], own[number - 2]
            rows.append([means[number][0], bits, earlier_bits, 1, number, *base, *earlier])
    usable = [row for row in rows if all(map(math.isfinite, row))]
    lost = len(rows) - len(usable)
    notes = {
        f"left out {times.blanks:,} {plural('row', times.blanks)} with no time": times.blanks,
        f"left out {lost:,} {plural('region', lost)} for want of a time, a control or a finite "
        "surprisal; the command surprisal shows which words the grammar cannot take": lost,
    }
    return _fitted(np.array(usable), [note for note, applies in notes.items() if applies])


def _predictors(step: Step, means: list[float]) -> list[float]:
    word, bits = step.word or "", math.nan if step.surprisal is None else step.surprisal
    return [bits, len(word), len(word) ** 2, not word[-1:].isalnum(), *means[1:]]


def _fitted(table: Floats, notes: list[str]) -> Effect:
    """Fit a table whose columns are the log time, the two surprisals, and the base."""
    if len(table) <= table.shape[-1]:
        raise HgcompileError("; ".join([f"{len(table)} regions are too few for a fit", *notes]))
    own, base = table[:, :3], table[:, 3:] / np.maximum(np.abs(table[:, 3:]).max(axis=0), 1e-300)
    # With the base taken out of both sides, the slopes are those of the whole model.
    weights, _, rank, _ = np.linalg.lstsq(base, own, rcond=1e-10)
    rest = own - base @ weights
    if np.linalg.matrix_rank(rest, tol=1e-8) < 3:
        raise HgcompileError(
            "the times or the surprisals do not vary, once length, position and the controls are "
            "accounted for, so no effect can be fitted"
        )
    logs, bits = rest[:, 0], rest[:, 1:]
    inverse = np.linalg.inv(bits.T @ bits)
    slopes = inverse @ bits.T @ logs
    residuals = logs - bits @ slopes
    errors = np.sqrt(residuals @ residuals / (len(table) - rank - 2) * inverse.diagonal())
    typical = math.exp(own[:, 0].mean())
    gain = len(table) / 2 * math.log(logs @ logs / (residuals @ residuals))
    (slope, spillover), (error, spillover_error) = (typical * np.array([slopes, errors])).tolist()
    return Effect(
        len(table),
        typical,
        slope,
        error,
        spillover,
        spillover_error,
        gain,
        notes,
        own[:, 1:],
        residuals,
    )
