"""The one way from fillers back to a tree in the user's labels."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from hgcompile.errors import UnreadableStateError
from hgcompile.grammar.model import HELPERS, NONE, Kind, Symbol, spliced
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.structure import ROOT, Structure, show_position
from hgcompile.normal_forms.flexible import Transform
from hgcompile.text.trees import Tree

MISSING_LABEL = "<missing>"


class Derivation(NamedTuple):
    """A tree's fillers in preorder, and its words as the sentence writes them.

    Each filler has the children that it needs, unless their `child_counts` are given. Without
    `texts`, the words are the grammar's own.
    """

    fillers: tuple[Filler, ...]
    texts: tuple[str, ...] = ()
    child_counts: tuple[int, ...] = ()

    @classmethod
    def of_structure(cls, structure: Structure, texts: Iterable[str] = ()) -> Self:
        """An empty position above an occupied one gets the filler NONE."""
        filler_at = dict(structure)
        if len(filler_at) < len(structure):
            shared = show_position(min(p for p, filler in structure if filler_at[p] != filler))
            raise UnreadableStateError(
                f"this state is not one tree: several fillers share position {shared}"
            )
        filler_at.setdefault(ROOT, NONE)
        for position in [p for p in filler_at if p // 2 not in filler_at]:
            while position > ROOT and (position := position // 2) not in filler_at:
                filler_at[position] = NONE
        fillers, counts, pending = [], [], [ROOT]
        while pending:
            position, waiting = pending.pop(), len(pending)
            if (left := 2 * position) + 1 in filler_at:
                pending.append(left + 1)
            if left in filler_at:
                pending.append(left)
            fillers.append(filler_at[position])
            counts.append(len(pending) - waiting)
        return cls(tuple(fillers), tuple(texts), tuple(counts))

    def cost(self, constraints: Constraints) -> float | None:
        return math.fsum(constraints.cost[list(self.fillers)]) if constraints.weighted else None


class TreeBuilder:
    """A *run* is the list of trees that a node of the normal form stands for.

    A category's run is one tree. A helper's is its children, since users never see a helper.
    """

    def __init__(self, constraints: Constraints, transform: Transform) -> None:
        self._constraints, self._transform = constraints, transform
        # In most grammars, most fillers give just one node with their category's name.
        is_plain = transform.keeps_trees and not transform.source.labels
        symbols = (constraints.symbols[category] for category in constraints.category.tolist())
        self._plain_nodes = {
            filler: symbol
            for filler, symbol in enumerate(symbols if is_plain else ())
            if symbol.kind is Kind.CATEGORY
        }

    def tree(self, derivation: Derivation) -> Tree:
        constraints, texts = self._constraints, list(derivation.texts)
        runs: list[list[Tree]] = []
        counts, plain = derivation.child_counts, self._plain_nodes
        for place in reversed(range(len(derivation.fillers))):
            filler = derivation.fillers[place]
            count = counts[place] if counts else len(constraints.rule(filler).children)
            parts = runs[: -count - 1 : -1] if count else []
            del runs[len(runs) - count :]
            if filler in plain:
                runs.append(spliced(plain[filler], parts))
                continue
            category = constraints.columns[filler][0]
            kind, name, _ = constraints.symbols[category]
            if filler == NONE:
                runs.append(spliced(Symbol(Kind.CATEGORY, MISSING_LABEL), parts))
            elif kind in (Kind.WORD, Kind.UNKNOWN) and not parts:
                runs.append([texts.pop() if texts else name])
            elif kind in HELPERS and not (place and any(parts)):
                # At the root, or with no children, a helper would vanish without a trace.
                shown = Symbol(Kind.CATEGORY, constraints.show_category(category))
                runs.append(spliced(shown, parts))
            else:
                runs.append(self.run(filler, parts))
        return self._transform.surface.shown(runs[0][0])

    def run(
        self, filler: Filler, parts: list[list[Tree]], marks: Sequence[Tree] = ()
    ) -> list[Tree]:
        """The run of a rule's filler over its children's runs, followed by any marks of faults."""
        constraints = self._constraints
        number = filler - constraints.first_rule
        return self._transform.restored(constraints.rule(filler), parts, number, marks)
