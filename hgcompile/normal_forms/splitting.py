"""Splits a batch of trees into nodes of at most two children, as the flexible form splits rules."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np

from hgcompile.grammar.model import NONE, Kind, Symbol
from hgcompile.support import limits
from hgcompile.support.arrays import Flags, Longs
from hgcompile.surfaces import Surface
from hgcompile.text.trees import Node, fold, opened

_REMEMBERED_SPELLINGS = 100_000


class Branches(NamedTuple):
    """Trees in a normal form, with a row for each node. Children come before their parent.

    `left` and `right` are the children's rows, or NONE, and each tree ends at one of the `roots`.
    A row belongs to a `site`, which numbers the user's nodes and words in the same order.
    Their labels or words (`names`), `is_word` and the nodes' `notes` are listed by site.
    """

    symbol: Longs
    left: Longs
    right: Longs
    site: Longs
    roots: Longs
    names: list[str]
    is_word: Flags
    notes: dict[int, Any]

    def rows_of(self, tree: int) -> slice:
        return slice(int(self.roots[tree - 1]) + 1 if tree else 0, int(self.roots[tree]) + 1)

    def nodes(self, rows: slice) -> Iterator[tuple[int, int, int, int]]:
        """Yields these rows, with the children's rows counted from the first of them."""
        left, right = (
            np.maximum(side[rows] - rows.start, NONE) for side in (self.left, self.right)
        )
        columns = self.symbol[rows], left, right, self.site[rows]
        return zip(*(column.tolist() for column in columns), strict=True)


class _Nodes(NamedTuple):
    """Nodes with any number of children, which come before them.

    `children` lists the first node's children, then the second's, and so on.
    """

    symbol: Longs
    counts: Longs
    children: Longs
    is_word: Flags
    site: Longs


class Splitter:
    """Gives each node the first symbol that shows its label, or NONE if there is none."""

    def __init__(self, surface: Surface, numbers: Mapping[Symbol, int]) -> None:
        self._surface, self._numbers = surface, numbers
        self._has_groups = any(symbol.kind is Kind.GROUP for symbol in numbers)
        self.category = lru_cache(_REMEMBERED_SPELLINGS)(self._category)
        self.word = lru_cache(_REMEMBERED_SPELLINGS)(self._word)

    def split(self, fitted: Sequence[object]) -> Branches:
        """Splits trees that fit the surface. Each is a Tree or an nltk.Tree."""
        # A surface may put a root of its own over a tree that is just within the limit.
        deepest = limits.TREE_DEPTH + self._surface.changes_trees
        names, counts, roots, notes = _walk(fitted, deepest)
        is_word, counts = counts == NONE, np.maximum(counts, 0)
        children, parents = _children(counts), np.full(len(counts), NONE)
        parents[children] = np.repeat(np.arange(len(counts)), counts)
        texts, symbols = np.fromiter([*names, None], object), np.empty_like(counts)
        labels, words = np.flatnonzero(~is_word), np.flatnonzero(is_word)
        symbols[labels] = list(map(self.category, texts[labels].tolist()))
        symbols[words] = list(map(self.word, texts[words].tolist(), texts[parents[words]].tolist()))
        nodes = _Nodes(symbols, counts, children, is_word, np.arange(len(counts)))
        symbol, left, right, site = self._binary(
            self._grouped(nodes) if self._has_groups else nodes
        )
        roots = site.searchsorted(roots, "right") - 1
        return Branches(symbol, left, right, site, roots, names, is_word, notes)

    def _category(self, label: str) -> int:
        return self._numbers.get(Symbol(Kind.CATEGORY, self._surface.label_for(label)), NONE)

    def _word(self, leaf: str, parent: str | None) -> int:
        return self._numbers.get(Symbol(Kind.WORD, self._surface.word_for(leaf, parent)), NONE)

    def _grouped(self, nodes: _Nodes) -> _Nodes:
        """Adds the helpers that the surface puts over a node's first children."""
        remaining, numbers = iter(nodes.children.tolist()), list[int]()
        symbols, counts, children, sites = (list[int]() for _ in range(4))
        for site, (own, size) in enumerate(zip(*(a.tolist() for a in nodes[:2]), strict=True)):
            below = [numbers[child] for child in islice(remaining, size)]
            helpers = self._surface.helpers_over(own, [symbols[child] for child in below])
            grouped, used = list[int](), 0
            for symbol, end in (*helpers, (own, size)):
                children += grouped + below[used:end]
                counts.append(len(grouped) + end - used)
                grouped, used = [len(symbols)], end
                symbols.append(symbol)
                sites.append(site)
            numbers.append(len(symbols) - 1)
        columns = (np.array(column, np.int64) for column in (symbols, counts, children))
        return _Nodes._make([*columns, nodes.is_word[sites], np.array(sites)])

    def _binary(self, nodes: _Nodes) -> tuple[Longs, Longs, Longs, Longs]:
        """Wraps each word that has siblings, and puts a prefix over each child but the outer two.

        A node's wrappers and prefixes take the rows just before its own.
        """
        numbers, ends = np.arange(len(nodes.counts)), nodes.counts.cumsum()
        parent = np.repeat(numbers, nodes.counts)
        size = nodes.counts[parent]
        rank = np.arange(len(parent)) - ends[parent] + size
        is_wrapped = nodes.is_word[nodes.children] & (size > 1)
        is_inner = (rank > 0) & (rank < size - 1)
        added = np.concatenate([[0], (is_wrapped.astype(int) + is_inner).cumsum()])
        own, wrappers = numbers + added[ends], (parent + added[:-1])[is_wrapped]
        symbol, left, right = np.full((3, own[-1] + 1), NONE)
        symbol[own], child = nodes.symbol, own[nodes.children]
        left[wrappers] = child[is_wrapped]
        symbol[wrappers] = [self._wrappers.get(w, NONE) for w in symbol[left[wrappers]].tolist()]
        child[is_wrapped] = wrappers
        # The row that covers each child with all its elder siblings.
        joined = np.where(rank == 0, child, parent + added[1:] - is_inner)
        later, only = np.flatnonzero(rank), np.flatnonzero(size == 1)
        left[joined[later]], right[joined[later]] = joined[later - 1], child[later]
        left[own[parent[only]]] = child[only]
        inner, prefixes = np.flatnonzero(is_inner), [NONE]
        columns = rank[inner], symbol[child[inner - 1]], symbol[child[inner]]
        for at, elder, last in zip(*(column.tolist() for column in columns), strict=True):
            prefixes.append(self._prefixes.get((elder if at == 1 else prefixes[-1], last), NONE))
        symbol[joined[inner]] = prefixes[1:]
        return symbol, left, right, np.repeat(nodes.site, np.diff(own, prepend=-1))

    @cached_property
    def _prefixes(self) -> dict[tuple[int, ...], int]:
        return {s.parts: number for s, number in self._numbers.items() if s.kind is Kind.PREFIX}

    @cached_property
    def _wrappers(self) -> dict[int, int]:
        """Each word's wrapper."""
        names, numbers = self._surface.grammar.symbols, self._numbers
        words = (number for symbol, number in numbers.items() if symbol.kind is Kind.WORD)
        return {w: numbers.get(Symbol(Kind.WRAPPER, names[w].name), NONE) for w in words}


