"""Truncating, rounding and offsetting dates by a period such as "15m" or "1mo"."""

import re
from typing import NamedTuple

import polars as pl

from headrace.polars._functions import Call, CastMode, Context, Value, decline, function
from headrace.polars._functions._operands import (
    NANOSECONDS,
    instant_of,
    tick_nanoseconds,
    ticks,
    with_integer,
)
from headrace.polars._functions.time_zones import is_zoned, place, place_like, wall_clock
from headrace.polars._types import time_zone

_DAY = NANOSECONDS["d"]
_FIRST_MONDAY = 4 * _DAY
_TERM = r"([0-9]+)(ns|us|ms|mo|[smhdwqy])"
_MONTHS = {"mo": 1, "q": 3, "y": 12}


class _Period(NamedTuple):
    sign: int
    months: int
    weeks: int
    days: int
    nanoseconds: int

    @property
    def fixed_nanoseconds(self) -> int:
        return (7 * self.weeks + self.days) * _DAY + self.nanoseconds


def _parse(call: Call) -> _Period:
    text = call.args[1].literal(f"{call.name} with a period")
    if not isinstance(text, str) or not re.fullmatch(f"[+-]?(?:{_TERM})+", text):
        decline(f"{call.name} with the period {text!r}")
    terms = [(int(count), unit) for count, unit in re.findall(_TERM, text)]
    scales = (_MONTHS, {"w": 1}, {"d": 1}, NANOSECONDS | {"d": 0})
    sizes = [sum(count * scale.get(unit, 0) for count, unit in terms) for scale in scales]
    period = _Period(-1 if text.startswith("-") else 1, *sizes)
    if period.fixed_nanoseconds + period.months * 31 * _DAY >= 2**63:
        decline(f"{call.name} with a period as long as {text!r}")
    return period


def _shift(context: Context, instant: Value, count: int) -> Value:
    return context.cast(with_integer(context, "add", ticks(context, instant), count), instant.dtype)


def _floor(context: Context, instant: Value, period: _Period) -> Value:
    if period.months:
        return context.call("floor_months", instant, context.literal(period.months, pl.Int32), dtype=instant.dtype)
    tick = tick_nanoseconds(instant.dtype)
    count = ticks(context, instant)
    since_origin = with_integer(context, "subtract", count, _FIRST_MONDAY // tick) if period.weeks else count
    excess = with_integer(context, "modulo", since_origin, max(period.fixed_nanoseconds // tick, 1))
    return context.cast(context.call("subtract", count, excess), instant.dtype, CastMode.WRAPPING)


@function("TemporalFunction.Truncate", "TemporalFunction.Round", time_zones=True)
def _truncate_or_round(context: Context, call: Call) -> Value:
    value, period = instant_of(call), _parse(call)
    is_date, rounds = value.dtype == pl.Date, call.name.endswith("Round")
    used = sum(size > 0 for size in period[1:])
    if period.sign < 0 or used == 0 or (used > 1 and (is_date or is_zoned(value) or period.months or period.weeks)):
        decline(f"{call.name} by a period that is not positive, or that mixes calendar units")
    if is_date and not rounds and not period.nanoseconds:
        return _floor(context, value, period)
    instant = context.cast(value, pl.Datetime("ms")) if is_date else value
    if rounds:
        length = (period.months * 28 * _DAY + period.fixed_nanoseconds) // tick_nanoseconds(instant.dtype)
        if length == 0:
            decline(f"{call.name} by a period shorter than the time unit")
        instant = _shift(context, instant, length // 2)
    floored = place_like(context, _floor(context, wall_clock(context, instant), period), instant)
    if not is_date:
        return floored
    days = with_integer(context, "quotient", ticks(context, floored), _DAY // NANOSECONDS["ms"])
    return context.cast(days, pl.Date, CastMode.WRAPPING)


@function("TemporalFunction.OffsetBy", time_zones=True)
def _offset_by(context: Context, call: Call) -> Value:
    value, period = instant_of(call), _parse(call)
    if is_zoned(value) and sum(size > 0 for size in (period.months, period.weeks, period.days)) > 1:
        decline(f"{call.name} by several calendar units in a time zone")  # releases differ in the order of the steps
    instant = context.cast(value, pl.Datetime("us"), CastMode.OR_NULL) if value.dtype == pl.Date else value
    if period.months:
        months = context.literal(period.sign * period.months, pl.Int32)
        instant = place_like(context, context.call("add_months", wall_clock(context, instant), months), instant)
    tick = tick_nanoseconds(instant.dtype)
    if days := 7 * period.weeks + period.days:
        clock = _shift(context, wall_clock(context, instant), period.sign * days * _DAY // tick)
        instant = place_like(context, clock, instant)
    return context.cast(_shift(context, instant, period.sign * (period.nanoseconds // tick)), value.dtype)


@function("TemporalFunction.MonthStart", "TemporalFunction.MonthEnd", time_zones=True)
def _month_edge(context: Context, call: Call) -> Value:
    value = instant_of(call)
    clock = context.call("month_end" if call.name.endswith("End") else "month_start", wall_clock(context, value))
    return place(context, clock, time_zone(value.dtype))
