from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import Exit, say, say_json, say_rows, wrote
from hgcompile.support.choices import CirculantName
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
        CirculantName, arguments.circulant_option(help="The circulant whose vectors are measured.")
    ] = "cancelling",
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Default: out/<file name>-capacity.png."),
    ] = None,
    json: arguments.Json = False,
    seed: arguments.Seed = 0,
    normal_form: arguments.NormalFormChoice = "flexible",
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> Exit:
    """Measure the HRR dimension that a grammar's trees need."""
    from hgcompile.api import network
    from hgcompile.experiments.capacity import measure

    name = arguments.output_name(grammar)
    plot_format(plot := output or Path("out", f"{name}-capacity.png"))
    arguments.one_standard_input(grammar, trees)
    net = network.compile(
        grammar, normal_form=normal_form, start=start, normalize=normalize, encoding=encoding
    )
    result = measure(
        net,
        trees,
        nodes=nodes or (),
        dims=dim or (),
        error_rate=error_rate,
        trials=trials,
        vectors=vectors,
        circulant=circulant,
        seed=seed,
        encoding=encoding,
    )
    result.plot(plot, f"Clean-up on {'the given' if trees else 'random'} trees of {name}")
    if json:
        say_json(result.to_json() | {"plot": str(plot)})
    else:
        _say_table(result.sizes)
        say_rows([("use", result.advice), wrote([plot])])
    return Exit.DONE if result.enough or dim else Exit.UNDECIDED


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
