"""Trees with one change, most of which are no longer grammatical."""

import random
from collections.abc import Sequence
from typing import TypeVar

from hgcompile.text.trees import Node, Site, Tree, children_of

Item = TypeVar("Item")


def pick(chance: random.Random, items: Sequence[Item]) -> Item:
    """Only `random()` is promised to give the same numbers in every Python release."""
    return items[int(chance.random() * len(items))]


def mutate(
    tree: Tree, categories: Sequence[str], words: Sequence[str], chance: random.Random
) -> Tree:
    """Relabel a node, or drop, swap, add or replace a child. The result may be grammatical."""
    sites = [Site(tree)]
    for site in sites:
        sites += [child for child in site.children() if isinstance(child.tree, Node)]
    site = pick(chance, sites)
    label = site.tree if isinstance(site.tree, str) else site.tree.label
    children = list(children_of(site.tree))
    # The fewest children that each change takes.
    needs = {"relabel": 0, "add": 0, "drop": 1, "replace": 1, "swap": 2}
    changes = [change for change, fewest in needs.items() if len(children) >= fewest]
    change, at = pick(chance, changes), pick(chance, range(len(children) or 1))
    newcomer = pick(chance, [pick(chance, words or ["word"]), pick(chance, sites).tree])
    if change == "relabel":
        label = pick(chance, categories)
    elif change == "add":
        children.insert(at + pick(chance, (0, 1)), newcomer)
    elif change == "drop":
        del children[at]
    elif change == "replace":
        children[at] = newcomer
    else:
        children[at - 1], children[at] = children[at], children[at - 1]
    changed = Node(label, tuple(children))
    while site.parent and isinstance(parent := site.parent.tree, Node):
        before, after = parent.children[: site.index], parent.children[site.index + 1 :]
        changed, site = Node(parent.label, (*before, changed, *after)), site.parent
    return changed
