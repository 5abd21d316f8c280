"""The commands `parse` and `compile` are timed as whole processes, as a user waits for them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import GRAMMARS, Row, large_grammar, process, share

ENGLISH, SENTENCE = GRAMMARS / "english.pcfg", "she saw the dog with a telescope"
NLTK_SCRIPT = (
    "import nltk, sys; grammar = nltk.PCFG.fromstring(open(sys.argv[1]).read());"
    "print(nltk.ViterbiParser(grammar).parse_one(sys.argv[2].split()))"
)
ROUNDS = 5


def _seconds(command: list[object]) -> float:
    # NLTK has its bytecode from pip, so an editable hgcompile may keep its own too.
    return process(command, PYTHONDONTWRITEBYTECODE="").seconds


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        english, atis = Path(scratch, "english"), Path(scratch, "atis")
        compile_atis = ["-m", "hgcompile", "compile", large_grammar("atis"), "-o", atis]
        commands = [
            ["-m", "hgcompile", "compile", ENGLISH, "-o", english],
            ["-m", "hgcompile", "parse", english, SENTENCE],
            ["-c", NLTK_SCRIPT, ENGLISH, SENTENCE],
            compile_atis,
            [*compile_atis, "--no-verify"],
        ]
        # They run in turns, so that a change in the machine's load meets all alike.
        rounds = [[_seconds(command) for command in commands] for _ in range(ROUNDS)]
    checking, parsing, nltk, atis_checked, atis_unchecked = map(min, zip(*rounds, strict=True))
    script = "a script in which NLTK parses it"
    yield share("`parse`, one English sentence", parsing, script, nltk, 0.9)
    yield share("`compile` with checks, English", checking, "the same script", nltk, 2.5)
    peer = "`compile --no-verify`"
    yield share("`compile` with checks, ATIS", atis_checked, peer, atis_unchecked, 10)
