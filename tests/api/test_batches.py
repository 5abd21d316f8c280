"""Many sentences at once, in one process, in several, and on a cluster."""

import pickle
from itertools import count, islice

import joblib
import pytest
from support import GRAMMARS

import hgcompile
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.parsers.chart import result as chart_result
from hgcompile.support.choices import FIGURES
from hgcompile.text.trees import leaves

SENTENCES = [
    *(f"she saw the dog{' near the park' * phrases}" for phrases in range(8)),
    "the slept",
    "the dgo slept",
    "",
    ["they", "duck"],
]


@pytest.fixture(scope="module")
def english():
    return hgcompile.compile(GRAMMARS / "english.pcfg")


def findings(result):
    names = [*FIGURES, "status", "cost", "violations", "unknown_words"]
    return {name: getattr(result, name) for name in names}


@pytest.mark.parametrize("jobs", [None, 2])
def test_results_are_in_order_and_equal_to_single_ones(english, jobs):
    expected = [findings(english.parse(sentence)) for sentence in SENTENCES]
    assert list(map(findings, english.parse_all(SENTENCES, jobs=jobs))) == expected


def test_the_workers_do_the_work(english, monkeypatch):
    monkeypatch.delattr(chart_result, "ChartParser")
    fresh = hgcompile.compile(GRAMMARS / "english.pcfg")
    results = list(fresh.parse_all(SENTENCES, jobs=2, trees=3))
    assert [findings(result)["count"] for result in results[:4]] == [1, 2, 5, 14]
    assert [len(list(islice(result, 3))) for result in results[:4]] == [1, 2, 3, 3]


def test_what_the_workers_left_is_worked_out_here(english):
    results = list(english.parse_all(SENTENCES, jobs=2, figures=["count"]))
    assert list(results[3]) == list(english.parse(SENTENCES[3]))
    assert results[8].energy == 1


def test_settling_in_workers(english):
    results = english.parse_all(["she slept", "she"], jobs=2, method="settle", trajectory=True)
    first, second = results
    assert (first.best.leaves(), second.status) == (["she", "slept"], "ungrammatical")
    assert first.trajectory is not None


@pytest.mark.slow
def test_on_a_dask_cluster(english):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        results = list(english.parse_all(SENTENCES))
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert list(map(findings, results)) == [findings(english.parse(s)) for s in SENTENCES]


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_endless_stream_is_read_only_as_far_as_needed(english, jobs):
    numbers = count()
    results = english.parse_all(("she slept" for _ in numbers), jobs=jobs)
    assert [result.count for result in islice(results, 3)] == [1, 1, 1]
    assert next(numbers) <= 1000


def test_a_result_travels_without_its_chart_at_any_depth():
    net = hgcompile.compile(hgcompile.Grammar.fromstring("S -> 'a' S | 'a'"))
    data = pickle.dumps(net.parse(["a"] * 1000).detached(FIGURES, trees=1))
    assert len(data) < 50_000
    (best,) = pickle.loads(data).attached(net.artifact.parser).plain_trees()
    assert leaves(best.tree) == ["a"] * 1000


def test_an_error_comes_in_its_turn(english):
    results = english.parse_all(["she slept"] * 20 + ["she " * 1001] + ["she"] * 20, jobs=2)
    assert len(list(islice(results, 20))) == 20
    with pytest.raises(LimitError, match="in sentence 21 of the batch"):
        next(results)


@pytest.mark.parametrize(
    ("sentences", "options", "message"),
    [
        ("she slept", {}, "takes a list of sentences"),
        (["she"], {"figures": ["colour"]}, "not 'colour'"),
        (["she"], {"jobs": 0}, "number of jobs"),
    ],
)
def test_wrong_arguments_are_refused(english, sentences, options, message):
    with pytest.raises(HgcompileError, match=message):
        list(english.parse_all(sentences, **options))


def test_parse_all_reads_a_file_as_the_command_does(english, tmp_path):
    (path := tmp_path / "s.txt").write_text("# note\n1 : she slept\nTrue : the slept\n")
    with path.open() as stream:
        for source in (stream, path):
            found = [
                (r.sentence.line, r.count, r.expectation.holds) for r in english.parse_all(source)
            ]
            assert found == [(2, 1, True), (3, 0, False)]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_gold_tree_past_a_limit_counts_as_unparsed(english, jobs):
    golds = ["(S (NP (Pro she)) (VP (V slept)))", f"(S {'(Pro she) ' * 1001})"]
    with pytest.warns(UserWarning, match="tree 2 counts as unparsed"):
        every = english.evaluate(golds, jobs=jobs)
        short = english.evaluate(golds, jobs=jobs, max_words=40)
    assert (every.sentences, every.unparsed, short.sentences, short.f1) == (2, 1, 1, 100)
