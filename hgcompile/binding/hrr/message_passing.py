"""Message passing reads a crowded vector, where one match alone is too noisy to decide anything.

Every candidate gets a probability in place of a yes or no (approximate message passing, with the
grammar as the prior). With x the probabilities and z the bound vectors, a round is

    residual = a - sum of x z + (sum of x (1 - x)) / |previous residual|^2 * previous residual
    evidence = (z.residual + x - 1/2) / (|residual|^2 / D)
    x        = each candidate's share of all the trees, weighted by exp(their evidence)

The third term of the first line takes out the echo of a candidate's own last value. The last line
is the inside-outside algorithm, so a rule is judged by all that lies beneath it.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.seeded import Spectra
from hgcompile.grammar.model import NONE
from hgcompile.harmony.structure import ROOT, Constituent, Position
from hgcompile.support.arrays import Floats

MAX_ROUNDS = 500
_PATIENCE = 15
_GROWTHS_A_ROUND = 3
# A slot is opened once it is needed with the first probability. After a dead end, the next holds.
_WORTH_A_LOOK = (2e-3, 2e-5, 2e-8)
_SLOTS_A_NODE = 200
MAX_TERMS = 60_000_000
# A wider look helps only where the grammar has explained this share of the vector.
_PROMISING = 0.15
_LOG_ODDS_OF_A_GAP = -30.0
_DAMPING = 0.4
_NEGLIGIBLE = 1e-4
# Work is counted in multiplications, and not timed, so that every machine reads alike. This much
# takes about two seconds, and is all that a vector gets which has too few dimensions for each node.
_WORK, _CROWDED = 6e9, 6.5
_WORK_A_CANDIDATE, _WORK_A_SLOT = 1_500, 20_000
_FEWEST_ROUNDS = 12


class _Level:
    """A level holds the slots (position, category) of one depth, with their fillers in arrays."""

    def __init__(self, codebook: Codebook, parity: int) -> None:
        self.codebook, self.parity = codebook, parity
        self.positions: dict[Position, int] = {}
        self.slots: list[tuple[int, int]] = []
        self.bounds = [0]
        self.bases = np.zeros((0, codebook.frequencies), np.complex64)
        # These have one entry a candidate. `links` gives its children's slots below, or NONE.
        self.fillers, self.slot_of, self.row_of = np.zeros((3, 0), int)
        self.links = np.zeros((2, 0), int)
        self.evidence, self.prior, self.choice, self.belief, self.taken = np.zeros((5, 0))
        # This has one entry a slot, and a last one of 0 for NONE, so that an unlinked need is free.
        self.inside = np.zeros(1)
        self.numbers: dict[tuple[Position, int], int] = {}

    @property
    def work(self) -> int:
        """Estimates the multiplications that one round takes at this level."""
        frequencies = self.codebook.frequencies
        by_slot = len(self.slots) * (_WORK_A_SLOT + 10 * frequencies)
        return len(self.fillers) * (_WORK_A_CANDIDATE + frequencies) + by_slot

    def add(self, slots: list[tuple[Position, int]]) -> None:
        first, fillers_of = len(self.slots), self.codebook.constraints.all_fillers_of
        for position, category in slots:
            self.numbers[position, category] = len(self.slots)
            self.slots.append((self.positions.setdefault(position, len(self.positions)), category))
            self.bounds.append(self.bounds[-1] + len(fillers_of[category]))
        new_positions = list(self.positions)[len(self.bases) :]
        new_bases = [self.codebook.position(at).astype(np.complex64) for at in new_positions]
        self.bases = np.vstack([self.bases, *new_bases])
        sizes = np.diff(self.bounds)
        self.slot_of = np.repeat(np.arange(len(sizes)), sizes)
        self.row_of = np.repeat([row for row, _ in self.slots], sizes)
        self.prior = -np.log(sizes)[self.slot_of]
        self.fillers = np.hstack([self.fillers, *(fillers_of[c] for _, c in self.slots[first:])])
        zeros = np.zeros(self.bounds[-1] - self.bounds[first])
        self.evidence, self.taken = np.append(self.evidence, zeros), np.append(self.taken, zeros)
        self.links = np.hstack([self.links, np.full((2, len(zeros)), NONE)])

    def listen(self, residual: Spectra, variance: float, first: int = 0) -> None:
        """Takes the evidence for the slots from `first` on."""
        codebook, begin = self.codebook, self.bounds[first]
        weighted = (residual * codebook.measure).astype(np.complex64)
        probes = (self.bases.conj() * weighted).view(np.float32)
        scores = [
            codebook.category_table(category, self.parity) @ probes[row]
            for row, category in self.slots[first:]
        ]
        self.evidence[begin:] = (np.concatenate(scores) + self.taken[begin:] - 0.5) / variance

    def look_up(self, inside_below: Floats) -> None:
        """Works out each slot's log-likelihood, and how it would choose among its fillers."""
        logs = self.evidence + self.prior + inside_below[self.links].sum(0)
        totals = np.logaddexp(np.logaddexp.reduceat(logs, self.bounds[:-1]), _LOG_ODDS_OF_A_GAP)
        self.choice = np.exp(logs - totals[self.slot_of])
        self.inside = np.append(totals, 0)

    def look_down(self, needed: Floats, slots_below: int) -> Floats:
        """Takes the probability that each slot is needed, and gives the same for the next level."""
        self.belief = needed[self.slot_of] * self.choice
        amounts = np.tile(self.belief, 2)
        return np.bincount(self.links.ravel() + 1, amounts, slots_below + 1)[1:].astype(float)

    def open_links(self, least: float) -> Iterator[tuple[int, int, tuple[Position, int]]]:
        """Yields the side, the candidate and the slot of each need that is likely but unlinked."""
        constraints, positions = self.codebook.constraints, list(self.positions)
        for side, needs in enumerate((constraints.need_left, constraints.need_right)):
            categories = needs[self.fillers]
            unlinked = np.flatnonzero((categories != NONE) & (self.links[side] == NONE))
            keys = self.row_of[unlinked] * len(constraints.symbols) + categories[unlinked]
            groups = np.unique(keys, return_inverse=True)[1]
            likely = np.bincount(groups, self.belief[unlinked])[groups] > least
            for at in unlinked[likely].tolist():
                yield side, at, (2 * positions[self.row_of[at]] + side, int(categories[at]))

    def code(self) -> Spectra:
        mixtures = np.zeros((len(self.bases), 2 * self.codebook.frequencies), np.float32)
        levels = self.taken.astype(np.float32)
        for slot in np.unique(self.slot_of[self.taken > _NEGLIGIBLE]).tolist():
            row, category = self.slots[slot]
            table = self.codebook.category_table(category, self.parity)
            mixtures[row] += levels[self.bounds[slot] : self.bounds[slot + 1]] @ table
        return np.asarray((mixtures.view(np.complex64) * self.bases).sum(0))

    def likely(self) -> list[Constituent]:
        positions, chosen = list(self.positions), np.flatnonzero(self.belief > 0.5)
        return [(positions[self.row_of[at]], int(self.fillers[at])) for at in chosen]


