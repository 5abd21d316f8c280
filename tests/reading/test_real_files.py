"""The command line reads or refuses each real grammar file as its expected.tsv says."""

import csv
import json
import os
from pathlib import Path

import pytest

import hgcompile


def expectations(variable, tables):
    """Make one test case for each grammar file, with its rows of expected.tsv."""
    rows = {}
    for table in sorted(Path(os.environ.get(variable, "-")).glob(f"{tables}/expected.tsv")):
        with table.open(encoding="utf-8", newline="") as lines:
            for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
                rows.setdefault(table.parent.resolve() / row["file"], []).append(row)
    return [pytest.param(path, of_file, id=path.name) for path, of_file in rows.items()]


@pytest.mark.slow
@pytest.mark.parametrize(("path", "rows"), expectations("HGCOMPILE_GRAMMARS", "*"))
def test_expected(run, path, rows):
    compiled = run("compile", path, "-o", "net", "--no-verify")
    if rows[0]["outcome"] == "refused":
        assert compiled.exit_code == 2
        assert f"{path.name}:" in compiled.stderr
        return
    assert_reads(run, compiled, rows)


# Causes that a refusal must not name by mistake.
WRONG_CAUSES = ["feature grammar", "Lark", ".gr file", "%start"]


@pytest.mark.slow
@pytest.mark.parametrize(("path", "rows"), expectations("HGCOMPILE_CASES", "notations"))
def test_notation_cases(run, path, rows):
    compiled = run("compile", path, "-o", "net", "--no-verify")
    outcome, said = rows[0]["outcome"], compiled.stderr.replace(str(path), "")
    if outcome == "warns":
        assert compiled.exit_code == 2 or (compiled.exit_code == 0 and "warning" in said)
        assert rows[0]["says"] in said
    elif outcome == "refused" or (outcome == "either" and compiled.exit_code):
        assert compiled.exit_code == 2
        assert rows[0]["says"] in said
        if path.name not in ("slash-features.cfg", "switch-column.gr"):
            assert not [cause for cause in WRONG_CAUSES if cause in said]
    else:
        assert_reads(run, compiled, [row for row in rows if row["count"]])


def assert_reads(run, compiled, rows):
    assert compiled.exit_code == 0, compiled.output
    verified = run("verify", "net", "--samples", 3)
    assert verified.exit_code == (3 if "derives nothing" in compiled.stderr else 0), verified.output
    if start := rows and rows[0]["start"]:
        grammar = hgcompile.load("net").grammar
        assert grammar.symbols[grammar.start].name == start
        assert start in compiled.stdout
    for row in rows:
        parsed = run("parse", "net", "--json", "--", row["sentence"])
        count = json.loads(parsed.stdout)["count"]
        assert count != "0" if row["count"] == "1+" else count == row["count"], row["sentence"]
        assert parsed.exit_code == (count == "0")
