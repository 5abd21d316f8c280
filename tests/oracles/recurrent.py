"""What the chart says of the sentences that a recurrent network is tried on."""

import random
from itertools import islice, takewhile

import numpy as np


def own_bits(rnn, words):
    return np.array([step.surprisal for step in rnn.surprisal(words)])


def exact_bits(net, words):
    prefix, chances = net.prefix(), []
    for word in words:
        chances.append(prefix.next_words[word])
        prefix = prefix.advance(word)
    return -np.log2([*chances, prefix.end_probability])


def mean_error(net, rnn, sentences):
    errors = [own_bits(rnn, words) - exact_bits(net, words) for words in sentences]
    return np.abs(np.concatenate(errors)).mean()


def right_branching(count, length):
    """Sentences of english.pcfg, of at least `length` words, in which each clause ends the last."""
    chance = random.Random(0)
    subjects = ["she", "Kim", "the dog", "a small cat"]
    links = ["knew that", "saw that", "slept and", "saw the cat in the park and"]
    sentences = [["Kim", "saw", "the", "dog"] for _ in range(count)]
    for words in sentences:
        while len(words) < length:
            words[:0] = f"{chance.choice(subjects)} {chance.choice(links)}".split()
    return sentences


def best_bracketings(net, words):
    """The spans of each best tree, with a longer rule split from the left as in the normal form."""

    def spans(tree, begin):
        if isinstance(tree, str):
            return set(), begin + 1
        found, end = set(), begin
        for child in tree:
            within, end = spans(child, end)
            found |= within | ({(begin, end)} if end - begin > 1 else set())
        return found, end

    parse = net.parse(words)
    best = islice(takewhile(lambda one: one.cost < parse.cost + 1e-9, parse.ranked()), 1_000)
    return (sorted(spans(one.tree, 0)[0], key=lambda span: (span[0], -span[1])) for one in best)
