"""Parquet that the device encodes, as Polars, pyarrow, DuckDB and Headrace read it back."""

import datetime as dt
import random
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars import col
from polars.testing import assert_frame_equal

import nested_samples
from random_nested import random_frame
from random_tables import MAKERS, Tables

CODECS = ["zstd", "snappy", "uncompressed"]
DTYPES = [dtype for dtype in MAKERS if dtype != pl.Enum]
NESTED = nested_samples.frame(300).drop("level", "other_level", "levels", "deep")


@pytest.fixture
def sink(engine, tmp_path):
    """sink(rows, **options) checks the file against Polars' own, and gives the paths of both."""

    def write(rows, engine=engine, **options):
        ours, theirs = tmp_path / "ours.parquet", tmp_path / "theirs.parquet"
        rows.lazy().sink_parquet(ours, engine=engine, **options)
        assert engine.last_run.rows_written_by_polars == 0
        rows.lazy().sink_parquet(theirs, **options)
        assert_frame_equal(pl.read_parquet(ours), rows, check_exact=True)
        assert pl.read_parquet_metadata(ours) == pl.read_parquet_metadata(theirs)
        return ours, theirs

    return write


def _pyarrow_reads(path, name):
    """Older releases refuse a null among lists of a fixed size, whoever wrote it."""
    try:
        pq.read_table(path, columns=[name])
    except pa.ArrowInvalid:
        return False
    return True


def _assert_others_agree(ours, theirs):
    readable = [name for name in pl.read_parquet_schema(theirs) if _pyarrow_reads(theirs, name)]
    assert readable
    got, want = (repr(pq.read_table(path, columns=readable).to_pylist()) for path in (ours, theirs))
    assert got == want
    got, want = (duckdb.sql(f"SELECT row::VARCHAR FROM '{path}' row").fetchall() for path in (ours, theirs))
    assert got == want


def _chunks(path):
    footer = pq.read_metadata(path)
    groups = map(footer.row_group, range(footer.num_row_groups))
    return [[group.column(index) for index in range(group.num_columns)] for group in groups]


@pytest.mark.parametrize("seed", range(12))
def test_random_tables(sink, check, make_engine, seed):
    tables = Tables(seed, 0, None)
    height = tables.vary(0, 1, 33, 1025, 3000)
    rows = pl.DataFrame([tables.series(dtype, height) for dtype in DTYPES])
    engine = make_engine(target_partition_size=tables.vary("64KiB", "8MiB"))
    options = {"row_group_size": tables.vary(None, 500, 1000), "data_page_size": tables.vary(None, 1, 900)}
    ours, theirs = sink(rows, engine, compression=CODECS[seed % 3], **options)
    _assert_others_agree(ours, theirs)
    check(pl.scan_parquet(ours), exact=True)


@pytest.mark.parametrize("codec", CODECS)
def test_nested_columns(sink, check, codec):
    ours, theirs = sink(NESTED, compression=codec, row_group_size=70, data_page_size=200)
    _assert_others_agree(ours, theirs)
    check(pl.scan_parquet(ours))


@pytest.mark.parametrize("seed", range(8))
def test_random_nested_columns(sink, seed):
    sink(random_frame(random.Random(seed), 150), row_group_size=64)


@pytest.mark.parametrize("codec", CODECS)
def test_categoricals_always_have_dictionaries(sink, check, codec):
    names = pl.Series([*map(str, range(50)), *[None] * 50]).cast(pl.Categorical)
    rows = names.to_frame("flat").with_columns(
        nested=pl.struct(number=pl.lit(1), names=pl.concat_list("flat"), text=col("flat").cast(pl.String)),
        none=pl.lit(None, pl.Categorical),
    )
    ours, theirs = sink(rows, compression=codec, row_group_size=50)
    _assert_others_agree(ours, theirs)
    check(pl.scan_parquet(ours))
    assert len(groups := _chunks(ours)) == 2
    assert all([at for at, chunk in enumerate(group) if chunk.has_dictionary_page] == [0, 1, 2, 4] for group in groups)


def test_columns_with_nothing_in_them(sink):
    dtypes = [pl.Null, pl.String, pl.List(pl.List(pl.Int8)), pl.Struct({"a": pl.List(pl.String)})]
    rows = pl.DataFrame([pl.Series(str(at), [None] * 9, dtype) for at, dtype in enumerate(dtypes)])
    _assert_others_agree(*sink(rows.with_columns(empty=pl.lit([], pl.List(pl.Struct({"a": pl.Int8}))))))


