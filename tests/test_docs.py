"""Every example in the manual runs, and prints what the manual says."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import GRAMMARS, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(python|pycon|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# A file that the reader is told to save: its name in the sentence before a `text` block.
SAVED_FILE = re.compile(r"as `([\w.]+)`:\n\n```text\n(.*?)^```", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_console(block):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for entry in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, expected = re.split(r"(?<!\\)\n", entry, maxsplit=1)
        done = subprocess.run(
            command, shell=True, capture_output=True, text=True, env=os.environ | {"PATH": path}
        )
        assert "Traceback" not in done.stderr
        if expected:
            output = done.stdout or done.stderr
            assert doctest.OutputChecker().check_output(expected, output, FLAGS), command + output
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
    shutil.copytree(GRAMMARS, tmp_path / "grammars")
    monkeypatch.chdir(tmp_path)
    for name, content in SAVED_FILE.findall(text):
        Path(name).write_text(content, "utf-8")
    for language, block in BLOCK.findall(text):
        if language == "python":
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


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path})" not in readme] == []
