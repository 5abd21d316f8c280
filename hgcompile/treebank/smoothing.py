"""Smooths counts, to allow for unknown words, unseen tags of words, and sentences in pieces."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from hgcompile.surfaces.annotated.names import ROOT
from hgcompile.surfaces.annotated.spelling import Spelling
from hgcompile.surfaces.annotated.tokens import Tokenizer
from hgcompile.surfaces.annotated.word_classes import (
    WordClasses,
    class_name,
    endings_of,
    is_class,
    shape_of,
)
from hgcompile.text.decoding import composed
from hgcompile.text.trees import Node, subtrees
from hgcompile.treebank.counts import Item, Name, Weights

_LONGEST_ENDING = 3
# An ending gets a class if at least so many of the rarest words have it.
_WORDS_AN_ENDING = 20
# A word seen at most _RARE times also takes its class's tags, with a total count of _RARE_PRIOR.
_RARE, _RARE_PRIOR = 10, 0.5
# Annotation splits a tag into copies. Each takes this share of its word counts from all copies.
_SHARED_AMONG_COPIES = 0.3
# Smaller counts are dropped, or the file would be ten times as long.
_SMALLEST = 0.02
# The count that each rare word adds to `<unk>`, the class for words that fit no other.
_LAST_RESORT = 0.001
# The count of the rules for a sentence in pieces, as a share of the number of sentences.
_IN_PIECES = 1e-4
# A word's cost within its class is capped, or a very long one would get probability 0.
_DEAREST = 500

# Sentences, each as typed or as a list of words.
Text = Iterable[str | Sequence[str]]
# For each word, its count under each tag.
Lexicon = dict[str, dict[Name, float]]


def smooth(weights: Weights, trees: Sequence[Node]) -> None:
    """Smooth the weights in place, so that every sequence of words has a tree."""
    seen: Lexicon = defaultdict(dict)
    for tag, rules in weights.items():
        for right, number in rules.items():
            if len(right) == 1 and isinstance(right[0], str) and not tag.is_helper:
                seen[right[0]][tag] = number
    pieces = _pieces(weights, {tag for tags in seen.values() for tag in tags})
    classes = _classes(seen, Counter(map(_first_word, trees)))
    lexicon = _with_class_tags(seen, classes) | classes
    sizes: dict[Name, float] = defaultdict(float)
    for tags in lexicon.values():
        for tag, number in tags.items():
            sizes[tag] += number
    copies = _tag_shares(sizes)
    for word, tags in lexicon.items():
        own = seen.get(word) or classes[word]
        labels = {tag.label for tag in own}
        for label in dict.fromkeys(tag.label for tag in tags):
            total = sum(number for tag, number in tags.items() if tag.label == label)
            for tag, share in copies[label].items():
                number = (1 - _SHARED_AMONG_COPIES) * tags.get(
                    tag, 0
                ) + _SHARED_AMONG_COPIES * total * share
                if number >= _SMALLEST or tag in own or (label in labels and tag in pieces):
                    weights[tag][word,] = number
    _add_glue_rules(weights, pieces, len(trees))


def add_words(weights: Weights, text: Text) -> int:
    """Give each unknown word of a text rules of its own, in place, and count those words.

    A word takes from its class just the share that its spelling gave it. So the text's own
    frequencies do not leak into the surprisals that are measured on it.
    """
    items = (item for rules in weights.values() for right in rules for item in right)
    known = dict.fromkeys(item for item in items if isinstance(item, str))
    classes, tokenizer = WordClasses(known), Tokenizer(known)
    spelling, shares = Spelling(known, classes), defaultdict[str, dict[str, float]](dict)
    for sentence in text:
        if isinstance(sentence, str):
            words = [word for _, word in tokenizer.tokens(composed(sentence).split())]
        else:
            words = list(map(composed, sentence))
        for at, word in enumerate(words):
            if is_class(name := classes.word_for(word, at == 0)) and name != word:
                shares[name][word] = math.exp(-min(spelling.cost(word, name, at == 0), _DEAREST))
    for rules in weights.values():
        for name, own in shares.items():
            if number := rules.get((name,)):
                for word, share in own.items():
                    rules[word,] += number * share
                rules[name,] *= max(1 - math.fsum(own.values()), _LAST_RESORT)
    return len({word for own in shares.values() for word in own})


def _first_word(tree: Node) -> str:
    return next((word for word in subtrees(tree) if isinstance(word, str)), "")


def _classes(seen: Lexicon, firsts: Counter[str]) -> Lexicon:
    """Estimate each class's tags from the rarest known words, usually those seen once."""
    totals = {word: sum(tags.values()) for word, tags in seen.items()}
    least = min(totals.values(), default=0)
    shapes = {word: shape_of(word, word in firsts) for word in seen if totals[word] == least}
    endings = Counter(
        class_name(shape, ending)
        for word, shape in shapes.items()
        for ending in endings_of(word, _LONGEST_ENDING)
    )
    names = {name for name, words in endings.items() if words >= _WORDS_AN_ENDING}
    narrowest = WordClasses(names | set(map(class_name, shapes.values())))
    classes: Lexicon = defaultdict(lambda: defaultdict(float))
    for word in shapes:
        for tag, number in seen[word].items():
            classes[narrowest.class_of(word, word in firsts) or word][tag] += number / least
            classes[class_name()][tag] += _LAST_RESORT
    # A treebank may have had its rare words replaced by these very names.
    return {name: dict(tags) for name, tags in classes.items() if name not in seen}


