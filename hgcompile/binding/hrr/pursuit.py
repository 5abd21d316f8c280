"""A pursuit finds a vector's constituents one at a time, and subtracts each as it is found."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hgcompile.binding.hrr.codebook import Codebook, Table
from hgcompile.binding.seeded import Spectra
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Filler
from hgcompile.harmony.structure import ROOT, Constituent, Position

# A unit vector shortens the residual exactly when their inner product is above this.
_HALF = 0.5
MAX_SWEEPS = 8
MAX_SETBACKS = 4
# By luck alone, the best of a search's matches with noise may be this many deviations high.
_LUCKY = 5.5
# With fewer dimensions than this for each constituent left, some filler matches anywhere.
_FEWEST_DIMENSIONS = 18
_LEVELS_BENEATH, _FEW_NODES = 3, 16
# Rounding to single precision leaves less than this for each constituent.
_SETTLED = 1e-12

Slot = tuple[Position, int]


class Pursuit:
    """`found` and `residual` always add up to the vector, and no move lengthens the residual."""

    def __init__(self, codebook: Codebook, spectrum: Spectra, found: Iterable[Constituent] = ()):
        self.codebook, self.found = codebook, set(found)
        self.residual = spectrum - codebook.code(self.found)
        self._columns, self._needs = codebook.constraints.columns, codebook.constraints.needs
        # The squared length is near the number of nodes. In noise, matches would never run out.
        self._most = min(2 * codebook.inner(spectrum, spectrum) + 8, codebook.dim / 2)

    @property
    def power(self) -> float:
        """Gives the residual's squared length, which roughly counts the constituents left."""
        return self.codebook.inner(self.residual, self.residual)

    @property
    def settled(self) -> bool:
        return self.power < _SETTLED * (1 + len(self.found))

    def follow_grammar(self) -> None:
        """Sweeps down from unmet needs, and revises what was found, until nothing changes."""
        for _ in range(MAX_SWEEPS):
            self._descend(self._unmet())
            if self.settled or not self._revise():
                return

    def find_strays(self) -> None:
        """Matches against all fillers, first at the positions where a stray is likeliest."""
        setbacks = 0
        while setbacks < MAX_SETBACKS and not self.settled and self._may_hold_strays():
            before = self.power
            if not self._take_strays():
                return
            self.follow_grammar()
            # A match s shortens the squared residual by 2s - 1, and noise always offers some match.
            by_chance = 2 * _LUCKY * math.sqrt(before / self.codebook.dim) - 1
            setbacks = 0 if before - self.power > max(by_chance, _HALF) else setbacks + 1

    def _may_hold_strays(self) -> bool:
        """Gives False if the residual is too crowded to search, or only repeats what was found."""
        excess = self.codebook.inner(self.codebook.code(self.found), self.residual)
        scaled = excess > _HALF * len(self.found) + 1
        return not scaled and self.power * _FEWEST_DIMENSIONS <= self.codebook.dim

    def _searches(self) -> Iterator[tuple[set[Position], float]]:
        """Yields sets of positions to search, each with the weakest activation to look for."""
        unmet = {position for position, _ in self._unmet()}
        yield unmet, 1
        occupied = {position for position, _ in self.found} | unmet
        seen = level = occupied | _children(occupied)
        yield level - unmet, 1
        yield unmet, _HALF
        # So many positions can be searched only by few frequencies, which suit a small residual.
        level = level if self.power < _FEW_NODES else _children(unmet)
        for _ in range(_LEVELS_BENEATH - 1):
            level = _children(level) - seen
            seen = seen | level
            yield level, 1

    def _take_strays(self) -> bool:
        """Takes all the sure matches of the first search that has any, or else the best of all."""
        doubtful = []
        for positions, weakest in self._searches():
            matches = best_matches(self.codebook, self.residual, positions, weakest)
            tries = len(positions) * self.codebook.constraints.filler_count
            # Noise alone is expected to give a match this high in so many tries.
            chance = math.sqrt(2 * math.log(tries + 1) * self.power / self.codebook.dim)
            if sum(self._take(one) for score, one in matches if score > max(chance, _HALF)):
                return True
            doubtful += [(score - chance, one) for score, one in matches if score > _HALF]
        return any(self._take(one) for _, one in sorted(doubtful, reverse=True))

    def _take(self, constituent: Constituent) -> bool:
        # What was taken since the match may have cleared away the noise that made it.
        if self._score(constituent) <= _HALF or not self._add(constituent):
            return False
        self._descend(self._needs(*constituent))
        return True

    def _descend(self, slots: Iterable[Slot]) -> None:
        pending = deque(slots)
        while pending:
            position, category = pending.popleft()
            fillers = self.codebook.constraints.all_fillers_of[category]
            if not fillers:
                continue
            table = self.codebook.category_table(category, self.codebook.parity_of(position))
            scores = table @ self.codebook.probe(self.residual, position)
            best = (position, fillers[scores.argmax()])
            if scores.max() > _HALF and self._add(best):
                pending += self._needs(*best)

    def _revise(self) -> bool:
        """Puts each constituent back and chooses again, now that there is less noise."""
        changed = False
        for old in sorted(self.found):
            position, filler = old
            self.found.remove(old)
            self.residual += self.codebook.bound(*old)
            rivals, table = self._rivals(filler, self.codebook.parity_of(position))
            scores = table @ self.codebook.probe(self.residual, position)
            if scores.max() > _HALF:
                self._add((position, rivals[scores.argmax()]))
            changed |= old not in self.found
        return changed

    def _rivals(self, filler: Filler, parity: int) -> tuple[list[Filler], Table]:
        """Gives the fillers that this one is most easily mistaken for, and their table."""
        codebook, category = self.codebook, self._columns[filler][0]
        if codebook.own.row_of[filler] != NONE:
            return codebook.own.fillers, codebook.own_table(parity)
        return codebook.constraints.all_fillers_of[category], codebook.category_table(
            category, parity
        )

    def _score(self, constituent: Constituent) -> float:
        return self.codebook.inner(self.codebook.bound(*constituent), self.residual)

    def _add(self, constituent: Constituent) -> bool:
        if constituent in self.found or len(self.found) >= self._most:
            return False
        self.found.add(constituent)
        self.residual -= self.codebook.bound(*constituent)
        return True

    def _unmet(self) -> list[Slot]:
        needed = {slot for constituent in self.found for slot in self._needs(*constituent)}
        needed.add((ROOT, self.codebook.constraints.start))
        return sorted(needed - {(p, self._columns[filler][0]) for p, filler in self.found})


