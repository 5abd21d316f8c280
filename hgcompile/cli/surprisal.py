import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.batch import Answer, Form, answer_all, identity
from hgcompile.cli.terminal import Exit, complain, json_number, verdict_status
from hgcompile.errors import BadLineError, LimitError
from hgcompile.support.plots import plot_format

if TYPE_CHECKING:
    from hgcompile.artifact.file import Artifact
    from hgcompile.parsers.incremental.surprisal import Step, Steps
    from hgcompile.text.sentences import Sentence

_HEADINGS = ["position", "word", "is_end", "surprisal", "entropy", "rank", "reanalysis"]
_HEADINGS += ["given_up", "taken_as", "problem"]


class Request(NamedTuple):
    as_written: bool
    loose: bool
    likeliest: int
    form: Form


def surprisal(
    net: arguments.Net,
    sentence: Annotated[
        str | None, Argument(metavar="[SENTENCE]", help="Words, or text for a Lark grammar.")
    ] = None,
    sentences: arguments.SentenceFile = None,
    column: arguments.Column = None,
    likeliest: Annotated[
        int, Option("--next", min=0, metavar="N", help="Show the likeliest words for each place.")
    ] = 0,
    as_written: Annotated[
        bool, Option("--as-written", help="Leave lost probability lost, as Hale (2001) does.")
    ] = False,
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
    arguments.check_one_source(net, sentence, sentences)
    if plot:
        plot_format(plot)
    from hgcompile.api.word_by_word import caveats, check_measurable
    from hgcompile.parsers.incremental.plot import MAX_SENTENCES

    artifact = arguments.open_network(net, start, normalize, encoding).artifact
    check_measurable(artifact)
    for caveat in caveats(artifact, as_written):
        complain(f"note: {caveat}")
    request = Request(as_written, loose, min(likeliest, len(artifact.constraints.words) + 1), form)
    lines = iter(arguments.sentence_lines(artifact, sentence, sentences, encoding, column))
    first = list(islice(lines, MAX_SENTENCES + 1 if plot else 0))
    # The plot comes first, so that a pipe that closes early does not cost it.
    if plot:
        _plot(plot, artifact, first, request)
    headings = [*_HEADINGS, "ignored"] if loose else list(_HEADINGS)
    headings += [heading for n in range(request.likeliest) for heading in _next_headings(n)]
    job = partial(_answer, request=request)
    return answer_all(job, artifact, chain(first, lines), form, headings, jobs if sentences else 1)


def _steps(artifact: "Artifact", sentence: "Sentence", request: Request) -> "Steps":
    from hgcompile.parsers.incremental.surprisal import find_steps
    from hgcompile.text.lattice import UnsplittableError

    try:
        text = sentence.sound_text()
        return find_steps(
            artifact.parser, text, request.as_written, request.loose, request.likeliest
        )
    except UnsplittableError as error:
        raise BadLineError(str(error)) from None


def _answer(artifact: "Artifact", sentence: "Sentence", request: Request) -> Answer:
    from hgcompile.api.batches import parse_line

    steps = _steps(artifact, sentence, request)
    holds: bool | None = bool(sentence.line) or steps.total < math.inf
    remark = ""
    if sentence.grammatical is not None:
        result = parse_line(artifact, sentence, loose=request.loose)
        holds, remark = result.expectation or (True, "")
    answer = Answer(verdict_status(holds), complaints=[remark] if remark else [])
    if request.form is Form.TEXT:
        return answer._replace(text="\n".join(_lines(sentence, steps)))
    records = [
        {"position": position, "word": step.word, "is_end": step.word is None}
        | step._asdict()
        | ({"ignored": steps.ignored} if request.loose else {})
        for position, step in enumerate(steps, 1)
    ]
    if request.form is Form.CSV:
        return answer._replace(rows=list(map(_row, records)))
    return answer._replace(text="\n".join(_json(sentence, record) for record in records))


def _next_headings(index: int) -> tuple[str, str]:
    return f"next_{index + 1}", f"next_{index + 1}_probability"


def _row(record: dict[str, Any]) -> dict[str, Any]:
    from hgcompile.parsers.incremental.surprisal import shown_word

    row = record | {"word": shown_word(record["word"])}
    row["ignored"] = " ".join(record.get("ignored", ()))
    for index, (word, probability) in enumerate(record["likeliest"]):
        row |= zip(_next_headings(index), (shown_word(word), probability), strict=True)
    return row


def _json(sentence: "Sentence", record: dict[str, Any]) -> str:
    likeliest = [{"word": word, "probability": p} for word, p in record["likeliest"]]
    changed = {"surprisal": json_number(record["surprisal"]), "likeliest": likeliest}
    return dumps(identity(sentence) | record | changed, ensure_ascii=False, allow_nan=False)


def _lines(sentence: "Sentence", steps: "Steps") -> Iterator[str]:
    from rich.cells import cell_len

    if sentence.line:
        yield _title(sentence)
    words = [_printable(step.word) for step in steps]
    width = max(map(cell_len, words))
    yield f"{'word':<{width}}  surprisal  entropy  rank"
    for word, step in zip(words, steps, strict=True):
        figures = f"{_figure(step.surprisal):>9}  {_figure(step.entropy):>7}  {step.rank or '-':>4}"
        padding = " " * (width - cell_len(word))
        yield f"{word}{padding}  {figures}  {'; '.join(_remarks(step))}".rstrip()
    yield f"{'total':<{width}}  {_figure(steps.total):>9}"
    if steps.ignored:
        yield f"passed over {' '.join(map(repr, steps.ignored))}, which the grammar lacks"
    if sentence.line:
        yield ""


def _remarks(step: "Step") -> Iterator[str]:
    if step.likeliest:
        yield "likeliest: " + ", ".join(f"{_printable(w)} {p:.3g}" for w, p in step.likeliest)
    if step.taken_as is not None:
        yield f"taken as {_printable(step.taken_as)}"
    if step.given_up:
        yield f"gives up {step.given_up}"
    if step.problem:
        yield step.problem


def _figure(bits: float | None) -> str:
    return "-" if bits is None else "infinite" if bits == math.inf else f"{bits:.3f}"


def _printable(word: str | None) -> str:
    from hgcompile.parsers.incremental.surprisal import shown_word

    text = shown_word(word)
    return text if text.isprintable() and text.strip() else repr(text)


def _title(sentence: "Sentence") -> str:
    """The line's number, with the other cells of its row."""
    others = ((h, cell) for h, cell in sentence.cells if h != sentence.column)
    cells = [f"{heading} {cell}".lstrip() for heading, cell in others if cell]
    return _printable(f"line {sentence.line}" + (": " + ", ".join(cells) if cells else ""))


def _plot(path: Path, artifact: "Artifact", lines: Sequence["Sentence"], request: Request) -> None:
    from hgcompile.parsers.incremental.plot import MAX_SENTENCES, plot_steps

    panels = []
    for line in lines[:MAX_SENTENCES]:
        # The batch will tell of such a line.
        with suppress(LimitError, BadLineError):
            panels.append((_title(line) if line.line else "", _steps(artifact, line, request)))
    if not panels:
        complain("there is no usable sentence, and so no plot")
        return
    plot_steps(path, panels)
    cut = f", with only the first {MAX_SENTENCES} sentences" if lines[MAX_SENTENCES:] else ""
    complain(f"wrote {path}{cut}")
