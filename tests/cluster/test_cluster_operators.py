"""Each operator over three workers."""

import datetime as dt
import gzip
import os
from random import Random

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import headrace as hr
from float_properties import check_aggregates, check_running, samples
from random_nested import queries, random_frame
from random_plans import Generator

c = pl.col
ROWS = 30_000
SEEDS = range(*map(int, os.environ.get("HEADRACE_TEST_SEEDS", "4").split(":")))


@pytest.fixture(scope="module")
def spread(make_engine, three_workers):
    return lambda **options: make_engine(scheduler=three_workers, **options)


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    rows = pl.DataFrame({"i": range(ROWS), "k": random.integers(0, 9000, ROWS), "x": random.normal(1e6, 1, ROWS)})
    return rows.with_columns(
        k=pl.when(c("i") % 17 > 0).then("k"), few=c("k") % 5, s=pl.format("a rather long name, {}", c("k") % 700)
    )


@pytest.fixture(scope="module")
def rows(frame, tmp_path_factory):
    """Files of unequal size, so that shares begin within them."""
    folder = tmp_path_factory.mktemp("rows")
    for number, (first, count) in enumerate([(0, 100), (100, 0), (100, 21_000), (21_100, ROWS)]):
        frame.slice(first, count).write_parquet(folder / f"{number}.parquet", row_group_size=4000)
    return pl.scan_parquet(folder / "*.parquet")


def _join(how, order):
    return lambda t: t.select("i", "k").join(t.filter(c("i") % 3 == 0).select("k", "s"), "k", how, maintain_order=order)


def _asof(**options):
    return lambda t: t.select("i", "few").join_asof(t.filter(c("k") < 900).select("i", "few", "s"), on="i", **options)


# By name: what explain must say, whether the order is defined, and the query.
QUERIES = {
    "scan": ("split by bytes", True, lambda t: t),
    "tree": ("as a tree", False, lambda t: t.group_by("few").agg(c("x").var(), c("s").last(), c("k").n_unique())),
    "groups": ("shuffle by key", True, lambda t: t.group_by("k", maintain_order=True).agg(c("x").mean(), c("s").min())),
    "aggregate": ("aggregate", True, lambda t: t.select(c("x").std(), c("i").sum(), c("k").first(), pl.len())),
    "unique": ("shuffle by key", True, lambda t: t.unique("k", keep="last", maintain_order=True)),
    "sort": ("by range", True, lambda t: t.sort("few", "s", descending=[True, False], maintain_order=True)),
    "top-k": ("top-k", True, lambda t: t.sort("x").head(7)),
    "slice": ("slice", True, lambda t: t.filter(c("few") > 0).slice(-20_000, 15_000)),
    "row index": ("row index", True, lambda t: t.filter(c("few") > 0).with_row_index(offset=5)),
    "concat": ("concat", True, lambda t: pl.concat([t.filter(c("few") > 2), t.head(3), t])),
    "left join": ("shuffle both", True, _join("left", "left_right")),
    "full join": ("shuffle both", False, _join("full", "none")),
    "anti join": ("anti join", True, _join("anti", "left")),
    "join filter": ("send the keys", False, lambda t: t.join(t.filter(c("i") < 40).select("k"), "k")),
    "window": ("window: shuffle", True, lambda t: t.with_columns(c("x").cum_sum().over("k"), c("s").shift().over("k"))),
    "weights": ("window: shuffle", True, lambda t: t.select(c("x").rolling_sum(2, weights=[1.0, 3.0]).over("few"))),
    "running window": ("a carry", True, lambda t: t.select("s", c("i").cum_sum())),
    "rolling window": ("a margin", True, lambda t: t.select("i", c("s").shift(-2), c("x").rolling_mean(9))),
    "whole window": ("gather on one worker", True, lambda t: t.select("s", c("x").ewm_mean(alpha=0.1))),
    "as-of join": ("as-of join: shuffle", True, _asof(by="few", strategy="nearest", check_sortedness=False)),
    "as-of join with no key": ("as-of join: shuffle by range", True, _asof()),
    "lists": ("by range", True, lambda t: t.group_by("few", maintain_order=True).agg("i", "s")),
    "explode": ("scan", True, lambda t: t.select("i", c("s").str.split(" ")).explode("s", empty_as_null=True)),
}


@pytest.mark.parametrize("name", QUERIES)
def test_operator(check, spread, rows, name):
    choice, ordered, make = QUERIES[name]
    engine = spread(join_strategy="shuffle")
    check(make(rows), ordered=ordered, engine=engine)
    assert engine.last_run.workers == 3
    text = engine.explain(make(rows))
    assert choice in text
    assert ("gather on one" in text) == (name == "whole window")


def test_the_options_and_real_sizes_choose_a_join(check, spread, rows):
    """Nothing in the footers tells how few rows pass this filter."""
    few = rows.filter(c("s").str.len_bytes() + c("i") < 40).select("k", "x")
    query, shuffled = rows.join(few, "k", "left"), {}
    for name, options in {"auto": {}, "limited": {"broadcast_limit": 16}}.items():
        check(query, ordered=False, engine=(engine := spread(**options)))
        shuffled[name] = engine.last_run.bytes_shuffled
    assert shuffled["auto"] < 10_000 < 500_000 < shuffled["limited"]


def test_a_frame_is_dealt_out(check, spread, frame):
    check(frame.lazy().filter(c("few") > 0), engine=(engine := spread()))
    assert engine.last_run.workers == 3


