"""The commands surprisal and generate."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import nltk
import pytest
from support import GRAMMARS

import hgcompile
from hgcompile.reading.sources import sentences_in

GARDEN = GRAMMARS / "garden-path.pcfg"
STIMULI = """item;word;sentence
1;$x$;the horse raced past the barn fell
2;b;the horse the fell
3;c;one;cell too many
4;d;the horse fell
"""


def saved(name, text):
    Path(name).write_text(text, "utf-8")
    return name


def test_a_table_keeps_its_columns_and_goes_on_past_faults(run):
    done = run("surprisal", GARDEN, "--sentences", saved("s.csv", STIMULI), "--csv", "--next", 1)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert done.exit_code == 2
    assert "".join(row["item"] for row in rows) == "1" * 8 + "2" * 5 + "3" + "4" * 4
    assert [row["surprisal"] for row in rows[10:13]] == ["Inf", "", ""]
    assert "expected" in rows[10]["problem"] and "4 cells" in rows[13]["error"]
    fell, end = rows[6:8]
    assert (fell["word"], fell["hgcompile_word"], fell["reanalysis"]) == ("$x$", "fell", "TRUE")
    assert (fell["next_1"], end["is_end"], end["position"]) == ("<end>", "TRUE", "8")
    steps = hgcompile.compile(GARDEN).surprisal(fell["sentence"])
    assert [float(row["surprisal"]) for row in rows[:8]] == [step.surprisal for step in steps]


def test_json_has_one_object_a_word(run):
    done = run("surprisal", GARDEN, "The horse.", "--json", "--loose", "--next", 1)
    records = list(map(json.loads, done.stdout.splitlines()))
    assert done.exit_code == 1
    assert [record["word"] for record in records] == ["the", "horse", None]
    assert records[0]["likeliest"] == [{"word": "the", "probability": pytest.approx(0.7)}]
    assert (records[2]["surprisal"], records[2]["ignored"]) == ("infinite", ["."])


@pytest.mark.parametrize(
    ("lines", "status"), [("the horse\nTrue : a horse fell", 0), ("True : the horse", 1)]
)
def test_a_batch_fails_only_on_an_expectation(run, lines, status):
    assert run("surprisal", GARDEN, "--sentences", "-", stdin=lines).exit_code == status


@pytest.mark.slow
def test_workers_print_the_same(run):
    command = ["surprisal", GARDEN, "--sentences", saved("s.csv", STIMULI)]
    assert run(*command, "--jobs", 2).stdout == run(*command).stdout


def test_a_plot_shows_each_sentence_with_its_cells_as_text(run):
    run("surprisal", GARDEN, "--sentences", saved("s.csv", STIMULI), "--plot", "p.svg")
    picture = Path("p.svg").read_text("utf-8")
    for text in ("line 2: item 1, word $x$", "line 5: item 4", "raced", "given up", "infinite"):
        assert text in picture


def test_a_plot_says_when_it_leaves_sentences_out(run, monkeypatch):
    monkeypatch.setattr("hgcompile.parsers.incremental.plot.MAX_SENTENCES", 1)
    done = run("surprisal", GARDEN, "--sentences", "-", "--plot", "p.svg", stdin="a\na horse\nthe")
    assert "only the first 1 " in done.stderr
    assert done.stdout.count("total") == 3


def test_text_that_lark_cannot_split_does_not_stop_a_batch(run):
    grammar = saved("g.lark", 'start: ("a" | "aa") "b"*\n')
    done = run("surprisal", grammar, "--sentences", "-", stdin="ax\naab")
    assert (done.exit_code, done.stdout.count("total")) == (2, 1)
    assert "no terminal matches 'x'" in done.stderr and "equally probable" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["made.txt", "made.csv"])
@pytest.mark.parametrize(
    "words", [["#", ":", "3", "True"], ["sentence", ",", ";"], ['"', "\\", "=1", "é"]]
)
def test_generated_files_read_back_whatever_the_words_are(run, words, name):
    root, word = nltk.nonterminals("ROOT, W")
    sides = [(root, []), (root, [word]), (root, [word] * 3), *((word, [w]) for w in words)]
    net = hgcompile.compile(nltk.CFG(root, [nltk.Production(*side) for side in sides]))
    saved(name, run("generate", net.save("net"), "--all", "--pairs").stdout)
    expected = []
    for tree, neighbour in net.generate(None, pairs=True):
        expected += [(tree.leaves(), True), (neighbour, False)]
    read = sentences_in(name, None, net.artifact.surface.knows)
    assert [(s.text.split(), s.grammatical) for s in read] == [
        e for e in expected if e[0] is not None
    ]
    assert run("parse", "net", "--sentences", name).exit_code == 0


def test_a_pipe_finds_what_a_student_lacks_and_allows(run):
    teacher = saved("teacher.cfg", "S -> 'a' S 'b' | 'a' 'b'")
    made = run("generate", teacher, "--all", "--max-words", 6, "--pairs").stdout
    for rules, status, complaint in [
        ("S -> 'a' T\nT -> S 'b' | 'b'", 0, ""),
        ("S -> 'a' 'b' | 'a' 'a' 'b' 'b'", 1, "expected a grammatical"),
        ("S -> S S | 'a' | 'b'", 1, "expected an ungrammatical"),
    ]:
        done = run("parse", saved("student.cfg", rules), "--sentences", "-", stdin=made)
        assert done.exit_code == status and complaint in done.stderr


def test_a_pipe_fails_where_generate_refuses(run):
    made = run("generate", saved("teacher.cfg", "S -> 'a' S 'b' | 'a' 'b'"), "--all")
    done = run("parse", saved("student.cfg", "S -> 'c'"), "--sentences", "-", stdin=made.stdout)
    assert (made.exit_code, done.exit_code) == (2, 2)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [("g.lark", 'start: /[a-z]+/ "="\n', "raw text"), ("g.cfg", "S -> 'New York'", "'New York'")],
)
def test_sentences_that_a_file_cannot_hold_are_refused_but_trees_are_not(run, name, text, cause):
    done = run("generate", saved(name, text))
    assert (done.exit_code, done.stdout) == (2, "") and cause in done.stderr
    trees = run("generate", name, "--as-trees", "-n", 2).stdout
    assert run("energy", name, "--trees", "-", stdin=trees).stdout.count("energy 0") == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--all", "-n", 1], "not both"),
        (["--pairs", "--as-trees"], "no tree"),
        (["--all"], "--max-words"),
        (["--max-words", 2], "no sentence of up to 2 words"),
    ],
)
def test_generate_refuses_with_the_cause(run, options, cause):
    done = run("generate", GARDEN, *options)
    assert done.exit_code == 2 and cause in done.stderr


@pytest.mark.parametrize("branching", [0.5, 0.9])
def test_the_warning_on_endless_trees_needs_no_scipy(branching):
    code = (
        "import sys, hgcompile; hgcompile.Grammar.fromstring(sys.argv[1]);"
        "sys.exit('scipy' in sys.modules)"
    )
    text = f"S -> S S [{branching}] | 'a' [{1 - branching:.1f}]"
    assert subprocess.run([sys.executable, "-c", code, text]).returncode == 0
