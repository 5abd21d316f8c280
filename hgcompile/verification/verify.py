"""All the checks, in order."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from hgcompile.artifact import Artifact
from hgcompile.errors import whole_number
from hgcompile.grammar.sampling import covering_trees
from hgcompile.grammar.sentences import Sentence
from hgcompile.grammar.tree_text import read_tree
from hgcompile.grammar.trees import Tree, leaves
from hgcompile.parallel import map_in_order
from hgcompile.progress import announce, track
from hgcompile.verification.exhaustive import check_exhaustive
from hgcompile.verification.report import Report
from hgcompile.verification.rules import check_rules, expected_rules
from hgcompile.verification.sentences import MOST_TREES, Case, Outcome, examine, judge_of
from hgcompile.verification.tally import Tally
from hgcompile.verification.trees import check_given_trees, check_mutants
from hgcompile.verification.weights import check_weights

# Work is counted in entries of NLTK's chart.
_WORK_A_GIVEN_SENTENCE = 3_000_000
_WORK_A_GENERATED_SENTENCE = 300_000
_WORK_FOR_ALL_GENERATED = 1_000_000
_MOST_GENERATED = 2_000
_TREES_A_GENERATED_SENTENCE = 10
# Mutants come from these where NLTK found no parse.
_STAND_IN_TREES = 50


def verify(
    artifact: Artifact,
    sentences: Iterable[Sentence | Sequence[str]] | None = None,
    trees: Iterable[Tree] | None = None,
    *,
    samples: int | None = None,
    jobs: int | None = None,
) -> Report:
    """Without `sentences`, generate `samples` of them, or as many as NLTK parses quickly."""
    samples = None if samples is None else whole_number("samples", samples)
    announce("Checking the rules")
    judge, seed = judge_of(artifact), artifact.options.seed
    expected = expected_rules(artifact, judge)
    rules = check_rules(artifact, judge, expected)
    run = partial(map_in_order, examine, artifact, jobs=jobs, chunk_size=8)
    tally = Tally(random.Random(seed), sentences is None, len(judge.productions))
    if sentences is not None:
        outcomes = run(map(_given_case, sentences))
    elif samples is not None:
        outcomes = run(islice(_generated_cases(artifact), samples))
    else:
        outcomes = _within_budget(run(islice(_generated_cases(artifact), _MOST_GENERATED)))
    for outcome in track(outcomes, "Parsing with NLTK", samples):
        tally.add(outcome)
    most_trees = _TREES_A_GENERATED_SENTENCE if sentences is None else MOST_TREES
    tally.parses.notes.append(f"Up to {most_trees} trees a sentence, spread over its parses.")
    originals = [read_tree(text) for text in tally.examples]
    originals = originals or list(islice(covering_trees(artifact.grammar, seed), _STAND_IN_TREES))
    mutants, scored = check_mutants(artifact, judge, originals, seed)
    checks = [
        rules,
        tally.parses,
        mutants,
        check_exhaustive(artifact.constraints, expected),
        check_weights(artifact, originals + [case.tree for case in scored]),
        tally.parser,
    ]
    if trees is not None:
        checks.append(check_given_trees(artifact, judge, trees))
    return Report(artifact, judge.description, checks, tally, originals, scored)


def _given_case(sentence: Sentence | Sequence[str]) -> Case:
    if isinstance(sentence, Sentence):
        return Case(sentence, None, _WORK_A_GIVEN_SENTENCE)
    if isinstance(sentence, str):
        return Case(Sentence(sentence), None, _WORK_A_GIVEN_SENTENCE)
    words = tuple(map(str, sentence))
    return Case(Sentence(" ".join(words)), words, _WORK_A_GIVEN_SENTENCE)


def _generated_cases(artifact: Artifact) -> Iterator[Case]:
    seen = set()
    for tree in covering_trees(artifact.grammar, artifact.options.seed):
        if (words := tuple(leaves(tree))) not in seen:
            seen.add(words)
            sentence = Sentence(" ".join(words), grammatical=True)
            yield Case(sentence, words, _WORK_A_GENERATED_SENTENCE, _TREES_A_GENERATED_SENTENCE)


def _within_budget(outcomes: Iterator[Outcome]) -> Iterator[Outcome]:
    work = 0
    for outcome in outcomes:
        yield outcome
        work += outcome.work
        if work > _WORK_FOR_ALL_GENERATED:
            return
