"""What the translators of numbers and dates share: coercing operands as Polars does, and reading them as numbers."""

import functools
import struct
from collections.abc import Iterable

import polars as pl

from headrace.polars import _versions
from headrace.polars._functions import Call, CastMode, Context, DType, Value, decline
from headrace.polars._types import core_type, polars_dtype

NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9, "d": 86400 * 10**9}


def convert(context: Context, value: Value, dtype: DType, mode: CastMode = CastMode.STRICT) -> Value:
    """A cast after which a number that was a literal still is one, wherever it carries over exactly."""
    number = value.literal("a value") if value.is_literal else None
    if dtype.is_float() and isinstance(number, int) and abs(number) <= 2**24 and value.dtype.is_integer():
        return context.literal(float(number), dtype)
    if dtype == pl.Float64 and isinstance(number, int | float) and value.dtype.is_numeric():
        return context.literal(float(number), dtype)
    if dtype.is_float() and value.dtype.is_decimal() and not _versions.CASTS_DECIMALS_TO_NEAREST_FLOATS:
        value = context.call("rough_float", value)
    return context.cast(value, dtype, mode)


def as_float(context: Context, value: Value) -> Value:
    if value.dtype.is_float():
        return value
    if not (value.dtype.is_numeric() or value.dtype == pl.Boolean):
        decline(f"a mathematical function of {value.dtype}")
    return convert(context, value, pl.Float64)


def ticks(context: Context, value: Value) -> Value:
    """The Int64 that a temporal value is held as."""
    return context.cast(value, pl.Int64)


def with_integer(context: Context, name: str, value: Value, number: int) -> Value:
    return context.call(name, value, context.literal(number, value.dtype))


def stepped(context: Context, number: Value, steps: Iterable[tuple[int, int]]) -> Value:
    """The amount of the last (start, amount) that an Int64 has reached, or of the first."""
    words = [word for step in steps for word in step]
    return context.call("step", number, context.literal(struct.pack(f"<{len(words)}q", *words), pl.Binary))


def from_code(context: Context, code: Value, dtype: pl.DataType) -> Value:
    """The member of an Enum at that position, which it must have; or the same number in another integer type."""
    return Value(context.cast(code, polars_dtype(core_type(dtype)), CastMode.WRAPPING).expr, dtype)


def failing_unless(context: Context, value: Value, condition: Value, message: str) -> Value:
    """Raises Polars' ComputeError if the condition is ever false."""
    return context.call("require", value, condition, context.literal(message, pl.String), dtype=value.dtype)


def tick_nanoseconds(dtype: pl.DataType) -> int:
    return NANOSECONDS["d" if dtype == pl.Date else getattr(dtype, "time_unit", "ns")]


def instant_of(call: Call) -> Value:
    value = call.args[0]
    if not isinstance(value.dtype, pl.Date | pl.Datetime):
        decline(f"{call.name} of {value.dtype}")
    return value


def alike(context: Context, *values: Value) -> list[Value]:
    """Gives untyped nulls the dtype of the others. Any other coercion is a cast in Polars' plan."""
    dtype = next((value.dtype for value in values if not value.is_untyped_null), pl.Null())
    if {value.dtype for value in values} == {pl.Boolean(), pl.Float64()}:  # a plan has no cast for `flag * 1.5`
        return [context.cast(value, pl.Float64) for value in values]
    if isinstance(dtype, pl.Decimal) and any(value.dtype not in (dtype, pl.Null) for value in values):
        # Polars coerces by declared dtypes, which can hide that one side was computed with precision 38.
        dtype = pl.Decimal(38, dtype.scale)
        if all(getattr(value.dtype, "scale", None) == dtype.scale or value.is_untyped_null for value in values):
            return [context.cast(value, dtype) for value in values]
    if any(value.dtype != dtype and not value.is_untyped_null for value in values):
        decline(f"an operation on {' and '.join(str(value.dtype) for value in values)}")
    return [context.cast(value, dtype) for value in values]


def refuse_null_columns(call: Call) -> None:
    """Polars raises for some operators on a column of the type Null."""
    if any(arg.is_untyped_null and not arg.is_literal for arg in call.args):
        decline(f"{call.name} of a column of Null")


@functools.cache
def supertype(left: pl.DataType, right: pl.DataType) -> pl.DataType:
    """The dtype in which Polars adds two numbers, where its plan does not say."""
    return left if left == right else (pl.Series(dtype=left) + pl.Series(dtype=right)).dtype
