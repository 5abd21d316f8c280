"""`hgcompile parse`."""

import json
import math
from decimal import Decimal
from pathlib import Path

import pytest
from support import GRAMMARS

import hgcompile
from hgcompile import Grammar
from hgcompile.support import limits

ENGLISH = GRAMMARS / "english.pcfg"
AMBIGUOUS = "she saw the dog with a telescope"


def grammar_file(text):
    Path("given.cfg").write_text(text)
    return "given.cfg"


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_tree_is_drawn(run):
    result = run("parse", grammar_file("S -> A 'b'\nA -> 'a'"), "a b")
    assert (result.exit_code, result.stdout) == (0, "grammatical, 1 tree\n S\n┌┴─┐\nA  b\n│\na\n")


def test_json_has_the_cheapest_trees_and_their_costs(run):
    (record,) = records(run("parse", ENGLISH, AMBIGUOUS, "--json", "-k", 5))
    assert (record["status"], record["method"], record["count"]) == ("grammatical", "chart", "2")
    assert (record["energy"], record["violations"], record["unknown_words"]) == (0, [], [])
    assert [tree[:2] for tree in record["trees"]] == [["S", ["NP", ["Pro", "she"]]]] * 2
    assert record["cost"] == record["costs"][0] < record["costs"][1]
    assert record["probability"] == pytest.approx(sum(math.exp(-cost) for cost in record["costs"]))


@pytest.mark.parametrize(("k", "drawn"), [(0, 0), (1, 1), (9, 2)])
def test_k_is_the_most_trees_shown(run, k, drawn):
    assert run("parse", ENGLISH, AMBIGUOUS, "-k", k).stdout.count("telescope") == drawn


def test_an_ungrammatical_sentence_exits_1(run):
    result = run("parse", ENGLISH, "she slept slept")
    assert result.exit_code == 1
    assert result.stdout.startswith("ungrammatical, energy 1\n  stray 'slept' at word")
    (record,) = records(run("parse", ENGLISH, "she slept xyzzy", "--json"))
    assert (record["count"], record["cost"], record["trees"]) == ("0", None, [])
    message = "unknown word 'xyzzy' at word 3"
    assert record["violations"] == [{"message": message, "energy": 1, "span": [2, 3]}]
    assert record["unknown_words"] == ["xyzzy"]


def test_infinite_counts_and_the_empty_sentence(run):
    (record,) = records(run("parse", grammar_file("S -> S S | 'a' |"), "", "--json"))
    assert (record["count"], record["trees"], record["cost"]) == ("infinite", [["S"]], None)


def test_a_count_of_more_digits_than_python_prints(run):
    rules = [f"A{level} -> A{level + 1} A{level + 1}" for level in range(14)]
    grammar = grammar_file("\n".join([*rules, "A14 -> | E", "E ->"]))
    (record,) = records(run("parse", grammar, "", "--json", "-k", 0))
    assert len(record["count"]) > 4300 and int(Decimal(record["count"])) == 2**2**14
    assert run("parse", grammar, "", "-k", 0).stdout == f"grammatical, {record['count']} trees\n"


def test_a_probability_below_any_float_is_printed(run):
    grammar = grammar_file("S -> 'a' S [0.001] | 'b' [0.999]")
    assert "probability 9.990e-601" in run("parse", grammar, "a " * 200 + "b", "-k", 0).stdout


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_very_deep_tree_is_printed(run, options):
    result = run("parse", grammar_file("S -> 'a' T\nT -> S |"), "a " * 1000, *options)
    assert (result.exit_code, result.stdout.count("T")) == (0, 1000)


def test_a_refused_figure_leaves_the_verdict(run, monkeypatch):
    monkeypatch.setattr(limits, "LEAST_ENERGY_STEPS", 0)
    result = run("parse", ENGLISH, "she she slept", "--json")
    (record,) = records(result)
    assert (result.exit_code, record["status"], record["energy"]) == (1, "ungrammatical", None)
    assert "no sentence goes on with 'she' at word 2" in result.stderr
    assert record["refused"][0] in result.stderr


