"""One sentence through NLTK's parser, the network and our parser: `parses` and `parser`."""

import math
import random
import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from hgcompile.artifact.file import Artifact
from hgcompile.errors import GrammarWarning, HgcompileError, LimitError
from hgcompile.parsers.results import Parse
from hgcompile.text.lattice import Lattice, UnsplittableError
from hgcompile.text.sentences import Sentence
from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import from_nested
from hgcompile.verification.checks.check import Check
from hgcompile.verification.checks.trees import TOLERANCE, Subject, TreeCheck, parses_check
from hgcompile.verification.judges.choice import judge_of
from hgcompile.verification.judges.forest import NltkForest
from hgcompile.verification.judges.plain import GaveUpError, Judge, cost_of

MAX_TREES = 100
MAX_SPLITS = 200
_SETTLING_STEPS = 500
_SMALLEST_PROBABILITY, _BITS = 1e-290, 1e-5


class SentenceCase(NamedTuple):
    """A sentence, as a list of words if it came as one, and the chart entries NLTK may make."""

    sentence: Sentence
    words: tuple[str, ...] | None
    most_work: int
    most_trees: int = MAX_TREES
    settle: bool = False


def parser_check() -> Check:
    claim = "the parsers' verdict, count, probability, best tree and surprisal agree with NLTK's"
    return Check("parser", claim, reason="no sentence could be judged")


def expectations_check() -> Check:
    return Check("expectations", "NLTK finds what each line expects", reason="none could be judged")


@dataclass
class Outcome:
    sentence: Sentence
    parses: TreeCheck = field(default_factory=parses_check)
    parser: Check = field(default_factory=parser_check)
    expectations: Check = field(default_factory=expectations_check)
    grammatical: bool = False
    unknown_words: list[str] = field(default_factory=list)
    # Why the sentence could not be judged, if it could not.
    unjudged: str = ""
    work: int = 0
    productions: set[Hashable] = field(default_factory=set)
    energies: list[float] = field(default_factory=list)
    # As text, since pickling a deep tree recurses.
    example: str = ""


def examine(network: type[Subject], artifact: Artifact, case: SentenceCase) -> Outcome:
    net, judge, outcome = network(artifact), judge_of(artifact), Outcome(sentence := case.sentence)
    try:
        forests = _forests(artifact, judge, case, outcome)
        fault = _parser_fault(net, judge, case, forests)
    except (GaveUpError, LimitError) as error:
        outcome.unjudged, outcome.work = str(error), case.most_work
        outcome.expectations.unread += sentence.grammatical is not None
        return outcome
    count = _count(forests)
    outcome.grammatical = count > 0
    trees = (tree for forest in forests for tree in forest.trees(case.most_trees))
    shown = list(map(judge.shown, islice(trees, case.most_trees)))
    outcome.example = to_brackets(shown[0]) if shown else ""
    scored = outcome.parses.score(net, judge, shown)
    outcome.energies = [one.energy for one in scored if one.energy is not None]
    outcome.productions.update(*map(judge.touched_in, forests))
    outcome.parser.record(fault and f"{describe(sentence)}: {fault}")
    if sentence.grammatical is not None:
        expected = sentence.grammatical if sentence.parses is None else sentence.parses
        found = f"NLTK's count of parses is {count}"
        fault = f"{describe(sentence)}: the line expects {expected}, but {found}"
        outcome.expectations.record(fault if sentence.contradicts(count > 0, count) else None)
    return outcome


def rounded_up(energy: float) -> int:
    return math.ceil(energy - TOLERANCE)


def describe(sentence: Sentence) -> str:
    return (f"line {sentence.line}, " if sentence.line else "") + f'"{sentence.text.strip()}"'


def _input(case: SentenceCase) -> str | tuple[str, ...]:
    return case.sentence.text if case.words is None else case.words


def _forests(
    artifact: Artifact, judge: Judge, case: SentenceCase, outcome: Outcome
) -> list[NltkForest]:
    """NLTK's forest for each way to split the sentence into words that the grammar has."""
    try:
        lattice = artifact.parser.words_of(_input(case)).lattice
    except UnsplittableError as error:
        outcome.unknown_words = [error.piece]
        return []
    splits = list(islice(_splits(lattice), MAX_SPLITS + 1))
    if len(splits) > MAX_SPLITS:
        raise GaveUpError(f"its text splits into words in more than {MAX_SPLITS} ways")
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
    net: Subject, judge: Judge, case: SentenceCase, forests: list[NltkForest]
) -> str | None:
    try:
        results = [net.parse(_input(case))]
        if case.settle:
            with suppress(LimitError):
                results.append(net.parse(_input(case), "settle", steps=_SETTLING_STEPS))
        texts = net.artifact.parser.words_of(_input(case)).lattice.texts if forests else []
        spelling = judge.spelling_cost(texts)
        faults = (_disagreement(net, judge, result, forests, spelling) for result in results)
        if (fault := next(filter(None, faults), None)) or not case.settle:
            return fault
        return _surprisal_fault(net, judge, case, forests, spelling)
    except LimitError:
        raise
    except HgcompileError as error:
        return str(error)


