from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hgcompile.cli import arguments
from hgcompile.cli.arguments import NormalForm
from hgcompile.cli.terminal import Exit, say, say_json, say_rows
from hgcompile.errors import HgcompileError
from hgcompile.support.plots import plot_format

if TYPE_CHECKING:
    from hgcompile.experiments.capacity import Series


def capacity(
    grammar: arguments.GrammarFile,
    trees: arguments.TreeFile = None,
    nodes: Annotated[
        list[int] | None,
        Option(
            min=1, metavar="N", help="A size of random trees; repeatable. Default: 10, 30, 100."
        ),
    ] = None,
    dim: Annotated[
        list[int] | None,
        Option(min=1, metavar="D", help="A dimension to try; repeatable. Default: rising ones."),
    ] = None,
    error_rate: Annotated[
        float, Option(metavar="R", help="The share of trees that may go unread.")
    ] = 0.01,
    trials: Annotated[int, Option(min=1, metavar="N", help="The fewest trials at each D.")] = 20,
    vectors: arguments.VectorFile = None,
    circulant: Annotated[
        str, Option(metavar=arguments.CIRCULANTS, help="The circulant whose vectors are measured.")
    ] = "cancelling",
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Default: out/<file name>-capacity.png."),
    ] = None,
    json: arguments.Json = False,
    seed: arguments.Seed = 0,
    normal_form: arguments.NormalFormChoice = NormalForm.FLEXIBLE,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> Exit:
    """Measure the HRR dimension that a grammar's trees need."""
    from hgcompile.api import network
    from hgcompile.binding.hrr.cleanup import DIMENSIONS_A_NODE
    from hgcompile.binding.own_vectors import OwnVectors, load_vectors
    from hgcompile.experiments.capacity import Experiment
    from hgcompile.reading.sources import trees_in

    name = arguments.output_name(grammar)
    plot_format(plot := output or Path("out", f"{name}-capacity.png"))
    arguments.one_standard_input(grammar, trees)
    if trees is not None and nodes:
        raise HgcompileError("--nodes sets the size of random trees, so it cannot go with --trees")
    artifact = network.compile(
        grammar, normal_form=normal_form.value, start=start, normalize=normalize, encoding=encoding
    ).artifact
    own = OwnVectors.given(artifact.constraints, load_vectors(vectors) if vectors else None)
    experiment = Experiment(artifact.constraints, own, error_rate, trials, seed, circulant)
    given = (
        None if trees is None else list(map(artifact.placer.structure, trees_in(trees, encoding)))
    )
    result = experiment.measure(given, nodes or (), dim or ())
    result.plot(plot, f"Clean-up on {'the given' if trees else 'random'} trees of {name}")
    measured, enough = result.sizes, result.enough
    if json:
        _say_json(measured, enough, error_rate, plot)
    else:
        _say_table(measured)
        advice = _advice(measured, enough, error_rate)
        if trees is None:
            advice += (
                f"\nungrammatical trees need more: about {DIMENSIONS_A_NODE} dimensions a node"
            )
        say_rows([("use", advice), ("wrote", str(plot))])
    return Exit.DONE if enough or dim else Exit.UNDECIDED


def _say_table(measured: list["Series"]) -> None:
    say(f"{'nodes':>11} {'D':>9} {'exact':>7} {'tried':>7} {'share':>7}  95% interval")
    for series in measured:
        for cell in series.cells:
            low, high = cell.interval
            say(
                f"{series.nodes:>11} {cell.dim:>9,} {cell.exact:>7,} {cell.tried:>7,} "
                f"{cell.exact / cell.tried:>7.1%}  {low:.1%} to {high:.1%}"
                + ("  enough" if cell.dim == series.enough else "")
            )


def _advice(measured: list["Series"], enough: int | None, error_rate: float) -> str:
    largest = max(series.most for series in measured)
    goal = f"an error rate of at most {100 * error_rate:g}% on trees of up to {largest:,} nodes"
    return f"--dim {enough} for {goal}" if enough else f"a larger D: none of these showed {goal}"


def _say_json(measured: list["Series"], enough: int | None, error_rate: float, plot: Path) -> None:
    sizes = [
        {
            "nodes": [series.fewest, series.most],
            "dim": series.enough,
            "cells": [cell._asdict() | {"interval": cell.interval} for cell in series.cells],
        }
        for series in measured
    ]
    say_json({"dim": enough, "error_rate": error_rate, "sizes": sizes, "plot": str(plot)})
