"""As-of joins and range joins."""

import datetime as dt

import polars as pl
import pytest
from polars import col as c

from tick_samples import ticks

TRADES = ticks(2000, seed=1).select("id", "ts", "sym", "card", "qty", "x").lazy()
QUOTES = ticks(6000, seed=2).select("ts", "sym", "card", "note", "price", "qty", quote="id").lazy()


@pytest.fixture(scope="module")
def small_engine(make_engine):
    return make_engine(device_limit="512KiB")


def join_asof(left, right, **options):
    return left.join_asof(right, check_sortedness=False, **options)


@pytest.mark.parametrize("strategy", ["backward", "forward", "nearest"])
@pytest.mark.parametrize(("by", "tolerance", "allows_equal"), [(None, None, False), ("sym", "3m", True)], ids=str)
def test_asof(check, small_engine, strategy, allows_equal, by, tolerance):
    options = {"strategy": strategy, "allow_exact_matches": allows_equal, "by": by, "tolerance": tolerance}
    query = join_asof(TRADES, QUOTES, on="ts", **options)
    check(query)
    check(query, engine=small_engine)


@pytest.mark.parametrize(
    ("on", "options"),
    [
        (c.qty, {"strategy": "forward"}),
        (c.qty.cast(pl.Float32) / 3, {"strategy": "nearest", "tolerance": 0.5}),
        (c.ts.dt.date(), {"tolerance": "1d"}),
        (c.qty.cast(pl.String), {"coalesce": False}),
    ],
    ids=["nulls", "floats", "dates", "text"],
)
def test_asof_values(check, on, options):
    left, right = (
        side.with_columns(on=on).sort("on", maintain_order=True).collect().lazy() for side in (TRADES, QUOTES)
    )
    check(join_asof(left, right, on="on", **options))


def test_asof_keys(check):
    keys = [
        c.qty > 40,
        (c.card % 3 - 1).cast(pl.Int8),
        (c.card % 2 / 3).cast(pl.Float32),
        -(c.card % 5).cast(pl.Decimal(30, 2)),
    ]
    named = {f"key {index}": key for index, key in enumerate(keys)}
    check(join_asof(TRADES.with_columns(**named), QUOTES.with_columns(**named), on="ts", by=list(named)))


def test_asof_names_and_empty_sides(check):
    renamed = QUOTES.rename({"ts": "at", "sym": "name"})
    check(join_asof(TRADES, renamed, left_on="ts", right_on="at", by_left="sym", by_right="name", suffix="_q").head(99))
    check(join_asof(TRADES, QUOTES.filter(c.price < 0), on="ts", by="sym"))
    check(join_asof(TRADES.filter(c.id < 0), QUOTES, on="ts"))


@pytest.mark.parametrize("by", [None, "sym"])
def test_unsorted_sides_are_left_to_polars(check_declined, by):
    check_declined(join_asof(TRADES.collect().reverse().lazy(), QUOTES, on="ts", by=by), "not sorted")
    check_declined(join_asof(TRADES, QUOTES.collect().reverse().lazy(), on="ts", by=by), "not sorted")


BANDS = ticks(60, seed=3).select(band="id", low="qty", high=c.qty + c.card * 2 - 4, level="odd").lazy()


@pytest.mark.parametrize(
    "conditions",
    [
        [c.qty >= c.low, c.qty < c.high],
        [c.qty > c.low, c.qty <= c.high, c.x < c.level],
        [c.qty < c.high, c.qty + 5 >= c.low],
        [c.qty - 3 < c.low, c.qty + 3 > c.low],
        [c.qty < c.low, c.x <= c.level],
        [c.x >= c.level],
        [c.qty < c.low],
    ],
    ids=["points", "three", "overlap", "right points", "one way", "above", "below"],
)
def test_join_where(check, small_engine, conditions):
    query = TRADES.head(500).select("id", "qty", "x").join_where(BANDS, *conditions)
    check(query, ordered=False)
    if len(conditions) > 2:
        check(query, ordered=False, engine=small_engine)


def test_a_range_join_is_no_cross_product(engine):
    points = pl.LazyFrame({"at": pl.int_range(200_000, eager=True)})
    query = points.join_where(points.select(low=c.at, high=c.at + 2), c.at >= c.low, c.at < c.high)
    assert query.select(pl.len()).collect(engine=engine).item() == 399_999
    assert engine.last_run.chunks < 100


def test_ranges_within_keys(check):
    soon = c.ts_right.is_between(c.ts, c.ts + dt.timedelta(minutes=10), closed="right")
    check(TRADES.join_where(QUOTES, c.sym == c.sym_right, soon).select("id", "quote", "note"), ordered=False)


@pytest.mark.parametrize("strategy", ["backward", "forward", "nearest"])
@pytest.mark.parametrize("limit", ["1GiB", "1MiB"])
def test_an_as_of_join_that_sorts_its_right_side_keeps_nested_columns(check, make_engine, strategy, limit):
    times = pl.select(t=pl.int_range(9000) * 10).with_columns(key=pl.col("t") % 70).lazy()
    levels = pl.concat_list("t", pl.col("t") + 1).list.head(pl.col("t") % 3)
    books = times.with_columns(
        levels=levels, best=pl.when(pl.col("t") % 9 > 0).then(pl.struct(levels, name=pl.col("t").cast(pl.String)))
    )
    query = times.with_columns(pl.col("t") - 3).join_asof(
        books, on="t", by="key", strategy=strategy, check_sortedness=False
    )
    check(query, engine=make_engine(device_limit=limit))
