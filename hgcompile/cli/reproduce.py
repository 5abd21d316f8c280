from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import say_rows, wrote
from hgcompile.support.choices import Paper


def reproduce(
    paper: Annotated[Paper, Argument(metavar="PAPER", help="legendre1990 or blouw2015.")],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="Default: out/<paper>.")
    ] = None,
    trials: Annotated[
        int | None,
        Option(min=2, max=2_000, metavar="N", help="Default: 2,000 sentences, or 250 trials."),
    ] = None,
    seed: arguments.Seed = 0,
) -> None:
    """Redraw a paper's figures, and test its claims."""
    experiment = import_module(f"hgcompile.experiments.{paper}")
    reproduction = experiment.reproduce(trials or experiment.TRIALS, seed)
    written = reproduction.save(output or Path("out", paper))
    say_rows([*reproduction.rows(), wrote(written)])
