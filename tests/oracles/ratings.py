"""Synthetic ratings: damaged sentences of the agreement grammar, under known strengths."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import hgcompile

GRAMMAR = Path(__file__).parents[2] / "grammars" / "agreement.fcfg"
# None is so high that its violations all escape as cheaper ones.
STRENGTHS = {"[NUM]": 0.6, "[CASE]": 1.0, "[PER]": 0.4, "[OBJ]": 0.5, "Det": 0.3, "N": 1.4}
STRENGTHS |= {"V": 1.6, "Cop": 1.2, "Adj": 1.0, "Pro": 0.9, "P": 0.7}
TOP, NOISE, COUNT = 7.0, 0.3, 200
_LONGEST = 8


def synthetic_ratings(seed: int, balanced: bool = True) -> list[tuple[str, float]]:
    """Each is TOP less the sentence's least energy, plus Gaussian noise.

    A `balanced` set is an experiment's: a quarter of it is grammatical, and each other sentence
    breaks whichever constraint has been broken least. The other takes sentences as they come.
    """
    net, chance = hgcompile.compile(GRAMMAR, strengths=STRENGTHS), random.Random(seed)
    inherited = {"Nom": "N", "NP": "Pro", "VP": "Cop"}
    broken, sound = Counter(dict.fromkeys(STRENGTHS, 0)), 0
    ratings: dict[str, float] = {}
    for sentence in _damaged(net.grammar, chance):
        result = net.parse(sentence)
        names = [inherited.get(name, name) for name in result.violation_counts.elements()]
        rarest = min(broken[name] for name in STRENGTHS)
        is_wanted = any(broken[name] == rarest for name in names) if names else sound < COUNT // 4
        if sentence not in ratings and (is_wanted or not balanced):
            broken.update(names)
            sound += not names
            ratings[sentence] = TOP - result.energy + chance.gauss(0, NOISE)
        if len(ratings) == COUNT:
            break
    return list(ratings.items())


def _damaged(grammar: hgcompile.Grammar, chance: random.Random) -> Iterator[str]:
    """With up to three words dropped, added, or swapped for others of their category."""
    alike = defaultdict(dict)
    for category, (first, *_) in grammar.rules:
        if grammar.is_word[first]:
            alike[grammar.shown(category).name][grammar.symbols[first].name] = None
    rivals = {word: list(words) for words in alike.values() for word in words}

    def grown(symbol: int) -> list[str]:
        if grammar.is_word[symbol]:
            return [grammar.symbols[symbol].name]
        return [
            w for child in chance.choice(grammar.rules_of[symbol]).children for w in grown(child)
        ]

    while True:
        words = grown(grammar.start)
        for change in chance.choices(["swap", "drop", "add"], [3, 2, 1], k=chance.randrange(4)):
            at = chance.randrange(len(words))
            if change == "swap":
                words[at] = chance.choice(rivals[words[at]])
            elif change == "add":
                words.insert(at, chance.choice(list(rivals)))
            elif len(words) > 1:
                del words[at]
        if len(words) <= _LONGEST:
            yield " ".join(words)
