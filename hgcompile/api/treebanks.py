"""Reading a caller's treebank, and holding a network's parses against its trees."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from hgcompile.api.batches import Compiled, run_batch
from hgcompile.api.given import Trees, Words, as_sentences, as_tree, is_tree_text
from hgcompile.artifact.file import Artifact
from hgcompile.errors import HgcompileError, WrongTypeError, option, whole_number
from hgcompile.reading.sources import tree_files, trees_of_all
from hgcompile.support.choices import Method
from hgcompile.text.sentences import Sentence
from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import Tree, is_tree_object
from hgcompile.treebank.evalb import Bracketing, compare
from hgcompile.treebank.evalb import Scores as Scores
from hgcompile.treebank.induction import warn_of_bracketed_words

_TREES_A_CHUNK = 16


class Compared(NamedTuple):
    """A gold tree's number and words, with its best `parse` in brackets and that parse's scores.

    If the sentence is past a limit, `error` says which, and it counts as having no parse.
    """

    number: int
    words: list[str]
    scores: Scores
    parse: str | None = None
    error: str | None = None

    @property
    def complaint(self) -> str:
        return f"tree {self.number} counts as unparsed: {self.error}"


def all_trees(source: Any, encoding: str | None) -> list[Tree]:
    """Read a file, a folder or a tree, or a list of any of them."""
    is_one = isinstance(source, str | os.PathLike) or is_tree_object(source)
    if not is_one and not isinstance(source, Iterable):
        raise WrongTypeError(f"expected trees, or their files or folders, not {source!r:.60}")
    paths, trees = [], []
    for item in [source] if is_one else source:
        if isinstance(item, os.PathLike) or (isinstance(item, str) and not is_tree_text(item)):
            paths.append(item)
        else:
            trees.append(as_tree(item))
    return trees + trees_of_all(tree_files(paths, encoding), encoding)


def text_of(source: object, encoding: str | None, column: str | None) -> list[Words] | None:
    """Read the sentences whose words an induced grammar is to have, if there are any."""
    if source is None:
        if column is not None:
            raise HgcompileError(f"{option('column')} belongs to the table of {option('words')}")
        return None
    text: list[Words] = []
    for line in as_sentences(source, encoding, lambda _: False, column):
        if isinstance(line, Sentence) and line.fault:
            raise HgcompileError(f"line {line.line} of {option('words')}: {line.fault}")
        one = line.text if isinstance(line, Sentence) else line
        if not isinstance(one, Sequence) or not all(isinstance(word, str) for word in one):
            raise WrongTypeError(f"a sentence is a string or a list of words, not {one!r:.60}")
        text.append(one)
    return text


def gold_bracketings(
    artifact: Artifact, source: Trees, encoding: str | None
) -> dict[int, Bracketing]:
    """Give the trees' brackets by their numbers from 1. A tree of only traces and notes has none.

    Like function tags, a feature grammar's features are not scored.
    """
    surface = artifact.surface
    # Traces go even if the grammar has them, as they do in evalb.
    conventions = surface.conventions(spares_traces=False)
    stripped = map(conventions.stripped, map(surface.bare, all_trees(source, encoding)))
    if not (trees := {n: tree for n, tree in enumerate(stripped, 1) if tree is not None}):
        raise HgcompileError("there is no tree to compare parses with")
    warn_of_bracketed_words(trees.values(), surface.labels)
    return {number: Bracketing.as_it_is(tree) for number, tree in trees.items()}


def compare_parses(
    net: Compiled,
    golds: Mapping[int, Bracketing],
    method: Method,
    steps: int | None,
    jobs: int | None,
) -> Iterator[Compared]:
    job = partial(_compare_parse, method, steps)
    for (number, gold), found in run_batch(
        job, net, golds.items(), jobs, "Parsing", _TREES_A_CHUNK
    ):
        if isinstance(found, HgcompileError):
            yield Compared(number, gold.words, compare(gold, None), error=str(found))
        else:
            yield found


def total_scores(compared: Iterable[Compared], max_words: int | None = None) -> Scores:
    """Add up the scores of all sentences, or of those with at most `max_words` words."""
    longest = math.inf if max_words is None else whole_number("max_words", max_words)
    return sum((one.scores for one in compared if len(one.words) <= longest), Scores())


def _compare_parse(
    method: Method, steps: int | None, net: Compiled, numbered: tuple[int, Bracketing]
) -> Compared:
    number, gold = numbered
    best = next(net.artifact.parser.parse(gold.words, method, steps=steps).plain_trees(), None)
    if best is None:
        return Compared(number, gold.words, compare(gold, None))
    scores = compare(gold, net.artifact.surface.bare(best.tree))
    # The parse leaves a worker as text, since pickling a deep tree would recurse.
    return Compared(number, gold.words, scores, to_brackets(best.tree))
