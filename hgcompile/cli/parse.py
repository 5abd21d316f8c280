"""A parse result as the lines that `parse` prints."""

import math
import shutil
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from enum import StrEnum
from functools import partial
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeVar

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import Exit, complain, json_number, say, verdict_status
from hgcompile.errors import HgcompileError, LimitError, plural
from hgcompile.support.plots import plot_format

if TYPE_CHECKING:
    from hgcompile.parsing.result import Parse, Ranked

_Figure = TypeVar("_Figure")


class Request(NamedTuple):
    method: str
    steps: int | None
    trees: int
    json: bool
    width: int


class Output:
    """A result as text or JSON. A figure past a limit is left out, and noted in `refusals`."""

    def __init__(self, result: "Parse", request: Request, line: int | None = None) -> None:
        self._result, self._request, self._line = result, request, line
        self.refusals: list[str] = []
        self.count = self._unless_refused(lambda: result.count)
        self._cost = self._unless_refused(lambda: result.cost)
        self._log_probability = self._unless_refused(lambda: result.log_probability)
        self._violations = self._unless_refused(lambda: result.violations)
        self._energy = None if self._violations is None else result.energy

    def lines(self) -> Iterator[str]:
        from hgcompile.text.drawing import draw

        if self._request.json:
            yield self._json()
            return
        yield (f"line {self._line}: " if self._line else "") + ", ".join(self._headline())
        yield from (f"  {violation.message}" for violation in self._violations or ())
        if self._violations is None:
            yield from (f"  unknown word {word!r}" for word in self._result.unknown_words)
        for number, (tree, cost) in enumerate(self._trees(), 1):
            if self._request.trees > 1:
                yield f"\ntree {number}" + ("" if cost is None else f", cost {cost:.4f}")
            yield "\n".join(draw(tree, self._request.width))

    def _headline(self) -> Iterator[str]:
        from hgcompile.parsing.result import describe_count

        result = self._result
        steps = result.steps
        yield result.status + ("" if steps is None else f" after {steps:,} {plural('step', steps)}")
        if self.count:
            yield describe_count(self.count, longest=math.inf)
        if self._energy:
            yield f"energy {self._energy:.4g}"
        if self._cost is not None:
            yield f"cost {self._cost:.4f}"
        if result.optimal is not None:
            yield f"{'' if result.optimal else 'not '}proved the most probable"
        if self.count and self._log_probability is not None:
            # A Decimal reaches on where a float has underflowed to 0.
            yield f"probability {result.probability or Decimal(self._log_probability).exp():.4g}"

    def _json(self) -> str:
        from hgcompile.parsing.result import count_text
        from hgcompile.text.tree_text import to_json

        result, log, trees = self._result, self._log_probability, list(self._trees())
        record: dict[str, Any] = {"line": self._line} if self._line else {}
        record |= {
            "status": result.status,
            "method": result.method,
            "energy": self._energy,
            "cost": json_number(self._cost),
            "count": None if self.count is None else count_text(self.count),
            "probability": None if log is None else json_number(result.probability),
            "log_probability": None if log == -math.inf else json_number(log),
            "costs": None if self._cost is None else [json_number(cost) for _, cost in trees],
            "violations": [
                {"message": violation.message, "energy": violation.energy, "span": violation.span}
                for violation in self._violations or ()
            ],
            "unknown_words": result.unknown_words,
            "near_spellings": result.near_spellings,
        }
        if result.method == "settle":
            record |= {"units": result.units, "steps": result.steps, "optimal": result.optimal}
        if self.refusals:
            record["refused"] = self.refusals
        # The json module would recurse once for each level of a tree.
        text = dumps(record, ensure_ascii=False, allow_nan=False).removesuffix("}")
        return f'{text}, "trees": [{", ".join(to_json(tree) for tree, _ in trees)}]}}'

    def _trees(self) -> Iterator["Ranked"]:
        ranked = self._result.ranked()
        for _ in range(self._request.trees):
            if (tree := self._unless_refused(lambda: next(ranked, None))) is None:
                return
            yield tree

    def _unless_refused(self, figure: Callable[[], _Figure]) -> _Figure | None:
        try:
            return figure()
        except LimitError as error:
            if str(error) not in self.refusals:
                self.refusals.append(str(error))
            return None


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
    if not artifact.transform.keeps_trees:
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
    from hgcompile.api.scoring import check_expectation

    lead = f"line {sentence.line}: "
    try:
        result = _parse(artifact, sentence.text, request, lead)
    except LimitError as error:
        text = dumps({"line": sentence.line, "error": str(error)}) if request.json else ""
        return _Answer(text, [f"{lead}{error}"], Exit.UNUSABLE)
    output = Output(result, request, sentence.line)
    text, (holds, remark) = "\n".join(output.lines()), check_expectation(artifact, sentence, result)
    complaints = [lead + complaint for complaint in (*output.refusals, remark) if complaint]
    return _Answer(text, complaints, verdict_status(holds))
