"""Fitted strengths, with how well they fit, as a table and as a plot."""

import csv
import io
import math
import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hgcompile.support.files import PathLike, write_bytes
from hgcompile.support.plots import save_plot
from hgcompile.text.tables import as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# This stands in the plot's metadata, and tells an earlier fit's plot from a picture of the user's.
_PLOT_TITLE = "Ratings against energies, by hgcompile fit"
_METADATA_BYTES = 500


class Estimate(NamedTuple):
    """One constraint's fitted `strength`, and its number of `violations` over all the sentences.

    If the ratings cannot settle the strength, `undecided` says why.
    """

    constraint: str
    strength: float
    standard_error: float | None
    violations: int
    undecided: str


class Judged(NamedTuple):
    """A sentence's mean rating, its least energy, and the rating that a fit without it predicts."""

    sentence: str
    rating: float
    energy: float
    predicted: float


@dataclass(frozen=True, repr=False)
class Fit:
    """Strengths under which `rating = intercept + slope * energy`, and how well they fit.

    The slope is -1, or 1 if low ratings are good. `notes` say how the ratings were read.

    >>> fitted = hgcompile.fit(net.grammar, [("dogs" + " bark" * n, 10 - n) for n in range(1, 11)])
    >>> round(fitted.intercept), fitted.slope, list(fitted.strengths)
    (9, -1, ['<default>', 'NP'])
    """

    estimates: list[Estimate]
    intercept: float
    slope: int
    sentences: list[Judged]
    notes: list[str]

    @property
    def strengths(self) -> dict[str, float]:
        """The strengths by constraint, as `compile` takes them."""
        return {estimate.constraint: estimate.strength for estimate in self.estimates}

    @property
    def undecided(self) -> dict[str, str]:
        """The constraints whose strengths the ratings cannot settle, each with the reason."""
        return {one.constraint: one.undecided for one in self.estimates if one.undecided}

    @property
    def r_squared(self) -> float:
        """The share of the ratings' variance that the energies explain."""
        return self._explained([self.intercept + self.slope * one.energy for one in self.sentences])

    @property
    def cross_validated_r_squared(self) -> float:
        """The share of the ratings' variance that is explained on held-out sentences."""
        return self._explained([one.predicted for one in self.sentences])

    @property
    def cross_validated_error(self) -> float:
        """The root of the mean squared error on sentences that were held out."""
        misses = [(one.rating - one.predicted) ** 2 for one in self.sentences]
        return math.sqrt(math.fsum(misses) / len(misses))

    def to_json(self) -> dict[str, object]:
        """Give the record that `fit --json` prints.

        >>> fitted.to_json()["slope"]
        -1
        """
        return {
            "strengths": self.strengths,
            "intercept": self.intercept,
            "slope": self.slope,
            "r_squared": self.r_squared,
            "cross_validated_r_squared": self.cross_validated_r_squared,
            "cross_validated_error": self.cross_validated_error,
            "undecided": self.undecided,
            "estimates": [estimate._asdict() for estimate in self.estimates],
            "sentences": [sentence._asdict() for sentence in self.sentences],
        }

    def save(self, path: PathLike) -> Path:
        """Write a strengths file. Its cells are parted by tabs if its name ends in .tsv.

        >>> weighed = hgcompile.compile(net.grammar, strengths=fitted.save("fitted.csv"))
        """
        rows: list[tuple[object, ...]] = [Estimate._fields]
        rows += [
            e._replace(standard_error=e.standard_error and float(f"{e.standard_error:.3g}"))
            for e in self.estimates
        ]
        stream = io.StringIO()
        writer = csv.writer(
            stream,
            "excel-tab" if Path(path).suffix.lower() == ".tsv" else "excel",
            lineterminator="\n",
        )
        writer.writerows([as_text(c) if isinstance(c, str) else c for c in row] for row in rows)
        write_bytes(path, stream.getvalue().encode())
        return Path(path)

    def plot(self, path: PathLike) -> None:
        """Draw the ratings against the energies, as .png, .svg or .pdf.

        >>> fitted.plot("fitted.png")
        """
        save_plot(path, self._figure, 110, _PLOT_TITLE)

    def __repr__(self) -> str:
        return (
            f"<Fit of {len(self.estimates):,} strengths to {len(self.sentences):,} sentences, "
            f"cross-validated R² {self.cross_validated_r_squared:.2f}>"
        )

    def _explained(self, predictions: list[float]) -> float:
        ratings = [one.rating for one in self.sentences]
        mean = math.fsum(ratings) / len(ratings)
        missed = math.fsum((a - b) ** 2 for a, b in zip(ratings, predictions, strict=True))
        return 1 - missed / math.fsum((rating - mean) ** 2 for rating in ratings)

    def _figure(self) -> "Figure":
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6.4, 4.4), layout="constrained")
        axes, (_, ratings, energies, _) = figure.add_subplot(), zip(*self.sentences, strict=True)
        axes.scatter(energies, ratings, s=18, alpha=0.5, linewidths=0, label="a sentence")
        ends, sign = [0, max(energies)], "−" if self.slope < 0 else "+"
        line = [self.intercept + self.slope * energy for energy in ends]
        axes.plot(
            ends, line, color="black", linewidth=1, label=f"{self.intercept:.3g} {sign} energy"
        )
        title = (
            f"{len(ratings):,} sentences, cross-validated R² {self.cross_validated_r_squared:.2f}"
        )
        axes.set(
            title=title, xlabel="least energy under the fitted strengths", ylabel="mean rating"
        )
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
        return figure


def plot_beside(table: Path) -> Path:
    """Name the plot for a strengths file: NAME.png, or NAME-2.png and so on if that is taken.

    An earlier fit's plot may be replaced.
    """
    endings = ("" if number == 1 else f"-{number}" for number in count(1))
    return next(filter(_may_replace, (table.with_name(f"{table.stem}{e}.png") for e in endings)))


def _may_replace(path: Path) -> bool:
    if os.path.isfile(path):
        with suppress(OSError), path.open("rb") as picture:
            return _PLOT_TITLE.encode() in picture.read(_METADATA_BYTES)
    return not os.path.lexists(path)
