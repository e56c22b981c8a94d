"""cumulative_eval, rolling_map and reshape, which Polars does not show to engines."""

import datetime as dt

import polars as pl
import pytest
from polars import col, element

DATA = pl.select(id=pl.int_range(60)).with_columns(
    key=col("id") % 3,
    whole=pl.when(col("id") % 7 > 1).then(col("id") * 37 % 23 - 9),
    real=pl.when(col("id") % 5 > 0).then(col("id").sin()),
    text=pl.format("né {}", col("id") % 11),
)


@pytest.mark.parametrize("min_samples", [1, 4])
def test_cumulative_eval(check, min_samples):
    evaluations = element().max(), element().first() - element().last() ** 2, element().sum(), element().len()
    for rows in (DATA, DATA.clear()):
        made = [col("whole").cumulative_eval(each, min_samples=min_samples) for each in evaluations]
        made += [col("text").cumulative_eval(element().first()), *(each.over("key") for each in made)]
        check(rows.lazy().select(each.alias(str(at)) for at, each in enumerate(made)))
    check(DATA.lazy().group_by("key").agg(col("real").cumulative_eval(element().mean())), ordered=False)
    check(DATA.lazy().sort("id", descending=True).select(col("id").cumulative_eval(element().max()).sum()))


@pytest.mark.parametrize("name", ["whole", "real"])
def test_rolling_map_of_a_chain_of_methods(check, name):
    functions = (
        lambda s: s.sum(),
        lambda s: s.median(),
        lambda s: s.std(),
        lambda s: s.diff().abs().max(),
        lambda s: s.rank().last(),
        lambda s: s.cum_sum().arg_max(),
        lambda s: s.drop_nulls().sort().first(),
        lambda s: s.unique().n_unique(),
    )
    for function in functions:
        mapped = col(name).rolling_map(function, 5, min_samples=2)
        check(DATA.lazy().select(mapped, in_groups=mapped.over("key"), full=col(name).rolling_map(function, 3)))


def test_other_functions_are_left_to_polars(check_declined):
    for function in (lambda s: s.sum() + 1, lambda s: s.quantile(0.3), lambda s: print(s) or s.sum(), max):
        check_declined(DATA.lazy().select(col("real").rolling_map(function, 3)))
    check_declined(DATA.lazy().select(col("real").cumulative_eval(element().median())), "quadratic")
    too_large = pl.LazyFrame({"x": [100, 100]}, {"x": pl.Int8}).select(col("x").rolling_map(lambda s: s.sum(), 2))
    check_declined(too_large, "does not fit")


def test_reshape(check, check_declined):
    for rows in (DATA, DATA.clear()):
        for shape in ((-1,), (-1, 1), (-1, 4), (-1, 60)):
            check(rows.lazy().select(col(name).reshape(shape) for name in ("whole", "text")))
    check(DATA.lazy().select(col("id").reshape((-1, 5)).arr.max().sum()))
    check(DATA.lazy().group_by("key").agg(col("id").reshape((-1, 2))), ordered=False)
    check_declined(DATA.lazy().select(col("id").reshape((-1, 7))))


def test_rolling_means_and_medians_of_times(check):
    time = pl.datetime(2024, 1, 1, time_zone="Asia/Tokyo") + col("whole") * dt.timedelta(hours=7)
    times = DATA.lazy().select("id", zoned=time, date=time.dt.date(), clock=time.dt.time())
    for name in ("mean", "median"):
        check(times.select(getattr(pl.exclude("id"), f"rolling_{name}")(4, min_samples=1)))
        check(times.select(getattr(pl.exclude("id"), f"rolling_{name}_by")("id", "3i")))
