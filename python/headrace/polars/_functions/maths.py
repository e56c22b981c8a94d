"""Roots, logarithms, trigonometry and rounding."""

import math

import polars as pl

from headrace.polars import _versions
from headrace.polars._functions import Call, CastMode, Context, Value, decline, function
from headrace.polars._functions._operands import as_float, convert

_TRIGONOMETRY = [f"{arc}{name}{h}" for arc in ("", "arc") for name in ("sin", "cos", "tan") for h in ("", "h")]
_ROUNDINGS = {"half_to_even": "round", "half_away_from_zero": "round_half_away", "to_zero": "truncate"}


def reciprocal(context: Context, dividend: Value, divisor: Value) -> Value | None:
    """Polars divides a column by a constant through its reciprocal, which can round differently."""
    if dividend.is_literal or not divisor.is_literal or (number := divisor.literal("a divisor")) is None:
        return None
    if abs(number) < 1e-37:  # the reciprocal may not be finite
        return context.call("divide", context.literal(1.0, divisor.dtype), divisor)
    return context.literal(1 / number, divisor.dtype)


def divide_floats(context: Context, dividend: Value, divisor: Value) -> Value:
    inverse = reciprocal(context, dividend, divisor)
    return context.call("multiply", dividend, inverse) if inverse else context.call("divide", dividend, divisor)


def _angle(context: Context, value: Value) -> Value:
    if not (value.dtype.is_float() or value.dtype.is_integer()):
        decline(f"trigonometry of {value.dtype}")
    return as_float(context, value)


@function("sqrt", "cbrt", "exp", "log1p", "erf", "erfc")
def _unary(context: Context, call: Call) -> Value:
    return context.call(call.name, as_float(context, call.args[0]))


@function("log")
def _log(context: Context, call: Call) -> Value:
    dtype = next((arg.dtype for arg in call.args if arg.dtype.is_float()), pl.Float64())
    value, base = (context.call("log", context.cast(as_float(context, arg), dtype)) for arg in call.args)
    return context.call("divide", value, base)


@function("x_log_y")
def _x_log_y(context: Context, call: Call) -> Value:
    """A zero times any logarithm is zero, except that of NaN."""
    if not all(arg.dtype.is_integer() or arg.dtype.is_float() for arg in call.args):
        decline(f"x_log_y of {call.args[0].dtype} and {call.args[1].dtype}")
    x, y = (convert(context, arg, call.dtype) for arg in call.args)
    zero, base = (context.literal(number, call.dtype) for number in (0.0, *call.options))
    product = context.call("multiply", x, context.apply("log", y, base, dtype=call.dtype))
    vanishes = context.call("and", context.call("eq", x, zero), context.call("not", context.call("is_nan", y)))
    return context.if_else(vanishes, zero, product)


@function(*_TRIGONOMETRY)
def _trigonometry(context: Context, call: Call) -> Value:
    return context.call(call.name.replace("arc", "a"), _angle(context, call.args[0]))


@function("cot")
def _cotangent(context: Context, call: Call) -> Value:
    tangent = context.call("tan", _angle(context, call.args[0]))
    return context.call("divide", context.literal(1.0, tangent.dtype), tangent)


@function("degrees", "radians")
def _change_angle_unit(context: Context, call: Call) -> Value:
    angle = _angle(context, call.args[0])
    factor = 180 / math.pi if call.name == "degrees" else math.pi / 180
    return context.call("multiply", angle, context.literal(factor, angle.dtype))


@function("atan2")
def _atan2(context: Context, call: Call) -> Value:
    y, x = (_angle(context, arg) for arg in call.args)
    return context.call("atan2", y, convert(context, x, y.dtype))


@function("round", "truncate", "floor", "ceil")
def _round(context: Context, call: Call) -> Value:
    (value,) = call.args
    name = _ROUNDINGS.get(call.options[1]) if call.name == "round" else call.name
    if name is None:
        decline(f"rounding {call.options[1]}")
    places = [context.literal(count, pl.UInt32) for count in call.options[:1]]
    rounded = context.call(name, value, *places)
    return rounded if _versions.WIDENS_ROUNDED_DECIMALS else context.cast(rounded, value.dtype)


@function("round_sig_figs")
def _round_significant(context: Context, call: Call) -> Value:
    (value,) = call.args
    digits = context.literal(call.options[0], pl.Int32)
    if value.dtype.is_decimal() and not _versions.WIDENS_ROUNDED_DECIMALS:
        decline("round_sig_figs of a Decimal")
    if not value.dtype.is_integer():
        return context.call("round_significant", value, digits)
    exact = _versions.ROUNDS_INTEGERS_EXACTLY
    rounded = context.call("round_significant", context.cast(value, pl.Decimal(20, 0) if exact else pl.Float64), digits)
    return context.cast(rounded, value.dtype, CastMode.OR_NULL if exact else CastMode.WRAPPING)
