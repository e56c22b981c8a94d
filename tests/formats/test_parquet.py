"""Reading Parquet files: types, encodings, codecs, slices and pruning."""

import datetime as dt
import math
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars import col

from parquet_samples import every_type, with_nulls

ROWS = 3000
SMALL_PAGES = {"data_page_size": 700, "write_batch_size": 97, "row_group_size": 1100}
CODECS = ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]


@pytest.fixture(scope="module")
def frame():
    return with_nulls(every_type(ROWS), 0.2)


@pytest.fixture(scope="module")
def uncached(make_engine):
    return make_engine(cache=False)


@pytest.fixture
def write(tmp_path):
    def write_and_scan(data, name="a", **options):
        path = tmp_path / f"{name}.parquet"
        pq.write_table(data.to_arrow() if isinstance(data, pl.DataFrame) else data, path, **options)
        return pl.scan_parquet(path)

    return write_and_scan


@pytest.fixture
def check_read(check, uncached):
    """Reads as it is decoded, as it is narrowed for the cache, and from the cache."""

    def check_each_way(query):
        check(query, exact=True, engine=uncached)
        check(query, exact=True)
        check(query, exact=True)

    return check_each_way


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("dictionary", [False, True])
@pytest.mark.parametrize("nulls", [0, 0.2, 1])
def test_every_type(check_read, write, version, dictionary, nulls):
    data = with_nulls(every_type(ROWS), nulls)
    check_read(write(data, data_page_version=version, use_dictionary=dictionary, **SMALL_PAGES))


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("decompress", ["auto", "host"])
def test_codecs_with_checksums(check, make_engine, write, frame, codec, decompress):
    engine = make_engine(decompress=decompress, cache=False)
    for version in ("1.0", "2.0"):
        query = write(frame, compression=codec, data_page_version=version, write_page_checksum=True, **SMALL_PAGES)
        check(query, exact=True, engine=engine)


def test_other_writers(check_read, frame, tmp_path):
    frame.write_parquet(tmp_path / "polars.parquet", row_group_size=1000)
    check_read(pl.scan_parquet(tmp_path / "polars.parquet"))
    for version in ("v1", "v2"):
        path = tmp_path / f"{version}.parquet"
        source = f"select * exclude (span, time) from '{tmp_path / 'polars.parquet'}'"
        pytest.importorskip("duckdb").execute(f"copy ({source}) to '{path}' (parquet_version {version})")
        check_read(pl.scan_parquet(path))


def test_required_columns(check_read, write):
    table = every_type(ROWS).to_arrow()
    check_read(write(table.cast(pa.schema([field.with_nullable(False) for field in table.schema]))))


def test_dictionaries_that_give_way_to_plain_pages(check_read, write, frame):
    check_read(write(frame, dictionary_pagesize_limit=500, **SMALL_PAGES))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("DELTA_BINARY_PACKED", ["int8", "int32", "int64", "uint32", "uint64", "rising", "date", "moment"]),
        ("DELTA_LENGTH_BYTE_ARRAY", ["word", "label", "blob"]),
        ("DELTA_BYTE_ARRAY", ["word", "label", "blob"]),
        ("BYTE_STREAM_SPLIT", ["f32", "f64", "int32", "int64"]),
        ("RLE", ["flag"]),
    ],
)
def test_encodings(check, check_read, uncached, write, frame, version, encoding, names):
    options = {"use_dictionary": False, "column_encoding": encoding, "data_page_version": version}
    check_read(write(frame.select(names), **options, **SMALL_PAGES))
    whole_pages = write(frame.select(names).sort(names[0]), "b", **options)
    check(whole_pages.slice(777, 1500), exact=True, engine=uncached)


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"])
def test_fixed_length_encodings_that_polars_lacks(uncached, write, frame, encoding):
    data = frame.select("small", "wide", fixed=col("label").str.pad_end(20).cast(pl.Binary))
    table = data.to_arrow()
    table = table.set_column(2, "fixed", table["fixed"].cast(pa.binary(20)))
    query = write(table, use_dictionary=False, column_encoding=encoding, **SMALL_PAGES)
    assert query.collect(engine=uncached).equals(data)


