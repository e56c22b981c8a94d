import operator
from datetime import date

import polars as pl
import pytest
from polars.exceptions import InvalidOperationError

from scalar_samples import assert_both_raise, decimals, floats, integers, pairs, select, temporals, x, y

COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
COMPARISONS += [pl.Expr.eq_missing, pl.Expr.ne_missing]
WORDS = [
    "",
    "a",
    "a\0",
    "b",
    "é",
    "prefix__",
    "prefix__a",
    "prefix__b",
    "prefix__ and more than twelve",
    "東京",
    "z",
    "zz",
]
SAMPLES = [
    pl.Series([True, False, None]),
    integers(pl.Int8),
    integers(pl.UInt64),
    floats(pl.Float32),
    floats(pl.Float64),
    decimals([*range(-6, 7), 10**15 - 1], pl.Decimal(15, 2)),
    decimals([n * 2**64 + m for n in range(-2, 3) for m in (0, 1, 2**63)], pl.Decimal(38, 4)),
    pl.Series([*WORDS, None]),
    pl.Series([*WORDS, None]).cast(pl.Binary),
    temporals(range(-6, 7), pl.Date),
    temporals(range(-6, 7), pl.Datetime("us", "Asia/Tokyo")),
]
every_type = pytest.mark.parametrize("values", SAMPLES, ids=lambda values: str(values.dtype))


@every_type
def test_comparisons_and_null_handling(check, values):
    exprs = [compare(x, y) for compare in COMPARISONS]
    exprs += [x.is_between(y, y.fill_null(x), closed) for closed in ("both", "left", "right", "none")]
    exprs += [x.is_null(), x.is_not_null(), x.fill_null(y), pl.coalesce(None, x, y), pl.min_horizontal(x, y)]
    check(select(pairs(values, values), exprs), exact=True)


@every_type
def test_is_in_short_and_long_lists(check, values):
    lists = [values.clear(), values[:2], values[-3:], values[1:-2], values[2:], pl.concat([values] * 4)]
    exprs = [x.is_in(members.implode(), nulls_equal=equal) for members in lists for equal in (False, True)]
    check(select(values, exprs))


@every_type
def test_replace_by_a_mapping(check, values):
    old = values.unique(maintain_order=True)[1:]
    new = old.reverse()
    exprs = [x.replace(old, new), x.replace(old[:1], new[-1:]), x.replace_strict(old, new, default=x)]
    exprs += [x.replace_strict(old, [f"position {at} of the list" for at in range(len(old))], default="other")]
    exprs += [x.replace_strict(old.drop_nulls(), 1, default=None, return_dtype=pl.Float32)]
    check(select(values, exprs), exact=True)


def test_replace_strict_needs_every_value_but_null(engine, check):
    mapped = x.replace_strict({1: date(2020, 1, 1), 2: None})
    check(select(pl.Series([1, 2, None]), [mapped]))
    assert_both_raise(engine, pl.Series([1, 3, None]), mapped, InvalidOperationError)


def test_three_valued_logic(check):
    truths = pl.Series([True, False, None])
    exprs = [x & y, x | y, x ^ y, ~x, x & None, x | None, pl.all_horizontal(x, y, x), pl.any_horizontal(x, y, ~x)]
    check(select(pairs(truths, truths), [*exprs, x.fill_null(strategy="one")]))


@pytest.mark.parametrize("values", [floats(pl.Float32), floats(pl.Float64), integers(pl.Int16)], ids=range(3))
def test_tests_and_bounds_of_numbers(check, values):
    exprs = [x.is_nan(), x.is_not_nan(), x.is_finite(), x.is_infinite(), x.fill_nan(y), x.fill_nan(None)]
    exprs += [x.is_close(y), x.is_close(y, abs_tol=0.5, nans_equal=True), x.is_close(y, rel_tol=0.5)]
    exprs += [x.clip(y), x.clip(upper_bound=y), x.clip(y, 2), x.clip(-1, 1.5), x.fill_null(strategy="zero")]
    check(select(pairs(values, values), exprs), exact=True)


def test_a_longer_list_of_members_or_replacements_takes_no_more_launches(check, engine):
    frame = pl.select(number=pl.int_range(0, 30_000, 7), text=pl.format("name {}", pl.int_range(0, 30_000, 7))).lazy()
    number, text, launches = pl.col("number"), pl.col("text"), []
    for size in (300, 20_000):
        numbers = pl.int_range(0, 3 * size, 3, eager=True)
        names = "name " + numbers.cast(pl.String)
        members = number.is_in(numbers.implode()).alias("a"), text.is_in(names.implode()).alias("b")
        replaced = text.replace(names, names.reverse()), number.replace_strict(numbers, names, default="other")
        check(frame.select(*members, *replaced))
        launches.append(engine.last_run.kernels_launched)
    assert launches[0] == launches[1]
