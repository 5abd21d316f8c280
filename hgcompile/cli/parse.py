import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from enum import StrEnum
from functools import partial
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeVar

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.batch import Answer, Form, answer_all, identity
from hgcompile.cli.terminal import Exit, complain, json_number, verdict_status
from hgcompile.errors import HgcompileError, LimitError, plural
from hgcompile.support.plots import plot_format

if TYPE_CHECKING:
    from hgcompile.artifact.file import Artifact
    from hgcompile.parsers.results import Parse, Ranked
    from hgcompile.text.sentences import Sentence
    from hgcompile.text.trees import Tree

_Figure = TypeVar("_Figure")
_EXITS = {"grammatical": Exit.DONE, "ungrammatical": Exit.FAILED, "undecided": Exit.UNDECIDED}
_HEADINGS = ["status", "energy", "count", "cost", "probability", "log_probability"]
_HEADINGS += ["unknown_words", "violations", "tree"]


class Method(StrEnum):
    CHART = "chart"
    SETTLE = "settle"


class Request(NamedTuple):
    method: str
    loose: bool
    steps: int | None
    plot: Path | None
    trees: int
    form: Form
    width: int
    # The constraints that get a column each.
    constraints: Sequence[str]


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
    method: Annotated[
        Method, Option(help="An exact chart, or a network that settles.")
    ] = Method.CHART,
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
        arguments.check_one_source(net, sentence, sentences)
    elif sentence is not None or sentences or plot or loose or k != 1:
        raise HgcompileError("--gold takes no other sentences, and no -k, --loose or --plot")
    else:
        arguments.one_standard_input(net, *gold)
    if method is Method.CHART and (steps or plot):
        raise HgcompileError("--steps and --plot need --method settle")
    if plot and sentences is not None:
        raise HgcompileError("--plot draws one SENTENCE, not a file of them")
    if csv and k > 1:
        raise HgcompileError("a table has one tree a row; for more, use --json")
    if by_constraint and (form is Form.TEXT or method is Method.SETTLE or gold):
        raise HgcompileError("--by-constraint goes with sentences, the chart, and --csv or --json")
    if plot:
        plot_format(plot)
    arguments.one_standard_input(sentences, strengths)
    network = arguments.open_network(net, start, normalize, encoding, strengths)
    artifact, constraints = network.artifact, list(network.strengths) if by_constraint else []
    if not artifact.transform.keeps_trees:
        complain("note: counts and costs are those of the strict normal form, which merges trees")
    if gold:
        from hgcompile.api.treebanks import gold_bracketings
        from hgcompile.cli.gold import score_all

        golds = gold_bracketings(artifact, list(map(Path, gold)), encoding)
        return score_all(artifact, golds, form, jobs, method=method.value, steps=steps)
    width = shutil.get_terminal_size((100, 24)).columns
    request = Request(method.value, loose, steps, plot, k, form, width, constraints)
    job, headings = partial(_answer, request=request), [*_HEADINGS, *map(_heading, constraints)]
    lines = arguments.sentence_lines(artifact, sentence, sentences, encoding, column)
    return answer_all(job, artifact, lines, form, headings, jobs if sentences else 1)


def _heading(constraint: str) -> str:
    """Set apart, since a category may be called `count` or `tree`."""
    return f"*{constraint}"


def _answer(artifact: "Artifact", sentence: "Sentence", request: Request) -> Answer:
    from hgcompile.api.batches import parse_line

    lead = f"line {sentence.line}: " if sentence.line else ""
    result = parse_line(
        artifact,
        sentence,
        method=request.method,
        loose=request.loose,
        steps=request.steps,
        trajectory=request.plot is not None,
        on_units=lambda units: complain(f"{lead}settling a network of {units:,} units"),
    )
    output = _Output(result, sentence, request, artifact.constraints.counts_violations)
    rows = [output.row()] if request.form is Form.CSV else []
    text = (
        ""
        if rows
        else output.json()
        if request.form is Form.JSON
        else "\n".join(output.lines(lead))
    )
    holds, remark = result.expectation or (True, "")
    if request.plot and result.trajectory:
        result.trajectory.plot(request.plot)
    if request.plot:
        remark = (
            f"wrote {request.plot}" if result.trajectory else "no network ran, so there is no plot"
        )
    status = verdict_status(holds) if sentence.line else _EXITS[result.status]
    return Answer(status, text, rows, list(filter(None, [*output.refusals, remark])))


