"""Nested columns of random types, from memory and from files, through every operator."""

import os
import random

import polars as pl
import pytest

from random_nested import queries, random_frame, write_randomly

SEEDS = range(int(os.environ.get("HEADRACE_TEST_SEEDS", "12")))
SETTINGS = [{}, {"target_partition_size": 2048}, {"device_limit": "2MiB", "target_partition_size": 8192}]


@pytest.mark.parametrize("seed", SEEDS)
def test_nested_columns(check, make_engine, tmp_path, seed):
    rng = random.Random(seed)
    rows, engine = rng.choice([1, 40, 300]), make_engine(**SETTINGS[seed % 3], cache=rng.random() < 0.5)
    frame = random_frame(rng, rows)
    write_randomly(rng, frame, tmp_path / "nested.parquet")
    in_pieces = pl.concat([frame.head(rows // 3), frame.slice(rows // 3)], rechunk=False)
    for source in (in_pieces.lazy(), pl.scan_parquet(tmp_path / "nested.parquet")):
        for query in queries(rng, source, rows):
            check(query, engine=engine, reference="streaming")  # before 2.2, the other miscounts a join's null structs
            assert engine.last_run.rows_read_by_polars == 0
