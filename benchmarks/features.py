"""Feature grammars beside NLTK's feature parser, and the search for the least energy."""

import os
import random
import statistics
from collections.abc import Iterator
from pathlib import Path

import nltk

import hgcompile
from benchmarks import measuring
from benchmarks.measuring import GRAMMARS, Row, seconds, speedup

REFUSAL_SECONDS, REFUSAL_MEGABYTES = 20, 1_000
# Listing a large forest would flatter the count.
SENTENCES, LONGEST, MOST_TREES = 40, 12, 100
_REFUSE = """
import sys, hgcompile
try:
    hgcompile.compile(sys.argv[1])
except hgcompile.HgcompileError as error:
    sys.exit(0 if "too large" in str(error) else str(error))
sys.exit("it compiled")
"""
_LEAST_ENERGY = """
import sys, hgcompile
assert hgcompile.compile(sys.argv[1]).parse(sys.argv[2]).energy == float(sys.argv[3])
"""


def rows() -> Iterator[Row]:
    folder = Path(os.environ["NLTK_DATA"], "grammars")
    # NLTK itself cannot read chat80.
    paths = [p for p in sorted(folder.rglob("*.fcfg")) if p.stem not in ("alvey", "chat80")]
    yield from counting_rows(paths)
    verdicts = [hgcompile.compile(path).verify().ok for path in paths]
    measured = f"{sum(verdicts)} of {len(verdicts)} verify"
    yield Row("NLTK's feature grammars, but Alvey", measured, target="all", met=all(verdicts))
    yield refusal_row(folder / "large_grammars" / "alvey.fcfg")
    yield least_energy_row()


def counting_rows(paths: list[Path]) -> Iterator[Row]:
    peer = "NLTK's FeatureChartParser, listing them"
    times = list(map(counting_seconds, paths))
    ours, theirs = map(sum, zip(*times, strict=True))
    work = f"counting the trees of {SENTENCES} generated sentences"
    yield speedup(f"NLTK's {len(paths)} feature grammars, {work} of each", ours, peer, theirs, 50)
    ratios = sorted(theirs / ours for ours, theirs in times)
    measured = (
        f"{ratios[0]:,.0f}x to {ratios[-1]:,.0f}x, median {statistics.median(ratios):,.0f}x; "
        f"{sum(ratio >= 50 for ratio in ratios)} reach 50x"
    )
    yield Row("the same, grammar by grammar", measured, peer)
    ours, theirs = counting_seconds(GRAMMARS / "agreement.fcfg")
    yield Row(f"agreement.fcfg, {work}", speedup(work, ours, peer, theirs, 50).measured, peer)


def counting_seconds(path: Path) -> tuple[float, float]:
    """Ours and NLTK's."""
    net, text = hgcompile.compile(path), path.read_text("utf-8")
    logic = nltk.sem.drt.DrtParser() if path.stem == "drt" else None
    parser = nltk.FeatureChartParser(nltk.grammar.FeatureGrammar.fromstring(text, None, logic))
    drawn = (tree.leaves() for tree in net.generate(SENTENCES, max_words=LONGEST))
    sentences = [words for words in drawn if net.parse(words).count <= MOST_TREES]

    def ours() -> list[object]:
        return [net.parse(words).count for words in sentences]

    def theirs() -> list[object]:
        return [len(list(parser.parse(words))) for words in sentences]

    if ours() != theirs():
        raise RuntimeError(f"the counts of {path.name} are not NLTK's")
    return seconds(ours, 5), seconds(theirs, 1)


def refusal_row(path: Path) -> Row:
    run = measuring.process(["-c", _REFUSE, path])
    return Row(
        "refusing Alvey for its size",
        f"{run.seconds:.3g} s, {run.megabytes:,.0f} MB",
        target=f"under {REFUSAL_SECONDS} s and {REFUSAL_MEGABYTES:,} MB",
        met=run.seconds < REFUSAL_SECONDS and run.megabytes < REFUSAL_MEGABYTES,
    )


def least_energy_row() -> Row:
    """HGCOMPILE_BASELINE may name a checkout of release 0.1.0, to run beside this one."""
    path = measuring.large_grammar("atis")
    sound = (line.text.split() for line in measuring.published_sentences("atis") if line.parses)
    sentence = " ".join(random.Random(0).sample([word for words in sound for word in words], 100))
    energy = hgcompile.compile(path).parse(sentence).energy
    work = f"ATIS, the least energy ({energy:g}) of 100 shuffled words, as a whole process"

    def timed(checkout: object) -> float:
        command = ["-P", "-c", _LEAST_ENERGY, path, sentence, energy]
        return measuring.process(command, 2, PYTHONPATH=str(checkout)).seconds

    ours = timed(Path(hgcompile.__file__).parents[1])
    if baseline := os.environ.get("HGCOMPILE_BASELINE"):
        return speedup(work, ours, "release 0.1.0", timed(baseline), 5)
    return Row(work, f"{ours:.3g} s")
