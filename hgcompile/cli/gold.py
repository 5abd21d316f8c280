"""What `parse --gold` prints: each tree's scores against its parse, and the totals."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from hgcompile.api.network import Network
from hgcompile.api.treebanks import Compared, Scores, compare_parses, gold_bracketings, total_scores
from hgcompile.cli.arguments import Form
from hgcompile.cli.batch import Answer, say_answers
from hgcompile.cli.terminal import Exit, json_line, say_json, say_rows
from hgcompile.support.choices import Method
from hgcompile.text.tables import csv_line

# Parsers are compared on sentences up to this long, as well as on all.
_SHORT = 40
_COLUMNS = ["gold_brackets", "found_brackets", "matched_brackets", "exact"]
_COLUMNS += ["tagged_words", "right_tags"]


def score_all(
    net: Network,
    paths: Sequence[str],
    encoding: str | None,
    form: Form,
    method: Method,
    steps: int | None,
    jobs: int,
) -> Exit:
    golds = gold_bracketings(net.artifact, list(map(Path, paths)), encoding)
    compared: list[Compared] = []

    def answer(one: Compared) -> Answer:
        compared.append(one)
        text = _text(one, form, is_first=len(compared) == 1)
        if one.error:
            return Answer(Exit.UNUSABLE, text, complaints=[one.complaint])
        return Answer(Exit.DONE, text)

    status = say_answers(map(answer, compare_parses(net, golds, method, steps, jobs)))
    total, short = total_scores(compared), total_scores(compared, _SHORT)
    if form is Form.JSON:
        say_json(total.to_json() | {f"up_to_{_SHORT}_words": short.to_json()})
    elif form is Form.TEXT:
        say_rows(_table(total, short))
    return status


def _text(one: Compared, form: Form, is_first: bool) -> str:
    record = {
        "number": one.number,
        "sentence": " ".join(one.words),
        "words": len(one.words),
        **{name: getattr(one.scores, name) for name in _COLUMNS},
        "parse": one.parse,
        "error": one.error,
    }
    if form is Form.CSV:
        headings = f"{csv_line(record)}\n" if is_first else ""
        return headings + csv_line(record.values())
    return json_line(record) if form is Form.JSON else ""


def _table(total: Scores, short: Scores) -> Iterator[tuple[str, str]]:
    figures: dict[str, Callable[[Scores], str]] = {
        "sentences": lambda scores: f"{scores.sentences:,}",
        "unparsed": lambda scores: f"{scores.unparsed:,}",
        "precision": lambda scores: f"{scores.precision:.2f}",
        "recall": lambda scores: f"{scores.recall:.2f}",
        "F1": lambda scores: f"{scores.f1:.2f}",
        "exact match": lambda scores: f"{scores.exact_match:.2f}",
        "tagging": lambda scores: f"{scores.tagging_accuracy:.2f}",
    }
    yield "", f"{'all':>7}{f'up to {_SHORT} words':>17}"
    for label, figure in figures.items():
        yield label, f"{figure(total):>7}{figure(short):>17}"
