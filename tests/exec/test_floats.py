"""Floats whose last bit decides a comparison, a division or a search."""

import math

import numpy as np
import polars as pl
import pytest

from float_properties import SEEDS, check_aggregates, check_running, samples

c = pl.col
INF = math.inf


@pytest.fixture(scope="module", params=[{}, {"target_partition_size": 8192}], ids=["whole", "chunks"])
def divided(request, make_engine):
    return make_engine(**request.param)


@pytest.mark.parametrize("seed", SEEDS)
def test_aggregates_are_rounded_once(divided, seed):
    check_aggregates(pl.LazyFrame(samples(seed, groups=(7, 1, 900)[seed])), divided)


@pytest.mark.parametrize("seed", SEEDS)
def test_running_results_follow_their_terms(divided, seed):
    check_running(pl.LazyFrame(samples(seed, rows=9000)), divided)


@pytest.mark.many_rows
def test_spilled_rows_give_the_same(make_engine):
    limited, scan = make_engine(device_limit="2MiB", host_limit="2MiB"), pl.LazyFrame(samples(0, 60_000, 20_000))
    check_aggregates(scan, limited)
    check_running(scan, limited)
    assert limited.last_run.bytes_spilled > 0


@pytest.mark.many_rows
def test_millions_of_equal_values_have_that_mean(engine):
    values = pl.select(x=pl.repeat(0.1, 3_000_000), key=pl.int_range(3_000_000) % 3).lazy()
    got = values.group_by("key").agg(c("x").mean(), spread=c("x").std()).collect(engine=engine)
    assert got.drop("key").rows() == [(0.1, 0)] * 3


@pytest.mark.parametrize("seed", SEEDS)
def test_a_flat_window_has_its_value_and_no_variance(divided, seed):
    data = pl.DataFrame(samples(seed)).sort("key").with_row_index("tick").cast({"tick": pl.Int64})
    flat, width = c("flat"), (3, 10, 100)[seed]
    means = [
        flat.rolling_mean(width),
        flat.rolling_mean(width).over("key"),
        flat.rolling_mean_by("tick", f"{width}i"),
        flat.rolling_mean(3, weights=[0.1, 0.2, 0.4]),
        flat.mean().rolling("tick", period=f"{width}i"),
        flat.mean().over("key"),
        flat.ewm_mean(alpha=0.3).over("key"),
        flat.ewm_mean(alpha=0.3, adjust=False).over("key"),
    ]
    spreads = [
        flat.rolling_std(width),
        flat.rolling_var_by("tick", f"{width}i"),
        flat.rolling_var(3, weights=[0.1, 0.2, 0.4]),
        flat.std().over("key"),
        flat.ewm_var(alpha=0.3).over("key"),
    ]
    exprs = [expr.alias(str(number)) for number, expr in enumerate([*(mean - flat for mean in means), *spreads])]
    got = data.lazy().select(exprs).collect(engine=divided).filter(data["flat"] == data["flat"].shift(width))
    assert got.height > 2000
    assert got.unique().rows() == [(0,) * len(exprs)]
    bins = data.lazy().group_by_dynamic("tick", every="7i", group_by="key").agg(gap=flat.mean() - flat.first())
    assert set(bins.collect(engine=divided)["gap"]) == {0}


@pytest.mark.parametrize("width", [5, 200])
def test_a_rolling_sum_is_rounded_once(divided, width):
    terms = samples(width, rows=900)["flow"]
    got = pl.LazyFrame({"x": terms}).select(c("x").rolling_sum(width, min_samples=1)).collect(engine=divided)
    assert got["x"].to_list() == [math.fsum(terms[max(end - width, 0) : end]) for end in range(1, 901)]


@pytest.mark.parametrize(
    "terms",
    [
        [0, *[1e200] * 70],
        [1e-200, 1e-200, *[1e200] * 70],
        [1e200, -1e200, *[1e-200] * 3],
        [1e-300, *[1e150] * 4, 0.5],
        [1e200, 1e200, 0, 2],
        [1e-200, 1e-200, INF, 1],
        [2, INF, -1, math.nan, 1],
        [5e-324, 1, 2, None, 1e300],
    ],
)
def test_a_product_leaves_the_range_of_floats_where_polars_does(check, terms):
    check(pl.LazyFrame({"x": terms}, {"x": pl.Float64}).select(c("x").cum_prod()))


@pytest.mark.parametrize("terms", [[1, INF, 0.1], [INF, 0.1, -INF], [0.1, math.nan], [1e308, 1e308, 0.1]])
def test_sums_that_are_not_finite(check, terms):
    x = c("x")
    frame = pl.LazyFrame({"x": terms}, {"x": pl.Float64})
    check(frame.select(total=x.sum(), mean=x.mean(), running=x.cum_sum(), rolling=x.rolling_mean(1)))


@pytest.mark.parametrize("method", ["linear", "midpoint", "nearest", "lower", "higher"])
def test_quantiles_have_polars_last_bit(check, method):
    random = np.random.default_rng(0)
    frame = pl.LazyFrame({"key": random.integers(0, 150, 600), "x": random.lognormal(0, 2, 600)})
    x = c("x")
    exprs = [x.median(), *(x.quantile(q, method).alias(str(q)) for q in (0.3, 0.5, 0.85))]
    check(frame.group_by("key").agg(exprs), ordered=False, exact=True)
    for rows in range(2, 40, 3):
        check(frame.head(rows).select(exprs), exact=True)
    check(frame.select(x.rolling_median(4), quantile=x.rolling_quantile(0.6, method, 4)), exact=True)
    lists = frame.group_by("key", maintain_order=True).agg(x).collect().lazy()
    check(lists.select(x.list.median()), exact=True)
