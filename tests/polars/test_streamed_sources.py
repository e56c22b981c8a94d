"""Sources that Polars or Python read in batches: CSV, NDJSON, IPC, buffers, IO sources and unusual Parquet scans."""

import datetime as dt
import gzip
import io
import itertools
import threading
import time

import numpy as np
import polars as pl
import pytest
from polars.io.plugins import register_io_source

from headrace.polars import _versions

c = pl.col
ROWS = 5000
DATA = pl.select(
    id=pl.int_range(ROWS),
    kind=pl.int_range(ROWS).mod(7).cast(pl.String).replace("3", None).str.pad_start(20, "k"),
    price=pl.int_range(ROWS) / 4,
    at=pl.datetime_range(dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 1) + dt.timedelta(minutes=ROWS - 1), "1m"),
)
FORMATS = ["csv", "ndjson", "ipc"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    for kind in FORMATS:
        for index, part in enumerate(DATA.iter_slices(2000)):
            getattr(part, f"write_{kind}")(folder / f"{index}.{kind}")
    return folder


def scan(folder, kind, **options):
    return getattr(pl, f"scan_{kind}")(folder / f"*.{kind}", **options)


def totals(source):
    return source.filter(c("id") > 100).group_by("kind").agg(c("price").sum())


@pytest.mark.parametrize("kind", FORMATS)
def test_what_is_pushed_into_a_scan(check, make_engine, folder, kind):
    files = scan(folder, kind)
    check(totals(files), ordered=False)
    check(files.select(pl.len()))
    for rows in (files, files.head(2500), files.tail(10), files.slice(1990, 20), files.head(0)):
        check(rows)
    numbered = scan(folder, kind, row_index_name="n", row_index_offset=5, include_file_paths="path", n_rows=4500)
    check(numbered.filter(c("id").is_between(1500, 4800) & (c("id") % 2 == 0)).select("n", "path"))
    small_chunks = make_engine(target_partition_size=20_000)
    check(files, engine=small_chunks)
    assert small_chunks.last_run.chunks > 8


def test_csv_dialects(check, tmp_path):
    text = "Report\n# note\nname;paid;day\n'a;b';1,5;2024-01-02\n\n'c\nd';NA;2024-02-03\n"
    (tmp_path / "a[1].csv.gz").write_bytes(gzip.compress(text.encode()))
    dialect = {"separator": ";", "quote_char": "'", "decimal_comma": True, "comment_prefix": "#", "null_values": "NA"}
    options = {**dialect, "skip_lines": 1, "try_parse_dates": True, "glob": False}
    assert check(pl.scan_csv(tmp_path / "a[1].csv.gz", **options))["paid"].sum() == 1.5
    for more in (
        {"new_columns": ["x", "y", "z"]},
        {"with_column_names": lambda names: [name.upper() for name in names]},
        {"schema_overrides": {"paid": pl.Float32}},
        {
            "schema": {"name": pl.String, "paid": pl.String, "day": pl.Datetime("us", "Europe/Paris")},
            "ignore_errors": True,
        },
        {"has_header": False, "infer_schema": False},
    ):
        check(pl.scan_csv(tmp_path / "a[1].csv.gz", **options | more))


def test_scans_that_polars_hides_are_told_apart(check, folder):
    first, second = (pl.scan_ipc(folder / f"{index}.ipc") for index in (0, 1))
    frame = pl.LazyFrame({"id": [1, 2001], "weight": [float("nan"), 2.0]})
    check(pl.concat([second, first, second.head(3)]).join(frame, on="id").select("id", "weight"), ordered=False)
    for kind in (*FORMATS, "parquet"):
        getattr(DATA, f"write_{kind}")(buffer := io.BytesIO())
        check(totals(getattr(pl, f"scan_{kind}")(buffer.getvalue())), ordered=False)


@pytest.mark.parametrize("bounds", [(0, None), (0, 10), (2500, 10), (4990, 100), (-3, 2), (-9000, 4010), (6000, 1)])
def test_a_hidden_scan_reads_only_its_slice_and_counts_without_columns(check, engine, folder, bounds):
    part = scan(folder, "ipc").slice(*bounds)
    rows = check(part.select("id")).height
    assert engine.last_run.bytes_to_device < 8 * rows + 1000
    assert check(part.select(pl.len())).item() == rows
    assert engine.last_run.bytes_to_device < 1000
    check(part.filter(c("id") % 2 == 0).select(pl.len()))


def test_errors_are_those_of_the_reader(engine, tmp_path):
    (tmp_path / "bad.csv").write_text("a\n" + "1\n" * 500 + "oops\n")
    with pytest.raises(pl.exceptions.ComputeError, match="oops"):
        pl.scan_csv(tmp_path / "bad.csv").sum().collect(engine=engine)
    (tmp_path / "other.csv").write_text("a\n1\n")
    with pytest.raises(pl.exceptions.ComputeError, match="oops"):
        pl.scan_csv([tmp_path / "other.csv", tmp_path / "bad.csv"]).sum().collect(engine=engine)
    with pytest.raises(FileNotFoundError):
        pl.scan_csv(tmp_path / "missing.csv").collect(engine=engine)


def test_a_file_is_read_afresh(check, tmp_path):
    for text in ("a\n1\n", "a\n2\n3\n"):
        (tmp_path / "a.csv").write_text(text)
        check(pl.scan_csv(tmp_path / "a.csv"))


def test_parquet_files_that_the_core_does_not_read(check, tmp_path):
    for day, frame in enumerate([{"a": [1, 2], "none": [None, None]}, {"a": [3], "none": [None]}]):
        pl.DataFrame(frame).write_parquet(tmp_path / f"hive/day={day}/0.parquet", mkdir=True)
    hive = pl.scan_parquet(tmp_path / "hive", row_index_name="n")
    for query in (hive, hive.filter(c("day") == 1), hive.filter(c("day") + c("a") > 1).select("none")):
        check(query)
    pl.DataFrame({"a": [1], "b": ["x"]}).write_parquet(tmp_path / "0.parquet")
    pl.DataFrame({"a": [2], "c": [0.5]}, {"a": pl.Int32, "c": pl.Float64}).write_parquet(tmp_path / "1.parquet")
    upcast = pl.ScanCastOptions(integer_cast="upcast")
    check(
        pl.scan_parquet(tmp_path / "*.parquet", missing_columns="insert", extra_columns="ignore", cast_options=upcast)
    )


def source_of(frame, calls):
    def read(columns, predicate, limit, batch_size):
        calls.append((columns, predicate, limit))
        for batch in frame.head(frame.height if limit is None else limit).iter_slices(700):
            yield batch.filter(True if predicate is None else predicate).select(columns or frame.columns)

    return register_io_source(read, schema=frame.schema)


def test_python_sources(check, engine):
    calls = []
    source = source_of(DATA.with_columns(c("at").dt.replace_time_zone("Asia/Tokyo")), calls)
    for query in (source, source.head(10), source.select(pl.len()), source.head(900).filter(c("id") > 100)):
        check(query)
    check(source.join(source.select("id", twice=c("price") * 2), on="id"), ordered=False)

    calls.clear()
    query = source.filter(c("kind").is_in(["k" * 19 + "1"]), c("id") < 50, c("id") % 2 == 0).select("price")
    assert "a Python source" in engine.explain(query)
    assert not calls
    assert check(query).height == 3
    columns, predicate, _ = calls[0]
    assert sorted(columns) == ["id", "kind", "price"]
    assert DATA.filter(predicate).height == 7


def test_a_python_source_that_fails(engine):
    def failing(*_):
        yield DATA
        raise KeyError("lost")

    with pytest.raises(pl.exceptions.ComputeError if _versions.WRAPS_ERRORS_OF_SOURCES else KeyError, match="lost"):
        register_io_source(failing, schema=DATA.schema).collect(engine=engine)
    with pytest.raises(pl.exceptions.SchemaError, match="price"):
        register_io_source(lambda *_: iter([DATA]), schema={"price": pl.Int64}).collect(engine=engine)


def test_a_slow_source_is_waited_for(check):
    def slow(*_):
        for batch in DATA.iter_slices(3000):
            time.sleep(0.25)
            yield batch

    check(register_io_source(slow, schema=DATA.schema))


def test_an_endless_source_is_read_little_and_closed(make_engine):
    made, closed = itertools.count(), threading.Event()

    def endless(*_):
        try:
            while True:
                yield pl.DataFrame({"a": np.full(10_000, next(made))})
        finally:
            closed.set()

    query = register_io_source(endless, schema={"a": pl.Int64}).with_row_index().filter(c("index") > 50_000).head(3)
    assert query.collect(engine=make_engine(target_partition_size=80_000))["a"].to_list() == [5, 5, 5]
    assert closed.wait(30)
    assert next(made) < 20
