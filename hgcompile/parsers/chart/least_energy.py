"""The structure of least energy over words that have no parse.

Its violations are missing constituents, stray ones and penalised fillers. A stray may hang beside
any word at the same energy, so here it hangs after the word before it, and a missing constituent
covers no words. With w the strengths:

    have(t,i,j) = stray(k,j) for a token t from i to k
    have(A,i,j) = the least, over A's rules, of the penalty plus have(B,i,k) + have(C,k,j),
                  have(B,i,j) + gap(C), gap(B) + have(C,i,j), or have(B,i,j) for a unit rule
    gap(X)      = the least of w[X] and, over X's rules, the penalty plus the children's gaps
    stray(i,j)  = 0 if i = j, else the least of w[X] + have(X,i,k) + stray(k,j)
    energy      = the least of stray(0,k) + have(start,k,n) and stray(0,n) + gap(start)

Two bounds keep the chart sparse. A category is dropped where its gap and strays would do better.
And nothing may pass a budget of energy, which is raised until it suffices.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.grammar.graph import BestTrees, RuleGraph
from hgcompile.grammar.model import NONE, Rule
from hgcompile.harmony.constraints import UNKNOWN, Constraints, Filler
from hgcompile.harmony.fillers import Fillers
from hgcompile.parsers.chart.rows import (
    IMPOSSIBLE,
    STRETCH,
    TOKEN,
    ChartRow,
    Finished,
    Moves,
    Scores,
    fill_row,
)
from hgcompile.support import limits
from hgcompile.support.arrays import Floats, starts_of, with_room
from hgcompile.text.lattice import Lattice, Token
from hgcompile.text.trees import fold

# A score is one integer that orders structures by energy, then by blame, and then by price. Blame
# counts the stray words, and the fewest words that would supply what is missing. A violation of the
# greatest strength scores ENERGY.
ENERGY, BLAME = 1 << 50, 1 << 26
MAX_BLAME = _HIGHEST_PRICE = 1_000
_PRICE_STEPS = 64
# Once this share of the spans has entries, a tight budget saves less work than another try costs.
_CROWDED = 0.2
# Ties in energy take half of the work, and only decide which faults are reported. So a long
# sentence with many faults keeps ties only on narrow spans.
_LONG, _MANY_FAULTS, _NARROW = 50, 8 * ENERGY, 12


class Part(NamedTuple):
    """A constituent of the structure that was found.

    One without words is a gap, and has no `filler`: see `LeastEnergy.gap_rule`. A word has its
    `token`, and the strays that follow it as its `children`.
    """

    category: int
    filler: Filler = NONE
    children: tuple["Part", ...] = ()
    token: Token | None = None


class Nearest(NamedTuple):
    """A structure of least energy: the strays before its first word, and its root."""

    strays: tuple[Part, ...]
    root: Part


class LeastEnergy:
    def __init__(self, constraints: Constraints) -> None:
        self.constraints, self._fillers = constraints, Fillers(constraints, penalised=True)
        count = len(constraints.symbols)
        self._scale = ENERGY / constraints.greatest_strength
        # Scale blame and price down with the least strength, so that they never outweigh it.
        self._fine = constraints.least_strength * self._scale / ENERGY
        prices = np.round(np.minimum(self._fillers.price, _HIGHEST_PRICE) * _PRICE_STEPS)
        own = self.scores(constraints.penalty) + self._fine_scores(prices)
        self._gaps = self._gap_trees(own)
        gaps = np.array([*self._gaps.weight, 0], np.int64)
        links = self._fillers.links(np.ones(count, bool))
        scores, is_unit = own[links["filler"]] + gaps[links["sibling"]], links["need"] == NONE
        # Prefer a clash between words to one with a constituent that is missing anyway.
        is_beside_a_gap = (links["sibling"] != NONE) & (constraints.penalty[links["filler"]] > 0)
        scores += self._fine_scores(BLAME * is_beside_a_gap)
        groups = 2 * links["child"] + is_unit
        order = np.lexsort([np.where(is_unit, scores - gaps[links["parent"]], 0), groups])
        # With no probabilities to decide, prefer a missing constituent to a stray word.
        reluctance = 0 if constraints.weighted else _HIGHEST_PRICE * _PRICE_STEPS
        strays = self.scores(constraints.strength) + self._fine_scores(reluctance)
        kept = np.unique(np.append(links["need"][~is_unit], constraints.start))
        places = np.full(count, NONE, np.int32)
        places[kept] = np.arange(len(kept))
        link_starts, blame = starts_of(groups[order], 2 * count), int(self._fine_scores(BLAME))
        self.moves = Moves(
            links[order], link_starts, scores[order], gaps, strays, places, blame,
            limits.SENTENCE_WORDS,
        )  # fmt: skip

    def scores(self, energies: Floats | float) -> Scores:
        return np.asarray(np.round(np.multiply(energies, self._scale)), np.int64)

    @cached_property
    def shortest(self) -> BestTrees:
        """For each category, the number of words in its shortest phrase, and that phrase's rule."""
        return self._fillers.graph.best_trees(0, 1)

    def gap_rule(self, category: int) -> Filler:
        """For each category, the length of its shortest phrase, and that phrase's rule."""
        rule = self._gaps.rule[category] - len(self.constraints.symbols)
        return int(self._fillers.rules[rule]) if rule >= 0 else NONE

    def gap_nodes(self, category: int) -> int:
        return self._gaps.nodes[category]

    def is_free(self, category: int) -> bool:
        """Tell whether a category can be empty in a grammatical tree."""
        return self._nullable[category]

    def nearest(self, lattice: Lattice) -> Nearest:
        constraints, search = self.constraints, _Search(self, lattice)
        # Guess a first budget: one stray for each point at which no known word starts.
        known = {token.begin for token in lattice.tokens if token.word in constraints.words}
        strays = max(1, lattice.length - len(known))
        budget = int(self.scores(strays * constraints.strength[constraints.category[UNKNOWN]]))
        margin = int(self.scores(constraints.least_strength / 2))
        while (score := search.within(budget + margin)) >= budget + margin:
            if budget >= IMPOSSIBLE // 2:
                raise HgcompileError("no path of words leads through this lattice")
            budget = min(
                score if search.crowding > _CROWDED else 2 * budget, score, IMPOSSIBLE // 2
            )
        return search.nearest()

    @cached_property
    def _nullable(self) -> list[bool]:
        hard = Fillers(self.constraints)
        return [rule != NONE for rule in hard.empty_trees(hard.price).rule]

    def _fine_scores(self, scores: Floats | float) -> Scores:
        return np.asarray(np.round(np.multiply(scores, self._fine)), np.int64)

    def _gap_trees(self, own: Scores) -> BestTrees:
        """Find the cheapest way for each category to cover no words.

        Being missing is one such way, and rule number c stands for category c being missing.
        """
        blame = self._fine_scores(BLAME * np.minimum(self.shortest.weight, MAX_BLAME))
        missing = (self.scores(self.constraints.strength) + blame).tolist()
        rules = [Rule(category, ()) for category in range(len(missing))]
        rules += map(self.constraints.rule, self._fillers.rules.tolist())
        weights = missing + own[self._fillers.rules].tolist()
        return RuleGraph(rules, [False] * len(missing)).best_trees(weights, None)


