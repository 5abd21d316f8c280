"""Surprisal, prefixes and generated sentences, as callers and the commands ask for them."""

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from hgcompile.artifact.file import Artifact
from hgcompile.errors import GrammarWarning, HgcompileError, LimitError, listing, whole_number
from hgcompile.generation.language import all_sentences
from hgcompile.generation.neighbours import Neighbours, usable_words
from hgcompile.generation.sampling import sample
from hgcompile.harmony.tree_builder import Derivation
from hgcompile.parsers.chart.result import ChartParser
from hgcompile.parsers.incremental.prefix import Prefix
from hgcompile.parsers.incremental.probabilities import probabilities_of
from hgcompile.parsers.incremental.surprisal import Steps, find_steps
from hgcompile.support.limits import SENTENCE_WORDS
from hgcompile.text.lattice import Lattice
from hgcompile.text.sentences import is_writable
from hgcompile.text.trees import Tree, leaves, to_nltk
from hgcompile.text.vocabulary import quoted

_NEARLY_ALL = 0.99


def surprisal(
    artifact: Artifact,
    sentence: str | Sequence[str],
    *,
    as_written: bool = False,
    loose: bool = False,
    likeliest: int = 0,
) -> Steps:
    check_measurable(artifact)
    _warn(caveats(artifact, as_written))
    likeliest = whole_number("likeliest", likeliest)
    return find_steps(artifact.parser, sentence, as_written, loose, likeliest)


def prefix(
    artifact: Artifact, words: str | Sequence[str], *, as_written: bool = False, loose: bool = False
) -> Prefix:
    _warn(caveats(artifact, as_written))
    return Prefix.of(artifact.parser, words, as_written, loose)


def generate(
    artifact: Artifact,
    count: int | None,
    *,
    seed: int = 0,
    max_words: int | None = None,
    pairs: bool = False,
) -> list[Any]:
    """With no `count`, each sentence's best tree. With `pairs`, each with its neighbour's words."""
    if count is not None:
        _warn(caveats(artifact))
    trees = list(generated_trees(artifact, count, seed, max_words))
    if not pairs:
        return list(map(to_nltk, trees))
    neighbours = Neighbours(artifact.parser, whole_number("seed", seed))
    return [(to_nltk(tree), neighbours.of(leaves(tree))) for tree in trees]


def generated_trees(
    artifact: Artifact, count: int | None, seed: int, max_words: int | None
) -> Iterator[Tree]:
    if count is None:
        parses = map(artifact.parser.parse, map(Lattice.of_words, _listed(artifact, max_words)))
        return (next(parse.plain_trees()).tree for parse in parses)
    drawn = _drawn(artifact, count, seed, max_words)
    return map(artifact.trees.tree, drawn)


def generated_sentences(
    artifact: Artifact, count: int | None, seed: int, max_words: int | None
) -> Iterable[Sequence[str]]:
    """Each as a list of words that a sentence file can hold."""
    if artifact.surface.takes_raw_text:
        raise HgcompileError(
            "a Lark grammar's sentences are raw text, which its rules alone do not spell out; "
            "--as-trees gives trees over the terminals' names"
        )
    if odd := [quoted(word) for word in usable_words(artifact.parser) if not is_writable(word)]:
        raise HgcompileError(
            "a sentence file is split at spaces, so it cannot hold these words, though "
            f"--as-trees can: {listing(odd)}"
        )
    if count is None:
        return _listed(artifact, max_words)
    return (derivation.texts for derivation in _drawn(artifact, count, seed, max_words))


def check_measurable(artifact: Artifact) -> None:
    if not (artifact.constraints.weighted or artifact.transform.keeps_trees):
        raise HgcompileError(
            "a grammar without weights gets equal probabilities for each category's rules, but "
            "the strict normal form has other rules than yours; compile it in the flexible form"
        )


def caveats(artifact: Artifact, as_written: bool = False) -> Iterator[str]:
    """Where the probabilities or the trees are not simply those that the user wrote."""
    keeps_trees = artifact.transform.keeps_trees
    if not artifact.constraints.weighted:
        whose = "" if keeps_trees else " in the strict normal form"
        yield f"this grammar has no weights, so each category's rules{whose} are equally probable"
        return
    if (kept := math.exp(probabilities_of(artifact.parser, as_written).log_total)) < _NEARLY_ALL:
        yield f"this grammar's sentences have a probability of {kept:.3g} in all, scaled here to 1"
    if not keeps_trees:
        yield (
            "the strict normal form merges trees: sentences keep their probabilities, but a tree "
            "stands for all that were merged with it"
        )


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, GrammarWarning, stacklevel=4)


def _drawn(
    artifact: Artifact, count: int, seed: int, max_words: int | None
) -> Iterator[Derivation]:
    count, seed = whole_number("count", count), whole_number("seed", seed)
    longest = SENTENCE_WORDS if max_words is None else _checked_length(max_words)
    return islice(sample(probabilities_of(artifact.parser), seed, longest), count)


def _listed(artifact: Artifact, max_words: int | None) -> list[list[str]]:
    longest = None if max_words is None else _checked_length(max_words)
    return all_sentences(artifact.parser.part(ChartParser).tables, longest)


def _checked_length(max_words: int) -> int:
    if whole_number("max_words", max_words) > SENTENCE_WORDS:
        raise LimitError(f"the limit for a sentence is {SENTENCE_WORDS:,} words, not {max_words:,}")
    return int(max_words)
