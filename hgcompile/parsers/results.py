"""What a parser found for one sentence."""

import copy
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from hgcompile.errors import LimitError, plural
from hgcompile.harmony.tree_builder import Derivation
from hgcompile.harmony.violations import Violation, tidy
from hgcompile.parsers.context import Context
from hgcompile.text.drawing import to_svg
from hgcompile.text.lattice import Lattice, UnsplittableError
from hgcompile.text.sentences import Sentence
from hgcompile.text.trees import Tree, to_nltk

if TYPE_CHECKING:
    from hgcompile.parsers.settling.trajectory import Trajectory

GRAMMATICAL, UNGRAMMATICAL = "grammatical", "ungrammatical"
# All that a result works out only when it is asked.
FIGURES = ("count", "best", "probability", "energy", "near_spellings")

_LONGEST_COUNT_SHOWN = 30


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
        return self._context.surface.unknown_words(self._lattice)

    @cached_property
    def _unmatched_words(self) -> list[str]:
        return self._context.surface.vocabulary.unknown_words(self._lattice)

    @property
    def taken_as(self) -> dict[str, str]:
        """The words that an annotated grammar lacks, each with the class or word that stood in."""
        return self._context.surface.stand_ins(self._lattice)

    @cached_property
    def near_spellings(self) -> dict[str, list[str]]:
        """For each unknown word that no class stood in for, the grammar's words most like it."""
        return self._context.surface.vocabulary.near_spellings(self._unmatched_words)

    def ranked(self) -> Iterator[Ranked]:
        """The trees with their costs, cheapest first."""
        return (Ranked(to_nltk(tree), cost) for tree, cost in self.plain_trees())

    def plain_trees(self) -> Iterator[Ranked]:
        """The same, with the trees as tuples, so that the command need not wait for NLTK."""
        constraints, trees = self._context.constraints, self._context.trees
        for derivation in self._all_derivations():
            yield Ranked(trees.tree(derivation), derivation.cost(constraints))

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
        # Nothing needs the unknown filler, so such a word is always a stray.
        message = self._context.surface.unknown_word(text, place, self.near_spellings[text])
        return Violation(message, 1, span=(place, place + 1))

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
        self.unknown_words = self._unmatched_words = [error.piece]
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
