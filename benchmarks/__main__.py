import argparse
import os
import platform
import warnings
from importlib import import_module
from pathlib import Path

from hgcompile.errors import GrammarWarning

# With one thread, processor time and wall time agree.
os.environ.setdefault("OMP_NUM_THREADS", "1")

PARTS = [
    "compiling",
    "commands",
    "chart",
    "words",
    "inducing",
    "reading",
    "features",
    "ratings",
    "settling",
    "hrr",
    "parser",
    "spans",
    "spiking",
    "recurrent",
]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; default: all")
    parser.add_argument("--plot", type=Path, default=Path("out/growth.png"), metavar="FILE")
    arguments = parser.parse_args()
    if not set(arguments.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    if not Path(os.environ.get("NLTK_DATA", ""), "grammars", "large_grammars").is_dir():
        parser.error("set NLTK_DATA to a folder with NLTK's large_grammars and treebank, unzipped")
    print(
        f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} processors\n"
    )
    print("| work | peer | target | measured | met |\n|---|---|---|---|---|")
    warnings.simplefilter("ignore", GrammarWarning)
    modules = [import_module(f"benchmarks.{part}") for part in arguments.parts or PARTS]
    for row in (row for module in modules for row in module.rows()):
        met = "" if row.met is None else "yes" if row.met else "**no**"
        print(f"| {row.work} | {row.peer} | {row.target} | {row.measured} | {met} |", flush=True)
    if curves := [curve for module in modules for curve in getattr(module, "curves", list)()]:
        plot(curves, arguments.plot)
        print(f"\nGrowth curves: {arguments.plot}")


def plot(curves, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter

    columns = min(len(curves), 3 if len(curves) != 4 else 2)
    rows = -(-len(curves) // columns)
    figure = Figure(figsize=(4.4 * columns, 3.5 * rows), layout="constrained")
    for number, curve in enumerate(curves, 1):
        axes = figure.add_subplot(rows, columns, number)
        for name, points in curve.series.items():
            axes.loglog(*zip(*points, strict=True), marker="o", label=name)
        sizes = max(([size for size, _ in points] for points in curve.series.values()), key=len)
        axes.set_xticks(sizes, [f"{size:,.0f}" for size in sizes], fontsize=8)
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set(title=curve.title, xlabel=curve.size, ylabel="seconds")
        axes.grid(alpha=0.3)
        axes.legend(fontsize=8)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)


main()
