"""Results that are streamed: in batches, or to Polars' writers."""

import gc
import io
import itertools
import os
import stat
import subprocess
import sys
import threading

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal

from headrace.polars import _versions

c = pl.col
ROWS = 20_000
DATA = pl.select(id=pl.int_range(ROWS), name=pl.int_range(ROWS).mod(3).cast(pl.String) + "x")
QUERY = DATA.lazy().filter(c("id") % 10 > 0)
FAILS_LATE = DATA.lazy().with_columns((c("id") * 2).cast(pl.Int16))
FORMATS = ["parquet", "csv", "ipc", "ndjson"]


@pytest.fixture(scope="module")
def engine(make_engine):
    return make_engine(target_partition_size=32 << 10)


def sink(query, kind, target, **options):
    return getattr(query, f"sink_{kind}")(target, **options)


class Endless:
    """A query with no end, which counts the batches that it has been asked for."""

    def __init__(self):
        self.made, self.closed = 0, threading.Event()
        self.query = register_io_source(self._batches, schema={"a": pl.Int64}).select(c("a") + 1)

    def _batches(self, *_):
        try:
            for self.made in itertools.count():
                yield pl.DataFrame({"a": np.full(4000, self.made)})
        finally:
            self.closed.set()


@pytest.mark.parametrize("kind", FORMATS)
def test_files_hold_what_polars_would_write(engine, tmp_path, kind):
    read = getattr(pl, f"read_{kind}")
    sink(QUERY, kind, tmp_path / "out", engine=engine)
    assert engine.last_run.chunks > 5
    assert engine.last_run.bytes_to_host > (tmp_path / "out").stat().st_size / 2
    assert_frame_equal(read(tmp_path / "out"), QUERY.collect())
    sink(QUERY, kind, buffer := io.BytesIO(), engine=engine)
    assert_frame_equal(read(buffer.getvalue()), QUERY.collect())
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_options_of_writers(engine, tmp_path):
    options = {"separator": ";", "quote_style": "always", "include_bom": True, "compression": "gzip", "mkdir": True}
    for query in (QUERY, QUERY.filter(c("id") < 0)):
        query.sink_csv(tmp_path / "new/folder/out.csv.gz", **options, engine=engine)
        query.sink_csv(tmp_path / "polars.csv.gz", **options)
        ours, theirs = (pl.read_csv(tmp_path / name) for name in ("new/folder/out.csv.gz", "polars.csv.gz"))
        assert_frame_equal(ours, theirs)
    with pytest.raises(FileNotFoundError):
        QUERY.sink_csv(tmp_path / "missing/out.csv", engine=engine)
    reports = []
    path = tmp_path / "out.parquet"
    QUERY.sink_parquet(path, metadata={"by": "us"}, sinked_paths_callback=reports.append, engine=engine)
    assert pl.read_parquet_metadata(path)["by"] == "us"
    assert [(file.path, file.num_rows) for file in reports[0].paths] == [(str(path), ROWS * 0.9)]


@pytest.mark.parametrize("names_files", [False, True])
def test_partitions(engine, tmp_path, names_files):
    def files_after(query, folder, **options):
        provider = (
            (lambda file: f"{file.partition_keys.item()}/{file.index_in_partition}.parquet") if names_files else None
        )
        target = pl.PartitionBy(folder, key="name", max_rows_per_file=4000, file_path_provider=provider)
        query.sink_parquet(target, **options)
        return {str(path.relative_to(folder)): pl.read_parquet(path).rows() for path in folder.rglob("*.parquet")}

    good = files_after(QUERY, tmp_path / "ours", engine=engine)
    assert good == files_after(QUERY, tmp_path / "theirs")
    with pytest.raises(pl.exceptions.InvalidOperationError):
        files_after(FAILS_LATE, tmp_path / "ours", engine=engine)
    assert good == files_after(QUERY.head(0), tmp_path / "ours", engine=engine)


@pytest.mark.parametrize("base", ["", "{}", "{}/in", "{}/out"])
@pytest.mark.parametrize("provided", ["{}/inner/file", "{}/../file", "file://{}/inner/file"])
def test_a_providers_absolute_path_is_taken_as_polars_takes_it(engine, tmp_path, base, provided):
    def outcome(folder, **options):
        target = pl.PartitionBy(
            base.format(folder), max_rows_per_file=ROWS, file_path_provider=lambda _: provided.format(folder)
        )
        try:
            QUERY.sink_csv(target, mkdir=True, **options)
        except pl.exceptions.ComputeError:
            return None
        return (folder / "inner/file").read_text()

    assert outcome(tmp_path / "ours", engine=engine) == outcome(tmp_path / "theirs")


def test_paths_are_reported_in_order(engine, tmp_path):
    reports = []
    target = pl.PartitionBy(tmp_path, max_rows_per_file=1000)
    QUERY.sink_parquet(target, sinked_paths_callback=reports.append, engine=engine)
    assert [file.path for file in reports[0].paths] == [f"{tmp_path}/{number:08x}.parquet" for number in range(18)]


