from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import complain, say, say_json, say_rows
from hgcompile.errors import HgcompileError, listing
from hgcompile.support.plots import plot_format

if TYPE_CHECKING:
    from hgcompile.learning.fit_result import Fit


def fit(
    grammar: arguments.GrammarFile,
    ratings: Annotated[
        str, Argument(metavar="RATINGS", help="A table of sentences and their ratings.")
    ],
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="The strengths file to write.")
    ],
    column: Annotated[
        str, Option(metavar="NAME", help="The table's column of sentences.")
    ] = "sentence",
    rating_column: Annotated[
        str, Option(metavar="NAME", help="The table's column of ratings.")
    ] = "rating",
    loose: arguments.Loose = False,
    strengths: Annotated[
        str | None,
        Option(metavar="FILE", help="Starting strengths, with any phrases and soft rules to fit."),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Default: the output's name, with .png.")
    ] = None,
    seed: arguments.Seed = 0,
    json: arguments.Json = False,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> None:
    """Fit the constraints' strengths to acceptability ratings."""
    from hgcompile.artifact import folder as artifact
    from hgcompile.learning import fitting
    from hgcompile.learning.fit_result import plot_beside

    arguments.one_standard_input(grammar, ratings, strengths)
    arguments.check_not_an_input(
        output, {"grammar": grammar, "table of ratings": ratings, "starting table": strengths}
    )
    if not output.name or output.is_dir():
        raise HgcompileError(f"{output} is a folder; -o names the strengths file, as in fitted.csv")
    plot_format(plot := plot or plot_beside(output))
    if plot.resolve() == output.resolve():
        raise HgcompileError(
            f"{output} cannot be both the table and the plot; end its name in .csv"
        )
    source = artifact.load(grammar).grammar if artifact.is_artifact(grammar) else grammar
    result = fitting.fit(
        source,
        ratings,
        strengths,
        column=column,
        rating_column=rating_column,
        loose=loose,
        start=start,
        normalize=normalize,
        encoding=encoding,
        seed=seed,
    )
    for note in result.notes:
        complain(f"note: {note}")
    result.plot(plot)
    result.save(output)
    if json:
        names = (
            "intercept",
            "slope",
            "r_squared",
            "cross_validated_r_squared",
            "cross_validated_error",
        )
        tables = {
            name: [row._asdict() for row in getattr(result, name)]
            for name in ("estimates", "sentences")
        }
        say_json(
            {name: getattr(result, name) for name in ("strengths", *names, "undecided")} | tables
        )
    else:
        _say_fit(result)
        say_rows([("wrote", f"{output}\n{plot}")])


def _say_fit(result: "Fit") -> None:
    broken = [estimate for estimate in result.estimates if estimate.violations]
    width = max(len("constraint"), *(len(estimate.constraint) for estimate in broken))
    say(f"{'constraint':<{width}}  strength  standard error  violations")
    for name, strength, error, violations, _ in broken:
        shown = "" if error is None else f"{error:.2g}"
        say(f"{name:<{width}}  {strength:>8.3g}  {shown:>14}  {violations:>10,}")
    reasons: dict[str, list[str]] = {}
    for name, reason in result.undecided.items():
        reasons.setdefault(reason, []).append(name)
    line = f"rating = {result.intercept:.3g} {'-' if result.slope < 0 else '+'} energy"
    fit = (
        f"R² {result.r_squared:.2f} on {len(result.sentences):,} sentences\n"
        f"cross-validated: R² {result.cross_validated_r_squared:.2f}, "
        f"with a typical error of {result.cross_validated_error:.2g}"
    )
    undecided = "\n".join(f"{listing(names)}: {why}" for why, names in reasons.items())
    say()
    say_rows(
        [
            ("model", f"{line}, so strengths are in points of the rating"),
            ("fit", fit),
            ("undecided", undecided or "none"),
        ]
    )
