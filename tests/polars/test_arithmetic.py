import operator
from datetime import timedelta

import polars as pl
import pytest
from polars.exceptions import InvalidOperationError

from scalar_samples import FLOATS, INTEGERS, assert_both_raise, floats, integers, pairs, select, x, y

OPERATORS = [operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod]
BIT_COUNTS = [f"bitwise_{where}_{bit}" for where in ("count", "leading", "trailing") for bit in ("ones", "zeros")]


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers_wrap_floor_and_give_null_for_a_zero_divisor(check, dtype):
    exprs = [apply(a, b) for apply in OPERATORS for a, b in ((x, y), (x, 49), (x, 0), (100, y))]
    divisors = [1, 2, pl.select(dtype.max()).item(), *([-7] if dtype.is_signed_integer() else [])]
    exprs += [apply(x, pl.lit(divisor, dtype)) for apply in OPERATORS[-2:] for divisor in divisors]
    exprs += [x * y + x, x * y - x, x - x * y, x.abs(), x.sign(), x**3, x**64, x ** (y % 5), x & y, x | y, x ^ y, ~x]
    exprs += [getattr(x, name)() for name in BIT_COUNTS]
    exprs += [-x] if dtype.is_signed_integer() else []
    check(select(pairs(integers(dtype), integers(dtype)), exprs), exact=True)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_floats_match_to_the_last_bit(check, dtype):
    exprs = [apply(a, b) for apply in OPERATORS for a, b in ((x, y), (x, 49), (x, 0.0), (x, -0.1), (2.5, y))]
    exprs += [x * y + x, x - x * y, -x, x.abs(), x.sign(), x**1, x**2, x**9, x**0.5]
    exprs += [1 / zero for zero in (x + 0.0, x - 0.0, 0.0 - x, x.sign(), -x)]
    check(select(pairs(floats(dtype), floats(dtype)), exprs), exact=True)


@pytest.mark.parametrize(
    ("left", "right"), [(pl.Int8, pl.UInt32), (pl.Int64, pl.Float32), (pl.UInt8, pl.Float32)], ids=str
)
def test_mixed_types(check, left, right):
    frame = pairs(integers(left), floats(right) if right.is_float() else integers(right))
    exprs = [apply(a, b) for apply in OPERATORS for a, b in ((x, y), (y, x), (x, 1000), (x, 0.5), (x, None))]
    check(select(frame, exprs), exact=True)


def test_booleans_add_and_divide(check):
    truths = pl.Series([True, False, None])
    check(select(pairs(truths, truths), [x + y, x / y, x + 1, x * 1.5, *(getattr(x, n)() for n in BIT_COUNTS)]))


def test_strings_add(check):
    words = pl.Series(["", "tea", "a much longer descriptor", None])
    check(select(pairs(words, words), [x + y, x + "!", pl.sum_horizontal(x, y)]))


def test_a_negative_integer_exponent_raises(engine):
    assert_both_raise(engine, pl.DataFrame({"x": [2, 2], "y": [1, -1]}), x**y, InvalidOperationError)


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt64, pl.Float32, pl.Float64, pl.Boolean], ids=str)
def test_horizontal_functions(check, dtype):
    values = floats(dtype) if dtype.is_float() else integers(pl.Int8 if dtype == pl.Boolean else dtype).cast(dtype)
    exprs = [pl.min_horizontal(x, y), pl.max_horizontal(x, y, x.fill_null(y)), pl.any_horizontal(x > 1, y > 1)]
    for across in (pl.sum_horizontal, pl.mean_horizontal):
        exprs += [across(x), across(x, y), across(x, y, ignore_nulls=False)]
    check(select(pairs(values, values), exprs))


def test_horizontal_functions_of_mixed_types(check):
    frame = pl.DataFrame(
        {"a": [1, None, None], "b": [0.5, 2.0, None], "c": [True, None, None], "d": [timedelta(1), None, timedelta(2)]}
    )
    functions = (pl.sum_horizontal, pl.mean_horizontal, pl.min_horizontal, pl.max_horizontal, pl.coalesce)
    exprs = [across("a", "b", "c") for across in functions] + [pl.all_horizontal("a", "c"), pl.sum_horizontal("a", 1)]
    check(select(frame, [*exprs, pl.max_horizontal("d", -pl.col("d"))]))


def test_changing_a_literal_compiles_nothing(check_shared_kernels):
    frame = pl.DataFrame({"x": [1.5, 20.25], "y": [3, 40]})

    def using(size):
        rounded, members = (x * size).round(size - 1), pl.Series(range(2, size + 1), dtype=pl.Int64).implode()
        return [x / size, rounded, y // size, y % -size, y.is_in(members), y.clip(size)]

    check_shared_kernels(select(frame, using(size)) for size in (3, 1, 4, 17))
    check_shared_kernels(select(frame, [y // divisor, y % divisor]) for divisor in (3, 0, -2))
