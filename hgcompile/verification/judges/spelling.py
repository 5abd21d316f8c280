"""The judge's own model of spelling, for the words that an annotated grammar takes as classes."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import accumulate

_ORDER, _END = 4, "\0"
_DRAWS = 4_000
# A total is accepted if the draws would be this many standard deviations from it, or fewer.
_DEVIATIONS = 6


class SpellingJudge:
    """Witten-Bell's 4-gram model of letters, computed plainly.

    Only draws tell this judge how probable a whole class is, and they are rough. So it accepts the
    compiler's figure if the draws agree with it.
    """

    def __init__(self, words: Iterable[str], word_for: Callable[[str, bool], str]) -> None:
        self._word_for = word_for
        self._after: dict[str, Counter[str]] = defaultdict(Counter)
        for word in words:
            text = _END * (_ORDER - 1) + word + _END
            for at in range(_ORDER - 1, len(text)):
                for begin in range(at - _ORDER + 1, at + 1):
                    self._after[text[begin:at]][text[at]] += 1

    def cost(self, word: str, is_first: bool, claimed_total: float) -> float:
        drawn, expected = (
            self._drawn[is_first][self._word_for(word, is_first)],
            claimed_total * _DRAWS,
        )
        agrees = abs(drawn - expected) <= _DEVIATIONS * math.sqrt(expected + 1)
        cost = math.log(claimed_total if agrees else (drawn + 1) / _DRAWS)
        history = _END * (_ORDER - 1)
        for letter in word + _END:
            chance = 128 / (ord(letter) + 128) - 128 / (ord(letter) + 129)
            for begin in reversed(range(_ORDER)):
                if seen := self._after.get(history[begin:]):
                    chance = (seen[letter] + len(seen) * chance) / (seen.total() + len(seen))
            cost, history = cost - math.log(chance), history[1:] + letter
        return max(cost, 0)

    @cached_property
    def _drawn(self) -> dict[bool, Counter[str]]:
        """How many of the draws fall in each class, as a first word and as a later one."""
        chance = random.Random(0)
        tables = {
            h: (list(seen), list(accumulate(seen.values()))) for h, seen in self._after.items()
        }

        def letter_after(history: str) -> str:
            for begin in range(_ORDER):
                letters, sums = tables.get(history[begin:], ([], [0]))
                if chance.random() * (sums[-1] + len(letters)) < sums[-1]:
                    return chance.choices(letters, cum_weights=sums)[0]
            return chr(min(int(128 / (1 - chance.random())) - 128, 0x10FFFF))

        def word() -> str:
            text = _END * (_ORDER - 1)
            while (letter := letter_after(text[1 - _ORDER :])) != _END:
                text += letter
            return text[_ORDER - 1 :]

        words = [word() for _ in range(_DRAWS)]
        return {first: Counter(self._word_for(w, first) for w in words) for first in (False, True)}
