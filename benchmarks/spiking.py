"""How often the spiking network's energy rounds to the exact one, and where its error arises."""

import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

import nengo
import nltk
import numpy as np

import hgcompile
from benchmarks.hrr import atis_mutants, atis_parses
from benchmarks.measuring import GRAMMARS, Row, large_grammar
from hgcompile.binding.tpr import LocalTensorProduct
from hgcompile.export.spiking.detectors import to_mismatches
from hgcompile.harmony.mismatch import structure_energy
from hgcompile.harmony.structure import Structure
from hgcompile.text.trees import from_nested

SEEDS = 10
TARGET = 0.98
# Each state is shown for this many steps of 1 ms, and the energy is read at the last.
STEPS = 120

PAPER = ["(S (A a) (B b))", "(S (A (C c) (S (A a) (B b))) (B b))"]
ENGLISH = [
    "(S (NP (Pro she)) (VP (V slept)))",
    "(S (NP (Det the) (Nom (N dog))) (VP (V saw) (NP (Name Kim))))",
]


class Errors(NamedTuple):
    """One value for each state. `unbound` is the circuit's energy with ideal steps for neurons."""

    exact: np.ndarray
    # The largest error of any constituent's unbound activation.
    leak: np.ndarray
    unbound: np.ndarray
    spiking: np.ndarray


def with_deletions(net: hgcompile.Network, trees: list[str]) -> list[Structure]:
    """Each tree, and each tree less any one constituent."""
    structures = [net.read(net.encode(tree)).structure for tree in trees]
    return [whole - less for whole in structures for less in [set(), *({c} for c in sorted(whole))]]


def with_subtrees_cut(net: hgcompile.Network, trees: list[str]) -> list[Structure]:
    """Each tree less one subtree or word, so that its right sibling moves to the left."""
    structures = []
    for whole in map(nltk.Tree.fromstring, trees):
        for place in whole.treepositions()[1:]:
            tree = whole.copy(deep=True)
            del tree[place]
            structures.append(net.artifact.placer.structure(from_nested(tree)))
    return structures


def with_strays(net: hgcompile.Network, trees: list[str]) -> list[Structure]:
    """Each tree with random fillers at one to five random positions."""
    generator = np.random.default_rng(net.options.seed)
    positions, structures = np.arange(1, 2 << net.options.depth), []
    for tree in trees:
        whole = dict(net.read(net.encode(tree)).structure)
        for count in range(1, 6):
            places = generator.choice(positions, count, replace=False).tolist()
            fillers = generator.integers(len(net.fillers), size=count).tolist()
            structures.append(frozenset((whole | dict(zip(places, fillers, strict=True))).items()))
    return structures


def simulate(model: nengo.Network, states: np.ndarray) -> np.ndarray:
    """Show the states one after another, with no pause between them."""
    with nengo.Network() as outer:
        outer.add(model)
        shown = nengo.Node(nengo.processes.PresentInput(states, STEPS / 1000))
        nengo.Connection(shown, model.input, synapse=None)
        probe = nengo.Probe(model.energy)
    with nengo.Simulator(outer, progress_bar=False, optimize=False) as simulator:
        simulator.run_steps(STEPS * len(states))
    return simulator.data[probe][STEPS - 1 :: STEPS, 0]


def measure(net: hgcompile.Network, structures: list[Structure]) -> tuple[Errors, int]:
    constraints, model = net.artifact.constraints, net.to_nengo(quiet=True)
    states = np.array([net.artifact.binding.encode(structure) for structure in structures])
    mismatches = to_mismatches(constraints, net.options.depth)
    levels = states @ model.unbinding.T
    local = LocalTensorProduct(constraints, net.options)
    leak = np.abs(levels - [local.flatten(one, net.options.depth) for one in structures]).max(1)
    balance = (levels > 0.5) @ mismatches.wiring.T + mismatches.offset
    exact = np.array([structure_energy(constraints, structure) for structure in structures])
    return Errors(exact, leak, (balance > 0.5).sum(1), simulate(model, states)), model.n_neurons


def accuracy(
    grammar: str, trees: list[str], change: Callable[..., list[Structure]], **options: int
) -> Row:
    runs = []
    for seed in range(SEEDS):
        net = hgcompile.compile(
            GRAMMARS / grammar, binding="hrr", circulant="summed", seed=seed, **options
        )
        errors, neurons = measure(net, change(net, trees))
        runs.append(errors)
    exact, leak, unbound, spiking = np.hstack(runs)
    right, noise = np.rint(spiking) == exact, spiking - unbound
    target = change is with_deletions
    return Row(
        f"Spiking detectors, {grammar} {change.__name__.replace('_', ' ')}, "
        f"D = {net.options.dim:,}, {neurons:,} neurons",
        f"{right.sum()} of {len(right)} round to exact; "
        f"HRR error {leak.max():.2f} at most, which changes {np.sum(unbound != exact)} energies; "
        f"spiking error {np.sqrt(np.mean(noise**2)):.3f} rms, {np.abs(noise).max():.2f} at most",
        target=f"{TARGET:.0%}" if target else "",
        met=bool(right.mean() >= TARGET) if target else None,
    )


def band_accuracy(dim: int) -> Row:
    """Each seed has new vectors and neurons, and takes another tenth of the trees."""
    exact_net, exact, spiking = hgcompile.compile(large_grammar("atis")), [], []
    for seed in range(SEEDS):
        trees = atis_parses()[seed::SEEDS] + atis_mutants()[seed::SEEDS]
        random.Random(seed).shuffle(trees)
        net = hgcompile.compile(exact_net.grammar, binding="hrr", dim=dim, seed=seed)
        model = net.to_nengo(quiet=True)
        exact += list(exact_net.energy(trees))
        spiking += list(simulate(model, net.encode(trees)))
    exact, spiking = np.array(exact), np.array(spiking)
    right, few = (spiking < 0.5) == (exact == 0), exact <= 6
    return Row(
        f"Spiking energy, ATIS trees and mutants, D = {dim:,}, {model.n_neurons:,} neurons",
        f"{right.sum()} of {len(right)} verdicts right; of energies up to 6, "
        f"{(np.rint(spiking) == exact)[few].sum()} of {few.sum()} round to exact",
        target="99%; 20,000 neurons",
        met=right.mean() >= 0.99 and model.n_neurons < 20_000,
    )


def rows() -> Iterator[Row]:
    yield from map(band_accuracy, (4096, 1024))
    for dim in (512, 256, 128):
        for change in (with_deletions, with_subtrees_cut, with_strays):
            yield accuracy("blouw2015.cfg", PAPER, change, dim=dim)
    for change in (with_deletions, with_strays):
        yield accuracy("english.pcfg", ENGLISH, change, dim=1024)


if __name__ == "__main__":
    for row in rows():
        print(f"{row.work}: {row.measured}", flush=True)
