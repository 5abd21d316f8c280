"""The measured capacity as a picture."""

import io
from collections.abc import Sequence
from pathlib import Path

from hgcompile.experiments.capacity import Series
from hgcompile.support.files import plot_format, write_bytes

# What leaves the date out of each format, so that the same figures give the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}


def save_plot(path: Path, title: str, measured: Sequence[Series]) -> None:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure((6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for series in measured:
        dims = [cell.dim for cell in series.cells]
        shares = [cell.exact / cell.tried for cell in series.cells]
        enough = f", use D = {series.enough:,}" if series.enough else ""
        (line,) = axes.plot(dims, shares, "o-", markersize=4, label=f"{series.nodes} nodes{enough}")
        lows, highs = zip(*(cell.interval for cell in series.cells), strict=True)
        axes.vlines(dims, lows, highs, color=line.get_color(), alpha=0.35, linewidth=3)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(
        xlabel="dimension D", ylabel="read back exactly, with 95% intervals", ylim=(-0.03, 1.03)
    )
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize="small")
    stream, file_format = io.BytesIO(), plot_format(path)
    with matplotlib.rc_context({"svg.hashsalt": "hgcompile"}):
        figure.savefig(stream, format=file_format, dpi=110, metadata=_METADATA[file_format])
    write_bytes(path, stream.getvalue())