@pytest.mark.parametrize(
    "options",
    [
        {"store_decimal_as_integer": True},
        {"use_deprecated_int96_timestamps": True},
        {"use_deprecated_int96_timestamps": True, "store_schema": False},
        {"coerce_timestamps": "ms", "allow_truncated_timestamps": True},
        {"version": "1.0"},
        {"store_schema": False},
        {"write_statistics": False},
    ],
    ids=str,
)
def test_ways_of_storing_types(check_read, write, frame, options):
    check_read(write(frame.drop("time"), **options))


@pytest.mark.parametrize("store_schema", [False, True])
def test_arrow_types_that_polars_converts(check_read, write, store_schema):
    numbers = pa.array([0, 1, 86_399, None, 1234])
    columns = {
        "seconds": numbers.cast(pa.timestamp("s")),
        "duration": numbers.cast(pa.duration("s")),
        "date64": pa.array([0, 86_400_000, None, -86_400_000, 0]).cast(pa.date64()),
        "time_ms": numbers.cast(pa.int32()).cast(pa.time32("ms")),
        "time_us": numbers.cast(pa.time64("us")),
        "fixed": pa.array([b"0123456789abcdef", None, b"fedcba9876543210", b"\0" * 16, None], pa.binary(16)),
        "coded": numbers.dictionary_encode(),
    }
    check_read(write(pa.table(columns), store_schema=store_schema))


def test_flat_columns_beside_nested_ones(check_read, write):
    data = pl.DataFrame({"a": [[1], None], "b": [1, 2], "c": [{"x": 1, "y": [2]}, None], "d": ["p", None]})
    check_read(write(data).select("d", "b"))


