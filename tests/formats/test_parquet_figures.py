"""A footer's counts, sizes and statistics may be false. The rows are still those that the pages hold."""

import datetime as dt
import struct

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars import col
from polars.testing import assert_frame_equal

import parquet_footers as fields
from parquet_footers import Footer

ROWS = pl.select(n=pl.int_range(3000)).with_columns(
    text=col("n").cast(pl.String), sparse=pl.when(col("n") % 7 > 0).then(col("n") % 5)
)


@pytest.fixture
def path(tmp_path):
    options = {"row_group_size": 1000, "data_page_size": 500, "write_batch_size": 100}
    pq.write_table(ROWS.to_arrow(), path := tmp_path / "a.parquet", **options)
    return path


def add(structs, field, amount):
    for each in structs:
        each[field][1] += amount


def put(structs, field, value):
    for each in structs:
        each[field] = [fields.BINARY if isinstance(value, bytes) else fields.I64, value]


FALSEHOODS = {
    "stale total": lambda footer: add([footer.file], fields.FILE_ROWS, -1000),
    "total too high": lambda footer: add([footer.file], fields.FILE_ROWS, 5),
    "group too short by a page": lambda footer: add(footer.groups[:1], fields.GROUP_ROWS, -100),
    "group too short within a page": lambda footer: add(footer.groups[1:], fields.GROUP_ROWS, -50),
    "group too long": lambda footer: add(footer.groups, fields.GROUP_ROWS, 100),
    "group said to be empty": lambda footer: put(footer.groups[1:2], fields.GROUP_ROWS, 0),
    "too few values": lambda footer: add(footer.chunks, fields.VALUES, -100),
    "too many values": lambda footer: add(footer.chunks, fields.VALUES, 100),
    "stored size too large": lambda footer: add(footer.chunks, fields.STORED_SIZE, 10),
    "unpacked size of zero": lambda footer: put(footer.chunks, fields.UNPACKED_SIZE, 0),
    "negative unpacked size": lambda footer: put(footer.chunks, fields.UNPACKED_SIZE, -1),
    "vast unpacked size": lambda footer: put(footer.chunks, fields.UNPACKED_SIZE, 1 << 55),
    "no nulls": lambda footer: put(footer.statistics, fields.NULL_COUNT, 0),
    "no nulls in one group": lambda footer: put(footer.statistics[:3], fields.NULL_COUNT, 0),
    "only nulls, yet bounds": lambda footer: put(footer.statistics, fields.NULL_COUNT, 1000),
    "more nulls than rows": lambda footer: put(footer.statistics, fields.NULL_COUNT, 4000),
}
QUERIES = [
    lambda rows: rows,
    lambda rows: rows.filter(col("sparse") == 3, col("text") > "2"),
    lambda rows: rows.filter(col("sparse").is_not_null()).select(pl.len()),
    lambda rows: rows.group_by("sparse").agg(col("n").sum(), pl.len()).sort("sparse"),
    lambda rows: rows.with_row_index().slice(1490, 700),
]


@pytest.mark.parametrize("falsehood", FALSEHOODS)
def test_false_figures(engine, path, falsehood):
    with Footer(path) as footer:
        FALSEHOODS[falsehood](footer)
    for query in QUERIES:
        expected = query(ROWS.lazy()).collect()
        assert_frame_equal(pl.concat(query(pl.scan_parquet(path)).collect_batches(engine=engine)), expected)
        assert_frame_equal(query(pl.scan_parquet(path)).collect(engine=engine), expected)


def test_an_uncounted_null_after_rows_were_given_or_taken(make_engine, path):
    with Footer(path) as footer:
        put(footer.statistics, fields.NULL_COUNT, 0)
    engine, batches = make_engine(target_partition_size="4KiB", cache=False), ROWS.select("n").iter_slices(500)
    once = pl.io.plugins.register_io_source(lambda *_: batches, schema={"n": pl.Int64})
    assert_frame_equal(once.join(pl.scan_parquet(path), on="n").sort("n").collect(engine=engine), ROWS)
    late = pl.concat([ROWS.lazy(), pl.scan_parquet(path)])
    assert_frame_equal(pl.concat(late.collect_batches(engine=engine)), pl.concat([ROWS, ROWS]))


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "lz4", "brotli"])
def test_large_pages_of_no_stated_size(check, tmp_path, codec):
    table = pa.table({"level": [0] * 300_000, "text": ["the same words"] * 300_000})
    options = {"use_dictionary": False, "data_page_size": 1 << 30, "max_rows_per_page": 1 << 30}
    pq.write_table(table, path := tmp_path / "a.parquet", compression=codec, **options)
    with Footer(path) as footer:
        put(footer.chunks, fields.UNPACKED_SIZE, 0)
    check(pl.scan_parquet(path).select(col("level").sum(), col("text").max()))


