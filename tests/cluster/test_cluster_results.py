"""Results that stay on the workers."""

import gc
import os
import signal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from processes import wait_until

import headrace as hr

c = pl.col
FRAME = pl.select(i=pl.int_range(90_000)).with_columns(k=c("i") % 7, s=pl.format("a name of some length, {}", "i"))


@pytest.fixture
def scan(tmp_path):
    FRAME.write_parquet(tmp_path / "rows.parquet", row_group_size=5000)
    return pl.scan_parquet(tmp_path / "rows.parquet")


def _parts_held(client):
    def count():
        from headrace.dask._kept import _shelves

        return sum(shelf.part is not None for shelf in list(_shelves.values()))

    return sum(client.run(count).values())


def test_each_worker_keeps_its_part_until_the_result_goes(on_cluster, client, scan):
    result = scan.filter(c("k") > 0).execute(engine=on_cluster)
    assert (on_cluster.last_run.bytes_to_host < 10_000, _parts_held(client)) == (True, 3)
    query, want = result.lazy().group_by("k").agg(c("i").sum()).sort("k"), FRAME.filter(c("k") > 0)
    assert result.n_rows_total == want.height
    del result
    assert_frame_equal(query.collect(engine=on_cluster), want.group_by("k").agg(c("i").sum()).sort("k"))
    run = on_cluster.last_run
    assert (run.workers, run.bytes_read, run.bytes_to_device < 10_000) == (3, 0, True)
    del query
    gc.collect()
    wait_until(lambda: _parts_held(client) == 0)


@pytest.mark.parametrize(
    "step",
    [
        lambda t: t,
        lambda t: t.slice(40_000, 3),
        lambda t: t.select(pl.len()),
        lambda t: t.filter(k=9),
        lambda t: t.max(),
    ],
)
def test_any_engine_reads_it(make_engine, on_cluster, client, scan, step):
    result, again = step(scan).execute(engine=on_cluster), step(scan.execute(engine=on_cluster).lazy())
    want = step(FRAME.lazy()).collect()
    assert_frame_equal(result.head, want.head())
    others = make_engine(scheduler=client, cache=False), make_engine(scheduler="synchronous"), make_engine()
    for engine in (on_cluster, "streaming", *others):
        assert_frame_equal(result.lazy().collect(engine=engine), want)
        assert_frame_equal(again.collect(engine=engine), want)


@pytest.mark.parametrize("is_alone", [False, True])
def test_polars_finishes_what_is_declined(make_engine, client, scan, is_alone):
    engine = make_engine(scheduler="synchronous" if is_alone else client, raise_on_fail=False)
    result = scan.execute(engine=engine).lazy().map_batches(pl.DataFrame.reverse).execute(engine=engine)
    assert engine.last_run.fallback_reason
    assert_frame_equal(result.lazy().filter(k=3).collect(engine=engine), FRAME.reverse().filter(k=3))


def test_arrays_are_on_the_client(on_cluster, scan):
    result = scan.drop("s").execute(engine=on_cluster)
    np.testing.assert_array_equal(np.from_dlpack(result.to_matrix()), FRAME.drop("s").to_numpy())
    scores = on_cluster.from_dlpack({"i": np.from_dlpack(result["i"]), "score": np.ones(FRAME.height)})
    assert result.lazy().join(scores.lazy(), "i").select(c("score").sum()).collect(engine=on_cluster).item() == 90_000


def test_cached_columns_can_be_dropped(on_cluster, scan):
    scan.sum().collect(engine=on_cluster)
    on_cluster.clear_cache()
    scan.select("i").sum().collect(engine=on_cluster)
    assert on_cluster.last_run.bytes_read > 50_000


def test_a_lost_worker_is_an_error(on_cluster, client, scan):
    result = scan.execute(engine=on_cluster)
    os.kill(max(client.run(os.getpid).values()), signal.SIGKILL)
    wait_until(lambda: len(client.nthreads()) == 2)
    for read in (lambda: result.lazy().collect(engine=on_cluster), lambda: pl.DataFrame(result)):
        with pytest.raises(hr.Error, match="execute that query again"):
            read()
