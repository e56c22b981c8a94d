"""Functions of a sequence of rows, alone and under over()."""

import datetime as dt

import polars as pl
import pytest
from polars import col as c
from polars.exceptions import ComputeError

from scalar_samples import RELEASE
from tick_samples import numbered, ticks

TICKS = ticks().lazy()
METHODS = ("nearest", "lower", "higher", "midpoint", "linear", "equiprobable")

SEQUENCES = [
    *(c.x.shift(n) for n in (0, 1, -2, 700)),
    c.qty.shift(2, fill_value=-1),
    c.note.shift(-1),
    c.ts.diff(),
    c.qty.diff(-3),
    c.qty.pct_change(),
    *(getattr(c(name), f"cum_{f}")() for f in ("sum", "min", "max", "count") for name in ("odd", "qty")),
    c.x.cum_sum(reverse=True),
    c.qty.cum_max(reverse=True),
    (1 + c.x / 1000).cum_prod(),
    (c.qty | 1).cum_prod(reverse=True),
    c.x.forward_fill(),
    c.x.backward_fill(limit=1),
    c.note.forward_fill(),
    c.x.interpolate(),
    c.qty.interpolate("nearest"),
    pl.when(c.x > 0).then(c.ts.reverse()).interpolate(),
    c.x.interpolate_by("price"),
    c.qty.interpolate_by("id"),
    (c.qty > 20).rle_id(),
    pl.int_range(pl.len()),
    (c.price / c.price.shift()).log().rolling_std(5).cum_max(),
]
RANKS = [
    c(name).rank(method, descending=name == "qty")
    for name in ("qty", "odd", "sym")
    for method in ("min", "max", "dense", "average", "ordinal")
]
ROLLING = [
    *(
        getattr(c(name), f"rolling_{f}")(size, **options)
        for f in ("sum", "mean", "min", "max", "std")
        for name, size, options in (
            ("price", 3, {}),
            ("odd", 20, {"min_samples": 1}),
            ("qty", 600, {"min_samples": 5, "center": True}),
        )
    ),
    c.x.rolling_var(9, ddof=0, min_samples=1),
    c.x.rolling_median(4, min_samples=2, center=True),
    *(c.qty.rolling_quantile(0.3, method, 11, min_samples=1) for method in METHODS),
    c.x.rolling_skew(30, min_samples=3, bias=False),
    c.price.rolling_kurtosis(40, center=True),
    c.qty.rolling_kurtosis(25, min_samples=10, fisher=False, bias=False),
    *(c.qty.rolling_rank(15, method, min_samples=2) for method in ("min", "max", "average")),
    c.price.rolling_rank(6, center=True),
    *(
        getattr(c.price, f"rolling_{f}")(4, [0.5, 1, 2, 4], min_samples=2, center=f in ("mean", "max"))
        for f in ("sum", "mean", "min", "max", "var")
    ),
    pl.rolling_cov("x", "qty", window_size=30, min_samples=3),
    pl.rolling_corr("x", "price", window_size=30, min_samples=3),
]
BY_TIME = [
    *(c.qty.rolling_sum_by("ts", "10m", closed=closed) for closed in ("left", "right", "both", "none")),
    c.x.rolling_mean_by("ts", "2d", min_samples=3),
    c.odd.rolling_max_by("ts", "1h"),
    c.x.rolling_std_by("ts", "3h"),
    c.x.rolling_median_by("ts", "20m"),
    c.price.rolling_min_by("qty", "7i"),
    c.price.rolling_sum_by(c.ts.dt.date(), "2d"),
    c.x.ewm_mean_by("ts", half_life="45m"),
    c.price.rolling_rank_by("ts", "1h"),
]
EXPONENTIAL = [
    *(
        getattr(c.x, f"ewm_{f}")(alpha=0.07, adjust=adjust, ignore_nulls=ignore_nulls, min_samples=3)
        for f in ("mean", "var")
        for adjust in (True, False)
        for ignore_nulls in (True, False)
    ),
    c.qty.ewm_std(span=5, bias=True),
    c.price.ewm_std(half_life=40),
    c.odd.ewm_mean(alpha=0.5),
    c.price.ewm_mean(alpha=1.0),
]
if hasattr(pl.Expr, "ewm_sum"):
    EXPONENTIAL += [c.x.ewm_sum(alpha=0.1), c.odd.ewm_sum(alpha=0.9, ignore_nulls=True)]
    BY_TIME += [c.x.ewm_sum_by("ts", half_life="45m")]
FAMILIES = {"sequences": SEQUENCES, "ranks": RANKS, "rolling": ROLLING, "by_time": BY_TIME, "ewm": EXPONENTIAL}


@pytest.fixture(scope="module")
def small_engine(make_engine):
    return make_engine(device_limit="512KiB")


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("keys", [(), ("sym",), ("card",)], ids=["whole", "few", "many"])
def test_functions(check, engine, small_engine, family, keys):
    query = TICKS.select(numbered(expr.over(*keys) if keys else expr for expr in FAMILIES[family]))
    check(query, engine=engine if keys == ("card",) else small_engine)
    if keys == ("sym",):
        assert small_engine.last_run.peak_device_bytes <= 512 << 10
        check(query)


