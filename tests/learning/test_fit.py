"""Strengths from ratings."""

import json
from itertools import product

import numpy as np
import pytest
from oracles.ratings import GRAMMAR, STRENGTHS, TOP, synthetic_ratings

import hgcompile
from hgcompile import Grammar, HgcompileError

TOY = """
S -> NP V
NP -> Det N
Det -> 'the'
N -> 'dog' | 'cat'
V -> 'barks' | 'purrs'
Adv -> 'loudly'
"""
TRUTH = {"Det": 0.4, "N": 1.1, "V": 1.3}
SENTENCES = [
    " ".join(filter(None, words))
    for words in product(["the", "", "the the"], ["dog", "cat", "dog cat"], ["barks", "purrs", ""])
]


def toy_ratings(strengths=TRUTH, sentences=SENTENCES):
    net = hgcompile.compile(Grammar.fromstring(TOY), strengths=strengths)
    return [(sentence, 5 - net.parse(sentence).energy) for sentence in sentences]


def fit(ratings, strengths=None, **options):
    return hgcompile.fit(Grammar.fromstring(TOY), ratings, strengths, **options)


def table(ratings, delimiter=","):
    return "\n".join(delimiter.join(map(str, row)) for row in [("sentence", "rating"), *ratings])


@pytest.mark.slow
def test_strengths_come_back_from_synthetic_ratings():
    """The benchmarks run ten seeds."""
    result = hgcompile.fit(GRAMMAR, ratings := synthetic_ratings(seed=0))
    assert {name: result.strengths[name] for name in STRENGTHS} == pytest.approx(
        STRENGTHS, abs=0.25
    )
    assert result.intercept == pytest.approx(TOP, abs=0.15)
    assert 0.25 < result.cross_validated_error < 0.4
    assert result.cross_validated_r_squared < result.r_squared
    net = hgcompile.compile(GRAMMAR, strengths=result.strengths)
    energies = [net.parse(sentence).energy for sentence, _ in ratings]
    assert [judged.energy for judged in result.sentences] == pytest.approx(energies)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (20, 7), (0.05, -3), (-1, 8)])
def test_strengths_are_in_points_of_any_scale(scale, shift):
    result = fit([(sentence, scale * rating + shift) for sentence, rating in toy_ratings()])
    found = {name: result.strengths[name] / abs(scale) for name in TRUTH}
    assert found == pytest.approx(TRUTH, abs=0.03)
    assert result.slope == -np.sign(scale)
    assert any("low rating" in note for note in result.notes) == (scale < 0)


def test_ratings_that_are_noise_predict_nothing():
    noise = np.random.default_rng(0).normal(4, 1, len(SENTENCES)).tolist()
    assert fit(list(zip(SENTENCES, noise, strict=True))).cross_validated_r_squared < 0.1


def test_what_the_data_cannot_decide_is_named():
    assert "no sentence's best analysis breaks it" in fit(toy_ratings()).undecided["Adv"]
    # A determiner is missing just where a verb is.
    subjects = ["dog", "cat", "dog cat", "cat dog", "dog dog"]
    together = [*subjects, *(f"the {subject} barks" for subject in subjects)]
    undecided = fit(toy_ratings(sentences=together)).undecided
    assert (undecided["Det"], "N" in undecided) == ("it is only broken together with V", False)


def test_a_soft_rule_among_the_starting_strengths_is_fitted():
    sentences = [*SENTENCES, "barks the dog", "purrs the cat", "barks dog"]
    result = fit(toy_ratings(TRUTH | {"S -> V NP": 0.7}, sentences), {"S -> V NP": 1})
    assert result.strengths["S -> V NP"] == pytest.approx(0.7, abs=0.03)


def test_a_table_as_an_experiment_leaves_it(tmp_path):
    rows = [
        (f"{sentence.capitalize()}.", f"{rating + offset:.2f}".replace(".", ","))
        for (sentence, rating), offset in product(toy_ratings(), [-1, 1])
    ]
    (tmp_path / "r.csv").write_text(
        "Pilot\n" + table([*rows, ("the dog", "NA"), ("Total", 95)], ";")
    )
    result = fit(tmp_path / "r.csv", loose=True)
    assert result.strengths == pytest.approx(fit(toy_ratings()).strengths, abs=1e-3)
    for note in ("left out 1 row", "'Total'", "their mean", "capitals and punctuation"):
        assert note in "".join(result.notes)


@pytest.mark.parametrize(
    ("ratings", "cause"),
    [
        (toy_ratings()[:9], "10 sentences or more"),
        ([(sentence, 3) for sentence in SENTENCES], "the same rating"),
        ([(f"the dog barks {n}", n) for n in range(12)], "the same energy"),
        ([(sentence, 1e9 * rating) for sentence, rating in toy_ratings()], "multiply them"),
        ([*toy_ratings(), ("dog", "good")], "pair 28: the rating 'good' is not a number"),
        ([*toy_ratings(), ("", 1)], "pair 28: this rating has no sentence"),
        (SENTENCES, "pairs"),
    ],
)
def test_ratings_that_cannot_be_fitted_are_refused(ratings, cause):
    with pytest.raises(HgcompileError, match=cause):
        fit(ratings)


