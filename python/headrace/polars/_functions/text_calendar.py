"""Dates and times to and from text."""

import re

import polars as pl

from headrace.polars import _versions
from headrace.polars._functions import Call, CastMode, Context, Value, caster, decline, function
from headrace.polars._functions._operands import NANOSECONDS, tick_nanoseconds, ticks, with_integer
from headrace.polars._functions.text import as_string
from headrace.polars._functions.time_zones import is_zoned, offset_text, place_by, wall_clock
from headrace.polars._types import time_zone

FRACTION_DIGITS = {"ms": 3, "us": 6, "ns": 9}
_DIRECTIVE = re.compile("(%:*.)", re.DOTALL)
_SHORTHANDS = {"%+": "%FT%T%.f%:z", "%v": "%e-%b-%Y"}
_ISO_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_ISO_OFFSET = "(?:Z|[+-][0-9]{2}:[0-9]{2})"
_ISO_TIME = r"[0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,9})?"


def _iso_format(dtype: pl.DataType, separator: str) -> str:
    if isinstance(dtype, pl.Datetime):
        return f"%F{separator}%T%.{FRACTION_DIGITS[dtype.time_unit]}f{'%:z' if dtype.time_zone else ''}"
    return "%F" if dtype == pl.Date else "%T%.f"


def _epoch_text(context: Context, value: Value) -> Value:
    per_second = NANOSECONDS["s"] // tick_nanoseconds(value.dtype)
    return context.cast(with_integer(context, "floor_divide", ticks(context, value), per_second), pl.String)


def format_time(context: Context, value: Value, spelling: str) -> Value:
    clock = wall_clock(context, value)
    parts, pending = [], ""
    spelling = _DIRECTIVE.sub(lambda found: _SHORTHANDS.get(found[0], found[0]), spelling)
    for piece in _DIRECTIVE.split(spelling):
        is_epoch = piece == "%s" and isinstance(value.dtype, pl.Datetime)
        if is_epoch or (time_zone(value.dtype) and re.fullmatch("%:{0,3}z|%Z", piece)):
            parts.append(context.call("strftime", clock, context.literal(pending, pl.String)))
            parts.append(_epoch_text(context, value) if is_epoch else offset_text(context, value, piece))
            pending = ""
        else:
            pending += piece
    if pending or not parts:
        parts.append(context.call("strftime", clock, context.literal(pending, pl.String)))
    return parts[0] if len(parts) == 1 else context.call("concat", *parts)


@function("TemporalFunction.ToString", time_zones=True)
def _to_string(context: Context, call: Call) -> Value:
    (value,), (spelling,) = call.args, call.options
    if not isinstance(value.dtype, pl.Date | pl.Datetime | pl.Time) or spelling == "polars":
        decline(f"dt.to_string({spelling!r}) of {value.dtype}")
    if spelling in ("iso", "iso:strict"):
        spelling = _iso_format(value.dtype, " " if spelling == "iso" else "T")
    return format_time(context, value, spelling)


@caster
def _cast_text(context: Context, value: Value, dtype: pl.DataType, mode: CastMode) -> Value | None:
    if time_zone(value.dtype) and dtype == pl.String:
        return format_time(context, value, _iso_format(value.dtype, " "))
    if value.dtype == pl.String and _versions.CASTS_TEXT_TO_DATES and not time_zone(dtype):
        if dtype == pl.Date:
            return parse_iso(context, value, dtype)
        if dtype == pl.Datetime:
            return _parse_shaped(context, value, dtype, f"{_ISO_DATE}T{_ISO_TIME}", "%FT%T%.f")
    return None


def _parse(context: Context, text: Value, spelling: str, dtype: pl.DataType, strict: bool) -> Value:
    name = "strptime" if strict else "strptime_or_null"
    return context.call(name, text, context.literal(spelling, pl.String), context.literal(None, dtype))


def _parse_shaped(context: Context, text: Value, dtype: pl.DataType, pattern: str, *spellings: str) -> Value:
    """For where Polars takes more forms of text than these. If any other turns up, the query is left to it."""
    parsed = context.call("coalesce", *(_parse(context, text, spelling, dtype, False) for spelling in spellings))
    has_shape = context.call("regex_contains", text, context.literal(f"^{pattern}$", pl.String))
    is_iso = context.call("and", has_shape, context.call("is_not_null", parsed))
    message = context.literal("inferring a format for text that is not an ISO 8601 date or datetime", pl.String)
    return context.call("require_supported", parsed, context.call("or", is_iso, context.call("is_null", text)), message)


def parse_iso(context: Context, text: Value, dtype: pl.DataType) -> Value:
    """Polars infers a format from the first value."""
    if dtype == pl.Time:
        return _parse_shaped(context, text, dtype, _ISO_TIME, "%T%.f")
    if dtype == pl.Date:
        return _parse_shaped(context, text, dtype, _ISO_DATE, "%F")
    return _parse_shaped(context, text, dtype, f"{_ISO_DATE}(?:[T ]{_ISO_TIME})?", "%F", "%FT%T%.f", "%F %T%.f")


def parse_timestamp(context: Context, text: Value, dtype: pl.Datetime) -> Value:
    """With no offset it is in UTC."""
    spellings = [f"%F{separator}%T%.f{offset}" for separator in "T " for offset in ("%#z", "")]
    pattern = f"{_ISO_DATE}[T ]{_ISO_TIME}{_ISO_OFFSET}?"
    return context.cast(_parse_shaped(context, text, pl.Datetime(dtype.time_unit), pattern, *spellings), dtype)


@function("StringFunction.Strptime")
def _strptime(context: Context, call: Call) -> Value:
    spelling, strict, exact = call.options[:3]
    if not exact:
        decline("str.strptime with exact=False")
    text, dtype = as_string(context, call, call.args[0]), call.dtype
    ambiguous = call.args[1] if len(call.args) > 1 else context.literal("raise", pl.String)
    plain = pl.Datetime(dtype.time_unit) if isinstance(dtype, pl.Datetime) else dtype
    if spelling is None:
        return place_by(context, parse_iso(context, text, plain), time_zone(dtype), ambiguous)
    if spelling == "%+" and time_zone(dtype):
        pattern = f"{_ISO_DATE}T{_ISO_TIME}{_ISO_OFFSET}"
        return context.cast(_parse_shaped(context, text, plain, pattern, "%FT%T%.f%#z"), dtype)
    parsed = _parse(context, text, spelling, plain, strict)
    if re.search("%[:#]?z", spelling):
        return context.cast(parsed, dtype)
    placed = place_by(context, parsed, time_zone(dtype), ambiguous)
    if not (strict and is_zoned(placed)):
        return placed
    kept = context.call("eq", context.call("is_null", placed), context.call("is_null", parsed))
    message = context.literal(f"conversion from String to {dtype} failed at an ambiguous time", pl.String)
    return context.call("require_convertible", placed, kept, message, text, dtype=dtype)