def bound_by(statistics, low, high, names=(fields.LOW, fields.HIGH)):
    for each in statistics:
        for name in (fields.LOW, fields.HIGH, fields.OLD_LOW, fields.OLD_HIGH):
            each.pop(name, None)
    put(statistics, names[0], low)
    put(statistics, names[1], high)


def whole(number):
    return struct.pack("<i", number)


NUMBERS, REALS = pa.array([1, 2, 9, None], pa.int32()), pa.array([1.0, 2.0, 9.0, None])
OLD = (fields.OLD_LOW, fields.OLD_HIGH)


@pytest.mark.parametrize(
    ("values", "bounds", "predicate"),
    [
        (pa.array(["Lima", "Oslo"]).dictionary_encode(), (b"Lima", b"Lima"), col("a") == "Oslo"),
        (pa.array(["Lima", "Oslo"]).dictionary_encode(), (b"Lima", b"Lima"), col("a").is_in(["Oslo"])),
        (NUMBERS, (whole(1), whole(2), OLD), col("a") > 5),
        (NUMBERS, (whole(2), whole(1)), col("a") == 9),
        (NUMBERS, (whole(1), whole(2)), col("a").cast(pl.Int64) > 5),
        (NUMBERS, (whole(1), whole(1)), col("a") != 1),
        (NUMBERS, (whole(1), whole(2)), ~col("a").is_in([1, 2])),
        (REALS, (struct.pack("<d", 1), struct.pack("<d", 2)), col("a") > 5),
        (REALS, (struct.pack("<d", 1), struct.pack("<d", 2)), col("a").is_in([9.0])),
        (pa.array([True, False, None]), (b"\0", b"\0"), col("a")),
    ],
)
def test_false_bounds_that_polars_does_not_use(engine, tmp_path, values, bounds, predicate):
    pq.write_table(table := pa.table({"a": values}), path := tmp_path / "a.parquet")
    with Footer(path) as footer:
        bound_by(footer.statistics, *bounds)
        put(footer.statistics, fields.NAN_COUNT, 0)
    expected = pl.DataFrame(table).filter(predicate)
    assert expected.height
    assert_frame_equal(pl.scan_parquet(path).filter(predicate).collect(engine=engine), expected)


def test_false_bounds_lose_no_group_or_match(check, tmp_path):
    pq.write_table(pa.table({"a": [1, 2, 9, -4, 2, 1 << 40]}), path := tmp_path / "a.parquet")
    with Footer(path) as footer:
        bound_by(footer.statistics, whole(1), whole(2))
    rows = pl.scan_parquet(path)
    assert check(rows.group_by("a").len(), ordered=False).height == 5
    assert check(rows.unique(), ordered=False).height == 5
    assert check(pl.LazyFrame({"a": [9, 1]}).join(rows, on="a"), ordered=False).height == 2
    check(rows.sort("a"))


def test_a_filter_that_polars_does_not_push_down_skips_nothing(engine, tmp_path):
    pq.write_table(pa.table({"a": NUMBERS}), path := tmp_path / "a.parquet")
    with Footer(path) as footer:
        bound_by(footer.statistics, whole(1), whole(2))
    flags = pl.QueryOptFlags(predicate_pushdown=False)
    assert pl.scan_parquet(path).filter(col("a") > 5).collect(engine=engine, optimizations=flags).item() == 9


@pytest.mark.parametrize("nullable", [True, False])
@pytest.mark.parametrize("options", [{}, {"use_dictionary": False, "column_encoding": "DELTA_BINARY_PACKED"}], ids=str)
@pytest.mark.parametrize(("unit", "per_second"), [("ms", 10**3), ("us", 10**6), ("ns", 10**9)])
def test_a_time_outside_the_day_is_null(engine, tmp_path, unit, per_second, options, nullable):
    stored, dtype = (pa.int32(), pa.time32(unit)) if unit == "ms" else (pa.int64(), pa.time64(unit))
    ticks = [-1, 0, 86_399 * per_second, 86_400 * per_second, 1 << stored.bit_width - 2, None if nullable else -5]
    schema = pa.schema([pa.field("at", dtype, nullable)])
    pq.write_table(pa.table([pa.array(ticks, stored).view(dtype)], schema), path := tmp_path / "a.parquet", **options)
    expected = [None, dt.time(0), dt.time(23, 59, 59), None, None, None]
    assert pl.scan_parquet(path).collect(engine=engine)["at"].to_list() == expected
