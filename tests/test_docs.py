"""Every example in the manual runs, and prints what the manual says."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# Code to run, or a file to save, whose name ends the sentence before a `text` block.
BLOCK = re.compile(
    r"(?:^```(python|pycon|console)|as `([\w.-]+)`:\n\n```text)\n(.*?)^```",
    re.MULTILINE | re.DOTALL,
)
# Whether these lines are printed depends on the machine's speed.
PROGRESS = re.compile(r"^[\w ]+….*\n", re.MULTILINE)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_console(block):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for entry in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, expected = re.split(r"(?<!\\)\n", entry, maxsplit=1)
        done = subprocess.run(
            command,
            shell=True,
            capture_output=True,
            text=True,
            env=os.environ | {"PATH": path, "COLUMNS": "100"},
        )
        assert "Traceback" not in done.stderr
        if expected:
            outputs = done.stdout, done.stdout + PROGRESS.sub("", done.stderr)
            matches = (doctest.OutputChecker().check_output(expected, o, FLAGS) for o in outputs)
            assert any(matches), f"{command}\n{outputs[-1]}"
        else:
            assert done.returncode == 0, command + done.stderr


def run_pycon(block, names):
    test = doctest.DocTestParser().get_doctest(block, names, "example", None, 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed == 0
    names.update(test.globs)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    text, names = page.read_text("utf-8"), {}
    # Intel Macs have no PyTorch.
    if any(re.search(r"torch|\.pt2", block) for *_, block in BLOCK.findall(text)):
        pytest.importorskip("torch")
    # A lesson starts in an empty folder, and gets only what it links to. The rest start in a clone.
    is_lesson = page.name == "tutorial.md" or page.parent.name == "guides"
    for folder in ("grammars", "examples"):
        if not is_lesson or f"../{folder})" in text:
            shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    for language, name, block in BLOCK.findall(text):
        if name:
            Path(name).write_text(block, "utf-8")
        elif language == "python":
            # Pasted into Python's own prompt, a block must end in a blank line.
            assert not re.search(r"^    .*\n\w", block, flags=re.MULTILINE)
            exec(block, names)
        elif language == "pycon":
            run_pycon(block, names)
        else:
            run_console(block)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def is_broken(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)]+)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert list(filter(is_broken, links)) == []


def test_the_pages_that_the_code_names_exist():
    sources = [
        path for kind in ("py", "lark", "html") for path in ROOT.glob(f"hgcompile/**/*.{kind}")
    ]
    named = re.findall(r"docs/[\w/-]+\.md", " ".join(path.read_text("utf-8") for path in sources))
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    paths = [page.relative_to(index.parent).as_posix() for page in PAGES[1:] if page != index]
    assert [path for path in paths if f"({path})" not in index.read_text("utf-8")] == []
