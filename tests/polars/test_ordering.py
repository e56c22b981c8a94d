"""Peaks, is_sorted and search_sorted."""

import math

import polars as pl
import pytest
from polars import col as c

from headrace.polars import _versions

DATA = pl.LazyFrame(
    {
        "key": [1, 2, 1, 1, 2, 1, 2, 3],
        "whole": [3, -1, 5, 5, None, 2, 7, -4],
        "real": [0.5, math.nan, -2.0, 1.0, 1.0, None, -0.0, 9.0],
        "word": ["b", "a", None, "é", "b", "", "c", "b"],
    }
).with_columns(day=c("whole").cast(pl.Date), flag=c("whole") > 2)


@pytest.fixture
def check_in_groups(check):
    def check_both(expr):
        check(DATA.select(expr))
        check(DATA.head(0).select(expr))
        check(DATA.group_by("key", maintain_order=True).agg(expr))

    return check_both


@pytest.mark.skipif("peak_max" in _versions.OUTDATED_FUNCTIONS, reason="they are left to this Polars")
@pytest.mark.parametrize("name", ["whole", "real", "day", "flag"])
def test_peaks(check_in_groups, name):
    check_in_groups(c(name).peak_max())
    check_in_groups(c(name).peak_min())


@pytest.mark.parametrize("name", ["whole", "real", "word"])
@pytest.mark.parametrize("descending", [False, True, None])
def test_is_sorted(check_in_groups, name, descending):
    for values in (c(name), c(name).sort(), c(name).sort(descending=True, nulls_last=True)):
        check_in_groups(values.is_sorted(descending=descending, nulls_last=None))
    check_in_groups(c(name).sort(nulls_last=True).is_sorted(descending=descending, nulls_last=True))


def test_nulls_at_the_other_end_are_left_to_polars(check_declined):
    check_declined(DATA.select(c("whole").sort().is_sorted(nulls_last=True)), "other end")


@pytest.mark.parametrize("name", ["whole", "real", "word"])
@pytest.mark.parametrize("side", ["any", "left", "right"])
@pytest.mark.parametrize("descending", [False, True])
def test_search_sorted(check_in_groups, name, side, descending):
    values = c(name).drop_nulls().sort(descending=descending)
    for wanted in (c(name), c(name).last()):
        check_in_groups(values.search_sorted(wanted, side, descending=descending))


@pytest.mark.parametrize("values", [c("key"), c("whole").sort()])
def test_a_search_of_unsorted_values_or_nulls_is_declined(check_declined, values):
    check_declined(DATA.select(values.search_sorted(2)), "not sorted")
