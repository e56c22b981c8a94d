import random
import struct

import polars as pl
import pytest
from polars.exceptions import ComputeError, InvalidOperationError

from scalar_samples import FLOATS, INTEGERS, assert_both_raise, decimals, floats, integers, pairs, select, x, y


def many_floats(dtype):
    """Random bits, amounts of money, and every power of two and of ten."""
    draw, layout = random.Random(1), "d" if dtype == pl.Float64 else "f"
    values = [struct.unpack(layout, draw.randbytes(struct.calcsize(layout)))[0] for _ in range(5000)]
    values += [draw.randrange(10**7) / 100 for _ in range(500)]
    values += [2.0**power for power in range(-1074, 1024)] + [float(f"1e{power}") for power in range(-323, 309)]
    return pl.concat([floats(dtype), pl.Series(values).cast(dtype)])


def numerals():
    draw = random.Random(2)
    words = ["".join(draw.choices("0011599..eE+-_ ", k=size % 7)) for size in range(10_000)]
    words += [str(sign * 2**bits + near) for bits in (7, 8, 31, 53, 63, 64) for sign in (1, -1) for near in (-1, 0, 1)]
    words += ["inf", "-Infinity", "NaN", "+nan", "infinit", "1e400", "0x10", "١", "1,5", "9007199254740993.000000001"]
    return pl.Series([*words, "1" * 50, "0." + "0" * 50 + "1", "0.125", "0.135", "99999999.995", "zZ", None])


def test_printing_integers_booleans_and_decimals(check):
    unscaled = [0, 5, -5, 100, -12345, 2**64, 10**38 - 1, 1 - 10**38]
    columns = [integers(dtype) for dtype in INTEGERS] + [pl.Series([True, False, None])]
    columns += [decimals(unscaled, pl.Decimal(*digits)) for digits in ((5, 0), (9, 2), (38, 3), (38, 38))]
    frame = pl.DataFrame({str(at): column.extend_constant(None, 20 - len(column)) for at, column in enumerate(columns)})
    check(frame.lazy().cast(pl.String))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_floats_print_their_shortest_digits_and_read_back(check, dtype):
    values = many_floats(dtype)
    check(select(values, [x.cast(pl.String), x.cast(pl.Binary)]))
    long_forms = pl.Series([f"{value:.30e}" for value in values.drop_nulls()])
    check(select(pl.concat([values.cast(pl.String), long_forms]), [x.cast(dtype)]), exact=True)


def test_parsing_numbers(check):
    targets = [*INTEGERS, *FLOATS, pl.Decimal(10, 2), pl.Decimal(38, 0), pl.Decimal(38, 20), pl.Decimal(3, 3)]
    exprs = [x.cast(dtype, strict=False) for dtype in targets]
    check(select(numerals(), [*exprs, x.str.to_decimal(scale=3)]), exact=True)


def test_parsing_in_other_bases(check):
    exprs = [x.str.to_integer(base=y, strict=False), x.str.to_integer(base=16, dtype=pl.UInt8, strict=False)]
    check(select(pairs(numerals()[-500:], pl.Series([2, 10, 36, None])), exprs))


@pytest.mark.parametrize(
    ("expr", "error"),
    [
        (x.cast(pl.Int64), InvalidOperationError),
        (x.cast(pl.Float64), InvalidOperationError),
        (x.cast(pl.Decimal(5, 2)), InvalidOperationError),
        (x.str.to_integer(), ComputeError),
        (x.str.to_integer(base=37, strict=False), ComputeError),
    ],
    ids=range(5),
)
def test_a_strict_parse_raises(engine, expr, error):
    assert_both_raise(engine, pl.Series(["1", " 1", None]), expr, error)
