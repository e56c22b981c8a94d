"""Expressions that pick, join or make rows, and that combine columns whose rows were chosen in different ways."""

import datetime as dt

import polars as pl
import pytest
from polars import col as c

from nested_samples import frame, named

DATA = frame().lazy()
NUMBERS = pl.Series(range(240, 0, -2))
DAY = dt.date(2024, 2, 27)

ONE_PER_ROW = [
    c("word").sort(),
    c("n").reverse() - c("id"),
    c("id").gather(c("n")),
    c("record").sort_by("x", "id").over("key"),
    c("id").reverse().over("key", order_by=-c("id")),
    c("n").sort().cum_sum() + c("key").sort(descending=True),
    c("ints").get(-2),
    c("n").sum().shift(1, fill_value=7),
    pl.lit(NUMBERS) + c("id") * pl.Series([3]),
    c("n").sort().over("key", mapping_strategy="join"),
    c("id").over("key", mapping_strategy="explode"),
    pl.int_range(5, 3 * pl.len() + 5, 3),
]

IN_GROUPS = [
    c("word").get(1),
    c("id").gather([2, 0, -1]),
    c("level").gather_every(3, 1),
    c("n").append(c("key").head(2)).append(c("id").max()),
    c("n").extend_constant(9, 2),
    (c("n") > 0).arg_true(),
    c("word").arg_unique(),
    c("n").drop_nulls().index_of(2),
    c("n").drop_nulls().arg_max(),
    c("x").unique_counts(),
    c("x").mode().sort(),
    c("x").rle(),
    c("n").head(3) + c("id").tail(3),
    pl.int_range(c("n").max(), -2, -2),
    pl.repeat(c("word").first(), c("n").max().abs()),
    c("n").filter(c("n") > 99).sum().append(pl.Series([1, None])),
    c("id").head(1).item(),
    c("id").slice(c("n").min(), pl.len() // 4),
    c("n").cast(pl.Int8).bitwise_xor(),
    (c("id") + 128).cast(pl.UInt8).bitwise_and(),
    (c("n") > 3).bitwise_or(),
]

RANGES = [
    pl.int_range(3, 3),
    pl.int_range(250, 3, -7, dtype=pl.Int16),
    pl.date_range(DAY, dt.date(2024, 3, 9), "2d", closed="right"),
    pl.datetime_range(DAY, dt.datetime(2024, 2, 28, 5), "7h", time_unit="ms"),
    pl.date_range(dt.date(2023, 10, 31), dt.date(2024, 6, 30), "2mo", closed="none"),
    pl.datetime_range(DAY, dt.datetime(2024, 4, 2), "1w", time_zone="Europe/Paris"),
    pl.linear_space(0, c("id").max(), 7, closed="left"),
    pl.lit(pl.Series([[1], None, []])),
]


def test_one_value_per_row(check):
    check(DATA.with_columns(named(ONE_PER_ROW)))


def test_in_groups(check):
    check(DATA.group_by("key").agg(named(IN_GROUPS)), ordered=False)


def test_over_all_rows(check):
    check(DATA.select(named(e.implode() for e in [*IN_GROUPS[:4], *RANGES])))
    check(DATA.select(c("id").filter(c("id") < 3), other=pl.Series(["a", None, "c"]), last=c("x").tail(3)))


@pytest.mark.parametrize(
    "expr", [c("id").sort_by(c("id").reverse()), c("n").filter(c("n") > 3).max().arg_max()], ids=str
)
def test_where_releases_of_polars_disagree(make_engine, expr):
    query = DATA.group_by("key").agg(expr).sort("key")
    assert query.collect(engine=make_engine(raise_on_fail=False)).equals(query.collect())


def test_value_counts(check):
    check(DATA.select(c("level").value_counts()).unnest("level"), ordered=False)
    check(DATA.select(c("n").value_counts(sort=True, normalize=True).struct.field("proportion")))


def test_frames_merge_and_gather(check):
    halves = [DATA.filter(c("id") % 2 == side).select("key", "id", "ints").sort("key", "id") for side in (1, 0)]
    check(halves[0].merge_sorted(halves[1], "key", maintain_order=True))
    check(DATA.select("id", "word").gather_every(7, 2))
    check(DATA.select("id", "word").gather([5, None, -1, 500, 5], null_on_oob=True))


@pytest.mark.filterwarnings("ignore:the `strict` parameter")
def test_strict_concat_skips_a_frame_of_nothing(check):
    check(pl.concat([pl.LazyFrame(), DATA.select("id"), DATA.select("n")], how="horizontal", strict=True))


def test_merging_what_is_not_sorted_is_left_to_polars(check_declined):
    check_declined(DATA.select("n").merge_sorted(DATA.select("n"), "n"))


@pytest.mark.parametrize(
    "query",
    [
        DATA.with_columns(c("id").head(5)),
        DATA.filter(c("id") < 0).with_columns(NUMBERS),
        DATA.filter(c("id") < 0).select(c("id").get(0)),
        DATA.select(c("id").gather([0, 120])),
        DATA.select(c("id").item()),
        DATA.group_by("key").agg(pl.when(c("n") > 0).then(pl.Series([9])).otherwise(c("n").reverse())),
    ],
)
def test_what_polars_raises_for_is_left_to_it(check_declined, query):
    with pytest.raises(pl.exceptions.PolarsError):
        query.collect()
    check_declined(query)
