"""Gives NLTK's chart parser only those productions that a sentence's words can complete.

The others can be in no tree of the sentence, and in a large grammar they make most of the chart.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import nltk

_KEPT_ANSWERS = 200_000


class Productions:
    """Holds an NLTK grammar's productions, listed under each symbol of their right sides."""

    def __init__(self, cfg: nltk.CFG, has_left_corners: bool) -> None:
        self.cfg, self.all = cfg, cfg.productions()
        self._has_left_corners = has_left_corners
        self._sizes = [len(set(rule.rhs())) for rule in self.all]
        self._users: dict[Any, list[int]] = defaultdict(list)
        for number, rule in enumerate(self.all):
            for symbol in set(rule.rhs()):
                self._users[symbol].append(number)
        self.is_leftcorner = lru_cache(_KEPT_ANSWERS)(cfg.is_leftcorner)
        self.seconds = lru_cache(None)(lambda first: second_symbols(cfg.productions(rhs=first)))

    def completed_by(self, words: Sequence[str]) -> list[Any]:
        """Lists the productions whose children can all be made of these words, in any order."""
        lacking, complete = list(self._sizes), list[int]()
        found = list({*words, *(rule.lhs() for rule in self.cfg.productions(empty=True))})
        seen = set(found)
        for symbol in found:
            for number in self._users.get(symbol, ()):
                lacking[number] -= 1
                if not lacking[number]:
                    complete.append(number)
                    if (category := self.all[number].lhs()) not in seen:
                        seen.add(category)
                        found.append(category)
        return [self.all[number] for number in sorted(complete)]

    def predicted(self, seconds: Counter[Any], following: str | None) -> int:
        """Counts the productions that NLTK would begin, given their second symbols."""
        if not self._has_left_corners:
            return seconds.total()
        return sum(
            count
            for second, count in seconds.items()
            if second is None or (following is not None and self._begins(second, following))
        )

    def _begins(self, symbol: Any, word: str) -> bool:
        return bool(symbol == word if isinstance(symbol, str) else self.is_leftcorner(symbol, word))


class SentenceGrammar:
    """Has the methods of an `nltk.CFG` that a bottom-up chart parser calls, for one sentence."""

    def __init__(self, whole: Productions, words: Sequence[str]) -> None:
        self._whole, self._words = whole, [*words, None]
        self.check_coverage, self.is_leftcorner = whole.cfg.check_coverage, whole.is_leftcorner
        self._by_first: dict[Any, list[Any]] = defaultdict(list)
        for rule in whole.completed_by(words):
            self._by_first[rule.rhs()[0]].append(rule)
        self._spared: dict[tuple[Any, int], int] = {}

    def productions(self, rhs: Any = None, empty: bool = False) -> Any:
        return self._whole.cfg.productions(empty=True) if empty else self._by_first.get(rhs, ())

    def spared(self, edge: Any) -> int:
        """Counts the further entries that a complete edge would begin under the whole grammar."""
        if len(self.productions(edge.lhs())) == len(self._whole.cfg.productions(rhs=edge.lhs())):
            return 0
        if (key := (edge.lhs(), edge.end())) not in self._spared:
            whole, first, following = self._whole, edge.lhs(), self._words[edge.end()]
            kept = whole.predicted(second_symbols(self.productions(first)), following)
            self._spared[key] = whole.predicted(whole.seconds(first), following) - kept
        return self._spared[key]


def second_symbols(rules: Iterable[Any]) -> Counter[Any]:
    return Counter(rule.rhs()[1] if len(rule) > 1 else None for rule in rules)
