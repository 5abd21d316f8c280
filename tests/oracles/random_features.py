"""Random feature grammars, and what NLTK's feature parser makes of a sentence."""

import random
import re
from itertools import product

import nltk

NAMES, WORDS = ["S", "A", "B"], ["a", "b"]


def feature_grammar(seed):
    """With variables, nested and shared structures, slashes, empty rules and a dead feature."""
    chance = random.Random(seed)
    has_slashes = chance.random() < 0.3

    def value(depth):
        if depth == 0 and chance.random() < 0.15:
            return f"[F={value(1)}, G={value(1)}]"
        return chance.choice(["p", "q", "p", "q", "1", "'1'", "?x", "?x", "?x", "?y", "?y"])

    def category(name, is_left=False):
        features = [f"{feature}={value(0)}" for feature in "FG" if chance.random() < 0.55]
        features += [chance.choice(["+H", "-H", "H=1", "H=?y"])] * (chance.random() < 0.2)
        features += [f"M={chance.choice('uv')}"] * (is_left and chance.random() < 0.2)
        slash = chance.choice(["/A", "/?z"]) if has_slashes and chance.random() < 0.25 else ""
        return f"{name}[{', '.join(features)}]{slash}"

    def right_side(name):
        length = chance.choice([0, 1, 2, 2, 2, 2, 3])
        # An only child comes later in the list of names, so that few counts are infinite.
        names = NAMES[NAMES.index(name) + 1 :] or [None] if length == 1 else [*NAMES, "A", None]
        children = (chance.choice(names) for _ in range(length))
        return " ".join(category(c) if c else repr(chance.choice(WORDS)) for c in children)

    lines = [f"% start {category('S') if chance.random() < 0.2 else 'S'}"]
    for name in ["S", *chance.choices(NAMES, [2, 1, 1], k=chance.randint(1, 4))]:
        lines.append(f"{category(name, True)} -> {right_side(name)}")
    lines += [f"{category(n, True)} -> {w!r}" for n, w in product(NAMES[1:], WORDS)]
    return "\n".join(lines)


def sentences(longest):
    return [list(words) for n in range(longest + 1) for words in product(WORDS, repeat=n)]


def nltk_trees(grammar, words):
    return list(nltk.FeatureChartParser(grammar).parse(words))


def shown(tree):
    """Each label's variables are numbered as they come. To NLTK's unifier +H is H=1."""
    if isinstance(tree, str):
        return tree
    numbers, text = {}, repr(tree.label()).replace("+H", "H=1")
    label = re.sub(r"\?\w+", lambda name: f"?{numbers.setdefault(name[0], len(numbers))}", text)
    return label, *map(shown, tree)
