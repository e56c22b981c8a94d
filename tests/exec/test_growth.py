"""Tables that fill up in the middle of a chunk, and inputs far larger than the device's limit."""

from decimal import Decimal

import numpy as np
import polars as pl
import pytest

pytestmark = pytest.mark.many_rows

c = pl.col
ROWS = 200_000
LIMIT = 1 << 20


def _scattered(rows, below, seed):
    return pl.Series(np.random.default_rng(seed).integers(0, below, rows))


@pytest.fixture(scope="module")
def late_keys():
    """The early rows suggest a few short keys, so tables and heaps sized by them overflow on the rest."""
    early = c("id") < ROWS // 4
    frame = pl.DataFrame({"id": range(ROWS), "wide": _scattered(ROWS, 60_000, 1), "small": _scattered(ROWS, 9, 2)})
    return frame.with_columns(
        key=pl.when(early).then(0).otherwise(c("wide") * 1_000_003),
        day=pl.when(early).then(0).otherwise(c("wide") * 7).cast(pl.Int32),
        name=pl.when(early).then(pl.lit("x")).when(c("small") > 0).then(pl.format("customer number {}", "wide")),
        note=pl.format("a note that keeps growing {}", c("id").cast(pl.String).str.zfill(9)),
        cash=(c("wide") - 30_000).cast(pl.Decimal(30, 2)),
    ).lazy()


AGGREGATES = {
    "sums": [pl.len(), c("id").sum(), c("cash").sum(), c("wide").mean(), c("small").std(), c("id").max().alias("top")],
    "text": [c("note").max(), c("note").first().alias("first"), c("note").last().alias("last"), c("cash").min()],
    "distinct": [c("small").n_unique(), c("note").n_unique(), pl.len()],
}


@pytest.mark.parametrize("keys", [["key"], ["day"], ["name", "small"]], ids="+".join)
@pytest.mark.parametrize("kind", AGGREGATES)
def test_a_table_that_fills_up_loses_and_repeats_no_row(check, late_keys, keys, kind):
    aggregates = [aggregate.name.suffix("_") for aggregate in AGGREGATES[kind]]
    check(late_keys.group_by(keys).agg(aggregates), ordered=False)


def test_one_group_with_half_the_rows(check, late_keys):
    skewed = pl.when(c("id") % 2 == 0).then(-1).otherwise(c("key"))
    check(late_keys.group_by(skewed).agg(AGGREGATES["sums"]), ordered=False)


FILTERS = {
    "few": c("wide") % 7 == 0,
    "none": c("wide") < 0,
    "few, then all": (c("id") > ROWS // 2) | (c("id") % 50 == 0),
}


@pytest.mark.parametrize("limit", [None, LIMIT])
@pytest.mark.parametrize("passing", FILTERS)
def test_rows_that_pass_a_filter_are_listed_first(check, make_engine, late_keys, passing, limit, monkeypatch):
    engine = make_engine(device_limit=limit, target_partition_size="4MiB")
    rows = late_keys.collect().lazy().filter(FILTERS[passing])
    query = rows.group_by("name", "small", maintain_order=True).agg(AGGREGATES["text"] + [pl.len()])
    check(query, engine=engine)
    assert (engine.last_run.bytes_spilled > 0) == (limit is not None and passing != "none")
    assert "list them before grouping" in engine.explain(query)
    monkeypatch.setenv("HEADRACE_PASSES", "none")
    assert "list them" not in engine.explain(query)


def test_many_wide_states(check):
    frame = pl.LazyFrame({"g": [1, 2, 1], "x": [Decimal(3), Decimal(4), Decimal(-5)]})
    check(frame.group_by("g").agg([(c("x") + n).sum().alias(f"x{n}") for n in range(12)]), ordered=False)


def test_a_decimal_sum_that_wraps_round_is_still_an_overflow(engine):
    frame = pl.LazyFrame({"x": pl.Series([Decimal(9 * 10**37)] * 4, dtype=pl.Decimal(38, 0)), "g": 1})
    with pytest.raises(pl.exceptions.ComputeError, match="overflow"):
        frame.group_by("g").agg(c("x").sum()).collect(engine=engine)


def test_variance_of_large_close_values(check):
    check(pl.LazyFrame({"x": [1e12 + n / 8 for n in range(1000)]}).select(c("x").var()))


@pytest.fixture(scope="module")
def limited(make_engine):
    return make_engine(device_limit=LIMIT)


@pytest.fixture(scope="module")
def large():
    rows = 500_000
    frame = pl.DataFrame({"id": range(rows), "k": _scattered(rows, 1000, 3), "v": _scattered(rows, 50, 4) / 4})
    assert frame.estimated_size() >= 10 * LIMIT
    return frame.lazy()


def _assert_streamed(engine):
    assert engine.last_run.bytes_to_device >= 10 * LIMIT
    assert 0 < engine.last_run.peak_device_bytes <= LIMIT


def test_a_group_by_of_ten_times_the_limit(check, limited, large):
    check(large.group_by("k").agg(c("v").sum(), c("id").max(), pl.len()), ordered=False, engine=limited)
    _assert_streamed(limited)


def test_a_join_of_ten_times_the_limit(check, limited, large):
    names = pl.LazyFrame({"k": range(0, 1000, 2)}).with_columns(name=pl.format("the name of number {}", "k"))
    check(large.join(names, on="k"), ordered=False, engine=limited)
    _assert_streamed(limited)


def test_replaced_text_does_not_pile_up(check, limited, late_keys):
    check(
        late_keys.group_by("small").agg(c("note").max(), c("note").last().alias("last")), ordered=False, engine=limited
    )
    assert limited.last_run.peak_device_bytes <= LIMIT


@pytest.mark.parametrize("how", ["inner", "left", "full"])
def test_a_join_whose_output_outgrows_a_chunk(check, limited, how):
    left = pl.LazyFrame({"k": [7] * 300 + list(range(200)), "a": range(500)})
    right = pl.LazyFrame({"k": [7] * 900 + list(range(100, 400)), "b": range(1200)})
    got = check(left.join(right, on="k", how=how, maintain_order="left_right"), ordered=how != "full", engine=limited)
    assert got.estimated_size() > 4 * LIMIT >= 4 * limited.last_run.peak_device_bytes
