"""The bin namespace, and the functions between bytes and text."""

import polars as pl

from headrace.polars import _logic
from headrace.polars._functions import Call, CastMode, Context, Value, decline, function
from headrace.polars._functions._operands import failing_unless
from headrace.polars._functions.lists import NO_LIMIT
from headrace.polars._functions.text import as_count

_SAME = {
    "BinaryExpr.Size": "len_bytes",
    "BinaryExpr.Contains": "contains",
    "BinaryExpr.StartsWith": "starts_with",
    "BinaryExpr.EndsWith": "ends_with",
    "BinaryExpr.Find": "find_bytes",
}


@function(*_SAME)
def _same(context: Context, call: Call) -> Value:
    value, *others = call.args
    if value.dtype != pl.Binary or any(other.dtype not in (pl.Binary, pl.String, pl.Null) for other in others):
        decline(f"{call.name} of {' and '.join(str(each.dtype) for each in call.args)}")
    return context.call(_SAME[call.name], value, *(context.cast(other, pl.Binary) for other in others))


def _operand(call: Call) -> Value:
    value = call.args[0]
    if value.dtype != (pl.Binary if call.name.startswith("Binary") else pl.String):
        decline(f"{call.name} of {value.dtype}")
    return value


@function(
    *(
        f"{of}.{code}{way}code"
        for of in ("BinaryExpr", "StringFunction")
        for code in ("Hex", "Base64")
        for way in ("En", "De")
    )
)
def _convert(context: Context, call: Call) -> Value:
    code = "hex" if "Hex" in call.name else "base64"
    way = "encode" if call.name.endswith("Encode") else "decode" if call.options[0] else "decode_or_null"
    return context.call(f"{code}_{way}", _operand(call))


@function("StringFunction.FromCodePoint")
def _from_code_point(context: Context, call: Call) -> Value:
    if not call.args[0].dtype.is_integer():
        decline(f"{call.name} of {call.args[0].dtype}")
    return context.call("from_code_point", *call.args)


@function("BinaryExpr.Slice")
def _slice(context: Context, call: Call) -> Value:
    offset, length = as_count(context, call, call.args[1], pl.Int64), as_count(context, call, call.args[2], pl.UInt64)
    length = _logic.coalesce(context, length, context.literal(NO_LIMIT, pl.UInt64))
    return context.call("slice_bytes", _operand(call), offset, length)


@function("BinaryExpr.Head", "BinaryExpr.Tail")
def _head_or_tail(context: Context, call: Call) -> Value:
    """A negative count says how many to leave out."""
    value, count, zero = _operand(call), as_count(context, call, call.args[1], pl.Int64), context.literal(0, pl.Int64)
    size = context.cast(context.call("len_bytes", value), pl.Int64)
    kept = context.if_else(context.call("lt", count, zero), context.call("add", size, count), count)
    kept = context.call("clip", kept, zero, size)
    offset = zero if call.name.endswith("Head") else context.call("subtract", size, kept)
    return context.call("slice_bytes", value, offset, context.cast(kept, pl.UInt64, CastMode.OR_NULL))


def _number(context: Context, value: Value, dtype: pl.DataType, is_little_endian: bool) -> Value:
    if not (dtype.is_integer() or dtype.is_float()) or dtype in (pl.Int128, pl.UInt128, pl.Float16):
        decline(f"bin.reinterpret as {dtype}")
    order = context.literal(is_little_endian, pl.Boolean)
    return context.call("reinterpret_bytes", value, order, context.literal(None, dtype))


@function("BinaryExpr.Reinterpret")
def _reinterpret(context: Context, call: Call) -> Value:
    return _number(context, _operand(call), call.dtype, call.options[0][1])


@function("BinaryExpr.Get")
def _get(context: Context, call: Call) -> Value:
    index, one = as_count(context, call, call.args[1], pl.Int64), context.literal(1, pl.UInt64)
    part = context.call("slice_bytes", _operand(call), index, one)
    byte = _number(context, part, pl.UInt8(), True)
    if call.options[0]:
        return byte
    is_found = context.call("eq", context.call("is_null", byte), context.call("is_null", part))
    return failing_unless(context, byte, is_found, "get index is out of bounds")