class _Output:
    """A result in each form. A figure past a limit is left out, and noted in `refusals`."""

    def __init__(
        self, result: "Parse", sentence: "Sentence", request: Request, counted: bool
    ) -> None:
        self._result, self._sentence, self._request = result, sentence, request
        # Whether every violation weighs 1. Settling weighs none.
        self._are_counted = counted or result.method == "settle"
        self.refusals: list[str] = []
        self._count = self._unless_refused(lambda: result.count)
        self._cost = self._unless_refused(lambda: result.cost)
        self._log_probability = self._unless_refused(lambda: result.log_probability)
        self._violations = self._unless_refused(lambda: result.violations)
        self._energy = None if self._violations is None else result.energy

    def lines(self, lead: str) -> Iterator[str]:
        from hgcompile.text.drawing import draw

        yield lead + ", ".join(self._headline())
        if self._result.ignored:
            ignored = " ".join(map(repr, self._result.ignored))
            yield f"  passed over {ignored}, which the grammar lacks"
        yield from (f"  took {word!r} as {taken}" for word, taken in self._result.taken_as.items())
        for message, energy, *_ in self._violations or ():
            yield f"  {message}" if self._are_counted else f"  +{energy:g} {message}"
        if self._violations is None:
            yield from (f"  unknown word {word!r}" for word in self._result.unknown_words)
        if analysis := self._analysis():
            yield "\n".join(draw(analysis, self._request.width))
        for number, (tree, cost) in enumerate(self._trees(), 1):
            if self._request.trees > 1:
                yield f"\ntree {number}" + ("" if cost is None else f", cost {cost:.4f}")
            yield "\n".join(draw(tree, self._request.width))

    def json(self) -> str:
        from hgcompile.parsers.results import count_text
        from hgcompile.text.tree_text import to_json

        result, log, trees = self._result, self._log_probability, list(self._trees())
        record = identity(self._sentence) | {
            "status": result.status,
            "method": result.method,
            "energy": self._energy,
            "cost": json_number(self._cost),
            "count": None if self._count is None else count_text(self._count),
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
        if result.taken_as:
            record["taken_as"] = result.taken_as
        if self._request.constraints:
            record["violation_counts"] = self._counts()
        if self._request.loose:
            record["ignored"] = result.ignored
        if result.method == "settle":
            record |= {"units": result.units, "steps": result.steps, "optimal": result.optimal}
        if self.refusals:
            record["refused"] = self.refusals
        # The json module would recurse once for each level of a tree.
        text = dumps(record, ensure_ascii=False, allow_nan=False).removesuffix("}")
        text += f', "analysis": {to_json(analysis)}' if (analysis := self._analysis()) else ""
        return f'{text}, "trees": [{", ".join(to_json(tree) for tree, _ in trees)}]}}'

    def row(self) -> dict[str, Any]:
        from hgcompile.text.tree_text import to_brackets

        result, log = self._result, self._log_probability
        trees, counts = [to_brackets(tree) for tree, _ in self._trees()], self._counts()
        return {
            **{
                _heading(name): counts[name]
                for name in self._request.constraints
                if counts is not None
            },
            "status": result.status,
            "energy": self._energy,
            "count": self._count if self._count in (None, math.inf) else Decimal(self._count or 0),
            "cost": self._cost,
            "probability": None if log is None else result.probability,
            "log_probability": log,
            "unknown_words": " ".join(result.unknown_words),
            "violations": "; ".join(map(str, self._violations or ())),
            "tree": "".join(trees),
            "error": "; ".join(self.refusals),
        }

    def _analysis(self) -> "Tree | None":
        is_wanted = self._violations and self._request.trees
        return self._unless_refused(self._result.plain_analysis) if is_wanted else None

    def _counts(self) -> dict[str, int] | None:
        is_wanted = self._violations is not None and self._request.constraints
        return self._result.violation_counts if is_wanted else None

    def _headline(self) -> Iterator[str]:
        from hgcompile.parsers.results import describe_count

        result, steps = self._result, self._result.steps
        yield result.status + ("" if steps is None else f" after {steps:,} {plural('step', steps)}")
        if self._count:
            yield describe_count(self._count, longest=math.inf)
        if self._energy:
            yield f"energy {self._energy:.4g}"
        if self._cost is not None:
            yield f"cost {self._cost:.4f}"
        if result.optimal is not None:
            yield f"{'' if result.optimal else 'not '}proved the most probable"
        if self._count and self._log_probability is not None:
            # A Decimal reaches on where a float has underflowed to 0.
            yield f"probability {result.probability or Decimal(self._log_probability).exp():.4g}"

    def _trees(self) -> Iterator["Ranked"]:
        ranked = self._result.plain_trees()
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
