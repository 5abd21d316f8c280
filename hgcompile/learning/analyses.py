"""Sentences' least energies as a function of the strengths, from the analyses found so far.

An analysis is a count of violations. Its energy is linear in the strengths, once it is known which
constraint each category inherits from. Comparing a sentence's few known analyses is quick, so the
chart runs only to see whether new strengths favour one that is not yet known.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hgcompile.grammar.model import NONE, Grammar
from hgcompile.harmony.constraints import constraints_of
from hgcompile.normal_forms.flexible import Transform
from hgcompile.normal_forms.strengths import Inheritance
from hgcompile.parsers.chart.least_energy import LeastEnergy, Part
from hgcompile.parsers.parser import Parser
from hgcompile.support.arrays import Flags, Floats
from hgcompile.support.progress import track
from hgcompile.text.lattice import Lattice

# A fault is a missing or stray category's number, or a broken constraint's name.
_Fault = int | str


class Analyses:
    """The analyses that are known for each sentence.

    Strengths come as arrays in the order of `names`, which must hold every soft constraint.
    """

    def __init__(self, parser: Parser, names: list[str], sentences: Sequence[Lattice]) -> None:
        self._transform, self.names, self._sentences = parser.transform, names, sentences
        self._places = {name: place for place, name in enumerate(names)}
        self._faulty = [n for n, words in enumerate(sentences) if not parser.parse(words)]
        self._inheritance, self._faults = Inheritance(parser.transform), dict[_Fault, int]()
        sound = sorted(set(range(len(sentences))).difference(self._faulty))
        # An analysis is its sentence's number, and the columns of its faults with their counts.
        self._known = dict.fromkeys((number, frozenset[tuple[int, int]]()) for number in sound)
        self._table, self._sentence_of = np.zeros((0, 0)), np.zeros(0, int)

    def search(self, strengths: Floats, rows: Flags | None = None) -> bool:
        """Add each sentence's analysis of least energy, and say if any beats those known before."""
        before = self.counts(strengths) @ strengths if self._table.size else np.inf
        transform = Transform(self._with(strengths))
        search = LeastEnergy(constraints_of(transform))
        wanted = [number for number in self._faulty if rows is None or rows[number]]
        for number in track(wanted, "Finding the least energies"):
            faults = _faults(search, transform, self._sentences[number])
            columns = (self._faults.setdefault(fault, len(self._faults)) for fault in faults)
            self._known[number, frozenset(zip(columns, faults.values(), strict=True))] = None
        self._sentence_of = np.array([number for number, _ in self._known])
        self._table = np.zeros((len(self._known), len(self._faults)))
        for row, (_, own) in enumerate(self._known):
            for column, count in own:
                self._table[row, column] = count
        counts = self.counts(strengths)
        return bool(np.any(counts @ strengths < before - 1e-6 * strengths.min()))

    def counts(self, strengths: Floats) -> Floats:
        """Count how often each best analysis pays each strength, in shape (sentences, names)."""
        inherited = self._inheritance.of(dict(zip(self.names, strengths.tolist(), strict=True)))
        pays = np.zeros((len(self._faults), len(self.names)))
        for row, fault in enumerate(self._faults):
            pays[row, self._places[fault if isinstance(fault, str) else inherited[fault].owner]] = 1
        counts = self._table @ pays
        order = np.lexsort([counts @ strengths, self._sentence_of])
        return np.asarray(counts[order[np.unique(self._sentence_of[order], return_index=True)[1]]])

    def _with(self, strengths: Floats) -> Grammar:
        given = dict(zip(self.names, strengths.tolist(), strict=True))
        return replace(self._transform.source, strengths=given)


def _faults(search: LeastEnergy, transform: Transform, words: Lattice) -> Counter[_Fault]:
    constraints, (strays, root) = search.constraints, search.nearest(words)
    faults, parts = Counter[_Fault](part.category for part in strays), [*strays, root]
    for category, filler, children, token in parts:
        if filler == NONE and search.is_free(category):
            continue
        if filler == NONE and (filler := search.gap_rule(category)) != NONE:
            children = tuple(map(Part, constraints.rule(filler).children))
        if token or filler == NONE:
            faults.update([child.category for child in children] if token else [category])
        else:
            faults.update(transform.grammar.broken_by(filler - constraints.first_rule))
        parts += children
    return faults
