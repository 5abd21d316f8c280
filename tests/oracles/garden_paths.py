"""English sentences that mislead, and strings that are no sentences, by the chart's judgment."""

import random
from collections.abc import Iterator, Sequence

import nltk

import hgcompile
from hgcompile.text.lattice import Lattice, Token

from .sentences import drawn, english

Bracket = tuple[str, int, int]


def brackets(tree: nltk.Tree) -> set[Bracket]:
    found, leaves = set(), tree.treepositions("leaves")
    for place in tree.treepositions():
        if isinstance(node := tree[place], nltk.Tree):
            begin = sum(leaf < place for leaf in leaves)
            found.add((node.label(), begin, begin + len(node.leaves())))
    return found


def expected_tree(net: hgcompile.Network, heard: Sequence[str], longest: int) -> nltk.Tree:
    """The likeliest tree of any sentence that begins with these words."""
    parses = []
    for length in range(len(heard), longest + 1):
        later = range(len(heard), length)
        guesses = [Token(at, at + 1, w, w) for at in later for w in net.artifact.constraints.words]
        parses.append(net.parse(Lattice(length, (*Lattice.of_words(heard).tokens, *guesses))))
    return min((p for p in parses if p.status == "grammatical"), key=lambda p: p.cost).best


def wrong_turn(
    net: hgcompile.Network, words: list[str], longest: int
) -> tuple[int, Bracket] | None:
    """The last prefix with a reading that the best parse undoes, and the narrowest such phrase.

    A phrase that only grows longer is not undone.
    """
    right = brackets(net.parse(words).best)
    for heard in range(len(words) - 1, 0, -1):
        undone = [
            (label, i, j)
            for label, i, j in sorted(brackets(expected_tree(net, words[:heard], longest)))
            if j <= heard and not any(one[:2] == (label, i) and one[2] >= j for one in right)
        ]
        if undone:
            return heard, min(undone, key=lambda bracket: bracket[2] - bracket[1])
    return None


def garden_paths(net: hgcompile.Network, longest: int, seed: int) -> Iterator[tuple]:
    """Sentences with their wrong turns, of a wrong phrase and of a wrong category by turns."""
    phrase = True
    for words in drawn(english(), 3, longest, seed):
        if (turn := wrong_turn(net, words, longest)) and (turn[1][2] - turn[1][1] > 1) == phrase:
            phrase = not phrase
            yield words, *turn


def near_misses(net: hgcompile.Network, longest: int, seed: int) -> Iterator[list[str]]:
    """Sentences with a word dropped, added, changed or moved, so that they have no parse."""
    draw, vocabulary = random.Random(seed), list(net.artifact.constraints.words)
    for words in drawn(english(), 2, longest, seed):
        change = draw.choice(["drop", "add", "change", "move"])
        at, other = draw.randrange(len(words)), draw.choice(vocabulary)
        if change != "add":
            taken = words.pop(at)
            if change == "move":
                at, other = draw.randrange(len(words) + 1), taken
        if change != "drop":
            words.insert(at, other)
        if len(words) <= longest and net.parse(words).status == "ungrammatical":
            yield words
