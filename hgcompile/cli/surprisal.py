import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.arguments import Form
from hgcompile.cli.terminal import Exit, complain
from hgcompile.errors import GrammarWarning, HgcompileError
from hgcompile.support.choices import SurprisalMethod
from hgcompile.support.plots import plot_format


def surprisal(
    net: arguments.Net,
    sentence: Annotated[
        str | None, Argument(metavar="[SENTENCE]", help="Words, or text for a Lark grammar.")
    ] = None,
    sentences: arguments.SentenceFile = None,
    column: arguments.Column = None,
    by_region: Annotated[
        bool, Option("--by-region", help="Give one row for each piece between spaces.")
    ] = False,
    likeliest: Annotated[
        int, Option("--next", min=0, metavar="N", help="Show the likeliest words for each place.")
    ] = 0,
    as_written: Annotated[
        bool, Option("--as-written", help="Leave lost probability lost, as Hale (2001) does.")
    ] = False,
    method: Annotated[
        SurprisalMethod, Option(help="The exact chart, or a recurrent network of limited memory.")
    ] = "chart",
    dim: arguments.RecurrentDim = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the sentences side by side.")
    ] = None,
    loose: arguments.Loose = False,
    json: arguments.Json = False,
    csv: arguments.Csv = False,
    jobs: arguments.Jobs = 1,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> Exit:
    """Measure, word by word and in bits, where a sentence gets hard."""
    form = Form.chosen(json, csv)
    arguments.check_column(column, sentences)
    arguments.check_one_source(sentence, sentences)
    arguments.one_standard_input(net, sentences)
    if method == "chart" and dim is not None:
        raise HgcompileError("--dim goes with --method recurrent")
    if method == "recurrent" and as_written:
        raise HgcompileError("--as-written goes with --method chart")
    if plot:
        plot_format(plot)
    from hgcompile.api.commands import open_network, sentence_lines
    from hgcompile.api.word_by_word import caveats, check_measurable
    from hgcompile.cli.surprisal_output import SurprisalRequest, measure_all

    network = open_network(net, start, normalize, encoding)
    check_measurable(network.artifact)
    for caveat in caveats(network.artifact, as_written):
        complain(f"note: {caveat}")
    # Each word and the end may come next, so more columns than that would stay empty.
    likeliest = min(likeliest, len(network.artifact.constraints.words) + 1)
    lines = sentence_lines(network, sentence, sentences, encoding, column)
    recurrent = None
    if method == "recurrent":
        # The notes have said all that the warnings would.
        with warnings.catch_warnings(action="ignore", category=GrammarWarning):
            recurrent = network.recurrent(dim)
        complain(f"note: this is {recurrent}")
    request = SurprisalRequest(as_written, loose, likeliest, form, by_region, recurrent)
    return measure_all(network, lines, request, plot, jobs if sentences else 1)
