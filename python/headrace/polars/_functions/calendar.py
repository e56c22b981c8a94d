"""The fields of dates and times, putting them together, and changing their unit or zone."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from headrace.polars import _versions
from headrace.polars._functions import Call, CastMode, Context, Value, decline, function
from headrace.polars._functions._operands import instant_of, require_utc, tick_nanoseconds, ticks, with_integer
from headrace.polars._types import time_zone

_FIELDS = {
    f"TemporalFunction.{name}": re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower()
    for name in (
        *("Millennium", "Century", "Year", "IsoYear", "IsLeapYear", "Quarter", "Month", "DaysInMonth", "Week", "Day"),
        *("OrdinalDay", "Hour", "Minute", "Second", "Millisecond", "Microsecond", "Nanosecond"),
    )
} | {"TemporalFunction.WeekDay": "weekday"}
_PARTS = ("year", "month", "day", "hour", "minute", "second", "nanosecond")


@function(*_FIELDS, time_zones=True)
def _field(context: Context, call: Call) -> Value:
    return context.call(_FIELDS[call.name], require_utc(call.args[0], call.name))


@function("TemporalFunction.Date", time_zones=True)
def _date(context: Context, call: Call) -> Value:
    return context.cast(require_utc(instant_of(call), call.name), pl.Date, CastMode.OR_NULL)


@function("TemporalFunction.Time", time_zones=True)
def _time(context: Context, call: Call) -> Value:
    (value,) = call.args
    return value if value.dtype == pl.Time else context.cast(require_utc(instant_of(call), call.name), pl.Time)


@function("TemporalFunction.TimeStamp", time_zones=True)
def _timestamp(context: Context, call: Call) -> Value:
    return ticks(context, context.cast(instant_of(call), pl.Datetime(call.options[0]), CastMode.OR_NULL))


@function("TemporalFunction.CastTimeUnit", "TemporalFunction.WithTimeUnit", time_zones=True)
def _change_unit(context: Context, call: Call) -> Value:
    (value,), (unit,) = call.args, call.options
    if not isinstance(value.dtype, pl.Datetime | pl.Duration):
        decline(f"{call.name} of {value.dtype}")
    dtype = pl.Duration(unit) if value.dtype == pl.Duration else pl.Datetime(unit, time_zone(value.dtype))
    factor = tick_nanoseconds(value.dtype) // tick_nanoseconds(dtype)
    if call.name.endswith("WithTimeUnit"):
        value = ticks(context, value)
    elif factor > 1 and not _versions.CHECKS_UNIT_CHANGES:
        value = with_integer(context, "multiply", ticks(context, value), factor)
    return context.cast(value, dtype)


@function("TemporalFunction.ConvertTimeZone", time_zones=True)
def _convert_zone(context: Context, call: Call) -> Value:
    (value,) = call.args
    if value.dtype != pl.Datetime:
        decline(f"{call.name} of {value.dtype}")
    return context.cast(value, call.dtype)


def _require_plain_zone(zone: Any, ambiguous: Value) -> None:
    if zone not in (None, "UTC"):
        decline(f"placing a Datetime in the time zone {zone}")
    if ambiguous.literal("`ambiguous`") not in ("raise", "earliest", "latest", "null"):
        decline("this value of `ambiguous`")


@function("TemporalFunction.ReplaceTimeZone", time_zones=True)
def _replace_zone(context: Context, call: Call) -> Value:
    value, ambiguous = call.args
    if not isinstance(value.dtype, pl.Datetime):
        decline(f"{call.name} of {value.dtype}")
    _require_plain_zone(call.options[0], ambiguous)
    return context.cast(require_utc(value, call.name), pl.Datetime(value.dtype.time_unit, call.options[0]))


@function("TemporalFunction.Combine", time_zones=True)
def _combine(context: Context, call: Call) -> Value:
    time, (unit,) = call.args[1], call.options
    if time.dtype != pl.Time:
        decline(f"combining a date with {time.dtype}")
    midnight = context.cast(_date(context, call), pl.Datetime(unit), CastMode.OR_NULL)
    dtype = pl.Datetime(unit, time_zone(call.args[0].dtype))
    return context.call("add", midnight, context.cast(time, pl.Duration(unit)), dtype=dtype)


def _parts(context: Context, given: Sequence[Value], mode: CastMode) -> list[Value]:
    """Year to microsecond, narrowed as Polars does and then as the core takes them: Int32, ending in nanoseconds."""
    if not all(part.dtype.is_numeric() or part.is_untyped_null for part in given):
        decline("a part of a date that is not a number")
    narrowed = [context.cast(part, pl.Int8 if 1 <= at <= 5 else pl.Int32, mode) for at, part in enumerate(given)]
    parts = [context.cast(part, pl.Int32) for part in narrowed]
    return parts[:6] + [with_integer(context, "multiply", microseconds, 1000) for microseconds in parts[6:]]


@function("TemporalFunction.DatetimeFunction")
def _datetime(context: Context, call: Call) -> Value:
    unit, zone = call.options
    _require_plain_zone(zone, call.args[7])
    parts = _parts(context, call.args[:7], CastMode.OR_NULL)
    return context.call(f"make_datetime_{unit}", *parts, dtype=pl.Datetime(unit, zone))


@function("TemporalFunction.Replace", time_zones=True)
def _replace(context: Context, call: Call) -> Value:
    value = instant_of(call)
    _require_plain_zone(time_zone(value.dtype), call.args[8])
    unit = getattr(value.dtype, "time_unit", None)
    given = _parts(context, call.args[1 : 8 if unit else 4], CastMode.STRICT)
    parts = [
        context.call("coalesce", part, context.cast(context.call(name, value), pl.Int32))
        for name, part in zip(_PARTS, given, strict=False)
    ]
    made = context.call(f"make_datetime_{unit}" if unit else "make_date", *parts, dtype=value.dtype)
    return context.if_else(context.call("is_not_null", value), made, context.literal(None, value.dtype))
