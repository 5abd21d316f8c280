"""A tree of the normal form as flat lists, which pickle at any depth."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

from hgcompile.grammar.model import HELPERS, Kind
from hgcompile.grammar.transforms.tree_map import TreeMap
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.structure import ROOT, Structure
from hgcompile.text.trees import Node, Tree


class Derivation(NamedTuple):
    """A grammatical tree's fillers in preorder, and its words as the sentence writes them."""

    fillers: tuple[Filler, ...]
    texts: tuple[str, ...]

    @classmethod
    def of_structure(cls, structure: Structure, texts: Iterable[str]) -> Self:
        filler_at, fillers, pending = dict(structure), [], [ROOT]
        while pending:
            position = pending.pop()
            fillers.append(filler_at[position])
            pending += [child for child in (2 * position + 1, 2 * position) if child in filler_at]
        return cls(tuple(fillers), tuple(texts))

    def cost(self, constraints: Constraints) -> float | None:
        return math.fsum(constraints.cost[list(self.fillers)]) if constraints.weighted else None

    def tree(self, constraints: Constraints, tree_map: TreeMap) -> Tree:
        """The tree in the user's labels."""
        texts = list(self.texts)
        finished: list[list[Tree]] = []
        for filler in reversed(self.fillers):
            rule = constraints.rule(filler)
            kind, parts = (
                constraints.symbols[rule.category].kind,
                [finished.pop() for _ in rule.children],
            )
            finished.append([texts.pop()] if kind is Kind.WORD else tree_map.restored(rule, parts))
        if kind in HELPERS:
            return Node(constraints.show_category(rule.category), tuple(finished[0]))
        return finished[0][0]
