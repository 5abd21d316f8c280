"""The paper estimates the energy as E = -sum over local trees n of a_n . C(W_n a_n).

It is told which bindings a structure holds, and builds each a_n from those; it never sees their
sum. Vectors are kept as spectra of shape (trials, D), where a circulant is a product.
"""

import numpy as np
from numpy.typing import NDArray

from hgcompile.experiments.blouw2015.structures import EVERY_NODE, BoundLabel, LocalTree
from hgcompile.support.arrays import Floats

Spectra = NDArray[np.complex128]


class Subnetworks:
    """Each trial draws fresh unitary vectors for each symbol, each position and u."""

    def __init__(self, dim: int, trials: int, seed: int) -> None:
        generator = np.random.default_rng([seed, dim])

        def unitary() -> Spectra:
            spectra = np.fft.fft(generator.standard_normal((trials, dim)))
            return np.asarray(spectra / np.abs(spectra))

        bindings = sorted({node.parent for node in EVERY_NODE})
        symbols = {label: unitary() for label in sorted({b.label for b in bindings})}
        # The root's symbol is bound to nothing.
        roles = {path: unitary() if path else 1 for path in sorted({b.path for b in bindings})}
        self._vectors = {b: symbols[b.label] * roles[b.path] for b in bindings}
        self._u = unitary()
        self._circulants = {tree: self._circulant(tree) for tree in EVERY_NODE if tree.children}

    def energy(self, nodes: tuple[LocalTree, ...], scaled: bool = False) -> Floats:
        """Gives one energy a trial. `scaled` follows the authors' program, and not their text."""
        present, total = {node.parent for node in nodes}, np.zeros(len(self._u))
        for tree in self._circulants:
            # A goes to the subnetwork of its own rule: the other would charge it a second time.
            routed = [tree.parent] * (tree in nodes) + [c for c in tree.children if c in present]
            if routed:
                total += self._local_energy(tree, routed, scaled)
        return total

    def _local_energy(self, tree: LocalTree, routed: list[BoundLabel], scaled: bool) -> Floats:
        state = self._u + sum(self._vectors[binding] for binding in routed)
        charges = _charges(tree, scaled)
        to_u = sum(-cost * self._vectors[binding].conj() for binding, cost in charges.items())
        output = (self._circulants[tree] + self._u * to_u) * state
        clean = self._clean_up(tree, output)
        if scaled:
            state, clean = _unit_length(state), _unit_length(clean)
        return -_dot(state, clean)

    def _circulant(self, tree: LocalTree) -> Spectra:
        """Makes the circulant that takes each child to the parent, and the parent to each child."""
        parent = self._vectors[tree.parent]
        to_parent = sum(parent * self._vectors[child].conj() for child in tree.children)
        return np.asarray(to_parent + np.conj(to_parent))

    def _clean_up(self, tree: LocalTree, output: Spectra) -> Spectra:
        """Keeps a whole amount of each vector that W_n is built to give, and nothing else.

        The amounts are not capped: a satisfied constraint lies at the cap, where noise could then
        only take away from it, and every tree's mean energy would be above 0.
        """
        targets = [self._u, *(self._vectors[b] for b in (tree.parent, *tree.children))]
        return np.asarray(
            sum(np.rint(_dot(output, vector))[:, None] * vector for vector in targets)
        )


def _charges(tree: LocalTree, scaled: bool) -> dict[BoundLabel, int]:
    """Gives the unary constraints. A legal pair earns 2, and each member is charged half."""
    if scaled:
        return {tree.parent: 2 * len(tree.children)}
    return {tree.parent: len(tree.children)} | dict.fromkeys(tree.children, 1)


def _dot(first: Spectra, second: Spectra) -> Floats:
    return np.asarray(np.vecdot(first, second).real / first.shape[-1])


def _unit_length(spectra: Spectra) -> Spectra:
    lengths = np.sqrt(_dot(spectra, spectra))
    return np.asarray(spectra / np.where(lengths, lengths, 1)[:, None])
