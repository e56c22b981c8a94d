"""Frames on their way to the device and back, and sorts of any size."""

import datetime as dt
import gc
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

INTEGERS = [pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64]
UNITS = ["ms", "us", "ns"]
SAMPLES = {
    pl.Boolean: [True, False],
    **dict.fromkeys(INTEGERS, (0, 1, 127)),
    **dict.fromkeys([pl.Float32, pl.Float64], (-1.5, 0.0, float("nan"), float("inf"))),
    pl.Decimal(18, 2): [Decimal("-9999999999999999.99"), Decimal("0.01")],
    pl.Decimal(38, 2): [Decimal(-(10**30)), Decimal(10**20), Decimal("0.01")],
    pl.String: ["", "é", "twelve bytes", "thirteen byte", "long " * 60],
    pl.Binary: [b"", b"\0", b"\0\0", b"\xff" * 40],
    pl.Date: [dt.date(1, 1, 1), dt.date(2024, 2, 29)],
    pl.Time: [dt.time(), dt.time(23, 59, 59, 999999)],
    **{pl.Datetime(unit): [dt.datetime(1960, 1, 1), dt.datetime(2030, 5, 6, 7)] for unit in UNITS},
    **{pl.Duration(unit): [dt.timedelta(days=-3), dt.timedelta(seconds=5)] for unit in UNITS},
}


def every_type(rows):
    """Each column is a slice of two chunks, which meet at a row of their own."""
    random = np.random.default_rng(rows)
    columns = []
    for dtype, values in SAMPLES.items():
        whole = pl.Series(str(dtype), [*values, None], dtype).gather(random.integers(len(values) + 1, size=rows + 3))
        cut = random.integers(rows + 3)
        columns.append(pl.concat([whole[:cut], whole[cut:]], rechunk=False)[3:])
    return pl.DataFrame(columns)


@pytest.mark.parametrize(("rows", "chunk_bytes"), [(0, None), (1, None), (5000, None), (300, 1024)])
def test_every_type_comes_back(check, make_engine, rows, chunk_bytes):
    query = every_type(rows).lazy().with_row_index()
    result = check(query, exact=True, engine=make_engine(target_partition_size=chunk_bytes))
    pa.table(result).validate(full=True)


def test_sorting_by_every_type(check):
    frame = every_type(10_000)
    names = frame.columns[::-1]
    descending, nulls_last = ([index % period == 0 for index in range(len(names))] for period in (2, 3))
    query = frame.lazy().with_row_index().sort(names, descending=descending, nulls_last=nulls_last, maintain_order=True)
    check(query, exact=True)
    check(query.slice(5, 100), exact=True)


def test_a_result_outlives_its_engine_and_later_results(make_engine):
    frame = pl.select(n=pl.int_range(700_000))
    kept = frame.lazy().select(pl.col("n") + 1).collect(engine=make_engine(device_limit="200MiB"))["n"]
    for step in (2, 3):
        frame.lazy().select(pl.col("n") + step).collect(engine=make_engine(device_limit="201MiB"))
        gc.collect()
    assert kept.equals(frame["n"] + 1)


def test_writes_through_numpy_are_seen(make_engine):
    engine, values = make_engine(cache=True), np.zeros(100_000, dtype=np.int64)
    query = pl.LazyFrame({"x": values}).select(pl.col("x").sum())
    for total in range(3):
        values[500] = total
        assert query.collect(engine=engine).item() == query.collect().item() == total


@pytest.mark.parametrize("keys", [["skewed"], ["text", "skewed"], ["row"]])
def test_a_sort_of_ten_times_the_limits(make_engine, tmp_path, keys):
    limit, row = 1 << 20, pl.col("row")
    frame = pl.select(row=pl.int_range(200_000)).with_columns(
        skewed=pl.when(row % 2 == 0).then(7).when(row % 9 != 0).then(row.hash(1) % 1000),
        text=pl.format("a long shared prefix, then {}", row.hash(2) % 50_000),
    )
    query = frame.lazy().sort(keys, descending=True, maintain_order=True)
    engine = make_engine(device_limit=limit, host_limit=limit, spill_dir=tmp_path)
    assert_frame_equal(query.collect(engine=engine), query.collect())
    assert engine.last_run.peak_device_bytes <= limit
    assert engine.last_run.bytes_spilled > 20 * limit  # the input, and then the result
