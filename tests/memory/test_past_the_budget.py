"""Queries whose input, state or result is many times the memory that they may use."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest

pytestmark = pytest.mark.many_rows

c = pl.col
LIMIT = 2 << 20
ROWS = 220_000  # of 96 bytes, which makes ten times the limit
LOAD = [f"load{number}" for number in range(9)]


def _table(seed):
    random = np.random.default_rng(seed)
    table = pl.DataFrame({"id": np.arange(ROWS), "key": random.permutation(ROWS), "x": random.integers(0, 1000, ROWS)})
    return table.with_columns(**{name: c("key") * number for number, name in enumerate(LOAD)}).lazy()


LEFT, RIGHT = _table(1), _table(2)


@pytest.fixture(scope="module")
def limited(make_engine):
    return make_engine(device_limit=LIMIT, host_limit=LIMIT)


@pytest.fixture
def check_within(check, limited):
    """Checks a query, and gives its run."""

    def check_query(query, ordered=False):
        check(query, ordered=ordered, engine=limited)
        assert 0 < limited.last_run.peak_device_bytes <= LIMIT
        return limited.last_run

    return check_query


def _bytes_written():
    lines = Path("/proc/self/io").read_text().splitlines()
    return int(dict(line.split(": ") for line in lines)["wchar"])


@pytest.mark.parametrize(
    ("query", "ordered"),
    [
        pytest.param(LEFT.join(RIGHT, on="key"), False, id="join"),
        pytest.param(LEFT.group_by("key").sum(), False, id="group_by"),
        pytest.param(LEFT.unique("key"), False, id="unique"),
        pytest.param(LEFT.sort("x", "key"), True, id="sort"),
    ],
)
def test_ten_times_the_limit_goes_through_the_disk(check_within, query, ordered):
    before = _bytes_written()
    assert check_within(query, ordered).bytes_spilled > 9 * LIMIT
    assert _bytes_written() - before > 8 * LIMIT


@pytest.mark.parametrize(
    "query", [LEFT.join(RIGHT, on="key"), LEFT.group_by("key").len(), LEFT.sort("key")], ids=["join", "group", "sort"]
)
def test_explain_foresees_partitioning(limited, engine, query):
    assert "partition" in limited.explain(query)
    assert "partition" not in engine.explain(query)


def test_a_shared_subplan_runs_once_and_waits_off_the_device(check_within, limited):
    shared = LEFT.filter(c("x") > 9).with_columns(c("x") * 2).cache()
    query = pl.concat([shared.select(pl.all().sum()), shared.select(pl.all().max())])
    assert "keep for 2 readers" in limited.explain(query)
    assert 8 * LIMIT < check_within(query, ordered=True).bytes_spilled < 11 * LIMIT


def test_a_large_shared_scan_is_read_again_and_not_spilled(check_within, limited, engine, tmp_path):
    LEFT.sink_parquet(tmp_path / "left.parquet", row_group_size=2000)
    shared = pl.scan_parquet(tmp_path / "left.parquet").select("x", *LOAD).cache()
    query = pl.concat([shared.select(pl.all().sum()), shared.select(pl.all().max()), shared.head(2)])
    assert "keep for 3 readers" in engine.explain(query)
    assert limited.explain(query).count("scan 1 Parquet") == 3
    assert check_within(query, ordered=True).bytes_spilled == 0


def test_a_join_that_multiplies_its_rows_streams_them(check_within, device):
    few = LEFT.head(20_000).select("id", k=c("x") % 100, note=pl.format("a note that is not short, {}", "key"))
    joined = few.join(RIGHT.head(10_000).select(other="id", k=c("x") % 100), on="k")
    totals = joined.select(pl.len(), (c("id") * c("other")).sum(), c("note").max())
    spilled = check_within(totals).bytes_spilled
    assert spilled == 0 if device == "cpu" else spilled < LIMIT  # a GPU spills a little, far less than the joined rows
    assert check_within(joined.filter(c("other") % 5 == 0)).bytes_spilled > 9 * LIMIT


def test_one_key_holds_half_of_all_rows(check_within):
    skewed = LEFT.with_columns(key=pl.when(c("id") % 2 == 0).then(7).otherwise("key"))
    check_within(skewed.join(RIGHT.select("key", "x"), on="key").select(pl.all().sum()))
    check_within(skewed.group_by("key").agg(c("id").max(), c("x").sum()).select(pl.all().sum()))
    check_within(skewed.select("key", "id").sort("key", maintain_order=True), ordered=True)


@pytest.mark.parametrize("compression", ["snappy", "zstd"])
def test_a_row_group_larger_than_the_budget(check, make_engine, tmp_path, compression):
    limit, path = 8 << 20, tmp_path / "one_group.parquet"
    frame = LEFT.with_columns(note=pl.format("a note that is not short, {}", "key").str.pad_end(90)).collect()
    frame.write_parquet(path, row_group_size=ROWS, compression=compression)
    engine = make_engine(device_limit=limit)
    check(pl.scan_parquet(path).select(c("key", *LOAD).sum(), c("note").max()), engine=engine)
    assert engine.last_run.peak_device_bytes <= limit
    assert engine.last_run.chunks > 8


def test_rows_that_grow_a_hundredfold(check_within):
    grown = LEFT.head(100_000).select(c("key").cast(pl.String).str.pad_start(800, "x"))
    check_within(grown.select(c("key").max(), size=c("key").str.len_bytes().sum()))
    check_within(grown.filter(c("key").str.ends_with("7")), ordered=True)


def test_threads_that_each_need_most_of_the_limit(check, limited):
    def run(number):
        left, right = (side.select("id", "key", "x").head(50_000) for side in (LEFT, RIGHT))
        queries = [left.sort("x", "id"), left.join(right, on="key"), left.group_by("key").agg(c("x").sum())]
        check(queries[number % 3], ordered=False, engine=limited)
        return limited.last_run.peak_device_bytes

    with ThreadPoolExecutor(8) as pool:
        assert max(pool.map(run, range(12))) <= LIMIT
