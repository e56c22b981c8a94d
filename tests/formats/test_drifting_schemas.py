"""Parquet files whose columns differ."""

import datetime as dt

import polars as pl
import pytest
from polars import col

from headrace.polars import _versions

pytestmark = pytest.mark.skipif(_versions.HIDES_SCAN_POLICIES, reason="this Polars hides a scan's policies")
ROWS = pl.DataFrame(
    {"id": range(600), "name": ["a", None, "a name of some length"] * 200, "items": [[1], [], None] * 200}
)
CASTS = pl.ScanCastOptions(
    integer_cast=["upcast", "allow-float"], float_cast=["upcast", "downcast"], datetime_cast="nanosecond-downcast"
)


def scan_of(folder, frames, **options):
    for number, frame in enumerate(frames):
        (folder / f"part={number}").mkdir()
        frame.write_parquet(folder / f"part={number}" / "rows.parquet", row_group_size=100)
    return pl.scan_parquet(folder, **options)


def test_missing_and_extra_columns(check, make_engine, tmp_path):
    frames = [
        ROWS,
        ROWS.drop("name"),
        ROWS.drop("name"),
        ROWS.select("items", other=1),
        ROWS.with_columns(id=None),
        ROWS,
    ]
    scan = scan_of(tmp_path, frames, missing_columns="insert", extra_columns="ignore", include_file_paths="path")
    engine, sizes = make_engine(cache=False), []
    filters = [True, col("id") > 550, col("name").is_null() & (col("part") > 1)]
    for query in (*map(scan.filter, filters), scan.select("name"), scan.group_by("name", maintain_order=True).len()):
        check(query, engine=engine)
        assert engine.last_run.rows_read_by_polars == 0
        sizes.append(engine.last_run.bytes_read)
    assert sizes[1] < sizes[0] / 2


@pytest.mark.parametrize(
    ("wanted", "stored"),
    [
        (pl.Int64, [pl.Int8, pl.UInt32]),
        (pl.Float64, [pl.Float32, pl.Int16]),
        (pl.Float32, [pl.Float64]),
        (pl.Datetime("ms"), [pl.Datetime("ns")]),
    ],
)
def test_casts(check, engine, tmp_path, wanted, stored):
    values = pl.Series("x", [dt.datetime(1969, 1, 1, 0, 0, 0, 999), None] if wanted == pl.Datetime else [100.1, None])
    scan = scan_of(tmp_path, [values.cast(dtype).to_frame() for dtype in (wanted, *stored)], cast_options=CASTS)
    check(scan.filter(col("x").is_not_null()), exact=True)
    assert engine.last_run.rows_read_by_polars == 0


@pytest.mark.parametrize(
    ("other", "options"),
    [
        (ROWS.with_columns(other=1), {"missing_columns": "insert"}),
        (ROWS.drop("name"), {"extra_columns": "ignore"}),
        (ROWS.cast({"id": pl.Int32}), {"missing_columns": "insert"}),
        (ROWS.cast({"id": pl.UInt64}), {"cast_options": CASTS}),
    ],
)
def test_what_is_not_allowed_is_polars_error(engine, tmp_path, other, options):
    scan = scan_of(tmp_path, [ROWS, other], **options)
    with pytest.raises(pl.exceptions.PolarsError) as expected:
        scan.collect()
    with pytest.raises(expected.type):
        scan.collect(engine=engine)


def test_a_file_that_is_rewritten_is_compared_again(check, tmp_path):
    scan = scan_of(tmp_path, [ROWS, ROWS.drop("name")], missing_columns="insert")
    check(scan)
    ROWS.drop("items").write_parquet(tmp_path / "part=1" / "rows.parquet")
    check(pl.scan_parquet(tmp_path, missing_columns="insert"))
