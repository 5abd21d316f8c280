"""All benchmarks share these rows, timers and real data."""

import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hgcompile.reading.sources import sentences_in
from hgcompile.text.sentences import Sentence

GRAMMARS = Path(__file__).parent.parent / "grammars"


class Row(NamedTuple):
    """A row is one line of the table. `met` is None where there is no target."""

    work: str
    measured: str
    peer: str = ""
    target: str = ""
    met: bool | None = None


class Curve(NamedTuple):
    """A curve plots seconds against some size, with a series of (size, seconds) a contender."""

    title: str
    size: str
    series: dict[str, list[tuple[float, float]]]


def speedup(work: str, ours: float, peer: str, theirs: float, target: float) -> Row:
    """Makes a row for two times in seconds, of which ours should be `target` times as fast."""
    ratio = theirs / ours
    shown = f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.2f}x"
    measured = f"{shown} ({ours:.3g} s against {theirs:.3g} s)"
    return Row(work, measured, peer, f"{target:,g}x", ratio >= target)


def share(work: str, ours: float, peer: str, theirs: float, most: float) -> Row:
    """Makes a row for two times in seconds, of which ours should be at `most` times theirs."""
    measured = f"{ours / theirs:.2f} times its time ({ours:.3g} s against {theirs:.3g} s)"
    return Row(work, measured, peer, f"at most {most:g}", ours <= most * theirs)


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """Gives the least processor time of some runs."""
    times = []
    for _ in range(repeats):
        gc.collect()
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


class Process(NamedTuple):
    seconds: float
    megabytes: float


def process(arguments: Sequence[object], repeats: int = 1, **environment: str) -> Process:
    """Gives the least wall time and peak memory of a whole Python process, which must succeed."""
    # A child's peak memory starts from its parent's, so a small process stands in between.
    starter = (
        "import resource, subprocess, sys, time; began = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", starter, sys.executable, *map(str, arguments)]
    runs = []
    for _ in range(repeats):
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        wall, peak = map(float, done.stdout.split())
        runs.append(Process(wall, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)))
    return min(runs)


def large_grammar(name: str) -> Path:
    """Gives the file of "atis" or "commandtalk"."""
    return Path(os.environ["NLTK_DATA"], "grammars", "large_grammars", f"{name}.cfg")


def sentence_file(name: str) -> Path:
    return large_grammar(name).with_name(f"{name}_sentences.txt")


def published_sentences(name: str) -> list[Sentence]:
    return list(sentences_in(sentence_file(name)))


@cache
def nltk_grammar(name: str):
    import nltk

    return nltk.CFG.fromstring(large_grammar(name).read_text("latin-1"))


@cache
def treebank():
    """Gives the treebank's trees, and the PCFG induced from them."""
    import nltk

    folder = Path(os.environ["NLTK_DATA"], "corpora", "treebank", "combined")
    reader = nltk.corpus.reader.BracketParseCorpusReader(str(folder), r".*\.mrg")
    trees = list(reader.parsed_sents())
    productions = [rule for tree in trees for rule in tree.productions()]
    return trees, nltk.induce_pcfg(nltk.Nonterminal("S"), productions)


def pyformlang_grammar(name: str):
    """Makes a new pyformlang grammar each time, since one keeps its normal form."""
    from pyformlang import cfg

    def symbol(item):
        # pyformlang takes a word and a category of the same name for one symbol.
        return cfg.Terminal(item) if isinstance(item, str) else cfg.Variable(f"<{item}>")

    source = nltk_grammar(name)
    rules = {
        cfg.Production(symbol(r.lhs()), list(map(symbol, r.rhs()))) for r in source.productions()
    }
    return cfg.CFG(start_symbol=symbol(source.start()), productions=rules)


def left_corner_seconds(name: str, sentences: list[list[str]]) -> float:
    """Times NLTK as it only fills its chart, since counting its trees would take far longer."""
    import nltk

    parser = nltk.LeftCornerChartParser(nltk_grammar(name), max_time=None)
    return seconds(lambda: all(map(parser.chart_parse, sentences)), 1)
