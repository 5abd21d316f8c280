"""Sentence files and tables as people have them, through the commands that read them."""

import csv
import io
import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support import GRAMMARS, ROOT

import hgcompile
from hgcompile import HgcompileError
from hgcompile.text.sentences import read_sentences

ENGLISH = GRAMMARS / "english.pcfg"
GRAMMAR = "S -> N V\nN -> 'geese' | 'swans'\nV -> 'honk'"


@pytest.fixture
def parse(run):
    Path("g.cfg").write_text(GRAMMAR)

    def parse_file(name, text, *options):
        if name != "-":
            Path(name).write_text(text, "utf-8")
        return run("parse", "g.cfg", "--sentences", name, *options, stdin=text)

    return parse_file


def rows(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def texts(text, name="s.txt", **options):
    return [sentence.text for sentence in read_sentences(text.split("\n"), name, **options)]


@pytest.mark.slow
def test_the_files_of_other_tools_and_corpora(cases, run, monkeypatch):
    monkeypatch.chdir(cases / "corpora")
    table = Path("expected.tsv").read_text("utf-8").splitlines()[1:]
    assert table
    for name, line, status, says in (row.split("\t") for row in table):
        piped, said = None, ""
        for command in line.split(" | "):
            done = run(*shlex.split(command)[1:], stdin=piped)
            piped, said = done.stdout, said + done.stderr
        said = piped + said.replace(name, "")
        assert (done.exit_code, says.lower() in said.lower()) == (int(status), True), name


TABLES = [
    "item,Text\n1,geese honk\n2,swans\n",
    "item;Text\n1;geese honk\n2;swans\n",
    "item\tText\n1\tgeese honk\n2\tswans\n",
    '"item" "Text"\n"a" 1 "geese honk"\n"b" 2 "swans"\n',
    '"item","Text"\n"a",1,"geese honk"\n"b",2,"swans"\n',
    'item,Text,"a long\nnote"\n1,geese honk,\n2,swans,\n',
    '{"item": 1, "Text": "geese honk"}\n\n{"Text": ["swans"], "item": 2}\n',
    '```jsonl\n// a note\n{"item": 1, "Text": "geese honk"}\n{"item": 2, "Text": "swans"}\n```',
]


@pytest.mark.parametrize("name", ["t.csv", "t.txt", "-"])
@pytest.mark.parametrize("text", TABLES)
def test_a_column_is_named_or_the_columns_are_listed(parse, name, text):
    found = rows(parse(name, text, "--csv", "--column", "text"))
    assert [(row["item"], row["Text"], row["status"]) for row in found] == [
        ("1", "geese honk", "grammatical"),
        ("2", "swans", "ungrammatical"),
    ]
    assert rows(parse(name, text.replace("Text", "sentence"), "--csv"))[0]["count"] == "1"
    for options, column in (([], "sentence"), (["--column", "words"], "words")):
        refused = parse(name, text, *options)
        assert (refused.exit_code, refused.stdout) == (2, "")
        assert f"no column {column}; its columns are 'item', 'Text'" in refused.stderr
        assert "--column" in refused.stderr


def test_every_reader_of_sentences_takes_the_column(run):
    Path("g.cfg").write_text(GRAMMAR)
    Path("t.csv").write_text("sentence,text\n1,geese honk\n")
    options = ["g.cfg", "--sentences", "t.csv", "--column", "text"]
    assert run("surprisal", *options).stdout.startswith("line 2: sentence 1\n")
    assert "1 given, 1 with a parse" in run("verify", *options).stdout
    assert all(hgcompile.compile("g.cfg").parse_all(Path("t.csv"), column="text"))
    assert run("parse", "g.cfg", "geese honk", "--column", "text").exit_code == 2


@pytest.mark.parametrize(
    "text",
    ["Study 1\n\nitem\ttext\n1\ta\n2\tb", "gj04\t1\t\ta b\ngj04\t0\t*\tb a", "id, text\n1, a"],
)
def test_a_table_under_a_title_or_with_no_header_is_not_taken_for_sentences(text):
    with pytest.raises(
        HgcompileError, match=r"no column sentence; its columns are '(item|gj04|id)'"
    ):
        texts(text, "t.csv" if ", " in text else "t.txt")


@pytest.mark.parametrize("name", ["s.txt", "s.csv"])
@pytest.mark.parametrize(
    "text",
    [
        "If it rains, we stay\nIf it snows, we go",
        'Look here\nShe said "yes," and left\nHe said "no," and stayed',
        "So it went\n1,000 geese came\n2,000 swans left",
        '"Well\nhe said\nno more',
    ],
)
def test_sentences_with_commas_and_quotes_are_no_table(name, text):
    assert texts(text, name) == text.split("\n")


def test_json_lines_go_on_past_a_bad_line_and_lose_no_key_in_silence(parse):
    text = (
        '{"sentence": "geese honk", "ok": true}\n[1]\n{"sentence": "swans", "new": null}\n{"a":1}'
    )
    done = parse("t.jsonl", text, "--csv")
    assert [(row["ok"], bool(row["error"])) for row in rows(done)] == [
        ("true", False),
        ("", True),
        ("", False),
        ("", True),
    ]
    assert done.exit_code == 2 and done.stderr.count("such as 'new'") == 1
    assert "new" in json.loads(parse("t.jsonl", text, "--json").stdout.split("\n")[2])["columns"]
    array = json.dumps([{"sentence": "geese honk"}], indent=1)
    assert "one object a line" in parse("t.json", array).stderr


def test_json_stays_a_sentence_for_a_grammar_of_json():
    grammar = 'start: "{" ESCAPED_STRING ":" INT "}"\n%import common (ESCAPED_STRING, INT)'
    net = hgcompile.compile(hgcompile.Grammar.fromstring(grammar))
    assert [r.count for r in net.parse_all(io.StringIO('{"sentence":1}\n{"a":2}'))] == [1, 1]


@pytest.mark.parametrize("head", ["", "sentence\n"])
def test_a_star_marks_a_sentence_as_ungrammatical(parse, head):
    assert parse("s", f"{head}geese honk\n*honk geese\n * geese\n").exit_code == 0
    failed = parse("s", f"{head}*swans honk\n")
    assert failed.exit_code == 1 and "but it is grammatical: 'swans honk'" in failed.stderr


@pytest.mark.parametrize(("word", "line"), [("*", "* a"), ("*", "*a"), ("*T*", "*T* b")])
def test_a_star_that_the_grammar_has_is_a_word(word, line):
    net = hgcompile.compile(hgcompile.Grammar.fromstring(f"S -> '{word}' 'a'"))
    (result,) = net.parse_all(io.StringIO(line))
    assert (result.sentence.text, result.sentence.grammatical) == (line, None)


@pytest.mark.parametrize("command", ["parse", "surprisal", "verify"])
@pytest.mark.parametrize("text", ["", "# a note\n\n", "item,sentence\n"])
def test_no_sentences_is_unusable_input(run, command, text):
    Path("g.cfg").write_text(GRAMMAR)
    done = run(command, "g.cfg", "--sentences", "-", stdin=text)
    assert done.exit_code == 2 and "<stdin> holds no sentence" in done.stderr


def test_a_tables_bad_rows_are_told_of_up_to_20(parse):
    done = parse("t.csv", "item,sentence\n" + "1,\n" * 25, "--csv")
    assert (done.stderr.count("has no sentence"), len(rows(done))) == (20, 25)
    assert "5 more faults" in done.stderr


CONDITIONS = "condition,sentence\n-1,geese honk\n-NUM,geese honk\n+NUM,swans honk\n\\a,swans honk\n"


def test_the_first_cell_that_gets_a_backslash_is_warned_of_once(parse):
    for _ in range(2):
        done = parse("t.csv", CONDITIONS, "--csv")
        assert [row["condition"] for row in rows(done)] == ["-1", "\\-NUM", "\\+NUM", "\\\\a"]
        (warning,) = done.stderr.splitlines()
        assert "the cell '-NUM' is written with a backslash" in warning
    assert parse("t.csv", CONDITIONS, "--json").stderr == ""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_the_guides_line_of_r_lets_a_merge_find_its_rows(parse):
    Path("words.csv").write_text(parse("t.csv", CONDITIONS, "--csv").stdout)
    guide = (ROOT / "docs/guides/measure-surprisal.md").read_text("utf-8")
    count = 'cat(nrow(merge(words, read.csv("t.csv"), by = "condition")), "")'
    read, mend = guide.split("```r\n")[1].split("\n```")[0].split("\n")
    Path("merge.R").write_text("\n".join([read, count, mend, count]))
    assert subprocess.check_output(["Rscript", "merge.R"], text=True).split() == ["1", "4"]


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
        ("1", "a, b", "grammatical", "1", "(S (NP (Pro she)) (VP (V slept)))"),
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
