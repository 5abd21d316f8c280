"""The state after a sentence's first words, which callers advance and branch."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hgcompile.errors import BadLineError, WrongTypeError
from hgcompile.grammar.model import NONE
from hgcompile.parsers.chart.filling import fill
from hgcompile.parsers.incremental.analyses import PrefixAnalyses
from hgcompile.parsers.incremental.forward import ForwardChart
from hgcompile.parsers.incremental.probabilities import probabilities_of
from hgcompile.parsers.incremental.reanalysis import Outline
from hgcompile.parsers.incremental.steps import likeliest_first
from hgcompile.parsers.parser import Parser
from hgcompile.text.lattice import Lattice, Token
from hgcompile.text.nltk_types import NltkTree
from hgcompile.text.trees import to_nltk
from hgcompile.text.vocabulary import quoted


class Position(NamedTuple):
    """One word of a sentence, which may be any of `tokens`. `token` is the likeliest of them.

    The charts `before` and `after` it are None once no sentence begins with the words so far.
    """

    token: Token
    tokens: list[Token]
    before: ForwardChart | None
    after: ForwardChart | None


def read(
    forward: ForwardChart | None, lattice: Lattice, point: int = 0, whole: bool = False
) -> Iterator[Position]:
    """Extend a chart by each word of a lattice, from a point on.

    If the lattice is a `whole` sentence, that helps to choose among ways of splitting it.
    """
    spans: dict[int, dict[int, list[Token]]] = defaultdict(lambda: defaultdict(list))
    for token in lattice.tokens:
        spans[token.begin][token.end].append(token)
    while point < lattice.length:
        choices = list(spans[point].values())
        tokens = choices[0] if len(choices) == 1 else _one_split(forward, choices, lattice, whole)
        likeliest = tokens[0]
        if forward and len(tokens) > 1:
            likeliest = tokens[int(np.argmax([forward.word_log(token.word) for token in tokens]))]
        before, forward = forward, forward and forward.after(tokens)
        yield Position(likeliest, tokens, before, forward)
        point = likeliest.end


def _one_split(
    forward: ForwardChart | None, choices: list[list[Token]], lattice: Lattice, whole: bool
) -> list[Token]:
    """Choose among a Lark grammar's tokens of different lengths, by which can be parsed further."""
    allowed = [tokens for tokens in choices if forward and forward.log_of(tokens) > -math.inf]
    if not forward or not allowed:
        return max(choices, key=lambda tokens: tokens[0].end)
    viable = allowed[1:] and [t for t in allowed if _can_go_on(forward, t, lattice, whole)]
    if len(viable or allowed) > 1:
        texts = " or ".join(quoted(tokens[0].text) for tokens in viable or allowed)
        raise BadLineError(
            f"this text can be split in several ways, since word {forward.length + 1} may be "
            f"{texts}; part its words by spaces, or give Python a list of terminals"
        )
    return (viable or allowed)[0]


def _can_go_on(forward: ForwardChart, tokens: list[Token], lattice: Lattice, whole: bool) -> bool:
    """Tell whether the rest of the lattice can follow these tokens."""
    point, shift = forward.length, forward.length + 1 - tokens[0].end
    joined = [*forward.tokens, *(t._replace(begin=point, end=point + 1) for t in tokens)]
    rest = (token for token in lattice.tokens if token.begin >= tokens[0].end)
    joined += [t._replace(begin=t.begin + shift, end=t.end + shift) for t in rest]
    chart = fill(forward.probabilities.tables, Lattice(lattice.length + shift, tuple(joined)))
    return chart.root != NONE if whole else chart.points["first_item"][-2] < len(chart.items)


class NextWords(Mapping[str, float]):
    """Maps the possible next words to their probabilities.

    The dict is built only for iteration, since with a treebank's vocabulary that takes longer than
    filling the chart.
    """

    def __init__(self, forward: ForwardChart) -> None:
        self._shared = forward.probabilities
        self._places, self._logs = forward.next_words()
        self._values = np.exp(self._logs)
        self._listed: dict[str, float] = {}

    def __getitem__(self, word: str) -> float:
        if self._listed:
            return self._listed[word]
        at = self._places.searchsorted(place := self._shared.word_places[word])
        if at == len(self) or self._places[at] != place:
            raise KeyError(word)
        return float(self._values[at])

    def __iter__(self) -> Iterator[str]:
        if not self._listed:
            order = likeliest_first(self._logs, len(self))
            words = self._shared.words[self._places[order]].tolist()
            self._listed = dict(zip(words, self._values[order].tolist(), strict=True))
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        return repr(dict(self))


