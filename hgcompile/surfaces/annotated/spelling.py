"""The probability of an unknown word within its class: P(spelling) / P(any spelling in the class).

Spellings follow a character 4-gram model of the grammar's own word types, with Witten-Bell
smoothing, so nothing is stored for it. The divisor is summed exactly, since a rare class would need
millions of draws.
"""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cache, cached_property
from typing import Any

import numpy as np

from hgcompile.support.arrays import Floats
from hgcompile.surfaces.annotated.word_classes import SHORTEST_STEM, WordClasses, is_class, shape_of

_CONTEXT = 3
# This stands before a word's first letter and after its last.
_EDGE = "\0"
# One letter of each kind that a word's shape can depend on.
_KINDS = "Aa字0-."
# Nearly all the code points in use from here on are letters without case.
_CASELESS_FROM = 0x3000
# Ever longer words are summed until so little probability is left.
_LEFT_OVER, _LONGEST_SUMMED = 1e-4, 2_000
_NEGLIGIBLE = 1e-9


class Letters:
    """The model of spelling. A *gram* is a letter with a context of up to three before it."""

    def __init__(self, words: Collection[str]) -> None:
        self.counts, shorter = Counter[str](), Counter(g for word in words for g in _grams(word))
        for _ in range(_CONTEXT + 1):
            self.counts.update(shorter)
            longer, shorter = shorter, Counter()
            for gram, count in longer.items():
                shorter[gram[1:]] += count
        # For each context, how many letters followed it, and how many different ones.
        self._tokens, self._types = Counter[str](), Counter[str]()
        for gram, count in self.counts.items():
            self._tokens[gram[:-1]] += count
            self._types[gram[:-1]] += 1
        self._chances: dict[str, float] = {}
        for gram in sorted(self.counts, key=len):
            self._chances[gram] = self.chance(gram)

    def log_of(self, word: str) -> float:
        known = self._chances.get
        return sum([math.log(known(gram) or self.chance(gram)) for gram in _grams(word)])

    def chance(self, gram: str) -> float:
        """Give the probability of a gram's last letter after its context."""
        if not gram[1:]:
            return self.own_share(gram) + self.backoff("") * _prior(ord(gram))
        shorter = self._chances.get(gram[1:]) or self.chance(gram[1:])
        return self.own_share(gram) + self.backoff(gram[:-1]) * shorter

    def own_share(self, gram: str) -> float:
        """Give the part of a gram's probability that comes from its own count."""
        count, context = self.counts.get(gram), gram[:-1]
        return count / (self._tokens[context] + self._types[context]) if count else 0.0

    def backoff(self, context: str) -> float:
        """Give the share of probability that a context leaves to the next shorter one."""
        types = self._types.get(context)
        return types / (self._tokens[context] + types) if types else 1.0


class Spelling:
    def __init__(self, words: Collection[str], classes: WordClasses) -> None:
        self._known, self._classes = [word for word in words if not is_class(word)], classes
        self._letters = Letters(self._known)
        self._totals: dict[bool, dict[str | None, float]] = {}

    def cost(self, text: str, name: str, is_first: bool) -> float:
        """Give -ln P(text, given that it is an unknown word of the class with this name)."""
        return max(0.0, math.log(self.total(name, is_first)) - self._letters.log_of(text))

    def total(self, name: str, is_first: bool) -> float:
        """Give the probability of all the spellings that are taken as a class in this place."""
        if is_first not in self._totals:
            self._totals[is_first] = self._find_totals(is_first)
        return max(self._totals[is_first][name], sys.float_info.min)

    def _find_totals(self, is_first: bool) -> dict[str | None, float]:
        classes, totals = self._classes, defaultdict[str | None, float](float)
        for (example, ending), chance in self._chances.items():
            totals[classes.narrowest(shape_of(example, is_first), ending)] += chance
        # What is taken as a known word belongs to no class.
        for word in classes.known_spellings(self._known, is_first):
            if (chance := math.exp(self._letters.log_of(word))) > _NEGLIGIBLE:
                totals[classes.class_of(word, is_first)] -= chance
        return totals

    @cached_property
    def _chances(self) -> dict[tuple[str, str], float]:
        return _Spellings(self._letters, self._classes.endings).by_shape_and_ending()