def _surprisal_fault(
    net: Subject, judge: Judge, case: SentenceCase, forests: list[NltkForest], spelling: float
) -> str | None:
    """A sentence's surprisals add up to its share of the probability of all sentences."""
    artifact = net.artifact
    # NLTK's feature chart has no rules of ours, and the strict form's rules are not the user's.
    has_chances = artifact.transform.keeps_trees and not judge.is_expanded
    if not (has_chances or artifact.constraints.weighted) or not 0 < _count(forests) < math.inf:
        return None
    own, (total, is_exact) = sum(f.probability(judge.chances) for f in forests), judge.total_chance
    own *= math.exp(-spelling)
    if min(own, total) < _SMALLEST_PROBABILITY:
        return None
    with warnings.catch_warnings(action="ignore", category=GrammarWarning):
        try:
            bits = net.surprisal(_input(case)).total
        except LimitError:
            return None
    least, most = math.log2(total / own), math.log2((total if is_exact else max(total, 1)) / own)
    if least - _BITS < bits < most + _BITS:
        return None
    return f"its surprisals add up to {bits:.9g} bits, but NLTK's chart gives {most:.9g}"


def _count(forests: list[NltkForest]) -> int | float:
    counts = [forest.count for forest in forests]
    return math.inf if math.inf in counts else sum(counts)


def _disagreement(
    net: Subject, judge: Judge, result: Parse, forests: list[NltkForest], spelling: float
) -> str | None:
    artifact, count = net.artifact, _count(forests)
    parser = "the parser" if result.method == "chart" else "settling"
    if result.status == "undecided":
        return None
    if (result.status == "grammatical") != (count > 0):
        return f"{parser} finds it {result.status}, but NLTK's count of parses is {count}"
    if count and (fault := _tree_fault(net, judge, result, forests, spelling)):
        return f"{parser} gives {fault}"
    if count == math.inf or result.method != "chart":
        return None
    trees = (tree for tree, _ in result.plain_trees())
    if artifact.transform.keeps_trees and (
        fault := judge.count_fault(forests, result.count, trees)
    ):
        return fault
    if artifact.constraints.weighted and count:
        total = sum(forest.probability(judge.productions) for forest in forests)
        total *= math.exp(-spelling)
        if not math.isclose(result.probability or 0.0, total, rel_tol=1e-6, abs_tol=1e-290):
            return f"the parser gives it probability {result.probability}, and NLTK {total}"
    return None


def _tree_fault(
    net: Subject, judge: Judge, result: Parse, forests: list[NltkForest], spelling: float
) -> str | None:
    tree = from_nested(result.best)
    words = judge.words_of(tree)
    if not (judge.licenses(tree) and any(words == forest.words for forest in forests)):
        return f"{to_brackets(tree)}, which is no tree of it by NLTK's productions"
    if result.cost is not None and net.artifact.transform.keeps_trees:
        cost = judge.cost(tree)
        if not math.isclose(result.cost, cost, abs_tol=1e-9):
            return f"its tree the cost {result.cost:.12g}, and NLTK {cost:.12g}"
        best = spelling + cost_of(max(f.probability(judge.productions, max) for f in forests))
        if result.optimal is not False and cost > best + TOLERANCE:
            return f"a tree of cost {cost:.12g}, but NLTK has one of {best:.12g}"
    return None


MAX_EXAMPLES = 200
MAX_LISTED = 1_000


@dataclass
class Tally:
    chance: random.Random
    generated: bool
    rule_count: int
    parses: Check = field(default_factory=parses_check)
    parser: Check = field(default_factory=parser_check)
    expectations: Check = field(default_factory=expectations_check)
    counts: Counter[str] = field(default_factory=Counter)
    touched: set[Hashable] = field(default_factory=set)
    energies: Counter[int] = field(default_factory=Counter)
    # One tree each from a uniform sample of the grammatical sentences.
    examples: list[str] = field(default_factory=list)
    with_unknown_words: list[dict[str, Any]] = field(default_factory=list)
    unjudged: list[dict[str, Any]] = field(default_factory=list)

    def add(self, outcome: Outcome) -> None:
        self.parses.absorb(outcome.parses)
        self.parser.absorb(outcome.parser)
        self.expectations.absorb(outcome.expectations)
        self.touched |= outcome.productions
        self.energies.update(map(rounded_up, outcome.energies))
        self.counts["all"] += 1
        place = {"line": outcome.sentence.line or None, "sentence": outcome.sentence.text.strip()}
        if outcome.unknown_words:
            self.counts["unknown"] += 1
            self.with_unknown_words.append(place | {"unknown_words": outcome.unknown_words})
        if outcome.unjudged:
            self.counts["unjudged"] += 1
            self.unjudged.append(place | {"reason": outcome.unjudged})
        del self.with_unknown_words[MAX_LISTED:], self.unjudged[MAX_LISTED:]
        if outcome.example:
            self.counts["grammatical"] += 1
            if len(self.examples) < MAX_EXAMPLES:
                self.examples.append(outcome.example)
            elif (slot := int(self.chance.random() * self.counts["grammatical"])) < MAX_EXAMPLES:
                self.examples[slot] = outcome.example

    def describe(self) -> str:
        origin = "generated" if self.generated else "given"
        return f"{self.counts['all']:,} {origin}, {self.counts['grammatical']:,} with a parse"

    def describe_rules(self) -> str:
        # Rounded down, so that 100% means all.
        share = math.floor(1000 * self.rule_share) / 10
        rules = f"{len(self.touched):,} of {self.rule_count:,} usable rules"
        return f"checked trees touch {rules} ({share:g}%)"

    @property
    def rule_share(self) -> float:
        return len(self.touched) / (self.rule_count or 1)

    def to_json(self) -> dict[str, Any]:
        return {
            "generated": self.generated,
            "count": self.counts["all"],
            "grammatical": self.counts["grammatical"],
            "rules_touched": len(self.touched),
            "rule_share": self.rule_share,
            "usable_rules": self.rule_count,
            "unknown_word_count": self.counts["unknown"],
            "with_unknown_words": self.with_unknown_words,
            "unjudged_count": self.counts["unjudged"],
            "unjudged": self.unjudged,
        }
