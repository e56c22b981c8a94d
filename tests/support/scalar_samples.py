"""Edge values of every type, and ways to compare many scalar expressions in one kernel."""

import decimal
import itertools
import math
import random

import polars as pl
import pytest

RELEASE = tuple(int(part) for part in pl.__version__.split(".")[:2])
SIGNED = [pl.Int8, pl.Int16, pl.Int32, pl.Int64]
INTEGERS = [*SIGNED, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64]
FLOATS = [pl.Float32, pl.Float64]
UNITS = ["ms", "us", "ns"]
EXACT = decimal.Context(prec=100)
x, y = pl.col("x"), pl.col("y")

polars_2_only = pytest.mark.skipif(RELEASE < (2, 0), reason="Polars 1 does not have this operation")


def integers(dtype):
    least, greatest = pl.select(least=dtype.min(), greatest=dtype.max()).row(0)
    values = [0, 1, 2, 7, 49, 100, -1, -2, -7, least, least + 1, greatest - 1, greatest]
    return pl.Series([*(value for value in values if value >= least), None], dtype=dtype)


def floats(dtype):
    values = [0.0, -0.0, 0.5, -0.5, 1.0, 1.5, 2.5, -2.675, 49.0, 98.0, 255.9, -128.9, 2.0**31, 2.0**63, -(2.0**63)]
    values += [2.0**64, 1e-30, 123456.789, 1e300, math.inf, -math.inf, math.nan, None]
    return pl.Series(values).cast(dtype)


def decimals(unscaled, dtype):
    fitting = [value for value in unscaled if abs(value) < 10**dtype.precision]
    return pl.Series([*(decimal.Decimal(value).scaleb(-dtype.scale, EXACT) for value in fitting), None], dtype=dtype)


def temporals(counts, dtype):
    return pl.Series([*counts, None], dtype=pl.Int32 if dtype == pl.Date else pl.Int64).cast(dtype)


def texts():
    """Edge cases, and random text of every short length and alignment."""
    words = ["", "a", "ab", "Tea House", "  padded  ", "café crème", "ŁÓDŹ", "東京駅", "ΟΔΟΣ ΣΑΣ", "abcdefghijklmnopΣ"]
    words += ["a much longer merchant descriptor, store 0042", "-12", "+7", "o'neil mc-donald", "a\0b", None]
    draw = random.Random(1)
    for letters in ("ab ", "aab  AB01_-.$\n\t\xa0éßΣİǆ東😀"):
        words += ["".join(draw.choices(letters, k=size % 50)) for size in range(200)]
    return pl.Series(words)


def pairs(left, right):
    """Every value of `left`, as x, with every value of `right`, as y."""
    at_left, at_right = zip(*itertools.product(range(len(left)), range(len(right))), strict=True)
    return pl.DataFrame({"x": left.gather(at_left), "y": right.gather(at_right)})


def select(frame, exprs):
    """Names each column after its expression, so that a failure says which one differs."""
    frame = frame.to_frame("x") if isinstance(frame, pl.Series) else frame
    return frame.lazy().select(expr.alias(f"{index}: {expr}".replace("\0", "NUL")) for index, expr in enumerate(exprs))


def assert_both_raise(engine, frame, expr, error):
    query = select(frame, [expr])
    for runner in ("in-memory", engine):
        with pytest.raises(error):
            query.collect(engine=runner)
