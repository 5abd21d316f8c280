import csv

import pytest

from hgcompile.experiments import legendre1990
from hgcompile.experiments.legendre1990 import claims, sentences
from hgcompile.programs.syntax import tree_depth


def table(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return legendre1990.reproduce().save(tmp_path_factory.mktemp("legendre"))[0].parent


@pytest.mark.slow
def test_two_thousand_sentences_come_out_exact(folder):
    rows = table(folder / "sentences.csv")
    assert [row["voice"] for row in rows].count("passive") * 2 == len(rows) == 2000
    assert all(row["output"] == row["expected"] for row in rows)
    assert len({row["input"] for row in rows}) > 1900


def test_the_sentences_reach_the_networks_depth_and_their_meanings_pass_it():
    cases = sentences.random_cases(200, seed=1)
    assert max(tree_depth(case.sentence) for case in cases) == 4
    assert max(tree_depth(case.meaning) for case in cases) == 5


def test_figure_1_has_the_papers_units(folder):
    rows = table(folder / "figure1.csv")
    layers = [row["layer"] for row in rows]
    assert (layers.count("input"), layers.count("output")) == (93, 189)
    gate = [float(row["activation"]) for row in rows if row["layer"] == "gate"]
    assert gate == sentences.ATOMS["Aux"]
    assert (folder / "figure1.png").read_bytes().startswith(b"\x89PNG")


def test_of_the_papers_claims_only_the_printed_gate_fails(folder):
    failed = [row for row in table(folder / "claims.csv") if row["verdict"] != "holds"]
    assert [row["source"] for row in failed] == ["paper", "hgcompile", "hgcompile"]
    assert "caddr" in failed[0]["claim"]
    assert "0 of 1,001" in failed[0]["measured"]


def test_a_damaged_network_fails_the_claims():
    network, cases = sentences.build_network(), sentences.random_cases(20, seed=0)
    network.layers[1].W.data[0] += 2
    network.layers[1].bias[0] = 1
    measured = claims.paper_claims(network, cases, sentences.transform_all(network, cases))
    assert (measured[1].measured[:8], measured[1].holds) == ("10 of 20", False)
    assert not next(claim for claim in measured if "footnote 5" in claim.claim).holds


def test_the_command(run, tmp_path):
    result = run("reproduce", "legendre1990", "--trials", 10)
    assert result.exit_code == 0
    assert "decodes to (V.(C.(A.B)))" in result.stdout
    assert "10 of 10" in (tmp_path / "out/legendre1990/claims.md").read_text("utf-8")
    assert run("reproduce", "smolensky2006").exit_code == 2
