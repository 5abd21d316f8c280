"""`parse --gold`: each tree's words are parsed, and the parse is held against the tree."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from hgcompile.api.treebanks import score_best_parse
from hgcompile.artifact.workers import map_in_order
from hgcompile.cli.batch import Form
from hgcompile.cli.terminal import BadLines, Exit, say, say_json, say_rows
from hgcompile.support.progress import track
from hgcompile.text.tables import csv_line
from hgcompile.text.tree_text import to_brackets
from hgcompile.treebank.evalb import Bracketing, Scores

if TYPE_CHECKING:
    from hgcompile.artifact.file import Artifact

# Parsers are compared on sentences up to this long, as well as on all.
_SHORT = 40
_COLUMNS = ["gold_brackets", "found_brackets", "matched_brackets", "exact"]
_COLUMNS += ["tagged_words", "right_tags"]


class _Row(NamedTuple):
    words: list[str]
    scores: Scores
    tree: str = ""
    error: str = ""

    def record(self, number: int) -> dict[str, Any]:
        figures = {name: getattr(self.scores, name) for name in _COLUMNS}
        about = {"number": number, "sentence": " ".join(self.words), "words": len(self.words)}
        return about | figures | {"parse": self.tree or None, "error": self.error or None}


def score_all(
    artifact: "Artifact", golds: dict[int, Bracketing], form: Form, jobs: int, **options: Any
) -> Exit:
    total, short, bad_lines = Scores(), Scores(), BadLines()
    job = partial(_row, options=options)
    rows = track(map_in_order(job, artifact, golds.values(), jobs, 16), "Parsing", len(golds))
    for number, row in zip(golds, rows, strict=True):
        total += row.scores
        short += row.scores if len(row.words) <= _SHORT else Scores()
        record = row.record(number)
        if form is Form.JSON:
            say_json(record)
        elif form is Form.CSV:
            if total.sentences == 1:
                say(csv_line(record))
            say(csv_line(record.values()))
        if row.error:
            bad_lines.tell(f"tree {number} counts as unparsed: {row.error}")
    bad_lines.sum_up()
    if form is Form.JSON:
        say_json(total.to_json() | {f"up_to_{_SHORT}_words": short.to_json()})
    elif form is Form.TEXT:
        say_rows(_table({"all": total, f"up to {_SHORT} words": short}))
    return Exit.UNUSABLE if bad_lines.count else Exit.DONE


def _row(artifact: "Artifact", gold: Bracketing, options: dict[str, Any]) -> _Row:
    scores, best, error = score_best_parse(artifact, gold, **options)
    return _Row(gold.words, scores, "" if best is None else to_brackets(best), error)


def _table(columns: dict[str, Scores]) -> Iterator[tuple[str, str]]:
    figures: dict[str, Callable[[Scores], str]] = {
        "sentences": lambda scores: f"{scores.sentences:,}",
        "unparsed": lambda scores: f"{scores.unparsed:,}",
        "precision": lambda scores: f"{scores.precision:.2f}",
        "recall": lambda scores: f"{scores.recall:.2f}",
        "F1": lambda scores: f"{scores.f1:.2f}",
        "exact match": lambda scores: f"{scores.exact_match:.2f}",
        "tagging": lambda scores: f"{scores.tagging_accuracy:.2f}",
    }
    for label, cells in [
        ("", columns),
        *((n, map(f, columns.values())) for n, f in figures.items()),
    ]:
        yield label, "".join(f"{cell:>{width}}" for cell, width in zip(cells, (7, 17), strict=True))