def _walk(trees: Sequence[object], deepest: int) -> tuple[list[str], Longs, Longs, dict[int, Any]]:
    """Lists the labels and words of all nodes, children first, and their numbers of children.

    A word's number is NONE. The result also has the roots' places, and the nodes' notes by place.
    """
    names, counts, roots, notes = list[str](), list[int](), list[int](), dict[int, Any]()
    nltk_type: object = None
    as_list = list[Any].copy
    # Going from parents to children and from right to left gives that order backwards.
    for tree in reversed(trees):
        roots.append(len(names))
        pending: list[Any] = [tree]
        # This loop is most of the time that scoring takes, so the commonest items come first.
        for step in count(1):
            item: Any = pending.pop()
            if type(item) is nltk_type and type(name := item.label()) is str:
                pending += (below := as_list(item))
                counts.append(len(below))
                names.append(name)
            elif type(item) is str:
                counts.append(NONE)
                names.append(item)
            else:
                name, children, note = item if type(item) is Node else (*opened(item), None)
                if note is not None:
                    notes[len(names)] = note
                if children is item:
                    nltk_type = type(item)
                pending.extend(children or ())
                counts.append(NONE if children is None else len(children))
                names.append(name)
            if not pending:
                break
            if step == deepest:
                fold(tree, lambda part: opened(part)[1] or (), lambda *_: None, deepest)
    last = len(names) - 1
    places = {last - place: note for place, note in notes.items()}
    return names[::-1], np.fromiter(counts, np.int64)[::-1], last - np.array(roots[::-1]), places


def _children(counts: Longs) -> Longs:
    """Lists each node's children in turn, given how many each has, where children come first.

    Each node would replace its children on a stack. So a node at height h has as its k-th child the
    last node before it at height h + k.
    """
    total = len(counts)
    keys = (1 - counts).cumsum() * total + np.arange(total)
    ranks = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    ordered = np.sort(keys)
    places = ordered.searchsorted(np.repeat(keys, counts) + ranks * total) - 1
    return np.asarray(ordered[places] % total)
