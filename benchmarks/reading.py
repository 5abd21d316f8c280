"""This measures an induced grammar on real text: reading times, acceptability and garden paths.

HGCOMPILE_CASES names a folder whose `reading-times` has `sentences.csv` and `regions.csv`, from
five of the Natural Stories (Futrell et al., 2021), and `garden-paths.csv`, from the SAP benchmark
(Huang et al., 2024).
"""

import csv
import os
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import hgcompile
from benchmarks import inducing
from benchmarks.measuring import Row, seconds, share

FOLDER = Path(os.environ.get("HGCOMPILE_CASES", ""), "reading-times")


def rows() -> Iterator[Row]:
    if not FOLDER.is_dir():
        yield Row("reading times", "not run: see HGCOMPILE_CASES", met=False)
        return
    net = inducing.compiled(inducing.files())
    sentences = {row["sentence_id"]: row["sentence"] for row in table("sentences")}
    steps = {number: net.surprisal(text) for number, text in sentences.items()}
    yield from gain_rows({number: own.by_region() for number, own in steps.items()})
    yield acceptability_row(net, list(sentences.values()))
    yield from garden_path_rows(net)
    marks = Counter(step.reanalysis for own in steps.values() for step in own[:-1])
    yield Row("the stories' words with a reanalysis", f"{marks[True] / marks.total():.1%}")
    some = list(sentences.values())[::5]
    ours = seconds(lambda: list(map(net.surprisal, some)))
    parsing = seconds(lambda: [(parse.cost, parse.probability) for parse in map(net.parse, some)])
    row = share("the stories, `surprisal`", ours, "`parse`, with cost and probability", parsing, 0)
    yield row._replace(target="", met=None)


def table(name: str) -> list[dict[str, str]]:
    with open(FOLDER / f"{name}.csv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def gain_rows(by_region: dict[str, hgcompile.Steps]) -> Iterator[Row]:
    """Gives the gain in log-likelihood of least squares on log reading time.

    The base has the story, the zone and the region, and for this region and the one before it the
    length, its square and closing punctuation. A predictor enters for both regions.
    """
    regions = table("regions")
    steps = [by_region[row["sentence_id"]][int(row["region"]) - 1] for row in regions]
    if [step.word for step in steps] != [row["word"] for row in regions]:
        raise RuntimeError("our regions are not the corpus's")

    def column(name: str) -> np.ndarray:
        return np.array([float(row[name]) for row in regions])

    def both(values) -> list[np.ndarray]:
        return [np.array(values, float), np.roll(values, 1)]

    kept, logs = column("zone") > 1, np.log(column("ms"))

    def fit(columns: list[np.ndarray]) -> tuple[float, np.ndarray]:
        design = np.column_stack(columns)[kept]
        weights = np.linalg.lstsq(design, logs[kept])[0]
        return -kept.sum() / 2 * np.log(np.sum((logs[kept] - design @ weights) ** 2)), weights

    lengths = np.array([len(step.word) for step in steps])
    base = [column("story") == story for story in np.unique(column("story"))]
    base += [column("zone"), column("region"), *both(lengths), *both(lengths**2)]
    base += both([not step.word[-1].isalnum() for step in steps])
    for name, columns, target in [
        ("gain on reading times", base, 120),
        ("the same, with log frequency in the base", base + both(column("log2_frequency")), 20),
    ]:
        ours, weights = fit(columns + both([step.surprisal for step in steps]))
        theirs, without = fit(columns + both(column("distilgpt2")))[0], fit(columns)[0]
        rises = min(weights[-2:]) > 0
        measured = f"{ours - without:.0f}, {'both slopes positive' if rises else 'a wrong sign'}"
        peer = f"distilgpt2: {theirs - without:.0f}"
        yield Row(name, measured, peer, f"at least {target}", rises and ours - without >= target)


def acceptability_row(net: hgcompile.Network, sentences: list[str]) -> Row:
    chance = random.Random(0)

    def shuffled(text: str) -> str:
        body, stop = re.fullmatch(r"(.*?)([.!?]?'?)", text).groups()
        return " ".join(chance.sample(body.split(), len(body.split()))) + stop

    real, mixed = (
        np.array([net.parse(text).acceptability for text in texts])
        for texts in (sentences, map(shuffled, sentences))
    )
    area = np.mean(np.sign(real[:, None] - mixed) + 1) / 2
    measured = f"AUC {area:.3f}, with means of {real.mean():.2f} and {mixed.mean():.2f}"
    work = "acceptability of the stories' sentences against their shuffles"
    return Row(work, measured, target="at least 0.93", met=area >= 0.93)


def garden_path_rows(net: hgcompile.Network) -> Iterator[Row]:
    def critical(text: str, place: str) -> hgcompile.Step:
        return net.surprisal(text).by_region()[int(place) - 1]

    items = table("garden-paths")
    paths = [critical(row["ambiguous"], row["disambPositionAmb"]) for row in items]
    controls = [critical(row["unambiguous"], row["disambPositionUnamb"]) for row in items]
    harder = sum(a.surprisal > b.surprisal for a, b in zip(paths, controls, strict=True))
    work = "garden paths that are harder than their controls"
    yield Row(work, f"{harder} of {len(items)}", target="all", met=harder == len(items))
    marked, false = (sum(step.reanalysis for step in steps) for steps in (paths, controls))
    yield Row(
        "garden paths and controls with a reanalysis at the critical word",
        f"{marked} and {false}",
        target="at least 40, and at most 3",
        met=marked >= 40 and false <= 3,
    )
