"""Plans that Headrace starts and Polars finishes."""

import gc

import polars as pl
import pytest
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal

import headrace as hr

c = pl.col
DATA = pl.select(id=pl.int_range(1000), key=pl.int_range(1000) % 7)
TOTALS = DATA.lazy().group_by("key").agg(c("id").sum())


def in_python(query, column):
    return query.map_batches(lambda frame: frame.with_columns(c(column) * 2), streamable=True)


@pytest.fixture(scope="module")
def lenient(make_engine):
    return make_engine(raise_on_fail=False)


def check_parts(query, engine, parts):
    assert_frame_equal(query.collect(engine=engine), query.collect(), check_row_order=False)
    run, text = engine.last_run, engine.explain(query)
    assert run.fallback_reason in text
    assert text.count(" gives Polars ") == parts
    assert (run.device is not None, run.kernels_launched > 0) == (parts > 0, parts > 0)


@pytest.mark.parametrize(
    ("query", "parts"),
    [
        (in_python(TOTALS, "id").sort("key"), 1),
        (TOTALS.map_batches(lambda frame: frame.head(100)), 1),
        (TOTALS.group_by("key").map_groups(lambda group: group, schema=None), 1),
        (in_python(TOTALS, "key").join(DATA.lazy().filter(c("id") > 5), on="key"), 2),
        (
            pl.concat(
                [TOTALS.select(c("id").approx_n_unique().cast(pl.Float64)), TOTALS.select(c("key").mean().alias("id"))]
            ),
            2,
        ),
        (in_python(DATA.lazy(), "id").group_by("key").agg(c("id").sum()), 0),
    ],
)
def test_subtrees_below_the_cut_run_on_the_device(lenient, query, parts):
    check_parts(query, lenient, parts)


def test_order_and_scans_survive_the_cut(lenient, tmp_path):
    DATA.write_csv(tmp_path / "a.csv")
    DATA.write_parquet(tmp_path / "a.parquet")
    for source in (pl.scan_csv(tmp_path / "a.csv"), pl.scan_parquet(tmp_path / "a.parquet")):
        query = source.sort("key", "id", descending=True).map_batches(lambda frame: frame.head(5))
        check_parts(query, lenient, 1)
        assert query.collect(engine=lenient)["id"].to_list() == [993, 986, 979, 972, 965]


def test_a_shared_subplan_and_a_function_each_run_once(lenient):
    reads, calls = [], []
    source = register_io_source(lambda *_: iter([reads.append(1) or DATA]), schema=DATA.schema)
    shared = source.group_by("key").agg(c("id").sum()).cache()
    query = shared.map_batches(lambda frame: calls.append(1) or frame).join(shared.sort("id").head(3), on="key")
    assert query.collect(engine=lenient).height == 3
    assert lenient.last_run.device
    assert (len(reads), len(calls)) == (1, 1)


def test_errors_keep_their_class(lenient):
    with pytest.raises(pl.exceptions.InvalidOperationError):
        TOTALS.cast(pl.Int8).map_batches(lambda frame: frame).collect(engine=lenient)
    with pytest.raises((ZeroDivisionError, pl.exceptions.ComputeError), match="by zero"):
        TOTALS.map_batches(lambda _: 1 / 0).collect(engine=lenient)
    with pytest.raises(hr.DeviceError):
        TOTALS.map_batches(lambda frame: frame).collect(engine=hr.Engine(device="cuda:63"))


def test_a_sink_is_split_only_if_memory_stays_bounded(lenient, tmp_path):
    for source, is_split in ((TOTALS, True), (DATA.lazy().filter(c("id") > 5), False)):
        query = in_python(source, "id")
        query.sink_parquet(tmp_path / "out.parquet", engine=lenient)
        assert (lenient.last_run.device is not None) == is_split
        assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), query.collect(), check_row_order=False)


def test_the_rest_runs_on_the_engine_that_polars_would_have_used(lenient):
    """Its engines give different estimates."""
    users = pl.select(user=pl.int_range(150_000) * 4001 % 40_009).lazy()
    check_parts(users.filter(c("user") > 3).select(c("user").approx_n_unique()), lenient, 1)


def test_batches_of_the_rest_outlive_their_query(lenient):
    batches = in_python(TOTALS, "id").collect_batches(engine=lenient, lazy=True)
    gc.collect()
    assert pl.concat(batches)["id"].sum() == 2 * DATA["id"].sum()
