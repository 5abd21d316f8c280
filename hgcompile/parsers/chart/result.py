"""The chart parser's result. It makes one pass over the chart for each figure that is asked for."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from hgcompile.errors import LimitError
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.harmony.tree_builder import Derivation
from hgcompile.harmony.violations import Violation
from hgcompile.parsers.chart.counting import TreeCounter
from hgcompile.parsers.chart.diagnosis import Diagnosis
from hgcompile.parsers.chart.enumeration import Forest, Prices, cheapest_first
from hgcompile.parsers.chart.filling import Chart, fill
from hgcompile.parsers.chart.least_energy import LeastEnergy
from hgcompile.parsers.chart.sums import WideWeights, probability_weights, to_log, total
from hgcompile.parsers.chart.tables import Tables
from hgcompile.parsers.context import Context
from hgcompile.parsers.results import GRAMMATICAL, UNGRAMMATICAL, Parse, Status
from hgcompile.text.lattice import Lattice
from hgcompile.text.trees import Tree
from hgcompile.text.vocabulary import quoted


class ChartParser:
    """Holds what all charts of one grammar share. Each part is built when it is first needed."""

    def __init__(self, constraints: Constraints) -> None:
        self.tables = Tables(constraints)

    @cached_property
    def prices(self) -> Prices:
        return Prices(self.tables, self.tables.fillers.price)

    @cached_property
    def counter(self) -> TreeCounter:
        return TreeCounter(self.tables)

    @cached_property
    def probabilities(self) -> WideWeights:
        return probability_weights(self.tables)


class ChartParse(Parse):
    _LEFT_BEHIND = (*Parse._LEFT_BEHIND, "_chart", "_forest", "_diagnosis")

    def __init__(self, context: Context, lattice: Lattice) -> None:
        chart = fill(context.part(ChartParser).tables, lattice)
        status: Status = UNGRAMMATICAL if chart.root == NONE else GRAMMATICAL
        super().__init__(context, lattice, "chart", status)
        self._chart = chart

    @property
    def _shared(self) -> ChartParser:
        return self._context.part(ChartParser)

    @cached_property
    def _chart(self) -> Chart:
        """The chart, which is filled again here only if this result came from another process."""
        return fill(self._shared.tables, self._lattice)

    @cached_property
    def _forest(self) -> Forest:
        return Forest(self._shared.tables, self._chart, self._shared.prices)

    def _count(self) -> int | float:
        return self._shared.counter.count(self._chart) if self.status == GRAMMATICAL else 0

    def _log_probability(self) -> float:
        if self.status != GRAMMATICAL:
            return -math.inf
        return to_log(*total(self._shared.tables, self._chart, self._shared.probabilities))

    def _derivations(self) -> Iterator[Derivation]:
        constraints = self._context.constraints
        texts = {(*t[:2], constraints.words.get(t.word)): t.text for t in self._lattice.tokens}
        words: dict[int, tuple[Filler, str]] = {}
        for choices in cheapest_first(self._forest, self._chart.root):
            for item, edge in choices:
                if not edge and item not in words:
                    token = self._forest.word_at(item)
                    words[item] = constraints.fillers_of[token[2]][0], texts[token]
            yield Derivation(
                tuple(edge.filler if edge else words[item][0] for item, edge in choices),
                tuple(words[item][1] for item, edge in choices if not edge),
            )

    def _violations(self) -> list[Violation]:
        return self._diagnosis.violations(self._unknown_word)

    def _violation_counts(self) -> Counter[str]:
        return self._diagnosis.counts(self._context.strengths)

    def _analysis(self) -> Tree:
        return self._diagnosis.tree

    @cached_property
    def _diagnosis(self) -> Diagnosis:
        try:
            return Diagnosis(self._context.part(LeastEnergy), self._context, self._lattice)
        except LimitError as error:
            raise LimitError(f"{error}; {self._first_fault()}") from None

    def _first_fault(self) -> str:
        first_items = self._chart.points["first_item"]
        reached = max(0, int(first_items.searchsorted(first_items[-1])) - 1)
        for token in self._lattice.tokens:
            if token.begin == reached:
                return f"no sentence goes on with {quoted(token.text)} at word {reached + 1}"
        return "the sentence ends too soon"
