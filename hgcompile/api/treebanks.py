"""Inducing a grammar from trees, and holding a network's parses against trees."""

import os
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

from hgcompile.api.given import as_tree, is_tree_text
from hgcompile.artifact.file import Artifact
from hgcompile.errors import HgcompileError, LimitError, WrongTypeError
from hgcompile.reading.sources import tree_files, trees_of_all
from hgcompile.support.progress import track
from hgcompile.text.trees import Node, Tree
from hgcompile.treebank.evalb import Bracketing, Scores, compare
from hgcompile.treebank.induction import warn_of_bracketed_words


class Compared(NamedTuple):
    """The scores of the best parse of a gold tree's words; that parse, or the limit in its way."""

    scores: Scores
    parse: Tree | None = None
    error: str = ""


def all_trees(source: Any, encoding: str | None) -> list[Tree]:
    """Of a file, a folder or a tree, or of a list of them."""
    is_one = isinstance(source, str | os.PathLike | Node) or hasattr(source, "label")
    if not is_one and not isinstance(source, Iterable):
        raise WrongTypeError(f"expected trees, or their files or folders, not {source!r:.60}")
    paths, trees = [], []
    for item in [source] if is_one else source:
        if isinstance(item, os.PathLike) or (isinstance(item, str) and not is_tree_text(item)):
            paths.append(item)
        else:
            trees.append(as_tree(item))
    return trees + trees_of_all(tree_files(paths, encoding), encoding)


def evaluate(artifact: Artifact, source: Any, encoding: str | None, method: str) -> Scores:
    total = Scores()
    for number, gold in track(gold_bracketings(artifact, source, encoding).items(), "Parsing"):
        scores, _, error = score_best_parse(artifact, gold, method=method)
        if error:
            warnings.warn(f"tree {number} counts as unparsed: {error}", stacklevel=3)
        total += scores
    return total


def score_best_parse(artifact: Artifact, gold: Bracketing, **options: Any) -> Compared:
    """A sentence that is past a limit counts as one with no parse."""
    try:
        best = next(artifact.parser.parse(gold.words, **options).plain_trees(), None)
    except LimitError as error:
        return Compared(compare(gold, None), error=str(error))
    if best is None:
        return Compared(compare(gold, None))
    return Compared(compare(gold, artifact.surface.bare(best.tree)), best.tree)


def gold_bracketings(
    artifact: Artifact, source: Any, encoding: str | None
) -> dict[int, Bracketing]:
    """Those of the trees that are more than traces and comments, by their numbers from 1.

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
