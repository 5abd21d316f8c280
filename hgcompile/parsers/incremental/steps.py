"""The rows that `surprisal` gives, for words and for regions. Nothing here needs a chart."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from hgcompile.errors import listing
from hgcompile.parsers.context import Context
from hgcompile.support.arrays import Floats, Longs
from hgcompile.text.lattice import Token
from hgcompile.text.vocabulary import Matched, quoted

_Number = TypeVar("_Number", int, float)
_BIT = math.log(2)
# Log-probabilities that differ by less are equal, but for rounding.
_ROUNDING = 1e-10
_WORDS_OFFERED = 8


class Step(NamedTuple):
    """The measures for one `word`, or for the sentence's end if that is None. They are in bits.

    `entropy`, `rank` and `likeliest` describe all that could come in this place, the end included.
    An impossible step has a `problem`, and the steps after it have no measures. `region` is the
    number, from 1, of the piece between spaces that the word came from. The surprisal is the sum
    of a `syntactic` and a `lexical` part. `opens` and `closes` count the best parse's phrases.
    """

    word: str | None
    surprisal: float | None = None
    entropy: float | None = None
    rank: int | None = None
    reanalysis: bool | None = None
    given_up: str | None = None
    taken_as: str | None = None
    likeliest: tuple[tuple[str | None, float], ...] = ()
    problem: str | None = None
    region: int | None = None
    syntactic: float | None = None
    lexical: float | None = None
    opens: int | None = None
    closes: int | None = None


class Steps(list[Step]):
    """A sentence's steps, and the punctuation that loose matching has `ignored`.

    >>> steps = net.surprisal("dogs chase cats", likeliest=1)
    >>> steps[1].word, steps[1].rank, round(steps.total, 2)
    ('chase', 2, 4.0)
    """

    ignored: Sequence[str] = ()
    _pieces: Sequence[str] = ()

    @property
    def total(self) -> float:
        """The whole sentence's surprisal."""
        return math.fsum(step.surprisal or 0 for step in self)

    def by_region(self) -> Self:
        """Give one step for each piece between spaces. The last one takes in the sentence's end.

        >>> [step.word for step in net.surprisal("Dogs bark!", loose=True).by_region()]
        ['Dogs', 'bark!']
        """
        members = defaultdict(list)
        for step in self:
            members[step.region].append(step)
        joined = type(self)(_joined(text, n, members[n]) for n, text in enumerate(self._pieces, 1))
        joined.ignored, joined._pieces = self.ignored, self._pieces
        return joined or self


def placed_steps(measured: Iterable[tuple[Token, Step]], end: Step, sentence: Matched) -> Steps:
    """Give each token's step its word and its region. The `end` is in the last region."""
    steps = Steps(
        step._replace(
            word=token.text,
            taken_as=None if token.word == token.text else token.word,
            region=sentence.regions[token.begin],
        )
        for token, step in measured
    )
    steps.append(end._replace(region=len(sentence.pieces) or None))
    steps.ignored, steps._pieces = sentence.ignored, sentence.pieces
    return steps


def _joined(text: str, region: int, steps: list[Step]) -> Step:
    """Add up a region's steps. What describes a place, such as the entropy, is its first word's."""
    if not steps:
        return Step(text, region=region)
    taken_as = " ".join(step.taken_as or step.word for step in steps if step.word is not None)
    marks = [step.reanalysis for step in steps if step.reanalysis is not None]
    is_possible = not any(step.problem for step in steps)
    return steps[0]._replace(
        word=text,
        surprisal=_sum(step.surprisal for step in steps),
        syntactic=_sum(step.syntactic for step in steps),
        lexical=_sum(step.lexical for step in steps) if is_possible else None,
        opens=_sum(step.opens for step in steps),
        closes=_sum(step.closes for step in steps),
        reanalysis=any(marks) if marks else None,
        given_up=next(filter(None, (step.given_up for step in steps)), None),
        problem=next(filter(None, (step.problem for step in steps)), None),
        taken_as=taken_as if taken_as not in ("", text) else None,
    )


def _sum(values: Iterable[_Number | None]) -> _Number | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def shown_word(word: str | None) -> str:
    return "<end>" if word is None else word


class Outcomes(NamedTuple):
    """What may come in one place: the `words` at these `places`, with their log-probabilities.

    Among the words, None is the sentence's end.
    """

    words: NDArray[np.object_]
    places: Longs
    logs: Floats

    def measured(self, log: float, likeliest: int, spelling_cost: float = 0.0) -> Step:
        """Measure the outcome that came, given its log-probability. The step has no word yet."""
        # Probabilities that are taken as written may sum to less than 1, so rescale for entropy.
        shifted = self.logs - self.logs.max(initial=-math.inf)
        weights = np.exp(shifted)
        total = weights.sum()
        entropy = math.log(total) - weights @ shifted / total if total else 0
        rank = 1 + int(np.count_nonzero(self.logs > log + _ROUNDING))
        return Step(
            None,
            surprisal=bits(spelling_cost - log),
            entropy=bits(entropy),
            rank=rank if log > -math.inf else None,
            likeliest=tuple(self._likeliest(likeliest)) if likeliest else (),
        )

    def offer(self) -> str:
        words = (word for word, _ in self._likeliest(len(self.logs)))
        names = ("the end" if word is None else quoted(word) for word in words)
        return f"expected {listing(names, _WORDS_OFFERED) or 'nothing that ends'}"

    def _likeliest(self, count: int) -> list[tuple[str | None, float]]:
        order = likeliest_first(self.logs, count)
        words = self.words[self.places[order]]
        return list(zip(words, np.exp(self.logs[order]).tolist(), strict=True))


def in_parts(step: Step, log_of_tags: float) -> Step:
    """Split a step's surprisal into that of its word's tags, and the rest."""
    if step.surprisal is None or step.surprisal == math.inf:
        return step._replace(syntactic=step.surprisal)
    syntactic = min(bits(-log_of_tags), step.surprisal)
    lexical = bits((step.surprisal - syntactic) * _BIT)
    return step._replace(syntactic=syntactic, lexical=lexical)


def why_impossible(parser: Context, token: Token, place: int, loose: bool) -> str:
    if token.word in parser.constraints.words:
        return f"{quoted(token.text)} cannot be word {place + 1}"
    hints = parser.surface.vocabulary.near_spellings([token.text])[token.text]
    return parser.surface.unknown_word(token.text, place, hints, loose)


def likeliest_first(logs: Floats, count: int) -> Longs:
    """Return the indexes of the `count` greatest logs. Those equal but for rounding keep order."""
    keys = -np.round(logs, 10)
    places = np.arange(len(keys))
    if 0 < count < len(keys):
        places = np.flatnonzero(keys <= np.partition(keys, count - 1)[count - 1])
    return places[np.argsort(keys[places], kind="stable")[:count]]


def bits(nats: float) -> float:
    return float(nats / _BIT) if nats > _ROUNDING / 100 else 0.0
