"""This counts how often the spiking energy and the spiking parser are right."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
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
from tests.oracles.garden_paths import brackets, garden_paths, near_misses
from tests.oracles.sentences import ENGLISH as ENGLISH_GRAMMAR
from tests.oracles.sentences import drawn, english
from tests.oracles.spikes import A_WORD, LEAD_IN, Heard, hear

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
    """Each array has one value a state. `unbound` is the energy with ideal steps for neurons."""

    exact: np.ndarray
    # This is the largest error of any constituent's unbound activation.
    leak: np.ndarray
    unbound: np.ndarray
    spiking: np.ndarray


def with_deletions(net: hgcompile.Network, trees: list[str]) -> list[Structure]:
    """Gives each tree, and each tree without any one of its constituents."""
    structures = [net.read(net.encode(tree)).structure for tree in trees]
    return [whole - less for whole in structures for less in [set(), *({c} for c in sorted(whole))]]


def with_subtrees_cut(net: hgcompile.Network, trees: list[str]) -> list[Structure]:
    """Gives each tree without one subtree or word, whose right sibling then moves to the left."""
    structures = []
    for whole in map(nltk.Tree.fromstring, trees):
        for place in whole.treepositions()[1:]:
            tree = whole.copy(deep=True)
            del tree[place]
            structures.append(net.artifact.placer.structure(from_nested(tree)))
    return structures


def with_strays(net: hgcompile.Network, trees: list[str]) -> list[Structure]:
    """Gives each tree with random fillers at one to five random positions."""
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
    """Shows the states one after another, with no pause between them."""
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


def is_best(net: hgcompile.Network, parser, words: list[str], heard: Heard) -> bool:
    """Tells whether the run ends on "grammatical", with a tree as probable as NLTK's best."""
    tree, best = parser.tree(heard.parse), nltk.ViterbiParser(english()).parse_one(words)
    if tree is None or heard.grammatical[-1] < 0.5 or tree.leaves() != words:
        return False
    return bool(np.isclose(net.cost(tree), -np.log(best.prob())))


def parser_rows(longest: int = 8) -> Iterator[Row]:
    """Each seed has new neurons and new sentences, and each run lasts 1 s past the sentence."""
    net = hgcompile.compile(ENGLISH_GRAMMAR)
    best, times, rejected, recovered, misled = [], [], [], [], []
    for seed in range(SEEDS):
        parser = net.to_nengo(kind="parser", words=longest, seed=seed, quiet=True)
        for length in range(2, longest + 1):
            for words in islice(drawn(english(), length, length, seed), 3):
                heard = hear(parser, words)
                best.append(is_best(net, parser, words, heard))
                times.append((np.flatnonzero(heard.grammatical < 0.5)[-1] + 1) / 100)
        for number, words in enumerate(islice(near_misses(net, longest, seed), 12)):
            heard = hear(parser, words, one_by_one=number < 2)
            rejected.append(heard.grammatical.max() < 0.5 and parser.tree(heard.parse) is None)
        for words, prefix, wrong in islice(garden_paths(net, longest, seed), 6):
            heard = hear(parser, words, one_by_one=True)
            recovered.append(is_best(net, parser, words, heard))
            held = parser.tree(heard.until(LEAD_IN + prefix * A_WORD).parse)
            misled.append(held is not None and wrong in brackets(held))
    name = f"Spiking parser, English to {longest} words, {parser.n_neurons:,} neurons"
    yield Row(
        f"{name}, words at once",
        f"{sum(best)} of {len(best)} best parses; settled after {np.median(times):.2f} s as a "
        f"median, and {max(times):.2f} s at most",
        target="98%",
        met=np.mean(best) >= 0.98,
    )
    yield Row(
        f"{name}, near misses",
        f"{sum(rejected)} of {len(rejected)} never signalled grammatical",
        target="all",
        met=all(rejected),
    )
    yield Row(
        f"{name}, garden paths word by word",
        f"{sum(recovered)} of {len(recovered)} end on the best parse; {sum(misled)} held the "
        f"wrong reading first, of which {np.sum(np.logical_and(misled, recovered))} recover",
        target="95%",
        met=np.mean(recovered) >= 0.95,
    )


