"""Under default settings nothing is wrong, misread or lost in silence."""

import contextlib
import csv
import io
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import nltk
import numpy as np
import pytest
import safetensors.numpy
from support import GRAMMARS

import hgcompile
from hgcompile import Grammar, GrammarWarning, HgcompileError
from hgcompile.errors import LimitError, UnreadableStateError
from hgcompile.text.sentences import read_sentences

ENGLISH, PAPER = GRAMMARS / "english.pcfg", GRAMMARS / "blouw2015.cfg"
TREE, BROKEN = "(S (NP (Pro she)) (VP (V slept)))", "(S (NP (Pro she)))"


@pytest.fixture(scope="module")
def net():
    return hgcompile.compile(ENGLISH)


def test_a_parse_is_true_only_if_it_is_grammatical(net):
    undecided = net.parse("she saw the dog with a telescope", "settle", steps=1)
    assert list(map(bool, [net.parse("she slept"), net.parse("the slept"), undecided])) == [
        True,
        False,
        False,
    ]


def test_every_call_that_takes_a_tree_takes_a_batch(net):
    for call in (net.cost, net.violations, net.score):
        assert call([TREE, nltk.Tree.fromstring(BROKEN)]) == [call(TREE), call(BROKEN)]
    assert net.blend([TREE], "she", "dog", 0.5) == [net.blend(TREE, "she", "dog", 0.5)]


def test_ranked_trees_are_nltks(net):
    assert next(net.parse("she slept").ranked()) == (nltk.Tree.fromstring(TREE), net.cost(TREE))


@pytest.mark.parametrize(
    "sentence",
    [
        [("she", "Pro"), ("slept", "V")],
        np.zeros(3),
        [4, 7],
        [["she", "slept"]],
        nltk.Tree.fromstring(TREE),
        {"she"},
        None,
        b"she",
        [b"she"],
        ["she", None],
    ],
    ids=repr,
)
def test_what_is_no_sentence_is_a_type_error(net, sentence):
    for call in (net.parse, lambda one: list(net.parse_all([one])), lambda one: net.verify([one])):
        with pytest.raises(TypeError, match="a string or a list of words"):
            call(sentence)


def test_words_of_other_types_are_words_where_the_grammar_has_them():
    start = nltk.Nonterminal("S")
    net = hgcompile.compile(nltk.CFG(start, [nltk.Production(start, [1, ("a", "N")])]))
    assert net.parse([1, ("a", "N")]) and net.parse([1, 2]).unknown_words == ["2"]


def test_parse_all_reads_a_file_as_the_command_does(net, tmp_path):
    (path := tmp_path / "s.txt").write_text("# note\n1 : she slept\nTrue : the slept\n")
    with path.open() as stream:
        for source in (stream, path):
            found = [(r.sentence.line, r.count, r.expectation.holds) for r in net.parse_all(source)]
            assert found == [(2, 1, True), (3, 0, False)]


@pytest.mark.parametrize(
    ("options", "others", "depth"),
    [
        ({}, {}, None),
        ({}, {}, 2),
        ({"basis": "distributed"}, {}, None),
        ({"binding": "hrr"}, {"seed": 1}, None),
    ],
)
def test_another_networks_state_is_refused(options, others, depth):
    one, twin = (hgcompile.compile(Grammar.fromstring("S -> 'a' | 'b'"), **options) for _ in "12")
    other = hgcompile.compile(Grammar.fromstring("S -> 'x' | 'y'"), **options | others)
    batch = one.encode(["(S a)", "(S b)"], depth)
    for state in (one.encode("(S a)", depth), batch[0], one.read(batch[0])):
        assert str(twin.decode(state)) == "(S a)"
        with pytest.raises(HgcompileError, match="another network"):
            other.decode(state)


@pytest.mark.slow
@pytest.mark.parametrize("circulant", ["cancelling", "summed"])
@pytest.mark.parametrize("scale", [0.8, 0.9, 1.1])
def test_a_scaled_state_never_reads_as_another_word(net, circulant, scale):
    words, read = list(net.artifact.constraints.words), 0
    for seed in range(25):
        vectors = dict(
            zip(words, np.random.default_rng(seed).normal(size=(len(words), 3)), strict=True)
        )
        hrr = hgcompile.compile(
            net.grammar, binding="hrr", dim=256, vectors=vectors, circulant=circulant
        )
        with contextlib.suppress(UnreadableStateError):
            assert str(hrr.decode(scale * hrr.encode(TREE))) == TREE
            read += 1
    assert read


