"""A tree of the normal form as flat lists, which pickle at any depth."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

from hgcompile.grammar.model import HELPERS, NONE, Kind
from hgcompile.grammar.trees import Node, Tree
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.structure import ROOT, Structure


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

    def tree(self, constraints: Constraints) -> Tree:
        """The tree in the user's labels, in which a helper gives way to its children."""
        texts = list(self.texts)
        finished: list[list[Tree]] = []
        for filler in reversed(self.fillers):
            category, left, right = constraints.columns[filler]
            kind, name, _ = constraints.symbols[category]
            children = finished.pop() if left != NONE else []
            if right != NONE:
                children += finished.pop()
            if kind is Kind.WORD:
                finished.append([texts.pop()])
            else:
                finished.append(children if kind in HELPERS else [Node(name, tuple(children))])
        if kind in HELPERS:
            return Node(constraints.show_category(category), tuple(children))
        return finished[0][0]
