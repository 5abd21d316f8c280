"""All the checks, in order."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest

from hgcompile.artifact.file import Artifact
from hgcompile.artifact.workers import map_in_order
from hgcompile.errors import BadLineError, whole_number
from hgcompile.grammar.sampling import covering_trees
from hgcompile.support.files import PathLike
from hgcompile.support.progress import announce, track
from hgcompile.text.sentences import Sentence
from hgcompile.text.tree_text import read_tree
from hgcompile.text.trees import Node, Tree, leaves, subtrees
from hgcompile.verification.checks.check import Check
from hgcompile.verification.checks.exhaustive import check_exhaustive
from hgcompile.verification.checks.features import check_features
from hgcompile.verification.checks.recurrent import check_recurrent
from hgcompile.verification.checks.rules import check_rules, expected_rules
from hgcompile.verification.checks.saved import reopened
from hgcompile.verification.checks.sentences import (
    MAX_TREES,
    Outcome,
    SentenceCase,
    Tally,
    examine,
)
from hgcompile.verification.checks.strengths import check_strengths
from hgcompile.verification.checks.trees import (
    Scored,
    Subject,
    check_coverage,
    check_given_trees,
    check_mutants,
)
from hgcompile.verification.checks.weights import check_weights
from hgcompile.verification.judges.choice import judge_of
from hgcompile.verification.judges.exported import open_export
from hgcompile.verification.judges.plain import Judge
from hgcompile.verification.report import Report

# Work is counted in entries of NLTK's chart.
_WORK_A_GIVEN_SENTENCE = 3_000_000
_WORK_A_GENERATED_SENTENCE = 100_000
_WORK_FOR_ALL_GENERATED = 120_000
_WORK_FOR_ALL_CHANGED = 50_000
MAX_GENERATED, MAX_CHANGED = 2_000, 100
_TREES_A_GENERATED_SENTENCE = 10
# Settling is tried on the first few sentences that are this short.
_SETTLED, _SETTLED_WORDS = 10, 10
# A few sentences cover the rules of a small grammar, so those are covered again until it has more.
_FEWEST_GENERATED, _FEW_COVERINGS, _MOST_COVERINGS = 30, 15, 1_000
_ORIGINALS, _EXPANDED_TREES = 100, 500


def verify(
    net: Subject,
    sentences: Iterable[Sentence | Sequence[str]] | None = None,
    trees: Iterable[Tree] | None = None,
    *,
    samples: int | None = None,
    jobs: int | None = None,
    export: PathLike | None = None,
) -> Report:
    """Without `sentences`, generate up to `samples`, or as many as NLTK parses quickly."""
    samples = None if samples is None else whole_number("samples", samples)
    artifact, lost = reopened(net.artifact)
    net, seed = type(net)(artifact), artifact.options.seed
    exported = None if export is None else open_export(export)
    recurrent = None
    if exported and exported.is_recurrent:
        recurrent, exported = check_recurrent(artifact, exported), None
    announce("Checking the rules")
    judge = judge_of(artifact)
    expected = expected_rules(artifact, judge)
    rules = check_rules(artifact, judge, expected)
    if lost:
        rules.record(lost)
    features = check_features(artifact.grammar, judge)
    covering = list(covering_trees(artifact.grammar, seed))
    covering = _thinned(covering) if features else covering
    coverage, covered = check_coverage(net, judge, covering)

    def run(cases: Iterable[SentenceCase]) -> Iterator[Outcome]:
        job = partial(examine, type(net))
        return map_in_order(job, artifact, _some_settled(cases), jobs, chunk_size=8)

    tally = Tally(random.Random(seed), sentences is None, len(judge.usable))
    coverings = _MOST_COVERINGS if samples else _FEW_COVERINGS
    again = range(seed + 1, seed + 1 + (coverings if covering else 0))
    further = chain.from_iterable(covering_trees(artifact.grammar, other) for other in again)
    generated = _cases_of(judge, chain(covering, further), _TREES_A_GENERATED_SENTENCE)
    if sentences is not None:
        outcomes = run(_given_case(artifact, sentence) for sentence in sentences)
    elif samples is not None:
        outcomes = run(islice(generated, samples))
    else:
        cases = islice(generated, min(max(len(covering), _FEWEST_GENERATED), MAX_GENERATED))
        outcomes = _within(_WORK_FOR_ALL_GENERATED, run(cases))
    for outcome in track(outcomes, "Parsing with NLTK", samples):
        tally.add(outcome)
    most_trees = _TREES_A_GENERATED_SENTENCE if sentences is None else MAX_TREES
    tally.parses.notes.append(f"Up to {most_trees} trees a sentence, spread over its parses.")
    tally.touched.update(coverage.touched or ())

    if missed := len(judge.usable - tally.touched):
        coverage.notes.append(f"Usable rules that no checked tree has: {missed:,}.")

    examples = [read_tree(text) for text in tally.examples]
    originals = examples + covering[:: len(covering) // _ORIGINALS + 1]
    mutants, changed = check_mutants(net, judge, originals, seed)
    wrong = _cases_of(judge, (case.tree for case in changed if not case.licensed), most_trees=0)
    _add_rejections(tally.parser, _within(_WORK_FOR_ALL_CHANGED, run(islice(wrong, MAX_CHANGED))))
    given, scored = (None, []) if trees is None else check_given_trees(net, judge, trees)
    parsed = [Scored(tree, True, None) for tree in examples]
    strengths, soft = check_strengths(net, judge, expected, changed)
    # The costly parts of this check take only the first cases, so the kinds come by turns.
    by_turns = chain.from_iterable(zip_longest(changed, soft, parsed, scored, covered))
    weights = check_weights(net, list(filter(None, by_turns)), exported)
    exhaustive = check_exhaustive(artifact.constraints, expected)
    checks = [rules, features, coverage, tally.parses, mutants, strengths, exhaustive, weights]
    made = list(filter(None, [*checks, recurrent, tally.parser, given]))
    return Report(
        artifact, judge.description, judge.has_read_the_text, made, tally, originals, soft + changed
    )


def _thinned(trees: list[Tree]) -> list[Tree]:
    """Thins out an expanded grammar's trees.

    A production may have thousands of expansions, so later trees are kept only if they have a new
    shape.
    """
    kept, seen = [], set[tuple[object, ...]]()
    for number, tree in enumerate(trees):
        nodes = (node for node in subtrees(tree) if isinstance(node, Node))
        shapes = {
            (n.label, *(getattr(child, "label", child) for child in n.children)) for n in nodes
        }
        kept += [tree] if number < _EXPANDED_TREES or not shapes <= seen else []
        seen |= shapes
    return kept


def _given_case(artifact: Artifact, sentence: Sentence | Sequence[str]) -> SentenceCase:
    if isinstance(sentence, Sentence):
        if sentence.fault:
            raise BadLineError(f"line {sentence.line}: {sentence.fault}")
        return SentenceCase(sentence, None, _WORK_A_GIVEN_SENTENCE)
    if isinstance(sentence, str):
        return SentenceCase(Sentence(sentence), None, _WORK_A_GIVEN_SENTENCE)
    words = tuple(token.text for token in artifact.parser.words_of(sentence).lattice.tokens)
    return SentenceCase(Sentence(" ".join(words)), words, _WORK_A_GIVEN_SENTENCE)


def _cases_of(judge: Judge, trees: Iterable[Tree], most_trees: int) -> Iterator[SentenceCase]:
    """A case for each different sentence among the trees."""
    seen = set()
    for tree in trees:
        if (words := judge.respelled(leaves(tree))) not in seen:
            seen.add(words)
            yield SentenceCase(
                Sentence(" ".join(words)), words, _WORK_A_GENERATED_SENTENCE, most_trees
            )


def _some_settled(cases: Iterable[SentenceCase]) -> Iterator[SentenceCase]:
    left = _SETTLED
    for case in cases:
        settle = left > 0 and len(case.sentence.text.split()) <= _SETTLED_WORDS
        left -= settle
        yield case._replace(settle=settle)


def _within(budget: int, outcomes: Iterator[Outcome]) -> Iterator[Outcome]:
    """Stops when NLTK has done so much work.

    Work on a sentence that it could not judge counts a tenth.
    """
    work = 0.0
    for outcome in outcomes:
        yield outcome
        work += outcome.work / (10 if outcome.unjudged else 1)
        if work > budget:
            return


def _add_rejections(check: Check, outcomes: Iterable[Outcome]) -> None:
    tried = rejected = 0
    for outcome in track(outcomes, "Parsing the mutants' words"):
        tried += outcome.parser.tried
        rejected += outcome.parser.tried and not outcome.grammatical
        if outcome.parser.failed:
            check.absorb(outcome.parser)
    check.notes.append(
        f"Also tried: the words of {tried:,} mutants, of which NLTK rejects {rejected:,}. "
        f"Settling is tried on up to {2 * _SETTLED} short sentences."
    )
