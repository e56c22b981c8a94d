"""The benchmarks' queries, at a small size: Headrace against Polars, and Polars against the SQL."""

import pytest

from headrace.bench import _groupby, _join, _pdsh
from headrace.bench._measure import Judge
from headrace.bench._runners import open_duckdb

SCALE = 0.05  # the smallest round scale at which no query sums over nothing
SUITES = {
    "float": lambda data: _pdsh.suite(data, SCALE, "float"),
    "decimal": lambda data: _pdsh.suite(data, SCALE, "decimal"),
    "groupby": lambda data: _groupby.suite(data, 20_000),
    "join": lambda data: _join.suite(data, 20_000, "zstd"),
}
QUERIES = [(name, number) for name in SUITES for number in range(1, 23 if name in ("float", "decimal") else 11)]


@pytest.fixture(scope="module")
def suites(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    return {name: make(data) for name, make in SUITES.items()}


@pytest.mark.parametrize(("name", "number"), QUERIES)
def test_headrace_agrees_with_polars(suites, engine, name, number):
    suite = suites[name]
    answer = suite.queries[number].frame(suite.scan()).collect(engine=engine)
    assert engine.last_run.fallback_reason is None
    assert answer.height > 0
    assert Judge(suite).difference("headrace", number, answer) is None


@pytest.mark.parametrize("name", SUITES)
def test_sql_agrees_with_polars(suites, name):
    pytest.importorskip("duckdb")
    suite = suites[name]
    judge = Judge(suite)
    with open_duckdb(suite, in_memory=False) as run:
        differences = {n: judge.difference("duckdb", n, run(query).rows) for n, query in suite.queries.items()}
    assert differences == {number: None for suite_name, number in QUERIES if suite_name == name}
