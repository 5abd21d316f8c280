"""What a parser found for one sentence."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar, cast

from hgcompile.errors import LimitError, plural
from hgcompile.grammar.model import HELPERS, Kind
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.structure import ROOT, Structure
from hgcompile.harmony.violations import Violation, tidy
from hgcompile.normal_forms.flexible import Transform
from hgcompile.normal_forms.strengths import Strength, symbol_strengths
from hgcompile.surfaces.annotated.word_classes import is_class
from hgcompile.surfaces.lexer import UnsplittableError
from hgcompile.text.drawing import to_svg
from hgcompile.text.lattice import Lattice
from hgcompile.text.sentences import Sentence
from hgcompile.text.trees import Node, Tree, to_nltk
from hgcompile.text.vocabulary import Vocabulary


class Derivation(NamedTuple):
    """A grammatical tree's fillers in preorder, and its words as the sentence writes them."""

    fillers: tuple[Filler, ...]
    texts: tuple[str, ...]

    @classmethod
    def of_structure(cls, structure: Structure, texts: Iterable[str]) -> Self:
        filler_at, fillers, pending = dict(structure), [], [ROOT]
        while pending:
            position = pending.pop()
            fillers.append(filler_at[position])
            pending += [child for child in (2 * position + 1, 2 * position) if child in filler_at]
        return cls(tuple(fillers), tuple(texts))

    def cost(self, constraints: Constraints) -> float | None:
        return math.fsum(constraints.cost[list(self.fillers)]) if constraints.weighted else None

    def tree(self, constraints: Constraints, transform: Transform) -> Tree:
        """The tree in the user's labels."""
        texts = list(self.texts)
        finished: list[list[Tree]] = []
        for filler in reversed(self.fillers):
            rule = constraints.rule(filler)
            kind, parts = (
                constraints.symbols[rule.category].kind,
                [finished.pop() for _ in rule.children],
            )
            number = filler - constraints.first_rule
            finished.append(
                [texts.pop()] if kind is Kind.WORD else transform.restored(rule, parts, number)
            )
        if kind in HELPERS:
            return Node(constraints.show_category(rule.category), tuple(finished[0]))
        return transform.shown(finished[0][0])


if TYPE_CHECKING:
    from hgcompile.parsers.settling.network import Settled
    from hgcompile.parsers.settling.trajectory import Trajectory

Part = TypeVar("Part")
GRAMMATICAL, UNGRAMMATICAL = "grammatical", "ungrammatical"
# All that a result works out only when it is asked.
FIGURES = ("count", "best", "probability", "energy", "near_spellings")

_LONGEST_COUNT_SHOWN = 30


class Context:
    """What all the parses of one grammar share. Parsers see only the matrices: the transform just
    puts the trees that they find into the user's labels.
    """

    def __init__(self, constraints: Constraints, transform: Transform) -> None:
        self.constraints, self.transform = constraints, transform
        self.vocabulary = Vocabulary(constraints.words)
        self._parts: dict[Callable[[Constraints], Any], Any] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.constraints, self.transform)

    @cached_property
    def strengths(self) -> list[Strength]:
        return symbol_strengths(self.transform)

    def part(self, kind: Callable[[Constraints], Part]) -> Part:
        """A parser's tables, built on first use."""
        if kind not in self._parts:
            self._parts[kind] = kind(self.constraints)
        return cast(Part, self._parts[kind])


class Ranked(NamedTuple):
    tree: Any
    cost: float | None


class Expectation(NamedTuple):
    """Whether a line's expectation `holds`, or None if the parse is undecided; and a remark."""

    holds: bool | None
    remark: str = ""


