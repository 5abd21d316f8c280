"""Parsing a stream of sentences, in order, in one process or many."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from hgcompile.api.given import as_sentences
from hgcompile.artifact.file import Artifact
from hgcompile.artifact.workers import map_in_order
from hgcompile.errors import HgcompileError, WrongTypeError, listing
from hgcompile.parsers.results import FIGURES, Parse
from hgcompile.text.sentences import Sentence

SENTENCES_A_CHUNK = 100


def parse_all(
    artifact: Artifact,
    sentences: Any,
    *,
    jobs: int | None = None,
    figures: Iterable[str] = FIGURES,
    trees: int = 1,
    encoding: str | None = None,
    column: str | None = None,
    **options: Any,
) -> Iterator[Parse]:
    """One result a sentence, as `Parser.parse` gives it with these `options`.

    The workers find the status and the `figures`, of which "best" stands for the first `trees`
    trees. No chart comes back, so anything else that is read costs this process a parse.
    """
    if isinstance(sentences, str):
        raise WrongTypeError("parse_all takes a list of sentences, or a Path; for one, use parse")
    sentences = as_sentences(sentences, encoding, artifact.surface.knows, column)
    figures = [figures] if isinstance(figures, str) else list(figures)
    if unknown := [repr(figure) for figure in figures if figure not in FIGURES]:
        raise HgcompileError(f"the figures are {listing(FIGURES)}, not {listing(unknown)}")
    job = partial(_parse_one, figures=figures, trees=max(trees, 1), options=options)
    return _attached(artifact, map_in_order(job, artifact, sentences, jobs, SENTENCES_A_CHUNK))


def parse_line(artifact: Artifact, sentence: Sentence | Sequence[str], **options: Any) -> Parse:
    """A line of a file is also held to its expectation."""
    if not isinstance(sentence, Sentence):
        return artifact.parser.parse(sentence, **options)
    result = artifact.parser.parse(sentence.sound_text(), **options)
    result.sentence, result.expectation = sentence, result.judged(sentence)
    return result


def _parse_one(
    artifact: Artifact,
    sentence: Sentence | Sequence[str],
    figures: list[str],
    trees: int,
    options: dict[str, Any],
) -> Parse | HgcompileError:
    try:
        return parse_line(artifact, sentence, **options).detached(figures, trees)
    except HgcompileError as error:
        # Raised here, it would take the results before it in its chunk along.
        return error


def _attached(artifact: Artifact, results: Iterable[Parse | HgcompileError]) -> Iterator[Parse]:
    for number, result in enumerate(results, 1):
        if isinstance(result, HgcompileError):
            result.add_note(f"in sentence {number:,} of the batch")
            raise result
        yield result.attached(artifact.parser)
