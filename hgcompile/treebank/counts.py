"""Counts the rules that a treebank's trees use, with plain labels or with annotated names."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from hgcompile.surfaces.annotated.names import ROOT
from hgcompile.text.trees import Node, Tree, is_tag, subtrees

# Annotations for a phrase whose children are all tags, and for a tag whose label phrases have too.
_FLAT, _TAG = "flat", "tag"
# Phrases are annotated with their first tag if their left sibling predicts it by so many bits each.
_LEAST_GAIN = 0.1


class Name(NamedTuple):
    """A category: a label, annotated with its parent's label and with other `marks`.

    A helper has no parent, and its last mark is the label of the child that follows it.
    """

    label: str
    parent: str = ""
    marks: tuple[str, ...] = ()
    is_helper: bool = False


Item = Name | str
# For each category, the weight of each right side.
Weights = dict[Name, dict[tuple[Item, ...], float]]


def _no_weights() -> Weights:
    return defaultdict(lambda: defaultdict(float))


def nodes_of(trees: Iterable[Tree]) -> list[Node]:
    return [node for tree in trees for node in subtrees(tree) if isinstance(node, Node)]


def plain_counts(trees: Sequence[Node]) -> Weights:
    weights, name = _no_weights(), cache(Name)
    for label, children, _ in nodes_of(trees):
        right = tuple(c if isinstance(c, str) else name(c.label) for c in children)
        weights[name(label)][right] += 1
    return weights


def annotated_counts(trees: Sequence[Node]) -> Weights:
    """Count the rules of the trees after annotating and binarising them.

    Every annotation follows from the tree, so each tree has one derivation.
    """
    weights, name, nodes = _no_weights(), cache(Name), nodes_of(trees)
    marked_by_tag = _labels_marked_by_tag(nodes)
    phrase_labels = {node.label for node in nodes if not is_tag(node)} - {ROOT}

    def marks(label: str, children: Sequence[Tree], tags: int, end: int) -> tuple[str, ...]:
        """Annotate a node over its first `end` children, of which the first `tags` are tags."""
        if len(children) == 1 and isinstance(children[0], str):
            return (_TAG,) if label in phrase_labels else ()
        flat = (_FLAT,) if 0 < end <= tags else ()
        if tags and label in marked_by_tag and isinstance(children[0], Node):
            return children[0].label, *flat
        return flat

    pending = [(tree, "") for tree in reversed(trees)]
    # A rule needs its children's names, so nodes are counted in reverse preorder.
    order: list[tuple[Node, str]] = []
    while pending:
        node, _ = entry = pending.pop()
        order.append(entry)
        pending += [(c, node.label) for c in reversed(node.children) if isinstance(c, Node)]
    names: list[Name] = []
    for (label, children, _), parent in reversed(order):
        right: list[Item] = [c if isinstance(c, str) else names.pop() for c in children]
        tags = next((n for n, c in enumerate(children) if not is_tag(c)), len(children))
        if label == ROOT:
            tags = 0
        left = name(label, parent, marks(label, children, tags, len(children)))
        if parent:
            names.append(left)
        for end in range(len(children) - 1, _shortest_helper(label) - 1, -1):
            last = right.pop()
            after = last.label if isinstance(last, Name) else last
            helper = name(label, "", (*marks(label, children, tags, end), after), True)
            weights[left][helper, last] += 1
            left = helper
        weights[left][tuple(right)] += 1
    return weights


def _shortest_helper(label: str) -> int:
    """Return the fewest children that a helper covers.

    The root's helpers start from one child, as those for a sentence in pieces must.
    """
    return 1 if label == ROOT else 2


def _labels_marked_by_tag(nodes: Sequence[Node]) -> set[str]:
    """Find the labels whose first tag depends on the phrase's left sibling.

    An example is VP, where the verb's form depends on the auxiliary. The test is the Bayesian
    information criterion, so it assumes nothing about the language.
    """
    cases: dict[str, Counter[tuple[str, str, str]]] = defaultdict(Counter)
    for parent, children, _ in nodes:
        before = ""
        for label, below, _ in (child for child in children if isinstance(child, Node)):
            if below and isinstance(below[0], Node) and is_tag(below[0]):
                cases[label][parent, before, below[0].label] += 1
            before = label
    return {label for label, seen in cases.items() if _gain(seen) > _LEAST_GAIN * seen.total()}


def _gain(seen: Counter[tuple[str, str, str]]) -> float:
    """Return the bits saved by predicting tags from the sibling as well as the parent.

    The criterion's penalty for the added parameters is subtracted.
    """

    def margin(*columns: int) -> list[int]:
        totals: Counter[tuple[str, ...]] = Counter()
        for case, number in seen.items():
            totals[tuple(case[column] for column in columns)] += number
        return list(totals.values())

    def bits(*columns: int) -> float:
        return sum(number * math.log2(number) for number in margin(*columns))

    saved = bits(0, 1, 2) - bits(0, 1) - bits(0, 2) + bits(0)
    return saved - math.log2(seen.total()) / 2 * (len(seen) - len(margin(0, 2)))
