"""The fields of dates and times, putting them together, and changing their unit or zone."""

import re
from collections.abc import Sequence

import polars as pl

from headrace.polars import _logic, _versions
from headrace.polars._functions import Call, CastMode, Context, Value, decline, function
from headrace.polars._functions._operands import NANOSECONDS, instant_of, tick_nanoseconds, ticks, with_integer
from headrace.polars._functions.time_zones import is_zoned, offset_part, place, place_by, wall_clock
from headrace.polars._types import time_zone

_FIELDS = {
    f"TemporalFunction.{name}": re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower()
    for name in (
        *("Millennium", "Century", "Year", "IsoYear", "IsLeapYear", "Quarter", "Month", "DaysInMonth", "Week", "Day"),
        *("OrdinalDay", "Hour", "Minute", "Second", "Millisecond", "Microsecond", "Nanosecond"),
    )
} | {"TemporalFunction.WeekDay": "weekday"}
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_SHORT_UNITS = {"day": "d", "hour": "h", "minute": "m", "second": "s"}
_SHORT_UNITS |= {"millisecond": "ms", "microsecond": "us", "nanosecond": "ns"}
_PARTS = ("year", "month", "day", "hour", "minute", "second", "nanosecond")


@function(*_FIELDS, time_zones=True)
def _field(context: Context, call: Call) -> Value:
    return context.call(_FIELDS[call.name], wall_clock(context, call.args[0]))


@function("TemporalFunction.Date", time_zones=True)
def _date(context: Context, call: Call) -> Value:
    return context.cast(wall_clock(context, instant_of(call)), pl.Date, CastMode.OR_NULL)


@function("TemporalFunction.Time", time_zones=True)
def _time(context: Context, call: Call) -> Value:
    (value,) = call.args
    return value if value.dtype == pl.Time else context.cast(wall_clock(context, instant_of(call)), pl.Time)


@function("TemporalFunction.TimeStamp", time_zones=True)
def _timestamp(context: Context, call: Call) -> Value:
    return ticks(context, context.cast(instant_of(call), pl.Datetime(call.options[0]), CastMode.OR_NULL))


def _period_number(context: Context, clock: Value, unit: str) -> Value:
    if unit in _MONTHS:
        year, month = (context.cast(context.call(name, clock), pl.Int64) for name in ("year", "month"))
        months = context.call("add", with_integer(context, "multiply", year, 12), month)
        return with_integer(context, "floor_divide", with_integer(context, "subtract", months, 1), _MONTHS[unit])
    if unit == "week":  # 1970 began on a Thursday
        days = with_integer(context, "add", _period_number(context, clock, "day"), 3)
        return with_integer(context, "floor_divide", days, 7)
    length, tick = NANOSECONDS[_SHORT_UNITS[unit]], tick_nanoseconds(clock.dtype)
    return with_integer(context, "floor_divide", ticks(context, clock), max(length // tick, 1))


@function("TemporalFunction.DateDiff", time_zones=True)
def _date_diff(context: Context, call: Call) -> Value:
    (unit,), dtype = call.options, call.args[0].dtype
    is_clock_unit = unit in _SHORT_UNITS and unit != "day"
    if call.args[1].dtype != dtype or not (dtype in (pl.Date, pl.Datetime) or (dtype == pl.Time and is_clock_unit)):
        decline(f"date_diff of {dtype} and {call.args[1].dtype} by the {unit}")
    if is_zoned(call.args[0]) and unit in ("hour", "minute"):
        decline(f"date_diff by the {unit} in a time zone")
    clocks = (value if is_clock_unit else wall_clock(context, value) for value in call.args)
    start, end = (_period_number(context, clock, unit) for clock in clocks)
    count = context.call("subtract", end, start)
    factor = tick_nanoseconds(dtype) // NANOSECONDS[_SHORT_UNITS[unit]] if is_clock_unit else 0
    if factor <= 1:
        return count
    fits = with_integer(context, "le", context.call("abs", count), (2**63 - 1) // factor)
    return with_integer(context, "multiply", _logic.require(context, count, fits, "a date_diff past Int64"), factor)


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


@function("TemporalFunction.BaseUtcOffset", "TemporalFunction.DSTOffset", time_zones=True)
def _offset(context: Context, call: Call) -> Value:
    (value,) = call.args
    if not (isinstance(value.dtype, pl.Datetime) and value.dtype.time_zone):
        decline(f"{call.name} of {value.dtype}")
    amount = offset_part(context, value, "base" if "Base" in call.name else "saving")
    return context.cast(context.cast(amount, pl.Duration(value.dtype.time_unit)), pl.Duration("ms"))


@function("TemporalFunction.ReplaceTimeZone", time_zones=True)
def _replace_zone(context: Context, call: Call) -> Value:
    value, ambiguous = call.args
    if not isinstance(value.dtype, pl.Datetime):
        decline(f"{call.name} of {value.dtype}")
    zone, non_existent = call.options
    if zone == value.dtype.time_zone and ambiguous.literal("`ambiguous` within one zone") == "raise":
        return value
    return place_by(context, wall_clock(context, value), zone, ambiguous, non_existent)


@function("TemporalFunction.Combine", time_zones=True)
def _combine(context: Context, call: Call) -> Value:
    time, (unit,) = call.args[1], call.options
    if time.dtype != pl.Time:
        decline(f"combining a date with {time.dtype}")
    day = context.cast(instant_of(call), pl.Date, CastMode.OR_NULL)  # Polars takes the day in UTC, whatever the zone
    midnight = context.cast(day, pl.Datetime(unit), CastMode.OR_NULL)
    clock = context.call("add", midnight, context.cast(time, pl.Duration(unit)))
    return place(context, clock, time_zone(call.args[0].dtype))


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
    parts = _parts(context, call.args[:7], CastMode.OR_NULL)
    return place_by(context, context.call(f"make_datetime_{unit}", *parts), zone, call.args[7])


@function("TemporalFunction.Replace", time_zones=True)
def _replace(context: Context, call: Call) -> Value:
    value = wall_clock(context, instant_of(call))
    unit = getattr(value.dtype, "time_unit", None)
    given = _parts(context, call.args[1 : 8 if unit else 4], CastMode.STRICT)
    parts = [
        context.call("coalesce", part, context.cast(context.call(name, value), pl.Int32))
        for name, part in zip(_PARTS, given, strict=False)
    ]
    made = context.call(f"make_datetime_{unit}" if unit else "make_date", *parts, dtype=value.dtype)
    clock = context.if_else(context.call("is_not_null", value), made, context.literal(None, value.dtype))
    return place_by(context, clock, time_zone(call.args[0].dtype), call.args[8])