@pytest.mark.parametrize(
    ("lines", "status", "complaint"),
    [
        ("she slept\nshe\nxyzzy\n1 : she slept\n0 : she\nFalse : xyzzy\n", 0, ""),
        (
            "# a remark\n\n2 : she slept\n",
            1,
            "line 3: expected 2 trees, but found 1 tree: 'she slept'",
        ),
        (
            "True : she\n",
            1,
            "line 1: expected a grammatical sentence, but it is ungrammatical: 'she'",
        ),
        ("False : she slept\n", 1, "line 1: expected an ungrammatical sentence"),
        (f"True : she\n{'she ' * 1001}\n", 2, "line 2: this sentence has 1,001 words"),
    ],
)
def test_a_batch_fails_only_on_expectations_and_bad_lines(run, lines, status, complaint):
    result = run("parse", ENGLISH, "--sentences", "-", stdin=lines)
    assert result.exit_code == status
    assert complaint in result.stderr


def test_a_batch_goes_on_after_a_bad_line_with_any_number_of_jobs(run):
    Path("many.txt").write_text(f"{AMBIGUOUS}\n{'she ' * 1001}\nthe dgo\n" * 5)
    alone, shared = (
        run("parse", ENGLISH, "--sentences", "many.txt", "--json", "--jobs", jobs)
        for jobs in (1, 2)
    )
    assert (alone.exit_code, alone.stdout) == (shared.exit_code, shared.stdout)
    assert [record["line"] for record in records(alone)] == list(range(1, 16))
    assert set(records(alone)[1]) == {"line", "sentence", "error"}


def test_a_strict_artifact_is_held_to_verdicts_but_not_to_counts(run):
    grammar = grammar_file("S -> A | B\nA -> 'a'\nB -> 'a'")
    run("compile", grammar, "-o", "strict", "--normal-form", "strict", "--no-verify")
    assert run("parse", "strict", "--sentences", "-", stdin="2 : a\n").exit_code == 0
    assert run("parse", "strict", "--sentences", "-", stdin="0 : a\n").exit_code == 1


def test_the_start_can_be_chosen(run):
    assert run("parse", ENGLISH, "the dog", "--start", "NP").exit_code == 0


def test_settling_states_its_units_and_draws_a_plot(run):
    result = run("parse", ENGLISH, AMBIGUOUS, "--method", "settle", "--json", "--plot", "run.png")
    (record,) = records(result)
    assert (result.exit_code, record["method"], record["count"]) == (0, "settle", None)
    assert f"settling a network of {record['units']} units" in result.stderr
    assert Path("run.png").read_bytes().startswith(b"\x89PNG")


def test_an_undecided_sentence_exits_3_and_contradicts_nothing(run):
    options = ["--method", "settle", "--steps", 1]
    result = run("parse", ENGLISH, AMBIGUOUS, *options)
    assert (result.exit_code, result.stdout.split()[0]) == (3, "undecided")
    result = run("parse", ENGLISH, "--sentences", "-", *options, stdin=f"True : {AMBIGUOUS}")
    assert result.exit_code == 3 and "expected" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either a SENTENCE"),
        (["she", "--sentences", "-"], "either a SENTENCE"),
        (["--sentences", "absent.txt"], "absent.txt"),
        (["she", "--plot", "run.png"], "need --method settle"),
        (["--sentences", "-", "--method", "settle", "--plot", "run.png"], "one SENTENCE"),
        (["she", "-k", "-1"], "-k"),
        (["she " * 1001], "1,001 words"),
    ],
)
def test_unusable_input_exits_2(run, arguments, message):
    result = run("parse", ENGLISH, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_settling_gives_an_energy_only_with_a_tree(run):
    arguments = ("parse", GRAMMARS / "blouw2015.cfg", "--method", "settle")
    records = [json.loads(run(*arguments, text, "--json").stdout) for text in ("c a b b", "c a")]
    assert [record["energy"] for record in records] == [0, None]
    assert "energy" not in run(*arguments, "c a").stdout


def test_loose_matching(run):
    net = hgcompile.compile(ENGLISH)
    assert "--loose would accept" in run("parse", ENGLISH, "She saw the dog.").stdout
    assert "--loose" not in run("parse", ENGLISH, "she saw the dgo.").stdout
    result = run("parse", ENGLISH, "“She saw the DOG.”", "--loose")
    assert result.exit_code == 0 and "passed over '“' '.' '”'" in result.stdout
    assert net.energy(net.parse("She saw kim!", loose=True).best) == 0
    assert net.parse("she - slept", loose=True).unknown_words == ["-"]
    other = hgcompile.compile(Grammar.fromstring("S -> 'U.S.' \"'s\" 'किताब' ',' '.'"))
    assert other.parse("u.s.’s किताब,.", loose=True)
