"""The core's rows in groups, and the expressions that read them, with Polars' dtypes."""

import copy
from collections.abc import Iterable, Sequence
from ctypes import byref, c_double
from typing import NamedTuple

import polars as pl

from headrace import _native, _native_windows
from headrace._native import AggregateKind, array, library
from headrace._native_windows import FRAME_END, FRAME_START, FrameKind, Interpolation, WindowKind
from headrace.polars import _logic, _nested
from headrace.polars._frame import Frame, handles, sort_keys
from headrace.polars._functions import Context, Value
from headrace.polars._types import item_dtype, polars_dtype

_UNEVEN = "exploding lists of different lengths together"
_KEEP_DTYPE = ("MIN", "MAX", "FIRST", "LAST", "CONCAT")


class Span(NamedTuple):
    """The rows that a function reads, as in hr_frame."""

    first: int
    last: int
    kind: FrameKind = FrameKind.ROWS
    first_base: Value | None = None
    last_base: Value | None = None


SO_FAR, FROM_HERE = Span(FRAME_START, 0), Span(0, FRAME_END)


class OrderKey(NamedTuple):
    value: Value
    descending: bool = False
    nulls_last: bool = False


class Function(NamedTuple):
    """As hr_window_function, and in the same order."""

    kind: WindowKind
    input: Value | None = None
    other: Value | None = None
    span: Span = SO_FAR
    min_count: int = 0
    fraction: float = 0
    half_life: float = 0
    ddof: int = 0
    interpolation: Interpolation = Interpolation.NEAREST
    skips_nulls: bool = False
    keeps_nans: bool = False
    adjusts: bool = False
    weights: tuple[float, ...] = ()


def _handle(value: Value | None) -> int | None:
    return value.expr if value else None


def _frame_of(span: Span) -> _native_windows.WindowFrame:
    bounds = (max(FRAME_START, min(bound, FRAME_END)) for bound in (span.first, span.last))
    return _native_windows.WindowFrame(span.kind, *bounds, _handle(span.first_base), _handle(span.last_base))


def _order_of(context: Context, keys: Sequence[OrderKey]) -> tuple[object, int]:
    specs = [(_nested.as_key(context, key.value).expr, key.descending, key.nulls_last) for key in keys]
    return array(_native.SortKey, specs), len(keys)


def _result(handle: int, kind: AggregateKind | WindowKind, source: Value | None) -> Value:
    if source and kind is AggregateKind.LIST:
        return Value(handle, pl.List(source.dtype))
    if source and kind.name in _KEEP_DTYPE:
        return Value(handle, source.dtype)
    return Value(handle, polars_dtype(library.hr_expr_type(handle)))


