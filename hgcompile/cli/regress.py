from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import complain, say_json, say_rows, wrote
from hgcompile.support.plots import plot_format


def regress(
    net: arguments.Net,
    times: Annotated[
        str, Argument(metavar="TIMES", help="A table of sentences, regions and reading times.")
    ],
    sentences: Annotated[
        str | None, Option(metavar="FILE", help="A table of the sentences, if TIMES lacks them.")
    ] = None,
    column: Annotated[str, Option(metavar="NAME", help="The column of sentences.")] = "sentence",
    region_column: Annotated[
        str, Option(metavar="NAME", help="The column that numbers the pieces between spaces.")
    ] = "region",
    time_column: Annotated[str, Option(metavar="NAME", help="The column of times, in ms.")] = "ms",
    control: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A column of numbers to control for; may be repeated."),
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the effect.")] = None,
    loose: arguments.Loose = False,
    json: arguments.Json = False,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> None:
    """Fit the effect of surprisal on reading times."""
    arguments.one_standard_input(net, times, sentences)
    if plot:
        plot_format(plot)
    from hgcompile.api.commands import open_network

    effect = open_network(net, start, normalize, encoding).regress(
        times,
        sentences,
        column=column,
        region_column=region_column,
        time_column=time_column,
        controls=control or (),
        loose=loose,
        encoding=encoding,
    )
    for note in effect.notes:
        complain(f"note: {note}")
    if plot:
        effect.plot(plot)
    if json:
        say_json(effect.to_json())
        return
    a_bit = "{:+.2f} ms a bit, with a standard error of {:.2f}".format
    rows = [
        ("regions", f"{effect.regions:,}, with a typical time of {effect.typical_time:.0f} ms"),
        ("slope", a_bit(effect.slope, effect.slope_error)),
        ("spillover", a_bit(effect.spillover, effect.spillover_error)),
        ("gain", f"{effect.gain:.1f} in log-likelihood"),
    ]
    say_rows([*rows, wrote([plot])] if plot else rows)
