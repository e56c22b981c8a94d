"""Float16, Int128 and UInt128, which the core holds as other types."""

import numpy as np
import polars as pl
import pytest
from polars import col as c

from nested_samples import named

HALVES = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)
TIES = (HALVES[1:] + HALVES[:-1]) / 2
WHOLE = pl.LazyFrame(
    {
        "wide": pl.Series([10**24, -(10**20) - 1, None, 7, 0, 7], dtype=pl.Int128),
        "unsigned": pl.Series([2**64, 3, 5, None, 0, 10**37], dtype=pl.UInt128),
        "n": [2**40, -3, 1, 2, None, 0],
        "x": [-1e30, -0.5, float("nan"), float("inf"), None, 2.0**70],
    }
)


def test_halves_round_as_in_polars(check):
    reals = np.concatenate([HALVES, TIES, -TIES, TIES * 1.0001, [65519.9, 65520, -1e9, np.inf, np.nan]])
    frame = pl.LazyFrame({"x": reals.astype(np.float32), "y": np.roll(reals, 999)}).cast({"y": pl.Float16})
    x, y = c("x").cast(pl.Float16), c("y")
    results = [x, x + y, x - y, x * y, x / y, x / 3, x < y, x.is_nan(), x.cast(pl.Int16, strict=False), x * c("x")]
    results += [x.abs(), -x, x.round(), x.round(2), x.truncate(1), x.sqrt()]
    check(frame.select(named([x.exp(), x.log(), x.sin()])).head(4000).tail(300))
    check(frame.select(named(results)), exact=True)


def test_wide_integers(check):
    wide, unsigned = c("wide"), c("unsigned")
    casts = [wide.cast(dtype, strict=False) for dtype in (pl.UInt128, pl.Int32, pl.Float64, pl.String, pl.Boolean)]
    casts += [c(name).cast(dtype, strict=False) for name in ("n", "x") for dtype in (pl.Int128, pl.UInt128)]
    others = [wide * c("n") - 1, unsigned + 2**100, wide / c("n"), wide > c("n"), wide.is_in([7]), wide.shift(1)]
    check(WHOLE.select(named([*casts, *others, pl.concat_list(wide, wide).list.max()])))
    check(WHOLE.group_by("wide").agg(wide.sum().alias("sum"), unsigned.max(), all=unsigned).sort("wide"))


@pytest.mark.parametrize(
    "query",
    [
        pl.LazyFrame({"a": pl.Series([2**127 - 1], dtype=pl.Int128)}).filter(c("a") > 0),
        WHOLE.select(c("unsigned") * 100),
        WHOLE.select(c("unsigned") - 1),
        WHOLE.select(c("unsigned").sum()),
    ],
)
def test_what_may_not_fit_is_left_to_polars(check_declined, query):
    check_declined(query, "128")


def test_a_failed_cast_has_the_words_of_polars(engine):
    with pytest.raises(pl.exceptions.InvalidOperationError, match="conversion from `i128` to `i8` failed"):
        WHOLE.select(c("wide").cast(pl.Int8)).collect(engine=engine)


def test_functions_that_only_choose_among_values(check):
    for dtype in (pl.Int128, pl.Float16):
        value = pl.col("x").cast(dtype)
        made = value.cum_min(), value.cum_max(reverse=True), value.interpolate("nearest"), value.abs()
        check(pl.LazyFrame({"x": [3, None, None, -7, 5]}).select(each.alias(str(at)) for at, each in enumerate(made)))