def _with_class_tags(seen: Lexicon, classes: Lexicon) -> Lexicon:
    narrowest, lexicon = WordClasses(classes), dict(seen)
    for word, tags in seen.items():
        total = sum(tags.values())
        if total <= _RARE and (like := classes.get(narrowest.class_of(word, False) or "")):
            scale, prior = total / (total + _RARE_PRIOR), _RARE_PRIOR / sum(like.values())
            lexicon[word] = {
                t: scale * (tags.get(t, 0) + prior * like.get(t, 0)) for t in tags | like
            }
    return lexicon


def _tag_shares(sizes: dict[Name, float]) -> dict[str, dict[Name, float]]:
    """For each label, return its annotated tags, with the share of its words that each has."""
    totals: dict[str, float] = defaultdict(float)
    for tag, size in sizes.items():
        totals[tag.label] += size
    copies: dict[str, dict[Name, float]] = defaultdict(dict)
    for tag, size in sizes.items():
        copies[tag.label][tag] = size / totals[tag.label]
    return copies


def _pieces(weights: Weights, tags: set[Name]) -> dict[Item, float]:
    """Find what may stand directly under the root when a sentence is in pieces, with its count.

    Each label is allowed with only one parent annotation, so that a tree keeps its one derivation.
    So is each word that occurs somewhere without a tag.
    """
    sizes: dict[tuple[str, tuple[str, ...]], dict[Name, float]] = defaultdict(dict)
    pieces: dict[Item, float] = defaultdict(float)
    for name, rules in weights.items():
        if name.parent:
            sizes[name.label, name.marks][name] = sum(rules.values())
        for right, number in rules.items():
            if len(right) == 1 and name.parent:
                continue
            for word in right:
                if isinstance(word, str):
                    pieces[word] += number
    for copies in sizes.values():
        alone = [name for name in copies if name.parent == ROOT and name in tags]
        usable = [name for name in copies if name in tags] or list(copies)
        pieces[max(alone or usable, key=copies.__getitem__)] = sum(copies.values())
    return pieces


def _add_glue_rules(weights: Weights, pieces: dict[Item, float], sentences: int) -> None:
    """Add the unlikely rules by which the root takes any sequence of pieces."""
    root, joined, total = Name(ROOT), Name(ROOT, is_helper=True), sum(pieces.values())
    for piece, number in pieces.items():
        weight = _IN_PIECES * sentences * number / total
        weights[root][joined, piece] += weight
        weights[joined][joined, piece] = weights[joined][piece,] = number
        is_word = isinstance(piece, str) or any(
            len(right) == 1 and isinstance(right[0], str) for right in weights[piece]
        )
        if is_word and (piece,) not in weights[root]:
            weights[root][piece,] = weight
