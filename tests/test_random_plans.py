"""Random queries against Polars. HEADRACE_TEST_SEEDS=100:5000 runs those seeds instead of the first few."""

import os

import pytest

from random_plans import Generator

SEEDS = range(*map(int, os.environ.get("HEADRACE_TEST_SEEDS", "40").split(":")))
CHUNK_SIZES = (None, 2048, 16384)


@pytest.fixture(scope="module")
def engines(make_engine):
    return [make_engine(target_partition_size=size) for size in CHUNK_SIZES]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_plan(check, engines, tmp_path, seed):
    query = Generator(seed, tmp_path).query()
    print(query.frame.explain(optimized=False))
    for _ in ("cold", "with cached columns"):
        check(query.frame, ordered=query.ordered, engine=engines[seed % len(engines)])
