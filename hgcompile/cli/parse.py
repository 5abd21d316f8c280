import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.arguments import Form
from hgcompile.cli.terminal import Exit, complain
from hgcompile.errors import HgcompileError
from hgcompile.support.choices import Method
from hgcompile.support.plots import plot_format


def parse(
    net: arguments.Net,
    sentence: Annotated[
        str | None, Argument(metavar="[SENTENCE]", help="Words, or text for a Lark grammar.")
    ] = None,
    sentences: arguments.SentenceFile = None,
    column: arguments.Column = None,
    gold: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Parse these trees' words, and score as evalb does."),
    ] = None,
    method: Annotated[Method, Option(help="An exact chart, or a network that settles.")] = "chart",
    k: Annotated[int, Option("-k", min=0, metavar="N", help="Trees to show, cheapest first.")] = 1,
    loose: arguments.Loose = False,
    json: arguments.Json = False,
    csv: arguments.Csv = False,
    by_constraint: Annotated[
        bool,
        Option("--by-constraint", help="With --csv or --json, count each constraint's violations."),
    ] = False,
    jobs: arguments.Jobs = 1,
    steps: Annotated[
        int | None, Option(min=1, metavar="N", help="The most steps of settling.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw how one sentence's network settles.")
    ] = None,
    strengths: arguments.StrengthFile = None,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> Exit:
    """Find a sentence's trees, or what is wrong with it."""
    form = Form.chosen(json, csv)
    arguments.check_column(column, sentences)
    if not gold:
        arguments.check_one_source(sentence, sentences)
    elif sentence is not None or sentences or plot or loose or k != 1:
        raise HgcompileError("--gold takes no other sentences, and no -k, --loose or --plot")
    if method == "chart" and (steps or plot):
        raise HgcompileError("--steps and --plot need --method settle")
    if plot and sentences is not None:
        raise HgcompileError("--plot draws one SENTENCE, not a file of them")
    if csv and k > 1:
        raise HgcompileError("a table has one tree a row; for more, use --json")
    if by_constraint and (form is Form.TEXT or method == "settle" or gold):
        raise HgcompileError("--by-constraint goes with sentences, the chart, and --csv or --json")
    if plot:
        plot_format(plot)
    arguments.one_standard_input(net, sentences, strengths, *gold or ())
    from hgcompile.api.commands import open_network, sentence_lines
    from hgcompile.cli.gold import score_all
    from hgcompile.cli.parse_output import ParseRequest, parse_all

    network = open_network(net, start, normalize, encoding, strengths)
    if not network.artifact.transform.keeps_trees:
        complain("note: counts and costs are those of the strict normal form, which merges trees")
    if gold:
        return score_all(network, gold, encoding, form, method, steps, jobs)
    width = shutil.get_terminal_size((100, 24)).columns
    constraints = list(network.strengths) if by_constraint else []
    request = ParseRequest(method, loose, steps, plot, k, form, width, constraints)
    lines = sentence_lines(network, sentence, sentences, encoding, column)
    return parse_all(network, lines, request, jobs if sentences else 1)
