"""Shrinks an automaton to a few numbers by balanced truncation.

It keeps the directions in the space of states that likely pasts reach most, and that matter most to
likely futures.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from hgcompile.parsers.recurrent.automaton import Automaton
from hgcompile.parsers.recurrent.brackets import Bracketer
from hgcompile.parsers.recurrent.corners import Tagged
from hgcompile.parsers.recurrent.network import Matrices
from hgcompile.support.arrays import Floats

# Pasts and futures of up to so many words count. A small table can afford the longer ones.
_SHORTEST_REACH, _LONGEST_REACH, _WORK = 10, 60, 20_000_000
# Each word makes one count this much less, down to a least weight.
_DECAY, _LEAST_WEIGHT = 0.6, 1e-3
_LEAST_SHARE, _UNDERFLOW = 1e-9, 1e-280
# Squared singular values that are this far below the first are rounding errors.
_NOISE = 1e-14
# No tag is ever less likely than this share of its overall probability.
_FLOOR = 1e-4


class _Basis(NamedTuple):
    """A state's vector is its row of `encoder`, and `decoder` takes a vector back to the states."""

    encoder: Floats
    decoder: Floats

    def cut(self, dim: int, seed: int) -> "_Basis":
        """Keep the first directions, and turn them so that every unit has a part of each."""
        turn = np.linalg.qr(np.random.default_rng(seed).standard_normal((dim, dim))).Q
        return _Basis(*(matrix[:, :dim] @ turn[: matrix.shape[1]] for matrix in self))

    def shrink(self, move: sparse.csr_array) -> Floats:
        rows = np.flatnonzero(np.diff(move.indptr))
        shrunk: Floats = self.decoder[rows].T @ (move[rows] @ self.encoder)
        return shrunk


class Compression:
    """One decomposition of a grammar's automaton, which serves every size up to `most_dim`."""

    def __init__(self, grammar: Tagged, automaton: Automaton, most_dim: int) -> None:
        self._grammar, self._automaton = grammar, automaton
        self._moves = [sum(actions[1:], actions[0]) for actions in automaton.actions]
        self._basis = _balanced(automaton, self._moves, most_dim)

    def matrices(self, dim: int, seed: int) -> Matrices:
        basis, outputs = self._basis.cut(dim, seed), _outputs(self._automaton, self._moves)
        shares = self._automaton.visits / self._automaton.visits.sum()
        initial, readout = self._automaton.start @ basis.encoder, basis.decoder.T @ outputs
        # After a tag that it did not expect, the network is where that tag usually leads.
        # A tag so rare that its moves underflow may lead anywhere.
        reached = (shares @ move + _UNDERFLOW * shares for move in self._moves)
        usual = [after / after.sum() @ basis.encoder for after in reached]
        # After the end it starts afresh.
        restart = np.outer(readout[:, -1], initial)
        return Matrices(
            emission=self._grammar.emission,
            transition=np.array([*map(basis.shrink, self._moves), restart]),
            readout=readout,
            fallback=np.array([*usual, initial]),
            floor=_FLOOR * np.maximum(shares @ outputs, _LEAST_SHARE),
            initial=initial,
        )


def bracketer(automaton: Automaton, dim: int, seed: int) -> Bracketer:
    """Compress the automaton anew, so that it tells each tag's four actions apart."""
    moves = [move for actions in automaton.actions for move in actions]
    basis = _balanced(automaton, moves, dim).cut(dim, seed)
    actions = np.reshape(list(map(basis.shrink, moves)), (-1, 4, dim, dim))
    return Bracketer(automaton.start @ basis.encoder, actions, basis.decoder[-1])


def _outputs(automaton: Automaton, moves: Sequence[sparse.csr_array]) -> Floats:
    """Give each state's probability of each kind of move, and last of the end."""
    count = len(automaton.start)
    return np.column_stack([*(move.sum(axis=1) for move in moves), np.arange(count) == count - 1])


def _balanced(automaton: Automaton, moves: Sequence[sparse.csr_array], dim: int) -> _Basis:
    # States are weighed by how common they are, and moves by how rare.
    shares = automaton.visits / automaton.visits.sum()
    roots, outputs = np.sqrt(shares), _outputs(automaton, moves)
    rarities = np.maximum(shares @ outputs, _LEAST_SHARE) ** -0.5
    into, back = sparse.diags_array(roots), sparse.diags_array(1 / roots)
    scaled = [rarity * into @ move @ back for move, rarity in zip(moves, rarities, strict=False)]
    start, seen = automaton.start / roots, roots[:, None] * outputs * rarities
    pasts = _gramian(np.column_stack([start / np.linalg.norm(start), roots]), scaled)
    futures = _gramian(seen, [move.T for move in scaled])
    # With pasts = F'F, the singular values are the roots of the eigenvalues of F futures F'.
    triangle, pivots, rank, _ = linalg.lapack.dpstrf(pasts)
    factor = np.triu(triangle)[:rank, np.argsort(pivots)]
    product = factor @ futures
    largest = max(0, rank - dim), rank - 1
    squares, directions = linalg.eigh(product @ factor.T, subset_by_index=largest)
    kept = np.flatnonzero(squares > _NOISE * squares[-1])[::-1]
    squares, directions = squares[kept], directions[:, kept]
    # LAPACK may give a direction either sign.
    directions *= np.sign(directions[np.abs(directions).argmax(axis=0), np.arange(len(kept))])
    return _Basis(
        product.T @ directions * squares**-0.75 / roots[:, None],
        factor.T @ directions * squares**-0.25 * roots[:, None],
    )


def _gramian(vectors: Floats, moves: Sequence[sparse.csr_array]) -> Floats:
    """Sum G[0] = vectors vectors' and G[k + 1] = the sum of move' G[k] move, each of trace 1."""
    blocks = []
    for move in map(sparse.csr_array, moves):
        # A move touches few states, so only its own block is multiplied.
        rows, columns = np.flatnonzero(np.diff(move.indptr)), np.unique(move.indices)
        blocks.append((np.ix_(rows, rows), np.ix_(columns, columns), move[rows][:, columns].T))
    term = vectors @ vectors.T
    total = np.zeros_like(term)
    for length in range(np.clip(_WORK // term.size, _SHORTEST_REACH, _LONGEST_REACH)):
        if not (trace := np.trace(term)):
            break
        earlier, term = term / trace, np.zeros_like(term)
        total += max(_DECAY**length, _LEAST_WEIGHT) * earlier
        for sources, targets, move in blocks:
            term[targets] += move @ (move @ earlier[sources]).T
    return total
