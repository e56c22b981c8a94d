"""Dates and times to and from text."""

import polars as pl

from headrace.polars._functions import Call, Context, Value, decline, function
from headrace.polars._functions.text import as_string
from headrace.polars._types import time_zone

_FRACTION_DIGITS = {"ms": 3, "us": 6, "ns": 9}


def _iso_format(dtype: pl.DataType, separator: str) -> str:
    if isinstance(dtype, pl.Datetime):
        return f"%F{separator}%T%.{_FRACTION_DIGITS[dtype.time_unit]}f"
    return "%F" if dtype == pl.Date else "%T%.f"


@function("TemporalFunction.ToString")
def _to_string(context: Context, call: Call) -> Value:
    (value,), (spelling,) = call.args, call.options
    if not isinstance(value.dtype, pl.Date | pl.Datetime | pl.Time) or spelling == "polars":
        decline(f"dt.to_string({spelling!r}) of {value.dtype}")
    if spelling in ("iso", "iso:strict"):
        spelling = _iso_format(value.dtype, " " if spelling == "iso" else "T")
    return context.call("strftime", value, context.literal(spelling, pl.String))


@function("StringFunction.Strptime")
def _strptime(context: Context, call: Call) -> Value:
    spelling, strict, exact = call.options[:3]
    dtype = call.dtype
    if spelling is None or not exact or time_zone(dtype):
        decline("str.strptime with no format, a time zone or exact=False")
    if not all(arg.is_literal for arg in call.args[1:]):
        decline("str.strptime with a column as `ambiguous`")
    return context.call(
        "strptime" if strict else "strptime_or_null",
        as_string(context, call, call.args[0]),
        context.literal(spelling, pl.String),
        context.literal(None, dtype),
    )