@pytest.mark.skipif(not hasattr(pl, "Map"), reason="this Polars has no maps")
def test_maps(sink):
    maps = pl.Series("m", [{"a": [1], "b": None}, None, {}, {"c": []}], pl.Map(pl.String, pl.List(pl.Int8)))
    _assert_others_agree(*sink(maps.to_frame()))


def _bytes_of(kind, generator, size):
    skewed = generator.geometric(0.02, size)
    words = generator.choice(["bid ", "ask ", "filled at ", "a", "order number "], size // 3)
    return {
        "noise": lambda: generator.bytes(size),
        "one byte": lambda: b"\7" * size,
        "two bytes": lambda: (generator.integers(0, 2, size) * 200).astype("u1").tobytes(),
        "skewed": lambda: skewed.astype("u1").tobytes(),
        "deep tree": lambda: generator.geometric(0.5, size).astype("u1").tobytes(),
        "prices": lambda: (skewed / 100).tobytes(),
        "short matches": lambda: generator.integers(0, 2**32, 40, "u4")[skewed % 40].tobytes(),
        "words": lambda: "".join(words).encode(),
        "long repeats": lambda: b"".join(generator.bytes(length) * 3 for length in (size // 9, 70, size // 5)),
    }[kind]()[:size]


@pytest.mark.parametrize("codec", CODECS[:2])
@pytest.mark.parametrize(
    "kind",
    ["noise", "one byte", "two bytes", "skewed", "deep tree", "prices", "short matches", "words", "long repeats"],
)
def test_codecs_on_pages_of_every_size(sink, check, codec, kind):
    generator = np.random.default_rng(len(kind))
    values = [_bytes_of(kind, generator, size) for size in (0, 1, 45, 70, 300, 5000, 131_062, 300_001)]
    ours, theirs = sink(pl.DataFrame({"bytes": values}), compression=codec, row_group_size=1)
    assert pq.read_table(ours)["bytes"].to_pylist() == values
    check(pl.scan_parquet(ours))
    assert ours.stat().st_size < 1.5 * theirs.stat().st_size


@pytest.mark.parametrize("codec", CODECS)
def test_files_are_about_as_small_as_polars(sink, codec):
    generator, count = np.random.default_rng(0), 60_000
    rows = pl.DataFrame(
        {
            "time": np.cumsum(generator.integers(0, 5000, count)) + 1_700_000_000_000_000,
            "price": np.round(generator.lognormal(4, 1, count), 2),
            "shop": generator.zipf(1.3, count),
        }
    ).with_columns(page=pl.format("https://shop.example/{}/item?id={}", col("shop") % 50, col("time") % 99_991))
    ours, theirs = sink(rows, compression=codec)
    assert ours.stat().st_size < 1.15 * theirs.stat().st_size


def test_statistics(sink):
    rows = pl.DataFrame(
        {
            "signed": pl.Series([3, -128, None, 127], dtype=pl.Int8),
            "unsigned": pl.Series([1, 2**64 - 1, 2**63, 5], dtype=pl.UInt64),
            "zeros": [0.0, -0.0, 0.0, None],
            "nan": [1.0, float("nan"), 2.0, 3.0],
            "wide": pl.Series([Decimal(-(10**30)), Decimal(1), Decimal(-1), None], dtype=pl.Decimal(38, 0)),
            "text": ["é", "z", "", "a text of some length"],
            "long": ["b" * 500, "a", "a", "a"],
            "flag": [True, None, True, True],
            "lists": [[4, None], [], None, [-1]],
        }
    )
    (chunks,) = _chunks(sink(rows)[0])
    found = [(each.statistics.min, each.statistics.max, each.statistics.null_count) for each in chunks]
    assert repr(found) == repr(
        [
            (-128, 127, 1),
            (1, 2**64 - 1, 0),
            (-0.0, 0.0, 1),
            (None, None, 0),
            (Decimal(-(10**30)), Decimal(1), 1),
            ("", "é", 0),
            (None, None, 0),
            (True, True, 1),
            (-1, 4, 3),
        ]
    )
    assert not any(chunk.is_stats_set for chunk in _chunks(sink(rows, statistics=False)[0])[0])


@pytest.mark.parametrize("seed", range(3))
def test_skipping_by_statistics_loses_no_row(sink, seed):
    tables = Tables(seed, 1, None)
    rows = pl.DataFrame([tables.series(dtype, 200) for dtype in DTYPES if not dtype.is_nested()])
    ours, _ = sink(rows, row_group_size=4)
    for column in rows:
        value, pivot = col(column.name), pl.lit(column.tail(1)).first()
        pivot = pl.lit(column[-1], column.dtype) if column[-1] is not None else pivot
        for test in (value == pivot, value < pivot, value > pivot, value.is_null()):
            assert pl.scan_parquet(ours).filter(test).collect().height == rows.filter(test).height


def test_groups_have_the_size_that_is_asked_for(sink, make_engine):
    rows = pl.select(a=pl.int_range(10_500), b=pl.int_range(10_500) % 7)
    ours, _ = sink(rows, make_engine(target_partition_size="12KiB"), row_group_size=1000, metadata={"by": "me"})
    assert [group[0].num_values for group in _chunks(ours)] == [1000] * 10 + [500]
    assert [chunk.has_dictionary_page for chunk in _chunks(ours)[0]] == [False, True]


def test_a_result_larger_than_the_device(make_engine, tmp_path):
    engine = make_engine(device_limit="4MiB")
    query = pl.select(n=pl.int_range(400_000)).lazy().with_columns(text=pl.format("row number {}", "n"))
    query.sink_parquet(tmp_path / "rows", engine=engine, row_group_size=300_000)
    assert engine.last_run.rows_written_by_polars == 0
    assert engine.last_run.peak_device_bytes <= 4 << 20
    assert_frame_equal(pl.read_parquet(tmp_path / "rows"), query.collect())


@pytest.mark.parametrize(
    "options", [{"compression": "gzip"}, {"compression_level": 19}, {"statistics": "full"}, {"row": pl.Enum(["a"])}]
)
def test_other_options_go_to_polars(engine, tmp_path, options):
    rows = pl.DataFrame({"x": ["a"]}, {"x": options.get("row", pl.String)})
    rows.lazy().sink_parquet(tmp_path / "rows", engine=engine, **{k: v for k, v in options.items() if k != "row"})
    assert engine.last_run.rows_written_by_polars == 1
    assert_frame_equal(pl.read_parquet(tmp_path / "rows"), rows)


def _files_in(folder):
    return {path.relative_to(folder): pl.read_parquet(path, glob=False) for path in folder.rglob("*.parquet")}


@pytest.mark.parametrize("height", [0, 3000])
@pytest.mark.parametrize(
    "options",
    [
        {"key": "many"},
        {"key": ["word", "day"], "include_key": False},
        {"key": "word", "max_rows_per_file": 170},
        {"max_rows_per_file": 700},
    ],
)
def test_partitions(make_engine, tmp_path, options, height):
    engine, n = make_engine(target_partition_size="32KiB"), pl.int_range(height)
    words = pl.Series(["a/b=c", None, "", "東京 %", "z"])
    rows = pl.select(n=n, many=n * 7 % 300, word=pl.lit(words).gather(n % 5), day=(n % 3).cast(pl.Date)).lazy()
    rows.sink_parquet(pl.PartitionBy(tmp_path / "ours", **options), engine=engine, mkdir=True)
    assert engine.last_run.rows_written_by_polars == 0
    rows.sink_parquet(pl.PartitionBy(tmp_path / "theirs", **options), mkdir=True)
    got, want = _files_in(tmp_path / "ours"), _files_in(tmp_path / "theirs")
    assert got.keys() == want.keys()
    for name, frame in want.items():
        assert_frame_equal(got[name], frame)


def test_partitions_of_a_size(engine, tmp_path):
    rows = pl.select(n=pl.int_range(10_000))
    rows.lazy().sink_parquet(pl.PartitionBy(tmp_path, approximate_bytes_per_file=20_000), engine=engine)
    assert [frame.height for frame in _files_in(tmp_path).values()] == [2500] * 4
    assert_frame_equal(pl.read_parquet(tmp_path), rows)


def stored_rows():
    n = pl.int_range(400)
    return pl.select(
        id=n,
        price=pl.when(n % 9 > 0).then(n * 0.25),
        exact=(n - 200).cast(pl.Decimal(30, 2)),
        time=pl.lit(dt.datetime(2027, 1, 1, tzinfo=dt.UTC)) + pl.duration(seconds=n),
        flag=n % 3 == 0,
        kind=(n % 4).cast(pl.String).cast(pl.Categorical),
        note=pl.format("order {} of many", n),
        lines=pl.int_ranges(n % 3).list.eval(pl.struct(item=pl.element())),
    )


@pytest.mark.parametrize("codec", CODECS)
def test_files_of_the_first_writer_still_open(check, codec):
    path = Path(__file__).with_name("stored") / f"{codec}.parquet"
    assert pq.read_metadata(path).created_by.startswith("Headrace")
    assert_frame_equal(check(pl.scan_parquet(path)), stored_rows())