@pytest.mark.parametrize("codec", ["none", "snappy", "zstd"])
def test_pages_larger_than_a_staging_slot(check, uncached, write, codec):
    rng = np.random.default_rng(0)
    data = pl.DataFrame({"random": rng.integers(0, 2**62, 700_000), "runs": np.arange(700_000) // 5})
    query = write(data, compression=codec, use_dictionary=False, data_page_size=3 << 20, max_rows_per_page=10**6)
    check(query, exact=True, engine=uncached)


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize("codec", ["snappy", "zstd"])
def test_a_row_group_larger_than_the_device_limit(check, make_engine, write, codec, cache):
    limit = 1 << 20
    data = with_nulls(every_type(2000).select("int64", "label", "word", "f64"), 0.1)
    query = write(pl.concat([data] * 60), compression=codec, data_page_size=8000, dictionary_pagesize_limit=8000)
    engine = make_engine(device_limit=limit, cache=cache)
    for _ in range(2):
        check(query, exact=True, engine=engine)
        assert engine.last_run.peak_device_bytes <= limit
        assert engine.last_run.chunks > 10


def test_chunks_are_sized_by_the_text_behind_a_dictionary(make_engine, write):
    query = write(pl.DataFrame({"text": ["a" * 5000, "b" * 5000] * 1000}), write_statistics=False)
    engine = make_engine(target_partition_size=1 << 20)
    assert query.select(col("text").str.len_bytes().sum()).collect(engine=engine).item() == 10**7
    assert engine.last_run.chunks >= 5


def test_snappy_pages_cross_the_link_compressed(uncached, write):
    query = write(pl.DataFrame({"n": np.arange(200_000) // 1000}), compression="snappy", use_dictionary=False)
    assert query.sum().collect(engine=uncached).item() == 1000 * sum(range(200))
    assert uncached.last_run.bytes_to_device < 200_000 * 8 / 10


@pytest.fixture(scope="module")
def folder(tmp_path_factory, frame):
    """Hive partitions, of which one is empty and one has a null key."""
    root = tmp_path_factory.mktemp("parts")
    parts = [*frame.select("rising", "label", "word", "flag").iter_slices(1000)]
    for key, part in zip(
        ["a", "b", "a rather long key", "__HIVE_DEFAULT_PARTITION__"], [parts[0].clear(), *parts], strict=True
    ):
        (root / f"key={key}" / f"n={len(key)}").mkdir(parents=True)
        pq.write_table(
            part.to_arrow(),
            root / f"key={key}" / f"n={len(key)}" / "0.parquet",
            row_group_size=300,
            data_page_size=200,
            write_batch_size=50,
        )
    return root


@pytest.mark.parametrize(
    ("offset", "length"), [(0, None), (0, 1), (299, 2), (950, 1333), (-10, 4), (2990, 99), (5000, 1)]
)
def test_slices_with_added_columns(check_read, folder, offset, length):
    query = pl.scan_parquet(
        folder, hive_partitioning=True, row_index_name="row", row_index_offset=7, include_file_paths="path"
    )
    check_read(query.slice(offset, length))


def test_counting_rows_reads_no_pages(uncached, folder):
    for _ in range(2):
        assert pl.scan_parquet(folder).select(pl.len()).collect(engine=uncached).item() == ROWS
    assert uncached.last_run.bytes_to_device < 1000


def test_more_files_than_may_be_open(tmp_path, device):
    for i in range(300):
        pl.DataFrame({"n": [i]}).write_parquet(tmp_path / f"{i}.parquet")
    script = f"""
import resource, polars as pl, headrace as hr
resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
print(pl.scan_parquet({str(tmp_path)!r}).sum().collect(engine=hr.Engine(device={device!r}, raise_on_fail=True)).item())
"""
    environment = os.environ | {"POLARS_MAX_THREADS": "2"}
    output = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert int(output.stdout) == sum(range(300))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (pa.table({"a": [1]}), pa.table({"a": pa.array([1], pa.int32())})),
        (pa.table({"a": [1]}), pa.table({"b": [1]})),
        (pa.table({"a": [1]}), pa.table({"a": [1], "b": [1]})),
        (pa.table({"a": ["x"]}), pa.table({"a": pa.array(["x"]).dictionary_encode()})),
        (pa.table({"a": pa.array([1], pa.duration("ms"))}), pa.table({"a": pa.array([1], pa.duration("us"))})),
        (
            pa.table({"a": pa.array([1], pa.timestamp("ms", "UTC"))}),
            pa.table({"a": pa.array([1], pa.timestamp("ms", "Asia/Tokyo"))}),
        ),
    ],
)
def test_files_that_disagree_are_left_to_polars(check, engine, write, tmp_path, first, second):
    write(first, "1")
    write(second, "2")
    files = pl.scan_parquet(tmp_path / "*.parquet")
    try:
        files.collect()
    except pl.exceptions.PolarsError as error:
        with pytest.raises(type(error)):
            files.collect(engine=engine)
    else:
        check(files)


def test_columns_in_another_order(check_read, write, tmp_path):
    write(pa.table({"a": [1], "b": ["x"]}), "1")
    write(pa.table({"b": ["y"], "a": [2]}), "2")
    check_read(pl.scan_parquet(tmp_path / "*.parquet"))


def test_a_missing_file(engine, write, tmp_path):
    write(pa.table({"a": [1]}))
    with pytest.raises(FileNotFoundError, match="absent"):
        pl.scan_parquet([tmp_path / "a.parquet", tmp_path / "absent.parquet"]).collect(engine=engine)


GROUP_ROWS = 500


@pytest.fixture(scope="module")
def ordered(tmp_path_factory):
    """Eight row groups, in each of which the columns cover a range of their own."""
    n = pl.int_range(8 * GROUP_ROWS)
    data = pl.select(
        n=n,
        unsigned=n.cast(pl.UInt64) * (2**64 // (8 * GROUP_ROWS)),
        real=pl.when(n == 10).then(math.nan).otherwise(n - 500.0),
        text=pl.when(n < 7 * GROUP_ROWS).then(n.cast(pl.String).str.zfill(4)).otherwise(pl.lit("é")),
        date=n.cast(pl.Date),
        price=(n - 2000).cast(pl.Decimal(20, 2)),
        sparse=pl.when(n >= 7 * GROUP_ROWS).then(n),
        flag=n < GROUP_ROWS,
    )
    path = tmp_path_factory.mktemp("ordered") / "a.parquet"
    pq.write_table(data.to_arrow(), path, row_group_size=GROUP_ROWS, use_dictionary=False, compression="none")
    return path


@pytest.mark.parametrize(
    ("predicate", "groups"),
    [
        (col("n") < 500, 1),
        (col("n") <= 500, 2),
        (pl.lit(3499) < col("n"), 1),
        (col("n") > 10**6, 0),
        (col("n").is_between(999, 1000) | (col("n") == 3999), 3),
        (col("n").is_in([5, 3000]), 2),
        (~(col("n") >= 500), 1),
        ((col("n") < 500) & (col("n") % 2 == 0), 1),
        ((col("n") < 500) | (col("n") % 1000 == 0), 8),
        (col("unsigned") > 2**63 + 2**62 + 2**61 + 2**50, 1),
        (col("real") < 0, 1),
        (col("real") == 0, 2),
        (col("real") > 10**6, 8),
        (col("real") == math.nan, 8),
        (col("text") > "z", 1),
        (col("text") == "0700", 1),
        (col("text") != "é", 7),
        (col("date") < dt.date(1970, 2, 1), 1),
        (col("price") < -1600, 1),
        (col("sparse").is_not_null(), 1),
        (col("sparse").is_null(), 7),
        (col("sparse") == 3600, 1),
        (col("flag"), 1),
    ],
    ids=str,
)
def test_pruning(uncached, ordered, predicate, groups):
    """Floats may hide a NaN, which is the greatest, from their bounds. Polars' own pruning is no oracle for that."""
    pl.scan_parquet(ordered).collect(engine=uncached)
    pl.scan_parquet(ordered).collect(engine=uncached)
    whole = uncached.last_run.bytes_read
    got = pl.scan_parquet(ordered).filter(predicate).collect(engine=uncached)
    assert got.equals(pl.read_parquet(ordered).filter(predicate))
    assert uncached.last_run.bytes_read <= whole * (groups + 0.5) / 8


def test_statistics_can_be_ignored(check, uncached, ordered):
    check(pl.scan_parquet(ordered, use_statistics=False).filter(col("n") < 500), engine=uncached)
    assert uncached.last_run.bytes_read > ordered.stat().st_size * 0.9


def test_row_numbers_count_skipped_groups(check_read, ordered):
    check_read(pl.scan_parquet(ordered, row_index_name="row").filter((col("n") == 5) | (col("n") > 3990)))


@pytest.mark.parametrize("compression", ["snappy", "zstd"])
def test_the_host_unpacks_a_very_large_page(check, make_engine, tmp_path, compression):
    texts = pl.select(text=pl.format("{} " + "word " * 40, pl.int_range(50_000)), number=pl.int_range(50_000))
    options = {"compression": compression, "use_dictionary": False, "data_page_size": 1 << 30}
    pq.write_table(texts.to_arrow(), tmp_path / "texts.parquet", **options, max_rows_per_page=texts.height)
    engine = make_engine(cache=False)
    check(pl.scan_parquet(tmp_path / "texts.parquet"), engine=engine)
    assert engine.last_run.bytes_read < 2_000_000 < 10_000_000 < engine.last_run.bytes_to_device
