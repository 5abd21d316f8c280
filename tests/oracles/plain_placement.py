"""A slow, plain twin of the placer: one tree at a time, by recursion, in the flexible form."""

from itertools import chain

from hgcompile.grammar.model import NONE, Kind, Symbol


def plain_structure(artifact, tree):
    """Gives a tree's structure, for a grammar without EBNF, shared labels or soft rules."""
    constraints = artifact.constraints
    numbers = {symbol: number for number, symbol in enumerate(constraints.symbols)}

    def number(kind, name="", parts=()):
        return numbers.get(Symbol(kind, name, parts), NONE)

    def split(item, has_siblings=False):
        if isinstance(item, str):
            word = number(Kind.WORD, item), []
            return (number(Kind.WRAPPER, item), [word]) if has_siblings else word
        children = [split(child, len(item) > 1) for child in item]
        while len(children) > 2:
            first, second = children[:2]
            children[:2] = [(number(Kind.PREFIX, parts=(first[0], second[0])), [first, second])]
        return number(Kind.CATEGORY, item.label()), children

    def place(branch, position):
        symbol, children = branch
        below = [place(child, 2 * position + side) for side, child in enumerate(children)]
        found = [*(constraints.columns[part[0][1]][0] for part in below), NONE, NONE]

        def mismatches(filler):
            pairs = zip(constraints.columns[filler][1:], found, strict=False)
            return sum((need != NONE) + (own != NONE) for need, own in pairs if need != own)

        rivals = [f for f, column in enumerate(constraints.columns) if column[0] == symbol]
        return [(position, min(rivals, key=mismatches, default=0)), *chain(*below)]

    return sorted(place(split(tree), 1))
