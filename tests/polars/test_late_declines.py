"""Queries that turn out to be Polars' only once their rows are seen. They still finish, with each row once."""

import io

import polars as pl
import pytest
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal

from headrace.polars import _versions

c = pl.col
DAYS = pl.DataFrame({"day": ["2024-01-15"] * 20_000 + ["n/a"]})
TIMES = pl.DataFrame({"time": [*range(20_000), 7, 3]})
PRICES = pl.LazyFrame({"time": [0, 5, 100], "price": [10, 11, 12]})
LATE = {
    "a format to infer": (DAYS, lambda rows: rows.select(c("day").str.to_date(strict=False))),
    "unsorted keys": (TIMES, lambda rows: rows.join_asof(PRICES, on="time", check_sortedness=False)),
}


@pytest.fixture(scope="module")
def lenient(make_engine):
    return make_engine(raise_on_fail=False, target_partition_size=16 << 10)


def consumed(frame):
    """A source that has no rows left for a second reader."""
    slices = frame.iter_slices(1000)
    return register_io_source(lambda *_: slices, schema=frame.schema)


def _to_file(query, engine, folder):
    query.sink_parquet(folder / "out", engine=engine)
    return pl.read_parquet(folder / "out")


def _to_stream(query, engine, _):
    query.sink_ipc(stream := io.BytesIO(), engine=engine)
    return pl.read_ipc(stream.getvalue())


def _to_function(query, engine, _):
    query.sink_batches((batches := []).append, engine=engine)
    return pl.concat(batches)


def _in_batches(query, engine, _):
    return pl.concat(query.collect_batches(engine=engine))


def _whole(query, engine, _):
    return query.collect(engine=engine)


@pytest.mark.parametrize("run", [_whole, _to_file, _to_stream, _to_function, _in_batches])
@pytest.mark.parametrize("source", [pl.DataFrame.lazy, consumed])
@pytest.mark.parametrize("cause", LATE)
def test_every_row_arrives_once(lenient, tmp_path, cause, source, run):
    rows, build = LATE[cause]
    got, want = run(build(source(rows)), lenient, tmp_path), run(build(source(rows)), "streaming", tmp_path)
    assert got.height == rows.height
    assert_frame_equal(got.head(20_000), want.head(20_000))  # unsorted keys match by how Polars divides the rows


def test_a_stream_that_might_have_been_declined_runs_on_the_device(lenient):
    for rows, build in LATE.values():
        query = build(rows.head(20_000).lazy())
        assert_frame_equal(_in_batches(query, lenient, None), query.collect())
        assert lenient.last_run.fallback_reason is None


@pytest.mark.parametrize("frame_rows", [3, 600_000] if _versions.POLARS_2 else [3])  # Polars 1 itself loses the rows
def test_queries_that_share_a_cached_source_all_get_its_rows(lenient, tmp_path, frame_rows):
    rows = consumed(TIMES).with_columns(odd=c("time") % 2).cache()
    totals = rows.group_by("odd").len().cache()
    kept = rows.join(pl.select(time=pl.int_range(frame_rows)).lazy(), on="time", how="semi")
    queries = [totals.select(c("len").sum()), totals.select(pl.len()), kept.select(pl.len())]
    *counts, _ = pl.collect_all([*queries, rows.sink_ipc(tmp_path / "out", lazy=True)], engine=lenient)
    assert [count.item() for count in counts] == [TIMES.height, 2, (TIMES["time"] < frame_rows).sum()]
    assert pl.read_ipc(tmp_path / "out").height == TIMES.height
    assert (lenient.last_run.fallback_reason is None) == (frame_rows == 3)
