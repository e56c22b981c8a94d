"""Time columns, and the periods that windows measure on them."""

from typing import NamedTuple

import polars as pl

from headrace._native_windows import FrameKind, WindowKind
from headrace.polars import _logic
from headrace.polars._functions import Context, Value, decline
from headrace.polars._functions._operands import NANOSECONDS, tick_nanoseconds
from headrace.polars._functions.time_zones import is_zoned
from headrace.polars._scopes import Function, OrderKey, Scope, Span

_COUNTED = (pl.Int32, pl.Int64, pl.UInt32, pl.UInt64)


class Period(NamedTuple):
    """A duration as Polars' plans show it."""

    months: int = 0
    weeks: int = 0
    days: int = 0
    nanoseconds: int = 0
    counts_integers: bool = False
    negative: bool = False

    @property
    def is_zero(self) -> bool:
        return not any(self[:4])

    @property
    def is_positive(self) -> bool:
        return not (self.is_zero or self.negative)

    @property
    def text(self) -> str:
        return f"{'-' if self.negative else ''}{self.months}mo{self.weeks}w{self.days}d{self.nanoseconds}ns"

    def backwards(self) -> "Period":
        return self._replace(negative=not self.negative)

    def follows_calendar(self, time: Value) -> bool:
        return bool(self.months or ((self.weeks or self.days) and is_zoned(time)))

    def ticks(self, time: Value, days_in_month: int = 0) -> int:
        """Its length in the units of `time`, where a day has 24 hours."""
        days = self.months * days_in_month + 7 * self.weeks + self.days
        length = (days * NANOSECONDS["d"] + self.nanoseconds) // tick_nanoseconds(time.dtype)
        return -length if self.negative else length


def as_time(context: Context, value: Value, what: str, *periods: Period) -> Value:
    """The Datetime that Polars measures `periods` on."""
    is_count = isinstance(value.dtype, _COUNTED)
    if not (is_count or isinstance(value.dtype, pl.Date | pl.Datetime)):
        decline(f"{what} by {value.dtype}")
    if any(period.counts_integers != is_count and not period.is_zero for period in periods):
        decline(f"{what} by {value.dtype} with a period of another kind")
    if is_count:
        return context.cast(context.cast(value, pl.Int64), pl.Datetime("ns"))
    return context.cast(value, pl.Datetime("us")) if value.dtype == pl.Date else value


def without_nulls(context: Context, time: Value) -> Value:
    return _logic.require(context, time, _logic.is_not_null(context, time), "a window on a time column with nulls")


def moved(context: Context, time: Value, period: Period) -> Value:
    if period.is_zero:
        return time
    return context.apply("TemporalFunction.OffsetBy", time, context.literal(period.text, pl.String), dtype=time.dtype)


def time_span(scope: Scope, time: Value, offset: Period, period: Period, closed: str) -> Span:
    """The rows from `offset` after each row's time, for `period`."""
    if not period.is_positive:
        decline("a window whose period is not positive")
    looks_back = offset.negative and offset.ticks(time, 28) == -period.ticks(time, 28)
    first, last = int(closed in ("right", "none")), -int(closed in ("left", "none"))
    if not (offset.follows_calendar(time) or period.follows_calendar(time)):
        first += offset.ticks(time)
        return Span(first, last + offset.ticks(time) + period.ticks(time), FrameKind.RANGE)
    # A calendar can take a later time to an earlier one, but Polars never moves a window back.
    start = moved(scope.context, time, offset)
    ends = [start] if looks_back else [start, moved(scope.context, start, period)]
    bases = (scope.window(Function(WindowKind.MAX, end), OrderKey(time)) for end in ends)
    return Span(first, last, FrameKind.RANGE, *bases)
