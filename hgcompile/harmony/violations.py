"""A tree's energy, shared out among the user's nodes and put into words."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hgcompile.errors import listing
from hgcompile.grammar.model import NONE, show_rule, show_symbol
from hgcompile.grammar.transforms.flexible import Transform
from hgcompile.harmony.constraints import UNKNOWN
from hgcompile.harmony.mismatch import among
from hgcompile.harmony.placement import Placer
from hgcompile.harmony.structure import ROOT, key_of
from hgcompile.text.trees import Node, Site, Tree


class Violation(NamedTuple):
    """What is wrong, and its share of the energy.

    In a tree, `path` leads to the node, so that `tree[path]` is that node. In a sentence, `span`
    gives the words from `span[0]` up to `span[1]`, counted from 0.
    """

    message: str
    energy: int
    path: tuple[int, ...] | None = None
    span: tuple[int, int] | None = None

    def __str__(self) -> str:
        return self.message


def find_violations(placer: Placer, tree: Tree) -> list[Violation]:
    """One violation for each node at which the weights find mismatches, from the root down."""
    placed = {key_of(at.position): at for at in placer.place(tree)}
    mismatch = among(placer.constraints, [(at.position, at.filler) for at in placed.values()])
    squares = mismatch.balance(np.ones(len(placed))) ** 2
    blame: Counter[Site | None] = Counter()
    for slot in np.flatnonzero(squares).tolist():
        position, _ = mismatch.slot(slot)
        here = placed.get(key_of(position))
        if here and here.filler == UNKNOWN and isinstance(here.site.tree, Node):
            site: Site | None = here.site
        else:
            site = None if position == ROOT else placed[key_of(position // 2)].site
        blame[site] += round(squares[slot])
    violations = []
    if None in blame:
        start = placer.transform.source.symbols[placer.transform.source.start].name
        message = f"the root is {_show(tree)}, but the start category is {start}"
        violations.append(Violation(message, blame[None], ()))
    nodes = [
        Violation(_explain(placer.transform, site.tree), amount, site.path())
        for site, amount in blame.items()
        if site
    ]
    return violations + sorted(nodes, key=lambda violation: violation.path or ())


def _show(tree: Tree) -> str:
    return repr(tree) if isinstance(tree, str) else tree.label


def _explain(transform: Transform, node: Tree) -> str:
    grammar, category = transform.source, transform.symbol_of(node)
    if isinstance(node, str):
        return f"the weights have no place for {node!r} here"
    if category == NONE:
        return f"the grammar has no category {node.label}"
    if not grammar.rules_of[category]:
        return f"the grammar has no rule for {node.label}"
    shown = [_show(child) for child in node.children]
    local = f"{node.label} -> {' '.join(shown) or 'ε'}"
    children = tuple(transform.symbol_of(child, node) for child in node.children)
    lacking = [name for name, child in zip(shown, children, strict=True) if child == NONE]
    if lacking:
        return f"no rule {local}: the grammar lacks {listing(dict.fromkeys(lacking))}"
    if transform.groups.used_by(category):
        return f"no rule {local}"
    nearest = min(grammar.rules_of[category], key=lambda r: _distance(children, r.children))
    if nearest.children == children:
        return f"the weights have no place for {local} here"
    head, tail = _common_ends(children, nearest.children)
    found = " ".join(shown[head : len(shown) - tail])
    needs = nearest.children[head : len(nearest.children) - tail]
    wanted = " ".join(show_symbol(grammar.symbols, need) for need in needs)
    faults = [f"{fault} {what}" for fault, what in (("missing", wanted), ("stray", found)) if what]
    rule = show_rule(grammar.symbols, *nearest)
    return f"no rule {local}: {', '.join(faults)} (the nearest is {rule})"


def _common_ends(first: Sequence[int], second: Sequence[int]) -> tuple[int, int]:
    """How many symbols two sequences share at their beginning, and then at their end."""
    head = tail = 0
    shorter = min(len(first), len(second))
    while head < shorter and first[head] == second[head]:
        head += 1
    while head + tail < shorter and first[-1 - tail] == second[-1 - tail]:
        tail += 1
    return head, tail


def _distance(first: Sequence[int], second: Sequence[int]) -> int:
    return len(first) + len(second) - 2 * sum(_common_ends(first, second))
