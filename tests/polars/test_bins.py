"""Bins whose breaks come from the data, and histograms. A row's bin must be exactly Polars'."""

import math

import numpy as np
import polars as pl
import pytest
from polars import col as c

from headrace.polars import _versions

RANDOM = np.random.default_rng(5)
DATA = pl.LazyFrame(
    {
        "key": RANDOM.integers(0, 4, 200),
        "real": [None, math.nan, *RANDOM.normal(10, 30, 198)],
        "whole": [*RANDOM.integers(-5, 18, 199).tolist(), None],
        "wide": RANDOM.integers(-(2**63), 2**63 - 1, 200),
        "flat": [0.7] * 200,
    }
).with_columns(narrow=c("real").cast(pl.Float32))

every_column = pytest.mark.parametrize("name", ["real", "whole", "wide", "flat", "narrow"])
needs_bins = pytest.mark.skipif(not hasattr(pl.Expr, "bin_ranks"), reason="this Polars has no bin_*")
needs_qcut = pytest.mark.skipif("qcut" in _versions.OUTDATED_FUNCTIONS, reason="it is left to this Polars")
pytestmark = pytest.mark.filterwarnings("ignore:`qcut` is deprecated")


@pytest.fixture
def check_bins(check):
    def check_everywhere(*exprs):
        named = [expr.alias(str(at)) for at, expr in enumerate(exprs)]
        for rows in (DATA, DATA.head(1), DATA.head(0)):
            for expr in named:
                check(rows.select(expr), exact=True)
        check(DATA.group_by("key", maintain_order=True).agg(named), exact=True)

    return check_everywhere


@needs_bins
@every_column
@pytest.mark.parametrize("right_closed", [False, True])
def test_bins_by_value(check_bins, name, right_closed):
    options = {"labels": False, "include_intervals": True, "right_closed": right_closed}
    check_bins(
        c(name).bin_intervals([0, 3, 10], **options),
        c(name).bin_intervals(7, **options),
        c(name).bin_quantiles(3, **options),
        c(name).bin_quantiles([0.0, 0.3, 0.3, 1.0], labels=list("abcde"), right_closed=right_closed),
    )


@needs_bins
@every_column
def test_bins_by_rank(check_bins, name):
    check_bins(
        c(name).bin_ranks(7, labels=False, include_intervals=True),
        c(name).bin_ranks([0.0, 0.25, 0.5, 1.0], labels=list("abcde")),
    )


@needs_qcut
@pytest.mark.parametrize("name", ["real", "whole", "flat"])
def test_qcut(check_bins, name):
    check_bins(
        c(name).qcut(4, allow_duplicates=True, include_breaks=True),
        c(name).qcut([0.9, 0.1], allow_duplicates=True, left_closed=True),
        c(name).qcut(3, labels=["low", "middle", "high"], allow_duplicates=True),
    )


@needs_qcut
def test_qcut_that_polars_refuses_or_words_otherwise(check_declined):
    check_declined(DATA.select(c("flat").qcut(3)), "repeat")
    check_declined(DATA.select(c("wide").qcut(3)), "very large")
    check_declined(pl.LazyFrame({"x": [0.0, -0.0, 1.0]}).select(c("x").qcut(2)), "-0.0")


@every_column
def test_histograms(check_bins, name):
    check_bins(
        c(name).hist(),
        c(name).hist(bin_count=7, include_breakpoint=True),
        c(name).hist([-5.0, 0.0, 0.7, 12.0], include_breakpoint=True, include_category=True),
    )


@pytest.mark.parametrize("values", [[math.nan], [1.0, math.inf]])
def test_a_histogram_with_no_finite_range_is_declined(check_declined, values):
    check_declined(pl.LazyFrame({"x": values}).select(c("x").hist()), "not finite")
