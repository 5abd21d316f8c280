"""The seeded sentences on which an approximation of the grammar is measured."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from hgcompile.errors import HgcompileError
from hgcompile.generation.neighbours import Neighbours
from hgcompile.generation.sampling import sample
from hgcompile.parsers.incremental.probabilities import probabilities_of
from hgcompile.parsers.parser import Parser
from hgcompile.support import limits

Words = tuple[str, ...]

LONGEST = 50
# Errors come mostly from rare sentences, so their mean needs many words. A sentence that is drawn
# again need not be measured again, so it counts for less.
_WORDS, _AGAIN = 20_000, 0.2
_JUDGED = 400


class Trial(NamedTuple):
    """Drawn `sentences` with their counts, and some strings with whether each is grammatical."""

    sentences: Counter[Words]
    verdicts: list[tuple[Words, bool]]

    @property
    def steps(self) -> int:
        """The number of words, with each sentence's end as one more."""
        return sum(count * (len(words) + 1) for words, count in self.sentences.items())


def trial(parser: Parser, seed: int) -> Trial:
    """Draw sentences of up to `LONGEST` words, and find ungrammatical neighbours of the first."""
    probabilities, longest = probabilities_of(parser), limits.SENTENCE_WORDS
    # If no sentence is that short, the longer ones are taken.
    with suppress(HgcompileError):
        next(sample(probabilities, seed, LONGEST))
        longest = LONGEST
    drawn, work = list[Words](), 0.0
    counts = Counter[Words]()
    for derivation in sample(probabilities, seed, longest):
        drawn.append(words := derivation.texts)
        work += (len(words) + 1) * (_AGAIN if words in counts else 1)
        counts[words] += 1
        if work >= _WORDS:
            break
    judged = drawn[:_JUDGED]
    neighbours = () if parser.surface.parses_anything else map(Neighbours(parser, seed).of, judged)
    wrong = [(tuple(other), False) for other in neighbours if other is not None]
    return Trial(counts, [*((words, True) for words in judged), *wrong])
