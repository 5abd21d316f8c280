"""What `parse` prints for each sentence."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from hgcompile.api.network import Network
from hgcompile.cli.arguments import Form
from hgcompile.cli.batch import Answer, answer_sentences, identity, line_lead
from hgcompile.cli.terminal import Exit, complain, json_line, json_number, verdict_status
from hgcompile.errors import LimitError, plural
from hgcompile.support.choices import Method
from hgcompile.text.drawing import draw
from hgcompile.text.numbers import count_text, describe_count
from hgcompile.text.sentences import Sentence
from hgcompile.text.tree_text import to_brackets, to_json
from hgcompile.text.trees import Tree

if TYPE_CHECKING:
    from hgcompile.api.sentence_calls import Parse

_Figure = TypeVar("_Figure")
_EXITS = {"grammatical": Exit.DONE, "ungrammatical": Exit.FAILED, "undecided": Exit.UNDECIDED}
_HEADINGS = ["status", "energy", "count", "cost", "probability", "log_probability"]
_HEADINGS += ["unknown_words", "violations", "tree", "acceptability"]


class ParseRequest(NamedTuple):
    method: Method
    loose: bool
    steps: int | None
    plot: Path | None
    trees: int
    form: Form
    width: int
    # The constraints that get a column each.
    constraints: Sequence[str]


def parse_all(net: Network, lines: Iterable[Sentence], request: ParseRequest, jobs: int) -> Exit:
    headings = [*_HEADINGS, *map(_heading, request.constraints)]
    return answer_sentences(partial(_answer, request), net, lines, request.form, headings, jobs)


def _heading(constraint: str) -> str:
    """Star a constraint's column, since a category may be called `count` or `tree`."""
    return f"*{constraint}"


def _answer(request: ParseRequest, net: Network, sentence: Sentence) -> Answer:
    lead = line_lead(sentence.line)
    result = net.parse(
        sentence.sound_text(),
        request.method,
        loose=request.loose,
        steps=request.steps,
        trajectory=request.plot is not None,
        on_units=lambda units: complain(f"{lead}settling a network of {units:,} units"),
    )
    holds, remark = result.judged(sentence)
    output = _Output(result, sentence, request, net.artifact.constraints.counts_violations)
    if request.form is Form.CSV:
        text, rows = "", [output.row()]
    elif request.form is Form.JSON:
        text, rows = output.json(), []
    else:
        text, rows = "\n".join(output.lines(lead)), []
    if request.plot and result.trajectory:
        result.trajectory.plot(request.plot)
        remark = f"wrote {request.plot}"
    elif request.plot:
        remark = "no network ran, so there is no plot"
    status = verdict_status(holds) if sentence.line else _EXITS[result.status]
    return Answer(status, text, rows, list(filter(None, [*output.refusals, remark])))


class _Output:
    """Writes a result in each form. A figure past a limit is left out, and `refusals` says so."""

    def __init__(
        self, result: "Parse", sentence: Sentence, request: ParseRequest, counted: bool
    ) -> None:
        self._result, self._sentence, self._request = result, sentence, request
        # A violation's energy is not shown if all weigh 1, or if settling found it.
        self._are_counted = counted or result.method == "settle"
        self.refusals: list[str] = []
        self._count = self._unless_refused(lambda: result.count)
        self._cost = self._unless_refused(lambda: result.cost)
        self._log_probability = self._unless_refused(lambda: result.log_probability)
        self._violations = self._unless_refused(lambda: result.violations)
        self._energy = None if self._violations is None else result.energy

    def lines(self, lead: str) -> Iterator[str]:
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
        result, log, trees = self._result, self._log_probability, list(self._trees())
        record = identity(self._sentence) | {
            "status": result.status,
            "method": result.method,
            "energy": self._energy,
            "cost": json_number(self._cost),
            "count": None if self._count is None else count_text(self._count),
            "probability": None if log is None else json_number(result.probability),
            "log_probability": None if log == -math.inf else json_number(log),
            "acceptability": None if log == -math.inf else self._acceptability(),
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
        text = json_line(record).removesuffix("}")
        text += f', "analysis": {to_json(analysis)}' if (analysis := self._analysis()) else ""
        return f'{text}, "trees": [{", ".join(to_json(tree) for tree, _ in trees)}]}}'

    def row(self) -> dict[str, object]:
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
            "acceptability": self._acceptability(),
            "unknown_words": " ".join(result.unknown_words),
            "violations": "; ".join(map(str, self._violations or ())),
            "tree": "".join(trees),
            "error": "; ".join(self.refusals),
        }

    def _acceptability(self) -> float | None:
        return None if self._log_probability is None else self._result.acceptability

    def _analysis(self) -> Tree | None:
        is_wanted = self._violations and self._request.trees
        return self._unless_refused(self._result.plain_analysis) if is_wanted else None

    def _counts(self) -> dict[str, int] | None:
        is_wanted = self._violations is not None and self._request.constraints
        return self._result.violation_counts if is_wanted else None

    def _headline(self) -> Iterator[str]:
        result, steps = self._result, self._result.steps
        after = "" if steps is None else f" after {steps:,} {plural('step', steps)}"
        yield result.verdict + after
        if result.verdict == "parsed" and (acceptability := self._acceptability()) is not None:
            yield f"acceptability {acceptability:.2f}"
        if self._count:
            yield describe_count(self._count, longest=math.inf)
        if self._energy:
            yield f"energy {self._energy:.4g}"
        if self._cost is not None:
            yield f"cost {self._cost:.4f}"
        if result.optimal is not None:
            yield f"{'' if result.optimal else 'not '}proved the most probable"
        if self._count and self._log_probability is not None:
            # A Decimal can still show a probability that underflows to 0 as a float.
            yield f"probability {result.probability or Decimal(self._log_probability).exp():.4g}"

    def _trees(self) -> Iterator[tuple[Tree, float | None]]:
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