class Prefix:
    """A sentence's first `words`. It never changes, so one prefix can be advanced in many ways.

    It is false if no sentence begins with them. Then nothing may follow, and there is no analysis.

    >>> prefix = net.prefix("dogs chase")
    >>> list(prefix.next_words), prefix.end_probability
    (['dogs', 'cats'], 0.0)
    >>> print(prefix.best)
    (S (NP dogs) (VP chase (NP )))
    """

    words: tuple[str, ...]

    def __init__(
        self, parser: Parser, loose: bool, forward: ForwardChart | None, words: tuple[str, ...] = ()
    ) -> None:
        self._parser, self._loose, self._forward, self.words = parser, loose, forward, words

    @classmethod
    def of(cls, parser: Parser, words: str | Sequence[str], as_written: bool, loose: bool) -> Self:
        lattice = parser.words_of(words, loose).lattice
        return cls(parser, loose, ForwardChart(probabilities_of(parser, as_written)))._after(
            lattice
        )

    def advance(self, word: str) -> Self:
        """Give the prefix with one more word. Text that is no word of the grammar is split first.

        >>> net.prefix("dogs").advance("bark")
        <Prefix 'dogs bark': probability 0.375>
        """
        if not isinstance(word, str):
            raise WrongTypeError(f"a prefix advances by a word, as a string, not {word!r:.60}")
        return self._after(*self._parser.surface.continued(self.words, word, self._loose))

    @cached_property
    def next_words(self) -> Mapping[str, float]:
        """Each word that may come next, with its probability, likeliest first."""
        return NextWords(self._forward) if self._forward else {}

    @property
    def end_probability(self) -> float:
        """The probability that the sentence ends here."""
        return math.exp(self._forward.end_log) if self._forward else 0.0

    @property
    def log_probability(self) -> float:
        """The natural logarithm of `probability`, which does not underflow as that does."""
        if not (forward := self._forward):
            return -math.inf
        return forward.log_probability - self._parser.surface.spelling_cost(forward.tokens)

    @property
    def probability(self) -> float:
        """The probability that a sentence begins with these words."""
        return math.exp(self.log_probability)

    @cached_property
    def best(self) -> NltkTree | None:
        """The likeliest analysis, as an nltk.Tree.

        Categories that are still open have no children.
        """
        if not self._forward:
            return None
        tree = PrefixAnalyses(self._forward, self._parser).partial(len(self.words))
        return to_nltk(self._parser.surface.shown(tree))

    @cached_property
    def given_up(self) -> str | None:
        """The constituent of the previous best analysis that the last word ruled out, or None."""
        if not self._forward or not self.words:
            return None
        analyses, length = PrefixAnalyses(self._forward, self._parser, False), len(self.words)
        earlier, later = (Outline.of(analyses.partial(n)) for n in (length - 1, length))
        return earlier.given_up_in(later)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle as the words, which are read again."""
        forward = self._forward
        state = forward and (
            forward.probabilities.as_written,
            Lattice(forward.length, forward.tokens),
        )
        return _read_again, (self._parser, self._loose, state, self.words)

    def __bool__(self) -> bool:
        return self._forward is not None

    def __repr__(self) -> str:
        state = f"probability {self.probability:.4g}" if self else "no sentence begins so"
        return f"<Prefix {quoted(' '.join(self.words))}: {state}>"

    def _after(self, lattice: Lattice, point: int = 0) -> Self:
        forward, words = self._forward, list(self.words)
        for position in read(forward, lattice, point):
            forward = position.after
            words.append(position.token.text)
        return type(self)(self._parser, self._loose, forward, tuple(words))


def _read_again(
    parser: Parser, loose: bool, state: tuple[bool, Lattice] | None, words: tuple[str, ...]
) -> Prefix:
    if not state:
        return Prefix(parser, loose, None, words)
    return Prefix(parser, loose, ForwardChart(probabilities_of(parser, state[0])))._after(state[1])
