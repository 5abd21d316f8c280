"""Settling beside NLTK's chart, and how often repair restores a damaged tree."""

from collections.abc import Iterator

import hgcompile
from benchmarks import measuring
from benchmarks.measuring import Row, seconds, speedup
from tests.oracles.repair import repairs_that_restore

REPAIR_RATE = 0.98


def rows() -> Iterator[Row]:
    peer = "NLTK's left-corner chart"
    yield speedup("ATIS, settling", settling_seconds("atis"), peer, chart_seconds("atis"), 5)
    ours, theirs = settling_seconds("commandtalk"), chart_seconds("commandtalk")
    yield speedup("CommandTalk, settling", ours, peer, theirs, 1)._replace(target="", met=None)
    cases = 600
    restored = repairs_that_restore(cases)
    yield Row(
        "repair of English trees to depth 8, two bindings dropped or added, D = 1,024",
        f"{restored} of {cases} restored",
        target=f"{REPAIR_RATE:.0%}",
        met=restored >= REPAIR_RATE * cases,
    )


def known_sentences(name: str) -> list[tuple[list[str], bool]]:
    """The published sentences of known words, grammatical or not."""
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
