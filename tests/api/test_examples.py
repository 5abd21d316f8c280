"""Every example in a docstring runs, and prints what it says."""

import doctest
import importlib
import shutil

import pytest
from support import ROOT

from hgcompile.errors import MissingExtraError

FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("hgcompile/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]


def run_in_order(module, names):
    """A method's example may use what its class's example made."""
    tests = sorted(doctest.DocTestFinder().find(module), key=lambda test: test.lineno or 0)
    runner = doctest.DocTestRunner(optionflags=FLAGS)
    for test in tests:
        test.globs = names
        runner.run(test, clear_globs=False)
    return runner.summarize(verbose=False)


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    for folder in ("grammars", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    # The package's own docstring makes the `net` that the others use.
    run_in_order(importlib.import_module("hgcompile"), names := {})
    try:
        module = importlib.import_module(name)
    except (MissingExtraError, ModuleNotFoundError) as error:
        pytest.skip(str(error))
    # Intel Macs have no PyTorch.
    if name == "hgcompile.api.export_calls":
        pytest.importorskip("torch")
    failed, tried = run_in_order(module, names)
    assert tried and not failed
