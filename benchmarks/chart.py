"""The chart parser is timed beside NLTK's parsers and pyformlang."""

import itertools
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import nltk

import hgcompile
from benchmarks import measuring
from benchmarks.measuring import GRAMMARS, Curve, Row, seconds, speedup

MEGABYTES_FOR_100_WORDS = 2_000


def rows() -> Iterator[Row]:
    atis = count_seconds("atis")
    yield speedup("ATIS, verdict and count", atis, "pyformlang `contains`", contains_seconds(), 40)
    for name, title, ours, target in [
        ("atis", "ATIS", atis, 150),
        ("commandtalk", "CommandTalk", count_seconds("commandtalk"), 100),
    ]:
        work, peer = f"{title}, verdict and count", "NLTK's left-corner chart"
        theirs = measuring.left_corner_seconds(name, grammatical_sentences(name))
        yield speedup(work, ours, peer, theirs, target)
    yield best_parse_row()
    with tempfile.TemporaryDirectory() as folder:
        yield long_sentence_row(Path(folder))
        yield from cold_start_rows(Path(folder))


def curves() -> Iterator[Curve]:
    ours = {length: treebank_sentences(length, length)[:1] for length in (5, 10, 20, 40)}
    ours |= {length: [joined_sentence(length)] for length in (70, 100)}
    theirs = {length: treebank_sentences(length, length)[:1] for length in (5, 10, 15)}
    yield Curve(
        "Treebank, best parse",
        "words",
        {
            "hgcompile": [(n, seconds(partial(best_parses, some))) for n, some in ours.items()],
            "NLTK's ViterbiParser": [
                (n, seconds(partial(viterbi_parses, some), 1)) for n, some in theirs.items()
            ],
        },
    )
    network = hgcompile.compile(GRAMMARS / "english.pcfg")
    series = {"verdict": [], "exact count": [], "least energy, one stray word": []}
    for phrases in (5, 20, 80, 330):
        words = ("she saw the dog" + " near the park" * phrases).split()
        damaged = [*words[: len(words) // 2], "they", *words[len(words) // 2 :]]
        works = [(words, "status"), (words, "count"), (damaged, "energy")]
        for points, (sentence, figure) in zip(series.values(), works, strict=True):
            points.append((len(sentence), seconds(partial(ask, network, sentence, figure), 2)))
    yield Curve("English, with every attachment ambiguous", "words", series)


def ask(network: hgcompile.Network, sentence: list[str], figure: str) -> object:
    return getattr(network.parse(sentence), figure)


@cache
def grammatical_sentences(name: str) -> list[list[str]]:
    return [s.text.split() for s in measuring.published_sentences(name) if s.parses]


def count_seconds(name: str) -> float:
    network = hgcompile.compile(measuring.large_grammar(name))

    def counts() -> list[object]:
        return [network.parse(words).count for words in grammatical_sentences(name)]

    published = [s.parses for s in measuring.published_sentences(name) if s.parses]
    if counts() != published:
        raise RuntimeError(f"the counts of {name} are not the published ones")
    return seconds(counts, 5)


def contains_seconds() -> float:
    grammar, sentences = measuring.pyformlang_grammar("atis"), grammatical_sentences("atis")
    # The first call converts the grammar to normal form, which is not timed.
    grammar.contains(sentences[0])

    def decide() -> None:
        if not all(map(grammar.contains, sentences)):
            raise RuntimeError("pyformlang rejects a grammatical sentence")

    return seconds(decide, 1)


@cache
def treebank_network() -> hgcompile.Network:
    return hgcompile.compile(measuring.treebank()[1])


def treebank_sentences(shortest: int, longest: int) -> list[list[str]]:
    sentences = (tree.leaves() for tree in measuring.treebank()[0] if tree.label() == "S")
    return [words for words in sentences if shortest <= len(words) <= longest]


def joined_sentence(length: int) -> list[str]:
    """Joins the treebank's first words, since it has no sentence of just this length."""
    words = itertools.chain.from_iterable(treebank_sentences(1, length))
    return list(itertools.islice(words, length))


def best_parses(sentences: list[list[str]]) -> list[nltk.Tree]:
    return [treebank_network().parse(words).best for words in sentences]


def viterbi_parses(sentences: list[list[str]]) -> list[nltk.Tree]:
    parser = nltk.ViterbiParser(measuring.treebank()[1], max_time=None)
    return [parser.parse_one(words) for words in sentences]


def best_parse_row() -> Row:
    sentences = [treebank_sentences(length, length)[0] for length in range(10, 16)]
    best_parses(sentences)
    ours, theirs = (
        seconds(partial(best_parses, sentences), 5),
        seconds(partial(viterbi_parses, sentences), 1),
    )
    return speedup(
        "treebank, best parse, 10 to 15 words", ours, "NLTK's ViterbiParser", theirs, 1000
    )


def long_sentence_row(folder: Path) -> Row:
    artifact = treebank_network().save(folder / "treebank")
    run = measuring.process(["-m", "hgcompile", "parse", artifact, " ".join(joined_sentence(100))])
    return Row(
        "treebank, the `parse` command on 100 words",
        f"{run.megabytes:,.0f} MB, {run.seconds:.3g} s",
        target=f"under {MEGABYTES_FOR_100_WORDS:,} MB",
        met=run.megabytes < MEGABYTES_FOR_100_WORDS,
    )


def cold_start_rows(folder: Path) -> Iterator[Row]:
    artifact = hgcompile.compile(GRAMMARS / "english.pcfg").save(folder / "english")
    command = ["-m", "hgcompile", "parse", artifact, "she saw the dog"]
    for work, repeats in [("first ever, as Numba compiles", 1), ("with Numba's cache", 3)]:
        run = measuring.process(command, repeats, NUMBA_CACHE_DIR=str(folder / "cache"))
        yield Row(f"the `parse` command, {work}", f"{run.seconds:.3g} s")
