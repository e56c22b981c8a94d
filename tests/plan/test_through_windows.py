"""Passes see through windows, ordered joins and explode."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

c = pl.col
ROWS = 2000
FILTERED_EARLY = "keep only what a later filter would"


@pytest.fixture(scope="module")
def ticks():
    random = np.random.default_rng(3)
    columns = {"time": range(ROWS), "symbol": random.integers(0, 40, ROWS), "price": random.integers(0, 99, ROWS)}
    return pl.LazyFrame(columns).with_columns(c("symbol").replace(7, None))


@pytest.fixture(scope="module")
def steps(engine):
    """Also checks the answer. Polars is kept from doing the work itself."""

    def explained(query):
        flags = pl.QueryOptFlags(predicate_pushdown=False, projection_pushdown=False)
        got = query.collect(engine=engine, optimizations=flags)
        assert got.height
        assert_frame_equal(got, query.collect(), check_row_order=False)
        return engine.explain(query, optimizations=flags)

    return explained


def test_windows_with_the_same_keys_and_order_share_a_sort(ticks, steps):
    price = c("price")
    functions = [price.cum_sum(), price.shift(), price.rolling_max(5), price.rank("min")]
    text = steps(ticks.select(each.over("symbol").alias(str(i)) for i, each in enumerate(functions)))
    assert text.count("window functions") == 1
    assert "(functions: 4; orders: 2)" in text


def test_unused_windows_are_not_computed(ticks, steps):
    both = ticks.with_columns(total=c("price").cum_sum().over("symbol"), rank=c("price").rank().over("symbol"))
    assert "(functions: 1; orders: 1)" in steps(both.select("total"))
    assert "window functions" not in steps(both.select("price"))


@pytest.mark.parametrize("name", ["window", "as-of join", "explode"])
def test_a_filter_on_a_key_runs_first(ticks, steps, name):
    query = {
        "window": ticks.with_columns(c("price").cum_sum().over("symbol")),
        "as-of join": ticks.join_asof(ticks.gather_every(3), on="time", by="symbol", check_sortedness=False),
        "explode": ticks.with_columns(pl.concat_list("price", "time")).explode("price", empty_as_null=False),
    }[name]
    few = pl.LazyFrame({"symbol": range(40)}).filter(c("symbol") % 20 == 3)
    assert FILTERED_EARLY in steps(query.filter(c("symbol") == 3))
    assert "for a later join" in steps(query.join(few, on="symbol"))


def test_a_filter_on_anything_else_waits_for_the_window(ticks, steps):
    totals = ticks.with_columns(total=c("price").cum_sum().over("symbol"))
    assert FILTERED_EARLY not in steps(totals.filter(c("price") > 50))
    assert FILTERED_EARLY not in steps(totals.filter(c("total") > 50))
