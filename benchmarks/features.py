"""Feature grammars are timed beside NLTK's feature parser."""

import os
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


def rows() -> Iterator[Row]:
    folder = Path(os.environ["NLTK_DATA"], "grammars")
    # NLTK itself cannot read chat80.
    paths = [p for p in sorted(folder.rglob("*.fcfg")) if p.stem not in ("alvey", "chat80")]
    yield from counting_rows(paths)
    verdicts = [hgcompile.compile(path).verify().ok for path in paths]
    measured = f"{sum(verdicts)} of {len(verdicts)} verify"
    yield Row("NLTK's feature grammars, but Alvey", measured, target="all", met=all(verdicts))
    yield refusal_row(folder / "large_grammars" / "alvey.fcfg")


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
    """Times our count of the trees of generated sentences, and then NLTK's."""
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