class _Span(NamedTuple):
    category: int
    begin: int
    end: int


class _Search:
    """The least-energy chart of one lattice.

    It keeps only what later rows need, so reading the best structure fills rows again.
    """

    def __init__(self, grammar: LeastEnergy, lattice: Lattice) -> None:
        constraints, moves = grammar.constraints, grammar.moves
        self._constraints, self._moves, self._length = constraints, moves, lattice.length
        self._tokens, unknown = sorted(lattice.tokens), constraints.category[UNKNOWN]
        records = [(t.end, constraints.words.get(t.word, unknown)) for t in self._tokens]
        self._records = np.array(records, TOKEN)
        begins = np.array([token.begin for token in self._tokens], np.int32)
        self._token_starts = starts_of(begins, lattice.length)
        points, width, kept = lattice.length + 1, len(moves.places), int(moves.places.max()) + 1
        self._fixed_bytes = points * (12 * (width + points) + STRETCH.itemsize * kept)
        self._steps, self._ceiling, self.crowding = 0, 0, 0.0
        _check_limits(self._fixed_bytes, 0)
        self._row, self._finished = ChartRow.sized(width, points), Finished.sized(kept, points)
        self._row_begin = self._row_end = self._root_begin = NONE
        self._fillers: dict[_Span, tuple[Filler, Token | None]] = {}

    def within(self, ceiling: int) -> int:
        """Fill the chart with scores below a ceiling, and return the best score that was found.

        If that is below the ceiling, it is the least. Otherwise it is only an upper bound.
        """
        if self._length > _LONG and ceiling > _MANY_FAULTS:
            self._moves = self._moves._replace(widest_tie=_NARROW)
        length, moves, start = self._length, self._moves, self._constraints.start
        self._ceiling, used, cells, steps = ceiling, 0, 0, 0
        for begin in reversed(range(length)):
            room = self._finished.stretches.shape[1] * (length - begin)
            self._finished = self._finished._replace(
                pool=with_room(self._finished.pool, used, room)
            )
            used, filled, work = self._fill(begin, length, used)
            cells, steps = cells + filled, steps + work
            # Later rows are seldom smaller, so a search that is bound to fail stops early.
            scale = length / (length - begin)
            _check_limits(self._fixed_bytes + scale * 8 * used, self._steps + scale * steps)
        self._steps, self.crowding = self._steps + steps, 2 * cells / (length * (length + 1) or 1)
        wholes = [
            *(self._kept_score(start, begin, length) for begin in range(length)),
            moves.gaps[start],
        ]
        scores = np.minimum(self._finished.strays[0] + wholes, IMPOSSIBLE)
        self._root_begin = int(scores.argmin())
        return int(scores.min())

    def nearest(self) -> Nearest:
        root = _Span(self._constraints.start, self._root_begin, self._length)
        spans = [*self._strays(0, root.begin), root]
        *strays, part = (fold(span, self._children, self._part) for span in spans)
        return Nearest(tuple(strays), part)

    def _fill(self, begin: int, end: int, used: int = NONE) -> tuple[int, int, int]:
        tokens = self._records[self._token_starts[begin] : self._token_starts[begin + 1]]
        self._row_begin, self._row_end = begin, end
        return fill_row(
            self._moves, tokens, self._ceiling, self._finished, self._row, begin, end, used
        )

    def _kept_score(self, category: int, begin: int, end: int) -> int:
        stretch = self._finished.stretches[begin, self._moves.places[category]]
        is_there = stretch["first"] <= end < stretch["stop"]
        return int(self._finished.pool[stretch["offset"] + end]) if is_there else IMPOSSIBLE

    def _part(self, span: _Span, children: list[Part]) -> Part:
        filler, token = self._fillers.get(span, (NONE, None))
        return Part(span.category, filler, tuple(children), token)

    def _children(self, span: _Span) -> list[_Span]:
        """Return the children in the first way of getting a span's score, and note its filler.

        Left children lie in the same row as their parent, so they need no refill.
        """
        category, begin, end = span
        if begin == end:
            return []
        if begin != self._row_begin or end > self._row_end:
            self._fill(begin, end)
        lane = self._row.lanes[category]
        score, via = int(self._row.have[lane, end]), self._row.via[lane, end]
        if via != NONE:
            link = self._moves.links[via]
            self._fillers[span], sibling = (int(link["filler"]), None), int(link["sibling"])
            children = [_Span(int(link["child"]), begin, end), _Span(sibling, end, end)]
            return children[: 1 + (sibling != NONE)][:: -1 if link["sibling_first"] else 1]
        for number in range(self._token_starts[begin], self._token_starts[begin + 1]):
            token, strays = self._tokens[number], self._finished.strays
            if self._records[number]["category"] == category and strays[token.end, end] == score:
                self._fillers[span] = self._constraints.fillers_of[category][0], token
                return self._strays(token.end, end)
        return self._binary_children(span, score)

    def _binary_children(self, span: _Span, score: int) -> list[_Span]:
        (category, begin, end), moves, row = span, self._moves, self._row
        numbers = np.flatnonzero(
            (moves.links["parent"] == category) & (moves.links["need"] != NONE)
        )
        numbers = numbers[row.lanes[moves.links["child"][numbers]] != NONE]
        links = moves.links[numbers]
        stretches = self._finished.stretches[begin + 1 : end, moves.places[links["need"]]]
        is_there = (stretches["first"] <= end) & (end < stretches["stop"])
        rights = self._finished.pool[np.where(is_there, stretches["offset"] + end, 0)]
        totals = row.have[row.lanes[links["child"]], begin + 1 : end].T + moves.link_scores[numbers]
        split, at = np.argwhere(is_there & (totals + rights == score))[0].tolist()
        link, split = links[at], begin + 1 + split
        self._fillers[span] = int(link["filler"]), None
        return [_Span(int(link["child"]), begin, split), _Span(int(link["need"]), split, end)]

    def _strays(self, begin: int, end: int) -> list[_Span]:
        strays, categories, spans = self._finished.strays, self._finished.stray_categories, []
        while begin < end:
            ends = slice(begin + 1, end + 1)
            fits = strays[begin, ends] + strays[ends, end] == strays[begin, end]
            split = begin + 1 + int(np.argmax(fits & (categories[begin, ends] != NONE)))
            spans.append(_Span(int(categories[begin, split]), begin, split))
            begin = split
        return spans


def _check_limits(size: float, steps: float) -> None:
    for amount, limit, unit in [
        (size, limits.LEAST_ENERGY_BYTES, "bytes"),
        (steps, limits.LEAST_ENERGY_STEPS, "steps"),
    ]:
        if amount > limit:
            raise LimitError(f"finding the least energy would pass the limit of {limit:,} {unit}")
