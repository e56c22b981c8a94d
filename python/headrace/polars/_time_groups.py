"""Groups by time: `rolling`, which has one for each row, and `group_by_dynamic`, whose windows lie on a grid."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from headrace._native import AggregateKind, CastMode
from headrace.polars import _logic
from headrace.polars._expressions import Expr
from headrace.polars._frame import Frame
from headrace.polars._functions import Context, Value, decline
from headrace.polars._functions._operands import ticks, with_integer
from headrace.polars._functions.time_zones import is_zoned, place, wall_clock
from headrace.polars._node import Node, by_name, output_names
from headrace.polars._periods import Period, as_time, moved, without_nulls
from headrace.polars._rows import Rows, is_row_wise
from headrace.polars._scopes import Scope
from headrace.polars._types import time_zone

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_FIRST_MONDAY = Period(days=4)


def _group_order(context: Context, keys: Sequence[Value]) -> list[Value]:
    """Sort keys that put groups as Polars does: text goes by its length first, and its nulls last."""
    order: list[Value] = []
    for key in keys:
        if isinstance(key.dtype, pl.String | pl.Binary):
            order += _logic.is_null(context, key), context.call("len_bytes", key)
        order.append(key)
    return order


def _rolling(node: Node, rows: Rows, keys: Sequence[Value], exprs: Sequence[Expr], keeps_order: bool) -> Frame:
    view, options, scope = node.view, node.view.options.rolling, rows.scope
    if keeps_order and keys:
        order = _group_order(node.context, keys)  # as keys too, so that the window finds its partitions in order
        scope = scope.sort(order, [False], [False]).over(order)
    else:
        scope = scope.over(keys)
    index = rows.frame.named(options.index_column)
    frames = rows.on(scope).rolling(index, Period(*options.offset), Period(*options.period), options.closed_window)
    values = [frames.scope.of_frame(frames.value(expr)) for expr in exprs]
    if all(map(is_row_wise, values)):  # no window is there to check it
        scope = scope.in_order([without_nulls(node.context, index)])
    names = [*output_names(view.keys), options.index_column, *output_names(view.aggs)]
    return scope.select([*keys, index, *values], names)


class _Grid:
    """The starts of windows, numbered from the one at `origin`."""

    def __init__(self, context: Context, origin: Value, every: Period) -> None:
        self._context, self._every, self._dtype = context, every, origin.dtype
        self._on_wall = every.follows_calendar(origin)
        self._origin = self._clock(origin)
        if every.months:
            self._month = context.call("floor_months", self._origin, context.literal(1, pl.Int32))
            is_early = with_integer(context, "le", context.call("day", self._origin), 28)
            self._origin = _logic.require(context, self._origin, is_early, "monthly windows that start after the 28th")

    def _clock(self, time: Value) -> Value:
        return wall_clock(self._context, time) if self._on_wall else time

    def _months(self, clock: Value) -> Value:
        year, month = (self._context.cast(self._context.call(part, clock), pl.Int64) for part in ("year", "month"))
        return self._context.call("add", with_integer(self._context, "multiply", year, 12), month)

    def last_started(self, time: Value, strictly: bool) -> Value:
        context, clock = self._context, self._clock(time)
        since = context.call("subtract", ticks(context, clock), ticks(context, self._origin))
        if strictly:
            since = with_integer(context, "subtract", since, 1)
        if not self._every.months:
            return with_integer(context, "floor_divide", since, self._every.ticks(time))
        aligned = context.cast(context.call("add", ticks(context, self._month), since), clock.dtype)
        months = context.call("subtract", self._months(aligned), self._months(self._month))
        return with_integer(context, "floor_divide", months, self._every.months)

    def start(self, number: Value) -> Value:
        context, origin = self._context, self._origin
        steps = with_integer(context, "multiply", number, self._every.months or self._every.ticks(origin))
        if self._every.months:
            clock = context.call("add_months", origin, context.cast(steps, pl.Int32))
        else:
            clock = context.cast(context.call("add", ticks(context, origin), steps), origin.dtype)
        if not self._on_wall:
            return clock
        start = place(context, clock, time_zone(self._dtype), "null", "null")
        return _logic.require(
            context, start, _logic.is_not_null(context, start), "a window that starts as clocks change"
        )


class _DynamicWindows:
    def __init__(self, scope: Scope, options: Any) -> None:
        self.scope, self.options, self.context = scope, options, scope.context
        periods = [Period(*period) for period in (options.every, options.period, options.offset)]
        self.every, self.period, self.offset = periods
        self.index = scope.frame.named(options.index_column)
        self.time = as_time(self.context, self.index, "group_by_dynamic", *periods)
        if (
            self.index.dtype.is_unsigned_integer()
            or min(self.every.ticks(self.time, 28), self.period.ticks(self.time, 28)) <= 0
        ):
            decline("group_by_dynamic on unsigned integers, or with a period that is not positive,")
        is_mixed = sum(size > 0 for size in self.every[:4]) > 1
        if is_mixed and (self.every.months or self.every.weeks or is_zoned(self.time)):
            decline("group_by_dynamic every period of several calendar units")
        self.open_left = options.closed_window in ("right", "none")
        self.open_right = options.closed_window in ("left", "none")
        self.tiles = self.every == self.period and self.open_left != self.open_right

    def _most_per_row(self) -> int:
        time, every, period = self.time, self.every, self.period
        if self.tiles:
            return 1
        if every.follows_calendar(time) or period.follows_calendar(time):
            return (period.ticks(time, 31) + Period(days=1).ticks(time)) // every.ticks(time, 28) + 2
        return max((period.ticks(time) - self.open_left - self.open_right) // every.ticks(time) + 1, 1)

    def _floor(self, time: Value, every: Period) -> Value:
        text = self.context.literal(every.text, pl.String)
        return self.context.apply("TemporalFunction.Truncate", time, text, dtype=time.dtype)

    def _grid(self) -> tuple[_Grid, Value | None]:
        """The grid, and the number of each group's first window if that can leave any out."""
        context, start_by = self.context, self.options.start_by
        is_regular = start_by == "window_bound" and not is_zoned(self.time) and not self.offset.months
        if is_regular and self._most_per_row() == 1 and not self.every.months:
            origin = self.offset.ticks(self.time) + (_FIRST_MONDAY.ticks(self.time) if self.every.weeks else 0)
            return _Grid(context, context.literal(origin, self.time.dtype), self.every), None
        first, zero = self.scope.aggregate(AggregateKind.MIN, self.time), context.literal(0, pl.Int64)
        if start_by == "data_point":
            return _Grid(context, first, self.every), zero
        if start_by == "window_bound":
            aligned = self._floor(first, self.every)
        else:
            aligned = moved(context, self._floor(first, Period(weeks=1)), Period(days=_WEEKDAYS.index(start_by)))
        grid = _Grid(context, moved(context, aligned, self.offset), self.every)
        return grid, context.call("least", grid.last_started(first, self.open_left), zero)

    def place_rows(self) -> Scope:
        """A row for each window that it is in, with that window's start as the last key."""
        context = self.context
        scope = self.scope.in_order([without_nulls(context, self.index)])
        grid, first_number = self._grid()
        number = grid.last_started(self.time, self.open_left)
        if self._most_per_row() > 1:
            scope = scope.repeat(context.literal(self._most_per_row(), pl.Int64))
            number = context.call("subtract", number, *scope.made)
        if first_number:
            scope = scope.filter(context.call("ge", number, first_number))
        start = grid.start(number)
        if not self.tiles:
            end = moved(context, start, self.period)
            scope = scope.filter(context.call("lt" if self.open_right else "le", self.time, end))
        return scope.over([start])


