import datetime as dt
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from headrace.polars import _versions

c = pl.col
LEFT = pl.LazyFrame({"k": [3, 1, None, 2, 1, 7], "v": ["a", "b", "c", None, "e", "f"], "x": [5, 1, 4, 2, 6, 3]})
RIGHT = pl.LazyFrame({"k": [1, 9, 1, None, 3], "v": ["p", "q", "r", "s", None], "y": [2, 4, 6, None, 5]})


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
def test_every_kind_with_and_without_coalescing(check, how):
    for coalesce in (None, True, False):
        check(LEFT.join(RIGHT, on="k", how=how, coalesce=coalesce, suffix="_b"), ordered=False)
    check(LEFT.join(RIGHT, on="k", how=how, nulls_equal=True), ordered=False)


@pytest.mark.parametrize("how", ["inner", "left", "right", "full"])
def test_keys_of_other_names_and_widths(check, how):
    right = RIGHT.select(c("k").cast(pl.Int32).alias("key"), "v", x="y")
    check(LEFT.join(right, left_on="k", right_on="key", how=how, coalesce=True), ordered=False)


def test_unsigned_keys_against_signed_ones(check):
    huge = pl.LazyFrame({"k": pl.Series([2**64 - 1, 3, 1, None], dtype=pl.UInt64)})
    check(huge.join(LEFT.with_columns(c("k") - 2), on="k", how="left"), ordered=False)


def test_expression_keys(check):
    check(LEFT.join(RIGHT, left_on=[c("x") + 1, c("k") % 2], right_on=["y", c("k") % 2]), ordered=False)
    check(LEFT.join(RIGHT, left_on=c("x") - 1, right_on="k", how="left"), ordered=False)


@pytest.mark.parametrize("how", ["inner", "left", "right", "full"])
@pytest.mark.parametrize("order", ["left_right", "right_left"])
def test_maintained_order(check, how, order):
    check(LEFT.join(RIGHT, on="k", how=how, maintain_order=order))


def test_slice_of_an_ordered_join(check):
    joined = LEFT.join(RIGHT, on="k", how="left", maintain_order="left_right")
    check(joined.slice(1, 4))
    check(joined.tail(3))


def test_keys_of_many_types(check):
    noon = dt.datetime(2024, 3, 4, 12)
    keys = pl.LazyFrame(
        {
            "f": [0.0, float("nan"), 1.5],
            "d": [Decimal("1.50"), Decimal("2.25"), Decimal("-1.00")],
            "t": pl.Series([noon, noon, None]).dt.replace_time_zone("Asia/Tokyo"),
            "s": ["", "a key that is longer than twelve bytes", "é"],
        }
    )
    check(keys.with_row_index().join(keys.with_row_index(), on=["f", "d", "t", "s"], how="left"), ordered=False)


def test_empty_sides(check):
    check(LEFT.join(RIGHT.filter(c("y") > 99), on="k", how="full"), ordered=False)
    check(LEFT.filter(c("x") > 99).join(RIGHT, on="k", how="full"), ordered=False)


def test_cross_join_and_its_filters(check):
    crossed = LEFT.join(RIGHT, how="cross")
    check(crossed, ordered=False)
    check(crossed.filter(c("x") + c("y") != 7), ordered=False)
    check(LEFT.join(RIGHT, how="cross", maintain_order="left_right").head(8))


@pytest.mark.parametrize(
    "conditions",
    [
        [c("x") < c("y")],
        [c("x") >= c("y") - 1, c("k") > c("k_right")],
        [c("y") <= c("x"), c("k") < c("k_right"), c("v") != c("v_right")],
        [c("k") == c("k_right"), c("x") < c("y")],
    ],
)
def test_inequality_joins(check, conditions):
    check(LEFT.join_where(RIGHT, *conditions), ordered=False)


def test_filter_across_the_sides_of_an_equi_join(check):
    check(LEFT.join(RIGHT, on="k").filter(c("x") < c("y")).select("v"), ordered=False)


@pytest.mark.parametrize("condition", ["a.x < b.y", "a.k = b.k AND a.x < b.y"])
def test_left_join_on_a_condition_is_not_taken_for_an_equi_join(check, check_declined, condition):
    query = pl.SQLContext(a=LEFT, b=RIGHT).execute(f"SELECT * FROM a LEFT JOIN b ON {condition}")
    if _versions.HIDES_OUTER_JOIN_CONDITIONS:
        check_declined(query, "condition")
    else:
        check(query, ordered=False)


def test_right_join_on_a_condition_is_declined(check_declined):
    check_declined(LEFT.join_where(RIGHT, c("x") < c("y"), how="right"), "condition")


@pytest.mark.parametrize("rows", [10, 100_000])
def test_a_join_that_fails_its_validation_is_left_to_polars(check, check_declined, make_engine, rows):
    frame = pl.LazyFrame({"k": np.arange(rows) // 2})
    check(frame.join(frame.unique(), on="k", validate="m:1"), ordered=False)
    check(frame.unique().join(frame, on="k", validate="1:m"), ordered=False)
    validated = frame.join(frame, on="k", validate="1:m").select(pl.len())
    check_declined(validated, "validate")
    with pytest.raises(pl.exceptions.ComputeError, match="validation"):
        validated.collect(engine=make_engine(raise_on_fail=False))


def test_membership_in_a_column(check):
    check(LEFT.with_columns(a=c("k").is_in(c("x").implode()), b=c("x").is_in(c("k").filter(c("k") > 1).implode())))
    check(LEFT.filter(c("k").is_in(c("k").head(3).implode(), nulls_equal=True)))


def test_sql_subqueries(check):
    tables = pl.SQLContext(a=LEFT, b=RIGHT)
    check(tables.execute("SELECT * FROM a WHERE k IN (SELECT k FROM b)"), ordered=False)
    check(tables.execute("SELECT * FROM a WHERE x > (SELECT AVG(y) FROM b)"), ordered=False)
    check(tables.execute("SELECT * FROM a WHERE EXISTS (SELECT 1 FROM b WHERE a.k = b.k AND x <> y)"), ordered=False)


@pytest.mark.parametrize("keys", [["a"], ["a", "b"]])
def test_null_keys_repeat_only_where_they_are_equal(check, check_declined, keys):
    frame = pl.LazyFrame({"a": [1, None, 2, None], "b": [1, 1, 2, 2]})
    check(frame.join(frame, on=keys, validate="1:1"), ordered=False)
    twice = pl.concat([frame, frame.tail(1)])
    check_declined(frame.join(twice, on=keys, validate="m:1", nulls_equal=True), "validate")
    check_declined(frame.join(frame, on=keys, how="full", validate="1:1"), "validate")
