"""One sentence through NLTK's parser, the network and our parser: `parses` and `parser`."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from hgcompile.artifact import Artifact
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.grammar.lattice import Lattice
from hgcompile.grammar.lexer import UnsplittableError
from hgcompile.grammar.sentences import Sentence, to_lattice
from hgcompile.grammar.tree_text import to_brackets
from hgcompile.parsing.result import Parse
from hgcompile.verification.check import Check
from hgcompile.verification.forest import Forest
from hgcompile.verification.judge import GaveUpError, Judge, Production
from hgcompile.verification.trees import check_parse, parses_check

MOST_TREES = 100
_MOST_SPLITS = 200
_judges: WeakKeyDictionary[Artifact, Judge] = WeakKeyDictionary()


class Case(NamedTuple):
    """A sentence, as a list of words if it came as one, and the chart entries NLTK may make."""

    sentence: Sentence
    words: tuple[str, ...] | None
    most_work: int
    most_trees: int = MOST_TREES


def parser_check() -> Check:
    claim = "the parser's verdict, count and total probability agree with NLTK's chart"
    return Check("parser", claim, reason="no sentence could be judged")


@dataclass
class Outcome:
    sentence: Sentence
    parses: Check = field(default_factory=parses_check)
    parser: Check = field(default_factory=parser_check)
    unknown_words: list[str] = field(default_factory=list)
    # Why the sentence could not be judged, if it could not.
    unjudged: str = ""
    work: int = 0
    productions: set[Production] = field(default_factory=set)
    energies: list[float] = field(default_factory=list)
    # As text, since pickling a deep tree recurses.
    example: str = ""


def judge_of(artifact: Artifact) -> Judge:
    if artifact not in _judges:
        _judges[artifact] = Judge(artifact.grammar)
    return _judges[artifact]


def examine(artifact: Artifact, case: Case) -> Outcome:
    judge, outcome = judge_of(artifact), Outcome(case.sentence)
    try:
        forests = _forests(artifact, judge, case, outcome)
        fault = _parser_fault(artifact, judge, case, forests)
    except (GaveUpError, LimitError) as error:
        outcome.unjudged, outcome.work = str(error), case.most_work
        return outcome
    trees = (tree for forest in forests for tree in forest.trees(case.most_trees))
    for tree in islice(trees, case.most_trees):
        outcome.example = outcome.example or to_brackets(tree)
        if (energy := check_parse(outcome.parses, artifact, judge, tree)) is not None:
            outcome.energies.append(energy)
    outcome.productions.update(*(forest.productions() for forest in forests))
    outcome.parser.record(fault and f"{describe(case.sentence)}: {fault}")
    return outcome


def describe(sentence: Sentence) -> str:
    return (f"line {sentence.line}, " if sentence.line else "") + f'"{sentence.text.strip()}"'


def _input(case: Case) -> str | tuple[str, ...]:
    return case.sentence.text if case.words is None else case.words


def _forests(artifact: Artifact, judge: Judge, case: Case, outcome: Outcome) -> list[Forest]:
    """NLTK's forest for each way to split the sentence into words that the grammar has."""
    try:
        lattice = to_lattice(_input(case), artifact.grammar.lexer)
    except UnsplittableError as error:
        outcome.unknown_words = [error.piece]
        return []
    splits = list(islice(_splits(lattice), _MOST_SPLITS + 1))
    if len(splits) > _MOST_SPLITS:
        raise GaveUpError(f"its text splits into words in more than {_MOST_SPLITS} ways")
    forests = []
    for words in splits:
        if judge.words.issuperset(words):
            forests.append(judge.parse(words, case.most_work - outcome.work))
            outcome.work += forests[-1].work
    if splits and not forests:
        outcome.unknown_words = [w for w in dict.fromkeys(splits[0]) if w not in judge.words]
    return forests


def _splits(lattice: Lattice) -> Iterator[tuple[str, ...]]:
    onward = defaultdict(list)
    for token in lattice.tokens:
        onward[token.begin].append(token)
    pending: list[tuple[int, tuple[str, ...]]] = [(0, ())]
    while pending:
        point, words = pending.pop()
        if point == lattice.length:
            yield words
        pending += [(token.end, (*words, token.word)) for token in onward[point]]


def _parser_fault(
    artifact: Artifact, judge: Judge, case: Case, forests: list[Forest]
) -> str | None:
    count = _count(forests)
    if case.sentence.contradicts(count > 0, count):
        expected = (
            case.sentence.grammatical if case.sentence.parses is None else case.sentence.parses
        )
        return f"the line expects {expected}, but NLTK's count of parses is {count}"
    try:
        return _disagreement(artifact, judge, artifact.parser.parse(_input(case)), forests)
    except LimitError:
        raise
    except HgcompileError as error:
        return str(error)


def _count(forests: list[Forest]) -> int | float:
    counts = [forest.count for forest in forests]
    return math.inf if math.inf in counts else sum(counts)


def _disagreement(
    artifact: Artifact, judge: Judge, result: Parse, forests: list[Forest]
) -> str | None:
    count = _count(forests)
    if (result.status == "grammatical") != (count > 0):
        return f"the parser finds it {result.status}, but NLTK's count of parses is {count}"
    if count == math.inf:
        return None
    if artifact.options.normal_form == "flexible" and result.count != count:
        return f"the parser counts {result.count} parses, and NLTK {count}"
    if artifact.constraints.weighted and count:
        total = sum(forest.probability(judge.productions) for forest in forests)
        if not math.isclose(result.probability or 0.0, total, rel_tol=1e-6, abs_tol=1e-290):
            return f"the parser gives it probability {result.probability}, and NLTK {total}"
    return None
