"""Arithmetic on temporal values, and making and measuring durations."""

from typing import Any

import polars as pl

from headrace.polars import _versions
from headrace.polars._functions import Call, CastMode, Context, Value, decline, function
from headrace.polars._functions._operands import (
    NANOSECONDS,
    convert,
    supertype,
    tick_nanoseconds,
    ticks,
    with_integer,
)
from headrace.polars._functions.maths import divide_floats
from headrace.polars._types import time_zone

_TOTALS = {
    f"TemporalFunction.Total{name}": NANOSECONDS[unit]
    for name, unit in zip(
        ("Nanoseconds", "Microseconds", "Milliseconds", "Seconds", "Minutes", "Hours", "Days"), NANOSECONDS, strict=True
    )
}


def _in_unit(context: Context, value: Value, unit: Any) -> Value:
    dtype = pl.Duration(unit) if value.dtype == pl.Duration else pl.Datetime(unit, time_zone(value.dtype))
    return context.cast(value, dtype, CastMode.OR_NULL)


def _add_or_subtract(context: Context, name: str, left: Value, right: Value) -> Value:
    kinds = (type(left.dtype), type(right.dtype))
    if pl.Time in kinds:
        return context.call(name, left, right)
    if kinds == (pl.Duration, pl.Date) and name == "add":
        days = with_integer(
            context, "floor_divide", ticks(context, left), NANOSECONDS["d"] // tick_nanoseconds(left.dtype)
        )
        return context.cast(context.call(name, days, ticks(context, right)), pl.Date, CastMode.OR_NULL)
    if kinds == (pl.Date, pl.Duration):
        moved = _add_or_subtract(context, name, _in_unit(context, left, "us"), right)
        return context.cast(moved, pl.Date, CastMode.OR_NULL)
    zones = {time_zone(value.dtype) for value in (left, right) if value.dtype != pl.Duration}
    if len(zones) > 1:
        decline(f"{name} of {left.dtype} and {right.dtype}")
    units = [value.dtype.time_unit for value in (left, right) if isinstance(value.dtype, pl.Datetime | pl.Duration)]
    unit: Any = max(units, key=NANOSECONDS.__getitem__, default="us")
    result = context.call(name, _in_unit(context, left, unit), _in_unit(context, right, unit))
    return context.cast(result, pl.Datetime(unit, zones.pop())) if result.dtype == pl.Datetime else result


def _scale(context: Context, name: str, duration: Value, factor: Value) -> Value:
    if factor.dtype.is_integer():
        whole = context.cast(factor, pl.Int64, CastMode.OR_NULL)
        scaled = context.call("floor_divide" if name == "divide" else name, ticks(context, duration), whole)
    elif name == "divide":
        scaled = divide_floats(context, context.cast(duration, factor.dtype), factor)
    else:
        scaled = context.call(name, context.cast(duration, factor.dtype), factor)
    return context.cast(scaled, duration.dtype, CastMode.OR_NULL)


def _ratio(context: Context, left: Value, right: Value) -> Value:
    dividend = context.cast(left, pl.Float64)
    divisor = context.cast(context.cast(right, left.dtype, CastMode.OR_NULL), pl.Float64)
    if left.is_literal or not right.is_literal:
        return context.call("divide", dividend, divisor)
    return context.call("multiply", dividend, context.call("divide", context.literal(1.0, pl.Float64), divisor))


def temporal_arithmetic(context: Context, name: str, left: Value, right: Value) -> Value:
    if name in ("add", "subtract") and left.dtype.is_temporal() and right.dtype.is_temporal():
        return _add_or_subtract(context, name, left, right)
    if name == "multiply" and right.dtype == pl.Duration:
        left, right = right, left
    if name == "divide" and left.dtype == pl.Duration and right.dtype == pl.Duration:
        return _ratio(context, left, right)
    is_number = right.dtype.is_integer() or right.dtype.is_float()
    if name not in ("multiply", "divide") or left.dtype != pl.Duration or not is_number:
        decline(f"{name} of {left.dtype} and {right.dtype}")
    return _scale(context, name, left, right)


@function(*_TOTALS)
def _total(context: Context, call: Call) -> Value:
    (value,) = call.args
    if value.dtype != pl.Duration:
        decline(f"{call.name} of {value.dtype}")
    wanted, tick = _TOTALS[call.name], tick_nanoseconds(value.dtype)
    if call.options[0]:
        return divide_floats(context, context.cast(value, pl.Float64), context.literal(wanted / tick, pl.Float64))
    if wanted >= tick:
        return with_integer(context, "quotient", ticks(context, value), wanted // tick)
    if _versions.CHECKS_DURATION_TOTALS:
        return ticks(context, _in_unit(context, value, "ns" if wanted == 1 else "us"))
    return with_integer(context, "multiply", ticks(context, value), tick // wanted)


def _part_in_ticks(context: Context, part: Value, size: int, tick: int) -> Value:
    if part.dtype.is_integer():
        name, factor = ("multiply", size // tick) if size >= tick else ("quotient", tick // size)
        return with_integer(context, name, context.cast(part, pl.Int64), factor)
    if not part.dtype.is_float():
        decline(f"a duration with a part of type {part.dtype}")
    part = convert(context, part, pl.Float64)
    if size >= tick:
        return context.call("multiply", part, context.literal(size // tick, pl.Float64))
    return context.call("truncate", divide_floats(context, part, context.literal(tick // size, pl.Float64)))


@function("TemporalFunction.Duration")
def _duration(context: Context, call: Call) -> Value:
    dtype = pl.Duration(call.options[0])
    tick = tick_nanoseconds(dtype)
    sizes = [*NANOSECONDS.values(), 7 * NANOSECONDS["d"]]
    # Floats round as in Polars only if the unit's own part comes first, and then the others from the smallest.
    parts = sorted(zip(sizes, reversed(call.args), strict=True), key=lambda pair: pair[0] != tick)
    total = _part_in_ticks(context, parts[0][1], tick, tick)
    for size, part in parts[1:]:
        if not (part.is_literal and part.literal("a part") == 0):
            term = _part_in_ticks(context, part, size, tick)
            common = supertype(total.dtype, term.dtype)
            total = context.call("add", context.cast(total, common), context.cast(term, common))
    return context.cast(total, dtype, CastMode.OR_NULL)
