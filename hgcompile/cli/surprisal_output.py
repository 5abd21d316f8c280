"""What `surprisal` prints and draws for each sentence."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from rich.cells import cell_len

from hgcompile.api.network import Network
from hgcompile.api.recurrent import RecurrentNetwork
from hgcompile.api.word_by_word import (
    MAX_SENTENCES,
    Step,
    Steps,
    plot_steps,
    shown_word,
    steps_of_line,
)
from hgcompile.cli.arguments import Form
from hgcompile.cli.batch import Answer, answer_sentences, identity
from hgcompile.cli.terminal import Exit, complain, json_line, json_number, verdict_status
from hgcompile.errors import BadLineError, LimitError
from hgcompile.text.sentences import Sentence

_HEADINGS = ["position", "word", "is_end", "surprisal", "entropy", "rank", "reanalysis"]
_HEADINGS += ["given_up", "taken_as", "problem"]
_HEADINGS += ["region", "syntactic", "lexical", "opens", "closes"]


class SurprisalRequest(NamedTuple):
    as_written: bool
    loose: bool
    likeliest: int
    form: Form
    by_region: bool
    recurrent: RecurrentNetwork | None


def measure_all(
    net: Network, lines: Iterable[Sentence], request: SurprisalRequest, plot: Path | None, jobs: int
) -> Exit:
    # The plot comes first, so that it is written even if a pipe closes early.
    if plot:
        rest = iter(lines)
        first = list(islice(rest, MAX_SENTENCES + 1))
        _plot(plot, net, first, request)
        lines = chain(first, rest)
    headings = [*_HEADINGS, "ignored"] if request.loose else list(_HEADINGS)
    headings += [heading for n in range(request.likeliest) for heading in _next_headings(n)]
    return answer_sentences(partial(_answer, request), net, lines, request.form, headings, jobs)


def _steps(request: SurprisalRequest, net: Network, line: Sentence) -> Steps:
    loose, likeliest = request.loose, request.likeliest
    if request.recurrent:
        steps = request.recurrent.surprisal(line.sound_text(), loose=loose, likeliest=likeliest)
    else:
        steps = steps_of_line(net.artifact, line, request.as_written, loose, likeliest)
    return steps.by_region() if request.by_region else steps


def _answer(request: SurprisalRequest, net: Network, sentence: Sentence) -> Answer:
    steps = _steps(request, net, sentence)
    holds: bool | None = bool(sentence.line) or steps.total < math.inf
    remark = ""
    if sentence.grammatical is not None:
        holds, remark = net.parse(sentence.text, loose=request.loose).judged(sentence)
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
    row = record | {"word": shown_word(record["word"])}
    row["ignored"] = " ".join(record.get("ignored", ()))
    for index, (word, probability) in enumerate(record["likeliest"]):
        row |= zip(_next_headings(index), (shown_word(word), probability), strict=True)
    return row


def _json(sentence: Sentence, record: dict[str, Any]) -> str:
    likeliest = [{"word": word, "probability": p} for word, p in record["likeliest"]]
    bits = {name: json_number(record[name]) for name in ("surprisal", "syntactic")}
    return json_line(identity(sentence) | record | bits | {"likeliest": likeliest})


def _lines(sentence: Sentence, steps: Steps) -> Iterator[str]:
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


def _remarks(step: Step) -> Iterator[str]:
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
    text = shown_word(word)
    return text if text.isprintable() and text.strip() else repr(text)


def _title(sentence: Sentence) -> str:
    """Name a sentence by its line's number and the other cells of its row."""
    others = ((h, cell) for h, cell in sentence.cells if h != sentence.column)
    cells = [f"{heading} {cell}".lstrip() for heading, cell in others if cell]
    return _printable(f"line {sentence.line}" + (": " + ", ".join(cells) if cells else ""))


def _plot(path: Path, net: Network, lines: Sequence[Sentence], request: SurprisalRequest) -> None:
    panels = []
    for line in lines[:MAX_SENTENCES]:
        # A bad line is left out here, and reported when the batch reaches it.
        with suppress(LimitError, BadLineError):
            panels.append((_title(line) if line.line else "", _steps(request, net, line)))
    if not panels:
        complain("there is no usable sentence, and so no plot")
        return
    plot_steps(path, panels)
    cut = f", with only the first {MAX_SENTENCES} sentences" if lines[MAX_SENTENCES:] else ""
    complain(f"wrote {path}{cut}")