class Beliefs:
    def __init__(self, codebook: Codebook, spectrum: Spectra) -> None:
        self._codebook, self._spectrum, self._residual = codebook, spectrum, spectrum
        self._nodes = codebook.inner(spectrum, spectrum)
        self._room = _SLOTS_A_NODE * (self._nodes + 5)
        is_crowded = codebook.dim < _CROWDED * self._nodes
        self._work = self._work_left = _WORK * (1 if is_crowded else max(4, codebook.dim / 1000))
        self._levels = [_Level(codebook, 0)]
        self._levels[0].add([(ROOT, codebook.constraints.start)])

    def settle(self) -> list[Constituent]:
        """Gives the likely constituents, once little noise is left or the rounds run out."""
        for least in _WORTH_A_LOOK:
            if self._relax(least) > (1 - _PROMISING) * self._nodes:
                break
        return [constituent for level in self._levels for constituent in level.likely()]

    def _relax(self, least: float) -> float:
        """Runs rounds while the residual shrinks, and gives its least squared length."""
        codebook, powers = self._codebook, []
        for _ in range(MAX_ROUNDS):
            powers.append(power := codebook.inner(self._residual, self._residual))
            stalled = min(powers) > min(powers[:-_PATIENCE], default=math.inf) - 0.5
            if power < 0.5 or stalled or self._work_left < 0:
                break
            self._work_left -= sum(level.work for level in self._levels)
            variance = power / codebook.dim
            for level in self._levels:
                level.listen(self._residual, variance)
            self._infer()
            for _ in range(_GROWTHS_A_ROUND):
                if not self._grow(variance, least):
                    break
                self._infer()
            self._subtract(power)
        return min(powers)

    def _infer(self) -> None:
        inside, needed = np.zeros(1), np.ones(1)
        for level in reversed(self._levels):
            level.look_up(inside)
            inside = level.inside
        sizes = [len(level.slots) for level in self._levels[1:]] + [0]
        for level, slots_below in zip(self._levels, sizes, strict=True):
            needed = level.look_down(needed, slots_below)

    def _grow(self, variance: float, least: float) -> bool:
        grown, fillers_of = False, self._codebook.constraints.all_fillers_of
        self._levels.append(_Level(self._codebook, len(self._levels) % len(self._codebook.uses)))
        for above, below in reversed(list(pairwise(self._levels))):
            links = [link for link in above.open_links(least) if fillers_of[link[2][1]]]
            new = sorted({slot for _, _, slot in links} - below.numbers.keys())
            candidates = sum(len(fillers_of[category]) for _, category in new)
            if new and self._has_room(len(new), candidates):
                self._room -= len(new)
                below.add(new)
                below.listen(self._residual, variance, len(below.slots) - len(new))
            for side, at, slot in links:
                if slot in below.numbers:
                    above.links[side, at], grown = below.numbers[slot], True
        if not self._levels[-1].slots:
            self._levels.pop()
        return grown

    def _has_room(self, slots: int, candidates: int) -> bool:
        more = candidates * (_WORK_A_CANDIDATE + self._codebook.frequencies)
        if _FEWEST_ROUNDS * (sum(level.work for level in self._levels) + more) > self._work:
            return False
        positions = sum(len(level.bases) for level in self._levels) + slots
        return slots <= self._room and positions * self._codebook.frequencies <= MAX_TERMS

    def _subtract(self, power: float) -> None:
        doubt = 0.0
        for level in self._levels:
            level.taken = _DAMPING * level.taken + (1 - _DAMPING) * level.belief
            doubt += float(level.belief @ (1 - level.belief))
        echo = min((1 - _DAMPING) * doubt / power, 0.9) * self._residual
        self._residual = self._spectrum - sum(level.code() for level in self._levels) + echo
