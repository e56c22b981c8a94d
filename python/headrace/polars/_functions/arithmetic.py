"""Arithmetic operators on numbers. Those with a temporal operand go on to durations.py."""

import polars as pl

from headrace.polars import _versions
from headrace.polars._functions import Call, Context, Value, decline, function
from headrace.polars._functions._operands import alike, as_float, convert, refuse_null_columns
from headrace.polars._functions.durations import temporal_arithmetic
from headrace.polars._functions.maths import divide_floats, reciprocal
from headrace.polars._types import INDEX

_NAMES = {
    "Operator.Plus": "add",
    "Operator.Minus": "subtract",
    "Operator.Multiply": "multiply",
    "Operator.TrueDivide": "divide",
    "Operator.Divide": "legacy_divide",
    "Operator.RustDivide": "legacy_divide",
    "Operator.FloorDivide": "floor_divide",
    "Operator.Modulus": "modulo",
}


def _is_zero(value: Value) -> bool:
    return value.is_literal and value.literal("an operand") == 0


def _float_arithmetic(context: Context, name: str, left: Value, right: Value) -> Value:
    if name in ("divide", "legacy_divide"):
        return divide_floats(context, left, right)
    if name in ("floor_divide", "modulo") and (inverse := reciprocal(context, left, right)):
        whole = context.call("floor", context.call("multiply", left, inverse))
        return (
            whole if name == "floor_divide" else context.call("subtract", left, context.call("multiply", right, whole))
        )
    if name in ("add", "subtract") and left.is_literal != right.is_literal:
        # Polars skips a constant zero, which keeps the sign of a zero on the other side.
        if _is_zero(left):
            left = context.literal(-0.0, left.dtype)
        elif _is_zero(right):
            right = context.literal(-0.0 if name == "add" else 0.0, right.dtype)
    return context.call(name, left, right)


def arithmetic(context: Context, name: str, left: Value, right: Value) -> Value:
    """`name` is the core's, or "legacy_divide" for the division that keeps integers whole."""
    if left.dtype.is_temporal() or right.dtype.is_temporal():
        return temporal_arithmetic(context, name.removeprefix("legacy_"), left, right)
    if not (left.dtype.is_decimal() and right.dtype.is_decimal()):
        left, right = alike(context, left, right)
    dtype = left.dtype
    if dtype.is_decimal():
        if name in ("floor_divide", "modulo") and not _versions.FLOORS_DECIMALS:
            decline(f"{name} of decimals")
        return context.call(name.removeprefix("legacy_"), left, right)
    if dtype.is_float() or name == "divide":
        return _float_arithmetic(context, name, as_float(context, left), as_float(context, right))
    if name == "add" and dtype == pl.Boolean:
        return context.call(name, context.cast(left, INDEX), context.cast(right, INDEX))
    if name == "add" and dtype == pl.String:
        return context.apply("StringFunction.ConcatHorizontal", left, right, dtype=dtype, options=("", False))
    return context.call("floor_divide" if name == "legacy_divide" else name, left, right)


@function(*_NAMES, time_zones=True)
def _operator(context: Context, call: Call) -> Value:
    refuse_null_columns(call)
    return arithmetic(context, _NAMES[call.name], *call.args)


@function("Operator.TruncDivide")
def _truncated_quotient(context: Context, call: Call) -> Value:
    refuse_null_columns(call)
    left, right = alike(context, *call.args)
    if left.dtype.is_float():
        return context.call("truncate", divide_floats(context, left, right))
    if not left.dtype.is_integer():
        decline(f"truncdiv of {left.dtype}")
    return context.call("quotient", left, right)


@function("fused")
def _fused(context: Context, call: Call) -> Value:
    x, y, z = call.args
    if call.options[0] == "fsm":
        return context.call("subtract", x, context.call("multiply", y, z))
    return context.call({"fma": "add", "fms": "subtract"}[call.options[0]], context.call("multiply", x, y), z)


@function("negate", "abs")
def _unary(context: Context, call: Call) -> Value:
    return context.call(call.name, *call.args)


@function("sign")
def _sign(context: Context, call: Call) -> Value:
    (value,) = call.args
    sign = context.call("sign", value)
    return sign if _versions.WIDENS_ROUNDED_DECIMALS else context.cast(sign, value.dtype)


@function("pow")
def _power(context: Context, call: Call) -> Value:
    base, exponent = call.args
    if not all(value.dtype.is_integer() or value.dtype.is_float() for value in call.args):
        decline(f"{base.dtype} to the power of {exponent.dtype}")
    if base.dtype.is_integer() and exponent.dtype.is_integer():
        return context.call("power", base, context.cast(exponent, pl.UInt32))
    dtype = base.dtype if base.dtype.is_float() else exponent.dtype
    constant = exponent.literal("an exponent") if exponent.is_literal else None
    base = power = convert(context, base, dtype)
    if constant == 0.5:
        return context.call("sqrt", base)
    if constant not in range(1, 10):
        return context.call("power", base, convert(context, exponent, dtype))
    for _ in range(1, int(constant or 0)):  # as Polars rounds small powers
        power = context.call("multiply", power, base)
    return power


_BIT_COUNTS = {
    f"BitwiseFunction.{where.title()}{bit.title()}": f"{where}_{bit}"
    for where in ("count", "leading", "trailing")
    for bit in ("ones", "zeros")
}


@function(*_BIT_COUNTS)
def _count_bits(context: Context, call: Call) -> Value:
    if call.args[0].is_untyped_null:
        decline("counting the bits of Null")
    return context.call(_BIT_COUNTS[call.name], *call.args)
