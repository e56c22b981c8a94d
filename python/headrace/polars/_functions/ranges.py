"""Evenly spaced integers, floats, dates and times: a list for each row, or the rows of one range."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from headrace.polars import _logic, _nested
from headrace.polars._functions import Call, CastMode, Context, Value, decline, function
from headrace.polars._functions._operands import NANOSECONDS, convert, tick_nanoseconds, ticks, with_integer
from headrace.polars._functions.time_zones import is_zoned, place, wall_clock
from headrace.polars._types import item_dtype, time_zone


class _Range(NamedTuple):
    """`item` makes the values from the Int64 numbers that go from `start` to just before `end`."""

    start: Value
    end: Value
    step: Value
    item: Callable[[Value], Value]


def _integers(context: Context, call: Call, inner: pl.DataType) -> _Range:
    args = list(call.args)
    if len(args) == 2:
        args.append(context.literal(call.options[0], pl.Int64))
    if not all(arg.dtype.is_integer() for arg in args):
        decline(f"{call.name} with bounds that are not integers")
    start, end, step = (context.cast(arg, pl.Int64, CastMode.OR_NULL) for arg in args)
    for bound, wide in zip(args, (start, end, step), strict=True):
        narrow = wide if wide is step else context.cast(wide, inner, CastMode.OR_NULL)
        fits = context.call("eq", _logic.is_null(context, bound), _logic.is_null(context, narrow))
        start = _logic.require(context, start, fits, "a range whose bounds do not fit its type")
    step = _logic.require(context, step, with_integer(context, "ne", step, 0), "a step of zero")
    return _Range(start, end, step, lambda number: context.cast(number, inner, CastMode.WRAPPING))


def _instants(context: Context, call: Call, inner: pl.DataType) -> _Range:
    interval, closed, *_ = call.options
    if interval is None or len(call.args) != 2 or (len(call.options) > 2 and call.options[-1] != "start_end_interval"):
        decline(f"{call.name} with a number of samples")
    months, weeks, days, nanoseconds, counts_rows, is_negative = interval
    step, rest = divmod((7 * weeks + days) * NANOSECONDS["d"] + nanoseconds, tick_nanoseconds(inner))
    on_calendar = bool(months or ((weeks or days) and is_zoned(Value(None, inner))))
    is_mixed = on_calendar and bool(nanoseconds or (months and step))
    if counts_rows or is_negative or rest or is_mixed or not (step or months):
        decline(f"{call.name} by an interval that is not positive, or that mixes calendar units")
    if any(arg.dtype != inner and (arg.dtype != pl.Date or time_zone(inner)) for arg in call.args):
        decline(f"a range of {inner} with bounds of another type")
    first, last = (context.cast(arg, inner) for arg in call.args)
    if on_calendar:
        return _on_calendar(context, first, last, months, step, closed)
    start = with_integer(context, "add", ticks(context, first), 0 if closed in ("both", "left") else step)
    end = with_integer(context, "add", ticks(context, last), closed in ("both", "right"))
    return _Range(
        start, end, context.literal(step, pl.Int64), partial(context.cast, dtype=inner, mode=CastMode.WRAPPING)
    )


def _on_calendar(context: Context, first: Value, last: Value, months: int, step: int, closed: str) -> _Range:
    """By so many months, or else by `step` ticks of the wall clock."""
    origin, limit = wall_clock(context, first), wall_clock(context, last)

    def reading(clock: Value) -> Value:
        if not months:
            return ticks(context, clock)
        year, month = (context.cast(context.call(part, clock), pl.Int64) for part in ("year", "month"))
        return context.call("add", with_integer(context, "multiply", year, 12), month)

    def item(number: Value) -> Value:
        distance = with_integer(context, "multiply", number, months or step)
        if months:
            clock = context.call("add_months", origin, context.cast(distance, pl.Int32, CastMode.WRAPPING))
        else:
            clock = context.cast(context.call("add", ticks(context, origin), distance), origin.dtype)
        if not time_zone(first.dtype):
            return clock
        instant = place(context, clock, time_zone(first.dtype), "null", "null")
        is_clear = context.call("eq", _logic.is_null(context, instant), _logic.is_null(context, clock))
        return _logic.require(context, instant, is_clear, "a range that meets a change of clocks")

    span = context.call("subtract", reading(limit), reading(origin))
    latest = with_integer(context, "floor_divide", span, months or step)
    is_inside = context.call("le" if closed in ("both", "right") else "lt", item(latest), last)
    start = context.literal(int(closed in ("right", "none")), pl.Int64)
    return _Range(
        start, context.call("add", latest, context.cast(is_inside, pl.Int64)), context.literal(1, pl.Int64), item
    )


def _sample_bounds(context: Context, start: Value, end: Value, count: Value, closed: str) -> tuple[Value, Value, Value]:
    """The first and last samples, and the step between two."""
    gaps = with_integer(context, "add", count, {"none": 1, "both": -1}.get(closed, 0))
    step = context.call("divide", context.call("subtract", end, start), context.cast(gaps, start.dtype))
    first = start if closed in ("both", "left") else context.call("add", start, step)
    last = end if closed in ("both", "right") else context.call("subtract", end, step)
    middle = with_integer(context, "divide", context.call("add", end, start), 2)
    only = {"none": middle, "right": end}.get(closed, start)
    return first, context.if_else(with_integer(context, "eq", count, 1), only, last), step


def _linear_spaces(context: Context, call: Call, inner: pl.DataType) -> _Range:
    bounds, (closed, *width) = call.args[:2], call.options
    count = context.literal(width[0], pl.Int64) if len(call.args) == 2 else call.args[2]
    are_numbers = all(bound.dtype.is_integer() or bound.dtype.is_float() for bound in bounds)
    are_instants = inner.is_temporal() and bounds[0].dtype == bounds[1].dtype
    if not (count.dtype.is_integer() and (are_numbers or are_instants)):
        decline(f"{call.name} from {bounds[0].dtype} to {bounds[1].dtype}")
    numbers = bounds if are_numbers else [ticks(context, context.cast(bound, inner)) for bound in bounds]
    start, end = (convert(context, number, inner if are_numbers else pl.Float64) for number in numbers)
    count = context.cast(count, pl.Int64, CastMode.WRAPPING)
    count = _logic.require(context, count, with_integer(context, "ge", count, 0), "a negative number of samples")
    first, last, step = _sample_bounds(context, start, end, count, closed)

    def sample_at(index: Value) -> Value:
        value = context.call("add", context.call("multiply", context.cast(index, step.dtype), step), first)
        value = context.if_else(context.call("eq", with_integer(context, "add", index, 1), count), last, value)
        return value if are_numbers else context.cast(context.cast(value, pl.Int64, CastMode.OR_NULL), inner)

    zero, one = context.literal(0, pl.Int64), context.literal(1, pl.Int64)
    return _Range(zero, _logic.null_where(context, step, count), one, sample_at)


_KINDS = {"IntRange": _integers, "LinearSpace": _linear_spaces}
_KINDS |= dict.fromkeys(("DateRange", "DatetimeRange", "TimeRange"), _instants)


@function(*(f"RangeFunction.{kind}s" for kind in _KINDS), time_zones=True)
def _lists(context: Context, call: Call) -> Value:
    dtype = call.dtype
    start, end, step, item = _KINDS[call.name.removeprefix("RangeFunction.")[:-1]](context, call, item_dtype(dtype))
    each = _nested.up_to(context, _length(context, start, end, step))
    return Value(each.list(item(context.call("add", start, context.call("multiply", each.at, step)))).expr, dtype)


def _single(context: Context, call: Call, bounds: Sequence[Value]) -> _Range:
    name, *options = call.options
    return _KINDS[name.removeprefix("RangeFunction.")](
        context, Call(name, bounds, options, lambda: call.dtype), call.dtype
    )


def _length(context: Context, start: Value, end: Value, step: Value) -> Value:
    """Negative if the step leads away from the end."""
    span = context.call("subtract", end, start)
    is_sound = context.call("eq", context.call("ge", end, start), with_integer(context, "ge", span, 0))
    span = _logic.require(context, span, is_sound, "a range that is wider than Int64")
    steps = context.call("floor_divide", context.call("subtract", span, context.call("sign", step)), step)
    return with_integer(context, "add", steps, 1)


@function("range_length", time_zones=True)
def _range_length(context: Context, call: Call) -> Value:
    length = _length(context, *_single(context, call, call.args)[:3])
    length = _logic.require(context, length, _logic.is_not_null(context, length), "a range with a null bound")
    return with_integer(context, "greatest", length, 0)


@function("range_item", time_zones=True)
def _range_item(context: Context, call: Call) -> Value:
    position, *bounds = call.args
    start, _, step, item = _single(context, call, bounds)
    return item(context.call("add", start, context.call("multiply", position, step)))
