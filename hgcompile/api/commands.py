"""The work that only commands ask for, since they take every input by its file's name."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hgcompile.api.batches import run_batch
from hgcompile.api.grammars import GrammarLike
from hgcompile.api.network import Network, compile, load
from hgcompile.api.scoring import Score
from hgcompile.api.treebanks import text_of
from hgcompile.artifact.folder import file_in, is_artifact, keeps_reports
from hgcompile.errors import HgcompileError, InputError, Problem, option
from hgcompile.harmony.violations import Violation
from hgcompile.learning.fit_result import Fit as Fit
from hgcompile.learning.fit_result import plot_beside as plot_beside
from hgcompile.reading.sources import numbered_trees_in, sentences_in, tree_files, trees_of_all
from hgcompile.support.choices import Readout
from hgcompile.support.progress import announce
from hgcompile.text.sentences import Sentence
from hgcompile.text.tree_text import NumberedTree, read_tree
from hgcompile.text.trees import Tree, leaves
from hgcompile.treebank import induction

if TYPE_CHECKING:
    from hgcompile.verification.report import Report as Report


def open_network(
    path: str,
    start: str | None,
    normalize: bool,
    encoding: str | None,
    strengths: str | None = None,
) -> Network:
    """Load an artifact, or compile a grammar file to tensor products."""
    if not is_artifact(path):
        return compile(
            path, start=start, normalize=normalize, encoding=encoding, strengths=strengths
        )
    if strengths is not None:
        refused = f"{option('strengths')} applies"
    elif start is not None or normalize:
        refused = f"{option('start')} and {option('normalize')} apply"
    else:
        return load(path)
    raise HgcompileError(f"{path} is compiled already; {refused} to a grammar file")


def grammar_in(path: str) -> GrammarLike:
    """Give an artifact's grammar. Any other path is a grammar file's, and stays as it is."""
    return load(path).grammar if is_artifact(path) else path


def sentence_lines(
    net: Network, sentence: str | None, path: str | None, encoding: str | None, column: str | None
) -> Iterable[Sentence]:
    """Give a file's lines, or else the one sentence, whose line number is 0."""
    if path is None:
        return [Sentence(sentence or "")]
    return sentences_in(path, encoding, net.artifact.surface.knows, column)


def save_report(report: "Report", verified: str, folder: Path | None) -> list[Path]:
    """Write a report into the folder, or else beside the artifact that was `verified`.

    A grammar file gets none. An artifact under a name of its own gets one only if it has one.
    """
    if folder:
        return report.save(folder)
    if is_artifact(verified) and keeps_reports(file_in(verified)):
        return report.save_beside(verified)
    return []


def induce_from_files(
    paths: Sequence[str],
    plain: bool,
    words: str | None,
    column: str | None,
    encoding: str | None,
    output: Path | None,
) -> induction.Induced:
    """Induce a grammar that is bound for `output`, which must not be one of the tree files."""
    files = tree_files(paths, encoding)
    if output and os.path.realpath(output) in map(os.path.realpath, files):
        raise HgcompileError(f"{output}: the grammar would take the place of these trees")
    text, trees = text_of(words, encoding, column), trees_of_all(files, encoding)
    announce("Inducing")
    return induction.induce(trees, plain, text)


class Assessed(NamedTuple):
    """All that the `energy` command tells of one tree."""

    sentence: str
    score: Score
    cost: float | None
    violations: list[Violation]


def assess_text(net: Network, text: str, readout: Readout) -> Assessed:
    return _assess(net, read_tree(text), readout)


def assess_file(
    net: Network, path: str, readout: Readout, encoding: str | None
) -> Iterator[tuple[int, Assessed | HgcompileError | None]]:
    """Give each tree's line with what was found. A tree of only comments or traces gets None."""
    entries = numbered_trees_in(path, encoding)
    for entry, found in run_batch(
        partial(_assess_entry, readout), net, entries, 1, "Scoring trees"
    ):
        yield entry.line, found


def _assess_entry(readout: Readout, net: Network, entry: NumberedTree | Problem) -> Assessed | None:
    if isinstance(entry, Problem):
        raise InputError([entry])
    if net.artifact.surface.spoken(entry.tree) is None:
        return None
    return _assess(net, entry.tree, readout)


def _assess(net: Network, tree: Tree, readout: Readout) -> Assessed:
    sentence = " ".join(leaves(net.artifact.surface.spoken(tree) or ""))
    return Assessed(sentence, net.score(tree, readout), net.cost(tree), net.violations(tree))
