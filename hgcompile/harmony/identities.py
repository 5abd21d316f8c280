"""Chooses among the categories that share a label, and among soft rules, by Viterbi's algorithm."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hgcompile.grammar.model import NONE, Kind, Narrowed
from hgcompile.harmony.constraints import UNKNOWN, Constraints, Filler
from hgcompile.harmony.fillers import Fillers
from hgcompile.normal_forms.flexible import Transform, Use
from hgcompile.normal_forms.splitting import Branches
from hgcompile.support.arrays import Flags, Integers, Longs

# Scores are complex numbers, which NumPy orders by the energy and then by the imaginary cost.
Scores = NDArray[np.complex128]
# Subtrees recur, within a tree and among its mutants.
_KEPT_TABLES = 4_096
# At the same energy, a broken soft constraint tells the user more than a mismatch does.
_PRICE_OF_A_MISMATCH = 1_000j


@dataclass(eq=False, slots=True)
class _NodeTable:
    """A node's possible categories, in order; for each, its best filler and its children's rows."""

    look: int
    categories: Integers
    fillers: Longs
    scores: Scores
    below: list[Longs]


# The rules that a label allows, and those that it prefers.
_Narrowing = tuple[frozenset[int], frozenset[int]]
# A node of one tree: its look, its children's rows, and what its label allows.
_Node = tuple[int, int, int, _Narrowing | None]
# For each category that a subtree can be with no violation, its least price and its root's filler.
_Exact = dict[int, tuple[float, Filler]]
_NO_CHILD: _Exact = {NONE: (0.0, NONE)}


class Identities:
    """Chooses the best fillers where a label and its children allow several."""

    def __init__(self, constraints: Constraints, flexible: Transform) -> None:
        price = _PRICE_OF_A_MISMATCH if constraints.penalty.any() else 0
        self._constraints, self._strength = constraints, np.append(constraints.strength + price, 0)
        self._own = constraints.penalty + 1j * Fillers(constraints).price
        numbers = range(-constraints.first_rule, constraints.filler_count - constraints.first_rule)
        self._rules = np.array(list(map(flexible.source_rule, numbers)))
        # A tag has thousands of fillers. Only those for the node's own word can beat the best.
        self._every: dict[int, list[Filler]] = defaultdict(list)
        self._fillers: dict[int, list[Filler]] = defaultdict(list)
        self._for_word: dict[tuple[int, int], list[Filler]] = defaultdict(list)
        unmet, first_alike = self._own + self._strength[constraints.rows[1]], flexible.looks.first
        with_best: set[int] = set()
        for filler in np.lexsort([unmet.imag, unmet.real]).tolist():
            category, left, _ = constraints.columns[filler]
            look = NONE if filler == UNKNOWN else first_alike[category]
            is_lexical = left != NONE and constraints.symbols[left].kind is Kind.WORD
            is_left_out = is_lexical and category in with_best
            (self._for_word[look, left] if is_left_out else self._fillers[look]).append(filler)
            self._every[look].append(filler)
            with_best.update([category] * is_lexical)
        self._table = lru_cache(_KEPT_TABLES)(self._new_table)
        # The fillers without a penalty, by their look and their two needs.
        self._by_needs: dict[tuple[int, int], dict[int, list[tuple[int, float, Filler]]]] = {}
        prices = self._own.imag.tolist()
        for filler in np.flatnonzero(constraints.penalty == 0).tolist():
            if filler != UNKNOWN:
                category, left, right = constraints.columns[filler]
                by_right = self._by_needs.setdefault((first_alike[category], left), {})
                by_right.setdefault(right, []).append((category, prices[filler], filler))

    def choices(self, branches: Branches) -> Longs:
        """Gives each row's filler. Most trees are grammatical, so exact matches are tried first."""
        fillers = np.empty_like(branches.symbol)
        notes = {site: note for site, note in branches.notes.items() if isinstance(note, Narrowed)}
        for rows in map(branches.rows_of, range(len(branches.roots))):
            nodes = [
                (look, left, right, self._narrowing(look, notes[site]) if site in notes else None)
                for look, left, right, site in branches.nodes(rows)
            ]
            fillers[rows] = self._exactly(nodes) or self._with_violations(nodes)
        return fillers

    def soft_uses(self, branches: Branches, fillers: Longs) -> dict[int, Use]:
        rows = np.flatnonzero(self._constraints.penalty[fillers]).tolist()
        return {row: Use(int(self._rules[fillers[row]]), int(branches.site[row])) for row in rows}

    def chosen(self, branches: Branches, fillers: Longs) -> tuple[Branches, Flags]:
        """Gives the rows their fillers' categories, and tells whose needs are met."""
        category, left, right = (rows[fillers] for rows in self._constraints.rows)
        symbols = np.append(np.where(fillers == UNKNOWN, branches.symbol, category), NONE)
        fits = (symbols[branches.left] == left) & (symbols[branches.right] == right)
        return branches._replace(symbol=symbols[:-1]), fits & (fillers != UNKNOWN)

    def _exactly(self, nodes: list[_Node]) -> list[Filler] | None:
        """Gives the fillers of the cheapest grammatical tree, if there is one."""
        tables: list[_Exact] = []
        for look, left, right, narrowing in nodes:
            table: _Exact = {}
            seconds = _NO_CHILD if right == NONE else tables[right]
            for first, (below, _) in (_NO_CHILD if left == NONE else tables[left]).items():
                by_right = self._by_needs.get((look, first), {})
                for second in by_right.keys() & seconds.keys():
                    for category, price, filler in by_right[second]:
                        if narrowing:
                            if (rule := int(self._rules[filler])) not in narrowing[0]:
                                continue
                            price += rule not in narrowing[1]
                        way = price + (below + seconds[second][0]), filler
                        if category not in table or way < table[category]:
                            table[category] = way
            if not table:
                return None
            tables.append(table)
        # Each entry is the category that its row must be, until it becomes that row's filler.
        chosen = [self._constraints.start] * (len(nodes) + 1)
        if chosen[0] not in tables[-1]:
            return None
        columns = self._constraints.columns
        for row in reversed(range(len(nodes))):
            _, left, right, _ = nodes[row]
            chosen[row] = filler = tables[row][chosen[row]][1]
            _, chosen[left], chosen[right] = columns[filler]
        return chosen[:-1]

    def _with_violations(self, nodes: list[_Node]) -> list[Filler]:
        tables: list[_NodeTable] = []
        for look, left, right, narrowing in nodes:
            below = (tables[child] for child in (left, right) if child != NONE)
            tables.append(self._table(look, narrowing, *below))
        _, (top,) = self._edge(np.array([self._constraints.start]), tables[-1])
        entries = [int(top)] * len(nodes)
        for row in reversed(range(len(nodes))):
            for child, best in zip(nodes[row][1:3], tables[row].below, strict=False):
                entries[child] = int(best[entries[row]])
        return [int(table.fillers[entry]) for table, entry in zip(tables, entries, strict=True)]

    def _new_table(
        self, look: int, narrowing: _Narrowing | None, *children: _NodeTable
    ) -> _NodeTable:
        if narrowing:
            fillers, own = self._allowed(look, *narrowing)
        else:
            own_word = self._for_word.get((look, children[0].look), []) if children else []
            fillers = np.array(self._fillers.get(look, [UNKNOWN]) + own_word)
            own = self._own[fillers]
        categories, *needs = (rows[fillers] for rows in self._constraints.rows)
        edges = list(map(self._edge, needs, children))
        unmet = sum(self._strength[side] for side in needs[len(children) :])
        scores: Scores = own + unmet + sum(score for score, _ in edges)
        order = np.lexsort((fillers, scores.imag, scores.real, categories))
        best = order[np.unique(categories[order], return_index=True)[1]]
        below = [rows[best] for _, rows in edges]
        return _NodeTable(look, categories[best], fillers[best], scores[best], below)

    def _narrowing(self, look: int, note: Narrowed) -> _Narrowing | None:
        """The rules that a node's label allows and prefers. A label says nothing about a helper."""
        is_helper = self._rules[self._every.get(look, [UNKNOWN])[0]] == NONE
        return None if is_helper else (note.allowed, note.preferred)

    def _allowed(
        self, look: int, allowed: frozenset[int], preferred: frozenset[int]
    ) -> tuple[Longs, Scores]:
        """The fillers of these rules, with their own scores."""
        fillers = np.array(self._every[look])
        if not len(kept := fillers[np.isin(self._rules[fillers], list(allowed))]):
            return np.array([UNKNOWN]), self._own[[UNKNOWN]]
        is_second_best = ~np.isin(self._rules[kept], list(preferred))
        return kept, self._own[kept] + 1j * is_second_best

    def _edge(self, needs: Integers, child: _NodeTable) -> tuple[Scores, Longs]:
        """For each need, the child's best score with the edge's own, and the row that gives it."""
        as_stray = child.scores + self._strength[child.categories]
        unmet = as_stray.min() + self._strength[needs]
        rows = np.minimum(child.categories.searchsorted(needs), len(child.categories) - 1)
        is_met = (child.categories[rows] == needs) & (child.scores[rows] <= unmet)
        return np.where(is_met, child.scores[rows], unmet), np.where(
            is_met, rows, as_stray.argmin()
        )
