"""Results that stay on the device, as the input of later queries."""

import concurrent.futures
import gc
import pickle
from random import Random

import polars as pl
import pytest
from polars.lazyframe.query_result import QueryResult
from polars.testing import assert_frame_equal

import headrace as hr
from headrace.polars._kept import OnDevice
from random_nested import random_frame

c = pl.col
ROWS = 60_000
FRAME = pl.select(i=pl.int_range(ROWS)).with_columns(
    k=pl.when(c("i") % 9 > 0).then(c("i") % 7),
    s=pl.format("a name that is long enough, {}", c("i") % 999),
    side=(c("i") % 2).cast(pl.String).cast(pl.Enum(["1", "0"])),
    at=c("i").cast(pl.Datetime("ms", "Asia/Tokyo")),
    both=pl.struct(pl.concat_list("i", "i"), n=c("i") * 0.5),
)
QUERIES = {
    "all": lambda t: t,
    "filter": lambda t: t.filter(c("k") > 4).select("s", "side"),
    "head": lambda t: t.select("at", "i").head(3),
    "filter of a head": lambda t: t.head(500).filter(c("k") == 2),
    "head of a filter": lambda t: t.filter(c("k") == 2).head(500),
    "nothing": lambda t: t.head(0),
    "count": lambda t: t.select(pl.len()),
    "self join": lambda t: t.join(t.group_by("k").agg(c("i").max()), "k", maintain_order="left"),
    "items": lambda t: t.select(c("both").struct["i"].list.eval(pl.element() * 2)),
    "checked join": lambda t: t.join(t.select("i"), "i", validate="1:1", maintain_order="left"),
}


@pytest.fixture(scope="module")
def kept(make_engine):
    engine = make_engine(target_partition_size="256KiB")
    return engine, FRAME.lazy().with_columns(c("i") + 0).execute(engine=engine)


def test_it_is_what_polars_expects(kept):
    _, result = kept
    assert isinstance(result, QueryResult)
    assert isinstance(result, hr.Result)
    assert (result.n_rows_total, result.schema) == (ROWS, FRAME.schema)
    assert_frame_equal(result.head, FRAME.head())
    assert_frame_equal(pl.DataFrame(result), FRAME)
    assert f"{ROWS} rows" in repr(result)
    assert "<table" in result._repr_html_()
    assert_frame_equal(pickle.loads(pickle.dumps(result)).lazy().collect(), FRAME)


@pytest.mark.parametrize("name", QUERIES)
def test_later_queries_move_nothing(kept, name, monkeypatch):
    engine, result = kept
    with monkeypatch.context() as patch:
        patch.setattr(OnDevice, "batches", None)
        again = QUERIES[name](result.lazy()).execute(engine=engine)
    assert engine.last_run.bytes_to_device + engine.last_run.bytes_to_host < 20_000
    assert_frame_equal(again.lazy().collect(engine=engine), QUERIES[name](FRAME.lazy()).collect())


@pytest.mark.parametrize("reader", ["in-memory", "streaming", "a smaller Headrace"])
@pytest.mark.parametrize("name", QUERIES)
def test_other_engines_read_it(kept, make_engine, name, reader):
    engine = make_engine(device_limit="2MiB") if "Headrace" in reader else reader
    assert_frame_equal(QUERIES[name](kept[1].lazy()).collect(engine=engine), QUERIES[name](FRAME.lazy()).collect())


@pytest.mark.parametrize("seed", range(3))
def test_nested_columns_pass_between_engines(engine, make_engine, seed):
    frame = random_frame(Random(seed), 300)
    query = frame.lazy().execute(engine=engine).lazy()
    assert_frame_equal(query.collect(engine=make_engine(target_partition_size=4096)), frame)


@pytest.mark.parametrize("frame", [FRAME.clear(), pl.DataFrame(height=3)], ids=["no rows", "no columns"])
def test_an_empty_result(engine, frame):
    result = frame.lazy().execute(engine=engine)
    for reader in (engine, "in-memory", "streaming"):
        assert_frame_equal(result.lazy().collect(engine=reader), frame)


def test_it_spills_and_is_freed_with_its_last_reference(make_engine):
    engine, numbers = make_engine(device_limit="8MiB", cache=False), pl.select(n=pl.int_range(600_000)).lazy()
    results = [numbers.select(c("n") + step).execute(engine=engine) for step in range(4)]
    assert engine.last_run.bytes_spilled > 0
    assert engine.last_run.peak_device_bytes <= 8 << 20
    queries = [result.lazy().min() for result in results]
    del results
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda query: query.collect(engine=engine).item(), queries)) == [0, 1, 2, 3]
    del queries
    gc.collect()
    numbers.head(2).sum().collect(engine=engine)
    assert engine.last_run.peak_device_bytes < 1 << 20


def test_it_does_not_change_with_its_file(engine, tmp_path):
    FRAME.write_parquet(path := tmp_path / "a.parquet")
    result = pl.scan_parquet(path).execute(engine=engine)
    FRAME.head(2).write_parquet(path)
    engine.clear_cache()
    assert_frame_equal(result.lazy().collect(engine=engine), FRAME)


def test_polars_finishes_what_is_declined(make_engine, kept):
    engine = make_engine(raise_on_fail=False, target_partition_size="256KiB")
    for step in (lambda t: t.map_batches(pl.DataFrame.reverse), lambda t: t.select(c("i").hash())):
        result = step(kept[1].lazy().sort("s", "i")).execute(engine=engine)
        assert engine.last_run.fallback_reason
        assert_frame_equal(result.lazy().collect(engine=engine), step(FRAME.lazy().sort("s", "i")).collect())


def test_it_can_be_written(kept, tmp_path):
    engine, result = kept
    result.lazy().sink_parquet(tmp_path / "a.parquet", engine=engine)
    result.lazy().sink_ipc(tmp_path / "a.ipc", lazy=True).execute(engine=engine)
    assert_frame_equal(pl.read_parquet(tmp_path / "a.parquet"), FRAME)
    assert_frame_equal(pl.read_ipc(tmp_path / "a.ipc"), FRAME)


def test_cached_columns_can_be_dropped(make_engine, tmp_path):
    FRAME.write_parquet(tmp_path / "a.parquet")
    engine, read = make_engine(), []
    for clears in (False, False, True):
        if clears:
            engine.clear_cache()
        pl.scan_parquet(tmp_path / "a.parquet").select(c("i").sum()).collect(engine=engine)
        read.append(engine.last_run.bytes_read)
    assert read[1] == 0 < read[2] == read[0]
