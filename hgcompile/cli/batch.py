"""Printing the answers to a batch, as text, JSON or rows of a table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from hgcompile.api.batches import run_batch
from hgcompile.api.network import Network
from hgcompile.cli.arguments import Form
from hgcompile.cli.terminal import Exit, complain, json_line, say
from hgcompile.errors import MAX_SHOWN, HgcompileError, unshown
from hgcompile.text.sentences import Sentence
from hgcompile.text.tables import csv_line

# A batch exits with the gravest status of its lines.
_GRAVITY = [Exit.DONE, Exit.UNDECIDED, Exit.FAILED, Exit.UNUSABLE]


class Answer(NamedTuple):
    """What one line prints: its `text`, or `rows` by heading for a table, and its `complaints`."""

    status: Exit
    text: str = ""
    rows: Sequence[Mapping[str, object]] = ()
    complaints: Sequence[str] = ()


def say_answers(answers: Iterable[Answer]) -> Exit:
    """Print each answer. After the first few bad lines, the others are only counted."""
    status, bad_lines = Exit.DONE, 0
    for answer in answers:
        if answer.text:
            say(answer.text)
        bad_lines += answer.status is Exit.UNUSABLE
        if answer.status is not Exit.UNUSABLE or bad_lines <= MAX_SHOWN:
            for complaint in answer.complaints:
                complain(complaint)
        status = max(status, answer.status, key=_GRAVITY.index)
    if bad_lines > MAX_SHOWN:
        complain(unshown(bad_lines))
    return status


def answer_sentences(
    job: Callable[[Network, Sentence], Answer],
    net: Network,
    sentences: Iterable[Sentence],
    form: Form,
    headings: Sequence[str],
    jobs: int,
) -> Exit:
    """Print the job's answer to each sentence. Workers run the job, and so share the drawing."""
    table = _Table([*headings, "error"])

    def printable(sentence: Sentence, outcome: Answer | HgcompileError) -> Answer:
        answer = outcome if isinstance(outcome, Answer) else _refusal(sentence, str(outcome), form)
        text = table.lines(sentence, answer.rows) if form is Form.CSV else answer.text
        complaints = [line_lead(sentence.line) + complaint for complaint in answer.complaints]
        return Answer(answer.status, text, complaints=complaints)

    outcomes = run_batch(job, net, sentences, jobs, "Reading sentences")
    return say_answers(printable(sentence, outcome) for sentence, outcome in outcomes)


def identity(sentence: Sentence) -> dict[str, object]:
    """Give the keys that say which sentence a JSON record is about."""
    line: dict[str, object] = {"line": sentence.line} if sentence.line else {}
    cells = {"columns": dict(sentence.cells)} if sentence.cells else {}
    return line | {"sentence": sentence.text.strip()} | cells


def line_lead(line: int) -> str:
    """Begin a message about a line. An input that came as an argument has the line 0."""
    return f"line {line}: " if line else ""


def _refusal(sentence: Sentence, error: str, form: Form) -> Answer:
    has_record = form is Form.JSON and sentence.line
    text = json_line(identity(sentence) | {"error": error}) if has_record else ""
    return Answer(Exit.UNUSABLE, text, [{"error": error}], [error])


class _Table:
    """A CSV table of the user's columns, as the first row has them, and then our `headings`."""

    def __init__(self, headings: list[str]) -> None:
        self._headings, self._own = headings, tuple[str, ...]()
        self._has_warned = False

    def lines(self, sentence: Sentence, rows: Sequence[Mapping[str, object]]) -> str:
        """Give a sentence's rows. Those of the first sentence come under the headings."""
        lines = []
        own, cells = zip(*sentence.cells or [("sentence", sentence.text.strip())], strict=True)
        if not self._own:
            self._own, taken = own, {heading.casefold() for heading in own}
            line, *ours = (
                f"hgcompile_{h}" if h.casefold() in taken else h for h in ["line", *self._headings]
            )
            lines.append(csv_line([line, *own, *ours]))
        # In JSON Lines, a later object may have more keys than the first.
        if (extra := own[len(self._own) :]) and not self._has_warned:
            complain(
                f"warning: line {sentence.line}: the table has no column for keys that the first "
                f"line lacks, such as {extra[0]!r}; --json keeps them"
            )
            self._has_warned = True
        for row in rows:
            figures = map(row.get, self._headings)
            lines.append(csv_line([sentence.line or None, *cells[: len(self._own)], *figures]))
        return "\n".join(lines)