def test_unsorted_rows_are_declined_even_where_each_share_is_sorted(spread, tmp_path):
    for number in range(3):
        pl.DataFrame({"t": range(ROWS)}).write_parquet(tmp_path / f"{number}.parquet")
    query = pl.scan_parquet(tmp_path).join_asof(pl.LazyFrame({"t": [1, 2]}), on="t")
    with pytest.raises((hr.UnsupportedError, pl.exceptions.InvalidOperationError)):
        query.collect(engine=spread())


def test_streamed_files_are_shared_out(check, spread, frame, tmp_path):
    for number, part in enumerate(frame.with_columns(day=dt.date(2024, 1, 1)).iter_slices(7000)):
        part.write_csv(tmp_path / f"{number}.csv")
    files, engine = pl.scan_csv(tmp_path / "*.csv", try_parse_dates=True, include_file_paths="path"), spread()
    query = files.filter(c("few") > 0)
    check(query, engine=engine)
    assert (engine.last_run.workers, engine.last_run.bytes_shuffled) == (3, 0)
    assert "split by file" in engine.explain(query)
    with (tmp_path / "4.csv").open("a") as last:
        last.write("not a number,1,1,1,a,2024-01-01\n")
    with pytest.raises(pl.exceptions.ComputeError, match="not a number"):
        query.collect(engine=engine)


@pytest.mark.parametrize("kind", ["csv", "ndjson", "ipc"])
@pytest.mark.parametrize("heights", [[ROWS], [1], [5, 0, 20_000, 9000, 1]])
def test_text_and_ipc_are_split_by_bytes(check, spread, frame, tmp_path, kind, heights):
    quoted = frame.with_columns(c("s") + '\n"and", a second line').fill_null(0)
    for number, height in enumerate(heights):
        part = quoted.slice(number, height or kind == "ndjson")
        if kind == "ipc":
            with pa.ipc.new_file(tmp_path / f"{number}", part.to_arrow().schema) as writer:
                writer.write_table(part.to_arrow(), max_chunksize=1000)
        else:
            text = getattr(part, f"write_{kind}")().encode()
            (tmp_path / f"{number}").write_bytes(gzip.compress(text) if number == 3 else text)
    query, engine = getattr(pl, f"scan_{kind}")(tmp_path / "*").with_row_index(), spread()
    check(query, engine=engine)
    assert engine.last_run.rows_read_by_polars == 0
    assert engine.last_run.workers == 3 or heights == [1]
    assert "split by bytes" in engine.explain(query)


def test_a_worker_leaves_odd_records_to_polars(check, spread, tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n" + "1,2\n" * 9000 + "3\n")
    check(pl.scan_csv(tmp_path / "a.csv"), engine=(engine := spread()))
    assert 0 < engine.last_run.rows_read_by_polars < 4000
    (tmp_path / "a.csv").write_text("a,b\n" + "1,2\n" * 9000 + '3,"' + "5,6\n" * 90_000 + '"\n')
    check(pl.scan_csv(tmp_path / "a.csv", infer_schema=False), engine=engine)


def test_a_shuffle_larger_than_all_device_memory_spills(check, spread, rows):
    engine = spread(device_limit="1MiB", join_strategy="shuffle")
    check(pl.concat([rows] * 6).sort("s", "i"), engine=engine)
    assert engine.last_run.bytes_shuffled > 3 << 20
    assert engine.last_run.bytes_spilled > 0
    assert engine.last_run.peak_device_bytes <= 1 << 20


@pytest.mark.parametrize("seed", SEEDS)
def test_nested_columns(check, spread, tmp_path, seed):
    rng, engine = Random(seed), spread(target_partition_size=4096, join_strategy=("auto", "shuffle")[seed % 2])
    random_frame(rng, 300).write_parquet(tmp_path / "nested.parquet", row_group_size=40)
    for query in queries(rng, pl.scan_parquet(tmp_path / "nested.parquet"), 300):
        check(query, engine=engine)


def test_an_evaluation_that_holds_a_series(check, spread, rows):
    picked = pl.element().gather(pl.Series([2, 0])).str.len_bytes()
    check(rows.select(c("s").str.split(" ").list.eval(picked)), engine=spread())


@pytest.mark.parametrize("is_elementwise", [False, True])
def test_an_island(spread, rows, is_elementwise):
    function = pl.Series.abs if is_elementwise else pl.Series.cum_sum
    made = rows.sort("x").with_columns(c("i").map_batches(function, pl.Int64, is_elementwise=is_elementwise))
    query, engine = made.group_by("k").agg(c("i").sum()), spread(raise_on_fail=False)
    assert_frame_equal(query.collect(engine=engine), query.collect(), check_row_order=False)
    assert engine.last_run.workers == 3
    assert "Python function" in engine.last_run.fallback_reason


@pytest.mark.parametrize("seed", SEEDS)
def test_random_plan(check, spread, tmp_path, seed):
    query = Generator(seed, 0, tmp_path).query()
    engine = spread(target_partition_size=4096, join_strategy=("auto", "shuffle")[seed % 2])
    print(query.frame.explain(optimized=False))
    check(query.frame, ordered=query.ordered, engine=engine)


@pytest.mark.parametrize("groups", [1, 7, 900])
def test_floats_are_rounded_once(spread, groups):
    scan = pl.LazyFrame(samples(groups, rows=9000, groups=groups))
    check_aggregates(scan, spread())
    check_running(scan, spread())
    assert "reduce on each worker" in spread().explain(scan.select(c("flow").sum()))


def test_functions_that_are_read_from_the_serialised_query(check, spread, rows):
    day = c("k").cast(pl.Date).dt.add_business_days(c("few"), roll="forward")
    totals = rows.group_by("few").agg(c("i").sum())
    check(rows.join(totals, on="few", validate="m:1").select("i_right", day), ordered=False, engine=spread())
