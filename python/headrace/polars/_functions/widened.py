"""Numbers that the core holds as another type: Float16 as Float32, and 128-bit integers as Decimal(38, 0).

A query that meets an integer of more than 38 digits, or one that would wrap around, is left to Polars.
"""

import math

import polars as pl

from headrace.polars import _logic
from headrace.polars._functions import Call, CastMode, Context, Value, decline, encoded_function, registry
from headrace.polars._functions._operands import alike, convert, with_integer
from headrace.polars._types import is_widened, widened_dtype

_WHOLE = pl.Decimal(38, 0)
_SAFE = 9.9e37
# Not floor and ceil, which leave a Float16 as it is in Polars.
_OF_REALS = ("abs", "negate", "sign", "round", "truncate", "sqrt", "cbrt", "exp", "log", "log1p")
_OPERATIONS = {"Operator.Plus": "add", "Operator.Minus": "subtract", "Operator.Multiply": "multiply"}


def as_held(value: Value) -> Value:
    return Value(value.expr, widened_dtype(value.dtype)) if is_widened(value.dtype) else value


def _with_real(context: Context, name: str, value: Value, number: float) -> Value:
    return context.call(name, value, context.literal(number, value.dtype))


def _to_half(context: Context, real: Value) -> Value:
    """Multiplying by 2^42 + 1 and subtracting twice leaves a Float64's first 11 bits, rounded half to even."""
    size, spread = context.call("abs", real), _with_real(context, "multiply", real, 2.0**42 + 1)
    normal = context.call("subtract", spread, context.call("subtract", spread, real))
    units = context.call("round", _with_real(context, "multiply", real, 2.0**24))
    finite = context.if_else(
        _with_real(context, "lt", size, 2.0**-14), _with_real(context, "multiply", units, 2.0**-24), normal
    )
    rounded = context.if_else(
        _with_real(context, "lt", size, 65520), finite, _with_real(context, "multiply", real, math.inf)
    )
    return Value(context.cast(rounded, pl.Float32).expr, pl.Float16())


def _fits(context: Context, value: Value, estimate: Value) -> Value:
    is_small = _with_real(context, "lt", context.call("abs", estimate), _SAFE)
    return _logic.require(
        context, _logic.only_if(context, is_small, value), is_small, "a 128-bit integer of 38 digits or more"
    )


def _only_where(context: Context, holds: Value, value: Value, mode: CastMode, what: str) -> Value:
    """What a cast in that mode does with a value that does not convert."""
    if mode == CastMode.OR_NULL:
        return _logic.only_if(context, holds, value)
    if mode == CastMode.WRAPPING:
        return _logic.require(context, value, holds, f"a wrapping {what}")
    return context.call("require_convertible", value, holds, context.literal(f"{what} failed", pl.String), value)


def _to_whole(context: Context, value: Value, dtype: pl.DataType, mode: CastMode, what: str) -> Value:
    if value.dtype.is_float():
        value = context.cast(value, pl.Float64)
        value = _only_where(context, context.call("is_finite", value), value, mode, what)
        value = context.call("truncate", _fits(context, value, value))
    elif value.dtype.is_temporal() or value.dtype == pl.Boolean:
        value = context.cast(value, pl.Int64)
    elif not (value.dtype.is_integer() or value.dtype == _WHOLE):
        decline(f"a {what}")
    whole = context.cast(value, _WHOLE)
    if dtype == pl.UInt128:
        whole = _only_where(context, with_integer(context, "ge", whole, 0), whole, mode, what)
    return Value(whole.expr, dtype)


def cast(context: Context, value: Value, dtype: pl.DataType, mode: CastMode) -> Value:
    source, held, what = value.dtype, as_held(value), f"conversion from {value.dtype} to {dtype}"
    if dtype == pl.Float16:
        if not (source.is_integer() or source.is_float() or source == pl.Boolean):
            decline(f"a {what}")
        return _to_half(context, context.cast(held, pl.Float64))
    if is_widened(dtype):
        return _to_whole(context, held, dtype, mode, what)
    if dtype == pl.Boolean:
        return with_integer(context, "ne", held, 0)
    if source == pl.Float16 and dtype.is_numeric():
        return context.translate_cast(held, dtype, mode)
    if source != pl.Float16 and dtype.is_temporal():
        return context.translate_cast(cast(context, value, pl.Int64(), mode), dtype, mode)
    if source != pl.Float16 and dtype.is_integer():
        result = context.cast(held, dtype, CastMode.OR_NULL)
        fits = context.call("eq", _logic.is_null(context, result), _logic.is_null(context, held))
        return _only_where(context, fits, result, mode, what)
    if source == pl.Float16 or not (dtype.is_numeric() or dtype == pl.String):
        decline(f"a {what}")
    return context.cast(held, dtype, mode)


