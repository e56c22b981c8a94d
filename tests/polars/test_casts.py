import random

import polars as pl
import pytest
from polars.exceptions import ComputeError, InvalidOperationError

from scalar_samples import FLOATS, INTEGERS, UNITS, assert_both_raise, decimals, floats, integers, select, temporals, x

NUMBERS = INTEGERS + FLOATS
DECIMALS = [pl.Decimal(4, 2), pl.Decimal(18, 0), pl.Decimal(19, 4), pl.Decimal(38, 0), pl.Decimal(38, 30)]
DATETIMES = [pl.Datetime(unit) for unit in UNITS]
DURATIONS = [pl.Duration(unit) for unit in UNITS]
TEMPORALS = [pl.Date, pl.Time, pl.Datetime("us"), pl.Duration("ms")]
COUNTS = [0, 1, -1, 999, -1500, 86_399_999, 86_400_000, -86_400_001, 2**31 - 1, -(2**31)]
WIDE_COUNTS = [*COUNTS, 2**53 + 1, 9223372036854775, 9223372036854776, -9223372036854776, 2**63 - 1, -(2**63)]
UNSCALED = [0, 5, 50, 150, 250, -50, -251, 9999, 25550, 2**63, 2**64 + 2**11 + 1, 10**18 - 1, 1 - 10**38, 15 * 10**29]
MATRIX = [
    (pl.Series([True, False, None]), NUMBERS + TEMPORALS),
    *((integers(dtype), [pl.Boolean, *NUMBERS, *DECIMALS, *TEMPORALS]) for dtype in INTEGERS),
    *((floats(dtype), [pl.Boolean, *NUMBERS, *TEMPORALS]) for dtype in FLOATS),
    *((decimals(UNSCALED, dtype), [pl.Boolean, *NUMBERS, *DECIMALS]) for dtype in DECIMALS),
    (temporals(COUNTS, pl.Date), NUMBERS + DATETIMES),
    (temporals([0, 1999, 86_399_999_999_999], pl.Time), NUMBERS + DURATIONS),
    *((temporals(WIDE_COUNTS, dtype), [pl.UInt8, pl.Float64, pl.Date, pl.Time, *DATETIMES]) for dtype in DATETIMES),
    *((temporals(WIDE_COUNTS, dtype), [pl.Int32, pl.Float32, *DURATIONS]) for dtype in DURATIONS),
]


@pytest.mark.parametrize(("values", "targets"), MATRIX, ids=[str(values.dtype) for values, _ in MATRIX])
def test_lenient_and_wrapping_casts(check, values, targets):
    exprs = [x.cast(dtype, strict=False, wrap_numerical=wraps) for dtype in targets for wraps in (False, True)]
    check(select(values, exprs), exact=True)


def test_strict_casts_of_values_that_fit(check):
    sources = [x, x.cast(pl.Float64), x.cast(pl.Decimal(10, 3))]
    exprs = [source.cast(dtype) for source in sources for dtype in NUMBERS + DECIMALS]
    exprs += [x.cast(dtype).to_physical() for dtype in TEMPORALS] + [(-x).reinterpret(signed=False)]
    check(select(pl.Series([0, 1, 99, None]), exprs), exact=True)


@pytest.mark.parametrize("scale", [0, 2, 11, 12, 22, 23, 38])
def test_decimals_round_to_floats(check, scale):
    draw = random.Random(scale)
    unscaled = [draw.randrange(-(10**digits), 10**digits) for digits in range(1, 39) for _ in range(40)]
    unscaled += [0, 1, *(10**scale + 10**scale // 2**bits + near for bits in (24, 53) for near in (-1, 0, 1))]
    check(select(decimals(unscaled, pl.Decimal(38, scale)), [x.cast(dtype) for dtype in FLOATS]), exact=True)


def test_floats_round_to_decimals(check):
    values = pl.Series([1.005, 2.675, -0.125, 0.375, 1e-30, 12345678.9, float("nan"), float("inf"), 1e38, None])
    targets = [pl.Decimal(12, 2), pl.Decimal(38, 0), pl.Decimal(38, 30)]
    check(select(values, [x.cast(dtype, strict=False) for dtype in targets]), exact=True)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (pl.Series([1, 128]), pl.Int8),
        (pl.Series([1, -1]), pl.Time),
        (pl.Series([1, 100]), pl.Decimal(4, 2)),
        (pl.Series([1.0, float("nan")]), pl.Int64),
        (pl.Series([1.0, 1e20]), pl.Decimal(4, 2)),
        (decimals([1, 9995], pl.Decimal(4, 2)), pl.Decimal(3, 1)),
        (temporals([0, 200_000], pl.Date), pl.Datetime("ns")),
    ],
    ids=range(7),
)
def test_a_strict_cast_raises(engine, values, dtype):
    assert_both_raise(engine, values, x.cast(dtype), InvalidOperationError)


def test_a_float_with_too_many_digits_raises_even_in_a_lenient_cast(engine):
    assert_both_raise(engine, pl.Series([1.0, 100.0]), x.cast(pl.Decimal(4, 2), strict=False), ComputeError)


def test_a_cast_that_polars_refuses_is_declined(check_declined):
    check_declined(select(temporals([1], pl.Date), [x.cast(pl.Boolean)]), "no cast from Date to Boolean")


@pytest.mark.parametrize(
    ("values", "convert", "shown"),
    [
        (["1", "n/a"], lambda x: x.cast(pl.Int64), '"n/a"'),
        (["1.5", "a value that is too long to be inline"], lambda x: x.cast(pl.Float64), '"a value that is too'),
        (["1.5", "1,5"], lambda x: x.cast(pl.Decimal(9, 2)), '"1,5"'),
        ([1, 70_000], lambda x: x.cast(pl.Int16), "70000"),
        ([1, -3], lambda x: x.cast(pl.UInt64), "-3"),
        ([1.0, 300.5], lambda x: x.cast(pl.Int8), "300.5"),
        (["b", "z"], lambda x: x.cast(pl.Enum(["a", "b"])), '"z"'),
        (["2024-01-01", "2024-13-45"], lambda x: x.str.to_date("%F"), '"2024-13-45"'),
        (["2024-01-01 10:00", "soon"], lambda x: x.str.to_datetime("%F %R"), '"soon"'),
        (["10:00", "25:61"], lambda x: x.str.to_time("%R"), '"25:61"'),
    ],
)
def test_a_failure_names_its_column_and_a_value(engine, values, convert, shown):
    frame = pl.LazyFrame({"amount": [*values[:1] * 3000, *values]})
    with pytest.raises(pl.exceptions.InvalidOperationError) as caught:
        frame.select(converted=convert(pl.col("amount"))).collect(engine=engine)
    assert "'amount'" in str(caught.value)
    assert shown in str(caught.value)
