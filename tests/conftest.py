import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Hypothesis also draws constants from whichever of our modules happen to be imported, so that the
# same seed would give other cases on another worker, or after an unrelated edit.
with suppress(ImportError, AttributeError):
    from hypothesis.internal.conjecture import providers

    providers._get_local_constants = lambda none=providers._local_constants: none
settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, suppress_health_check=HealthCheck
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=2000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_collection_modifyitems(items):
    for item in items:
        if "nltk_data" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def data_folder(variable):
    folder = os.environ.get(variable)
    if not folder or not Path(folder).is_dir():
        pytest.skip(f"{variable} does not name a folder of test data")
    return Path(folder)


@pytest.fixture(scope="session")
def nltk_data():
    return data_folder("NLTK_DATA")


@pytest.fixture(scope="session")
def wild_grammars():
    return data_folder("HGCOMPILE_GRAMMARS")


@pytest.fixture(scope="session")
def cases():
    return data_folder("HGCOMPILE_CASES")


@pytest.fixture(scope="session")
def treebank_trees(nltk_data):
    from nltk.corpus.reader import BracketParseCorpusReader

    folder = nltk_data / "corpora" / "treebank" / "combined"
    return list(BracketParseCorpusReader(str(folder), r".*\.mrg").parsed_sents())


@pytest.fixture(scope="session")
def treebank_pcfg(treebank_trees):
    import nltk

    productions = [rule for tree in treebank_trees for rule in tree.productions()]
    return nltk.induce_pcfg(nltk.Nonterminal("S"), productions)


@pytest.fixture
def few_cases(monkeypatch):
    """Verification with each of its checks cut short."""
    monkeypatch.setattr("hgcompile.verification.checks.trees._MUTANTS", 15)
    monkeypatch.setattr("hgcompile.verification.checks.strengths.MAX_SOFT_TREES", 10)
    monkeypatch.setattr("hgcompile.verification.checks.weights.MAX_ALGEBRA_FILLERS", 0)
    monkeypatch.setattr("hgcompile.verification.checks.exhaustive.MAX_STRUCTURES", 2_000)


@pytest.fixture
def small_recurrent(monkeypatch):
    """Recurrent networks from a small table, measured on few sentences."""
    monkeypatch.setattr("hgcompile.parsers.recurrent.automaton.STACKS", 200)
    monkeypatch.setattr("hgcompile.generation.trial._WORDS", 600)
    monkeypatch.setattr("hgcompile.generation.trial._JUDGED", 20)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in a scratch folder; the result has exit_code, stdout and stderr."""
    from typer.testing import CliRunner

    from hgcompile.cli import app

    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, stdin=None):
        return CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)

    return invoke
