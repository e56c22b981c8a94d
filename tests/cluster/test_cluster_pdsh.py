"""The 22 queries on worker processes, and in the calling process."""

import re

import pytest

from headrace.bench import _pdsh
from headrace.bench._measure import Judge
from headrace.dask import local_cluster
from headrace.dask._core import Coordinator
from headrace.dask._crews import LocalCrew

STRATEGIES = ("auto", "broadcast", "shuffle")
SMALL_AGGREGATE = 64 << 10


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return _pdsh.suite(tmp_path_factory.mktemp("data"), 0.02)


@pytest.fixture(scope="module")
def runs(suite):
    """runs(engine) checks each query's answer, and gives its number and its run."""
    judge = Judge(suite)

    def run_all(engine):
        for number, query in suite.queries.items():
            answer = query.frame(suite.scan()).collect(engine=engine)
            assert judge.difference("headrace", number, answer) is None, number
            yield number, engine.last_run

    return run_all


@pytest.fixture(scope="module")
def one_worker():
    with local_cluster(1) as client:
        yield client


def test_synchronous(runs, make_engine):
    assert {run.workers for _, run in runs(make_engine(scheduler="synchronous"))} == {1}


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_one_worker(runs, make_engine, one_worker, strategy):
    assert all(address.startswith("tcp://127.0.0.1:") for address in one_worker.nthreads())
    engine = make_engine(scheduler=one_worker, join_strategy=strategy)
    assert {(run.workers, run.bytes_shuffled) for _, run in runs(engine)} == {(1, 0)}


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_three_workers(runs, make_engine, client, strategy, monkeypatch):
    """The stand-in workers show the choices that real sizes led to, and compile each kernel once and not thrice."""
    choices, advance = [], Coordinator.advance

    def advance_and_note(self, reports):
        orders, last = advance(self, reports)
        choices.extend(self.explanation().splitlines() if last else [])
        return orders, last

    monkeypatch.setattr(Coordinator, "advance", advance_and_note)
    for number, _ in runs(make_engine(scheduler=LocalCrew(3), join_strategy=strategy)):
        text = "\n".join(choices)
        choices.clear()
        assert "gather" not in text, number
        assert all(int(size) <= SMALL_AGGREGATE for size in re.findall(r"as a tree, (\d+) bytes", text)), number
        if strategy == "shuffle":  # only a single value, which has no key to shuffle by
            assert all(int(size) < 100 for size in re.findall(r"broadcast .*, (\d+) bytes", text)), number
    for number, run in runs(make_engine(scheduler=client, join_strategy=strategy)):
        assert run.workers == 3, number
        assert run.bytes_shuffled > 0, number
