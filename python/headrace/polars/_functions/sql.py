"""The arithmetic that only SQL makes: decimals with a scale of their own, and division that rounds towards zero."""

import polars as pl

from headrace.polars._functions import Call, Context, Value, decline, function
from headrace.polars._functions._operands import alike, failing_unless

_INTEGER_DIGITS = 20


def _as_decimal(context: Context, value: Value) -> Value:
    if not (value.dtype.is_decimal() or value.dtype.is_integer() or value.is_untyped_null):
        decline(f"decimal arithmetic with {value.dtype}")
    is_wide = value.dtype in (pl.Int128, pl.UInt128)
    return value if value.dtype.is_decimal() else context.cast(value, pl.Decimal(38 if is_wide else _INTEGER_DIGITS, 0))


@function("decimal_mul", "decimal_div")
def _decimal_product(context: Context, call: Call) -> Value:
    operands = (_as_decimal(context, value) for value in call.args)
    name = "multiply" if call.name == "decimal_mul" else "divide"
    return context.call(name, *operands, context.literal(call.options[0], pl.Int32))


def _divide_decimals(context: Context, call: Call) -> Value:
    """On magnitudes, where rounding down is rounding towards zero."""
    left, right = (_as_decimal(context, value) for value in call.args)
    is_negative, divides_by_negative = (
        context.call("lt", side, context.literal(0, side.dtype)) for side in (left, right)
    )
    if call.name == "trunc_int_div":
        is_negative = context.call("xor", is_negative, divides_by_negative)
    name = "modulo" if call.name == "trunc_rem" else "floor_divide"
    size = context.cast(context.call(name, context.call("abs", left), context.call("abs", right)), call.dtype)
    return context.if_else(is_negative, context.call("negate", size), size)


@function("trunc_rem", "trunc_int_div")
def _truncated_division(context: Context, call: Call) -> Value:
    if any(value.dtype.is_decimal() for value in call.args):
        return _divide_decimals(context, call)
    left, right = alike(context, *call.args)
    if call.name == "trunc_rem":
        if left.dtype.is_float():
            return context.call("remainder", left, right)
        return context.call("subtract", left, context.call("multiply", context.call("quotient", left, right), right))
    if left.dtype.is_float():
        return context.cast(context.call("divide", left, right), call.dtype)
    left, right = context.cast(left, call.dtype), context.cast(right, call.dtype)
    whole = context.call("quotient", left, right)
    signs = (context.call("lt", value, context.literal(0, value.dtype)) for value in (left, right, whole))
    wrapped = context.call("and", next(signs), context.call("and", *signs))
    return failing_unless(context, whole, context.call("not", wrapped), "overflow in integer division")