class Parse:
    """A sentence's `status`, with its trees or with what is wrong.

    Everything but the status is worked out when it is first read. A figure that does not apply
    is None. Iterating gives nltk.Tree objects lazily, cheapest first.
    """

    # What `detached` drops. An nltk.Tree is among it, since pickling one recurses.
    _LEFT_BEHIND: tuple[str, ...] = ("_context", "best")

    # The punctuation that loose matching passed over.
    ignored: Sequence[str] = ()
    # In a batch from a file: the sentence's line, and how its expectation fared.
    sentence: Sentence | None = None
    expectation: Expectation | None = None
    # These belong to settling.
    units: int | None = None
    steps: int | None = None
    optimal: bool | None = None
    network_energy: float | None = None
    trajectory: "Trajectory | None" = None

    def __init__(self, context: Context, lattice: Lattice, method: str, status: str) -> None:
        self._context, self._lattice = context, lattice
        self.method, self.status = method, status
        self._known_derivations: list[Derivation] = []

    @cached_property
    def count(self) -> int | float | None:
        """The number of trees: an int of any size, or math.inf."""
        return self._count()

    @cached_property
    def best(self) -> Any:
        """The cheapest tree, as an nltk.Tree."""
        return next(iter(self), None)

    @property
    def cost(self) -> float | None:
        """-ln p of the best tree, in a weighted grammar."""
        if not self._context.constraints.weighted:
            return None
        best = next(self._all_derivations(), None)
        return best.cost(self._context.constraints) if best else None

    @cached_property
    def log_probability(self) -> float | None:
        """The natural logarithm of `probability`, which does not underflow as that does."""
        return self._log_probability() if self._context.constraints.weighted else None

    @property
    def probability(self) -> float | None:
        """The sum of all the trees' probabilities, in a weighted grammar."""
        if self.log_probability is None:
            return None
        with suppress(OverflowError):
            return math.exp(self.log_probability)
        return math.inf

    @property
    def energy(self) -> float | None:
        """0 for a grammatical sentence, and otherwise the least energy over its words."""
        return float(tidy(math.fsum(violation.energy for violation in self.violations)))

    @cached_property
    def violations(self) -> list[Violation]:
        return [] if self.status == GRAMMATICAL else self._violations()

    @property
    def violation_counts(self) -> Counter[str] | None:
        """How often the structure of least energy breaks each constraint."""
        return Counter() if self.status == GRAMMATICAL else self._violation_counts()

    @property
    def analysis(self) -> Any:
        """For a sentence with no parse, the nltk.Tree of least energy, with its faults marked."""
        tree = self.plain_analysis()
        return None if tree is None else to_nltk(tree)

    def plain_analysis(self) -> Tree | None:
        return None if self.status == GRAMMATICAL else self._analysis()

    @cached_property
    def unknown_words(self) -> list[str]:
        """The words that the grammar lacks, whether or not a class stood in for them."""
        classed = [text for text, word in self.taken_as.items() if is_class(word)]
        return [*self._unmatched_words, *classed]

    @cached_property
    def _unmatched_words(self) -> list[str]:
        return self._context.vocabulary.unknown_words(self._lattice)

    @property
    def taken_as(self) -> dict[str, str]:
        """The words that an annotated grammar lacks, each with the class or word that stood in."""
        tokens = self._lattice.tokens if self._context.transform.source.is_annotated else ()
        return {token.text: token.word for token in tokens if token.word != token.text}

    @cached_property
    def near_spellings(self) -> dict[str, list[str]]:
        """For each unknown word that no class stood in for, the grammar's words most like it."""
        return self._context.vocabulary.near_spellings(self._unmatched_words)

    def ranked(self) -> Iterator[Ranked]:
        """The trees with their costs, cheapest first."""
        return (Ranked(to_nltk(tree), cost) for tree, cost in self.plain_trees())

    def plain_trees(self) -> Iterator[Ranked]:
        """The same, with the trees as tuples, so that the command need not wait for NLTK."""
        constraints, transform = self._context.constraints, self._context.transform
        for derivation in self._all_derivations():
            yield Ranked(derivation.tree(constraints, transform), derivation.cost(constraints))

    def __iter__(self) -> Iterator[Any]:
        return (tree for tree, _ in self.ranked())

    def __bool__(self) -> bool:
        return self.status == GRAMMATICAL

    def judged(self, sentence: Sentence) -> Expectation:
        """Whether this is what a line expects."""
        if self.status == "undecided":
            return Expectation(None)
        count = None
        # The strict form merges trees, so its count says nothing of the user's grammar.
        if sentence.parses is not None and self._context.transform.keeps_trees:
            with suppress(LimitError):
                count = self.count
        if not sentence.contradicts(bool(self), count):
            remark = "only the verdict was checked, not the expected count"
            return Expectation(True, remark if sentence.parses and count is None else "")
        if sentence.parses is None or count is None:
            expected = "a grammatical" if sentence.grammatical else "an ungrammatical"
            fault = f"expected {expected} sentence, but it is {self.status}"
        else:
            fault = f"expected {describe_count(sentence.parses)}, but found {describe_count(count)}"
        return Expectation(False, f"{fault}: {sentence.text.strip()!r}")

    def __repr__(self) -> str:
        return f"<Parse by {self.method}: {self._summary()}>"

    def _repr_html_(self) -> str:
        try:
            best = next(self.plain_trees(), None)
            tree = best.tree if best else self.plain_analysis()
            lines, picture = list(map(str, self.violations)), to_svg(tree) if tree else ""
        except LimitError as error:
            lines, picture = [str(error)], ""
        faults = "".join(f"<li>{escape(line)}</li>" for line in lines)
        body = f"<ul>{faults}</ul>" if faults else ""
        body += f'<div style="overflow-x:auto">{picture}</div>' if picture else ""
        return f"<div><p>{escape(self._summary())}</p>{body}</div>"

    def detached(self, figures: Iterable[str], trees: int) -> Self:
        """A copy that is small to pickle, with these figures and first trees worked out."""
        for figure in figures:
            # A figure that is refused here will be refused again when it is read.
            with suppress(LimitError):
                if figure == "best":
                    self._known_derivations = list(islice(self._all_derivations(), trees))
                else:
                    getattr(self, figure)
        light = copy.copy(self)
        for heavy in self._LEFT_BEHIND:
            vars(light).pop(heavy, None)
        return light

    def attached(self, context: Context) -> Self:
        """Make a detached result whole again, with this process's parser for the same weights."""
        self._context = context
        return self

    def _unknown_word(self, text: str, place: int) -> Violation | None:
        if text not in self.near_spellings:
            return None
        context, hints = self._context, self.near_spellings[text]
        return context.vocabulary.unknown_word(
            text, place, hints, not context.transform.source.lexer
        )

    def _summary(self) -> str:
        parts = [self.status]
        if self.status == GRAMMATICAL:
            with suppress(LimitError):
                parts += [] if self.count is None else [describe_count(self.count)]
                parts += [] if self.cost is None else [f"cost {self.cost:.4f}"]
        elif self.unknown_words:
            parts.append(f"unknown {' '.join(map(repr, self.unknown_words[:5]))}")
        return ", ".join(parts)

    def _all_derivations(self) -> Iterator[Derivation]:
        if self.status != GRAMMATICAL:
            return
        if not self._known_derivations:
            self._known_derivations = [next(self._derivations())]
        known = self._known_derivations
        yield from known
        if vars(self).get("count") != len(known):
            yield from islice(self._derivations(), len(known), None)

    # What each parser answers in its own way.

    def _count(self) -> int | float | None:
        return None

    def _log_probability(self) -> float | None:
        return None

    def _derivations(self) -> Iterator[Derivation]:
        return iter(())

    def _violations(self) -> list[Violation]:
        return []

    def _violation_counts(self) -> Counter[str] | None:
        return None

    def _analysis(self) -> Tree | None:
        return None


