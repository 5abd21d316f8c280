"""HRR clean-up on ATIS is timed beside nengo-spa, and tried at ever fewer dimensions."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import islice

import numpy as np

import hgcompile
from benchmarks.measuring import (
    GRAMMARS,
    Curve,
    Row,
    large_grammar,
    published_sentences,
    seconds,
    speedup,
)
from hgcompile.binding.own_vectors import OwnVectors
from hgcompile.experiments.capacity import Experiment, Sampler
from hgcompile.grammar.model import NONE, Kind
from hgcompile.harmony.mismatch import structure_energy
from hgcompile.harmony.structure import ROOT, Structure, deepest, depth_of
from hgcompile.text.trees import Tree, from_nested
from hgcompile.verification.mutants import mutate

_PARSES_A_SENTENCE = 4
_TIMED_TREES = 6


def rows() -> Iterator[Row]:
    timed = _timed_structures()
    ours, theirs = (_seconds_a_tree(make(4096), timed) for make in (_ours, _nengo_spa))
    peer = "nengo-spa, with a full look-up at each node"
    yield speedup("Encode and read an ATIS tree, D = 4,096", ours, peer, theirs, 20)
    yield _paper_row()
    net, place = _atis(), _atis().artifact.placer.structure
    parses = list(map(place, atis_parses()))
    for per_node in (20, 13, 11, 9, 8, 7, 6):
        work = f"ATIS trees read exactly, {per_node} dimensions a node"
        yield _exact_row(work, net, parses, per_node, 0.99 if per_node >= 9 else None)
    damaged = list(map(place, atis_mutants()))
    for per_node in (40, 27):
        work = f"Damaged ATIS trees read exactly, {per_node} dimensions a node"
        yield _exact_row(work, net, damaged, per_node, 0.99 if per_node == 40 else None)
    yield _large_tree_row()
    yield from _circulant_rows(parses, damaged)


def curves() -> Iterator[Curve]:
    timed = _timed_structures()[:2]

    def points(make: Callable, dims: Sequence[int]) -> list[tuple[float, float]]:
        return [(dim, _seconds_a_tree(make(dim), timed)) for dim in dims]

    series = {
        "hgcompile": points(_ours, (1024, 2048, 4096, 8192, 16384)),
        "nengo-spa": points(_nengo_spa, (2048, 4096, 8192)),
    }
    yield Curve("Encode and read an ATIS tree", "dimension D", series)


@cache
def _atis() -> hgcompile.Network:
    return hgcompile.compile(large_grammar("atis"))


@cache
def atis_parses() -> list[Tree]:
    results = (_atis().parse(one.text) for one in published_sentences("atis") if one.parses)
    return [from_nested(tree) for result in results for tree in islice(result, _PARSES_A_SENTENCE)]


def atis_mutants() -> list[Tree]:
    grammar, chance = _atis().grammar, random.Random(0)
    names = grammar.names(Kind.CATEGORY), grammar.names(Kind.WORD)
    return [mutate(tree, *names, chance) for tree in atis_parses()]


def _timed_structures() -> list[Structure]:
    spaced = atis_parses()[:: len(atis_parses()) // _TIMED_TREES][:_TIMED_TREES]
    return list(map(_atis().artifact.placer.structure, spaced))


def _reader(net: hgcompile.Network) -> Callable[[Structure, int, int], bool]:
    constraints = net.artifact.constraints
    return Experiment(constraints, OwnVectors.given(constraints, None)).reads


def _exact_row(
    work: str,
    net: hgcompile.Network,
    structures: list[Structure],
    per_node: int,
    goal: float | None,
) -> Row:
    reads = _reader(net)
    exact = sum(reads(one, per_node * len(one), seed) for seed, one in enumerate(structures))
    measured = f"{exact} of {len(structures)}"
    if goal is None:
        return Row(work, measured)
    return Row(work, measured, target=f"{goal:.0%}", met=exact >= goal * len(structures))


def _circulant_rows(parses: list[Structure], damaged: list[Structure]) -> Iterator[Row]:
    exact = np.array([structure_energy(_atis().artifact.constraints, one) for one in damaged])
    for dim in (256, 4096):
        errors, stated, highest, lowest = [], [], 0.0, np.inf
        for seed in range(10):
            net = hgcompile.compile(_atis().grammar, binding="hrr", dim=dim, seed=seed)
            binding = net.artifact.binding
            zeros, values = (
                net.energy(list(map(binding.encode, s)), "linear") for s in (parses, damaged)
            )
            highest, lowest = max(highest, *abs(zeros)), min(lowest, *values[exact > 0])
            errors += list((values - exact)[exact > 1] / exact[exact > 1])
            bars = [binding.error_bar(frozenset(), value) for value in values[exact > 1]]
            stated += [bar.spread / n for bar, n in zip(bars, exact[exact > 1], strict=True)]
        measured, claimed = (np.sqrt(np.mean(np.square(x))) for x in (errors, stated))
        yield Row(
            f"The cancelling circulant on ATIS trees and mutants, D = {dim:,}, 10 seeds",
            f"grammatical below {highest:.0e}, others from {lowest:.2f}; relative standard "
            f"deviation {measured:.3f}, stated {claimed:.3f}",
            target="1e-9; 0.5; within 25%",
            met=highest < 1e-9 and lowest > 0.5 and abs(claimed / measured - 1) < 0.25,
        )


def _paper_row() -> Row:
    net = hgcompile.compile(GRAMMARS / "blouw2015.cfg")
    trees = [from_nested(net.parse(sentence).best) for sentence in ("a b", "c a b b")]
    reads, structures = _reader(net), list(map(net.artifact.placer.structure, trees))
    exact = sum(all(reads(one, 128, seed) for one in structures) for seed in range(1000))
    work = "Seeds on which the 2015 paper's two trees are read exactly, D = 128"
    return Row(work, f"{exact:,} of 1,000", target="1,000", met=exact == 1000)


def _large_tree_row() -> Row:
    structure = Sampler(_atis().artifact.constraints, 1150, seed=0).structure(1150)
    exact = _reader(_atis())(structure, 32768, 0)
    work = f"A random ATIS tree of {len(structure):,} nodes, D = 32,768"
    return Row(work, "exact" if exact else "unread", target="exact", met=exact)


def _seconds_a_tree(job: Callable[[Structure], Structure], structures: list[Structure]) -> float:
    """Times a job after a first run, which makes every vector that it needs."""
    if list(map(job, structures)) != structures:
        raise RuntimeError("a tree was not read back")
    return seconds(lambda: list(map(job, structures)), repeats=2) / len(structures)


def _ours(dim: int) -> Callable[[Structure], Structure]:
    binding = hgcompile.compile(large_grammar("atis"), binding="hrr", dim=dim).artifact.binding
    return lambda structure: binding.read(binding.encode(structure)).structure


def _nengo_spa(dim: int) -> Callable[[Structure], Structure]:
    """Builds the peer, which has one vector a filler in the one matrix of a Vocabulary.

    `Vocabulary.dot` is this matrix's product. A Vocabulary itself copies the whole matrix for each
    vector that is added, which would take hours.
    """
    import nengo_spa

    constraints = _atis().artifact.constraints
    fresh = partial(nengo_spa.algebras.HrrAlgebra().create_vector, dim, {"unitary"})
    chance = np.random.RandomState(0)
    vocabulary = np.empty((constraints.filler_count, dim))
    for row in vocabulary:
        row[:] = fresh(rng=chance)
    depth = max(map(deepest, _timed_structures()))
    roles = [nengo_spa.SemanticPointer(fresh(rng=chance)) for _ in range(2 * depth + 2)]

    def job(structure: Structure) -> Structure:
        places = {ROOT: nengo_spa.SemanticPointer(np.eye(1, dim)[0])}
        state = nengo_spa.SemanticPointer(np.zeros(dim))
        for position, filler in sorted(structure):
            if position != ROOT:
                role = roles[2 * depth_of(position) + position % 2]
                places[position] = places[position // 2] * role
            state += nengo_spa.SemanticPointer(vocabulary[filler]) * places[position]
        found, pending = set(), [ROOT]
        for position in pending:
            filler = int(np.dot(vocabulary, (state * ~places[position]).v).argmax())
            state -= nengo_spa.SemanticPointer(vocabulary[filler]) * places[position]
            found.add((position, filler))
            needs = enumerate(constraints.columns[filler][1:], 2 * position)
            pending += [child for child, need in needs if need != NONE and child in places]
        return frozenset(found)

    return job