def longer_row(longest: int) -> Row:
    """Parses longer sentences, with runs of 2 s."""
    net, best = hgcompile.compile(ENGLISH_GRAMMAR), []
    for seed in range(SEEDS):
        parser = net.to_nengo(kind="parser", words=longest, seed=seed, quiet=True)
        for words in islice(drawn(english(), longest - 3, longest, seed), 3):
            best.append(is_best(net, parser, words, hear(parser, words, seconds=2)))
    name = f"Spiking parser, English of {longest - 3} to {longest} words"
    return Row(f"{name}, {parser.n_neurons:,} neurons", f"{sum(best)} of {len(best)} best parses")


def random_grammar(draw: random.Random, weighted: bool) -> nltk.CFG:
    """Draws a tiny and very ambiguous grammar, which mostly has empty rules or cycles."""
    categories, rules = [nltk.Nonterminal(name) for name in "SABC"[: draw.randint(2, 4)]], []
    for category in categories:
        sides = [
            (draw.choice("abc"),),
            *(draw.choices(categories, k=draw.randrange(3)) for _ in range(2)),
        ]
        sides.append(draw.choices([*categories, *"abc"], k=draw.randrange(4)))
        weights = {tuple(side): draw.randint(1, 5) for side in sides}
        for side, weight in weights.items():
            rules.append(
                nltk.ProbabilisticProduction(category, side, prob=weight / sum(weights.values()))
            )
    if weighted:
        return nltk.PCFG(categories[0], rules)
    return nltk.CFG(categories[0], [nltk.Production(rule.lhs(), rule.rhs()) for rule in rules])


def random_grammar_row(grammars: int = 100, longest: int = 6) -> Row:
    """Parses under random grammars for 2 s. The chart judges, as NLTK cannot weigh empty rules."""
    tally: Counter[str] = Counter()
    for seed in range(grammars):
        draw = random.Random(seed)
        net = hgcompile.compile(random_grammar(draw, weighted=seed % 2 == 1))
        parser = net.to_nengo(kind="parser", words=longest, seed=seed, quiet=True)
        strings = [draw.choices(parser.vocabulary, k=draw.randint(0, longest)) for _ in range(50)]
        for status, count in (("grammatical", 2), ("ungrammatical", 1)):
            for words in [s for s in strings if net.parse(s).status == status][:count]:
                heard = hear(parser, words, seconds=2)
                tree, least = parser.tree(heard.parse), net.parse(words).cost
                tally[status] += 1
                tally["rejected"] += status == "ungrammatical" and heard.grammatical.max() < 0.5
                if tree is not None and tree.leaves() == words and not net.energy(tree):
                    tally["legal"] += 1
                    tally["best"] += least is None or net.cost(tree) < least + 1e-9
    return Row(
        f"Spiking parser, {grammars} random grammars, up to {longest} words",
        f"of {tally['grammatical']} sentences, {tally['legal']} get a tree and {tally['best']} a "
        f"best one; {tally['rejected']} of {tally['ungrammatical']} other strings rejected",
    )


def rows() -> Iterator[Row]:
    yield from parser_rows()
    yield from map(longer_row, (12, 16))
    yield random_grammar_row()
    yield from map(band_accuracy, (4096, 1024))
    for dim in (512, 256, 128):
        for change in (with_deletions, with_subtrees_cut, with_strays):
            yield accuracy("blouw2015.cfg", PAPER, change, dim=dim)
    for change in (with_deletions, with_strays):
        yield accuracy("english.pcfg", ENGLISH, change, dim=1024)


if __name__ == "__main__":
    for row in rows():
        print(f"{row.work}: {row.measured}", flush=True)
