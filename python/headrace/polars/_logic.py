"""The few scalar operations that plan translation itself needs."""

import polars as pl

from headrace.polars._functions import Context, Value, decline


def is_null(context: Context, value: Value) -> Value:
    return context.apply("BooleanFunction.IsNull", value, dtype=pl.Boolean)


def is_not_null(context: Context, value: Value) -> Value:
    return context.apply("BooleanFunction.IsNotNull", value, dtype=pl.Boolean)


def coalesce(context: Context, value: Value, otherwise: Value) -> Value:
    return context.if_else(is_not_null(context, value), value, otherwise)


def or_zero(context: Context, value: Value) -> Value:
    return coalesce(context, value, context.literal(0, value.dtype))


def is_not_nan(context: Context, value: Value) -> Value:
    """True for a null, and for whatever is not a float."""
    if not value.dtype.is_float():
        return context.literal(True, pl.Boolean)
    return compare(context, "NotEqValidity", value, context.literal(float("nan"), value.dtype))


def subtract(context: Context, left: Value, right: Value) -> Value:
    return context.apply("Operator.Minus", left, right, dtype=left.dtype)


def only_if(context: Context, condition: Value, value: Value) -> Value:
    """Null on the other rows, where `value` is not computed and so cannot fail."""
    return context.if_else(condition, value, context.literal(None, value.dtype))


def compare(context: Context, operator: str, left: Value, right: Value) -> Value:
    return context.apply(f"Operator.{operator}", left, right, dtype=pl.Boolean)


def same_dtype(context: Context, left: Value, right: Value, what: str) -> tuple[Value, Value]:
    """Polars coerces by declared dtypes, so decimals can still differ in the precision that they really have."""
    if left.dtype == right.dtype:
        return left, right
    first, second = left.dtype, right.dtype
    if not (isinstance(first, pl.Decimal) and isinstance(second, pl.Decimal) and first.scale == second.scale):
        decline(f"{what} between {first} and {second}")
    widest = pl.Decimal(max(first.precision or 38, second.precision or 38), first.scale)
    return context.cast(left, widest), context.cast(right, widest)


def null_where(context: Context, source: Value, value: Value) -> Value:
    """`value`, or null where `source` is."""
    return context.if_else(context.call("is_null", source), context.literal(None, value.dtype), value)


def require(context: Context, value: Value, condition: Value, what: str) -> Value:
    """Leaves the query to Polars if the condition is ever false."""
    message = context.literal(f"{what} is not supported", pl.String)
    return context.call("require_supported", value, condition, message, dtype=value.dtype)
