"""The recurrent network's time to compile, its time a word, and how close it comes to the chart."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import hgcompile
from benchmarks.commands import ENGLISH, NLTK_SCRIPT, SENTENCE
from benchmarks.measuring import GRAMMARS, Row, process, seconds, share

DIM, MEGABYTES = 64, 1_000


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        export = ["export", ENGLISH, "--kind", "recurrent", "--dim", DIM]
        commands = [
            ["-m", "hgcompile", *export, "-o", Path(scratch, "english.npz")],
            ["-c", NLTK_SCRIPT, ENGLISH, SENTENCE],
        ]
        rounds = [[process(one, PYTHONDONTWRITEBYTECODE="") for one in commands] for _ in range(3)]
    ours, nltk = map(min, zip(*rounds, strict=True))
    work = f"`export --kind recurrent --dim {DIM}`, English"
    yield share(work, ours.seconds, "a script in which NLTK parses a sentence", nltk.seconds, 10)
    memory = f"{ours.megabytes:,.0f} MB"
    yield Row("its memory", memory, "", f"{MEGABYTES:,} MB", ours.megabytes < MEGABYTES)
    net = hgcompile.compile(ENGLISH)
    rnn = net.recurrent(DIM, brackets=True)
    yield place_row(rnn)
    yield from closeness_rows(net, rnn)


def place_row(rnn: hgcompile.RecurrentNetwork) -> Row:
    words = ("she saw the dog" + " in the park" * 332).split()
    early = seconds(lambda: [rnn.states(words[:100]) for _ in range(10)], 20) / 1_000
    whole = seconds(lambda: rnn.states(words), 20) / 1_000
    return share("a word of a sentence of 1,000", whole, "a word of one of 100", early, 1.2)


def closeness_rows(net: hgcompile.Network, rnn: hgcompile.RecurrentNetwork) -> Iterator[Row]:
    sys.path.append(str(GRAMMARS.parent / "tests"))
    from oracles.recurrent import best_bracketings, mean_error, right_branching

    # The network was measured on the sentences of seed 0.
    pairs = [(tree.leaves(), other) for tree, other in net.generate(400, seed=1, pairs=True)]
    sentences = [words for words, _ in pairs]
    for work, cases, most in [
        ("its error on 400 fresh sentences", sentences, 0.001),
        ("on 50 right-branching ones of 40 words", right_branching(50, 40), 0.02),
    ]:
        error = mean_error(net, rnn, cases)
        yield Row(work, f"{error:.2g} bits a word", "the chart", f"under {most}", error < most)
    verdicts = [(rnn.accepts(words), not rnn.accepts(other)) for words, other in pairs]
    brackets = [rnn.brackets(words) in best_bracketings(net, words) for words in sentences]
    for work, right, least in [
        ("its right verdicts on the 400 and their neighbours", np.mean(verdicts), 0.995),
        ("its bracketings that are wholly a best tree's", np.mean(brackets), 0.9),
    ]:
        yield Row(work, f"{right:.1%}", "the chart", f"{least:.1%}", right >= least)