class _Spellings:
    """Sums over all spellings, a letter at a time, as a Markov chain.

    A state is the longest suffix of the letters so far that is a context or starts an ending. So it
    decides the next letter's probability, and the class's ending.
    """

    def __init__(self, letters: Letters, endings: Collection[str]) -> None:
        self._letters, self._endings = letters, endings
        cased = [text for ending in endings for text in (ending, ending.upper())]
        within = {text[a:b] for text in cased for b in range(len(text) + 1) for a in range(b)}
        grams = {*letters.counts, *within}
        # One letter of each kind stands for all those that were never seen.
        self._unseen = _unseen_letters({gram for gram in grams if len(gram) == 1})
        self._grams = sorted(grams | set(self._unseen))
        states = {"", _EDGE * _CONTEXT, *within, *self._unseen}
        states |= {gram[:-1] for gram in grams} | {gram[1:-1] for gram in grams}
        # States are grouped by the kind of their last letter.
        ordered = sorted(states, key=lambda state: (_kind_of(state[-1:]), state))
        self._numbers = {state: number for number, state in enumerate(ordered)}

    def by_shape_and_ending(self) -> dict[tuple[str, str], float]:
        """Give the probability of each shape, as an example of it, with each longest ending."""
        examples, moves = _shapes()
        steps, ends = self._steps()
        last_kinds = [_kind_of(state[-1:]) for state in self._numbers]
        kinds = np.searchsorted(last_kinds, range(len(_KINDS) + 1))
        flow = np.zeros((len(self._numbers), len(examples)))
        flow[self._numbers[_EDGE * _CONTEXT], 0] = 1
        # An ending needs a stem before it, so short words are kept apart.
        longest = max(map(len, self._endings), default=0) + SHORTEST_STEM
        ended = np.zeros((longest + 1, *flow.shape))
        for length in range(_LONGEST_SUMMED):
            ended[min(length, longest)] += flow
            if (flow := steps @ flow).sum() < _LEFT_OVER and length >= longest:
                break
            for move, first, last in zip(moves, kinds, kinds[1:], strict=False):
                flow[first:last] = flow[first:last] @ move
        ended *= ends[:, None]
        members = defaultdict(list)
        for state, number in self._numbers.items():
            members[_longest_suffix(state.lower(), self._endings)].append(number)
        chances = defaultdict[tuple[str, str], float](float)
        for ending, numbers in members.items():
            for length, row in enumerate(ended[:, numbers].sum(axis=1).tolist()):
                kept = ending[max(0, len(ending) + SHORTEST_STEM - length) :]
                for example, chance in zip(examples, row, strict=True):
                    chances[example, kept] += chance
        return chances

    def _steps(self) -> tuple[Any, Floats]:
        """Make the matrix of steps from state to state, and each state's probability of ending.

        A state goes on as its next shorter one does, times its backoff, but for its own grams.
        """
        from scipy import sparse

        letters, numbers = self._letters, self._numbers
        size = len(numbers)

        def target(gram: str) -> int:
            return size if gram[-1] == _EDGE else numbers[_longest_suffix(gram, numbers)]

        own, inherited = [], []
        for gram in self._grams:
            context, place = gram[:-1], target(gram)
            source, share = numbers[context], letters.own_share(gram)
            if not context:
                share += letters.backoff("") * self._unseen.get(gram, _prior(ord(gram)))
            elif place != (shorter := target(gram[1:])):
                # What this gram gets by backing off must come to its own state too.
                moved = letters.backoff(context) * letters.chance(gram[1:])
                own += [(moved, place, source), (-moved, shorter, source)]
            own.append((share, place, source))
        for state, source in numbers.items():
            share = 1.0
            for at in range(len(state) + 1):
                inherited.append((share, numbers[state[at:]], source))
                share *= letters.backoff(state[at:])

        def matrix(entries: list[tuple[float, int, int]], rows: int) -> Any:
            values, *places = zip(*entries, strict=True)
            return sparse.csr_array((values, places), shape=(rows, size))

        onward, spread = matrix(own, size + 1), matrix(inherited, size)
        chain = sparse.linalg.aslinearoperator
        return chain(onward[:size]) @ chain(spread), (onward[size:] @ spread).toarray()[0]


def _grams(word: str) -> list[str]:
    padded = _EDGE * _CONTEXT + word + _EDGE
    return [padded[at : at + _CONTEXT + 1] for at in range(len(word) + 1)]


def _prior(code: int) -> float:
    """Give a code point's probability before any is seen. Half of the sum goes to ASCII."""
    return 128 / ((code + 128) * (code + 129))


def _longest_suffix(text: str, choices: Collection[str]) -> str:
    while text and text not in choices:
        text = text[1:]
    return text


def _kind_of(letter: str) -> int:
    if letter.isalpha():
        return 0 if letter.isupper() else 1 if letter.islower() else 2
    return 3 if letter.isdigit() else 4 if letter == "-" else 5


def _unseen_letters(seen: Collection[str]) -> dict[str, float]:
    """For each kind, give a letter that is not `seen`, with the prior of all such of its kind."""
    letters, priors = [""] * len(_KINDS), [0.0] * len(_KINDS)
    for code in range(1, _CASELESS_FROM):
        if (letter := chr(code)) not in seen:
            letters[kind := _kind_of(letter)] = letter
            priors[kind] += _prior(code)
    priors[_KINDS.index("字")] += 128 / (128 + _CASELESS_FROM)
    return {letter: prior for letter, prior in zip(letters, priors, strict=True) if letter}


@cache
def _shapes() -> tuple[list[str], Floats]:
    """Make the automaton of shapes: an example of each state, and a 0/1 matrix for each kind."""

    def state_of(text: str) -> tuple[str, ...]:
        return tuple(shape_of(text + more, False) for more in ("", "a", "A", "Aa"))

    examples, numbers, arcs = [""], {state_of(""): 0}, []
    for source, example in enumerate(examples):
        for kind, letter in enumerate(_KINDS):
            if (state := state_of(example + letter)) not in numbers:
                numbers[state] = len(examples)
                examples.append(example + letter)
            arcs.append((kind, source, numbers[state]))
    moves = np.zeros((len(_KINDS), len(examples), len(examples)))
    moves[tuple(zip(*arcs, strict=True))] = 1
    return examples, moves
