"""Settling is compared with NLTK's chart and with chance, and repair is tried on damaged trees."""

from collections.abc import Iterator
from itertools import islice
from unittest import mock

import numpy as np

import hgcompile
from benchmarks import measuring
from benchmarks.measuring import Row, seconds, speedup
from hgcompile.parsers.settling import spans
from hgcompile.parsers.settling.network import Settler
from hgcompile.parsers.settling.run import read_out
from hgcompile.text.lattice import Lattice
from tests.oracles.repair import repairs_that_restore
from tests.oracles.sentences import ENGLISH, drawn, english

REPAIR_RATE = 0.98
SEEDS = 100


def rows() -> Iterator[Row]:
    peer = "NLTK's left-corner chart"
    yield speedup("ATIS, settling", settling_seconds("atis"), peer, chart_seconds("atis"), 5)
    ours, theirs = settling_seconds("commandtalk"), chart_seconds("commandtalk")
    yield speedup("CommandTalk, settling", ours, peer, theirs, 1)._replace(target="", met=None)
    sampled = [(words, True) for words in islice(drawn(english(), 2, 20), 64)]
    yield control("English", ENGLISH, sampled)
    with mock.patch.object(spans, "MAX_UNPRUNED_UNITS", -1):
        yield control("English, if it were pruned", ENGLISH, sampled)
    for name in ("ATIS", "CommandTalk"):
        yield control(name, measuring.large_grammar(name.lower()), known_sentences(name.lower()))
    cases = 600
    restored = repairs_that_restore(cases)
    yield Row(
        "repair of English trees to depth 8, two bindings dropped or added, D = 1,024",
        f"{restored} of {cases} restored",
        target=f"{REPAIR_RATE:.0%}",
        met=restored >= REPAIR_RATE * cases,
    )


def control(name: str, grammar: object, sentences: list[tuple[list[str], bool]]) -> Row:
    """Compares what the dynamics decide with what the wiring and read-out decide without them."""
    settler = Settler(hgcompile.compile(grammar).artifact.constraints)
    units, steps, right, guessed, refuted = [], [], 0, [], []
    for words, grammatical in sentences:
        network = settler.network(Lattice.of_words(words))
        wiring, settled = network.wiring, network.settle()
        units.append(network.unit_count)
        steps.append(settled.steps)
        right += settled.status == ("grammatical" if grammatical else "ungrammatical")
        if grammatical:
            draws = (np.random.default_rng(seed).random(units[-1]) for seed in range(SEEDS))
            guessed += [read_out(wiring, activations) is not None for activations in draws]
        else:
            refuted.append(not np.isin(wiring.target.nonzero(), wiring.units).all())
    return Row(
        f"settling against chance, {name}",
        f"{right} of {len(sentences)} decided rightly, in at most {max(steps):,} steps; "
        f"{np.median(units):,.0f} units, and {max(units):,} at most; random activations parse "
        f"{sum(guessed):,} of {len(guessed):,}; the tables refute {sum(refuted)} of {len(refuted)}",
    )


def known_sentences(name: str) -> list[tuple[list[str], bool]]:
    """Gives the published sentences that have only known words, grammatical or not."""
    known = {item for rule in measuring.nltk_grammar(name).productions() for item in rule.rhs()}
    sentences = [(s.text.split(), bool(s.parses)) for s in measuring.published_sentences(name)]
    return [(words, grammatical) for words, grammatical in sentences if known.issuperset(words)]


def settling_seconds(name: str) -> float:
    network, sentences = hgcompile.compile(measuring.large_grammar(name)), known_sentences(name)

    def decide() -> None:
        for words, grammatical in sentences:
            expected = "grammatical" if grammatical else "ungrammatical"
            if network.parse(words, "settle").status != expected:
                raise RuntimeError(f"settling does not find {' '.join(words)!r} {expected}")

    return seconds(decide)


def chart_seconds(name: str) -> float:
    return measuring.left_corner_seconds(name, [words for words, _ in known_sentences(name)])
