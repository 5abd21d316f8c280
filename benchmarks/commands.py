"""The commands `parse` and `compile` are timed as whole processes, as a user waits for them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import compiling, inducing
from benchmarks.measuring import GRAMMARS, Process, Row, large_grammar, process, seconds, share

ENGLISH, SENTENCE = GRAMMARS / "english.pcfg", "she saw the dog with a telescope"
NLTK_SCRIPT = (
    "import nltk, sys; grammar = nltk.PCFG.fromstring(open(sys.argv[1]).read());"
    "print(nltk.ViterbiParser(grammar).parse_one(sys.argv[2].split()))"
)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from _english(Path(scratch))
        yield from _atis(Path(scratch))
        yield _induced(Path(scratch))


def _run(*command: object, **environment: str) -> Process:
    # NLTK has its bytecode from pip, so an editable hgcompile may keep its own too.
    return process(command, PYTHONDONTWRITEBYTECODE="", **environment)


def _command(*arguments: object, **environment: str) -> Process:
    return _run("-m", "hgcompile", *arguments, **environment)


def _checked(name: str, run: Process, peer: str, theirs: float, most: float) -> Row:
    row = share(f"`compile` with checks, {name}", run.seconds, peer, theirs, most)
    return row._replace(measured=f"{row.measured}, {run.megabytes:,.0f} MB")


def _english(folder: Path) -> Iterator[Row]:
    # They run in turns, so that a change in the machine's load meets all alike.
    rounds = [
        (
            _command("compile", ENGLISH, "-o", folder),
            _command("parse", folder, SENTENCE),
            _command("parse", folder, SENTENCE, NUMBA_CACHE_DIR=str(folder / f"empty-{number}")),
            _run("-c", NLTK_SCRIPT, ENGLISH, SENTENCE),
        )
        for number in range(4)
    ]
    checked, parsed, first, nltk = map(min, zip(*rounds, strict=True))
    script, same = "a script in which NLTK parses it", "the same script"
    yield share("`parse`, one English sentence", parsed.seconds, script, nltk.seconds, 0.5)
    yield share("The same, just after installing", first.seconds, same, nltk.seconds, 0.5)
    yield _checked("English", checked, same, nltk.seconds, 1.8)


def _atis(folder: Path) -> Iterator[Row]:
    atis = large_grammar("atis")
    rounds = [
        (
            _command("compile", atis, "-o", folder),
            _command("compile", atis, "--binding", "hrr", "-o", folder),
            _run("-c", compiling.NLTK_SCRIPT, atis),
        )
        for _ in range(2)
    ]
    tpr, hrr, nltk = map(min, zip(*rounds, strict=True))
    yield _checked("ATIS", tpr, "a script in which NLTK reads and converts it", nltk.seconds, 1.5)
    yield _checked("ATIS, HRR", hrr, "the same script", nltk.seconds, 3)


def _induced(folder: Path) -> Row:
    grammar = folder / "wsj.pcfg"
    _command("induce", *inducing.files(), "-o", grammar)
    unchecked = seconds(lambda: inducing.compiled(inducing.files()), repeats=2)
    checked = _command("compile", grammar, "-o", folder)
    peer = "inducing and compiling it unchecked"
    return _checked("induced grammar", checked, peer, unchecked, 8)
