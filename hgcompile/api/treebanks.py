"""Inducing a grammar from trees, and holding a network's parses against trees."""

import os
from collections.abc import Iterable
from typing import Any

from hgcompile.api.given import as_tree, is_tree_text
from hgcompile.artifact import Artifact
from hgcompile.errors import HgcompileError, WrongTypeError
from hgcompile.reading.sources import tree_files, trees_of_all
from hgcompile.support.progress import track
from hgcompile.text.trees import Node, Tree
from hgcompile.treebank.evalb import Bracketing, Scores, compare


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
    for gold in track(gold_bracketings(artifact, source, encoding), "Parsing"):
        total += score_best_parse(artifact, gold, method=method)[0]
    return total


def score_best_parse(
    artifact: Artifact, gold: Bracketing, **options: Any
) -> tuple[Scores, Tree | None]:
    """The scores of the best parse of the gold tree's words, and that parse."""
    best = next(artifact.parser.parse(gold.words, **options).plain_trees(), None)
    if best is None:
        return compare(gold, None), None
    return compare(gold, artifact.grammar.labelling.bare(best.tree)), best.tree


def gold_bracketings(artifact: Artifact, source: Any, encoding: str | None) -> list[Bracketing]:
    """Like function tags, a feature grammar's features are not scored."""
    trees = map(artifact.grammar.labelling.bare, all_trees(source, encoding))
    if not (golds := list(map(Bracketing.of, trees))):
        raise HgcompileError("there is no tree to compare parses with")
    return golds
