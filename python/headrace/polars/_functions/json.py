"""JSON text to and from columns."""

import json
from collections.abc import Callable

import polars as pl

from headrace.polars import _logic, _nested, _versions
from headrace.polars._functions import Call, CastMode, Context, Value, decline, encoded_function, function
from headrace.polars._functions.list_statistics import join_texts
from headrace.polars._functions.text import as_string
from headrace.polars._functions.text_calendar import format_time, parse_iso, parse_timestamp
from headrace.polars._types import fields_of, item_dtype, leaves, time_zone

NUMBERS = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64, pl.Float32, pl.Float64)


def _text(context: Context, text: str) -> Value:
    return context.literal(text, pl.String)


@function("StringFunction.JsonPathMatch")
def _path_match(context: Context, call: Call) -> Value:
    name = "json_path_match" if _versions.MATCHES_JSON_FLOATS_EXACTLY else "json_path_match_short_floats"
    return context.call(name, *(as_string(context, call, arg) for arg in call.args))


def _scalar(context: Context, value: Value, dtype: pl.DataType | type[pl.DataType]) -> Value:
    return context.call("json_scalar", value, context.literal(None, dtype))


def _matches(context: Context, value: Value, pattern: str) -> Value:
    return context.call("regex_contains", value, _text(context, pattern))


def _decimal(context: Context, value: Value, dtype: pl.Decimal) -> Value:
    text = _scalar(context, value, pl.String)
    as_float = context.translate_cast(_scalar(context, value, pl.Float64), dtype, CastMode.OR_NULL)
    number = context.if_else(
        _matches(context, value, "^[-0-9]+[.eE]"), as_float, context.cast(text, dtype, CastMode.OR_NULL)
    )
    is_kept = context.call("eq", context.call("is_null", number), context.call("is_null", text))
    return _logic.require(context, number, is_kept, f"JSON that does not fit {dtype}")


def _temporal(context: Context, value: Value, dtype: pl.DataType) -> Value:
    if isinstance(dtype, pl.Duration):
        return context.cast(_scalar(context, value, pl.Int64), dtype)
    text = _scalar(context, value, pl.String)
    if not isinstance(dtype, pl.Datetime):
        return parse_iso(context, text, dtype)
    if not _versions.DECODES_JSON_OFFSETS:
        decline(f"str.json_decode to {dtype}")
    return parse_timestamp(context, text, dtype)


Decoder = Callable[[Context, Value, pl.DataType], Value]


def decoded_fields(context: Context, value: Value, dtype: pl.Struct, decode: Decoder) -> tuple[Value, list[Value]]:
    """Something that is null where the object is, and its fields."""
    fields = fields_of(dtype)
    members = context.call("json_members", value, *(_text(context, name) for name in fields))
    values = (context.call("text_of_span", value, members, context.literal(at, pl.Int64)) for at in range(len(fields)))
    return members, [decode(context, *pair) for pair in zip(values, fields.values(), strict=True)]


def decoded_nested(context: Context, value: Value, dtype: pl.DataType, decode: Decoder) -> Value:
    if isinstance(dtype, pl.Struct) and dtype.fields:
        members, fields = decoded_fields(context, value, dtype, decode)
        return _logic.null_where(context, members, _nested.struct_of(context, fields, dtype))
    if not isinstance(dtype, pl.List):
        decline(f"decoding JSON to {dtype}")
    items = context.call("json_items", value, dtype=pl.List(pl.String))
    return _nested.map_items(context, [items], lambda item: decode(context, item, item_dtype(dtype)))


def _decoded(context: Context, value: Value, dtype: pl.DataType) -> Value:
    if dtype.is_nested():
        return decoded_nested(context, value, dtype, _decoded)
    if isinstance(dtype, pl.Enum | pl.Categorical):
        return context.cast(_scalar(context, value, pl.String), dtype)
    if isinstance(dtype, pl.Decimal):
        return _decimal(context, value, dtype)
    if dtype.is_temporal():
        return _temporal(context, value, dtype)
    if dtype not in (*NUMBERS, pl.Boolean, pl.String):
        decline(f"str.json_decode to {dtype}")
    return _scalar(context, value, dtype)


@function("StringFunction.JsonDecode")
def _decode(context: Context, call: Call) -> Value:
    return _decoded(context, context.call("json_document", as_string(context, call, call.args[0])), call.dtype)


def _quotable(context: Context, value: Value) -> Value:
    dtype = value.dtype
    if isinstance(dtype, pl.Datetime):
        return format_time(context, value, "%FT%T%.f%:z" if time_zone(dtype) else "%F %T%.f")
    if isinstance(dtype, pl.Date | pl.Time):
        return format_time(context, value, "%F" if dtype == pl.Date else "%T%.f")
    if not isinstance(dtype, pl.String | pl.Decimal | pl.Enum | pl.Categorical):
        decline(f"struct.json_encode of {dtype}")
    return context.cast(value, pl.String)


def encoded_object(context: Context, fields: dict[str, Value], ending: str = "") -> Value:
    parts: list[Value] = []
    for name, field in fields.items():
        key = f"{',' if parts else '{'}{json.dumps(name, ensure_ascii=False)}:"
        parts += [_text(context, key), _encoded(context, field)]
    return context.call("concat", *parts, _text(context, "}" + ending))


def _encoded_unless_null(context: Context, value: Value) -> Value:
    dtype = value.dtype
    if isinstance(dtype, pl.Struct):
        return _logic.null_where(context, value, encoded_object(context, _nested.fields(context, value)))
    if isinstance(dtype, pl.List | pl.Array):
        each = _nested.along(context, value)
        items = join_texts(each, _encoded(context, each.item(value)), _text(context, ","))
        return context.call("concat", _text(context, "["), items, _text(context, "]"))
    if dtype not in (*NUMBERS, pl.Boolean, pl.Null):
        return context.call("json_quote", _quotable(context, value))
    text = context.cast(value, pl.String)
    return _logic.only_if(context, context.call("is_finite", value), text) if dtype.is_float() else text


def _encoded(context: Context, value: Value) -> Value:
    return context.call("coalesce", _encoded_unless_null(context, value), _text(context, "null"))


@encoded_function("StructFunction.JsonEncode")
def _encode(context: Context, call: Call) -> Value:
    if any(leaf.is_decimal() for leaf in leaves(call.args[0].dtype)):  # a setting may change while its plan is kept
        decline("struct.json_encode of a Decimal")
    return _encoded(context, call.args[0])
