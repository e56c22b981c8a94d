"""Business days. Each has a number, so counting them is a subtraction, and adding them is an addition."""

import itertools
from collections.abc import Iterable

import polars as pl

from headrace.polars import _logic
from headrace.polars._functions import Call, CastMode, Context, Value, decline, encoded_function
from headrace.polars._functions._operands import failing_unless, instant_of, stepped, ticks, with_integer
from headrace.polars._functions.time_zones import place, wall_clock
from headrace.polars._types import time_zone

_FIRST_MONDAY = 4  # in days since 1970
_COUNTS = (pl.Int32, pl.Int64, pl.UInt32, pl.UInt64)


class _Calendar:
    """Days are Int64, and count from the first Monday. An open day is one that the week mask allows."""

    def __init__(self, context: Context, call: Call) -> None:
        self._context, mask = context, call.options[0]["week_mask"]
        holidays = call.args[-1].members("a list of holidays")
        if not any(mask) or holidays.dtype != pl.Date or holidays.has_nulls():
            decline("a week with no business day, or a holiday that is not a date,")
        self._open = list(itertools.compress(range(7), mask))
        self._open_before = [0, *itertools.accumulate(mask)][:7]
        days = sorted({day - _FIRST_MONDAY for day in holidays.to_physical()})
        self._holidays = [day for day in days if mask[day % 7]]

    def _reached(self, value: Value, starts: Iterable[int]) -> Value:
        """How many of the starts, which do not descend, are at most the value."""
        steps = {-(2**63): 0} | {start: count for count, start in enumerate(starts, 1)}
        return stepped(self._context, value, steps.items())

    def _rescaled(self, value: Value, period: int, new_period: int, places: list[int]) -> Value:
        context = self._context
        whole = with_integer(context, "multiply", with_integer(context, "floor_divide", value, period), new_period)
        rest = context.cast(with_integer(context, "modulo", value, period), pl.Int32, CastMode.WRAPPING)
        return context.call("add", whole, context.look_up("choose", rest, pl.Series(places, dtype=pl.Int64)))

    def day_of(self, instant: Value) -> Value:
        date = self._context.cast(wall_clock(self._context, instant), pl.Date)
        return with_integer(self._context, "subtract", ticks(self._context, date), _FIRST_MONDAY)

    def before(self, day: Value) -> Value:
        """The business days before it, which is the number of the first one that is not."""
        open_days = self._rescaled(day, 7, len(self._open), self._open_before)
        return self._context.call("subtract", open_days, self._reached(day, (each + 1 for each in self._holidays)))

    def up_to(self, day: Value) -> Value:
        return self.before(with_integer(self._context, "add", day, 1))

    def has(self, day: Value) -> Value:
        return self._context.call("ne", self.before(day), self.up_to(day))

    def date_of(self, number: Value) -> Value:
        context, width = self._context, len(self._open)
        following = (day // 7 * width + self._open_before[day % 7] - at for at, day in enumerate(self._holidays))
        day = self._rescaled(context.call("add", number, self._reached(number, following)), width, 7, self._open)
        days = context.cast(with_integer(context, "add", day, _FIRST_MONDAY), pl.Int32, CastMode.WRAPPING)
        return context.cast(days, pl.Date)


@encoded_function("Business.IsBusinessDay")
def _is_business_day(context: Context, call: Call) -> Value:
    calendar = _Calendar(context, call)
    return calendar.has(calendar.day_of(instant_of(call)))


@encoded_function("Business.BusinessDayCount")
def _count(context: Context, call: Call) -> Value:
    """The start counts and the end does not, whichever is the later."""
    if any(value.dtype != pl.Date for value in call.args[:2]):
        decline("counting business days between anything but dates")
    calendar = _Calendar(context, call)
    start, end = map(calendar.day_of, call.args[:2])
    is_backward = context.cast(context.call("gt", start, end), pl.Int64)
    first, last = (calendar.before(context.call("add", day, is_backward)) for day in (start, end))
    return context.cast(context.call("subtract", last, first), pl.Int32, CastMode.WRAPPING)


@encoded_function("Business.AddBusinessDay")
def _add(context: Context, call: Call) -> Value:
    instant, count, roll = instant_of(call), call.args[1], call.options[0]["roll"]
    if not isinstance(count.dtype, _COUNTS):
        decline(f"adding business days of type {count.dtype}")
    calendar, count = _Calendar(context, call), context.cast(count, pl.Int32, CastMode.OR_NULL)
    day = calendar.day_of(instant)
    number = with_integer(context, "subtract", calendar.up_to(day), 1) if roll == "Backward" else calendar.before(day)
    if roll == "Raise":
        is_fine = context.call("or", calendar.has(day), _logic.is_null(context, count))
        problem = "a date is not a business date; use `roll` to move it to the next or the previous one"
        number = failing_unless(context, number, is_fine, problem)
    date = calendar.date_of(context.call("add", number, context.cast(count, pl.Int64)))
    if instant.dtype == pl.Date:
        return date
    clock = wall_clock(context, instant)
    since_midnight = context.call("subtract", clock, context.cast(context.cast(clock, pl.Date), clock.dtype))
    moved = context.call("add", context.cast(date, clock.dtype, CastMode.OR_NULL), since_midnight)
    return place(context, moved, time_zone(instant.dtype))