@pytest.mark.parametrize(
    ("line", "parses", "grammatical"),
    [
        ("False: a b", None, False),
        ("TRUE : a b", None, True),
        ("true:a b", None, True),
        ("2\ta b", 2, True),
        ("0\t: a b", 0, False),
        ("3: a b", 3, True),
        ("Infinite : a b", float("inf"), True),
        ("False\ta b", None, False),
    ],
)
def test_expectations_as_people_type_them(line, parses, grammatical):
    assert [sentence[:4] for sentence in read_sentences([line])] == [
        ("a b", 1, parses, grammatical)
    ]


def test_a_line_of_the_grammars_own_signs_is_not_dropped_or_cut_in_silence():
    net = hgcompile.compile(Grammar.fromstring("S -> '#' 'a' | '1' ':' 'a' | 'a'"))
    with pytest.warns(GrammarWarning) as caught:
        results = list(net.parse_all(io.StringIO("# a\n# a note\n1 : a\nTrue : 1 : a\n10:30\n")))
    assert [result.sentence.text for result in results] == ["# a", "a", "1 : a", "10:30"]
    assert [str(warning.message)[:9] for warning in caught] == ["<file>:2:", "<file>:3:"]


@pytest.mark.parametrize(
    "text",
    [
        'item,sentence,note\n1,she slept,"a, b"\n2,the slept,=1+1\n',
        "\ufeffsep=;\r\nMy stimuli;;\r\n;;\r\n"
        "item;sentence;note\r\n1;she slept;a, b\r\n;;\r\n2;the slept;=1+1\r\n",
        "item\tsentence\tnote\n1\tshe slept\ta, b\n2\tthe slept\t=1+1",
    ],
)
def test_a_table_keeps_its_columns_and_its_text_stays_text(run, text):
    Path("t.csv").write_text(text, "utf-8", newline="")
    rows = list(
        csv.DictReader(io.StringIO(run("parse", ENGLISH, "--sentences", "t.csv", "--csv").stdout))
    )
    assert [
        (row["item"], row["note"], row["status"], row["count"], row["tree"]) for row in rows
    ] == [
        ("1", "a, b", "grammatical", "1", TREE),
        ("2", "\\=1+1", "ungrammatical", "0", ""),
    ]
    record = json.loads(
        run("parse", ENGLISH, "--sentences", "t.csv", "--json").stdout.splitlines()[1]
    )
    assert (record["sentence"], record["columns"]["note"]) == ("the slept", "=1+1") and record[
        "line"
    ] > 2


def test_a_bad_row_costs_one_error_and_a_clashing_heading_loses_nothing(run):
    text = 'Sentence,cost\nshe slept,-1\nshe,slept,2\n"she" slept,3\nthey slept,4\n,5\n```\n'
    result = run("parse", ENGLISH, "--sentences", "-", "--csv", stdin=text)
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert result.exit_code == 2 and [bool(row["error"]) for row in rows] == [0, 1, 1, 0, 1]
    assert (rows[0]["cost"], rows[0]["hgcompile_cost"][:4], rows[3]["line"]) == ("-1", "7.30", "5")


def test_a_table_without_the_column_is_refused(run):
    Path("t.csv").write_text("item,text\n1,she slept\n")
    assert "no column sentence" in run("parse", ENGLISH, "--sentences", "t.csv").stderr


def test_loose_matching(run, net):
    assert "--loose would accept" in run("parse", ENGLISH, "She saw the dog.").stdout
    assert "--loose" not in run("parse", ENGLISH, "she saw the dgo.").stdout
    result = run("parse", ENGLISH, "“She saw the DOG.”", "--loose")
    assert result.exit_code == 0 and "passed over '“' '.' '”'" in result.stdout
    assert net.energy(net.parse("She saw kim!", loose=True).best) == 0
    assert net.parse("she - slept", loose=True).unknown_words == ["-"]
    other = hgcompile.compile(Grammar.fromstring("S -> 'U.S.' \"'s\" 'किताब' ',' '.'"))
    assert other.parse("u.s.’s किताब,.", loose=True)


@pytest.mark.parametrize("flags", [[], ["--no-verify"]])
def test_a_users_own_report_is_never_replaced_or_removed(run, flags):
    Path("mine").mkdir()
    own = {"report.html": "<p>artifact's SHA-256</p>", "report.json": '{"sha256": 1, "ok": 1}'}
    for name, text in own.items():
        Path("mine", name).write_text(text)
    assert run("compile", PAPER, "-o", "mine", *flags).exit_code == 0
    assert Path("mine/hgcompile-report.html").exists() != bool(flags)
    assert run("verify", "mine").exit_code == 0
    hgcompile.compile(ENGLISH).save("mine")
    assert {path.name: path.read_text() for path in Path("mine").glob("*report*")} == own


