"""Feature grammars beside NLTK's feature parser, and the search for the least energy."""

import os
import random
from collections.abc import Iterator
from pathlib import Path

import nltk

import hgcompile
from benchmarks import measuring
from benchmarks.measuring import GRAMMARS, Row, seconds, speedup

REFUSAL_SECONDS, REFUSAL_MEGABYTES = 20, 1_000
SENTENCES, LONGEST = 40, 12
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
    yield counting_row(GRAMMARS / "agreement.fcfg")
    for name in ("feat1", "german", "sem2"):
        yield counting_row(next(folder.rglob(f"{name}.fcfg")))
    yield verifying_row(folder)
    yield refusal_row(folder / "large_grammars" / "alvey.fcfg")
    yield least_energy_row()


def counting_row(path: Path) -> Row:
    net, text = hgcompile.compile(path), path.read_text("utf-8")
    parser = nltk.FeatureChartParser(nltk.grammar.FeatureGrammar.fromstring(text))
    sentences = [tree.leaves() for tree in net.generate(SENTENCES, max_words=LONGEST)]

    def ours() -> list[object]:
        return [net.parse(words).count for words in sentences]

    def theirs() -> list[object]:
        return [len(list(parser.parse(words))) for words in sentences]

    if ours() != theirs():
        raise RuntimeError(f"the counts of {path.name} are not NLTK's")
    work = f"{path.name}, counting the trees of {SENTENCES} generated sentences"
    peer = "NLTK's FeatureChartParser, listing them"
    return speedup(work, seconds(ours, 5), peer, seconds(theirs), 50)


def verifying_row(folder: Path) -> Row:
    verdicts = []
    for path in (path for path in folder.rglob("*.fcfg") if path.stem not in ("alvey", "chat80")):
        verdicts.append(hgcompile.compile(path).verify().ok)
    work = "NLTK's feature grammars, but Alvey and chat80, which NLTK cannot read"
    return Row(work, f"{sum(verdicts)} of {len(verdicts)} verify", target="all", met=all(verdicts))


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