def _dynamic(node: Node, rows: Rows, keys: Sequence[Value], exprs: Sequence[Expr], keeps_order: bool) -> Frame:
    context, options = node.context, node.view.options.dynamic
    windows = _DynamicWindows(rows.scope.over(keys), options)
    rows = rows.on(windows.place_rows())
    values = [rows.value(expr) for expr in exprs]
    if options.label == "data_point":
        values.append(rows.scope.aggregate(AggregateKind.FIRST, windows.index))
    groups = rows.scope.reduce(values)
    *keys, start = groups.columns()[: len(keys) + 1]
    values = groups.columns(len(keys) + 1)
    if keeps_order:
        groups = groups.sort([*_group_order(context, keys), start], [False], [False])
    end = moved(context, start, windows.period)
    times = {"_lower_boundary": start, "_upper_boundary": end} if options.include_boundaries else {}
    times[options.index_column] = (
        values.pop() if options.label == "data_point" else start if options.label == "left" else end
    )
    time_dtype = start.dtype if windows.index.dtype.is_temporal() else windows.index.dtype
    times = {name: context.cast(time, time_dtype, CastMode.OR_NULL) for name, time in times.items()}
    times[options.index_column] = context.cast(times[options.index_column], windows.index.dtype)
    return groups.with_only(by_name(node.view.keys, keys) | times | by_name(node.view.aggs, values))


def group_by_time(node: Node) -> Frame:
    view, rows = node.view, node.input_rows()
    exprs = node.read(view.aggs)
    if any(expr.domain is not None for expr in exprs):
        decline("an expression in groups by time that is not an aggregate")
    keys = rows.values(node.read(view.keys))
    keeps_order = view.maintain_order or view.options.slice is not None
    groups = (_rolling if view.options.dynamic is None else _dynamic)(node, rows, keys, exprs, keeps_order)
    return groups.slice(view.options.slice)
