"""The effect of surprisal on reading times."""

import csv
import json

import numpy as np
import pytest
from oracles.reading_times import SLOPE, SPILLOVER, synthetic_times
from support import GRAMMARS, ROOT

import hgcompile

EXAMPLE = ROOT / "examples/synthetic-reading-times.csv"
HEADINGS = ["sentence", "region", "word", "ms"]


@pytest.fixture(scope="module")
def net():
    return hgcompile.compile(hgcompile.induce(GRAMMARS / "little_treebank.mrg"))


@pytest.fixture(scope="module")
def rows(net):
    return synthetic_times(net, seed=0)


@pytest.fixture(scope="module")
def effect(net):
    return net.regress(EXAMPLE)


def saved(path, headings, rows):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([headings, *rows])
    return path


def test_the_examples_known_effects_come_back(rows, effect):
    with open(EXAMPLE, encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [HEADINGS, *(list(map(str, row)) for row in rows)]
    assert abs(effect.slope - SLOPE) < 2.5 * effect.slope_error < 1
    assert abs(effect.spillover - SPILLOVER) < 2.5 * effect.spillover_error < 1


def test_the_fit_is_that_of_the_whole_model(net, rows, tmp_path):
    control = np.random.default_rng(0).random(len(rows))
    path = saved(tmp_path / "t.csv", [*HEADINGS, "f"], map(lambda r, f: (*r, f), rows, control))
    texts = dict.fromkeys(row[0] for row in rows)
    bits = [step.surprisal for text in texts for step in net.surprisal(text).by_region()]
    _, regions, words, times = map(np.array, zip(*rows, strict=True))
    lengths, logs = np.char.str_len(words), np.log(times)[regions > 1]
    own = [bits, lengths, lengths**2, np.char.endswith(words, "."), control]
    columns = [c for one in own for c in (one, np.roll(one, 1))] + [regions, regions**0]
    design = np.delete(np.column_stack(columns)[regions > 1], 7, axis=1)
    (weights, (error,), *_), (_, (base_error,), *_) = (
        np.linalg.lstsq(part, logs) for part in (design, design[:, 2:])
    )
    spread = error / (len(logs) - design.shape[1]) * np.linalg.inv(design.T @ design)[0, 0]
    fit, typical = net.regress(path, controls=["f"]), np.exp(logs.mean())
    assert [fit.slope, fit.spillover, fit.slope_error, fit.gain] == pytest.approx(
        [*typical * weights[:2], typical * spread**0.5, len(logs) / 2 * np.log(base_error / error)]
    )


def test_readers_rows_and_a_second_table_give_the_same_fit(net, rows, effect, tmp_path):
    items = {text: n for n, text in enumerate(dict.fromkeys(row[0] for row in rows))}
    trials = [(items[text], n, ms * k) for text, n, _, ms in rows[::-1] for k in (0.5, 2)]
    times = saved(tmp_path / "t.csv", ["Item", "zone", "RT"], [*trials, (0, 2, "NA")])
    texts = saved(tmp_path / "s.csv", ["text", "item"], items.items())
    fit = net.regress(times, texts, column="text", region_column="zone", time_column="RT")
    assert (fit.slope, fit.gain) == pytest.approx((effect.slope, effect.gain))
    assert fit.notes == ["left out 1 row with no time"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("She fell.", 0, "She", 300), "t.csv:2: regions are .* from 1"),
        (("She fell.", 1, "fell", 300), "region 1 is 'She', not 'fell'"),
        (("She fell.", 2, "fell", -3), "above 0"),
        (("She fell.", 2, "fell", "slow"), "t.csv:2: .*slow"),
        (("She fell.", 2, "fell", 300), "too few"),
    ],
)
def test_a_table_that_cannot_be_fitted_is_refused(net, tmp_path, row, message):
    with pytest.raises(hgcompile.HgcompileError, match=message):
        net.regress(saved(tmp_path / "t.csv", HEADINGS, [row]))


def test_the_command_prints_the_effect_and_draws_it(run, net, effect, tmp_path):
    net.grammar.save(tmp_path / "g.pcfg")
    done = run("regress", "g.pcfg", EXAMPLE, "--json", "--plot", "e.svg")
    assert json.loads(done.stdout) == effect.to_json()
    assert f"{effect.slope:+.2f} ± " in (tmp_path / "e.svg").read_text("utf-8")
    done = run("regress", "g.pcfg", EXAMPLE, "--time-column", "RT")
    assert (done.exit_code, "--time-column" in done.stderr) == (2, True)
