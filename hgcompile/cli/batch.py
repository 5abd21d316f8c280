"""Answering each line of a sentence file, as text, JSON or rows of a table."""

import json
from collections.abc import Callable, Iterable, Sequence, Sized
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from hgcompile.cli.terminal import BadLines, Exit, complain, say
from hgcompile.errors import BadLineError, HgcompileError, LimitError
from hgcompile.support.progress import track

if TYPE_CHECKING:
    from hgcompile.artifact.file import Artifact
    from hgcompile.text.sentences import Sentence

# A batch exits with the gravest status of its lines.
_GRAVITY = [Exit.DONE, Exit.UNDECIDED, Exit.FAILED, Exit.UNUSABLE]


class Form(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"

    @classmethod
    def chosen(cls, json: bool, csv: bool) -> "Form":
        if json and csv:
            raise HgcompileError("give --json or --csv, not both")
        return cls.JSON if json else cls.CSV if csv else cls.TEXT


class Answer(NamedTuple):
    """What one sentence prints: `text`, or for a table `rows`, by heading."""

    status: Exit
    text: str = ""
    rows: Sequence[dict[str, Any]] = ()
    complaints: Sequence[str] = ()


Job = Callable[["Artifact", "Sentence"], Answer]


def identity(sentence: "Sentence") -> dict[str, Any]:
    """The keys by which a JSON record says whose it is."""
    line = {"line": sentence.line} if sentence.line else {}
    cells = {"columns": dict(sentence.cells)} if sentence.cells else {}
    return line | {"sentence": sentence.text.strip()} | cells


def answer_all(
    job: Job,
    artifact: "Artifact",
    sentences: Iterable["Sentence"],
    form: Form,
    headings: Sequence[str],
    jobs: int = 1,
) -> Exit:
    """Workers run the job, so that drawing is shared out as parsing is."""
    from hgcompile.api.batches import SENTENCES_A_CHUNK
    from hgcompile.artifact.workers import map_in_order

    status, bad_lines, table = Exit.DONE, BadLines(), _Table([*headings, "error"])
    answer_one = partial(_answer, job, form)
    answers = map_in_order(answer_one, artifact, sentences, jobs, SENTENCES_A_CHUNK)
    is_one = isinstance(sentences, Sized) and len(sentences) == 1
    for sentence, answer in answers if is_one else track(answers, "Reading sentences"):
        if form is Form.CSV:
            table.say_rows(sentence, answer)
        elif answer.text:
            say(answer.text)
        tell = bad_lines.tell if answer.status is Exit.UNUSABLE else complain
        for complaint in answer.complaints:
            tell(f"line {sentence.line}: {complaint}" if sentence.line else complaint)
        status = max(status, answer.status, key=_GRAVITY.index)
    bad_lines.sum_up()
    return status


def _answer(
    job: Job, form: Form, artifact: "Artifact", sentence: "Sentence"
) -> tuple["Sentence", Answer]:
    try:
        return sentence, job(artifact, sentence)
    except (LimitError, BadLineError) as error:
        record = json.dumps(identity(sentence) | {"error": str(error)}, ensure_ascii=False)
        text = record if form is Form.JSON and sentence.line else ""
        return sentence, Answer(Exit.UNUSABLE, text, [{"error": str(error)}], [str(error)])


class _Table:
    """Prints the user's columns, as the first row has them, and then our `headings`."""

    def __init__(self, headings: list[str]) -> None:
        self._headings, self._own = headings, tuple[str, ...]()
        self._has_warned = False

    def say_rows(self, sentence: "Sentence", answer: Answer) -> None:
        from hgcompile.text.tables import csv_line

        own, cells = zip(*sentence.cells or [("sentence", sentence.text.strip())], strict=True)
        if not self._own:
            self._own, taken = own, {heading.casefold() for heading in own}
            line, *ours = (
                f"hgcompile_{h}" if h.casefold() in taken else h for h in ["line", *self._headings]
            )
            say(csv_line([line, *own, *ours]))
        # In JSON Lines, a later object may have more keys than the first.
        if (extra := own[len(self._own) :]) and not self._has_warned:
            complain(
                f"warning: line {sentence.line}: the table has no column for keys that the first "
                f"line lacks, such as {extra[0]!r}; --json keeps them"
            )
            self._has_warned = True
        for row in answer.rows:
            figures = map(row.get, self._headings)
            say(csv_line([sentence.line or None, *cells[: len(self._own)], *figures]))
