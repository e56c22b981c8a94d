"""The few scalar operations that plan translation itself needs."""

import polars as pl

from headrace.polars._functions import Context, Value


def is_null(context: Context, value: Value) -> Value:
    return context.apply("BooleanFunction.IsNull", value, dtype=pl.Boolean)


def is_not_null(context: Context, value: Value) -> Value:
    return context.apply("BooleanFunction.IsNotNull", value, dtype=pl.Boolean)


def coalesce(context: Context, value: Value, otherwise: Value) -> Value:
    return context.if_else(is_not_null(context, value), value, otherwise)


def only_if(context: Context, condition: Value, value: Value) -> Value:
    """Null on the other rows, where `value` is not computed and so cannot fail."""
    return context.if_else(condition, value, context.literal(None, value.dtype))


def both(context: Context, first: Value | None, second: Value) -> Value:
    """For filters, which drop null like false. `second` is computed only where `first` holds."""
    return second if first is None else context.if_else(first, second, context.literal(False, pl.Boolean))


def compare(context: Context, operator: str, left: Value, right: Value) -> Value:
    return context.apply(f"Operator.{operator}", left, right, dtype=pl.Boolean)