def _on_halves(context: Context, name: str, left: Value, right: Value, divisor_is_constant: bool) -> Value:
    """Float64 has so many more bits that rounding twice is rounding once."""
    left, right = context.cast(left, pl.Float64), context.cast(right, pl.Float64)
    if name == "Operator.TrueDivide" and divisor_is_constant:
        reciprocal = _to_half(context, context.call("divide", context.literal(1.0, pl.Float64), right))
        return _to_half(context, context.call("multiply", left, context.cast(reciprocal, pl.Float64)))
    return _to_half(context, context.call(_OPERATIONS.get(name, "divide"), left, right))


def arithmetic(context: Context, name: str, operands: list[Value], dtype: pl.DataType) -> Value:
    if not all(value.dtype.is_integer() or value.dtype.is_float() or value.is_untyped_null for value in operands):
        decline(f"{name} of {operands[0].dtype} and {operands[1].dtype}")
    left, right = (convert(context, value, dtype) for value in operands)
    if not is_widened(dtype):
        return context.apply(name, left, right, dtype=dtype)
    if dtype == pl.Float16 and (name in _OPERATIONS or name == "Operator.TrueDivide"):
        return _on_halves(context, name, left, right, operands[1].is_literal)
    if name not in _OPERATIONS:
        decline(f"{name} of {dtype}")
    left, right, operation = as_held(left), as_held(right), _OPERATIONS[name]
    estimate = context.call(operation, context.cast(left, pl.Float64), context.cast(right, pl.Float64))
    result = context.call(operation, _fits(context, left, estimate), right)
    return _to_whole(context, result, dtype, CastMode.WRAPPING, f"{name} of {dtype}")


@encoded_function("fused")
def _fused(context: Context, call: Call) -> Value:
    (kind,), (x, y, z), dtype = call.options, call.args, call.dtype
    if kind == "fsm":
        return context.apply("Operator.Minus", x, context.apply("Operator.Multiply", y, z, dtype=dtype), dtype=dtype)
    product = context.apply("Operator.Multiply", x, y, dtype=dtype)
    return context.apply("Operator.Plus" if kind == "fma" else "Operator.Minus", product, z, dtype=dtype)


@encoded_function(*_OF_REALS, *(f"{arc}{name}" for arc in ("", "arc") for name in ("sin", "cos", "tan")))
def _of_real(context: Context, call: Call) -> Value:
    if call.name == "abs" and call.dtype.is_integer():
        return Value(context.call("abs", as_held(call.args[0])).expr, call.dtype)
    if call.name == "log" and not is_widened(call.dtype):
        return context.apply("log", *(context.cast(arg, call.dtype) for arg in call.args), dtype=call.dtype)
    if call.args[0].dtype != pl.Float16 or call.dtype != pl.Float16:
        decline(f"{call.name} of {call.args[0].dtype}")
    reals = [as_held(context.cast(arg, pl.Float16)) for arg in call.args]
    return context.cast(context.apply(call.name, *reals, dtype=pl.Float32, options=call.options), pl.Float16)


def summand(context: Context, value: Value) -> Value:
    """Small enough for any number of rows to add up within 38 digits."""
    return _fits(context, as_held(value), _with_real(context, "multiply", context.cast(value, pl.Float64), 1e13))


def compare(context: Context, call: Call) -> Value:
    held = [as_held(arg) for arg in alike(context, *call.args)]
    return registry()[call.name](context, Call(call.name, held, call.options, pl.Boolean))


@encoded_function(*(f"BooleanFunction.{name}" for name in ("IsNan", "IsNotNan", "IsFinite", "IsInfinite")))
def _classify(context: Context, call: Call) -> Value:
    if call.args[0].dtype != pl.Float16:
        decline(f"{call.name} of {call.args[0].dtype}")
    return compare(context, call)
