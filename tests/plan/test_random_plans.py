"""Random queries against Polars. HEADRACE_TEST_SEEDS=100:5000 runs those seeds instead of the first few."""

import os

import pytest

from random_plans import Generator

SEEDS = range(*map(int, os.environ.get("HEADRACE_TEST_SEEDS", "30").split(":")))
SETTINGS = (
    {},
    {"target_partition_size": 4096},
    {"device_limit": "1MiB", "host_limit": "64KiB"},
)


@pytest.fixture(scope="module")
def engines(make_engine):
    return [make_engine(**options) for options in SETTINGS]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_plan(check, engines, tmp_path_factory, seed):
    for variant, engine in enumerate(engines):
        query = Generator(seed, variant, tmp_path_factory.mktemp("tables")).query()
        print(engine, query.frame.explain(optimized=False), sep="\n")
        for _ in ("cold", "with cached columns"):
            check(query.frame, ordered=query.ordered, engine=engine)
