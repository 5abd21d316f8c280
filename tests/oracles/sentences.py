"""Sentences drawn by a weighted grammar's probabilities, as NLTK reads them."""

import random
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import nltk

ENGLISH = Path(__file__).parents[2] / "grammars" / "english.pcfg"


@cache
def english() -> nltk.PCFG:
    return nltk.PCFG.fromstring(ENGLISH.read_text())


def drawn(grammar: nltk.PCFG, shortest: int, longest: int, seed: int = 0) -> Iterator[list[str]]:
    """An endless stream of sentences of these lengths."""
    choices = random.Random(seed).choices
    while True:
        words, pending = [], [grammar.start()]
        while pending and len(words) + len(pending) <= longest:
            if isinstance(symbol := pending.pop(), str):
                words.append(symbol)
            else:
                rules = grammar.productions(lhs=symbol)
                pending += reversed(choices(rules, [rule.prob() for rule in rules])[0].rhs())
        if len(words) >= shortest and not pending:
            yield words
