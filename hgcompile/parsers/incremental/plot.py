"""Plots the surprisals of sentences as bar charts, all on one scale."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hgcompile.parsers.incremental.steps import Step, shown_word
from hgcompile.support.files import PathLike
from hgcompile.support.plots import plot_label, save_plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_SENTENCES = 24
_WORD_INCHES, _PANEL_INCHES, _WIDEST_INCHES = 0.42, 2.6, 40
# Sentences of up to so many words are drawn two to a row.
_SHORT = 20
_LONGEST_WORD, _LETTERS_AN_INCH = 16, 11
_PLAIN = {"color": "#4477aa"}
_REANALYSIS = {"color": "#ee7733", "label": "the best analysis is given up"}
_IMPOSSIBLE = {"color": "none", "edgecolor": "#cc3311", "hatch": "//", "label": "infinite"}


def plot_steps(path: PathLike, sentences: Sequence[tuple[str, Sequence[Step]]]) -> None:
    """Draw sentences' surprisals on one scale, with a panel for each title and its steps.

    >>> hgcompile.plot_steps("dogs.svg", [("short", net.surprisal("dogs bark"))])
    """
    save_plot(path, lambda: _figure(sentences))


def _figure(sentences: Sequence[tuple[str, Sequence[Step]]]) -> "Figure":
    from matplotlib.figure import Figure

    longest = max(len(steps) for _, steps in sentences)
    columns = min(len(sentences), 2 if longest <= _SHORT else 1)
    rows = math.ceil(len(sentences) / columns)
    width = min(max(4, 0.6 + _WORD_INCHES * longest), _WIDEST_INCHES)
    figure = Figure((width * columns, _PANEL_INCHES * rows + 0.4), layout="constrained")
    bits = [step.surprisal or 0 for _, steps in sentences for step in steps]
    top = 1.1 * max([1, *filter(math.isfinite, bits)])
    legend: dict[str, Any] = {}
    for number, (title, steps) in enumerate(sentences):
        axes = figure.add_subplot(rows, columns, number + 1)
        axes.set(xlim=(-0.6, longest - 0.4), ylim=(0, top))
        axes.set_ylabel("" if number % columns else "surprisal (bits)")
        title = plot_label(title, int(width * _LETTERS_AN_INCH))
        axes.set_title(title, size=10, loc="left", parse_math=False)
        _draw(axes, steps, top, math.ceil(longest / (6 * width)))
        legend |= dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    if legend:
        figure.legend(handles=legend.values(), loc="outside lower center", ncols=2, frameon=False)
    return figure


def _draw(axes: "Axes", steps: Sequence[Step], top: float, words_a_label: int) -> None:
    for style in (_PLAIN, _REANALYSIS, _IMPOSSIBLE):
        heights = {
            at: min(s.surprisal or 0, top) for at, s in enumerate(steps) if _style(s) is style
        }
        if heights:
            axes.bar(list(heights), list(heights.values()), **style)  # type: ignore[arg-type]
    places = range(0, len(steps), words_a_label)
    words = [plot_label(shown_word(steps[at].word), _LONGEST_WORD) for at in places]
    axes.set_xticks(
        places, words, rotation=45, ha="right", rotation_mode="anchor", parse_math=False
    )
    for at, label in zip(places, axes.get_xticklabels(), strict=True):
        label.set_color("0.6" if steps[at].surprisal is None else "black")
    axes.spines[["top", "right"]].set_visible(False)


def _style(step: Step) -> dict[str, str]:
    if step.problem:
        return _IMPOSSIBLE
    return _REANALYSIS if step.reanalysis else _PLAIN
