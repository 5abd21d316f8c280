"""Productions as the judges hold them, and the cheapest derivation of a tree with shared labels."""

from collections import defaultdict
from collections.abc import Mapping

from hgcompile.grammar.model import Grammar, Kind, Symbol
from hgcompile.text.decoding import composed
from hgcompile.text.trees import Node, Tree, children_of, fold

# A rule's left side and right side.
Production = tuple[Symbol, tuple[Symbol, ...]]
_Best = dict[Symbol, tuple[float, Tree]]


class CheapestLabelling:
    def __init__(self, grammar: Grammar, prices: Mapping[Production, float]) -> None:
        shown = {symbol: grammar.shown(number) for number, symbol in enumerate(grammar.symbols)}
        self._start = grammar.symbols[grammar.start]
        self._by_labels: dict[tuple[Symbol, ...], list[tuple[Production, float]]] = defaultdict(
            list
        )
        for (left, right), price in prices.items():
            self._by_labels[tuple(shown[s] for s in (left, *right))].append(((left, right), price))

    def cheapest(self, tree: Tree) -> tuple[float, Tree] | None:
        """Return the price of a tree's cheapest derivation, and that derivation; or None.

        The derivation is a tree with the categories' names in place of their labels.
        """
        return fold(tree, children_of, self._best).get(self._start)

    def _best(self, tree: Tree, below: list[_Best]) -> _Best:
        if isinstance(tree, str):
            return {_label_symbol(tree): (0.0, tree)}
        best: _Best = {}
        for (left, right), price in self._by_labels.get(
            tuple(map(_label_symbol, (tree, *tree.children))), ()
        ):
            if all(need in options for need, options in zip(right, below, strict=True)):
                parts = [options[need] for need, options in zip(right, below, strict=True)]
                total = price + sum(own for own, _ in parts)
                if left not in best or total < best[left][0]:
                    best[left] = total, Node(left.name, tuple(child for _, child in parts))
        return best


def production_of(grammar: Grammar, number: int) -> Production:
    category, children = grammar.all_rules[number]
    return grammar.symbols[category], tuple(grammar.symbols[child] for child in children)


def _label_symbol(tree: Tree) -> Symbol:
    if isinstance(tree, str):
        return Symbol(Kind.WORD, composed(tree))
    return Symbol(Kind.CATEGORY, composed(tree.label))