class UnsplitParse(Parse):
    """Text that a Lark grammar's terminals cannot split. It has no words, and so no energy."""

    def __init__(self, context: Context, method: str, error: UnsplittableError) -> None:
        super().__init__(context, Lattice(0, ()), method, UNGRAMMATICAL)
        self.count = 0
        self._unmatched_words = [error.piece]
        self.violations = [Violation(str(error), 1)]

    @property
    def energy(self) -> None:
        return None

    def _log_probability(self) -> float:
        return -math.inf


def count_text(count: int | float) -> str:
    """All the digits. Python's own str() refuses more than 4,300 of them."""
    return "infinite" if count == math.inf else f"{Decimal(count):f}"


def describe_count(count: int | float, longest: float = _LONGEST_COUNT_SHOWN) -> str:
    if count == math.inf:
        return "infinitely many trees"
    text = count_text(count)
    shown = text if len(text) <= longest else f"about {Decimal(count):.2e}"
    return f"{shown} {plural('tree', count)}"


class SettledParse(Parse):
    """At most one tree, and no count: no chart runs for this result."""

    def __init__(self, context: Context, lattice: Lattice, units: int, settled: "Settled") -> None:
        super().__init__(context, lattice, "settle", settled.status)
        self.units, self.steps, self.optimal = units, settled.steps, settled.optimal
        self.trajectory, self.network_energy = settled.trajectory, settled.network_energy
        texts = [token.text for token in settled.tokens]
        self._found = (
            [Derivation.of_structure(settled.structure, texts)] if settled.structure else []
        )

    @property
    def energy(self) -> float | None:
        """That of the tree found, which is 0. With no tree there is only `network_energy`."""
        return 0.0 if self._found else self.network_energy

    def _count(self) -> int | None:
        return 0 if self._unmatched_words else None

    def _derivations(self) -> Iterator[Derivation]:
        return iter(self._found)

    def _violations(self) -> list[Violation]:
        return list(
            filter(None, (self._unknown_word(t.text, t.begin) for t in self._lattice.tokens))
        )
