"""Tabulates a grammar's left-corner stack automaton over its commonest stacks.

A *stack* is a tuple of categories (B, Y, A, Y', A', ...). The goal B comes next. It is on the right
edge of a Y, which is the first part of the goal A, and so on down.
"""

import heapq
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hgcompile.grammar.model import NONE
from hgcompile.parsers.recurrent.corners import Corners, Tagged, too_large
from hgcompile.support import limits
from hgcompile.support.arrays import Floats, Longs

Stack = tuple[int, ...]

STACKS = 1_500
# Many grammars spend nearly all their words in huge sentences, so the table is made for a grammar
# in which each word makes a sentence this much less likely.
SHORTNESS = 0.98
_FEWEST_VISITS = 1e-12
# A stack that the table lacks is matched with those that it has by up to so many of its categories.
_LONGEST_MATCH = 17


class Automaton(NamedTuple):
    """A weighted automaton, whose states are the table's stacks and, last, the end.

    `actions[t][2 * closes + pushes]` is a sparse matrix of the moves on the tag t that do or do not
    close the goal, and push on the stack. `visits` says how common each state is.
    """

    start: Floats
    actions: list[list[sparse.csr_array]]
    visits: Floats


def automaton(grammar: Tagged) -> Automaton:
    corners = grammar.corners
    visits = _commonest_stacks(corners.favouring_short(SHORTNESS))
    table = _Table(corners, list(visits))
    closing, actions, count = table.closing(), [], 0
    for tag in grammar.tags:
        is_goal = sparse.diags_array(np.append(corners.units[table.goals, tag], 0))
        moves = [*table.projection(tag), *(is_goal @ matrix for matrix in closing)]
        actions.append([sparse.csr_array(corners.lexical[tag] * matrix) for matrix in moves])
        _check_moves(count := count + sum(matrix.nnz for matrix in moves))
    start = np.zeros(len(visits) + 1)
    start[0], start[-1] = 1 - grammar.empty, grammar.empty
    return Automaton(start, actions, np.maximum([*visits.values(), 1], _FEWEST_VISITS))


def _check_moves(count: int) -> None:
    if count > limits.RECURRENT_MOVES:
        raise too_large(count, "moves between stacks", limits.RECURRENT_MOVES)


def _commonest_stacks(corners: Corners) -> dict[Stack, float]:
    """Give the stacks with the most expected visits in a sentence, and at least one for each goal.

    visits(B) = goals[0, B]
    visits(B, Y, A, ...) = visits(A, ...) deep[A, Y] goals_within[Y, B]
    """

    @cache
    def pushes(goal: int) -> list[tuple[float, Stack]]:
        weights = corners.deep[goal, :, None] * corners.goals_within
        phrases, goals = np.nonzero(weights)
        best = np.argsort(-weights[phrases, goals], kind="stable")[:STACKS]
        tops = zip(goals[best].tolist(), phrases[best].tolist(), strict=True)
        return [(float(weights[top[::-1]]), top) for top in tops]

    def offer(below: Stack, place: int) -> None:
        if place < len(choices := pushes(below[0])):
            heapq.heappush(waiting, (-visits[below] * choices[place][0], below, place))

    waiting: list[tuple[float, Stack, int]] = []
    # A grammar whose only sentence is empty has no categories, and so no row for its start.
    first = corners.goals[:1].ravel().tolist()
    visits: dict[Stack, float] = {(goal,): count for goal, count in enumerate(first) if count}
    for stack in visits:
        offer(stack, 0)
    while waiting and len(visits) < STACKS and -waiting[0][0] > _FEWEST_VISITS:
        negative, below, place = heapq.heappop(waiting)
        visits[stack := pushes(below[0])[place][1] + below] = -negative
        offer(stack, 0)
        offer(below, place + 1)
    lacking = set(corners.rules.right.tolist()) - {stack[0] for stack in visits} - {NONE}
    return visits | {(goal,): _FEWEST_VISITS for goal in sorted(lacking)}


class _Table:
    """The moves between some stacks. One that would leave them forgets the oldest categories."""

    def __init__(self, corners: Corners, stacks: list[Stack]) -> None:
        self._corners, self._stacks = corners, stacks
        self._numbers = {stack: number for number, stack in enumerate(stacks)}
        self._commonest: dict[Stack, int] = {}
        for number, stack in enumerate(stacks):
            for length in range(1, min(len(stack), _LONGEST_MATCH) + 1, 2):
                self._commonest.setdefault(stack[:length], number)
        self.goals = np.array([stack[0] for stack in stacks], int)
        self._shape = (len(stacks) + 1,) * 2
        parent, self._left, right, self._probability = (
            column[corners.rules.right != NONE] for column in corners.rules
        )
        stays, pushes = (sparse.csr_array(m[:, parent]) for m in (corners.units, corners.deep))
        _check_moves(int(np.diff(stays.indptr + pushes.indptr)[self.goals].sum()))
        find, parents, rights = cache(self._find), parent.tolist(), right.tolist()
        # These say which binary rule leads from which stack to which, and with what weight.
        self._steps: list[tuple[Longs, Longs, Longs, Floats]] = []
        for is_push, sums in enumerate((stays, pushes)):
            step = sums[self.goals].tocoo()
            targets = []
            for source, rule in zip(step.row.tolist(), step.col.tolist(), strict=True):
                below = (parents[rule], *stacks[source]) if is_push else stacks[source][1:]
                targets.append(find((rights[rule], *below)))
            self._steps.append((step.col, step.row, np.array(targets, int), step.data))

    def projection(self, category: int) -> list[sparse.csr_array]:
        """Give the moves that take a finished category as a first child: without a push, and with.

        Without a push, the child's parent is the goal itself. The second child is the new goal.
        """
        fits = self._probability * self._corners.units[self._left, category]
        matrices = []
        for rules, sources, targets, weights in self._steps:
            kept = np.flatnonzero(fits[rules])
            entries = weights[kept] * fits[rules[kept]], (sources[kept], targets[kept])
            matrices.append(sparse.csr_array(entries, self._shape))
        return matrices

    def closing(self) -> list[sparse.csr_array]:
        """Give the moves that follow a finished goal: without a push, and with.

        The goal finishes the phrase beneath it, which is projected. With none, the sentence ends.
        """
        phrases = np.array([stack[1] if stack[1:] else NONE for stack in self._stacks], int)
        end = len(self._stacks)
        below = np.array([self._numbers.get(stack[2:], end) for stack in self._stacks], int)

        def popping(phrase: int, weights: Floats) -> sparse.csr_array:
            (sources,) = np.nonzero(phrases == phrase)
            entries = 1 / weights[below[sources]], (sources, below[sources])
            return sparse.csr_array(entries, self._shape)

        moves = [popping(NONE, np.ones(end + 1)), sparse.csr_array(self._shape)]
        for phrase in np.unique(phrases[phrases != NONE]):
            pop = popping(phrase, self._corners.deep[self.goals, phrase])
            moves = [a + pop @ b for a, b in zip(moves, self.projection(phrase), strict=True)]
        return moves

    def _find(self, stack: Stack) -> int:
        if stack in self._numbers:
            return self._numbers[stack]
        tops = (stack[:length] for length in range(min(len(stack), _LONGEST_MATCH), 0, -2))
        return next(self._commonest[top] for top in tops if top in self._commonest)
