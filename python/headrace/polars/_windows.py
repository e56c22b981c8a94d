"""The core's windows and repeats, on a frame."""

from collections.abc import Iterable, Sequence
from ctypes import byref, c_double, c_void_p
from typing import NamedTuple

import polars as pl

from headrace import _native, _native_windows
from headrace._native import array, library
from headrace._native_windows import FRAME_END, FRAME_START, FrameKind, Interpolation, WindowKind
from headrace.polars._frame import Frame
from headrace.polars._functions import Value, decline
from headrace.polars._types import polars_dtype


class Span(NamedTuple):
    """The rows that a function reads, as in hr_frame."""

    first: int
    last: int
    kind: FrameKind = FrameKind.ROWS
    first_base: Value | None = None
    last_base: Value | None = None


SO_FAR, FROM_HERE, ALL = Span(FRAME_START, 0), Span(0, FRAME_END), Span(FRAME_START, FRAME_END)


class OrderKey(NamedTuple):
    value: Value
    descending: bool = False
    nulls_last: bool = False


Order = tuple[OrderKey, ...]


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


_KEEP_DTYPE = (WindowKind.MIN, WindowKind.MAX, WindowKind.FIRST, WindowKind.LAST)


def handles(values: Iterable[Value]) -> object:
    return array(c_void_p, [value.expr for value in values])


def _handle(value: Value | None) -> int | None:
    return value.expr if value else None


def _spec(function: Function) -> _native_windows.WindowFunction:
    kind, value, other, span, *options, weights = function
    bounds = (max(FRAME_START, min(bound, FRAME_END)) for bound in (span.first, span.last))
    frame = _native_windows.WindowFrame(span.kind, *bounds, _handle(span.first_base), _handle(span.last_base))
    factors = array(c_double, weights) if weights else None
    return _native_windows.WindowFunction(kind, _handle(value), _handle(other), frame, *options, factors)


def with_window(
    frame: Frame, keys: Sequence[Value], order: Order, functions: Iterable[Function], *, requires_order: bool = False
) -> tuple[Frame, dict[Function, Value]]:
    """The frame with a column for each distinct function, and those columns."""
    distinct = sorted(dict.fromkeys(functions), key=lambda function: function.span[:2])  # a range is searched once
    if any(key.value.dtype.is_nested() for key in order):
        decline("a window in the order of lists or structs")
    spec = _native_windows.Window(
        handles(keys),
        len(keys),
        array(_native.SortKey, [(value.expr, *flags) for value, *flags in order]),
        len(order),
        array(_native_windows.WindowFunction, [_spec(function) for function in distinct]),
        len(distinct),
        requires_order,
    )
    plan = frame.context.make("hr_plan_window", frame.keyed_plan(keys), byref(spec))
    dtypes = [
        function.input.dtype
        if function.input and function.kind in _KEEP_DTYPE
        else polars_dtype(library.hr_plan_column_type(plan, index))
        for index, function in enumerate(distinct, frame.width)
    ]
    wider = frame.derive(plan, dtypes, frame.height)
    return wider, dict(zip(distinct, wider.columns(frame.width), strict=True))


def repeated(frame: Frame, times: Value) -> tuple[Frame, Value]:
    """Each row so many times, and the number of each copy."""
    copies = frame.derive(frame.context.make("hr_plan_repeat", frame.plan, times.expr), [pl.Int64()])
    return copies, copies.column(frame.width)
