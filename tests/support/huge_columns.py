"""Columns past 2^31 rows, and past 4 GiB of text. They take minutes on the CPU backend: `make huge` runs them."""

import os

import polars as pl
import pytest

c = pl.col
FILE_ROWS, COPIES = 1 << 24, 129
ROWS = FILE_ROWS * COPIES
TEXTS, TEXT_BYTES = 1_100_000, 4000


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "rows.parquet"
    pl.select(k=(pl.int_range(FILE_ROWS) // (FILE_ROWS // 4)).cast(pl.Int8)).write_parquet(path)
    return pl.scan_parquet([path] * COPIES)


@pytest.fixture(scope="module", params=["256MiB", None], ids=["spilled", "resident"])
def sized(request, make_engine, device):
    if request.param is None and device == "cpu" and not os.environ.get("HEADRACE_TEST_RESIDENT"):
        pytest.skip("on the CPU backend this takes about 20 GiB: set HEADRACE_TEST_RESIDENT=1")
    return make_engine(device_limit=request.param, host_limit=request.param)


def test_rows_are_counted_joined_and_numbered(long, sized):
    weights = pl.LazyFrame({"k": pl.Series([1, 2, 3], dtype=pl.Int8), "weight": [10, 20, 30]})
    numbered = long.with_row_index().join(weights, on="k")
    totals = numbered.group_by("k").agg(pl.len(), c("weight").sum(), c("index").max()).sort("k")
    ends = [ROWS - 1 - (3 - k) * FILE_ROWS // 4 for k in (1, 2, 3)]
    assert totals.collect(engine=sized).rows() == [(k, ROWS // 4, 10 * k * ROWS // 4, ends[k - 1]) for k in (1, 2, 3)]


def test_a_result_is_collected(long, sized):
    flags = long.select(c("k") == 3).collect(engine=sized)["k"]
    assert (flags.len(), flags.sum(), flags[0], flags[-1]) == (ROWS, ROWS // 4, False, True)


def test_rows_are_sorted(long, sized, device):
    if device == "cpu":
        pytest.skip("this would take the CPU backend far too long")
    ranked = long.sort("k", descending=True).with_row_index().group_by("k").agg(c("index").max()).sort("k")
    assert ranked.collect(engine=sized)["index"].to_list() == [ROWS * (4 - k) // 4 - 1 for k in range(4)]


def _texts():
    """Each starts and ends with its key, and their order is the keys'."""
    key = c("key").cast(pl.String).str.zfill(7)
    keys = pl.select(key=pl.int_range(TEXTS) * 7919 % TEXTS).lazy()
    return keys.with_columns(text=key.str.pad_end(TEXT_BYTES - 7, "x") + key)


def _count_intact(rows, key, engine):
    intact = (c("text").str.tail(7).cast(pl.Int64) == c(key)) & (c("text").str.len_bytes() == TEXT_BYTES)
    return rows.select(intact.sum()).collect(engine=engine).item()


def test_text_is_sorted(sized):
    assert _count_intact(_texts().sort("text").with_row_index(), "index", sized) == TEXTS


def test_text_is_grouped(sized):
    assert _count_intact(_texts().group_by("text").agg(c("key").sum()), "key", sized) == TEXTS


def test_text_is_joined(sized):
    probes = pl.select(key=pl.int_range(TEXTS)).lazy()
    assert _count_intact(probes.join(_texts(), on="key", how="left", maintain_order="left"), "key", sized) == TEXTS


def test_text_is_collected(sized, device):
    if device == "cpu" and not os.environ.get("HEADRACE_TEST_RESIDENT"):
        pytest.skip("the result takes 4.4 GB: set HEADRACE_TEST_RESIDENT=1")
    assert (
        _count_intact(_texts().sort("key").with_row_index().collect(engine=sized).lazy(), "index", "streaming") == TEXTS
    )