def test_another_programs_tensors_are_not_replaced(run):
    safetensors.numpy.save_file({"weight": np.zeros(1)}, "network.safetensors")
    assert run("compile", PAPER, "-o", ".", "--no-verify").exit_code == 2
    assert list(safetensors.numpy.load_file("network.safetensors")) == ["weight"]


def test_an_output_named_like_an_artifact_is_that_file_and_keeps_its_mode(run):
    Path("net.safetensors").touch(0o600)
    assert run("compile", PAPER, "-o", "net.safetensors").exit_code == 0
    assert sorted(os.listdir()) == ["net.report.html", "net.report.json", "net.safetensors"]
    assert os.name == "nt" or stat.S_IMODE(os.stat("net.safetensors").st_mode) == 0o600
    assert hgcompile.load("net.safetensors").parse("a b")


def test_an_internal_failure_does_not_exit_with_1(run, monkeypatch):
    monkeypatch.setattr("hgcompile.api.network.constraints_of", lambda _: 1 / 0)
    result = run("parse", PAPER, "a b")
    assert result.exit_code == 4 and "ZeroDivisionError" in result.stderr


def test_a_damaged_or_unwritable_numba_cache_costs_only_time(tmp_path):
    (tmp_path / "twice.py").write_text(
        "from hgcompile.support.jit import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
    )
    program = """
import importlib, pathlib, twice
def fresh():
    function = importlib.reload(twice).twice
    assert function(2) == 4
    return bool(function.stats.cache_hits)
assert [fresh(), fresh()] == [False, True]
for ending in ("nbi", "nbc"):
    (path,) = pathlib.Path().rglob("*." + ending)
    path.write_bytes(path.read_bytes()[:40])
    assert [fresh(), fresh()] == [False, True]
path.unlink()
path.mkdir()
assert not fresh()
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)


def test_a_header_that_no_release_of_safetensors_reads_is_refused(monkeypatch):
    monkeypatch.setattr("hgcompile.support.limits.ARTIFACT_HEADER_BYTES", 100)
    with pytest.raises(LimitError, match="header"):
        hgcompile.compile(PAPER).artifact.to_bytes()


def test_the_limit_on_a_mat_variable_counts_names(monkeypatch, tmp_path):
    monkeypatch.setattr("hgcompile.support.limits.MAT_VARIABLE_BYTES", 200_000)
    net = hgcompile.compile(Grammar.fromstring(f"S -> '{'a' * 40_000}'"))
    with pytest.raises(LimitError, match="units is too large"):
        net.export(tmp_path / "w.mat", 1)


@pytest.mark.slow
def test_in_a_jupyter_kernel(tmp_path):
    from jupyter_client.manager import start_new_kernel

    cells = [
        f"import hgcompile; net = hgcompile.compile({str(PAPER)!r}); result = net.parse('a b')",
        "result.best",
        "result",
        "import os; os.environ['MPLBACKEND'] = 'module://not_installed_here'",
        f"!{sys.executable} -m hgcompile compile {PAPER} -o net",
        f"!{sys.executable} -m hgcompile parse net 'a b' --method settle --plot run.png",
    ]
    manager, client = start_new_kernel(kernel_name="python3", cwd=tmp_path)
    messages = []
    try:
        for cell in cells:
            client.execute_interactive(cell, output_hook=messages.append, timeout=200)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    shown = [m["content"]["data"] for m in messages if m["msg_type"] == "execute_result"]
    assert "error" not in [m["msg_type"] for m in messages] and "Traceback" not in str(messages)
    assert "<svg" in shown[0]["image/svg+xml"] and "<svg" in shown[1]["text/html"]
    assert (tmp_path / "net/report.html").exists() and (tmp_path / "run.png").exists()


def test_a_saved_grammar_keeps_how_it_was_read(tmp_path):
    grammar = Grammar.fromstring("S -> 'a' [3] | 'b' [1]", normalize=True)
    assert hgcompile.compile(grammar.save(tmp_path / "g.pcfg")).parse("a").probability == 0.75
    lark = Grammar.fromstring('start: word\nword: /a+/\n%ignore " "\n', start="word")
    with pytest.raises(hgcompile.HgcompileError, match="cannot hold a Lark grammar's terminals"):
        lark.save(tmp_path / "g.pcfg")


def test_a_piped_table_under_a_title_is_not_taken_for_sentences():
    with pytest.raises(HgcompileError, match="<stdin>:2: this line heads a table"):
        list(read_sentences(["Study 1", "item,sentence", "1,she slept"], "<stdin>"))
    assert len(list(read_sentences(["Study 1", "first, sentence"], "<stdin>"))) == 2
