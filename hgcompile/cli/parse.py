import shutil
from collections.abc import Iterable
from enum import StrEnum
from functools import partial
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.parse_output import Output, Request
from hgcompile.cli.terminal import Exit, complain, say
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.support.files import plot_format

if TYPE_CHECKING:
    from hgcompile.artifact import Artifact
    from hgcompile.parsing.result import Parse
    from hgcompile.text.sentences import Sentence

_EXITS = {"grammatical": Exit.DONE, "ungrammatical": Exit.FAILED, "undecided": Exit.UNDECIDED}
# A batch exits with the gravest status of its lines.
_GRAVITY = [Exit.DONE, Exit.UNDECIDED, Exit.FAILED, Exit.UNUSABLE]


class Method(StrEnum):
    CHART = "chart"
    SETTLE = "settle"


class _Answer(NamedTuple):
    """What one line of a batch prints, and what it complains of."""

    text: str
    complaints: list[str]
    status: Exit


def parse(
    net: arguments.Net,
    sentence: Annotated[
        str | None, Argument(metavar="[SENTENCE]", help="Words, or text for a Lark grammar.")
    ] = None,
    sentences: arguments.SentenceFile = None,
    method: Annotated[
        Method, Option(help="An exact chart, or a network that settles.")
    ] = Method.CHART,
    k: Annotated[int, Option("-k", min=0, metavar="N", help="Trees to show, cheapest first.")] = 1,
    json: arguments.Json = False,
    jobs: arguments.Jobs = 1,
    steps: Annotated[
        int | None, Option(min=1, metavar="N", help="The most steps of settling.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw how one sentence's network settles.")
    ] = None,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> Exit:
    """Find a sentence's trees, or what is wrong with it."""
    from hgcompile.reading.sources import sentences_in

    if (sentence is None) == (sentences is None):
        raise HgcompileError("give either a SENTENCE, in quotes, or --sentences FILE")
    if method is Method.CHART and (steps or plot):
        raise HgcompileError("--steps and --plot need --method settle")
    if plot and sentences is not None:
        raise HgcompileError("--plot draws one SENTENCE, not a file of them")
    if plot:
        plot_format(plot)
    arguments.one_standard_input(net, sentences)
    artifact = arguments.open_network(net, start, normalize, encoding).artifact
    if artifact.options.normal_form == "strict":
        complain("note: counts and costs are those of the strict normal form, which merges trees")
    request = Request(method.value, steps, k, json, shutil.get_terminal_size((100, 24)).columns)
    if sentences is None:
        return _parse_one(artifact, sentence or "", request, plot)
    return _parse_many(artifact, sentences_in(sentences, encoding), request, jobs)


def _parse_one(artifact: "Artifact", text: str, request: Request, plot: Path | None) -> Exit:
    result = _parse(artifact, text, request, "", trajectory=plot is not None)
    output = Output(result, request)
    for line in output.lines():
        say(line)
    for refusal in output.refusals:
        complain(refusal)
    if plot and result.trajectory:
        result.trajectory.plot(plot)
    if plot:
        complain(f"wrote {plot}" if result.trajectory else "no network ran, so there is no plot")
    return _EXITS[result.status]


def _parse_many(
    artifact: "Artifact", sentences: Iterable["Sentence"], request: Request, jobs: int
) -> Exit:
    from hgcompile.api.batches import SENTENCES_A_CHUNK
    from hgcompile.parallel import map_in_order
    from hgcompile.support.progress import track

    job, status = partial(_answer, request=request), Exit.DONE
    answers = map_in_order(job, artifact, sentences, jobs, SENTENCES_A_CHUNK)
    for answer in track(answers, "Parsing sentences"):
        if answer.text:
            say(answer.text)
        for complaint in answer.complaints:
            complain(complaint)
        status = max(status, answer.status, key=_GRAVITY.index)
    return status


def _parse(
    artifact: "Artifact", text: str, request: Request, lead: str, trajectory: bool = False
) -> "Parse":
    def state_size(units: int) -> None:
        complain(f"{lead}settling a network of {units:,} units")

    return artifact.parser.parse(
        text, request.method, steps=request.steps, trajectory=trajectory, on_units=state_size
    )


def _answer(artifact: "Artifact", sentence: "Sentence", request: Request) -> _Answer:
    """One line of a batch. Workers run this, so that drawing is shared out as parsing is."""
    lead = f"line {sentence.line}: "
    try:
        result = _parse(artifact, sentence.text, request, lead)
    except LimitError as error:
        text = dumps({"line": sentence.line, "error": str(error)}) if request.json else ""
        return _Answer(text, [f"{lead}{error}"], Exit.UNUSABLE)
    output = Output(result, request, sentence.line)
    text, complaints = "\n".join(output.lines()), output.refusals
    status = Exit.UNDECIDED if result.status == "undecided" else Exit.DONE
    # The strict form merges trees, so its count says nothing of the user's grammar.
    count = output.count if artifact.options.normal_form == "flexible" else None
    if status == Exit.DONE and sentence.contradicts(result.status == "grammatical", count):
        complaints, status = [*complaints, _contradiction(sentence, result, count)], Exit.FAILED
    elif sentence.parses and count is None:
        complaints = [*complaints, "only the verdict was checked, not the expected count"]
    return _Answer(text, [lead + complaint for complaint in complaints], status)


def _contradiction(sentence: "Sentence", result: "Parse", count: int | float | None) -> str:
    from hgcompile.parsing.result import describe_count

    if sentence.parses is None or count is None:
        expected = "a grammatical" if sentence.grammatical else "an ungrammatical"
        return f"expected {expected} sentence, but it is {result.status}"
    return f"expected {describe_count(sentence.parses)}, but found {describe_count(count)}"