def _children(positions: set[Position]) -> set[Position]:
    return {2 * position + side for position in positions for side in (0, 1)}


# With this many frequencies for each unit of squared length, a binding stands 4.5 deviations high.
_FREQUENCIES_A_NODE = 10
_FIRST_BAND = 64
_NUMBERS_A_TABLE = 1 << 20
# The full matches of one search are shared among its positions.
_FULL_MATCHES, _SHORTEST_LIST, _LONGEST_LIST = 128, 2, 24


def best_matches(
    codebook: Codebook, residual: Spectra, positions: Iterable[Position], weakest: float = 1.0
) -> list[tuple[float, Constituent]]:
    """Finds the best filler at each position, and lists them by their inner products, best first.

    The lowest frequencies make a shortlist, and only that is matched in full. They are enough to
    show a binding whose activation is `weakest`, and few when little is left to explain.
    """
    wanted = _FREQUENCIES_A_NODE * codebook.inner(residual, residual) / weakest**2
    ordered, matches = sorted(positions), []
    length = min(max(_FULL_MATCHES // (len(ordered) or 1), _SHORTEST_LIST), _LONGEST_LIST)
    for parity in codebook.parities:
        for some in codebook.chunks([p for p in ordered if codebook.parity_of(p) == parity]):
            probes = np.array([codebook.probe(residual, position) for position in some])
            shortlists = _shortlists(codebook, probes, parity, wanted, length)
            for position, probe, fillers in zip(some, probes, shortlists, strict=True):
                scores = codebook.fillers(fillers, parity).view(float) @ probe
                matches.append((float(scores.max()), (position, fillers[scores.argmax()])))
    return sorted(matches, reverse=True)


def _shortlists(
    codebook: Codebook, probes: Table, parity: int, frequencies: float, length: int
) -> Sequence[list[Filler]]:
    count = codebook.constraints.filler_count
    scores = np.zeros((count, len(probes)), np.float32)
    for band in _bands(frequencies, codebook.frequencies):
        step = max(1, _NUMBERS_A_TABLE // len(band))
        heads = probes[:, 2 * band.start : 2 * band.stop].T.copy()
        for first in range(0, count, step):
            run = range(first, min(first + step, count))
            scores[first : run.stop] += codebook.table(run, run, parity, band) @ heads
    best = np.argpartition(np.negative(scores.T, order="C"), min(length, count) - 1).T[:length]
    if own := codebook.own.fillers:
        # The user's vectors need not be spread evenly over the frequencies.
        winners = (codebook.own_table(parity) @ probes.T).argmax(axis=0)
        best = np.vstack([best, np.array(own)[winners]])
    return list(best.T.tolist())


def _bands(wanted: float, total: int) -> Iterator[range]:
    """Yields runs of frequencies that double in length, so that all searches share their tables."""
    band = range(min(_FIRST_BAND, total))
    while band and (band.start == 0 or band.start < wanted):
        yield band
        band = range(band.stop, min(2 * band.stop, total))