def test_polars_asynchronous_writer(engine, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("POLARS_FORCE_ASYNC", "1")
        getattr(pl.Config, "reload_env_vars", bool)()
        QUERY.sink_ipc(tmp_path / "out", engine=engine)
    getattr(pl.Config, "reload_env_vars", bool)()
    assert_frame_equal(pl.read_ipc(tmp_path / "out"), QUERY.collect())
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_failure_leaves_the_old_file(engine, make_engine, tmp_path, kind):
    (path := tmp_path / "out").write_text("good")
    on_polars = FAILS_LATE.with_columns(c("name").map_batches(lambda names: names, pl.String))
    for query, runner in ((FAILS_LATE, engine), (on_polars, make_engine(raise_on_fail=False))):
        for target in (path, tmp_path / "new"):
            with pytest.raises(pl.exceptions.InvalidOperationError):
                sink(query, kind, target, engine=runner)
            assert runner.last_run is None
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out": "good"}


@pytest.mark.skipif(_versions.RELEASE < (2, 2), reason="Polars' writers report a failure only when their input ends")
def test_a_writer_that_fails_stops_the_query(engine):
    endless = Endless()
    with pytest.raises(OSError, match="No space"):
        endless.query.sink_csv("/dev/full", engine=engine)
    assert endless.closed.wait(30)


def test_replacing_a_file_keeps_its_links_and_mode(engine, tmp_path):
    DATA.write_parquet(path := tmp_path / "data.parquet")
    path.chmod(0o640)
    (link := tmp_path / "link.parquet").symlink_to(path)
    pl.scan_parquet(link).filter(c("id") % 10 > 0).sink_parquet(link, engine=engine)
    assert_frame_equal(pl.read_parquet(path), QUERY.collect())
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_lazy_sinks(engine, make_engine, tmp_path):
    sinks = [sink(QUERY, kind, tmp_path / kind, lazy=True, engine=engine) for kind in FORMATS]
    assert not list(tmp_path.iterdir())
    assert "filter" in engine.explain(sinks[0])
    assert [frame.shape for frame in pl.collect_all(sinks, engine=engine)] == [(0, 0)] * 4
    with pytest.raises(pl.exceptions.InvalidOperationError):
        FAILS_LATE.sink_csv(tmp_path / "csv", lazy=True).collect(engine=engine)
    for kind in FORMATS:
        assert_frame_equal(getattr(pl, f"read_{kind}")(tmp_path / kind), QUERY.collect())

    batches = []
    to_function = QUERY.sink_batches(batches.append, lazy=True)
    to_function.collect(engine=make_engine(raise_on_fail=False))
    assert_frame_equal(pl.concat(batches), QUERY.collect())


@pytest.mark.parametrize("rows", [None, 700, 5000, 10 * ROWS])
def test_batch_sizes(engine, rows):
    given = []
    QUERY.sink_batches(given.append, chunk_size=rows, engine=engine)
    for batches in (given, list(QUERY.collect_batches(chunk_size=rows, engine=engine))):
        assert_frame_equal(pl.concat(batches), QUERY.collect())
        assert all(batch.height == rows if rows else 0 < batch.height < ROWS / 5 for batch in batches[:-1])
    assert engine.last_run.bytes_to_host > 8 * ROWS


def test_batches_as_arrow_or_none_or_a_failure(engine):
    assert_frame_equal(pl.DataFrame(pa.table(QUERY.collect_batches(engine=engine))), QUERY.collect())
    assert not list(QUERY.filter(c("id") < 0).collect_batches(engine=engine))
    with pytest.raises(ValueError, match="chunk_size"):
        QUERY.collect_batches(chunk_size=0, engine=engine)
    batches = FAILS_LATE.collect_batches(engine=engine)
    assert next(batches).height
    with pytest.raises(pl.exceptions.InvalidOperationError):
        list(batches)
    assert engine.last_run is None


def test_batches_are_computed_only_when_asked_for(engine):
    endless = Endless()
    batches = endless.query.collect_batches(engine=engine)
    assert next(batches)["a"][0] == 1
    del batches
    gc.collect()
    assert endless.closed.wait(30)
    assert endless.made < 20


def test_a_function_can_stop_its_sink(engine):
    endless = Endless()
    endless.query.sink_batches(lambda batch: batch["a"][0] > 3, engine=engine)
    assert endless.closed.wait(30)
    assert endless.made < 20
    with pytest.raises(ZeroDivisionError):
        QUERY.sink_batches(lambda _: 1 / 0, engine=engine)


def test_streaming_from_files_that_differ(engine, tmp_path):
    DATA.write_parquet(tmp_path / "0.parquet")
    DATA.drop("name").write_parquet(tmp_path / "1.parquet")
    query = pl.scan_parquet(tmp_path, missing_columns="insert")
    assert_frame_equal(pl.concat(query.collect_batches(engine=engine)), query.collect())


def test_one_polars_thread_reads_and_writes_and_an_open_query_lets_python_exit(device, tmp_path):
    DATA.write_csv(tmp_path / "in.csv")
    script = f"""
import headrace, polars as pl
engine = headrace.Engine(device={device!r}, raise_on_fail=True, target_partition_size=32 << 10)
query = pl.scan_csv(["in.csv"] * 10).filter(pl.col("id") % 10 > 0)
query.sink_parquet("out.parquet", engine=engine)
batches = query.collect_batches(engine=engine)
next(batches)
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "POLARS_MAX_THREADS": "1"}
    subprocess.run([sys.executable, "-c", script], env=environment, cwd=tmp_path, check=True, timeout=120)
    assert pl.read_parquet(tmp_path / "out.parquet").height == 9 * ROWS