def test_the_command_writes_strengths_that_compile_takes(run, tmp_path):
    (tmp_path / "toy.cfg").write_text(TOY)
    (tmp_path / "r.csv").write_text(table(toy_ratings()))
    text = run("fit", "toy.cfg", "r.csv", "-o", "fitted.csv").stdout
    assert "cross-validated: R² 1.00" in text
    assert "Adv: no sentence's best analysis breaks it" in text
    assert (tmp_path / "fitted.png").read_bytes().startswith(b"\x89PNG")
    record = json.loads(run("fit", "toy.cfg", "r.csv", "-o", "fitted.tsv", "--json").stdout)
    for name in ("fitted.csv", "fitted.tsv"):
        parsed = run("parse", "toy.cfg", "dog barks", "--strengths", name, "--json").stdout
        assert json.loads(parsed)["energy"] == record["strengths"]["Det"]


@pytest.mark.parametrize(
    ("rows", "output", "cause"),
    [
        ("\ndog,good", "old.csv", "r.csv:29: the rating 'good' is not a number"),
        ("", "r.csv", "the table of ratings itself"),
        ("", ".", "a folder"),
        ("", "fit.png", "both the table and the plot"),
    ],
)
def test_a_refusal_leaves_the_files_whole(run, tmp_path, rows, output, cause):
    files = {"toy.cfg": TOY, "r.csv": table(toy_ratings()) + rows, "old.csv": "earlier"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    refused = run("fit", "toy.cfg", "r.csv", "-o", output)
    assert (refused.exit_code, cause in refused.stderr) == (2, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


@pytest.mark.slow
def test_a_strength_whose_standard_error_misleads_is_undecided():
    """A missing noun costs about what a stray determiner and a missing pronoun do."""
    fitted = hgcompile.fit(GRAMMAR, synthetic_ratings(7, balanced=False))
    assert fitted.strengths["N"] < STRENGTHS["N"] - 0.25
    assert "fits about as well" in fitted.undecided["N"]


def test_fit_and_parse_give_the_same_energies_under_the_same_options(run, tmp_path):
    (tmp_path / "toy.cfg").write_text(TOY)
    plain = [("*" * (rating < 4) + text, rating) for text, rating in toy_ratings()]
    typed = [(f"{text.capitalize()}.", rating) for text, rating in toy_ratings()]
    for ratings, options in (([*plain, ("the wug barks", 3)], []), (typed, ["--loose"])):
        (tmp_path / "r.csv").write_text(table(ratings))
        fitted = json.loads(
            run("fit", "toy.cfg", "r.csv", "-o", "f.csv", "--json", *options).stdout
        )
        command = ["parse", "toy.cfg", "--sentences", "r.csv", "--strengths", "f.csv", "--json"]
        parsed = map(json.loads, run(*command, *options).stdout.splitlines())
        energies = {row["sentence"]: row["energy"] for row in fitted["sentences"]}
        assert {row["sentence"]: row["energy"] for row in parsed} == pytest.approx(energies)
    refused = run("fit", "toy.cfg", "r.csv", "-o", "f.csv")
    assert refused.exit_code == 2 and "r.csv:2: " in refused.stderr and "--loose" in refused.stderr


def test_the_columns_of_sentences_and_ratings_can_be_named(run, tmp_path):
    (tmp_path / "toy.cfg").write_text(TOY)
    lines = (json.dumps({"Text": text, "z": rating}) for text, rating in toy_ratings())
    (tmp_path / "r.jsonl").write_text("\n".join(lines))
    (tmp_path / "r.txt").write_text(
        table(toy_ratings(), "\t").replace("sentence\trating", "Text\tz")
    )
    for name in ("r.jsonl", "r.txt"):
        command = ["fit", "toy.cfg", name, "-o", "f.csv", "--json", "--column", "Text"]
        refusal = run(*command).stderr
        assert "no column rating; its columns are 'Text', 'z'" in refusal
        assert "--rating-column" in refusal
        record = json.loads(run(*command, "--rating-column", "z").stdout)
        assert record["strengths"] == fit(toy_ratings()).strengths


def test_a_data_frames_columns_can_be_named():
    class Frame(dict):
        columns = ("text", "z")

    frame = Frame(zip(Frame.columns, zip(*toy_ratings(), strict=True), strict=True))
    assert fit(frame, column="text", rating_column="z").strengths == fit(toy_ratings()).strengths
    with pytest.raises(HgcompileError, match="its columns are 'text', 'z'"):
        fit(frame)


def test_the_plot_replaces_an_earlier_fits_but_no_picture_of_the_users(run, tmp_path):
    (tmp_path / "toy.cfg").write_text(TOY)
    (tmp_path / "r.csv").write_text(table(toy_ratings()))
    (tmp_path / "f.png").write_bytes(b"\x89PNG mine")
    for _ in range(2):
        assert "f-2.png" in run("fit", "toy.cfg", "r.csv", "-o", "f.csv").stdout
    assert sorted(path.name for path in tmp_path.glob("*.png")) == ["f-2.png", "f.png"]
    assert (tmp_path / "f.png").read_bytes() == b"\x89PNG mine"


def test_the_faults_of_ratings_and_strengths_stop_at_20():
    for arguments in ([[("dog", "good")] * 25], [toy_ratings(), {f"Z{n}": 1 for n in range(25)}]):
        with pytest.raises(HgcompileError, match="5 more faults") as refusal:
            fit(*arguments)
        assert len(str(refusal.value).splitlines()) == 21
