"""Synthetic reading times, with known effects of the little treebank's surprisals."""

import math
import random

import hgcompile

TYPICAL, SLOPE, SPILLOVER, NOISE = 300, 3.0, 1.5, 0.04
SUBJECTS = ["The dog", "A cat", "Mary", "The old horse", "She", "A farmer", "The badger"]
ENDS = [
    "chased a cat.",
    "slept in the old barn.",
    "saw the fox on the roof.",
    "fed a pony.",
    "raced past the garden fell.",
    "was chased by John.",
]


def synthetic_times(net: hgcompile.Network, seed: int) -> list[tuple[str, int, str, int]]:
    """Rows of a sentence, a region, its word and its time in ms."""
    chance, rows = random.Random(seed), []
    for text in chance.sample([f"{s} {end}" for s in SUBJECTS for end in ENDS], 30):
        earlier = 0.0
        for step in net.surprisal(text).by_region():
            ms = SLOPE * (step.surprisal - 7) + SPILLOVER * (earlier - 5) + 4 * (len(step.word) - 4)
            time = TYPICAL * math.exp(ms / TYPICAL + chance.gauss(0, NOISE))
            rows.append((text, step.region, step.word, round(time)))
            earlier = step.surprisal
    return rows
