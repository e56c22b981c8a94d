"""Aggregates and window functions, as Values. `Relation.within` and `Relation.group` say what their groups are."""

from collections.abc import Callable
from ctypes import byref
from typing import TYPE_CHECKING, Any, NamedTuple

from headrace import _native
from headrace._native import AggregateKind
from headrace._native_windows import (
    FRAME_END,
    FRAME_START,
    FrameKind,
    Interpolation,
    WindowFrame,
    WindowFunction,
    WindowKind,
)
from headrace.pandas._dtypes import INT64, Dtype
from headrace.pandas._values import SortKey, Value

if TYPE_CHECKING:
    from headrace.pandas._relations import Node


class Span(NamedTuple):
    """The rows that a function reads, relative to its own. With a `clock`, which must rise, they are in its ticks."""

    first: int
    last: int
    clock: Value | None = None


SO_FAR, ALL = Span(FRAME_START, 0), Span(FRAME_START, FRAME_END)


def _across(dtype: Dtype, make: Callable[["Node"], int]) -> Value:
    return Value("across", dtype, detail=make)


def aggregate(kind: AggregateKind, value: Value | None = None, where: Value | None = None, ddof: int = 0) -> Value:
    def make(node: "Node") -> int:
        spec = _native.Aggregate(kind, ddof, node.optional(value), node.optional(where))
        return node.on_rows("hr_expr_aggregate", byref(spec))

    return _across(INT64 if value is None or kind <= AggregateKind.N_UNIQUE else value.dtype, make)


def quantile(value: Value, fraction: float, way: Interpolation) -> Value:
    return _across(value.dtype, lambda node: node.on_rows("hr_expr_quantile", node.expr(value), fraction, way))


def over(
    kind: WindowKind, value: Value | None = None, span: Span = SO_FAR, by: SortKey | None = None, **options: Any
) -> Value:
    """`options` are fields of hr_window_function. Rows are taken in their own order, unless `by` gives another."""
    first, last, clock = span
    key = by or (clock and SortKey(clock, missing_last=False))

    def make(node: "Node") -> int:
        frame = WindowFrame(FrameKind.RANGE if clock else FrameKind.ROWS, first, last, ends_at_row=bool(clock))
        function = WindowFunction(kind, node.optional(value), frame=frame, **options)
        return node.on_rows("hr_expr_window", byref(function), *node.sort_keys([key] if key else []), bool(clock))

    return _across(INT64 if value is None or kind == WindowKind.COUNT else value.dtype, make)


def position_in_group() -> Value:
    return _across(INT64, lambda node: node.on_rows("hr_expr_position"))


def repeats(value: Value) -> Value:
    """How many rows of the group have this row's value; none for a missing one."""

    def make(node: "Node") -> int:
        spec = _native.Aggregate(AggregateKind.COUNT, 0, node.expr(value))
        return node.over([value]).on_rows("hr_expr_aggregate", byref(spec))

    return _across(INT64, make)


def of_frames(value: Value, span: Span) -> Value:
    """Its aggregates read the rows of each row's span. Any that is no window function costs a copy of those."""

    def make(node: "Node") -> int:
        frame = WindowFrame(FrameKind.ROWS, span.first, span.last)
        frames = node.with_rows("hr_rows_frames", node.on_rows("hr_expr_row_number"), byref(frame))
        return frames.on_rows("hr_expr_of_frame", frames.expr(value))

    return _across(value.dtype, make)
