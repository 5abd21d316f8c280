"""Surprisal, prefixes and generated sentences, as callers and the commands ask for them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from hgcompile.api.given import Words
from hgcompile.artifact.file import Artifact
from hgcompile.errors import (
    GrammarWarning,
    HgcompileError,
    LimitError,
    listing,
    option,
    warn,
    whole_number,
)
from hgcompile.generation.language import all_sentences
from hgcompile.generation.neighbours import Neighbours, usable_words
from hgcompile.generation.sampling import sample
from hgcompile.harmony.tree_builder import Derivation
from hgcompile.learning.reading_times import Times
from hgcompile.learning.regression import Effect, fit_effect
from hgcompile.parsers.chart.result import ChartParser
from hgcompile.parsers.incremental.plot import MAX_SENTENCES as MAX_SENTENCES
from hgcompile.parsers.incremental.plot import plot_steps as plot_steps
from hgcompile.parsers.incremental.prefix import Prefix
from hgcompile.parsers.incremental.probabilities import probabilities_of
from hgcompile.parsers.incremental.steps import Step as Step
from hgcompile.parsers.incremental.steps import Steps as Steps
from hgcompile.parsers.incremental.steps import shown_word as shown_word
from hgcompile.parsers.incremental.surprisal import find_steps
from hgcompile.support.limits import SENTENCE_WORDS
from hgcompile.text.lattice import Lattice
from hgcompile.text.nltk_types import NltkTree
from hgcompile.text.sentences import Sentence, is_writable
from hgcompile.text.trees import Tree, leaves, to_nltk
from hgcompile.text.vocabulary import quoted

_NEARLY_ALL = 0.99


def surprisal(
    artifact: Artifact, sentence: Words, as_written: bool, loose: bool, likeliest: int
) -> Steps:
    check_and_warn(artifact, as_written)
    likeliest = whole_number("likeliest", likeliest)
    return find_steps(artifact.parser, sentence, as_written, loose, likeliest)


def steps_of_line(
    artifact: Artifact, line: Sentence, as_written: bool, loose: bool, likeliest: int
) -> Steps:
    """Measure a line of a batch, whose caller has checked the grammar and told the caveats."""
    return find_steps(artifact.parser, line.sound_text(), as_written, loose, likeliest)


def regress(artifact: Artifact, times: Times, loose: bool) -> Effect:
    check_and_warn(artifact)
    parser = artifact.parser
    return fit_effect(times, lambda text: find_steps(parser, text, False, loose, 0).by_region())


def prefix(artifact: Artifact, words: Words, as_written: bool, loose: bool) -> Prefix:
    _warn(caveats(artifact, as_written))
    return Prefix.of(artifact.parser, words, as_written, loose)


def generate(
    artifact: Artifact, count: int | None, seed: int, max_words: int | None, pairs: bool
) -> list[NltkTree] | list[tuple[NltkTree, list[str] | None]]:
    if count is not None:
        _warn(caveats(artifact))
    trees = list(generated_trees(artifact, count, seed, max_words))
    if not pairs:
        return list(map(to_nltk, trees))
    paired = with_neighbours(artifact, map(leaves, trees), seed)
    return [(to_nltk(tree), other) for tree, (_, other) in zip(trees, paired, strict=True)]


def with_neighbours(
    artifact: Artifact, sentences: Iterable[Sequence[str]], seed: int
) -> Iterator[tuple[Sequence[str], list[str] | None]]:
    """Pair each sentence with an ungrammatical one an edit away, or None if none was found."""
    if artifact.surface.parses_anything:
        raise HgcompileError(
            f"{option('pairs', True)} needs ungrammatical sentences, and an induced grammar parses "
            "any words; compare the acceptability that parse gives, or induce a grammar with "
            f"{option('plain', True)}"
        )
    neighbours = Neighbours(artifact.parser, whole_number("seed", seed))
    return ((words, neighbours.of(words)) for words in sentences)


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
    """Give each sentence as a list of words, if a sentence file can hold the grammar's words."""
    as_trees = option("as_trees", True)
    if artifact.surface.takes_raw_text:
        raise HgcompileError(
            "a Lark grammar's sentences are raw text, which its rules alone do not spell out; "
            f"{as_trees} gives trees over the terminals' names"
        )
    if odd := [quoted(word) for word in usable_words(artifact.parser) if not is_writable(word)]:
        raise HgcompileError(
            "a sentence file is split at spaces, so it cannot hold these words, though "
            f"{as_trees} can: {listing(odd)}"
        )
    if count is None:
        return _listed(artifact, max_words)
    return (derivation.texts for derivation in _drawn(artifact, count, seed, max_words))


def check_and_warn(artifact: Artifact, as_written: bool = False) -> None:
    """Refuse a grammar whose surprisals cannot be measured, and warn of any caveats."""
    check_measurable(artifact)
    _warn(caveats(artifact, as_written))


def check_measurable(artifact: Artifact) -> None:
    if not (artifact.constraints.weighted or artifact.transform.keeps_trees):
        raise HgcompileError(
            "a grammar without weights gets equal probabilities for each category's rules, but "
            "the strict normal form has other rules than yours; compile it in the flexible form"
        )


def caveats(artifact: Artifact, as_written: bool = False) -> Iterator[str]:
    """Say where the probabilities or the trees differ from those that the user wrote."""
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
        warn(message, GrammarWarning)


def _drawn(
    artifact: Artifact, count: int, seed: int, max_words: int | None
) -> Iterator[Derivation]:
    count, seed = whole_number("count", count), whole_number("seed", seed)
    longest = SENTENCE_WORDS if max_words is None else _checked_length(max_words)
    probabilities, placeholders = probabilities_of(artifact.parser), artifact.surface.placeholders
    return islice(sample(probabilities, seed, longest, placeholders), count)


def _listed(artifact: Artifact, max_words: int | None) -> list[list[str]]:
    longest = None if max_words is None else _checked_length(max_words)
    every = all_sentences(artifact.parser.part(ChartParser).tables, longest)
    return list(filter(set(artifact.surface.placeholders).isdisjoint, every))


def _checked_length(max_words: int) -> int:
    if whole_number("max_words", max_words) > SENTENCE_WORDS:
        raise LimitError(f"the limit for a sentence is {SENTENCE_WORDS:,} words, not {max_words:,}")
    return int(max_words)
