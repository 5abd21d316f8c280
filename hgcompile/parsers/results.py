"""What a parser found for one sentence."""

import copy
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Final, Literal, NamedTuple, Self

from hgcompile.errors import LimitError
from hgcompile.harmony.tree_builder import Derivation
from hgcompile.harmony.violations import Violation, tidy
from hgcompile.parsers.context import Context
from hgcompile.parsers.frequencies import Frequencies
from hgcompile.support.choices import Figure, Method
from hgcompile.text.drawing import to_svg
from hgcompile.text.lattice import Lattice, UnsplittableError
from hgcompile.text.nltk_types import NltkTree
from hgcompile.text.numbers import describe_count
from hgcompile.text.sentences import Sentence
from hgcompile.text.trees import Tree, to_nltk

if TYPE_CHECKING:
    from hgcompile.parsers.settling.trajectory import Trajectory

Status = Literal["grammatical", "ungrammatical", "undecided"]
GRAMMATICAL: Final = "grammatical"
UNGRAMMATICAL: Final = "ungrammatical"


class Ranked(NamedTuple):
    """One of a sentence's trees, with its cost if the grammar is weighted."""

    tree: NltkTree
    cost: float | None


class PlainRanked(NamedTuple):
    tree: Tree
    cost: float | None


class Expectation(NamedTuple):
    """How a line's expectation fared. `holds` is None if the parse is undecided."""

    holds: bool | None
    remark: str = ""


class Parse:
    """A sentence's `status`, with its trees or with what is wrong. It is true if grammatical.

    Everything but the status is worked out when it is first read. A figure that does not apply
    is None. Iterating gives nltk.Tree objects lazily, cheapest first.

    >>> result = net.parse("dogs bark")
    >>> result.status, result.count, result.probability
    ('grammatical', 1, 0.375...)
    >>> print(*net.parse("dogs chase").violations)
    missing NP after 'chase'
    """

    # `detached` drops these attributes. The best tree is among them, since pickling it recurses.
    _LEFT_BEHIND: tuple[str, ...] = ("_context", "best")

    method: Method
    status: Status
    # The punctuation that loose matching passed over.
    ignored: Sequence[str] = ()
    # A result from a file has the sentence's line, and how its expectation fared.
    sentence: Sentence | None = None
    expectation: Expectation | None = None
    # Only settling sets these.
    units: int | None = None
    steps: int | None = None
    optimal: bool | None = None
    trajectory: "Trajectory | None" = None

    def __init__(self, context: Context, lattice: Lattice, method: Method, status: Status) -> None:
        self._context, self._lattice = context, lattice
        self.method, self.status = method, status
        self._known_derivations: list[Derivation] = []

    @cached_property
    def count(self) -> int | float | None:
        """The number of trees: an int of any size, or math.inf."""
        return self._count()

    @cached_property
    def best(self) -> NltkTree | None:
        """The cheapest tree, or None if the sentence has no parse."""
        return next(iter(self), None)

    @property
    def cost(self) -> float | None:
        """The best tree's -ln p, in a weighted grammar."""
        best = next(self._all_derivations(), None) if self._context.constraints.weighted else None
        return best and self._cost_of(best)

    @cached_property
    def log_probability(self) -> float | None:
        """The natural logarithm of `probability`, which does not underflow as that does."""
        log = self._log_probability() if self._context.constraints.weighted else None
        return None if log is None else log - self._spelling_cost

    @property
    def probability(self) -> float | None:
        """The sum of all the trees' probabilities, in a weighted grammar."""
        if self.log_probability is None:
            return None
        with suppress(OverflowError):
            return math.exp(self.log_probability)
        return math.inf

    @cached_property
    def acceptability(self) -> float | None:
        """The bits a word by which a weighted grammar beats its own word frequencies (SLOR)."""
        if (log := self.log_probability) is None or not self._lattice.length:
            return None
        if log == -math.inf:
            return log
        frequencies = self._context.part(Frequencies)
        if frequencies.log_total == math.inf:
            return None
        # Frequencies would pay for the same spellings.
        gain = log + self._spelling_cost - frequencies.log_total - frequencies.log_of(self._lattice)
        return gain / self._lattice.length / math.log(2)

    @property
    def verdict(self) -> str:
        """The status in words. It is "parsed" where the grammar would parse anything."""
        return "parsed" if self and self._context.surface.parses_anything else self.status

    @property
    def energy(self) -> float | None:
        """The least energy of any structure over the words, which is 0 if they are grammatical."""
        return float(tidy(math.fsum(violation.energy for violation in self.violations)))

    @cached_property
    def violations(self) -> list[Violation]:
        """What is wrong in the structure of least energy. The energies add up to `energy`."""
        return [] if self.status == GRAMMATICAL else self._violations()

    @property
    def violation_counts(self) -> Counter[str] | None:
        """How often the structure of least energy breaks each constraint."""
        return Counter() if self.status == GRAMMATICAL else self._violation_counts()

    @property
    def analysis(self) -> NltkTree | None:
        """For a sentence with no parse, the nltk.Tree of least energy, with its faults marked."""
        tree = self.plain_analysis()
        return None if tree is None else to_nltk(tree)

    def plain_analysis(self) -> Tree | None:
        """Give `analysis` as tuples, so that a command need not wait for NLTK to load."""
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
        """Give the trees with their costs, cheapest first.

        >>> [round(cost, 2) for tree, cost in net.parse("dogs bark").ranked()]
        [0.98]
        """
        return (Ranked(to_nltk(tree), cost) for tree, cost in self.plain_trees())

    def plain_trees(self) -> Iterator[PlainRanked]:
        """Give what `ranked` does as tuples, so that a command need not wait for NLTK to load."""
        for derivation in self._all_derivations():
            yield PlainRanked(self._context.trees.tree(derivation), self._cost_of(derivation))

    def __iter__(self) -> Iterator[NltkTree]:
        return (tree for tree, _ in self.ranked())

    def __bool__(self) -> bool:
        return self.status == GRAMMATICAL

    def judged(self, sentence: Sentence) -> Expectation:
        """Hold this result to what its line of a sentence file expects."""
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
            fault = f"expected {expected} sentence, but it is {self.verdict}"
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

    def detached(self, figures: Iterable[Figure], trees: int) -> Self:
        """Work out these figures and the first trees, and give a copy that is small to pickle."""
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

    @cached_property
    def _spelling_cost(self) -> float:
        return self._context.surface.spelling_cost(self._lattice.tokens)

    def _cost_of(self, derivation: Derivation) -> float | None:
        cost = derivation.cost(self._context.constraints)
        return None if cost is None else cost + self._spelling_cost

    def _unknown_word(self, text: str, place: int) -> Violation | None:
        if text not in self.near_spellings:
            return None
        # Nothing needs the unknown filler, so such a word is always a stray.
        message = self._context.surface.unknown_word(text, place, self.near_spellings[text])
        return Violation(message, 1, span=(place, place + 1))

    def _summary(self) -> str:
        parts = [self.verdict]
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

    # Each parser overrides those of the following that it can answer.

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
    """The result for text that a Lark grammar cannot split, which has no words and no energy."""

    def __init__(self, context: Context, method: Method, error: UnsplittableError) -> None:
        super().__init__(context, Lattice(0, ()), method, UNGRAMMATICAL)
        self.count = 0
        self.unknown_words = self._unmatched_words = [error.piece]
        self.violations = [Violation(str(error), 1)]

    @property
    def energy(self) -> None:
        return None

    def _log_probability(self) -> float:
        return -math.inf