def test_one_partition_past_the_budget(check, small_engine):
    exprs = [
        c.qty.cum_sum(),
        c.price.ewm_mean(alpha=0.0001),
        c.price.rolling_max(20_000, min_samples=1, center=True),
        c.price.rolling_sum_by("ts", "2d"),
        c.price.shift(-15_000),
        pl.when(c.id % 17_000 == 5).then("price").backward_fill(),
        (c.qty // 50).rank("max"),
    ]
    check(ticks(40_000).lazy().select(numbered(exprs)), engine=small_engine)
    assert small_engine.last_run.bytes_spilled > 0


@pytest.mark.parametrize(("order", "descending"), [("qty", False), ("qty", True), (["qty", "price"], True)], ids=str)
def test_order_by(check, order, descending):
    if RELEASE in ((2, 0), (2, 1)) and isinstance(order, list):
        pytest.skip("Polars 2.0 and 2.1 do not show engines an order by several keys")
    exprs = [c.id.shift(), c.id.first(), c.id.head(2).sum(), c.x.mean(), c.card.rank("ordinal"), pl.int_range(pl.len())]
    options = {"order_by": order, "descending": descending, "nulls_last": descending}
    check(TICKS.select(numbered([*(e.over("sym", **options) for e in exprs), c.id.cum_sum().over(**options)])))


def test_groups_exploded_in_the_order_of_their_first_rows(check):
    check(TICKS.select(c.qty.filter(c.qty > 90).cum_sum().over("card", order_by="price", mapping_strategy="explode")))


def test_enough_rows_to_be_moved_tile_by_tile(check):
    rows = pl.select(id=pl.int_range((1 << 20) + 7)).lazy()
    check(rows.select(c.id.cum_sum().over(c.id * 7 % 11)))


def test_dtypes(check):
    dtypes = [pl.Boolean, pl.Int8, pl.UInt32, pl.UInt64, pl.Float32, pl.Decimal(10, 2), pl.Decimal(30, 1), pl.Date]
    values = [c.qty.abs().cast(dtype) for dtype in (*dtypes, pl.Duration("ms"))]
    values.append(c.ts.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"))
    exprs = [
        expr
        for value in values
        for expr in (value.shift(), value.cum_min(), value.diff().forward_fill())[: 2 if value is values[0] else 3]
    ]
    exprs += [value.cum_sum() for value in values[:7]] + [value.rolling_mean(3) for value in values[:7]]
    check(TICKS.select(numbered(expr.over("sym") for expr in exprs)))


def test_a_decimal_total_that_overflows(engine):
    huge = pl.LazyFrame({"x": [9 * 10**37] * 3}, schema={"x": pl.Decimal(38, 0)})
    with pytest.raises(ComputeError, match="overflow"):
        huge.select(c.x.cum_sum()).collect(engine=engine)


def test_a_huge_value_leaves_no_trace(engine):
    values = pl.LazyFrame({"x": [1e300, *[0.1] * 5000]})
    exprs = numbered([c.x.rolling_mean(100), c.x.rolling_std(100), c.x.ewm_mean(alpha=0.5)])
    assert values.select(exprs).collect(engine=engine).row(-1) == pytest.approx((0.1, 0, 0.1), rel=1e-14, abs=0)


def test_calendar_windows(check):
    local = c.ts.dt.replace_time_zone("UTC").dt.convert_time_zone("America/New_York")
    check(TICKS.select(c.qty.rolling_sum_by(local, "1d").over("sym")))
    check(ticks(days=400).lazy().select(c.qty.rolling_sum_by(c.ts.dt.date(), "1mo", closed="both")))


def test_sequences_in_groups(check):
    exprs = [
        c.x.diff().abs().mean(),
        c.x.drop_nulls().diff().max(),
        c.qty.filter(c.x > 0).cum_sum().filter(c.price.filter(c.x > 0) > 100).last(),
        c.price.sort_by("x", "id").shift().last(),
        (c.price / c.price.cum_max()).min(),
        (1 + c.x / 100).product(),
    ]
    check(TICKS.group_by("sym", maintain_order=True).agg(numbered(exprs)))
    check(TICKS.select(c.x.drop_nulls().cum_sum()))
    check(TICKS.select(c.x.diff(2, "drop")))


@pytest.mark.parametrize("keys", [(), ("card",)], ids=["whole", "groups"])
def test_quantiles_and_correlations(check, engine, small_engine, keys):
    exprs = [
        *(c.qty.quantile(0.35, method) for method in METHODS),
        *(c(name).median() for name in ("x", "odd", "ts")),
        c.x.filter(c.qty > 50).median(),
        c.price.quantile(1.0),
        c.x.skew(),
        c.qty.kurtosis(bias=False),
        pl.cov("x", "qty"),
        pl.cov("x", "price", ddof=0),
        pl.corr("x", "price"),
        pl.corr("x", "qty", method="spearman"),
    ]
    query = TICKS.group_by(keys).agg(numbered(exprs)) if keys else TICKS.select(numbered(exprs))
    check(query, ordered=False, engine=engine if keys else small_engine)


def test_no_rows(check):
    exprs = [c.x.cum_sum(), c.x.rank().over("sym"), c.x.rolling_mean_by("ts", "1h"), c.x.median().over("sym")]
    check(TICKS.filter(c.id < 0).select(numbered(exprs)))
    check(TICKS.filter(c.id < 0).select(c.x.median(), c.qty.product(), pl.corr("price", "id")))


@pytest.mark.parametrize(
    ("expr", "reason"),
    [
        (c.x.rank("random"), "random"),
        (c.x.rolling_mean(2, weights=[1, 2]), "weighted window with nulls"),
        (c.x.shift(c.qty.max()), "not a literal"),
        (c.x.rolling_sum_by("id", dt.timedelta(hours=1)), "another kind"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_declined(check_declined, expr, reason):
    check_declined(TICKS.select(expr), reason)


def test_a_rolling_quantile_over_too_many_rows(check_declined):
    values = pl.LazyFrame({"x": pl.int_range(200_000, eager=True)})
    check_declined(values.select(c.x.rolling_median(200_000, min_samples=1, center=True)), "rolling quantile")