class Scope:
    """An hr_rows. `height` is as a Frame's, and `made` holds what the latest step has made."""

    def __init__(self, frame: Frame, handle: int | None = None, height: object = None) -> None:
        self.frame, self.context = frame, frame.context
        self.handle = handle or self.context.make("hr_rows_of", frame.plan)
        self.height = frame.height if handle is None else object() if height is None else height
        self.keys: Sequence[Value] = ()
        self.has_order = False
        self.made: Sequence[Value] = ()
        self._aggregates: dict[object, Value] = {}

    def _make(self, function: str, *arguments: object) -> int:
        return self.context.make(function, self.handle, *arguments)

    def _then(self, function: str, *arguments: object, height: object = None) -> "Scope":
        scope = Scope(self.frame, self._make(function, *arguments), height)
        scope.keys = self.keys
        return scope

    def _making(self, dtypes: Iterable[pl.DataType]) -> "Scope":
        self.made = [Value(self._make("hr_expr_made", index), dtype) for index, dtype in enumerate(dtypes)]
        return self

    # ---- Other rows ----

    def over(self, keys: Sequence[Value], order: Sequence[OrderKey] = ()) -> "Scope":
        scope = self._then(
            "hr_rows_over", handles(keys), len(keys), *_order_of(self.context, order), height=self.height
        )
        scope.keys, scope.has_order = [*self.keys, *keys], self.has_order or bool(order)
        return scope

    def frames(self, time: Value, span: Span) -> "Scope":
        scope = self._then("hr_rows_frames", time.expr, byref(_frame_of(span)))._making([pl.Int64()])
        scope.keys = scope.made
        return scope

    def groups(self) -> "Scope":
        return self._then("hr_rows_groups", height=None if self.keys else 1)

    def unchanged(self) -> "Scope":
        """The same rows, on which nothing has been made."""
        scope = copy.copy(self)
        scope.made = ()
        return scope

    def in_order(self, keys: Sequence[Value]) -> "Scope":
        """Declines the query when it runs, unless each group's rows come in that order."""
        return self._then(
            "hr_rows_in_order", *_order_of(self.context, [OrderKey(key) for key in keys]), height=self.height
        )

    def filter(self, condition: Value) -> "Scope":
        scope = self._then("hr_rows_filter", condition.expr)
        scope.has_order = self.has_order
        return scope

    def sort(self, keys: Sequence[Value], descending: Sequence[bool], nulls_last: Sequence[bool]) -> "Scope":
        return self._then("hr_rows_sort", *sort_keys(self.context, keys, descending, nulls_last), height=self.height)

    def reverse(self) -> "Scope":
        return self._then("hr_rows_reverse", height=self.height)

    def slice(self, offset: int, length: int) -> "Scope":
        return self._then("hr_rows_slice", offset, min(length, _native.ALL_ROWS))

    def unique(self, values: Sequence[Value], ordered: bool) -> "Scope":
        return self._then("hr_rows_unique", handles(values), len(values), ordered)

    def explode(self, lists: Sequence[Value], empty_as_null: bool, keep_nulls: bool) -> "Scope":
        """Makes the items. A list that has none may still give a null."""
        context, one = self.context, self.context.literal(1, pl.Int64)
        times = _nested.length(context, lists[0])
        for other in lists[1:]:
            is_even = context.call("eq_missing", _nested.length(context, lists[0]), _nested.length(context, other))
            times = _logic.require(context, times, is_even, _UNEVEN)
        if empty_as_null:
            times = context.call("clip", times, one, context.literal(None, pl.Int64))
        if keep_nulls:
            times = context.call("coalesce", times, one)
        scope = self._then("hr_rows_explode", handles(lists), len(lists), times.expr)
        made = scope._making(item_dtype(value.dtype) for value in lists).made
        scope.made = [_nested.exploded(context, *pair) for pair in zip(made, lists, strict=True)]
        return scope

    def repeat(self, times: Value) -> "Scope":
        """Makes the number of each copy."""
        return self._then("hr_rows_repeat", times.expr)._making([pl.Int64()])

    def cross(self, table: Frame) -> "Scope":
        height = table.height if self.height == 1 and not self.keys else None
        return self._then("hr_rows_cross", table.plan, height=height)._making(table.dtypes)

    # ---- Values ----

    def aggregate(
        self, kind: AggregateKind, value: Value | None = None, where: Value | None = None, ddof: int = 0
    ) -> Value:
        key = kind, value, where, ddof
        if key not in self._aggregates:
            spec = _native.Aggregate(kind, ddof, _handle(value), _handle(where))
            self._aggregates[key] = _result(self._make("hr_expr_aggregate", byref(spec)), kind, value)
        return self._aggregates[key]

    def quantile(self, value: Value, fraction: float, way: Interpolation) -> Value:
        return Value(self._make("hr_expr_quantile", value.expr, fraction, way), value.dtype)

    def window(self, function: Function, *order: OrderKey) -> Value:
        kind, value, other, span, *options, weights = function
        factors = array(c_double, weights) if weights else None
        spec = _native_windows.WindowFunction(kind, _handle(value), _handle(other), _frame_of(span), *options, factors)
        return _result(self._make("hr_expr_window", byref(spec), *_order_of(self.context, order), False), kind, value)

    def of_frame(self, value: Value) -> Value:
        return Value(self._make("hr_expr_of_frame", value.expr), value.dtype)

    def row_number(self) -> Value:
        return Value(self._make("hr_expr_row_number"), pl.Int64())

    def position(self) -> Value:
        return Value(self._make("hr_expr_position"), pl.Int64())

    def pick(self, position: Value, source: "Scope", value: Value, requires_same_length: bool) -> Value:
        return Value(
            self._make("hr_expr_pick", position.expr, source.handle, value.expr, requires_same_length), value.dtype
        )

    def is_among(self, value: Value, source: "Scope", member: Value) -> Value:
        return Value(self._make("hr_expr_is_among", value.expr, source.handle, member.expr), pl.Boolean())

    # ---- Frames ----

    def select(self, values: Sequence[Value], names: Iterable[str] = ()) -> Frame:
        plan = self._make("hr_plan_select", handles(values), len(values))
        return Frame(self.context, plan, [value.dtype for value in values], names, self.height)

    def reduce(self, values: Sequence[Value], names: Iterable[str] = (), ordered: bool = False) -> Frame:
        """The keys, and then the values."""
        plan = self._make("hr_plan_reduce", handles(values), len(values), ordered)
        dtypes = [value.dtype for value in (*self.keys, *values)]
        return Frame(self.context, plan, dtypes, names, None if self.keys else 1)


def row_count(frame: Frame) -> Frame:
    scope = Scope(frame)
    return scope.reduce([scope.aggregate(AggregateKind.LEN)])
