"""Where Polars' casts between numbers differ from the core's, and the functions that only relabel a value."""

import polars as pl

from headrace.polars import _versions
from headrace.polars._functions import Call, CastMode, Context, Value, caster, decline, function
from headrace.polars._functions._operands import convert


def _float_to_decimal(context: Context, value: Value, dtype: pl.Decimal, mode: CastMode) -> Value:
    """To Polars any float under 10^precision is convertible. If it then has too many digits, every mode raises."""
    precision = dtype.precision or 38
    size = context.call("abs", context.cast(value, pl.Float64))
    convertible = context.call("lt", size, context.literal(float(10**precision), pl.Float64))
    result = context.if_else(convertible, context.cast(value, dtype, CastMode.OR_NULL), context.literal(None, dtype))
    fits = context.call("or", context.call("not", convertible), context.call("is_not_null", result))
    if mode == CastMode.STRICT:
        message = context.literal(f"conversion from {value.dtype} to {dtype} failed", pl.String)
        result = context.call("require_convertible", result, convertible, message, value)
    message = context.literal(f"decimal precision {precision} can't fit a value's digits", pl.String)
    return context.call("require", result, fits, message)


@caster
def _cast_number(context: Context, value: Value, dtype: pl.DataType, mode: CastMode) -> Value | None:
    if value.dtype.is_float() and isinstance(dtype, pl.Decimal):
        return _float_to_decimal(context, value, dtype, mode)
    if value.dtype.is_decimal() and dtype.is_integer() and _versions.TRUNCATES_DECIMALS_TO_INTEGERS:
        return context.cast(context.call("truncate", value), dtype, mode)
    if dtype == pl.Binary and (value.dtype.is_integer() or value.dtype.is_float() or value.dtype == pl.Boolean):
        return context.cast(context.cast(value, pl.String), dtype)
    return convert(context, value, dtype, mode) if value.dtype.is_numeric() and dtype.is_float() else None


@function("to_physical", time_zones=True)
def _to_physical(context: Context, call: Call) -> Value:
    (value,) = call.args
    if value.dtype.is_decimal():
        decline("to_physical of a Decimal, which is an Int128,")
    return context.cast(value, pl.Int32 if value.dtype == pl.Date else pl.Int64) if value.dtype.is_temporal() else value


@function("reinterpret")
def _reinterpret(context: Context, call: Call) -> Value:
    (value,) = call.args
    dtype = call.dtype
    if not (value.dtype.is_integer() and dtype.is_integer()) or str(dtype).lstrip("U") != str(value.dtype).lstrip("U"):
        decline(f"reinterpreting {value.dtype} as {dtype}")
    return context.cast(value, dtype, CastMode.WRAPPING)
